//! One module for each command.

pub mod extract;
pub mod kernels;
pub mod list;
pub mod summary;
pub mod tables;
pub mod verify;
