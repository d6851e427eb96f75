//! What each kind of unit computes, lane by lane.
#![allow(clippy::undocumented_unsafe_blocks, reason = "a unit exists only where the CPU has it")]

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

use super::{Basics, Portable};
#[cfg(target_arch = "x86_64")]
use super::{
    avx2::{Avx2, on_256},
    avx512::{Avx512, compare_512, on_512},
};
use crate::lanes::all_if;

#[inline(always)]
fn float(bits: u32) -> f32 {
    f32::from_bits(bits)
}

/// Defines each operation on the words of one lane, with AVX2, and with AVX-512.
macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident($($operand:ident),+) = $of_lane:expr, $with_avx2:expr, $with_avx512:expr;)+) => {
        /// The words of half a warp.
        pub trait Unit: Basics {
            $($(#[$doc])* fn $name($($operand: Self),+) -> Self;)+
        }

        impl Unit for Portable {$(
            #[inline]
            fn $name($($operand: Self),+) -> Self {
                Self(std::array::from_fn(|lane| {
                    $(let $operand = $operand.0[lane];)+
                    $of_lane
                }))
            }
        )+}

        #[cfg(target_arch = "x86_64")]
        impl Unit for Avx2 {$(
            #[inline(always)]
            fn $name($($operand: Self),+) -> Self {
                // A closure would not get the caller's CPU features.
                #[inline(always)]
                fn of_eight($($operand: __m256i),+) -> __m256i {
                    unsafe { $with_avx2 }
                }
                Self([of_eight($($operand.0[0]),+), of_eight($($operand.0[1]),+)])
            }
        )+}

        #[cfg(target_arch = "x86_64")]
        impl Unit for Avx512 {$(
            #[inline(always)]
            fn $name($($operand: Self),+) -> Self {
                $(let $operand = $operand.0;)+
                Self(unsafe { $with_avx512 })
            }
        )+}

        #[cfg(all(test, target_arch = "x86_64"))]
        pub fn each_operation<U: Unit>(mut draw: impl FnMut() -> U) -> Vec<(&'static str, U)> {
            vec![$({
                $(let $operand = draw();)+
                (stringify!($name), U::$name($($operand),+))
            }),+]
        }
    };
}

operations! {
    add(a, b) = a.wrapping_add(b), _mm256_add_epi32(a, b), _mm512_add_epi32(a, b);
    sub(a, b) = a.wrapping_sub(b), _mm256_sub_epi32(a, b), _mm512_sub_epi32(a, b);
    mul(a, b) = a.wrapping_mul(b), _mm256_mullo_epi32(a, b), _mm512_mullo_epi32(a, b);
    /// The high word of an unsigned product.
    mul_high(a, b) = ((u64::from(a) * u64::from(b)) >> 32) as u32, {
        let odd = _mm256_mul_epu32(_mm256_srli_epi64::<32>(a), _mm256_srli_epi64::<32>(b));
        _mm256_blend_epi32::<0xAA>(_mm256_srli_epi64::<32>(_mm256_mul_epu32(a, b)), odd)
    }, {
        let odd = _mm512_mul_epu32(_mm512_srli_epi64::<32>(a), _mm512_srli_epi64::<32>(b));
        _mm512_mask_blend_epi32(0xAAAA, _mm512_srli_epi64::<32>(_mm512_mul_epu32(a, b)), odd)
    };
    bitand(a, b) = a & b, _mm256_and_si256(a, b), _mm512_and_si512(a, b);
    bitor(a, b) = a | b, _mm256_or_si256(a, b), _mm512_or_si512(a, b);
    bitxor(a, b) = a ^ b, _mm256_xor_si256(a, b), _mm512_xor_si512(a, b);
    /// A shift by 32 or more leaves nothing.
    shl(a, b) = a.unbounded_shl(b), _mm256_sllv_epi32(a, b), _mm512_sllv_epi32(a, b);
    shr(a, b) = a.unbounded_shr(b), _mm256_srlv_epi32(a, b), _mm512_srlv_epi32(a, b);
    shr_signed(a, b) = (a as i32).unbounded_shr(b) as u32, _mm256_srav_epi32(a, b), _mm512_srav_epi32(a, b);
    min(a, b) = a.min(b), _mm256_min_epu32(a, b), _mm512_min_epu32(a, b);
    /// A comparison gives a word of ones where it holds.
    equals(a, b) = all_if(a == b), _mm256_cmpeq_epi32(a, b), _mm512_movm_epi32(_mm512_cmpeq_epi32_mask(a, b));
    less_signed(a, b) = all_if((a as i32) < b as i32),
        _mm256_cmpgt_epi32(b, a),
        _mm512_movm_epi32(_mm512_cmpgt_epi32_mask(b, a));
    /// The first where the top bit of `by` is set, and else the second.
    pick(by, a, b) = if by >> 31 != 0 { a } else { b },
        on_256!(_mm256_blendv_ps, b, a, by),
        _mm512_mask_blend_epi32(_mm512_movepi32_mask(by), b, a);
    float_add(a, b) = (float(a) + float(b)).to_bits(), on_256!(_mm256_add_ps, a, b), on_512!(_mm512_add_ps, a, b);
    float_div(a, b) = (float(a) / float(b)).to_bits(), on_256!(_mm256_div_ps, a, b), on_512!(_mm512_div_ps, a, b);
    float_fused(a, b, c) = float(a).mul_add(float(b), float(c)).to_bits(),
        on_256!(_mm256_fmadd_ps, a, b, c),
        on_512!(_mm512_fmadd_ps, a, b, c);
    less_float(a, b) = all_if(float(a) < float(b)),
        on_256!(_mm256_cmp_ps::<_CMP_LT_OQ>, a, b),
        compare_512!(_CMP_LT_OQ, a, b);
    is_either_nan(a, b) = all_if(float(a).is_nan() || float(b).is_nan()),
        on_256!(_mm256_cmp_ps::<_CMP_UNORD_Q>, a, b),
        compare_512!(_CMP_UNORD_Q, a, b);
    equals_float(a, b) = all_if(float(a) == float(b)),
        on_256!(_mm256_cmp_ps::<_CMP_EQ_OQ>, a, b),
        compare_512!(_CMP_EQ_OQ, a, b);
}
