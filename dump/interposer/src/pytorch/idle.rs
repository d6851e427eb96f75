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

/// Whether nothing is needed of a record. One that makes a node is needed for that node's place.
///
/// # Safety
///
/// The record must be open.
#[inline]
pub unsafe fn is_idle(record: Record) -> bool {
    let Some(Torch { layout, .. }) = Torch::get() else { return true };
    // SAFETY: The record is open.
    let (schema, node) = unsafe { (layout.schema_or_name(record), layout.sequence_number(record)) };
    let known = SCHEMAS.iter().map(|slot| slot.load(Ordering::Relaxed));
    node.is_none() && known.take_while(|&known| known != 0).any(|known| known == schema)
}
