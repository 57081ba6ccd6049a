//! What a project tells its agents: instructions, and skills.
//!
//! A checkout is someone else's text, so no link or import in it leads to a file outside it.
//! Otherwise it could have any file of this machine sent to the model.

pub mod imports;
mod instructions;
pub mod skills;

use std::io;
use std::path::{Path, PathBuf};

use crate::files;
use crate::untrusted::name;

const MAX_FILE_BYTES: u64 = 256 << 10;

pub struct Project<'a> {
    /// From the repository's root down to the working directory.
    dirs: Vec<&'a Path>,
    note: &'a dyn Fn(&str),
}

impl<'a> Project<'a> {
    /// A repository that holds `home`, as one of dotfiles does, is not the project of a folder in it.
    pub fn new(cwd: &'a Path, home: Option<&Path>, note: &'a dyn Fn(&str)) -> Self {
        let home = home.and_then(|home| home.canonicalize().ok());
        let holds_home = |dir: &Path| home.as_ref().is_some_and(|home| home.starts_with(dir));
        let is_root = |dir: &Path| dir.join(".git").exists();
        let mut candidates = cwd.ancestors().take_while(|dir| !holds_home(dir));
        let depth = candidates.position(is_root).unwrap_or(0);
        let mut dirs: Vec<_> = cwd.ancestors().take(depth + 1).collect();
        dirs.reverse();
        Self { dirs, note }
    }

    /// Where `path` really is. `None` if nothing is there, or, with a note, if that is outside.
    fn resolve(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        let target = match path.canonicalize() {
            Err(error) if error.kind() == io::ErrorKind::NotADirectory => None,
            other => files::if_present(other)?,
        };
        let is_inside = |target: &Path| {
            let inner = target.strip_prefix(self.dirs[0]);
            inner.is_ok_and(|inner| !inner.iter().any(|part| part == ".git"))
        };
        if target.as_deref().is_some_and(|target| !is_inside(target)) {
            self.skip(path, "it is or links outside the project");
            return Ok(None);
        }
        Ok(target)
    }

    fn skip(&self, path: &Path, cause: impl std::fmt::Display) {
        (self.note)(&format!("{} is not read: {cause}.", display_path(path)));
    }
}

fn read(file: &Path) -> io::Result<String> {
    let text = files::read_text(file, MAX_FILE_BYTES)?;
    Ok(text.replace("\r\n", "\n").trim().to_owned())
}

pub fn display_path(path: &Path) -> String {
    name(&path.to_string_lossy())
}
