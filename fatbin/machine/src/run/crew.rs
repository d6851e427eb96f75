//! The threads that run blocks beside the calling one. They are kept for the next launch, since starting
//! them takes a tenth as long as a launch of a million elements.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// The calling thread stays awake this long for the others, since waking takes longer than most waits.
const WAKEFULNESS: Duration = Duration::from_micros(200);

pub struct Crew {
    /// The child of a fork has none of the threads.
    process: u32,
    helpers: ThreadPool,
}

/// A launch takes it, so one that runs at the same time gets a crew of its own.
static IDLE: Mutex<Option<Crew>> = Mutex::new(None);

impl Crew {
    /// `size` counts the calling thread, and is at least 2. `None` if the others cannot be started.
    pub fn hire(size: usize) -> Option<Self> {
        let process = std::process::id();
        match IDLE.try_lock().ok().and_then(|mut idle| idle.take()) {
            Some(parents) if parents.process != process => std::mem::forget(parents),
            Some(kept) if kept.helpers.current_num_threads() == size - 1 => return Some(kept),
            _ => {}
        }
        let helpers = ThreadPoolBuilder::new().num_threads(size - 1).build().ok()?;
        Some(Self { process, helpers })
    }

    pub fn keep(self) {
        if let Ok(mut idle) = IDLE.try_lock() {
            *idle = Some(self);
        }
    }

    /// Gives the nth item to the nth thread, whose cache still holds what it did with the last one.
    pub fn share_out<Item: Send, Result: Send>(
        &self,
        items: impl IntoIterator<Item = Item>,
        work: impl Fn(Item) -> Result + Sync,
    ) -> Vec<Result> {
        let items = Vec::from_iter(items.into_iter().map(|item| Mutex::new(Some(item))));
        assert!(items.len() <= self.helpers.current_num_threads() + 1);
        let (results, left) = (Mutex::new(Vec::new()), AtomicUsize::new(items.len()));
        let work_on = |index: usize| {
            let item = items.get(index)?.lock().ok()?.take()?;
            let result = work(item);
            results.lock().ok()?.push(result);
            Some(left.fetch_sub(1, Ordering::Relaxed))
        };
        self.helpers.in_place_scope(|scope| {
            scope.spawn_broadcast(|_, helper| _ = work_on(helper.index() + 1));
            work_on(0);
            let start = Instant::now();
            while left.load(Ordering::Relaxed) > 0 && start.elapsed() < WAKEFULNESS {
                std::thread::yield_now();
            }
        });
        results.into_inner().expect("a panic has ended the scope")
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn sum_of_squares() -> u32 {
        let crew = Crew::hire(3).unwrap();
        let squares = crew.share_out([2, 3, 4], |number: u32| number * number);
        crew.keep();
        squares.iter().sum()
    }

    #[test]
    fn the_child_of_a_fork_gets_threads_of_its_own() {
        assert_eq!(sum_of_squares(), 29);
        let mut status = -1;
        // SAFETY: The child ends without running the parent's destructors. An alarm ends it if it hangs.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::alarm(60);
                libc::_exit(sum_of_squares() as i32);
            }
            libc::waitpid(child, &mut status, 0);
        }
        assert_eq!((libc::WIFEXITED(status), libc::WEXITSTATUS(status)), (true, 29));
    }
}
