//! Gives one warp its turn.

use super::calls;
use super::flow::{Arrival, Company, Flow, Group, PATIENCE, Wait};
use super::job::Job;
use super::observer::Observer;
use crate::Cause;
use crate::instructions::{Barrier, Control, Gathering};
use crate::lanes::{Mask, classes, first, members};
use crate::load::INSTRUCTION_SIZE;
use crate::memory::Spaces;
use crate::outcome::{Fallible, Stop};
use crate::warp::{Condition, Warp};

/// After this many instructions a warp lets the others run, since its loop may be waiting for them.
const TURN_LENGTH: u64 = 20_000;

/// The barriers that code can name.
const NAMED_BARRIERS: usize = 16;

/// After those, each group of four warps has one of its own.
pub const BLOCK_BARRIERS: usize = NAMED_BARRIERS + 8;

pub struct Turn<'a, 'spaces, 'memory> {
    pub job: &'a Job<'a>,
    pub warp: &'a mut Warp,
    pub flow: &'a mut Flow,
    pub spaces: &'a mut Spaces<'spaces, 'memory>,
    pub instructions: u64,
}

impl Turn<'_, '_, '_> {
    /// Runs the warp's groups until all of them wait, or it is time for another warp.
    pub fn take<O: Observer>(&mut self, observer: &mut O) -> Result<(), Stop> {
        self.spaces.effects.is_polling = false;
        while !self.is_over()
            && let Some(mut group) = self.flow.take_runnable()
        {
            match O::IS_WATCHING {
                true => self.advance_observed(&mut group, observer)?,
                false => self.advance(&mut group)?,
            }
            self.flow.put_back(group);
            self.flow.release(self.warp);
        }
        Ok(())
    }

    #[inline(always)]
    fn is_over(&self) -> bool {
        self.instructions >= TURN_LENGTH || self.spaces.effects.is_polling
    }

    /// Runs one group until it waits or exits, or the turn is over.
    fn advance(&mut self, group: &mut Group) -> Result<(), Stop> {
        while group.lanes != 0 && group.wait == Wait::Nothing && !self.is_over() {
            let start = group.next;
            let stretch = self.job.program.stretch(start).ok_or_else(|| {
                let past_the_end = Cause::BadJump((start * INSTRUCTION_SIZE).into());
                (start - 1, past_the_end.in_lane(first(group.lanes)))
            })?;
            let (warp, spaces) = (&mut *self.warp, &mut *self.spaces);
            warp.active = group.lanes;
            for (number, computation) in &stretch.computations {
                computation(warp, spaces).map_err(|fault| (*number, fault))?;
            }
            self.end_stretch(group, stretch.end, stretch.control.as_ref())?;
        }
        Ok(())
    }

    /// The same, with an observer that runs the computations.
    fn advance_observed(
        &mut self,
        group: &mut Group,
        observer: &mut impl Observer,
    ) -> Result<(), Stop> {
        while group.lanes != 0 && group.wait == Wait::Nothing && !self.is_over() {
            self.warp.active = group.lanes;
            let (end, control) = observer.run_stretch(group.next, self.warp, self.spaces)?;
            self.end_stretch(group, end, control.as_ref())?;
        }
        Ok(())
    }

    /// Moves a group past the computations before `end`, and runs the instruction there if there is one.
    #[inline(always)]
    fn end_stretch(
        &mut self,
        group: &mut Group,
        end: u32,
        control: Option<&(Condition, Control)>,
    ) -> Result<(), Stop> {
        let next = end + u32::from(control.is_some());
        self.instructions += u64::from(next - group.next);
        group.next = next;
        if let Some((guard, control)) = control {
            self.warp.active &= self.warp.test(*guard);
            if self.warp.active != 0 {
                self.control(group, control).map_err(|fault| (end, fault))?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn control(&mut self, group: &mut Group, control: &Control) -> Fallible {
        let active = self.warp.active;
        match *control {
            Control::Branch { condition, is_for_all, target } => {
                let taken = active & self.warp.test(condition);
                if taken != 0 {
                    self.jump(group, if is_for_all { group.lanes } else { taken }, target)?;
                }
            }
            Control::BranchOnDivergence { mask, is_present, goes_if_missing, target } => {
                let expected = self.warp.integers(mask)[first(active)] & self.flow.live;
                if (expected & !(active & self.warp.test(is_present)) != 0) == goes_if_missing {
                    self.jump(group, active, target)?;
                }
            }
            Control::Jump { condition, offset, base } => {
                for (offset, lanes) in
                    classes(active & self.warp.test(condition), self.warp.pairs(offset))
                {
                    self.call_or_jump(group, lanes, base.wrapping_add(offset))?;
                }
            }
            Control::Exit(condition) => {
                let leaving = active & self.warp.test(condition);
                group.lanes &= !leaving;
                self.flow.live &= !leaving;
            }
            Control::Converge(barrier) => {
                if self.is_any_elsewhere(self.warp.convergence[usize::from(barrier)][first(active)])
                {
                    self.flow.send(group, active, group.next, Wait::Convergence(barrier));
                }
            }
            Control::Gather(mask, gathering) => {
                self.gather(group, self.warp.integers(mask), gathering)?
            }
            Control::EndCollective => {
                for (next, lanes) in classes(active, self.flow.resumes_at) {
                    self.jump(group, lanes, (next * INSTRUCTION_SIZE).into())?;
                }
            }
            Control::Barrier(barrier) => self.arrive(group, barrier),
            Control::WarpgroupBarrier => {
                let number = NAMED_BARRIERS + self.warp.identity.number as usize / 4;
                let arrival = Arrival { number, threads: 128, waits: true, vote: None };
                self.flow.send(group, active, group.next, Wait::Barrier(arrival));
            }
            Control::ArriveAtCluster => self.flow.at_cluster_barrier |= active,
            Control::WaitForCluster if self.flow.at_cluster_barrier & active == 0 => {}
            Control::WaitForCluster => self.flow.send(group, active, group.next, Wait::Cluster),
            Control::Yield => {
                group.yields = (group.yields + 1).min(PATIENCE + 1);
                self.spaces.effects.is_polling = true;
            }
            Control::Trap => return Err(Cause::Trap.in_lane(first(active))),
            Control::Unsupported => return Err(Cause::Unsupported.in_lane(first(active))),
        }
        Ok(())
    }

    fn is_any_elsewhere(&self, lanes: Mask) -> bool {
        lanes & self.flow.live & !self.warp.active != 0
    }

    #[inline(always)]
    fn number_at(&self, address: u64, lanes: Mask) -> Fallible<u32> {
        self.job
            .program
            .number_at(address)
            .ok_or_else(|| Cause::BadJump(address).in_lane(first(lanes)))
    }

    #[inline(always)]
    fn jump(&mut self, group: &mut Group, lanes: Mask, address: u64) -> Fallible {
        let next = self.number_at(address, lanes)?;
        self.flow.send(group, lanes, next, Wait::Nothing);
        Ok(())
    }

    fn call_or_jump(&mut self, group: &mut Group, lanes: Mask, address: u64) -> Fallible {
        match self.job.externals.get(&address) {
            Some(name) => {
                members(lanes).try_for_each(|lane| calls::call(name, lane, self.warp, self.spaces))
            }
            None => self.jump(group, lanes, address),
        }
    }

    fn gather(
        &mut self,
        group: &mut Group,
        masks: crate::lanes::Row,
        gathering: Gathering,
    ) -> Fallible {
        let active = self.warp.active;
        let company = match gathering {
            Gathering::Plain
                if !self.is_any_elsewhere(masks.iter().fold(0, |all, mask| all | mask)) =>
            {
                return Ok(());
            }
            Gathering::Plain => Company::Any,
            Gathering::Exclusive => Company::SameMask,
            Gathering::Collective { target } => {
                let target = self.number_at(target, active)?;
                members(active).for_each(|lane| self.flow.resumes_at[lane] = target);
                Company::Collective
            }
        };
        members(active).for_each(|lane| self.flow.awaited[lane] = masks[lane]);
        self.flow.send(group, active, group.next, Wait::Lanes(company));
        Ok(())
    }

    fn arrive(&mut self, group: &mut Group, barrier: Barrier) {
        let Barrier { number, threads, is_packed, waits, vote } = barrier;
        let warp = &*self.warp;
        if let Some((_, condition)) = vote {
            self.flow.votes |= warp.active & warp.test(condition);
        }
        let arrival = Arrival {
            number: warp.word(&number) as usize % NAMED_BARRIERS,
            threads: if is_packed { warp.word(&threads) >> 16 } else { warp.word(&threads) },
            waits,
            vote: vote.map(|(vote, _)| vote),
        };
        self.flow.send(group, warp.active, group.next, Wait::Barrier(arrival));
    }
}
