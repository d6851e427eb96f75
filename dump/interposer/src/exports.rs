//! The exports: for each entry point, a jump through a slot that leaves every argument in place.

use std::sync::atomic::{AtomicPtr, Ordering};

/// Where each export jumps. Until the driver is loaded, that is `enter`.
static SLOTS: [AtomicPtr<()>; COUNT] =
    [const { AtomicPtr::new(crate::arch::enter as *mut ()) }; COUNT];

pub fn set_target(index: usize, target: usize) {
    SLOTS[index].store(target as *mut (), Ordering::Release);
}

macro_rules! exports {
    ($($index:literal $name:ident $is_exported:tt)*) => {
        pub const COUNT: usize = [$($index),*].len();

        /// Each entry point's position in the table.
        #[allow(dead_code, non_upper_case_globals)]
        pub mod index {
            $(pub const $name: usize = $index;)*
        }

        pub static STUBS: [unsafe extern "C" fn(); COUNT] = [$($name),*];

        $(
            #[unsafe(naked)]
            #[cfg_attr($is_exported, unsafe(no_mangle))]
            #[allow(non_snake_case)]
            unsafe extern "C" fn $name() {
                jump_through_slot!(SLOTS, $index)
            }
        )*
    };
}

include!(concat!(env!("OUT_DIR"), "/exports.rs"));
