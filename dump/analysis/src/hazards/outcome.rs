//! What a search for hazards finds.

use std::rc::Rc;
use std::sync::Arc;

use fatbin_recording::LaunchId;
use fatbin_recording::format::StreamId;
use fatbin_recording::read::{Call, Launch, Origin, RecordedKernel};
use fatbin_recording::records::Allocation;

use crate::Caller;
use crate::footprint::Touch;

/// Something that a stream was given.
#[derive(Debug, Clone)]
pub struct Work {
    /// Which it is.
    pub what: What,
    /// Its stream.
    pub stream: StreamId,
    /// Whether it went into a graph, and did not run.
    pub is_captured: bool,
    /// For a graph's kernel or copy, the executable graph's number.
    pub graph: Option<u32>,
    /// For a kernel, that.
    pub kernel: Option<Arc<RecordedKernel>>,
    pub(super) origin: Origin,
}

/// A launch or another call.
#[derive(Debug, Clone, PartialEq)]
pub enum What {
    /// A kernel, or with no node a graph's copies and memsets.
    Launch(LaunchId),
    /// A copy, a memset, or an allocation or a free in a stream's order.
    Call {
        /// Its entry point.
        name: String,
        /// How many launches came before it.
        launches: u64,
    },
}

impl Work {
    pub(super) fn of_launch(launch: &Launch) -> Self {
        Self {
            what: What::Launch(launch.id()),
            stream: launch.head.stream_id(),
            is_captured: launch.head.is_captured,
            graph: launch.graph,
            kernel: launch.kernel.clone(),
            origin: launch.origin.clone(),
        }
    }

    pub(super) fn of_call(call: &Call) -> Self {
        Self {
            what: What::Call { name: call.name.clone(), launches: call.head.launches },
            stream: call.head.stream_id(),
            is_captured: call.head.is_captured,
            graph: None,
            kernel: None,
            origin: Origin { python_stack: call.stack.clone(), ..Origin::default() },
        }
    }

    /// The launch, if it is one.
    pub fn launch(&self) -> Option<LaunchId> {
        match self.what {
            What::Launch(id) => Some(id),
            What::Call { .. } => None,
        }
    }
}

/// One side of a hazard.
#[derive(Debug, Clone)]
pub struct Use {
    /// What used the memory.
    pub work: Rc<Work>,
    /// Who made that. For a graph's kernel, who captured it.
    pub caller: Caller,
    /// How it used it.
    pub touch: Rc<Touch>,
}

/// Memory that is used after its end, or by two pieces of work in no order.
#[derive(Debug, Clone)]
pub struct Hazard {
    /// The use. Of two, the one that was given to the GPU later.
    pub used: Use,
    /// What is wrong with it.
    pub problem: Problem,
    /// False if the code and the operators leave open whether the accesses happen, or meet.
    pub is_certain: bool,
    /// How often it came up, between the same kernels from the same places.
    pub count: u64,
}

/// What is wrong with a use of memory.
#[derive(Debug, Clone)]
pub enum Problem {
    /// The memory was freed.
    Stale {
        /// What has its address now.
        successor: Option<Allocation>,
    },
    /// Nothing orders it and this earlier use, and one of them writes.
    Unordered(Use),
}

/// Where a buffer began and ended, as far as the recording goes.
#[derive(Debug, Clone, Default)]
pub struct Life {
    /// Its allocation.
    pub allocated: Option<Site>,
    /// Its free.
    pub freed: Option<Site>,
}

/// A place in the program.
#[derive(Debug, Clone)]
pub struct Site {
    /// The number of the next launch that the recording has, or else how many there were.
    pub launches: u64,
    /// Its Python stack.
    pub caller: Caller,
    /// If not, the stack is that of the buffer's first use, or of what followed its free.
    pub is_exact: bool,
}

/// How much was looked at, and what could hide a hazard.
#[derive(Debug, Clone, Default)]
pub struct Coverage {
    /// Launches of kernels and graphs.
    pub launches: u64,
    /// Copies and memsets.
    pub transfers: u64,
    /// The streams that had any of those.
    pub streams: usize,
    /// Launches whose arguments or kernels are not all known, and copies whose memory is not.
    pub unknown: u64,
    /// Callbacks and waits for words or semaphores, in a program whose streams share memory. They are
    /// taken to order all that they could.
    pub signals: u64,
    /// Kernels that wait for a peer, which are passed over.
    pub collectives: u64,
}
