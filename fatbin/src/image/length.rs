//! Works out an image's length from its own headers, for the formats that do not state it.

use goblin::archive::SIZEOF_HEADER;

use crate::format::{ARCHIVE_MAGIC, TILE_MAGIC};
use crate::host::archive::member_size;
use crate::{Error, Result, elf};

/// Bytes whose end may not be known.
pub(crate) trait Memory {
    /// `None` if they do not exist.
    fn read<const N: usize>(&self, offset: u64) -> Option<[u8; N]>;
}

impl Memory for &[u8] {
    fn read<const N: usize>(&self, offset: u64) -> Option<[u8; N]> {
        self.get(usize::try_from(offset).ok()?..)?.first_chunk().copied()
    }
}

fn number<const N: usize>(memory: &impl Memory, offset: u64) -> Option<u64> {
    let bytes = memory.read::<N>(offset)?;
    Some(bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
}

fn measured(length: Option<u64>, what: &str) -> Result<usize> {
    let length = length.and_then(|length| isize::try_from(length).ok());
    length.map(isize::unsigned_abs).ok_or_else(|| {
        Error::malformed(format!("the {what}'s headers are damaged, so its length is unknown"))
    })
}

/// A cubin ends with whichever comes last: a section, or either of its two header tables.
pub(crate) fn cubin_length(memory: &impl Memory) -> Result<usize> {
    const ELF64_LITTLE_ENDIAN: [u8; 2] = [2, 1];
    const HEADER_SIZE: u64 = 64;
    const SECTION_HEADER_SIZE: u64 = 64;

    let length = || {
        (memory.read(4)? == ELF64_LITTLE_ENDIAN).then_some(())?;
        let (programs, sections) = (number::<8>(memory, 32)?, number::<8>(memory, 40)?);
        let programs_end =
            programs.checked_add(number::<2>(memory, 54)? * number::<2>(memory, 56)?)?;
        let count = match number::<2>(memory, 60)? {
            // With 65,280 sections or more, the count is the size of section 0.
            0 if sections != 0 => number::<8>(memory, sections.checked_add(32)?)?,
            count => count,
        };
        let sections_end = sections.checked_add(count.checked_mul(SECTION_HEADER_SIZE)?)?;
        let mut end = HEADER_SIZE.max(programs_end).max(sections_end);
        for at in (sections..sections_end).step_by(SECTION_HEADER_SIZE as usize) {
            let header = memory.read::<40>(at)?;
            let header = header.as_slice();
            let (offset, size) = (number::<8>(&header, 24)?, number::<8>(&header, 32)?);
            end =
                end.max(elf::file_end(number::<4>(&header, 4)? as u32, offset, size).unwrap_or(0));
        }
        Some(end)
    };
    measured(length(), "cubin")
}

/// An archive has no end mark: it ends where no member header follows.
pub(crate) fn archive_length(memory: &impl Memory) -> Result<usize> {
    let mut end = ARCHIVE_MAGIC.len() as u64;
    while let Some(header) = memory.read::<SIZEOF_HEADER>(end.next_multiple_of(2))
        && let Some(size) = member_size(&header)
    {
        end = end.next_multiple_of(2) + (SIZEOF_HEADER + size) as u64;
    }
    measured(Some(end), "archive")
}

/// Tile IR is a version, then sections, then a zero byte. A section is an identifier, a length,
/// and an alignment if the identifier's top bit is set.
pub(crate) fn tile_length(memory: &impl Memory) -> Result<usize> {
    let leb128 = |at: &mut u64| {
        let mut value = 0;
        for shift in (0..63).step_by(7) {
            let byte = number::<1>(memory, *at)?;
            *at += 1;
            value |= (byte & 0x7F) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    };
    let length = || {
        let mut at = TILE_MAGIC.len() as u64 + 4;
        loop {
            let identifier = number::<1>(memory, at)?;
            at += 1;
            if identifier == 0 {
                return Some(at);
            }
            let size = leb128(&mut at)?;
            let align = if identifier & 0x80 != 0 { leb128(&mut at)? } else { 1 };
            at = at.checked_next_multiple_of(align)?.checked_add(size)?;
        }
    };
    measured(length(), "Tile IR")
}
