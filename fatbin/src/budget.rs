//! Keeps the work and the memory that an input costs in step with its size.

use crate::limits::{MAX_NAME_LENGTH, MAX_OVERLAP};
use crate::{Error, ErrorKind, Result};

/// Counts the bytes that are read through offsets. Any number of offsets can lead to the same
/// bytes, which would make the work quadratic.
pub(crate) struct Overlap {
    left: usize,
}

impl Overlap {
    /// For offsets into this many bytes.
    pub(crate) fn within(size: usize) -> Self {
        Self { left: size.max(MAX_NAME_LENGTH).saturating_mul(MAX_OVERLAP) }
    }

    /// Once it has failed, it always does.
    pub(crate) fn spend(&mut self, bytes: usize) -> Result<()> {
        self.left = self.left.saturating_sub(bytes);
        match self.left {
            0 => Err(Error::limit("the reuse of the same bytes", "MAX_OVERLAP", MAX_OVERLAP)),
            _ => Ok(()),
        }
    }
}

/// An empty buffer for something as large as an unpacked entry, which may not fit in memory.
pub(crate) fn buffer(capacity: usize) -> Result<Vec<u8>> {
    let mut buffer = Vec::new();
    buffer.try_reserve_exact(capacity).map_err(|_| {
        Error::new(ErrorKind::Limit, format!("there is no memory for {capacity} bytes"))
    })?;
    Ok(buffer)
}

pub(crate) fn copy(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut copy = buffer(bytes.len())?;
    copy.extend_from_slice(bytes);
    Ok(copy)
}
