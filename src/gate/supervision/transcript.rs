//! A copy of a session's log, for a host that keeps it in no file of its own.

use std::io::{self, Read};
use std::path::PathBuf;

use crate::Env;
use crate::files::{self, Durability};
use crate::gate::error::Error;
use crate::gate::session::is_file_name;
use crate::gate::store::{Store, TRANSCRIPTS, unwritable};
use crate::untrusted::one_line;

const MAX_BYTES: u64 = 512 << 20;

/// Stores `lines` as the transcript of the session `id`, and returns where.
///
/// # Errors
/// When they cannot be read or stored.
pub fn keep_transcript(
    env: &Env,
    id: &str,
    lines: io::Result<impl Read>,
) -> Result<PathBuf, Error> {
    if !is_file_name(id) {
        return Err(Error::SessionId(one_line(id, 60)));
    }
    let bytes = lines
        .and_then(|lines| files::read_limited(lines, MAX_BYTES))
        .map_err(|error| {
            Error::Store(format!(
                "the log of the session {id} cannot be read: {error}"
            ))
        })?;
    let path = Store::new(env)?.prepare(TRANSCRIPTS, id)?;
    files::write_private(&path, &bytes, Durability::Cached)
        .map_err(|error| unwritable(&path, &error))?;
    Ok(path)
}
