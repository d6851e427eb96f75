//! Waits for a stream, then copies, hashes and searches memory, on a thread of its own.

use std::ffi::CString;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, SyncSender};
use std::time::{Duration, Instant};

use fatbin::{Variable, VariableSpace};
use fatbin_driver::abi::{self, Handle};
use fatbin_driver::{Api, Code};
use fatbin_recording::Pointer;
use fatbin_recording::format::CHUNK_SIZE;
use fatbin_recording::records::{Allocation, MemoryKind, Region};

use super::targets::{Target, Targets};
use super::{CAPTURE_GAP, Launch, Streams};
use crate::code::Owner;
use crate::platform;
use crate::session::Session;

pub enum Wanted {
    /// What these pointers and the module's variables lead to.
    Reachable(Vec<Pointer>),
    /// What an earlier snapshot held.
    Again(Vec<Region>),
}

pub enum Message {
    Completed(Code),
    Overlap,
    Block {
        allocation: Allocation,
        variable: Option<String>,
        offset: u64,
        bytes: Vec<u8>,
        hashes: Vec<[u8; 32]>,
    },
    Gap(String),
    Done,
}

pub struct Job {
    pub session: &'static Session,
    pub launch: Launch,
    pub event: Handle,
    pub messages: SyncSender<Message>,
    /// Buffers that the receiver has finished with.
    pub spare: Receiver<Vec<u8>>,
}

// A step that gives `None` ends the job: it has failed, or nobody waits for it any more.
impl Job {
    pub fn run(self, wanted: Wanted) -> Option<()> {
        let api = self.session.api;
        // SAFETY: The context is the launch's. In relaxed mode, our calls cannot spoil a capture
        // that another thread begins.
        let outcome = unsafe {
            let _ = api.cuThreadExchangeStreamCaptureMode(&mut { abi::CAPTURE_MODE_RELAXED });
            let outcome = api.cuCtxSetCurrent(self.launch.context).and_then(|()| self.wait());
            let _ = api.cuEventDestroy_v2(self.event);
            outcome
        };
        if outcome == Err(Code::NOT_READY) {
            return None;
        }
        self.send(Message::Completed(outcome.err().unwrap_or(Code::SUCCESS)))?;
        match outcome.and_then(|()| Streams::private(self.session, self.launch.context)) {
            Ok(stream) => _ = self.copy(wanted, stream),
            Err(code) => self.send(Message::Gap(format!("its stream failed: {code}")))?,
        }
        self.send(Message::Done)
    }

    fn send(&self, message: Message) -> Option<()> {
        self.messages.send(message).ok()
    }

    fn wait(&self) -> Result<(), Code> {
        let start = Instant::now();
        loop {
            // SAFETY: The event is ours.
            let status = unsafe { self.session.api.cuEventQuery(self.event) };
            let waited = start.elapsed();
            if status != Err(Code::NOT_READY) || waited >= self.session.settings.sync_timeout {
                return status;
            }
            if waited > Duration::from_micros(200) {
                std::thread::sleep((waited / 8).min(Duration::from_millis(2)));
            }
        }
    }

    fn copy(&self, wanted: Wanted, stream: Handle) -> Option<()> {
        if Streams::is_other_busy(self.session, self.launch.context, self.launch.stream) {
            self.send(Message::Overlap)?;
        }
        let (mut targets, settings) = (Targets::default(), self.session.settings);
        let pointers = match wanted {
            Wanted::Reachable(pointers) => pointers,
            Wanted::Again(regions) => {
                for Region { allocation, variable, spans } in regions {
                    let target = targets.get(allocation);
                    target.variable = variable;
                    target.waiting =
                        spans.iter().map(|span| span.offset..span.offset + span.size).collect();
                }
                return self.read_waiting(&mut targets, stream, None);
            }
        };
        targets.add_pointers(&pointers, settings.max_buffer);
        for variable in &self.launch.kernel.parsed.variables {
            if let Some(allocation) = self.locate(variable) {
                targets.add(allocation, 0, settings.max_buffer);
                targets.get(allocation).variable = Some(variable.name.clone());
            }
        }
        for depth in 0..=settings.follow {
            let mut found = Targets::default();
            self.read_waiting(&mut targets, stream, Some(&mut found))?;
            found.drop_read(&targets);
            if found.0.is_empty() {
                break;
            } else if depth == settings.follow {
                let count = found.0.len();
                self.send(Message::Gap(format!(
                    "its buffers point into {count} more allocations, past --follow {depth}"
                )))?;
            } else {
                found
                    .0
                    .into_values()
                    .for_each(|new| targets.get(new.allocation).waiting = new.waiting);
            }
        }
        for Target { allocation, .. } in
            targets.0.values().filter(|target| target.allocation.size > settings.max_buffer)
        {
            let (id, size) = (allocation.id, allocation.size);
            self.send(Message::Gap(format!(
                "allocation {id} has {size} bytes, more than --max-buffer"
            )))?;
        }
        Some(())
    }

    /// `None` for a symbol that only the compiler can name.
    fn locate(&self, variable: &Variable) -> Option<Allocation> {
        let module = self.launch.kernel.module.as_ref()?;
        let (ask, handle): (unsafe fn(&Api, _, _, _, _) -> _, _) = match module.owner {
            Owner::Module(handle) => (Api::cuModuleGetGlobal_v2, handle),
            Owner::Library(handle) if variable.space == VariableSpace::Managed => {
                (Api::cuLibraryGetManaged, handle)
            }
            Owner::Library(handle) => (Api::cuLibraryGetGlobal, handle),
        };
        let (name, mut address, mut size) = (CString::new(&*variable.name).ok()?, 0, 0);
        // SAFETY: The module is being launched from, and the pointers are to locals.
        unsafe { ask(self.session.api, &raw mut address, &raw mut size, handle, name.as_ptr()) }
            .ok()?;
        self.session.state().variable(module, address, size as u64, self.launch.context)
    }

    fn read_waiting(
        &self,
        targets: &mut Targets,
        stream: Handle,
        mut found: Option<&mut Targets>,
    ) -> Option<()> {
        for target in targets.0.values_mut() {
            for block in target.take_blocks() {
                if self.session.captures.load(Ordering::SeqCst) > 0 {
                    return self.send(Message::Gap(CAPTURE_GAP.into())).and(None);
                }
                let mut bytes = self.spare.try_recv().unwrap_or_default();
                bytes.resize((block.end - block.start) as usize, 0);
                let (allocation, variable) = (target.allocation, target.variable.clone());
                if let Err(code) = self.read(&allocation, block.start, &mut bytes, stream) {
                    self.send(Message::Gap(format!(
                        "allocation {} cannot be read: {code}",
                        allocation.id
                    )))?;
                    break;
                }
                let mut hashes = Vec::new();
                for chunk in bytes.chunks(CHUNK_SIZE) {
                    hashes.push(blake3::hash(chunk).into());
                    if let Some(found) = &mut found {
                        let pointers =
                            self.session.state().allocations.live.pointers_in_buffer(chunk);
                        found.add_pointers(&pointers, self.session.settings.max_buffer);
                    }
                }
                self.send(Message::Block {
                    allocation,
                    variable,
                    offset: block.start,
                    bytes,
                    hashes,
                })?;
            }
        }
        Some(())
    }

    fn read(
        &self,
        allocation: &Allocation,
        offset: u64,
        to: &mut [u8],
        stream: Handle,
    ) -> Result<(), Code> {
        let (api, from) = (self.session.api, allocation.address + offset);
        // SAFETY: `to` has room, and the driver checks the source. The stream is ours and idle,
        // so the wait is for this copy alone.
        unsafe {
            match allocation.kind {
                // Another thread may be freeing it, so the kernel does the reading.
                MemoryKind::Host if platform::read_memory(from as usize, to) => return Ok(()),
                MemoryKind::Legacy => {
                    api.cuMemcpyDtoHAsync(to.as_mut_ptr(), from as u32, to.len() as u32, stream)?
                }
                _ => api.cuMemcpyDtoHAsync_v2(to.as_mut_ptr(), from, to.len(), stream)?,
            }
            api.cuStreamSynchronize(stream)
        }
    }
}
