//! Writes a recording. No failure here may hurt the recorded program, so every file is grown in a
//! way that gives an error, where a full disk or a size limit would otherwise give a signal.

mod budget;
mod chunks;
mod events;
mod files;
mod own_file;
mod past;
mod private;
mod ring;
mod size_limit;

pub use budget::Budget;
pub use chunks::{ChunkStore, Digest};
pub use events::{EventLog, GraphSlots, LaunchSlot, NewPages, OperatorSlot};
pub use files::{create_recording_folder, module_path, store_module};
pub use own_file::OwnFile;
pub use private::create_private_folder;
pub use size_limit::check_size_limit;
