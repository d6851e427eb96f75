//! Linux.

use std::cell::Cell;
use std::ffi::{CStr, CString, OsStr};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::session::Session;

thread_local!(static THREAD_ID: Cell<u32> = const { Cell::new(0) });

#[inline]
pub fn thread_id() -> u32 {
    if THREAD_ID.get() == 0 {
        // SAFETY: The call takes no arguments.
        THREAD_ID.set(unsafe { libc::syscall(libc::SYS_gettid) } as u32);
    }
    THREAD_ID.get()
}

pub fn after_fork_in_child(handler: extern "C" fn()) {
    extern "C" fn forget_thread() {
        THREAD_ID.set(0);
    }
    for handler in [forget_thread, handler] {
        // SAFETY: The library is never unloaded, so the handlers stay.
        unsafe { libc::pthread_atfork(None, None, Some(handler)) };
    }
}

/// An exit leaves the other threads running to the end.
pub fn are_other_threads_gone() -> bool {
    false
}

pub fn hook_runtime(session: &Session) {
    session.warn("ignoring FATBIN_DUMP_RUNTIME_HOOKS, which is for Windows".into());
}

pub fn host_name() -> String {
    let mut name = [0_u8; 256];
    // SAFETY: The buffer is longer than the length that is given.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), 255) };
    CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into()
}

pub fn path(name: &CStr) -> PathBuf {
    OsStr::from_bytes(name.to_bytes()).into()
}

/// The export of this name in the library that holds `address`.
pub fn export_beside(address: usize, name: &str) -> Option<usize> {
    let name = CString::new(name).ok()?;
    // SAFETY: All zeros is a valid `Dl_info`, and a library that is loaded already runs no code.
    unsafe {
        let mut holder = std::mem::zeroed::<libc::Dl_info>();
        (libc::dladdr(address as _, &mut holder) != 0).then_some(())?;
        let library = libc::dlopen(holder.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        (!library.is_null()).then(|| libc::dlsym(library, name.as_ptr()).addr())
    }
}

pub fn write_stderr(text: &str) {
    use std::os::fd::FromRawFd;
    // SAFETY: The descriptor is only borrowed. `io::stderr` has a lock, which a fork could leave held.
    let mut stderr =
        std::mem::ManuallyDrop::new(unsafe { std::fs::File::from_raw_fd(libc::STDERR_FILENO) });
    // There is nowhere to report a failure.
    let _ = stderr.write_all(text.as_bytes());
}

/// Copies memory that may not be there.
pub fn read_memory(address: usize, to: &mut [u8]) -> bool {
    let local = libc::iovec { iov_base: to.as_mut_ptr().cast(), iov_len: to.len() };
    let remote = libc::iovec { iov_base: address as _, iov_len: to.len() };
    // SAFETY: The kernel writes only to `to`, and checks the other address itself.
    let copied = unsafe { libc::process_vm_readv(libc::getpid(), &local, 1, &remote, 1, 0) };
    if copied >= 0 || io::Error::last_os_error().raw_os_error() == Some(libc::EFAULT) {
        return copied == to.len() as isize;
    }
    // Sandboxes and emulators may lack that call.
    let memory = std::fs::File::open("/proc/self/mem");
    memory
        .and_then(|file| std::os::unix::fs::FileExt::read_exact_at(&file, to, address as u64))
        .is_ok()
}

/// Writes a word of memory that may be read-only, and leaves its protection as it was.
///
/// # Safety
///
/// Whoever reads the word must be able to use the new value.
pub unsafe fn overwrite(word: *mut usize, value: usize) -> io::Result<()> {
    let protection = protection(word as usize)?;
    // SAFETY: The page is mapped and only gains a permission, and the word is aligned.
    unsafe {
        let size = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let page = word.map_addr(|address| address - address % size).cast();
        if libc::mprotect(page, size, protection | libc::PROT_WRITE) != 0 {
            return Err(io::Error::last_os_error());
        }
        AtomicUsize::from_ptr(word).store(value, Ordering::Release);
        libc::mprotect(page, size, protection);
    }
    Ok(())
}

fn protection(address: usize) -> io::Result<i32> {
    let holder = |line: &str| {
        let mut fields = line.split([' ', '-']);
        let [start, end] =
            [fields.next()?, fields.next()?].map(|hex| usize::from_str_radix(hex, 16).ok());
        let letters =
            line.split(' ').nth(1).filter(|_| start <= Some(address) && Some(address) < end)?;
        let flags = [('r', libc::PROT_READ), ('w', libc::PROT_WRITE), ('x', libc::PROT_EXEC)];
        Some(flags.iter().filter(|flag| letters.contains(flag.0)).map(|flag| flag.1).sum())
    };
    let maps = std::fs::read("/proc/self/maps")?;
    String::from_utf8_lossy(&maps).lines().find_map(holder).ok_or(io::ErrorKind::NotFound.into())
}
