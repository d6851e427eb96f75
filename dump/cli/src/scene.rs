//! A launch of a kernel, together with all that the recording knows about it.

use std::borrow::Cow;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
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
    positions: HashMap<u64, usize>,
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
        check_index(recording, &before)?;

        let after = recording
            .snapshot(head.after)?
            .filter(|after| after.gaps.is_empty() && head.completion == Some(0));
        let extent = |region: &Region| (region.allocation, Vec::from_iter(region.extents()));
        let after = after
            .filter(|after| after.regions.iter().map(extent).eq(before.regions.iter().map(extent)));

        // A variable is first located while its launch is recorded, so its record comes too late.
        let mut memory = Cow::Borrowed(&state.memory);
        for region in before.regions.iter().filter(|region| region.variable.is_some()) {
            if memory.find(region.allocation.address) != Some(region.allocation) {
                memory.to_mut().insert(region.allocation);
            }
        }
        let limits = state.limits.range((head.context, i32::MIN)..=(head.context, i32::MAX));
        let limits = limits.map(|(key, value)| (key.1, *value)).collect();
        let positions = before.regions.iter().map(|region| region.allocation.id).zip(0..).collect();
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
            positions,
        })
    }

    pub fn has_bytes(&self) -> bool {
        self.recording.process().buffers == Buffers::Full
    }

    pub fn stored<'s>(&self, snapshot: &Snapshot) -> Stored<'s> {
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
        let is_whole = |region: &Region| region.extents().eq([(0, region.allocation.size)]);
        let mut pointers = self.arguments.iter().flat_map(|argument| &argument.pointers);
        if !self.before.regions.iter().all(is_whole) || !pointers.all(|p| self.is_kept(p)) {
            return skip(
                "its inputs are incomplete: some of the memory that it names is not in the recording",
            );
        }
        Ok(())
    }

    /// What was kept of an allocation before the launch.
    pub fn region(&self, allocation: u64) -> Option<&Region> {
        self.before.regions.get(self.position(allocation)?)
    }

    /// Where an allocation is among the regions of both snapshots.
    pub fn position(&self, allocation: u64) -> Option<usize> {
        self.positions.get(&allocation).copied()
    }

    fn is_kept(&self, pointer: &Pointer) -> bool {
        let region = self.region(pointer.allocation.id);
        region.is_some_and(|region| region.allocation == pointer.allocation)
    }

    /// Visits the pointers in a region that lead to recorded memory. Their offsets are from the
    /// start of its allocation.
    pub fn pointers_in(
        &self,
        region: &Region,
        mut visit: impl FnMut(Pointer) -> Result<()>,
    ) -> Result<()> {
        let mut buffers = self.recording.buffers();
        for piece in region.pieces() {
            let pointers =
                self.memory.pointers_in_buffer(&buffers.chunk(piece.number, piece.size)?);
            for pointer in pointers.into_iter().filter(|pointer| self.is_kept(pointer)) {
                visit(Pointer { offset: piece.offset as usize + pointer.offset, ..pointer })?;
            }
        }
        Ok(())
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

/// A size is believed only if the index has the chunks for it.
fn check_index(recording: &Recording, snapshot: &Snapshot) -> Result<()> {
    let spans = snapshot.regions.iter().flat_map(|region| &region.spans);
    let runs = spans.flat_map(|span| &span.chunks).filter(|&&(_, count)| count > 0);
    if let Some(last) = runs.map(|(first, count)| first + count - 1).max() {
        recording.buffers().entry(last)?;
    }
    Ok(())
}
