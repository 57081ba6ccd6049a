//! Deleting old requests, which frees their keys.

use std::cmp::Reverse;
use std::fs;
use std::path::Path;
use std::time::Duration;

use super::{Error, Id, Store};
use crate::files;

const MAX_AGE: Duration = Duration::from_hours(7 * 24);
const MAX_FINISHED: usize = 200;

impl Store {
    /// The caller holds the `create` lock.
    pub(super) fn prune(&self) -> Result<(), Error> {
        for id in self.ids("prune")? {
            self.finish_delete(id)?;
        }
        let receipts = self.receipts()?.flatten();
        let mut finished: Vec<_> = receipts
            .filter_map(|receipt| Some((receipt.terminal?.completed_at, receipt.request_id)))
            .collect();
        finished.sort_unstable_by_key(|request| Reverse(*request));
        for (rank, (completed_at, id)) in finished.into_iter().enumerate() {
            let age = Duration::try_from(completed_at.age()).unwrap_or_default();
            if rank >= MAX_FINISHED || age > MAX_AGE {
                self.delete(id)?;
            }
        }
        files::prune_temp_files(&self.dir);
        Ok(())
    }

    /// The rename comes first: a key that has lost its receipt would pass for an interrupted send.
    fn delete(&self, id: Id) -> Result<(), Error> {
        let _lock = self.lock(&id.to_string())?;
        let path = self.path(id, "json");
        fs::rename(&path, self.path(id, "prune")).map_err(Error::at(&path))?;
        self.finish_delete(id)
    }

    /// Deletes the files of a request whose receipt has been renamed to `ID.prune`.
    fn finish_delete(&self, id: Id) -> Result<(), Error> {
        let renamed = self.path(id, "prune");
        let Ok(Some(receipt)) = self.read_file(&renamed) else {
            return Ok(());
        };
        let key = &receipt.client_request_id;
        if matches!(self.indexed(key), Ok(Some(first)) if first.request_id == id) {
            remove(&self.index_path(key))?;
        }
        remove(&self.path(id, "out"))?;
        remove(&self.lock_path(&id.to_string()))?;
        remove(&renamed)
    }
}

fn remove(path: &Path) -> Result<(), Error> {
    let removed = files::if_present(fs::remove_file(path));
    removed.map(drop).map_err(Error::at(path))
}
