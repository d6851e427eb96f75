//! Writes a recording in the forms that other tools take.

pub mod c;
pub mod perfetto;
pub mod zluda;

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fatbin_recording::write::create_private_folder;

use crate::contents::{Contents, blocks};

/// An output folder. It starts empty, so no link in it can lead a write elsewhere.
pub struct Folder(PathBuf);

impl Folder {
    pub fn new(path: &Path) -> Result<Self> {
        let is_empty = path.read_dir().map_or(true, |mut entries| entries.next().is_none());
        ensure!(is_empty, "{} is not empty; name a new folder", path.display());
        Ok(Self(path.into()))
    }

    /// Any text in `name` that comes from a recording must have been through [`fatbin_console::file_name`].
    fn create(&self, name: &str, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
        let path = self.0.join(name);
        let file = create_private_folder(path.parent().unwrap_or(&self.0))
            .and_then(|()| File::create_new(&path));
        fill(&mut file.with_context(|| format!("cannot write {}", path.display()))?)
            .inspect_err(|_| _ = std::fs::remove_file(&path))
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.create(name, |file| {
            file.write_all(bytes).with_context(|| format!("cannot write {name}"))
        })
    }

    pub fn copy(
        &self,
        name: &str,
        from: &mut dyn Contents,
        allocation: u64,
        range: Range<u64>,
    ) -> Result<()> {
        self.create(name, |file| {
            blocks(range, 1).try_for_each(|block| {
                file.write_all(&from.read(allocation, block)?)
                    .with_context(|| format!("cannot write {name}"))
            })
        })
    }
}
