//! The one comparison behind `replay`, `diff`, `nan` and the exported reproducer.

mod element;
mod hashes;
pub mod runs;
mod view;

use anyhow::Result;
use fatbin::types::Value;

pub use element::{Element, Kind, Leaf, float};
pub use view::{Part, Route, View, views, views_with};

use crate::contents::{Contents, Stored, blocks};

#[derive(clap::Args, Clone, Copy, Default, PartialEq)]
pub struct Tolerance {
    /// Floats are equal within atol + rtol * |expected|
    #[arg(long, value_name = "X", default_value = "0", value_parser = parse_bound)]
    pub rtol: f64,
    /// The absolute part of that tolerance
    #[arg(long, value_name = "X", default_value = "0", value_parser = parse_bound)]
    pub atol: f64,
}

fn parse_bound(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|bound: &f64| bound.is_finite() && *bound >= 0.0)
        .ok_or("expected a number, 0 or more")
}

/// What counts as a difference.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub tolerance: Tolerance,
    /// Whether an address has been made comparable. Of others, only null means something.
    pub is_comparable: &'a dyn Fn(u64) -> bool,
}

impl Rules<'_> {
    /// Whether two elements differ in this leaf.
    pub fn differ(&self, leaf: &Leaf, expected: &[u8], actual: &[u8]) -> bool {
        if leaf.bytes(expected) == leaf.bytes(actual) {
            return false;
        }
        match (leaf.read(expected), leaf.read(actual)) {
            (Value::Pointer(a), Value::Pointer(b)) => a == 0 || b == 0 || (self.is_comparable)(a),
            (a, b) => match float(a).zip(float(b)) {
                Some((a, b)) if a.is_finite() && b.is_finite() => {
                    (a - b).abs() > self.tolerance.atol + self.tolerance.rtol * a.abs()
                }
                Some((a, b)) => a != b && !(a.is_nan() && b.is_nan()),
                None => a != b,
            },
        }
    }
}

/// The elements of a view that stand out.
#[derive(Default)]
pub struct Tally {
    pub first: Option<First>,
    pub count: u64,
    pub max_absolute: Option<f64>,
    pub max_relative: Option<f64>,
}

pub struct First {
    /// Counted from the view's pointer.
    pub element: i64,
    /// The offset of the value within the element.
    pub member: usize,
    pub expected: Value,
    pub actual: Value,
}

impl Tally {
    /// Counts an element if any of its leaves is `wanted`.
    pub fn add(
        &mut self,
        index: i64,
        element: &Element,
        [expected, actual]: [&[u8]; 2],
        wanted: impl Fn(&Leaf) -> bool,
    ) {
        let mut is_counted = false;
        for leaf in element.leaves.iter().filter(|leaf| wanted(leaf)) {
            let (expected, actual) = (leaf.read(expected), leaf.read(actual));
            self.first.get_or_insert(First {
                element: index,
                member: leaf.range.start,
                expected,
                actual,
            });
            if let Some((a, b)) = finite(expected).zip(finite(actual)) {
                let raise = |most: &mut Option<f64>, error: f64| {
                    *most = Some(most.unwrap_or(0.0).max(error))
                };
                raise(&mut self.max_absolute, (a - b).abs());
                if a != 0.0 {
                    raise(&mut self.max_relative, ((a - b) / a).abs());
                }
            }
            is_counted = true;
        }
        self.count += u64::from(is_counted);
    }
}

fn finite(value: Value) -> Option<f64> {
    match value {
        Value::Signed(value) => Some(value as f64),
        Value::Unsigned(value) => Some(value as f64),
        other => float(other).filter(|value| value.is_finite()),
    }
}

/// Reads views of the same shape in step. `visit` gets each element, with its number, of the
/// blocks that are `wanted`.
pub fn walk<const N: usize>(
    mut sides: [(&mut dyn Contents, &View); N],
    mut wanted: impl FnMut(&[Vec<u8>; N]) -> bool,
    mut visit: impl FnMut(i64, [&[u8]; N]),
) -> Result<()> {
    let (stride, relative) = (sides[0].1.element.stride, sides[0].1.relative());
    for block in blocks(0..relative.end.abs_diff(relative.start), stride) {
        let mut read = [const { Vec::new() }; N];
        for (bytes, (contents, view)) in read.iter_mut().zip(&mut sides) {
            *bytes = contents.read(
                view.allocation,
                view.range.start + block.start..view.range.start + block.end,
            )?;
        }
        if wanted(&read) {
            let first = (relative.start + block.start as i64) / stride as i64;
            for (index, start) in (first..).zip((0..read[0].len()).step_by(stride)) {
                visit(index, read.each_ref().map(|bytes| &bytes[start..start + stride]));
            }
        }
    }
    Ok(())
}

/// How a view's contents differ from those that were expected.
pub fn differences(
    view: &View,
    expected: &mut dyn Contents,
    actual: &mut dyn Contents,
    rules: Rules<'_>,
) -> Result<Tally> {
    let mut tally = Tally::default();
    walk(
        [(expected, view), (actual, view)],
        |[a, b]| a != b,
        |index, [a, b]| {
            tally.add(index, &view.element, [a, b], |leaf| rules.differ(leaf, a, b));
        },
    )?;
    Ok(tally)
}

/// Whether a launch changed any byte of a view.
pub fn is_changed(view: &View, before: &mut Stored<'_>, after: &mut Stored<'_>) -> Result<bool> {
    // Equal chunks are stored once, so most blocks need not be read.
    let id = view.allocation;
    for block in blocks(view.range.clone(), 1) {
        if before.pieces(id, block.clone()).ne(after.pieces(id, block.clone()))
            && before.read(id, block.clone())? != after.read(id, block)?
        {
            return Ok(true);
        }
    }
    Ok(false)
}

#[cfg(test)]
mod tests {
    use fatbin::types::{Declarations, Scalar, Typer};
    use fatbin::{Kernel, Signature};

    use super::*;

    fn differ(element: &Element, tolerance: Tolerance, a: &[u8], b: &[u8]) -> bool {
        let rules = Rules { tolerance, is_comparable: &|_| false };
        element.leaves.iter().any(|leaf| rules.differ(leaf, a, b))
    }

    #[test]
    fn no_tolerance_covers_a_nan_or_an_infinity() {
        let (element, tolerance) =
            (Element::of(&Scalar::F32.into()).unwrap(), Tolerance { rtol: 0.5, atol: 1.0 });
        let differ =
            |a: f32, b: f32| differ(&element, tolerance, &a.to_le_bytes(), &b.to_le_bytes());
        assert!(!differ(10.0, 16.0) && differ(10.0, 16.5));
        assert!(
            differ(1.0, f32::NAN) && differ(f32::INFINITY, 1.0) && !differ(f32::NAN, -f32::NAN)
        );
    }

    #[test]
    fn padding_and_addresses_are_no_differences() {
        let declarations =
            Declarations::parse(b"struct S { char c; float *p; }; void k(struct S s);").unwrap();
        let kernel = Kernel::new("k", Signature::from_layout([(0, 16)]).unwrap());
        let description = Typer::new(Some(&declarations)).describe(&kernel);
        let element = Element::of(description.params[0].ty.as_ref().unwrap()).unwrap();
        let differ = |b: [u64; 2]| {
            differ(
                &element,
                Tolerance::default(),
                [1_u64, 64].map(u64::to_le_bytes).as_flattened(),
                b.map(u64::to_le_bytes).as_flattened(),
            )
        };
        assert!(!differ([0xEE01, 128]) && differ([2, 64]) && differ([1, 0]));
    }
}
