//! The rules by which Write and Edit may change a file.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};

use super::{MAX_FILE_BYTES, absolute, cannot, load};
use crate::agent::BoxError;
use crate::agent::tools::SeenFiles;
use crate::files;

pub const TOO_LARGE: &str = "the result would be larger than 10 MiB";

/// A file that may be changed.
pub struct Target<'a> {
    given: &'a Path,
    real: PathBuf,
    seen: &'a SeenFiles,
    /// What it holds, if it exists.
    pub bytes: Option<Vec<u8>>,
}

impl<'a> Target<'a> {
    pub fn open(path: &'a str, seen: &'a SeenFiles) -> Result<Self, BoxError> {
        let given = absolute(path)?;
        let real = resolve(given).map_err(|error| cannot("change", given, error))?;
        let mut target = Self {
            given,
            real,
            seen,
            bytes: None,
        };
        if is_protected(given) || is_protected(&target.real) {
            return Err(
                target.refusal("files of this name hold credentials: ask the user to change it")
            );
        }
        if let Ok(metadata) = target.real.metadata() {
            let bytes = load(given)?;
            if metadata.nlink() > 1 {
                return Err(
                    target.refusal("it has other hard links, which would keep the old content")
                );
            }
            // The rename that replaces it checks only the directory's permissions.
            access(&target.real, AccessFlags::W_OK)
                .map_err(|_| target.refusal("it is read-only"))?;
            seen.check(&target.real, &bytes)
                .map_err(|cause| target.refusal(cause))?;
            target.bytes = Some(bytes);
        }
        Ok(target)
    }

    pub fn replace(&self, bytes: &[u8]) -> Result<(), BoxError> {
        if bytes.len() > MAX_FILE_BYTES {
            return Err(self.refusal(TOO_LARGE));
        }
        let parents = self.real.parent().map_or(Ok(()), fs::create_dir_all);
        let written = parents.and_then(|()| files::replace(&self.real, bytes, 0o666));
        written.map_err(|error| cannot("write", self.given, error))?;
        self.seen.record(&self.real, bytes);
        Ok(())
    }

    pub fn refusal(&self, cause: &str) -> BoxError {
        cannot("change", self.given, cause)
    }
}

/// `path` without symlinks, though its last parts may not exist yet.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    for ancestor in path.ancestors() {
        if let Some(mut real) = files::if_present(ancestor.canonicalize())? {
            real.extend(path.components().skip(ancestor.components().count()));
            return Ok(real);
        }
        if ancestor.is_symlink() {
            let link = ancestor.display();
            return Err(io::Error::other(format!(
                "{link} is a symlink to something that does not exist"
            )));
        }
    }
    Err(io::ErrorKind::NotFound.into())
}

/// Ignores case, as some file systems do.
fn is_protected(path: &Path) -> bool {
    let path = path.to_string_lossy().to_lowercase();
    let name = path.rsplit('/').next().unwrap_or_default();
    [".env", ".netrc", ".npmrc", ".pypirc"].contains(&name)
        || name.starts_with(".env.")
        || path.ends_with("/.git/config")
        || path
            .split('/')
            .any(|part| [".ssh", ".aws", ".gnupg"].contains(&part))
}
