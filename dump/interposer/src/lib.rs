//! The stand-in `libcuda.so.1` or `nvcuda.dll` that records a program's launches.
//!
//! It must never harm the program. It returns what the driver returned, lets no panic out, and
//! holds no lock across a call into the driver or a wait, but for the lock of a graph that is being
//! stepped. The program's descriptors, signals, stacks and sanitizers are the program's.
//!
//! Each module uses only those that are declared before it.

// The foundations: calling conventions, the operating system, and the real driver.
#[macro_use]
mod arch;
mod platform;

mod guard;
mod workers;

mod settings;

mod driver;
mod entries;

// The log and the events file.
mod output;

// What the program has allocated, loaded and created, as plain data.
mod track;

// Copies of the memory that a launch can reach, and of the stacks that it was made from.
mod capture;

// The marks that the GPU writes for --progress.
mod marks;

// All of the above, for one process.
mod session;

// Records the calling thread's stacks.
mod stacks;

// Has an operator's tensors measured when it ends.
mod cuts;

// Watches PyTorch's operators, layers and steps, for `--torch`.
#[cfg_attr(windows, path = "pytorch/absent.rs")]
mod pytorch;

// Turns a launch, and the code that it runs, into records.
mod record;

// Follows graphs from their capture on, and launches them in steps.
mod graphs;

// The calls that PyTorch, NVTX and other frameworks make to tell us what they are doing.
mod frameworks;

// The driver calls that we take note of.
#[macro_use]
mod wrappers;

// The exports, and where each call goes.
mod dispatch;

/// Tells this library from a driver; see `fatbin_driver::INTERPOSER_MARK`.
#[unsafe(no_mangle)]
pub extern "C" fn fatbin_dump_interposer() {}
