//! What the instructions that use a value show of it.

use crate::types::{Handle, Scalar};

/// A set of things that were seen of a value.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(in crate::types) struct Clues(u32);

bitflags::bitflags! {
    impl Clues: u32 {
        const _ = !0;
    }
}

const FLOATS: [Scalar; 6] =
    [Scalar::F16, Scalar::BF16, Scalar::F32, Scalar::F64, Scalar::F8E4M3, Scalar::F8E5M2];

impl Clues {
    pub const NONE: Self = Self(0);
    /// The low bits stand for [`FLOATS`].
    pub const FLOAT: Self = Self((1 << FLOATS.len()) - 1);
    pub const INTEGER: Self = Self(1 << 8);
    pub const SIGNED: Self = Self(1 << 9);
    pub const UNSIGNED: Self = Self(1 << 10);
    /// It was loaded with its sign extended, which is the one sure clue to the sign of a byte.
    pub const EXTENDED: Self = Self(1 << 11);
    /// It points to global memory, or may.
    pub const POINTER: Self = Self(1 << 12);
    /// It is computed in a way that no pointer is.
    pub const INDEX: Self = Self(1 << 13);
    /// It is the address of a variable.
    pub const VARIABLE: Self = Self(1 << 14);
    /// It names a texture.
    pub const TEXTURE: Self = Self(1 << 15);
    /// It names a surface.
    pub const SURFACE: Self = Self(1 << 7);
    /// On some path it is the result of arithmetic on floats, and not only used as one.
    pub const FLOAT_RESULT: Self = Self(1 << 21);
    /// The same for integers.
    pub const INTEGER_RESULT: Self = Self(1 << 22);

    /// Use as this type, if that is a float.
    pub fn of_float(scalar: Scalar) -> Self {
        FLOATS.iter().position(|&float| float == scalar).map_or(Self::NONE, |bit| Self(1 << bit))
    }

    /// The clues of a value that arithmetic of this kind has made.
    pub fn as_result(self) -> Self {
        match self {
            _ if self.has(Self::FLOAT) => self | Self::FLOAT_RESULT,
            _ if self.has(Self::INTEGER) => self | Self::INTEGER_RESULT,
            _ => self,
        }
    }

    pub fn has(self, any: Self) -> bool {
        self.0 & any.0 != 0
    }

    pub fn only(self, wanted: Self) -> Self {
        Self(self.0 & wanted.0)
    }

    /// The float type that it was used as, if there is exactly one.
    pub fn float(self) -> Option<Scalar> {
        let bits = self.only(Self::FLOAT).0;
        bits.is_power_of_two().then(|| FLOATS[bits.trailing_zeros() as usize])
    }

    pub fn handle(self) -> Option<Handle> {
        match (self.has(Self::TEXTURE), self.has(Self::SURFACE)) {
            (true, true) => Some(Handle::Both),
            (true, false) => Some(Handle::Texture),
            (false, true) => Some(Handle::Surface),
            (false, false) => None,
        }
    }

    /// A compiler makes signed arithmetic unsigned where it can, and seldom the reverse.
    pub fn is_signed(self) -> bool {
        self.has(Self::SIGNED) || !self.has(Self::UNSIGNED)
    }
}

/// Machine code works on 32-bit words, and these tell which two belong together.
#[cfg(feature = "sass")]
impl Clues {
    /// Either of the 16-bit floats.
    pub const HALF: Self = Self(0b11);
    /// It is multiplied, shifted or converted, as no address is.
    pub const SCALED: Self = Self(1 << 16);
    /// It is used as the high word of 64 bits.
    pub const HIGH: Self = Self(1 << 17);
    /// It is a factor of a product of which 32 bits are kept.
    pub const FACTOR: Self = Self(1 << 18);
    /// It is an unsigned factor of a 64-bit product.
    pub const WIDE_FACTOR: Self = Self(1 << 19);
    /// It is written to global or shared memory, where it may be the high word of a pointer.
    pub const STORED: Self = Self(1 << 20);

    pub fn without(self, unwanted: Self) -> Self {
        Self(self.0 & !unwanted.0)
    }

    /// With one width of float. The words of a double and of a pair of halves are also tested as
    /// floats.
    pub fn strongest(self) -> Self {
        let widths = [Self::of_float(Scalar::F64), Self::HALF];
        let strongest = widths.into_iter().find(|&width| self.has(width));
        strongest.map_or(self, |width| self.without(Self::FLOAT) | self.only(width))
    }
}
