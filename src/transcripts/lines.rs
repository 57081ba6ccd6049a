//! The lines of a JSONL file, in bounded memory.

use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

use ruzstd::decoding::StreamingDecoder;

use crate::files;

/// A model API takes no larger request than this, so no real message is longer.
pub const MAX_LINE_BYTES: usize = 32 << 20;

/// A parsed value takes up to two hundred times the memory of its text.
const MAX_VALUES: usize = 100_000;

const BUFFER_BYTES: usize = 64 << 10;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

/// Reads one line after another into the same buffer, without blank lines, line ends or
/// byte-order marks.
pub struct Lines {
    source: Box<dyn BufRead + Send>,
    line: Vec<u8>,
    skipped: u64,
    offset: u64,
}

impl Lines {
    /// Opens a plain or a zstd-compressed file.
    ///
    /// # Errors
    /// When it is not a regular file that can be read.
    pub fn open(path: &Path) -> io::Result<Self> {
        Self::open_at(path, 0)
    }

    /// Opens a plain file at an earlier [`Self::offset`], or any file at 0.
    ///
    /// # Errors
    /// When it is not a regular file that can be read.
    pub fn open_at(path: &Path, offset: u64) -> io::Result<Self> {
        let mut file = files::open_regular(path)?;
        file.seek(SeekFrom::Start(offset))?;
        let mut file = BufReader::with_capacity(BUFFER_BYTES, file);
        let source: Box<dyn BufRead + Send> = if file.fill_buf()?.starts_with(&ZSTD_MAGIC) {
            let decoder = StreamingDecoder::new(file).map_err(io::Error::other)?;
            Box::new(BufReader::with_capacity(BUFFER_BYTES, decoder))
        } else {
            Box::new(file)
        };
        Ok(Self {
            offset,
            ..Self::of(source)
        })
    }

    pub(super) fn of(source: Box<dyn BufRead + Send>) -> Self {
        Self {
            source,
            line: Vec::new(),
            skipped: 0,
            offset: 0,
        }
    }

    /// The next line of at most [`MAX_LINE_BYTES`]. Damage in the file ends it.
    pub fn next_line(&mut self) -> Option<&[u8]> {
        match self.advance() {
            Ok(true) => Some(trimmed(&self.line)),
            Ok(false) => None,
            Err(_) => {
                self.skipped += 1;
                self.source = Box::new(io::empty());
                None
            }
        }
    }

    /// How many lines were too long so far, plus one if the rest of the file was unreadable.
    #[must_use]
    pub fn skipped(&self) -> u64 {
        self.skipped
    }

    /// Where the next line begins, in the text without compression.
    #[must_use]
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Whether the last line had its line end. If not, its writer may be in the middle of it.
    #[cfg(feature = "gate")]
    #[must_use]
    pub fn is_whole(&self) -> bool {
        self.line.ends_with(b"\n")
    }

    /// Reads the next line that is not blank, and returns whether there was one.
    fn advance(&mut self) -> io::Result<bool> {
        loop {
            self.line.clear();
            self.line.shrink_to(BUFFER_BYTES * 16);
            self.read_line()?;
            let length = self.line.len();
            self.offset += length as u64;
            if length == MAX_LINE_BYTES && !self.line.ends_with(b"\n") {
                self.offset += self.source.skip_until(b'\n')? as u64;
                self.skipped += 1;
            } else if length == 0 || !trimmed(&self.line).is_empty() {
                return Ok(length > 0);
            }
        }
    }

    /// `BufRead::read_until` with a limit, and with a search that is several times as fast.
    fn read_line(&mut self) -> io::Result<()> {
        loop {
            let buffer = self.source.fill_buf()?;
            let buffer = &buffer[..buffer.len().min(MAX_LINE_BYTES - self.line.len())];
            let end = memchr::memchr(b'\n', buffer);
            let length = end.map_or(buffer.len(), |end| end + 1);
            self.line.extend_from_slice(&buffer[..length]);
            self.source.consume(length);
            if end.is_some() || length == 0 {
                return Ok(());
            }
        }
    }
}

fn trimmed(line: &[u8]) -> &[u8] {
    let line = line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line);
    line.trim_ascii()
}

/// Whether parsing `json` could take far more memory than its text. No model writes such a line.
#[must_use]
pub fn has_too_many_values(json: &[u8]) -> bool {
    if json.len() <= 2 * MAX_VALUES {
        return false;
    }
    let (mut values, mut at, mut is_in_string) = (0, 0, false);
    while values <= MAX_VALUES {
        let rest = json.get(at..).unwrap_or_default();
        let next = if is_in_string {
            memchr::memchr2(b'"', b'\\', rest)
        } else {
            memchr::memchr2(b'"', b',', rest)
        };
        let Some(offset) = next else {
            return false;
        };
        at += offset + 1;
        match rest[offset] {
            b'"' => is_in_string = !is_in_string,
            b',' => values += 1,
            _ => at += 1,
        }
    }
    true
}
