//! Walks paths and folders.

use std::collections::HashSet;
use std::fmt::Display;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{SendError, SyncSender};

use walkdir::WalkDir;

use super::{Bytes, Name, zip};

pub enum Step {
    Input(Name, Bytes),
    /// Some bytes of a member have been inflated, out of a total.
    Progress(Name, u64, u64),
    Failure(String),
    EndOf(PathBuf),
}

/// Fails only when nobody listens any more.
pub type Sent = Result<(), SendError<Step>>;

pub fn all(paths: &[PathBuf], steps: &SyncSender<Step>) -> Sent {
    let walker = Walker { steps };
    // A pattern such as `lib*.so*` names a library and the links to it.
    let real = |path: &PathBuf| path.canonicalize().ok().filter(|real| real.is_file());
    let mut seen: HashSet<_> =
        paths.iter().filter(|path| !path.is_symlink()).filter_map(real).collect();
    for path in paths {
        if path.is_symlink() && real(path).is_some_and(|real| !seen.insert(real)) {
            continue;
        }
        if path.is_dir() { walker.folder(path) } else { walker.file(path) }?;
        steps.send(Step::EndOf(path.clone()))?;
    }
    Ok(())
}

pub struct Walker<'a> {
    pub steps: &'a SyncSender<Step>,
}

impl Walker<'_> {
    pub fn fail(&self, subject: impl Display, cause: impl Display) -> Sent {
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
        match bytes {
            Err(error) => self.fail(name, error),
            Ok(bytes) if zip::is_zip(&bytes) => zip::unpack(self, &name, &bytes),
            Ok(bytes) => self.steps.send(Step::Input(name, bytes)),
        }
    }
}
