//! The unit that is two registers of AVX2.
#![allow(clippy::undocumented_unsafe_blocks, reason = "an `Avx2` exists only where the CPU has it")]

use std::arch::x86_64::*;
use std::mem::transmute;

use super::{Basics, WIDTH};

/// Only code that has checked [`Self::is_available`] may make one.
#[derive(Clone, Copy)]
pub struct Avx2(pub(super) [__m256i; 2]);

impl Avx2 {
    pub fn is_available() -> bool {
        use std::is_x86_feature_detected as has;
        has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2")
    }
}

/// Runs a float intrinsic on vectors of integers.
macro_rules! on_256 {
    ($intrinsic:expr, $($operand:expr),+) => {
        _mm256_castps_si256($intrinsic($(_mm256_castsi256_ps($operand)),+))
    };
}
pub(super) use on_256;

impl Basics for Avx2 {
    #[inline(always)]
    fn load(words: [u32; WIDTH]) -> Self {
        Self(unsafe { words.as_ptr().cast::<[__m256i; 2]>().read_unaligned() })
    }

    #[inline(always)]
    fn store(self) -> [u32; WIDTH] {
        unsafe { transmute(self.0) }
    }

    #[inline(always)]
    fn from_bytes(bytes: &[u8; 4 * WIDTH]) -> Self {
        Self(unsafe { bytes.as_ptr().cast::<[__m256i; 2]>().read_unaligned() })
    }

    #[inline(always)]
    fn to_bytes(self) -> [u8; 4 * WIDTH] {
        unsafe { transmute(self.0) }
    }

    #[inline(always)]
    fn splat(word: u32) -> Self {
        Self([unsafe { _mm256_set1_epi32(word as i32) }; 2])
    }

    #[inline(always)]
    fn signs(self) -> u32 {
        unsafe {
            let lower = _mm256_movemask_ps(_mm256_castsi256_ps(self.0[0]));
            let upper = _mm256_movemask_ps(_mm256_castsi256_ps(self.0[1]));
            (upper << 8 | lower) as u32
        }
    }

    #[inline(always)]
    fn is_zero(self) -> bool {
        unsafe {
            let either = _mm256_or_si256(self.0[0], self.0[1]);
            _mm256_testz_si256(either, either) != 0
        }
    }

    #[inline(always)]
    fn gather(both: [Self; 2], Self([lower, upper]): Self) -> Self {
        Self([gather_eight(both, lower), gather_eight(both, upper)])
    }

    #[inline(always)]
    fn unzip([first, second]: [Self; 2]) -> [Self; 2] {
        let ([a, b], [c, d]) = (unzip_sixteen(first.0), unzip_sixteen(second.0));
        [Self([a, c]), Self([b, d])]
    }

    #[inline(always)]
    fn zip([Self([a, c]), Self([b, d])]: [Self; 2]) -> [Self; 2] {
        [Self(zip_sixteen([a, b])), Self(zip_sixteen([c, d]))]
    }
}

#[inline(always)]
fn gather_eight([Avx2([a, b]), Avx2([c, d])]: [Avx2; 2], indexes: __m256i) -> __m256i {
    use _mm256_permutevar8x32_epi32 as permute;
    unsafe {
        let (bit_3, bit_4) = (_mm256_slli_epi32::<28>(indexes), _mm256_slli_epi32::<27>(indexes));
        let lower = on_256!(_mm256_blendv_ps, permute(a, indexes), permute(b, indexes), bit_3);
        let upper = on_256!(_mm256_blendv_ps, permute(c, indexes), permute(d, indexes), bit_3);
        on_256!(_mm256_blendv_ps, lower, upper, bit_4)
    }
}

#[inline(always)]
fn unzip_sixteen([a, b]: [__m256i; 2]) -> [__m256i; 2] {
    unsafe {
        let evens = on_256!(_mm256_shuffle_ps::<0x88>, a, b);
        let odds = on_256!(_mm256_shuffle_ps::<0xDD>, a, b);
        [_mm256_permute4x64_epi64::<0xD8>(evens), _mm256_permute4x64_epi64::<0xD8>(odds)]
    }
}

#[inline(always)]
fn zip_sixteen([a, b]: [__m256i; 2]) -> [__m256i; 2] {
    unsafe {
        let (low, high) = (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
        [_mm256_permute2x128_si256::<0x20>(low, high), _mm256_permute2x128_si256::<0x31>(low, high)]
    }
}
