//! The commands that lead from a launch to the instruction behind its NaN.

use std::path::Path;

use fatbin_recording::like::Like;
use fatbin_recording::read::Recording;
use fatbin_recording::settings::Buffers;

use super::Row;

/// What they are for, and the commands. There are no lines for a notebook's recording.
pub fn next_commands(recording: &Recording, row: &Row, explain_options: &[String]) -> Vec<String> {
    let explain = |folder: String, launch: Option<String>| {
        let words = ["fatbin-dump".into(), "explain".into(), folder].into_iter();
        let words =
            words.chain(launch.into_iter().flat_map(|launch| ["--launches".into(), launch]));
        command(words.chain(explain_options.iter().cloned()))
    };
    if recording.is_part() {
        Vec::new()
    } else if recording.process().buffers == Buffers::Full {
        vec![
            "to find the instruction:".into(),
            explain(folder_of(recording).display().to_string(), Some(row.id().to_string())),
        ]
    } else {
        let output = format!("launch-{}", row.id());
        let heading = "to record that launch with its memory, and find the instruction:";
        vec![heading.into(), record_again(recording, row, &output), explain(output, None)]
    }
}

/// The folder that was given to `run` is shorter, and will do if it has no other recording.
fn folder_of(recording: &Recording) -> &Path {
    let folder = recording.folder();
    let is_alone = |parent: &&Path| Recording::find(parent).is_ok_and(|all| all == [folder]);
    folder.parent().filter(is_alone).unwrap_or(folder)
}

fn record_again(recording: &Recording, row: &Row, output: &str) -> String {
    let process = recording.process();
    let mut words = ["fatbin-dump", "run", "--buffers", "full"].map(String::from).to_vec();
    if Like::can_count(recording, row.index) {
        words.extend(["--like".into(), format!("{}:{}", folder_of(recording).display(), row.id())]);
    } else {
        words.extend(row.step.map(|_| "--torch".into()));
        words.extend(["--launches".into(), row.id().to_string()]);
    }
    words.extend(["-o".into(), output.into(), "--".into()]);
    // A rank's own command line is not the one that starts its job.
    match process.rank {
        Some(_) => words.push("COMMAND".into()),
        None => words.extend_from_slice(&process.command),
    }
    command(words.into_iter())
}

fn command(words: impl Iterator<Item = String>) -> String {
    let quote = |word: String| shlex::try_quote(&word).unwrap_or_default().into_owned();
    format!("  {}", Vec::from_iter(words.map(quote)).join(" "))
}
