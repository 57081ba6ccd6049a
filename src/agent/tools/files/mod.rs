//! The tools that read, change and find files, and what they share.

pub mod edit;
pub mod glob;
pub mod grep;
mod matches;
pub mod pdf;
pub mod read;
mod target;
mod walk;
pub mod write;

use std::fmt::Display;
use std::path::Path;

use crate::agent::BoxError;

const MAX_FILE_BYTES: usize = 10 << 20;
const MAX_LINE_CHARS: usize = 2000;

pub fn absolute(path: &str) -> Result<&Path, BoxError> {
    if path.starts_with('/') {
        Ok(Path::new(path))
    } else {
        Err(format!("{path:?} is not an absolute path: give the whole path, from /").into())
    }
}

/// The path that a call gives, or else `cwd`.
fn existing<'a>(given: Option<&'a str>, cwd: &'a Path) -> Result<&'a Path, BoxError> {
    let path = given
        .filter(|path| !path.is_empty())
        .map_or(Ok(cwd), absolute)?;
    path.metadata()
        .map_err(|error| cannot("use", path, error))?;
    Ok(path)
}

pub fn existing_dir<'a>(given: Option<&'a str>, cwd: &'a Path) -> Result<&'a Path, BoxError> {
    let path = existing(given, cwd)?;
    if path.is_dir() {
        Ok(path)
    } else {
        Err(cannot("use", path, "it is not a directory"))
    }
}

fn cannot(verb: &str, path: &Path, cause: impl Display) -> BoxError {
    format!("cannot {verb} {}: {cause}", path.display()).into()
}

/// The bytes of a regular file of at most 10 MiB.
pub fn load(path: &Path) -> Result<Vec<u8>, BoxError> {
    let refuse = |cause: &dyn Display| cannot("read", path, cause);
    // Checked first, since merely opening some devices has side effects.
    match path.metadata().map_err(|error| refuse(&error))? {
        found if found.is_dir() => Err(refuse(&"it is a directory: list it with Glob")),
        found if !found.is_file() => Err(refuse(&"it is not a regular file")),
        found if found.len() > MAX_FILE_BYTES as u64 => {
            Err(refuse(&"it is larger than 10 MiB: use Grep or Bash on it"))
        }
        _ => crate::files::read(path, MAX_FILE_BYTES as u64).map_err(|error| refuse(&error)),
    }
}

/// Goes by the content, since a provider refuses a whole request for one wrong label.
pub fn image_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1a, b'\n', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [
            b'R',
            b'I',
            b'F',
            b'F',
            _,
            _,
            _,
            _,
            b'W',
            b'E',
            b'B',
            b'P',
            ..,
        ] => Some("image/webp"),
        _ => None,
    }
}

/// The lines of `text` from line `first`, which counts from 1, each after its number.
fn numbered_lines(text: &str, first: usize) -> impl Iterator<Item = String> {
    let lines = (1_usize..).zip(text.lines()).skip(first - 1);
    lines.map(
        |(number, line)| match line.char_indices().nth(MAX_LINE_CHARS) {
            Some((end, _)) => format!("{number:6}\t{} [line cut]\n", &line[..end]),
            None => format!("{number:6}\t{line}\n"),
        },
    )
}
