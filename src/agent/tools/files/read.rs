//! Read.

use std::fmt::Write;

use encoding_rs::UTF_8;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{absolute, cannot, image_type, load, numbered_lines, pdf};
use crate::Cancel;
use crate::agent::tools::SeenFiles;
use crate::agent::{Block, BoxError, Tool, ToolOutput};

const DESCRIPTION: &str = "Reads a text file, with line numbers that are not part of it. Also reads \
    PNG, JPEG, WebP and GIF images, and the text of a PDF. At most 10 MiB.";
const DEFAULT_LINES: usize = 2000;
const MAX_PAGES: usize = 50;
/// No line or page is begun past this much output.
const MAX_SHOWN_BYTES: usize = 256 << 10;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Input {
    /// The absolute path of the file.
    file_path: String,
    /// The first line to show, from 1. In a PDF, the first page.
    offset: Option<usize>,
    /// How many lines to show. Default 2000. In a PDF, how many pages, at most 50.
    limit: Option<usize>,
}

pub fn tool(seen: SeenFiles) -> Tool {
    Tool::blocking("Read", DESCRIPTION, move |input: Input, cancel| {
        read(&input, &seen, cancel)
    })
    .with_paths(&["file_path"])
    .parallel_safe()
}

fn read(input: &Input, seen: &SeenFiles, cancel: &Cancel) -> Result<ToolOutput, BoxError> {
    let path = absolute(&input.file_path)?;
    let bytes = load(path)?;
    let first = input.offset.unwrap_or(1).max(1);
    let count = input
        .limit
        .filter(|count| *count > 0)
        .unwrap_or(DEFAULT_LINES);
    let output = if let Some(media_type) = image_type(&bytes) {
        let caption = format!("An image: {media_type}, {} bytes.", bytes.len());
        Ok(vec![Block::text(caption), Block::image(media_type, &bytes)].into())
    } else if bytes.starts_with(b"%PDF-") {
        let wanted = pdf::Wanted {
            first,
            count: count.min(MAX_PAGES),
            max_bytes: MAX_SHOWN_BYTES,
        };
        pdf::pages(&bytes, wanted, cancel).map(|pages| {
            (pages.text + &range_notice("page", first, pages.shown, pages.total)).into()
        })
    } else {
        lines(&bytes, first, count).map(ToolOutput::from)
    };
    let output = output.map_err(|cause| cannot("read", path, cause))?;
    seen.record(&path.canonicalize()?, &bytes);
    Ok(output)
}

fn lines(bytes: &[u8], first: usize, count: usize) -> Result<String, BoxError> {
    // A byte-order mark is dropped, and one of UTF-16 is obeyed.
    let (text, _, is_lossy) = UTF_8.decode(bytes);
    if text.contains('\0') {
        return Err("it is a binary file".into());
    }
    let mut shown = String::new();
    let mut lines = numbered_lines(&text, first).take(count);
    let mut count = 0;
    while shown.len() < MAX_SHOWN_BYTES
        && let Some(line) = lines.next()
    {
        shown.push_str(&line);
        count += 1;
    }
    if is_lossy {
        writeln!(
            shown,
            "[The file is not UTF-8: \u{fffd} stands for bytes that cannot be shown.]"
        )?;
    }
    Ok(shown + &range_notice("line", first, count, text.lines().count()))
}

/// Tells the model which part of the file it got, unless it got all of it.
fn range_notice(unit: &str, first: usize, count: usize, total: usize) -> String {
    let last = (first - 1).saturating_add(count).min(total);
    if total == 0 {
        "[The file is empty.]".into()
    } else if first > total {
        format!("[Offset {first} is past the end: the file has {total} {unit}(s).]")
    } else if last < total {
        format!(
            "[Showing {unit}s {first}-{last} of {total}. Go on with offset {}.]",
            last + 1
        )
    } else if first > 1 {
        format!("[Showing {unit}s {first}-{last} of {total}.]")
    } else {
        String::new()
    }
}
