//! Gets the interposer into a program.

mod options;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fatbin_recording::write::create_private_folder;

pub use options::Options;
#[cfg(unix)]
pub use platform::shell_word;
pub use platform::{Child, Interposer, exit_like};

const INTERPOSER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/interposer"));

/// The settings, as the interposer reads them from the program's environment.
pub type Variables = BTreeMap<&'static str, OsString>;

/// Writes the interposer to a folder of its own under `root`, named after it and after `variant`.
/// Programs that still run another version are not disturbed, and many ranks can do this at once.
fn write_interposer(root: &Path, variant: &[u8], file: &str) -> Result<PathBuf> {
    let hash = blake3::Hasher::new().update(INTERPOSER).update(variant).finalize();
    let folder = root.join(".interposer").join(&hash.to_hex()[..16]);
    let is_there = || std::fs::read(folder.join(file)).is_ok_and(|bytes| bytes == INTERPOSER);
    let write = || {
        create_private_folder(&folder)?;
        if !is_there() {
            let partial = tempfile::NamedTempFile::new_in(&folder)?;
            fatbin_recording::write::write_within_limit(partial.as_file(), 0, INTERPOSER)?;
            // Windows will not replace a copy that another rank has loaded meanwhile.
            partial.persist(folder.join(file)).err().filter(|_| !is_there()).map_or(Ok(()), Err)?;
        }
        std::io::Result::Ok(())
    };
    write().with_context(|| format!("cannot write to {}", root.display()))?;
    Ok(folder)
}
