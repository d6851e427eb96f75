//! Threads for work that the program must not wait for.
//!
//! A snapshot's driver call may block behind a kernel that waits for one not yet launched. So the
//! program's thread only keeps the deadline, and can leave a worker behind. One worker serves a
//! program that launches from one thread at a time.

use std::io;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread::ThreadId;
use std::time::Duration;

use crate::guard::{guard, lock};
use crate::platform;

/// An idle worker ends after this long, so that it never keeps a process alive.
const IDLE_LIFE: Duration = Duration::from_secs(1);

struct Task {
    work: Box<dyn FnOnce() + Send>,
    /// Dropped when the work is over.
    running: Sender<()>,
    /// How the worker is given its next task.
    inbox: Sender<Task>,
}

type Idle = Mutex<Vec<(ThreadId, Sender<Task>)>>;

#[derive(Default)]
pub struct Workers {
    idle: Arc<Idle>,
}

impl Workers {
    /// Starts some work. The channel that is returned closes when it is over. The state must
    /// not be locked, since starting a thread may take the loader's lock.
    pub fn start(&self, work: impl FnOnce() + Send + 'static) -> io::Result<Receiver<()>> {
        if platform::are_other_threads_gone() {
            return Err(io::Error::other("the process is ending"));
        }
        let idle = lock(&self.idle).pop();
        let inbox = match idle {
            Some((_, inbox)) => inbox,
            None => self.spawn()?,
        };
        let (running, over) = mpsc::channel();
        let task = Task { work: Box::new(work), running, inbox: inbox.clone() };
        inbox.send(task).map_err(|_| io::Error::other("a worker has ended"))?;
        Ok(over)
    }

    fn spawn(&self) -> io::Result<Sender<Task>> {
        let (inbox, tasks) = mpsc::channel();
        let idle = self.idle.clone();
        let builder = std::thread::Builder::new().name("fatbin-dump".into());
        platform::with_signals_blocked(|| builder.spawn(move || guard(|| serve(&tasks, &idle))))?;
        Ok(inbox)
    }
}

fn serve(tasks: &Receiver<Task>, idle: &Idle) {
    let this = std::thread::current().id();
    loop {
        match tasks.recv_timeout(IDLE_LIFE) {
            Ok(Task { work, running, inbox }) => {
                guard(work);
                // Before the waiting thread goes on, or its next launch would start another worker.
                lock(idle).push((this, inbox));
                drop(running);
            }
            Err(mpsc::RecvTimeoutError::Disconnected) => return,
            // With its entry gone the channel closes, unless a task is on its way.
            Err(mpsc::RecvTimeoutError::Timeout) => lock(idle).retain(|&(id, _)| id != this),
        }
    }
}
