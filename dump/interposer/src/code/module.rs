//! A loaded image. It is parsed, and if possible stored, only when one of its kernels is recorded.

use std::ffi::c_void;
use std::sync::{Arc, Mutex};

use fatbin::{Gpu, Image, ImageKind, Kernel, Variable};
use fatbin_driver::abi::Handle;
use fatbin_recording::records::Allocation;
use fatbin_recording::write::store_module;
use foldhash::HashMap;

use crate::session::{Session, lock};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Owner {
    Module(Handle),
    Library(Handle),
}

pub struct Module {
    /// The handle that it was loaded under.
    pub owner: Owner,
    /// The context whose end is also its end.
    pub context: Option<Handle>,
    code: Mutex<Code>,
    variables: Mutex<Vec<Allocation>>,
}

struct Code {
    source: Source,
    parsed: Vec<(Gpu, Arc<Parsed>)>,
}

enum Source {
    /// An image at this address, which the program has promised to keep.
    Kept(usize),
    /// A file name in the recording.
    Stored(String),
    /// Why there is no image.
    Lost(String),
}

/// What one GPU loads from an image.
#[derive(Default)]
pub struct Parsed {
    pub file: Option<String>,
    pub kernels: HashMap<String, Kernel>,
    pub variables: Vec<Variable>,
    /// Why kernels may be missing.
    pub problem: Option<String>,
    pub is_damaged: bool,
}

impl Module {
    fn new(owner: Owner, context: Option<Handle>, source: Source) -> Self {
        Self {
            owner,
            context,
            code: Code { source, parsed: Vec::new() }.into(),
            variables: Mutex::default(),
        }
    }

    pub fn unseen(owner: Owner) -> Self {
        Self::new(owner, None, Source::Lost("its load was not seen".into()))
    }

    /// Notes a module that the driver has just loaded from memory.
    ///
    /// # Safety
    ///
    /// `image` must be what the driver was given. If it `is_kept`, it must stay until the unload.
    pub unsafe fn loaded(session: &Session, owner: Owner, image: *const c_void, is_kept: bool) {
        let source = if is_kept {
            Source::Kept(image as usize)
        } else {
            // SAFETY: The caller vouches for the image.
            store(session, unsafe { Image::from_ptr(image) })
        };
        Self::add(session, owner, source);
    }

    pub fn loaded_from_file(session: &Session, owner: Owner, path: &std::path::Path) {
        let source = match std::fs::read(path) {
            Ok(bytes) => store(session, Image::new(&bytes)),
            Err(error) => Source::Lost(format!("{}: {error}", path.display())),
        };
        Self::add(session, owner, source);
    }

    fn add(session: &Session, owner: Owner, source: Source) {
        let context = matches!(owner, Owner::Module(_)).then(|| session.api.current_context());
        session.state().code.add_module(owner, Self::new(owner, context, source).into());
    }

    pub fn parsed(&self, session: &Session, gpu: Gpu) -> Arc<Parsed> {
        let mut code = lock(&self.code);
        if let Some((_, parsed)) = code.parsed.iter().find(|(known, _)| *known == gpu) {
            return parsed.clone();
        }
        if let Source::Kept(address) = code.source {
            // SAFETY: The module is being launched from, so it is loaded, and its image is kept.
            code.source = store(session, unsafe { Image::from_ptr(address as *const c_void) });
        }
        let parsed = Arc::new(match (&code.source, &session.folder) {
            (Source::Stored(name), Some(folder)) => {
                parse(&fatbin_recording::write::module_path(folder, name), name, gpu)
            }
            (Source::Lost(cause), _) => {
                Parsed { problem: Some(cause.clone()), ..Parsed::default() }
            }
            _ => Parsed::default(),
        });
        code.parsed.push((gpu, parsed.clone()));
        parsed
    }

    pub fn add_variable(&self, allocation: Allocation) {
        lock(&self.variables).push(allocation);
    }

    pub fn take_variables(&self) -> Vec<Allocation> {
        std::mem::take(&mut lock(&self.variables))
    }
}

fn store(session: &Session, image: fatbin::Result<Image<'_>>) -> Source {
    let Some(folder) = session.folder.as_ref().filter(|_| session.state().recorder.is_working())
    else {
        return Source::Lost("there is no recording".into());
    };
    let stored =
        image.map_err(|error| format!("a module cannot be read: {error}")).and_then(|image| {
            // Containers in a row are a fatbin too, and the first that has a kernel is the one to use.
            let prelinked = image.prelinked().iter().filter(|_| image.kind() == ImageKind::Fatbin);
            let parts: Vec<_> = [&image].into_iter().chain(prelinked).map(Image::bytes).collect();
            store_module(folder, image.kind(), &parts)
                .map_err(|error| format!("a module cannot be stored: {error}"))
        });
    stored
        .inspect_err(|cause| session.warn(cause.clone()))
        .map_or_else(Source::Lost, Source::Stored)
}

fn parse(path: &std::path::Path, name: &str, gpu: Gpu) -> Parsed {
    let mut parsed = Parsed { file: Some(name.into()), ..Parsed::default() };
    let bytes = match std::fs::read(path) {
        Ok(bytes) => bytes,
        Err(error) => {
            return Parsed { problem: Some(error.to_string()), is_damaged: true, ..parsed };
        }
    };
    let mut errors = Vec::new();
    let entries = fatbin::scan(&bytes)
        .filter_map(|container| container.and_then(|c| c.entry_for(gpu)).transpose());
    for entry in entries {
        let Ok(module) = entry.and_then(|entry| entry.module()).map_err(|error| errors.push(error))
        else {
            continue;
        };
        let module = module.for_gpu(gpu);
        errors.extend_from_slice(module.errors());
        parsed.variables.extend_from_slice(module.variables());
        for kernel in module.kernels() {
            parsed.kernels.entry(kernel.name().into()).or_insert_with(|| kernel.clone());
        }
    }
    parsed.is_damaged = errors.iter().any(|error| error.kind() != fatbin::ErrorKind::Unsupported);
    parsed.problem = errors.first().map(ToString::to_string);
    parsed
}
