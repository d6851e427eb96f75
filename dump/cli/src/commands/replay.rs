//! `replay`: launches run again from their recorded inputs.

use std::time::Duration;

use anyhow::Result;
use fatbin_console::Console;
use fatbin_recording::format::Counter;

use crate::findings::Report;
use crate::recordings;
use crate::replay::{Message, Supervisor};

pub use crate::replay::Options as Args;

pub fn run(args: &Args, console: &Console) -> Result<()> {
    let recording = recordings::with_bytes(&args.dir)?;
    // A worker is this same command, so each option reaches it as it was typed.
    let supervisor = Supervisor {
        words: std::env::args_os().skip(1).collect(),
        timeout: Duration::from_secs(args.timeout),
        writer: None,
    };
    let (mut report, mut has_device) = (Report::new(console), false);
    supervisor.run(|message| {
        match message {
            Message::Device(name) => {
                has_device = true;
                console.note(format_args!("replaying on {name}"));
            }
            Message::Begin { index, .. } => console.progress(
                &recording.folder().display(),
                index,
                recording.count(Counter::Seen),
            ),
            Message::Row(line) => report.list(line)?,
            Message::Note(note) => console.note(note),
            Message::Printed(text) => console.note(format_args!("printed: {text}")),
            Message::Error(error) => console.error(error),
            Message::Alive | Message::Done => {}
        }
        Ok(())
    })?;
    if has_device { report.finish() } else { Ok(()) }
}
