//! Reads the bytes of a snapshot.

use std::ops::Range;

use anyhow::Result;
use fatbin_recording::format::CHUNK_SIZE;
use fatbin_recording::read::Buffers;
use fatbin_recording::records::{Region, Snapshot, Span};

/// Memory that can be read by allocation and offset: a snapshot's, or a device's.
pub trait Contents {
    /// `range` must lie within what [`span_end`] says was recorded.
    fn read(&mut self, allocation: u64, range: Range<u64>) -> Result<Vec<u8>>;
}

/// Changes the addresses in a chunk.
pub type Rewrite<'a> = &'a dyn Fn(&mut [u8]) -> Result<()>;

/// The memory of a snapshot.
pub struct Stored<'a> {
    pub buffers: Buffers,
    pub snapshot: &'a Snapshot,
    pub rewrite: Option<Rewrite<'a>>,
}

fn span_at(region: &Region, offset: u64) -> Option<&Span> {
    region.spans.iter().find(|span| (span.offset..=span.offset + span.size).contains(&offset))
}

/// Where the recorded bytes that start at `offset` end.
pub fn span_end(region: &Region, offset: u64) -> u64 {
    span_at(region, offset).map_or(offset, |span| span.offset + span.size)
}

/// Cuts a range into pieces of about a megabyte, each a whole number of elements.
pub fn blocks(range: Range<u64>, stride: usize) -> impl Iterator<Item = Range<u64>> {
    let step = (1_usize << 20).next_multiple_of(stride);
    range.clone().step_by(step).map(move |start| start..range.end.min(start + step as u64))
}

impl<'a> Stored<'a> {
    pub fn new(recording: &fatbin_recording::read::Recording, snapshot: &'a Snapshot) -> Self {
        Self { buffers: recording.buffers(), snapshot, rewrite: None }
    }

    /// The number, offset and size of each chunk that has part of a range.
    pub fn pieces(&self, allocation: u64, range: Range<u64>) -> Vec<(u64, u64, usize)> {
        let span = self.snapshot.region(allocation).and_then(|region| span_at(region, range.start));
        let first = span.map_or(0, |span| (range.start - span.offset) / CHUNK_SIZE as u64);
        span.into_iter()
            .flat_map(|span| span.pieces_from(first))
            .take_while(|piece| piece.1 < range.end)
            .collect()
    }
}

impl Contents for Stored<'_> {
    fn read(&mut self, allocation: u64, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for (number, offset, size) in self.pieces(allocation, range.clone()) {
            let mut chunk = self.buffers.chunk(number, size)?;
            self.rewrite.map(|rewrite| rewrite(&mut chunk)).transpose()?;
            let (start, end) =
                (range.start.saturating_sub(offset), (range.end - offset).min(size as u64));
            bytes.extend_from_slice(&chunk[start as usize..end as usize]);
        }
        let is_whole = bytes.len() as u64 == range.end - range.start;
        anyhow::ensure!(
            is_whole,
            "bytes {range:?} of allocation {allocation} are not in the recording"
        );
        Ok(bytes)
    }
}
