//! Validates the export tables that the program asks for, and hooks their slots.
//!
//! The runtime's integrity check covers the addresses of two tables and one slot's value. So
//! tables are hooked in place, never copied, and that slot is left alone.

use std::ffi::c_void;
use std::sync::Mutex;

use dark_api::{Table, Uuid};
use fatbin_driver::Code;
use fatbin_driver::abi::Handle;
use fatbin_recording::settings::Tables;

use crate::arch::{self, Frame, UNKNOWN_STACK_WORDS};
use crate::code::{Module, Owner};
use crate::dispatch::{self, Site};
use crate::platform;
use crate::session::{Session, guard, lock};

/// The tables that have been seen. Two runtimes in one process each ask for them.
static SEEN: Mutex<Vec<(Uuid, usize)>> = Mutex::new(Vec::new());

/// A hooked slot.
pub struct Slot {
    uuid: Uuid,
    index: usize,
    /// The names of its table and of itself.
    names: Option<(&'static str, &'static str)>,
    target: usize,
}

/// Where a loader takes the handle to fill and the image, and whether the image outlives the call.
fn loader(names: Option<(&str, &str)>) -> Option<(usize, usize, bool)> {
    match names? {
        // CUDA 11's runtime passes the wrapper that nvcc put in the program.
        ("runtime", "load_wrapper_with_options") => Some((0, 1, true)),
        ("runtime", "load_wrapper") => Some((0, 1, false)),
        ("runtime", "load_fatbin") => Some((1, 0, false)),
        _ => None,
    }
}

/// To be called with each table that the driver hands out.
pub fn handed_out(session: &Session, uuid: Uuid, table: *const c_void) {
    let version = session.api.version();
    let mut seen = lock(&SEEN);
    if seen.contains(&(uuid, table as usize)) {
        return;
    }
    seen.push((uuid, table as usize));

    let known = Table::find(uuid);
    let subject = format!(
        "export table {{{uuid}}}{}",
        known.map(|table| format!(" ({})", table.name)).unwrap_or_default()
    );
    let report = match dark_api::validate(uuid, table, version) {
        Ok(report) => report,
        Err(error) => {
            return session.warn(format!("{subject} cannot be checked or hooked: {error}"));
        }
    };
    for problem in &report.problems {
        let notice = if problem.is_failure() { Session::warn } else { Session::note };
        notice(session, format!("{subject}: {problem}"));
    }
    for (index, target) in report.functions {
        let names = known.and_then(|table| Some((table.name, table.slot(index)?.name)));
        let is_wanted = match session.settings.tables {
            Tables::Off => false,
            Tables::Loaders => loader(names).is_some(),
            Tables::Log => names != Some(("integrity-check", "check")),
        };
        if !is_wanted || dispatch::is_thunk(target) {
            continue;
        }
        let thunk = dispatch::add_site(Site::Table(Slot { uuid, index, names, target }));
        let hooked =
            thunk.ok_or(std::io::Error::other("there are too many hooks")).and_then(|thunk| {
                // SAFETY: The slot holds a function pointer, and the thunk passes any call on to it.
                unsafe {
                    platform::overwrite(table.cast::<usize>().wrapping_add(index).cast_mut(), thunk)
                }
            });
        if let Err(error) = hooked {
            return session
                .warn(format!("{subject} cannot be hooked, so its calls go unseen: {error}"));
        }
    }
}

impl Slot {
    /// # Safety
    ///
    /// `frame` must be that of a call through this slot.
    pub unsafe fn call(&self, session: &Session, frame: &mut Frame) {
        session.log.call(|| {
            let arguments = [frame.integers[0], frame.integers[1]];
            // SAFETY: The target is what the slot held.
            unsafe { arch::invoke(frame, self.target, UNKNOWN_STACK_WORDS) };
            let result = Code(frame.results[0] as i32);
            if result == Code::SUCCESS {
                guard(|| self.succeeded(session, arguments));
            }
            if session.settings.tables != Tables::Log {
                return None;
            }
            let name = self.names.map_or(self.index.to_string(), |names| names.1.into());
            if self.names.is_none() {
                guard(|| session.note(format!("unknown table function {{{}}}::{name}", self.uuid)));
            }
            Some(format!("{{{}}}::{name}(...) -> {result}", self.uuid))
        });
    }

    /// These signatures are not documented, so outputs are read through the kernel.
    fn succeeded(&self, session: &Session, arguments: [usize; 2]) {
        let mut word = [0; size_of::<Handle>()];
        if let Some((handle, image, is_kept)) = loader(self.names) {
            if platform::read_memory(arguments[handle], &mut word) {
                let owner = Owner::Module(Handle::from_ne_bytes(word));
                // SAFETY: The driver has just loaded this image.
                unsafe {
                    Module::loaded(session, owner, arguments[image] as *const c_void, is_kept)
                };
            }
        } else if self.names == Some(("context-checks", "check_context"))
            && platform::read_memory(arguments[1], &mut word[..1])
            && word[0] != 0
        {
            session.note(format!("the driver says that context {:#x} is wrapped", arguments[0]));
        }
    }
}
