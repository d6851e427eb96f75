//! An element type as a flat list of the numbers in it. Padding is in none of them.

use std::ops::Range;

use fatbin::types::{Field, Scalar, Shape, Type, Value};

/// Larger elements are compared by byte, so that a type from a recording cannot exhaust memory.
const MAX_STRIDE: usize = 64 << 10;
/// The members of a union lie over one another, so the size alone does not bound their number.
const MAX_LEAVES: usize = 2 * MAX_STRIDE;

pub struct Element {
    /// `None` where the type is not known, and the elements are bytes.
    pub ty: Option<Type>,
    pub stride: usize,
    pub leaves: Vec<Leaf>,
}

pub struct Leaf {
    pub range: Range<usize>,
    pub kind: Kind,
}

pub enum Kind {
    Number(Scalar),
    BitField(Box<Field>),
    Address,
    /// A byte of unknown meaning, which may be padding.
    Byte,
}

impl Element {
    pub fn untyped(stride: usize) -> Self {
        let mut element = Self { ty: None, stride, leaves: Vec::new() };
        element.add(&Shape::Opaque, 0..stride);
        element
    }

    pub fn of(ty: &Type) -> Option<Self> {
        let stride =
            ty.size().map(|size| size as usize).filter(|size| (1..=MAX_STRIDE).contains(size))?;
        let mut element = Self { ty: Some(ty.clone()), stride, leaves: Vec::new() };
        element.add(ty.shape(), 0..stride);
        (element.leaves.len() <= MAX_LEAVES).then_some(element)
    }

    fn add(&mut self, shape: &Shape, range: Range<usize>) {
        if range.end > self.stride || self.leaves.len() > MAX_LEAVES {
            return;
        }
        match shape {
            Shape::Scalar(scalar) | Shape::Enum(scalar, _)
                if scalar.size() as usize == range.len() =>
            {
                self.leaves.push(Leaf { range, kind: Kind::Number(*scalar) });
            }
            Shape::Pointer(_) if range.len() == 8 => {
                self.leaves.push(Leaf { range, kind: Kind::Address })
            }
            Shape::Array(inner, _) if inner.size().is_some_and(|size| size > 0) => {
                let step = inner.size().unwrap_or(1) as usize;
                range.step_by(step).for_each(|start| self.add(inner.shape(), start..start + step));
            }
            Shape::Record(members) => {
                for member in members {
                    let start = range.start + member.offset as usize;
                    let range = start..start + member.size as usize;
                    if member.bits.is_none() {
                        self.add(member.shape(), range);
                    } else if range.end <= self.stride {
                        self.leaves
                            .push(Leaf { range, kind: Kind::BitField(member.clone().into()) });
                    }
                }
            }
            _ => self.leaves.extend(range.map(|at| Leaf { range: at..at + 1, kind: Kind::Byte })),
        }
    }

    /// Whether its type shows that it holds no address. An integer of 8 bytes might.
    pub fn is_free_of_addresses(&self) -> bool {
        let is_plain = |leaf: &Leaf| match leaf.kind {
            Kind::Number(scalar) => scalar.is_float() || scalar.size() < 8,
            _ => false,
        };
        self.leaves.iter().all(is_plain)
    }

    /// Whether its type shows which of its bytes are floats.
    pub fn is_understood(&self) -> bool {
        let is_vague = |leaf: &Leaf| match leaf.kind {
            Kind::Number(scalar) => matches!(
                scalar,
                Scalar::B8 | Scalar::B16 | Scalar::B32 | Scalar::B64 | Scalar::B128
            ),
            Kind::Byte => true,
            _ => false,
        };
        !self.leaves.iter().any(is_vague)
    }
}

impl Leaf {
    /// Its own bytes among those of a whole element.
    pub fn bytes<'a>(&self, element: &'a [u8]) -> &'a [u8] {
        &element[self.range.clone()]
    }

    pub fn read(&self, element: &[u8]) -> Value {
        let bytes = self.bytes(element);
        let value = match &self.kind {
            Kind::Number(scalar) => scalar.read(bytes),
            Kind::BitField(field) => field.read(bytes),
            Kind::Address => Shape::Pointer(None).read(bytes),
            Kind::Byte => None,
        };
        value.unwrap_or_else(|| Value::Bits(bytes.first().copied().unwrap_or(0).into()))
    }
}

/// The value, if it is a float.
pub fn float(value: Value) -> Option<f64> {
    match value {
        Value::F32(value) => Some(value.into()),
        Value::F64(value) => Some(value),
        _ => None,
    }
}
