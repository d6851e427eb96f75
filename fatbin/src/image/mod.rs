//! What a program hands to the driver's load calls.

mod length;

use std::borrow::Cow;
use std::fmt;

pub(crate) use length::{Memory, archive_length, cubin_length, tile_length};

use crate::format::{self, ARCHIVE_MAGIC, CONTAINER_MAGIC};
use crate::{Entry, Error, ErrorKind, Gpu, Kind, Module, Result, Scan, Signature};

/// The form of an [`Image`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ImageKind {
    /// PTX text.
    Ptx,
    /// A cubin.
    Cubin,
    /// A container, given directly or through the wrapper that nvcc puts in host code.
    Fatbin,
    /// An `ar` archive.
    Archive,
    /// Tile IR bytecode.
    Tile,
}

/// Device code as `cuModuleLoadData` and `cuLibraryLoadData` take it.
#[derive(Clone)]
pub struct Image<'a> {
    pub(crate) kind: ImageKind,
    pub(crate) bytes: Cow<'a, [u8]>,
    pub(crate) prelinked: Vec<Image<'a>>,
}

impl<'a> Image<'a> {
    /// An image whose length is known, such as the contents of a file.
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        let kind = match format::bare_kind(bytes) {
            Some(Kind::Ptx) => ImageKind::Ptx,
            Some(Kind::Elf) => ImageKind::Cubin,
            Some(Kind::Tile) => ImageKind::Tile,
            _ if bytes.starts_with(CONTAINER_MAGIC) => ImageKind::Fatbin,
            _ if bytes.starts_with(ARCHIVE_MAGIC) => ImageKind::Archive,
            _ => return Err(unknown_image(bytes)),
        };
        Ok(Self { kind, bytes: bytes.into(), prelinked: Vec::new() })
    }

    /// Its form.
    pub fn kind(&self) -> ImageKind {
        self.kind
    }

    /// Its bytes: for a wrapper, those of the container that it points to. PTX that was read
    /// from a pointer comes without its NUL.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The fatbins that a device-linked image was linked from. A driver links them anew for a
    /// GPU that the image has no code for.
    pub fn prelinked(&self) -> &[Image<'a>] {
        &self.prelinked
    }

    /// Copies the bytes, so that the image can outlive the memory that it was read from.
    pub fn into_owned(self) -> Image<'static> {
        let prelinked = self.prelinked.into_iter().map(Image::into_owned).collect();
        Image { kind: self.kind, bytes: self.bytes.into_owned().into(), prelinked }
    }

    /// Its containers. Only an archive is likely to have more than one.
    pub fn containers(&self) -> Scan<'_> {
        crate::scan(&self.bytes)
    }

    /// The entry that this GPU would load from each container, or, if there is none, from each
    /// of the [prelinked](Self::prelinked) fatbins.
    pub fn entries_for(&self, gpu: Gpu) -> Vec<Result<Entry<'_>>> {
        let chosen = self.containers().filter_map(|container| {
            container.and_then(|container| container.entry_for(gpu)).transpose()
        });
        match chosen.collect::<Vec<_>>() {
            none if none.is_empty() => {
                self.prelinked.iter().flat_map(|image| image.entries_for(gpu)).collect()
            }
            chosen => chosen,
        }
    }

    /// The layout of a kernel's parameters on this GPU.
    ///
    /// Each call decompresses the code. For many kernels, read the modules of
    /// [`entries_for`](Self::entries_for) once.
    pub fn signature(&self, kernel: &str, gpu: Gpu) -> Result<Signature> {
        let entries = self.entries_for(gpu);
        if entries.is_empty() {
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("the image has no code for {gpu}"),
            ));
        }
        let mut damage = None;
        for entry in entries {
            match entry.and_then(|entry| entry.module()).map(|m| Module::for_gpu(m, gpu)) {
                Ok(module) => match module.kernel(kernel) {
                    Some(found) => return Ok(found.signature().clone()),
                    None => damage = damage.or(module.errors().first().cloned()),
                },
                Err(error) => damage = damage.or(Some(error)),
            }
        }
        // The kernel may well be in the part that could not be read.
        Err(damage.unwrap_or_else(|| {
            Error::new(ErrorKind::NotFound, format!("the code for {gpu} has no kernel `{kernel}`"))
        }))
    }
}

fn unknown_image(bytes: &[u8]) -> Error {
    let start = bytes[..bytes.len().min(8)].escape_ascii();
    Error::unsupported(format!(
        "the image is not PTX, a cubin, a fatbin, an archive or Tile IR; it starts with \"{start}\""
    ))
}

impl fmt::Debug for Image<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Image");
        fields.field("kind", &self.kind).field("size", &self.bytes.len()).finish_non_exhaustive()
    }
}
