//! The unit that is one register of AVX-512.
#![allow(clippy::undocumented_unsafe_blocks, reason = "it exists only where the CPU has it")]

use std::arch::x86_64::*;
use std::mem::transmute;

use super::{Avx2, Basics, WIDTH};

/// Only code that has checked [`Self::is_available`] may make one.
#[derive(Clone, Copy)]
pub struct Avx512(pub(super) __m512i);

impl Avx512 {
    pub fn is_available() -> bool {
        use std::is_x86_feature_detected as has;
        Avx2::is_available() && has!("avx512dq") && has!("avx512bw") && has!("avx512vl")
    }
}

/// Runs a float intrinsic on vectors of integers.
macro_rules! on_512 {
    ($intrinsic:expr, $($operand:expr),+) => {
        _mm512_castps_si512($intrinsic($(_mm512_castsi512_ps($operand)),+))
    };
}

/// Compares them as floats, and gives a word of ones where that holds.
macro_rules! compare_512 {
    ($test:ident, $a:expr, $b:expr) => {
        _mm512_movm_epi32(_mm512_cmp_ps_mask::<$test>(
            _mm512_castsi512_ps($a),
            _mm512_castsi512_ps($b),
        ))
    };
}
pub(super) use {compare_512, on_512};

impl Basics for Avx512 {
    #[inline(always)]
    fn load(words: [u32; WIDTH]) -> Self {
        Self(unsafe { _mm512_loadu_si512(words.as_ptr().cast()) })
    }

    #[inline(always)]
    fn store(self) -> [u32; WIDTH] {
        unsafe { transmute(self.0) }
    }

    #[inline(always)]
    fn from_bytes(bytes: &[u8; 4 * WIDTH]) -> Self {
        Self(unsafe { _mm512_loadu_si512(bytes.as_ptr().cast()) })
    }

    #[inline(always)]
    fn to_bytes(self) -> [u8; 4 * WIDTH] {
        unsafe { transmute(self.0) }
    }

    #[inline(always)]
    fn splat(word: u32) -> Self {
        Self(unsafe { _mm512_set1_epi32(word as i32) })
    }

    #[inline(always)]
    fn signs(self) -> u32 {
        unsafe { _mm512_movepi32_mask(self.0) }.into()
    }

    #[inline(always)]
    fn is_zero(self) -> bool {
        unsafe { _mm512_test_epi32_mask(self.0, self.0) == 0 }
    }

    #[inline(always)]
    fn gather([Self(lower), Self(upper)]: [Self; 2], Self(indexes): Self) -> Self {
        Self(unsafe { _mm512_permutex2var_epi32(lower, indexes, upper) })
    }

    #[inline(always)]
    fn unzip(both: [Self; 2]) -> [Self; 2] {
        let evens = Self::load([0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30]);
        let odds = Self::load([1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31]);
        [Self::gather(both, evens), Self::gather(both, odds)]
    }

    #[inline(always)]
    fn zip(both: [Self; 2]) -> [Self; 2] {
        let lower = Self::load([0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23]);
        let upper = Self::load([8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31]);
        [Self::gather(both, lower), Self::gather(both, upper)]
    }

    #[inline(always)]
    fn fused_down([Self(a), Self(b), Self(c)]: [Self; 3]) -> Option<Self> {
        const DOWN: i32 = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC;
        Some(Self(unsafe { on_512!(_mm512_fmadd_round_ps::<DOWN>, a, b, c) }))
    }
}
