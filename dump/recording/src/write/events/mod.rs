//! Appends records through a shared mapping, which costs no system call and survives a kill.

mod calls;
mod window;

use std::io;
use std::mem::offset_of;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use memmap2::{MmapOptions, MmapRaw};
use serde::Serialize;
use zerocopy::IntoBytes;

use self::calls::Queries;
pub use self::window::NewPages;
use self::window::grow;
use super::{Budget, OwnFile};
use crate::changes::Bases;
use crate::format::{
    self, Counter, GraphKernelHead, LaunchHead, OriginRecord, Patch, RECORD_HEAD_SIZE, StepRecord,
    StoredLaunch, StoredStep, kind, segments,
};
use crate::records::{Allocation, Event, Operator, Snapshot};

/// The events file of a recording that is being written.
pub struct EventLog {
    file: OwnFile,
    budget: Arc<Budget>,
    header: MmapRaw,
    /// Maps the file from `window_start` to its end.
    window: Arc<MmapRaw>,
    window_start: u64,
    new_pages: Option<NewPages>,
    position: u64,
    /// The position of the file's first byte, which is 0 unless it is a segment of `--last`.
    file_start: u64,
    bases: Bases,
    queries: Queries,
    /// Room for the changes that stand for a launch's arguments, or for an operator.
    room: Vec<u8>,
}

/// A written launch record, or a step in one, some of whose fields are still to come.
#[derive(Clone)]
pub struct LaunchSlot {
    window: Arc<MmapRaw>,
    /// Where those fields lie in the window.
    fields: usize,
}

/// A written record of a graph's launch.
pub struct GraphSlots {
    /// For the launch as a whole.
    pub launch: LaunchSlot,
    /// For each of its steps.
    pub steps: Vec<LaunchSlot>,
}

/// A written operator record, whose results are still to come.
pub struct OperatorSlot {
    window: Arc<MmapRaw>,
    body: usize,
    position: u64,
}

impl EventLog {
    /// Creates the file, with its header.
    pub fn create(recording: &Path, budget: Arc<Budget>) -> io::Result<Self> {
        let mut file = OwnFile::create(&recording.join(format::EVENTS_FILE))?;
        file.append(&[format::MAGIC, &format::VERSION.to_le_bytes()])?;
        let start = format::HEADER_SIZE as u64;
        budget.take(start)?;
        let window = Arc::new(grow(file.get()?, start..start, 0, &budget)?);
        let header = MmapOptions::new().len(format::HEADER_SIZE).map_raw(file.get()?)?;
        Ok(Self {
            file,
            budget,
            header,
            new_pages: NewPages::populate_first(&window),
            window,
            window_start: start,
            position: start,
            file_start: 0,
            bases: Bases::default(),
            queries: Queries::default(),
            room: Vec::new(),
        })
    }

    /// Adds one to a counter. This works even when the file cannot grow.
    #[inline]
    pub fn count(&mut self, counter: Counter) {
        let offset = format::COUNTERS_OFFSET + counter as usize * 8;
        // SAFETY: The counter lies inside the mapped header, and is aligned.
        let counter = unsafe { AtomicU64::from_ptr(self.header.as_mut_ptr().add(offset).cast()) };
        counter.store(counter.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
    }

    /// The pages that the file has grown by since this was last called.
    #[inline]
    pub fn take_new_pages(&mut self) -> Option<NewPages> {
        self.new_pages.take()
    }

    /// Appends a launch. The sizes in `head` are filled in here.
    #[inline]
    pub fn launch(
        &mut self,
        mut head: LaunchHead,
        arguments: &[u8],
        attributes: &[u8],
        note: &str,
    ) -> io::Result<LaunchSlot> {
        self.leave_full_segment(0)?;
        let mut changes = std::mem::take(&mut self.room);
        head.has_only_changes =
            head.kernel.is_some_and(|kernel| self.bases.changes(kernel, arguments, &mut changes));
        let stored = if head.has_only_changes { &changes } else { arguments };
        head.arguments_size = stored.len() as u32;
        head.attributes_size = attributes.len() as u32;
        let position = self.append(
            kind::LAUNCH,
            &[head.encode().as_bytes(), stored, attributes, note.as_bytes()],
        )?;
        self.room = changes;
        if let Some(kernel) = head.kernel
            && !head.has_only_changes
        {
            self.bases.remember(kernel, position, arguments);
        }
        let head = (position - self.window_start) as usize + RECORD_HEAD_SIZE;
        Ok(LaunchSlot {
            window: self.window.clone(),
            fields: head + offset_of!(StoredLaunch, ending),
        })
    }

    /// Appends the launch of a graph that has a record, with the steps that it is run in, if any.
    pub fn graph_launch(
        &mut self,
        head: LaunchHead,
        graph: u32,
        steps: &[StepRecord],
        note: &str,
    ) -> io::Result<GraphSlots> {
        let number = graph.to_le_bytes();
        if steps.is_empty() {
            let launch = self.launch(head, &number, &[], note)?;
            return Ok(GraphSlots { launch, steps: Vec::new() });
        }
        let mut body = number.to_vec();
        for step in steps {
            body.extend(step.encode().as_bytes());
        }
        let launch = self.launch(head, &body, &[], note)?;
        let head = launch.fields - offset_of!(StoredLaunch, ending);
        let first = head + size_of::<StoredLaunch>() + number.len();
        let slot = |index| LaunchSlot {
            window: self.window.clone(),
            fields: first + index * size_of::<StoredStep>() + offset_of!(StoredStep, ending),
        };
        Ok(GraphSlots { steps: (0..steps.len()).map(slot).collect(), launch })
    }

    /// Appends a kernel of a graph, as it is from now on. The sizes in `head` are filled in here.
    pub fn graph_kernel(
        &mut self,
        place: &GraphKernelHead,
        mut head: LaunchHead,
        arguments: &[u8],
        attributes: &[u8],
        note: &str,
    ) -> io::Result<()> {
        head.arguments_size = arguments.len() as u32;
        head.attributes_size = attributes.len() as u32;
        let head = head.encode();
        let parts = [&place.encode()[..], head.as_bytes(), arguments, attributes, note.as_bytes()];
        self.append(kind::GRAPH_KERNEL, &parts).map(drop)
    }

    /// Appends a new allocation, which this thread has made.
    pub fn allocate(&mut self, allocation: &Allocation, thread: u32) -> io::Result<()> {
        let thread = u64::from(thread).to_le_bytes();
        self.append(kind::ALLOCATE, &[allocation.encode().as_bytes(), &thread]).map(drop)
    }

    /// Appends the end of an allocation.
    pub fn free(&mut self, allocation: &Allocation) -> io::Result<()> {
        self.append(kind::FREE, &[&allocation.id.to_le_bytes(), &allocation.address.to_le_bytes()])
            .map(drop)
    }

    /// Appends a new block of a framework's allocator.
    #[inline]
    pub fn block(&mut self, number: u64, address: u64, size: u64) -> io::Result<()> {
        let words = [number, address, size].map(u64::to_le_bytes);
        self.append(kind::BLOCK, &[words.as_flattened()]).map(drop)
    }

    /// Appends the end of a block.
    #[inline]
    pub fn free_block(&mut self, address: u64) -> io::Result<()> {
        self.append(kind::BLOCK_FREE, &[&address.to_le_bytes()]).map(drop)
    }

    /// Appends who made the launch that is appended next.
    #[inline]
    pub fn origin(&mut self, origin: &OriginRecord) -> io::Result<()> {
        self.append_origin(kind::ORIGIN, origin)
    }

    /// Appends who captured a kernel into a graph. These are numbered from 0.
    pub fn kept_origin(&mut self, origin: &OriginRecord) -> io::Result<()> {
        self.append_origin(kind::KEPT_ORIGIN, origin)
    }

    fn append_origin(&mut self, kind: u32, origin: &OriginRecord) -> io::Result<()> {
        let (stored, layer, ranges) = origin.encode();
        self.append(kind, &[stored.as_bytes(), layer.as_bytes(), ranges.as_bytes()]).map(drop)
    }

    /// Appends an operator that has begun.
    pub fn operator(
        &mut self,
        operator: &Operator<impl Serialize, impl Serialize>,
    ) -> io::Result<OperatorSlot> {
        let no_outputs = 0_u64.to_le_bytes();
        let position = self.append_packed(kind::OPERATOR, &no_outputs, operator)?;
        let body = (position - self.window_start) as usize + RECORD_HEAD_SIZE;
        Ok(OperatorSlot { window: self.window.clone(), body, position })
    }

    /// Appends an operator's results, and points its record at them.
    pub fn outputs(&mut self, slot: &OperatorSlot, tensors: &[impl Serialize]) -> io::Result<()> {
        let position = self.append_packed(kind::OUTPUTS, &[], &tensors)?;
        // SAFETY: The field starts the record's body, which the window keeps mapped, and is aligned.
        let field = unsafe { AtomicU64::from_ptr(slot.window.as_mut_ptr().add(slot.body).cast()) };
        field.store(position.to_le(), Ordering::Release);
        Ok(())
    }

    /// There is an operator for nearly every launch, and JSON would take too long.
    fn append_packed(&mut self, kind: u32, head: &[u8], value: &impl Serialize) -> io::Result<u64> {
        let mut room = std::mem::take(&mut self.room);
        room.clear();
        let packed = postcard::to_extend(value, room).map_err(io::Error::other)?;
        let position = self.append(kind, &[head, &packed]);
        self.room = packed;
        position
    }

    /// Appends an event.
    pub fn event(&mut self, event: &Event) -> io::Result<()> {
        self.append(kind::EVENT, &[&serde_json::to_vec(event)?])?;
        if matches!(event, Event::Process(_)) { self.begin_segment() } else { Ok(()) }
    }

    /// Appends a snapshot, and returns its position for a [`Patch`].
    pub fn snapshot(&mut self, snapshot: &Snapshot) -> io::Result<u64> {
        self.append(kind::SNAPSHOT, &[&serde_json::to_vec(snapshot)?])
    }

    /// Each caller gets its own copy of this, in which the parts of a known size are plain stores.
    #[inline(always)]
    fn append(&mut self, kind: u32, parts: &[&[u8]]) -> io::Result<u64> {
        let length = RECORD_HEAD_SIZE + parts.iter().map(|part| part.len()).sum::<usize>();
        let padded = length.next_multiple_of(8) as u64;
        if self.position + padded > self.window_start + self.window.len() as u64 {
            self.move_window(kind, length)?;
        }
        let position = self.position;
        // SAFETY: The window holds `padded` bytes from here, and nothing else writes to them.
        // Records are 8-aligned in the file, and so in memory.
        unsafe {
            let record = self.window.as_mut_ptr().add((position - self.window_start) as usize);
            record.add(4).cast::<u32>().write(kind.to_le());
            let mut next = record.add(RECORD_HEAD_SIZE);
            for part in parts {
                next.copy_from_nonoverlapping(part.as_ptr(), part.len());
                next = next.add(part.len());
            }
            // The length goes last: until then, a reader takes this for the end.
            AtomicU32::from_ptr(record.cast()).store((length as u32).to_le(), Ordering::Release);
        }
        self.position += padded;
        Ok(position)
    }

    /// Makes room for a record of this length. No window is larger than the longest record, so
    /// every record that is too long comes here.
    #[cold]
    fn move_window(&mut self, kind: u32, length: usize) -> io::Result<()> {
        if length > format::MAX_RECORD_SIZE {
            return Err(io::Error::other(format!("a record of {length} bytes is too long")));
        }
        let padded = length.next_multiple_of(8) as u64;
        // A launch may name an earlier one of its segment, so that was chosen before.
        if kind != kind::LAUNCH {
            self.leave_full_segment(padded)?;
        }
        let end = self.window_start + self.window.len() as u64;
        self.map_window(self.position - self.file_start..end - self.file_start, padded)
    }

    fn map_window(&mut self, unused: Range<u64>, needed: u64) -> io::Result<()> {
        self.window = Arc::new(grow(self.file.get()?, unused, needed, &self.budget)?);
        self.window_start = self.position;
        self.new_pages = NewPages::populate_first(&self.window);
        self.queries = Queries::default();
        Ok(())
    }

    /// Under `--last`, goes on in a new segment unless this one has room for so many more bytes.
    #[inline]
    fn leave_full_segment(&mut self, needed: u64) -> io::Result<()> {
        let size = self.position - self.file_start + needed;
        let is_full = self.budget.ring.as_ref().is_some_and(|ring| ring.is_full(size));
        if is_full && self.file_start != 0 { self.begin_segment() } else { Ok(()) }
    }

    #[cold]
    fn begin_segment(&mut self) -> io::Result<()> {
        let Some(ring) = &self.budget.ring else { return Ok(()) };
        let (number, path) = ring.begin_segment();
        self.file = OwnFile::create(&path)?;
        self.file_start = segments::join(number, 0);
        self.position = self.file_start;
        self.bases = Bases::default();
        self.map_window(0..0, 0)
    }
}

impl OperatorSlot {
    /// Where the record lies, for an [`OriginRecord`].
    pub fn position(&self) -> u64 {
        self.position
    }
}

impl LaunchSlot {
    /// Fills in a field.
    #[inline]
    pub fn patch(&self, patch: Patch) {
        let (offset, value, size) = patch.field();
        // SAFETY: The field lies in this slot's record, which the window keeps mapped, and it is
        // aligned to its size.
        unsafe {
            let field = self.window.as_mut_ptr().add(self.fields + offset);
            match size {
                8 => AtomicU64::from_ptr(field.cast()).store(value.to_le(), Ordering::Release),
                _ => AtomicU32::from_ptr(field.cast())
                    .store((value as u32).to_le(), Ordering::Release),
            }
        }
    }
}
