//! Loads the real driver, and decides where each call goes.

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use fatbin_driver::{Api, Code, entry_points};
use fatbin_recording::settings::{BadVariable, Settings};

use crate::arch::{self, Frame, THUNK_COUNT, UNKNOWN_STACK_WORDS};
use crate::session::{Session, guard};
use crate::{call_text, exports, log, platform, tables, wrappers};

/// What does not change for the life of a process, or of its forks.
pub struct Driver {
    pub api: Api,
    pub path: PathBuf,
    pub settings: Settings,
    pub bad_variables: Vec<BadVariable>,
    /// For each export, the driver's function and our wrapper; 0 where there is none.
    real: Vec<usize>,
    wrappers: Vec<usize>,
}

/// A place that calls come through, besides the exports.
pub enum Site {
    /// A function that is not in our table.
    Newer {
        name: String,
        target: usize,
    },
    Table(tables::Slot),
    #[cfg(windows)]
    Runtime(platform::RuntimeHook),
}

static DRIVER: OnceLock<Option<Driver>> = OnceLock::new();
static SITES: [OnceLock<Site>; THUNK_COUNT] = [const { OnceLock::new() }; THUNK_COUNT];
static SITE_COUNT: AtomicUsize = AtomicUsize::new(0);

/// The driver, for code that can only be reached once it is loaded.
#[inline]
pub fn driver() -> &'static Driver {
    DRIVER.get().and_then(Option::as_ref).expect("slots are filled only once the driver is loaded")
}

impl Driver {
    #[inline]
    pub fn real(&self, index: usize) -> usize {
        self.real[index]
    }

    pub fn is_wrapped(&self, index: usize) -> bool {
        self.wrappers[index] != 0
    }

    /// Whether a call has to come through us at all.
    pub fn is_watched(&self, index: usize) -> bool {
        self.settings.log || self.is_wrapped(index)
    }

    fn target(&self, index: usize) -> usize {
        if self.is_wrapped(index) && self.real[index] != 0 {
            self.wrappers[index]
        } else {
            self.real[index]
        }
    }
}

/// The address of a stub for this site. `None` once they are used up.
pub fn add_site(site: Site) -> Option<usize> {
    let number = SITE_COUNT.fetch_add(1, Ordering::Relaxed);
    SITES.get(number)?.set(site).ok()?;
    Some(thunk(number))
}

/// The stub of the newer function at this address, made on first use.
pub fn newer_function(name: &str, address: usize) -> Option<usize> {
    let is_same = |site: &OnceLock<Site>| matches!(site.get(), Some(Site::Newer { target, .. }) if *target == address);
    SITES
        .iter()
        .position(is_same)
        .map(thunk)
        .or_else(|| add_site(Site::Newer { name: name.into(), target: address }))
}

pub fn is_thunk(address: usize) -> bool {
    (thunk(0)..thunk(THUNK_COUNT)).contains(&address)
}

fn thunk(number: usize) -> usize {
    arch::thunks as *const () as usize + number * arch::THUNK_SIZE
}

/// No thread waits for another here: one that holds the loader's lock could be the one that waits.
fn load() -> Option<&'static Driver> {
    thread_local!(static IS_LOADING: Cell<bool> = const { Cell::new(false) });
    if let Some(driver) = DRIVER.get() {
        return driver.as_ref();
    }
    // The driver's initialisers may call an export, and get ours.
    if IS_LOADING.replace(true) {
        return None;
    }
    let (settings, bad_variables) = Settings::read(|name| std::env::var_os(name));
    let opened = fatbin_driver::open_real_driver(settings.driver.as_deref());
    IS_LOADING.set(false);
    let (driver, failure) = match opened {
        Ok((api, path)) => {
            let real = entry_points::ALL
                .iter()
                .map(|entry| api.address(entry.name).unwrap_or(0))
                .collect();
            let wrappers = wrappers::table(&settings);
            (Some(Driver { api, path, settings, bad_variables, real, wrappers }), None)
        }
        Err(cause) => (None, Some(cause)),
    };
    let is_first = DRIVER.set(driver).is_ok();
    if let Some(cause) = failure.filter(|_| is_first) {
        log::to_stderr(&cause);
    }
    let driver = DRIVER.get()?.as_ref()?;
    if is_first && driver.settings.runtime_hooks {
        platform::hook_runtime(Session::get());
    }
    if !driver.settings.log {
        let present = (0..exports::COUNT).filter(|&index| driver.real[index] != 0);
        present.for_each(|index| exports::set_target(index, driver.target(index)));
    }
    Some(driver)
}

/// Takes each call that is not a plain jump: the first, all that are logged, those to functions
/// that the driver lacks, and those of hooks.
///
/// # Safety
///
/// `frame` must be what `enter` saved.
pub unsafe extern "C" fn handle(frame: &mut Frame) {
    let session = guard(|| load().map(|_| Session::get())).flatten();
    let site = frame.site.checked_sub(exports::COUNT).and_then(|number| SITES[number].get());
    // SAFETY: The frame holds the arguments for the function that the site stands for.
    unsafe {
        match (site, session) {
            #[cfg(windows)]
            (Some(Site::Runtime(hook)), _) => hook.call(session, frame),
            // The runtime gives the same where no driver is installed.
            (_, None) => frame.results[0] = Code::INSUFFICIENT_DRIVER.0 as usize,
            (None, Some(session)) => call_export(driver(), session, frame),
            (Some(Site::Table(slot)), Some(session)) => slot.call(session, frame),
            (Some(Site::Newer { name, target }), Some(session)) => session.log.call(|| {
                arch::invoke(frame, *target, UNKNOWN_STACK_WORDS);
                Some(format!("{name}(...) -> {}", Code(frame.results[0] as i32)))
            }),
        }
    }
}

unsafe fn call_export(driver: &Driver, session: &Session, frame: &mut Frame) {
    let (entry, target) = (&entry_points::ALL[frame.site], driver.target(frame.site));
    session.log.call(|| {
        // SAFETY: The table gives the function's parameters, and the frame holds them.
        let arguments = unsafe { call_text::Arguments::read(entry, frame) };
        let result = if target == 0 {
            guard(|| {
                session.warn(format!(
                    "the driver has no {}, so that call gives {}",
                    entry.name,
                    Code::NOT_FOUND
                ))
            });
            frame.results[0] = Code::NOT_FOUND.0 as usize;
            None
        } else {
            // SAFETY: The target is the driver's function of that name, or our wrapper of it.
            unsafe { arch::invoke(frame, target, arguments.stack_words) };
            Some(Code(frame.results[0] as i32))
        };
        guard(|| driver.settings.log.then(|| arguments.line(result))).flatten()
    });
}
