//! Gets the interposer into a program.

mod options;
#[cfg(unix)]
#[path = "unix.rs"]
mod platform;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fatbin_recording::write::create_private_folder;

pub use options::Options;
pub use platform::{Child, exit_like, install, shell_line};

const INTERPOSER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/interposer"));

/// A change to the program's environment.
pub enum Change {
    Set(&'static str, OsString),
    /// Puts an item at the front of a list of paths.
    Prepend(&'static str, OsString),
}

/// Writes the interposer to a folder of its own under `root`, named after it and after `variant`.
/// Programs that still run another version are not disturbed, and many ranks can do this at once.
fn write_interposer(root: &Path, variant: &[u8], file: &str) -> Result<PathBuf> {
    let hash = blake3::Hasher::new().update(INTERPOSER).update(variant).finalize();
    let folder = root.join(".interposer").join(&hash.to_hex()[..16]);
    let write = || {
        create_private_folder(&folder)?;
        if !std::fs::read(folder.join(file)).is_ok_and(|bytes| bytes == INTERPOSER) {
            let partial = tempfile::NamedTempFile::new_in(&folder)?;
            fatbin_recording::write::write_within_limit(partial.as_file(), 0, INTERPOSER)?;
            partial.persist(folder.join(file))?;
        }
        std::io::Result::Ok(())
    };
    write().with_context(|| format!("cannot write to {}", root.display()))?;
    Ok(folder)
}
