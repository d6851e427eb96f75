//! Searches a recording that has only hashes, by the counts that were taken with them.
//!
//! For each 64 KiB and each float format, those give the number of NaNs, the first and the last.

use std::path::PathBuf;

use fatbin::types::{Scalar, Value};
use fatbin_recording::floats::{FloatFormat, Occurrences};
use fatbin_recording::read::{Buffers, Recording};
use fatbin_recording::records::Piece;

use super::Place;
use super::dtypes::uniform_scalar;
use super::judge::{Memory, Sought, Written};
use crate::compare::Elements;
use crate::memory::{Stored, View};
use crate::{Error, Result};

pub(super) struct Counts {
    folder: PathBuf,
    buffers: Buffers,
    before: Stored,
    after: Stored,
    /// The values that are sought: NaN, and perhaps infinity.
    sought: &'static [f32],
}

/// What one chunk shows of a view's new NaNs.
enum Change {
    None,
    /// This element is one, and the counts do not show whether it was before.
    Perhaps(i64),
    /// This element is the first of `count` new ones. If it is not exact, there is at least one new
    /// one, here or near by.
    New {
        first: i64,
        count: u32,
        is_exact: bool,
    },
}

impl Counts {
    pub(super) fn new(
        recording: &Recording,
        before: Stored,
        after: Stored,
        sought: Sought,
    ) -> Self {
        let sought =
            if sought.includes_infinities { &[f32::NAN, f32::INFINITY][..] } else { &[f32::NAN] };
        Self {
            folder: recording.folder().into(),
            buffers: recording.buffers(),
            before,
            after,
            sought,
        }
    }

    fn occurrences(
        &mut self,
        piece: Piece,
        format: FloatFormat,
        value: f32,
    ) -> Result<Occurrences> {
        let counts = self.buffers.float_counts(piece.number)?;
        let counts = counts.ok_or_else(|| Error::NoMemory(self.folder.clone()))?.get(format);
        Ok(if value.is_nan() { counts.nans } else { counts.infinities })
    }

    /// The chunks under a view that the launch changed, each as it was before and after.
    fn changed_pieces(&self, view: &View) -> Vec<(Piece, Piece)> {
        let pieces = |stored: &Stored| stored.pieces(view.allocation, view.bytes.clone());
        let pairs = pieces(&self.before).into_iter().zip(pieces(&self.after));
        pairs.filter(|(old, new)| old != new).collect()
    }
}

impl Memory for Counts {
    /// A chunk may have changed only under another view of the same allocation. Yet a view that is
    /// only read can be written through another pointer, as when two columns of a matrix are passed.
    fn is_changed(&mut self, view: &View) -> Result<bool> {
        if view.is_read_only {
            return Ok(matches!(self.written(view)?, Written::Surely { .. }));
        }
        Ok(!self.changed_pieces(view).is_empty())
    }

    /// Counts cannot tell the floats of a struct from its other members.
    fn can_search(&self, view: &View) -> bool {
        let is_integer = uniform_scalar(&view.element).is_some_and(|scalar| !scalar.is_float());
        view.element.is_fully_typed() && (is_integer || format_of(view).is_some())
    }

    fn written(&mut self, view: &View) -> Result<Written> {
        let Some(format) = format_of(view) else { return Ok(Written::Nothing) };
        let mut doubt = None;
        let mut found: Option<Elements> = None;
        let mut are_all_exact = true;
        for (old, new) in self.changed_pieces(view) {
            for &value in self.sought {
                let before = self.occurrences(old, format, value)?;
                let after = self.occurrences(new, format, value)?;
                match change(view, new, before, after) {
                    Change::None => {}
                    Change::Perhaps(element) => _ = doubt.get_or_insert(element),
                    Change::New { first, count, is_exact } => {
                        let found = found.get_or_insert_with(|| no_elements(view, first, value));
                        found.count += u64::from(count);
                        are_all_exact &= is_exact;
                    }
                }
            }
        }
        Ok(match (found, doubt) {
            (Some(elements), _) => {
                let is_exact = are_all_exact && doubt.is_none();
                Written::Surely { elements: elements.into(), is_exact }
            }
            (None, Some(element)) => Written::Perhaps(element),
            (None, None) => Written::Nothing,
        })
    }

    fn first_held(&mut self, view: &View) -> Result<Option<i64>> {
        let Some(format) = format_of(view) else { return Ok(None) };
        for piece in self.before.pieces(view.allocation, view.bytes.clone()) {
            for &value in self.sought {
                let held = self.occurrences(piece, format, value)?;
                let ends = [held.first, held.last].into_iter().filter(|_| held.count > 0);
                if let Some(element) = ends.filter_map(|at| element_at(view, piece, at)).next() {
                    return Ok(Some(element));
                }
            }
        }
        Ok(None)
    }
}

fn change(view: &View, piece: Piece, before: Occurrences, after: Occurrences) -> Change {
    if after.count == 0 || after == before {
        return Change::None;
    }
    let first = element_at(view, piece, after.first);
    let last = element_at(view, piece, after.last);
    // A NaN outside the span of the old ones is new.
    let new_first = first.filter(|_| before.count == 0 || after.first < before.first);
    let new_last = last.filter(|_| before.count == 0 || after.last > before.last);
    let has_more = after.count > before.count;
    let count = after.count.saturating_sub(before.count).max(1);
    match (new_first.or(new_last), first.or(last)) {
        (Some(new), _) => {
            let is_exact = before.count == 0 && first.is_some() && last.is_some();
            Change::New { first: new, count, is_exact }
        }
        (None, Some(any)) if has_more && first.is_some() && last.is_some() => {
            Change::New { first: any, count, is_exact: false }
        }
        (None, Some(any)) => Change::Perhaps(any),
        // Both ends lie outside the view's tensors. If they are on two sides, more may be between.
        (None, None) => {
            let span = piece.offset + u64::from(after.first)..piece.offset + u64::from(after.last);
            let may_be_between = after.count > 2 && span.contains(&view.origin);
            if may_be_between { Change::Perhaps(0) } else { Change::None }
        }
    }
}

/// The element at this offset in a chunk, if it is the view's and may be part of a tensor.
fn element_at(view: &View, piece: Piece, offset: u16) -> Option<i64> {
    let offset = piece.offset + u64::from(offset);
    let element = (offset as i64 - view.origin as i64).div_euclid(view.element.size as i64);
    (view.bytes.contains(&offset) && !view.is_outside_tensors(element)).then_some(element)
}

/// The format in which a view's floats were counted. `None` if it holds none.
fn format_of(view: &View) -> Option<FloatFormat> {
    Some(match uniform_scalar(&view.element)? {
        Scalar::F64 => FloatFormat::F64,
        Scalar::F32 => FloatFormat::F32,
        Scalar::F16 => FloatFormat::F16,
        Scalar::BF16 => FloatFormat::Bf16,
        Scalar::F8E5M2 => FloatFormat::E5m2,
        Scalar::F8E4M3 => FloatFormat::E4m3,
        _ => return None,
    })
}

/// A finding that starts at this element, and is yet to be counted.
fn no_elements(view: &View, first: i64, value: f32) -> Elements {
    Elements {
        route: view.route.clone(),
        ty: view.element.ty.as_ref().map(|ty| ty.name().into()),
        first,
        position: Place::new(view, first).position,
        member: None,
        expected: Value::F32(value),
        actual: Value::F32(value),
        count: 0,
        total: view.element_count(),
        max_absolute_error: None,
        max_relative_error: None,
    }
}
