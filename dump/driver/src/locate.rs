//! Finds the real driver where the loader would, had it not been steered to the interposer.

use std::path::{Path, PathBuf};

use dark_api::DRIVER_NAME;
use libloading::Library;

use crate::Api;

/// A symbol that only the interposer exports, so that no copy of it is taken for a driver.
pub const INTERPOSER_MARK: &str = "fatbin_dump_interposer";

/// Opens the driver at `path`, or else the one that this program would load.
pub fn open_real_driver(path: Option<&Path>) -> Result<(Api, PathBuf), String> {
    if let Some(path) = path {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
        return open(&path).map(|api| (api, path));
    }
    let present = platform::candidates().into_iter().filter(|path| path.is_file());
    // Like the loader, pass over a file for another kind of machine.
    let mut opened = present.filter_map(|path| Some((open(&path).ok()?, path)));
    opened.next().ok_or_else(|| {
        format!("no CUDA driver found (looked for {DRIVER_NAME}); pass --driver PATH")
    })
}

fn open(path: &Path) -> Result<Api, String> {
    // SAFETY: A driver's initialisers are meant to run in any process.
    let library = unsafe { Library::new(path) }.map_err(|error| {
        let cause = std::error::Error::source(&error).map_or(error.to_string(), |s| s.to_string());
        let prefix = format!("{}: ", path.display());
        format!("cannot load the driver {prefix}{}", cause.trim_start_matches(&prefix))
    })?;
    let api = Api::new(library);
    if api.address(INTERPOSER_MARK).is_some() {
        Err(format!("{} is the interposer, not a driver", path.display()))
    } else if api.address("cuInit").is_none() {
        Err(format!("{} is not a CUDA driver: it does not export cuInit", path.display()))
    } else {
        Ok(api)
    }
}

#[cfg(windows)]
mod platform {
    use std::ffi::OsString;
    use std::os::windows::ffi::OsStringExt;
    use std::path::PathBuf;

    use windows_sys::Win32::System::SystemInformation::GetSystemDirectoryW;

    /// The runtime looks only in System32.
    pub fn candidates() -> Vec<PathBuf> {
        let mut folder = [0; 1024];
        // SAFETY: The buffer has the length that is given.
        let length = unsafe { GetSystemDirectoryW(folder.as_mut_ptr(), folder.len() as u32) };
        let folder = OsString::from_wide(folder.get(..length as usize).unwrap_or_default());
        vec![PathBuf::from(folder).join(super::DRIVER_NAME)]
    }
}

#[cfg(unix)]
mod platform {
    use std::ffi::{CStr, OsStr, c_char, c_uint};
    use std::os::unix::ffi::OsStrExt;
    use std::path::PathBuf;

    use super::DRIVER_NAME;

    /// glibc's order: the program's own paths and `LD_LIBRARY_PATH`, the cache, the system's folders.
    /// Containers and WSL put their drivers in the cache, and compat folders are on the path.
    pub fn candidates() -> Vec<PathBuf> {
        let mut folders = search_path();
        let from_user = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let is_default = |folder: &PathBuf| {
            let is_system = ["/lib", "/lib64", "/usr/lib", "/usr/lib64"]
                .iter()
                .any(|root| folder.starts_with(root));
            is_system && !std::env::split_paths(&from_user).any(|given| given == *folder)
        };
        let defaults =
            folders.split_off(folders.iter().rposition(|f| !is_default(f)).map_or(0, |i| i + 1));
        let cache = std::fs::read("/etc/ld.so.cache").unwrap_or_default();
        let files = |folders: &[PathBuf], name| {
            folders.iter().map(|folder| folder.join(name)).collect::<Vec<_>>()
        };
        [
            files(&folders, DRIVER_NAME),
            cached(&cache),
            files(&defaults, DRIVER_NAME),
            files(&folders, "libcuda.so"),
        ]
        .concat()
    }

    /// The folders that the loader searches for the main program, from `dlinfo`.
    fn search_path() -> Vec<PathBuf> {
        #[repr(C)]
        struct Folder {
            name: *const c_char,
            flags: c_uint,
        }
        // SAFETY: This is the protocol of dlinfo(3): ask for the size, prepare a buffer of that
        // size in the same way, and have it filled. Its head is a size and a count.
        unsafe {
            let program = libc::dlopen(std::ptr::null(), libc::RTLD_LAZY);
            let mut head = [0_usize; 4];
            if libc::dlinfo(program, libc::RTLD_DI_SERINFOSIZE, head.as_mut_ptr().cast()) != 0 {
                return Vec::new();
            }
            let mut buffer = vec![0_usize; head[0] / size_of::<usize>() + head.len()];
            buffer[..2].copy_from_slice(&head[..2]);
            if libc::dlinfo(program, libc::RTLD_DI_SERINFO, buffer.as_mut_ptr().cast()) != 0 {
                return Vec::new();
            }
            let count = head[1] as c_uint as usize;
            let folders =
                std::slice::from_raw_parts(buffer.as_ptr().add(2).cast::<Folder>(), count);
            folders
                .iter()
                .map(|folder| OsStr::from_bytes(CStr::from_ptr(folder.name).to_bytes()).into())
                .collect()
        }
    }

    /// The driver's entries in `ld.so.cache`: a 48-byte head, then 24-byte entries that each hold
    /// the offsets of a name and of a path.
    fn cached(cache: &[u8]) -> Vec<PathBuf> {
        const MAGIC: &[u8] = b"glibc-ld.so.cache1.1";
        // Before glibc 2.32, an older table comes first.
        let start = cache.windows(MAGIC.len()).position(|window| window == MAGIC);
        let cache = &cache[start.unwrap_or(cache.len())..];
        let number =
            |at: usize| Some(u32::from_ne_bytes(*cache.get(at..)?.first_chunk()?) as usize);
        let string =
            |at| Some(CStr::from_bytes_until_nul(cache.get(number(at)?..)?).ok()?.to_bytes());
        let entries = (48..cache.len()).step_by(24).take(number(MAGIC.len()).unwrap_or(0));
        let drivers = entries.filter(|at| string(at + 4) == Some(DRIVER_NAME.as_bytes()));
        drivers.filter_map(|at| Some(OsStr::from_bytes(string(at + 8)?).into())).collect()
    }

    #[test]
    fn the_cache_that_ldconfig_writes_gives_the_driver() {
        let folder = tempfile::tempdir().unwrap();
        let (driver, cache) = (folder.path().join(DRIVER_NAME), folder.path().join("cache"));
        std::fs::copy(fatbin_fixtures::test_driver(), &driver).unwrap();
        for format in ["new", "compat"] {
            let mut ldconfig = std::process::Command::new("/sbin/ldconfig");
            ldconfig
                .args(["-X", "-i", "-f", "/dev/null", "-c", format, "-C"])
                .args([&cache, folder.path()]);
            fatbin_fixtures::run(&mut ldconfig).success();
            assert!(cached(&std::fs::read(&cache).unwrap()).contains(&driver), "{format}");
        }
    }
}
