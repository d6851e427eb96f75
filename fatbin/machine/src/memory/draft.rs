//! One core's writes to global memory, which are held back until no other core is known to have
//! touched the same bytes.

use std::ops::Range;

use foldhash::HashMap;

use super::regions::Regions;

const PAGE_SIZE: usize = 4096;

/// A bit for each byte of a page.
type Bits = [u64; PAGE_SIZE / 64];

/// What one core has done to a page.
struct Page {
    number: u64,
    read: Bits,
    written: Bits,
    /// Which of the draft's buffers has the written bytes.
    buffer: Option<usize>,
}

#[derive(Clone)]
#[repr(align(64))]
struct Buffer([u8; PAGE_SIZE]);

#[derive(Default)]
pub struct Draft {
    pages: Vec<Page>,
    indexes: HashMap<u64, usize>,
    /// Those of the page that was read last, and of the one that was written last.
    latest: [usize; 2],
    /// They outlast [`Self::clear`], since new memory is slow to touch.
    buffers: Vec<Buffer>,
    buffers_in_use: usize,
}

/// A page of one of several drafts.
struct Touched<'a> {
    number: u64,
    core: usize,
    page: &'a Page,
    buffer: Option<&'a Buffer>,
}

/// The pages that several drafts have written, in the order of their addresses.
pub struct Merged<'a> {
    pages: Vec<Touched<'a>>,
    core_count: usize,
}

/// Some of those, with the memory that they go to.
pub struct Share<'a>(Vec<(&'a [Touched<'a>], Regions<'a>)>);

/// The words of [`Bits`] that a range touches, each with its bits there.
#[inline(always)]
fn words(range: &Range<usize>) -> impl Iterator<Item = (usize, u64)> + use<> {
    let Range { start, end } = *range;
    (start / 64..end.div_ceil(64)).map(move |word| {
        let (from, to) = (start.saturating_sub(64 * word), (end - 64 * word).min(64));
        (word, u64::MAX >> (64 - (to - from)) << from)
    })
}

/// The page and the words of [`Bits`] of an access that fills those, as most of a whole warp's do.
#[inline(always)]
fn whole_words(address: u64, size: usize) -> Option<(u64, Range<usize>)> {
    let start = address as usize % PAGE_SIZE;
    (size.is_multiple_of(64) && start.is_multiple_of(64) && start + size <= PAGE_SIZE)
        .then(|| (address / PAGE_SIZE as u64, start / 64..start / 64 + size / 64))
}

/// Splits an access at the ends of pages. It gives each part's page, its range there, and its range
/// in the access.
#[inline(always)]
fn parts(address: u64, size: usize) -> impl Iterator<Item = (u64, Range<usize>, Range<usize>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let at = (done < size).then(|| address.wrapping_add(done as u64))?;
        let start = at as usize % PAGE_SIZE;
        let length = (size - done).min(PAGE_SIZE - start);
        done += length;
        Some((at / PAGE_SIZE as u64, start..start + length, done - length..done))
    })
}

/// The runs of set bits, as ranges of bytes.
fn runs(bits: &Bits) -> impl Iterator<Item = Range<usize>> {
    let next = |from: usize, flip: u64| {
        let (word, rest) = (from / 64, bits.get(from / 64 + 1..)?);
        let in_first = (bits[word] ^ flip) >> (from % 64);
        if in_first != 0 {
            return Some(from + in_first.trailing_zeros() as usize);
        }
        let word = word + 1 + rest.iter().position(|&other| other != flip)?;
        Some(64 * word + (bits[word] ^ flip).trailing_zeros() as usize)
    };
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = next(end, 0)?;
        end = next(start, u64::MAX).unwrap_or(PAGE_SIZE);
        Some(start..end)
    })
}

impl Draft {
    #[inline(always)]
    fn index_of(&mut self, number: u64, is_write: bool) -> usize {
        let kind = usize::from(is_write);
        if self.pages.get(self.latest[kind]).is_none_or(|page| page.number != number) {
            self.latest[kind] = self.find_or_add(number);
        }
        self.latest[kind]
    }

    fn find_or_add(&mut self, number: u64) -> usize {
        *self.indexes.entry(number).or_insert_with(|| {
            self.pages.push(Page { number, read: [0; _], written: [0; _], buffer: None });
            self.pages.len() - 1
        })
    }

    /// Notes a read, and puts the draft's own writes over the `bytes` that memory has there.
    #[inline(always)]
    pub fn read(&mut self, address: u64, bytes: &mut [u8]) {
        match whole_words(address, bytes.len()) {
            Some((number, words)) => {
                let index = self.index_of(number, false);
                let page = &mut self.pages[index];
                page.read[words].fill(u64::MAX);
                if page.buffer.is_some() {
                    self.read_any(address, bytes);
                }
            }
            None => self.read_any(address, bytes),
        }
    }

    fn read_any(&mut self, address: u64, bytes: &mut [u8]) {
        for (number, range, part) in parts(address, bytes.len()) {
            let index = self.index_of(number, false);
            let page = &mut self.pages[index];
            let mut written = 0;
            for (word, mask) in words(&range) {
                page.read[word] |= mask;
                written |= page.written[word] & mask;
            }
            let Some(buffer) = page.buffer.filter(|_| written != 0) else { continue };
            for (at, byte) in range.zip(&mut bytes[part]) {
                if page.written[at / 64] >> (at % 64) & 1 != 0 {
                    *byte = self.buffers[buffer].0[at];
                }
            }
        }
    }

    #[inline(always)]
    pub fn write(&mut self, address: u64, bytes: &[u8]) {
        match whole_words(address, bytes.len()) {
            Some((number, words)) => {
                let (written, buffer) = self.for_writing(number);
                buffer[64 * words.start..][..bytes.len()].copy_from_slice(bytes);
                written[words].fill(u64::MAX);
            }
            None => self.write_any(address, bytes),
        }
    }

    fn write_any(&mut self, address: u64, bytes: &[u8]) {
        for (number, range, part) in parts(address, bytes.len()) {
            let (written, buffer) = self.for_writing(number);
            for (word, mask) in words(&range) {
                written[word] |= mask;
            }
            buffer[range].copy_from_slice(&bytes[part]);
        }
    }

    #[inline(always)]
    fn for_writing(&mut self, number: u64) -> (&mut Bits, &mut [u8; PAGE_SIZE]) {
        let index = self.index_of(number, true);
        let page = &mut self.pages[index];
        let buffer = *page.buffer.get_or_insert_with(|| {
            if self.buffers_in_use == self.buffers.len() {
                self.buffers.push(Buffer([0; _]));
            }
            self.buffers_in_use += 1;
            self.buffers_in_use - 1
        });
        (&mut page.written, &mut self.buffers[buffer].0)
    }

    /// The bytes of memory that it takes.
    pub fn size(&self) -> usize {
        self.pages.len() * size_of::<Page>() + self.buffers_in_use * PAGE_SIZE
    }

    pub fn clear(&mut self) {
        self.pages.clear();
        self.indexes.clear();
        self.buffers_in_use = 0;
    }
}

impl<'a> Merged<'a> {
    /// `None` if a byte that one of the drafts writes is read or written by another.
    pub fn new(drafts: &[&'a Draft]) -> Option<Self> {
        let mut pages = Vec::new();
        for (core, draft) in drafts.iter().enumerate() {
            pages.extend(draft.pages.iter().map(|page| Touched {
                number: page.number,
                core,
                page,
                buffer: page.buffer.map(|buffer| &draft.buffers[buffer]),
            }));
        }
        pages.sort_unstable_by_key(|touched| touched.number);
        pages.chunk_by(|a, b| a.number == b.number).all(are_apart).then_some(())?;
        pages.retain(|touched| touched.buffer.is_some());
        Some(Self { pages, core_count: drafts.len() })
    }

    /// Gives each core the memory that it wrote, which is in its cache. A page that several wrote
    /// goes to one of them.
    pub fn shares(&'a self, regions: &'a mut Regions<'_>) -> Vec<Share<'a>> {
        let mut shares = Vec::from_iter((0..self.core_count).map(|_| Share(Vec::new())));
        let mut rest = regions.reborrow();
        for pages in self.pages.chunk_by(|a, b| a.number == b.number || a.core == b.core).rev() {
            let memory = rest.split_off(pages[0].number * PAGE_SIZE as u64);
            shares[pages[0].core].0.push((pages, memory));
        }
        shares
    }
}

fn are_apart(same_page: &[Touched<'_>]) -> bool {
    same_page.len() == 1
        || (0..PAGE_SIZE / 64).all(|word| {
            let (mut touched, mut written) = (0, 0);
            same_page.iter().all(|Touched { page, .. }| {
                let own = page.read[word] | page.written[word];
                let is_apart = own & written == 0 && page.written[word] & touched == 0;
                (touched, written) = (touched | own, written | page.written[word]);
                is_apart
            })
        })
}

impl Share<'_> {
    pub fn apply(self) {
        for (pages, mut memory) in self.0 {
            for Touched { number, page, buffer, .. } in pages {
                let Some(Buffer(bytes)) = buffer else { continue };
                for run in runs(&page.written) {
                    memory.overwrite(number * PAGE_SIZE as u64 + run.start as u64, &bytes[run]);
                }
            }
        }
    }
}
