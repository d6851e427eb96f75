//! Walks a recording's launches, keeping up the state that they are read against.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use serde::de::IgnoredAny;

use super::launch::TOO_SHORT;
use super::stream::Stream;
use super::{Launch, Origin, Result, State};
use crate::changes::Changes;
use crate::format::{LaunchHead, OriginRecord, kind};
use crate::records::{Allocation, Event};
use crate::{CapturedBlocks, LaunchSet};

/// The launches of a recording. It holds only the live state, however long the recording is.
pub struct Launches {
    stream: Stream,
    /// Some launches hold only their changes from an earlier one. This reads that earlier one.
    earlier: Stream,
    version: u32,
    state: State,
    /// The position and the number of the furthest launch that has been read.
    furthest: Option<(u64, u64)>,
    /// How many launches have been read, and how many the header counts.
    count: u64,
    promised: u64,
    /// What was said of the furthest launch, which may be read more than once.
    graph_kernels: Option<u64>,
    origin: Origin,
}

impl Launches {
    pub(super) fn open(path: &Path, version: u32, promised: u64) -> Result<Self> {
        Ok(Self {
            stream: Stream::open(path, 64 << 10)?,
            earlier: Stream::open(path, 2 << 10)?,
            version,
            state: State::default(),
            furthest: None,
            count: 0,
            promised,
            graph_kernels: None,
            origin: Origin::default(),
        })
    }

    /// The state at the last launch that was returned.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// The next launch in the set. While a process still writes, `None` means "none yet".
    pub fn next_in(&mut self, set: &LaunchSet) -> Result<Option<Launch>> {
        let last = set.last();
        while let Some(kind) = self.stream.next()? {
            if kind != kind::LAUNCH {
                self.apply(kind)?;
                continue;
            }
            let body = self.stream.body.first_chunk();
            let head =
                LaunchHead::decode(body.ok_or_else(|| self.stream.error("it is too short"))?);
            let is_new = self.note(head.index)?;
            if is_new {
                self.graph_kernels = self.state.graph_kernels.take();
                self.origin = std::mem::take(&mut self.state.origin);
            }
            if head.index > last {
                return self.stream.rewind().map(|()| None);
            }
            if set.contains(head.index) {
                return self.launch(head).map(Some).map_err(|cause| self.stream.error(cause));
            }
        }
        // A launch is counted after it is written, so no kill leaves fewer than the count.
        let Self { count, promised, .. } = *self;
        if count < promised && self.furthest.is_none_or(|(_, index)| index < last) {
            let cause = format!("it ends after {count} of {promised} launches; is it cut short?");
            return Err(super::error(self.stream.path(), cause));
        }
        Ok(None)
    }

    /// The kernels that a graph's launch ran, as far as they were recorded, in an order in which
    /// they can have run. The launch must be the one that was returned last. Each kernel has the
    /// launch's number, and its own snapshots if it was stepped.
    pub fn kernels_of(&self, launch: &Launch) -> Result<Vec<Launch>> {
        self.state.kernels_of(launch).map_err(|cause| self.stream.error(cause))
    }

    fn launch(&mut self, mut head: LaunchHead) -> std::result::Result<Launch, String> {
        let mut rest = Cow::Borrowed(&self.stream.body[LaunchHead::SIZE..]);
        if head.has_only_changes {
            let (stored, after) =
                rest.split_at_checked(head.arguments_size as usize).ok_or(TOO_SHORT)?;
            let mut whole = apply_changes(&mut self.earlier, head.kernel, stored)?;
            head.has_only_changes = false;
            head.arguments_size = whole.len() as u32;
            whole.extend(after);
            rest = Cow::Owned(whole);
        }
        let mut launch = Launch::decode(head, &rest, CapturedBlocks::default(), &self.state)?;
        launch.origin = self.origin.clone();
        launch.graph_kernels = self.graph_kernels;
        self.state.graphs.describe(&mut launch)?;
        Ok(launch)
    }

    /// Counts the current launch, and returns true, unless it is being read again. Numbers name
    /// files and line recordings up, so they must rise.
    fn note(&mut self, index: u64) -> Result<bool> {
        match self.furthest.replace((self.stream.position, index)) {
            Some((position, _)) if position == self.stream.position => Ok(false),
            Some((_, before)) if index <= before => {
                Err(self.stream.error(format_args!("launch {index} follows {before}")))
            }
            _ => {
                self.count += 1;
                Ok(true)
            }
        }
    }

    /// Has the launch that was just returned read again, with the fields filled in since.
    pub fn repeat(&mut self) -> Result<()> {
        self.stream.rewind()
    }

    fn apply(&mut self, kind: u32) -> Result<()> {
        let stream = &self.stream;
        // From version 2 on, a later release may add records and events without a new version.
        let allows_unknown = self.version >= 2;
        match kind {
            kind::ALLOCATE => {
                let allocation = Allocation::decode(&stream.body);
                let allocation = allocation.ok_or_else(|| stream.error("it is no allocation"))?;
                self.state.memory.insert(allocation);
            }
            kind::FREE => {
                let [id, address] = stream.words()?;
                self.state.memory.remove(address, id);
            }
            kind::BLOCK if allows_unknown => {
                let [number, address, size] = stream.words()?;
                self.state.memory.insert_block(number, address, size);
            }
            kind::BLOCK_FREE if allows_unknown => {
                let [address] = stream.words()?;
                self.state.memory.remove_block(address);
            }
            kind::ORIGIN | kind::KEPT_ORIGIN if allows_unknown => {
                let record = OriginRecord::decode(&stream.body);
                let record = record.ok_or_else(|| stream.error("it is too short"))?;
                let origin = self.state.origins.resolve(&record);
                let origin = origin.map_err(|cause| stream.error(cause))?;
                if kind == kind::ORIGIN {
                    self.state.origin = origin;
                } else {
                    self.state.graphs.keep_origin(origin);
                }
            }
            kind::GRAPH_KERNEL if allows_unknown => {
                self.state.graphs.set_kernel(&stream.body).map_err(|cause| stream.error(cause))?;
            }
            kind::EVENT => match stream.json(0) {
                Ok(event) => self.state.apply(event).map_err(|cause| stream.error(cause))?,
                Err(_) if allows_unknown && is_unknown_event(&stream.body) => {}
                Err(error) => return Err(error),
            },
            // Snapshots and operators are read by their positions.
            kind::SNAPSHOT => {}
            _ if allows_unknown => {}
            _ => return Err(stream.error(format_args!("its kind is {kind}"))),
        }
        Ok(())
    }
}

/// The arguments of a launch that is stored as changes. The launch that those name must be of the
/// same kernel, and hold its own arguments whole.
fn apply_changes(
    earlier: &mut Stream,
    kernel: Option<u32>,
    stored: &[u8],
) -> std::result::Result<Vec<u8>, String> {
    const MISMATCH: &str = "its arguments do not follow from those of the launch that it names";
    let changes = Changes::decode(stored).ok_or(TOO_SHORT)?;
    if let Err(error) = earlier.read_at(changes.base, kind::LAUNCH, "launch") {
        return Err(format!("the launch that its arguments follow from cannot be read: {error}"));
    }
    let (head, rest) = earlier.body.split_first_chunk().ok_or(MISMATCH)?;
    let head = LaunchHead::decode(head);
    let is_base = !head.has_only_changes && head.kernel == kernel;
    let base = rest.get(..head.arguments_size as usize).filter(|_| is_base);
    base.and_then(|base| changes.apply(base)).ok_or_else(|| MISMATCH.into())
}

fn is_unknown_event(body: &[u8]) -> bool {
    let Ok(object) = serde_json::from_slice::<BTreeMap<String, IgnoredAny>>(body) else {
        return false;
    };
    object.len() == 1 && object.keys().all(|key| !Event::KEYS.contains(&key.as_str()))
}
