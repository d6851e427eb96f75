//! Turns the pointers of driver calls into slices. All of this crate's `unsafe` code is here.

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::ops::Range;

use crate::arguments::{KEY_BUFFER, KEY_END, KEY_SIZE};
use crate::container::raw;
use crate::format::{ARCHIVE_MAGIC, CONTAINER_MAGIC, ELF_MAGIC, TILE_MAGIC, WRAPPER_MAGIC};
use crate::image::{self, Memory};
use crate::{ArgumentError, Error, Image, ImageKind, Result, Signature};

/// No supported system has smaller pages.
const PAGE: usize = 4096;

impl<'a> Image<'a> {
    /// Finds the kind and length of the image at `pointer`: PTX, a cubin, a fatbin, a fatbin
    /// wrapper of version 1 or 2, an archive, or Tile IR.
    ///
    /// Headers that lead into unmapped memory give an error.
    ///
    /// # Safety
    ///
    /// `pointer` must be null or fit to pass to `cuModuleLoadData`. The image must stay in place
    /// and unchanged for `'a`; use [`into_owned`](Self::into_owned) to keep it longer.
    pub unsafe fn from_ptr(pointer: *const c_void) -> Result<Self> {
        let memory = Foreign::new(pointer);
        // SAFETY: The caller vouches for the image, and a wrapper's pointers are part of it.
        unsafe { if memory.starts_with(WRAPPER_MAGIC) { memory.wrapper() } else { memory.image() } }
    }
}

impl Signature {
    /// Reads the arguments of a `cuLaunchKernel` call, in either form, and appends them to `blob`
    /// as [`pack`](Self::pack) would. It reads no byte outside an argument. After an error,
    /// `blob` is as it was.
    ///
    /// # Safety
    ///
    /// `kernel_params` must be null, or hold for each parameter a pointer that is null or to
    /// that many bytes. `extra` must be null, or a list of keys and values that ends with
    /// `CU_LAUNCH_PARAM_END`, whose buffer has the size that it states.
    pub unsafe fn read_launch(
        &self,
        kernel_params: *const *mut c_void,
        extra: *const *mut c_void,
        blob: &mut Vec<u8>,
    ) -> Result<(), ArgumentError> {
        let buffer = match (kernel_params.is_null(), extra.is_null()) {
            (false, false) => return Err(ArgumentError::BothForms),
            (true, true) if self.size() > 0 => return Err(ArgumentError::NeitherForm),
            // SAFETY: The caller vouches for the list.
            (true, false) => Some(unsafe { self.extra_buffer(extra) }?),
            _ => None,
        };
        let start = blob.len();
        blob.resize(start + self.size() as usize, 0);
        for (index, param) in self.params.iter().enumerate().filter(|(_, param)| param.size > 0) {
            let source: *const u8 = match buffer {
                Some(buffer) => buffer.wrapping_add(param.offset as usize),
                // SAFETY: The array has a pointer for each parameter.
                None => unsafe { kernel_params.add(index).read_unaligned().cast() },
            };
            if source.is_null() {
                blob.truncate(start);
                return Err(ArgumentError::NullArgument { index });
            }
            let destination = &mut blob[start..][param.range()];
            // SAFETY: `source` points to this argument, whose size is that of `destination`.
            unsafe { source.copy_to_nonoverlapping(destination.as_mut_ptr(), destination.len()) };
        }
        Ok(())
    }

    /// # Safety
    ///
    /// As for `extra` in [`Self::read_launch`], and it is not null.
    unsafe fn extra_buffer(
        &self,
        mut extra: *const *mut c_void,
    ) -> Result<*const u8, ArgumentError> {
        let mut next = || {
            // SAFETY: The list has not ended, and a value follows each known key.
            let word = unsafe { extra.read_unaligned() };
            extra = extra.wrapping_add(1);
            word
        };
        let (mut buffer, mut size) = (std::ptr::null_mut(), std::ptr::null_mut());
        loop {
            match next().addr() {
                KEY_END => break,
                KEY_BUFFER => buffer = next(),
                KEY_SIZE => size = next(),
                key => return Err(ArgumentError::UnknownKey { key }),
            }
        }
        match (buffer.is_null(), size.is_null()) {
            _ if self.size() == 0 => {}
            (true, _) => return Err(ArgumentError::MissingPointer),
            (_, true) => return Err(ArgumentError::MissingSize),
            // SAFETY: The value of the size key points to a `size_t`.
            _ => self.check_buffer_size(unsafe { size.cast::<usize>().read_unaligned() })?,
        }
        Ok(buffer.cast())
    }
}

/// Memory of unknown extent. Each page is tested before it is read.
struct Foreign {
    start: *const u8,
    /// The numbers of the first page known to be readable, and of the one after the last.
    tested: Cell<(usize, usize)>,
}

impl Foreign {
    fn new(start: *const c_void) -> Self {
        Self { start: start.cast(), tested: Cell::new((0, 0)) }
    }

    fn is_readable(&self, offset: u64, length: usize) -> bool {
        let pages = || -> Option<Range<usize>> {
            let first = self.start.addr().checked_add(offset.try_into().ok()?)?;
            Some(first / PAGE..first.checked_add(length)?.div_ceil(PAGE))
        };
        let Some(pages) = pages().filter(|_| !self.start.is_null()) else { return false };
        let (first, end) = self.tested.get();
        if pages.start < first || pages.end > end {
            if !is_mapped(pages.start * PAGE, pages.len() * PAGE) {
                return false;
            }
            self.tested.set((pages.start, pages.end));
        }
        true
    }

    /// Compares byte by byte, so that a short string is not read past its NUL.
    fn starts_with(&self, magic: &[u8]) -> bool {
        (0..).zip(magic).all(|(offset, &byte)| self.read(offset) == Some([byte]))
    }

    fn follow(&self, offset: u64) -> Option<Self> {
        let address = usize::from_ne_bytes(self.read(offset)?);
        (address != 0).then(|| Self::new(std::ptr::with_exposed_provenance(address)))
    }

    /// # Safety
    ///
    /// As for [`Image::from_ptr`].
    unsafe fn wrapper<'a>(&self) -> Result<Image<'a>> {
        let version = self.read(4).map_or(0, u32::from_le_bytes);
        if !matches!(version, 1 | 2) {
            return Err(Error::unsupported(format!(
                "the fatbin wrapper has version {version}, not 1 or 2"
            )));
        }
        let code = self
            .follow(8)
            .ok_or_else(|| Error::malformed("the fatbin wrapper points to nothing"))?;
        // SAFETY: The caller vouches for what the wrapper points to.
        let mut image = unsafe { code.image() }?;
        // In version 1 the second pointer is not a list.
        if let Some(list) = self.follow(16).filter(|_| version == 2) {
            for fatbin in (0..).step_by(size_of::<usize>()).map_while(|at| list.follow(at)) {
                // SAFETY: As above. The list ends with a null pointer.
                image.prelinked.push(unsafe { fatbin.image() }?);
            }
        }
        Ok(image)
    }

    /// # Safety
    ///
    /// As for [`Image::from_ptr`].
    unsafe fn image<'a>(&self) -> Result<Image<'a>> {
        let (kind, length) = if !self.is_readable(0, 1) {
            return Err(Error::malformed(format!("there is no image at {:p}", self.start)));
        } else if self.starts_with(CONTAINER_MAGIC) {
            let header = self.read::<{ raw::CONTAINER_HEADER_SIZE }>(0);
            let size = header.and_then(|header| raw::container_size(&header)?.try_into().ok());
            (
                ImageKind::Fatbin,
                size.ok_or_else(|| Error::malformed("the fatbin's header is damaged"))?,
            )
        } else if self.starts_with(ELF_MAGIC) {
            (ImageKind::Cubin, image::cubin_length(self)?)
        } else if self.starts_with(ARCHIVE_MAGIC) {
            (ImageKind::Archive, image::archive_length(self)?)
        } else if self.starts_with(TILE_MAGIC) {
            (ImageKind::Tile, image::tile_length(self)?)
        } else {
            // SAFETY: All that the driver accepts besides is text that ends with a NUL.
            return Image::new(unsafe { CStr::from_ptr(self.start.cast()) }.to_bytes());
        };
        if length > isize::MAX as usize || !self.is_readable(0, length) {
            let cause = format!("the image claims {length} bytes, which run into unmapped memory");
            return Err(Error::malformed(cause));
        }
        // SAFETY: The bytes are mapped, and the caller keeps them unchanged for `'a`.
        let bytes = unsafe { std::slice::from_raw_parts(self.start, length) };
        Ok(Image { kind, bytes: bytes.into(), prelinked: Vec::new() })
    }
}

impl Memory for Foreign {
    fn read<const N: usize>(&self, offset: u64) -> Option<[u8; N]> {
        let source = self.start.wrapping_add(offset as usize).cast::<[u8; N]>();
        // SAFETY: The pages are mapped. The read is volatile because the search for an archive's
        // end looks just past the allocation that holds it.
        self.is_readable(offset, N).then(|| unsafe { source.read_volatile() })
    }
}

/// Whether a run of whole pages can be read.
#[cfg(target_os = "linux")]
fn is_mapped(start: usize, length: usize) -> bool {
    use std::os::fd::AsRawFd;
    /// The most pieces that one write may have.
    const BATCH: usize = 1024;
    // The kernel reads a byte of each page into a pipe, and fails where we would fault. Unlike
    // `process_vm_readv`, that works in sandboxes and emulators too.
    (0..length).step_by(BATCH * PAGE).all(|first| {
        let offsets = (first..length).step_by(PAGE).take(BATCH);
        let byte = |offset| libc::iovec { iov_base: (start + offset) as _, iov_len: 1 };
        let bytes: Vec<_> = offsets.map(byte).collect();
        // With no descriptor to spare, the caller's promise has to do.
        let Ok((_reader, writer)) = std::io::pipe() else { return true };
        // SAFETY: The kernel checks each address, and the pipe has room.
        let written = unsafe { libc::writev(writer.as_raw_fd(), bytes.as_ptr(), bytes.len() as _) };
        written == bytes.len() as isize
    })
}

#[cfg(windows)]
fn is_mapped(start: usize, length: usize) -> bool {
    use windows_sys::Win32::System::Memory::{self as memory, VirtualQuery};
    let mut next = start;
    while next - start < length {
        let mut region = memory::MEMORY_BASIC_INFORMATION::default();
        // SAFETY: The call writes only to `region`.
        unsafe { VirtualQuery(next as _, &mut region, size_of_val(&region)) };
        let is_barred = region.Protect & (memory::PAGE_NOACCESS | memory::PAGE_GUARD) != 0;
        if region.State != memory::MEM_COMMIT || is_barred {
            return false;
        }
        next = region.BaseAddress.addr() + region.RegionSize;
    }
    true
}

#[cfg(not(any(target_os = "linux", windows)))]
fn is_mapped(_: usize, _: usize) -> bool {
    // There is no CUDA driver here, so the caller's promise has to do.
    true
}
