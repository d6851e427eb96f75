//! Follows the program's allocations.

use std::collections::BTreeMap;

use fatbin_driver::abi::Handle;
use fatbin_recording::Memory;
use fatbin_recording::records::{Allocation, MemoryKind};
use foldhash::HashMap;

use crate::session::{Session, State};

#[derive(Default)]
pub struct Allocations {
    pub live: Memory,
    count: u64,
    /// By the number of some host memory, the second address that devices know it under.
    aliases: HashMap<u64, Allocation>,
    /// The start and end of each range from `cuMemAddressReserve`.
    pub reservations: BTreeMap<u64, u64>,
}

impl Session {
    pub fn allocated(&self, address: u64, size: u64, kind: MemoryKind) {
        let context = self.api.current_context();
        self.state().allocate(address, size, context, kind);
    }

    /// For a call above the driver, whose own calls have most likely been seen.
    #[cfg(windows)]
    pub fn allocated_unless_known(&self, address: u64, size: u64, kind: MemoryKind) {
        let holder = self.state().allocations.live.find(address);
        if holder.is_none_or(|holder| holder.end() - address < size) {
            self.allocated(address, size, kind);
        }
    }
}

impl State {
    pub fn allocate(
        &mut self,
        address: u64,
        size: u64,
        context: Handle,
        kind: MemoryKind,
    ) -> Option<Allocation> {
        address.checked_add(size).filter(|_| address != 0 && size != 0)?;
        let allocation =
            Allocation { id: self.allocations.count, address, size, context: context as u64, kind };
        self.allocations.count += 1;
        self.allocations.live.insert(allocation);
        self.recorder.write(|events| events.allocate(&allocation));
        Some(allocation)
    }

    /// Does nothing if another allocation has the address by now.
    pub fn free(&mut self, allocation: &Allocation) {
        if self.allocations.live.remove(allocation.address, allocation.id) {
            self.recorder.write(|events| events.free(allocation));
        }
        if let Some(alias) = self.allocations.aliases.remove(&allocation.id) {
            self.free(&alias);
        }
    }

    /// Notes where devices see a host address, if that is somewhere else.
    pub fn alias(&mut self, host: u64, device: u64, kind: MemoryKind) {
        let original = self.allocations.live.find(host);
        if let Some(original) =
            original.filter(|a| device != host && !self.allocations.aliases.contains_key(&a.id))
        {
            let start = device.saturating_sub(host - original.address);
            let alias = self.allocate(start, original.size, original.context as Handle, kind);
            self.allocations.aliases.extend(alias.map(|alias| (original.id, alias)));
        }
    }

    pub fn allocation_at(&self, address: u64) -> Option<Allocation> {
        self.allocations.live.find(address).filter(|allocation| allocation.address == address)
    }

    /// Pool and mapped memory belong to a device, and outlive its contexts.
    pub fn free_context(&mut self, context: Handle) {
        let is_owned = |a: &Allocation| {
            a.context == context as u64 && ![MemoryKind::Pool, MemoryKind::Mapped].contains(&a.kind)
        };
        let owned: Vec<_> =
            self.allocations.live.overlapping(0, u64::MAX).filter(is_owned).collect();
        owned.iter().for_each(|allocation| self.free(allocation));
    }

    /// One tensor can span several mappings, so neighbours in one reservation become one allocation.
    pub fn grant_access(&mut self, start: u64, end: u64, context: Handle) {
        let reservation = self
            .allocations
            .reservations
            .range(..=start)
            .next_back()
            .filter(|(_, limit)| **limit >= end);
        let (low, high) = reservation.map_or((start, end), |(&low, &high)| (low, high));
        let touching =
            self.mapped(low.max(start.saturating_sub(1)), high.min(end.saturating_add(1)));
        if touching.iter().any(|old| old.address <= start && end <= old.end()) {
            return;
        }
        let start = touching.iter().map(|old| old.address).fold(start, u64::min);
        let end = touching.iter().map(Allocation::end).fold(end, u64::max);
        touching.iter().for_each(|old| self.free(old));
        self.allocate(start, end - start, context, MemoryKind::Mapped);
    }

    pub fn unmap(&mut self, start: u64, end: u64) {
        for old in self.mapped(start, end) {
            self.free(&old);
            for (from, to) in [(old.address, start), (end, old.end())] {
                self.allocate(
                    from,
                    to.saturating_sub(from),
                    old.context as Handle,
                    MemoryKind::Mapped,
                );
            }
        }
    }

    fn mapped(&self, start: u64, end: u64) -> Vec<Allocation> {
        self.allocations
            .live
            .overlapping(start, end)
            .filter(|a| a.kind == MemoryKind::Mapped)
            .collect()
    }
}
