//! Takes snapshots: copies of the memory that a launch can reach, before and after it.
//!
//! The program's thread marks the launch's stream with an event, hands a `job` to one of the
//! `workers`, and waits with a deadline. What has timed out once is never waited for again.
//!
//! Where the `hasher` runs on the GPU, a job copies only the chunks that `sift` finds it must. And
//! for hashes alone there is mostly no job: the work is `queued` on the launch's stream.

pub mod activity;
mod arrays;
mod claims;
mod collected;
mod context;
mod copy;
mod cuts;
mod deadline;
mod hasher;
mod job;
mod plan;
#[cfg_attr(windows, allow(dead_code, reason = "PyTorch is watched on Linux"))]
pub mod python;
mod queued;
mod sift;
mod store;
mod take;
mod trial;
mod variables;

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, OnceLock};

use fatbin_driver::abi::{Handle, POINTER_ACCESS_FLAGS};
use fatbin_driver::{Api, Code, output};
use fatbin_recording::records::{self, Allocation, MemoryKind, Snapshot};
use fatbin_recording::settings::{Buffers, HashOn, Settings};
use fatbin_recording::write::Budget;
use fatbin_recording::{CapturedBlocks, Pointer};
use foldhash::{HashMap, HashSet};

pub use claims::{Claim, Resource};
pub use queued::{QueuedLaunch, Written};

use crate::guard::lock;
use crate::track::{Resolved, State, StreamKey};
use crate::workers::Workers;
use context::{Blocker, Context, Event};
use cuts::TensorCut;
pub use deadline::Deadline;
use hasher::Hasher;
use job::{Gathered, Job};
use plan::{Plan, Wanted};

const CAPTURE_GAP: &str = "a stream capture was under way";

/// All that a process needs to take snapshots.
pub struct Snapshots {
    api: &'static Api,
    settings: &'static Settings,
    state: &'static Mutex<State>,
    store: Mutex<store::Store>,
    claims: claims::Claims,
    workers: Workers,
    contexts: Mutex<HashMap<Handle, Arc<Context>>>,
    /// The names of the kernels that have kept a stream busy past `--sync-timeout`.
    timed_out: Mutex<HashSet<String>>,
    trial: OnceLock<Result<(), String>>,
    queues: queued::Queues,
    /// Why our kernel is not used, until the user has been told, and the bytes copied in its place.
    refusal: Mutex<Option<(String, u64)>>,
}

/// A launch that is about to be made, or has just been: of one kernel, a graph, or a part of one.
pub struct Launch {
    /// Never the null stream.
    pub stream: Handle,
    pub context: Handle,
    pub device: Option<i32>,
    pub kernels: Vec<Arc<Resolved>>,
    /// What is not waited for again, should this run past `--sync-timeout`.
    pub name: String,
    pub is_of_graph: bool,
    /// Whether it is one kernel, copy or memset, with no other node of its graph.
    pub is_alone: bool,
    /// Empty unless it is of a graph.
    pub blocks: CapturedBlocks,
}

impl Launch {
    pub fn of_kernel(stream: Handle, kernel: Arc<Resolved>) -> Self {
        Self {
            stream,
            context: kernel.context,
            device: kernel.device,
            name: kernel.name().into(),
            kernels: vec![kernel],
            is_of_graph: false,
            is_alone: true,
            blocks: CapturedBlocks::default(),
        }
    }
}

#[derive(Default)]
pub struct Taken {
    /// Its gaps are filled in, and its notes are left to the caller.
    pub snapshot: Snapshot,
    /// How the wait for the stream ended, if there was one.
    pub completion: Option<Code>,
    /// What the user should be told at once.
    pub warning: Option<String>,
}

impl Taken {
    /// No memory, for this reason.
    pub fn nothing(gap: impl Into<String>) -> Self {
        let snapshot = Snapshot { gaps: vec![gap.into()], ..Snapshot::default() };
        Self { snapshot, ..Self::default() }
    }
}

impl Snapshots {
    pub fn new(
        api: &'static Api,
        settings: &'static Settings,
        state: &'static Mutex<State>,
        folder: PathBuf,
        budget: Arc<Budget>,
    ) -> Self {
        Self {
            api,
            settings,
            state,
            store: store::Store::new(folder, settings, budget).into(),
            claims: Default::default(),
            workers: Default::default(),
            contexts: Default::default(),
            timed_out: Default::default(),
            trial: OnceLock::new(),
            queues: Default::default(),
            refusal: Mutex::default(),
        }
    }

    /// To be held across a call of the program's that takes this resource away.
    pub fn claim(&self, resource: Resource) -> Claim<'_> {
        // The end of a context keeps our threads out of the driver, so their work must be over first.
        self.release(&resource);
        let claim = self.claims.for_program(resource.clone(), self.settings.sync_timeout);
        if claim.is_forced {
            // A kernel of ours may be waiting for its turn on the GPU, to read what is about to go.
            let contexts = Vec::from_iter(lock(&self.contexts).values().cloned());
            contexts.iter().filter_map(|context| context.hasher.get()).for_each(Hasher::stop);
        }
        self.release(&resource);
        claim
    }

    /// To be called before each launch, recorded or not, so that the first finds the GPU idle.
    pub fn prepare(&'static self, context: Handle) {
        if context != 0 {
            self.context(context);
        }
    }

    /// To be called when the program has ended a context.
    pub fn end_context(&self, context: Handle) {
        let ended = lock(&self.contexts).remove(&context);
        if let Some(ended) = ended {
            ended.set_ended();
            self.queues.remove(context);
        }
    }

    /// To be called before the program destroys a green context.
    pub fn leave_green_context(&self, context: Handle) {
        let left = lock(&self.contexts).remove(&context);
        if let Some(left) = left {
            left.destroy_lanes();
            self.queues.remove(context);
        }
    }

    /// Fails, with the reason, unless a trial of stepping has passed. The first call makes it.
    pub fn check_stepping(&'static self, context: Handle) -> Result<(), String> {
        if context == 0 {
            return Err("its stream's context is not known".into());
        }
        let try_it = |context: &Context| trial::pass(self.api, context);
        let late = || Err("a trial of stepping did not end in time".into());
        self.trial
            .get_or_init(|| self.on_worker(&self.context(context), try_it).unwrap_or_else(late))
            .clone()
    }

    /// Has a worker make some driver calls in a context. `None` unless they ended in time.
    fn on_worker<T: Send + 'static>(
        &'static self,
        context: &Arc<Context>,
        work: impl FnOnce(&Context) -> T + Send + 'static,
    ) -> Option<T> {
        let (report, reported) = std::sync::mpsc::channel();
        let context = context.clone();
        let run = move || {
            if let Some(outcome) = self.in_context(&context, || work(&context)) {
                let _ = report.send(outcome);
            }
        };
        self.wait(&self.workers.start(run).ok()?, &AtomicU64::new(0));
        reported.try_recv().ok()
    }

    /// For a worker. `None` if the context has ended.
    fn in_context<T>(&self, context: &Context, work: impl FnOnce() -> T) -> Option<T> {
        // The end of the context waits for any claim.
        let nothing = Resource::Memory(Vec::new());
        let _claim = self.claims.for_snapshot(nothing, self.settings.sync_timeout)?;
        context.is_alive().then(|| context.bind(work).ok())?
    }

    /// Why no buffers are taken around this launch, if it waits for something that has yet to come.
    pub fn reason_to_skip(&self, launch: &Launch) -> Option<&'static str> {
        let waits_for_peer = launch.kernels.iter().any(|kernel| kernel.record.waits_for_peer());
        if self.has_timed_out(launch) {
            Some("this kernel has run past --sync-timeout before, and is not waited for again")
        } else if waits_for_peer && !self.settings.collectives {
            Some("this kernel waits for a peer or the host; --collectives takes its buffers")
        } else {
            None
        }
    }

    fn has_timed_out(&self, launch: &Launch) -> bool {
        let timed_out = lock(&self.timed_out);
        timed_out.contains(&launch.name)
            || launch.kernels.iter().any(|kernel| timed_out.contains(kernel.name()))
    }

    /// Notes that a kernel that is not waited for has been launched, and may block its stream.
    pub fn after_skipped(&'static self, launch: &Launch) {
        let context = self.context(launch.context);
        let Ok(event) = self.mark(&context, launch.stream) else { return };
        // The host releases XLA's delay kernel only after the launches that follow it.
        let waits_for_host = launch.kernels.iter().any(|kernel| kernel.record.waits_for_host());
        let has_timed_out = waits_for_host || self.has_timed_out(launch);
        let blocker = Blocker { event, kernel: Some(launch.name.clone()), has_timed_out };
        context.set_blocker(StreamKey::of(launch.stream), Some(blocker));
    }

    /// These arrays, and the memory that these pointers and the kernels' variables lead to.
    pub fn before(
        &'static self,
        launch: &Arc<Launch>,
        pointers: &[Pointer],
        arrays: &[Allocation],
    ) -> Taken {
        let mut plan = Plan::default();
        plan.add_pointers(pointers, self.settings);
        for &array in arrays {
            plan.add(array, 0, self.settings);
        }
        self.take(launch, Wanted::Reachable(plan))
    }

    /// The same memory as an earlier snapshot holds, once the launch has ended.
    pub fn after(&'static self, launch: &Arc<Launch>, before: &Snapshot) -> Taken {
        let mut taken = self.take(launch, Wanted::Exactly(Plan::like(&before.regions)));
        for region in &mut taken.snapshot.regions {
            let id = region.allocation.id;
            let earlier = before.regions.binary_search_by_key(&id, |earlier| earlier.allocation.id);
            region.variable = earlier.ok().and_then(|at| before.regions[at].variable.clone());
        }
        taken
    }

    fn take(&'static self, launch: &Arc<Launch>, wanted: Wanted) -> Taken {
        let room = lock(&self.store).check_room();
        let mut taken = match room {
            Ok(()) => self.run_job(launch, wanted, Vec::new()).unwrap_or_else(|taken| *taken),
            Err(cause) => Taken::nothing(cause),
        };
        taken.warning = self
            .stop_warning()
            .or(taken.warning.take())
            .or_else(|| self.refusal_warning(&taken.snapshot));
        taken
    }

    /// Copying is worth a warning once it has cost something.
    fn refusal_warning(&self, copied: &Snapshot) -> Option<String> {
        const NOTICEABLE: u64 = 256 << 20;
        let is_noticeable = |(_, total): &mut (String, u64)| {
            let extents = copied.regions.iter().flat_map(|region| region.extents());
            *total += extents.map(|(_, size)| size).sum::<u64>();
            *total >= NOTICEABLE
        };
        lock(&self.refusal).take_if(is_noticeable).map(|(warning, _)| warning)
    }

    fn stop_warning(&self) -> Option<String> {
        let store = lock(&self.store);
        Some(format!("buffers stop here, and arguments go on: {}", store.stop()?))
    }

    fn run_job(
        &'static self,
        launch: &Arc<Launch>,
        wanted: Wanted,
        cuts: Vec<TensorCut>,
    ) -> Result<Taken, Box<Taken>> {
        let context = self.context(launch.context);
        if context.has_stuck_worker.load(Ordering::SeqCst) {
            return Err(Taken::nothing("an earlier copy is still stuck in the driver").into());
        }
        let stream = StreamKey::of(launch.stream);
        let blocker = context.blocker(stream);
        let is_after_launch = matches!(wanted, Wanted::Exactly(_));
        let job = Arc::new(Job {
            snapshots: self,
            event: self.mark(&context, launch.stream)?,
            context,
            launch: launch.clone(),
            timed_out_event: blocker.clone().filter(|old| old.has_timed_out).map(|old| old.event),
            cuts,
            outcome: Mutex::default(),
            progress: 0.into(),
            abandoned: false.into(),
        });
        let for_worker = job.clone();
        let over = (self.workers.start(move || for_worker.run(wanted)))
            .map_err(|error| Taken::nothing(format!("no thread can be started: {error}")))?;
        let is_in_time = self.wait(&over, &job.progress);
        let outcome = job.take_outcome(is_in_time);
        let is_finished = outcome.is_finished;
        let has_pointers = outcome.has_pointers;
        let mut taken = outcome.into_taken();
        if is_finished && !is_after_launch {
            self.queues.learn(launch, &taken.snapshot.regions, has_pointers);
        }
        if !is_finished && !is_in_time {
            let culprit = if is_after_launch {
                Some(launch.name.clone())
            } else {
                blocker.and_then(|old| old.kernel)
            };
            self.note_timeout(&job, culprit, &mut taken);
        } else if !is_finished {
            taken.snapshot.gaps.push("a bug in the interposer ended the copy".into());
        } else if blocker.is_some() && taken.completion == Some(Code::SUCCESS) {
            job.context.set_blocker(stream, None);
        }
        Ok(taken)
    }

    /// Remembers what was waited for in vain. `culprit` is the kernel at fault, if that is known.
    fn note_timeout(&self, job: &Job, culprit: Option<String>, taken: &mut Taken) {
        let timeout = self.settings.sync_timeout;
        let gap = if taken.completion.is_some() {
            format!("a copy was still stuck in the driver after --sync-timeout ({timeout:?})")
        } else {
            taken.completion = Some(Code::NOT_READY);
            let blocker = Blocker { event: job.event.clone(), kernel: None, has_timed_out: true };
            job.context.set_blocker(StreamKey::of(job.launch.stream), Some(blocker));
            lock(&self.timed_out).extend(culprit);
            format!("the stream was still busy after --sync-timeout ({timeout:?})")
        };
        taken.warning = Some(format!(
            "some launches have no buffers: {gap}. That is not waited for again; \
             if a kernel is merely slow, raise --sync-timeout"
        ));
        taken.snapshot.gaps.push(gap);
    }

    /// Waits for a worker, for as long as it makes progress. False if it was given up on.
    fn wait(&self, over: &Receiver<()>, progress: &AtomicU64) -> bool {
        let mut deadline = Deadline::new(self.settings.sync_timeout);
        let mut steps = 0;
        while over.recv_timeout(deadline.tick()) == Err(RecvTimeoutError::Timeout) {
            let steps_now = progress.load(Ordering::Relaxed);
            if steps_now > steps {
                steps = steps_now;
                deadline = Deadline::new(self.settings.sync_timeout);
            } else if deadline.has_passed() {
                return false;
            }
        }
        true
    }

    /// Records an event on a stream, unless that might draw the event into a capture.
    fn mark(&self, context: &Context, stream: Handle) -> Result<Arc<Event>, Box<Taken>> {
        let claim = self.claims.for_snapshot(Resource::Streams, self.settings.sync_timeout);
        if claim.is_none() || lock(self.state).streams.is_any_captured_in(context.handle) {
            return Err(Taken::nothing(CAPTURE_GAP).into());
        }
        context.mark(stream).map(Arc::new).map_err(|code| {
            let gap = format!("its stream cannot be waited for: {code}");
            Taken { completion: Some(code), ..Taken::nothing(gap) }.into()
        })
    }

    fn context(&'static self, handle: Handle) -> Arc<Context> {
        let mut contexts = lock(&self.contexts);
        if let Some(known) = contexts.get(&handle) {
            return known.clone();
        }
        let new = Arc::new(Context::new(self.api, handle));
        contexts.insert(handle, new.clone());
        drop(contexts);
        // Should this fail or be late, snapshots copy to pageable memory.
        self.on_worker(&new, Context::make_lanes);
        if self.settings.hash_on == HashOn::Device {
            self.add_hasher(&new);
        }
        new
    }

    fn add_hasher(&'static self, context: &Arc<Context>) {
        let try_it = |context: &Context| {
            let lane = context.take_lane().map_err(|code| format!("its trial gave {code}"))?;
            let hasher = Hasher::try_on(self.api, lane.stream, queued::slot_count(self.settings));
            context.put_back(lane);
            hasher
        };
        match self.on_worker(context, try_it).unwrap_or(Err("its trial did not end in time".into()))
        {
            Ok(hasher) => {
                let _ = context.hasher.set(hasher);
                self.queues.add(self, context);
            }
            Err(cause) => {
                let notice =
                    format!("buffers are hashed on the host, and not by our kernel: {cause}");
                lock(self.state).recorder.event(&records::Event::Notice(notice.clone()));
                // Full buffers are slow either way.
                if self.settings.buffers == Buffers::Hash {
                    *lock(&self.refusal) = Some((format!("recording is slow, since {notice}"), 0));
                }
            }
        }
    }

    /// Whether the current context has access to memory of a pool. That can change for a whole pool
    /// at any time, so the driver is asked. `None` if it is other memory, or the driver does not say.
    fn pool_access(&self, allocation: &Allocation) -> Option<bool> {
        let address = (allocation.kind == MemoryKind::Pool).then_some(allocation.address)?;
        // SAFETY: The one pointer is to a local that is large enough for the attribute.
        let flags =
            unsafe { output!(self.api, cuPointerGetAttribute(POINTER_ACCESS_FLAGS, address)) };
        flags.ok().map(|flags: u64| flags != 0)
    }

    /// Whether a kernel of ours may read this memory beside a launch, whose context must be current.
    /// A copy reaches more: another GPU's memory, and the host's. Managed memory would be moved.
    fn is_in_reach(&self, launch: &Launch, piece: &plan::Piece) -> bool {
        let allocation = &piece.allocation;
        let is_own = allocation.context == launch.context as u64;
        let is_resident = match allocation.kind {
            MemoryKind::Device => is_own,
            MemoryKind::Variable => {
                let mut variables = launch.kernels.iter().flat_map(|it| &it.parsed.variables);
                is_own && variables.all(|it| it.space != fatbin::VariableSpace::Managed)
            }
            MemoryKind::Mapped => launch.device.is_some(),
            MemoryKind::Pool => self.pool_access(allocation) == Some(true),
            _ => false,
        };
        is_resident
            && lock(self.state)
                .check_readable(allocation, &piece.addresses(), launch.device)
                .is_ok()
    }
}

impl Gathered {
    fn into_taken(mut self) -> Taken {
        let mut regions = self.collected.into_regions();
        for region in &mut regions {
            region.variable = self.variables.remove(&region.allocation.id);
        }
        let snapshot = Snapshot {
            regions,
            gaps: self.gaps,
            notes: Vec::new(),
            unfollowed: self.unfollowed,
            is_disturbed: self.is_other_stream_busy,
            textures: Vec::new(),
        };
        Taken { snapshot, completion: self.completion, warning: None }
    }
}
