//! Bounded reads, atomic private writes, and locks.

#![allow(clippy::missing_errors_doc)] // Each function fails as the file system does.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt as _, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use fs2::FileExt;
use nix::libc;
use tempfile::{NamedTempFile, TempPath};

const PRIVATE_FILE: u32 = 0o600;
/// How the name of a file starts while it is being written.
pub const TEMP_PREFIX: &str = ".maestro-tmp-";

/// Whether a write must outlive a power cut. Both kinds outlive the death of the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    Cached,
    Synced,
}

/// Creates `dir` and any missing parents, for this user alone.
pub fn create_private_dir(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)
}

/// Opens a regular file for reading. A FIFO or a device is refused without blocking.
pub fn open_regular(path: &Path) -> io::Result<File> {
    open_with(path, 0)
}

/// Opens a regular file of this user's. A symlink or another's file is `InvalidInput`.
pub fn open_own(path: &Path) -> io::Result<File> {
    let refuse = |cause| Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
    match open_with(path, libc::O_NOFOLLOW) {
        Err(error) if error.raw_os_error() == Some(libc::ELOOP) => refuse("a symlink"),
        Ok(file) if file.metadata()?.uid() != nix::unistd::geteuid().as_raw() => {
            refuse("owned by another user")
        }
        other => other,
    }
}

fn open_with(path: &Path, flags: i32) -> io::Result<File> {
    let file = OpenOptions::new()
        .read(true)
        .custom_flags(libc::O_NONBLOCK | flags)
        .open(path)?;
    if file.metadata()?.is_file() {
        Ok(file)
    } else {
        Err(io::Error::new(
            io::ErrorKind::InvalidInput,
            "not a regular file",
        ))
    }
}

/// Adds `line`, which ends in a newline, to a private file. It is one `write` in append mode, so
/// that lines of different processes never mix. Returns whether the file was empty.
pub fn append_line(path: &Path, mut line: Vec<u8>) -> io::Result<bool> {
    let mut file = OpenOptions::new()
        .read(true)
        .append(true)
        .create(true)
        .mode(0o600)
        .open(path)?;
    let length = file.metadata()?.len();
    let mut last = *b"\n";
    if length > 0 {
        file.read_exact_at(&mut last, length - 1)?;
    }
    // A kill or a full disk may have cut the last line short.
    if last != *b"\n" {
        line.insert(0, b'\n');
    }
    file.write_all(&line)?;
    Ok(length == 0)
}

/// Reads `source` to its end, or fails with `FileTooLarge` past `limit` bytes.
pub fn read_limited(source: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    // Room for the usual file, which then takes one read.
    let mut bytes = Vec::with_capacity(4096);
    source
        .take(limit.saturating_add(1))
        .read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        let cause = format!("larger than the limit of {limit} bytes");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
    }
    Ok(bytes)
}

/// Reads a regular file of at most `limit` bytes.
pub fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    read_limited(open_regular(path)?, limit)
}

/// Reads a regular UTF-8 file of at most `limit` bytes, without its byte-order mark.
pub fn read_text(path: &Path, limit: u64) -> io::Result<String> {
    let text = String::from_utf8(read(path, limit)?).map_err(|_| {
        io::Error::new(
            io::ErrorKind::InvalidData,
            "not UTF-8 text: save it as UTF-8",
        )
    })?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Turns "not found" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Atomically writes one of our own files, for this user alone. Its directory must exist.
pub fn write_private(path: &Path, bytes: &[u8], durability: Durability) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let temp = write_temp(parent(&path)?, bytes, PRIVATE_FILE)?;
    if durability == Durability::Synced {
        temp.as_file().sync_all()?;
    }
    temp.persist(&path)?;
    if durability == Durability::Synced {
        sync_parent(&path)?;
    }
    Ok(())
}

/// Atomically writes somebody else's file, through a symlink, keeping its mode and owner.
/// A file that does not exist gets `new_mode`, less the umask.
pub fn replace(path: &Path, bytes: &[u8], new_mode: u32) -> io::Result<()> {
    let (temp, target) = stage_replacement(path, bytes, new_mode)?;
    temp.persist(&target)?;
    sync_parent(&target)
}

/// The first half of [`replace`]: the new file, on the disk, and the path that it is to take.
pub fn stage_replacement(
    path: &Path,
    bytes: &[u8],
    new_mode: u32,
) -> io::Result<(TempPath, PathBuf)> {
    let (temp, target) = if let Some(target) = if_present(fs::canonicalize(path))? {
        let old = fs::metadata(&target)?;
        let temp = write_temp(parent(&target)?, bytes, PRIVATE_FILE)?;
        // Only root may give a file away; for anyone else the file becomes their own.
        let _ = std::os::unix::fs::fchown(temp.as_file(), Some(old.uid()), Some(old.gid()));
        temp.as_file().set_permissions(old.permissions())?;
        (temp, target)
    } else if path.is_symlink() {
        return Err(io::Error::other("a symlink to a file that does not exist"));
    } else {
        let target = std::path::absolute(path)?;
        (write_temp(parent(&target)?, bytes, new_mode)?, target)
    };
    temp.as_file().sync_all()?;
    Ok((temp.into_temp_path(), target))
}

/// Makes the name `path` outlive a power cut.
pub fn sync_parent(path: &Path) -> io::Result<()> {
    File::open(parent(path)?)?.sync_all()
}

fn parent(path: &Path) -> io::Result<&Path> {
    Ok(path.parent().ok_or(io::ErrorKind::IsADirectory)?)
}

/// The first half of [`write_private`]. The file is deleted unless it is given its name.
#[cfg(feature = "gate")]
pub fn stage_private(dir: &Path, bytes: &[u8]) -> io::Result<TempPath> {
    write_temp(dir, bytes, PRIVATE_FILE).map(NamedTempFile::into_temp_path)
}

/// An empty temporary file in `dir`, by a name that [`prune_temp_files`] knows.
pub fn create_temp(dir: &Path, mode: u32) -> io::Result<NamedTempFile> {
    tempfile::Builder::new()
        .prefix(TEMP_PREFIX)
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(dir)
}

fn write_temp(dir: &Path, bytes: &[u8], mode: u32) -> io::Result<NamedTempFile> {
    let mut temp = create_temp(dir, mode)?;
    temp.as_file_mut().write_all(bytes)?;
    Ok(temp)
}

/// Deletes the temporary files that a writer left in `dir` when it was killed. A live writer keeps
/// its file for one stop at most, so one that is an hour old has no writer any more.
pub fn prune_temp_files(dir: &Path) {
    const ABANDONED_AFTER: Duration = Duration::from_hours(1);
    let Ok(entries) = fs::read_dir(dir) else {
        return;
    };
    for entry in entries.flatten() {
        let name = entry.file_name();
        let is_temp = name.as_encoded_bytes().starts_with(TEMP_PREFIX.as_bytes());
        if is_temp && is_older_than(&entry.path(), ABANDONED_AFTER) {
            // Another process may be pruning too, and what stays is tried again next time.
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Like `canonicalize`, for a path whose end need not exist.
#[cfg(feature = "gate")]
pub fn resolve(path: &Path) -> PathBuf {
    for existing in path.ancestors() {
        let (Ok(mut resolved), Ok(rest)) = (existing.canonicalize(), path.strip_prefix(existing))
        else {
            continue;
        };
        for part in rest.components() {
            if part == std::path::Component::ParentDir {
                resolved.pop();
            } else {
                resolved.push(part);
            }
        }
        return resolved;
    }
    path.to_owned()
}

/// Whether the file at `path` was last written more than `age` ago.
#[must_use]
pub fn is_older_than(path: &Path, age: Duration) -> bool {
    let Ok(modified) = path.metadata().and_then(|file| file.modified()) else {
        return false;
    };
    modified.elapsed().is_ok_and(|elapsed| elapsed > age)
}

/// An exclusive lock across processes, freed when it is dropped or its holder dies.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// Takes the lock on the file `path`, which is made if need be. Fails with `TimedOut` when
    /// someone else holds it for all of `timeout`.
    pub fn acquire(path: &Path, timeout: Duration) -> io::Result<Self> {
        let start = Instant::now();
        loop {
            if let Some(lock) = Self::attempt(path)? {
                return Ok(lock);
            }
            if start.elapsed() >= timeout {
                let cause = "locked by another process";
                return Err(io::Error::new(io::ErrorKind::TimedOut, cause));
            }
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    /// The locked file, for a holder that keeps something in it.
    #[must_use]
    pub fn file(&self) -> &File {
        &self.0
    }

    fn attempt(path: &Path) -> io::Result<Option<Self>> {
        let file = OpenOptions::new()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .mode(PRIVATE_FILE)
            .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
            .open(path)?;
        match FileExt::try_lock_exclusive(&file) {
            // The last holder may have pruned the file, and a lock on that one excludes nobody.
            Ok(()) if file.metadata()?.nlink() == 0 => Ok(None),
            Ok(()) => Ok(Some(Self(file))),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
            Err(error) => Err(error),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a child between fork and exec shares the descriptor.
        let _ = FileExt::unlock(&self.0);
    }
}
