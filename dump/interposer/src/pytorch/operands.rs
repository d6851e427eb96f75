//! Copies of what the open operators of one thread were given. Most operators launch nothing, so a
//! copy allocates nothing, and becomes a record only when a launch needs it.

use std::ops::Range;

use fatbin_recording::records::{BorrowedTensor, MAX_DIMENSIONS, Number, Operator, Role};
use fatbin_recording::write::OperatorSlot;

use super::layout::{Dtype, Layout, Value, View, device};
use super::schema::{Kind, Schema};
use crate::cuts;
use crate::track::{LiveMemory, Model, State};

struct Operand {
    storage: u64,
    address: u64,
    dtype: &'static Dtype,
    /// Its part of the sizes and of the strides.
    dimensions: Range<usize>,
    role: Role,
}

#[derive(Default)]
pub struct Operands {
    tensors: Vec<Operand>,
    sizes: Vec<u64>,
    strides: Vec<i64>,
    /// Each with the position of its argument.
    scalars: Vec<(usize, Number)>,
}

/// How much there was at some time.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    tensors: usize,
    dimensions: usize,
    scalars: usize,
}

/// A call of an operator through PyTorch's interpreter gives the interpreter's whole stack, which
/// ends with that operator's values.
fn last(values: &[Value], count: usize) -> &[Value] {
    &values[values.len().saturating_sub(count)..]
}

impl Operands {
    #[inline]
    pub fn mark(&self) -> Mark {
        let (tensors, dimensions) = (self.tensors.len(), self.sizes.len());
        Mark { tensors, dimensions, scalars: self.scalars.len() }
    }

    #[inline]
    pub fn truncate(&mut self, to: Mark) {
        self.tensors.truncate(to.tensors);
        self.sizes.truncate(to.dimensions);
        self.strides.truncate(to.dimensions);
        self.scalars.truncate(to.scalars);
    }

    #[inline]
    pub fn add_tensor(&mut self, view: &View<'static>, role: Role) {
        if view.device == device::CUDA && view.shape.len() <= MAX_DIMENSIONS {
            let dimensions = self.sizes.len()..self.sizes.len() + view.shape.len();
            // There are so few that a call of `memcpy` would take longer.
            for (&size, &stride) in view.shape.iter().zip(view.strides) {
                self.sizes.push(size);
                self.strides.push(stride);
            }
            self.tensors.push(Operand {
                storage: view.storage,
                address: view.address,
                dtype: view.dtype,
                dimensions,
                role,
            });
        }
    }

    /// # Safety
    ///
    /// The values must be those of a record that is starting.
    #[inline]
    pub unsafe fn add_arguments(
        &mut self,
        layout: &'static Layout,
        schema: &Schema,
        values: &[Value],
    ) {
        if values.len() < schema.arguments.len() {
            return;
        }
        let values = last(values, schema.arguments.len());
        for (position, (argument, value)) in schema.arguments.iter().zip(values).enumerate() {
            match argument.kind {
                // SAFETY: The record holds its values, and they hold their tensors.
                Kind::Tensors(role) => unsafe {
                    for view in layout.tensors(value) {
                        self.add_tensor(&view, role);
                        if role == Role::Input && value.tag == layout.tags.tensor {
                            self.scalars.extend(view.number().map(|number| (position, number)));
                        }
                    }
                },
                Kind::Number { default } => {
                    let given = layout.number(*value).filter(|it| Some(it.to_f64()) != default);
                    self.scalars.extend(given.map(|number| (position, number)));
                }
                Kind::Other => {}
            }
        }
    }

    /// Writes the operator whose values lie between two marks.
    pub fn write(
        &self,
        state: &mut State,
        schema: &Schema,
        outer: Option<&str>,
        between: Range<Mark>,
    ) -> Option<OperatorSlot> {
        let State { recorder, allocations, model, .. } = state;
        let tensors = &self.tensors[between.start.tensors..between.end.tensors];
        let scalars = self.scalars[between.start.scalars..between.end.scalars].iter();
        let describe = |operand| self.describe(operand, &mut allocations.live, model);
        let operator = Operator {
            name: &*schema.name,
            tensors: tensors.iter().map(describe).collect(),
            outer,
            scalars: scalars.map(|&(at, number)| (&*schema.arguments[at].name, number)).collect(),
        };
        recorder.write(|events| events.operator(&operator))
    }

    /// Writes the results of the operator whose values start at a mark, but for those among them.
    ///
    /// # Safety
    ///
    /// The values must be those of a record that is ending.
    pub unsafe fn write_results(
        &mut self,
        state: &mut State,
        layout: &'static Layout,
        (schema, start, slot): (&Schema, Mark, &OperatorSlot),
        values: &[Value],
    ) {
        let first = self.tensors.len();
        for value in last(values, schema.results) {
            // SAFETY: The record holds its results.
            for view in unsafe { layout.tensors(value) } {
                let is_given = self.tensors[start.tensors..first].iter().any(|given| {
                    given.address == view.address
                        && self.sizes[given.dimensions.clone()] == *view.shape
                });
                if !is_given {
                    self.add_tensor(&view, Role::Output);
                }
            }
        }
        let State { recorder, allocations, model, .. } = state;
        let describe = |operand| self.describe(operand, &mut allocations.live, model);
        let results = Vec::from_iter(self.tensors[first..].iter().map(describe));
        if !results.is_empty() {
            recorder.write(|events| events.outputs(slot, &results));
        }
    }

    fn describe<'a>(
        &'a self,
        operand: &Operand,
        memory: &mut LiveMemory,
        model: &'a Model,
    ) -> BorrowedTensor<'a> {
        let Operand { storage, address, dtype, role, .. } = *operand;
        let shape = &self.sizes[operand.dimensions.clone()];
        let strides = &self.strides[operand.dimensions.clone()];
        let end = || View { storage, address, device: device::CUDA, dtype, shape, strides }.end();
        let buffer = memory.buffer_of(storage, address);
        let tensor = BorrowedTensor {
            address,
            dtype: &dtype.name,
            shape,
            strides,
            role,
            buffer: buffer.map(|buffer| buffer.id),
            name: buffer.and_then(|buffer| model.name_in(buffer.address, || address..end())),
        };
        cuts::note_tensor(|| tensor.dense_floats());
        tensor
    }
}
