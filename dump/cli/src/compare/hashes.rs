//! Compares one launch in two recordings by the hashes of its chunks.
//!
//! A hash cannot tell a value from a stale byte or an address. Only a chunk that is equal before
//! the launch and differs after it is sure to hold an output.

use std::collections::HashMap;

use anyhow::Result;
use fatbin_recording::records::{Piece, Snapshot};

use super::runs::Found;
use super::{Tolerance, View, views};
use crate::findings::{Finding, Row};
use crate::scene::Scene;

pub(super) fn compare(
    scenes: [&Scene<'_>; 2],
    after: [&Snapshot; 2],
    tolerance: Tolerance,
) -> Result<Found> {
    let ([a, b], mut found) = (scenes, Found::default());
    let (views_a, views_b) = (views(a)?, views(b)?);
    let mut by_allocation = HashMap::<_, Vec<_>>::new();
    views_a.iter().for_each(|view| by_allocation.entry(view.allocation).or_default().push(view));
    let by_route: HashMap<_, _> = views_b.iter().rev().map(|view| (&view.route, view)).collect();
    let [places_a, places_b] =
        scenes.map(|scene| scene.before.regions.iter().map(|region| region.allocation.address));
    let addresses_agree = places_a.eq(places_b);
    if a.before.regions.len() != b.before.regions.len() {
        found.doubt("it reaches a different number of allocations");
    }

    let [mut index_a, mut index_b] = scenes.map(|scene| scene.recording.buffers());
    for (position, region) in a.before.regions.iter().enumerate() {
        let Some(own) = by_allocation.get(&region.allocation.id) else { continue };
        // With hashes alone, the pointers in buffers are not known, and the order has to serve.
        let other = match by_route.get(&own[0].route) {
            Some(view) => b.position(view.allocation).filter(|_| view.origin == own[0].origin),
            None => (position < b.before.regions.len()).then_some(position),
        };
        let is_alike = |other: &usize| region.extents().eq(b.before.regions[*other].extents());
        let Some(other) = other.filter(is_alike) else {
            let route = &own[0].route;
            found.doubt(format!(
                "{route} lies differently in its allocation, so hashes cannot be compared"
            ));
            continue;
        };
        let old = region.pieces().zip(b.before.regions[other].pieces());
        let new = after[0].regions[position].pieces().zip(after[1].regions[other].pieces());
        for (old, new) in old.zip(new) {
            let mut differ = |(a, b): (Piece, Piece)| {
                anyhow::Ok(index_a.entry(a.number)?.hash != index_b.entry(b.number)?.hash)
            };
            if !differ(new)? {
                continue;
            }
            let (start, end) = (old.0.offset, old.0.offset + old.0.size as u64);
            let is_inside = |view: &&View| view.range.start < end && start < view.range.end;
            let mut inside = own.iter().copied().filter(is_inside);
            // Of the views that share a chunk, the likeliest is the first that the kernel can write to.
            let likeliest = inside.clone().min_by_key(|view| view.is_const).unwrap_or(own[0]);
            let row = |finding| Row::new(a.launch, finding).in_buffer(&likeliest.route);
            if differ(old)? {
                let reason = "its hash differed before the launch, perhaps only through \
                              stale bytes or addresses";
                found.input.get_or_insert_with(|| row(Finding::Inconclusive).because(reason));
            } else if tolerance != Tolerance::default() {
                found.doubt("a hash of its outputs differs, perhaps within the tolerance");
            } else if addresses_agree || inside.all(|view| view.element.is_free_of_addresses()) {
                found.output.get_or_insert_with(|| row(Finding::Outputs));
            } else {
                found.doubt("a hash of its outputs differs, perhaps only through addresses");
            }
        }
    }
    Ok(found)
}
