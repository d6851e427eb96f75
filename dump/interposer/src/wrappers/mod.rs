//! The calls that get more than a jump. Each file lists its wrappers with `wrappers!`.

/// Defines `register`, which adds wrappers to the table.
///
/// Each wrapper has the names that share its signature, the parameters, and a body that gets the
/// [`Call`]. The body may use unsafe code on the parameters: the program vouches for them to the
/// driver, and so to us.
macro_rules! wrappers {
    ($($($name:ident)|+ ($($parameter:ident: $type:ty),*) => |$call:ident| $body:expr;)*) => {
        pub fn register(table: &mut [usize]) {$({
            #[allow(unused_unsafe, clippy::too_many_arguments, clippy::undocumented_unsafe_blocks)]
            unsafe extern "C" fn wrapper<const ENTRY: usize>($($parameter: $type),*) -> Code {
                type Real = unsafe extern "C" fn($($type),*) -> Code;
                let real = crate::dispatch::driver().real(ENTRY);
                let forward = || unsafe { std::mem::transmute::<usize, Real>(real)($($parameter),*) };
                let $call = super::Call { entry: ENTRY, forward };
                unsafe { $body }
            }
            $(table[crate::exports::index::$name] = wrapper::<{ crate::exports::index::$name }> as *const () as usize;)+
        })*}
    };
}

mod capability;
mod code;
mod context;
mod graph;
mod launch;
mod lookup;
mod memory;
mod objects;
mod streams;

use fatbin_driver::Code;
use fatbin_recording::settings::{Buffers, Settings};

use crate::session::{Session, guard};

/// For each export, the address of its wrapper, or 0.
pub fn table(settings: &Settings) -> Vec<usize> {
    let mut table = vec![0; crate::exports::COUNT];
    let always = [
        code::register,
        context::register,
        graph::register,
        launch::register,
        lookup::register,
        memory::register,
        objects::register,
    ];
    always.iter().for_each(|register| register(&mut table));
    if settings.capability.is_some() {
        capability::register(&mut table);
    }
    if settings.buffers != Buffers::None {
        streams::register(&mut table);
    }
    table
}

/// A call that has not been passed to the driver yet.
pub struct Call<F> {
    /// The entry point's position in the table.
    pub entry: usize,
    pub forward: F,
}

impl<F: FnOnce() -> Code> Call<F> {
    /// Forwards the call, and then, if it succeeded, takes note.
    pub fn then(self, note: impl FnOnce(&'static Session)) -> Code {
        self.between(|_| Some(()), |session, ()| note(session))
    }

    /// The same, with a look at what the call is about to end. Once it has, another thread may be
    /// given the same handle.
    pub fn between<T>(
        self,
        look: impl FnOnce(&'static Session) -> Option<T>,
        note: impl FnOnce(&'static Session, T),
    ) -> Code {
        let seen = guard(|| look(Session::get())).flatten();
        let result = (self.forward)();
        if let Some(seen) = seen.filter(|_| result == Code::SUCCESS) {
            guard(|| note(Session::get(), seen));
        }
        result
    }
}

/// An array that the program passed, which may be null.
///
/// # Safety
///
/// A pointer that is not null must be to `count` values.
unsafe fn slice<'a, T>(pointer: *const T, count: u32) -> &'a [T] {
    if pointer.is_null() {
        &[]
    } else {
        // SAFETY: The caller vouches for the array.
        unsafe { std::slice::from_raw_parts(pointer, count as usize) }
    }
}
