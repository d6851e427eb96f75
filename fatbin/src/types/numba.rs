//! Numba names a kernel for its Python arguments, and passes most of them as several parameters.

use super::demangle::Declaration;
use super::list::split;
use super::mangled::Reader;
use super::{Field, Scalar, Source, Type};
use crate::limits::MAX_TYPE_DEPTH;

pub(super) fn is_kernel(declaration: &Declaration) -> bool {
    // Numba tags each name with its version of the function, and then with its compiler flags.
    declaration.text[declaration.function().end..].starts_with("[abi:v")
}

/// Names and types the parameters, if the arguments' parts match them one for one.
pub(super) fn apply<'a>(
    arguments: impl Iterator<Item = &'a str>,
    reader: &Reader<'_>,
    params: &mut [Field],
) {
    let mut parts = Parts { reader, list: Vec::new(), room: params.len() };
    let is_whole =
        arguments.enumerate().all(|(n, text)| parts.add(&format!("arg{n}"), text, 0).is_some());
    let fits = |((_, ty), param): (&(_, Type), &Field)| ty.size().is_none_or(|n| n == param.size);
    if !is_whole || parts.list.len() != params.len() || !parts.list.iter().zip(&*params).all(fits) {
        return;
    }
    for (param, (name, ty)) in params.iter_mut().zip(parts.list) {
        param.name = Some(name);
        super::mangled::fit(param, ty);
    }
}

struct Parts<'a> {
    reader: &'a Reader<'a>,
    list: Vec<(String, Type)>,
    room: usize,
}

impl Parts<'_> {
    /// `None` if there are more parts than parameters.
    fn add(&mut self, name: &str, text: &str, depth: usize) -> Option<()> {
        let depth = (depth < MAX_TYPE_DEPTH).then_some(depth + 1)?;
        let open = text.find('<').filter(|_| text.ends_with('>'));
        let ranges = open.map_or(Vec::new(), |open| split(text, open + 1..text.len() - 1));
        let arguments: Vec<_> = ranges.into_iter().map(|range| text[range].trim()).collect();
        match (&text[..open.unwrap_or(text.len())], &arguments[..]) {
            ("Array", [element, rank, ..]) => self.array(name, element, rank.parse().ok()?),
            ("Tuple", _) => (0..)
                .zip(arguments)
                .try_for_each(|(index, item)| self.add(&format!("{name}[{index}]"), item, depth)),
            ("UniTuple", [item, count]) => (0..count.parse().ok()?).try_for_each(|index: u16| {
                // An item with no parts would let the loops multiply unchecked.
                let before = self.list.len();
                self.add(&format!("{name}[{index}]"), item, depth)
                    .filter(|()| self.list.len() > before)
            }),
            ("CPointer", [element]) => {
                self.push(name.into(), Type::pointer_to(Some(self.element(element))))
            }
            _ => match complex_part(text) {
                Some(part) => ["real", "imag"]
                    .iter()
                    .try_for_each(|member| self.push(format!("{name}.{member}"), part.into())),
                None => self.push(name.into(), self.element(text)),
            },
        }
    }

    fn array(&mut self, name: &str, element: &str, rank: u8) -> Option<()> {
        let (opaque, size) = (Type::pointer_to(None), Type::from(Scalar::I64));
        let data = Type::pointer_to(Some(self.element(element)));
        let head = [
            ("meminfo", &opaque),
            ("parent", &opaque),
            ("nitems", &size),
            ("itemsize", &size),
            ("data", &data),
        ];
        for (member, ty) in head {
            self.push(format!("{name}.{member}"), ty.clone())?;
        }
        for member in ["shape", "strides"] {
            (0..rank)
                .try_for_each(|axis| self.push(format!("{name}.{member}[{axis}]"), size.clone()))?;
        }
        Some(())
    }

    fn element(&self, text: &str) -> Type {
        let complex = |part: Scalar| super::builtin::complex(text, part.into(), Source::Mangling);
        complex_part(text).and_then(complex).unwrap_or_else(|| self.reader.read(text, 0))
    }

    fn push(&mut self, name: String, ty: Type) -> Option<()> {
        (self.list.len() < self.room).then(|| self.list.push((name, ty)))
    }
}

fn complex_part(text: &str) -> Option<Scalar> {
    match text {
        "complex64" => Some(Scalar::F32),
        "complex128" => Some(Scalar::F64),
        _ => None,
    }
}
