//! A launch of a kernel, together with all that the recording knows about it.

use std::borrow::Cow;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Result, ensure};
use fatbin::types::Description;
use fatbin::{Container, Gpu};
use fatbin_driver::{Code, abi};
use fatbin_recording::read::{Argument, Launch, RecordedKernel, Recording, State};
use fatbin_recording::records::{Region, Snapshot};
use fatbin_recording::settings::Buffers;
use fatbin_recording::{Memory, Pointer};

use crate::contents::Stored;
use crate::typing::Typing;

/// More dynamic shared memory than this has to be asked for.
const DEFAULT_SHARED_LIMIT: u32 = 48 << 10;
const FUNCTION_SHARED_LIMIT: i32 = 8;

/// Why a launch cannot be judged. It travels as an error, but is no fault of the recording.
#[derive(Debug)]
pub struct Skip(pub String);

impl std::fmt::Display for Skip {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Skip {}

pub fn skip<T>(reason: impl Into<String>) -> Result<T> {
    Err(Skip(reason.into()).into())
}

/// The one recording in a folder, for a command that needs its memory.
pub fn recording_with_bytes(folder: &Path) -> Result<Recording> {
    let recording = crate::recordings::one(folder)?;
    ensure!(
        recording.process().buffers == Buffers::Full,
        "the recording holds no memory; record with --buffers full"
    );
    Ok(recording)
}

pub struct Scene<'a> {
    pub recording: &'a Recording,
    pub launch: &'a Launch,
    pub kernel: &'a Arc<RecordedKernel>,
    pub arguments: &'a [Argument],
    pub description: Rc<Description>,
    pub memory: Cow<'a, Memory>,
    /// The values of `cuCtxSetLimit` in its context.
    pub limits: Vec<(i32, u64)>,
    /// Empty where no memory was recorded.
    pub before: Snapshot,
    /// `None` unless it covers the same bytes as `before`.
    pub after: Option<Snapshot>,
}

impl<'a> Scene<'a> {
    pub fn new(
        recording: &'a Recording,
        launch: &'a Launch,
        state: &'a State,
        typing: &mut Typing<'_>,
    ) -> Result<Self> {
        let head = &launch.head;
        let (Some(kernel), Some(description)) = (&launch.kernel, typing.describe(launch)) else {
            return skip("it runs a graph, whose kernels are out of sight");
        };
        let Some(arguments) = &launch.arguments else {
            return skip("its arguments were not recorded");
        };
        let missing =
            || Snapshot { gaps: vec!["no memory was recorded".into()], ..Snapshot::default() };
        let before = recording.snapshot(head.before)?.unwrap_or_else(missing);
        check(recording, &before)?;

        let after = recording
            .snapshot(head.after)?
            .filter(|after| after.gaps.is_empty() && head.completion == Some(0));
        let extent = |region: &Region| {
            (region.allocation, region.spans.iter().map(|s| (s.offset, s.size)).collect::<Vec<_>>())
        };
        let after = after
            .filter(|after| after.regions.iter().map(extent).eq(before.regions.iter().map(extent)));

        // A variable is first located while its launch is recorded, so its record comes too late.
        let mut memory = Cow::Borrowed(&state.memory);
        for region in before.regions.iter().filter(|region| region.variable.is_some()) {
            if memory.find(region.allocation.address) != Some(region.allocation) {
                memory.to_mut().insert(region.allocation);
            }
        }
        let limits = state
            .limits
            .iter()
            .filter(|(key, _)| key.0 == head.context)
            .map(|(key, value)| (key.1, *value))
            .collect();
        Ok(Self {
            recording,
            launch,
            kernel,
            arguments,
            description,
            memory,
            limits,
            before,
            after,
        })
    }

    pub fn has_bytes(&self) -> bool {
        self.recording.process().buffers == Buffers::Full
    }

    pub fn stored<'s>(&self, snapshot: &'s Snapshot) -> Stored<'s> {
        Stored::new(self.recording, snapshot)
    }

    /// Skips a launch that did not run where it was recorded.
    pub fn check_ran(&self) -> Result<()> {
        match self.launch.head.result {
            _ if self.launch.head.is_captured => {
                skip("it was put into a graph, and ran out of sight")
            }
            Some(code) if code != 0 => skip(format!("the driver refused it with {}", Code(code))),
            _ => Ok(()),
        }
    }

    /// Skips a launch that cannot be run again, because some of its inputs are missing.
    pub fn check_inputs(&self) -> Result<()> {
        self.check_ran()?;
        if let Some(gap) = self.launch.gaps.iter().chain(&self.before.gaps).next() {
            return skip(format!("its inputs are incomplete: {gap}"));
        }
        let is_whole = |region: &Region| {
            region.spans.iter().map(|span| span.size).eq([region.allocation.size])
        };
        let mut pointers = self.arguments.iter().flat_map(|argument| &argument.pointers);
        let is_kept = |p: &Pointer| {
            self.before
                .region(p.allocation.id)
                .is_some_and(|region| region.allocation == p.allocation)
        };
        if !self.before.regions.iter().all(is_whole) || !pointers.all(is_kept) {
            return skip(
                "its inputs are incomplete: some of the memory that it names is not in the recording",
            );
        }
        Ok(())
    }

    /// The pointers in a region, with offsets from the start of its allocation.
    pub fn pointers_in(&self, snapshot: &Snapshot, region: &Region) -> Result<Vec<Pointer>> {
        let (mut buffers, mut found) = (self.recording.buffers(), Vec::new());
        for (number, start, size) in region.spans.iter().flat_map(|span| span.pieces_from(0)) {
            let pointers = self.memory.pointers_in_buffer(&buffers.chunk(number, size)?);
            let is_kept = |p: &Pointer| {
                snapshot
                    .region(p.allocation.id)
                    .is_some_and(|region| region.allocation == p.allocation)
            };
            found.extend(
                pointers
                    .into_iter()
                    .filter(is_kept)
                    .map(|p| Pointer { offset: start as usize + p.offset, ..p }),
            );
        }
        Ok(found)
    }

    pub fn name(&self) -> Result<&'a str> {
        self.launch.name().map_or_else(|| skip("its kernel's name is not known"), Ok)
    }

    /// The GPU that it ran on.
    pub fn gpu(&self) -> Option<Gpu> {
        self.kernel.record.capability.map(|(major, minor)| Gpu::new(major, minor))
    }

    /// The image to load for it.
    pub fn image(&self) -> Result<Vec<u8>> {
        let Some(file) = &self.kernel.record.module else {
            return skip("its module was not recorded");
        };
        let (bytes, name) = (self.recording.module(file)?, self.name()?);
        // Of several containers in a row, a driver would load only the first.
        let containers: Vec<_> = fatbin::scan(&bytes).flatten().collect();
        let has_kernel = |container: &&Container<'_>| {
            let module = self.gpu().and_then(|gpu| container.entry_for(gpu).ok()??.module().ok());
            module.is_some_and(|module| module.kernel(name).is_some())
        };
        let chosen = (containers.len() > 1).then(|| containers.iter().find(has_kernel)).flatten();
        Ok(chosen.map_or(&bytes[..], Container::bytes).to_vec())
    }

    /// What to set with `cuFuncSetAttribute`.
    pub fn function_attributes(&self) -> Vec<(i32, i32)> {
        let (mut attributes, shared) =
            (self.kernel.record.attributes.clone(), self.launch.head.shared);
        if shared > DEFAULT_SHARED_LIMIT {
            attributes.entry(FUNCTION_SHARED_LIMIT).or_insert(shared.cast_signed());
        }
        attributes.into_iter().collect()
    }

    /// The attributes for `cuLaunchKernelEx` that mean the same in another process.
    pub fn launch_attributes(&self) -> impl Iterator<Item = &'a (u32, Vec<u8>)> {
        self.launch.attributes.iter().filter(|attribute| !abi::attribute_is_local(attribute.0))
    }

    pub fn is_cooperative(&self) -> bool {
        self.launch.api().starts_with("cuLaunchCooperativeKernel")
    }
}

/// Checks what the reader cannot see in one snapshot's spans alone.
fn check(recording: &Recording, snapshot: &Snapshot) -> Result<()> {
    let mut ids: Vec<_> = snapshot.regions.iter().map(|region| region.allocation.id).collect();
    ids.sort_unstable();
    ensure!(
        ids.is_sorted_by(|a, b| a < b),
        "its snapshot is damaged: an allocation is there twice"
    );
    // A size is believed only if the index has the chunks for it.
    let runs =
        snapshot.regions.iter().flat_map(|region| &region.spans).flat_map(|span| &span.chunks);
    if let Some(last) = runs.filter_map(|(first, count)| (first + count).checked_sub(1)).max() {
        recording.buffers().entry(last)?;
    }
    Ok(())
}
