//! The live allocations of a process, and the pointers into them that some bytes hold. The
//! interposer and the readers share this, so that they agree on what a pointer is.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use crate::blocks::Blocks;
use crate::format::Block;
use crate::records::{Allocation, MemoryKind, TensorMap};

const TENSOR_MAP_SIZE: usize = 128;
const TENSOR_MAP_ALIGN: usize = 64;
/// Programs encode a map for each launch and never free one, so old ones have to be forgotten.
const TENSOR_MAP_GENERATION: usize = 16 << 10;

/// What kernels can reach at one moment.
#[derive(Debug, Default, Clone)]
pub struct Memory {
    by_address: BTreeMap<u64, Allocation>,
    blocks: Blocks,
    /// The newer and the older generation, by descriptor.
    tensor_maps: [HashMap<Descriptor, Arc<TensorMap>>; 2],
    /// Holds the first word of every descriptor.
    descriptor_starts: Bounds,
}

/// What becomes a record of a block.
pub enum BlockChange {
    /// This one is live from now on.
    Begin(Block),
    /// The one at this address is freed.
    End(u64),
}

type Descriptor = [u8; TENSOR_MAP_SIZE];

/// A quick test for memory that holds no pointer, which most memory does not. It is a copy, so it
/// can be used while other threads allocate.
#[derive(Debug, Clone, Copy)]
pub struct PointerFilter {
    addresses: Bounds,
    descriptor_starts: Bounds,
}

/// The words from `lowest` to `lowest + count - 1`.
#[derive(Debug, Default, Clone, Copy)]
struct Bounds {
    lowest: u64,
    count: u64,
}

impl Bounds {
    fn including(self, word: u64) -> Self {
        if self.count == 0 {
            return Self { lowest: word, count: 1 };
        }
        let lowest = self.lowest.min(word);
        let highest = word.max(self.lowest + (self.count - 1));
        Self { lowest, count: (highest - lowest).saturating_add(1) }
    }

    fn contains(self, word: &[u8; 8]) -> bool {
        u64::from_le_bytes(*word).wrapping_sub(self.lowest) < self.count
    }
}

impl PointerFilter {
    /// False if [`Memory::pointers_in_buffer`] would find nothing.
    pub fn may_match(&self, bytes: &[u8]) -> bool {
        bytes
            .chunks(TENSOR_MAP_ALIGN)
            .any(|line| self.may_start_map(line) || self.has_address(line))
    }

    fn may_start_map(&self, line: &[u8]) -> bool {
        line.first_chunk().is_some_and(|word| self.descriptor_starts.contains(word))
    }

    /// Written without a branch for each word, so that it vectorises.
    fn has_address(&self, line: &[u8]) -> bool {
        let (words, _) = line.as_chunks();
        words.iter().fold(false, |any, word| any | self.addresses.contains(word))
    }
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
    /// The framework's block that holds that address, or ends at it.
    pub block: Option<Allocation>,
    /// Whether a framework's allocator manages that memory, and has given it to no tensor now. Such
    /// a pointer is mostly left over from earlier work, and snapshots keep nothing for it.
    pub is_freed: bool,
    /// Set if the bytes there are a tensor map and no plain address.
    pub tensor_map: Option<Arc<TensorMap>>,
}

impl Pointer {
    /// How far into its allocation it points.
    pub fn allocation_offset(&self) -> u64 {
        self.address - self.allocation.address
    }

    /// What a snapshot keeps for it: its block if it has one, or else its allocation.
    pub fn buffer(&self) -> Allocation {
        self.block.unwrap_or(self.allocation)
    }

    /// How far into its [buffer](Self::buffer) it points.
    pub fn buffer_offset(&self) -> u64 {
        self.address - self.buffer().address
    }

    /// Of pointers that are in order, the one that takes just these bytes.
    pub fn filling(pointers: &[Self], bytes: Range<usize>) -> Option<&Self> {
        let index = pointers.binary_search_by_key(&bytes.start, |pointer| pointer.offset).ok()?;
        Some(&pointers[index]).filter(|pointer| pointer.range() == bytes)
    }

    /// Whether no live block holds its address, in memory that a framework's allocator manages.
    pub fn is_outside_blocks(&self) -> bool {
        self.is_freed || self.block.is_some_and(|block| self.address == block.end())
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
            self.remove(old.address, old.id);
        }
        self.by_address.insert(new.address, new);
        self.blocks.allocation_began(&new);
    }

    /// Removes an allocation, unless another has taken its address.
    pub fn remove(&mut self, address: u64, id: u64) -> bool {
        let Some(&live) = self.by_address.get(&address).filter(|live| live.id == id) else {
            return false;
        };
        self.by_address.remove(&address);
        self.blocks.allocation_ended(&live);
        true
    }

    /// Adds the block of this number, if it lies inside one allocation.
    pub fn insert_block(&mut self, number: u64, address: u64, size: u64) {
        if let Some((block, holder)) = self.as_block(number, address, size) {
            self.blocks.insert(block, &holder);
        }
    }

    /// The block that [`Self::insert_block`] would add, with its allocation.
    #[inline]
    pub fn as_block(
        &self,
        number: u64,
        address: u64,
        size: u64,
    ) -> Option<(Allocation, Allocation)> {
        let holder =
            self.find(address).filter(|holder| size > 0 && size <= holder.end() - address)?;
        Some((Allocation { id: number | Allocation::BLOCK_BIT, address, size, ..holder }, holder))
    }

    /// The block that starts at this address.
    #[inline]
    pub fn block_at(&self, address: u64) -> Option<Allocation> {
        self.blocks.by_address.get(&address).copied()
    }

    /// Removes the block that starts at this address, if there is one.
    pub fn remove_block(&mut self, address: u64) {
        self.blocks.remove(address);
    }

    /// About how many items it has.
    pub(crate) fn size(&self) -> usize {
        let maps = self.tensor_maps.iter().map(HashMap::len).sum::<usize>();
        self.by_address.len() + self.blocks.by_address.len() + maps
    }

    /// Tells what to record so that a reader who knows the blocks of `earlier` comes to know these.
    pub fn block_changes_since(&self, earlier: &Self, mut tell: impl FnMut(BlockChange)) {
        let (old, new) = (&earlier.blocks, &self.blocks);
        for (&address, block) in &old.by_address {
            if new.by_address.get(&address) != Some(block) {
                tell(BlockChange::End(address));
            }
        }
        // A block that has come and gone has shown that its allocation is a framework's.
        for &Allocation { id, address, .. } in self.by_address.values() {
            if new.carved.contains(&id) && !old.carved.contains(&id) && new.find(address).is_none()
            {
                tell(BlockChange::Begin(Block { id: 0, address, size: 1 }));
                tell(BlockChange::End(address));
            }
        }
        for (address, &block) in &new.by_address {
            if old.by_address.get(address) != Some(&block) {
                tell(BlockChange::Begin(block.into()));
            }
        }
    }

    /// Whether a live block shares a byte with this one.
    pub fn has_block_in(&self, block: &Block) -> bool {
        let last = self.blocks.by_address.range(..block.end()).next_back();
        last.is_some_and(|(_, live)| live.end() > block.address)
    }

    /// What an address points into.
    pub fn resolve(&self, address: u64) -> Option<Pointer> {
        self.pointer(0, address)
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
        let bytes: Vec<u8> = map.descriptor.iter().flat_map(|word| word.to_le_bytes()).collect();
        let Some(key) = descriptor_key(&bytes) else { return };
        if self.tensor_maps[0].len() == TENSOR_MAP_GENERATION {
            self.tensor_maps[1] = std::mem::take(&mut self.tensor_maps[0]);
        }
        self.descriptor_starts = self.descriptor_starts.including(map.descriptor[0]);
        self.tensor_maps[0].insert(key, map.into());
    }

    /// The call that made the descriptor at the start of these bytes.
    pub fn tensor_map(&self, bytes: &[u8]) -> Option<&Arc<TensorMap>> {
        let key = descriptor_key(bytes)?;
        self.tensor_maps.iter().find_map(|generation| generation.get(&key))
    }

    /// A filter for the allocations and tensor maps that there are now.
    pub fn filter(&self) -> PointerFilter {
        let mut addresses = Bounds::default();
        if let Some((&lowest, _)) = self.by_address.first_key_value() {
            addresses = addresses.including(lowest);
        }
        if let Some((_, highest)) = self.by_address.last_key_value() {
            addresses = addresses.including(highest.end());
        }
        PointerFilter { addresses, descriptor_starts: self.descriptor_starts }
    }

    /// Ranges of words that hold every pointer and the start of every tensor map, each as its lowest
    /// and its length. Drivers place pools far below all else, and between the two lie the words that
    /// half-precision numbers make beside a zero.
    pub fn pointer_ranges(&self) -> [[u64; 2]; 3] {
        const DIVIDE: u64 = 1 << 44;
        let [low, high] = [0..DIVIDE, DIVIDE..u64::MAX].map(|addresses| {
            let mut inside = self.by_address.range(addresses).map(|entry| entry.1);
            let ends = inside.next().into_iter().chain(inside.next_back());
            ends.fold(Bounds::default(), |all, it| all.including(it.address).including(it.end()))
        });
        [low, high, self.descriptor_starts].map(|bounds| [bounds.lowest, bounds.count])
    }

    /// The pointers in one argument, in order.
    pub fn pointers_in_argument(&self, bytes: &[u8]) -> Vec<Pointer> {
        if let Ok(word) = bytes.try_into().map(u64::from_le_bytes) {
            // Some libraries fill only half of the argument with a 32-bit address.
            let is_legacy = |pointer: &Pointer| pointer.allocation.kind == MemoryKind::Legacy;
            let low_half = || self.pointer(0, word & 0xFFFF_FFFF).filter(is_legacy);
            return Vec::from_iter(self.pointer(0, word).or_else(low_half));
        }
        let mut found = self.pointers_in_buffer(bytes);
        let unaligned = self.unaligned_pointers(bytes, &found);
        if !unaligned.is_empty() {
            found.extend(unaligned);
            found.sort_by_key(|pointer| pointer.offset);
        }
        found
    }

    /// A packed struct can hold a pointer anywhere.
    fn unaligned_pointers(&self, bytes: &[u8], aligned: &[Pointer]) -> Vec<Pointer> {
        let addresses = self.filter().addresses;
        let mut found = Vec::new();
        for (offset, word) in bytes.array_windows().enumerate() {
            let address = u64::from_le_bytes(*word);
            // A 32-bit address would match by chance.
            let is_candidate = offset % 8 != 0 && address >> 32 != 0 && addresses.contains(word);
            if is_candidate && !overlaps_word(aligned, offset) && !overlaps_word(&found, offset) {
                found.extend(self.pointer(offset, address));
            }
        }
        found
    }

    /// The aligned pointers and tensor maps in some memory, in order.
    pub fn pointers_in_buffer(&self, bytes: &[u8]) -> Vec<Pointer> {
        let filter = self.filter();
        let mut found: Vec<Pointer> = Vec::new();
        for (index, line) in bytes.chunks(TENSOR_MAP_ALIGN).enumerate() {
            let start = index * TENSOR_MAP_ALIGN;
            let is_inside_map = found.last().is_some_and(|last| last.range().end > start);
            if is_inside_map {
                continue;
            }
            if filter.may_start_map(line)
                && let Some(map) = self.tensor_map(&bytes[start..])
            {
                if let Some(pointer) = self.pointer(start, map.address) {
                    found.push(Pointer { tensor_map: Some(map.clone()), ..pointer });
                }
            } else if filter.has_address(line) {
                for (index, word) in line.as_chunks().0.iter().enumerate() {
                    if filter.addresses.contains(word) {
                        found.extend(self.pointer(start + 8 * index, u64::from_le_bytes(*word)));
                    }
                }
            }
        }
        found
    }

    fn pointer(&self, offset: usize, address: u64) -> Option<Pointer> {
        let allocation = self.find(address)?;
        let is_carved = self.blocks.is_carved(&allocation);
        let mut block = None;
        if is_carved {
            block = self.blocks.find(address).filter(|block| block.address >= allocation.address);
        }
        let is_freed = is_carved && block.is_none();
        Some(Pointer { offset, address, allocation, block, is_freed, tensor_map: None })
    }
}

/// A descriptor is the same map with or without [`TensorMap::CLEARED_BIT`].
fn descriptor_key(bytes: &[u8]) -> Option<Descriptor> {
    let mut key: Descriptor = *bytes.first_chunk()?;
    let (byte, bit) = TensorMap::CLEARED_BIT;
    key[byte] &= !bit;
    Some(key)
}

/// Whether any of these pointers, which are in order, shares a byte with the word at `offset`.
fn overlaps_word(pointers: &[Pointer], offset: usize) -> bool {
    let earlier = &pointers[..pointers.partition_point(|pointer| pointer.offset < offset + 8)];
    earlier.last().is_some_and(|pointer| offset < pointer.range().end)
}
