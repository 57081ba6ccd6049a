//! Replacing a file that a running agent may rewrite at any moment.
//!
//! Comparing first is not enough, since the agent's write can land between that and the rename.
//! So the two files trade names, and the one that comes out is compared.

use std::io;
use std::path::Path;

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use super::read::MAX_FILE_BYTES;
use crate::files;

/// Whether the file at `path` has this text. `None` stands for no file.
pub fn holds(path: &Path, text: Option<&str>) -> io::Result<bool> {
    let now = files::if_present(files::read(path, MAX_FILE_BYTES))?;
    Ok(now.as_deref() == text.map(str::as_bytes))
}

/// Writes `after` as [`files::replace`] does, if the file still holds `before`. Returns whether it did.
pub fn replace_if_unchanged(
    path: &Path,
    before: Option<&str>,
    after: &str,
    new_mode: u32,
) -> io::Result<bool> {
    let (temp, target) = files::stage_replacement(path, after.as_bytes(), new_mode)?;
    if !holds(&target, before)? {
        return Ok(false);
    }
    let flags = match before {
        Some(_) => RenameFlags::EXCHANGE,
        None => RenameFlags::NOREPLACE,
    };
    match renameat_with(CWD, &*temp, CWD, &target, flags) {
        Ok(()) if before.is_some() && !holds(&temp, before)? => {
            put_back(&temp, &target, after)?;
            return Ok(false);
        }
        Ok(()) => {}
        Err(Errno::EXIST | Errno::NOENT) => return Ok(false),
        // NFS and some shared folders can only rename.
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => temp.persist(&target)?,
        Err(error) => return Err(error.into()),
    }
    files::sync_parent(&target)?;
    Ok(true)
}

/// Returns the agent's file, which is at `temp`, to `target`.
fn put_back(temp: &Path, target: &Path, ours: &str) -> io::Result<()> {
    renameat_with(CWD, temp, CWD, target, RenameFlags::EXCHANGE)?;
    if !holds(temp, Some(ours))? {
        // The agent has written once more meanwhile, and its last write counts.
        std::fs::rename(temp, target)?;
    }
    Ok(())
}
