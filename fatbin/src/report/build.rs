//! What some files hold, kept without their bytes.

use std::collections::HashMap;
use std::sync::Arc;

use super::contents::Profile;
use super::{Contents, KernelName};
use crate::{Container, Entry, Kind, Target};

/// The entries and kernels of some files, such as those of a wheel.
#[derive(Debug, Default)]
pub struct Build {
    pub(super) files: Vec<File>,
    pub(super) names: Vec<KernelName>,
    /// The position in `names` of each stable name.
    numbers: HashMap<String, usize>,
    containers: usize,
    /// For each distinct kernel, the last container that held it and how many have.
    copies: HashMap<Identity, (usize, u32)>,
}

/// A kernel's name, kind, target and length of code. The length tells apart most kernels that
/// only share a name, as those of two anonymous namespaces can.
type Identity = (usize, Kind, Option<Target>, u64);

#[derive(Debug)]
pub(super) struct File {
    pub(super) name: String,
    pub(super) size: u64,
    pub(super) entries: Vec<Record>,
}

/// An entry.
#[derive(Debug)]
pub(super) struct Record {
    pub(super) member: Option<Arc<str>>,
    pub(super) kind: Kind,
    pub(super) target: Option<Target>,
    pub(super) stored_size: u64,
    pub(super) size: u64,
    pub(super) header_size: u64,
    /// Counted with the container's first entry.
    pub(super) container_header_size: u64,
    /// `None` if the entry was not read.
    pub(super) kernels: Option<Vec<Instance>>,
}

/// A kernel of an entry.
#[derive(Debug)]
pub(super) struct Instance {
    /// Its position in the build's names.
    pub(super) name: usize,
    pub(super) profile: Profile,
    /// How many containers hold the same kernel, up to and including this one.
    pub(super) copy: u32,
}

/// The file that is being added to a [`Build`].
#[derive(Debug)]
pub struct BuildFile<'a> {
    build: &'a mut Build,
    index: usize,
    /// The offsets of the last entry's container and header.
    last: Option<(usize, usize)>,
}

impl Build {
    /// A build with no files.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a file of this many bytes, which may hold no device code.
    pub fn add_file(&mut self, name: impl Into<String>, size: u64) -> BuildFile<'_> {
        self.files.push(File { name: name.into(), size, entries: Vec::new() });
        BuildFile { index: self.files.len() - 1, build: self, last: None }
    }

    /// The bytes of all its files.
    pub fn stored_size(&self) -> u64 {
        self.files.iter().map(|file| file.size).fold(0, u64::saturating_add)
    }

    /// Whether any entry has been added.
    pub fn has_code(&self) -> bool {
        self.containers > 0
    }

    /// The number of distinct kernels in the entries that were read.
    pub fn kernel_count(&self) -> usize {
        self.names.len()
    }

    fn instance(&mut self, entry: &Entry<'_>, name: KernelName, profile: Profile) -> Instance {
        let name = self.numbers.get(&name.stable).copied().unwrap_or_else(|| {
            self.numbers.insert(name.stable.clone(), self.names.len());
            self.names.push(name);
            self.names.len() - 1
        });
        let identity = (name, entry.kind(), entry.target(), profile.extent.code);
        let (container, count) = self.copies.entry(identity).or_default();
        let is_new = std::mem::replace(container, self.containers) != self.containers;
        *count += u32::from(is_new);
        Instance { name, profile, copy: if is_new { *count } else { 1 } }
    }
}

impl BuildFile<'_> {
    /// Adds an entry of this file. Entries must come in the order of the file.
    pub fn add(&mut self, container: &Container<'_>, entry: &Entry<'_>, contents: Contents) {
        let last = self.last.replace((container.offset(), entry.offset()));
        let starts_container = last.is_none_or(|last| last.0 != container.offset());
        // The members of a group share one header.
        let has_header = last.is_none_or(|last| last.1 != entry.offset());
        self.build.containers += usize::from(starts_container);

        let instance = |(name, profile)| self.build.instance(entry, name, profile);
        let kernels = contents.kernels.map(|kernels| kernels.into_iter().map(instance).collect());
        self.build.files[self.index].entries.push(Record {
            member: entry.place.member.clone(),
            kind: entry.kind(),
            target: entry.target(),
            stored_size: entry.stored_size(),
            size: entry.size(),
            header_size: if has_header { entry.header_size() } else { 0 },
            container_header_size: if starts_container { container.header_size() } else { 0 },
            kernels,
        });
    }
}
