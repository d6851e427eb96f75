//! Memory that the program maps itself, with `cuMemMap`.
//!
//! One tensor can span several mappings. So neighbours in one reservation that have the same
//! access are one allocation, and a mapping that no GPU may read is none.

use std::collections::BTreeSet;
use std::ops::Range;

use fatbin_driver::abi::Handle;
use fatbin_recording::records::{Allocation, MemoryKind};
use foldhash::HashSet;
use rangemap::RangeMap;

use super::State;
use super::allocations::Unreadable;

#[derive(Default)]
pub struct Mappings {
    /// Each range from `cuMemAddressReserve`, with its start.
    reservations: RangeMap<u64, u64>,
    /// Equal neighbours merge.
    mapped: RangeMap<u64, Mapping>,
    /// The handles that are multicast objects, or may be.
    multicast: HashSet<u64>,
}

#[derive(Clone, PartialEq, Eq)]
struct Mapping {
    reservation: Option<u64>,
    is_multicast: bool,
    /// The devices that may read it.
    readers: BTreeSet<i32>,
}

impl Mappings {
    pub fn reserve(&mut self, range: Range<u64>) {
        self.reservations.insert(range.clone(), range.start);
    }

    pub fn release(&mut self, range: Range<u64>) {
        self.reservations.remove(range);
    }

    /// To be called for each new handle, since their values are reused.
    pub fn set_multicast(&mut self, handle: u64, is_multicast: bool) {
        if is_multicast {
            self.multicast.insert(handle);
        } else {
            self.multicast.remove(&handle);
        }
    }

    /// A new mapping cannot be reached until it is given access.
    pub fn map(&mut self, range: Range<u64>, handle: u64) {
        let mapping = Mapping {
            reservation: self.reservations.get(&range.start).copied(),
            is_multicast: self.multicast.contains(&handle),
            readers: BTreeSet::new(),
        };
        self.mapped.insert(range, mapping);
    }

    pub(super) fn check_readable(
        &self,
        range: &Range<u64>,
        device: Option<i32>,
    ) -> Result<(), Unreadable> {
        if self.mapped.gaps(range).next().is_some() {
            return Err(Unreadable::Freed);
        }
        for (_, mapping) in self.mapped.overlapping(range) {
            if mapping.is_multicast {
                return Err(Unreadable::Multicast);
            }
            if !device.is_some_and(|device| mapping.readers.contains(&device)) {
                return Err(Unreadable::NoAccess);
            }
        }
        Ok(())
    }
}

impl State {
    /// Notes a `cuMemSetAccess`: for some devices, whether they may read.
    pub fn set_access(&mut self, range: Range<u64>, changes: &[(i32, bool)], context: Handle) {
        let mapped = &mut self.mappings.mapped;
        let old: Vec<_> =
            mapped.overlapping(&range).map(|(part, old)| (part.clone(), old.clone())).collect();
        for (part, mut mapping) in old {
            for &(device, can_read) in changes {
                if can_read {
                    mapping.readers.insert(device);
                } else {
                    mapping.readers.remove(&device);
                }
            }
            mapped.insert(part.start.max(range.start)..part.end.min(range.end), mapping);
        }
        self.update_mapped_allocations(range, context);
    }

    pub fn unmap(&mut self, range: Range<u64>, context: Handle) {
        self.mappings.mapped.remove(range.clone());
        self.update_mapped_allocations(range, context);
    }

    /// Makes the allocations in and next to a changed range equal to the readable mappings there.
    fn update_mapped_allocations(&mut self, changed: Range<u64>, context: Handle) {
        let around = changed.start.saturating_sub(1)..changed.end.saturating_add(1);
        let mappings = self.mappings.mapped.overlapping(&around);
        let mut missing: Vec<Range<u64>> = mappings
            .filter(|(_, mapping)| !mapping.readers.is_empty())
            .map(|(range, _)| range.clone())
            .collect();
        let old: Vec<Allocation> =
            (self.allocations.live.current().overlapping(around.start, around.end))
                .filter(|allocation| allocation.kind == MemoryKind::Mapped)
                .collect();
        for allocation in old {
            let addresses = allocation.address..allocation.end();
            match missing.iter().position(|range| *range == addresses) {
                Some(unchanged) => drop(missing.remove(unchanged)),
                None => self.free(&allocation),
            }
        }
        for range in missing {
            self.allocate(range.start, range.end - range.start, context, MemoryKind::Mapped);
        }
    }
}
