//! Loading the file that `portal screenshot` names. A page can influence what the CLI prints, so
//! only the app's own kind of file, in its own place, is ever opened.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::maestri::pattern;
use crate::{Env, files, vars};

const MAX_BYTES: u64 = 10 * 1024 * 1024;
const MAX_PIXELS: u64 = 25_000_000;
/// The signature, then the length and type of the first chunk.
const PNG_START: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\x0dIHDR";

static FILE_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"maestri-portal-[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}\.png")
});

pub struct Screenshot {
    pub png: Vec<u8>,
    pub width: u32,
    pub height: u32,
}

pub fn load(env: &Env, printed: &str) -> Result<Screenshot, String> {
    let path = named_path(&temp_dir(env), printed)?;
    let png = read(&path).map_err(|error| format!("{}: {error}", path.display()))?;
    let (width, height) = dimensions(&png).ok_or("the file is not a PNG image")?;
    if !(1..=MAX_PIXELS).contains(&(u64::from(width) * u64::from(height))) {
        return Err(format!(
            "{width}x{height} is not from 1 to {MAX_PIXELS} pixels"
        ));
    }
    Ok(Screenshot { png, width, height })
}

fn temp_dir(env: &Env) -> PathBuf {
    let names = [vars::TMPDIR, vars::TMP, vars::TEMP];
    let set = names.iter().find_map(|name| env.path(name));
    set.unwrap_or_else(|| "/tmp".into())
}

fn named_path(dir: &Path, printed: &str) -> Result<PathBuf, String> {
    let names: BTreeSet<_> = FILE_NAME.find_iter(printed).map(|m| m.as_str()).collect();
    let [name] = Vec::from_iter(names)[..] else {
        return Err("the output does not name exactly one screenshot".into());
    };
    let path = dir.join(name);
    let is_edge = |c: Option<char>| c.is_none_or(|c| c.is_whitespace() || "\"'()".contains(c));
    let stands_alone = printed
        .match_indices(&*path.to_string_lossy())
        .any(|(at, found)| {
            is_edge(printed[..at].chars().next_back())
                && is_edge(printed[at + found.len()..].chars().next())
        });
    if stands_alone && path.is_absolute() {
        Ok(path)
    } else {
        Err(format!("the file is not directly in {}", dir.display()))
    }
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let size_and_mtime = |file: Metadata| (file.len(), file.mtime(), file.mtime_nsec());
    let file = files::open_own(path)?;
    let before = size_and_mtime(file.metadata()?);
    let bytes = files::read_limited(&file, MAX_BYTES)?;
    if before != size_and_mtime(file.metadata()?) {
        return Err(io::Error::other("it changed while it was read"));
    }
    Ok(bytes)
}

fn dimensions(png: &[u8]) -> Option<(u32, u32)> {
    let header = png.get(..33)?.strip_prefix(PNG_START)?;
    let (width, rest) = header.split_first_chunk()?;
    Some((
        u32::from_be_bytes(*width),
        u32::from_be_bytes(*rest.first_chunk()?),
    ))
}
