//! Works out a launched handle's name and layout, from its image and from the driver.

use std::ffi::{CStr, c_char};
use std::sync::{Arc, OnceLock};

use fatbin::types::Description;
use fatbin::{Gpu, Signature};
use fatbin_driver::abi::Handle;
use fatbin_driver::{Api, Code, output};
use fatbin_recording::records::Kernel;
use foldhash::HashMap;

use super::module::Parsed;
use super::{Details, Function, Module, Owner};
use crate::recorder::Recorder;
use crate::session::Session;

/// A kernel in one context.
#[derive(Default)]
pub struct Resolved {
    /// Whether `--kernel` lets it through. If not, the rest is not filled in.
    pub is_wanted: bool,
    pub device: Option<i32>,
    pub signature: Option<Signature>,
    pub module: Option<Arc<Module>>,
    pub parsed: Arc<Parsed>,
    record: Kernel,
    description: OnceLock<Description>,
}

impl Resolved {
    pub fn new(session: &Session, handle: Handle, context: Handle) -> Self {
        let (name, module, is_kernel) = identify(session, handle);
        if !session.settings.wants_kernel(name.as_deref().unwrap_or_default()) {
            return Self { module, ..Self::default() };
        }
        // SAFETY: The one pointer is to a local.
        let device =
            session.in_context(context, || unsafe { output!(session.api, cuCtxGetDevice()) }).ok();
        // This asks the driver itself, so a capability that we report to the program plays no part.
        let capability = device.and_then(|device| session.api.capability(device).ok());
        let parsed = module
            .as_ref()
            .zip(capability)
            .map(|(module, (major, minor))| module.parsed(session, Gpu::new(major, minor)));
        let parsed = parsed.unwrap_or_default();
        if let (Some(file), Some(problem), true) =
            (&parsed.file, &parsed.problem, parsed.is_damaged)
        {
            session.warn(format!("module {file} is damaged: {problem}"));
        }

        let ours = name.as_ref().and_then(|name| parsed.kernels.get(name));
        let theirs = is_kernel.and_then(|is_kernel| ask_layout(session.api, handle, is_kernel));
        let absence = match (&module, &parsed.problem) {
            (None, _) => "its load was not seen",
            (_, Some(problem)) => problem,
            _ => "its image has no such kernel for this GPU",
        };
        let (signature, note) = choose(ours.map(fatbin::Kernel::signature).ok_or(absence), theirs);
        // The driver's layout alone is as good, and a damaged module has had its notice.
        let is_worrying =
            ours.is_some() || signature.is_none() && handle != 0 && !parsed.is_damaged;
        if let Some(note) = note.as_ref().filter(|_| is_worrying) {
            session
                .warn(format!("{}: {note}", name.as_deref().unwrap_or("a kernel of unknown name")));
        }
        let record = Kernel {
            module: parsed.file.clone(),
            capability,
            layout: signature.as_ref().map(|signature| signature.layout().collect()),
            cluster: ours.and_then(|kernel| kernel.resources().cluster),
            uses_texture_references: signature
                .iter()
                .flat_map(Signature::layout)
                .any(|(_, size)| size == 0),
            name,
            notes: note.into_iter().collect(),
            ..Kernel::default()
        };
        Self {
            is_wanted: true,
            device,
            signature,
            module,
            parsed,
            record,
            description: OnceLock::new(),
        }
    }

    /// Its name and types, for the log.
    pub fn description(&self) -> &Description {
        self.description.get_or_init(|| {
            let name = self.record.name.as_deref().unwrap_or("?");
            let signature = self.signature.clone().unwrap_or_default();
            fatbin::Kernel::new(name, signature).describe()
        })
    }

    /// Writes its kernel record as things now stand, and returns the record's number.
    pub(super) fn write(&self, details: &HashMap<Owner, Details>, recorder: &mut Recorder) -> u32 {
        if !self.is_wanted {
            return 0;
        }
        let mut record = self.record.clone();
        if let Some(details) = self.module.as_ref().and_then(|module| details.get(&module.owner)) {
            record.uses_texture_references |= details.uses_texture_references;
            record.attributes = record
                .name
                .as_ref()
                .and_then(|name| details.attributes.get(name))
                .cloned()
                .unwrap_or_default();
        }
        recorder.kernel(&record)
    }
}

/// The layout to use, and a note unless it is the image's. The driver has the last word.
fn choose(
    image: Result<&Signature, &str>,
    driver: Option<Signature>,
) -> (Option<Signature>, Option<String>) {
    let note = match (image, &driver) {
        (Ok(image), Some(driver)) if !image.layout().eq(driver.layout()) => {
            let [image, driver] = [image, driver].map(|one| one.layout().collect::<Vec<_>>());
            format!("the driver's layout {driver:?} is used, and the image gives {image:?}")
        }
        (Ok(image), _) => return (Some(image.clone()), None),
        (Err(cause), Some(_)) => format!("its layout is from the driver alone, because {cause}"),
        (Err(cause), None) => {
            format!("its arguments are not recorded: the driver gives no layout, and {cause}")
        }
    };
    (driver, Some(note))
}

/// A handle's name, its module, and whether it is a `CUkernel`, as far as anyone knows.
pub fn identify(
    session: &Session,
    handle: Handle,
) -> (Option<String>, Option<Arc<Module>>, Option<bool>) {
    if let Some(known) = session.state().code.function(handle) {
        return (Some(known.name.clone()), Some(known.module.clone()), Some(known.is_kernel));
    }
    let mut kinds = [false, true].into_iter().filter(|_| handle != 0);
    let Some((name, is_kernel)) =
        kinds.find_map(|kind| Some((ask_name(session.api, handle, kind)?, kind)))
    else {
        return (None, None, None);
    };
    // SAFETY: The driver has just accepted the handle as one of this kind.
    let owner = unsafe {
        match is_kernel {
            true => output!(session.api, cuKernelGetLibrary(handle)).map(Owner::Library),
            false => output!(session.api, cuFuncGetModule(handle)).map(Owner::Module),
        }
    };
    let module = owner.ok().and_then(|owner| session.state().code.known_module(owner));
    // Without a module, its unload would go unseen, so such a handle is asked about at each launch.
    if let Some(module) = &module {
        session
            .state()
            .code
            .add_function(handle, Function::new(name.clone(), module.clone(), is_kernel));
    }
    (Some(name), module, Some(is_kernel))
}

fn ask_name(api: &Api, handle: Handle, is_kernel: bool) -> Option<String> {
    // SAFETY: The program passes this handle to the driver too, and the name is a C string.
    unsafe {
        let name: *const c_char = match is_kernel {
            true => output!(api, cuKernelGetName(handle)),
            false => output!(api, cuFuncGetName(handle)),
        }
        .ok()?;
        (!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy().into())
    }
}

fn ask_layout(api: &Api, handle: Handle, is_kernel: bool) -> Option<Signature> {
    let ask = if is_kernel { Api::cuKernelGetParamInfo } else { Api::cuFuncGetParamInfo };
    let mut layout = Vec::new();
    for index in 0..fatbin::limits::MAX_PARAM_COUNT {
        let (mut offset, mut size) = (0, 0);
        // SAFETY: The handle is of this kind, and the pointers are to locals.
        match unsafe { ask(api, handle, index, &mut offset, &mut size) } {
            Ok(()) => layout.push((offset.try_into().ok()?, size.try_into().ok()?)),
            Err(Code::INVALID_VALUE) => return Signature::from_layout(layout).ok(),
            Err(_) => break,
        }
    }
    None
}
