//! Reads this process's memory through the kernel, so that a bad address is never a fault.

pub(crate) use platform::Memory;

#[cfg(unix)]
mod platform {
    use std::io::{self, PipeReader, PipeWriter, Read};
    use std::ops::Range;
    use std::os::fd::AsRawFd;

    pub(crate) struct Memory {
        code: Vec<Range<usize>>,
        pipe: (PipeReader, PipeWriter),
    }

    impl Memory {
        pub(crate) fn new() -> io::Result<Self> {
            let maps = std::fs::read("/proc/self/maps").map_err(|error| {
                io::Error::new(error.kind(), format!("/proc/self/maps: {error}"))
            })?;
            let executable = |line: &str| {
                let (start, rest) = line.split_once('-')?;
                let (end, permissions) = rest.split_once(' ')?;
                let hex = |text| usize::from_str_radix(text, 16).ok();
                (permissions.get(2..3)? == "x").then_some(hex(start)?..hex(end)?)
            };
            let code = String::from_utf8_lossy(&maps).lines().filter_map(executable).collect();
            Ok(Self { code, pipe: io::pipe()? })
        }

        pub(crate) fn read(&self, address: usize) -> Option<usize> {
            let mut word = [0; size_of::<usize>()];
            // SAFETY: The kernel checks the address, and fails the call if it cannot be read.
            let written = unsafe { libc::write(self.pipe.1.as_raw_fd(), address as _, word.len()) };
            let written = usize::try_from(written).ok()?;
            (&self.pipe.0).read_exact(&mut word[..written]).ok()?;
            (written == word.len()).then(|| usize::from_ne_bytes(word))
        }

        pub(crate) fn is_executable(&self, address: usize) -> bool {
            self.code.iter().any(|range| range.contains(&address))
        }
    }
}

#[cfg(windows)]
mod platform {
    use windows_sys::Win32::System::Diagnostics::Debug::ReadProcessMemory;
    use windows_sys::Win32::System::Memory::{self as win, MEMORY_BASIC_INFORMATION, VirtualQuery};
    use windows_sys::Win32::System::Threading::GetCurrentProcess;

    pub(crate) struct Memory;

    impl Memory {
        pub(crate) fn new() -> std::io::Result<Self> {
            Ok(Self)
        }

        pub(crate) fn read(&self, address: usize) -> Option<usize> {
            let mut word = 0_usize;
            let (to, size) = ((&raw mut word).cast(), size_of::<usize>());
            // SAFETY: The system checks the address, and writes at most one word to `word`.
            let is_read = unsafe {
                ReadProcessMemory(GetCurrentProcess(), address as _, to, size, std::ptr::null_mut())
            };
            // Wine reads even what is only reserved.
            (is_read != 0 && protection(address) != win::PAGE_NOACCESS).then_some(word)
        }

        pub(crate) fn is_executable(&self, address: usize) -> bool {
            const EXECUTE: u32 = win::PAGE_EXECUTE
                | win::PAGE_EXECUTE_READ
                | win::PAGE_EXECUTE_READWRITE
                | win::PAGE_EXECUTE_WRITECOPY;
            protection(address) & EXECUTE != 0
        }
    }

    /// That of no access, if there is no memory.
    fn protection(address: usize) -> u32 {
        let mut region = MEMORY_BASIC_INFORMATION::default();
        // SAFETY: The call writes only to `region`.
        unsafe { VirtualQuery(address as _, &mut region, size_of_val(&region)) };
        if region.State == win::MEM_COMMIT { region.Protect } else { win::PAGE_NOACCESS }
    }
}
