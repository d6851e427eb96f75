//! Types from a demangled parameter list.

use super::demangle::{Declaration, split};
use super::{Field, Source, Type, builtin};
use crate::Kernel;
use crate::limits::MAX_TYPE_DEPTH;

/// Gives each parameter the type that the name spells, where it fits.
pub(super) fn apply(declaration: &Declaration, kernel: &Kernel, params: &mut [Field]) {
    let Some(ranges) = declaration.params.as_ref().filter(|list| list.len() == params.len()) else {
        return;
    };
    let reader = Reader { is_for_windows: kernel.is_for_windows };
    for (param, range) in params.iter_mut().zip(ranges) {
        let ty = reader.read(&declaration.text[range.clone()], 0);
        match (ty.size(), param.ty.take()) {
            (Some(size), _) if size == param.size => param.set_type(ty, Source::Mangling),
            (Some(_), declared) => param.ty = declared,
            // An enum or a dependent name has the shape that PTX gave it.
            (None, Some(declared)) => param.set_type(declared.renamed(ty.name()), Source::Mangling),
            (None, None) => param.set_type(ty, Source::Mangling),
        }
    }
}

struct Reader {
    is_for_windows: bool,
}

impl Reader {
    fn read(&self, text: &str, depth: usize) -> Type {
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
        known.unwrap_or_else(|| Type::opaque(text))
    }

    fn template(&self, text: &str, depth: usize) -> Option<Type> {
        let open = text.find('<')?;
        let (library, template) =
            (text[..open].split_once("::")?.0, text[..open].rsplit_once("::")?.1);
        let is_known = match template {
            "array" => ["std", "cuda"].contains(&library),
            "Array" => &text[..open] == "at::detail::Array",
            "complex" => ["std", "cuda", "thrust", "c10", "cutlass"].contains(&library),
            _ => false,
        };
        let arguments = is_known.then(|| split(text, open + 1..text.len() - 1))?;
        let argument = |index: usize| Some(text[arguments.get(index)?.clone()].trim());
        let element = self.read(argument(0)?, depth);
        if template == "complex" {
            return builtin::complex(text, element, Source::Mangling);
        }
        let count = argument(1)?.rsplit(')').next()?.parse().ok().filter(|&count| count > 0)?;
        Type::array(text, element, count)
    }
}

fn unqualified(mut text: &str) -> &str {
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
