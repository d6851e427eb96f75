//! Records a launch. This is the hot path: once a kernel is resolved, one lock and one append.

use std::sync::MutexGuard;

use fatbin_driver::Code;
use fatbin_driver::abi::Handle;
use fatbin_recording::format::{Counter, LaunchHead, Patch};
use fatbin_recording::read::Argument;
use fatbin_recording::settings::Buffers;
use fatbin_recording::values;
use fatbin_recording::write::LaunchSlot;

use super::buffers::{Around, Inputs};
use super::origin::Origin;
use super::request::{Request, encode_attributes, explicit_stream, is_capturing, new_head};
use super::resolve::find_kernel;
use crate::capture::{self, activity};
use crate::driver::Driver;
use crate::guard::{guard, with_deep_stack};
use crate::marks::Place;
use crate::session::Session;
use crate::track::{Numbered, Resolved, State};

/// A launch that is recorded, and not yet forwarded.
pub struct Pending {
    slot: LaunchSlot,
    buffers: Option<Box<Around>>,
    mark: Option<Place>,
}

impl Request<'_> {
    /// Records the launch and its inputs, makes it, and records how it went.
    ///
    /// # Safety
    ///
    /// Its pointers must be those that the program passed.
    #[inline]
    pub unsafe fn around(&self, forward: impl FnOnce() -> Code) -> Code {
        // SAFETY: The caller vouches for the pointers.
        let pending = guard(|| unsafe { self.record(Session::get()) }).flatten();
        let result = if self.stream.is_some() { as_gpu_work(forward) } else { forward() };
        if let Some(pending) = pending {
            pending.finish(result);
        }
        result
    }

    /// The same, for one call that launches on several devices.
    ///
    /// # Safety
    ///
    /// As for [`Self::around`].
    pub unsafe fn all_around(requests: &[Self], forward: impl FnOnce() -> Code) -> Code {
        let mut all = Vec::new();
        for request in requests {
            // SAFETY: The caller vouches for the pointers.
            all.extend(guard(|| unsafe { request.record(Session::get()) }).flatten());
        }
        let result = as_gpu_work(forward);
        for pending in all {
            pending.finish(result);
        }
        result
    }

    unsafe fn record(&self, session: &'static Session) -> Option<Pending> {
        let context = self.context(session);
        let stream = self.stream.map(|stream| explicit_stream(self.entry, stream));
        // The stream on which it runs now. A launch into a graph has none.
        let live_stream = stream.filter(|&stream| !is_capturing(session, stream));
        let snapshots = session.snapshots.as_ref().zip(live_stream);
        if let Some((snapshots, _)) = snapshots {
            snapshots.prepare(context);
        }
        if live_stream.is_some() {
            session.prepare_marks(context);
        }

        // Numbering and appending under one lock keeps the records in order.
        let mut origin = Origin::of_launch(session);
        let (mut state, kernel) = self.lock_with_kernel(session, context, origin.is_wanted);
        let is_wanted = |origin: &Origin, state: &State| {
            origin.is_wanted && passes_filters(session, state, &kernel)
        };
        if Origin::can_be_completed(session) && is_wanted(&origin, &state) {
            drop(state);
            let name = kernel.as_ref().and_then(|kernel| kernel.resolved.record.name.as_deref());
            origin.complete(session, name, live_stream.is_none());
            state = session.state();
        }
        let passes = is_wanted(&origin, &state);
        let index = number_launch(&mut state, passes)?;
        // A tuner must time its kernels alone, or it would keep the wrong one in its cache.
        let snapshots = snapshots.filter(|_| !origin.is_tuning(&state));
        if let Some(kernel) = kernel.as_ref().filter(|_| snapshots.is_some()) {
            // SAFETY: The caller vouches for the pointers.
            unsafe { self.borrow_blocks(&mut state, &kernel.resolved) };
        }
        let note = origin.write(session, &mut state);
        let mut head = LaunchHead {
            kernel: kernel.as_ref().map(|kernel| kernel.number),
            device: kernel.as_ref().and_then(|kernel| kernel.resolved.device),
            grid: self.shape.grid,
            block: self.shape.block,
            shared: self.shape.shared,
            is_captured: live_stream.is_none(),
            has_textures: snapshots.is_some(),
            ..new_head(session, self.entry, index, context, self.stream)
        };
        head.follows_timing_event = state.timing.note_launch(head.thread);
        // SAFETY: The caller vouches for the pointers.
        let slot = unsafe { self.append(&mut state, &mut head, kernel.as_ref(), note) }?;
        let mark = (session.settings.progress && !head.is_captured).then(|| Place::of(&head));

        let needs_arguments = head.has_arguments && (snapshots.is_some() || session.settings.log);
        let Some(Numbered { resolved: kernel, .. }) = kernel.filter(|_| needs_arguments) else {
            session.unlock_after_launch(state);
            return Some(Pending { slot, buffers: None, mark });
        };
        let arguments = split_arguments(&mut state, &kernel);
        state.return_blocks();
        session.unlock_after_launch(state);

        if session.settings.log {
            let text = with_deep_stack(|| call_text(&kernel, &arguments));
            session.log.say(&format!("launch {index}: {text}"));
        }
        let mut buffers = None;
        if let Some((snapshots, stream)) = snapshots {
            let launch = capture::Launch::of_kernel(stream, kernel);
            let inputs = Inputs::of(session, &launch, arguments);
            buffers = Some(Around::before(session, snapshots, launch, inputs, &slot).into());
        }
        Some(Pending { slot, buffers, mark })
    }

    unsafe fn borrow_blocks(&self, state: &mut State, kernel: &Resolved) {
        let Some(signature) = kernel.signature.as_ref().filter(|_| state.graphs.holds_blocks())
        else {
            return;
        };
        let mut packed = Vec::new();
        // SAFETY: The pointers are the program's, and the layout is this kernel's.
        if unsafe { self.work.read_arguments(signature, &mut packed) }.is_ok() {
            state.borrow_blocks(&signature.unpack_prefix(&packed));
        }
    }

    /// Takes the lock, and finds the kernel unless the launch is ruled out already.
    #[inline]
    fn lock_with_kernel(
        &self,
        session: &Session,
        context: Handle,
        is_in_range: bool,
    ) -> (MutexGuard<'static, State>, Option<Numbered>) {
        let state = session.state();
        let may_be_wanted = is_in_range
            && state.recorder.is_working()
            && session.settings.launches.contains(state.launches);
        if !may_be_wanted {
            return (state, None);
        }
        let (state, kernel) = find_kernel(session, state, self.work.function(), context);
        (state, Some(kernel))
    }

    /// Completes the head and writes the record. The arguments stay in `state.scratch`.
    unsafe fn append(
        &self,
        state: &mut State,
        head: &mut LaunchHead,
        kernel: Option<&Numbered>,
        mut note: String,
    ) -> Option<LaunchSlot> {
        let State { recorder, scratch, .. } = state;
        scratch.clear();
        if let Some(signature) = kernel.and_then(|kernel| kernel.resolved.signature.as_ref()) {
            // SAFETY: The pointers are the program's, and the layout is this kernel's.
            match unsafe { self.work.read_arguments(signature, scratch) } {
                Ok(()) => {
                    head.has_arguments = true;
                    head.has_short_buffer = scratch.len() < signature.size() as usize;
                }
                Err(cause) => note = cause,
            }
        }
        head.has_textures &= head.has_arguments;
        let attributes = encode_attributes(self.attributes);
        let slot =
            recorder.write(|events| events.launch(head.clone(), scratch, &attributes, &note))?;
        recorder.count(Counter::Recorded);
        if kernel.is_some() && !head.has_arguments {
            recorder.count(Counter::WithoutArguments);
        }
        Some(slot)
    }
}

impl Pending {
    #[inline]
    fn finish(self, result: Code) {
        self.slot.patch(Patch::Result(result.0));
        if let Some(place) = self.mark.filter(|_| result == Code::SUCCESS) {
            guard(|| Session::get().mark(place));
        }
        if let Some(buffers) = self.buffers {
            guard(|| {
                let session = Session::get();
                buffers.after(result, &self.slot).count(session);
            });
        }
    }
}

/// Only snapshots need to know what else the GPU was given.
#[inline]
pub fn as_gpu_work(forward: impl FnOnce() -> Code) -> Code {
    if Driver::get().settings.buffers == Buffers::None {
        forward()
    } else {
        activity::counted(forward)
    }
}

/// Whether `--launches` and `--kernel` let the next launch through.
fn passes_filters(session: &Session, state: &State, kernel: &Option<Numbered>) -> bool {
    let is_wanted_kernel = match kernel {
        Some(kernel) => kernel.resolved.is_wanted,
        // Once the recording has stopped, kernels are not looked up, and any may have been wanted.
        None => session.settings.kernel.is_none() || !state.recorder.is_working(),
    };
    is_wanted_kernel && session.settings.launches.contains(state.launches)
}

/// Gives the launch its number, and returns that unless it is not to be recorded.
pub fn number_launch(state: &mut State, is_wanted: bool) -> Option<u64> {
    let index = state.launches;
    state.launches += 1;
    state.recorder.count(Counter::Seen);
    state.calls.note_launch(is_wanted);
    if !is_wanted {
        state.recorder.count(Counter::Filtered);
        return None;
    }
    state.recorder.is_working().then_some(index)
}

/// The arguments of the launch that has just been written.
fn split_arguments(state: &mut State, kernel: &Resolved) -> Vec<Argument> {
    let Some(signature) = &kernel.signature else { return Vec::new() };
    let memory = state.allocations.live.current();
    let argument = |bytes: &[u8]| Argument {
        bytes: bytes.to_vec(),
        pointers: memory.pointers_in_argument(bytes),
    };
    signature.unpack_prefix(&state.scratch).into_iter().map(argument).collect()
}

fn call_text(kernel: &Resolved, arguments: &[Argument]) -> String {
    let description = kernel.describe();
    let mut values = Vec::new();
    for (param, Argument { bytes, pointers }) in description.params.iter().zip(arguments) {
        values.push(values::argument(param, bytes, pointers));
    }
    format!("{}({})", description.function().unwrap_or("?"), values.join(", "))
}
