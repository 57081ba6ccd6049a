//! The whole texts of truncated results, and ReadToolOutput.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;
use schemars::JsonSchema;
use serde::Deserialize;
use uuid::Uuid;

use super::Tool;
use crate::agent::BoxError;
use crate::files::{self, Durability};

pub const READER: &str = "ReadToolOutput";
const DESCRIPTION: &str = "Reads part of a result that was cut, by the reference in its notice.";
const SCHEME: &str = "maestro://tool-output/";
const MAX_PAGE_BYTES: usize = 48 << 10;

/// A directory of `YYYY-MM-DD/UUID.txt`.
pub struct SavedOutputs {
    pub dir: PathBuf,
    pub retention_days: u32,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Input {
    /// The reference, exactly as the notice gives it.
    output_ref: String,
    /// Where to start. Default 0.
    byte_offset: Option<u64>,
    /// How much to read. The default is as much as is allowed.
    max_bytes: Option<usize>,
}

impl SavedOutputs {
    /// Saves `text`, and returns the reference by which ReadToolOutput finds it.
    pub fn save(&self, text: &str) -> Result<String, String> {
        let (id, today) = (
            Uuid::new_v4(),
            Offset::UTC.to_datetime(Timestamp::now()).date(),
        );
        self.prune(today);
        let day = self.dir.join(today.to_string());
        let write = || {
            files::create_private_dir(&day)?;
            if day.is_symlink() {
                return Err(io::Error::other("a symlink"));
            }
            files::write_private(
                &day.join(format!("{id}.txt")),
                text.as_bytes(),
                Durability::Cached,
            )
        };
        write().map_err(|error| format!("cannot write in {}: {error}", day.display()))?;
        Ok(format!("{SCHEME}{id}"))
    }

    pub fn reader(self, page_bytes: usize) -> Tool {
        let page_bytes = page_bytes.min(MAX_PAGE_BYTES);
        Tool::blocking(READER, DESCRIPTION, move |input: Input, _| {
            let size = input.max_bytes.unwrap_or(page_bytes).min(page_bytes);
            page(
                self.open(&input.output_ref)?,
                input.byte_offset.unwrap_or(0),
                size,
            )
        })
        .parallel_safe()
    }

    fn days(&self) -> impl Iterator<Item = (Date, PathBuf)> {
        let entries = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            .filter_map(|entry| Some((entry.file_name().to_str()?.parse().ok()?, entry.path())))
    }

    /// The directory may be the host's, so only files with names like ours are deleted.
    fn prune(&self, today: Date) {
        for (day, dir) in self.days() {
            files::prune_temp_files(&dir);
            let age_in_days = today.duration_since(day).as_hours() / 24;
            if age_in_days <= self.retention_days.into() {
                continue;
            }
            for entry in fs::read_dir(&dir).into_iter().flatten().flatten() {
                let name = entry.file_name();
                let id = name.to_str().and_then(|name| name.strip_suffix(".txt"));
                if id.is_some_and(is_id) {
                    let _ = fs::remove_file(entry.path());
                }
            }
            let _ = fs::remove_dir(dir);
        }
    }

    fn open(&self, reference: &str) -> Result<File, BoxError> {
        let id = reference.strip_prefix(SCHEME).filter(|id| is_id(id));
        let id = id.ok_or(format!(
            "output_ref must be {SCHEME}UUID, as the notice gives it"
        ))?;
        for (_, dir) in self.days() {
            let file = files::if_present(files::open_own(&dir.join(format!("{id}.txt"))));
            if let Some(file) = file.map_err(|error| format!("cannot read that output: {error}"))? {
                return Ok(file);
            }
        }
        let days = self.retention_days;
        Err(format!("there is no such output: they are kept for {days} day(s)").into())
    }
}

fn is_id(text: &str) -> bool {
    Uuid::try_parse(text).is_ok_and(|id| id.to_string() == text)
}

/// About `size` bytes from `offset`, in whole characters, and always at least one.
fn page(mut file: File, offset: u64, size: usize) -> Result<String, BoxError> {
    let total = file.metadata()?.len();
    if offset >= total {
        return Ok(format!(
            "[Nothing at byte {offset}: the output has {total} bytes.]"
        ));
    }
    file.seek(SeekFrom::Start(offset))?;
    let mut bytes = Vec::new();
    // Room for a torn character at each end.
    file.take(size as u64 + 8).read_to_end(&mut bytes)?;
    let torn = bytes
        .iter()
        .take(3)
        .take_while(|byte| **byte & 0xc0 == 0x80)
        .count();
    let text = String::from_utf8_lossy(&bytes[torn..]);
    let text = &text[..text
        .floor_char_boundary(size)
        .max(text.ceil_char_boundary(1))];
    let start = offset + torn as u64;
    let end = start + text.len() as u64;
    let next = if end < total {
        format!("Next byte_offset: {end}.")
    } else {
        "That is the end.".into()
    };
    Ok(format!(
        "[Bytes {start} to {end} of {total}. {next}]\n{text}"
    ))
}
