//! Global memory, which the caller owns.

use std::ops::Range;

use crate::Error;

/// Bytes that the kernel finds at an address. One access cannot span two regions.
pub struct Region<'a> {
    address: u64,
    bytes: Bytes<'a>,
}

enum Bytes<'a> {
    ReadOnly(&'a [u8]),
    Writable(&'a mut [u8]),
}

impl<'a> Region<'a> {
    /// Memory that the kernel may read and write.
    pub fn writable(address: u64, bytes: &'a mut [u8]) -> Self {
        Self { address, bytes: Bytes::Writable(bytes) }
    }

    /// Memory that the kernel may only read.
    pub fn read_only(address: u64, bytes: &'a [u8]) -> Self {
        Self { address, bytes: Bytes::ReadOnly(bytes) }
    }

    #[inline(always)]
    fn bytes(&self) -> &[u8] {
        match &self.bytes {
            Bytes::ReadOnly(bytes) => bytes,
            Bytes::Writable(bytes) => bytes,
        }
    }

    #[inline(always)]
    fn range(&self, address: u64, size: usize) -> Option<Range<usize>> {
        let start = usize::try_from(address.checked_sub(self.address)?).ok()?;
        let end = start.checked_add(size)?;
        (end <= self.bytes().len()).then_some(start..end)
    }
}

/// Has the CPU fetch the bytes that lie a page further on. After a whole warp's access, those are
/// mostly wanted soon, and the CPU does not look past the end of a page by itself.
#[inline(always)]
pub fn look_ahead(bytes: &[u8]) {
    prefetch::<4096>(bytes);
}

/// Has the CPU fetch as many bytes as these, from this far after them.
#[inline(always)]
pub fn prefetch<const DISTANCE: usize>(bytes: &[u8]) {
    for _line in bytes.as_chunks::<64>().0 {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 CPU has it, and it never faults.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(_line.as_ptr().wrapping_add(DISTANCE).cast());
        }
    }
}

/// Regions in the order of their addresses.
pub struct Regions<'a>(Vec<Region<'a>>);

/// Some bytes of one region.
pub struct Found {
    region: usize,
    range: Range<usize>,
}

impl<'a> Regions<'a> {
    pub fn new(mut regions: Vec<Region<'a>>) -> Result<Self, Error> {
        regions.retain(|region| !region.bytes().is_empty());
        regions.sort_by_key(|region| region.address);
        match regions.windows(2).find(|pair| pair[0].range(pair[1].address, 1).is_some()) {
            Some(pair) => Err(Error::Overlap(pair[1].address)),
            None => Ok(Self(regions)),
        }
    }

    pub fn reborrow(&mut self) -> Regions<'_> {
        let regions = self.0.iter_mut().map(|region| match &mut region.bytes {
            Bytes::ReadOnly(bytes) => Region::read_only(region.address, bytes),
            Bytes::Writable(bytes) => Region::writable(region.address, bytes),
        });
        Regions(regions.collect())
    }

    /// Gives up what can be written from this address on.
    pub fn split_off(&mut self, address: u64) -> Self {
        let mut upper = self.0.split_off(self.0.partition_point(|region| region.address < address));
        if let Some(Region { address: start, bytes: Bytes::Writable(bytes) }) = self.0.last_mut()
            && let Some(rest) = bytes.split_off_mut((address - *start) as usize..)
        {
            upper.insert(0, Region::writable(address, rest));
        }
        Self(upper)
    }

    /// It tries the region numbered `guess` first, and leaves the right number there.
    #[inline(always)]
    pub fn find(&self, address: u64, size: usize, guess: &mut usize) -> Option<Found> {
        let range = match self.0.get(*guess)?.range(address, size) {
            Some(range) => range,
            None => {
                *guess =
                    self.0.partition_point(|region| region.address <= address).checked_sub(1)?;
                self.0[*guess].range(address, size)?
            }
        };
        Some(Found { region: *guess, range })
    }

    #[inline(always)]
    pub fn bytes(&self, found: Found) -> &[u8] {
        &self.0[found.region].bytes()[found.range]
    }

    #[inline(always)]
    pub fn is_writable(&self, found: &Found) -> bool {
        matches!(self.0[found.region].bytes, Bytes::Writable(_))
    }

    #[inline(always)]
    pub fn bytes_mut(&mut self, found: Found) -> Option<&mut [u8]> {
        match &mut self.0[found.region].bytes {
            Bytes::ReadOnly(_) => None,
            Bytes::Writable(bytes) => Some(&mut bytes[found.range]),
        }
    }

    /// Writes bytes that are known to be writable, though they may lie in several regions.
    pub fn overwrite(&mut self, address: u64, bytes: &[u8]) {
        match self.find(address, bytes.len(), &mut 0).and_then(|found| self.bytes_mut(found)) {
            Some(place) => place.copy_from_slice(bytes),
            None if bytes.len() > 1 => {
                let (front, back) = bytes.split_at(bytes.len() / 2);
                self.overwrite(address, front);
                self.overwrite(address + front.len() as u64, back);
            }
            None => unreachable!("a draft only takes writes to writable memory"),
        }
    }
}
