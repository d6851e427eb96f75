//! The CUDA driver's entry points, and the typed calls that the interposer and replay make.
//!
//! Handles are `usize` and enums are plain integers here, so a value from a newer driver or
//! client is never undefined behaviour.

pub mod abi;
mod api;
mod code;
pub mod entry_points;
mod locate;

pub use api::Api;
pub use code::Code;
pub use locate::{INTERPOSER_MARK, open_real_driver};
