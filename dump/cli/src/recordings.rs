//! Finds the recordings that a command line names.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use fatbin_recording::LaunchSet;
use fatbin_recording::format::Counter;
use fatbin_recording::read::{Launch, Recording};
use fatbin_recording::records::Snapshot;
use fatbin_recording::settings::Buffers;

/// The folder of each recording in `folder`. There is at least one.
pub fn all(folder: &Path) -> Result<Vec<PathBuf>> {
    match Recording::find(folder)? {
        none if none.is_empty() => {
            bail!("{} holds no recording; make one with `fatbin-dump run`", folder.display())
        }
        found => Ok(found),
    }
}

/// The one recording in `folder`. Processes that launched nothing do not count beside one that did.
pub fn one(folder: &Path) -> Result<Recording> {
    let mut found =
        all(folder)?.iter().map(|folder| Recording::open(folder)).collect::<Result<Vec<_>, _>>()?;
    let has_launches = |recording: &Recording| recording.count(Counter::Recorded) > 0;
    if found.iter().any(has_launches) {
        found.retain(has_launches);
    }
    if found.len() > 1 {
        let names: Vec<_> = found.iter().take(8).map(Recording::name).collect();
        bail!(
            "{} holds {} recordings; name one of its folders: {}",
            folder.display(),
            found.len(),
            names.join(", ")
        );
    }
    Ok(found.remove(0))
}

/// The same, for a command that needs its memory.
pub fn with_bytes(folder: &Path) -> Result<Recording> {
    let recording = one(folder)?;
    ensure!(
        recording.process().buffers == Buffers::Full,
        "{} holds no memory; record with --buffers full",
        recording.folder().display()
    );
    Ok(recording)
}

/// The launch of this number.
pub fn launch(recording: &Recording, index: u64) -> Result<Launch> {
    match recording.launches()?.next_in(&LaunchSet::from(index..=index))? {
        Some(launch) => Ok(launch),
        None => bail!("{}: launch {index} was not recorded", recording.folder().display()),
    }
}

/// A launch's memory before and after it, where that was recorded.
#[derive(Default)]
pub struct Snapshots {
    pub before: Option<Snapshot>,
    pub after: Option<Snapshot>,
}

impl Snapshots {
    pub fn of(recording: &Recording, launch: &Launch) -> Result<Self> {
        Ok(Self {
            before: recording.snapshot(launch.head.before)?,
            after: recording.snapshot(launch.head.after)?,
        })
    }

    /// All that there is to say about a launch.
    pub fn notes(&self, launch: &Launch) -> Vec<String> {
        let snapshots = || self.before.iter().chain(&self.after);
        let gaps = launch.gaps.iter().chain(snapshots().flat_map(|snapshot| &snapshot.gaps));
        let graph = launch.graph_kernels.map(|count| {
            format!("it runs a graph of {}", fatbin_console::text::count(count, "kernel"))
        });
        let mut notes: Vec<_> = graph.into_iter().chain(launch.notes.iter().cloned()).collect();
        notes.extend(gaps.map(|gap| format!("incomplete: {gap}")));
        notes.extend(snapshots().flat_map(|snapshot| snapshot.notes.clone()));
        if notes.len() > 1 {
            let mut seen = HashSet::new();
            notes.retain(|note| seen.insert(note.clone()));
        }
        notes
    }
}
