//! Compares one launch in two recordings by the hashes of its chunks.
//!
//! A hash cannot tell a value from a stale byte or an address. Only a chunk that is equal before
//! the launch and differs after it is sure to hold an output.

use anyhow::Result;
use fatbin_recording::records::{Region, Snapshot};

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
    let addresses_agree = a.before.regions.iter().map(|r| r.allocation.address).eq(b
        .before
        .regions
        .iter()
        .map(|r| r.allocation.address));
    if a.before.regions.len() != b.before.regions.len() {
        found.doubt = Some("it reaches a different number of allocations".into());
    }
    for (position, region) in a.before.regions.iter().enumerate() {
        let own: Vec<_> =
            views_a.iter().filter(|view| view.allocation == region.allocation.id).collect();
        let Some(named) = own.first() else { continue };
        // With hashes alone, the pointers in buffers are not known, and the order has to serve.
        let other = match views_b.iter().find(|view| view.route == named.route) {
            Some(view) => (view.origin == named.origin)
                .then(|| b.before.regions.iter().position(|r| r.allocation.id == view.allocation))
                .flatten(),
            None => (position < b.before.regions.len()).then_some(position),
        };
        let Some(other) =
            other.filter(|&other| extents(region).eq(extents(&b.before.regions[other])))
        else {
            found.doubt.get_or_insert(format!(
                "{} lies differently in its allocation, so hashes cannot be compared",
                named.route
            ));
            continue;
        };
        let before = [hashes(a, region)?, hashes(b, &b.before.regions[other])?];
        let after = [hashes(a, &after[0].regions[position])?, hashes(b, &after[1].regions[other])?];
        for (chunk, (start, size)) in
            extents(region).enumerate().filter(|&(chunk, _)| after[0][chunk] != after[1][chunk])
        {
            let inside: Vec<_> = own
                .iter()
                .copied()
                .filter(|view| view.range.start < start + size && start < view.range.end)
                .collect();
            let row = |finding| {
                Row::new(a.launch, finding).in_buffer(&likeliest(&inside).unwrap_or(named).route)
            };
            if before[0][chunk] != before[1][chunk] {
                let reason = "its hash differed before the launch, perhaps only through \
                              stale bytes or addresses";
                found.input.get_or_insert_with(|| row(Finding::Inconclusive).because(reason));
            } else if tolerance != Tolerance::default() {
                found.doubt.get_or_insert(
                    "a hash of its outputs differs, perhaps within the tolerance".into(),
                );
            } else if addresses_agree
                || inside.iter().all(|view| view.element.is_free_of_addresses())
            {
                found.output.get_or_insert_with(|| row(Finding::Outputs));
            } else {
                found.doubt.get_or_insert(
                    "a hash of its outputs differs, perhaps only through addresses".into(),
                );
            }
        }
    }
    Ok(found)
}

/// Of the views that share a chunk, the first that the kernel can write to.
fn likeliest<'a>(views: &[&'a View]) -> Option<&'a View> {
    views.iter().min_by_key(|view| view.is_const).copied()
}

/// The offset and size of each chunk.
fn extents(region: &Region) -> impl Iterator<Item = (u64, u64)> + '_ {
    region
        .spans
        .iter()
        .flat_map(|span| span.pieces_from(0))
        .map(|(_, offset, size)| (offset, size as u64))
}

fn hashes(scene: &Scene<'_>, region: &Region) -> Result<Vec<[u8; 32]>> {
    let mut buffers = scene.recording.buffers();
    region
        .spans
        .iter()
        .flat_map(|span| span.pieces_from(0))
        .map(|piece| Ok(buffers.entry(piece.0)?.hash))
        .collect()
}
