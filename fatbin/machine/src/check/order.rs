//! What each warp of a block is known to come after, as vector clocks.
//!
//! The lanes of a warp count as one agent: a compiler drops `__syncwarp()` where they run together, so
//! machine code does not show whether the source had one. Each warp's asynchronous copies are another agent.

use foldhash::HashMap;

use crate::lanes::{LANES, Mask, members};
use crate::run::BLOCK_BARRIERS;

/// Warps come first, and then their copies.
pub const AGENTS: usize = 2 * LANES;

/// For each agent, the latest of its times that is over.
#[derive(Clone, Copy)]
struct Clock([u32; AGENTS]);

impl Default for Clock {
    fn default() -> Self {
        Self([0; _])
    }
}

impl Clock {
    fn join(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own = other.max(*own));
    }
}

/// Something that one warp sets, and by which others then come after it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Channel {
    /// The mbarrier at this address.
    Mbarrier(u64),
    /// All locks, flags and barriers of a cluster count as one. That may hide a race, and never makes one up.
    Signals,
}

#[derive(Default)]
pub struct Order {
    warps: Vec<Clock>,
    /// For each warp, the time of the copies that it has not yet put in a group.
    open_groups: Vec<u32>,
    live: Mask,
    barriers: [Option<Clock>; BLOCK_BARRIERS],
    channels: HashMap<Channel, Clock>,
    exited: Clock,
    /// What all warps that have not exited come after.
    floor: Clock,
}

impl Order {
    pub fn start(&mut self, warps: usize) {
        self.warps.clear();
        self.warps.extend(
            (0..warps).map(|warp| Clock(std::array::from_fn(|agent| (agent == warp).into()))),
        );
        self.open_groups.clear();
        self.open_groups.resize(warps, 1);
        self.live = crate::math::integer::low_bits(warps as u32);
        self.barriers.fill(None);
        self.channels.clear();
        (self.exited, self.floor) = Default::default();
    }

    #[inline(always)]
    pub fn time(&self, agent: usize) -> u32 {
        match agent.checked_sub(LANES) {
            None => self.warps[agent].0[agent],
            Some(warp) => self.open_groups[warp],
        }
    }

    #[inline(always)]
    pub fn comes_after(&self, warp: usize, agent: usize, time: u32) -> bool {
        self.warps[warp].0[agent % AGENTS] >= time
    }

    #[inline(always)]
    pub fn is_over_for_all(&self, agent: usize, time: u32) -> bool {
        self.floor.0[agent % AGENTS] >= time
    }

    /// Gives all that a warp has done so far. What it does from now on is later.
    fn tick(&mut self, warp: usize) -> Clock {
        let past = self.warps[warp];
        self.warps[warp].0[warp] = past.0[warp].saturating_add(1);
        past
    }

    pub fn arrive(&mut self, warp: usize, barrier: usize) {
        let past = self.tick(warp);
        self.barriers[barrier].get_or_insert_default().join(&past);
    }

    /// Gives whether all warps that have not exited were among those that waited.
    pub fn open(&mut self, barrier: usize, warps: Mask, is_for_all: bool) -> bool {
        let mut past = self.barriers[barrier].take().unwrap_or_default();
        if is_for_all {
            past.join(&self.exited);
        }
        members(warps).for_each(|warp| self.warps[warp].join(&past));
        let has_all = self.live & !warps == 0;
        if has_all {
            self.floor.join(&past);
        }
        has_all
    }

    pub fn exit(&mut self, warp: usize) {
        self.exited.join(&self.warps[warp]);
        self.live &= !(1 << warp);
    }

    pub fn release(&mut self, warp: usize, channel: Channel) {
        let past = self.tick(warp);
        self.channels.entry(channel).or_default().join(&past);
    }

    /// The mbarrier that this address lies in, if some warp has come to one there.
    pub fn mbarrier_at(&self, address: u64) -> Option<Channel> {
        Some(Channel::Mbarrier(address & !7)).filter(|channel| self.channels.contains_key(channel))
    }

    /// The channel of a signal at this address of shared memory.
    pub fn channel_at(&self, address: u64) -> Channel {
        self.mbarrier_at(address).unwrap_or(Channel::Signals)
    }

    /// The channel is set when the copies that the warp has started are done.
    pub fn release_copies(&mut self, warp: usize, channel: Channel) {
        self.channels.entry(channel).or_default().0[LANES + warp] = self.open_groups[warp];
        self.commit_copies(warp);
    }

    pub fn acquire(&mut self, warp: usize, channel: Channel) {
        if let Some(past) = self.channels.get(&channel) {
            self.warps[warp].join(past);
        }
    }

    pub fn commit_copies(&mut self, warp: usize) {
        self.open_groups[warp] = self.open_groups[warp].saturating_add(1);
    }

    /// The warp waits for all its groups of copies but the `pending` latest.
    pub fn wait_for_copies(&mut self, warp: usize, pending: u32) {
        let done = &mut self.warps[warp].0[LANES + warp];
        *done = (self.open_groups[warp] - 1).saturating_sub(pending).max(*done);
    }
}
