//! The NVTX ranges and the operators that are open now.
//!
//! Each is written only when a launch is recorded inside it, so those of other work cost no space.

use std::collections::BTreeMap;
use std::time::Instant;

use fatbin_recording::records::Tensor;
use fatbin_recording::write::OperatorSlot;
use foldhash::{HashMap, HashSet};
use serde::Deserialize;

/// A program that never closes its ranges or operators has the oldest forgotten past this many.
const MAX_OPEN: usize = 1024;

#[derive(Default)]
pub struct Annotations {
    /// By thread, outermost first. A thread with none open has no entry.
    pushed: HashMap<u32, Vec<OpenRange>>,
    /// The ranges that belong to no thread, by the identifier that the program was given.
    started: BTreeMap<u64, OpenRange>,
    start_count: u64,
    /// How many open ranges `--nvtx` matches.
    matching: usize,
    /// How many ranges have a record.
    pub range_count: u32,
    registered: HashSet<&'static String>,
    /// By thread, outermost first.
    operators: HashMap<u32, Vec<OpenOperator>>,
}

pub struct OpenRange {
    /// Each NVTX domain has its own stack of ranges.
    pub domain: usize,
    pub name: String,
    pub start: Instant,
    /// Whether `--nvtx` matches it.
    pub is_match: bool,
    /// The number of its record, once it has one.
    pub number: Option<u32>,
}

/// What a framework says of an operator as it begins.
#[derive(Deserialize)]
pub struct Announcement {
    pub name: String,
    #[serde(default)]
    pub tensors: Vec<Tensor>,
    /// From `fatbin_dump_stack`.
    pub forward_stack: Option<i64>,
}

pub enum OpenOperator {
    /// An announcement as the framework wrote it. It is not even parsed unless a launch is recorded.
    Json(Vec<u8>),
    Announced(Announcement),
    Written {
        slot: OperatorSlot,
        forward_stack: Option<u32>,
    },
    /// It was malformed, or could not be written.
    Ignored,
}

impl Annotations {
    pub fn has_matching_range(&self) -> bool {
        self.matching > 0
    }

    /// Keeps a name for good, since NVTX has no call that frees one.
    pub fn register(&mut self, name: String) -> &'static String {
        if let Some(known) = self.registered.get(&name) {
            return known;
        }
        let kept = Box::leak(Box::new(name));
        self.registered.insert(kept);
        kept
    }

    pub fn push_range(&mut self, thread: u32, range: OpenRange) {
        self.matching += usize::from(range.is_match);
        let ranges = self.pushed.entry(thread).or_default();
        ranges.push(range);
        if ranges.len() > MAX_OPEN {
            self.matching -= usize::from(ranges.remove(0).is_match);
        }
    }

    pub fn pop_range(&mut self, thread: u32, domain: usize) -> Option<OpenRange> {
        let ranges = self.pushed.get_mut(&thread)?;
        let range = ranges.remove(ranges.iter().rposition(|range| range.domain == domain)?);
        if ranges.is_empty() {
            self.pushed.remove(&thread);
        }
        self.matching -= usize::from(range.is_match);
        Some(range)
    }

    /// Returns the range's identifier, which is never 0.
    pub fn start_range(&mut self, range: OpenRange) -> u64 {
        self.matching += usize::from(range.is_match);
        self.start_count += 1;
        self.started.insert(self.start_count, range);
        if self.started.len() > MAX_OPEN
            && let Some((_, oldest)) = self.started.pop_first()
        {
            self.matching -= usize::from(oldest.is_match);
        }
        self.start_count
    }

    pub fn end_range(&mut self, id: u64) -> Option<OpenRange> {
        let range = self.started.remove(&id)?;
        self.matching -= usize::from(range.is_match);
        Some(range)
    }

    /// The ranges around a thread's launch, oldest first, each with the thread that it belongs to.
    pub fn ranges_around(&mut self, thread: u32) -> Vec<(&mut OpenRange, Option<u32>)> {
        let started = self.started.values_mut().map(|range| (range, None));
        let pushed = self.pushed.get_mut(&thread).into_iter().flatten();
        let mut ranges: Vec<_> = started.chain(pushed.map(|range| (range, Some(thread)))).collect();
        ranges.sort_by_key(|(range, _)| range.start);
        ranges
    }

    pub fn begin_operator(&mut self, thread: u32, operator: OpenOperator) {
        let operators = self.operators.entry(thread).or_default();
        if operators.len() >= MAX_OPEN {
            operators.remove(0);
        }
        operators.push(operator);
    }

    pub fn innermost_operator(&mut self, thread: u32) -> Option<&mut OpenOperator> {
        self.operators.get_mut(&thread)?.last_mut()
    }

    pub fn end_operator(&mut self, thread: u32) -> Option<OpenOperator> {
        let operators = self.operators.get_mut(&thread)?;
        let ended = operators.pop();
        if operators.is_empty() {
            self.operators.remove(&thread);
        }
        ended
    }
}
