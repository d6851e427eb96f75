//! Grows the events file, and maps its unused end.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use memmap2::{MmapOptions, MmapRaw};

use crate::format::RECORD_HEAD_SIZE;
use crate::write::Budget;
use crate::write::size_limit::{check_size_limit, size_limit};

/// The file grows by its own size, within these bounds.
const SMALLEST_STEP: u64 = 16 << 10;
const LARGEST_STEP: u64 = 4 << 20;

/// Pages are asked for in pieces of this size, since each request makes other threads' `mmap` wait.
const PIECE: usize = 128 << 10;

/// The pages of a window that the system has yet to supply. It clears each, which takes far longer
/// than filling it with records, so another thread should ask for them ahead of the writer.
pub struct NewPages(Arc<MmapRaw>);

impl NewPages {
    /// Asks for a window's first piece now. Gives the rest, unless there is none or the system refuses.
    pub(super) fn populate_first(window: &Arc<MmapRaw>) -> Option<Self> {
        (populate(window, 0) && window.len() > PIECE).then(|| Self(window.clone()))
    }

    /// Asks for the other pieces. Their contents stay as they are, so the writer need not wait.
    pub fn populate_rest(self) {
        for start in (PIECE..self.0.len()).step_by(PIECE) {
            populate(&self.0, start);
        }
    }
}

/// One call costs less than a fault for each page. Kernels before 5.14 refuse it, to no harm.
#[cfg(target_os = "linux")]
fn populate(window: &MmapRaw, start: usize) -> bool {
    let length = PIECE.min(window.len() - start);
    window.advise_range(memmap2::Advice::PopulateWrite, start, length).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn populate(_: &MmapRaw, _: usize) -> bool {
    false
}

/// Makes room for at least `needed` bytes from the unused end of the file on, and maps all of it.
#[cold]
pub(super) fn grow(
    file: &File,
    unused: Range<u64>,
    needed: u64,
    budget: &Budget,
) -> io::Result<MmapRaw> {
    let start = unused.start;
    let needed = needed.max(RECORD_HEAD_SIZE as u64);
    check_size_limit(start + needed)?;
    let room = (size_limit() - start).min(match &budget.ring {
        Some(ring) => ring.share.saturating_sub(start),
        // Half of what is left stays for modules and memory.
        None => budget.left() / 2,
    });
    let length = start.clamp(SMALLEST_STEP, LARGEST_STEP).min(room).max(needed);
    budget.take_for_records((start + length).saturating_sub(unused.end))?;
    allocate(file, start, length)?;
    MmapOptions::new().offset(start).len(length as usize).map_raw(file)
}

/// A hole in a mapped file becomes SIGBUS when the disk is full, so the blocks are claimed now.
#[cfg(target_os = "linux")]
fn allocate(file: &File, start: u64, length: u64) -> io::Result<()> {
    use std::os::fd::AsRawFd;
    loop {
        // SAFETY: The call takes no pointers.
        match unsafe { libc::posix_fallocate(file.as_raw_fd(), start as i64, length as i64) } {
            0 => return Ok(()),
            libc::EINTR => {}
            error => return Err(io::Error::from_raw_os_error(error)),
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn allocate(file: &File, start: u64, length: u64) -> io::Result<()> {
    if file.metadata()?.len() < start + length { file.set_len(start + length) } else { Ok(()) }
}

#[cfg(target_os = "linux")]
#[test]
fn new_pages_become_resident_and_keep_what_was_written_meanwhile() {
    use std::os::unix::fs::FileExt;

    let file = tempfile::tempfile().unwrap();
    let length = 3 * PIECE + 8;
    let window = Arc::new(grow(&file, 0..0, length as u64, &Budget::new(u64::MAX)).unwrap());
    let resident_kibibytes = || {
        let mappings = std::fs::read_to_string("/proc/self/smaps").unwrap();
        let (_, ours) = mappings.split_once(&format!("{:x}-", window.as_ptr().addr())).unwrap();
        let (_, size) = ours.split_once("Rss:").unwrap();
        size.split_whitespace().next().unwrap().parse::<usize>().unwrap()
    };

    let pages = NewPages::populate_first(&window).expect("this test needs Linux 5.14 or later");
    // SAFETY: The byte lies in the window, and nothing else uses it.
    unsafe { window.as_mut_ptr().add(2 * PIECE).write(7) };
    pages.populate_rest();

    assert!(resident_kibibytes() << 10 >= length);
    let mut bytes = vec![1; length];
    file.read_exact_at(&mut bytes, 0).unwrap();
    let written = Vec::from_iter(bytes.into_iter().enumerate().filter(|&(_, byte)| byte != 0));
    assert_eq!(written, [(2 * PIECE, 7)]);
}
