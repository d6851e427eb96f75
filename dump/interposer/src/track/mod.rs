//! What the program has allocated, loaded and created.
//!
//! All of it is plain data under one lock, which is held only for look-ups and for appending
//! records. Nothing here calls the driver.

mod allocations;
mod annotations;
mod blocks;
mod calls;
mod code;
mod executable;
mod graph;
mod graphs;
mod mappings;
mod memory;
#[cfg_attr(windows, allow(dead_code, reason = "PyTorch is watched on Linux"))]
mod model;
mod module;
mod pools;
mod stacks;
#[cfg_attr(windows, allow(dead_code, reason = "PyTorch is watched on Linux"))]
mod steps;
mod streams;
mod textures;
mod timing;

use fatbin_driver::abi::Handle;
use foldhash::HashMap;

pub use allocations::Unreadable;
pub use annotations::{Annotations, Announcement, OpenOperator, OpenRange};
pub use code::{HandleKind, Numbered, Scope};
pub use executable::{Executable, GraphMemory};
pub use graph::{Dependency, GraphKernel, Node, NodeWork, Nodes, serial_parts};
#[cfg(unix)]
pub use memory::LiveMemory;
#[cfg(unix)]
pub use model::{Layer, Model, Place, is_deeper};
pub use module::{CopiedImage, Module, Owner, Parsed, Resolved, Source};
pub use stacks::{FrameKey, StackKey, Stacks};
#[cfg(unix)]
pub use steps::Steps;
pub use streams::StreamKey;
pub use textures::{ArrayLevel, Reference};

use crate::output::Recorder;

pub struct State {
    /// It shares the lock, so that records are in the order of the changes that they describe.
    pub recorder: Recorder,
    /// How many launches have been given a number.
    pub launches: u64,
    pub code: code::Registry,
    pub allocations: allocations::Allocations,
    blocks: blocks::Blocks,
    pub calls: calls::Calls,
    pub pools: pools::Pools,
    pub timing: timing::Timing,
    pub mappings: mappings::Mappings,
    pub streams: streams::Streams,
    pub stacks: Stacks,
    pub model: model::Model,
    /// The step of the last launch that was written.
    pub step: Option<u64>,
    pub graphs: graphs::Graphs,
    pub textures: textures::Textures,
    pub primary_contexts: HashMap<i32, Handle>,
    /// Room for the arguments of the launch that is being written.
    pub scratch: Vec<u8>,
}

impl State {
    pub fn new(recorder: Recorder) -> Self {
        Self {
            recorder,
            launches: 0,
            code: Default::default(),
            allocations: Default::default(),
            blocks: Default::default(),
            calls: Default::default(),
            pools: Default::default(),
            timing: Default::default(),
            mappings: Default::default(),
            streams: Default::default(),
            stacks: Default::default(),
            model: Default::default(),
            step: None,
            graphs: Default::default(),
            textures: Default::default(),
            primary_contexts: Default::default(),
            scratch: Vec::new(),
        }
    }

    /// Forgets what ends with a context.
    pub fn end_context(&mut self, context: Handle) {
        self.code.end_context(context);
        self.free_context(context);
        self.streams.end_context(context);
        self.textures.end_context(context);
    }
}
