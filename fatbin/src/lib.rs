//! CUDA fatbinaries, cubins and PTX, with each kernel's exact parameter layout.
//!
//! [`scan`] finds the device code in any file. It borrows the bytes and decompresses nothing
//! until an [`Entry`] is asked for its contents.
//!
//! ```
//! # let bytes = fatbin_fixtures::read("libsmall.so");
//! for container in fatbin::scan(&bytes) {
//!     for entry in container?.entries() {
//!         for kernel in entry?.module()?.kernels() {
//!             println!("{}: {} bytes", kernel.name(), kernel.signature().size());
//!         }
//!     }
//! }
//! # Ok::<(), fatbin::Error>(())
//! ```
//!
//! An [`Image`] is what a program hands to the driver. A layout belongs to a kernel and a
//! [`Gpu`], and a [`Signature`] converts between the two ways to pass arguments.
//!
//! ```
//! # let bytes = fatbin_fixtures::read("small.fatbin");
//! let image = fatbin::Image::new(&bytes)?;
//! let signature = image.signature("scale", "sm_90".parse()?)?;
//! let blob = signature.pack(&[&0x7f00_u64.to_le_bytes()[..], &[0; 4], &[1, 0, 0, 0]])?;
//! assert_eq!(signature.unpack(&blob)?[2], [1, 0, 0, 0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`report`] answers questions about whole builds: will one run, why is it so big, and how does
//! it differ from another.

#![deny(unsafe_code)]

mod arch;
mod arguments;
mod budget;
mod compatibility;
mod container;
mod cubin;
mod cuda_version;
mod decode;
mod elf;
mod error;
mod format;
mod host;
mod image;
mod layout;
pub mod limits;
mod module;
#[allow(unsafe_code)]
mod pointer;
mod products;
mod ptx_module;
pub mod report;
mod scan;
mod signature;
mod text;
mod toolkit;
pub mod types;

pub use arch::{Gpu, ParseArchError, Target, Variant};
pub use arguments::{ArgumentError, LaunchArguments};
pub use container::{Compression, Container, Entries, Entry, Kind};
pub use cuda_version::{CudaVersion, ParseVersionError};
#[cfg(feature = "dark_api")]
pub use dark_api;
pub use decode::Decoder;
pub use error::{Error, ErrorKind, Result};
pub use image::{Image, ImageKind};
pub use module::{Kernel, Module, Resources, Variable, VariableSpace};
pub use ptx_parser as ptx;
pub use scan::{Scan, scan};
pub use signature::{Param, Signature};
