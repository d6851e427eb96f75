//! `run`: a program under the interposer.

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use fatbin_console::text;
use fatbin_recording::format::Counter;
use fatbin_recording::read::Recording;

use super::side_by_side::Watch;
use crate::launcher::{self, Child, Interposer, Options};

/// The statuses of `env`.
pub const OWN_FAILURE: u8 = 125;
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    options: Options,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

pub fn run(args: &Args) -> ExitCode {
    let fail = |status: u8, message: String| {
        say(format_args!("error: {message}"));
        ExitCode::from(status)
    };
    let prepared = args.options.resolve(None).and_then(|(settings, variables)| {
        let interposer = Interposer::install(&settings.folder, &settings)?;
        Ok((Recording::find(&settings.folder)?, settings, variables, interposer))
    });
    let (earlier, settings, variables, interposer) = match prepared {
        Ok(prepared) => prepared,
        Err(error) => return fail(OWN_FAILURE, format!("{error:#}")),
    };
    let new_recordings = || {
        let mut all = Recording::find(&settings.folder).unwrap_or_default();
        all.retain(|folder| earlier.binary_search(folder).is_err());
        all
    };
    let watch = Watch::new(&settings);
    let wait = |mut child: Child| match &watch {
        Some(watch) => watch.during(|| child.wait()),
        None => child.wait(),
    };
    let status = match interposer.spawn(&args.command, &variables).and_then(wait) {
        Ok(status) => status,
        Err(error) => {
            let status = if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { CANNOT_RUN };
            return fail(status, format!("cannot run {}: {error}", args.command[0].display()));
        }
    };
    summarize(&new_recordings());
    launcher::exit_like(status)
}

/// Writes a line to standard error, marked as ours among the program's.
pub fn say(line: impl std::fmt::Display) {
    let line = format!("[fatbin-dump] {}\n", text::printable(&line.to_string()));
    // The program's status matters more than a closed stream.
    let _ = std::io::stderr().write_all(line.as_bytes());
}

fn summarize(folders: &[PathBuf]) {
    if folders.is_empty() {
        say(
            "nothing was recorded: no process reached a driver through the interposer. The program may not \
             use CUDA, or it may open the driver by its full path, clear its environment, or be setuid",
        );
    }
    for folder in folders {
        let place = std::env::current_dir()
            .ok()
            .and_then(|here| folder.strip_prefix(here).ok())
            .unwrap_or(folder);
        match Recording::open(folder) {
            Ok(recording) => say(format_args!("{}: {}", place.display(), counts(&recording))),
            Err(error) => say(error),
        }
    }
}

fn counts(recording: &Recording) -> String {
    let count = |counter| recording.count(counter);
    let missed =
        count(Counter::Seen).saturating_sub(count(Counter::Recorded) + count(Counter::Filtered));
    let mut parts = vec![
        format!("{} seen", text::count(count(Counter::Seen), "launch")),
        format!("{} recorded", count(Counter::Recorded)),
    ];
    let remarks = [
        (count(Counter::Filtered), "left out by a filter"),
        (missed, "missed because the recording could not be written"),
        (count(Counter::WithoutArguments), "without arguments (no layout, or a malformed call)"),
        (count(Counter::Incomplete), "with incomplete buffers (`show` says why)"),
        (count(Counter::Unplaced), "driver functions that could not be watched"),
    ];
    parts.extend(
        remarks
            .iter()
            .filter(|remark| remark.0 > 0)
            .map(|(number, what)| format!("{number} {what}")),
    );
    parts.join(", ")
}
