//! Demangles a name and finds its parameter list. cpp_demangle offers text and no tree, so the
//! text is split at its top-level commas.

use std::fmt;
use std::ops::Range;

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

use super::packs;
use crate::limits::MAX_NAME_LENGTH;

/// Back-references let a short name stand for an exponentially long one.
pub(super) const MAX_DEMANGLED_LENGTH: usize = 16 * MAX_NAME_LENGTH;

/// CUTLASS kernels nest deeper than cpp_demangle allows by default.
const MAX_RECURSION: u32 = 192;
const SHALLOW_RECURSION: u32 = 12;
const UNOPTIMISED_STACK: usize = 32 << 20;

/// A demangled function.
pub(super) struct Declaration {
    pub(super) text: String,
    /// Where each parameter's type stands in `text`. `None` for a name with no parameter list.
    pub(super) params: Option<Vec<Range<usize>>>,
}

impl Declaration {
    pub(super) fn new(text: String) -> Self {
        Self { params: param_list(&text).map(|list| split(&text, list)), text }
    }

    /// Where the function's name stands in `text`. Only a template shows its return type.
    pub(super) fn function(&self) -> Range<usize> {
        let start = if self.text.starts_with("void ") { "void ".len() } else { 0 };
        let mut name =
            &self.text[..param_list(&self.text).map_or(self.text.len(), |list| list.start - 1)];
        // Numba tags each name with a hundred characters of its settings.
        while let Some((untagged, _)) = name
            .rsplit_once("[abi:")
            .filter(|(_, tag)| tag.find(']') == Some(tag.len().wrapping_sub(1)))
        {
            name = untagged;
        }
        start..name.len()
    }
}

/// The C++ declaration that a symbol name stands for, or the name itself if it is not mangled.
/// `None` if it is mangled in a way that cannot be read.
pub fn demangle(name: &str) -> Option<String> {
    declaration(name).map(|declaration| declaration.text)
}

pub(super) fn declaration(name: &str) -> Option<Declaration> {
    let name = without_static_prefix(name).unwrap_or(name);
    if !name.starts_with("_Z") {
        return Some(Declaration { text: name.into(), params: None });
    }
    let whole = || {
        let mut declaration = read(name)?;
        packs::repair(name, &mut declaration);
        Some(declaration)
    };
    if !cfg!(debug_assertions) {
        return whole();
    }
    // Unoptimised, cpp_demangle takes tens of kilobytes for each level, which no usual stack has.
    let shallow = read_within(name, SHALLOW_RECURSION).filter(|_| !name.contains(packs::MARK));
    shallow.or_else(|| {
        let thread = std::thread::Builder::new().stack_size(UNOPTIMISED_STACK);
        std::thread::scope(|scope| {
            let outcome = thread.spawn_scoped(scope, whole).ok()?.join();
            outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    })
}

/// Relocatable code gives each `static` kernel a prefix that holds a hash.
pub(crate) fn without_static_prefix(symbol: &str) -> Option<&str> {
    let (length, rest) = symbol.strip_prefix("__nv_static_")?.split_once('_')?;
    rest.get(length.parse().ok()?..)?.strip_prefix('_')
}

fn parse(name: &str, depth: u32) -> Option<Symbol<&str>> {
    let options = ParseOptions::default().recursion_limit(depth);
    (name.len() <= MAX_NAME_LENGTH).then(|| Symbol::new_with_options(name, &options).ok())?
}

/// Whether it is a whole mangled name. That costs less than to read it.
pub(super) fn is_whole(name: &str) -> bool {
    parse(name, MAX_RECURSION).is_some()
}

/// The name as cpp_demangle prints it.
pub(super) fn read(name: &str) -> Option<Declaration> {
    read_within(name, MAX_RECURSION)
}

fn read_within(name: &str, depth: u32) -> Option<Declaration> {
    struct Bounded(String);
    impl fmt::Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.push_str(text);
            if self.0.len() > MAX_DEMANGLED_LENGTH { Err(fmt::Error) } else { Ok(()) }
        }
    }
    let symbol = parse(name, depth)?;
    let mut output = Bounded(String::with_capacity(name.len() * 2));
    let options = DemangleOptions::new().recursion_limit(depth);
    symbol.structured_demangle(&mut output, &options).ok()?;

    let mut text = output.0;
    // An empty pack leaves its comma behind.
    for (stray, clean) in [(", , ", ", "), ("(, ", "("), (", )", ")")] {
        while text.contains(stray) {
            text = text.replace(stray, clean);
        }
    }
    Some(Declaration::new(text))
}

/// The inside of the parentheses that the text ends with.
fn param_list(text: &str) -> Option<Range<usize>> {
    let end = text.strip_suffix(')')?.len();
    let mut depth = 0;
    for at in memchr::memrchr2_iter(b'(', b')', text.as_bytes()) {
        depth += if text.as_bytes()[at] == b')' { 1 } else { -1 };
        if depth == 0 {
            return Some(at + 1..end);
        }
    }
    None
}

/// What comes before and after the operator that this byte may be a part of.
fn around_symbols(text: &[u8], at: usize) -> (&[u8], &[u8]) {
    let is_symbol = |byte: &&u8| b"<>=-".contains(byte);
    let before = text[..at].iter().rev().take(2).take_while(is_symbol).count();
    let after = text[at..].iter().take(3).take_while(is_symbol).count();
    (&text[..at - before], &text[at + after..])
}

/// Expressions put their operands in parentheses, as in `(4)<(9)`.
pub(crate) fn is_between_operands(text: &[u8], at: usize) -> bool {
    matches!(around_symbols(text, at), ([.., b')'], [b'(', ..]))
}

/// The items of a list of types.
pub(super) fn split(text: &str, list: Range<usize>) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let (mut items, mut start) = (Vec::new(), list.start);
    let (mut brackets, mut angles) = (0, 0);
    for at in list.clone() {
        let is_operator =
            || around_symbols(bytes, at).0.ends_with(b"operator") || is_between_operands(bytes, at);
        match bytes[at] {
            b'(' | b'[' | b'{' => brackets += 1,
            b')' | b']' | b'}' => brackets -= 1,
            b'<' if brackets == 0 && !is_operator() => angles += 1,
            b'>' if brackets == 0 && !is_operator() && !bytes[..at].ends_with(b"-") => angles -= 1,
            b',' if brackets == 0 && angles == 0 => {
                items.push(start..at);
                start = list.end.min(at + 1 + usize::from(bytes[at + 1..].starts_with(b" ")));
            }
            _ => {}
        }
    }
    items.extend(Some(start..list.end).filter(|last| !last.is_empty()));
    items
}
