//! Recording the test client over the test driver.

#![cfg(unix)]

mod code;
mod faults;
mod format;
mod launcher;
mod launches;
mod load;
mod log;
mod memory;
#[path = "../support/mod.rs"]
mod support;
