//! Writes a recording. No failure here may hurt the recorded program, so every file is grown in a
//! way that gives an error, where a full disk or a size limit would otherwise give a signal.

mod chunks;
mod events;
mod files;

pub use chunks::ChunkStore;
pub use events::{EventLog, LaunchSlot};
pub use files::{
    create_private_folder, create_recording_folder, module_path, store_module, write_within_limit,
};
