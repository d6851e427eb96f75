//! Arithmetic on singles and doubles.

use std::f64::consts::TAU;

use super::action::{Action, Simple, often, seldom};
use super::fields::{Fields, Prepared, floats_of};
use super::names::{self, Names};
use crate::lanes::{Lanes, each, has, members};
use crate::math::format::{self, F32, Format, Rounding};
use crate::math::{double, single};
use crate::vector::Words;
use crate::warp::{SingleResult, Source, Warp};

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Sum,
    Product,
    Fused,
}

impl Form {
    /// The result of floats narrower than doubles, ready to be rounded. Their product is exact.
    #[inline(always)]
    pub fn apply(
        self,
        a: Lanes<f64>,
        b: Lanes<f64>,
        c: Lanes<f64>,
        rounding: Rounding,
    ) -> Lanes<f64> {
        let products = each(|lane| a[lane] * b[lane]);
        let (first, second) = match self {
            Self::Product => return products,
            Self::Sum => (a, b),
            Self::Fused => (products, c),
        };
        each(|lane| format::sum(first[lane], second[lane], rounding))
    }
}

#[inline(always)]
fn widened(values: Lanes<f32>) -> Lanes<f64> {
    each(|lane| values[lane].into())
}

pub fn single(fields: &mut Fields<'_>, form: Form) -> Prepared {
    const SCALES: Names<f64> =
        &[("D8", 0.125), ("D4", 0.25), ("D2", 0.5), ("M2", 2.0), ("M4", 4.0), ("M8", 8.0)];
    let rounding = fields.choice(names::ROUNDINGS).unwrap_or_default();
    let scale = fields.choice(SCALES).unwrap_or(1.0);
    let result = fields.single_result()?;
    let (a, b) = (fields.single(result.flushes)?, fields.single(result.flushes)?);
    let c = if form == Form::Fused { fields.single(result.flushes)? } else { b };
    if rounding == Rounding::Nearest && scale == 1.0 {
        // A factor of 1 and an addend of -0 change nothing, not even the sign of a zero.
        let constant = |value: f32| Source::Immediate(value.to_bits()).into();
        let terms = match form {
            Form::Sum => [a, constant(1.0), b],
            Form::Product => [a, b, constant(-0.0)],
            Form::Fused => [a, b, c],
        };
        return Some(Action::Simple(Simple::Fused(result, terms)));
    }
    // Each `expf` has one.
    let is_fused_down = form == Form::Fused && rounding == Rounding::Down && scale == 1.0;
    often!(|warp| {
        if is_fused_down
            && let Some(values) =
                warp.get_singles(&a).fused_down(warp.get_singles(&b), warp.get_singles(&c))
        {
            warp.put_singles(&result, values);
            return Ok(());
        }
        let (a, b, c) =
            (widened(warp.singles(a)), widened(warp.singles(b)), widened(warp.singles(c)));
        let exact = form.apply(each(|lane| a[lane] * scale), b, c, rounding);
        warp.set_singles(&result, |lane| format::to_single(exact[lane], rounding));
    })
}

pub fn double(fields: &mut Fields<'_>, form: Form) -> Prepared {
    let rounding = fields.choice(names::ROUNDINGS).unwrap_or_default();
    let (result, a, b) = (fields.destination()?, fields.double()?, fields.double()?);
    let c = if form == Form::Fused { fields.double()? } else { b };
    often!(|warp| {
        let (a, b, c) = (warp.doubles(a), warp.doubles(b), warp.doubles(c));
        let mut values = match form {
            Form::Sum => each(|lane| a[lane] + b[lane]),
            Form::Product => each(|lane| a[lane] * b[lane]),
            Form::Fused => each(|lane| a[lane].mul_add(b[lane], c[lane])),
        };
        if rounding != Rounding::Nearest {
            for lane in members(warp.active) {
                values[lane] = match form {
                    Form::Sum => double::fused(a[lane], 1.0, b[lane], rounding),
                    Form::Product => double::product(a[lane], b[lane], rounding),
                    Form::Fused => double::fused(a[lane], b[lane], c[lane], rounding),
                };
            }
        }
        warp.set_pairs(
            result,
            each(|lane| double::with_nan_of(values[lane], [a[lane], b[lane], c[lane]])),
        );
    })
}

pub fn check_division(fields: &mut Fields<'_>) -> Prepared {
    let (result, a, b) = (fields.result_flag(), fields.single(false)?, fields.single(false)?);
    often!(|warp| {
        let hard = single::hard_divisions(warp.get_singles(&a), warp.get_singles(&b));
        warp.set_flag(result, hard);
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Function {
    /// The compiler's steps towards an exact quotient need this one rounded correctly.
    Reciprocal,
    Root,
    InverseRoot,
    Power,
    Logarithm,
    Sine,
    Cosine,
    Tanh,
}

impl Function {
    #[inline(always)]
    fn apply(self, warp: &Warp, values: Lanes<f64>) -> Lanes<f64> {
        let function = match self {
            Self::Reciprocal => return each(|lane| 1.0 / values[lane]),
            Self::Root => return each(|lane| values[lane].sqrt()),
            Self::InverseRoot => return each(|lane| 1.0 / values[lane].sqrt()),
            Self::Power => f64::exp2,
            Self::Logarithm => f64::log2,
            // These take turns, and not radians.
            Self::Sine => |turns: f64| (turns.fract().copysign(turns) * TAU).sin(),
            Self::Cosine => |turns: f64| (turns.fract() * TAU).cos(),
            Self::Tanh => f64::tanh,
        };
        each(|lane| if has(warp.active, lane) { function(values[lane]) } else { 0.0 })
    }
}

pub fn approximate(fields: &mut Fields<'_>) -> Prepared {
    if let Some(function) =
        fields.choice(&[("RCP64H", Function::Reciprocal), ("RSQ64H", Function::InverseRoot)])
    {
        return approximate_high_word(fields, function);
    }
    let function = fields.choice(&[
        ("RCP", Function::Reciprocal),
        ("SQRT", Function::Root),
        ("RSQ", Function::InverseRoot),
        ("EX2", Function::Power),
        ("LG2", Function::Logarithm),
        ("SIN", Function::Sine),
        ("COS", Function::Cosine),
        ("TANH", Function::Tanh),
    ])?;
    if let Some(format) = fields.choice(&[("F16", format::F16), ("BF16", format::BF16)]) {
        return approximate_half(fields, function, format);
    }
    // A power is never denormal, and that of a denormal is 1.
    let flushes = !matches!(function, Function::Tanh | Function::Power);
    let result = SingleResult { flushes, ..fields.single_result()? };
    let source = fields.single(flushes)?;
    often!(|warp, spaces| {
        spaces.effects.leeway.approximate_functions = true;
        match function {
            Function::Reciprocal => warp.put_singles(
                &result,
                Words::from(single::ONE).float_div(warp.get_singles(&source)),
            ),
            Function::Power => warp.put_singles(&result, single::exp2(warp.get_singles(&source))),
            _ => {
                let values = function.apply(warp, widened(warp.singles(source)));
                warp.set_singles(&result, |lane| values[lane] as f32);
            }
        }
    })
}

/// Goes from a double's high word to the result's. Denormals count as zero.
fn approximate_high_word(fields: &mut Fields<'_>, function: Function) -> Prepared {
    let (result, source) = (fields.destination()?, fields.single(false)?);
    let flush = |word: u32| if word & 0x7FF0_0000 == 0 { word & 0x8000_0000 } else { word };
    seldom!(|warp, spaces| {
        spaces.effects.leeway.approximate_functions = true;
        let values =
            warp.floats(source.bits).map(|word| f64::from_bits(u64::from(flush(word)) << 32));
        let high_word = |value: f64| {
            if value.is_nan() { F32.nan() } else { flush((value.to_bits() >> 32) as u32) }
        };
        warp.set(result, function.apply(warp, values).map(high_word));
    })
}

fn approximate_half(fields: &mut Fields<'_>, function: Function, format: Format) -> Prepared {
    let (result, (operand, shift)) = (fields.destination()?, fields.part()?);
    let source = floats_of(fields.source_of(operand.value)?, operand, 0x8000_8000)?;
    let flush = move |bits| {
        if format == format::BF16 && function == Function::Power {
            format.flush(bits)
        } else {
            bits
        }
    };
    seldom!(|warp, spaces| {
        spaces.effects.leeway.approximate_functions = true;
        let values = function
            .apply(warp, warp.floats(source).map(|word| format.decode(flush(word >> shift))));
        warp.set(result, values.map(|value| flush(format.encode(value, Rounding::Nearest))));
    })
}
