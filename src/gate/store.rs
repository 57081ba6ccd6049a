//! The gate's folder in the data directory: versioned JSON records, and their pruning.

use std::cmp::Reverse;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};
use tempfile::TempPath;

use super::error::Error;
use crate::Env;
use crate::files::{self, Durability, Lock};
use crate::untrusted::safe::SafeText;

const RECORD_LIMIT: u64 = 64 * 1024 * 1024;
const LOCK_TIMEOUT: Duration = Duration::from_secs(10);

/// One kind of file, in a folder of its own.
#[derive(Clone, Copy)]
pub struct Folder {
    name: &'static str,
    extension: &'static str,
    /// The version of its format that this release writes, and the newest that it reads. A new key
    /// or value needs no new version. Raise it only when an older release would misread the file.
    pub version: u32,
    kept_days: Option<u64>,
}

pub const SESSIONS: Folder = Folder {
    name: "sessions",
    extension: "json",
    version: 1,
    kept_days: Some(30),
};
pub const TIMELINES: Folder = Folder {
    name: "timelines",
    extension: "json",
    version: 1,
    kept_days: Some(30),
};
/// Written for a host that keeps no log in a file: by its plugin, or by `maestro exec`.
pub const TRANSCRIPTS: Folder = Folder {
    name: "transcripts",
    extension: "jsonl",
    version: 1,
    kept_days: Some(30),
};
pub const PASSES: Folder = Folder {
    name: "passes",
    extension: "json",
    version: 1,
    kept_days: Some(30),
};
pub const FAILURES: Folder = Folder {
    name: "failures",
    extension: "json",
    version: 1,
    kept_days: Some(30),
};
pub const REQUESTS: Folder = Folder {
    name: "requests",
    extension: "json",
    version: 1,
    kept_days: Some(365),
};
pub const CONTINUATIONS: Folder = Folder {
    name: "continuations",
    extension: "lock",
    version: 1,
    kept_days: Some(30),
};
pub const WAITERS: Folder = Folder {
    name: "waiters",
    extension: "lock",
    version: 1,
    kept_days: Some(30),
};
pub const EVENTS: Folder = Folder {
    name: "events",
    extension: "json",
    version: 1,
    kept_days: Some(2),
};
pub const LOGS: Folder = Folder {
    name: "logs",
    extension: "jsonl",
    version: 1,
    kept_days: Some(365),
};
pub const TRUST: Folder = Folder {
    name: "trust",
    extension: "json",
    version: 1,
    kept_days: None,
};

/// The one key that every version of every record has.
#[derive(Deserialize)]
pub struct Version {
    pub schema: u32,
}

#[derive(Serialize)]
struct Versioned<'a, T> {
    schema: u32,
    #[serde(flatten)]
    record: &'a T,
}

/// The keys that a newer release put into a record. Flatten this into the record's type, and they
/// are written back as they were.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Map<String, Value>")]
pub struct UnknownKeys(Map<String, Value>);

impl From<Map<String, Value>> for UnknownKeys {
    fn from(mut keys: Map<String, Value>) -> Self {
        // The store writes this one itself.
        keys.remove("schema");
        Self(keys)
    }
}

/// What is at a record's path.
enum Stored<T> {
    Missing,
    Whole(T),
    /// It is empty or torn, as after a power cut.
    Damaged(serde_json::Error),
}

/// A record as it is stored in `folder`.
fn encode<T: Serialize>(folder: Folder, record: &T) -> io::Result<Vec<u8>> {
    let versioned = Versioned {
        schema: folder.version,
        record,
    };
    serde_json::to_vec(&versioned).map_err(io::Error::other)
}

/// What [`encode`] wrote begins with its version, and so is not parsed once more for that.
fn version_of(folder: Folder, record: &[u8]) -> serde_json::Result<u32> {
    let beginning = format!(r#"{{"schema":{},"#, folder.version);
    if record.starts_with(beginning.as_bytes()) {
        return Ok(folder.version);
    }
    serde_json::from_slice(record).map(|Version { schema }| schema)
}

/// A record that is written, and not yet in its place.
pub struct Staged {
    temp: TempPath,
    path: PathBuf,
}

impl Staged {
    /// The record is missing for a moment. A rename over an existing file makes ext4 start writing
    /// to the disk, which a quiet stop would feel.
    pub fn commit(self) -> Result<(), Error> {
        // If this fails, the rename replaces the file or says why it cannot.
        let _ = fs::remove_file(&self.path);
        let renamed = self.temp.persist(&self.path);
        renamed.map_err(|failure| unwritable(&self.path, &failure.error))
    }
}

pub struct Store(PathBuf);

impl Store {
    pub fn new(env: &Env) -> Result<Self, Error> {
        let data_dir = env
            .data_dir()
            .map_err(|error| Error::Store(error.to_string()))?;
        Ok(Self(data_dir.join("gate")))
    }

    pub fn path(&self, folder: Folder, name: &str) -> PathBuf {
        self.0
            .join(folder.name)
            .join(format!("{name}.{}", folder.extension))
    }

    /// The path, once its folder exists.
    pub fn prepare(&self, folder: Folder, name: &str) -> Result<PathBuf, Error> {
        let dir = self.0.join(folder.name);
        files::create_private_dir(&dir).map_err(|error| unwritable(&dir, &error))?;
        Ok(self.path(folder, name))
    }

    /// The names in a folder, in no order.
    pub fn names(&self, folder: Folder) -> Vec<String> {
        let Ok(entries) = fs::read_dir(self.0.join(folder.name)) else {
            return Vec::new();
        };
        let suffix = format!(".{}", folder.extension);
        let name = |entry: fs::DirEntry| {
            let file_name = entry.file_name();
            Some(file_name.to_str()?.strip_suffix(&suffix)?.to_owned())
        };
        entries.flatten().filter_map(name).collect()
    }

    /// The names in a folder, with when each file was last written.
    pub fn newest_first(&self, folder: Folder) -> Vec<(String, Timestamp)> {
        let dated = |name: String| {
            let modified = self.path(folder, &name).metadata().ok()?.modified().ok()?;
            Some((name, Timestamp::try_from(modified).ok()?))
        };
        let mut names: Vec<_> = self.names(folder).into_iter().filter_map(dated).collect();
        names.sort_by_key(|(_, modified)| Reverse(*modified));
        names
    }

    /// Fails on a record that is damaged, or that a newer release wrote.
    pub fn read<T: DeserializeOwned>(
        &self,
        folder: Folder,
        name: &str,
    ) -> Result<Option<T>, Error> {
        match self.load(folder, name)? {
            Stored::Missing => Ok(None),
            Stored::Whole(record) => Ok(Some(record)),
            Stored::Damaged(cause) => Err(unusable(
                &self.path(folder, name),
                &format!("is damaged ({cause}): delete it"),
            )),
        }
    }

    /// For a caller that can write the record anew: a damaged one counts as missing. One that a
    /// newer release wrote is still an error, since it is not ours to replace.
    pub fn read_unless_damaged<T: DeserializeOwned>(
        &self,
        folder: Folder,
        name: &str,
    ) -> Result<Option<T>, Error> {
        match self.load(folder, name)? {
            Stored::Whole(record) => Ok(Some(record)),
            Stored::Missing | Stored::Damaged(_) => Ok(None),
        }
    }

    fn load<T: DeserializeOwned>(&self, folder: Folder, name: &str) -> Result<Stored<T>, Error> {
        let path = self.path(folder, name);
        if !path.exists() {
            return Ok(Stored::Missing);
        }
        let bytes = files::read(&path, RECORD_LIMIT)
            .map_err(|error| unusable(&path, &format!("cannot be read: {error}")))?;
        match version_of(folder, &bytes) {
            Ok(version) if version > folder.version => Err(unusable(
                &path,
                "was written by a newer Maestro: upgrade Maestro",
            )),
            Ok(_) => Ok(serde_json::from_slice(&bytes).map_or_else(Stored::Damaged, Stored::Whole)),
            Err(cause) => Ok(Stored::Damaged(cause)),
        }
    }

    pub fn write<T: Serialize>(&self, folder: Folder, name: &str, record: &T) -> Result<(), Error> {
        let path = self.prepare(folder, name)?;
        encode(folder, record)
            .and_then(|bytes| files::write_private(&path, &bytes, Durability::Cached))
            .map_err(|error| unwritable(&path, &error))
    }

    /// The slow half of a write, for a record that can be made again. Nothing changes until it is
    /// [committed](Staged::commit).
    pub fn stage<T: Serialize>(
        &self,
        folder: Folder,
        name: &str,
        record: &T,
    ) -> Result<Staged, Error> {
        let path = self.prepare(folder, name)?;
        let temp = encode(folder, record)
            .and_then(|bytes| files::stage_private(&self.0.join(folder.name), &bytes))
            .map_err(|error| unwritable(&path, &error))?;
        Ok(Staged { temp, path })
    }

    /// The lock under which a session's record is read, changed and written.
    pub fn lock(&self) -> Result<Lock, Error> {
        let path = self.0.join("sessions.lock");
        files::create_private_dir(&self.0)
            .and_then(|()| Lock::acquire(&path, LOCK_TIMEOUT))
            .map_err(|error| unwritable(&path, &error))
    }

    /// Whether a process holds the lock file `name`.
    pub fn is_held(&self, folder: Folder, name: &str) -> bool {
        let path = self.path(folder, name);
        let is_taken = |error: io::Error| error.kind() == io::ErrorKind::TimedOut;
        path.exists() && Lock::acquire(&path, Duration::ZERO).is_err_and(is_taken)
    }

    /// Deletes the gate's own files that have not changed for as long as their folder keeps them,
    /// and what writers that were killed have left behind.
    pub fn prune(&self) {
        for folder in [
            SESSIONS,
            TIMELINES,
            TRANSCRIPTS,
            PASSES,
            FAILURES,
            REQUESTS,
            CONTINUATIONS,
            WAITERS,
            EVENTS,
            LOGS,
            TRUST,
        ] {
            files::prune_temp_files(&self.0.join(folder.name));
            let Some(days) = folder.kept_days else {
                continue;
            };
            for name in self.names(folder) {
                let path = self.path(folder, &name);
                if files::is_older_than(&path, Duration::from_hours(24 * days)) {
                    // What cannot be deleted today is tried again tomorrow.
                    let _ = fs::remove_file(path);
                }
            }
        }
    }
}

fn unusable(path: &Path, problem: &str) -> Error {
    Error::Store(format!("{} {problem}", SafeText::path(path)))
}

pub fn unwritable(path: &Path, error: &io::Error) -> Error {
    Error::Store(format!(
        "cannot write {}: {error}. Point MAESTRO_DATA_DIR at a directory that you can write to",
        SafeText::path(path)
    ))
}

/// A file name that stands for `path`.
pub fn key_for(path: &Path) -> String {
    hex::encode(&Sha256::digest(path.as_os_str().as_encoded_bytes())[..16])
}
