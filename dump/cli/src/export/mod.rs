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

/// Most file systems allow 255 bytes, and a number goes in front.
const MAX_NAME: usize = 200;

/// An output folder. It starts empty, so no link in it can lead a write elsewhere.
pub struct Folder(PathBuf);

impl Folder {
    pub fn new(path: &Path) -> Result<Self> {
        let is_empty = path.read_dir().map_or(true, |mut entries| entries.next().is_none());
        ensure!(is_empty, "{} is not empty; name a new folder", path.display());
        Ok(Self(path.into()))
    }

    /// Any text in `name` that comes from a recording must have been through [`file_name`].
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

/// One plain, short component of a path. A name that is cut ends in a hash of the whole.
fn file_name(text: &str) -> String {
    let plain = |(at, c): (usize, char)| {
        if c.is_ascii_alphanumeric() || at > 0 && ".-".contains(c) { c } else { '_' }
    };
    let name: String = text.char_indices().map(plain).collect();
    match name.len() {
        0 => "unknown".into(),
        1..=MAX_NAME => name,
        _ => {
            format!("{}_{}", &name[..MAX_NAME - 17], &blake3::hash(text.as_bytes()).to_hex()[..16])
        }
    }
}

#[test]
fn a_name_stays_one_short_component() {
    assert_eq!(["..", "../a/b", "", "a\\b\n"].map(file_name), ["_.", "_._a_b", "unknown", "a_b_"]);
    let [a, b] = ["a", "b"].map(|end| file_name(&("é".repeat(300) + end)));
    assert!(a.len() == MAX_NAME && a != b);
}
