//! `setup`: the interposer without the launcher, for job scripts and containers.

use std::path::PathBuf;

use anyhow::Result;
use fatbin_console::Console;

use super::side_by_side::Watch;
use crate::launcher::{self, Options};

#[derive(clap::Args)]
pub struct Args {
    /// Where to put the interposer, and the recordings unless -o is given
    dir: PathBuf,
    #[command(flatten)]
    options: Options,
}

pub fn run(args: &Args, console: &Console) -> Result<()> {
    let (settings, mut changes) = args.options.resolve(Some(&args.dir))?;
    changes.extend(launcher::install(&args.dir, &settings)?);
    // The watcher comes first, so that it does not run under the interposer.
    if let Some(watch) = Watch::new(&settings) {
        console.write(&watch.shell_line()?)?;
    }
    Ok(changes.iter().try_for_each(|change| console.write(&launcher::shell_line(change)))?)
}
