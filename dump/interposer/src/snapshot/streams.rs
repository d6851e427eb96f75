//! The program's streams, and our own.

use std::sync::Arc;
use std::time::{Duration, Instant};

use fatbin_driver::abi::{self, Handle};
use fatbin_driver::{Code, output};
use foldhash::HashMap;

use crate::session::Session;

#[derive(Default)]
pub struct Streams {
    /// Each of the program's streams with its context. A worker holds a clone while it asks about
    /// one, so that the program cannot destroy it meanwhile.
    live: HashMap<Handle, Arc<Handle>>,
    /// Our stream for copies in each context.
    private: HashMap<Handle, Handle>,
}

impl Streams {
    pub fn add(&mut self, stream: Handle, context: Handle) {
        self.live.insert(stream, context.into());
    }

    pub fn forget_context(&mut self, context: Handle) {
        self.live.retain(|_, owner| **owner != context);
        self.private.remove(&context);
    }

    /// To be called before a stream is destroyed.
    pub fn retire(session: &Session, stream: Handle) {
        let Some(token) = session.state().streams.live.remove(&stream) else { return };
        let deadline = Instant::now() + Duration::from_secs(1);
        while Arc::strong_count(&token) > 1 && Instant::now() < deadline {
            std::thread::yield_now();
        }
    }

    /// Our stream in this context, which must be current. It waits for no other stream.
    pub(super) fn private(session: &Session, context: Handle) -> Result<Handle, Code> {
        if let Some(&stream) = session.state().streams.private.get(&context) {
            return Ok(stream);
        }
        // SAFETY: The one pointer is to a local.
        let stream = unsafe { output!(session.api, cuStreamCreate(abi::STREAM_NON_BLOCKING)) }?;
        Ok(*session.state().streams.private.entry(context).or_insert(stream))
    }

    /// Whether any other stream of this context, which must be current, has work to do.
    pub(super) fn is_other_busy(session: &Session, context: Handle, own: Handle) -> bool {
        let state = session.state();
        let others = state.streams.live.iter().filter(|(_, owner)| ***owner == context);
        let mut others: Vec<_> =
            others.map(|(&stream, token)| (stream, Some(token.clone()))).collect();
        drop(state);
        others.push((abi::STREAM_LEGACY, None));
        others.iter().filter(|other| other.0 != own).any(|other| {
            // Asking about a stream that is being captured would ruin the capture.
            let is_safe = session.captures.load(std::sync::atomic::Ordering::SeqCst) == 0;
            // SAFETY: The token keeps the stream alive.
            is_safe && unsafe { session.api.cuStreamQuery(other.0) } == Err(Code::NOT_READY)
        })
    }
}
