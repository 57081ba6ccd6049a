//! A planned change of one file: its diff, and the writing of it.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use diffy::{DiffOptions, PatchFormatter};
use nix::errno::Errno;
use nix::unistd::{AccessFlags, access};

use super::error::Error;
use super::record::{Record, Store};
use super::swap;

/// A file's text before and after. `None` means that there is no file.
pub struct Change {
    pub(super) path: PathBuf,
    pub(super) before: Option<String>,
    pub(super) after: Option<String>,
    /// Whether the file is a project's, and so not for this user alone.
    pub(super) is_shared: bool,
    pub(super) kind: ChangeKind,
}

pub(super) enum ChangeKind {
    Install {
        store: Store,
        record: Record,
    },
    Uninstall {
        /// Uninstalling goes ahead without a data directory.
        store: Option<Store>,
        folders_made: usize,
    },
}

impl Change {
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.before == self.after
    }

    /// The change as a unified diff.
    #[must_use]
    pub fn diff(&self) -> String {
        let path = self.path.to_string_lossy();
        let [(old_name, old), (new_name, new)] =
            [&self.before, &self.after].map(|text| match text {
                Some(text) => (&*path, text.as_str()),
                None => ("/dev/null", ""),
            });
        let hunks = DiffOptions::new()
            .set_original_filename(old_name.to_owned())
            .set_modified_filename(new_name.to_owned())
            .create_patch(old, new);
        let formatter = PatchFormatter::new().suppress_blank_empty(false);
        formatter.fmt_patch(&hunks).to_string()
    }

    /// Makes the change, and returns where the old file was copied to. The record is written
    /// first and deleted last, so that being killed between two steps loses nothing.
    pub fn apply(&self) -> Result<Option<PathBuf>, Error> {
        self.check_writable()?;
        match &self.kind {
            ChangeKind::Install { store, record } => {
                let backup = self.back_up(store)?;
                store.save(record)?;
                self.write()?;
                Ok(backup)
            }
            ChangeKind::Uninstall {
                store,
                folders_made,
            } => {
                let backup = match store {
                    // A data directory that cannot be written must not keep Maestro installed.
                    Some(store) => self.back_up(store).unwrap_or(None),
                    None => None,
                };
                self.write()?;
                if let Some(store) = store {
                    store.delete_record();
                }
                for folder in self.path.ancestors().skip(1).take(*folders_made) {
                    // This fails, as it should, for a folder that has been put to use since.
                    let _ = fs::remove_dir(folder);
                }
                Ok(backup)
            }
        }
    }

    fn back_up(&self, store: &Store) -> Result<Option<PathBuf>, Error> {
        match &self.before {
            Some(text) => Ok(Some(store.back_up(text)?)),
            None => Ok(None),
        }
    }

    /// Renaming over a file needs no right to write it, so that right is asked for here.
    fn check_writable(&self) -> Result<(), Error> {
        let Ok(file) = fs::metadata(&self.path) else {
            return Ok(());
        };
        if file.permissions().readonly() {
            return Err(Error::ReadOnly);
        }
        if access(&self.path, AccessFlags::W_OK) == Err(Errno::EACCES) {
            return Err(Error::NotOwned);
        }
        Ok(())
    }

    fn write(&self) -> Result<(), Error> {
        let before = self.before.as_deref();
        let was_unchanged = match &self.after {
            Some(after) => self.replace(before, after),
            None => swap::remove_if_unchanged(&self.path, before),
        };
        if was_unchanged.map_err(Error::writing)? {
            Ok(())
        } else {
            Err(Error::Busy)
        }
    }

    fn replace(&self, before: Option<&str>, after: &str) -> io::Result<bool> {
        let (dir_mode, file_mode) = if self.is_shared {
            (0o777, 0o666)
        } else {
            (0o700, 0o600)
        };
        if let Some(dir) = self.path.parent() {
            DirBuilder::new()
                .recursive(true)
                .mode(dir_mode)
                .create(dir)?;
        }
        swap::replace_if_unchanged(&self.path, before, after, file_mode)
    }
}
