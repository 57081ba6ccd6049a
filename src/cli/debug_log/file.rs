//! The log's files: one for each day, private, bounded, and shared by many processes.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::Date;
use nix::libc;
use tracing_appender::rolling::{RollingFileAppender, Rotation};

use crate::files::{self, Durability, Lock};

const PREFIX: &str = "maestro";
const SUFFIX: &str = "log";
/// Of the file that holds a day's earlier lines, once the day's own file has been full.
const FULL_SUFFIX: &str = "log.1";

const MAX_BYTES: u64 = 4 * 1024 * 1024;
const MAX_AGE: Duration = Duration::from_hours(7 * 24);
/// How long a line waits for another process to set a full file aside.
const LOCK_TIMEOUT: Duration = Duration::from_millis(250);

pub struct LogFile {
    folder: PathBuf,
}

impl LogFile {
    /// Makes the folder and today's file, and deletes the files that are too old.
    pub fn open(folder: &Path) -> io::Result<Self> {
        files::create_private_dir(folder)?;
        restrict(&File::open(folder)?, 0o700)?;
        prune(folder)?;
        let log = Self {
            folder: folder.to_owned(),
        };
        prepare(&log.today())?;
        Ok(log)
    }

    /// Adds `line` with one `write` in append mode, so that lines of different processes never mix.
    pub fn append(&self, line: &str) -> io::Result<()> {
        let path = self.today();
        if prepare(&path)? >= MAX_BYTES {
            self.set_aside(&path)?;
        }
        // It is opened for each line, since another process may have set the last file aside. Its
        // own pruning is not used: that counts files and not days, and reports races on stderr.
        let mut appender = RollingFileAppender::builder()
            .rotation(Rotation::DAILY)
            .filename_prefix(PREFIX)
            .filename_suffix(SUFFIX)
            .build(&self.folder)
            .map_err(io::Error::other)?;
        appender.write_all(line.as_bytes())
    }

    /// The file that the appender writes today.
    fn today(&self) -> PathBuf {
        let date = Timestamp::now().strftime("%Y-%m-%d");
        self.folder.join(format!("{PREFIX}.{date}.{SUFFIX}"))
    }

    fn set_aside(&self, path: &Path) -> io::Result<()> {
        let _lock = Lock::acquire(&self.folder.join(".lock"), LOCK_TIMEOUT)?;
        if prepare(path)? < MAX_BYTES {
            return Ok(());
        }
        let full = path.with_extension(FULL_SUFFIX);
        files::if_present(fs::remove_file(&full))?;
        // After a rename, another process's appender could make the file anew, and not private.
        fs::hard_link(path, full)?;
        files::write_private(path, b"", Durability::Cached)
    }
}

/// Makes sure that `path` is a private, regular file, and returns its length. The appender would
/// let the umask choose the mode, follow a symlink, and hang on a FIFO.
fn prepare(path: &Path) -> io::Result<u64> {
    let file = OpenOptions::new()
        .append(true)
        .create(true)
        .mode(0o600)
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
        .open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("today's log is not a regular file"));
    }
    restrict(&file, 0o600)?;
    Ok(metadata.len())
}

fn restrict(file: &File, mode: u32) -> io::Result<()> {
    let metadata = file.metadata()?;
    if metadata.uid() != nix::unistd::geteuid().as_raw() {
        return Err(io::Error::other("it belongs to another user"));
    }
    if metadata.mode() & 0o777 != mode {
        file.set_permissions(Permissions::from_mode(mode))?;
    }
    Ok(())
}

fn prune(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)?.flatten() {
        let is_log = entry.file_name().to_str().is_some_and(is_log_name);
        if is_log && files::is_older_than(&entry.path(), MAX_AGE) {
            // Another process may be pruning too.
            let _ = fs::remove_file(entry.path());
        }
    }
    files::prune_temp_files(folder);
    Ok(())
}

fn is_log_name(name: &str) -> bool {
    match name.splitn(3, '.').collect::<Vec<_>>()[..] {
        [PREFIX, date, SUFFIX | FULL_SUFFIX] => date.parse::<Date>().is_ok(),
        _ => false,
    }
}
