//! `setup`: the interposer without the launcher, for job scripts and containers.

use std::path::PathBuf;

use anyhow::Result;
use fatbin_console::Console;

use crate::launcher::Options;

#[derive(clap::Args)]
pub struct Args {
    /// Where to put the interposer, and the recordings unless -o is given
    dir: PathBuf,
    #[command(flatten)]
    options: Options,
}

#[cfg(unix)]
pub fn run(args: &Args, console: &Console) -> Result<()> {
    let (settings, variables) = args.options.resolve(Some(&args.dir))?;
    let interposer = crate::launcher::Interposer::install(&args.dir, &settings)?;
    // The watcher comes first, so that it does not run under the interposer.
    if let Some(watch) = super::side_by_side::Watch::new(&settings) {
        console.write(&watch.shell_line()?)?;
    }
    Ok(console.write(&interposer.shell_lines(&variables))?)
}

#[cfg(windows)]
pub fn run(args: &Args, _: &Console) -> Result<()> {
    anyhow::bail!(
        "on Windows no variable can load the interposer; `fatbin-dump run -o {} -- powershell` gives \
         a shell whose programs are all recorded",
        args.dir.display()
    )
}
