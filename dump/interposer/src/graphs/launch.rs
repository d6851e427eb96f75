//! Records the launch of a graph: alone, between two snapshots, or in steps.

use fatbin_driver::Code;
use fatbin_driver::abi::Handle;
use fatbin_recording::format::{Counter, LaunchHead, Patch, StepRecord};
use fatbin_recording::settings::Graphs;
use fatbin_recording::write::{GraphSlots, LaunchSlot};

use super::part::GraphPart;
use super::stepper::Stepper;
use crate::capture::Snapshots;
use crate::guard::guard;
use crate::marks::Place;
use crate::record::{
    Around, Verdict, as_gpu_work, explicit_stream, is_capturing, new_head, number_launch,
    origin::Origin, write_gap,
};
use crate::session::Session;
use crate::track::{Executable, State};

const UNSEEN: &str = "the graph's instantiation was not seen, so its kernels are not known";
const OWN_MEMORY: &str = "; the memory that it allocates is not among them";

/// The call, with what is known of it before it is recorded.
#[derive(Clone, Copy)]
struct Call {
    session: &'static Session,
    entry: usize,
    executable: Handle,
    /// As the program gave it.
    given_stream: Handle,
    /// Never the null stream.
    stream: Handle,
    context: Handle,
    is_captured: bool,
}

/// Where the snapshots go.
enum Plan {
    Nowhere,
    AroundAll(GraphPart),
    Steps(Vec<GraphPart>, Stepper),
}

/// Records the launch and makes it. `forward` is called once for each step.
pub fn launch(
    entry: usize,
    executable: Handle,
    stream: Handle,
    forward: impl Fn() -> Code,
) -> Code {
    let forward = || as_gpu_work(&forward);
    let recorded = guard(|| {
        let call = Call::new(Session::get(), entry, executable, stream);
        call.record().map(|(written, plan)| (call, written, plan))
    });
    let Some((call, (slots, place), plan)) = recorded.flatten() else { return forward() };
    let (result, verdict) = match plan {
        Plan::Nowhere => (forward(), Verdict::default()),
        Plan::AroundAll(whole) => call.between_snapshots(&whole, &slots.launch, forward),
        Plan::Steps(parts, stepper) => call.in_steps(&parts, stepper, &slots.steps, forward),
    };
    slots.launch.patch(Patch::Result(result.0));
    guard(|| {
        verdict.count(call.session);
        if result == Code::SUCCESS && !call.is_captured {
            call.session.mark(place);
        }
    });
    result
}

impl Call {
    fn new(session: &'static Session, entry: usize, executable: Handle, given: Handle) -> Self {
        let stream = explicit_stream(entry, given);
        // SAFETY: The program passes this stream to the driver too.
        let context = unsafe { session.api.stream_context(given) };
        let is_captured = is_capturing(session, stream);
        Self { session, entry, executable, given_stream: given, stream, context, is_captured }
    }

    fn snapshots(&self) -> Option<&'static Snapshots> {
        self.session.snapshots.as_ref().filter(|_| !self.is_captured)
    }

    fn record(&self) -> Option<((GraphSlots, Place), Plan)> {
        let session = self.session;
        if !self.is_captured {
            session.prepare_marks(self.context);
        }
        if let Some(snapshots) = self.snapshots() {
            snapshots.prepare(self.context);
            session.state().graphs.note_run(self.executable);
        }
        let mut origin = Origin::of_launch(session);
        let passes =
            |origin: &Origin, state: &State| origin.is_wanted && self.passes_filters(state);
        if Origin::can_be_completed(session) && passes(&origin, &session.state()) {
            origin.complete(session, None, self.is_captured);
        }
        let is_wanted = |state: &State| passes(&origin, state);

        // The steps depend on the launch's number, and the driver must have disabled the nodes
        // before they are written. No lock is held across that, so another thread may take the
        // number meanwhile. That matters only if `--launches` names single kernels.
        let mut plan = Plan::Nowhere;
        let mut note = String::new();
        let has_buffers = |state: &State| is_wanted(state) && !origin.is_tuning(state);
        if self.snapshots().is_some() && has_buffers(&session.state()) {
            (plan, note) = self.plan();
        }

        let mut state = session.state();
        let passes = is_wanted(&state);
        let index = number_launch(&mut state, passes);
        let slots = index.and_then(|index| self.write(&mut state, index, origin, &plan, note));
        // Dropping a plan calls the driver, so the lock goes first.
        session.unlock_after_launch(state);
        Some((slots?, plan))
    }

    fn passes_filters(&self, state: &State) -> bool {
        let settings = self.session.settings;
        let has_wanted_kernel = || {
            let executable = state.graphs.executables.get(&self.executable);
            executable.is_some_and(|executable| executable.wanted_count > 0)
        };
        settings.launches.contains(state.launches)
            && (settings.kernel.is_none() || has_wanted_kernel())
    }

    /// Also gives the launch's note, which may be empty.
    fn plan(&self) -> (Plan, String) {
        let settings = self.session.settings;
        let state = self.session.state();
        let Some(executable) = state.graphs.executables.get(&self.executable) else {
            return (Plan::Nowhere, String::new());
        };
        if settings.graphs == Graphs::Whole {
            return around_all(executable, "--graphs whole was given");
        }
        if let Some(obstacle) = &executable.obstacle {
            return around_all(executable, obstacle);
        }
        let parts = GraphPart::steps(executable, state.launches, self.session);
        drop(state);
        if parts.iter().all(|part| part.step.is_none()) {
            return (Plan::Nowhere, String::new());
        }
        match Stepper::new(self.session, self.executable, self.context, &parts) {
            Ok(stepper) => (Plan::Steps(parts, stepper), String::new()),
            Err(cause) => {
                self.session.warn(format!(
                    "a graph has buffers only around the whole of it, because {cause}. \
                     --graphs whole does that for all; `fatbin-dump doctor` tests this driver"
                ));
                self.stop_stepping(&cause);
                self.plan()
            }
        }
    }

    fn stop_stepping(&self, reason: &str) {
        if let Some(executable) = self.session.state().graphs.executables.get_mut(&self.executable)
        {
            executable.stop_stepping(reason);
        }
    }

    fn write(
        &self,
        state: &mut State,
        index: u64,
        origin: Origin,
        plan: &Plan,
        mut note: String,
    ) -> Option<(GraphSlots, Place)> {
        let session = self.session;
        let mut number = None;
        if let Some(executable) = state.graphs.executables.get_mut(&self.executable) {
            executable.write_changes(&mut state.recorder, session.snapshots.is_some());
            number = Some(executable.number);
        }
        let origin_note = origin.write(session, state);
        if note.is_empty() {
            note = origin_note;
        }
        let mut head = LaunchHead {
            is_captured: self.is_captured,
            has_textures: matches!(plan, Plan::AroundAll(_)),
            ..new_head(session, self.entry, index, self.context, Some(self.given_stream))
        };
        head.follows_timing_event = state.timing.note_launch(head.thread);
        let steps: Vec<StepRecord> = match plan {
            Plan::Steps(parts, _) => parts.iter().filter_map(|part| part.step.clone()).collect(),
            _ => Vec::new(),
        };
        let place = Place::of(&head);
        let slots = state.recorder.write(|events| match number {
            Some(number) => events.graph_launch(head, number, &steps, &note),
            None => {
                Ok(GraphSlots { launch: events.launch(head, &[], &[], UNSEEN)?, steps: Vec::new() })
            }
        })?;
        state.recorder.count(Counter::Recorded);
        Some((slots, place))
    }

    fn between_snapshots(
        &self,
        part: &GraphPart,
        slot: &LaunchSlot,
        forward: impl Fn() -> Code,
    ) -> (Code, Verdict) {
        let around = guard(|| {
            let (launch, inputs) = part.describe(self.session, self.stream, self.context);
            Some(Around::before(self.session, self.snapshots()?, launch, inputs, slot))
        });
        let result = forward();
        slot.patch(Patch::Result(result.0));
        let verdict = around.flatten().and_then(|around| guard(|| around.after(result, slot)));
        (result, verdict.unwrap_or_default())
    }

    /// This runs outside any guard, since the program's work must be launched exactly once.
    fn in_steps(
        &self,
        parts: &[GraphPart],
        mut stepper: Stepper,
        slots: &[LaunchSlot],
        forward: impl Fn() -> Code,
    ) -> (Code, Verdict) {
        let mut verdict = Verdict::default();
        let mut slots = slots.iter();
        for (position, part) in parts.iter().enumerate() {
            let launched = stepper.set(&part.nodes, true).and_then(|()| {
                let Some(slot) = part.step.as_ref().and_then(|_| slots.next()) else {
                    return forward().check();
                };
                let (result, of_step) = self.between_snapshots(part, slot, &forward);
                verdict.merge(of_step);
                result.check()
            });
            let Some(failure) = verdict.failure else {
                match launched.and_then(|()| stepper.set(&part.nodes, false)) {
                    Ok(()) => continue,
                    Err(code) => return (code, verdict),
                }
            };

            let rest = &parts[position + 1..];
            let outcome = launched
                .and_then(|()| self.give_up(failure, part, rest, &stepper, slots, &forward));
            // A kernel's fault makes every later call fail in the same way. One launch of the whole
            // graph would have succeeded, and the program's next call will get the error.
            stepper.stream_failure = Some(failure);
            let has_begun = position > 0 || launched.is_ok();
            let result = match outcome {
                Ok(()) => Code::SUCCESS,
                Err(code) if code == failure && has_begun => Code::SUCCESS,
                Err(code) => code,
            };
            return (result, verdict);
        }
        (Code::SUCCESS, verdict)
    }

    /// After the wait for one part has failed, launches all that remain at once.
    fn give_up<'a>(
        &self,
        failure: Code,
        last: &GraphPart,
        rest: &[GraphPart],
        stepper: &Stepper,
        slots: impl Iterator<Item = &'a LaunchSlot>,
        forward: impl Fn() -> Code,
    ) -> Result<(), Code> {
        let cause = match failure {
            Code::NOT_READY => "an earlier step ran past --sync-timeout".into(),
            code => format!("the wait for an earlier step gave {code}"),
        };
        guard(|| self.stop_stepping(&cause));
        if rest.is_empty() {
            return Ok(());
        }
        stepper.set(&last.nodes, false)?;
        for part in rest {
            stepper.set(&part.nodes, true)?;
        }
        let result = forward();
        for slot in slots {
            slot.patch(Patch::Result(result.0));
            guard(|| write_gap(self.session, slot, &cause));
        }
        result.check()
    }
}

fn around_all(executable: &Executable, reason: &str) -> (Plan, String) {
    let allocates = executable.memory.as_ref().is_some_and(|own| !own.allocates.is_empty());
    let rest = if allocates { OWN_MEMORY } else { "" };
    let note = format!("its buffers are from around the whole graph, because {reason}{rest}");
    (Plan::AroundAll(GraphPart::whole(executable)), note)
}
