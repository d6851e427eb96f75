//! `verify`: decodes every entry, and checks each PTX layout against the cubins beside it.

use std::collections::HashMap;

use anyhow::Result;
use fatbin::{Decoder, Kernel, Kind, Module, Signature};
use fatbin_console::{Console, text};
use serde::Serialize;

use crate::input::{Input, Paths};
use crate::select::{Filter, Found};

#[derive(Serialize, Default)]
struct Report {
    file: String,
    member: Option<String>,
    entries: u64,
    opaque: u64,
    kernels: usize,
    layouts_compared: u64,
    mismatches: Vec<Mismatch>,
    errors: u64,
}

#[derive(Serialize)]
struct Mismatch {
    container: usize,
    ptx_entry: usize,
    cubin_entry: usize,
    arch: String,
    kernel: String,
    reason: String,
}

/// The modules of one container, each with its entry's number and kind.
#[derive(Default)]
struct Siblings {
    container: usize,
    modules: Vec<(usize, Kind, Module)>,
}

pub fn run(paths: &Paths, console: &Console) -> Result<()> {
    paths.for_each(console, |input| {
        let report = verify(input, console)?;
        if !report.mismatches.is_empty() {
            console.finding();
        }
        match report.entries + report.errors {
            0 => Ok(()),
            _ if console.is_json() => Ok(console.json(&report)?),
            _ => print(input, &report, console),
        }
    })
}

fn verify(input: &Input, console: &Console) -> Result<Report> {
    let (file, member) = (input.name.file.clone(), input.name.member.clone());
    let mut report = Report { file, member, ..Report::default() };
    let mut siblings = Siblings::default();
    let work = |found: &Found<'_>, decoder: &mut Decoder| match found.has_module() {
        true => decoder.module(&found.entry).map(Some),
        false if found.entry.is_opaque() => Ok(None),
        false => decoder.data(&found.entry).map(|_| None),
    };
    Filter::default().decode(input, console, None, work, |found, module| {
        report.entries += 1;
        report.opaque += u64::from(found.entry.is_opaque());
        let container = found.container.index();
        if container != siblings.container {
            std::mem::replace(&mut siblings, Siblings { container, modules: Vec::new() })
                .compare(&mut report);
        }
        if let Some(module) = module {
            module.errors().iter().for_each(|error| input.error(console, error));
            report.kernels += module.kernels().len();
            siblings.modules.push((found.entry.index(), found.entry.kind(), module));
        }
        Ok(())
    })?;
    siblings.compare(&mut report);
    report.errors = input.errors();
    Ok(report)
}

impl Siblings {
    fn compare(self, report: &mut Report) {
        let (mut texts, mut cubins): (Vec<_>, Vec<_>) =
            self.modules.into_iter().partition(|module| module.1 == Kind::Ptx);
        // PTX is laid out once for each GPU, however many cubins there are for it.
        cubins.sort_by_key(|(_, _, cubin)| cubin.target());
        for cubins in cubins.chunk_by(|a, b| a.2.target() == b.2.target()) {
            let target = cubins[0].2.target();
            let lay_out =
                |(entry, kind, ptx): (_, _, Module)| (entry, kind, ptx.for_gpu(target.gpu()));
            texts = texts.into_iter().map(lay_out).collect();
            let mut declared = HashMap::<_, Vec<_>>::new();
            for (entry, kernel) in kernels(&texts) {
                declared.entry(kernel.name()).or_default().push((entry, kernel.signature()));
            }
            for (cubin_entry, kernel) in kernels(cubins) {
                for &(ptx_entry, signature) in declared.get(kernel.name()).into_iter().flatten() {
                    report.layouts_compared += 1;
                    let Some(reason) = difference(signature, kernel.signature()) else { continue };
                    report.mismatches.push(Mismatch {
                        container: self.container,
                        ptx_entry,
                        cubin_entry,
                        arch: target.to_string(),
                        kernel: kernel.name().into(),
                        reason,
                    });
                }
            }
        }
    }
}

/// Each kernel, with the number of its entry.
fn kernels(modules: &[(usize, Kind, Module)]) -> impl Iterator<Item = (usize, &Kernel)> {
    modules.iter().flat_map(|(entry, _, module)| module.kernels().iter().map(|k| (*entry, k)))
}

fn difference(ptx: &Signature, cubin: &Signature) -> Option<String> {
    let (ours, theirs) = (ptx.params().len(), cubin.params().len());
    if ours != theirs {
        return Some(format!(
            "the PTX has {} and the cubin has {theirs}",
            text::count(ours, "parameter")
        ));
    }
    let (index, (ptx, cubin)) =
        ptx.layout().zip(cubin.layout()).enumerate().find(|(_, (a, b))| a != b)?;
    Some(format!(
        "parameter {index} has offset {} and size {} in the PTX, but offset {} and size {} in the cubin",
        ptx.0, ptx.1, cubin.0, cubin.1
    ))
}

fn print(input: &Input, report: &Report, console: &Console) -> Result<()> {
    let verdict = if report.mismatches.is_empty() && report.errors == 0 { "ok" } else { "FAILED" };
    let mut parts = vec![
        text::count(report.entries - report.opaque, "entry") + " decoded",
        text::count(report.kernels, "kernel"),
        text::count(report.layouts_compared, "layout") + " compared",
    ];
    let counts = [
        (report.opaque, "opaque entry"),
        (report.mismatches.len() as u64, "mismatch"),
        (report.errors, "error"),
    ];
    parts.extend(
        counts.iter().filter(|count| count.0 > 0).map(|&(number, noun)| text::count(number, noun)),
    );
    console.line(format_args!("{}: {verdict} ({})", input.name, parts.join(", ")))?;
    for Mismatch { container, ptx_entry, cubin_entry, arch, kernel, reason } in &report.mismatches {
        console.line(format_args!(
            "  container {container}, entries {ptx_entry} and {cubin_entry} ({arch}): {kernel}: {reason}"
        ))?;
    }
    Ok(())
}
