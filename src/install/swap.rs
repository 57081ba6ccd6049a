//! Replacing a file that a running agent may rewrite at any moment.
//!
//! Comparing first is not enough, since the agent's write can land between that and the rename.
//! So the two files trade names, and the one that comes out is compared.

use std::path::Path;
use std::{fs, io};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use super::read::MAX_FILE_BYTES;
use crate::files;

/// Whether the file at `path` has this text. `None` stands for no file.
fn holds(path: &Path, text: Option<&str>) -> io::Result<bool> {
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
        Ok(()) if before.is_some() && !holds(&temp, before).unwrap_or(false) => {
            // It is the agent's file now, and must outlive a failure to put it back.
            put_back(&temp.keep()?, &target, after)?;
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

/// Deletes the file at `path` if it still holds `before`. Returns whether it did.
pub fn remove_if_unchanged(path: &Path, before: Option<&str>) -> io::Result<bool> {
    if !holds(path, before)? {
        return Ok(false);
    }
    let aside = path.with_file_name(format!("{}{}", files::TEMP_PREFIX, uuid::Uuid::new_v4()));
    fs::rename(path, &aside)?;
    let is_unchanged = holds(&aside, before).unwrap_or(false);
    // A file that the agent has made meanwhile is its last write.
    if is_unchanged || path.exists() {
        fs::remove_file(aside)?;
    } else {
        fs::rename(aside, path)?;
    }
    Ok(is_unchanged)
}

/// Returns the agent's file, which is at `temp`, to `target`.
fn put_back(temp: &Path, target: &Path, ours: &str) -> io::Result<()> {
    renameat_with(CWD, temp, CWD, target, RenameFlags::EXCHANGE)?;
    if holds(temp, Some(ours))? {
        fs::remove_file(temp)
    } else {
        // The agent has written once more meanwhile, and its last write counts.
        fs::rename(temp, target)
    }
}
