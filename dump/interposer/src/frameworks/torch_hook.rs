//! Faster forms of the calls in [`operators`](super::operators), which take Python's objects in
//! place of JSON. They are private to the hook of `--torch`, which is built into the same command.
//!
//! Each needs the GIL. One that returns false has done nothing, and the hook then writes JSON.

use std::ffi::{CStr, c_char, c_int};
use std::sync::OnceLock;

use fatbin_recording::records::Role;

use super::operators::end_operator;
use super::python_tensors::{Object, TensorReader};
use crate::guard::guard;
use crate::platform;
use crate::session::ThisProcess;
use crate::track::{Announcement, OpenOperator};

static READER: OnceLock<TensorReader> = OnceLock::new();

/// Names PyTorch's two types of plain tensor, and their DLPack table.
///
/// # Safety
///
/// As for [`TensorReader::new`].
#[unsafe(no_mangle)]
unsafe extern "C" fn fatbin_dump_private_use_dlpack(
    capsule: Object,
    tensor: Object,
    parameter: Object,
) {
    guard(|| {
        // SAFETY: The caller vouches for the objects.
        if let Some(reader) = unsafe { TensorReader::new(capsule, [tensor, parameter]) } {
            READER.get_or_init(|| reader);
        }
    });
}

/// Begins an operator. `roles` has a letter for each of its arguments.
///
/// # Safety
///
/// `name` and `roles` must be C strings, and `arguments` a list or a tuple.
#[unsafe(no_mangle)]
unsafe extern "C" fn fatbin_dump_private_begin_op(
    name: *const c_char,
    roles: *const c_char,
    arguments: Object,
    forward_stack: c_int,
) -> bool {
    let begun = guard(|| {
        // SAFETY: The caller vouches for the strings.
        let [name, roles] = [name, roles].map(|text| unsafe { CStr::from_ptr(text) });
        let mut tensors = Vec::new();
        let roles = roles.to_bytes().iter().copied().map(role_of_letter);
        // SAFETY: The caller vouches for the arguments.
        unsafe { READER.get()?.read_each(arguments, roles, &mut tensors) }.ok()?;
        let name = name.to_string_lossy().into();
        let announced = Announcement { name, tensors, forward_stack: Some(forward_stack.into()) };
        let mut annotations = ThisProcess::get().annotations();
        annotations.begin_operator(platform::thread_id(), OpenOperator::Announced(announced));
        Some(())
    });
    begun.flatten().is_some()
}

/// Ends the calling thread's innermost operator.
///
/// # Safety
///
/// `results` must be an object.
#[unsafe(no_mangle)]
unsafe extern "C" fn fatbin_dump_private_end_op(results: Object) -> bool {
    let ended = guard(|| {
        let mut tensors = Vec::new();
        // SAFETY: The caller vouches for the object.
        unsafe { READER.get()?.read(results, Role::Output, &mut tensors) }.ok()?;
        end_operator(|| Ok(tensors));
        Some(())
    });
    ended.flatten().is_some()
}

fn role_of_letter(letter: u8) -> Option<Role> {
    match letter {
        b'i' => Some(Role::Input),
        b'o' => Some(Role::Output),
        b'p' => Some(Role::InPlace),
        _ => None,
    }
}
