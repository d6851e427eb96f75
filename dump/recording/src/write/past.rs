//! Makes the past of `--last`: those records of the dropped segments that later launches still need.
//!
//! It goes by the records alone, so whatever a reader would have known of them, it still does.

use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::io;
use std::path::Path;

use foldhash::{HashMap, HashSet};
use memmap2::MmapOptions;

use super::OwnFile;
use crate::format::segments::{self, Dropped, FIRST_SEGMENT, PAST_FILE};
use crate::format::{
    Action, CallHead, EVENTS_FILE, GraphKernelHead, OriginRecord, RECORD_HEAD_SIZE, VERSION, kind,
};
use crate::records::{Allocation, Event, MemoryKind};
use crate::{BlockChange, Memory};

/// So many of the latest operators are kept, since their launches may go on in the next segment.
const OPEN_OPERATORS: usize = 64;
/// A program encodes a tensor map for each launch, and never ends one.
const TENSOR_MAPS: usize = 8 << 10;
/// So many of the latest frees are kept, since later launches may still point there.
const FREES: usize = 1024;

/// The events that are most of a past, and that nothing ends. They need not be parsed.
const DEFINITIONS: [&[u8]; 3] = [br#"{"kernel""#, br#"{"frame""#, br#"{"stack""#];

/// What a record describes, if a later one can replace or end that.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    Graph { number: u32, node: Option<u32> },
    GraphPool(u64),
    Limit(u64, i32),
    Range(u32),
    Step,
    Stream(u64),
    Texture(u64, bool),
    Wait(u32),
}

#[derive(Clone, Copy)]
struct Record<'a> {
    kind: u32,
    body: &'a [u8],
}

#[derive(Default)]
struct Past<'a> {
    launches: u64,
    /// In their order, with gaps for those that have ended.
    kept: Vec<Option<Record<'a>>>,
    subjects: BTreeMap<Subject, usize>,
    tensor_maps: VecDeque<usize>,
    memory: Memory,
    /// What was freed last at each address.
    graves: Memory,
    /// The record of each allocation, live or not.
    allocations: HashMap<u64, Record<'a>>,
    frees: Vec<(Allocation, Record<'a>)>,
    /// Operators and their results, by their first positions.
    operators: BTreeMap<u64, Record<'a>>,
    /// The operators and ranges that a graph's kernels name.
    named_operators: Vec<u64>,
    named_ranges: HashSet<u32>,
    /// Of a launch that is in the next segment.
    origin: Option<Record<'a>>,
}

/// Writes the past that ends with this segment, and gives its size.
pub(super) fn absorb(folder: &Path, segment: u32) -> io::Result<u64> {
    let path = |name, segment| folder.join(segments::file_name(name, segment));
    let map = |name| {
        // SAFETY: The file is ours, and complete but for fields that are not read here.
        unsafe { MmapOptions::new().populate().map(&File::open(path(name, segment))?) }
    };
    let earlier = (segment > FIRST_SEGMENT).then(|| map(PAST_FILE)).transpose()?;
    let later = map(EVENTS_FILE)?;

    let mut past = Past::default();
    let mut earlier = records(earlier.as_deref().unwrap_or_default());
    if let Some((_, first)) = earlier.next() {
        let dropped: Dropped = serde_json::from_slice(first.body)?;
        past.launches = dropped.launches;
        let positions = dropped.moved.iter().map(|&(position, _)| position);
        past.operators.extend(positions.zip(earlier.by_ref().map(|(_, record)| record)));
        earlier.for_each(|(_, record)| _ = past.add(0, record));
    }
    for (offset, record) in records(&later) {
        past.add(segments::join(segment, offset as u64), record);
    }

    // Under its final name, a past is always whole.
    let partial = folder.join(PAST_FILE);
    let mut file = OwnFile::create(&partial)?;
    file.append(&past.encode()?.each_ref().map(Vec::as_slice))?;
    std::fs::rename(partial, path(PAST_FILE, segment + 1))?;
    Ok(file.length())
}

fn records(bytes: &[u8]) -> impl Iterator<Item = (usize, Record<'_>)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let offset = next;
        let [head] = words(bytes.get(offset..)?)?;
        let length = head as u32 as usize;
        let body = bytes.get(offset + RECORD_HEAD_SIZE..offset + length)?;
        next += length.next_multiple_of(8);
        Some((offset, Record { kind: (head >> 32) as u32, body }))
    })
}

fn words<const N: usize>(body: &[u8]) -> Option<[u64; N]> {
    Some(body.as_chunks().0.first_chunk()?.map(u64::from_le_bytes))
}

fn append(to: &mut Vec<u8>, Record { kind, body }: Record<'_>) {
    let length = (RECORD_HEAD_SIZE + body.len()) as u32;
    to.extend([length, kind].map(u32::to_le_bytes).as_flattened());
    to.extend(body);
    to.resize(to.len().next_multiple_of(8), 0);
}

impl<'a> Past<'a> {
    /// `None` for a record that is damaged, and so left out.
    #[inline]
    fn add(&mut self, position: u64, record: Record<'a>) -> Option<()> {
        match record.kind {
            kind::LAUNCH => {
                self.launches += 1;
                self.origin = None;
            }
            kind::ORIGIN => self.origin = Some(record),
            kind::ALLOCATE => {
                let allocation = Allocation::decode(record.body)?;
                self.memory.insert(allocation);
                self.allocations.insert(allocation.id, record);
            }
            kind::FREE => {
                let [id, address] = words(record.body)?;
                self.memory.remove(address, id);
                let freed = Allocation::decode(self.allocations.get(&id)?.body)?;
                self.graves.insert(freed);
                self.frees.push((freed, record));
                if freed.kind == MemoryKind::Device {
                    self.end(Subject::GraphPool(address));
                }
            }
            kind::BLOCK => {
                let [number, address, size] = words(record.body)?;
                self.memory.insert_block(number, address, size);
            }
            kind::BLOCK_FREE => self.memory.remove_block(words::<1>(record.body)?[0]),
            kind::OPERATOR | kind::OUTPUTS => _ = self.operators.insert(position, record),
            kind::KEPT_ORIGIN => {
                let origin = OriginRecord::decode(record.body, VERSION)?;
                self.named_operators.push(origin.operator);
                self.named_ranges.extend(origin.ranges);
                self.kept.push(Some(record));
            }
            kind::GRAPH_KERNEL => {
                let (place, _) = GraphKernelHead::decode(record.body)?;
                self.set(Subject::Graph { number: place.graph, node: Some(place.node) }, record);
            }
            kind::CALL => self.add_call(&CallHead::decode(record.body)?.0, record),
            kind::RETURN => self.end(Subject::Wait(words::<1>(record.body)?[0] as u32)),
            kind::EVENT if DEFINITIONS.iter().any(|start| record.body.starts_with(start)) => {
                self.kept.push(Some(record));
            }
            kind::EVENT => self.add_event(serde_json::from_slice(record.body).ok()?, record),
            _ => {}
        }
        Some(())
    }

    fn add_call(&mut self, head: &CallHead, record: Record<'a>) {
        match head.action {
            Action::CreateStream | Action::CreateBlockingStream => {
                self.set(Subject::Stream(head.stream), record);
            }
            Action::DestroyStream => self.end(Subject::Stream(head.stream)),
            _ if head.result.is_none() => self.set(Subject::Wait(head.thread), record),
            _ => {}
        }
    }

    fn add_event(&mut self, event: Event, record: Record<'a>) {
        match event {
            Event::Graph(graph) => {
                // It must stay ahead of its kernels.
                let subject = Subject::Graph { number: graph.number, node: None };
                match self.subjects.get(&subject) {
                    Some(&place) => self.kept[place] = Some(record),
                    None => self.set(subject, record),
                }
            }
            Event::GraphEnd(number) => {
                let [first, last] =
                    [None, Some(u32::MAX)].map(|node| Subject::Graph { number, node });
                for (_, place) in self.subjects.extract_if(first..=last, |_, _| true) {
                    self.kept[place] = None;
                }
            }
            Event::GraphPool { address, .. } => self.set(Subject::GraphPool(address), record),
            Event::Limit { context, limit, .. } => self.set(Subject::Limit(context, limit), record),
            Event::Range { number, .. } => self.set(Subject::Range(number), record),
            Event::RangeEnd { number, .. } if !self.named_ranges.contains(&number) => {
                self.end(Subject::Range(number));
            }
            Event::Texture { handle, is_surface, is_live: true } => {
                self.set(Subject::Texture(handle, is_surface), record);
            }
            Event::Texture { handle, is_surface, .. } => {
                self.end(Subject::Texture(handle, is_surface));
            }
            Event::Step(_) => self.set(Subject::Step, record),
            Event::TensorMap(_) => {
                self.tensor_maps.push_back(self.kept.len());
                self.kept.push(Some(record));
            }
            _ => self.kept.push(Some(record)),
        }
    }

    fn set(&mut self, subject: Subject, record: Record<'a>) {
        self.end(subject);
        self.subjects.insert(subject, self.kept.len());
        self.kept.push(Some(record));
    }

    fn end(&mut self, subject: Subject) {
        if let Some(place) = self.subjects.remove(&subject) {
            self.kept[place] = None;
        }
    }

    /// The first record, and all the others.
    fn encode(mut self) -> io::Result<[Vec<u8>; 2]> {
        let mut bytes = Vec::new();
        let moved = self.append_operators(&mut bytes);
        self.append_frees(&mut bytes);
        for &place in self.tensor_maps.iter().rev().skip(TENSOR_MAPS) {
            self.kept[place] = None;
        }
        self.kept.iter().flatten().for_each(|&record| append(&mut bytes, record));
        for allocation in self.memory.overlapping(0, u64::MAX) {
            append(&mut bytes, self.allocations[&allocation.id]);
        }
        self.memory.block_changes_since(&Memory::default(), |change| {
            let (kind, words) = match &change {
                BlockChange::Begin(it) => (kind::BLOCK, vec![it.id, it.address, it.size]),
                BlockChange::End(address) => (kind::BLOCK_FREE, vec![*address]),
            };
            let body = Vec::from_iter(words.into_iter().flat_map(u64::to_le_bytes));
            append(&mut bytes, Record { kind, body: &body });
        });
        self.origin.into_iter().for_each(|record| append(&mut bytes, record));

        let mut first = Vec::new();
        let body = serde_json::to_vec(&Dropped { launches: self.launches, moved })?;
        append(&mut first, Record { kind: kind::DROPPED, body: &body });
        Ok([first, bytes])
    }

    /// Appends the latest frees, each after its allocation. They must precede the other records, or a
    /// reader would take them to end what has those addresses now.
    fn append_frees(&self, to: &mut Vec<u8>) {
        let is_last_there = |(freed, _): &&(Allocation, _)| {
            self.graves.find(freed.address).is_some_and(|grave| grave.id == freed.id)
        };
        let latest = Vec::from_iter(self.frees.iter().rev().filter(is_last_there).take(FREES));
        for (freed, record) in latest.into_iter().rev() {
            append(to, self.allocations[&freed.id]);
            append(to, *record);
        }
    }

    /// Gives the old position and the offset of each record.
    fn append_operators(&self, to: &mut Vec<u8>) -> Vec<(u64, u64)> {
        let is_operator = |position: &&u64| {
            self.operators.get(position).is_some_and(|record| record.kind == kind::OPERATOR)
        };
        let latest = self.operators.keys().rev().filter(is_operator).take(OPEN_OPERATORS);
        let mut wanted = BTreeMap::new();
        for &position in latest.chain(self.named_operators.iter().filter(is_operator)) {
            let [outputs] = words(self.operators[&position].body).unwrap_or_default();
            wanted
                .extend([position, outputs].iter().flat_map(|it| self.operators.get_key_value(it)));
        }
        let mut moved = Vec::new();
        for (&position, &record) in wanted {
            moved.push((position, to.len() as u64));
            append(to, record);
        }
        moved
    }
}
