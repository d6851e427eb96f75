//! The NVTX ranges and the operators that are open now.
//!
//! Each is written only when a launch is recorded inside it, so those of other work cost no space.

use std::collections::BTreeMap;
use std::time::Instant;

use fatbin_recording::records::Tensor;
use fatbin_recording::write::OperatorSlot;
use foldhash::{HashMap, HashSet};
use serde::Deserialize;

/// A program that never closes its ranges or operators has some forgotten past this many.
const MAX_OPEN: usize = 128;
/// A launch lists at most this many of its outermost ranges, and as many of its innermost.
const LISTED: usize = 16;

#[derive(Default)]
pub struct Annotations {
    /// By thread. A thread with none open has no entry.
    pushed: HashMap<u32, Pushed>,
    /// The ranges that belong to no thread, by the identifier that the program was given.
    started: BTreeMap<u64, OpenRange>,
    start_count: u64,
    /// How many open ranges `--nvtx` matches.
    matching: usize,
    /// How many ranges have a record.
    pub range_count: u32,
    registered: HashSet<&'static String>,
    /// By thread, outermost first. Each has how many of PyTorch's own were open around it.
    operators: HashMap<u32, Vec<(OpenOperator, usize)>>,
    #[cfg(unix)]
    pub steps: super::steps::Steps,
}

/// The ranges of one thread, outermost first.
#[derive(Default)]
struct Pushed {
    ranges: Vec<OpenRange>,
    /// How many were forgotten after the outer half of those, and how many of them `--nvtx` matches.
    /// They still take their pops, so the outer ones end when they should.
    forgotten: usize,
    forgotten_matches: usize,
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
    Written {
        slot: OperatorSlot,
        forward_stack: Option<u32>,
    },
    /// It was malformed, or could not be written.
    Ignored,
}

impl Annotations {
    pub fn has_ranges(&self) -> bool {
        !(self.pushed.is_empty() && self.started.is_empty())
    }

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

    /// Returns whether so many are open that a launch does not list them all.
    pub fn push_range(&mut self, thread: u32, range: OpenRange) -> bool {
        self.matching += usize::from(range.is_match);
        let pushed = self.pushed.entry(thread).or_default();
        pushed.ranges.push(range);
        if pushed.ranges.len() > MAX_OPEN {
            pushed.forgotten += 1;
            pushed.forgotten_matches += usize::from(pushed.ranges.remove(MAX_OPEN / 2).is_match);
        }
        pushed.ranges.len() > 2 * LISTED
    }

    pub fn pop_range(&mut self, thread: u32, domain: usize) -> Option<OpenRange> {
        let pushed = self.pushed.get_mut(&thread)?;
        let position = pushed.ranges.iter().rposition(|range| range.domain == domain)?;
        if position < MAX_OPEN / 2 && pushed.forgotten > 0 {
            pushed.forgotten -= 1;
            if pushed.forgotten_matches > pushed.forgotten {
                pushed.forgotten_matches -= 1;
                self.matching -= 1;
            }
            return None;
        }
        let range = pushed.ranges.remove(position);
        if pushed.ranges.is_empty() {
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
        // Only the identifier of a range that `--nvtx` matches is worth keeping at any price.
        if self.started.len() > MAX_OPEN {
            let mut middle = self.started.iter().skip(LISTED).take(MAX_OPEN - 2 * LISTED);
            if let Some((&id, _)) = middle.find(|(_, range)| !range.is_match) {
                self.started.remove(&id);
            }
        }
        self.start_count
    }

    pub fn end_range(&mut self, id: u64) -> Option<OpenRange> {
        let range = self.started.remove(&id)?;
        self.matching -= usize::from(range.is_match);
        Some(range)
    }

    /// The thread that a backward pass is run for: the one that ran the forward operator, if that is
    /// known, or else the only other one that has ranges open.
    pub fn served_by(&self, helper: u32, forward_thread: Option<u32>) -> Option<u32> {
        let mut others = self.pushed.keys().copied().filter(|&thread| thread != helper);
        let only = others.next().filter(|_| others.next().is_none());
        forward_thread
            .filter(|thread| *thread != helper && self.pushed.contains_key(thread))
            .or(only)
    }

    /// The ranges around a launch, oldest first, each with the thread that it belongs to. They are
    /// those of its thread, and of one that it works for.
    pub fn ranges_around(
        &mut self,
        own: u32,
        served: Option<u32>,
    ) -> Vec<(&mut OpenRange, Option<u32>)> {
        let started = both_ends(self.started.values_mut()).into_iter().map(|range| (range, None));
        let threads = self
            .pushed
            .iter_mut()
            .filter(|(thread, _)| [Some(own), served].contains(&Some(**thread)));
        let pushed = threads.flat_map(|(&thread, pushed)| {
            both_ends(pushed.ranges.iter_mut()).into_iter().map(move |range| (range, Some(thread)))
        });
        let mut ranges: Vec<_> = started.chain(pushed).collect();
        ranges.sort_by_key(|(range, _)| range.start);
        ranges
    }

    pub fn begin_operator(&mut self, thread: u32, operator: OpenOperator, depth: usize) {
        let operators = self.operators.entry(thread).or_default();
        if operators.len() >= MAX_OPEN {
            operators.remove(0);
        }
        operators.push((operator, depth));
    }

    pub fn innermost_operator(&mut self, thread: u32) -> Option<&mut (OpenOperator, usize)> {
        self.operators.get_mut(&thread)?.last_mut()
    }

    pub fn end_operator(&mut self, thread: u32) -> Option<OpenOperator> {
        let operators = self.operators.get_mut(&thread)?;
        let ended = operators.pop().map(|(operator, _)| operator);
        if operators.is_empty() {
            self.operators.remove(&thread);
        }
        ended
    }
}

fn both_ends<T>(mut items: impl DoubleEndedIterator<Item = T>) -> Vec<T> {
    let mut ends: Vec<_> = items.by_ref().take(LISTED).collect();
    let outer = ends.len();
    ends.extend(items.rev().take(LISTED));
    ends[outer..].reverse();
    ends
}
