//! The memory that a running warp sees.

use std::ops::Range;

use super::draft::Draft;
use super::pages::{Pages, Refusal};
use super::regions::{Regions, look_ahead, prefetch};
use super::shared::split_shared;
use crate::lanes::LANES;
use crate::outcome::Fallible;
use crate::{Access, Cause, Leeway, Space};

// A generic address with one of these high words leads to that space. No real memory is so high.
pub const SHARED_WINDOW: u64 = 0x7F00_0001 << 32;
pub const LOCAL_WINDOW: u64 = 0x7F00_0002 << 32;
pub const CONSTANT_WINDOW: u64 = 0x7F00_0003 << 32;

/// Where a generic address leads.
#[inline(always)]
pub fn resolve(address: u64) -> (Space, u64) {
    let offset = address & 0xFFFF_FFFF;
    match address - offset {
        SHARED_WINDOW => (Space::Shared, offset),
        LOCAL_WINDOW => (Space::Local, offset),
        CONSTANT_WINDOW => (Space::Constant, offset),
        _ => (Space::Global, address),
    }
}

pub enum Global<'a, 'memory> {
    /// One core runs the blocks in their order.
    Direct(&'a mut Regions<'memory>),
    /// Other cores run blocks at the same time.
    Drafted(&'a Regions<'memory>, &'a mut Draft),
    /// The same as `Direct`, for memory that is fetched as it is touched.
    Paged(&'a mut Pages<'memory>),
}

/// What instructions have done, apart from changing registers and memory.
#[derive(Default)]
pub struct Effects {
    pub leeway: Leeway,
    pub output: String,
    /// Something was done that other blocks are meant to see while they run, or that shows their order.
    pub depends_on_order: bool,
    /// The warp has looked for something that another thread is to do, so a loop may be waiting for it.
    pub is_polling: bool,
    pub has_written_global: bool,
    /// For an observer that has put a list here, the accesses of the units that copy and multiply
    /// tiles. No operand shows those.
    pub unit_accesses: Option<Vec<Access>>,
    /// Their bytes in this turn.
    pub unit_bytes: u64,
}

pub struct Spaces<'a, 'memory> {
    global: Global<'a, 'memory>,
    latest_region: usize,
    constants: &'a [u8],
    stack_size: usize,
    /// The running block lends this.
    pub shared: Vec<u8>,
    /// That block's rank, and the memory of the other blocks of its cluster by theirs.
    pub rank: u32,
    pub neighbours: Vec<Vec<u8>>,
    /// The running warp lends this. It is empty until a lane uses its stack.
    pub stacks: Vec<u8>,
    pub effects: Effects,
}

#[inline(always)]
fn range_of(access: Access, space_size: usize) -> Option<Range<usize>> {
    let start = usize::try_from(access.address).ok()?;
    start.checked_add(access.size).filter(|&end| end <= space_size).map(|end| start..end)
}

impl<'a, 'memory> Spaces<'a, 'memory> {
    pub fn new(global: Global<'a, 'memory>, constants: &'a [u8], stack_size: usize) -> Self {
        Self {
            global,
            latest_region: 0,
            constants,
            stack_size,
            shared: Vec::new(),
            rank: 0,
            neighbours: Vec::new(),
            stacks: Vec::new(),
            effects: Effects::default(),
        }
    }

    /// The bytes that the writes which are held back take.
    pub fn draft_size(&self) -> usize {
        match &self.global {
            Global::Direct(_) | Global::Paged(_) => 0,
            Global::Drafted(_, draft) => draft.size(),
        }
    }

    /// How many writes have changed global memory. Only that which is fetched counts them.
    pub fn global_changes(&self) -> u64 {
        match &self.global {
            Global::Paged(pages) => pages.changes,
            _ => 0,
        }
    }

    /// Shared or local memory.
    #[inline(always)]
    fn private(&mut self, lane: usize, access: Access) -> Option<&mut [u8]> {
        if access.space == Space::Shared {
            let (rank, address) = split_shared(access.address);
            let shared = match rank == self.rank.into() {
                true => &mut self.shared,
                false => self.neighbours.get_mut(rank as usize)?,
            };
            return range_of(Access { address, ..access }, shared.len()).map(|it| &mut shared[it]);
        }
        if self.stacks.is_empty() {
            self.stacks.resize(LANES * self.stack_size, 0);
        }
        range_of(access, self.stack_size)
            .map(|range| &mut self.stacks[lane * self.stack_size..][range])
    }

    #[inline(always)]
    pub fn read(
        &mut self,
        lane: usize,
        (space, address): (Space, u64),
        bytes: &mut [u8],
    ) -> Fallible {
        let access = Access { space, address, size: bytes.len(), is_write: false };
        let outside = || Cause::OutOfBounds(access).in_lane(lane);
        match space {
            Space::Shared | Space::Local => {
                bytes.copy_from_slice(self.private(lane, access).ok_or_else(outside)?)
            }
            Space::Constant => {
                let range = range_of(access, self.constants.len()).ok_or_else(outside)?;
                bytes.copy_from_slice(&self.constants[range]);
            }
            Space::Global => {
                let regions = match &mut self.global {
                    Global::Direct(regions) => &**regions,
                    Global::Drafted(regions, _) => regions,
                    Global::Paged(pages) => {
                        return pages.read(address, bytes).map_err(|_| outside());
                    }
                };
                let found = regions
                    .find(address, bytes.len(), &mut self.latest_region)
                    .ok_or_else(outside)?;
                let place = regions.bytes(found);
                look_ahead(place);
                bytes.copy_from_slice(place);
                if let Global::Drafted(_, draft) = &mut self.global {
                    draft.read(address, bytes);
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn write(&mut self, lane: usize, (space, address): (Space, u64), bytes: &[u8]) -> Fallible {
        let access = Access { space, address, size: bytes.len(), is_write: true };
        let outside = || Cause::OutOfBounds(access).in_lane(lane);
        let read_only = || Cause::ReadOnly(access).in_lane(lane);
        match (space, &mut self.global) {
            (Space::Shared | Space::Local, _) => {
                self.private(lane, access).ok_or_else(outside)?.copy_from_slice(bytes)
            }
            (Space::Constant, _) => return Err(read_only()),
            (Space::Global, Global::Direct(regions)) => {
                let found = regions
                    .find(address, bytes.len(), &mut self.latest_region)
                    .ok_or_else(outside)?;
                let place = regions.bytes_mut(found).ok_or_else(read_only)?;
                look_ahead(place);
                place.copy_from_slice(bytes);
                self.effects.has_written_global = true;
            }
            (Space::Global, Global::Drafted(regions, draft)) => {
                let found = regions
                    .find(address, bytes.len(), &mut self.latest_region)
                    .ok_or_else(outside)?;
                if !regions.is_writable(&found) {
                    return Err(read_only());
                }
                // Applying the draft then finds this memory in the cache.
                prefetch::<0>(regions.bytes(found));
                draft.write(address, bytes);
            }
            (Space::Global, Global::Paged(pages)) => {
                pages.write(address, bytes).map_err(|refusal| match refusal {
                    Refusal::Missing => outside(),
                    Refusal::ReadOnly => read_only(),
                })?;
                self.effects.has_written_global = true;
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn note_unit_access(
        &mut self,
        (space, address): (Space, u64),
        size: usize,
        is_write: bool,
    ) {
        self.effects.unit_bytes += size as u64;
        if let Some(accesses) = &mut self.effects.unit_accesses {
            accesses.push(Access { space, address, size, is_write });
        }
    }

    #[inline(always)]
    pub fn read_by_unit(&mut self, lane: usize, place: (Space, u64), bytes: &mut [u8]) -> Fallible {
        self.note_unit_access(place, bytes.len(), false);
        self.read(lane, place, bytes)
    }

    #[inline(always)]
    pub fn write_by_unit(&mut self, lane: usize, place: (Space, u64), bytes: &[u8]) -> Fallible {
        self.note_unit_access(place, bytes.len(), true);
        self.write(lane, place, bytes)
    }

    /// Changes a little-endian number of up to 16 bytes in one step, and gives its old value.
    pub fn update(
        &mut self,
        lane: usize,
        place: (Space, u64),
        size: usize,
        change: impl FnOnce(u128) -> u128,
    ) -> Fallible<u128> {
        let mut old = [0; 16];
        self.read(lane, place, &mut old[..size]).map_err(|_| {
            Cause::OutOfBounds(Access { space: place.0, address: place.1, size, is_write: true })
                .in_lane(lane)
        })?;
        let new = change(u128::from_le_bytes(old)).to_le_bytes();
        // A loop that waits with an atomic changes nothing, and so is seen to be waiting.
        if new[..size] != old[..size] {
            self.write(lane, place, &new[..size])?;
        }
        self.effects.depends_on_order |= place.0 == Space::Global;
        Ok(u128::from_le_bytes(old))
    }
}
