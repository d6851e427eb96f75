//! All that the checks keep about one block, and what they do around each of its accesses.

use std::ops::Range;

use fatbin_sass::Value;
use foldhash::HashMap;

use super::alarm::Alarm;
use super::barriers::{Barriers, Place};
use super::meaning::{Meaning, Use, slot_of};
use super::origins::Origins;
use super::pointers::{Pointers, STRAY, UNTAGGED};
use super::races::Races;
use super::reach::{Reach, whole_words};
use super::repeats::Repeats;
use super::script::{self, Script};
use super::sieve::Sieve;
use super::trace::{Time, Trace};
use crate::banks::{VARIABLES_BANK, reserved_shared};
use crate::lanes::{LANES, Mask, Row, first, members, those};
use crate::load::Variable;
use crate::run::Job;
use crate::warp::{Source, Warp};
use crate::{Access, Space};

const STACK_POINTER: Source = Source::Register(1);

/// The addresses that a kernel may use in each space but the global one.
pub struct Bounds {
    /// From where the kernel's own variables start.
    pub shared: Range<u64>,
    /// Libraries use the start of the driver's part of shared memory. An index of -1 leads to its end.
    drivers_shared: Range<u64>,
    pub local: Range<u64>,
    constant: Range<u64>,
}

impl Bounds {
    pub fn new(job: &Job<'_>, variables: &[Variable]) -> Self {
        let (resources, top) = (job.program.kernel.resources(), job.program.stack_size as u64);
        let reserved = reserved_shared(job.program.banks.sm());
        let fixed = u64::from(resources.static_shared.unwrap_or(0)).max(reserved);
        let ends = variables.iter().filter_map(|it| Some(it.bank_offset? + it.range.len()));
        Self {
            // Dynamic memory is aligned as its declaration says, which the size of the rest allows for.
            shared: reserved..fixed + u64::from(job.launch.shared),
            drivers_shared: 0..reserved * 3 / 4,
            local: resources.stack.map_or(0, |size| top.saturating_sub(size.into()))..top,
            constant: 0..ends.max().unwrap_or(0) as u64,
        }
    }
}

#[derive(Default)]
pub struct Shadow {
    pub block: [u32; 3],
    pub time: Time,
    /// For each warp.
    pub origins: Vec<Origins>,
    pub sieve: Sieve,
    pub races: Races,
    pub barriers: Barriers,
    pub repeats: Repeats,
    pub trace: Option<Trace>,
    /// When its trace is to start.
    pub trace_start: Time,
    /// The latest read past the `__constant__` variables by each warp and instruction, with each lane's offset.
    strays: HashMap<(usize, u32), (Time, Row)>,
}

impl Shadow {
    pub fn start(&mut self, block: [u32; 3], job: &Job<'_>, trace_start: Time) {
        let warps = job.thread_count.div_ceil(LANES);
        self.origins.resize_with(warps, Origins::default);
        self.origins.iter_mut().for_each(Origins::clear);
        self.sieve.start(job.shared_size);
        self.races.start(warps, job.shared_size, job.cluster != [1; 3]);
        (self.barriers, self.repeats) = Default::default();
        (self.block, self.time, self.trace, self.trace_start) = (block, 0, None, trace_start);
        self.strays.clear();
    }

    /// For an access that is about to be made.
    #[inline(always)]
    pub fn check_bounds(
        &self,
        warp: &Warp,
        meaning: &Meaning,
        reach: &Reach,
        script: &Script,
        (job, bounds, pointers): (&Job<'_>, &Bounds, &Pointers),
    ) -> Result<(), Box<Alarm>> {
        let number = warp.identity.number as usize;
        let alarm = |lane, bounds: &Range<u64>, pointer| {
            Err(Alarm::outside(
                Place { number: meaning.number, warp: number, lane },
                self.time,
                reach.access(lane),
                bounds,
                pointer,
            ))
        };
        match reach.space {
            Space::Global => {
                self.origins[number].visit_sum(meaning.high_words(), reach.lanes, |tag, lanes| {
                    let Some(origin) = pointers.origin(tag) else { return Ok(()) };
                    let mut outside = reach.first_outside(lanes, &origin.extent.addresses);
                    if outside.is_some()
                        && reach.kind == Use::Read
                        && script::is_swap_after(meaning.number, job.program)
                    {
                        outside =
                            reach.first_outside(lanes, &whole_words(&origin.extent.addresses));
                    }
                    outside.map_or(Ok(()), |lane| {
                        alarm(lane, &origin.extent.addresses, Some(origin.pointer.clone()))
                    })
                })
            }
            Space::Shared if reach.first_outside(reach.lanes, &bounds.shared).is_some() => {
                // From sm_100 on, code finds that part without asking.
                let may_use_it = script.knows_reserved_shared || job.program.banks.sm() >= 100;
                let lanes = reach.lanes
                    & those(|lane| {
                        !(may_use_it && bounds.drivers_shared.contains(&reach.addresses[lane]))
                    });
                reach
                    .first_outside(lanes, &bounds.shared)
                    .map_or(Ok(()), |lane| alarm(lane, &bounds.shared, None))
            }
            Space::Local if reach.first_outside(reach.lanes, &bounds.local).is_some() => {
                // A kernel's size leaves out the frames of a recursion, which its stack pointer shows.
                let stack_pointers = warp.words(STACK_POINTER);
                members(reach.lanes).try_for_each(|lane| {
                    let own = bounds.local.start.min(stack_pointers[lane].into())..bounds.local.end;
                    reach
                        .first_outside(1 << lane, &own)
                        .map_or(Ok(()), |lane| alarm(lane, &own, None))
                })
            }
            Space::Shared | Space::Local | Space::Constant => Ok(()),
        }
    }

    /// The offset in its bank that each lane of a load with an index is about to read.
    pub fn constant_offsets(meaning: &Meaning, warp: &Warp) -> Option<(u8, Row)> {
        let Value::Constant { bank, address } = meaning.terms.first()?.operand.value else {
            return None;
        };
        let mut offsets = [address.offset as u32; LANES];
        for &index in &meaning.indexes {
            offsets
                .iter_mut()
                .zip(warp.words(index))
                .for_each(|(offset, word)| *offset = offset.wrapping_add(word));
        }
        Some((bank, offsets))
    }

    /// Tags what such a load has given. Compilers load ahead of a check of the index, so a read past the
    /// variables is a fault only once something that comes of it is stored.
    pub fn tag_constants(
        &mut self,
        meaning: &Meaning,
        (bank, offsets): (u8, Row),
        lanes: Mask,
        warp: &Warp,
        (job, bounds, pointers): (&Job<'_>, &Bounds, &Pointers),
    ) {
        let (number, start) = (warp.identity.number as usize, job.program.banks.range(bank).start);
        let size = u64::from(meaning.instruction.access_size());
        let strays = lanes
            & those(|lane| {
                bank == VARIABLES_BANK && u64::from(offsets[lane]) + size > bounds.constant.end
            });
        if strays != 0 {
            self.strays.insert((number, meaning.number), (self.time, offsets));
        }
        for (index, slot) in meaning
            .results
            .iter()
            .enumerate()
            .filter_map(|(index, &word)| Some((index, slot_of(word)?)))
        {
            let mut tags = [UNTAGGED; LANES];
            members(lanes).for_each(|lane| {
                tags[lane] = pointers.tag_of_constant(start + offsets[lane] as usize + 4 * index)
            });
            members(strays).for_each(|lane| tags[lane] = STRAY + meaning.number);
            self.origins[number].set_each(slot, lanes, tags);
        }
    }

    /// For a store to global memory that is about to be made.
    #[inline(always)]
    pub fn check_strays(
        &self,
        warp: usize,
        meaning: &Meaning,
        lanes: Mask,
        job: &Job<'_>,
        bounds: &Bounds,
    ) -> Result<(), Box<Alarm>> {
        if self.strays.is_empty() {
            return Ok(());
        }
        self.origins[warp].visit_sum(&Vec::from_iter(meaning.stored()), lanes, |tag, lanes| {
            let Some(number) = tag.checked_sub(STRAY) else { return Ok(()) };
            let Some(&(time, offsets)) = self.strays.get(&(warp, number)) else { return Ok(()) };
            let size = job.program.instruction(number).map_or(4, |load| load.access_size().into());
            let is_stray =
                |lane: usize| u64::from(offsets[lane]) + size as u64 > bounds.constant.end;
            let lane = first(
                Some(lanes & those(is_stray))
                    .filter(|&lanes| lanes != 0)
                    .unwrap_or(those(is_stray)),
            );
            let access = Access {
                space: Space::Constant,
                address: offsets[lane].into(),
                size,
                is_write: false,
            };
            Err(Alarm::outside(Place { number, warp, lane }, time, access, &bounds.constant, None))
        })
    }
}
