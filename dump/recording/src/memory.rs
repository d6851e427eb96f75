//! The live allocations of a process, and the pointers into them that some bytes hold. The
//! interposer and the readers share this, so that they agree on what a pointer is.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use foldhash::HashMap;

use crate::records::{Allocation, MemoryKind, TensorMap};

const TENSOR_MAP_SIZE: usize = 128;
const TENSOR_MAP_ALIGN: usize = 64;
/// Programs encode a map for each launch and never free one, so old ones have to be forgotten.
const TENSOR_MAP_GENERATION: usize = 16 << 10;

/// What kernels can reach at one moment.
#[derive(Debug, Default, Clone)]
pub struct Memory {
    by_address: BTreeMap<u64, Allocation>,
    /// The newer and the older generation, by descriptor.
    tensor_maps: [HashMap<Vec<u8>, Arc<TensorMap>>; 2],
}

/// A place in some bytes that names memory.
#[derive(Debug, Clone)]
pub struct Pointer {
    /// Where it lies in the bytes.
    pub offset: usize,
    /// What it points to.
    pub address: u64,
    /// The allocation that holds that address, or ends at it.
    pub allocation: Allocation,
    /// Set if the bytes there are a tensor map and no plain address.
    pub tensor_map: Option<Arc<TensorMap>>,
}

impl Pointer {
    /// How far into its allocation it points.
    pub fn allocation_offset(&self) -> u64 {
        self.address - self.allocation.address
    }

    /// Of pointers that are in order, the one that takes just these bytes.
    pub fn filling(pointers: &[Self], bytes: Range<usize>) -> Option<&Self> {
        let index = pointers.binary_search_by_key(&bytes.start, |pointer| pointer.offset).ok()?;
        Some(&pointers[index]).filter(|pointer| pointer.range() == bytes)
    }

    /// The bytes that it takes.
    pub fn range(&self) -> Range<usize> {
        self.offset..self.offset + if self.tensor_map.is_some() { TENSOR_MAP_SIZE } else { 8 }
    }
}

impl Memory {
    /// Adds an allocation. Any that it overlaps must have been freed unseen, and are dropped.
    pub fn insert(&mut self, new: Allocation) {
        for old in self.overlapping(new.address, new.end()).collect::<Vec<_>>() {
            self.by_address.remove(&old.address);
        }
        self.by_address.insert(new.address, new);
    }

    /// Removes an allocation, unless another has taken its address.
    pub fn remove(&mut self, address: u64, id: u64) -> bool {
        let is_live = self.by_address.get(&address).is_some_and(|live| live.id == id);
        is_live && self.by_address.remove(&address).is_some()
    }

    /// The allocations that share a byte with this range, last first.
    pub fn overlapping(&self, start: u64, end: u64) -> impl Iterator<Item = Allocation> + '_ {
        self.by_address
            .range(..end)
            .rev()
            .map(|entry| *entry.1)
            .take_while(move |a| a.end() > start)
    }

    /// The allocation that holds this address, or else ends at it, as an `end` iterator does.
    pub fn find(&self, address: u64) -> Option<Allocation> {
        self.by_address
            .range(..=address)
            .next_back()
            .map(|entry| *entry.1)
            .filter(|a| address <= a.end())
    }

    /// Remembers which memory a descriptor names.
    pub fn add_tensor_map(&mut self, map: TensorMap) {
        if self.tensor_maps[0].len() == TENSOR_MAP_GENERATION {
            self.tensor_maps[1] = std::mem::take(&mut self.tensor_maps[0]);
        }
        let key = map.descriptor.iter().flat_map(|word| word.to_le_bytes()).collect();
        self.tensor_maps[0].insert(key, map.into());
    }

    /// The call that made this descriptor.
    pub fn tensor_map(&self, descriptor: &[u8]) -> Option<&Arc<TensorMap>> {
        self.tensor_maps.iter().find_map(|generation| generation.get(descriptor))
    }

    /// The pointers in one argument, in order.
    pub fn pointers_in_argument(&self, bytes: &[u8]) -> Vec<Pointer> {
        if let Ok(word) = bytes.try_into().map(u64::from_le_bytes) {
            // Some libraries fill only half of the argument with a 32-bit address.
            let is_legacy = |pointer: &Pointer| pointer.allocation.kind == MemoryKind::Legacy;
            let low = || self.pointer(0, word & 0xFFFF_FFFF).filter(is_legacy);
            return self.pointer(0, word).or_else(low).map_or(Vec::new(), |pointer| vec![pointer]);
        }
        let mut found = self.pointers_in_buffer(bytes);
        // A packed struct can hold a pointer anywhere. A 32-bit one would match by chance.
        let (aligned, bounds) = (found.len(), self.bounds());
        for (offset, word) in
            bytes.array_windows().enumerate().filter(|(offset, _)| offset % 8 != 0)
        {
            let address = u64::from_le_bytes(*word);
            // Both lists are in order, so only the last that starts early enough can overlap.
            let overlaps = |others: &[Pointer]| {
                let earlier = &others[..others.partition_point(|other| other.offset < offset + 8)];
                earlier.last().is_some_and(|other| offset < other.range().end)
            };
            if address >> 32 != 0
                && bounds.contains(&address)
                && !overlaps(&found[..aligned])
                && !overlaps(&found[aligned..])
            {
                found.extend(self.pointer(offset, address));
            }
        }
        if found.len() > aligned {
            found.sort_by_key(|pointer| pointer.offset);
        }
        found
    }

    /// The aligned pointers and tensor maps in some memory, in order.
    pub fn pointers_in_buffer(&self, bytes: &[u8]) -> Vec<Pointer> {
        let (bounds, has_maps) = (self.bounds(), !self.tensor_maps[0].is_empty());
        let (low, width) = (*bounds.start(), bounds.end().saturating_sub(*bounds.start()));
        let is_candidate = |word: &[u8; 8]| u64::from_le_bytes(*word).wrapping_sub(low) <= width;
        let mut found: Vec<Pointer> = Vec::new();
        for (line, start) in bytes.chunks(TENSOR_MAP_ALIGN).zip((0..).step_by(TENSOR_MAP_ALIGN)) {
            if found.last().is_some_and(|last| last.range().end > start) {
                continue;
            }
            if has_maps
                && let Some(map) =
                    bytes.get(start..start + TENSOR_MAP_SIZE).and_then(|b| self.tensor_map(b))
            {
                found.extend(
                    self.pointer(start, map.address)
                        .map(|p| Pointer { tensor_map: Some(map.clone()), ..p }),
                );
                continue;
            }
            let words = line.as_chunks().0;
            // Most lines hold no address, and this test has no branch for each word.
            if words.iter().fold(false, |any, word| any | is_candidate(word)) {
                let candidates =
                    words.iter().zip((start..).step_by(8)).filter(|(word, _)| is_candidate(word));
                found.extend(
                    candidates.filter_map(|(word, at)| self.pointer(at, u64::from_le_bytes(*word))),
                );
            }
        }
        found
    }

    fn pointer(&self, offset: usize, address: u64) -> Option<Pointer> {
        Some(Pointer { offset, address, allocation: self.find(address)?, tensor_map: None })
    }

    fn bounds(&self) -> RangeInclusive<u64> {
        let first = self.by_address.keys().next().copied().unwrap_or(u64::MAX);
        first..=self.by_address.values().next_back().map_or(u64::MAX, Allocation::end)
    }
}
