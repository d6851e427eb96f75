//! The names and types of recorded kernels. They are worked out when a recording is read, so
//! better recovery improves old recordings too.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use fatbin::types::{Description, Field, Shape, Source, Type, Typer};
use fatbin::{Gpu, Kernel};
use fatbin_console::{Console, TypesOption, UserTypes};
use fatbin_recording::read::{Launch, RecordedKernel, Recording};

/// Modules are large, and a recording can name thousands.
const KEPT_MODULES: usize = 8;

pub struct Typing<'a> {
    recording: &'a Recording,
    console: &'a Console,
    user: Arc<UserTypes>,
    kernels: HashMap<usize, Rc<Description>>,
    modules: Vec<((String, Gpu), Rc<Code>)>,
}

/// What one GPU loaded from a module.
type Code = Vec<(fatbin::Module, Typer)>;

/// The elements of the buffer that a pointer names.
#[derive(Clone)]
pub struct Pointee {
    pub ty: Type,
    pub is_guess: bool,
}

impl<'a> Typing<'a> {
    pub fn new(
        recording: &'a Recording,
        types: &TypesOption,
        console: &'a Console,
    ) -> Result<Self> {
        Ok(Self {
            recording,
            console,
            user: types.load()?,
            kernels: HashMap::new(),
            modules: Vec::new(),
        })
    }

    /// `None` for the launch of a graph. It has one field for each recorded argument.
    pub fn describe(&mut self, launch: &Launch) -> Option<Rc<Description>> {
        let kernel = launch.kernel.as_ref()?;
        if !self.kernels.contains_key(&kernel.id) {
            let description = self.work_out(kernel);
            self.user.report(self.console, launch.name().unwrap_or_default(), &description.misfits);
            self.kernels.insert(kernel.id, description.into());
        }
        self.kernels.get(&kernel.id).cloned()
    }

    fn work_out(&mut self, recorded: &RecordedKernel) -> Description {
        let record = &recorded.record;
        let plain = Kernel::new(
            record.name.clone().unwrap_or_default(),
            recorded.signature.clone().unwrap_or_default(),
        );
        let key = record
            .module
            .clone()
            .zip(record.capability.map(|(major, minor)| Gpu::new(major, minor)));
        let code = key.map(|key| self.code(key)).unwrap_or_default();
        let driver = self.recording.process().driver.as_deref().unwrap_or_default();
        let is_windows = driver.to_ascii_lowercase().ends_with(".dll");
        let describe = |typer: &Typer, kernel: &Kernel| match is_windows {
            true => typer.describe(&kernel.clone().for_windows()),
            false => typer.describe(kernel),
        };
        // The recorded layout may be the driver's, which has the last word.
        let described = code.iter().find_map(|(module, typer)| {
            let kernel = module.kernel(plain.name())?;
            kernel
                .signature()
                .layout()
                .eq(plain.signature().layout())
                .then(|| describe(typer, kernel))
        });
        described.unwrap_or_else(|| describe(&self.user.typer(), &plain))
    }

    fn code(&mut self, key: (String, Gpu)) -> Rc<Code> {
        if let Some(position) = self.modules.iter().position(|module| module.0 == key) {
            self.modules[..=position].rotate_right(1);
            return self.modules[0].1.clone();
        }
        let bytes = self
            .recording
            .module(&key.0)
            .map_err(|error| self.console.error(error))
            .unwrap_or_default();
        // The interposer has noted any damage to the code on the kernels that it cost.
        let read = |container: fatbin::Container<'_>| {
            let entry = container.entry_for(key.1).ok()??;
            let data = entry.data().ok()?;
            let typer = self.user.typer().with_code(&data);
            let typer = if entry.kind() == fatbin::Kind::Ptx {
                typer
            } else {
                typer.with_ptx_in(&container)
            };
            Some((entry.parse(&data).ok()?.for_gpu(key.1), typer))
        };
        let code = Rc::new(fatbin::scan(&bytes).flatten().filter_map(read).collect::<Code>());
        self.modules.truncate(KEPT_MODULES - 1);
        self.modules.insert(0, (key, code.clone()));
        code
    }
}

/// The element type for the pointer at an offset in an argument. `char` says nothing, and is none.
pub fn pointee(description: &Description, argument: usize, offset: usize) -> Option<Pointee> {
    let stated = element_at(description.params.get(argument)?, offset as u32);
    let stated = stated.filter(|pointee| {
        !matches!(pointee.ty.shape(), Shape::Scalar(fatbin::types::Scalar::Char) | Shape::Opaque)
    });
    stated.or_else(|| Some(Pointee { ty: description.guessed_element.clone()?, is_guess: true }))
}

fn element_at(field: &Field, offset: u32) -> Option<Pointee> {
    let found = element_in(field.shape(), offset)?;
    Some(Pointee { is_guess: found.is_guess || field.source == Some(Source::Guess), ..found })
}

fn element_in(shape: &Shape, offset: u32) -> Option<Pointee> {
    match shape {
        Shape::Pointer(element) if offset == 0 => {
            Some(Pointee { ty: element.clone()?, is_guess: false })
        }
        Shape::Array(element, _) => {
            element_in(element.shape(), offset.checked_rem(element.size()?)?)
        }
        Shape::Record(members) => {
            let mut holders =
                members.iter().filter(|member| offset.wrapping_sub(member.offset) < member.size);
            holders.find_map(|member| element_at(member, offset - member.offset))
        }
        _ => None,
    }
}
