//! Unpacks wheels and zips, and those inside them, within the limits.

use std::io::{self, Cursor, Read};
use std::sync::mpsc::SendError;

use fatbin::limits::{MAX_ARCHIVE_DEPTH, MAX_EXPANSION, MAX_MEMBER_SIZE};
use zip::ZipArchive;
use zip::read::ZipFile;

use super::walk::{Sent, Step, Walker};
use super::{Bytes, Name};

/// A small zip may unpack to this much more than [`MAX_EXPANSION`] allows.
const ALLOWANCE: u64 = 32 << 20;
/// Even an empty member takes time, so it counts as this much.
const LEAST_CHARGE: u64 = 4096;

pub fn is_zip(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04")
}

/// Sends each member on. A bomb has countless members past a limit, so the first ends the file.
pub fn unpack(walker: &Walker<'_>, name: &Name, bytes: &Bytes) -> Sent {
    let budget = (bytes.len() as u64).saturating_mul(MAX_EXPANSION).saturating_add(ALLOWANCE);
    match (Unpacker { walker, budget }).zip(name, bytes, 1) {
        Ok(()) => Ok(()),
        Err(Stop::Unheard(error)) => Err(error),
        Err(Stop::Limit(name, cause)) => {
            walker.fail(name, format_args!("{cause}; the rest of the file is not read"))
        }
    }
}

struct Unpacker<'a> {
    walker: &'a Walker<'a>,
    /// How many more bytes may be unpacked.
    budget: u64,
}

enum Stop {
    Unheard(SendError<Step>),
    Limit(Name, String),
}

impl From<SendError<Step>> for Stop {
    fn from(error: SendError<Step>) -> Self {
        Self::Unheard(error)
    }
}

impl Unpacker<'_> {
    fn zip(&mut self, name: &Name, bytes: &Bytes, depth: usize) -> Result<(), Stop> {
        let walker = self.walker;
        if depth > MAX_ARCHIVE_DEPTH {
            let cause =
                format!("nesting is past the limit MAX_ARCHIVE_DEPTH ({MAX_ARCHIVE_DEPTH})");
            return Err(Stop::Limit(name.clone(), cause));
        }
        let mut archive = match ZipArchive::new(Cursor::new(&**bytes)) {
            Ok(archive) => archive,
            Err(error) => return Ok(walker.fail(name, format!("{error}; is the file cut short?"))?),
        };
        for index in 0..archive.len() {
            let path = archive.name_for_index(index).and_then(Result::ok);
            let name = name.join(Some(&path.unwrap_or_else(|| format!("member {index}").into())));
            self.charge(&name, LEAST_CHARGE)?;
            let contents = match archive.by_index(index) {
                Ok(member) if !member.is_file() => continue,
                Ok(member) => self.member(&name, member, bytes)?,
                Err(error) => Err(io::Error::other(error)),
            };
            match contents {
                Err(error) => walker.fail(name, error)?,
                Ok(contents) if is_zip(&contents) => self.zip(&name, &contents, depth + 1)?,
                Ok(contents) => walker.steps.send(Step::Input(name, contents))?,
            }
        }
        Ok(())
    }

    /// The outer error ends the zip, and the inner one only this member.
    fn member(
        &mut self,
        name: &Name,
        member: ZipFile<'_, impl Read>,
        zip: &Bytes,
    ) -> Result<io::Result<Bytes>, Stop> {
        let (size, stored) = (member.size(), member.compressed_size());
        if let Err(cause) = check_size(size, stored) {
            return Ok(Err(io::Error::other(cause)));
        }
        self.charge(name, size)?;
        let contents = self.inflate(name, member, size, zip);
        zip.note_read(stored.min(zip.len() as u64));
        Ok(contents)
    }

    fn charge(&mut self, name: &Name, size: u64) -> Result<(), Stop> {
        self.budget = self.budget.checked_sub(size).ok_or_else(|| {
            let cause = format!(
                "the file unpacks past the limit MAX_EXPANSION ({MAX_EXPANSION} times its size)"
            );
            Stop::Limit(name.clone(), cause)
        })?;
        Ok(())
    }

    fn inflate(&self, name: &Name, member: impl Read, size: u64, zip: &Bytes) -> io::Result<Bytes> {
        // One byte more than stated is enough to reach the checksum.
        let contents = Bytes::of_stream(member.take(size + 1), |done| {
            zip.note_read(1 << 20);
            let _ = self.walker.steps.try_send(Step::Progress(name.clone(), done, size));
        })?;
        match contents.len() as u64 == size {
            true => Ok(contents),
            false => Err(io::Error::other(wrong_size(size))),
        }
    }
}

/// A size that is damaged costs only its own member.
fn check_size(size: u64, stored: u64) -> Result<(), String> {
    if size > MAX_MEMBER_SIZE {
        Err(format!("the size {size} is past the limit MAX_MEMBER_SIZE ({MAX_MEMBER_SIZE})"))
    } else if size / MAX_EXPANSION > stored {
        Err(wrong_size(size))
    } else {
        Ok(())
    }
}

fn wrong_size(size: u64) -> String {
    format!("it does not unpack to the stated {size} bytes")
}
