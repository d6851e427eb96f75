//! Chooses entries, and says where each one is.

use std::sync::Arc;

use anyhow::Result;
use fatbin::{Container, Decoder, Entry, Gpu, Kind, Target, Variant};
use fatbin_console::Console;
use serde::Serialize;

use crate::input::{Input, Name};
use crate::ordered;

#[derive(clap::Args, Default)]
pub struct Filter {
    /// Only entries for these architectures; sm_90 also matches sm_90a
    #[arg(long, value_name = "A", value_delimiter = ',')]
    arch: Vec<Target>,
    /// Only entries of these kinds
    #[arg(long, value_name = "K", value_delimiter = ',', ignore_case = true)]
    kind: Vec<KindName>,
}

#[derive(clap::ValueEnum, Clone, Copy, PartialEq)]
enum KindName {
    #[value(alias = "cubin")]
    Elf,
    Ptx,
    Lto,
    Tile,
    Unknown,
}

/// An entry, with what holds it.
pub struct Found<'a> {
    pub input: &'a Input,
    pub container: Arc<Container<'a>>,
    pub entry: Entry<'a>,
}

/// The JSON fields that say where an entry is.
#[derive(Serialize)]
pub struct Location {
    pub file: String,
    pub member: Option<String>,
    pub container: usize,
    pub entry: usize,
    pub kind: String,
    pub arch: Option<String>,
}

impl Filter {
    fn accepts(&self, entry: &Entry<'_>) -> bool {
        let kind = match entry.kind() {
            Kind::Elf => KindName::Elf,
            Kind::Ptx => KindName::Ptx,
            Kind::Lto => KindName::Lto,
            Kind::Tile => KindName::Tile,
            _ => KindName::Unknown,
        };
        let is_for = |wanted: &Target| {
            let plain = |target: Target| Target::new(target.sm(), Variant::Plain);
            entry.target().is_some_and(|target| [target, plain(target)].contains(wanted))
        };
        (self.kind.is_empty() || self.kind.contains(&kind))
            && (self.arch.is_empty() || self.arch.iter().any(is_for))
    }

    /// The entries that pass, in file order. With a GPU, only the one that it would load from
    /// each container is considered.
    pub fn entries<'a>(
        &'a self,
        input: &'a Input,
        console: &'a Console,
        gpu: Option<Gpu>,
    ) -> impl Iterator<Item = fatbin::Result<Found<'a>>> + Send {
        input.containers(console).flat_map(move |container| {
            let container = match container {
                Ok(container) => container,
                Err(error) => return vec![Err(error)],
            };
            let mut entries: Vec<_> = container.entries().collect();
            if let Some(gpu) = gpu {
                let chosen =
                    gpu.choose(entries.iter().flatten().cloned()).map(|entry| entry.index());
                entries.retain(|entry| !entry.as_ref().is_ok_and(|e| Some(e.index()) != chosen));
            }
            entries.retain(|entry| entry.as_ref().map_or(true, |entry| self.accepts(entry)));
            let found = |entry| Found { input, container: container.clone(), entry };
            entries.into_iter().map(|entry| entry.map(found)).collect()
        })
    }

    /// Calls `work` for each entry that passes, on all cores, then `sink` in file order. What
    /// cannot be read is reported and passed over.
    pub fn decode<'a, T: Send>(
        &'a self,
        input: &'a Input,
        console: &'a Console,
        gpu: Option<Gpu>,
        work: impl Fn(&Found<'a>, &mut Decoder) -> fatbin::Result<T> + Sync,
        mut sink: impl FnMut(Found<'a>, T) -> Result<()> + Send,
    ) -> Result<()> {
        let work = |found: &fatbin::Result<Found<'a>>, decoder: &mut Decoder| {
            let found = found.as_ref().map_err(Clone::clone)?;
            let result = work(found, decoder);
            input.note_read(found.entry.stored_size());
            result
        };
        ordered::map(self.entries(input, console, gpu), work, |found, result| {
            match (found, result) {
                (Ok(found), Ok(result)) => return sink(found, result),
                (Err(error), _) | (_, Err(error)) => input.error(console, error),
            }
            Ok(())
        })
    }
}

impl Found<'_> {
    pub fn location(&self) -> Location {
        let Name { file, member } = self.input.name.join(self.container.member());
        Location {
            file,
            member,
            container: self.container.index(),
            entry: self.entry.index(),
            kind: self.entry.kind().to_string(),
            arch: self.entry.target().map(|target| target.to_string()),
        }
    }

    /// Whether kernels can be read from the entry.
    pub fn has_module(&self) -> bool {
        matches!(self.entry.kind(), Kind::Elf | Kind::Ptx) && !self.entry.is_opaque()
    }
}
