//! What a worker tells its supervisor: lines of JSON on its standard output.

use std::io::Write;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::findings::Line;

/// Kernels and drivers print to the same stream, so our lines are marked.
const MARK: &str = "\u{1}fatbin-dump ";

#[derive(Serialize, Deserialize)]
pub enum Message {
    /// The name of the device, once it is open.
    Device(String),
    /// From now on, a crash is this launch's.
    Begin {
        index: u64,
        kernel: Option<String>,
    },
    /// The launch is still making progress.
    Alive,
    Row(Line),
    Note(String),
    Error(String),
    /// No launch is left.
    Done,
    /// What a kernel or the driver printed.
    Printed(String),
}

impl Message {
    pub fn send(&self) -> Result<()> {
        let line = format!("{MARK}{}\n", serde_json::to_string(self)?);
        Ok(std::io::stdout().write_all(line.as_bytes())?)
    }

    /// The messages in a line. Ours may follow text that was printed without a line break.
    pub fn parse(line: &str) -> impl Iterator<Item = Self> + use<> {
        let (printed, json) = line.split_once(MARK).unwrap_or((line, ""));
        let printed = (!printed.is_empty()).then(|| Self::Printed(printed.into()));
        printed.into_iter().chain(serde_json::from_str(json).ok())
    }
}
