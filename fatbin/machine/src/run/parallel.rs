//! Runs blocks on all cores, for as long as that cannot change the result.
//!
//! Each core takes blocks in their order, and keeps its writes in a draft. After a while the drafts are
//! compared. If no core wrote a byte that another touched, one core alone would have done the same, and
//! the drafts are applied. Otherwise they are dropped, and those blocks are left to be run in order.

use std::num::NonZeroUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::block::Meter;
use super::cluster::{Cluster, Progress};
use super::crew::Crew;
use super::job::Job;
use super::observer::Unobserved;
use crate::memory::{Draft, Global, Merged, Regions, Share, Spaces};
use crate::{Leeway, Outcome};

/// Drafts are applied when one takes this many bytes, which bounds the memory and the work that is lost.
const LARGEST_DRAFT: usize = 4 << 20;

/// They are applied earlier, while they and their memory are in each core's own cache, if a core has run
/// so many clusters that the wait for the others' last ones is short beside them.
const CACHED_DRAFT: usize = 512 << 10;
const MANY_CLUSTERS: u64 = 32;

/// A core takes up to this many clusters at once, since neighbours mostly use neighbouring memory.
const LONGEST_SERIES: u64 = 16;

/// Two of them share no line of the cache.
#[derive(Default)]
#[repr(align(128))]
struct Core {
    cluster: Option<Cluster>,
    draft: Draft,
}

/// The blocks that run between two comparisons of the drafts.
struct Wave {
    next_cluster: AtomicU64,
    is_over: AtomicBool,
    core_count: u64,
}

/// Gives the number of the first cluster that it has not run.
pub fn run(
    job: &Job<'_>,
    mut next_cluster: u64,
    regions: &mut Regions<'_>,
    outcome: &mut Outcome,
) -> u64 {
    let cores = job.launch.cores.or_else(|| std::thread::available_parallelism().ok());
    let threads = cores.map_or(1, NonZeroUsize::get);
    let core_count = (job.cluster_count - next_cluster).min(threads.min(job.most_resident) as u64);
    let Some(crew) = (core_count > 1).then(|| Crew::hire(threads)).flatten() else {
        return next_cluster;
    };
    let mut cores = Vec::from_iter((0..core_count).map(|_| Core::default()));
    while next_cluster < job.cluster_count {
        let wave = Wave { next_cluster: next_cluster.into(), is_over: false.into(), core_count };
        let counts = crew.share_out(cores.iter_mut(), |core| wave.work(job, core, regions));
        let Some(counts) = counts.into_iter().collect::<Option<Vec<_>>>() else { break };
        let drafts = Vec::from_iter(cores.iter().map(|core| &core.draft));
        let Some(writes) = Merged::new(&drafts) else { break };
        crew.share_out(writes.shares(regions), Share::apply);
        for (instructions, leeway) in counts {
            outcome.instructions += instructions;
            outcome.leeway |= leeway;
        }
        next_cluster = wave.next_cluster.into_inner().min(job.cluster_count);
    }
    crew.keep();
    next_cluster
}

impl Wave {
    /// The core's count of instructions and its leeway. `None` if the blocks have to be run in order.
    fn work(&self, job: &Job<'_>, core: &mut Core, regions: &Regions<'_>) -> Option<(u64, Leeway)> {
        core.draft.clear();
        let cluster = core.cluster.get_or_insert_with(|| Cluster::new(job));
        let global = Global::Drafted(regions, &mut core.draft);
        let mut spaces = Spaces::new(global, &job.constants, job.program.stack_size);
        let mut meter = Meter::default();
        let (mut done, mut room) = (0, MANY_CLUSTERS);
        while let Some(numbers) = self.take_clusters(job, room) {
            done += numbers.end - numbers.start;
            for number in numbers {
                cluster.start(job, number);
                // A fault is found again in order, so that it is always the same one.
                let progress = cluster.run(job, &mut spaces, &mut meter, &mut Unobserved);
                if !matches!(progress, Ok(Progress::Finished)) || spaces.effects.depends_on_order {
                    self.is_over.store(true, Relaxed);
                    return None;
                }
            }
            let limit = if done >= MANY_CLUSTERS { CACHED_DRAFT } else { LARGEST_DRAFT };
            let size = spaces.draft_size().max(1);
            room = done * limit.saturating_sub(size) as u64 / size as u64;
            if size >= limit {
                self.is_over.store(true, Relaxed);
            }
        }
        Some((meter.instructions, spaces.effects.leeway))
    }

    /// Towards the end of the grid or of the `room` in its draft, it takes fewer, so that all cores
    /// finish together.
    fn take_clusters(&self, job: &Job<'_>, room: u64) -> Option<std::ops::Range<u64>> {
        if self.is_over.load(Relaxed) {
            return None;
        }
        let left = job.cluster_count.saturating_sub(self.next_cluster.load(Relaxed));
        let count = (left / (4 * self.core_count)).min(room / 2).clamp(1, LONGEST_SERIES);
        let first = self.next_cluster.fetch_add(count, Relaxed);
        (first < job.cluster_count).then(|| first..job.cluster_count.min(first + count))
    }
}
