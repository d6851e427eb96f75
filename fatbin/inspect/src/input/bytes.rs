//! The bytes of an input, held so that resident memory does not grow with the file.

use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Deref;
use std::sync::atomic::{AtomicU64, Ordering};

use memmap2::Mmap;

/// A stream longer than this goes to a temporary file, and mapped pages are let go this often.
const RESIDENT: u64 = 16 << 20;

pub enum Bytes {
    Owned(Vec<u8>),
    Mapped { map: Mmap, read: AtomicU64 },
}

impl Bytes {
    pub fn of_file(file: File) -> io::Result<Self> {
        // Pipes, empty files and the files of /proc cannot be mapped.
        Self::map(&file).or_else(|_| Self::of_stream(file, |_| {}))
    }

    /// `progress` is told how many bytes have been read.
    pub fn of_stream(mut stream: impl Read, mut progress: impl FnMut(u64)) -> io::Result<Self> {
        let mut buffer = Vec::new();
        if (stream.by_ref().take(RESIDENT).read_to_end(&mut buffer)? as u64) < RESIDENT {
            return Ok(Self::Owned(buffer));
        }
        let spooling = |error: io::Error| {
            let folder = std::env::temp_dir();
            io::Error::other(format!(
                "cannot write a temporary file in {}: {error}",
                folder.display()
            ))
        };
        let mut spool = tempfile::tempfile().map_err(spooling)?;
        let mut total = 0;
        while !buffer.is_empty() {
            spool.write_all(&buffer).map_err(spooling)?;
            total += buffer.len() as u64;
            progress(total);
            buffer.clear();
            stream.by_ref().take(1 << 20).read_to_end(&mut buffer)?;
        }
        Self::map(&spool)
    }

    fn map(file: &File) -> io::Result<Self> {
        if file.metadata()?.len() == 0 {
            return Err(io::ErrorKind::Unsupported.into());
        }
        // SAFETY: The map is only read. As with any tool that maps its input, a file that is cut
        // short meanwhile ends the process.
        let map = unsafe { Mmap::map(file) }?;
        Ok(Self::Mapped { map, read: AtomicU64::new(0) })
    }

    pub fn note_read(&self, length: u64) {
        if let Self::Mapped { map, read } = self
            && read.fetch_add(length, Ordering::Relaxed) + length >= RESIDENT
        {
            read.store(0, Ordering::Relaxed);
            release(map);
        }
    }
}

#[cfg(unix)]
fn release(map: &Mmap) {
    // SAFETY: The map is shared and read-only, so a page that is read again comes back the same.
    // A failure only leaves the pages resident.
    let _ = unsafe { map.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
}

/// Windows trims a process's mapped pages by itself.
#[cfg(not(unix))]
fn release(_: &Mmap) {}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Owned(bytes) => bytes,
            Self::Mapped { map, .. } => map,
        }
    }
}
