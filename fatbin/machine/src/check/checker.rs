//! The observer that runs all checks over one pass of a launch.

use std::ops::Range;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::alarm::{self, Alarm};
use super::barriers::Place;
use super::blocks::Blocks;
use super::finding::{Finding, Group, Hang, Problem};
use super::floats::Float;
use super::meaning::{Meaning, Use};
use super::pointers::{Origin, Pointers};
use super::races;
use super::reach::Reach;
use super::request::{Checks, Contents, Sought};
use super::script::{self, Script, Step};
use super::shadow::{Bounds, Shadow};
use super::sieve::Company;
use super::sites::Sites;
use super::stores::{Store, Suspect};
use super::trace::{Time, Trace};
use super::units::{self, Unit};
use crate::instructions::Control;
use crate::lanes::{ALL, Mask, Row, each, first};
use crate::limits::MAX_TRACE_LENGTH;
use crate::load::{INSTRUCTION_SIZE, Lines};
use crate::memory::Spaces;
use crate::outcome::Stop;
use crate::run::{Course, Job, Member, Observer, StretchEnd};
use crate::warp::{Destination, Source, Warp};
use crate::{Access, Cause, Space, vector};

/// The caller hears of the progress each time that the warps have run this many instructions.
const PROGRESS_STEP: u64 = 1 << 20;

/// What all passes over a launch share.
pub struct Setting<'a> {
    pub job: &'a Job<'a>,
    pub checks: &'a Checks<'a>,
    pub lines: &'a Lines,
    pub pointers: Pointers,
    pub bounds: Bounds,
}

/// What a pass watches closely, since an earlier one has needed that.
#[derive(Default)]
pub struct Traced {
    /// The blocks that have a trace, and from when on.
    pub starts: HashMap<[u32; 3], Time>,
    pub is_every_block: bool,
    /// Whether races are sought by the order of the warps, and not only sieved for.
    pub follows_order: bool,
}

/// Why a pass stopped.
pub enum Verdict {
    Found(Box<Finding>),
    /// An alarm can be explained only with a trace of this block from this time on.
    NeedsTrace([u32; 3], Time),
    /// The sieve cannot rule out a race.
    NeedsOrder,
}

pub struct Checker<'a> {
    setting: &'a Setting<'a>,
    blocks: &'a Blocks,
    traced: &'a Traced,
    script: &'a mut Script,
    /// That of the running block. It is in use unless that block has finished.
    shadow: Box<Shadow>,
    is_shadow_in_use: bool,
    /// Those of the other blocks that have started.
    resident: HashMap<[u32; 3], Box<Shadow>>,
    /// The stores and the bits that looked like a NaN, and were none.
    harmless: HashSet<(u32, u32)>,
    reaches: Vec<Reach>,
    suspects: Vec<(Suspect, u64)>,
    hang: Hang,
    instructions: u64,
    next_progress: u64,
    pub finished_blocks: u64,
    pub verdict: Option<Verdict>,
}

impl<'a> Checker<'a> {
    pub fn new(
        setting: &'a Setting<'a>,
        blocks: &'a Blocks,
        traced: &'a Traced,
        script: &'a mut Script,
    ) -> Self {
        Self {
            setting,
            blocks,
            traced,
            script,
            shadow: Box::default(),
            is_shadow_in_use: false,
            resident: HashMap::default(),
            harmless: HashSet::default(),
            reaches: Vec::new(),
            suspects: Vec::new(),
            hang: Hang::Deadlock,
            instructions: 0,
            next_progress: PROGRESS_STEP,
            finished_blocks: 0,
            verdict: None,
        }
    }

    fn sites(&self) -> Sites<'a> {
        Sites { job: self.setting.job, lines: self.setting.lines, block: self.shadow.block }
    }

    /// Gives the verdict on an alarm, unless that is false.
    #[cold]
    fn judge(&self, alarm: Alarm) -> Option<Verdict> {
        let Shadow { block, time, trace, .. } = &*self.shadow;
        match trace {
            Some(trace) => Some(Verdict::Found(alarm.explain(trace, *time, self.sites())?.into())),
            None => Some(Verdict::NeedsTrace(*block, time.saturating_sub(MAX_TRACE_LENGTH))),
        }
    }

    /// Ends the pass, if there is a verdict.
    fn end_with(&mut self, verdict: Option<Verdict>, number: u32) -> Result<(), Stop> {
        self.verdict = verdict;
        self.verdict.as_ref().map_or(Ok(()), |_| Err((number, Cause::Interrupted.in_lane(0))))
    }

    #[inline(always)]
    fn heed(&mut self, checked: Result<(), Box<Alarm>>, number: u32) -> Result<(), Stop> {
        checked.or_else(|alarm| self.end_with(self.judge(*alarm), number))
    }

    /// Runs an instruction that some check has to see, or that goes into a trace.
    fn watch(
        &mut self,
        step: &Step,
        warp: &mut Warp,
        spaces: &mut Spaces<'_, '_>,
    ) -> Result<(), Stop> {
        vector::with_best_features(
            #[inline(always)]
            || self.check_and_run(step, warp, spaces),
        )
    }

    #[inline(always)]
    fn check_and_run(
        &mut self,
        step: &Step,
        warp: &mut Warp,
        spaces: &mut Spaces<'_, '_>,
    ) -> Result<(), Stop> {
        let Setting { job, checks, pointers, bounds, .. } = self.setting;
        let (meaning, number) = (&*step.meaning, warp.identity.number as usize);
        let active = warp.active & warp.test(meaning.guard);
        self.reaches.clear();
        for transfer in &meaning.transfers {
            Reach::add(&mut self.reaches, transfer, active, warp);
        }
        if self.blocks.cluster_size > 1 {
            Reach::split_ranks(&mut self.reaches, spaces.rank.into(), self.blocks.cluster_size);
        }
        if let Some(trace) = &mut self.shadow.trace {
            let partners =
                (meaning.operation == "SHFL").then(|| partners(step, warp, spaces)).flatten();
            trace.begin(self.shadow.time, &step.meaning, warp, &self.reaches).partners = partners;
        }
        if active == 0 {
            return Ok(());
        } else if let Some(unit) = &step.unit {
            return self.watch_unit(step, unit, warp, spaces);
        }
        if meaning.operation == "MEMBAR"
            || self.reaches.iter().any(|reach| reach.space == Space::Global && meaning.is_polling())
        {
            self.shadow.repeats.last_poll = self.shadow.time;
        }
        let checked = self.check_before(meaning, warp, spaces);
        self.heed(checked, meaning.number)?;
        if !self.suspects.is_empty() {
            let verdict = self.judge_suspects(meaning);
            self.end_with(verdict, meaning.number)?;
        }
        if checks.finds_races
            && self.reaches.iter().any(|reach| reach.kind.is_write() && reach.space != Space::Local)
            && let Some([barrier, skipper]) =
                self.shadow.barriers.store(meaning.number, number, active)
        {
            let problem = Problem::SkippedBarrier { other: self.sites().of(skipper).thread };
            self.end_with(
                Some(Verdict::Found(alarm::plain(problem, barrier, self.sites()).into())),
                meaning.number,
            )?;
        }
        let offsets =
            if meaning.indexes.is_empty() { None } else { Shadow::constant_offsets(meaning, warp) };

        // Until the instruction has run, its address keeps the tag that a fault is explained by.
        let origins = &mut self.shadow.origins[number];
        let is_touched = origins.is_touched_by(&step.rules);
        if is_touched && self.reaches.is_empty() {
            origins.apply(&step.rules, meaning, active, warp);
        }
        (step.computation)(warp, spaces).map_err(|fault| (meaning.number, fault))?;
        if is_touched && !self.reaches.is_empty() {
            origins.apply(&step.rules, meaning, active, warp);
        }

        if let Some(trace) = &mut self.shadow.trace {
            trace.end(warp);
        }
        if let Some(offsets) = offsets {
            self.shadow.tag_constants(meaning, offsets, active, warp, (job, bounds, pointers));
        }
        let is_sum = |reach: &&Reach| (reach.space, reach.kind) == (Space::Global, Use::Atomic);
        let sum = self.reaches.iter().find(is_sum).and_then(|reach| {
            units::sought_sum(reach, Float::of_atomic(&meaning.instruction)?, checks.sought, spaces)
        });
        self.heed(
            sum.map_or(Ok(()), |(lane, stored)| Err(Alarm::Unit(lane, stored).into())),
            meaning.number,
        )?;
        self.check_after(meaning, warp, spaces)
    }

    #[inline(always)]
    fn check_after(
        &mut self,
        meaning: &Meaning,
        warp: &Warp,
        spaces: &Spaces<'_, '_>,
    ) -> Result<(), Stop> {
        let Setting { checks, pointers, .. } = self.setting;
        let (shadow, number) = (&mut *self.shadow, warp.identity.number as usize);
        for reach in &self.reaches {
            match reach.space {
                Space::Global | Space::Constant => {
                    shadow.origins[number].tag_loaded(&meaning.results, reach.lanes, warp, pointers)
                }
                Space::Shared if self.traced.follows_order => {
                    if let Err(race) = shadow.races.after(warp, meaning, reach, &spaces.shared) {
                        return self.heed(Err(Alarm::Race(race).into()), meaning.number);
                    }
                }
                Space::Shared if checks.finds_races => {
                    let may_race = match shadow.sieve.note(number, reach) {
                        Company::Nobody => false,
                        Company::OwnLanes => {
                            !races::overwritten(warp, meaning, reach, &spaces.shared).is_empty()
                        }
                        Company::Others => true,
                    };
                    if may_race {
                        return self.end_with(Some(Verdict::NeedsOrder), meaning.number);
                    }
                }
                Space::Shared | Space::Local => {}
            }
        }
        Ok(())
    }

    /// Runs a copy of a tile, and then checks the accesses that it has made or tried to make.
    #[inline(never)]
    fn watch_unit(
        &mut self,
        step: &Step,
        unit: &Unit,
        warp: &mut Warp,
        spaces: &mut Spaces<'_, '_>,
    ) -> Result<(), Stop> {
        let Setting { checks, pointers, .. } = self.setting;
        let place = Place {
            number: step.meaning.number,
            warp: warp.identity.number as usize,
            lane: first(warp.active & warp.test(step.meaning.guard)),
        };
        let (start, mut contents) = unit.start(warp, spaces).unwrap_or((0, Contents::Unknown));
        spaces.effects.unit_accesses = Some(Vec::new());
        let result = (step.computation)(warp, spaces);
        let accesses = spaces.effects.unit_accesses.take().unwrap_or_default();
        let tag = self.shadow.origins[place.warp]
            .visit_sum(unit.high_word().as_slice(), 1 << place.lane, |tag, _| Err(tag))
            .err();
        if let Some(Origin { pointer, extent }) = tag
            .and_then(|tag| pointers.origin(tag))
            .or_else(|| pointers.origin(pointers.tag_of(start)))
        {
            // The unit moves 16 bytes at a time, so a read may take the rest of those.
            let is_outside = |access: &&Access| {
                let Range { start, end } = extent.addresses;
                let (start, end) = if access.is_write {
                    (start, end)
                } else {
                    (start & !15, end.next_multiple_of(16))
                };
                access.space == Space::Global
                    && (access.address < start
                        || access.address.saturating_add(access.size as u64) > end)
            };
            if let Some(&access) = accesses.iter().find(is_outside) {
                self.heed(
                    Err(Alarm::outside(
                        place,
                        self.shadow.time,
                        access,
                        &extent.addresses,
                        Some(pointer.clone()),
                    )),
                    place.number,
                )?;
            }
            contents = if contents == Contents::Unknown { extent.contents } else { contents };
        }
        result.map_err(|fault| (place.number, fault))?;
        let Contents::Floats(float) = contents else { return Ok(()) };
        let found = units::sought_among(&accesses, &spaces.shared, float, checks.sought);
        found.into_iter().try_for_each(|stored| {
            self.heed(Err(Alarm::Unit(place.lane, stored).into()), place.number)
        })
    }

    #[inline(always)]
    fn check_before(
        &mut self,
        meaning: &Meaning,
        warp: &Warp,
        spaces: &Spaces<'_, '_>,
    ) -> Result<(), Box<Alarm>> {
        let Setting { job, checks, pointers, bounds, .. } = self.setting;
        let number = warp.identity.number as usize;
        for reach in &self.reaches {
            self.shadow.check_bounds(warp, meaning, reach, self.script, (job, bounds, pointers))?;
            if reach.space != Space::Global || reach.kind == Use::Read {
                continue;
            }
            self.shadow.check_strays(number, meaning, reach.lanes, job, bounds)?;
            if checks.sought == Sought::Nothing {
                continue;
            }
            let (store, mut found) =
                (Store { meaning, warp, size: reach.size, sought: checks.sought }, Vec::new());
            self.shadow.origins[number].visit_sum::<Box<Alarm>>(
                meaning.high_words(),
                reach.lanes,
                |tag, lanes| {
                    let origin = pointers.origin(tag).or_else(|| {
                        pointers.origin(pointers.tag_of(reach.addresses[first(lanes)]))
                    });
                    store.add_suspects(
                        &mut found,
                        lanes,
                        origin.map_or(Contents::Unknown, |it| it.extent.contents),
                        &self.script.computed,
                    );
                    Ok(())
                },
            )?;
            self.suspects.extend(
                found
                    .into_iter()
                    .map(|suspect| (suspect, reach.addresses[suspect.lane] + suspect.offset)),
            );
        }
        match self.traced.follows_order {
            true => Ok(self
                .shadow
                .races
                .before(number, meaning, &self.reaches, &spaces.shared)
                .map_err(Alarm::Race)?),
            false => Ok(()),
        }
    }

    #[cold]
    fn judge_suspects(&mut self, store: &Meaning) -> Option<Verdict> {
        let mut suspects = std::mem::take(&mut self.suspects);
        suspects.sort_by_key(|&(suspect, address)| (suspect.lane, address));
        for (suspect, address) in suspects {
            if self.harmless.contains(&(store.number, suspect.bits)) {
                continue;
            }
            // The lower half of a single looks like a narrow NaN too often to trace each.
            let is_half_of_single = !suspect.is_typed
                && suspect.float.width() < 32
                && Script::format_before(store.number, suspect.word, self.setting.job.program)
                    == Some(Float::F32);
            if !is_half_of_single
                && let Some(verdict) = self.judge(Alarm::Suspect(suspect, address))
            {
                return Some(verdict);
            }
            // Where a kernel chooses between a harmless value and a computed one, each value has to be followed.
            let may_be_made = suspect.is_typed || suspect.bits == suspect.float.size_mask();
            if is_half_of_single || !may_be_made || !self.script.has_load {
                self.harmless.insert((store.number, suspect.bits));
            }
        }
        None
    }

    fn watch_control(
        &mut self,
        meaning: &Rc<Meaning>,
        control: &Control,
        warp: &Warp,
        spaces: &Spaces<'_, '_>,
    ) {
        let (shadow, number) = (&mut *self.shadow, warp.identity.number as usize);
        if let Some(trace) = &mut shadow.trace {
            trace.begin(shadow.time, meaning, warp, &[]);
        }
        let active = warp.active & warp.test(meaning.guard);
        match control {
            _ if active == 0 => {}
            Control::Barrier(_) => shadow.barriers.come(meaning.number, number, active),
            Control::Exit(condition) => {
                shadow.barriers.exit(number, active & warp.test(*condition))
            }
            Control::Branch { .. } | Control::Converge(_) => {}
            _ => drop(shadow.races.before(number, meaning, &[], &spaces.shared)),
        }
    }

    fn hang(&self, kind: Hang, members: &[Member], place: Place) -> Verdict {
        let sites = self.sites();
        let mut groups = Vec::new();
        for (warp, member) in members.iter().enumerate() {
            groups.extend(member.flow.places().map(|(number, lanes, is_waiting)| Group {
                warp: warp as u32,
                site: sites.of(Place { number, warp, lane: first(lanes) }),
                count: lanes.count_ones(),
                is_waiting,
            }));
        }
        Verdict::Found(alarm::plain(Problem::Hang { kind, groups }, place, sites).into())
    }

    /// The alarm for an access that the executor has refused.
    fn refused(&self, place: Place, cause: Cause) -> Alarm {
        let Setting { job, pointers, .. } = self.setting;
        let meaning = script::meaning_of(place.number, job.program);
        let words = meaning.as_ref().map_or(&[][..], Meaning::high_words);
        let tag = self.shadow.origins[place.warp]
            .visit_sum(words, 1 << place.lane, |tag, _| Err(tag))
            .err();
        let pointer = tag.and_then(|tag| Some(pointers.origin(tag)?.pointer.clone()));
        Alarm::Access { place, time: self.shadow.time, problem: Problem::Stopped(cause), pointer }
    }
}

/// The lane that each lane of a shuffle reads, which shows when a copy of the warp shuffles their numbers.
#[cold]
fn partners(step: &Step, warp: &Warp, spaces: &mut Spaces<'_, '_>) -> Option<Box<Row>> {
    let (value, others) = step.meaning.terms.split_first()?;
    let [Source::Register(number)] = value.words[..] else { return None };
    let mut copy = Box::new(warp.clone());
    copy.active = ALL;
    copy.set(Destination { number, is_uniform: false }, each(|lane| lane as u32));
    (step.computation)(&mut copy, spaces).ok()?;
    let partners = copy.words(*step.meaning.results.first()?).map(|lane| lane % 32);
    others.iter().all(|term| term.words != value.words).then(|| partners.into())
}

impl Observer for Checker<'_> {
    fn cluster_at(&self, position: u64) -> u64 {
        self.blocks.cluster_at(position)
    }

    fn enter(&mut self, block: [u32; 3]) {
        if self.is_shadow_in_use && self.shadow.block == block {
            return;
        }
        let known = self.resident.remove(&block);
        let is_new = known.is_none();
        if self.is_shadow_in_use || !is_new {
            let last = std::mem::replace(&mut self.shadow, known.unwrap_or_default());
            self.resident.extend(self.is_shadow_in_use.then_some((last.block, last)));
        }
        if is_new {
            let otherwise = if self.traced.is_every_block { 0 } else { Time::MAX };
            self.shadow.start(
                block,
                self.setting.job,
                self.traced.starts.get(&block).copied().unwrap_or(otherwise),
            );
        }
        self.is_shadow_in_use = true;
    }

    fn run_stretch(
        &mut self,
        start: u32,
        warp: &mut Warp,
        spaces: &mut Spaces<'_, '_>,
    ) -> Result<StretchEnd, Stop> {
        let Setting { job, checks, pointers, .. } = self.setting;
        let stretch = self.script.stretch(start, job.program, pointers).ok_or_else(|| {
            (
                start - 1,
                Cause::BadJump((start * INSTRUCTION_SIZE).into()).in_lane(first(warp.active)),
            )
        })?;
        let (count, number, began) =
            (stretch.steps.len() as u64, warp.identity.number as usize, self.shadow.time);
        self.instructions += count + 1;
        if self.instructions >= self.next_progress {
            self.next_progress += PROGRESS_STEP;
            if !(checks.progress)(self.finished_blocks, self.blocks.count()) {
                return Err((start, Cause::Interrupted.in_lane(first(warp.active))));
            }
        }
        if began >= self.shadow.trace_start && self.shadow.trace.is_none() {
            self.shadow.trace = Some(Trace::new(self.shadow.origins.len(), job.constants.clone()));
        }
        self.shadow.races.resume(number);
        let is_traced = self.shadow.trace.is_some();
        for (time, step) in (began + 1..).zip(&stretch.steps) {
            if step.is_watched | is_traced {
                self.shadow.time = time;
                self.watch(step, warp, spaces)?;
                continue;
            }
            let origins = &mut self.shadow.origins[number];
            if origins.is_touched_by(&step.rules) {
                origins.apply(
                    &step.rules,
                    &step.meaning,
                    warp.active & warp.test(step.meaning.guard),
                    warp,
                );
            }
            (step.computation)(warp, spaces).map_err(|fault| (step.meaning.number, fault))?;
        }
        self.shadow.time = began + count;
        if let Some(((_, control), meaning)) =
            stretch.control.as_ref().zip(stretch.meaning.as_ref())
        {
            self.shadow.time += 1;
            self.watch_control(meaning, control, warp, spaces);
        }
        Ok((start + count as u32, stretch.control))
    }

    fn arrive(&mut self, warp: usize, barrier: usize) {
        self.shadow.races.arrive(warp, barrier);
    }

    fn open(&mut self, barrier: usize, warps: Mask, is_for_all: bool) {
        if self.shadow.races.open(barrier, warps, is_for_all) && is_for_all {
            self.shadow.sieve.pass_barrier();
        }
        if is_for_all {
            self.shadow.barriers.open(warps);
        }
    }

    fn exit(&mut self, warp: usize) {
        self.shadow.races.exit(warp);
    }

    fn end_round(&mut self, members: &[Member], spaces: &Spaces<'_, '_>) -> Course {
        let (job, changes) = (self.setting.job, spaces.global_changes());
        // The state of a block in a cluster does not show what its neighbours will do.
        if self.blocks.cluster_size > 1 {
            return Course::GoesOn;
        }
        self.shadow.repeats.look(self.shadow.time, members, &spaces.shared, changes);
        if !self.shadow.repeats.is_stuck(changes) {
            return Course::GoesOn;
        }
        let may_wait = self.shadow.repeats.is_polling();
        let resident = self.resident.len() + 1;
        let can_start = self.finished_blocks + (resident as u64) < self.blocks.count()
            && resident < job.most_resident;
        if may_wait
            && (can_start || self.resident.values().any(|other| !other.repeats.is_stuck(changes)))
        {
            return Course::Waits;
        }
        self.hang = if may_wait { Hang::WaitsForMemory } else { Hang::EndlessLoop };
        Course::NeverEnds
    }

    fn finish(&mut self) {
        self.finished_blocks += 1;
        self.is_shadow_in_use = false;
    }

    fn stop(&mut self, members: &[Member], warp: usize, (number, fault): &Stop) {
        let (place, cause) =
            (Place { number: *number, warp, lane: fault.lane }, fault.cause.clone());
        self.verdict = match cause {
            Cause::Interrupted => return,
            Cause::Deadlock => Some(self.hang(self.hang, members, place)),
            Cause::OutOfFuel => Some(self.hang(Hang::OutOfFuel, members, place)),
            Cause::Assertion { .. } | Cause::Trap => self.judge(Alarm::Refusal(place, cause)),
            Cause::OutOfBounds(_) | Cause::ReadOnly(_) | Cause::Misaligned(_) => {
                self.judge(self.refused(place, cause))
            }
            _ => Some(Verdict::Found(
                alarm::plain(Problem::Stopped(cause), place, self.sites()).into(),
            )),
        };
    }
}
