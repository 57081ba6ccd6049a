//! A planned change of one file: its diff, and the writing of it.

use std::fs;
use std::path::PathBuf;

use nix::errno::Errno;
use nix::unistd::{AccessFlags, access};
use similar::TextDiff;

use super::MAX_FILE_BYTES;
use super::error::Fault;
use super::record::{Record, Store};
use crate::files;

/// A file's text before and after. None is no file.
pub struct Change {
    path: PathBuf,
    before: Option<String>,
    after: Option<String>,
    books: Books,
}

/// What is written down around the change.
enum Books {
    Open(Store, Record),
    /// Uninstalling goes ahead without a data directory.
    Close {
        store: Option<Store>,
        folders_made: usize,
    },
}

impl Change {
    pub(super) fn install(
        path: PathBuf,
        before: Option<String>,
        after: String,
        store: Store,
        record: Record,
    ) -> Self {
        Self {
            path,
            before,
            after: Some(after),
            books: Books::Open(store, record),
        }
    }

    pub(super) fn uninstall(
        path: PathBuf,
        before: String,
        after: Option<String>,
        store: Option<Store>,
        folders_made: usize,
    ) -> Self {
        Self {
            path,
            before: Some(before),
            after,
            books: Books::Close {
                store,
                folders_made,
            },
        }
    }

    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.before == self.after
    }

    /// The change as a unified diff.
    #[must_use]
    pub fn diff(&self) -> String {
        let path = self.path.to_string_lossy();
        let [(old_name, old), (new_name, new)] = [&self.before, &self.after].map(|text| {
            text.as_deref()
                .map_or(("/dev/null", ""), |text| (&*path, text))
        });
        TextDiff::from_lines(old, new)
            .unified_diff()
            .header(old_name, new_name)
            .to_string()
    }

    /// Makes the change, and returns where the old file was copied to. The record is written
    /// first and dropped last, so that being killed between two steps loses nothing.
    pub fn apply(&self) -> Result<Option<PathBuf>, Fault> {
        self.check_writable()?;
        let copy = |store: &Store| {
            self.before
                .as_ref()
                .map(|text| store.back_up(text))
                .transpose()
        };
        match &self.books {
            Books::Open(store, record) => {
                let backup = copy(store)?;
                store.save(record)?;
                self.write()?;
                Ok(backup)
            }
            Books::Close {
                store,
                folders_made,
            } => {
                let backup = store.as_ref().and_then(|store| copy(store).ok()?);
                self.write()?;
                store.iter().for_each(Store::forget);
                for folder in self.path.ancestors().skip(1).take(*folders_made) {
                    // This fails, as it should, for a folder that has been put to use since.
                    let _ = fs::remove_dir(folder);
                }
                Ok(backup)
            }
        }
    }

    /// Renaming over a file needs no right to write it, so that right is asked for here.
    fn check_writable(&self) -> Result<(), Fault> {
        let Ok(file) = fs::metadata(&self.path) else {
            return Ok(());
        };
        if file.permissions().readonly() {
            return Err(Fault::ReadOnly);
        }
        let is_denied = access(&self.path, AccessFlags::W_OK) == Err(Errno::EACCES);
        if is_denied {
            Err(Fault::NotOwned)
        } else {
            Ok(())
        }
    }

    fn write(&self) -> Result<(), Fault> {
        // A running host rewrites its own files, and the backup took time.
        let now = files::if_present(files::read(&self.path, MAX_FILE_BYTES))?;
        if now.as_deref() != self.before.as_deref().map(str::as_bytes) {
            return Err(Fault::Busy);
        }
        let Some(after) = &self.after else {
            return fs::remove_file(&self.path).map_err(Fault::writing);
        };
        self.path
            .parent()
            .map(files::create_private_dir)
            .transpose()
            .and_then(|_| files::replace(&self.path, after.as_bytes(), 0o600))
            .map_err(Fault::writing)
    }
}
