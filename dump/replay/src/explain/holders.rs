//! The tensors and buffers of a launch: the bounds of its pointers, and the names of its addresses.

use std::collections::BTreeMap;
use std::ops::Range;

use fatbin::types::Scalar;
use fatbin_analysis::footprint::{Buffer, Section, Sure};
use fatbin_analysis::memory::Tensor;
use fatbin_machine::{Contents, Extent, Float, Input};
use fatbin_recording::records::{Allocation, Role};

use crate::plan::Plan;

/// Memory that a person knows as one thing.
#[derive(Debug, Clone)]
pub struct Holder {
    /// Its bytes.
    pub addresses: Range<u64>,
    /// Where its elements are counted from.
    pub origin: u64,
    /// The name of its parameter, or the way to it.
    pub name: Option<String>,
    /// The type of its elements, which may be a guess.
    pub scalar: Option<Scalar>,
    /// Set if it is a tensor.
    pub tensor: Option<Tensor>,
    /// Where it lies, if it is recorded.
    pub allocation: Option<Allocation>,
}

impl Holder {
    /// `None` if the tensor's type is not known, or its size is absurd.
    fn of_tensor(tensor: Tensor, name: Option<String>) -> Option<Self> {
        let (addresses, origin, scalar) = (tensor.addresses()?, tensor.0.address, tensor.scalar());
        Some(Self { addresses, origin, name, scalar, tensor: Some(tensor), allocation: None })
    }

    /// The address and the bytes of the element that an input is of. If its size is not known, that is
    /// all that was loaded, up to a number of 8 bytes.
    pub fn element_in<'a>(&self, input: &'a Input) -> (u64, &'a [u8]) {
        let size =
            self.scalar.map_or(input.bytes.len().clamp(1, 8), |scalar| scalar.size() as usize);
        let offset = input.address.wrapping_sub(input.start) as usize / size * size;
        let bytes = input.bytes.get(offset..).unwrap_or_default();
        (input.start.wrapping_add(offset as u64), &bytes[..size.min(bytes.len())])
    }

    pub(super) fn is_output(&self) -> bool {
        self.tensor.as_ref().is_some_and(|tensor| tensor.0.role == Role::Output)
    }

    pub(super) fn of_allocation(allocation: Allocation) -> Self {
        let addresses = allocation.address..allocation.end();
        Self {
            addresses,
            origin: allocation.address,
            name: None,
            scalar: None,
            tensor: None,
            allocation: Some(allocation),
        }
    }
}

fn float_of(scalar: Scalar) -> Option<Float> {
    Some(match scalar {
        Scalar::F64 => Float::F64,
        Scalar::F32 => Float::F32,
        Scalar::F16 => Float::F16,
        Scalar::BF16 => Float::BF16,
        Scalar::F8E4M3 => Float::E4M3,
        Scalar::F8E5M2 => Float::E5M2,
        _ => return None,
    })
}

/// Programs keep floats in unsigned integers too, where their language lacks the format.
fn contents_of(scalar: Option<Scalar>) -> Contents {
    match scalar {
        Some(Scalar::Bool | Scalar::I32 | Scalar::I64) => Contents::Integers,
        scalar => scalar.and_then(float_of).map_or(Contents::Unknown, Contents::Floats),
    }
}

/// The bounds that tensors give. Those that overlap are views of the same memory, and count as one.
pub fn extents_of_tensors<'a>(tensors: impl Iterator<Item = &'a Holder>) -> Vec<Extent> {
    let mut extents =
        Vec::from_iter(tensors.map(|it| Extent {
            addresses: it.addresses.clone(),
            contents: contents_of(it.scalar),
        }));
    extents.sort_by_key(|extent| extent.addresses.start);
    extents.dedup_by(|next, kept| {
        let overlaps = next.addresses.start < kept.addresses.end;
        if overlaps {
            kept.addresses.end = kept.addresses.end.max(next.addresses.end);
            kept.contents =
                if kept.contents == next.contents { kept.contents } else { Contents::Unknown };
        }
        overlaps
    });
    extents
}

fn reached<'a>(plan: &Plan<'a>) -> impl Iterator<Item = &'a Buffer> {
    plan.footprint.buffers.iter().filter(|buffer| buffer.reached != Sure::No)
}

/// A buffer has the type of the tensor that its pointer leads to, unless the user has given another.
fn type_in_place_of_tensors(buffer: &Buffer) -> Option<Scalar> {
    let scalar = buffer.element.uniform_scalar().filter(|_| buffer.section == Section::Data)?;
    let origin = buffer.allocation.address + buffer.origin;
    let mut there = buffer.tensors.iter().filter(|tensor| tensor.0.address == origin).peekable();
    there.peek()?;
    there.all(|tensor| tensor.scalar().is_some_and(|own| own != scalar)).then_some(scalar)
}

/// The tensors come first.
pub(super) fn of(plan: &Plan<'_>) -> Vec<Holder> {
    let (mut tensors, mut buffers) = (Vec::<Holder>::new(), Vec::new());
    for buffer in reached(plan) {
        let Buffer { allocation, bytes, route, .. } = buffer;
        let parameter = route.argument().filter(|&(_, offset)| offset == 0 && route.depth() == 0);
        let parameter = parameter
            .map(|(index, _)| &plan.call.arguments.parameters()[index])
            .filter(|it| it.size == 8);
        let name = parameter.map(|it| it.name.clone().unwrap_or_else(|| route.to_string()));
        let origin = allocation.address + buffer.origin;
        for tensor in buffer.tensors.iter() {
            let position = tensors.iter().position(|known| known.tensor.as_ref() == Some(tensor));
            let name =
                tensor.0.name.clone().or(name.clone().filter(|_| tensor.0.address == origin));
            match position {
                Some(position) => tensors[position].name = tensors[position].name.take().or(name),
                None => tensors.extend(
                    Holder::of_tensor(tensor.clone(), name)
                        .map(|it| Holder { allocation: Some(*allocation), ..it }),
                ),
            }
        }
        if let Some(given) = type_in_place_of_tensors(buffer) {
            let own = tensors.iter_mut().filter(|tensor| tensor.origin == origin);
            own.for_each(|tensor| tensor.scalar = Some(given));
        }
        buffers.push(Holder {
            addresses: allocation.address + bytes.start..allocation.address + bytes.end,
            origin,
            name: name.or_else(|| Some(route.to_string())),
            scalar: buffer.element.uniform_scalar(),
            tensor: None,
            allocation: Some(*allocation),
        });
    }
    tensors.extend(buffers);
    tensors
}

/// A pointer has the bounds of its tensor, and else of its block or allocation.
pub(super) fn extents<'a>(
    plan: &Plan<'_>,
    holders: impl Iterator<Item = &'a Holder>,
) -> Vec<Extent> {
    let mut contents = BTreeMap::new();
    for buffer in reached(plan).filter(|buffer| buffer.section == Section::Data) {
        // A pointer's declaration says less than a tensor does: one to integers may be given floats.
        let float = buffer
            .element
            .uniform_scalar()
            .and_then(float_of)
            .filter(|_| !buffer.is_guess && !buffer.is_scratch);
        let own = float.map_or(Contents::Unknown, Contents::Floats);
        let known = contents.entry(buffer.allocation.id).or_insert(own);
        *known = if *known == own { own } else { Contents::Unknown };
    }
    let mut extents = extents_of_tensors(holders.filter(|holder| holder.tensor.is_some()));
    extents.extend(plan.regions.iter().map(|region| region.allocation).map(|allocation| Extent {
        addresses: allocation.address..allocation.end(),
        contents: contents.get(&allocation.id).copied().unwrap_or(Contents::Unknown),
    }));
    extents
}
