//! Attaches a table of hooks in one transaction, and detaches the same ones.

use std::ffi::{CStr, c_void};
use std::io;
use std::os::windows::io::AsRawHandle;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Mutex, PoisonError};

use detours_sys2::{
    DetourAttach, DetourDetach, DetourTransactionAbort, DetourTransactionBegin,
    DetourTransactionCommitEx, DetourUpdateThread,
};
use windows_sys::Win32::Foundation::{ERROR_INVALID_BLOCK, HANDLE, HMODULE};
use windows_sys::Win32::System::LibraryLoader::GetProcAddress;
use windows_sys::Win32::System::Memory::{HeapLock, HeapUnlock};
use windows_sys::Win32::System::Threading::{ResumeThread, SuspendThread};

use crate::threads;

unsafe extern "C" {
    /// The heap of the C library, where Detours allocates.
    safe fn _get_heap_handle() -> HANDLE;
}

/// Detours refuses a second transaction, where it should wait.
static TURN: Mutex<()> = Mutex::new(());

/// An export of a module, and what its calls go to instead.
#[derive(Clone, Copy)]
pub struct Hook {
    /// The export's name.
    pub name: &'static CStr,
    /// The function that takes its calls.
    pub detour: usize,
    /// Is given an address at which the unhooked function can be called.
    pub original: &'static AtomicPtr<c_void>,
}

/// Why nothing was changed.
#[derive(Debug, thiserror::Error)]
#[error("{}{cause}", .hook.map(|name| name.to_string_lossy() + ": ").unwrap_or_default())]
pub struct HookError {
    hook: Option<&'static CStr>,
    cause: io::Error,
}

/// Hooks that are in place.
pub struct Attached(Vec<Hook>);

/// Attaches all of the hooks, or none.
///
/// # Safety
///
/// The module must stay loaded, and each detour must accept the calls of its export.
pub unsafe fn attach(module: HMODULE, hooks: &[Hook]) -> Result<Attached, HookError> {
    for hook in hooks {
        // SAFETY: The module is loaded, and the name ends with a NUL.
        let export = unsafe { GetProcAddress(module, hook.name.as_ptr().cast()) };
        let cause = || io::Error::other("there is no such export");
        let export = export.ok_or_else(|| HookError { hook: Some(hook.name), cause: cause() })?;
        hook.original.store(export as *mut c_void, Ordering::Release);
    }
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: The caller vouches for the detours.
    unsafe { transact(hooks, DetourAttach) }.map(|()| Attached(hooks.into()))
}

impl Attached {
    /// Gives the functions their own bytes back. It does not wait for another transaction, whose
    /// thread an exit may have ended.
    pub fn detach(self) -> Result<(), HookError> {
        let cause = || io::Error::other("another thread is changing hooks");
        let _turn = TURN.try_lock().map_err(|_| HookError { hook: None, cause: cause() })?;
        // SAFETY: These are the hooks that were attached.
        unsafe { transact(&self.0, DetourDetach) }
    }
}

type Change = unsafe extern "system" fn(*mut *mut c_void, *mut c_void) -> i32;

unsafe fn transact(hooks: &[Hook], change: Change) -> Result<(), HookError> {
    let check = |code: i32, hook: Option<&Hook>| {
        let cause = match code.cast_unsigned() {
            0 => return Ok(()),
            ERROR_INVALID_BLOCK => io::Error::other("its first instructions cannot be moved"),
            _ => io::Error::from_raw_os_error(code),
        };
        Err(HookError { hook: hook.map(|hook| hook.name), cause })
    };
    let mut others =
        threads::of_process(std::process::id()).map_err(|cause| HookError { hook: None, cause })?;

    // SAFETY: Each pointer is to a static, and no other thread runs while the code is rewritten.
    // None of them is stopped inside the heap that Detours uses, and we allocate nothing meanwhile.
    unsafe {
        check(DetourTransactionBegin(), None)?;
        let queue = |hook| check(change(Hook::place(hook), hook.detour as _), Some(hook));
        hooks.iter().try_for_each(queue).inspect_err(|_| _ = DetourTransactionAbort())?;

        HeapLock(_get_heap_handle());
        // A thread that is ending cannot be suspended, and would fail the transaction.
        others.retain(|thread| SuspendThread(thread.as_raw_handle()) != u32::MAX);
        others.iter().for_each(|thread| _ = DetourUpdateThread(thread.as_raw_handle()));
        let mut failed = std::ptr::null_mut();
        let code = DetourTransactionCommitEx(&mut failed);
        others.iter().for_each(|thread| _ = ResumeThread(thread.as_raw_handle()));
        HeapUnlock(_get_heap_handle());
        check(code, hooks.iter().find(|hook| hook.place() == failed))
    }
}

impl Hook {
    fn place(&self) -> *mut *mut c_void {
        self.original.as_ptr()
    }
}
