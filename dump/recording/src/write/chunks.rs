//! Stores each distinct chunk of memory once, in one data file.

use std::fs::File;
use std::io;
use std::path::Path;

use foldhash::HashMap;

use super::write_within_limit;
use crate::format::{CHUNK_DATA_FILE, CHUNK_INDEX_FILE, Chunk};

/// After this many distinct chunks the store starts to forget, so that its memory stays flat.
const REMEMBERED: usize = 448 << 10;

/// The chunks of a recording that is being written.
pub struct ChunkStore {
    index: File,
    /// `None` where only hashes are kept.
    data: Option<File>,
    count: u64,
    data_size: u64,
    numbers: HashMap<u128, u64>,
}

impl ChunkStore {
    /// Creates the files.
    pub fn create(recording: &Path, keeps_bytes: bool) -> io::Result<Self> {
        let create = |name| File::create_new(recording.join(name));
        let data = keeps_bytes.then(|| create(CHUNK_DATA_FILE)).transpose()?;
        Ok(Self {
            index: create(CHUNK_INDEX_FILE)?,
            data,
            count: 0,
            data_size: 0,
            numbers: HashMap::default(),
        })
    }

    /// The bytes written so far.
    pub fn size(&self) -> u64 {
        self.data_size + self.count * Chunk::SIZE as u64
    }

    /// Stores a chunk, given with its BLAKE3 hash, and returns its number. After an error the
    /// files may end in part of a chunk, so the store must not be used again.
    pub fn add(&mut self, hash: [u8; 32], bytes: &[u8]) -> io::Result<u64> {
        let key = u128::from_le_bytes(hash.as_chunks().0[0]);
        if let Some(&number) = self.numbers.get(&key) {
            return Ok(number);
        }
        let position = self.data.is_some().then_some(self.data_size);
        if let Some(data) = &self.data {
            write_within_limit(data, self.data_size, bytes)?;
            self.data_size += bytes.len() as u64;
        }
        let entry = Chunk { hash, position, size: bytes.len() as u64 };
        write_within_limit(&self.index, self.count * Chunk::SIZE as u64, &entry.encode())?;
        if self.numbers.len() == REMEMBERED {
            self.numbers.clear();
        }
        self.numbers.insert(key, self.count);
        self.count += 1;
        Ok(self.count - 1)
    }
}
