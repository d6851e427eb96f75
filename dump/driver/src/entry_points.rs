//! The one table of the driver's exports, which `regenerate.py` writes.
//!
//! Each line of `entry_points.txt` is a name, then `parameter:kind` words, or `...` where no header
//! declares the function.

use std::sync::LazyLock;

/// A function that the driver exports.
#[derive(Debug)]
pub struct EntryPoint {
    /// Its exported name.
    pub name: &'static str,
    /// `None` if they are not known.
    pub parameters: Option<Vec<(&'static str, Kind)>>,
}

/// How a parameter is passed and shown.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    /// A value in one register.
    Value(Plain),
    /// A pointer to a value that the call writes.
    Output(Plain),
    /// A buffer that the call fills with text.
    Text,
    /// A struct of this size, by value.
    Struct(usize),
}

/// A value that fits in a register.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Plain {
    /// An `int` or an enum.
    Int,
    /// An unsigned integer of this size.
    Unsigned(usize),
    /// A `float`.
    Float,
    /// A handle or an address.
    Pointer,
    /// A C string.
    String,
}

/// Every entry point, sorted by name.
pub static ALL: LazyLock<Vec<EntryPoint>> =
    LazyLock::new(|| include_str!("../entry_points.txt").lines().map(entry_point).collect());

/// The position of an entry point in [`ALL`].
pub fn index_of(name: &str) -> Option<usize> {
    ALL.binary_search_by_key(&name, |entry| entry.name).ok()
}

fn entry_point(line: &'static str) -> EntryPoint {
    let mut words = line.split(' ');
    let name = words.next().unwrap_or_default();
    let parameters = words.map(|word| word.split_once(':').map(|(name, text)| (name, kind(text))));
    EntryPoint { name, parameters: parameters.collect() }
}

fn kind(text: &str) -> Kind {
    let plain = |text| match text {
        "i32" => Plain::Int,
        "byte" => Plain::Unsigned(1),
        "u16" => Plain::Unsigned(2),
        "u32" => Plain::Unsigned(4),
        "u64" => Plain::Unsigned(8),
        "f32" => Plain::Float,
        "str" => Plain::String,
        _ => Plain::Pointer,
    };
    match (text.strip_prefix('*'), text.strip_prefix("struct").and_then(|size| size.parse().ok())) {
        (Some(target), _) => Kind::Output(plain(target)),
        (_, Some(size)) => Kind::Struct(size),
        _ if text == "text" => Kind::Text,
        _ => Kind::Value(plain(text)),
    }
}
