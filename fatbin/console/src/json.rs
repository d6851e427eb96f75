//! JSON that is safe to show on a terminal.

use serde::Serialize;

use crate::text::is_control;

/// A value as one line of JSON, in which no character can command a terminal.
pub fn to_string(value: &impl Serialize) -> String {
    let text = serde_json::to_string(value).expect("rows hold only text and numbers");
    if is_plain(text.as_bytes()) { text } else { escape(&text) }
}

/// A JSON object without its braces, which can be kept and put into many rows.
pub fn fields(object: &impl Serialize) -> String {
    let mut text = to_string(object);
    text.pop();
    text.remove(0);
    text
}

/// Whether all of it is printable ASCII. With no early exit, this is compiled to vector code.
pub(crate) fn is_plain(bytes: &[u8]) -> bool {
    bytes.iter().fold(0, |most, byte| byte.wrapping_sub(b' ').max(most)) <= b'~' - b' '
}

/// JSON demands escapes only below U+0020. Any other control is inside a string, and can have one too.
pub(crate) fn escape(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if is_control(c) { escaped += &format!("\\u{:04x}", c as u32) } else { escaped.push(c) }
    }
    escaped
}

/// A row that is built piece by piece, where most pieces are the same for many rows.
#[derive(Default)]
pub struct Builder(Vec<u8>);

impl Builder {
    /// Adds text that is JSON already, such as punctuation and keys.
    #[inline]
    pub fn raw(&mut self, json: &str) -> &mut Self {
        self.0.extend_from_slice(json.as_bytes());
        self
    }

    /// Adds `before`, which is JSON already, and then a value.
    #[inline]
    pub fn value(&mut self, before: &str, value: &(impl Serialize + ?Sized)) -> &mut Self {
        serde_json::to_writer(&mut self.raw(before).0, value)
            .expect("rows hold only text and numbers");
        self
    }

    /// Adds `before`, and then a string such as `"0x7f00"`.
    #[inline]
    pub fn address(&mut self, before: &str, address: u64) -> &mut Self {
        let digits = address.to_be_bytes().map(hex_digits);
        let zeros = (address | 1).leading_zeros() as usize / 4;
        self.raw(before).raw("\"0x").0.extend_from_slice(&digits.as_flattened()[zeros..]);
        self.raw("\"")
    }

    /// Adds `before`, and then bytes as a string of hex digits, in memory order.
    #[inline]
    pub fn bytes(&mut self, before: &str, bytes: &[u8]) -> &mut Self {
        self.raw(before).raw("\"").0.extend(bytes.iter().copied().flat_map(hex_digits));
        self.raw("\"")
    }

    /// Adds `before`, and then an array, each of whose items is added by `add`.
    #[inline]
    pub fn array<T>(
        &mut self,
        before: &str,
        items: impl IntoIterator<Item = T>,
        mut add: impl FnMut(&mut Self, T),
    ) -> &mut Self {
        self.raw(before).raw("[");
        for (index, item) in items.into_iter().enumerate() {
            add(self.raw(if index == 0 { "" } else { "," }), item);
        }
        self.raw("]")
    }

    /// Writes the row, and makes room for the next.
    pub fn print(&mut self, console: &crate::Console) -> std::io::Result<()> {
        let outcome = console.json_text(&self.0);
        self.0.clear();
        outcome
    }
}

/// `format!` would take a quarter of the time of `show`.
fn hex_digits(byte: u8) -> [u8; 2] {
    [byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)])
}

#[test]
fn hex_is_as_rust_formats_it() {
    for number in [0, 0xF, 0x10, 0x7F00_0000_0A01, u64::MAX] {
        let mut row = Builder::default();
        row.address("", number).bytes(",", &number.to_be_bytes());
        assert_eq!(row.0, format!(r#""{number:#x}","{number:016x}""#).as_bytes());
    }
}

#[test]
fn controls_are_escaped_and_read_back() {
    let text = "a\x1b\x7f\u{9b}\u{202e}é";
    assert_eq!(to_string(&text), r#""a\u001b\u007f\u009b\u202eé""#);
    assert_eq!(serde_json::from_str::<String>(&to_string(&text)).unwrap(), text);
}
