//! Opens a CUDA driver.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::{Path, PathBuf};

use libloading::Library;

use crate::{Report, Uuid};

/// The name under which the system's loader finds the driver.
pub const DRIVER_NAME: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

const CUDA_ERROR_STUB_LIBRARY: c_int = 34;
const CUDA_ERROR_NO_DEVICE: c_int = 100;
const CAPABILITY_ATTRIBUTES: [c_int; 2] = [75, 76];

/// A loaded driver. It is never unloaded, since a driver leaves threads and exit handlers behind.
#[derive(Debug, Clone)]
pub struct Driver {
    library: &'static Library,
    path: PathBuf,
    version: u32,
}

/// A GPU that a [`Driver`] sees.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Device {
    /// Its product name.
    pub name: String,
    /// Its compute capability, major first.
    pub capability: (u8, u8),
}

/// Why a driver could not be opened or asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DriverError {
    /// The system's loader finds no driver.
    #[error("no CUDA driver found (looked for {DRIVER_NAME})")]
    NotInstalled,
    /// The file that was named does not exist.
    #[error("{}: there is no such file", .0.display())]
    NoSuchFile(PathBuf),
    /// The system's loader refuses the file.
    #[error("{} is not a library that can be loaded: {cause}", path.display())]
    #[non_exhaustive]
    NotLoadable {
        /// The file, as it was named.
        path: PathBuf,
        /// The loader's message.
        cause: String,
    },
    /// The library lacks a function that every driver has.
    #[error("{} is not a CUDA driver: it does not export {function}", path.display())]
    #[non_exhaustive]
    NotADriver {
        /// The file, as it was named.
        path: PathBuf,
        /// The function's name.
        function: &'static str,
    },
    /// The library is the toolkit's stub.
    #[error("{} is the toolkit's stub library, which is only for linking", .0.display())]
    Stub(PathBuf),
    /// A call into the driver failed.
    #[error("{}: {function} failed with error {code}", path.display())]
    #[non_exhaustive]
    Call {
        /// The file, as it was named.
        path: PathBuf,
        /// The function's name.
        function: &'static str,
        /// The `CUresult`.
        code: i32,
    },
    /// The process's memory map cannot be read.
    #[error("cannot check tables: {0}")]
    Memory(#[from] std::io::Error),
}

/// Calls a driver function by name. The arguments' types are those of its C prototype.
macro_rules! call {
    ($driver:expr, $name:ident($($argument:expr => $type:ty),*)) => {{
        let (path, function) = (&$driver.path, stringify!($name));
        // SAFETY: The driver API fixes this function's prototype, and each pointer is to a local.
        match unsafe {
            let symbol = $driver.library.get::<unsafe extern "C" fn($($type),*) -> c_int>(function);
            symbol.map(|symbol| symbol($($argument),*))
        } {
            Ok(0) => Ok(()),
            Ok(CUDA_ERROR_STUB_LIBRARY) => Err(DriverError::Stub(path.clone())),
            Ok(code) => Err(DriverError::Call { path: path.clone(), function, code }),
            Err(_) => Err(DriverError::NotADriver { path: path.clone(), function }),
        }
    }};
}

impl Driver {
    /// Opens the driver that a program would load.
    pub fn system() -> Result<Self, DriverError> {
        match Self::load(Path::new(DRIVER_NAME), Path::new(DRIVER_NAME)) {
            Err(DriverError::NotLoadable { cause, .. }) if is_absence(&cause) => {
                Err(DriverError::NotInstalled)
            }
            outcome => outcome,
        }
    }

    /// Opens the driver in this file.
    ///
    /// # Safety
    ///
    /// This runs the file's code, and calls its exports as the driver API declares them.
    pub unsafe fn open(path: impl AsRef<Path>) -> Result<Self, DriverError> {
        let path = path.as_ref();
        // The loader would search for a bare name, and might find another file.
        match std::path::absolute(path) {
            Ok(absolute) if absolute.exists() => Self::load(&absolute, path),
            _ => Err(DriverError::NoSuchFile(path.into())),
        }
    }

    fn load(file: &Path, path: &Path) -> Result<Self, DriverError> {
        // SAFETY: A driver's initialisers are meant to run in any process.
        let library = unsafe { Library::new(file) }.map_err(|error| {
            let cause =
                std::error::Error::source(&error).map_or(error.to_string(), |s| s.to_string());
            let cause = cause.trim_start_matches(&format!("{}: ", file.display())).into();
            DriverError::NotLoadable { path: path.into(), cause }
        })?;
        let mut driver = Self { library: Box::leak(library.into()), path: path.into(), version: 0 };
        let mut version = 0;
        call!(driver, cuDriverGetVersion(&mut version => *mut u32))?;
        driver.version = version;
        Ok(driver)
    }

    /// The newest CUDA version that it supports: 13020 is 13.2.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// The address of a table. `None` if the driver refuses the UUID.
    pub fn export_table(&self, uuid: Uuid) -> Option<*const c_void> {
        let mut table = std::ptr::null();
        let outcome =
            call!(self, cuGetExportTable(&mut table => *mut *const c_void, &uuid => *const Uuid));
        outcome.ok().map(|()| table).filter(|table| !table.is_null())
    }

    /// Asks for a table and [validates](crate::validate) it.
    pub fn validate(&self, uuid: Uuid) -> Result<Report, DriverError> {
        Ok(crate::validate(uuid, self.export_table(uuid).unwrap_or_default(), Some(self.version))?)
    }

    /// Initialises the driver and lists its GPUs, which may be none.
    pub fn devices(&self) -> Result<Vec<Device>, DriverError> {
        match call!(self, cuInit(0 => u32)) {
            Err(DriverError::Call { code: CUDA_ERROR_NO_DEVICE, .. }) => return Ok(Vec::new()),
            outcome => outcome?,
        }
        let mut count = 0;
        call!(self, cuDeviceGetCount(&mut count => *mut c_int))?;
        (0..count).map(|ordinal| self.device(ordinal)).collect()
    }

    fn device(&self, ordinal: c_int) -> Result<Device, DriverError> {
        let (mut device, mut name, mut capability) = (0, [0_u8; 256], [0; 2]);
        call!(self, cuDeviceGet(&mut device => *mut c_int, ordinal => c_int))?;
        call!(self, cuDeviceGetName(name.as_mut_ptr().cast() => *mut c_char, 255 => c_int, device => c_int))?;
        for (value, attribute) in capability.iter_mut().zip(CAPABILITY_ATTRIBUTES) {
            call!(self, cuDeviceGetAttribute(value => *mut c_int, attribute => c_int, device => c_int))?;
        }
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into();
        Ok(Device { name, capability: (capability[0] as u8, capability[1] as u8) })
    }
}

/// The loader gives only text. On Windows, 126 is `ERROR_MOD_NOT_FOUND`.
fn is_absence(cause: &str) -> bool {
    cause.starts_with("cannot open shared object file") || cause.ends_with("(os error 126)")
}
