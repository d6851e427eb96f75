//! The records of the calls that order work, wait for it or move memory, and of the GPU's progress.

use std::mem::offset_of;

use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::stored::Optional;
use crate::records::Rows;

/// Names a stream, whichever thread or context asks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs, reason = "each variant says what its fields are")]
pub enum StreamId {
    /// A context's default stream.
    Legacy { context: u64 },
    /// A thread's own default stream in a context.
    PerThread { context: u64, thread: u32 },
    /// The stream of this handle.
    Created(u64),
}

impl StreamId {
    /// The stream that a thread means by a handle.
    pub fn new(context: u64, handle: u64, thread: u32) -> Self {
        match handle {
            0 | 1 => Self::Legacy { context },
            2 => Self::PerThread { context, thread },
            _ => Self::Created(handle),
        }
    }
}

macro_rules! actions {
    ($($(#[$attribute:meta])* $name:ident,)*) => {
        /// What a call does. New ones go at the end.
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
        pub enum Action {
            $($(#[$attribute])* $name,)*
        }

        const ACTIONS: &[Action] = &[$(Action::$name),*];
    };
}

actions! {
    /// Something that a later release records.
    #[default]
    Unknown,
    /// It is the first call to report that a kernel has faulted.
    ReportFault,
    /// Calls are left out from here to the next launch, since a filter leaves their launches out.
    Pause,
    /// It makes a stream that does not wait for the default stream.
    CreateStream,
    /// It makes one that does, and that the default stream waits for.
    CreateBlockingStream,
    /// It destroys its stream, whose work goes on.
    DestroyStream,
    /// It begins the capture of its stream into a graph.
    BeginCapture,
    /// It ends that.
    EndCapture,
    /// From now on, its event stands for the work that its stream has been given.
    RecordEvent,
    /// It has its stream wait for its event.
    FollowEvent,
    /// The host waits for its stream, or asks whether that has finished.
    AwaitStream,
    /// The same for its event.
    AwaitEvent,
    /// The host waits for all streams of its context.
    AwaitContext,
    /// It gives its stream a copy or a memset.
    Transfer,
    /// The same, and the host waits for that.
    AwaitedTransfer,
    /// The same, but the host waits only for the stream's earlier work.
    StagedTransfer,
    /// It gives its stream copies whose memory is not recorded.
    UnknownTransfer,
    /// It allocates the memory that it has as a target, in the order of its stream.
    Allocate,
    /// It frees that, in the order of its stream.
    Free,
    /// Its stream tells someone how far it has come: by a callback, a word or a semaphore.
    Signal,
    /// Its stream waits for something other than an event.
    FollowSignal,
    /// It ends its context, which succeeds even after a fault.
    EndContext,
    /// It destroys its event. A new one may get that handle, and stands for no work.
    DestroyEvent,
}

/// What a copy or a memset touches. Arrays and pageable memory are left out.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Transfer {
    /// What it writes.
    pub to: Option<Rows>,
    /// What it reads.
    pub from: Option<Rows>,
}

/// A driver call that is no launch. The name of its entry point follows it in the record.
#[derive(Debug, Clone, Default, PartialEq)]
#[allow(missing_docs, reason = "docs/internals/recording-format.md describes each field")]
pub struct CallHead {
    pub action: Action,
    pub nanoseconds: u64,
    /// How many launches came before it.
    pub launches: u64,
    pub context: u64,
    pub stream: u64,
    pub event: u64,
    pub thread: u32,
    pub python_stack: Option<u32>,
    /// `None` for a call that may block. It is written first, and its result follows.
    pub result: Option<i32>,
    pub is_captured: bool,
    /// For a query, how often it was repeated with the same answer, and when last.
    pub repeats: u64,
    pub last_nanoseconds: u64,
    pub transfer: Transfer,
}

/// Its rows follow, each as four words.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(crate) struct StoredCall {
    repeats: U64,
    last_nanoseconds: U64,
    nanoseconds: U64,
    launches: U64,
    context: U64,
    stream: U64,
    event: U64,
    thread: U32,
    python_stack: Optional,
    result: Optional,
    action: U16,
    flags: U16,
}

bitflags::bitflags! {
    struct Flags: u16 {
        const CAPTURED = 1;
        const HAS_TARGET = 2;
        const HAS_SOURCE = 4;
    }
}

impl StoredCall {
    /// The fields that a repeated query changes.
    pub(crate) const REPEATS: usize = offset_of!(Self, repeats);
    pub(crate) const LAST_NANOSECONDS: usize = offset_of!(Self, last_nanoseconds);
}

impl CallHead {
    /// The stream that it names.
    pub fn stream_id(&self) -> StreamId {
        StreamId::new(self.context, self.stream, self.thread)
    }

    pub(crate) fn encode(&self) -> (StoredCall, [Option<[U64; 4]>; 2]) {
        let Transfer { to, from } = self.transfer;
        let mut flags = Flags::empty();
        flags.set(Flags::CAPTURED, self.is_captured);
        flags.set(Flags::HAS_TARGET, to.is_some());
        flags.set(Flags::HAS_SOURCE, from.is_some());
        let stored = StoredCall {
            repeats: self.repeats.into(),
            last_nanoseconds: self.last_nanoseconds.into(),
            nanoseconds: self.nanoseconds.into(),
            launches: self.launches.into(),
            context: self.context.into(),
            stream: self.stream.into(),
            event: self.event.into(),
            thread: self.thread.into(),
            python_stack: Optional::new(self.python_stack),
            result: Optional::signed(self.result),
            action: (self.action as u16).into(),
            flags: flags.bits().into(),
        };
        let words = |rows: Rows| [rows.address, rows.width, rows.pitch, rows.count].map(U64::new);
        (stored, [to.map(words), from.map(words)])
    }

    /// The head, and the bytes that follow it.
    pub(crate) fn decode(bytes: &[u8]) -> Option<(Self, &[u8])> {
        let (stored, mut rest) = StoredCall::read_from_prefix(bytes).ok()?;
        let flags = Flags::from_bits_retain(stored.flags.get());
        let mut rows = |flag| {
            if !flags.contains(flag) {
                return Some(None);
            }
            let words;
            (words, rest) = <[U64; 4]>::read_from_prefix(rest).ok()?;
            let [address, width, pitch, count] = words.map(U64::get);
            Some(Some(Rows { address, width, pitch, count }))
        };
        let head = Self {
            action: ACTIONS.get(usize::from(stored.action.get())).copied().unwrap_or_default(),
            nanoseconds: stored.nanoseconds.get(),
            launches: stored.launches.get(),
            context: stored.context.get(),
            stream: stored.stream.get(),
            event: stored.event.get(),
            thread: stored.thread.get(),
            python_stack: stored.python_stack.get(),
            result: stored.result.get_signed(),
            is_captured: flags.contains(Flags::CAPTURED),
            repeats: stored.repeats.get(),
            last_nanoseconds: stored.last_nanoseconds.get(),
            transfer: Transfer { to: rows(Flags::HAS_TARGET)?, from: rows(Flags::HAS_SOURCE)? },
        };
        Some((head, rest))
    }
}

/// How far the GPU has come with one thread's launches on one stream.
#[derive(Debug, Clone, Copy, PartialEq)]
#[allow(missing_docs, reason = "the first three are as in a launch")]
pub struct Progress {
    pub context: u64,
    pub stream: u64,
    pub thread: u32,
    /// Those whose numbers are below this have finished.
    pub finished: u64,
    /// Whether the GPU stands still there, so that the next has not.
    pub is_settled: bool,
}

impl Progress {
    pub(crate) fn encode(&self) -> [U64; 5] {
        let Self { context, stream, thread, finished, is_settled } = *self;
        [context, stream, thread.into(), finished, is_settled.into()].map(U64::new)
    }

    pub(crate) fn decode([context, stream, thread, finished, is_settled]: [u64; 5]) -> Self {
        Self { context, stream, thread: thread as u32, finished, is_settled: is_settled != 0 }
    }
}
