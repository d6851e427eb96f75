//! `check`: would each file run on each GPU?

use anyhow::{Result, anyhow, ensure};
use fatbin::dark_api::Driver;
use fatbin::report::{Assessment, Check, Verdict};
use fatbin::{CudaVersion, Decoder, Gpu};
use fatbin_console::{Console, text};
use serde::Serialize;

use crate::input::{Input, Name, Paths};
use crate::ordered;
use crate::select::Found;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    paths: Paths,
    /// Architectures or products, such as sm_90, 8.6, H100 or "RTX 5090" [default: this machine's]
    #[arg(long, value_name = "A", value_delimiter = ',')]
    gpu: Vec<Gpu>,
    /// The driver's CUDA version (12.4) or its own (550.54.15) [default: this machine's, or with
    /// --gpu any]
    #[arg(long, value_name = "VERSION")]
    cuda: Option<CudaVersion>,
    /// The worst verdict that still exits 0
    #[arg(long, value_name = "VERDICT", default_value = "jit")]
    require: Requirement,
    /// Name the kernels that each GPU lacks; this decompresses everything
    #[arg(long)]
    missing: bool,
}

#[derive(clap::ValueEnum, Clone, Copy)]
enum Requirement {
    /// Every GPU has machine code
    Native,
    /// The driver may have to compile or link first
    Jit,
}

#[derive(Serialize)]
struct Row<'a> {
    file: &'a str,
    member: Option<&'a str>,
    gpu: String,
    cuda: Option<String>,
    verdict: String,
    reason: &'a str,
    coverage: f64,
    general: usize,
    specialised: usize,
    specialised_loadable: usize,
    missing_kernels: Option<&'a [String]>,
}

pub fn run(args: &Args, console: &Console) -> Result<()> {
    let gpus = gpus(args, console)?;
    let required = match args.require {
        Requirement::Native => Verdict::Native,
        Requirement::Jit => Verdict::Jit,
    };
    let mut has_verdict = false;
    args.paths.for_each(console, |input| {
        let assessments = check(input, &gpus, args.missing, console)?.assessments();
        has_verdict |= !assessments.is_empty();
        if assessments.is_empty() && input.has_code() && input.errors() == 0 {
            console.note(format_args!("{}: not judged, as it names no architecture", input.name));
        }
        if assessments.iter().any(|assessment| assessment.verdict < required) {
            console.finding();
        }
        if !assessments.is_empty() && !console.is_json() {
            console.section(&input.name)?;
        }
        assessments.iter().try_for_each(|assessment| match console.is_json() {
            true => Ok(console.json(&row(&input.name, assessment, args.missing))?),
            false => print(assessment, args.missing, console),
        })
    })?;
    // A release job must not pass on a check of nothing.
    if !has_verdict {
        console.finding();
    }
    Ok(())
}

/// The distinct GPUs to check, each with its driver.
fn gpus(args: &Args, console: &Console) -> Result<Vec<Gpu>> {
    let named = match args.gpu.is_empty() {
        true => {
            local_gpus(console).map_err(|error| anyhow!("{error}; pass --gpu, as in --gpu H100"))?
        }
        false => args.gpu.clone(),
    };
    let mut gpus = Vec::new();
    for gpu in named.into_iter().map(|gpu| args.cuda.map_or(gpu, |cuda| gpu.with_cuda(cuda))) {
        if !gpus.contains(&gpu) {
            gpus.push(gpu);
        }
    }
    Ok(gpus)
}

fn local_gpus(console: &Console) -> Result<Vec<Gpu>> {
    let driver = Driver::system()?;
    let (mut devices, cuda) = (driver.devices()?, CudaVersion::from_number(driver.version()));
    ensure!(!devices.is_empty(), "the CUDA driver sees no GPU");
    devices.dedup();
    let gpu = |device: fatbin::dark_api::Device| {
        let gpu = Gpu::new(device.capability.0, device.capability.1);
        console.note(format_args!("found {} ({gpu}) with a driver for CUDA {cuda}", device.name));
        gpu.with_cuda(cuda)
    };
    Ok(devices.into_iter().map(gpu).collect())
}

fn check(input: &Input, gpus: &[Gpu], with_kernels: bool, console: &Console) -> Result<Check> {
    let mut check = Check::new(gpus.iter().copied());
    let mut containers = Vec::new();
    for container in input.containers(console) {
        let added = container.and_then(|container| {
            containers.extend(with_kernels.then(|| container.clone()));
            check.add(&container)
        });
        added.unwrap_or_else(|error| input.error(console, error));
    }

    let entries = containers.iter().flat_map(|container| {
        container.entries().flatten().map(|entry| Found {
            input,
            container: container.clone(),
            entry,
        })
    });
    let read = |found: &Found<'_>, decoder: &mut Decoder| {
        let module = decoder.module(&found.entry);
        input.note_read(found.entry.stored_size());
        module
    };
    ordered::map(entries.filter(Found::has_module), read, |found, module| {
        console.progress(&input.name, found.entry.offset() as u64, input.size());
        match module {
            Ok(module) => {
                module.errors().iter().for_each(|error| input.error(console, error));
                check.add_kernels(&found.container, &found.entry, &module);
            }
            Err(error) => input.error(console, error),
        }
        Ok(())
    })?;
    Ok(check)
}

fn row<'a>(name: &'a Name, assessment: &'a Assessment, with_kernels: bool) -> Row<'a> {
    Row {
        file: &name.file,
        member: name.member.as_deref(),
        gpu: assessment.gpu.to_string(),
        cuda: assessment.gpu.cuda().map(|cuda| cuda.to_string()),
        verdict: assessment.verdict.to_string(),
        reason: &assessment.reason,
        coverage: (assessment.coverage * 1e4).round() / 1e4,
        general: assessment.general,
        specialised: assessment.specialised,
        specialised_loadable: assessment.specialised_loadable,
        missing_kernels: with_kernels.then_some(&assessment.missing_kernels),
    }
}

/// The reason is the answer, so it is wrapped where a table would cut it.
fn print(assessment: &Assessment, with_kernels: bool, console: &Console) -> Result<()> {
    let Assessment { gpu, verdict, coverage, reason, missing_kernels, .. } = assessment;
    let head =
        format!("{:<6}  {verdict:<7}  {:>3.0}% coverage ", gpu.to_string(), coverage * 100.0);
    let width = console.width().unwrap_or(usize::MAX);
    let mut line = head.clone();
    for word in reason.split(' ') {
        if line.len() > head.len() && line.len() + word.len() >= width {
            console.line(std::mem::replace(&mut line, " ".repeat(head.len())))?;
        }
        line.extend([" ", word]);
    }
    console.line(line)?;
    if with_kernels {
        console.line(format_args!("  lacks {}", text::count(missing_kernels.len(), "kernel")))?;
    }
    for name in missing_kernels {
        let name = fatbin::types::demangle(name).unwrap_or_else(|| name.clone());
        console.line(format_args!("    {}", text::shorten(&name, width.saturating_sub(4))))?;
    }
    Ok(())
}
