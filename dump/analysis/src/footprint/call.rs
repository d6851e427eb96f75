//! One kernel of a step, with all that it was given.

use std::collections::HashSet;

use fatbin_recording::Pointer;
use fatbin_recording::read::Launch;

use super::arguments::Arguments;
use crate::Result;
use crate::launch::{Reader, Textures};
use crate::memory::Tensor;

/// A kernel's launch whose arguments are known.
pub struct Call<'a> {
    /// Its record.
    pub launch: &'a Launch,
    /// Its arguments, with its kernel's types.
    pub arguments: Arguments<'a>,
    /// Its textures and surfaces.
    pub textures: Textures,
    /// All the tensors of its operator.
    pub(super) operands: Vec<Tensor>,
    /// Whether that is one of PyTorch's own, which write nothing that lasts but their results.
    pub(super) is_of_pytorch: bool,
}

impl<'a> Call<'a> {
    /// `None` for the launch of a graph, and where the arguments were not recorded.
    pub fn new(reader: &'a Reader<'a>, launch: &'a Launch) -> Result<Option<Self>> {
        let Some(arguments) = Arguments::of(reader, launch) else { return Ok(None) };
        let (name, operands) = arguments.operator()?;
        let is_of_pytorch = name.starts_with("aten::");
        let textures = reader.textures(launch)?;
        Ok(Some(Self { launch, arguments, textures, operands, is_of_pytorch }))
    }

    /// The tensor that a pointer points into. Of several, one that starts there counts.
    pub(crate) fn tensor_at(&self, pointer: &Pointer) -> Option<&Tensor> {
        let holds_it = |tensor: &&Tensor| {
            tensor.0.buffer == Some(pointer.buffer().id)
                && tensor.addresses().is_some_and(|addresses| addresses.contains(&pointer.address))
        };
        let holders = self.operands.iter().filter(holds_it);
        holders.min_by_key(|tensor| (tensor.0.address != pointer.address, !tensor.is_written()))
    }
}

impl Arguments<'_> {
    /// The name and the tensors of the launch's operator. Both are empty if it has none.
    fn operator(&self) -> Result<(String, Vec<Tensor>)> {
        let operator = self.reader.recording().operator(self.launch.origin.operator)?;
        Ok(operator
            .map(|it| (it.name, it.tensors.into_iter().map(Tensor).collect()))
            .unwrap_or_default())
    }

    /// The tensors of the launch's operator that they lead to. An operator may make several
    /// launches, and each may use only some of them.
    pub fn tensors(&self) -> Result<Vec<Tensor>> {
        let (_, mut tensors) = self.operator()?;
        if !tensors.is_empty() {
            let reached: HashSet<_> =
                self.live_pointers().map(|it| it.pointer.buffer().id).collect();
            tensors.retain(|tensor| tensor.0.buffer.is_some_and(|id| reached.contains(&id)));
        }
        Ok(tensors)
    }
}
