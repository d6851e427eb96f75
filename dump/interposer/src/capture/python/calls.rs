//! The calls that the calling thread is in, with their local variables.

use super::walk::{Direct, Walker};
use super::{LiveFrame, Python, layouts};

/// A running function. It is valid only until its thread returns to Python.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    python: &'a Python,
    /// The address of its frame. A later call may have the same.
    pub frame: usize,
}

impl Python {
    /// The call that the calling thread is in.
    #[inline]
    pub fn innermost_call(&self) -> Option<Call<'_>> {
        let state = self.checked_thread_state().ok()??;
        let follow = |from, &offset| Walker::new(self, Direct).word(from, offset);
        let frame = self.layout.to_frame.iter().try_fold(state, follow)?;
        (frame != 0).then_some(Call { python: self, frame })
    }
}

impl<'a> Call<'a> {
    #[inline]
    pub fn caller(&self) -> Option<Self> {
        let frame = self.word(self.frame, self.python.layout.frame_previous);
        (frame != 0).then_some(Self { frame, ..*self })
    }

    #[inline]
    fn word(&self, object: usize, offset: usize) -> usize {
        Walker::new(self.python, Direct).word(object, offset).unwrap_or(0)
    }

    /// From 3.14 on, the low bits of a frame's pointers say how they are counted.
    #[inline]
    fn pointer(&self, offset: usize) -> usize {
        self.word(self.frame, offset) & !3
    }

    /// The address of its code object.
    #[inline]
    pub fn code(&self) -> usize {
        self.pointer(self.python.layout.frame_code)
    }

    /// `None` for a call that Python's own tracebacks leave out.
    #[inline]
    pub fn live(&self) -> Option<LiveFrame<'a>> {
        Walker::new(self.python, Direct).frame(self.frame)?
    }

    /// Whether its file's path and its function's name end like this.
    #[inline]
    pub fn is(&self, file: &str, function: &str) -> bool {
        self.live().is_some_and(|live| live.name.ends_with(function) && live.file.ends_with(file))
    }

    /// The object in a parameter, or 0. Named parameters come first, and then `*args`.
    ///
    /// # Safety
    ///
    /// The function must have that many parameters.
    #[inline]
    pub unsafe fn parameter(&self, index: usize) -> usize {
        const CELL_CONTENTS: usize = 16;
        let object = self.pointer(self.python.layout.frame_locals + index * size_of::<usize>());
        let is_cell = self.word(object, layouts::OBJECT_TYPE) == self.python.cell_type;
        if is_cell { self.word(object, CELL_CONTENTS) } else { object }
    }

    /// The objects in a parameter that holds a tuple. None if it holds anything else.
    ///
    /// # Safety
    ///
    /// As for [`Self::parameter`].
    pub unsafe fn items_of_parameter(&self, index: usize) -> &'a [usize] {
        // SAFETY: The caller vouches for the index. A tuple never changes, and the frame holds it.
        unsafe {
            let tuple = self.parameter(index);
            if self.word(tuple, layouts::OBJECT_TYPE) != self.python.tuple_type {
                return &[];
            }
            let items = (tuple + self.python.layout.tuple_items) as *const usize;
            std::slice::from_raw_parts(items, self.word(tuple, layouts::OBJECT_LENGTH))
        }
    }
}
