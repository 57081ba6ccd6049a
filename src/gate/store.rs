//! The gate's folder in the data directory: versioned JSON records, and their pruning.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Error, shown};
use crate::Env;
use crate::files::{self, Durability, Lock};

/// The version of every record and log line that this release writes.
pub(super) const SCHEMA: u32 = 1;
const RECORD_LIMIT: u64 = 64 * 1024 * 1024;
const LOCK_PATIENCE: Duration = Duration::from_secs(10);

/// One kind of file, in a folder of its own.
#[derive(Clone, Copy)]
pub(super) struct Folder {
    name: &'static str,
    extension: &'static str,
    kept_days: Option<u64>,
}

pub(super) const SESSIONS: Folder = Folder {
    name: "sessions",
    extension: "json",
    kept_days: Some(30),
};
pub(super) const PASSES: Folder = Folder {
    name: "passes",
    extension: "json",
    kept_days: Some(30),
};
pub(super) const CONTINUATIONS: Folder = Folder {
    name: "continuations",
    extension: "lock",
    kept_days: Some(30),
};
pub(super) const LOGS: Folder = Folder {
    name: "logs",
    extension: "jsonl",
    kept_days: Some(365),
};
pub(super) const TRUST: Folder = Folder {
    name: "trust",
    extension: "json",
    kept_days: None,
};

#[derive(Deserialize)]
pub(super) struct Version {
    pub schema: u32,
}

#[derive(Serialize)]
pub(super) struct Versioned<'a, T> {
    pub schema: u32,
    #[serde(flatten)]
    pub record: &'a T,
}

pub(super) struct Store(PathBuf);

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
        let entries = fs::read_dir(self.0.join(folder.name))
            .into_iter()
            .flatten()
            .flatten();
        let name = |entry: fs::DirEntry| {
            Some(
                entry
                    .file_name()
                    .to_str()?
                    .strip_suffix(folder.extension)?
                    .strip_suffix('.')?
                    .to_owned(),
            )
        };
        entries.filter_map(name).collect()
    }

    pub fn read<T: DeserializeOwned>(
        &self,
        folder: Folder,
        name: &str,
    ) -> Result<Option<T>, Error> {
        let path = self.path(folder, name);
        if !path.exists() {
            return Ok(None);
        }
        let failure = |problem: String| Error::Store(format!("{} {problem}", shown(&path)));
        let damaged =
            |error: serde_json::Error| failure(format!("is damaged ({error}): delete it"));
        let bytes = files::read(&path, RECORD_LIMIT)
            .map_err(|error| failure(format!("cannot be read: {error}")))?;
        if serde_json::from_slice::<Version>(&bytes)
            .map_err(damaged)?
            .schema
            > SCHEMA
        {
            return Err(failure(
                "was written by a newer Maestro: upgrade Maestro".to_owned(),
            ));
        }
        serde_json::from_slice(&bytes).map_err(damaged)
    }

    pub fn write<T: Serialize>(&self, folder: Folder, name: &str, record: &T) -> Result<(), Error> {
        let path = self.prepare(folder, name)?;
        serde_json::to_vec(&Versioned {
            schema: SCHEMA,
            record,
        })
        .map_err(io::Error::other)
        .and_then(|bytes| files::write_private(&path, &bytes, Durability::Cached))
        .map_err(|error| unwritable(&path, &error))
    }

    /// The lock under which a session's memory is read, changed and written.
    pub fn lock(&self) -> Result<Lock, Error> {
        let path = self.0.join("sessions.lock");
        files::create_private_dir(&self.0)
            .and_then(|()| Lock::acquire(&path, LOCK_PATIENCE))
            .map_err(|error| unwritable(&path, &error))
    }

    /// Deletes the gate's own files that have not changed for as long as their folder keeps them.
    pub fn prune(&self) {
        for folder in [SESSIONS, PASSES, CONTINUATIONS, LOGS] {
            let is_old = |path: &PathBuf| {
                let age = path
                    .metadata()
                    .and_then(|found| found.modified())
                    .ok()
                    .and_then(|time| time.elapsed().ok());
                age.zip(folder.kept_days)
                    .is_some_and(|(age, days)| age > Duration::from_hours(24 * days))
            };
            for path in self
                .names(folder)
                .iter()
                .map(|name| self.path(folder, name))
                .filter(is_old)
            {
                let _ = fs::remove_file(path);
            }
        }
    }
}

pub(super) fn unwritable(path: &Path, error: &io::Error) -> Error {
    Error::Store(format!(
        "cannot write {}: {error}. Point MAESTRO_DATA_DIR at a directory that you can write to",
        shown(path)
    ))
}

/// A file name that stands for `path`.
pub(super) fn key_for(path: &Path) -> String {
    hex::encode(&Sha256::digest(path.as_os_str().as_encoded_bytes())[..16])
}
