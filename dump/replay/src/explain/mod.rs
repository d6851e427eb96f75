//! Runs recorded launches on the CPU with every check, and says what goes wrong inside them.

mod holders;
mod launch;
mod memory;
mod outcome;
mod writers;

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use fatbin_analysis::footprint::{ElementTypes, Footprint, GivenTypes};
use fatbin_analysis::launch::{Reader, Types};
use fatbin_analysis::step::Step;
use fatbin_analysis::{Finding, Limit};
use fatbin_recording::LaunchSet;
use fatbin_recording::read::Recording;

pub use self::holders::{Holder, extents_of_tensors};
pub use self::outcome::{Explanation, Outcome, Run};
pub use self::writers::Writer;
use self::writers::Writers;
use crate::cpu::Modules;
use crate::error::{Error, Stop};
use crate::images::Images;
use crate::plan::Plan;

/// What to run, and what to look for.
#[derive(Default)]
pub struct Options {
    /// The launches.
    pub launches: LaunchSet,
    /// If set, only the blocks of these numbers are run.
    pub blocks: Option<Vec<RangeInclusive<u64>>>,
    /// Whether an infinity that is stored counts as a NaN does.
    pub includes_infinities: bool,
    /// The element types that the user has given.
    pub dtypes: GivenTypes,
    /// What compiles PTX, in place of the `ptxas` on the path.
    pub ptxas: Option<PathBuf>,
    /// PTX, a cubin or a fatbin to use in place of the recorded modules.
    pub module: Option<PathBuf>,
}

/// Is told now and then how many of a long launch's blocks have finished, and of how many. False ends
/// the search.
pub type Progress<'a> = &'a dyn Fn(u64, u64) -> bool;

/// Goes through the launches of a recording. It goes on past an error that spoils only one.
pub struct Search<'a> {
    reader: Reader<'a>,
    options: &'a Options,
    types: ElementTypes<'a>,
    modules: Modules<'a>,
    writers: Writers<'a>,
    /// The rest of the launch that was read last.
    waiting: VecDeque<Step>,
    is_over: bool,
}

impl<'a> Search<'a> {
    /// A search from the start of a recording that has the bytes of its buffers.
    pub fn new(
        recording: &'a Recording,
        types: Types<'a>,
        options: &'a Options,
    ) -> Result<Self, Error> {
        Ok(Self {
            writers: Writers::new(recording, &types),
            reader: Reader::new(recording, types),
            options,
            types: ElementTypes::new(recording, Some(&options.dtypes)),
            modules: Modules::new(
                Images::new(options.module.as_deref())?,
                options.ptxas.as_deref(),
            ),
            waiting: VecDeque::new(),
            is_over: false,
        })
    }

    /// Runs the next launch. `None` when there is no other.
    pub fn next(&mut self, progress: Progress<'_>) -> Result<Option<Finding<Outcome>>, Error> {
        let step = self.next_step().inspect_err(|_| self.is_over = true)?;
        let Some(step) = step else { return Ok(None) };
        let outcome = match self.run(&step, progress) {
            Ok(Some(run)) => Outcome::Ran(run.into()),
            Ok(None) => return Ok(None),
            Err(Stop::Limit(limit)) => Outcome::Skipped(limit),
            Err(Stop::Error(error)) => return Err(Error::InLaunch(step.id, error.into())),
            Err(Stop::Failure(_)) => unreachable!("no driver is called"),
        };
        Ok(Some(step.finding(&self.reader, outcome)?))
    }

    fn next_step(&mut self) -> Result<Option<Step>, Error> {
        let set = &self.options.launches;
        while !self.is_over {
            match self.waiting.pop_front() {
                Some(step) if step.only_copies() => {}
                Some(step) => return Ok(Some(step)),
                None => match self.reader.next_in(set)? {
                    Some(launch) => self.waiting = Step::all_of(&self.reader, launch, set)?.into(),
                    None => self.is_over = true,
                },
            }
        }
        Ok(None)
    }

    fn run(&mut self, step: &Step, progress: Progress<'_>) -> Result<Option<Run>, Stop> {
        let footprint = Footprint::new(&self.reader, step, &self.types)?;
        let plan = Plan::new(&self.reader, &footprint)?;
        if plan.kernel.record.waits_for_peer() {
            return Err(Limit::WaitsForPeer.into());
        }
        launch::run(&plan, &mut self.modules, &mut self.writers, self.options, progress)
    }
}
