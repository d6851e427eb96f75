//! `kernels`: a row for each kernel of each entry.

mod cache;
mod neighbors;
mod signature;
mod table;

use std::sync::Arc;

use anyhow::Result;
use fatbin::types::Typer;
use fatbin::{Decoder, Gpu, Kernel, Kind, Module};
use fatbin_console::{Console, KernelFilter, TypesOption, json};
use serde::Serialize;

use crate::input::Paths;
use crate::select::{Filter, Found};
use cache::{Cache, Rendered, Style};
use neighbors::Neighbors;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    paths: Paths,
    /// Only kernels whose mangled or demangled name matches
    #[arg(long, value_name = "REGEX")]
    kernel: Option<KernelFilter>,
    #[command(flatten)]
    filter: Filter,
    /// Only the entry that this GPU would load from each container, with PTX laid out for it
    #[arg(long, value_name = "A")]
    gpu: Option<Gpu>,
    #[command(flatten)]
    types: TypesOption,
    /// Show the fields of structs, and read PTX bodies to recover those that nothing declares
    #[arg(long)]
    fields: bool,
}

/// The fields of a row that change with the architecture.
#[derive(Serialize)]
struct Usage {
    registers: Option<u32>,
    static_shared: Option<u32>,
    stack: Option<u32>,
    max_block: Option<[u32; 3]>,
    required_block: Option<[u32; 3]>,
    cluster: Option<[u32; 3]>,
}

/// What a worker makes of one entry.
#[derive(Default)]
struct Decoded {
    module: Option<Module>,
    /// For each kernel of the module; `None` if it does not match.
    rendered: Vec<Option<Arc<Rendered>>>,
    json: Vec<u8>,
}

pub fn run(args: &Args, console: &Console) -> Result<()> {
    let types = args.types.load()?;
    let style = match (console.is_json(), args.fields) {
        (true, _) => Style::Json,
        (false, true) => Style::Fields,
        (false, false) => Style::Line,
    };
    let mut has_match = false;
    args.paths.for_each(console, |input| {
        let mut table = table::Folded::default();
        // A name and a signature mean other types in a file for Windows, so each has its own cache.
        let cache = Cache::new(args.kernel.as_ref(), types.typer(), style);
        let neighbors = Neighbors::default();
        let work = |found: &Found<'_>, decoder: &mut Decoder| {
            let mut decoded = decode(args, &cache, &neighbors, found, decoder)?;
            if console.is_json() {
                decoded.json = json_rows(found, &decoded);
            }
            Ok(decoded)
        };
        args.filter.decode(input, console, args.gpu, work, |found, decoded| {
            let Some(module) = &decoded.module else { return Ok(()) };
            module.errors().iter().for_each(|error| input.error(console, error));
            has_match |= decoded.rendered.iter().any(Option::is_some);
            for (kernel, rendered) in decoded.matches() {
                types.report(console, kernel.name(), &rendered.misfits);
            }
            if console.is_json() {
                return Ok(console.write(&decoded.json)?);
            }
            decoded.matches().for_each(|(kernel, text)| table.add(&found.entry, kernel, text));
            Ok(())
        })?;
        table.print(&input.name, console)
    })?;
    console.require_match(has_match, "kernel");
    Ok(())
}

fn decode(
    args: &Args,
    cache: &Cache<'_>,
    neighbors: &Neighbors,
    found: &Found<'_>,
    decoder: &mut Decoder,
) -> fatbin::Result<Decoded> {
    if !found.has_module() {
        return Ok(Decoded::default());
    }
    let code = decoder.data(&found.entry)?;
    let mut module = found.entry.parse(code)?;
    if let Some(gpu) = args.gpu {
        module = module.for_gpu(gpu);
    }
    let typer: Option<Typer> = match found.entry.kind() {
        _ if !args.fields => module.has_debug_info().then(|| cache.typer().with_debug_info(code)),
        Kind::Elf => Some(neighbors.typer(&found.container, cache.typer()).with_code(code)),
        _ => Some(neighbors.typer(&found.container, cache.typer())),
    };
    let render = |kernel| match &typer {
        Some(typer) => cache.render_with(kernel, typer),
        None => cache.render(kernel),
    };
    let rendered = module.kernels().iter().map(render).collect();
    Ok(Decoded { module: Some(module), rendered, json: Vec::new() })
}

/// Joins three objects into each row, so that the long middle one is serialised once for all
/// architectures.
fn json_rows(found: &Found<'_>, decoded: &Decoded) -> Vec<u8> {
    let location = json::fields(&found.location());
    // Room for the usual length of the last object.
    let length = |(_, rendered): (_, &Arc<Rendered>)| location.len() + rendered.text.len() + 128;
    let mut rows = Vec::with_capacity(decoded.matches().map(length).sum());
    for (kernel, rendered) in decoded.matches() {
        let resources = kernel.resources();
        let usage = Usage {
            registers: resources.registers,
            static_shared: resources.static_shared,
            stack: resources.stack,
            max_block: resources.max_block,
            required_block: resources.required_block,
            cluster: resources.cluster,
        };
        for piece in ["{", &location, ",", &rendered.text] {
            rows.extend_from_slice(piece.as_bytes());
        }
        // A comma takes the place of the last object's opening brace.
        let brace = rows.len();
        serde_json::to_writer(&mut rows, &usage).expect("it holds only numbers");
        rows[brace] = b',';
        rows.push(b'\n');
    }
    rows
}

impl Decoded {
    fn matches(&self) -> impl Iterator<Item = (&Kernel, &Arc<Rendered>)> {
        let kernels = self.module.iter().flat_map(Module::kernels);
        kernels.zip(&self.rendered).filter_map(|(kernel, text)| Some((kernel, text.as_ref()?)))
    }
}
