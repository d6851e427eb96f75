//! Demangles a name and finds its parameter list. cpp_demangle offers text and no tree, so the
//! text is split at its top-level commas.

use std::fmt;
use std::ops::Range;

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

use crate::limits::MAX_NAME_LENGTH;

/// Back-references let a short name stand for an exponentially long one.
const MAX_DEMANGLED_LENGTH: usize = 16 * MAX_NAME_LENGTH;

/// CUTLASS kernels nest deeper than cpp_demangle allows by default.
const MAX_RECURSION: u32 = 192;

/// A demangled function.
pub(super) struct Declaration {
    pub(super) text: String,
    /// Where each parameter's type stands in `text`. `None` for a name with no parameter list.
    pub(super) params: Option<Vec<Range<usize>>>,
}

impl Declaration {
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
    // Relocatable code gives each `static` kernel a prefix that names its source file.
    let name = match name.strip_prefix("__nv_static_").and_then(|rest| rest.split_once('_')) {
        Some((length, rest)) => length.parse().ok().and_then(|n| rest.get(n..)?.strip_prefix('_')),
        None => None,
    }
    .unwrap_or(name);
    if !name.starts_with("_Z") {
        return Some(Declaration { text: name.into(), params: None });
    }
    let mut declaration = read(name)?;
    repair_packs(name, &mut declaration);
    Some(declaration)
}

fn read(name: &str) -> Option<Declaration> {
    struct Bounded(String);
    impl fmt::Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.push_str(text);
            if self.0.len() > MAX_DEMANGLED_LENGTH { Err(fmt::Error) } else { Ok(()) }
        }
    }
    let symbol =
        Symbol::new_with_options(name, &ParseOptions::default().recursion_limit(MAX_RECURSION));
    let mut output = Bounded(String::with_capacity(name.len() * 2));
    let options = DemangleOptions::new().recursion_limit(MAX_RECURSION);
    symbol.ok()?.structured_demangle(&mut output, &options).ok()?;

    let mut text = output.0;
    // An empty pack leaves its comma behind.
    for (stray, clean) in [(", , ", ", "), ("(, ", "("), (", )", ")")] {
        while text.contains(stray) {
            text = text.replace(stray, clean);
        }
    }
    let params = param_list(&text).map(|list| split(&text, list));
    Some(Declaration { text, params })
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

/// The items of a list of types.
pub(super) fn split(text: &str, list: Range<usize>) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let (mut items, mut start) = (Vec::new(), list.start);
    let (mut brackets, mut angles) = (0, 0);
    for at in list.clone() {
        // Expressions put their operands in parentheses, as in `(4)<(9)`.
        let is_operator = || {
            let symbols = |byte: &&u8| b"<>=-".contains(byte);
            let before =
                &bytes[..at - bytes[..at].iter().rev().take(2).take_while(symbols).count()];
            let after = &bytes[at + bytes[at..].iter().take(3).take_while(symbols).count()..];
            before.ends_with(b"operator") || before.ends_with(b")") && after.starts_with(b"(")
        };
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

/// cpp_demangle prints `const T*...` for `long, double` as `long, double const*`: only the last
/// element gets the pattern. This gives it to the others, or else disowns the parameter list.
fn repair_packs(name: &str, declaration: &mut Declaration) {
    // Each try is a whole demangling, so a name full of them is not followed to its end.
    const MAX_PACKS: usize = 8;
    const MAX_PATTERN: usize = 64;

    // Parameters come last in a mangled name, so one that is cut between two still reads.
    let count = |cut: &str| Some(read(cut)?.params?.len());
    let is_plain = |at: usize| name[at + 2..].starts_with('T');
    for (at, _) in name.rmatch_indices("Dp").filter(|(at, _)| !is_plain(*at)).take(MAX_PACKS) {
        let Some(first) = count(&format!("{}i", &name[..at])).and_then(|n| n.checked_sub(1)) else {
            continue;
        };
        let mut ends = (at + 3..=name.len()).take(MAX_PATTERN);
        let end = ends.find_map(|end| count(name.get(..end)?));
        if end.is_some_and(|end| end <= first + 1) {
            continue;
        }
        if end.and_then(|end| spread_pattern(declaration, first..end)).is_none() {
            declaration.params = None;
        }
    }
}

fn spread_pattern(
    Declaration { text, params }: &mut Declaration,
    pack: Range<usize>,
) -> Option<()> {
    let all = params.as_ref()?;
    let (last, others) = all.get(pack)?.split_last()?;
    // The template arguments show the pack without the pattern.
    let (head, start) = (&text[..all[0].start], others[0].start);
    let is_bare = |end: &usize| {
        let bare = text.get(start..*end);
        bare.is_some_and(|bare| {
            [">", " >", ","].iter().any(|next| head.contains(&format!("{bare}{next}")))
        })
    };
    let pattern =
        text[(last.start + 1..=last.end).rev().take(256).find(is_bare)?..last.end].to_owned();
    for element in others.iter().rev() {
        text.insert_str(element.end, &pattern);
    }
    *params = param_list(text).map(|list| split(text, list));
    Some(())
}
