//! Backups, and the record of what each file was before Maestro came.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::MAX_FILE_BYTES;
use super::error::Fault;
use crate::Env;
use crate::files::{self, Durability};

const VERSION: u64 = 1;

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
            version: VERSION,
            original,
            installed_sha256,
            folders_made,
        }
    }

    pub fn describes(&self, text: &str) -> bool {
        self.installed_sha256 == sha256(text.as_bytes())
    }
}

/// Where one file's record and backups are kept.
pub struct Store {
    dir: PathBuf,
    file_name: String,
    record: PathBuf,
}

impl Store {
    pub fn of(file: &Path, env: &Env) -> Result<Self, Fault> {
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
    pub fn load(&self) -> Result<Option<Record>, Fault> {
        // Escaping can make the text within up to twice as long.
        let bytes = files::read(&self.record, 3 * MAX_FILE_BYTES).unwrap_or_default();
        let stored: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
        match stored["version"].as_u64() {
            Some(version) if version > VERSION => Err(Fault::NewerRecord {
                path: self.record.clone(),
                version,
            }),
            _ => Ok(serde_json::from_value(stored).ok()),
        }
    }

    pub fn save(&self, record: &Record) -> Result<(), Fault> {
        let json = serde_json::to_vec_pretty(record).map_err(io::Error::from)?;
        self.write(&self.record, &json)
    }

    pub fn forget(&self) {
        // One that stays is harmless: it describes a text that the file no longer has.
        let _ = std::fs::remove_file(&self.record);
    }

    /// Backups are named by their content, so none ever replaces another.
    pub fn back_up(&self, text: &str) -> Result<PathBuf, Fault> {
        let name = format!("{}.{}.bak", self.file_name, &sha256(text.as_bytes())[..12]);
        let path = self.dir.join(name);
        self.write(&path, text.as_bytes())?;
        Ok(path)
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> Result<(), Fault> {
        files::create_private_dir(&self.dir)
            .and_then(|()| files::write_private(path, bytes, Durability::Synced))
            .map_err(|cause| Fault::Backup {
                dir: self.dir.clone(),
                cause,
            })
    }
}

fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
