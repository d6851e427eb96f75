//! Walks a recording's launches, keeping up the state that they are read against.

use std::sync::Arc;

use super::stream::Stream;
use super::{RecordedKernel, Result, State};
use crate::format::{LAUNCH_APIS, LaunchHead, kind};
use crate::records::Allocation;
use crate::{LaunchSet, Pointer};

/// One launch.
#[derive(Debug, Clone)]
pub struct Launch {
    /// Its numbers.
    pub head: LaunchHead,
    /// `None` for the launch of a graph.
    pub kernel: Option<Arc<RecordedKernel>>,
    /// `None` if they could not be read.
    pub arguments: Option<Vec<Argument>>,
    /// The identifier and value of each attribute of `cuLaunchKernelEx`.
    pub attributes: Vec<(u32, Vec<u8>)>,
    /// For the launch of a graph, how many kernels it holds.
    pub graph_kernels: Option<u64>,
    /// What the interposer had to say.
    pub notes: Vec<String>,
    /// Inputs that no recording can hold.
    pub gaps: Vec<String>,
}

/// One argument of a launch.
#[derive(Debug, Clone)]
pub struct Argument {
    /// Its value.
    pub bytes: Vec<u8>,
    /// The pointers in it.
    pub pointers: Vec<Pointer>,
}

impl Launch {
    /// The name of the call that made it.
    pub fn api(&self) -> &'static str {
        LAUNCH_APIS.get(usize::from(self.head.api)).unwrap_or(&"unknown")
    }

    /// Its kernel's symbol name.
    pub fn name(&self) -> Option<&str> {
        self.kernel.as_ref()?.record.name.as_deref()
    }

    /// The shape of its clusters, from the launch or else from the kernel.
    pub fn cluster(&self) -> Option<[u32; 3]> {
        const CLUSTER_ATTRIBUTE: u32 = 4;
        let stated = self.attributes.iter().find(|attribute| attribute.0 == CLUSTER_ATTRIBUTE);
        let stated = stated.and_then(|(_, value)| value.as_chunks().0.first_chunk());
        stated.map(|words| words.map(u32::from_le_bytes)).or(self.kernel.as_ref()?.record.cluster)
    }
}

/// The launches of a recording. It holds only the live state, however long the recording is.
pub struct Launches {
    stream: Stream,
    state: State,
    /// The position and the number of the furthest launch that has been read.
    furthest: Option<(u64, u64)>,
    /// How many launches have been read, and how many the header counts.
    count: u64,
    promised: u64,
}

impl Launches {
    pub(super) fn new(stream: Stream, promised: u64) -> Self {
        Self { stream, state: State::default(), furthest: None, count: 0, promised }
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
            self.note(head.index)?;
            if head.index > last {
                return self.stream.rewind().map(|()| None);
            }
            if set.contains(head.index) {
                return self.launch(head).map(Some).map_err(|cause| self.stream.error(cause));
            }
            self.state.graph_kernels = None;
        }
        // A launch is counted after it is written, so no kill leaves fewer than the count.
        let Self { count, promised, .. } = *self;
        if count < promised && self.furthest.is_none_or(|(_, index)| index < last) {
            let cause = format!("it ends after {count} of {promised} launches; is it cut short?");
            return Err(super::error(self.stream.path(), cause));
        }
        Ok(None)
    }

    /// Counts the current launch, unless it is being read again. Numbers name files and line
    /// recordings up, so they must rise.
    fn note(&mut self, index: u64) -> Result<()> {
        match self.furthest.replace((self.stream.position, index)) {
            Some((position, _)) if position == self.stream.position => {}
            Some((_, before)) if index <= before => {
                return Err(self.stream.error(format_args!("launch {index} follows {before}")));
            }
            _ => self.count += 1,
        }
        Ok(())
    }

    /// Has the launch that was just returned read again, with the fields filled in since.
    pub fn repeat(&mut self) -> Result<()> {
        self.stream.rewind()
    }

    fn apply(&mut self, kind: u32) -> Result<()> {
        let (stream, state) = (&self.stream, &mut self.state);
        match kind {
            kind::ALLOCATE => {
                let allocation = Allocation::decode(&stream.body);
                state.memory.insert(allocation.ok_or_else(|| stream.error("it is no allocation"))?);
            }
            kind::FREE => {
                let words = stream
                    .body
                    .as_chunks()
                    .0
                    .first_chunk()
                    .ok_or_else(|| stream.error("it is too short"))?;
                let [id, address] = words.map(u64::from_le_bytes);
                state.memory.remove(address, id);
            }
            kind::EVENT => state.apply(stream.json(true)?).map_err(|cause| stream.error(cause))?,
            kind::SNAPSHOT => {}
            _ => return Err(stream.error(format_args!("its kind is {kind}"))),
        }
        Ok(())
    }

    fn launch(&mut self, head: LaunchHead) -> std::result::Result<Launch, String> {
        let state = &mut self.state;
        let short = || "it is shorter than its parts".to_owned();
        let rest = &self.stream.body[LaunchHead::SIZE..];
        let (blob, rest) = rest.split_at_checked(head.arguments_size as usize).ok_or_else(short)?;
        let (mut encoded, note) =
            rest.split_at_checked(head.attributes_size as usize).ok_or_else(short)?;
        let kernel = head.kernel.map(|id| {
            let kernel = state.kernels.get(id as usize);
            kernel.ok_or_else(|| format!("it names kernel {id}, which has no record"))
        });
        let kernel = kernel.transpose()?.cloned();

        let mut attributes = Vec::new();
        while let Some((&[id, size], rest)) =
            encoded.as_chunks().0.first_chunk().zip(encoded.get(8..))
        {
            let size = u32::from_le_bytes(size) as usize;
            let (value, rest) =
                rest.split_at_checked(size).filter(|_| size <= 64).ok_or_else(short)?;
            attributes.push((u32::from_le_bytes(id), value.to_vec()));
            encoded = rest;
        }
        let signature = kernel
            .as_ref()
            .and_then(|kernel| kernel.signature.as_ref())
            .filter(|_| head.has_arguments);
        let values = signature
            .map(|signature| signature.unpack(blob))
            .transpose()
            .map_err(|error| error.to_string())?;
        let argument = |bytes: &&[u8]| Argument {
            bytes: bytes.to_vec(),
            pointers: state.memory.pointers_in_argument(bytes),
        };
        let arguments: Option<Vec<_>> = values.map(|values| values.iter().map(argument).collect());

        let mut notes =
            kernel.as_ref().map(|kernel| kernel.record.notes.clone()).unwrap_or_default();
        notes.extend((!note.is_empty()).then(|| String::from_utf8_lossy(note).into()));
        let mut gaps = state.texture_gaps(arguments.as_deref().unwrap_or_default());
        if kernel.as_ref().is_some_and(|kernel| kernel.record.uses_texture_references) {
            gaps.push(
                "its module uses texture or surface references, whose contents are not recorded"
                    .into(),
            );
        }
        Ok(Launch {
            head,
            kernel,
            arguments,
            attributes,
            graph_kernels: state.graph_kernels.take(),
            notes,
            gaps,
        })
    }
}
