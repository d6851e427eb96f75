//! Follows which handle stands for which module and kernel.

mod module;
mod resolve;

use std::collections::BTreeMap;
use std::sync::Arc;

use fatbin_driver::abi::{Handle, Shape};
use fatbin_recording::records::{Allocation, MemoryKind};
use foldhash::HashMap;

pub use module::{Module, Owner};
pub use resolve::{Resolved, identify};

use crate::recorder::Recorder;
use crate::session::State;

#[derive(Default)]
pub struct Registry {
    /// A library's module is also found under the handle from `cuLibraryGetModule`.
    modules: HashMap<Owner, Arc<Module>>,
    functions: HashMap<Handle, Function>,
    /// By the handle that the module was loaded under.
    details: HashMap<Owner, Details>,
    /// Counts changes to `details`, so that a launch can tell that its kernel record is stale.
    epoch: u64,
    legacy: HashMap<Handle, Legacy>,
}

/// A `CUfunction` or a `CUkernel`.
#[derive(Clone)]
pub struct Function {
    pub name: String,
    pub module: Arc<Module>,
    pub is_kernel: bool,
    by_context: Vec<Known>,
}

#[derive(Clone)]
struct Known {
    context: Handle,
    resolved: Arc<Resolved>,
    /// The epoch at which its kernel record was written, and that record's number.
    record: Option<(u64, u32)>,
}

/// A kernel, with the number of its record.
pub struct Numbered {
    pub resolved: Arc<Resolved>,
    pub number: u32,
}

/// What the program has done to a module since loading it.
#[derive(Default)]
pub struct Details {
    pub attributes: HashMap<String, BTreeMap<i32, i32>>,
    pub uses_texture_references: bool,
}

/// What the calls before a `cuLaunchGrid` have set.
#[derive(Default, Clone)]
pub struct Legacy {
    pub shape: Shape,
    pub arguments: Vec<u8>,
    pub size: Option<usize>,
}

impl Function {
    pub fn new(name: String, module: Arc<Module>, is_kernel: bool) -> Self {
        Self { name, module, is_kernel, by_context: Vec::new() }
    }
}

impl Registry {
    pub fn add_module(&mut self, handle: Owner, module: Arc<Module>) {
        if handle == module.owner {
            self.details.remove(&handle);
        }
        self.modules.insert(handle, module);
    }

    pub fn known_module(&self, handle: Owner) -> Option<Arc<Module>> {
        self.modules.get(&handle).cloned()
    }

    /// The module of this handle, which is made up if its load was not seen.
    pub fn module(&mut self, handle: Owner) -> Arc<Module> {
        self.modules.entry(handle).or_insert_with(|| Module::unseen(handle).into()).clone()
    }

    pub fn function(&self, handle: Handle) -> Option<&Function> {
        self.functions.get(&handle)
    }

    pub fn add_function(&mut self, handle: Handle, new: Function) {
        let is_same =
            |old: &Function| Arc::ptr_eq(&old.module, &new.module) && old.name == new.name;
        if !self.functions.get(&handle).is_some_and(is_same) {
            self.functions.insert(handle, new);
        }
    }

    pub fn legacy(&mut self, function: Handle) -> &mut Legacy {
        self.legacy.entry(function).or_default()
    }

    /// `change` says whether it changed anything.
    pub fn update(&mut self, module: &Module, change: impl FnOnce(&mut Details) -> bool) {
        self.epoch += u64::from(change(self.details.entry(module.owner).or_default()));
    }

    /// The kernel that a handle was last resolved to in this context.
    #[inline]
    pub fn lookup(
        &mut self,
        handle: Handle,
        context: Handle,
        recorder: &mut Recorder,
    ) -> Option<Numbered> {
        let known = self
            .functions
            .get_mut(&handle)?
            .by_context
            .iter_mut()
            .find(|known| known.context == context)?;
        let number = match known.record {
            Some((epoch, number)) if epoch == self.epoch => number,
            _ => known.resolved.write(&self.details, recorder),
        };
        known.record = Some((self.epoch, number));
        Some(Numbered { resolved: known.resolved.clone(), number })
    }

    /// Keeps a resolution for later launches.
    pub fn remember(
        &mut self,
        handle: Handle,
        context: Handle,
        resolved: Resolved,
        recorder: &mut Recorder,
    ) -> Numbered {
        let resolved = Arc::new(resolved);
        let function = self.functions.get_mut(&handle);
        if let Some(function) =
            function.filter(|f| resolved.module.as_ref().is_some_and(|m| Arc::ptr_eq(m, &f.module)))
        {
            function.by_context.push(Known { context, resolved: resolved.clone(), record: None });
        }
        Numbered { number: resolved.write(&self.details, recorder), resolved }
    }

    /// Handles are reused, so entries go by the identity of their module and not by their key.
    fn forget(&mut self, is_gone: impl Fn(&Module) -> bool) -> Vec<Allocation> {
        let mut variables = Vec::new();
        for (handle, module) in self.modules.extract_if(|_, module| is_gone(module)) {
            variables.extend(module.take_variables());
            self.details.remove(&handle);
        }
        for (handle, _) in self.functions.extract_if(|_, function| is_gone(&function.module)) {
            self.legacy.remove(&handle);
        }
        variables
    }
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
        self.allocation_at(address)
            .filter(|known| known.kind == MemoryKind::Variable && known.size == size)
            .or_else(|| {
                self.allocate(address, size, context, MemoryKind::Variable)
                    .inspect(|new| module.add_variable(*new))
            })
    }

    pub fn unload(&mut self, module: &Module) {
        let variables = self.code.forget(|other| std::ptr::eq(other, module));
        variables.iter().for_each(|variable| self.free(variable));
    }

    /// A library outlives its contexts, and a module does not.
    pub fn unload_context(&mut self, context: Handle) {
        self.code.forget(|module| module.context == Some(context));
        for function in self.code.functions.values_mut() {
            function.by_context.retain(|known| known.context != context);
        }
    }
}
