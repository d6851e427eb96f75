//! Runs recorded launches again.
//!
//! A `supervisor` starts a `worker` process, whose `engine` runs each launch on a `device`.

mod device;
mod engine;
mod placement;
mod protocol;
mod supervisor;
pub mod tensor_map;
pub mod worker;

use std::path::PathBuf;

use fatbin_console::TypesOption;
use fatbin_recording::LaunchSet;

pub use placement::KEPT_ALIGNMENT;
pub use protocol::Message;
pub use supervisor::Supervisor;

use crate::compare::Tolerance;

/// Enough to compile a large module and to copy some gigabytes.
pub const DEFAULT_TIMEOUT_SECONDS: u64 = 300;

#[derive(clap::Args)]
pub struct Options {
    /// The folder given to `run`, or one recording in it
    pub dir: PathBuf,
    /// Only these launches, such as 7, 10-20, 100- or 3,9-12
    #[arg(long, value_name = "SET")]
    launches: Option<LaunchSet>,
    /// The driver to run them on [default: the system's]
    #[arg(long, value_name = "PATH")]
    driver: Option<PathBuf>,
    /// The device to run them on
    #[arg(long, value_name = "N", default_value_t = 0)]
    device: i32,
    /// PTX, a cubin or a fatbin to use in place of the recorded module
    #[arg(long, value_name = "FILE")]
    module: Option<PathBuf>,
    /// Pass one more argument, a zeroed 32-bit word for each thread, and save it as debug-N.bin
    #[arg(long)]
    debug_buffer: bool,
    /// Where to save debug buffers
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    output: PathBuf,
    /// Run each launch this often, time it, and say whether its outputs vary
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    repeat: Option<u32>,
    /// Do not try for the recorded addresses
    #[arg(long)]
    relocate: bool,
    /// Give up on a launch after this long
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_TIMEOUT_SECONDS)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    pub timeout: u64,
    #[command(flatten)]
    tolerance: Tolerance,
    #[command(flatten)]
    types: TypesOption,
    /// Wait for more launches until standard input closes
    #[arg(long, hide = true)]
    growing: bool,
}
