//! Parameter names and types from the DWARF of a `-G` cubin.

mod convert;
mod tree;

use std::collections::HashMap;

use super::{Field, Shape, Source, Type};
use crate::Kernel;
use crate::elf::Elf;
use convert::Converter;
use tree::Tree;

/// A parameter's name and type.
type Param = (Option<String>, Option<Type>);

/// The parameters of each kernel of a cubin, by symbol name.
pub(super) struct DebugInfo(HashMap<String, Vec<Param>>);

impl DebugInfo {
    /// `None` if the cubin has no DWARF.
    pub(super) fn new(cubin: &[u8]) -> Option<Self> {
        let tree = Tree::read(&Elf::parse(cubin).ok()?)?;
        let mut converter = Converter::new(&tree);
        // Device functions are far more numerous, and nobody asks about them.
        let kernels = crate::cubin::parse(cubin).ok()?.kernels.into_iter().filter_map(|kernel| {
            let function = tree.get(*tree.functions.get(kernel.name.as_bytes())?)?;
            Some((kernel.name, converter.params(function)?))
        });
        Some(Self(kernels.collect()))
    }

    /// Gives each parameter its name and type, where that fits. False if the kernel is not known.
    pub(super) fn apply(&self, kernel: &Kernel, params: &mut [Field]) -> bool {
        let Some(known) = self.0.get(kernel.name()).filter(|all| all.len() == params.len()) else {
            return false;
        };
        for (param, (name, ty)) in params.iter_mut().zip(known) {
            if name.is_some() {
                param.name.clone_from(name);
            }
            if let Some(ty) = ty.as_ref().filter(|ty| ty.size() == Some(param.size)) {
                param.set_type(with_scope(ty.clone(), param.ty.as_ref()), Source::Dwarf);
            }
        }
        true
    }
}

/// nvcc's DWARF has no namespaces, so the mangled name spells such a type better.
fn with_scope(ty: Type, mangled: Option<&Type>) -> Type {
    match mangled.map(Type::name) {
        Some(name) if name.contains("::") && !matches!(ty.shape(), Shape::Scalar(_)) => {
            ty.renamed(name)
        }
        _ => ty,
    }
}
