//! Works on all cores and hands the results over in order, holding only a few at a time.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use fatbin::Decoder;

/// How many results may wait behind a slow one, for each thread.
const WAITING: usize = 64;

thread_local! {
    static DECODER: RefCell<Decoder> = RefCell::default();
}

struct Queue<I, T, S> {
    next: usize,
    waiting: BTreeMap<usize, (I, T)>,
    sink: S,
    outcome: Result<()>,
}

/// Calls `work` for each item on any thread, then `sink` in the order of the items. The first
/// error of `sink` ends it.
pub fn map<I: Send, T: Send>(
    items: impl Iterator<Item = I> + Send,
    work: impl Fn(&I, &mut Decoder) -> T + Sync,
    sink: impl FnMut(I, T) -> Result<()> + Send,
) -> Result<()> {
    let mut items = items.enumerate().peekable();
    // Most files of a wheel or folder hold nothing, and need wake no thread.
    if items.peek().is_none() {
        return Ok(());
    }
    let items = Mutex::new(items);
    let queue = Mutex::new(Queue { next: 0, waiting: BTreeMap::new(), sink, outcome: Ok(()) });
    let moved = Condvar::new();
    let take = || lock(&items).next();

    rayon::broadcast(|pool| {
        let _guard = OnPanic(|| {
            lock(&queue).outcome = Err(anyhow::anyhow!("a worker failed"));
            moved.notify_all();
        });
        while let Some((index, item)) = take() {
            let result = DECODER.with_borrow_mut(|decoder| work(&item, decoder));
            let mut queue = lock(&queue);
            queue.waiting.insert(index, (item, result));
            let is_full = |queue: &mut Queue<I, T, _>| {
                queue.outcome.is_ok() && queue.waiting.len() > WAITING * pool.num_threads()
            };
            let was_full = is_full(&mut queue);
            queue.drain();
            if was_full {
                moved.notify_all();
            }
            if !moved.wait_while(queue, is_full).is_ok_and(|queue| queue.outcome.is_ok()) {
                break;
            }
        }
    });
    queue.into_inner().unwrap_or_else(PoisonError::into_inner).outcome
}

impl<I, T, S: FnMut(I, T) -> Result<()>> Queue<I, T, S> {
    fn drain(&mut self) {
        while self.outcome.is_ok()
            && let Some((item, result)) = self.waiting.remove(&self.next)
        {
            self.outcome = (self.sink)(item, result);
            self.next += 1;
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Lets the other threads go if this one panics, since they would wait for its result forever.
struct OnPanic<F: Fn()>(F);

impl<F: Fn()> Drop for OnPanic<F> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0();
        }
    }
}
