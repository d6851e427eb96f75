//! Demangles and formats each kernel once, though a library holds it for many architectures.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use fatbin::types::Description;
use fatbin::{Kernel, Signature};
use fatbin_console::{FieldJson, KernelFilter};
use serde::Serialize;

/// The forms of a kernel lie close together in a file, so the cache can start afresh at this size.
const CAPACITY: usize = 16 << 20;

/// The part of a kernel's row that comes from its name and its signature.
pub struct Rendered {
    /// JSON fields, or a signature for people.
    pub text: String,
    /// How many parameters have a type.
    pub typed: usize,
}

#[derive(Serialize)]
struct Fields<'a> {
    name: &'a str,
    demangled: Option<&'a str>,
    param_size: u32,
    params: Vec<FieldJson<'a>>,
}

pub struct Cache {
    filter: Option<KernelFilter>,
    pub is_json: bool,
    known: Mutex<Known>,
}

/// A signature that a name was seen with, and what became of it.
type Form = (Signature, Option<Arc<Rendered>>);

#[derive(Default)]
struct Known {
    by_name: HashMap<String, Vec<Form>>,
    bytes: usize,
}

impl Cache {
    pub fn new(filter: Option<KernelFilter>, is_json: bool) -> Self {
        Self { filter, is_json, known: Mutex::default() }
    }

    /// `None` if the kernel does not match the filter.
    pub fn render(&self, kernel: &Kernel) -> Option<Arc<Rendered>> {
        let lock = || self.known.lock().expect("the cache's methods do not panic");
        if let Some(rendered) = lock().get(kernel) {
            return rendered;
        }
        let description = kernel.describe();
        let demangled = description.demangled.as_deref();
        let is_wanted =
            self.filter.as_ref().is_none_or(|f| f.matches_either(kernel.name(), demangled));
        let rendered = is_wanted.then(|| Arc::new(self.format(kernel, &description)));
        lock().insert(kernel, rendered.clone());
        rendered
    }

    fn format(&self, kernel: &Kernel, description: &Description) -> Rendered {
        let typed = description.params.iter().filter(|param| param.ty.is_some()).count();
        if !self.is_json {
            return Rendered { text: super::table::signature(kernel, description), typed };
        }
        let fields = Fields {
            name: kernel.name(),
            demangled: description.demangled.as_deref(),
            param_size: kernel.signature().size(),
            params: description.params.iter().map(FieldJson::from).collect(),
        };
        Rendered { text: super::object_body(&fields), typed }
    }
}

impl Known {
    fn get(&self, kernel: &Kernel) -> Option<Option<Arc<Rendered>>> {
        let forms = self.by_name.get(kernel.name())?;
        forms
            .iter()
            .find(|(signature, _)| signature == kernel.signature())
            .map(|form| form.1.clone())
    }

    fn insert(&mut self, kernel: &Kernel, rendered: Option<Arc<Rendered>>) {
        if self.bytes > CAPACITY {
            *self = Self::default();
        }
        self.bytes += 128 + kernel.name().len() + size_of_val(kernel.signature().params());
        self.bytes += rendered.as_ref().map_or(0, |rendered| rendered.text.len());
        let forms = self.by_name.entry(kernel.name().into()).or_default();
        // A name with ever new signatures must not make look-ups slow.
        forms.truncate(7);
        forms.insert(0, (kernel.signature().clone(), rendered));
    }
}
