//! Grep's lines, put in the order of their paths while files are searched in any order.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use memchr::memchr_iter;

const MAX_SHOWN_BYTES: usize = 1_000_000;
/// How much output an offset may skip.
const MAX_SKIPPED_BYTES: usize = 32 << 20;

/// The part of the output that is asked for.
#[derive(Clone, Copy)]
pub struct Page {
    pub offset: usize,
    pub limit: usize,
}

impl Page {
    /// Whether output of this size covers the page, and shows that more follows.
    fn is_exceeded_by(self, size: Size) -> bool {
        let skipped = if self.offset == 0 {
            0
        } else {
            MAX_SKIPPED_BYTES
        };
        size.lines > self.offset.saturating_add(self.limit)
            || size.bytes > skipped + MAX_SHOWN_BYTES
    }
}

#[derive(Clone, Copy, Default)]
struct Size {
    lines: usize,
    bytes: usize,
}

/// The output for one file. Writing fails once it alone would fill the page.
pub struct FileMatches {
    page: Page,
    text: Vec<u8>,
    size: Size,
}

impl FileMatches {
    pub fn new(page: Page) -> Self {
        Self {
            page,
            text: Vec::new(),
            size: Size::default(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.page.is_exceeded_by(self.size)
    }
}

impl Write for FileMatches {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.is_full() {
            return Err(io::ErrorKind::StorageFull.into());
        }
        self.text.extend_from_slice(bytes);
        self.size.lines += memchr_iter(b'\n', bytes).count();
        self.size.bytes += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The output for the first paths, and no more of them than the page needs.
pub struct Matches {
    page: Page,
    files: BTreeMap<PathBuf, FileMatches>,
    size: Size,
}

impl Matches {
    pub fn new(page: Page) -> Self {
        Self {
            page,
            files: BTreeMap::new(),
            size: Size::default(),
        }
    }

    /// Whether a match in or under `path` could still be shown.
    pub fn wants(&self, path: &Path) -> bool {
        !self.page.is_exceeded_by(self.size)
            || self
                .files
                .last_key_value()
                .is_some_and(|(last, _)| path < last)
    }

    pub fn add(&mut self, path: PathBuf, file: FileMatches) {
        self.size.lines += file.size.lines;
        self.size.bytes += file.size.bytes;
        self.files.insert(path, file);
        while let Some(last) = self.files.last_entry() {
            let Size { lines, bytes } = last.get().size;
            let without = Size {
                lines: self.size.lines - lines,
                bytes: self.size.bytes - bytes,
            };
            if !self.page.is_exceeded_by(without) {
                break;
            }
            last.remove();
            self.size = without;
        }
    }

    /// The page. With `has_context`, files are separated by `--` as groups of lines are.
    pub fn show(&self, has_context: bool) -> String {
        let lines = self.files.values().enumerate().flat_map(|(index, file)| {
            let separator = if has_context && index > 0 {
                Some(&b"--"[..])
            } else {
                None
            };
            separator
                .into_iter()
                .chain(file.text.split_inclusive(|byte| *byte == b'\n'))
        });
        let Page { offset, limit } = self.page;
        let mut shown = String::new();
        for (index, line) in lines.enumerate().skip(offset) {
            let line = String::from_utf8_lossy(line);
            if index - offset == limit || shown.len() + line.len() > MAX_SHOWN_BYTES {
                return format!("{shown}[Cut. Go on with offset {index}, or narrow the search.]\n");
            }
            shown.extend([line.trim_end_matches(['\r', '\n']), "\n"]);
        }
        if self.page.is_exceeded_by(self.size) {
            shown.push_str("[Cut. No offset reaches further: narrow the search.]\n");
        } else if self.files.is_empty() {
            shown.push_str("No matches.\n");
        } else if shown.is_empty() {
            shown = format!("[Offset {offset} is past the last match.]\n");
        }
        shown
    }
}
