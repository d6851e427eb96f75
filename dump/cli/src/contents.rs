//! Reads the bytes of a snapshot.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Result, ensure};
use fatbin_recording::format::CHUNK_SIZE;
use fatbin_recording::read::{Buffers, Recording};
use fatbin_recording::records::{Piece, Region, Snapshot, Span};

/// Memory that can be read by allocation and offset: a snapshot's, or a device's.
pub trait Contents {
    /// `range` must lie within what [`span_end`] says was recorded.
    fn read(&mut self, allocation: u64, range: Range<u64>) -> Result<Vec<u8>>;
}

/// Changes the addresses in a chunk.
pub type Rewrite<'a> = &'a dyn Fn(&mut [u8]) -> Result<()>;

/// The memory of a snapshot.
pub struct Stored<'a> {
    buffers: Buffers,
    /// By allocation, in order.
    runs: HashMap<u64, Vec<Run>>,
    rewrite: Option<Rewrite<'a>>,
}

/// Bytes of an allocation whose chunks are numbered in a row. Zeroed memory has one for each chunk,
/// so they have to be found by bisection.
struct Run {
    first_chunk: u64,
    bytes: Range<u64>,
}

/// Where the recorded bytes that start at `offset` end.
pub fn span_end(region: &Region, offset: u64) -> u64 {
    let before = &region.spans[..region.spans.partition_point(|span| span.offset <= offset)];
    before.last().map_or(offset, |span| offset.max(span.offset + span.size))
}

/// Cuts a range into pieces of about a megabyte, each a whole number of elements.
pub fn blocks(range: Range<u64>, stride: usize) -> impl Iterator<Item = Range<u64>> {
    let step = (1_usize << 20).next_multiple_of(stride);
    range.clone().step_by(step).map(move |start| start..range.end.min(start + step as u64))
}

fn runs(span: &Span) -> impl Iterator<Item = Run> {
    span.chunks.iter().scan(span.offset, |start, &(first_chunk, count)| {
        let end = (*start + count * CHUNK_SIZE as u64).min(span.offset + span.size);
        Some(Run { first_chunk, bytes: std::mem::replace(start, end)..end })
    })
}

/// The chunks that have part of a range.
fn pieces(runs: &[Run], range: Range<u64>) -> impl Iterator<Item = Piece> {
    let runs = &runs[runs.partition_point(|run| run.bytes.end <= range.start)..];
    let chunks = move |run: &Run| {
        let skipped = range.start.saturating_sub(run.bytes.start) / CHUNK_SIZE as u64;
        let start = run.bytes.start + skipped * CHUNK_SIZE as u64;
        Piece::cut(start..run.bytes.end, run.first_chunk + skipped..u64::MAX)
    };
    runs.iter().flat_map(chunks).take_while(move |piece| piece.offset < range.end)
}

impl<'a> Stored<'a> {
    pub fn new(recording: &Recording, snapshot: &Snapshot) -> Self {
        let index =
            |region: &Region| (region.allocation.id, region.spans.iter().flat_map(runs).collect());
        let runs = snapshot.regions.iter().map(index).collect();
        Self { buffers: recording.buffers(), runs, rewrite: None }
    }

    pub fn rewritten(self, rewrite: Rewrite<'a>) -> Self {
        Self { rewrite: Some(rewrite), ..self }
    }

    /// The chunks that have part of a range.
    pub fn pieces(&self, allocation: u64, range: Range<u64>) -> impl Iterator<Item = Piece> {
        pieces(self.runs.get(&allocation).map_or(&[], Vec::as_slice), range)
    }
}

impl Contents for Stored<'_> {
    fn read(&mut self, allocation: u64, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for piece in self.pieces(allocation, range.clone()).collect::<Vec<_>>() {
            let mut chunk = self.buffers.chunk(piece.number, piece.size)?;
            self.rewrite.map(|rewrite| rewrite(&mut chunk)).transpose()?;
            let start = range.start.saturating_sub(piece.offset) as usize;
            let end = (range.end - piece.offset).min(piece.size as u64) as usize;
            bytes.extend_from_slice(&chunk[start..end]);
        }
        let is_whole = bytes.len() as u64 == range.end - range.start;
        ensure!(is_whole, "bytes {range:?} of allocation {allocation} are not in the recording");
        Ok(bytes)
    }
}
