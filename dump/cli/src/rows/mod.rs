//! The JSON rows of `show`. A recording has millions of launches of few kernels, so what depends
//! only on the kernel is formatted once.

mod value;

use std::collections::HashMap;

use fatbin::types::Description;
use fatbin_console::json::{self, Builder};
use fatbin_console::{Console, FieldJson};
use fatbin_driver::Code;
use fatbin_recording::Pointer;
use fatbin_recording::read::{Argument, Launch};
use serde::Serialize;

use self::value::Typed;
pub use self::value::{Exact, argument_texts};

/// The rows of one recording.
pub struct Rows {
    /// The start of each row, up to its number.
    start: String,
    kernels: HashMap<Option<u32>, KernelParts>,
    row: Builder,
}

struct KernelParts {
    names: String,
    module: String,
    params: Vec<String>,
}

#[derive(Serialize)]
struct Names<'a> {
    kernel: Option<&'a str>,
    demangled: Option<&'a str>,
}

impl KernelParts {
    fn new(launch: &Launch, description: Option<&Description>) -> Self {
        let demangled = launch.name().and(description).and_then(|d| d.demangled.as_deref());
        let module = launch.kernel.as_ref().and_then(|kernel| kernel.record.module.as_ref());
        let params = description.iter().flat_map(|description| &description.params);
        Self {
            names: json::fields(&Names { kernel: launch.name(), demangled }),
            module: json::to_string(&module.map(|name| format!("modules/{name}"))),
            params: params.map(|param| json::fields(&FieldJson::from(param))).collect(),
        }
    }
}

impl Rows {
    pub fn new(process: &str) -> Self {
        let start = format!(r#"{{"process":{},"index":"#, json::to_string(&process));
        Self { start, kernels: HashMap::new(), row: Builder::default() }
    }

    pub fn print(
        &mut self,
        launch: &Launch,
        description: Option<&Description>,
        notes: &[String],
        console: &Console,
    ) -> std::io::Result<()> {
        let (head, row, kernel) = (&launch.head, &mut self.row, launch.kernel.as_ref());
        let parts = self
            .kernels
            .entry(head.kernel)
            .or_insert_with(|| KernelParts::new(launch, description));
        let name = |code| Code(code).to_string();
        row.value(&self.start, &head.index)
            .value(r#","api":"#, launch.api())
            .raw(",")
            .raw(&parts.names)
            .value(r#","grid":"#, &kernel.map(|_| head.grid))
            .value(r#","block":"#, &kernel.map(|_| head.block))
            .value(r#","cluster":"#, &launch.cluster())
            .value(r#","dynamic_shared":"#, &kernel.map(|_| head.shared))
            .address(r#","stream":"#, head.stream)
            .value(r#","device":"#, &head.device)
            .address(r#","context":"#, head.context)
            .value(r#","thread":"#, &head.thread)
            .value(r#","time":"#, &(head.nanoseconds as f64 / 1e9))
            .raw(r#","module":"#)
            .raw(&parts.module)
            .value(r#","captured":"#, &head.is_captured)
            .value(r#","result":"#, &head.result.map(name))
            .value(r#","completion":"#, &head.completion.map(name));
        match description.zip(launch.arguments.as_ref()) {
            Some((description, arguments)) => {
                let all = description.params.iter().zip(&parts.params).zip(arguments);
                row.array(r#","args":"#, all, |row, ((param, fields), argument)| {
                    add_argument(row, fields, &Typed::argument(param, argument), argument)
                })
            }
            None => row.raw(r#","args":null"#),
        };
        row.array(r#","attributes":"#, &launch.attributes, |row, (id, bytes)| {
            row.value(r#"{"id":"#, id).bytes(r#","bytes":"#, bytes).raw("}");
        });
        row.value(r#","notes":"#, notes).raw("}").print(console)
    }
}

fn add_argument(row: &mut Builder, fields: &str, value: &Typed<'_>, argument: &Argument) {
    row.raw("{").raw(fields).bytes(r#","bytes":"#, &argument.bytes);
    match value.address() {
        Some(address) => row.address(r#","value":"#, address),
        None => row.value(r#","value":"#, value),
    };
    row.array(r#","pointers":"#, &argument.pointers, add_pointer).raw("}");
}

fn add_pointer(row: &mut Builder, pointer: &Pointer) {
    row.value(r#"{"offset":"#, &pointer.offset)
        .address(r#","address":"#, pointer.address)
        .value(r#","allocation":"#, &pointer.allocation.id)
        .value(r#","allocation_size":"#, &pointer.allocation.size)
        .value(r#","allocation_offset":"#, &pointer.allocation_offset())
        .raw("}");
}
