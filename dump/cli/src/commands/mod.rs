//! One module for each command.

pub mod buffer;
pub mod diff;
pub mod export;
pub mod nan;
pub mod replay;
pub mod run;
pub mod setup;
pub mod show;
pub mod side_by_side;
