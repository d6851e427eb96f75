//! `show`: a row for each launch, with typed arguments.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fatbin::types::Description;
use fatbin_console::{Console, KernelFilter, TypesOption, text};
use fatbin_driver::Code;
use fatbin_recording::LaunchSet;
use fatbin_recording::read::{Launch, Recording};

use crate::recordings::{self, Snapshots};
use crate::rows::{Rows, argument_texts};
use crate::typing::Typing;

#[derive(clap::Args)]
pub struct Args {
    /// The folder given to `run`, or one recording in it
    dir: PathBuf,
    /// Only these launches, such as 7, 10-20, 100- or 3,9-12
    #[arg(long, value_name = "SET")]
    launches: Option<LaunchSet>,
    /// Only kernels whose mangled or demangled name matches
    #[arg(long, value_name = "REGEX")]
    kernel: Option<KernelFilter>,
    #[command(flatten)]
    types: TypesOption,
}

pub fn run(args: &Args, console: &Console) -> Result<()> {
    let mut shown = 0;
    for folder in recordings::all(&args.dir)? {
        match show(args, &folder, console, &mut shown) {
            Err(error) if error.is::<fatbin_recording::read::Error>() => console.error(error),
            outcome => outcome?,
        }
    }
    console.require_match(shown > 0, "launch");
    Ok(())
}

fn show(args: &Args, folder: &Path, console: &Console, shown: &mut u64) -> Result<()> {
    let recording = Recording::open(folder)?;
    let (name, set) = (recording.name(), args.launches.clone().unwrap_or_default());
    let mut typing = Typing::new(&recording, &args.types, console)?;
    let (mut launches, mut matches, mut is_first) = (recording.launches()?, HashMap::new(), true);
    let mut rows = Rows::new(&name);
    while let Some(launch) = launches.next_in(&set)? {
        if let Some(filter) = &args.kernel {
            let matches_now = || launch.name().is_some_and(|name| filter.matches(name));
            if !*matches.entry(launch.head.kernel).or_insert_with(matches_now) {
                continue;
            }
        }
        *shown += 1;
        let description = typing.describe(&launch);
        let snapshots = Snapshots::of(&recording, &launch).map_err(|error| console.error(error));
        let notes = snapshots.unwrap_or_default().notes(&launch);
        if console.is_json() {
            rows.print(&launch, description.as_deref(), &notes, console)?;
            continue;
        }
        if std::mem::take(&mut is_first) {
            let process = recording.process();
            let devices: Vec<_> =
                launches.state().devices.iter().map(|device| &*device.name).collect();
            console.section(&name)?;
            let line = format!("{} (on {})", process.command.join(" "), devices.join(", "));
            console.line(text::shorten(&line, console.width().unwrap_or(usize::MAX)))?;
        }
        print(&launch, description.as_deref(), &notes, console)?;
    }
    Ok(())
}

/// A launch as CUDA C++ would write it, on one line if that fits.
fn print(
    launch: &Launch,
    description: Option<&Description>,
    notes: &[String],
    console: &Console,
) -> Result<()> {
    const INDENT: &str = "          ";
    let (head, width) = (&launch.head, console.width().unwrap_or(usize::MAX));
    let room = width.saturating_sub(INDENT.len()).max(24);
    let name = description
        .and_then(Description::function)
        .or(launch.name())
        .filter(|name| !name.is_empty());
    let name = text::shorten(name.unwrap_or("(unknown kernel)"), (room / 2).max(24));
    let call = match launch.kernel {
        Some(_) => format!("{name}<<<{}>>>", configuration(launch)),
        None => launch.api().into(),
    };
    let arguments =
        description.map(|description| argument_texts(launch, description)).unwrap_or_default();
    let whole = if launch.arguments.is_some() {
        format!("{call}({})", arguments.join(", "))
    } else {
        call.clone()
    };
    if whole.chars().count() <= room || arguments.is_empty() {
        console.line(format_args!("{:>6}  {whole}", head.index))?;
    } else {
        console.line(format_args!("{:>6}  {call}", head.index))?;
        for (index, argument) in arguments.iter().enumerate() {
            console.line(format_args!("{INDENT}{index}: {argument}"))?;
        }
    }

    let failure = |code: Option<i32>, what| {
        code.filter(|&code| code != 0).map(|code| format!("{what} {}", Code(code)))
    };
    let states = [
        head.is_captured.then(|| format!("put into a graph by {}, and not run here", launch.api())),
        head.result.is_none().then(|| "the process ended during this launch".into()),
        failure(head.result, "the launch gave"),
        failure(head.completion, "waiting for the kernel gave"),
    ];
    Ok(states
        .iter()
        .flatten()
        .chain(notes)
        .try_for_each(|note| console.line(format_args!("{INDENT}note: {note}")))?)
}

fn configuration(launch: &Launch) -> String {
    let shape = |shape: [u32; 3]| match shape {
        [x, 1, 1] => x.to_string(),
        [x, y, z] => format!("({x}, {y}, {z})"),
    };
    let head = &launch.head;
    let mut parts = vec![shape(head.grid), shape(head.block)];
    parts.extend((head.shared != 0 || head.stream != 0).then(|| head.shared.to_string()));
    parts.extend((head.stream != 0).then(|| format!("stream {:#x}", head.stream)));
    parts.extend(launch.cluster().map(|cluster| format!("cluster {}", shape(cluster))));
    parts.join(", ")
}
