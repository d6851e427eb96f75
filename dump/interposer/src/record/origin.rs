//! Records who made a launch: the thread's stacks, the open NVTX ranges, the operator, its layer and
//! its step.

use std::sync::atomic::Ordering;

use fatbin_recording::format::{Counter, OriginRecord};
use fatbin_recording::like::Likeness;
use fatbin_recording::records::{Event, Operator, Tensor};

use crate::session::{Session, ThisProcess};
use crate::track::{Annotations, Announcement, OpenOperator, State};
use crate::{platform, pytorch, stacks};

/// Who is making a launch, as far as that has been found out.
#[derive(Default)]
pub struct Origin {
    /// Whether the options that choose launches by their origin let it through.
    pub is_wanted: bool,
    step: Option<u64>,
    record: OriginRecord,
    caller: Option<pytorch::Caller>,
}

impl Origin {
    /// To be called once for each launch. It applies `--steps`, `--capture-range` and `--nvtx`,
    /// which hold for the whole process, since a backward pass runs on a thread of its own.
    #[inline]
    pub fn of_launch(session: &Session) -> Self {
        let settings = session.settings;
        let step = pytorch::step_of_launch(session);
        let is_wanted = settings
            .steps
            .as_ref()
            .is_none_or(|set| step.is_some_and(|it| set.contains(it)))
            && (settings.capture_range.is_none() || session.is_profiling.load(Ordering::Relaxed))
            && (settings.nvtx.is_none() || ThisProcess::get().annotations().has_matching_range());
        Self { is_wanted, step, ..Self::default() }
    }

    /// False if [`Self::complete`] would do nothing.
    #[inline]
    pub fn can_be_completed(session: &Session) -> bool {
        stacks::may_be_any(session) || pytorch::is_watched() || session.settings.like.is_some()
    }

    /// Finds the stacks and the layer, and applies `--like`. The state must not be locked.
    #[inline]
    pub fn complete(&mut self, session: &Session, kernel: Option<&str>, is_captured: bool) {
        if session.settings.like.is_none() {
            return self.find_caller(session);
        }
        let like = session.like.as_ref().filter(|like| like.likeness.kernel.as_deref() == kernel);
        self.is_wanted = like.is_some_and(|like| {
            self.find_caller(session);
            let state = session.state();
            !state.stacks.is_tuning(self.record.python_stack)
                && like.likeness.fits(&self.likeness(&state, kernel, is_captured))
                && session.like_count.fetch_add(1, Ordering::Relaxed) == like.earlier
        });
    }

    #[inline]
    fn find_caller(&mut self, session: &Session) {
        self.caller = pytorch::Caller::find(session, &mut self.record);
        if self.caller.is_none() {
            self.record.python_stack = stacks::python(session, |_| &[]);
        }
        self.record.native_stack = stacks::native(session);
    }

    fn likeness(&self, state: &State, kernel: Option<&str>, is_captured: bool) -> Likeness {
        let mut annotations = ThisProcess::get().annotations();
        let served = self.served_thread(&annotations);
        let ranges = annotations.ranges_around(platform::thread_id(), served);
        Likeness {
            kernel: kernel.map(String::from),
            is_captured,
            python_stack: state.stacks.digest(self.record.python_stack),
            forward_stack: state.stacks.digest(self.record.forward_stack),
            ranges: ranges.iter().map(|(range, _)| range.name.clone()).collect(),
            layer: self.record.layer.and_then(|layer| state.model.path(layer)).map(String::from),
            step: self.step,
        }
    }

    /// Whether an autotuner is timing the launch.
    #[inline]
    pub fn is_tuning(&self, state: &State) -> bool {
        state.stacks.is_tuning(self.record.python_stack)
    }

    /// Adds the ranges and the operator, and writes it all for the launch that is written next.
    /// Returns a note for that launch, which is mostly empty.
    #[inline]
    pub fn write(mut self, session: &Session, state: &mut State) -> String {
        state.write_blocks();
        if let Some(step) = self.step.filter(|_| self.step != state.step) {
            state.step = self.step;
            state.recorder.event(&Event::Step(step));
        }
        let mut note = String::new();
        if ThisProcess::get().has_annotations()
            && let Err(cause) = self.add_annotations(session, state)
        {
            note = format!("the operator given to fatbin_dump_begin_op is ignored: {cause}");
        }
        if self.record.operator != 0 {
            state.recorder.count(Counter::Annotated);
        }
        if self.record != OriginRecord::default() {
            state.recorder.write(|events| events.origin(&self.record));
        }
        note
    }

    /// Records who is putting a kernel into a graph, and returns the number of that record.
    pub fn keep(session: &Session) -> Option<u32> {
        let mut origin = Self::default();
        origin.find_caller(session);
        let mut state = session.state();
        if ThisProcess::get().has_annotations() {
            // The record of the call itself has the note on a malformed operator.
            let _ = origin.add_annotations(session, &mut state);
        }
        state.keep_origin(origin.record)
    }

    /// A launch of a backward pass lies in the ranges of the thread that waits for that pass.
    #[inline]
    fn served_thread(&self, annotations: &Annotations) -> Option<u32> {
        let forward_thread = self.caller.as_ref().and_then(pytorch::Caller::forward_thread);
        let served = || annotations.served_by(platform::thread_id(), forward_thread);
        platform::is_autograd_thread().then(served)?
    }

    fn add_annotations(&mut self, session: &Session, state: &mut State) -> Result<(), String> {
        let mut annotations = ThisProcess::get().annotations();
        if annotations.has_ranges() {
            self.record.ranges = self.write_ranges(session, state, &mut annotations);
        }

        let announced = annotations.innermost_operator(platform::thread_id());
        let depth = announced.as_ref().map_or(0, |(_, depth)| *depth);
        if let Some(position) = self.caller.as_ref().and_then(|it| it.write_operator(state, depth))
        {
            self.record.operator = position;
            return Ok(());
        }
        let Some((operator, _)) = announced else { return Ok(()) };
        // One that is malformed stays ignored, so only its first launch gets the note.
        *operator = match std::mem::replace(operator, OpenOperator::Ignored) {
            OpenOperator::Json(json) => {
                let announced = serde_json::from_slice(&json).map_err(|error| error.to_string())?;
                write_announced(state, announced)?
            }
            settled => settled,
        };
        if let OpenOperator::Written { slot, forward_stack } = operator {
            self.record.operator = slot.position();
            self.record.forward_stack = forward_stack.or(self.record.forward_stack);
        }
        Ok(())
    }

    /// The numbers of the ranges around the launch. Those that have no record get one.
    fn write_ranges(
        &self,
        session: &Session,
        state: &mut State,
        annotations: &mut Annotations,
    ) -> Vec<u32> {
        let mut count = annotations.range_count;
        let mut numbers = Vec::new();
        let served = self.served_thread(annotations);
        for (range, thread) in annotations.ranges_around(platform::thread_id(), served) {
            if range.number.is_none() {
                let start = session.nanoseconds(range.start);
                let name = range.name.clone();
                state.recorder.event(&Event::Range { number: count, name, thread, start });
                range.number = Some(count);
                count = count.wrapping_add(1);
            }
            numbers.extend(range.number);
        }
        annotations.range_count = count;
        numbers
    }
}

fn write_announced(state: &mut State, announced: Announcement) -> Result<OpenOperator, String> {
    let Announcement { name, mut tensors, forward_stack } = announced;
    place_tensors(state, &mut tensors)?;
    let operator = Operator { name, tensors, outer: None, scalars: Vec::new() };
    let forward_stack = forward_stack.and_then(|number| u32::try_from(number).ok());
    let forward_stack = forward_stack.filter(|&number| state.stacks.has_stack(number));
    Ok(match state.recorder.write(|events| events.operator(&operator)) {
        Some(slot) => OpenOperator::Written { slot, forward_stack },
        // The recording has stopped, which has had its notice.
        None => OpenOperator::Ignored,
    })
}

/// Checks tensors that a framework has described, and notes which buffer holds each now.
pub fn place_tensors(state: &mut State, tensors: &mut [Tensor]) -> Result<(), String> {
    for tensor in tensors {
        tensor.check()?;
        let pointer = state.allocations.live.current().resolve(tensor.address);
        tensor.buffer = pointer.map(|pointer| pointer.buffer().id);
        crate::cuts::note_tensor(|| tensor.dense_floats());
    }
    Ok(())
}
