//! Which parts of which allocations a snapshot still has to read.

use std::collections::BTreeMap;
use std::ops::Range;

use fatbin_recording::Pointer;
use fatbin_recording::format::CHUNK_SIZE;
use fatbin_recording::records::Allocation;

/// Memory is copied in pieces of this size, so that ours does not grow with the program's.
const BLOCK_SIZE: u64 = 16 * CHUNK_SIZE as u64;

/// An allocation, with the parts of it that are to be read or have been.
pub struct Target {
    pub allocation: Allocation,
    pub variable: Option<String>,
    pub waiting: Vec<Range<u64>>,
    done: Vec<Range<u64>>,
}

#[derive(Default)]
pub struct Targets(pub BTreeMap<u64, Target>);

impl Targets {
    pub fn add_pointers(&mut self, pointers: &[Pointer], limit: u64) {
        for pointer in pointers {
            self.add(pointer.allocation, pointer.allocation_offset(), limit);
        }
    }

    /// Drops those of which `earlier` has read all that waits here.
    pub fn drop_read(&mut self, earlier: &Self) {
        self.0.retain(|id, new| {
            earlier.0.get(id).is_none_or(|old| !new.waiting.iter().all(|range| old.has(range)))
        });
    }

    pub fn get(&mut self, allocation: Allocation) -> &mut Target {
        let new = || Target { allocation, variable: None, waiting: Vec::new(), done: Vec::new() };
        self.0.entry(allocation.id).or_insert_with(new)
    }

    /// A kernel may index backwards, so an allocation is kept whole unless it is too large.
    pub fn add(&mut self, allocation: Allocation, offset: u64, limit: u64) {
        let range = match allocation.size {
            size if size <= limit => 0..size,
            size => offset - offset % CHUNK_SIZE as u64..size.min(offset.saturating_add(limit)),
        };
        let waiting = &mut self.get(allocation).waiting;
        match waiting.last_mut() {
            Some(last) if (last.start..=last.end).contains(&range.start) => {
                last.end = last.end.max(range.end)
            }
            _ => waiting.push(range),
        }
    }
}

impl Target {
    /// The parts that wait, in blocks. From now on they count as read.
    pub fn take_blocks(&mut self) -> impl Iterator<Item = Range<u64>> + use<> {
        let ranges = merged(std::mem::take(&mut self.waiting));
        self.done = merged([&self.done[..], &ranges].concat());
        ranges.into_iter().flat_map(|Range { start, end }| {
            (start..end).step_by(BLOCK_SIZE as usize).map(move |at| at..end.min(at + BLOCK_SIZE))
        })
    }

    fn has(&self, range: &Range<u64>) -> bool {
        let before = self.done.partition_point(|done| done.start <= range.start);
        before > 0 && range.end <= self.done[before - 1].end
    }
}

fn merged(mut ranges: Vec<Range<u64>>) -> Vec<Range<u64>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let touches = next.start <= last.end;
        last.end = if touches { last.end.max(next.end) } else { last.end };
        touches
    });
    ranges
}
