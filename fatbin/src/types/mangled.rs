//! Types from a demangled parameter list.

use super::demangle::Declaration;
use super::list::split;
use super::{Field, Source, Type, builtin, numba};
use crate::Kernel;
use crate::limits::MAX_TYPE_DEPTH;

/// Gives each parameter the type that the name spells, where it fits.
pub(super) fn apply(declaration: &Declaration, kernel: &Kernel, params: &mut [Field]) {
    let Some(ranges) = &declaration.params else { return };
    let reader = Reader { is_for_windows: kernel.is_for_windows, declared: &|_| None };
    let spelled = ranges.iter().map(|range| &declaration.text[range.clone()]);
    if numba::is_kernel(declaration) {
        numba::apply(spelled, &reader, params);
    } else if ranges.len() == params.len() {
        params.iter_mut().zip(spelled).for_each(|(param, text)| fit(param, reader.read(text, 0)));
    }
}

pub(super) fn fit(param: &mut Field, ty: Type) {
    match (ty.size(), param.ty.take()) {
        (Some(size), _) if size == param.size => param.set_type(ty, Source::Mangling),
        (Some(_), declared) => param.ty = declared,
        // An enum or a dependent name has the shape that PTX gave it.
        (None, Some(declared)) => param.set_type(declared.renamed(ty.name()), Source::Mangling),
        (None, None) => param.set_type(ty, Source::Mangling),
    }
}

/// Makes types of their names.
pub(super) struct Reader<'a> {
    pub(super) is_for_windows: bool,
    /// Knows types that are not built in.
    pub(super) declared: &'a dyn Fn(&str) -> Option<Type>,
}

impl Reader<'_> {
    pub(super) fn read(&self, text: &str, depth: usize) -> Type {
        let bare = unqualified(text);
        let known = if depth > MAX_TYPE_DEPTH {
            None
        } else if let Some(element) = bare.strip_suffix("&&").or(bare.strip_suffix(['*', '&'])) {
            // `int S::*` is an offset.
            let element = (!element.ends_with("::")).then(|| unqualified(element));
            element.map(|name| {
                Type::pointer(text, (name != "void").then(|| self.read(name, depth + 1)))
            })
        } else if bare.ends_with('>') {
            self.template(bare, depth + 1)
        } else if bare == "std::nullptr_t" || bare.ends_with([')', ']']) && has_declarator(bare) {
            Some(Type::pointer(text, None))
        } else {
            builtin::by_name(bare, self.is_for_windows, Source::Mangling)
        };
        known.or_else(|| (self.declared)(bare)).unwrap_or_else(|| Type::opaque(text))
    }

    fn template(&self, text: &str, depth: usize) -> Option<Type> {
        let open = text.find('<')?;
        let arguments = || {
            let arguments = split(text, open + 1..text.len() - 1);
            let argument = |index: usize| Some(text[arguments.get(index)?.clone()].trim());
            // It is written as `4`, `4ul` or `(short)4`.
            let digits = argument(1).and_then(|count| count.rsplit(')').next());
            let count = digits.and_then(|digits| digits.trim_end_matches(['u', 'l']).parse().ok());
            Some((self.read(argument(0)?, depth), count))
        };
        builtin::instance(text, &text[..open], arguments, Source::Mangling)
    }
}

pub(super) fn unqualified(mut text: &str) -> &str {
    let qualifiers = [" const", " volatile", " restrict", " __restrict__"];
    while let Some(rest) = qualifiers.iter().find_map(|word| text.strip_suffix(word)) {
        text = rest;
    }
    text
}

/// Whether the text is a pointer or reference to a function or an array, as in `int (*)(int)`.
fn has_declarator(text: &str) -> bool {
    let mut angles = 0;
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'<' | b'{' => angles += 1,
            b'>' | b'}' => angles -= 1,
            b'(' if angles == 0 && text[at + 1..].starts_with(['*', '&']) => return true,
            _ => {}
        }
    }
    false
}
