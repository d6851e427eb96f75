//! What the interposer knows of one process. A forked child starts anew, with its own recording.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Once, OnceLock};
use std::time::{Instant, SystemTime};

use fatbin_driver::abi::Handle;
use fatbin_driver::{Api, output};
use fatbin_recording::like::Like;
use fatbin_recording::records::{Device, Event, Process};
use fatbin_recording::settings::{Buffers, Settings, Tables};
use fatbin_recording::write::{Budget, EventLog, create_recording_folder};
use foldhash::HashSet;

use crate::capture::python::LineTables;
use crate::capture::{Claim, Resource, Snapshots};
use crate::driver::Driver;
use crate::guard::lock;
use crate::marks::{Marks, Place};
use crate::output::{Log, Recorder, to_stderr};
use crate::platform;
use crate::track::{Annotations, State};
use crate::workers::Workers;

/// Where launchers put a process's rank, most specific first.
const RANK_VARIABLES: [&str; 7] = [
    "RANK",
    "OMPI_COMM_WORLD_RANK",
    "PMIX_RANK",
    "PMI_RANK",
    "MV2_COMM_WORLD_RANK",
    "PALS_RANKID",
    "SLURM_PROCID",
];

/// After this many different notices, no more are given.
const MAX_NOTICES: usize = 1000;

static FIRST: ThisProcess = ThisProcess::new();
static CURRENT: AtomicPtr<ThisProcess> = AtomicPtr::new((&raw const FIRST).cast_mut());

/// All that a fork leaves behind.
pub struct ThisProcess {
    /// It starts with the first driver call, so a process that makes none leaves no recording.
    session: OnceLock<Session>,
    /// When both are locked, the session's state is locked first.
    annotations: OnceLock<Mutex<Annotations>>,
}

impl ThisProcess {
    const fn new() -> Self {
        Self { session: OnceLock::new(), annotations: OnceLock::new() }
    }

    #[inline]
    pub fn get() -> &'static Self {
        // SAFETY: The pointer is to a static or to a box that is never freed.
        unsafe { &*CURRENT.load(Ordering::Acquire) }
    }

    /// The session, if the process has called the driver.
    #[inline]
    pub fn session(&self) -> Option<&Session> {
        self.session.get()
    }

    pub fn annotations(&self) -> MutexGuard<'_, Annotations> {
        lock(self.annotations.get_or_init(|| {
            install_hooks();
            Mutex::default()
        }))
    }

    /// False until the first NVTX range or operator, so that other programs take no lock for them.
    #[inline]
    pub fn has_annotations(&self) -> bool {
        self.annotations.get().is_some()
    }
}

pub struct Session {
    pub api: &'static Api,
    pub settings: &'static Settings,
    pub log: Arc<Log>,
    /// `None` if it could not be created.
    pub folder: Option<PathBuf>,
    pub budget: Arc<Budget>,
    start: Instant,
    /// `None` unless buffers are taken.
    pub snapshots: Option<Snapshots>,
    /// `None` without `--progress`.
    pub marks: Option<Marks>,
    /// Whether a call has reported that a kernel has faulted.
    pub has_faulted: AtomicBool,
    /// False while no stream is being captured, which spares a launch a call to the driver.
    pub may_be_capturing: AtomicBool,
    /// Whether the program is between `cuProfilerStart` and `cuProfilerStop`.
    pub is_profiling: AtomicBool,
    /// The launch that `--like` names, unless that cannot be read, and how many have been like it.
    pub like: Option<Like>,
    pub like_count: AtomicU64,
    state: &'static Mutex<State>,
    /// It is locked after the state.
    pub line_tables: Mutex<LineTables>,
    workers: Workers,
    has_devices: AtomicBool,
    notices: Mutex<HashSet<String>>,
}

impl Session {
    #[inline]
    pub fn get() -> &'static Self {
        ThisProcess::get().session.get_or_init(|| Self::start(Driver::get()))
    }

    #[cold]
    fn start(driver: &'static Driver) -> Self {
        install_hooks();
        let settings = driver.settings;
        let process = describe_process(driver);
        let (created, budget) = create_recording(settings, &process);
        let (events, folder) = created.unzip();
        let is_logged = settings.log || settings.tables == Tables::Log;
        let log = Arc::new(Log::new(is_logged, folder.as_deref()));
        let mut recorder = Recorder::new(events, log.clone());
        recorder.event(&Event::Process(process));

        // The session lasts as long as the process.
        let state = &*Box::leak(Box::new(Mutex::new(State::new(recorder))));
        let snapshots = (folder.clone().filter(|_| settings.buffers != Buffers::None))
            .map(|folder| Snapshots::new(&driver.api, settings, state, folder, budget.clone()));
        let like = settings.like.as_ref().map(Like::read).transpose();
        let (like, unreadable) = like.map_or_else(|error| (None, Some(error)), |like| (like, None));
        let session = Self {
            api: &driver.api,
            settings,
            log,
            folder,
            budget,
            start: Instant::now(),
            snapshots,
            marks: settings.progress.then(|| Marks::new(&driver.api, state, settings.sync_timeout)),
            has_faulted: false.into(),
            may_be_capturing: false.into(),
            is_profiling: false.into(),
            like,
            like_count: 0.into(),
            state,
            line_tables: Mutex::default(),
            workers: Workers::default(),
            has_devices: false.into(),
            notices: Mutex::default(),
        };
        session.give_first_notices();
        if let Some(cause) = unreadable {
            session.warn(format!("--like selects no launch: {cause}"));
        }
        session
    }

    fn give_first_notices(&self) {
        if let Some(folder) = self.folder.as_ref().filter(|_| self.log.is_on()) {
            self.log.say(&format!("recording in {}", folder.display()));
        }
        for variable in crate::settings::bad_variables() {
            self.warn(format!("ignoring {variable}"));
        }
        if self.settings.side_by_side.is_some() && !self.settings.has_worker {
            self.warn(
                "no second driver runs side by side unless it is given to `run` or `setup`".into(),
            );
        }
        if self.settings.runtime_hooks && !cfg!(windows) {
            self.warn("ignoring FATBIN_DUMP_RUNTIME_HOOKS, which is for Windows".into());
        }
    }

    #[inline]
    pub fn state(&self) -> MutexGuard<'static, State> {
        lock(self.state)
    }

    /// Unlocks the state once a launch is written, and has the file made ready for the next ones.
    #[inline]
    pub fn unlock_after_launch(&self, mut state: MutexGuard<'_, State>) {
        let pages = state.recorder.take_new_pages();
        drop(state);
        if let Some(pages) = pages {
            // Without a worker, each page comes when it is first written.
            let _ = self.workers.start(|| pages.populate_rest());
        }
    }

    /// False once no later launch can be recorded.
    pub fn may_record_more(&self) -> bool {
        let state = self.state();
        state.recorder.is_working() && state.launches <= self.settings.launches.last()
    }

    /// A moment, in nanoseconds since the recording began. An earlier one gives 0.
    #[inline]
    pub fn nanoseconds(&self, moment: Instant) -> u64 {
        moment.saturating_duration_since(self.start).as_nanos() as u64
    }

    /// Keeps snapshots away from something that the program is about to change, until the claim
    /// is dropped.
    pub fn claim(&self, resource: impl FnOnce() -> Resource) -> Option<Claim<'_>> {
        self.snapshots.as_ref().map(|snapshots| snapshots.claim(resource()))
    }

    /// To be called before each launch that runs.
    #[inline]
    pub fn prepare_marks(&self, context: Handle) {
        if let Some(Err(cause)) = self.marks.as_ref().map(|marks| marks.prepare(context)) {
            self.warn(cause);
        }
    }

    /// Has the GPU mark the end of a launch that the driver has accepted.
    pub fn mark(&'static self, place: Place) {
        if let Some(Err(cause)) = self.marks.as_ref().map(|marks| marks.mark(place)) {
            self.warn(cause);
        }
    }

    /// Tells the user, once, of something that makes the recording worse.
    pub fn warn(&self, text: String) {
        if self.record_notice(&text) {
            self.log.say(&text);
        }
    }

    /// Notes, once, something that only the log and the recording need.
    pub fn note(&self, text: String) {
        if self.record_notice(&text) && self.log.is_on() {
            self.log.say(&text);
        }
    }

    /// Returns whether the notice is new.
    fn record_notice(&self, text: &str) -> bool {
        let mut notices = lock(&self.notices);
        if notices.len() >= MAX_NOTICES || !notices.insert(text.into()) {
            return false;
        }
        drop(notices);
        self.state().recorder.event(&Event::Notice(text.into()));
        true
    }

    /// Records the GPUs, once the driver has been initialised.
    pub fn record_devices(&self) {
        if self.has_devices.swap(true, Ordering::Relaxed) {
            return;
        }
        // SAFETY: The one pointer is to a local.
        let count = unsafe { output!(self.api, cuDeviceGetCount()) }.unwrap_or(0);
        for ordinal in 0..count {
            let Ok(name) = self.api.device_name(ordinal) else { continue };
            let Ok(capability) = self.api.capability(ordinal) else { continue };
            self.state().recorder.event(&Event::Device(Device { ordinal, name, capability }));
        }
    }

    /// The device of a context that the program is using.
    pub fn device_of(&self, context: Handle) -> Option<i32> {
        // SAFETY: The program keeps the context alive, and the one pointer is to a local.
        unsafe { self.api.in_context(context, || output!(self.api, cuCtxGetDevice())) }.ok()
    }
}

fn install_hooks() {
    static HOOKS: Once = Once::new();
    HOOKS.call_once(|| {
        platform::after_fork_in_child(forget_parent);
        std::panic::set_hook(Box::new(report_first_panic));
    });
}

extern "C" fn forget_parent() {
    // The parent's locks may be held by threads that do not exist here, so nothing is dropped.
    CURRENT.store(Box::into_raw(Box::new(ThisProcess::new())), Ordering::Release);
}

fn report_first_panic(panic: &std::panic::PanicHookInfo<'_>) {
    static IS_SAID: AtomicBool = AtomicBool::new(false);
    if !IS_SAID.swap(true, Ordering::Relaxed) {
        to_stderr(&format!("a bug in the interposer may leave gaps in the recording: {panic}"));
    }
}

fn create_recording(
    settings: &Settings,
    process: &Process,
) -> (Option<(EventLog, PathBuf)>, Arc<Budget>) {
    let folder = create_recording_folder(&settings.output, process);
    let mut budget = Budget::new(settings.max_size.0);
    if let (Some(size), Ok(folder)) = (process.last, &folder) {
        budget = budget.keeping_last(size, folder);
    }
    let budget = Arc::new(budget);
    let created =
        folder.and_then(|folder| Ok((EventLog::create(&folder, budget.clone())?, folder)));
    if let Err(error) = &created {
        let root = settings.output.display();
        to_stderr(&format!("cannot record in {root}, and the program goes on: {error}"));
    }
    (created.ok(), budget)
}

fn describe_process(driver: &Driver) -> Process {
    let since_1970 = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    Process {
        command: std::env::args_os().map(|word| word.to_string_lossy().into()).collect(),
        host: platform::host_name(),
        pid: std::process::id(),
        rank: RANK_VARIABLES.iter().find_map(|name| std::env::var(name).ok()?.parse().ok()),
        start_unix_nanoseconds: since_1970.as_nanos() as u64,
        driver: Some(driver.path.to_string_lossy().into()),
        driver_version: driver.api.version(),
        buffers: driver.settings.buffers,
        runs: driver.settings.runs.clone(),
        filters: Some(driver.settings.into()),
        has_calls: true,
        last: driver.settings.last.map(|size| size.0),
        has_progress: driver.settings.progress,
        is_launch_blocking: std::env::var_os("CUDA_LAUNCH_BLOCKING").is_some_and(|it| it == "1"),
    }
}
