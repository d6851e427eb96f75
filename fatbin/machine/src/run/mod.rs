//! Decides which instruction runs next: in a warp, in a block, in a cluster, and in the grid.

mod block;
mod calls;
mod cluster;
mod crew;
mod flow;
mod grid;
mod interpreter;
mod job;
mod member;
mod observer;
mod parallel;
mod printf;

pub use grid::Grid;
pub use interpreter::BLOCK_BARRIERS;
pub use job::Job;
pub use member::Member;
pub use observer::{Course, Observer, StretchEnd};

use crate::Outcome;
use crate::memory::Regions;

/// Less work than this many instructions is not worth starting threads for.
const LEAST_PARALLEL_WORK: u64 = 100_000;

impl Job<'_> {
    /// The result is always that of running the blocks in their order.
    pub fn run(&self, regions: &mut Regions<'_>) -> Outcome {
        let mut grid = Grid::new(self);
        // The first block shows how much work one is, and whether they are meant to see each other's.
        grid.run_until(1, regions);
        let work = grid.outcome.instructions.saturating_mul(self.cluster_count - grid.next_cluster);
        if work >= LEAST_PARALLEL_WORK && !grid.depends_on_order && grid.outcome.ending.is_none() {
            grid.next_cluster = parallel::run(self, grid.next_cluster, regions, &mut grid.outcome);
        }
        grid.run_until(self.cluster_count, regions);
        grid.outcome
    }
}
