//! `explain`: the thread, the instruction and the cause, inside a launch.

use std::path::PathBuf;

use anyhow::Result;
use fatbin_analysis::find;
use fatbin_console::{Console, TypesOption};
use fatbin_replay::explain::Options;
use fatbin_report::{BlockSet, GivenDtype};

use crate::options::{DtypeOption, LaunchesOption, LoadedTypes};
use crate::report;

#[derive(clap::Args)]
pub struct Args {
    /// The folder given to `run`, or one recording in it
    dir: PathBuf,
    #[command(flatten)]
    launches: LaunchesOption,
    /// Only these blocks, such as 17 or 0-3,4000-; they are numbered along x, then y, then z
    #[arg(long, value_name = "SET")]
    blocks: Option<BlockSet>,
    /// Go on past the first finding, to the launches after it
    #[arg(long)]
    all: bool,
    /// Look for infinities too
    #[arg(long)]
    inf: bool,
    #[command(flatten)]
    dtypes: DtypeOption,
    /// PTX, a cubin or a fatbin to use in place of the recorded module
    #[arg(long, value_name = "FILE")]
    module: Option<PathBuf>,
    /// What compiles a module that has only PTX [default: the ptxas on PATH]
    #[arg(long, value_name = "PATH")]
    ptxas: Option<PathBuf>,
    /// Exit with 1 if any launch that ran is not judged, even a collective or an autotuner's
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    types: TypesOption,
}

pub fn run(args: &Args, console: &Console) -> Result<()> {
    console.become_gate();
    let recording = find::one_with_memory(&args.dir)?;
    let types = LoadedTypes::new(&args.types, console)?;
    let options = Options {
        launches: args.launches.set_in(&recording)?,
        blocks: args.blocks.clone().map(|set| set.0),
        includes_infinities: args.inf,
        dtypes: GivenDtype::together(&args.dtypes.dtype),
        ptxas: args.ptxas.clone(),
        module: args.module.clone(),
    };
    let print = &mut |update: fatbin_report::Update<'_>| report::print(update, console);
    let tally = fatbin_report::explain(&recording, types.get(), &options, args.all, print)?;
    report::conclude(&tally, args.strict, console)
}
