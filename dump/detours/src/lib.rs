//! Inline hooks, and loading a DLL into a new process, through Microsoft's Detours.

#![cfg(windows)]

mod hooks;
mod inject;
mod threads;

pub use hooks::{Attached, Hook, HookError, attach};
pub use inject::{inject, loader_name, restore_imports};
pub use threads::resume;
