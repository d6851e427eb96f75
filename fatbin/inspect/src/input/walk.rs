//! Walks folders, wheels and zips.

use std::collections::HashSet;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{SendError, SyncSender};

use fatbin::limits::{MAX_ARCHIVE_DEPTH, MAX_MEMBER_SIZE};
use walkdir::WalkDir;
use zip::ZipArchive;

use super::{Bytes, Name};

pub enum Step {
    Input(Name, Bytes),
    /// Some bytes of a member have been inflated, out of a total.
    Progress(Name, u64, u64),
    Failure(String),
    EndOf(PathBuf),
}

/// Fails only when nobody listens any more.
type Sent = Result<(), SendError<Step>>;

pub fn all(paths: &[PathBuf], steps: &SyncSender<Step>) -> Sent {
    let walker = Walker { steps };
    for path in paths {
        if path.is_dir() { walker.folder(path) } else { walker.file(path) }?;
        steps.send(Step::EndOf(path.clone()))?;
    }
    Ok(())
}

struct Walker<'a> {
    steps: &'a SyncSender<Step>,
}

impl Walker<'_> {
    fn fail(&self, subject: impl Display, cause: impl Display) -> Sent {
        self.steps.send(Step::Failure(format!("{subject}: {cause}")))
    }

    /// Each file is read once, under its own name rather than a link's where the folder has both.
    fn folder(&self, root: &Path) -> Sent {
        let real_root = root.canonicalize().unwrap_or_else(|_| root.into());
        let mut seen = HashSet::new();
        let is_new = |entry: &walkdir::DirEntry| match entry.path().canonicalize() {
            Ok(real)
                if entry.depth() > 0 && entry.path_is_symlink() && real.starts_with(&real_root) =>
            {
                false
            }
            Ok(real) => seen.insert(real),
            Err(_) => true,
        };
        let walk = WalkDir::new(root).follow_links(true).sort_by_file_name();
        for entry in walk.into_iter().filter_entry(is_new) {
            match entry {
                Ok(entry) if entry.file_type().is_file() => self.file(entry.path())?,
                Ok(_) => {}
                // A link that leads nowhere, or in a circle, hides no file.
                Err(error) if error.loop_ancestor().is_some() => {}
                Err(error) if error.path().is_some_and(|p| p.is_symlink() && !p.exists()) => {}
                Err(error) => {
                    let cause =
                        error.io_error().map_or_else(|| error.to_string(), io::Error::to_string);
                    self.fail(error.path().unwrap_or(root).display(), cause)?;
                }
            }
        }
        Ok(())
    }

    fn file(&self, path: &Path) -> Sent {
        let name = Name { file: path.to_string_lossy().into(), member: None };
        let bytes = match path.to_str() {
            Some("-") => Bytes::of_stream(io::stdin(), |_| {}),
            _ => File::open(path).and_then(Bytes::of_file),
        };
        self.contents(name, bytes, 0)
    }

    fn contents(&self, name: Name, bytes: io::Result<Bytes>, depth: usize) -> Sent {
        match bytes {
            Err(error) => self.fail(name, error),
            Ok(bytes) if !bytes.starts_with(b"PK\x03\x04") => {
                self.steps.send(Step::Input(name, bytes))
            }
            Ok(_) if depth == MAX_ARCHIVE_DEPTH => self
                .fail(name, format_args!("nesting is past the limit MAX_ARCHIVE_DEPTH ({depth})")),
            Ok(bytes) => self.zip(&name, &bytes, depth + 1),
        }
    }

    fn zip(&self, name: &Name, bytes: &Bytes, depth: usize) -> Sent {
        let mut archive = match ZipArchive::new(Cursor::new(&**bytes)) {
            Ok(archive) => archive,
            Err(error) => return self.fail(name, format_args!("{error}; is the file cut short?")),
        };
        for index in 0..archive.len() {
            let path = archive.name_for_index(index).and_then(Result::ok);
            let name = name.join(Some(&path.unwrap_or_else(|| format!("member {index}").into())));
            let member = match archive.by_index(index) {
                Ok(member) if member.is_file() => member,
                Ok(_) => continue,
                Err(error) => {
                    self.fail(name, error)?;
                    continue;
                }
            };
            let (size, stored) = (member.size(), member.compressed_size());
            if size > MAX_MEMBER_SIZE {
                self.fail(
                    name,
                    format_args!(
                        "the size {size} is past the limit MAX_MEMBER_SIZE ({MAX_MEMBER_SIZE})"
                    ),
                )?;
                continue;
            }
            // One byte more than stated is enough to reach the checksum.
            let contents = Bytes::of_stream(member.take(size + 1), |done| {
                bytes.note_read(1 << 20);
                let _ = self.steps.try_send(Step::Progress(name.clone(), done, size));
            });
            bytes.note_read(stored);
            let contents = contents.and_then(|contents| match contents.len() as u64 {
                length if length == size => Ok(contents),
                _ => {
                    Err(io::Error::other(format!("it does not unpack to the stated {size} bytes")))
                }
            });
            self.contents(name, contents, depth)?;
        }
        Ok(())
    }
}
