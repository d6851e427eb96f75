//! The stand-in `libcuda.so.1` or `nvcuda.dll` that records a program's launches.
//!
//! Each export jumps through a slot (`exports`). The first call fills the slots (`dispatch`):
//! with the driver's own function, or with one of the `wrappers`, which tell the `session`.
//!
//! It must never harm the program. It returns what the driver returned, lets no panic out, and
//! holds no lock across a call into the driver or a wait.

#[macro_use]
mod arch;
mod call_text;
mod code;
mod dispatch;
mod exports;
mod launch;
mod log;
mod memory;
mod platform;
mod recorder;
mod session;
mod snapshot;
mod tables;
mod wrappers;

/// Tells this library from a driver; see `fatbin_driver::INTERPOSER_MARK`.
#[unsafe(no_mangle)]
pub extern "C" fn fatbin_dump_interposer() {}
