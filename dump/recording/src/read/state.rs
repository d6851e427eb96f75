//! What the records before a launch have set up.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fatbin::Signature;

use super::{Argument, checks};
use crate::Memory;
use crate::records::{Device, Event, Kernel};

/// What the process had set up by the time of a launch.
#[derive(Debug, Default)]
pub struct State {
    /// Its live allocations and tensor maps.
    pub memory: Memory,
    /// Its GPUs.
    pub devices: Vec<Device>,
    /// The values of `cuCtxSetLimit`, by context and limit.
    pub limits: BTreeMap<(u64, i32), u64>,
    pub(super) kernels: Vec<Arc<RecordedKernel>>,
    pub(super) graph_kernels: Option<u64>,
    /// Handles of texture and surface objects, each with whether it is a surface.
    textures: BTreeSet<(u64, bool)>,
}

/// A kernel record, checked.
#[derive(Debug)]
pub struct RecordedKernel {
    /// Its number in the recording.
    pub id: usize,
    /// The record.
    pub record: Kernel,
    /// Its layout.
    pub signature: Option<Signature>,
}

impl State {
    pub(super) fn apply(&mut self, event: Event) -> Result<(), String> {
        match event {
            Event::Process(_) | Event::Notice(_) => {}
            Event::Device(device) => self.devices.push(device),
            Event::Kernel(record) => {
                record.module.as_deref().map(checks::module_hash).transpose()?;
                let signature = record.layout.clone().map(Signature::from_layout).transpose();
                let (id, signature) = (self.kernels.len(), signature.map_err(|e| e.to_string())?);
                self.kernels.push(RecordedKernel { id, record, signature }.into());
            }
            Event::TensorMap(map) => self.memory.add_tensor_map(map),
            Event::Texture { handle, is_surface, is_live: true } => {
                self.textures.insert((handle, is_surface));
            }
            Event::Texture { handle, is_surface, is_live: false } => {
                self.textures.remove(&(handle, is_surface));
            }
            Event::Limit { context, limit, value } => {
                self.limits.insert((context, limit), value);
            }
            Event::GraphKernels(count) => self.graph_kernels = Some(count),
        }
        Ok(())
    }

    /// A handle is a small number, so an integer can look like one.
    pub(super) fn texture_gaps(&self, arguments: &[Argument]) -> Vec<String> {
        if self.textures.is_empty() {
            return Vec::new();
        }
        let kind = |word: &[u8; 8]| {
            let handle = u64::from_le_bytes(*word);
            let &(_, is_surface) = self.textures.range((handle, false)..=(handle, true)).next()?;
            Some(if is_surface { "surface" } else { "texture" })
        };
        let gap = |(index, argument): (usize, &Argument)| {
            let kind = argument.bytes.as_chunks().0.iter().find_map(kind)?;
            Some(format!(
                "argument {index} seems to hold a {kind} object, whose contents are not recorded"
            ))
        };
        arguments.iter().enumerate().filter_map(gap).collect()
    }
}
