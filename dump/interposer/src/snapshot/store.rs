//! The chunk files, within `--max-size`.

use fatbin_recording::settings::Buffers;
use fatbin_recording::write::ChunkStore;

use crate::session::{Session, lock};

#[derive(Default)]
pub struct Store {
    chunks: Option<ChunkStore>,
    /// Why no more is stored.
    stop: Option<String>,
}

impl Store {
    /// Fails, with the cause, once no more can be stored.
    pub fn check_room(session: &Session) -> Result<(), String> {
        let events = session.state().recorder.size();
        let mut store = lock(&session.store);
        if store.stop.is_none()
            && events + store.chunks.as_ref().map_or(0, ChunkStore::size)
                >= session.settings.max_size
        {
            store.stop_for(
                session,
                format!(
                    "the recording has reached --max-size ({} bytes)",
                    session.settings.max_size
                ),
            );
        }
        store.stop.clone().map_or(Ok(()), Err)
    }

    pub fn add(&mut self, session: &Session, hash: [u8; 32], bytes: &[u8]) -> Result<u64, String> {
        if let Some(cause) = &self.stop {
            return Err(cause.clone());
        }
        let folder = session.folder.as_deref().ok_or("there is no recording")?;
        let chunks = match &mut self.chunks {
            Some(chunks) => Ok(chunks),
            none => ChunkStore::create(folder, session.settings.buffers == Buffers::Full)
                .map(|new| none.insert(new)),
        };
        let added = chunks.and_then(|chunks| chunks.add(hash, bytes));
        added.map_err(|error| self.stop_for(session, format!("memory cannot be stored: {error}")))
    }

    fn stop_for(&mut self, session: &Session, cause: String) -> String {
        session.warn(format!("buffers stop here, and arguments go on: {cause}"));
        self.stop.insert(cause).clone()
    }
}
