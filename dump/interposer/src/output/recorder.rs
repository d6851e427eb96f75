//! The events file, for callers that cannot fail: the first error is said once and ends it.

use std::io;
use std::sync::Arc;

use fatbin_recording::format::Counter;
use fatbin_recording::records::{Event, Kernel};
use fatbin_recording::write::{EventLog, NewPages};
use foldhash::HashMap;

use super::Log;

pub struct Recorder {
    events: Option<EventLog>,
    has_failed: bool,
    log: Arc<Log>,
    kernels: HashMap<Kernel, u32>,
}

impl Recorder {
    pub fn new(events: Option<EventLog>, log: Arc<Log>) -> Self {
        Self { has_failed: events.is_none(), events, log, kernels: HashMap::default() }
    }

    pub fn is_working(&self) -> bool {
        !self.has_failed
    }

    #[inline]
    pub fn count(&mut self, counter: Counter) {
        if let Some(events) = &mut self.events {
            events.count(counter);
        }
    }

    /// After one lost record the later ones could mislead, so none is written.
    #[inline]
    pub fn write<T>(&mut self, write: impl FnOnce(&mut EventLog) -> io::Result<T>) -> Option<T> {
        let outcome = write(self.events.as_mut().filter(|_| !self.has_failed)?);
        if let Err(error) = &outcome {
            self.has_failed = true;
            self.log.say(&format!("recording has stopped, and the program goes on: {error}"));
        }
        outcome.ok()
    }

    #[inline]
    pub fn take_new_pages(&mut self) -> Option<NewPages> {
        self.events.as_mut()?.take_new_pages()
    }

    pub fn event(&mut self, event: &Event) {
        self.write(|events| events.event(event));
    }

    /// The number of a kernel record, which is written if it is new.
    pub fn kernel(&mut self, record: &Kernel) -> u32 {
        if let Some(&number) = self.kernels.get(record) {
            return number;
        }
        self.event(&Event::Kernel(record.clone()));
        let number = self.kernels.len() as u32;
        self.kernels.insert(record.clone(), number);
        number
    }
}
