//! One module for each command.

pub mod buffer;
pub mod run;
pub mod setup;
pub mod show;
