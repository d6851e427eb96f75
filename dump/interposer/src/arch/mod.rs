//! Calls of unknown signature, for each calling convention.
//!
//! A stub puts the number of its site in a scratch register and jumps. Where it jumps to `enter`,
//! the argument registers are saved in a [`Frame`] for `dispatch::handle`, which can look at them
//! and pass them on with `invoke`.

#[cfg(all(target_arch = "x86_64", unix))]
#[macro_use]
#[path = "x86_64.rs"]
mod this;

pub use this::{Frame, THUNK_SIZE, enter, invoke, thunks};

/// How many sites can be made at run time, for table slots and functions newer than our table.
pub const THUNK_COUNT: usize = 2048;

/// How many words of stack are passed on for a function whose signature is not known.
pub const UNKNOWN_STACK_WORDS: usize = 24;

/// Reads a frame's arguments in order.
pub struct Cursor<'a> {
    frame: &'a Frame,
    integers: usize,
    floats: usize,
    /// How many words have been taken from the stack.
    pub stack: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(frame: &'a Frame) -> Self {
        Self { frame, integers: 0, floats: 0, stack: 0 }
    }

    /// # Safety
    ///
    /// The call must have one more integer argument.
    pub unsafe fn integer(&mut self) -> usize {
        if let Some(&value) = self.frame.integers.get(self.integers) {
            self.integers += 1;
            return value;
        }
        self.stack += 1;
        // SAFETY: An argument that has no register lies on the stack.
        unsafe { self.frame.stack.add(self.stack - 1).read() }
    }
}
