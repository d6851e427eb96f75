//! `export`: a recording as a C program, as zluda_dump's folders, or as a timeline.

use std::fs::File;
use std::io::BufWriter;
use std::path::PathBuf;

use anyhow::{Context, Result};
use fatbin_console::{Console, TypesOption, text};
use fatbin_recording::LaunchSet;
use fatbin_recording::format::Counter;
use fatbin_recording::read::Recording;

use crate::export::{Folder, c, perfetto, zluda};
use crate::findings::Row;
use crate::recordings;
use crate::scene::Scene;
use crate::typing::Typing;

#[derive(clap::Args)]
pub struct Args {
    /// The folder given to `run`, or one recording in it
    dir: PathBuf,
    /// What to write
    #[arg(long)]
    format: Format,
    /// Only these launches, such as 7, 10-20, 100- or 3,9-12
    #[arg(long, value_name = "SET")]
    launches: Option<LaunchSet>,
    /// A new folder; for perfetto, a file
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    types: TypesOption,
}

#[derive(clap::ValueEnum, Clone, Copy)]
enum Format {
    /// A program that runs the launches and checks their outputs
    C,
    /// The folder layout of zluda_dump
    Zluda,
    /// A Chrome trace
    Perfetto,
}

pub fn run(args: &Args, console: &Console) -> Result<()> {
    let set = args.launches.clone().unwrap_or_default();
    let count = match args.format {
        Format::C => {
            let (recording, mut exporter) =
                (recordings::with_bytes(&args.dir)?, c::Exporter::new(Folder::new(&args.output)?));
            let count = each_scene(args, &recording, &set, console, |scene| exporter.add(scene))?;
            if count > 0 {
                exporter.finish()?;
            }
            count
        }
        Format::Zluda => {
            let recording = recordings::with_bytes(&args.dir)?;
            let mut exporter = zluda::Exporter::new(Folder::new(&args.output)?, &recording);
            each_scene(args, &recording, &set, console, |scene| exporter.add(scene))?
        }
        Format::Perfetto => {
            let open = |folder: &PathBuf| {
                Recording::open(folder).map_err(|error| console.error(error)).ok()
            };
            let recordings: Vec<_> = recordings::all(&args.dir)?.iter().filter_map(open).collect();
            let file = File::create(&args.output)
                .with_context(|| format!("cannot write {}", args.output.display()))?;
            perfetto::write(&recordings, &set, &args.types, console, BufWriter::new(file))?
        }
    };
    if count == 0 {
        console.note("no launch was exported");
        console.finding();
    } else {
        console.note(format_args!(
            "wrote {} to {}",
            text::count(count, "launch"),
            args.output.display()
        ));
    }
    Ok(())
}

/// Exports each launch that can be, and gives their number.
fn each_scene(
    args: &Args,
    recording: &Recording,
    set: &LaunchSet,
    console: &Console,
    mut add: impl FnMut(&Scene<'_>) -> Result<()>,
) -> Result<u64> {
    let (mut typing, mut launches, mut count) =
        (Typing::new(recording, &args.types, console)?, recording.launches()?, 0);
    // What came before any damage is still worth finishing.
    while let Ok(Some(launch)) = launches.next_in(set).map_err(|error| console.error(error)) {
        console.progress(&args.output.display(), launch.head.index, recording.count(Counter::Seen));
        let outcome = Scene::new(recording, &launch, launches.state(), &mut typing)
            .and_then(|scene| add(&scene));
        match outcome.map_err(|error| Row::skipped(&launch, error)) {
            Ok(()) => count += 1,
            Err(Ok(skipped)) => console.note(skipped.line().text),
            Err(Err(error)) => console.error(format_args!("{error:#}")),
        }
    }
    Ok(count)
}
