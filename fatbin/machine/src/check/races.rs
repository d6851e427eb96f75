//! Finds accesses to shared memory that nothing orders.
//!
//! A byte that is stored again with the value that it has counts as read, and races with no earlier
//! access. Two unordered stores of different values are a race only if the result is read.

use std::ops::Range;

use fatbin_sass::Value;

use super::meaning::{Meaning, Use};
use super::order::{AGENTS, Channel, Order};
use super::reach::Reach;
use crate::Space;
use crate::lanes::{LANES, Mask, classes, members};
use crate::warp::Warp;

/// The bytes that share a [`Cell`]. No access to shared memory is larger, or lies in two.
const CELL: usize = 16;

/// Reads are put into cells at the latest when there are this many.
const MOST_DEFERRED: usize = 4096;

/// A bit for each byte of a cell.
pub type Bytes = u16;

#[derive(Clone, Copy)]
struct Stamp {
    time: u32,
    bytes: Bytes,
    agent: u8,
    kind: Use,
}

#[derive(Clone, Default)]
struct Cell {
    reads: Vec<Stamp>,
    writes: Vec<Stamp>,
    /// The bytes that the block has written.
    set: Bytes,
    /// Those whose value depends on which of two stores came last.
    contested: Bytes,
    /// Those of locks, flags and mbarriers, on which any atomic is a signal.
    signals: Bytes,
    is_used: bool,
}

/// Two accesses to the bytes whose bits are set, counting from `start`.
#[derive(Debug, Clone, Copy)]
pub enum Race {
    /// The present one, and an earlier one of this kind by this warp.
    With { start: u64, bytes: Bytes, warp: usize, kind: Use },
    /// The last two stores to what is now read.
    OfStores { start: u64, bytes: Bytes },
}

#[derive(Default)]
pub struct Races {
    order: Order,
    cells: Vec<Cell>,
    used: Vec<usize>,
    /// Most reads lie between two barriers with no write, and so never need to go into the cells.
    deferred: Vec<(Stamp, Reach)>,
    /// A bit for each agent with a write that is not over for all, and for each the time of its last.
    writers: u64,
    last_writes: Vec<u32>,
    has_contested: bool,
    has_neighbours: bool,
    /// Whether there is an mbarrier that is waited at by plain reads, as before sm_90.
    reads_may_wait: bool,
    /// The warps that have had a fence, and have not stored since. Their next store is a signal.
    fenced: Mask,
    /// The warps that wait at a cluster's barrier.
    waiting: Mask,
    /// The cells that the present instruction writes, with the bytes and with what those held.
    written: Vec<(usize, Bytes, [u8; CELL])>,
}

/// Each cell of an access with its bytes. Neighbouring lanes in one cell come as one.
#[inline(always)]
fn cells_of(reach: &Reach) -> impl Iterator<Item = (usize, Bytes)> {
    let ones = (1_u32 << reach.size.min(CELL)) - 1;
    let part = move |lane: usize| {
        let address = reach.addresses[lane] as usize;
        (address / CELL, (ones << (address % CELL)) as Bytes)
    };
    let mut parts = members(reach.lanes).map(part).peekable();
    std::iter::from_fn(move || {
        let (cell, mut bytes) = parts.next()?;
        while let Some((_, more)) = parts.next_if(|next| next.0 == cell) {
            bytes |= more;
        }
        Some((cell, bytes))
    })
}

fn first_address(cell: usize, bytes: Bytes) -> u64 {
    (cell * CELL) as u64 + u64::from(bytes.trailing_zeros())
}

impl Stamp {
    fn race_at(&self, cell: usize, bytes: Bytes) -> Race {
        Race::With {
            start: (cell * CELL) as u64,
            bytes: self.bytes & bytes,
            warp: usize::from(self.agent) % LANES,
            kind: self.kind,
        }
    }
}

/// Adds a stamp in place of the same agent's earlier ones, and drops those that can race with nothing.
#[inline(always)]
fn add(stamps: &mut Vec<Stamp>, new: Stamp, order: &Order) {
    let mut bytes = new.bytes;
    stamps.retain_mut(|old| {
        if old.agent == new.agent && old.kind == new.kind {
            bytes |= if old.time == new.time { old.bytes } else { 0 };
            old.bytes &= !bytes;
        }
        old.bytes != 0 && !order.is_over_for_all(old.agent.into(), old.time)
    });
    stamps.push(Stamp { bytes, ..new });
}

impl Races {
    pub fn start(&mut self, warps: usize, shared_size: usize, has_neighbours: bool) {
        (self.has_neighbours, self.reads_may_wait) = (has_neighbours, false);
        self.order.start(warps);
        self.cells.resize(shared_size.div_ceil(CELL), Cell::default());
        for index in self.used.drain(..) {
            let cell = &mut self.cells[index];
            cell.reads.clear();
            cell.writes.clear();
            (cell.set, cell.contested, cell.signals, cell.is_used) = (0, 0, 0, false);
        }
        self.deferred.clear();
        self.last_writes.resize(AGENTS, 0);
        (self.writers, self.has_contested, self.fenced, self.waiting) = (0, false, 0, 0);
    }

    pub fn arrive(&mut self, warp: usize, barrier: usize) {
        self.order.arrive(warp, barrier);
        self.fenced &= !(1 << warp);
    }

    /// Gives whether all warps that have not exited were among those that waited.
    pub fn open(&mut self, barrier: usize, warps: Mask, is_for_all: bool) -> bool {
        let has_all = self.order.open(barrier, warps, is_for_all);
        if has_all {
            self.deferred
                .retain(|(stamp, _)| !self.order.is_over_for_all(stamp.agent.into(), stamp.time));
            let is_pending = |&agent: &usize| {
                self.writers >> agent & 1 != 0
                    && !self.order.is_over_for_all(agent, self.last_writes[agent])
            };
            self.writers =
                (0..AGENTS).filter(is_pending).fold(0, |agents, agent| agents | 1 << agent);
        }
        has_all
    }

    pub fn exit(&mut self, warp: usize) {
        self.order.exit(warp);
    }

    /// Whether an instruction with no access bears on the order.
    pub fn is_ordered_by(meaning: &Meaning) -> bool {
        matches!(meaning.operation, "MEMBAR" | "LDGDEPBAR" | "DEPBAR" | "STAS" | "REDAS")
    }

    /// The warp goes on, perhaps after a wait.
    #[inline(always)]
    pub fn resume(&mut self, warp: usize) {
        if self.waiting >> warp & 1 != 0 {
            self.order.acquire(warp, Channel::Signals);
        }
    }

    /// Notes what an instruction that is about to run does to the order, and checks what it reads.
    pub fn before(
        &mut self,
        warp: usize,
        meaning: &Meaning,
        reaches: &[Reach],
        shared: &[u8],
    ) -> Result<(), Race> {
        if reaches.is_empty() {
            self.note_order(warp, meaning);
        }
        for reach in reaches {
            match (reach.space, reach.kind) {
                // What another block then does may lead back here.
                _ if reach.is_remote => self.order.release(warp, Channel::Signals),
                (Space::Shared, Use::Read) if meaning.is_polling() => self.acquire_at(warp, reach),
                (Space::Shared, Use::Read) => self.read(warp, reach)?,
                (Space::Shared, Use::Arrive | Use::Wait) => self.use_mbarrier(warp, meaning, reach),
                (Space::Shared, _) => {
                    let cells = shared.as_chunks().0;
                    self.written.clear();
                    self.written.extend(
                        cells_of(reach)
                            .filter_map(|(cell, bytes)| Some((cell, bytes, *cells.get(cell)?))),
                    );
                }
                (Space::Global, kind) => {
                    if kind.is_write() && self.take_fence(warp) {
                        self.order.release(warp, Channel::Signals);
                    }
                    if meaning.is_polling() {
                        self.order.acquire(warp, Channel::Signals);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn note_order(&mut self, warp: usize, meaning: &Meaning) {
        match meaning.operation {
            "MEMBAR" => self.fenced |= 1 << warp,
            "LDGDEPBAR" => self.order.commit_copies(warp),
            "DEPBAR" => {
                if let Some(Value::Integer(pending)) =
                    meaning.terms.first().map(|term| term.operand.value)
                {
                    self.order.wait_for_copies(warp, pending as u32);
                }
            }
            "UCGABAR_ARV" => {
                self.waiting &= !(1 << warp);
                self.order.release(warp, Channel::Signals);
            }
            "STAS" | "REDAS" => self.order.release(warp, Channel::Signals),
            "UCGABAR_WAIT" => self.waiting |= 1 << warp,
            _ => {}
        }
    }

    fn take_fence(&mut self, warp: usize) -> bool {
        let was_fenced = self.fenced >> warp & 1 != 0;
        self.fenced &= !(1 << warp);
        was_fenced
    }

    fn use_mbarrier(&mut self, warp: usize, meaning: &Meaning, reach: &Reach) {
        self.take_fence(warp);
        for (address, _) in classes(reach.lanes, reach.addresses) {
            let channel = Channel::Mbarrier(address);
            match (reach.kind, meaning.operation) {
                (Use::Wait, _) => {
                    self.order.acquire(warp, channel);
                    if self.has_neighbours {
                        self.order.acquire(warp, Channel::Signals);
                    }
                }
                (_, "ARRIVES") => {
                    self.reads_may_wait |=
                        !["ARVCNT", "TRANSCNT"].iter().any(|it| meaning.instruction.has(it));
                    self.order.release_copies(warp, channel);
                }
                _ => self.order.release(warp, channel),
            }
        }
    }

    /// The warp comes after the signals that it has looked at.
    fn acquire_at(&mut self, warp: usize, reach: &Reach) {
        for (address, _) in classes(reach.lanes, reach.addresses) {
            self.order.acquire(warp, self.order.channel_at(address));
        }
    }

    fn stamp(&self, agent: usize, kind: Use) -> Stamp {
        Stamp { time: self.order.time(agent), bytes: 0, agent: agent as u8, kind }
    }

    #[inline(always)]
    fn cell(&mut self, index: usize) -> Option<(&mut Cell, &mut Order)> {
        let cell = self.cells.get_mut(index)?;
        if !std::mem::replace(&mut cell.is_used, true) {
            self.used.push(index);
        }
        Some((cell, &mut self.order))
    }

    fn read(&mut self, warp: usize, reach: &Reach) -> Result<(), Race> {
        let stamp = self.stamp(warp, Use::Read);
        for lane in members(if self.reads_may_wait { reach.lanes } else { 0 }) {
            if let Some(mbarrier) = self.order.mbarrier_at(reach.addresses[lane]) {
                self.order.acquire(warp, mbarrier);
            }
        }
        if self.writers & !(1 << warp) != 0 || self.has_contested {
            for (index, bytes) in cells_of(reach) {
                let Some(cell) = self.cells.get(index) else { continue };
                if cell.signals & bytes != 0 {
                    let channel = self.order.channel_at(first_address(index, cell.signals & bytes));
                    self.order.acquire(warp, channel);
                }
                for write in cell.writes.iter().filter(|write| write.bytes & bytes != 0) {
                    if write.kind != Use::Signal
                        && !self.order.comes_after(warp, write.agent.into(), write.time)
                    {
                        return Err(write.race_at(index, bytes));
                    }
                }
                if cell.contested & bytes != 0 {
                    return Err(Race::OfStores {
                        start: (index * CELL) as u64,
                        bytes: cell.contested & bytes,
                    });
                }
            }
        }
        if self.deferred.len() == MOST_DEFERRED {
            self.put_deferred();
        }
        self.deferred.push((stamp, reach.clone()));
        Ok(())
    }

    fn put_deferred(&mut self) {
        let mut deferred = std::mem::take(&mut self.deferred);
        for (stamp, reach) in &deferred {
            for (index, bytes) in cells_of(reach) {
                if let Some((cell, order)) = self.cell(index) {
                    add(&mut cell.reads, Stamp { bytes, ..*stamp }, order);
                }
            }
        }
        deferred.clear();
        self.deferred = deferred;
    }

    /// Checks what an instruction has just written to shared memory.
    pub fn after(
        &mut self,
        warp: &Warp,
        meaning: &Meaning,
        reach: &Reach,
        shared: &[u8],
    ) -> Result<(), Race> {
        let number = warp.identity.number as usize;
        let (agent, kind) = match reach.kind {
            Use::Read | Use::Arrive | Use::Wait => return Ok(()),
            _ if reach.is_remote => return Ok(()),
            Use::Copy => (LANES + number, Use::Write),
            _ if self.take_fence(number) => (number, Use::Signal),
            Use::Atomic
                if self
                    .written
                    .iter()
                    .any(|&(cell, bytes, _)| self.cells[cell].signals & bytes != 0) =>
            {
                (number, Use::Signal)
            }
            kind => (number, kind),
        };
        let stamp = self.stamp(agent, kind);
        self.writers |= 1 << agent;
        self.last_writes[agent] = stamp.time;
        if self
            .deferred
            .iter()
            .any(|(read, _)| !self.order.comes_after(number, read.agent.into(), read.time))
            || self.deferred.len() > LANES
        {
            self.put_deferred();
        }
        let mut count = 0;
        for position in 0..self.written.len() {
            let (index, bytes, old) = self.written[position];
            let new = shared.as_chunks::<CELL>().0[index];
            let changed =
                (0..CELL).fold(0, |bits, at| bits | Bytes::from(old[at] != new[at]) << at);
            self.write(number, index, Stamp { bytes, ..stamp }, changed)?;
            count += bytes.count_ones();
        }
        if kind == Use::Signal {
            // Before sm_90, a warp comes to an mbarrier with an atomic.
            let is_arrival = meaning.instruction.has("ARRIVE");
            self.reads_may_wait |= is_arrival;
            for (address, _) in classes(reach.lanes, reach.addresses) {
                let channel = match is_arrival {
                    true => Channel::Mbarrier(address),
                    false => self.order.channel_at(address),
                };
                self.order.release(number, channel);
            }
        }
        // Lanes that are no neighbours can share an address too, but then their cells are out of order.
        let are_apart = count == reach.lanes.count_ones() * reach.size as u32
            && self.written.is_sorted_by(|a, b| a.0 < b.0);
        if !are_apart && kind == Use::Write {
            for range in overwritten(warp, meaning, reach, shared) {
                let bytes = ((1 << range.len()) - 1) << (range.start % CELL);
                self.cells[range.start / CELL].contested |= bytes;
                self.has_contested = true;
            }
        }
        Ok(())
    }

    fn write(
        &mut self,
        warp: usize,
        index: usize,
        stamp: Stamp,
        changed: Bytes,
    ) -> Result<(), Race> {
        let Some((cell, order)) = self.cell(index) else { return Ok(()) };
        let is_plain = stamp.kind == Use::Write;
        let new = if is_plain { stamp.bytes & (changed | !cell.set) } else { stamp.bytes };
        let race = |other: &Stamp| other.race_at(index, new);
        let (mut unordered, mut meets_signal) = (0, false);
        for write in cell.writes.iter_mut().filter(|write| write.bytes & stamp.bytes != 0) {
            if write.agent == stamp.agent || order.comes_after(warp, write.agent.into(), write.time)
            {
                continue;
            }
            match (write.kind == Use::Write, is_plain) {
                (true, true) => {
                    unordered |= write.bytes & stamp.bytes;
                    write.bytes &= new | !stamp.bytes;
                }
                (false, false) => meets_signal |= write.kind == Use::Signal,
                _ if write.bytes & new != 0 => return Err(race(write)),
                _ => {}
            }
        }
        if meets_signal {
            order.acquire(warp, order.channel_at(first_address(index, stamp.bytes)));
        }
        let is_unordered = |read: &&Stamp| {
            read.bytes & new != 0
                && read.agent != stamp.agent
                && !order.comes_after(warp, read.agent.into(), read.time)
        };
        // Other warps are meant to read a signal while they wait for it.
        for read in cell.reads.iter().filter(|_| stamp.kind != Use::Signal).filter(is_unordered) {
            match read.kind {
                Use::Read => return Err(race(read)),
                _ => unordered |= read.bytes & new,
            }
        }
        cell.contested = cell.contested & (unordered | !stamp.bytes) | unordered & new;
        cell.set |= stamp.bytes;
        cell.signals =
            if stamp.kind == Use::Signal { cell.signals | new } else { cell.signals & !new };
        if new != 0 {
            add(&mut cell.writes, Stamp { bytes: new, ..stamp }, order);
        }
        if new != stamp.bytes {
            add(&mut cell.reads, Stamp { bytes: stamp.bytes & !new, ..stamp }, order);
        }
        self.has_contested |= cell.contested != 0;
        Ok(())
    }
}

/// The bytes where a lane's value has given way to that of another lane of the store that has just run.
pub fn overwritten(
    warp: &Warp,
    meaning: &Meaning,
    reach: &Reach,
    shared: &[u8],
) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    if !matches!(meaning.operation, "ST" | "STS") {
        return found;
    }
    let size = reach.size.min(4);
    for (index, source) in meaning.stored().enumerate() {
        let words = warp.words(source);
        for lane in members(reach.lanes) {
            let at = reach.addresses[lane] as usize + 4 * index;
            let own = words[lane].to_le_bytes();
            if shared.get(at..at + size).is_some_and(|held| !held.iter().eq(&own[..size])) {
                found.push(at..at + size);
            }
        }
    }
    found
}
