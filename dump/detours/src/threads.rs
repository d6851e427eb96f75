//! The threads of a process.

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};

use windows_sys::Win32::Foundation::INVALID_HANDLE_VALUE;
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, TH32CS_SNAPTHREAD, THREADENTRY32, Thread32First, Thread32Next,
};
use windows_sys::Win32::System::Threading::{
    GetCurrentThreadId, OpenThread, ResumeThread, THREAD_GET_CONTEXT, THREAD_SET_CONTEXT,
    THREAD_SUSPEND_RESUME,
};

/// Opens each thread of a process, except the calling one and any that has just ended.
pub(crate) fn of_process(id: u32) -> io::Result<Vec<OwnedHandle>> {
    const ACCESS: u32 = THREAD_SUSPEND_RESUME | THREAD_GET_CONTEXT | THREAD_SET_CONTEXT;
    let mut threads = Vec::new();
    let mut entry =
        THREADENTRY32 { dwSize: size_of::<THREADENTRY32>() as u32, ..Default::default() };
    // SAFETY: The calls write only to `entry`, and each handle is new and is checked.
    unsafe {
        let list = match CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0) {
            INVALID_HANDLE_VALUE => return Err(io::Error::last_os_error()),
            list => OwnedHandle::from_raw_handle(list),
        };
        let mut is_filled = Thread32First(list.as_raw_handle(), &mut entry);
        while is_filled != 0 {
            if entry.th32OwnerProcessID == id && entry.th32ThreadID != GetCurrentThreadId() {
                let thread = OpenThread(ACCESS, 0, entry.th32ThreadID);
                threads.extend((!thread.is_null()).then(|| OwnedHandle::from_raw_handle(thread)));
            }
            is_filled = Thread32Next(list.as_raw_handle(), &mut entry);
        }
    }
    Ok(threads)
}

/// Starts a process that was created suspended.
pub fn resume(process: &std::process::Child) -> io::Result<()> {
    // SAFETY: The handles are open.
    let resume = |thread: &OwnedHandle| unsafe { ResumeThread(thread.as_raw_handle()) } != u32::MAX;
    match of_process(process.id())?.iter().filter(|thread| resume(thread)).count() {
        0 => Err(io::Error::other("its first thread cannot be started")),
        _ => Ok(()),
    }
}
