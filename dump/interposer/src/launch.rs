//! Records a launch. This is the hot path: once a kernel is resolved, one lock and one append.

use std::sync::MutexGuard;
use std::sync::atomic::Ordering;

use fatbin::{ArgumentError, Signature};
use fatbin_driver::abi::{self, ArgumentList, Handle, LaunchAttribute, Shape};
use fatbin_driver::{Code, entry_points};
use fatbin_recording::format::{Counter, LAUNCH_APIS, LaunchHead, Patch};
use fatbin_recording::records::Event;
use fatbin_recording::settings::Buffers;
use fatbin_recording::write::LaunchSlot;
use fatbin_recording::{Pointer, values};

use crate::code::{Numbered, Resolved};
use crate::session::{Session, State, guard};
use crate::{platform, snapshot};

/// A call that launches, or that puts a launch into a graph.
pub struct Request<'a> {
    /// The entry point's position in the table.
    pub entry: usize,
    pub work: Work<'a>,
    pub shape: Shape,
    /// `None` for a node of a graph.
    pub stream: Option<Handle>,
    /// 0 unless the call names one.
    pub context: Handle,
    pub attributes: &'a [LaunchAttribute],
}

#[derive(Clone, Copy)]
pub enum Work<'a> {
    Kernel { function: Handle, kernel_params: ArgumentList, extra: ArgumentList },
    Packed { function: Handle, blob: &'a [u8] },
    Graph(Handle),
}

/// A launch that is recorded, and not yet forwarded.
pub struct Pending {
    session: &'static Session,
    slot: LaunchSlot,
    buffers: Option<Box<snapshot::Around>>,
}

/// For each entry point, its number in a launch record and whether a null stream means the
/// thread's own.
static APIS: std::sync::LazyLock<Vec<(u16, bool)>> = std::sync::LazyLock::new(|| {
    let number =
        |name| LAUNCH_APIS.iter().position(|api| *api == name).map_or(u16::MAX, |n| n as u16);
    entry_points::ALL
        .iter()
        .map(|entry| (number(entry.name), entry.name.ends_with("_ptsz")))
        .collect()
});

impl Request<'_> {
    pub fn new(entry: usize, work: Work<'_>, shape: Shape, stream: Option<Handle>) -> Request<'_> {
        Request { entry, work, shape, stream, context: 0, attributes: &[] }
    }

    /// Records the launch and its inputs, makes it, and records how it went.
    ///
    /// # Safety
    ///
    /// Its pointers must be those that the program passed.
    #[inline]
    pub unsafe fn around(&self, forward: impl FnOnce() -> Code) -> Code {
        // SAFETY: The caller vouches for the pointers.
        let pending = unsafe { self.record() };
        let result = forward();
        if let Some(pending) = pending {
            pending.finish(result);
        }
        result
    }

    /// # Safety
    ///
    /// As for [`Self::around`].
    pub unsafe fn record(&self) -> Option<Pending> {
        // SAFETY: The caller vouches for the pointers.
        guard(|| unsafe { self.try_record(Session::get()) }).flatten()
    }

    unsafe fn try_record(&self, session: &'static Session) -> Option<Pending> {
        let (context, stream) = (self.context(session), self.stream());
        let is_captured = stream.is_none_or(|stream| is_capturing(session, stream));
        // Numbering and appending under one lock keeps the records in order.
        let (mut state, kernel) = self.kernel(session, context);
        let index = state.count_launch(session, kernel.as_ref())?;
        let head =
            LaunchHead { index, is_captured, ..self.head(session, context, kernel.as_ref()) };
        // SAFETY: The caller vouches for the pointers.
        let (slot, has_arguments) = unsafe { self.append(&mut state, head, kernel.as_ref()) }?;

        let mut pending = Pending { session, slot, buffers: None };
        let stream = stream.filter(|_| !is_captured && session.settings.buffers != Buffers::None);
        let is_read = has_arguments && (stream.is_some() || session.settings.log);
        let Some(Numbered { resolved, .. }) = kernel.filter(|_| is_read) else {
            return Some(pending);
        };
        let values = resolved.signature.as_ref()?.unpack(&state.scratch).ok()?;
        let with_pointers =
            |bytes: &&[u8]| (bytes.to_vec(), state.allocations.live.pointers_in_argument(bytes));
        let arguments: Vec<_> = values.iter().map(with_pointers).collect();
        drop(state);

        if session.settings.log {
            session.log.say(&format!("launch {index}: {}", call_text(&resolved, &arguments)));
        }
        if let Some(stream) = stream {
            let pointers = arguments.into_iter().flat_map(|argument| argument.1).collect();
            let launch = snapshot::Launch { index, context, stream, kernel: resolved };
            pending.buffers =
                Some(snapshot::Around::before(session, launch, pointers, &pending.slot).into());
        }
        Some(pending)
    }

    /// Takes the lock, and finds the kernel unless the launch's number rules it out.
    #[inline]
    fn kernel<'s>(
        &self,
        session: &'s Session,
        context: Handle,
    ) -> (MutexGuard<'s, State>, Option<Numbered>) {
        let mut state = session.state();
        let Some(function) = self.function().filter(|_| state.wants_next(session)) else {
            return (state, None);
        };
        let State { code, recorder, .. } = &mut *state;
        if let Some(known) = code.lookup(function, context, recorder) {
            return (state, Some(known));
        }
        // This asks the driver, and no lock is held across that.
        drop(state);
        let resolved = Resolved::new(session, function, context);
        let mut state = session.state();
        let State { code, recorder, .. } = &mut *state;
        let kernel = code.remember(function, context, resolved, recorder);
        (state, Some(kernel))
    }

    fn head(&self, session: &Session, context: Handle, kernel: Option<&Numbered>) -> LaunchHead {
        let (api, is_per_thread) = APIS[self.entry];
        LaunchHead {
            nanoseconds: session.start.elapsed().as_nanos() as u64,
            context: context as u64,
            stream: if is_per_thread { self.stream() } else { self.stream }.unwrap_or(0) as u64,
            kernel: kernel.map(|kernel| kernel.number),
            thread: platform::thread_id(),
            device: kernel.and_then(|kernel| kernel.resolved.device),
            grid: self.shape.grid,
            block: self.shape.block,
            shared: self.shape.shared,
            api,
            ..LaunchHead::default()
        }
    }

    /// Writes the record, and says whether it has the arguments. They stay in `state.scratch`.
    unsafe fn append(
        &self,
        state: &mut State,
        head: LaunchHead,
        kernel: Option<&Numbered>,
    ) -> Option<(LaunchSlot, bool)> {
        let State { recorder, scratch, graphs, .. } = state;
        scratch.clear();
        let signature = kernel.and_then(|kernel| kernel.resolved.signature.as_ref());
        // SAFETY: The pointers are the program's, and the layout is this kernel's.
        let outcome = signature.map(|signature| unsafe { self.read_arguments(signature, scratch) });
        let has_arguments = matches!(outcome, Some(Ok(())));
        let error = outcome.and_then(Result::err);
        let note = error.map(|error| format!("its arguments are not recorded: {error}"));
        if let Work::Graph(graph) = self.work
            && let Some(&count) = graphs.get(&graph)
        {
            recorder.event(&Event::GraphKernels(count));
        }
        let (head, attributes) = (LaunchHead { has_arguments, ..head }, self.encode_attributes());
        let slot = recorder
            .write(|events| events.launch(head, scratch, &attributes, &note.unwrap_or_default()))?;
        recorder.count(Counter::Recorded);
        if kernel.is_some() && !has_arguments {
            recorder.count(Counter::WithoutArguments);
        }
        Some((slot, has_arguments))
    }

    /// The stream, with the null stream given the name that means the same in every call.
    fn stream(&self) -> Option<Handle> {
        let (_, is_per_thread) = APIS[self.entry];
        let null = if is_per_thread { abi::STREAM_PER_THREAD } else { abi::STREAM_LEGACY };
        self.stream.map(|stream| if stream == 0 { null } else { stream })
    }

    fn function(&self) -> Option<Handle> {
        match self.work {
            Work::Kernel { function, .. } | Work::Packed { function, .. } => Some(function),
            Work::Graph(_) => None,
        }
    }

    /// A `CUkernel` runs in its stream's context, whichever is current.
    fn context(&self, session: &Session) -> Handle {
        let mut context = self.context;
        if let Some(stream) = self.stream.filter(|&stream| stream > abi::STREAM_PER_THREAD) {
            // SAFETY: The program passes this stream to the driver too.
            let _ = unsafe { session.api.cuStreamGetCtx(stream, &mut context) };
        }
        if context == 0 { session.api.current_context() } else { context }
    }

    unsafe fn read_arguments(
        &self,
        signature: &Signature,
        to: &mut Vec<u8>,
    ) -> Result<(), ArgumentError> {
        match self.work {
            // SAFETY: These are the lists that the program gives the driver.
            Work::Kernel { kernel_params, extra, .. } => unsafe {
                signature.read_launch(kernel_params, extra, to)
            },
            Work::Packed { blob, .. } => {
                signature.pack(&signature.unpack(blob)?).map(|packed| *to = packed)
            }
            Work::Graph(_) => Ok(()),
        }
    }

    fn encode_attributes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for attribute in self.attributes.iter().filter(|attribute| attribute.id != 0) {
            let size = abi::attribute_size(attribute.id);
            bytes.extend([attribute.id, size as u32].map(u32::to_le_bytes).as_flattened());
            bytes.extend(&attribute.value[..size]);
        }
        bytes
    }
}

impl Pending {
    #[inline]
    pub fn finish(self, result: Code) {
        self.slot.patch(Patch::Result(result.0));
        if let Some(buffers) = self.buffers {
            guard(|| buffers.after(self.session, result, &self.slot));
        }
    }
}

impl State {
    fn wants_next(&self, session: &Session) -> bool {
        self.recorder.is_working() && session.settings.launches.contains(self.launches)
    }

    /// Gives the launch its number, and returns that unless a filter leaves it out.
    fn count_launch(&mut self, session: &Session, kernel: Option<&Numbered>) -> Option<u64> {
        let is_wanted = self.wants_next(session)
            && kernel.map_or(session.settings.kernel.is_none(), |kernel| kernel.resolved.is_wanted);
        self.launches += 1;
        self.recorder.count(Counter::Seen);
        if !is_wanted && self.recorder.is_working() {
            self.recorder.count(Counter::Filtered);
        }
        is_wanted.then_some(self.launches - 1)
    }
}

fn is_capturing(session: &Session, stream: Handle) -> bool {
    let ask = || {
        let mut status = 0;
        // SAFETY: The program passes this stream to the driver too.
        unsafe { session.api.cuStreamIsCapturing(stream, &mut status) }.is_ok() && status != 0
    };
    stream != abi::STREAM_LEGACY && session.captures.load(Ordering::SeqCst) > 0 && ask()
}

fn call_text(kernel: &Resolved, arguments: &[(Vec<u8>, Vec<Pointer>)]) -> String {
    let description = kernel.description();
    let text = |(param, (bytes, pointers)): (_, &(Vec<u8>, Vec<Pointer>))| {
        values::argument(param, bytes, pointers, |size| format!("{size} B"))
    };
    let values: Vec<_> = description.params.iter().zip(arguments).map(text).collect();
    format!("{}({})", description.function().unwrap_or("?"), values.join(", "))
}
