//! Which files a session has read, so that it overwrites nothing that it has not seen.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};

use crate::agent::task::lock;

/// The hash of each file as it was last read or written, by its real path. Clones share it.
#[derive(Clone, Default)]
pub struct SeenFiles(Arc<Mutex<Hashes>>);

#[derive(Default)]
struct Hashes {
    all: BTreeMap<String, String>,
    unsaved: BTreeMap<String, String>,
}

impl SeenFiles {
    pub fn restore(&self, hashes: BTreeMap<String, String>) {
        lock(&self.0).all.extend(hashes);
    }

    /// The hashes that have changed since the last call, for the session to store.
    pub fn take_unsaved(&self) -> BTreeMap<String, String> {
        std::mem::take(&mut lock(&self.0).unsaved)
    }

    pub(super) fn record(&self, real_path: &Path, bytes: &[u8]) {
        let (path, hash) = (real_path.to_string_lossy().into_owned(), hash(bytes));
        let mut hashes = lock(&self.0);
        if hashes.all.insert(path.clone(), hash.clone()).as_ref() != Some(&hash) {
            hashes.unsaved.insert(path, hash);
        }
    }

    /// Fails unless `bytes` are what was last seen of the file.
    pub(super) fn check(&self, real_path: &Path, bytes: &[u8]) -> Result<(), &'static str> {
        let now = hash(bytes);
        match lock(&self.0).all.get(&*real_path.to_string_lossy()) {
            Some(before) if *before == now => Ok(()),
            Some(_) => Err("it has changed since it was read: Read it again first"),
            None => Err("it has not been read in this session: Read it first"),
        }
    }
}

fn hash(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
