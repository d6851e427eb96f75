//! Runs a launch with checks that watch it, and explains the first thing that goes wrong.

// Each of these imports only from those before it.
mod blocks;
mod floats;

mod finding;
mod meaning;
mod request;

mod barriers;
mod order;
mod pointers;
mod reach;
mod repeats;
mod stores;

mod origins;
mod races;
mod sieve;
mod trace;
mod units;

mod sites;

mod history;

mod nan;

mod alarm;

mod script;
mod shadow;

mod checker;

pub use finding::{
    Checked, Finding, Group, Hang, History, Input, Maker, Number, Operation, Pointer, Problem,
    Rival, Site, Wrap,
};
pub use floats::Float;
pub use request::{Checks, Contents, Extent, Sought};

use self::blocks::Blocks;
use self::checker::{Checker, Setting, Traced, Verdict};
use self::pointers::Pointers;
use self::script::Script;
use self::shadow::Bounds;
use crate::load::Linked;
use crate::memory::{Global, Pages};
use crate::run::{Grid, Job};
use crate::{Cause, Launch};

/// A launch of more blocks than this first tries those at the corners of its grid.
const FEW_BLOCKS: u64 = 256;

/// What those may use of fuel. They may be waiting for blocks that have not run.
const FUEL_FOR_CORNERS: u64 = 1 << 24;

/// After this many passes that ended for a trace, the next traces every block.
const MOST_RESTARTS: usize = 4;

/// `checks` has the module's own memory too.
pub(crate) fn run(job: &Job<'_>, checks: &Checks<'_>, linked: &Linked) -> Checked {
    let blocks = Blocks::new(checks.blocks, job);
    if blocks.count() > FEW_BLOCKS {
        let launch = Launch { fuel: FUEL_FOR_CORNERS.min(job.launch.fuel), ..job.launch.clone() };
        let job = Job { launch: &launch, ..job.clone() };
        let (checked, depends_on_order) = run_blocks(&job, checks, linked, &blocks.corners(&job));
        let is_sure = |finding: &Finding| {
            !matches!(finding.problem, Problem::Hang { kind: Hang::OutOfFuel, .. })
        };
        let is_interrupted = checked.finding.is_none()
            && checked.outcome.ending.as_ref().is_some_and(|it| it.cause == Cause::Interrupted);
        if is_interrupted || !depends_on_order && checked.finding.as_ref().is_some_and(is_sure) {
            return checked;
        }
    }
    run_blocks(job, checks, linked, &blocks).0
}

/// Also gives whether the blocks are meant to see each other's work.
fn run_blocks(
    job: &Job<'_>,
    checks: &Checks<'_>,
    linked: &Linked,
    blocks: &Blocks,
) -> (Checked, bool) {
    let job = &Job { cluster_count: blocks.count() / blocks.cluster_size, ..job.clone() };
    let setting = Setting {
        job,
        checks,
        lines: &linked.lines,
        pointers: Pointers::new(
            checks.extents,
            &linked.variables,
            &job.program.banks,
            &job.constants,
        ),
        bounds: Bounds::new(job, &linked.variables),
    };
    let (mut script, mut traced) = (Script::default(), Traced::default());
    for passes in 1.. {
        let (mut grid, mut pages) = (Grid::new(job), Pages::new(checks.spans, checks.fetch));
        let mut checker = Checker::new(&setting, blocks, &traced, &mut script);
        grid.observe_until(job.cluster_count, Global::Paged(&mut pages), &mut checker);
        let Checker { verdict, finished_blocks, .. } = checker;
        let finding = match verdict {
            Some(Verdict::NeedsTrace(block, start)) if passes < MOST_RESTARTS => {
                traced.starts.insert(block, start);
                continue;
            }
            Some(Verdict::NeedsTrace(..)) => {
                (traced.is_every_block, traced.starts) = (true, Default::default());
                continue;
            }
            Some(Verdict::NeedsOrder) => {
                traced.follows_order = true;
                continue;
            }
            Some(Verdict::Found(finding)) => Some(*finding),
            None => None,
        };
        let changed = pages.into_changed().collect();
        return (
            Checked { outcome: grid.outcome, finding, finished_blocks, changed },
            grid.depends_on_order,
        );
    }
    unreachable!("a pass that traces every block and follows their order is the last")
}
