//! A Chrome trace, which Perfetto opens: a track for each thread and stream of each process.

use std::collections::HashMap;
use std::io::Write;

use anyhow::Result;
use fatbin::types::Description;
use fatbin_console::{Console, TypesOption, json};
use fatbin_driver::Code;
use fatbin_recording::LaunchSet;
use fatbin_recording::read::{Launch, Recording};
use serde_json::{Value, json};

use crate::rows::argument_texts;
use crate::typing::Typing;

/// Writes the trace, and gives the number of launches in it.
pub fn write(
    recordings: &[Recording],
    set: &LaunchSet,
    types: &TypesOption,
    console: &Console,
    mut out: impl Write,
) -> Result<u64> {
    out.write_all(b"{\"traceEvents\":[")?;
    let mut separator = "\n";
    let mut emit = |event: Value| {
        write!(out, "{}{}", std::mem::replace(&mut separator, ",\n"), json::to_string(&event))
    };
    let start = |recording: &Recording| recording.process().start_unix_nanoseconds;
    let (earliest, mut count) = (recordings.iter().map(start).min().unwrap_or(0), 0);
    // Processes on different hosts can have one pid, so they are numbered here.
    for (pid, recording) in (1..).zip(recordings) {
        emit(
            json!({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": recording.name()}}),
        )?;
        let (mut typing, mut launches, mut tracks) =
            (Typing::new(recording, types, console)?, recording.launches()?, HashMap::new());
        while let Ok(Some(launch)) = launches.next_in(set).map_err(|error| console.error(error)) {
            let (head, next) = (&launch.head, tracks.len() + 1);
            let tid = *tracks.entry((head.thread, head.stream)).or_insert(next);
            if tid == next {
                let name = format!("thread {}, stream {:#x}", head.thread, head.stream);
                emit(
                    json!({"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": {"name": name}}),
                )?;
            }
            let description = typing.describe(&launch);
            let name = description
                .as_deref()
                .and_then(Description::function)
                .or(launch.name())
                .unwrap_or(launch.api());
            let microseconds =
                head.nanoseconds.saturating_add(start(recording) - earliest) as f64 / 1e3;
            // A recording knows when the call was made, and not how long the kernel ran.
            let args = details(&launch, description.as_deref());
            emit(json!({
                "ph": "i", "s": "t", "cat": "launch", "name": name, "ts": microseconds,
                "pid": pid, "tid": tid, "args": args,
            }))?;
            count += 1;
        }
    }
    out.write_all(b"\n]}\n")?;
    out.flush()?;
    Ok(count)
}

fn details(launch: &Launch, description: Option<&Description>) -> Value {
    let head = &launch.head;
    json!({
        "index": head.index,
        "api": launch.api(),
        "kernel": launch.name(),
        "grid": head.grid,
        "block": head.block,
        "dynamic_shared": head.shared,
        "captured": head.is_captured,
        "result": head.result.map(|code| Code(code).to_string()),
        "arguments": description.map(|description| argument_texts(launch, description)),
    })
}
