//! The operators and the backward nodes that each thread is in.
//!
//! Operators nest, as in `linear > addmm`. A launch belongs to the innermost, which has the real
//! operands. All that one call from Python leads to has one stack and one layer.

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use fatbin_recording::format::OriginRecord;
use fatbin_recording::write::OperatorSlot;
use foldhash::HashMap;

use super::idle::{self, is_idle};
use super::inductor::{Kernel, Wrappers};
use super::library::{Record, Watcher};
use super::operands::{Mark, Operands};
use super::schema::Schema;
use super::{Torch, modules};
use crate::cuts;
use crate::guard::guard;
use crate::session::{Session, ThisProcess};
use crate::track::{Place, State};
use crate::{arch, platform, stacks};

/// A range that ends on another thread is never closed here, so past this depth all are forgotten.
const MAX_DEPTH: usize = 512;

thread_local!(static THREAD: RefCell<Thread> = RefCell::default());

#[derive(Default)]
struct Thread {
    /// Outermost first.
    open: Vec<Open>,
    operands: Operands,
    /// By their addresses. Each thread has its own, so that no operator takes a lock for them.
    schemas: HashMap<usize, Rc<Schema>>,
    wrappers: Wrappers,
    /// Where the last node that had a number was made. The one that stores its gradient has none.
    last_node: Option<Place>,
}

struct Open {
    record: Record,
    kind: Kind,
    /// The innermost frame of Python when it began.
    frame: usize,
    /// The position of the one whose `context` counts for it.
    first: usize,
    context: Context,
    operands: Mark,
    slot: Option<OperatorSlot>,
}

enum Kind {
    Operator(Rc<Schema>),
    /// A node of the autograd graph, or the engine's work around one.
    Node,
    /// Any other range. It may span several lines of Python.
    Range,
}

/// Where a call from Python, or from autograd's engine, was made.
#[derive(Clone, Copy, Default)]
struct Context {
    layer: Option<u32>,
    /// Set once it has been needed.
    stack: Option<Option<u32>>,
    /// In a backward pass, the place of the forward operator.
    forward: Option<Place>,
}

/// Does nothing while the thread ends, or inside itself, as when Python runs a finalizer.
#[inline]
fn with_thread<T>(work: impl FnOnce(&'static Torch, &mut Thread) -> T) -> Option<T> {
    let torch = Torch::get()?;
    THREAD.try_with(|thread| Some(work(torch, &mut *thread.try_borrow_mut().ok()?))).ok()?
}

/// How many records the calling thread is in.
pub fn depth() -> usize {
    with_thread(|_, thread| thread.open.len()).unwrap_or(0)
}

pub struct Operators;
pub struct Nodes;

impl arch::Callback for Operators {
    unsafe extern "C" fn call(record: Record) {
        // SAFETY: PyTorch is starting this record.
        unsafe {
            if !is_idle(record) {
                guard(|| with_thread(|torch, thread| thread.begin_operator(torch, record)));
            }
        }
    }
}

impl Watcher for Operators {
    unsafe extern "C" fn end(record: Record, _: usize) {
        // SAFETY: PyTorch is ending this record.
        unsafe {
            if !is_idle(record) {
                guard(|| with_thread(|torch, thread| thread.end(torch, record)));
            }
        }
    }
}

impl arch::Callback for Nodes {
    unsafe extern "C" fn call(record: Record) {
        // SAFETY: PyTorch is starting this record.
        guard(|| with_thread(|torch, thread| unsafe { thread.begin_node(torch, record) }));
    }
}

impl Watcher for Nodes {
    unsafe extern "C" fn end(record: Record, _: usize) {
        // SAFETY: PyTorch is ending this record.
        guard(|| with_thread(|torch, thread| unsafe { thread.end(torch, record) }));
    }
}

#[inline]
fn innermost_frame(torch: &Torch) -> usize {
    torch.calls().next().map_or(0, |call| call.frame)
}

impl Thread {
    /// The position of the record whose context holds for what happens at this frame now.
    #[inline]
    fn first_at(&self, frame: usize) -> Option<usize> {
        let innermost = self.open.last().filter(|open| open.frame == frame)?;
        (!matches!(self.open[innermost.first].kind, Kind::Range)).then_some(innermost.first)
    }

    #[inline]
    fn push(&mut self, record: Record, kind: Kind, frame: usize, first: usize, context: Context) {
        let operands = self.operands.mark();
        self.open.push(Open { record, kind, frame, first, context, operands, slot: None });
    }

    #[inline]
    unsafe fn begin_operator(&mut self, torch: &'static Torch, record: Record) {
        let Torch { library, layout, .. } = torch;
        // SAFETY: The record is starting.
        let (schema, number) =
            unsafe { (self.schema(torch, record).cloned(), layout.sequence_number(record)) };
        // An operator is known to be idle only once `schema` has met it. Its end is then passed over,
        // so it must not be opened here.
        // SAFETY: As above.
        if unsafe { is_idle(record) } {
            return;
        }
        if self.open.len() >= MAX_DEPTH {
            self.open.clear();
            self.operands.truncate(Mark::default());
        }
        let session = ThisProcess::get().session();
        let frame = innermost_frame(torch);
        let (first, context) = match (self.first_at(frame), session) {
            (Some(first), _) => (first, Context::default()),
            (None, Some(session)) => (self.open.len(), self.new_context(torch, session)),
            (None, None) => (self.open.len(), Context::default()),
        };
        self.push(
            record,
            schema.clone().map_or(Kind::Range, Kind::Operator),
            frame,
            first,
            context,
        );
        if let Some(schema) = schema.as_ref().filter(|schema| !schema.arguments.is_empty()) {
            // SAFETY: As above.
            unsafe { self.operands.add_arguments(layout, schema, layout.inputs(record)) };
        }
        let Some(session) = session else { return };
        if schema.is_some_and(|schema| schema.replaces_data) {
            session.state().model.changes += 1;
        }
        if let Some(number) = number {
            let Context { layer, stack, .. } = self.context_with_stack(session, first);
            let place = Place { stack: stack.flatten(), layer, thread: platform::thread_id() };
            session.state().model.expect_node(((library.thread_number)(), number), place);
        }
    }

    /// `None` for a range.
    #[inline]
    unsafe fn schema(&mut self, torch: &Torch, record: Record) -> Option<&Rc<Schema>> {
        // SAFETY: The record is open.
        let address = unsafe { torch.layout.schema_or_name(record) };
        let entry = match self.schemas.entry(address) {
            Entry::Occupied(known) if known.get().is_built_in => return Some(known.into_mut()),
            entry => entry,
        };
        // SAFETY: As above.
        let name = unsafe { torch.library.name(record) };
        match entry {
            _ if address == name.as_ptr().addr() => None,
            // A schema is freed with its library, and another may get its address.
            Entry::Occupied(known) if known.get().name.as_bytes() == name.to_bytes() => {
                Some(known.into_mut())
            }
            entry => {
                // SAFETY: An open record has this schema.
                let text = torch.has_values.then(|| unsafe { torch.library.schema_text(address) });
                let schema = Schema::new(&name.to_string_lossy(), text.flatten().as_deref());
                idle::note(&schema.name, address);
                Some(entry.insert_entry(schema.into()).into_mut())
            }
        }
    }

    unsafe fn begin_node(&mut self, torch: &Torch, record: Record) {
        let Some(session) = ThisProcess::get().session() else { return };
        let model = &mut session.state().model;
        // SAFETY: The record is starting.
        let (thread, number) =
            unsafe { (torch.layout.forward_thread(record), torch.layout.sequence_number(record)) };
        if let Some(number) = number {
            self.last_node = model.node((thread, number));
        }
        let forward = self.last_node;
        model.has_new_gradients = forward.map(|place| place.thread).or(model.has_new_gradients);
        let context = Context { layer: forward.and_then(|it| it.layer), stack: None, forward };
        let frame = innermost_frame(torch);
        // The engine's range around the node adds its gradients up after it has ended.
        let position = self.open.len();
        if let Some(around) = self.open.last_mut().filter(|it| matches!(it.kind, Kind::Range)) {
            (around.kind, around.first, around.context) = (Kind::Node, position - 1, context);
        }
        self.push(record, Kind::Node, frame, position, context);
    }

    #[inline]
    unsafe fn end(&mut self, torch: &'static Torch, record: Record) {
        let Some(position) = self.open.iter().rposition(|open| open.record == record) else {
            return;
        };
        let open = &self.open[position];
        if let (Kind::Operator(schema), Some(slot)) = (&open.kind, &open.slot)
            && let Some(session) = ThisProcess::get().session()
        {
            let (layout, operator) = (&torch.layout, (&**schema, open.operands, slot));
            let mut state = session.state();
            // SAFETY: The record is ending.
            unsafe {
                self.operands.write_results(&mut state, layout, operator, layout.outputs(record))
            };
            drop(state);
            cuts::measure(session);
        }
        self.operands.truncate(open.operands);
        self.open.truncate(position);
    }

    /// For what Python has just called. It may take the GIL.
    #[inline]
    fn new_context(&mut self, torch: &Torch, session: &Session) -> Context {
        let Some(call) = torch.calls().next() else { return Context::default() };
        self.wrappers.meet(torch, call);
        let node = self.open.iter().rfind(|open| matches!(open.kind, Kind::Node));
        let layer = modules::running_layer(torch, session, node.map_or(0, |node| node.frame));
        match (layer, node) {
            (Some(layer), _) => Context { layer, ..Context::default() },
            // A checkpoint runs forward code again inside a node, with gradients turned on.
            (None, Some(_)) if (torch.library.is_grad_enabled)() => Context::default(),
            (None, Some(node)) => Context { stack: None, ..node.context },
            (None, None) => {
                let is_ours = |thread: &mut u32| *thread == platform::thread_id();
                let gradients = session.state().model.has_new_gradients.take_if(is_ours);
                if gradients.is_some() {
                    modules::name_gradients(torch, session);
                }
                Context::default()
            }
        }
    }

    fn stack(&self, session: &Session) -> Option<u32> {
        stacks::python(session, |frame| self.wrappers.source(frame))
    }

    #[inline]
    fn context_with_stack(&mut self, session: &Session, first: usize) -> Context {
        if self.open[first].context.stack.is_none() {
            self.open[first].context.stack = Some(self.stack(session));
        }
        self.open[first].context
    }

    /// Writes the innermost operator past this depth, unless a node lies inside it.
    fn write_operator(&mut self, state: &mut State, depth: usize) -> Option<u64> {
        let position = self.open.iter().rposition(|open| !matches!(open.kind, Kind::Range))?;
        let open = self.open.get(position).filter(|_| position >= depth)?;
        let Kind::Operator(schema) = &open.kind else { return None };
        if open.slot.is_none() {
            let outer =
                self.open[open.first..position].iter().find_map(|outer| match &outer.kind {
                    Kind::Operator(outer) => Some(&*outer.name),
                    _ => None,
                });
            let outer = outer.filter(|&outer| outer != schema.name);
            let slot =
                self.operands.write(state, schema, outer, open.operands..self.operands.mark());
            self.open[position].slot = slot;
        }
        self.open[position].slot.as_ref().map(OperatorSlot::position)
    }
}

/// What PyTorch is doing at a launch.
pub struct Caller {
    forward: Option<Place>,
    /// A kernel of `torch.compile`, with its tensors.
    compiled: Option<(Rc<Kernel>, Operands)>,
}

impl Caller {
    /// Also fills in the Python stacks and the layer. The state must not be locked.
    #[inline]
    pub fn find(session: &Session, origin: &mut OriginRecord) -> Option<Self> {
        with_thread(|torch, thread| {
            let mut compiled = None;
            let context = match thread.first_at(innermost_frame(torch)) {
                Some(first) => thread.context_with_stack(session, first),
                None => {
                    let mut operands = Operands::default();
                    compiled = thread.wrappers.launched(torch, &mut operands).zip(Some(operands));
                    let context = thread.new_context(torch, session);
                    Context { stack: Some(thread.stack(session)), ..context }
                }
            };
            origin.python_stack = context.stack.flatten();
            origin.forward_stack = context.forward.and_then(|place| place.stack);
            origin.layer = context.layer;
            Self { forward: context.forward, compiled }
        })
    }

    /// In a backward pass, the thread that ran the forward operator.
    pub fn forward_thread(&self) -> Option<u32> {
        self.forward.map(|place| place.thread)
    }

    /// Writes the launch's operator, if it began past this [`depth`], and gives its position.
    #[inline]
    pub fn write_operator(&self, state: &mut State, depth: usize) -> Option<u64> {
        match &self.compiled {
            Some((kernel, operands)) => {
                let slot =
                    operands.write(state, &kernel.schema, None, Mark::default()..operands.mark());
                cuts::end_with_launch();
                slot.as_ref().map(OperatorSlot::position)
            }
            None => with_thread(|_, thread| thread.write_operator(state, depth))?,
        }
    }
}
