//! Changing the person's own settings file.

use std::path::PathBuf;

use toml_edit::{DocumentMut, Item, Value};

use super::error::Error;
use super::layers::{FILE_LIMIT, INTERACTIVE_LEVEL, USER_FILE};
use super::level::Level;
use super::parse;
use crate::{Env, files};

const BOM: char = '\u{feff}';

/// Sets `interactive_level`, keeps the rest of the file as it is, and returns the file's path.
///
/// # Errors
/// When the file cannot be read or written, or is wrong in some other way. It is then unchanged.
pub fn set_interactive_level(env: &Env, level: Level) -> Result<PathBuf, Error> {
    let dir = env.data_dir().map_err(|error| Error::File {
        path: USER_FILE.into(),
        problem: error.to_string(),
    })?;
    let path = dir.join(USER_FILE);
    let rewrite = || -> Result<(), Box<dyn std::error::Error>> {
        let before = files::if_present(files::read(&path, FILE_LIMIT))?.unwrap_or_default();
        let before = String::from_utf8(before).map_err(|_| "not UTF-8 text. Save it as UTF-8")?;
        let after = with_level(&before, level)?;
        if path
            .metadata()
            .is_ok_and(|file| file.permissions().readonly())
        {
            return Err("it is read-only. Make it writable, or edit it where it comes from".into());
        }
        files::create_private_dir(&dir)?;
        Ok(files::replace(&path, after.as_bytes(), 0o600)?)
    };
    match rewrite() {
        Ok(()) => Ok(path),
        Err(problem) => Err(Error::File {
            path,
            problem: problem.to_string(),
        }),
    }
}

fn with_level(file: &str, level: Level) -> Result<String, String> {
    let text = file.trim_start_matches(BOM);
    let Ok(mut document) = text.parse::<DocumentMut>() else {
        // This parser's error names the line.
        return Err(parse::parse(text).err().unwrap_or_default());
    };
    let mut value = Value::from(level.name());
    if let Some(old) = document
        .get_mut(INTERACTIVE_LEVEL)
        .and_then(Item::as_value_mut)
    {
        // That holds the comment at the end of its line.
        *value.decor_mut() = old.decor().clone();
        *old = value;
    } else {
        document.insert(INTERACTIVE_LEVEL, Item::Value(value));
    }
    let mut changed = document.to_string();
    parse::parse(&changed)?;
    if text.contains("\r\n") {
        changed = changed.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    Ok([&file[..file.len() - text.len()], &changed].concat())
}
