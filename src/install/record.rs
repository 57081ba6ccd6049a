//! Backups, and the record of what each file was before Maestro came.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::error::Error;
use super::read::MAX_FILE_BYTES;
use crate::Env;
use crate::files::{self, Durability, Lock};

/// It rises only when a key changes its meaning. A release may add keys without raising it, since
/// a reader ignores those that it does not know.
const RECORD_VERSION: u64 = 1;

/// What uninstalling cannot tell from a file alone, such as whether it was missing or empty.
#[derive(Serialize, Deserialize)]
pub struct Record {
    version: u64,
    /// The file without Maestro, or none if there was no file.
    pub original: Option<String>,
    /// The file as Maestro left it.
    installed_sha256: String,
    /// How many of the folders above the file Maestro made.
    pub folders_made: usize,
}

impl Record {
    pub fn new(original: Option<String>, installed: &str, folders_made: usize) -> Self {
        let installed_sha256 = sha256(installed.as_bytes());
        Self {
            version: RECORD_VERSION,
            original,
            installed_sha256,
            folders_made,
        }
    }

    pub fn describes(&self, text: &str) -> bool {
        self.installed_sha256 == sha256(text.as_bytes())
    }
}

/// Waits until no other installer of this user is at work. `None` if the lock cannot be had. Going
/// on is safe even so, since no write replaces a file that has changed.
#[must_use]
pub fn take_turn(env: &Env) -> Option<Lock> {
    let dir = env.data_dir().ok()?;
    files::create_private_dir(&dir).ok()?;
    Lock::acquire(&dir.join("install.lock"), Duration::from_mins(1)).ok()
}

/// Where one file's record and backups are kept.
pub struct Store {
    dir: PathBuf,
    file_name: String,
    record: PathBuf,
}

impl Store {
    pub fn of(file: &Path, env: &Env) -> Result<Self, Error> {
        let dir = env.data_dir()?.join("install");
        let id = sha256(file.as_os_str().as_encoded_bytes());
        let file_name = file.file_name().unwrap_or_default().to_string_lossy();
        Ok(Self {
            record: dir.join(format!("{}.json", &id[..16])),
            file_name: file_name.trim_start_matches('.').to_owned(),
            dir,
        })
    }

    /// A record that is lost or damaged costs only exactness, so it reads as none.
    pub fn load(&self) -> Result<Option<Record>, Error> {
        // Escaping can make the text within up to twice as long.
        let bytes = files::read(&self.record, 3 * MAX_FILE_BYTES).unwrap_or_default();
        let stored: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
        match stored["version"].as_u64() {
            Some(version) if version > RECORD_VERSION => Err(Error::NewerRecord {
                path: self.record.clone(),
                version,
            }),
            _ => Ok(serde_json::from_value(stored).ok()),
        }
    }

    pub fn save(&self, record: &Record) -> Result<(), Error> {
        let json = serde_json::to_vec_pretty(record).map_err(io::Error::from)?;
        self.write(&self.record, &json)
    }

    pub fn delete_record(&self) {
        // One that stays is harmless: it describes a text that the file no longer has.
        let _ = std::fs::remove_file(&self.record);
    }

    pub fn prune_temp_files(&self) {
        files::prune_temp_files(&self.dir);
    }

    /// Backups are named by their content, so none ever replaces another.
    pub fn back_up(&self, text: &str) -> Result<PathBuf, Error> {
        let name = format!("{}.{}.bak", self.file_name, &sha256(text.as_bytes())[..12]);
        let path = self.dir.join(name);
        self.write(&path, text.as_bytes())?;
        Ok(path)
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> Result<(), Error> {
        files::create_private_dir(&self.dir)
            .and_then(|()| files::write_private(path, bytes, Durability::Synced))
            .map_err(|cause| Error::Backup {
                dir: self.dir.clone(),
                cause,
            })
    }
}

fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
