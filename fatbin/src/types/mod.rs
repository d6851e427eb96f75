//! The types of kernel parameters.
//!
//! Layouts are exact, but types are recovered, so each says where it came from. A type that does
//! not fit the layout is dropped. Recovery may get better from release to release.

mod builtin;
mod demangle;
mod mangled;
mod model;
mod scalar;
mod value;

pub use demangle::demangle;
pub use model::{Field, Shape, Source, Type};
pub use scalar::Scalar;
pub use value::Value;

use std::ops::Range;

use crate::{Kernel, Param};

/// A kernel as its source would show it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Description {
    /// The C++ declaration, or the name itself if it is not mangled. `None` if it is mangled in
    /// a way that cannot be read.
    pub demangled: Option<String>,
    /// One field for each parameter.
    pub params: Vec<Field>,
    function: Range<usize>,
}

impl Description {
    /// The part of [`demangled`](Self::demangled) between the return type and the parameters.
    pub fn function(&self) -> Option<&str> {
        self.demangled.as_ref()?.get(self.function.clone())
    }
}

impl Kernel {
    /// The kernel's name and parameter types, from its mangled name and its PTX declaration.
    pub fn describe(&self) -> Description {
        let declaration = demangle::declaration(self.name());
        let mut params: Vec<Field> = self.signature.params.iter().map(declared).collect();
        if let Some(declaration) = &declaration {
            mangled::apply(declaration, self, &mut params);
        }
        let function = declaration.as_ref().map_or(0..0, demangle::Declaration::function);
        Description { demangled: declaration.map(|declaration| declaration.text), params, function }
    }
}

fn declared(param: &Param) -> Field {
    let declaration = param.declaration.as_ref();
    let ty = match declaration.and_then(|declaration| declaration.scalar) {
        _ if param.is_pointer => Some(Type::pointer_to(None)),
        scalar => scalar.map(Type::from),
    };
    let field = Field {
        align: param.align(),
        name: declaration.and_then(|declaration| declaration.name.as_deref()).map(String::from),
        ..Field::untyped(param.offset, param.size)
    };
    match ty.filter(|ty| ty.size() == Some(param.size)) {
        Some(ty) => field.with_type(ty, Source::Ptx),
        None => field,
    }
}
