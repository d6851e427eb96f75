//! Turns the paths of a command line into the containers that they hold.

mod bytes;
mod walk;
mod zip;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use anyhow::{Result, ensure};
use fatbin::Container;
use fatbin_console::Console;

use bytes::Bytes;
use walk::Step;

#[derive(clap::Args)]
pub struct Paths {
    /// An executable, library, object, archive, fatbin, cubin, PTX file, wheel, zip or folder;
    /// `-` is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

/// A file on disk, or a member of a wheel or zip.
#[derive(Clone)]
pub struct Name {
    pub file: String,
    pub member: Option<String>,
}

/// The bytes of one file or member.
pub struct Input {
    pub name: Name,
    bytes: Bytes,
    has_code: AtomicBool,
    errors: AtomicU64,
}

impl From<PathBuf> for Paths {
    fn from(path: PathBuf) -> Self {
        Self { paths: vec![path] }
    }
}

impl Paths {
    /// A file's name without the path that it was found under, if there is only one such path.
    pub fn shorten<'a>(&self, name: &'a str) -> &'a str {
        let [root] = &self.paths[..] else { return name };
        let rest = name.strip_prefix(&*root.to_string_lossy()).unwrap_or_default();
        match rest.trim_start_matches([':', ' ', '/', '\\']) {
            "" => name,
            rest => rest,
        }
    }

    /// Calls `visit` for each file and member, in a stable order. A path that cannot be read is
    /// reported and passed over, and one with no device code gets a note.
    pub fn for_each(
        &self,
        console: &Console,
        mut visit: impl FnMut(&Input) -> Result<()>,
    ) -> Result<()> {
        let (sender, steps) = std::sync::mpsc::sync_channel(0);
        // A wheel's next member is inflated while this one is read. After an error the thread is
        // not joined, so that a closed pipe does not wait for it.
        let paths = self.paths.clone();
        let walker = std::thread::spawn(move || _ = walk::all(&paths, &sender));

        let (mut has_code, mut any_has_code) = (false, false);
        let (mut has_failed, mut hint) = (false, None);
        for step in steps {
            match step {
                Step::Input(name, bytes) => {
                    hint = name.member.is_none().then(|| cause_of_no_code(&bytes)).flatten();
                    let input = Input { name, bytes, has_code: false.into(), errors: 0.into() };
                    visit(&input)?;
                    has_code |= input.has_code.into_inner();
                }
                Step::Progress(name, done, total) => console.progress(&name, done, total),
                Step::Failure(message) => {
                    console.error(message);
                    has_failed = true;
                }
                Step::EndOf(path) => {
                    let hint = hint.take().filter(|_| !path.is_dir());
                    if !std::mem::take(&mut has_failed) && !has_code {
                        let hint = hint.map(|hint| format!(": {hint}")).unwrap_or_default();
                        console.note(format_args!("{}: no device code{hint}", path.display()));
                    }
                    any_has_code |= std::mem::take(&mut has_code);
                }
            }
        }
        ensure!(walker.join().is_ok(), "not all of the input could be read");
        if !any_has_code {
            console.finding();
        }
        Ok(())
    }
}

/// What a failed download, or a package that we do not open, looks like.
fn cause_of_no_code(bytes: &[u8]) -> Option<&'static str> {
    const STARTS: [(&[u8], &str); 7] = [
        (b"\x1F\x8B", "it is compressed with gzip; unpack it first"),
        (b"\xFD7zXZ", "it is compressed with xz; unpack it first"),
        (b"BZh", "it is compressed with bzip2; unpack it first"),
        (b"\x28\xB5\x2F\xFD", "it is compressed with zstd; unpack it first"),
        (b"version https://git-lfs", "it is a Git LFS pointer; run `git lfs pull`"),
        (b"<!DOCTYPE html", "it is a web page"),
        (b"<html", "it is a web page"),
    ];
    match STARTS.iter().find(|(start, _)| bytes.starts_with(start)) {
        Some((_, cause)) => Some(cause),
        None if bytes.is_empty() => Some("the file is empty"),
        // This is less than the headers of a binary.
        None if bytes.len() < if bytes.starts_with(b"MZ") { 512 } else { 64 } => {
            Some("the file has only a few bytes; is it cut short?")
        }
        None if has_late_version(bytes) => {
            Some("it looks like PTX, but more than comments come before `.version`")
        }
        None => None,
    }
}

/// As in the output of `cuobjdump -ptx`, which starts with a banner.
fn has_late_version(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(4096)]
        .split(|&byte| byte == b'\n')
        .any(|line| line.starts_with(b".version "))
}

impl Input {
    /// Its containers, found as they are asked for.
    pub fn containers<'a>(
        &'a self,
        console: &'a Console,
    ) -> impl Iterator<Item = fatbin::Result<Arc<Container<'a>>>> + Send {
        let mut reached = 0;
        let scan = fatbin::scan(&self.bytes).on_progress(move |position| {
            self.note_read(
                position.saturating_sub(std::mem::replace(&mut reached, position)) as u64
            );
            console.progress(&self.name, position as u64, self.bytes.len() as u64);
        });
        scan.map(|container| {
            self.has_code.store(true, Ordering::Relaxed);
            container.map(Arc::new)
        })
    }

    /// Whether any device code has been found in it so far.
    pub fn has_code(&self) -> bool {
        self.has_code.load(Ordering::Relaxed)
    }

    /// Its length in bytes.
    pub fn size(&self) -> u64 {
        self.bytes.len() as u64
    }

    /// Counts bytes that were read, so that a mapped file's pages can be let go.
    pub fn note_read(&self, length: u64) {
        self.bytes.note_read(length);
    }

    /// Reports an error that was found in this input.
    pub fn error(&self, console: &Console, error: impl fmt::Display) {
        self.errors.fetch_add(1, Ordering::Relaxed);
        console.error(format_args!("{}: {error}", self.name));
    }

    /// How many errors have been reported.
    pub fn errors(&self) -> u64 {
        self.errors.load(Ordering::Relaxed)
    }
}

impl Name {
    /// The name of a member inside this file or member.
    pub fn join(&self, inner: Option<&str>) -> Self {
        let member = match (&self.member, inner) {
            (Some(outer), Some(inner)) => Some(format!("{outer}/{inner}")),
            (outer, inner) => outer.as_deref().or(inner).map(String::from),
        };
        Self { file: self.file.clone(), member }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        self.member.iter().try_for_each(|member| write!(f, ": {member}"))
    }
}
