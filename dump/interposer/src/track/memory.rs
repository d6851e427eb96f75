//! The live allocations and blocks, kept so that a block costs the program little.
//!
//! PyTorch allocates two blocks for each launch, mostly at the addresses of the step before. Without
//! buffers or graphs, hardly a pointer is looked up. So a new block waits in a plain table,
//! and is put in order among the others only when that is needed.

use fatbin_recording::Memory;
use fatbin_recording::records::Allocation;
use foldhash::HashMap;

/// Past this many, the blocks that wait are put in order, and those that were freed are forgotten.
const MAX_WAITING: usize = 64 << 10;

#[derive(Default)]
pub struct LiveMemory {
    memory: Memory,
    /// The latest block at each address.
    waiting: HashMap<u64, NewBlock>,
}

struct NewBlock {
    number: u64,
    size: u64,
    /// Such a block still counts, as it does for a reader: it shows that its allocation is a
    /// framework's, and it ends any older block that it overlaps.
    is_freed: bool,
}

impl LiveMemory {
    /// All of it, as it is now.
    pub fn current(&mut self) -> &mut Memory {
        if !self.waiting.is_empty() {
            let mut blocks = Vec::from_iter(std::mem::take(&mut self.waiting));
            blocks.sort_unstable_by_key(|(_, block)| block.number);
            for (address, NewBlock { number, size, is_freed }) in blocks {
                self.memory.insert_block(number, address, size);
                if is_freed {
                    self.memory.remove_block(address);
                }
            }
        }
        &mut self.memory
    }

    /// As [`Memory::find`], in which blocks play no part.
    pub fn find(&self, address: u64) -> Option<Allocation> {
        self.memory.find(address)
    }

    /// The block or else the allocation that holds a tensor. Its storage mostly starts where a block
    /// does, and then no block has to be put in order.
    #[inline]
    #[cfg_attr(windows, expect(dead_code, reason = "PyTorch is watched on Linux"))]
    pub fn buffer_of(&mut self, storage: u64, address: u64) -> Option<Allocation> {
        let block = match self.waiting.get(&storage) {
            Some(block) if block.is_freed => None,
            Some(block) => self.memory.as_block(block.number, storage, block.size).map(|it| it.0),
            None => self.memory.block_at(storage),
        };
        let holder = block.filter(|block| (block.address..block.end()).contains(&address));
        holder.or_else(|| Some(self.current().resolve(address)?.buffer()))
    }

    #[inline]
    pub fn insert_block(&mut self, number: u64, address: u64, size: u64) {
        if self.waiting.len() >= MAX_WAITING {
            self.current();
        }
        self.waiting.insert(address, NewBlock { number, size, is_freed: false });
    }

    #[inline]
    pub fn remove_block(&mut self, address: u64) {
        match self.waiting.get_mut(&address) {
            Some(block) => block.is_freed = true,
            None => self.memory.remove_block(address),
        }
    }
}
