//! Which handle stands for which module and kernel.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use fatbin_driver::abi::{Handle, Shape};
use fatbin_recording::records::{Allocation, MemoryKind};
use foldhash::HashMap;

use super::State;
use super::module::{Code, Module, Owner, Resolved, Source};
use crate::output::Recorder;

#[derive(Default)]
pub struct Registry {
    /// By [`Module::id`].
    loaded: HashMap<u64, Loaded>,
    module_count: u64,
    /// A library's module is also found under the handle from `cuLibraryGetModule`.
    modules: HashMap<Owner, Arc<Module>>,
    functions: HashMap<Handle, Function>,
    /// Counts changes to attributes, so that a launch can tell that its kernel record is stale.
    epoch: u64,
    legacy: HashMap<Handle, LegacyLaunch>,
}

/// What belongs to one module, so that unloading it need not search through the others.
#[derive(Default)]
struct Loaded {
    handles: Vec<Owner>,
    functions: Vec<Handle>,
    /// Every variable of it that has an allocation.
    variables: Vec<Allocation>,
    /// By context, the variables that snapshots keep, with their names.
    located: HashMap<Handle, Arc<[(String, Allocation)]>>,
    /// By the kernel's name.
    attributes: HashMap<String, HashMap<Scope, BTreeMap<i32, i32>>>,
    uses_texture_references: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum HandleKind {
    /// A `CUfunction`, which belongs to this context.
    Function(Handle),
    /// A `CUkernel`, which belongs to none.
    Kernel,
}

/// Where an attribute's value holds. A function's value beats a kernel's, whichever came first.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Scope {
    /// From `cuKernelSetAttribute`.
    Device(i32),
    /// From `cuFuncSetAttribute`.
    Context(Handle),
}

pub struct Function {
    /// `None` for an enumerated handle, whose name the driver is asked for when it is needed.
    pub name: Option<String>,
    pub module: Arc<Module>,
    pub kind: HandleKind,
    by_context: Vec<Known>,
}

struct Known {
    /// A copy of `resolved.context`, which spares each launch a cache miss.
    context: Handle,
    resolved: Arc<Resolved>,
    /// The number of its kernel record, and the epoch at which that was written.
    number: u32,
    epoch: u64,
}

/// A kernel, with the number of its record.
pub struct Numbered {
    pub resolved: Arc<Resolved>,
    pub number: u32,
}

/// What the calls before a `cuLaunchGrid` have set.
#[derive(Default, Clone)]
pub struct LegacyLaunch {
    pub shape: Shape,
    pub arguments: Vec<u8>,
    pub size: Option<usize>,
}

impl Registry {
    pub fn add_module(
        &mut self,
        owner: Owner,
        context: Option<Handle>,
        source: Source,
    ) -> Arc<Module> {
        let id = self.module_count;
        self.module_count += 1;
        let code = Mutex::new(Code { source, parsed: Vec::new() });
        let module = Arc::new(Module { id, owner, context, code });
        self.loaded.insert(id, Loaded::default());
        self.add_handle(owner, module.clone());
        module
    }

    /// Notes one more handle for a module.
    pub fn add_handle(&mut self, handle: Owner, module: Arc<Module>) {
        let Some(loaded) = self.loaded.get_mut(&module.id) else { return };
        if !loaded.handles.contains(&handle) {
            loaded.handles.push(handle);
        }
        self.modules.insert(handle, module);
    }

    pub fn known_module(&self, handle: Owner) -> Option<Arc<Module>> {
        self.modules.get(&handle).cloned()
    }

    /// The module of this handle, which is made up if its load was not seen.
    pub fn module(&mut self, handle: Owner) -> Arc<Module> {
        match self.known_module(handle) {
            Some(module) => module,
            None => self.add_module(handle, None, Source::Lost("its load was not seen".into())),
        }
    }

    pub fn function(&self, handle: Handle) -> Option<&Function> {
        self.functions.get(&handle)
    }

    pub fn add_function(
        &mut self,
        handle: Handle,
        name: Option<String>,
        module: Arc<Module>,
        kind: HandleKind,
    ) {
        let Some(loaded) = self.loaded.get_mut(&module.id) else { return };
        match self.functions.get_mut(&handle) {
            Some(known) if known.module.id == module.id => known.name = name.or(known.name.take()),
            _ => {
                loaded.functions.push(handle);
                let function = Function { name, module, kind, by_context: Vec::new() };
                self.functions.insert(handle, function);
            }
        }
    }

    pub fn legacy(&mut self, function: Handle) -> &mut LegacyLaunch {
        self.legacy.entry(function).or_default()
    }

    pub fn set_attribute(
        &mut self,
        module: &Module,
        kernel: String,
        scope: Scope,
        attribute: i32,
        value: i32,
    ) {
        let Some(loaded) = self.loaded.get_mut(&module.id) else { return };
        let values = loaded.attributes.entry(kernel).or_default().entry(scope).or_default();
        if values.insert(attribute, value) != Some(value) {
            self.epoch += 1;
        }
    }

    pub fn set_uses_texture_references(&mut self, module: &Module) {
        if let Some(loaded) = self.loaded.get_mut(&module.id)
            && !loaded.uses_texture_references
        {
            loaded.uses_texture_references = true;
            self.epoch += 1;
        }
    }

    /// The kernel that a handle was last resolved to in this context.
    #[inline]
    pub fn lookup(
        &mut self,
        handle: Handle,
        context: Handle,
        recorder: &mut Recorder,
    ) -> Option<Numbered> {
        let function = self.functions.get_mut(&handle)?;
        let known = function.by_context.iter_mut().find(|known| known.context == context)?;
        if known.epoch != self.epoch {
            known.number = write_record(&known.resolved, &self.loaded, recorder);
            known.epoch = self.epoch;
        }
        Some(Numbered { resolved: known.resolved.clone(), number: known.number })
    }

    /// Writes a kernel's record, and keeps the kernel for later launches of this handle.
    pub fn remember(
        &mut self,
        handle: Handle,
        resolved: Resolved,
        recorder: &mut Recorder,
    ) -> Numbered {
        let resolved = Arc::new(resolved);
        let number = write_record(&resolved, &self.loaded, recorder);
        if let Some(function) = self.functions.get_mut(&handle)
            && resolved.module.as_ref().is_some_and(|module| module.id == function.module.id)
        {
            let known = Known {
                context: resolved.context,
                resolved: resolved.clone(),
                number,
                epoch: self.epoch,
            };
            function.by_context.push(known);
        }
        Numbered { resolved, number }
    }

    /// The variables of a module that have an allocation.
    pub fn variables(&self, module: &Module) -> &[Allocation] {
        self.loaded.get(&module.id).map_or(&[], |loaded| &loaded.variables)
    }

    pub fn located(&self, module: &Module, context: Handle) -> Option<Arc<[(String, Allocation)]>> {
        self.loaded.get(&module.id)?.located.get(&context).cloned()
    }

    pub fn set_located(
        &mut self,
        module: &Module,
        context: Handle,
        variables: Arc<[(String, Allocation)]>,
    ) {
        if let Some(loaded) = self.loaded.get_mut(&module.id) {
            loaded.located.insert(context, variables);
        }
    }

    /// Forgets a module, and returns its variables. Another thread may have been given one of its
    /// handles already, so only those that still lead to it are dropped.
    fn remove(&mut self, id: u64) -> Vec<Allocation> {
        let Some(loaded) = self.loaded.remove(&id) else { return Vec::new() };
        for handle in loaded.handles {
            if self.modules.get(&handle).is_some_and(|module| module.id == id) {
                self.modules.remove(&handle);
            }
        }
        for handle in loaded.functions {
            if self.functions.get(&handle).is_some_and(|function| function.module.id == id) {
                self.functions.remove(&handle);
                self.legacy.remove(&handle);
            }
        }
        loaded.variables
    }

    pub(super) fn end_context(&mut self, context: Handle) {
        let ended = self.modules.values().filter(|module| module.context == Some(context));
        for id in ended.map(|module| module.id).collect::<Vec<_>>() {
            self.remove(id);
        }
        self.functions.retain(|_, function| function.kind != HandleKind::Function(context));
        for function in self.functions.values_mut() {
            function.by_context.retain(|known| known.context != context);
        }
        for loaded in self.loaded.values_mut() {
            loaded.located.remove(&context);
            for scopes in loaded.attributes.values_mut() {
                scopes.remove(&Scope::Context(context));
            }
        }
    }
}

/// Writes a kernel's record as things now stand, and returns the record's number.
fn write_record(kernel: &Resolved, all: &HashMap<u64, Loaded>, recorder: &mut Recorder) -> u32 {
    if !kernel.is_wanted {
        return 0;
    }
    let mut record = kernel.record.clone();
    if let Some(loaded) = kernel.module.as_ref().and_then(|module| all.get(&module.id)) {
        record.uses_texture_references |= loaded.uses_texture_references;
        if let Some(scopes) = record.name.as_ref().and_then(|name| loaded.attributes.get(name)) {
            let weakest_first =
                [kernel.device.map(Scope::Device), Some(Scope::Context(kernel.context))];
            for values in weakest_first.iter().flatten().filter_map(|scope| scopes.get(scope)) {
                record.attributes.extend(values);
            }
        }
    }
    recorder.kernel(&record)
}

impl State {
    /// The allocation of a module's variable, which is made on first sight.
    pub fn variable(
        &mut self,
        module: &Module,
        address: u64,
        size: u64,
        context: Handle,
    ) -> Option<Allocation> {
        let is_same = |known: &Allocation| known.kind == MemoryKind::Variable && known.size == size;
        if let Some(known) = self.allocation_at(address).filter(is_same) {
            return Some(known);
        }
        let new = self.allocate(address, size, context, MemoryKind::Variable)?;
        if let Some(loaded) = self.code.loaded.get_mut(&module.id) {
            loaded.variables.push(new);
        }
        Some(new)
    }

    pub fn unload(&mut self, module: &Module) {
        self.textures.unload(module);
        for variable in self.code.remove(module.id) {
            self.free(&variable);
        }
    }
}
