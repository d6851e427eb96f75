//! How time and memory grow with hostile input, and what it costs to refuse input past a limit.
//! `tests/limits` holds the inputs, and checks what they give.

#[path = "../tests/limits/build.rs"]
mod build;
#[path = "../tests/limits/excess.rs"]
mod excess;
#[path = "../tests/limits/growth.rs"]
mod growth;
#[path = "../tests/limits/read.rs"]
mod read;

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

const PARTS: usize = 4000;
/// In mebibytes.
const BYTE: f64 = 1.0 / 1_048_576.0;
const CAP: usize = 1 << 30;

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

/// Counts the heap, and refuses to let it pass [`CAP`].
struct Counter;

impl Counter {
    fn grow(old: usize, new: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
        let live = LIVE.load(Relaxed) - old + new;
        let pointer = if live <= CAP { allocate() } else { std::ptr::null_mut() };
        if !pointer.is_null() {
            LIVE.store(live, Relaxed);
            PEAK.fetch_max(live, Relaxed);
        }
        pointer
    }
}

// SAFETY: Each call either fails or goes unchanged to the system's allocator.
#[allow(clippy::undocumented_unsafe_blocks, reason = "each passes on its caller's promise")]
unsafe impl GlobalAlloc for Counter {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        Self::grow(0, layout.size(), || unsafe { System.alloc(layout) })
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        Self::grow(layout.size(), size, || unsafe { System.realloc(pointer, layout, size) })
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counter = Counter;

/// The processor time so far, which other work on the machine hardly moves.
#[cfg(target_os = "linux")]
fn clock() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: The call only writes to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

#[cfg(not(target_os = "linux"))]
fn clock() -> Duration {
    std::time::UNIX_EPOCH.elapsed().expect("it is past 1970")
}

/// The milliseconds of the quickest run, the most mebibytes of heap, and what was read.
fn cost(runs: usize, read: read::Reader, input: &[u8]) -> (f64, f64, read::Outcome) {
    let before = LIVE.load(Relaxed);
    PEAK.store(before, Relaxed);
    let timed = (0..runs).map(|_| {
        let start = clock();
        let outcome = read(input);
        (clock() - start, outcome)
    });
    let (time, outcome) = timed.min_by_key(|run| run.0).expect("there is a run");
    (time.as_secs_f64() * 1e3, (PEAK.load(Relaxed) - before) as f64 * BYTE, outcome)
}

fn main() {
    println!(
        "{:46}{:>10}{:>10}{:>10}{:>8}{:>8}",
        "ten times the", "input KiB", "ms", "heap MiB", "time", "heap"
    );
    for (name, read, make, expected) in growth::SHAPES {
        let large = make(10 * PARTS);
        let (small_time, small_heap, _) = cost(5, *read, &make(PARTS));
        let (time, heap, outcome) = cost(3, *read, &large);
        assert_eq!((outcome.kernels, outcome.errors), expected(10 * PARTS), "{name}");
        let ratios =
            format!("{:7.1}x{:7.1}x", time / small_time, heap.max(BYTE) / small_heap.max(BYTE));
        println!("{name:46}{:10}{time:10.1}{heap:10.1}{ratios}", large.len() >> 10);
    }
    println!("\n{:46}{:>10}{:>10}{:>10}  limit", "refusing", "input KiB", "ms", "heap MiB");
    for (limit, name, read, make) in excess::CASES {
        let input = make();
        let (time, heap, outcome) = cost(2, *read, &input);
        assert!(outcome.limit.is_some_and(|error| error.contains(limit)), "{name}");
        println!("{name:46}{:10}{time:10.1}{heap:10.1}  {limit}", input.len() >> 10);
    }
}
