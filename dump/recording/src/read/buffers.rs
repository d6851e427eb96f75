//! Reads stored memory.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::{Result, error, open};
use crate::format::{CHUNK_DATA_FILE, CHUNK_INDEX_FILE, CHUNK_SIZE, Chunk};
use crate::records::{Snapshot, Span};

/// The chunks of a recording.
pub struct Buffers {
    folder: PathBuf,
    index: Option<File>,
    data: Option<File>,
}

/// Checks that a snapshot agrees with itself, so that its users need not.
pub(super) fn check(snapshot: &Snapshot) -> std::result::Result<(), String> {
    let mut ranges = Vec::new();
    for region in &snapshot.regions {
        let allocation = &region.allocation;
        let mut end = 0;
        for span in &region.spans {
            let count = span
                .chunks
                .iter()
                .try_fold(0_u64, |sum, run| run.0.checked_add(run.1).and(sum.checked_add(run.1)));
            let is_in_order = span.offset >= end && span.offset.is_multiple_of(CHUNK_SIZE as u64);
            end = span.offset.saturating_add(span.size);
            if !is_in_order
                || end > allocation.size
                || count != Some(span.size.div_ceil(CHUNK_SIZE as u64))
            {
                return Err(format!("the spans of allocation {} do not fit it", allocation.id));
            }
        }
        let last = allocation.address.checked_add(allocation.size).filter(|end| end >> 62 == 0);
        ranges.push((
            allocation.address,
            last.ok_or("an allocation lies outside any address space")?,
        ));
    }
    ranges.sort();
    if ranges.windows(2).any(|pair| pair[0].1 > pair[1].0) {
        Err("two allocations overlap".into())
    } else {
        Ok(())
    }
}

impl Span {
    /// The number, the offset in the allocation and the size of each chunk, from the `skip`th on.
    pub fn pieces_from(&self, skip: u64) -> impl Iterator<Item = (u64, u64, usize)> + '_ {
        let runs = self.chunks.iter().scan(skip, |skip, &(first, count)| {
            let skipped = count.min(*skip);
            *skip -= skipped;
            Some(first + skipped..first + count)
        });
        let end = self.offset + self.size;
        let offsets = (self.offset + skip * CHUNK_SIZE as u64..end).step_by(CHUNK_SIZE);
        let piece = move |(number, offset): (u64, u64)| {
            (number, offset, (end - offset).min(CHUNK_SIZE as u64) as usize)
        };
        runs.flatten().zip(offsets).map(piece)
    }
}

impl Buffers {
    pub(super) fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), index: None, data: None }
    }

    /// A chunk's entry in the index.
    pub fn entry(&mut self, number: u64) -> Result<Chunk> {
        let mut entry = [0; Chunk::SIZE];
        let position = number.saturating_mul(Chunk::SIZE as u64);
        read_at(
            &mut self.index,
            &self.folder.join(CHUNK_INDEX_FILE),
            position,
            &mut entry,
            number,
        )?;
        Ok(Chunk::decode(&entry))
    }

    /// The bytes of a chunk, which must be `size` long and have the hash that the index gives.
    pub fn chunk(&mut self, number: u64, size: usize) -> Result<Vec<u8>> {
        let (entry, path) = (self.entry(number)?, self.folder.join(CHUNK_DATA_FILE));
        let Some(position) = entry.position else {
            return Err(error(
                &self.folder,
                "only hashes were recorded; record with --buffers full",
            ));
        };
        let mut bytes = vec![0; size];
        read_at(&mut self.data, &path, position, &mut bytes, number)?;
        if entry.size != size as u64 || *blake3::hash(&bytes).as_bytes() != entry.hash {
            return Err(error(&path, format!("chunk {number} is damaged: its hash is wrong")));
        }
        Ok(bytes)
    }
}

fn read_at(
    file: &mut Option<File>,
    path: &Path,
    position: u64,
    to: &mut [u8],
    number: u64,
) -> Result<()> {
    let file = match file {
        Some(file) => file,
        None => file.insert(open(path)?),
    };
    let outcome = file.seek(SeekFrom::Start(position)).and_then(|_| file.read_exact(to));
    outcome.map_err(|cause| error(path, format!("cannot read chunk {number}: {cause}")))
}
