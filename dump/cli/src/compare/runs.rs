//! Compares one launch in two recordings.
//!
//! Allocations hold stale bytes, which differ from run to run. So outputs are the values that the
//! launch changed, and a difference in memory before it counts only where outputs differ too.

use std::collections::HashMap;

use anyhow::Result;
use fatbin_recording::Pointer;
use fatbin_recording::records::Snapshot;

use super::{
    Element, Kind, Leaf, Part, Rules, Tally, Tolerance, View, hashes, is_changed, views, walk,
};
use crate::findings::{Finding, Row};
use crate::scene::Scene;

/// A pointer is compared as its offset in its allocation, under top bits that no address has.
const OFFSET_MARK: u64 = 0xADD5 << 48;

/// How the arguments and the memory of a launch differ from those in the first recording.
pub fn compare(scenes: [&Scene<'_>; 2], tolerance: Tolerance) -> Result<Row> {
    let rules = Rules { tolerance, is_comparable: &|address| address >> 48 == OFFSET_MARK >> 48 };
    let [a, b] = scenes;
    let suspect = match arguments(scenes, rules) {
        Some(row) if row.finding == Finding::Inputs => return Ok(row),
        suspect => suspect,
    };
    let row = |finding, reason: &str| Row::new(a.launch, finding).because(reason);
    let (Some(after_a), Some(after_b)) = (&a.after, &b.after) else {
        let expects_memory = scenes.iter().all(|scene| scene.launch.head.before != 0);
        return Ok(suspect.unwrap_or_else(|| match expects_memory {
            true => row(
                Finding::Inconclusive,
                "its arguments are equal, but a recording lacks its outputs",
            ),
            false => row(
                Finding::Match,
                "without memory in both recordings, only arguments were compared",
            ),
        }));
    };
    let found = match a.has_bytes() && b.has_bytes() {
        true => memory(scenes, [after_a, after_b], rules)?,
        false => hashes::compare(scenes, [after_a, after_b], tolerance)?,
    };
    let gap =
        scenes.iter().flat_map(|scene| scene.launch.gaps.iter().chain(&scene.before.gaps)).next();
    Ok(match (suspect.or(found.input), found.output, found.doubt, gap) {
        (Some(input), Some(output), ..) => {
            Row { finding: Finding::Inputs, ..input }.because(format!(
                "the outputs differ too, in {}; if this is only stale, `replay` will show that",
                output.place()
            ))
        }
        (None, Some(output), ..) if let Some(beside) = &found.beside => output.because(format!(
            "the inputs are equal, unless it reads {}, which differs and is probably stale",
            beside.place()
        )),
        (None, Some(output), _, Some(gap)) => {
            output.because(format!("the recorded inputs are equal, but incomplete: {gap}"))
        }
        (None, Some(output), Some(doubt), None) => {
            output.because(format!("the inputs are equal where they can be compared; {doubt}"))
        }
        (None, Some(output), None, None) => output.because("the inputs are equal"),
        (Some(input), None, ..) => input,
        (None, None, ..) if let Some(beside) = found.beside => beside,
        (None, None, Some(doubt), _) => row(Finding::Inconclusive, &doubt),
        (None, None, None, Some(gap)) => row(
            Finding::Inconclusive,
            &format!("what was recorded is equal, but incomplete: {gap}"),
        ),
        (None, None, None, None) => Row::new(a.launch, Finding::Match),
    })
}

/// The first difference of each kind in a launch's memory.
#[derive(Default)]
pub(super) struct Found {
    /// It is inconclusive until an output differs too.
    pub input: Option<Row>,
    /// The same, before a buffer's pointer or past the last element that the launch wrote in it.
    /// That is where stale bytes lie, so it is not taken for the cause.
    beside: Option<Row>,
    pub output: Option<Row>,
    /// Why some of the memory could not be compared.
    doubt: Option<String>,
}

impl Found {
    pub fn doubt(&mut self, reason: impl Into<String>) {
        self.doubt.get_or_insert_with(|| reason.into());
    }
}

fn blank(bytes: &mut [u8], pointers: &[Pointer]) {
    for pointer in pointers {
        let place = &mut bytes[pointer.range()];
        place.fill(0);
        place[..8].copy_from_slice(&(OFFSET_MARK | pointer.allocation_offset()).to_le_bytes());
    }
}

/// The first argument that surely differs, or else the first that may.
fn arguments([a, b]: [&Scene<'_>; 2], rules: Rules<'_>) -> Option<Row> {
    let mut suspect = None;
    for (index, pair) in a.arguments.iter().zip(b.arguments).enumerate() {
        let [mut first, mut second] = [pair.0, pair.1].map(|argument| argument.bytes.clone());
        blank(&mut first, &pair.0.pointers);
        blank(&mut second, &pair.1.pointers);
        // Another allocator may put the same tensor elsewhere in its pool.
        let is_in_both = |p: &&Pointer| Pointer::filling(&pair.1.pointers, p.range()).is_some();
        for pointer in pair.0.pointers.iter().filter(is_in_both) {
            second[pointer.range()].copy_from_slice(&first[pointer.range()]);
        }
        if first == second {
            continue;
        }
        let typed =
            a.description.params.get(index).and_then(|param| Element::of(param.ty.as_ref()?));
        let element = typed
            .filter(|element| element.stride == first.len())
            .unwrap_or_else(|| Element::untyped(first.len()));
        let is_sure = |leaf: &&Leaf| !matches!(leaf.kind, Kind::Byte) || element.stride <= 4;
        let mut differing =
            element.leaves.iter().filter(|leaf| rules.differ(leaf, &first, &second));
        let row = |finding, leaf: &Leaf| {
            let values = [pair.0, pair.1].map(|argument| leaf.read(&argument.bytes));
            Row::new(a.launch, finding).in_argument(index, leaf.range.start, values)
        };
        if let Some(leaf) = differing.clone().find(is_sure) {
            return Some(row(Finding::Inputs, leaf));
        }
        let reason =
            "its type is not known, so this may be padding or an address; --types would tell";
        suspect = suspect
            .or(differing.next().map(|leaf| row(Finding::Inconclusive, leaf).because(reason)));
    }
    suspect
}

fn memory(scenes: [&Scene<'_>; 2], after: [&Snapshot; 2], rules: Rules<'_>) -> Result<Found> {
    let blankers = scenes.map(|scene| {
        move |chunk: &mut [u8]| {
            blank(chunk, &scene.memory.pointers_in_buffer(chunk));
            Ok(())
        }
    });
    let mut stored = [0, 1].map(|side| {
        [&scenes[side].before, after[side]]
            .map(|snapshot| scenes[side].stored(snapshot).rewritten(&blankers[side]))
    });
    let (mut found, launch) = (Found::default(), scenes[0].launch);
    let Paired { pairs, unpaired } = pair(views(scenes[0])?, views(scenes[1])?);
    for [a, b] in &pairs {
        let (mut inputs, mut outputs) = (Tally::default(), Tally::default());
        let [[before_a, after_a], [before_b, after_b]] = &mut stored;
        let (mut start, mut last_written) = (a.relative().start, None);
        let differs = |[old_a, old_b, new_a, new_b]: &[Vec<u8>; 4]| {
            // A block that both wrote alike is not visited, but shows how far they wrote.
            let last = last_change(old_a, new_a).max(last_change(old_b, new_b));
            let last = last.map(|at| (start + at as i64) / a.element.stride as i64);
            (start, last_written) = (start + old_a.len() as i64, last.or(last_written));
            old_a != old_b || new_a != new_b
        };
        walk(
            [(before_a, a), (before_b, b), (after_a, a), (after_b, b)],
            differs,
            |index, [old_a, old_b, new_a, new_b]| {
                let is_written = |leaf: &Leaf| {
                    leaf.bytes(old_a) != leaf.bytes(new_a) || leaf.bytes(old_b) != leaf.bytes(new_b)
                };
                outputs.add(index, &a.element, [new_a, new_b], |leaf| {
                    is_written(leaf) && rules.differ(leaf, new_a, new_b)
                });
                // What is overwritten alike was stale.
                inputs.add(index, &a.element, [old_a, old_b], |leaf| {
                    rules.differ(leaf, old_a, old_b) && rules.differ(leaf, new_a, new_b)
                });
            },
        )?;
        let stale = "this was so before the launch, and no output differs, so it may be stale";
        let first = inputs.first.as_ref().map(|first| first.element);
        let is_beside = first.is_some()
            && (a.part == Part::Lead || last_written.is_some() && first > last_written);
        let place = if is_beside { &mut found.beside } else { &mut found.input };
        if place.is_none() {
            *place =
                Row::of(launch, Finding::Inconclusive, a, inputs).map(|row| row.because(stale));
        }
        found.output = found.output.or(Row::of(launch, Finding::Outputs, a, outputs));
    }
    for (side, view) in &unpaired {
        let [before, after] = &mut stored[*side];
        if found.doubt.is_none() && is_changed(view, before, after)? {
            found.doubt(format!(
                "it wrote to a part of {} that the other recording lacks",
                view.route
            ));
        }
    }
    Ok(found)
}

fn last_change(old: &[u8], new: &[u8]) -> Option<usize> {
    (old != new).then(|| old.iter().zip(new).rposition(|(old, new)| old != new))?
}

struct Paired {
    /// The elements that both recordings have.
    pairs: Vec<[View; 2]>,
    /// The rest, each with the number of its recording.
    unpaired: Vec<(usize, View)>,
}

fn pair(first: Vec<View>, second: Vec<View>) -> Paired {
    let key = |view: &View| (view.route.clone(), view.part, view.element.stride);
    let (mut pairs, mut unpaired, mut others) = (Vec::new(), Vec::new(), HashMap::new());
    unpaired
        .extend(second.into_iter().filter_map(|view| Some((1, others.insert(key(&view), view)?))));
    for a in first {
        let Some(b) = others.remove(&key(&a)) else {
            unpaired.push((0, a));
            continue;
        };
        let common =
            a.relative().start.max(b.relative().start)..a.relative().end.min(b.relative().end);
        if common.is_empty() {
            unpaired.extend([(0, a), (1, b)]);
            continue;
        }
        for (side, view) in [&a, &b].into_iter().enumerate() {
            let ends = [view.relative().start..common.start, common.end..view.relative().end];
            unpaired.extend(
                ends.into_iter().filter(|end| !end.is_empty()).map(|end| (side, view.with(end))),
            );
        }
        pairs.push([a.with(common.clone()), b.with(common)]);
    }
    unpaired.extend(others.into_values().map(|view| (1, view)));
    unpaired.sort_by_key(|(side, view)| (*side, view.allocation, view.range.start));
    Paired { pairs, unpaired }
}
