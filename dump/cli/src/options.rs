//! Options that several commands share.

use anyhow::{Result, bail};
use fatbin::types::Typer;
use fatbin_analysis::Selection;
use fatbin_analysis::compare::Tolerance;
use fatbin_analysis::launch::{Types, Warning};
use fatbin_console::{Console, TypesOption};
use fatbin_recording::read::Recording;
use fatbin_recording::settings::{Pattern, Value};
use fatbin_recording::{LaunchSet, StepSet};
use fatbin_report::GivenDtype;
use regex::Regex;

#[derive(clap::Args, Clone)]
pub struct LaunchesOption {
    /// Only these launches, such as 7, 10-20, 100- or 3,9-12; 120.3 is a graph's kernel
    #[arg(long, value_name = "SET")]
    launches: Option<LaunchSet>,
    /// Only these steps of training, such as 7, 10-20 or 100-
    #[arg(long, value_name = "SET")]
    steps: Option<StepSet>,
    /// Only launches inside an NVTX range whose whole name matches
    #[arg(long, value_name = "REGEX", value_parser = |text: &str| Pattern::read(text.as_ref()))]
    nvtx: Option<Pattern>,
    /// Only operators whose name matches, such as aten::add or softmax
    #[arg(long, value_name = "REGEX")]
    op: Option<Regex>,
    /// Only layers whose path matches, such as h.3.mlp
    #[arg(long, value_name = "REGEX")]
    layer: Option<Regex>,
}

impl LaunchesOption {
    pub fn selection(&self) -> Selection {
        let Self { launches, steps, nvtx, op, layer } = self.clone();
        Selection { launches: launches.unwrap_or_default(), steps, nvtx, op, layer }
    }

    /// The numbers of a recording's launches that pass. It is an error if filters leave none.
    pub fn set_in(&self, recording: &Recording) -> Result<LaunchSet> {
        let selection = self.selection();
        let set = selection.resolve(recording);
        match set.is_empty().then(|| fatbin_report::why_empty(recording, &selection)).flatten() {
            Some(cause) => bail!(cause),
            None => Ok(set),
        }
    }
}

#[derive(clap::Args)]
pub struct DtypeOption {
    /// The element type of buffers whose type is unknown or guessed, or of one argument of the
    /// kernels that match a regular expression; may be repeated
    #[arg(long, value_name = "[KERNEL:ARG=]TYPE")]
    pub dtype: Vec<GivenDtype>,
}

#[derive(clap::Args)]
pub struct ToleranceOptions {
    /// Floats are equal within atol + rtol * |expected|
    #[arg(long, value_name = "X", default_value = "0", value_parser = parse_bound)]
    rtol: f64,
    /// The absolute part of that tolerance
    #[arg(long, value_name = "X", default_value = "0", value_parser = parse_bound)]
    atol: f64,
}

impl ToleranceOptions {
    pub fn tolerance(&self) -> Tolerance {
        Tolerance { relative: self.rtol, absolute: self.atol }
    }
}

fn parse_bound(text: &str) -> Result<f64, &'static str> {
    match text.parse::<f64>() {
        Ok(bound) if bound.is_finite() && bound >= 0.0 => Ok(bound),
        _ => Err("expected a number, 0 or more"),
    }
}

/// What `--types` names, with its warnings going to the console.
pub struct LoadedTypes<'a> {
    typer: Typer,
    warn: Box<dyn Fn(Warning<'_>) + 'a>,
}

impl<'a> LoadedTypes<'a> {
    pub fn new(option: &TypesOption, console: &'a Console) -> Result<Self> {
        let user = option.load()?;
        let typer = user.typer();
        let warn = move |warning: Warning<'_>| match warning {
            Warning::Declarations { kernel, misfits } => {
                user.new_misfits(kernel, misfits).into_iter().for_each(|note| console.note(note));
            }
            Warning::Module(error) => console.error(error),
        };
        Ok(Self { typer, warn: Box::new(warn) })
    }

    pub fn get(&self) -> Types<'_> {
        Types { typer: self.typer.clone(), warn: &self.warn }
    }
}
