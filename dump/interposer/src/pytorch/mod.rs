//! Watches PyTorch through the callbacks that its own profiler uses, which change no result.
//!
//! PyTorch has no stable interface for those. So its functions are found by name, its structures are
//! read as plain memory, and a trial at its import finds where their fields lie.
//!
//! | Module | Its job |
//! |---|---|
//! | `interpreter`, `library` | The functions of Python and of PyTorch that are called |
//! | `layout`, `schema`, `operands` | Reading an operator's record, its signature and its values |
//! | `modules`, `inductor` | The running layer, the names of parameters, and compiled kernels |
//! | `calls`, `steps`, `idle` | The callbacks, and what they pass over |
//! | `trial`, `entry` | The start |

mod calls;
mod entry;
mod idle;
mod inductor;
mod interpreter;
mod layout;
mod library;
mod modules;
mod operands;
mod schema;
mod steps;
mod trial;

use std::sync::OnceLock;

pub use calls::{Caller, depth};
pub use steps::{step_of_launch, watch_as_needed};

use crate::capture::python::{Call, Python};
use interpreter::Interpreter;
use layout::Layout;
use library::Library;

/// The outcome of the trial. An error is its cause, for the user.
static TORCH: OnceLock<Result<Torch, String>> = OnceLock::new();

/// The PyTorch of this process.
struct Torch {
    version: String,
    library: Library,
    layout: Layout,
    interpreter: &'static Interpreter,
    /// `None` for a build of Python whose frames cannot be read.
    python: Option<Python>,
    /// The code of `Module._wrapped_call_impl`, through which every layer is called.
    call_code: usize,
    /// Whether operators are asked for their arguments and results.
    has_values: bool,
}

impl Torch {
    #[inline]
    fn get() -> Option<&'static Self> {
        TORCH.get()?.as_ref().ok()
    }

    /// The Python calls that the calling thread is in, innermost first.
    #[inline]
    fn calls(&self) -> impl Iterator<Item = Call<'_>> {
        std::iter::successors(self.python.as_ref().and_then(Python::innermost_call), Call::caller)
    }
}

#[inline]
pub fn is_watched() -> bool {
    Torch::get().is_some()
}

/// What the user must be told of how PyTorch is watched.
fn notice() -> Option<String> {
    match TORCH.get()? {
        Err(cause) => Some(format!("--torch records no operators, layers or steps: {cause}")),
        Ok(Torch { has_values: false, version, .. }) => Some(format!(
            "--torch records operators without their tensors, since asking PyTorch {version} for \
             those can make it raise an error. That is mended in 2.9"
        )),
        Ok(_) => None,
    }
}
