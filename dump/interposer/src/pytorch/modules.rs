//! Finds the layer that is running, and names the layers and the tensors of its model.
//!
//! The running layers are read from the thread's frames. Only one that is new, or whose parameters
//! may have moved, needs the GIL.

use std::ffi::CStr;
use std::sync::Arc;

use fatbin_recording::records::Allocation;
use foldhash::HashSet;

use super::Torch;
use super::interpreter::{Address, Gil, Object, leads_to};
use super::layout::device;
use crate::session::Session;
use crate::track::{Layer, Model, State, is_deeper};

/// The attributes under which wrappers keep a model. Its `state_dict` leaves them out too.
const WRAPPERS: [&str; 3] = ["_orig_mod", "_fsdp_wrapped_module", "_checkpoint_wrapped_module"];

/// The innermost layer among the calls above a frame: `None` if there is none, and else the number
/// of its path, if that is not empty.
#[inline]
pub fn running_layer(torch: &Torch, session: &Session, above: usize) -> Option<Option<u32>> {
    let running = || {
        let calls = torch.calls().take_while(|call| call.frame != above);
        // SAFETY: That function's first parameter is `self`.
        calls.filter(|call| call.code() == torch.call_code).map(|call| unsafe { call.parameter(0) })
    };
    let mut modules = running();
    let innermost = modules.next()?;
    let outermost = modules.last().unwrap_or(innermost);
    {
        let model = &session.state().model;
        if let Some(layer) = known(model, innermost)
            && (layer.named_at == model.changes || layer.is_stray)
            && known(model, outermost).is_some()
        {
            return Some(layer.number);
        }
    }
    let gil = torch.interpreter.lock();
    Some(Survey::new(torch, session, &gil, false).running(running().collect()))
}

/// Names the tensors of all models, with their gradients. No backward pass may be running.
#[cold]
pub fn name_gradients(torch: &Torch, session: &Session) {
    let gil = torch.interpreter.lock();
    let mut models = Vec::new();
    let mut dead = Vec::new();
    // SAFETY: The table holds each weak reference, and under the GIL no module can go away.
    session.state().model.layers.retain(|&module, layer| unsafe {
        let is_alive = leads_to(layer.weak, module);
        if !is_alive {
            dead.push(gil.own(layer.weak));
        } else if layer.path.is_empty() && !layer.is_stray {
            models.extend(gil.borrow(module));
        }
        is_alive
    });
    for model in models {
        Survey::new(torch, session, &gil, true).visit(&model, "".into());
    }
}

#[inline]
fn known(model: &Model, module: Address) -> Option<&Layer> {
    // SAFETY: The table holds the weak reference.
    model.layers.get(&module).filter(|layer| unsafe { leads_to(layer.weak, module) })
}

/// One walk over modules. The state is never locked across a call into Python, which may run a
/// finalizer that frees a tensor.
struct Survey<'a> {
    torch: &'a Torch,
    session: &'a Session,
    gil: &'a Gil,
    with_gradients: bool,
    /// A module or a tensor that is listed twice goes by its first name.
    seen: HashSet<Address>,
}

impl<'a> Survey<'a> {
    fn new(torch: &'a Torch, session: &'a Session, gil: &'a Gil, with_gradients: bool) -> Self {
        Self { torch, session, gil, with_gradients, seen: HashSet::default() }
    }

    fn known(&self, module: &Object<'_>) -> Option<Layer> {
        known(&self.session.state().model, module.address).cloned()
    }

    /// Brings the running modules, innermost first, up to date. Gives the number of the innermost.
    #[cold]
    fn running(mut self, modules: Vec<Address>) -> Option<u32> {
        let mut caller: Option<(Object<'_>, Layer)> = None;
        // SAFETY: Each is held by a frame of this thread.
        for module in modules.into_iter().rev().filter_map(|it| unsafe { self.gil.borrow(it) }) {
            if self.known(&module).is_none() {
                match &caller {
                    None => self.visit(&module, "".into()),
                    Some((_, layer)) if layer.is_stray => {}
                    // It may have been added since its caller was last looked at.
                    Some((caller, layer)) => self.visit(caller, layer.path.clone()),
                }
            }
            let stray = || self.add(&module, caller.as_ref()?.1.path.clone(), true);
            let layer = self.known(&module).or_else(stray)?;
            caller = Some((module, layer));
        }
        let (innermost, layer) = caller?;
        if !layer.is_stray {
            self.visit(&innermost, layer.path);
        }
        layer.number
    }

    fn add(&self, module: &Object<'_>, path: Arc<str>, is_stray: bool) -> Option<Layer> {
        let weak = module.downgrade()?;
        let mut state = self.session.state();
        let State { model, recorder, .. } = &mut *state;
        let old = known(model, module.address).filter(|old| !old.is_stray);
        let kept = old.map(|old| old.path.clone()).filter(|old| !is_deeper(&path, old));
        let path = kept.unwrap_or(path);
        let number = model.number(&path, recorder);
        let layer = Layer { weak, path, number, is_stray, named_at: model.changes };
        let replaced = model.layers.insert(module.address, layer.clone());
        drop(state);
        // SAFETY: The table held that reference.
        drop(replaced.and_then(|old| unsafe { self.gil.own(old.weak) }));
        Some(layer)
    }

    /// Names a module, its tensors, and all below it.
    fn visit(&mut self, module: &Object<'_>, path: Arc<str>) {
        if !self.seen.insert(module.address) {
            return;
        }
        // A child that was set to `None` has no attributes.
        let Some(attributes) = module.attributes() else { return };
        let Some(Layer { path, .. }) = self.add(module, path, false) else { return };
        let members = |kind: &CStr| attributes.item(kind).map_or(Vec::new(), |it| it.entries());
        let below = |name: &str| match (&*path, name) {
            (_, name) if WRAPPERS.contains(&name) => path.to_string(),
            ("", name) => name.into(),
            (path, name) => format!("{path}.{name}"),
        };
        for (name, tensor) in [c"_parameters", c"_buffers"].into_iter().flat_map(members) {
            self.name_tensor(&tensor, below(&name));
        }
        for (name, child) in members(c"_modules") {
            self.visit(&child, below(&name).into());
        }
    }

    fn name_tensor(&mut self, tensor: &Object<'_>, name: String) {
        let Torch { layout, library, interpreter, .. } = self.torch;
        // SAFETY: The object is held, and is read only if it is a tensor. That holds its gradient.
        unsafe {
            if !interpreter.is_instance(tensor.address, layout.tensor_class)
                || !self.seen.insert(tensor.address)
            {
                return;
            }
            let tensor = layout.implementation(tensor.address);
            if self.with_gradients {
                self.name_memory((library.gradient)(tensor).read(), format!("{name}.grad"), true);
            }
            self.name_memory(tensor, name, false);
        }
    }

    /// Only a block of PyTorch's allocator gets a name, since its end is seen.
    unsafe fn name_memory(&self, tensor: usize, name: String, is_gradient: bool) {
        // SAFETY: The caller vouches for the tensor.
        let view = unsafe { self.torch.layout.tensor(tensor) };
        let Some(view) = view.filter(|view| view.device == device::CUDA) else { return };
        let mut state = self.session.state();
        let buffer = state.allocations.live.buffer_of(view.storage, view.address);
        if let Some(block) = buffer.filter(Allocation::is_block) {
            state.model.name(block.address, view.address..view.end(), name, is_gradient);
        }
    }
}
