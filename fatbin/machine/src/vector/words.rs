//! The operations of a [`Unit`], on all 32 lanes. One word stands for itself in every lane.

use std::ops;

use super::{Unit, WIDTH};
use crate::lanes::{ALL, Mask, Row};

#[derive(Clone, Copy)]
pub struct Words<U>([U; 2]);

/// The same operation on both units. A closure would not get the caller's CPU features.
macro_rules! each_unit {
    ($name:ident($($operand:expr),+)) => {
        Words([U::$name($($operand.0[0]),+), U::$name($($operand.0[1]),+)])
    };
}

macro_rules! operators {
    ($($operator:ident $name:ident),+) => {$(
        impl<U: Unit, Other: Into<Self>> ops::$operator<Other> for Words<U> {
            type Output = Self;

            #[inline(always)]
            fn $name(self, other: Other) -> Self {
                let other = other.into();
                each_unit!($name(self, other))
            }
        }
    )+};
}

macro_rules! methods {
    ($($name:ident($($operand:ident),+)),+) => {
        impl<U: Unit> Words<U> {$(
            #[inline(always)]
            pub fn $name(self, $($operand: impl Into<Self>),+) -> Self {
                $(let $operand: Self = $operand.into();)+
                each_unit!($name(self, $($operand),+))
            }
        )+}
    };
}

operators!(Add add, Sub sub, Mul mul, BitAnd bitand, BitOr bitor, BitXor bitxor, Shl shl, Shr shr);

methods!(
    mul_high(other),
    shr_signed(count),
    min(other),
    equals(other),
    less_signed(other),
    pick(if_set, if_clear),
    float_add(other),
    float_div(other),
    float_fused(factor, addend),
    less_float(other),
    equals_float(other)
);

impl<U: Unit> ops::Not for Words<U> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self ^ u32::MAX
    }
}

impl<U: Unit> From<u32> for Words<U> {
    #[inline(always)]
    fn from(word: u32) -> Self {
        Self([U::splat(word); 2])
    }
}

impl<U: Unit> Words<U> {
    #[inline(always)]
    pub fn load(row: &Row) -> Self {
        let parts = row.as_chunks::<WIDTH>().0;
        Self([U::load(parts[0]), U::load(parts[1])])
    }

    #[inline(always)]
    pub fn store(self, row: &mut Row) {
        let ([lower, upper], parts) = (self.0, row.as_chunks_mut::<WIDTH>().0);
        (parts[0], parts[1]) = (lower.store(), upper.store());
    }

    /// From little-endian words.
    #[inline(always)]
    pub fn from_bytes(bytes: &[u8; 128]) -> Self {
        let parts = bytes.as_chunks().0;
        Self([U::from_bytes(&parts[0]), U::from_bytes(&parts[1])])
    }

    #[inline(always)]
    pub fn to_bytes(self, bytes: &mut [u8; 128]) {
        for (unit, part) in self.0.into_iter().zip(bytes.as_chunks_mut().0) {
            *part = unit.to_bytes();
        }
    }

    /// Leaves the other lanes as they are.
    #[inline(always)]
    pub fn store_lanes(mut self, lanes: Mask, row: &mut Row) {
        if lanes != ALL {
            std::hint::cold_path();
            // Or else the compiler would make masked stores of this, which are slow on AMD's CPUs.
            self = Self::signs_of(lanes).pick(self, Self::load(std::hint::black_box(row)));
        }
        self.store(row);
    }

    /// Each lane's number.
    #[inline(always)]
    pub fn lanes() -> Self {
        const NUMBERS: Row = [
            0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23,
            24, 25, 26, 27, 28, 29, 30, 31,
        ];
        Self::load(&NUMBERS)
    }

    /// Sets the top bit in the lanes of a mask. The other bits are rubbish.
    #[inline(always)]
    pub fn signs_of(mask: Mask) -> Self {
        Self::from(mask) << (Self::lanes() ^ 31)
    }

    /// The lanes whose top bit is set.
    #[inline(always)]
    pub fn signs(self) -> Mask {
        self.0[0].signs() | self.0[1].signs() << WIDTH
    }

    #[inline(always)]
    pub fn is_zero(self) -> bool {
        U::bitor(self.0[0], self.0[1]).is_zero()
    }

    #[inline(always)]
    pub fn has_nan(self) -> bool {
        !U::is_either_nan(self.0[0], self.0[1]).is_zero()
    }

    #[inline(always)]
    pub fn fused_down(self, Self(factor): Self, Self(addend): Self) -> Option<Self> {
        let lower = U::fused_down([self.0[0], factor[0], addend[0]])?;
        Some(Self([lower, U::fused_down([self.0[1], factor[1], addend[1]])?]))
    }

    /// Of 64 words, those at even places and those at odd ones.
    #[inline(always)]
    pub fn unzip([first, second]: [Self; 2]) -> [Self; 2] {
        let ([a, b], [c, d]) = (U::unzip(first.0), U::unzip(second.0));
        [Self([a, c]), Self([b, d])]
    }

    /// Undoes that.
    #[inline(always)]
    pub fn zip([Self([a, c]), Self([b, d])]: [Self; 2]) -> [Self; 2] {
        [Self(U::zip([a, b])), Self(U::zip([c, d]))]
    }

    #[inline(always)]
    pub fn less_unsigned(self, other: Self) -> Self {
        (self ^ 1 << 31).less_signed(other ^ 1 << 31)
    }

    /// For each index, the word of the lane that its low five bits name.
    #[inline(always)]
    pub fn gather(self, indexes: Self) -> Self {
        Self([U::gather(self.0, indexes.0[0]), U::gather(self.0, indexes.0[1])])
    }
}
