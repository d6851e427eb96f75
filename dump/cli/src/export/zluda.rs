//! The folder layout of ZLUDA's `zluda_dump`.

use std::collections::HashMap;

use anyhow::Result;
use fatbin::{Entry, Kind};
use fatbin_console::{base_name, file_name};
use fatbin_recording::read::Recording;
use fatbin_recording::records::Snapshot;

use super::Folder;
use crate::contents::span_end;
use crate::scene::{Scene, skip};

pub struct Exporter {
    folder: Folder,
    program: String,
    /// The number of each module that has been written, by its hash.
    modules: HashMap<blake3::Hash, usize>,
    /// The last kernel's number, extension and code, since a kernel is often launched many times.
    last: Option<(usize, &'static str, Vec<u8>)>,
}

impl Exporter {
    pub fn new(folder: Folder, recording: &Recording) -> Self {
        let program = base_name(recording.process().command.first().map_or("", String::as_str));
        Self { folder, program, modules: HashMap::new(), last: None }
    }

    pub fn add(&mut self, scene: &Scene<'_>) -> Result<()> {
        scene.check_inputs()?;
        let head = &scene.launch.head;
        let place = format!("{}/{:04}_{}", self.program, head.index, file_name(scene.name()?));
        let (id, extension, code) = match self.last.take().filter(|last| last.0 == scene.kernel.id)
        {
            Some(last) => last,
            None => code(scene).map(|(extension, code)| (scene.kernel.id, extension, code))?,
        };
        let count = self.modules.len();
        if *self.modules.entry(blake3::hash(&code)).or_insert(count) == count {
            self.folder.write(&format!("{}/module_{count:04}.{extension}", self.program), &code)?;
        }
        self.folder.write(&format!("{place}/module.{extension}"), &code)?;
        self.last = Some((id, extension, code));

        let numbers = head.grid.iter().chain(&head.block).chain([&head.shared]);
        self.folder.write(
            &format!("{place}/launch.txt"),
            numbers.map(|number| format!("{number}\n")).collect::<String>().as_bytes(),
        )?;
        self.arguments(scene, &scene.before, &format!("{place}/pre"))?;
        scene
            .after
            .iter()
            .try_for_each(|after| self.arguments(scene, after, &format!("{place}/post")))
    }

    fn arguments(&self, scene: &Scene<'_>, snapshot: &Snapshot, place: &str) -> Result<()> {
        let mut stored = scene.stored(snapshot);
        for (index, argument) in scene.arguments.iter().enumerate() {
            let name = format!("{place}/arg_{index:03}");
            let is_pointer = argument.bytes.len() == 8 && !argument.pointers.is_empty();
            if !is_pointer {
                self.folder.write(&name, &argument.bytes)?;
            }
            for pointer in &argument.pointers {
                // The layout has no place for a pointer inside a struct, so those get a name of our own.
                let name = if is_pointer {
                    format!("{name}.buffer")
                } else {
                    format!("{name}.at_{}", pointer.offset)
                };
                let (id, start) = (pointer.allocation.id, pointer.allocation_offset());
                let end = scene.region(id).map_or(start, |region| span_end(region, start));
                self.folder.copy(&name, &mut stored, id, start..end)?;
            }
        }
        Ok(())
    }
}

/// The kernel's PTX, or else the cubin that ran, with the extension for it.
fn code(scene: &Scene<'_>) -> Result<(&'static str, Vec<u8>)> {
    let (image, name) = (scene.image()?, scene.name()?);
    let Some(gpu) = scene.gpu() else { return skip("its GPU is not known") };
    for container in fatbin::scan(&image) {
        let container = container?;
        let is_usable = |entry: &Entry<'_>| {
            let fits = entry.kind() == Kind::Ptx
                && entry.target().is_some_and(|target| target.sm() <= gpu.sm());
            fits && entry.module().is_ok_and(|module| module.kernel(name).is_some())
        };
        let ptx = container
            .entries()
            .flatten()
            .filter(is_usable)
            .max_by_key(|entry| entry.target().map(|target| target.sm()));
        match ptx.map_or_else(|| container.entry_for(gpu), |ptx| Ok(Some(ptx)))? {
            Some(entry) if entry.kind() == Kind::Ptx => {
                let mut text = entry.data()?;
                text.truncate(text.iter().position(|&byte| byte == 0).unwrap_or(text.len()));
                return Ok(("ptx", text));
            }
            Some(entry) if entry.kind() == Kind::Elf => return Ok(("cubin", entry.data()?)),
            _ => {}
        }
    }
    skip("its module has neither PTX nor a cubin for its GPU")
}
