//! Demangles a name, and finds its function and its parameters in the text.
//!
//! cpp_demangle would do for most names. But it backtracks, so that a hundred bytes can hold it up
//! for good, and it misprints parameter packs.

mod expressions;
mod names;
mod parser;
mod print;
mod tree;
mod types;

use std::ops::Range;

use crate::limits::MAX_NAME_LENGTH;

/// A demangled function.
pub(super) struct Declaration {
    pub(super) text: String,
    name: Range<usize>,
    /// Where each parameter's type stands in `text`. `None` for a name with no parameter list.
    pub(super) params: Option<Vec<Range<usize>>>,
}

impl Declaration {
    /// Where the function's name stands in `text`.
    pub(super) fn function(&self) -> Range<usize> {
        let mut name = &self.text[self.name.clone()];
        // Numba tags each name with a hundred characters of its settings.
        while let Some((untagged, _)) = name
            .rsplit_once("[abi:")
            .filter(|(_, tag)| tag.find(']') == Some(tag.len().wrapping_sub(1)))
        {
            name = untagged;
        }
        self.name.start..self.name.start + name.len()
    }
}

/// The C++ declaration that a symbol name stands for, or the name itself if it is not mangled.
/// `None` if it is mangled in a way that cannot be read.
pub fn demangle(name: &str) -> Option<String> {
    declaration(name).map(|declaration| declaration.text)
}

pub(super) fn declaration(name: &str) -> Option<Declaration> {
    let name = without_static_prefix(name).unwrap_or(name);
    let Some(encoding) = name.strip_prefix("_Z") else {
        return Some(Declaration { text: name.into(), name: 0..name.len(), params: None });
    };
    let read = |has_old_scopes| {
        let mut parser = parser::Parser::new(encoding, has_old_scopes);
        let root = parser.encoding()?;
        // An optimiser marks its copies of a function with a suffix.
        let suffix = Some(parser.rest).filter(|rest| rest.is_empty() || rest.starts_with('.'))?;
        let mut declaration = print::declaration(&parser.nodes, root, 2 * name.len())?;
        if !suffix.is_empty() {
            declaration.text += &format!(" [clone {suffix}]");
        }
        Some(declaration)
    };
    (name.len() <= MAX_NAME_LENGTH).then(|| read(false).or_else(|| read(true)))?
}

/// Relocatable code gives each `static` kernel a prefix that holds a hash.
pub(crate) fn without_static_prefix(symbol: &str) -> Option<&str> {
    let (length, rest) = symbol.strip_prefix("__nv_static_")?.split_once('_')?;
    rest.get(length.parse().ok()?..)?.strip_prefix('_')
}
