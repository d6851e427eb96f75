//! `nan`: the first launch that wrote a NaN.

use std::path::PathBuf;

use anyhow::Result;
use fatbin_analysis::find;
use fatbin_analysis::footprint::KernelTest;
use fatbin_analysis::nan::Options;
use fatbin_console::{Console, KernelFilter, TypesOption};
use fatbin_report::GivenDtype;

use crate::options::{DtypeOption, LaunchesOption, LoadedTypes};
use crate::report;

#[derive(clap::Args)]
pub struct Args {
    /// The folder given to `run`, or one recording in it
    dir: PathBuf,
    /// Look for infinities too
    #[arg(long)]
    inf: bool,
    /// Go on past the first, and list every launch that wrote one
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    dtypes: DtypeOption,
    #[command(flatten)]
    launches: LaunchesOption,
    /// Only kernels whose mangled or demangled name matches
    #[arg(long, value_name = "REGEX")]
    kernel: Option<KernelFilter>,
    /// Exit with 1 if any launch that ran is not judged, even a collective or an autotuner's
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    types: TypesOption,
}

fn kernel_test(filter: KernelFilter) -> KernelTest {
    Box::new(move |name| filter.matches(name))
}

impl Args {
    fn options(&self) -> Options {
        Options {
            selection: self.launches.selection(),
            kernels: self.kernel.clone().map(kernel_test),
            includes_infinities: self.inf,
            dtypes: GivenDtype::together(&self.dtypes.dtype),
        }
    }
}

pub fn run(args: &Args, console: &Console) -> Result<()> {
    console.become_gate();
    let recordings = find::ranks(&args.dir)?;
    let types = LoadedTypes::new(&args.types, console)?;
    let print = &mut |update: fatbin_report::Update<'_>| report::print(update, console);
    let given = fatbin_report::type_options(&args.dtypes.dtype, args.types.paths());
    let tally =
        fatbin_report::nan(&recordings, types.get(), &args.options(), &given, args.all, print)?;
    report::conclude(&tally, args.strict, console)
}
