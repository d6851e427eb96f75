//! Windows under Wine, aarch64 under qemu, and the installed commands.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod foreign;
mod hooks;
mod install;
mod portable;
#[path = "../support/mod.rs"]
mod support;
mod windows;
