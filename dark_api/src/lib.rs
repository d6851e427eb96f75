//! Describes and validates the CUDA driver's undocumented export tables, which the CUDA runtime
//! asks for through `cuGetExportTable`. No GPU is needed.
//!
//! ```no_run
//! let driver = dark_api::Driver::system()?;
//! for table in dark_api::KNOWN_TABLES {
//!     let report = driver.validate(table.uuid)?;
//!     println!("{}: {:?} words, sound: {}", table.name, report.words, report.is_sound());
//! }
//! # Ok::<(), dark_api::DriverError>(())
//! ```
//!
//! To check a table of your own driver, pass its address to [`validate`].

mod driver;
mod memory;
mod problem;
mod registry;
mod uuid;
mod validate;

pub use driver::{DRIVER_NAME, Device, Driver, DriverError};
pub use problem::Problem;
pub use registry::{KNOWN_TABLES, Slot, Table};
pub use uuid::{ParseUuidError, Uuid};
pub use validate::{LengthSource, Report, validate};
