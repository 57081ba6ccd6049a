//! How Glob and Grep go through a tree, and when they give up.

use std::io::{self, Read};
use std::path::Path;
use std::time::{Duration, Instant};

use ignore::WalkBuilder;

use crate::Cancel;

const TIMEOUT: Duration = Duration::from_secs(30);

/// A walk that obeys the tree's ignore files. The user's global one is left out, since only this
/// process's own environment could find it.
pub fn walker(root: &Path) -> WalkBuilder {
    let mut builder = WalkBuilder::new(root);
    builder.git_global(false);
    builder
}

#[derive(Clone, Copy)]
pub struct Deadline<'a> {
    end: Instant,
    cancel: &'a Cancel,
}

impl<'a> Deadline<'a> {
    pub fn start(cancel: &'a Cancel) -> Self {
        Self {
            end: Instant::now() + TIMEOUT,
            cancel,
        }
    }

    pub fn has_passed(self) -> bool {
        self.cancel.is_cancelled() || Instant::now() >= self.end
    }

    /// A reader that fails once the deadline has passed, so that one huge file cannot outlast it.
    pub fn guard(self, source: impl Read) -> impl Read {
        Guarded(source, self)
    }
}

struct Guarded<'a, R>(R, Deadline<'a>);

impl<R: Read> Read for Guarded<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.has_passed() {
            return Err(io::ErrorKind::TimedOut.into());
        }
        self.0.read(buffer)
    }
}
