//! Edit.

use memchr::memchr_iter;
use schemars::JsonSchema;
use serde::Deserialize;

use super::target::{TOO_LARGE, Target};
use super::{MAX_FILE_BYTES, numbered_lines};
use crate::agent::tools::SeenFiles;
use crate::agent::{BoxError, Tool};

const DESCRIPTION: &str = "Replaces exact text in a file that you have Read. Copy the text with its \
    indentation, and without Read's line numbers. The file keeps its line endings.";
const CONTEXT_LINES: usize = 3;
const MAX_SHOWN_LINES: usize = 200;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Input {
    /// The absolute path of the file.
    file_path: String,
    /// The text to replace. It must occur exactly once, unless all are replaced.
    old_string: String,
    /// The text to put in its place.
    new_string: String,
    /// Whether to replace every occurrence. Default false.
    replace_all: Option<bool>,
}

pub fn tool(seen: SeenFiles) -> Tool {
    Tool::blocking("Edit", DESCRIPTION, move |input: Input, _| {
        edit(&input, &seen)
    })
    .with_paths(&["file_path"])
}

fn edit(input: &Input, seen: &SeenFiles) -> Result<String, BoxError> {
    if input.old_string.is_empty() {
        return Err("old_string is empty: to make a file, use Write".into());
    }
    if input.old_string == input.new_string {
        return Err("old_string and new_string are the same".into());
    }
    let target = Target::open(&input.file_path, seen)?;
    let bytes = target.bytes.as_deref();
    let bytes =
        bytes.ok_or_else(|| target.refusal("it does not exist: to make a file, use Write"))?;
    let text = str::from_utf8(bytes).map_err(|_| target.refusal("it is not UTF-8 text"))?;
    let edited = replace(text, input).map_err(|cause| target.refusal(&cause))?;
    target.replace(edited.text.as_bytes())?;
    let first = edited.first_line.saturating_sub(CONTEXT_LINES).max(1);
    let last =
        edited.first_line + input.new_string.lines().count().saturating_sub(1) + CONTEXT_LINES;
    let count = (last + 1 - first).min(MAX_SHOWN_LINES);
    let lines = numbered_lines(edited.text.trim_start_matches('\u{feff}'), first);
    let lines: String = lines.take(count).collect();
    Ok(format!(
        "Replaced {} occurrence(s) in {}.\n{lines}",
        edited.count, input.file_path
    ))
}

struct Edited {
    text: String,
    count: usize,
    /// The line of the first replacement, from 1.
    first_line: usize,
}

fn replace(text: &str, input: &Input) -> Result<Edited, String> {
    let (old, new) = (input.old_string.as_str(), input.new_string.as_str());
    // A caller that spells out a CR means the bytes as they are.
    let view = if old.contains('\r') {
        LfText::exact(text)
    } else {
        LfText::with_lf(text)
    };
    let count = occurrences(&view.text, old, input.replace_all == Some(true))?;
    let new_crlf = new.replace("\r\n", "\n").replace('\n', "\r\n");
    let (mut edited, mut copied) = (String::with_capacity(text.len()), 0);
    for (at, _) in view.text.match_indices(old) {
        edited.push_str(&text[copied..view.original(at)]);
        edited.push_str(if view.is_crlf(at) { &new_crlf } else { new });
        copied = view.original(at + old.len());
        if edited.len() > MAX_FILE_BYTES {
            return Err(TOO_LARGE.into());
        }
    }
    let before = view.text.split(old).next().unwrap_or_default();
    Ok(Edited {
        text: edited + &text[copied..],
        count,
        first_line: before.matches('\n').count() + 1,
    })
}

fn occurrences(text: &str, old: &str, all: bool) -> Result<usize, String> {
    match text.matches(old).count() {
        0 => Err("old_string is not in it: check the spaces and tabs against Read".into()),
        count if all || text.find(old) == text.rfind(old) => Ok(count),
        // Two that overlap count as one above, and are no less ambiguous.
        count => Err(format!(
            "old_string occurs {} times: add the lines around the one you mean, or set replace_all",
            count.max(2)
        )),
    }
}

/// A file with LF endings, as Read shows it, and what maps its offsets back to the original. Each
/// line keeps its own ending, even in a mixed file.
struct LfText {
    text: String,
    /// Where in `text` each LF is that had a CR before it.
    crlfs: Vec<usize>,
    /// Where in `text` each LF is, if any had a CR.
    lfs: Vec<usize>,
}

impl LfText {
    fn exact(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            crlfs: Vec::new(),
            lfs: Vec::new(),
        }
    }

    fn with_lf(original: &str) -> Self {
        if !original.contains('\r') {
            return Self::exact(original);
        }
        let text = original.replace("\r\n", "\n");
        let pairs = original.match_indices("\r\n").enumerate();
        Self {
            crlfs: pairs.map(|(dropped, (at, _))| at - dropped).collect(),
            lfs: memchr_iter(b'\n', text.as_bytes()).collect(),
            text,
        }
    }

    fn original(&self, at: usize) -> usize {
        at + self.crlfs.partition_point(|lf| *lf < at)
    }

    /// Whether the line at `at` ends in CRLF. A last line without an ending is like the one before.
    fn is_crlf(&self, at: usize) -> bool {
        let end = self
            .lfs
            .get(self.lfs.partition_point(|lf| *lf < at))
            .or(self.lfs.last());
        end.is_some_and(|lf| self.crlfs.binary_search(lf).is_ok())
    }
}
