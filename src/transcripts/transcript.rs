//! A log, opened and read line by line.

use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::formats::{self, Format, Sink};
use super::lines::Lines;
use super::{Event, Header, Todo};

/// How far into a file its agent and its header are looked for.
pub(super) const HEADER_LINES: usize = 1000;

/// Why a file cannot be read as a session log.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file system refused.
    #[error("cannot read {}: {cause}", path.display())]
    #[non_exhaustive]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// The refusal.
        cause: io::Error,
    },
    /// The file holds nothing.
    #[error("{} is empty: no session has been written to it", .0.display())]
    Empty(PathBuf),
    /// The file holds something else.
    #[error(
        "{} is not a session log of an agent that Maestro knows \
         (those are UTF-8, with one JSON record a line)",
        .0.display()
    )]
    Foreign(PathBuf),
    /// A later Maestro wrote the file.
    #[error("{} was written by a newer version of Maestro: upgrade to read it", .0.display())]
    Newer(PathBuf),
}

/// An open log, and an iterator of its events in the order of their lines.
pub struct Transcript {
    lines: Lines,
    /// `None` once the last line has been read.
    format: Option<Box<dyn Format>>,
    sink: Sink,
    unparsed: u64,
}

impl Transcript {
    /// Opens a plain or a zstd-compressed log, and reads as far as its header.
    ///
    /// # Errors
    /// When the file cannot be read, is empty, or is no log that this version knows.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        Self::read(path, Lines::open(path))
    }

    pub(super) fn read(path: &Path, lines: io::Result<Lines>) -> Result<Self, Error> {
        let mut lines = lines.map_err(|cause| Error::Unreadable {
            path: path.to_owned(),
            cause,
        })?;
        let mut unparsed = 0;
        for index in 0..HEADER_LINES {
            let Some(line) = lines.next_line() else {
                if index == 0 && lines.skipped() == 0 {
                    return Err(Error::Empty(path.to_owned()));
                }
                break;
            };
            match formats::recognise(line) {
                Ok(Some(agent)) => {
                    let mut format = formats::of(agent, path);
                    let mut sink = Sink::new(agent, path);
                    if !formats::read(&mut *format, line, &mut sink) {
                        unparsed += 1;
                    }
                    let transcript = Self {
                        lines,
                        format: Some(format),
                        sink,
                        unparsed,
                    };
                    return transcript.with_header(path);
                }
                Ok(None) => {}
                Err(_) => unparsed += 1,
            }
        }
        Err(Error::Foreign(path.to_owned()))
    }

    /// What the start of the log says.
    #[must_use]
    pub fn header(&self) -> &Header {
        &self.sink.header
    }

    /// The latest time of the lines read so far.
    #[must_use]
    pub fn ended_at(&self) -> Option<SystemTime> {
        self.sink.latest
    }

    /// The agent's task list, as the lines read so far leave it.
    #[must_use]
    pub fn todos(&self) -> Vec<Todo> {
        self.sink.todos.values().cloned().collect()
    }

    /// How many lines so far were torn, malformed, longer than 32 MiB or of more than 100,000 values.
    /// Records of a kind that Maestro has no use for are not among them.
    #[must_use]
    pub fn skipped_lines(&self) -> u64 {
        self.unparsed + self.lines.skipped()
    }

    fn with_header(mut self, path: &Path) -> Result<Self, Error> {
        if self.sink.newer {
            return Err(Error::Newer(path.to_owned()));
        }
        for _ in 0..HEADER_LINES {
            if self.sink.header.started_at.is_some() || !self.sink.is_empty() || !self.advance() {
                break;
            }
        }
        Ok(self)
    }

    /// Reads one more line, unless the log has ended.
    fn advance(&mut self) -> bool {
        let Some(format) = &mut self.format else {
            return false;
        };
        if let Some(line) = self.lines.next_line() {
            if !formats::read(&mut **format, line, &mut self.sink) {
                self.unparsed += 1;
            }
        } else {
            format.finish(&mut self.sink);
            self.format = None;
        }
        true
    }

    /// The next event, with a fingerprint of its line if forks copy such lines unmarked.
    pub(super) fn next_with_fingerprint(&mut self) -> Option<(Event, Option<u64>)> {
        while self.sink.is_empty() && self.advance() {}
        self.sink.pop()
    }
}

impl Iterator for Transcript {
    type Item = Event;

    fn next(&mut self) -> Option<Event> {
        self.next_with_fingerprint().map(|(event, _)| event)
    }
}

impl std::fmt::Debug for Transcript {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Transcript")
            .field("header", self.header())
            .finish_non_exhaustive()
    }
}
