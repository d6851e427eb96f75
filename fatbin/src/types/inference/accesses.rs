//! The type that several uses of the same memory agree on.

use super::Clues;
use crate::types::{Scalar, Type};

const POINTERS: u8 = 1;
const FLOATS: u8 = 2;
const INTEGERS: u8 = 4;

/// All the accesses through one pointer.
#[derive(Clone, Copy, Default, PartialEq)]
pub(in crate::types) struct Accesses {
    clues: Clues,
    /// A set of [`POINTERS`], [`FLOATS`] and [`INTEGERS`].
    kinds: u8,
    /// The sizes, which are powers of two, of the elements whose kind is known.
    sizes: u32,
    /// The sizes of the accesses that only move bytes.
    plain_sizes: u32,
}

impl Accesses {
    pub fn one(clues: Clues, size: u32) -> Self {
        let (kind, size) = match clues.float() {
            _ if size == 8 && clues.has(Clues::POINTER) => (POINTERS, size),
            // Code that picks a float apart uses it as an integer too.
            Some(float) if float.size() <= size => (FLOATS, float.size()),
            None if clues.has(Clues::INTEGER) && !clues.has(Clues::FLOAT) => (INTEGERS, size),
            _ => return Self { plain_sizes: size, ..Self::default() },
        };
        Self { clues, kinds: kind, sizes: size, plain_sizes: 0 }
    }

    /// The same for an access to memory. One store may serve a struct's floats and its integers in turn.
    pub fn through_pointer(clues: Clues, size: u32) -> Self {
        let mut access = Self::one(clues, size);
        if access.kinds == FLOATS && clues.contains(Clues::FLOAT_RESULT | Clues::INTEGER_RESULT) {
            access.kinds |= INTEGERS;
        }
        access
    }

    pub fn join(self, other: Self) -> Self {
        Self {
            clues: self.clues | other.clues,
            kinds: self.kinds | other.kinds,
            sizes: self.sizes | other.sizes,
            plain_sizes: self.plain_sizes | other.plain_sizes,
        }
    }

    /// The type that they agree on. If that is a pointer, `behind` is what is reached through it.
    pub fn agreed(self, behind: Self) -> Option<Type> {
        let Self { clues, kinds, sizes, plain_sizes } = self;
        if kinds == 0 {
            return Scalar::bits(plain_sizes).map(Type::from);
        }
        // Bytes may be moved several elements at a time, but not in pieces of one.
        if !kinds.is_power_of_two() || !sizes.is_power_of_two() || plain_sizes & (sizes - 1) != 0 {
            return None;
        }
        if kinds == POINTERS {
            return Some(Type::pointer_to(behind.agreed(Self::default())));
        }
        if kinds == FLOATS {
            return clues.float().map(Type::from);
        }
        let is_signed = if sizes == 1 { clues.has(Clues::EXTENDED) } else { clues.is_signed() };
        Scalar::integer(sizes, is_signed).map(Type::from)
    }

    /// The type of `size` bytes that are used in this way. Several small floats make an array.
    pub fn scalar_or_vector(self, size: u32) -> Option<Type> {
        let ty = self.agreed(Self::default())?;
        match ty.size()? {
            lane if lane < size => Type::array_of(ty, size / lane),
            _ => Some(ty),
        }
    }
}
