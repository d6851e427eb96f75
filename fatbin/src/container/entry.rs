//! An entry: one form of a container's code.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

use super::raw::{self, EntryHeader, Stored, flag, kind};
use crate::error::Place;
use crate::{Decoder, Module, Result, Target, Variant};

/// What an [`Entry`] holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// A cubin: machine code in an ELF file.
    Elf,
    /// PTX text, relocatable or not.
    Ptx,
    /// NVVM IR for link-time optimisation.
    Lto,
    /// Tile IR bytecode.
    Tile,
    /// Some other kind, with its number.
    Unknown(u16),
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Elf => "elf",
            Self::Ptx => "ptx",
            Self::Lto => "lto",
            Self::Tile => "tile",
            Self::Unknown(_) => "unknown",
        })
    }
}

/// How an [`Entry`] is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Compression {
    /// As it is.
    None,
    /// As one LZ4 block.
    Lz4,
    /// As one zstd frame.
    Zstd,
}

impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::None => "none",
            Self::Lz4 => "lz4",
            Self::Zstd => "zstd",
        })
    }
}

/// One form of a container's code, such as its cubin for sm_90.
///
/// Only [`data`](Self::data) and [`module`](Self::module) decompress it.
#[derive(Clone)]
pub struct Entry<'a> {
    kind: Kind,
    target: Option<Target>,
    head: &'a [u8],
    stored_size: u64,
    pub(crate) header: EntryHeader,
    pub(crate) source: Source<'a>,
    pub(crate) place: Place,
}

#[derive(Clone)]
pub(crate) enum Source<'a> {
    /// A file of its own.
    Bare(&'a [u8]),
    Stored(Stored<'a>),
    Member(Arc<Group<'a>>),
}

/// Entries that are compressed together. Its members share one unpacked copy.
pub(crate) struct Group<'a> {
    pub(crate) stored: Stored<'a>,
    pub(crate) unpacked: OnceLock<Result<Vec<u8>>>,
}

impl<'a> Entry<'a> {
    pub(super) fn bare(bytes: &'a [u8], kind: Kind, place: Place) -> Self {
        let mut header = EntryHeader { padded_size: bytes.len() as u64, ..EntryHeader::default() };
        let target = match kind {
            Kind::Elf => crate::cubin::read_target(bytes),
            Kind::Ptx => ptx_parser::parse_header(bytes).and_then(|ptx| {
                header.version = ptx.version.map_or((0, 0), |v| (v.major, v.minor));
                crate::ptx_module::target(&ptx)
            }),
            _ => None,
        };
        let (stored_size, source) = (header.padded_size, Source::Bare(bytes));
        Self { kind, target, head: &[], stored_size, header, source, place }
    }

    pub(super) fn stored(stored: Stored<'a>, place: Place) -> Self {
        Self::new(stored.header, stored.head, Source::Stored(stored), place)
    }

    pub(super) fn group_members(stored: Stored<'a>, first: &Place) -> Result<Vec<Self>> {
        let members = raw::group_members(&stored)?;
        let group = Arc::new(Group { stored, unpacked: OnceLock::new() });
        let total: u128 = members.iter().map(|(header, _)| u128::from(header.padded_size)).sum();
        // Shares are differences of a running total, so that they add up exactly.
        let (mut unpacked, mut shared) = (0, 0);
        let member = |(index, (header, head)): (usize, (EntryHeader, &'a [u8]))| {
            unpacked += u128::from(header.padded_size);
            let end = unpacked.saturating_mul(stored.payload.len() as u128) / total.max(1);
            let stored_size = (end - std::mem::replace(&mut shared, end)) as u64;
            let place = Place { entry: first.entry.map(|first| first + index), ..first.clone() };
            Self { stored_size, ..Self::new(header, head, Source::Member(group.clone()), place) }
        };
        Ok(members.into_iter().enumerate().map(member).collect())
    }

    fn new(header: EntryHeader, head: &'a [u8], source: Source<'a>, place: Place) -> Self {
        let kind = match header.kind {
            kind::ELF => Kind::Elf,
            kind::PTX | kind::RELOCATABLE_PTX => Kind::Ptx,
            kind::LTO => Kind::Lto,
            kind::TILE => Kind::Tile,
            other => Kind::Unknown(other),
        };
        let variant = match header.flags {
            flags if flags & flag::SPECIFIC != 0 => Variant::Specific,
            flags if flags & flag::FAMILY != 0 => Variant::Family,
            _ => Variant::Plain,
        };
        let target = (header.sm != 0).then(|| Target::new(header.sm, variant));
        Self { kind, target, head, stored_size: header.padded_size, header, source, place }
    }

    /// Its number in its container, from 0.
    pub fn index(&self) -> usize {
        self.place.entry.unwrap_or(0)
    }

    /// The position of its header, or of its group's, in the scanned bytes.
    pub fn offset(&self) -> usize {
        self.place.offset.unwrap_or(0)
    }

    /// What it holds.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// What it was built for.
    pub fn target(&self) -> Option<Target> {
        self.target
    }

    /// How it, or its group, is stored.
    pub fn compression(&self) -> Compression {
        self.storage().compression()
    }

    /// The bytes that it takes in the file, without its header. A member of a group has a share
    /// of the group's bytes in proportion to its size.
    pub fn stored_size(&self) -> u64 {
        self.stored_size
    }

    /// Its unpacked size as its header states it, which may count a few bytes of padding.
    pub fn size(&self) -> u64 {
        self.header.size()
    }

    /// Whether it is obfuscated, or compressed in an unknown way, and so cannot be read.
    pub fn is_opaque(&self) -> bool {
        (self.header.flags | self.storage().flags) & (flag::OBFUSCATED | flag::OTHER_CODECS) != 0
    }

    /// Whether its header says that it was built with `-G`.
    pub fn is_debug(&self) -> bool {
        self.header.flags & flag::DEBUG != 0
    }

    /// The label that the compiler gave it, which is usually the name of the source file.
    pub fn identifier(&self) -> Option<Cow<'a, str>> {
        let (offset, length) = self.header.identifier;
        let text = self.head.get(offset as usize..)?.get(..length as usize)?;
        (!text.is_empty()).then(|| String::from_utf8_lossy(text))
    }

    /// Its contents, decompressed and without padding. A [`Decoder`] is faster for many entries.
    pub fn data(&self) -> Result<Vec<u8>> {
        Decoder::new().data(self).map(<[u8]>::to_vec)
    }

    /// Its kernels and variables. Only a cubin or PTX has them.
    pub fn module(&self) -> Result<Module> {
        Decoder::new().module(self)
    }

    /// The bytes of its header, or of its group's.
    pub(crate) fn header_size(&self) -> u64 {
        match &self.source {
            Source::Bare(_) => 0,
            Source::Stored(stored) => stored.head.len() as u64,
            Source::Member(group) => group.stored.head.len() as u64,
        }
    }

    /// Its contents, if they can be had without decompressing.
    pub(crate) fn plain_data(&self) -> Option<&'a [u8]> {
        let is_plain = self.compression() == Compression::None && !self.is_opaque();
        match &self.source {
            Source::Bare(bytes) => Some(bytes),
            Source::Stored(stored) if is_plain => Some(stored.payload),
            _ => None,
        }
    }

    /// Whether kernels can be read from it.
    pub(crate) fn has_module(&self) -> bool {
        matches!(self.kind, Kind::Elf | Kind::Ptx) && !self.is_opaque()
    }

    /// The header that says how the bytes are stored.
    fn storage(&self) -> &EntryHeader {
        match &self.source {
            Source::Member(group) => &group.stored.header,
            _ => &self.header,
        }
    }
}

impl EntryHeader {
    pub(crate) fn compression(&self) -> Compression {
        match self.flags {
            flags if flags & flag::ZSTD != 0 => Compression::Zstd,
            flags if flags & flag::LZ4 != 0 => Compression::Lz4,
            _ => Compression::None,
        }
    }

    pub(crate) fn size(&self) -> u64 {
        match self.compression() {
            Compression::None => self.padded_size,
            _ => self.unpacked_size,
        }
    }
}

impl fmt::Debug for Entry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Entry");
        fields.field("index", &self.index()).field("kind", &self.kind);
        fields.field("target", &self.target).field("size", &self.size()).finish_non_exhaustive()
    }
}
