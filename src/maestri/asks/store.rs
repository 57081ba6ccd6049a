//! One terminal's receipts on disk. Reading takes no lock, since every write is a rename.
//!
//! ```text
//! scopes/KEY/ID.json         the receipt
//!            ID.out          what the CLI printed, redacted
//!            by-client/HASH  a hard link to the receipt's first version
//!            locks/          `create` for the scope; one for each ID, taken second; `session`
//! ```

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use super::receipt::{NoticeState, RECEIPT_VERSION};
use super::{Error, Id, Receipt};
use crate::files::{self, Durability, Lock};
use crate::maestri::{cli, sha256};
use crate::untrusted::from_json;
use crate::{Env, vars};

const MAX_RECEIPT: u64 = 64 * 1024;
const LOCK_TIMEOUT: Duration = Duration::from_secs(5);
const INDEX: &str = "by-client";
const LOCKS: &str = "locks";

/// The key of the terminal that `env` is from.
pub fn scope_of(env: &Env) -> Option<String> {
    let workspace = env.get(vars::MAESTRI_WORKSPACE_ID)?;
    let terminal = env.get(vars::MAESTRI_TERMINAL_ID)?;
    Some(sha256(&format!("{workspace}\0{terminal}")))
}

#[derive(Debug)]
pub struct Store {
    base: PathBuf,
    pub(super) dir: PathBuf,
    pub(crate) scope: String,
}

impl Store {
    /// The store of the terminal that `env` is from. Nothing is created before the first send.
    pub fn open(env: &Env) -> Result<Self, Error> {
        Self::of_scope(env, scope_of(env).ok_or(Error::NoScope)?)
    }

    pub(crate) fn of_scope(env: &Env, scope: String) -> Result<Self, Error> {
        let state = env.path(vars::XDG_STATE_HOME);
        let state = state.or_else(|| Some(env.path(vars::HOME)?.join(".local/state")));
        let state = state
            .filter(|dir| dir.is_absolute())
            .ok_or(Error::NoStateDir)?;
        let base = state.join("maestri-pi-operator/ask");
        let (scopes, dir) = (base.join("scopes"), base.join("scopes").join(&scope));
        for dir in [&base, &scopes, &dir, &dir.join(INDEX), &dir.join(LOCKS)] {
            check_dir(dir).map_err(Error::at(dir))?;
        }
        Ok(Self { base, dir, scope })
    }

    pub(super) fn path(&self, id: Id, extension: &str) -> PathBuf {
        self.dir.join(format!("{id}.{extension}"))
    }

    pub(super) fn index_path(&self, key: &str) -> PathBuf {
        self.dir.join(INDEX).join(sha256(key))
    }

    pub(super) fn lock_path(&self, name: &str) -> PathBuf {
        self.dir.join(LOCKS).join(name)
    }

    pub(crate) fn read(&self, id: Id) -> Result<Receipt, Error> {
        let path = self.path(id, "json");
        match self.read_file(&path)? {
            Some(receipt) if receipt.request_id == id => Ok(receipt),
            Some(_) => Err(Error::Corrupt(path)),
            None => Err(self.explain_absence(id)),
        }
    }

    pub(super) fn read_file(&self, path: &Path) -> Result<Option<Receipt>, Error> {
        let Some(bytes) = read_private(path, MAX_RECEIPT)? else {
            return Ok(None);
        };
        match from_json(&bytes).ok().filter(Receipt::is_valid) {
            Some(receipt) if receipt.scope_key == self.scope => Ok(Some(receipt)),
            Some(receipt) => Err(Error::Foreign(receipt.request_id)),
            None => Err(unreadable(path, &bytes)),
        }
    }

    /// Other scopes are searched for the name alone, and nothing of theirs is read.
    fn explain_absence(&self, id: Id) -> Error {
        let name = format!("{id}.json");
        let scopes = fs::read_dir(self.base.join("scopes")).into_iter().flatten();
        let mut others = scopes.flatten().map(|scope| scope.path());
        if exists(&self.base.join(&name)) {
            Error::Unscoped(self.base.join(name))
        } else if others.any(|dir| dir != self.dir && exists(&dir.join(&name))) {
            Error::Foreign(id)
        } else {
            Error::Unknown(id)
        }
    }

    /// The first version of the receipt that was sent with `key`.
    pub(super) fn indexed(&self, key: &str) -> Result<Option<Receipt>, Error> {
        let (path, unscoped) = (
            self.index_path(key),
            self.base.join(INDEX).join(sha256(key)),
        );
        match self.read_file(&path)? {
            Some(first) if first.client_request_id != key => Err(Error::Corrupt(path)),
            None if exists(&unscoped) => Err(Error::Unscoped(unscoped)),
            first => Ok(first),
        }
    }

    /// The requests that have a file with this extension.
    pub(super) fn ids(&self, extension: &str) -> Result<Vec<Id>, Error> {
        let entries = files::if_present(fs::read_dir(&self.dir)).map_err(Error::at(&self.dir))?;
        let ids = entries.into_iter().flatten().flatten().filter_map(|entry| {
            let name = entry.file_name().into_string().ok()?;
            name.strip_suffix(extension)?
                .strip_suffix('.')?
                .parse()
                .ok()
        });
        Ok(ids.collect())
    }

    /// Every receipt, or what is wrong with it.
    pub(crate) fn receipts(&self) -> Result<impl Iterator<Item = Result<Receipt, Error>>, Error> {
        let all = self.ids("json")?.into_iter().map(|id| self.read(id));
        Ok(all.filter(|read| !matches!(read, Err(Error::Unknown(_)))))
    }

    pub(crate) fn capture(&self, id: Id) -> Result<String, Error> {
        let bytes = read_private(&self.path(id, "out"), cli::MAX_OUTPUT as u64)?;
        Ok(String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned())
    }

    pub(super) fn write_capture(&self, id: Id, text: &str) -> Result<(), Error> {
        write(&self.path(id, "out"), text.as_bytes())
    }

    /// Takes the lock `name`, unless an older release's lock file is present.
    pub(super) fn lock(&self, name: &str) -> Result<Lock, Error> {
        let markers = ["create", name].map(|name| self.dir.join(format!("{name}.lock")));
        let refuse_markers = || match markers.iter().find(|marker| exists(marker)) {
            Some(marker) => Err(Error::LegacyLock(marker.clone())),
            None => Ok(()),
        };
        refuse_markers()?;
        for dir in [INDEX, LOCKS].map(|name| self.dir.join(name)) {
            files::create_private_dir(&dir).map_err(Error::at(&dir))?;
        }
        let path = self.lock_path(name);
        let lock = Lock::acquire(&path, LOCK_TIMEOUT).map_err(Error::at(&path))?;
        refuse_markers()?;
        Ok(lock)
    }

    /// Writes a new receipt. Its key is taken first, so that no crash frees the key of a request
    /// that exists. The caller holds the `create` lock.
    pub(super) fn insert(&self, receipt: &Receipt) -> Result<(), Error> {
        let staged = self.dir.join(".staged");
        write_receipt(&staged, receipt)?;
        let commit = || {
            fs::hard_link(&staged, self.index_path(&receipt.client_request_id))?;
            File::open(self.dir.join(INDEX))?.sync_all()?;
            fs::rename(&staged, self.path(receipt.request_id, "json"))?;
            File::open(&self.dir)?.sync_all()
        };
        commit().map_err(Error::at(&self.dir))
    }

    /// Changes a receipt under its lock, and returns it as it then is.
    pub(super) fn update(
        &self,
        id: Id,
        change: impl FnOnce(&mut Receipt) -> Result<(), Error>,
    ) -> Result<Receipt, Error> {
        let _lock = self.lock(&id.to_string())?;
        let before = self.read(id)?;
        let mut after = before.clone();
        change(&mut after)?;
        if after == before {
            return Ok(before);
        }
        self.save(&before, after)
    }

    /// Writes `after` as the next version of `before`. If that ends the request, a notice falls due.
    pub(super) fn save(&self, before: &Receipt, mut after: Receipt) -> Result<Receipt, Error> {
        // Only the notification changes once a request is over, and the version does not count it.
        if before.terminal.is_none() {
            after.state_version = before.state_version.saturating_add(1);
            after.notification.digest = after.digest();
            if after.terminal.is_some() {
                after.notification.state = NoticeState::Pending;
            }
            if after.is_discarded() {
                self.write_capture(after.request_id, "")?;
            }
        }
        write_receipt(&self.path(after.request_id, "json"), &after)?;
        Ok(after)
    }
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn unreadable(path: &Path, bytes: &[u8]) -> Error {
    #[derive(Deserialize)]
    struct Versioned {
        schema: u64,
    }
    let path = path.to_owned();
    match from_json(bytes) {
        Ok(Versioned { schema }) if schema > RECEIPT_VERSION => Error::Newer { path, schema },
        _ => Error::Corrupt(path),
    }
}

fn check_dir(dir: &Path) -> io::Result<()> {
    match files::if_present(dir.symlink_metadata())? {
        Some(found) if !found.is_dir() => Err(refusal("not a plain directory")),
        Some(found) if found.uid() != nix::unistd::geteuid().as_raw() => {
            Err(refusal("owned by another user"))
        }
        Some(found) => check_mode(&found),
        None => Ok(()),
    }
}

fn check_mode(found: &Metadata) -> io::Result<()> {
    match found.mode() & 0o077 {
        0 => Ok(()),
        _ => Err(refusal("open to other users")),
    }
}

fn refusal(cause: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, cause)
}

fn read_private(path: &Path, limit: u64) -> Result<Option<Vec<u8>>, Error> {
    let bytes = files::open_own(path).and_then(|file| {
        check_mode(&file.metadata()?)?;
        files::read_limited(file, limit)
    });
    files::if_present(bytes).map_err(Error::at(path))
}

fn write_receipt(path: &Path, receipt: &Receipt) -> Result<(), Error> {
    write(path, format!("{}\n", serde_json::json!(receipt)).as_bytes())
}

fn write(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    files::write_private(path, bytes, Durability::Synced).map_err(Error::at(path))
}
