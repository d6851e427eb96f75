//! The operators that launch only through others, if at all. They are more than half of all that are
//! called, so they are passed over before anything else is read.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::Torch;
use super::library::Record;

const NAMES: [&str; 20] = [
    "aten::_local_scalar_dense",
    "aten::_reshape_alias",
    "aten::_unsafe_view",
    "aten::alias",
    "aten::as_strided",
    "aten::detach",
    "aten::empty",
    "aten::empty_like",
    "aten::empty_strided",
    "aten::expand",
    "aten::item",
    "aten::permute",
    "aten::select",
    "aten::slice",
    "aten::squeeze",
    "aten::t",
    "aten::transpose",
    "aten::unsqueeze",
    "aten::view",
    "aten::view_as",
];

/// The addresses of their schemas that have been met, and then zeros. PyTorch never frees those.
static SCHEMAS: [AtomicUsize; 64] = [const { AtomicUsize::new(0) }; 64];

/// To be called with each schema that a thread meets for the first time.
pub fn note(name: &str, schema: usize) {
    if !NAMES.contains(&name) {
        return;
    }
    for slot in &SCHEMAS {
        let taken = slot.compare_exchange(0, schema, Ordering::Relaxed, Ordering::Relaxed);
        if taken.is_ok() || taken == Err(schema) {
            return;
        }
    }
}

/// Whether a record can be passed over. One that makes a node of the autograd graph cannot, since the
/// backward pass takes its line and layer from there.
///
/// # Safety
///
/// The record must be open.
#[inline]
pub unsafe fn is_idle(record: Record) -> bool {
    let Some(Torch { layout, .. }) = Torch::get() else { return true };
    // SAFETY: The record is open.
    let (schema, makes_node) =
        unsafe { (layout.schema_or_name(record), layout.sequence_number(record).is_some()) };
    let slots = SCHEMAS.iter().map(|slot| slot.load(Ordering::Relaxed));
    let mut idle_schemas = slots.take_while(|&address| address != 0);
    !makes_node && idle_schemas.any(|address| address == schema)
}
