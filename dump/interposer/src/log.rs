//! The call log, and notices.

use std::cell::Cell;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use fatbin_recording::format::LOG_FILE;
use fatbin_recording::write::write_within_limit;

use crate::platform;
use crate::session::{guard, lock};

thread_local! {
    /// The notices of the logged call that this thread is in. A thread-local with a destructor
    /// would be gone when the runtime calls during exit, so this points to the call's stack.
    static NOTICES: Cell<*mut Vec<String>> = const { Cell::new(std::ptr::null_mut()) };
}

pub struct Log {
    /// `None` if nothing is logged, or there is no recording to log to.
    file: Mutex<Option<Sink>>,
    is_on: bool,
}

struct Sink {
    path: PathBuf,
    file: File,
    length: u64,
}

/// Writes lines to standard error, each with our prefix, in one write.
pub fn to_stderr(text: &str) {
    platform::write_stderr(
        &text.lines().map(|line| format!("[fatbin-dump] {line}\n")).collect::<String>(),
    );
}

impl Log {
    pub fn new(is_on: bool, recording: Option<&Path>) -> Self {
        let file =
            recording.filter(|_| is_on).map(|folder| folder.join(LOG_FILE)).and_then(|path| {
                let file = File::create(&path).inspect_err(|error| {
                    to_stderr(&format!("cannot write {}: {error}", path.display()))
                });
                Some(Sink { file: file.ok()?, path, length: 0 })
            });
        Self { file: Mutex::new(file), is_on }
    }

    pub fn is_on(&self) -> bool {
        self.is_on
    }

    /// Makes a call, and logs the line that it returns with the notices given meanwhile.
    pub fn call(&self, call: impl FnOnce() -> Option<String>) {
        let mut notices = Vec::new();
        let outer = NOTICES.replace(&raw mut notices);
        let line = call();
        NOTICES.set(outer);
        let indent = if line.is_some() { "    " } else { "" };
        let lines =
            line.into_iter().chain(notices.iter().map(|notice| format!("{indent}{notice}")));
        let text: String = lines.map(|line| line + "\n").collect();
        if !text.is_empty() {
            guard(|| self.write(&text));
        }
    }

    /// Says something, after the line of the current call if there is one.
    pub fn say(&self, text: &str) {
        // Names come from the program's files.
        let text = text.replace(char::is_control, " ");
        // SAFETY: A pointer that is not null is to the list of a `call` further up this stack.
        match unsafe { NOTICES.get().as_mut() } {
            Some(notices) => notices.push(text),
            None => self.write(&(text + "\n")),
        }
    }

    fn write(&self, text: &str) {
        let mut slot = lock(&self.file);
        let failure = slot.as_mut().and_then(|sink| {
            let outcome = write_within_limit(&sink.file, sink.length, text.as_bytes());
            sink.length += text.len() as u64;
            outcome.err().map(|error| format!("cannot write {}: {error}\n", sink.path.display()))
        });
        slot.take_if(|_| failure.is_some());
        drop(slot);
        to_stderr(&(failure.unwrap_or_default() + text));
    }
}
