//! One log, read from where the last reading ended.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::call::Call;
use super::closing::{Closing, TurnEnd, digest};
use super::task::Task;
use super::tracker::{Line, Tracker};
use crate::files;
use crate::transcripts::formats::{self, Bookmark, Clue, Format, Sink};
use crate::transcripts::lines::Lines;
use crate::transcripts::transcript::HEADER_LINES;
use crate::transcripts::{Agent, EventKind};

/// How many bytes before the offset must be unchanged for a file to count as the same log.
const ANCHOR_BYTES: u64 = 1024;

/// A file's size, inode and time of writing.
pub type Stamp = (u64, u64, i64, i64);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Log {
    /// The [`Agent::name`] of its writer. Empty until a line has shown it.
    agent: String,
    /// The file when it was last read.
    pub stamp: Stamp,
    offset: u64,
    /// A digest of the bytes before `offset`.
    anchor: String,
    /// Whether a half-written line follows `offset`.
    pub is_torn: bool,
    pub bookmark: Bookmark,
    /// The directory in which it began.
    pub first_cwd: Option<PathBuf>,
    /// The time of its second line. A sub-agent's first is written before its worktree is made.
    pub ready_at: Option<Timestamp>,
    pub has_events: bool,
    /// How the turn ended, unless something has happened since.
    pub closing: Option<Closing>,
    #[serde(skip_serializing_if = "Task::is_blank")]
    pub task: Task,
    pub tracker: Tracker,
}

/// What came of reading on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Unchanged,
    Gained,
    /// The file no longer holds what was read from it. Nothing was read.
    Replaced,
    Absent,
    Unusable,
}

struct Reader {
    format: Box<dyn Format>,
    sink: Sink,
}

impl Log {
    pub fn agent(&self) -> Option<Agent> {
        let mut agents = Agent::ALL.iter().copied();
        agents.find(|agent| agent.name() == self.agent)
    }

    /// Reads the lines that are new, and adds the calls that end in them to `calls`.
    pub fn read_on(&mut self, path: &Path, calls: &mut Vec<Call>) -> Progress {
        match self.try_read_on(path, calls) {
            Ok(progress) => progress,
            // A host makes the folder before the log, so without one no log is coming.
            Err(error)
                if error.kind() == ErrorKind::NotFound
                    && path.parent().is_some_and(Path::is_dir) =>
            {
                Progress::Absent
            }
            Err(_) => Progress::Unusable,
        }
    }

    /// How the turn ended. The text is read again from its line of the log at `path`.
    pub fn turn_end(&self, path: &Path) -> Option<TurnEnd> {
        let closing = self.closing.as_ref()?;
        if closing.is_cut_off {
            return Some(TurnEnd::CutOff);
        }
        let text = closing.offset.and_then(|offset| self.text_at(path, offset));
        let text = text.unwrap_or_default();
        if closing.is_error {
            Some(TurnEnd::Error(text))
        } else {
            Some(TurnEnd::Reply(text))
        }
    }

    fn text_at(&self, path: &Path, offset: u64) -> Option<String> {
        let mut lines = Lines::open_at(path, offset).ok()?;
        let Reader {
            mut format,
            mut sink,
        } = self.resume(self.agent()?, path);
        formats::read(&mut *format, lines.next_line()?, &mut sink);
        let mut last = None;
        while let Some((event, _)) = sink.pop() {
            if let EventKind::Assistant(text) | EventKind::ApiError(text) = event.kind {
                last = Some(text);
            }
        }
        last
    }

    fn try_read_on(&mut self, path: &Path, calls: &mut Vec<Call>) -> io::Result<Progress> {
        let file = fs::metadata(path)?;
        let stamp = (file.len(), file.ino(), file.mtime(), file.mtime_nsec());
        let agent = self.agent();
        if agent.is_some() && stamp == self.stamp {
            return Ok(Progress::Unchanged);
        }
        if self.offset > 0 && anchor(path, self.offset).ok().as_ref() != Some(&self.anchor) {
            return Ok(Progress::Replaced);
        }
        let agent = match agent {
            Some(agent) => agent,
            None => match recognise(path)? {
                Ok(agent) => agent,
                Err(progress) => return Ok(progress),
            },
        };
        let mut lines = Lines::open_at(path, self.offset)?;
        let mut reader = self.resume(agent, path);
        self.read_lines(&mut lines, &mut reader, home_of(path), calls);
        if reader.sink.newer {
            *self = Self::default();
            return Ok(Progress::Unusable);
        }
        self.mark(&reader);
        self.stamp = stamp;
        // A compressed log has no such bytes, and so is read anew if it ever changes.
        self.anchor = anchor(path, self.offset).unwrap_or_default();
        Ok(Progress::Gained)
    }

    fn read_lines(
        &mut self,
        lines: &mut Lines,
        reader: &mut Reader,
        home: Option<&Path>,
        calls: &mut Vec<Call>,
    ) {
        self.is_torn = false;
        while !reader.sink.newer {
            let skipped = lines.skipped();
            reader.sink.line_time = None;
            let line = lines.next_line();
            let was_read = line.map(|l| formats::read(&mut *reader.format, l, &mut reader.sink));
            if lines.skipped() > skipped {
                self.tracker.lose_line();
            }
            match was_read {
                Some(true) => self.take_line(&mut reader.sink, home, calls),
                Some(false) if lines.is_whole() => self.tracker.lose_line(),
                Some(false) => {
                    self.is_torn = true;
                    return;
                }
                None => {
                    self.offset = lines.offset();
                    return;
                }
            }
            self.offset = lines.offset();
        }
    }

    fn take_line(&mut self, sink: &mut Sink, home: Option<&Path>, calls: &mut Vec<Call>) {
        let at = sink.line_time.and_then(|at| Timestamp::try_from(at).ok());
        let clues = sink.clues.replace(Vec::new()).unwrap_or_default();
        let events = std::iter::from_fn(|| sink.pop());
        let events: Vec<EventKind> = events.map(|(event, _)| event.kind).collect();
        if self.first_cwd.is_none() && sink.header.cwd.is_some() {
            self.first_cwd.clone_from(&sink.header.cwd);
            self.tracker.cwd.clone_from(&sink.header.cwd);
        }
        if self.tracker.latest.is_some() {
            self.ready_at = self.ready_at.or(at);
        }
        if clues.iter().any(|clue| matches!(clue, Clue::Started(_))) {
            self.closing = None;
        }
        for event in &events {
            self.has_events = true;
            self.task.take(event);
            match event {
                EventKind::Assistant(text) | EventKind::ApiError(text) => {
                    let closing = self.closing.insert(Closing::new(text, at, self.offset));
                    closing.is_error = matches!(event, EventKind::ApiError(_));
                }
                EventKind::Usage(_) | EventKind::Interrupt => {}
                _ => self.closing = None,
            }
        }
        for clue in &clues {
            if matches!(clue, Clue::CutOff | Clue::TurnOver) {
                let wordless = || Closing::new("", at, self.offset);
                self.closing.get_or_insert_with(wordless).is_cut_off = matches!(clue, Clue::CutOff);
            }
        }
        // What a fork copied is the work of another session.
        if !sink.inherited {
            let agent = sink.header.agent;
            let line = Line {
                agent,
                at,
                home,
                clues,
                events,
            };
            self.tracker.take(line, calls);
        }
    }

    fn resume(&self, agent: Agent, path: &Path) -> Reader {
        let (mut format, mut sink) = (formats::of(agent, path), Sink::new(agent, path));
        sink.clues = Some(Vec::new());
        if self.offset > 0 {
            let bookmark = &self.bookmark;
            format.resume(bookmark);
            sink.header.id.clone_from(&bookmark.id);
            sink.header.parent.clone_from(&bookmark.parent);
            sink.header.started_at = bookmark.started_at.and_then(|at| at.try_into().ok());
            sink.now = bookmark.now.and_then(|at| at.try_into().ok());
            sink.inherited = bookmark.inherited;
        }
        Reader { format, sink }
    }

    fn mark(&mut self, Reader { format, sink }: &Reader) {
        sink.header.agent.name().clone_into(&mut self.agent);
        self.bookmark = Bookmark {
            id: sink.header.id.clone(),
            parent: sink.header.parent.clone(),
            started_at: sink.header.started_at.and_then(|at| at.try_into().ok()),
            now: sink.now.and_then(|at| at.try_into().ok()),
            inherited: sink.inherited,
            ..Bookmark::default()
        };
        format.mark(&mut self.bookmark);
    }
}

/// The agent that wrote the log, or else why there is none.
fn recognise(path: &Path) -> io::Result<Result<Agent, Progress>> {
    let mut lines = Lines::open(path)?;
    for index in 0..HEADER_LINES {
        let Some(line) = lines.next_line() else {
            if index == 0 && lines.skipped() == 0 {
                return Ok(Err(Progress::Absent));
            }
            break;
        };
        if let Ok(Some(agent)) = formats::recognise(line) {
            return Ok(Ok(agent));
        }
    }
    Ok(Err(Progress::Unusable))
}

fn anchor(path: &Path, offset: u64) -> io::Result<String> {
    let length = offset.min(ANCHOR_BYTES);
    let mut bytes = vec![0; usize::try_from(length).map_err(io::Error::other)?];
    files::open_regular(path)?.read_exact_at(&mut bytes, offset - length)?;
    Ok(digest(&bytes))
}

/// The agent's home folder, if the log is where the agent keeps its logs by default.
fn home_of(log: &Path) -> Option<&Path> {
    const FOLDERS: [&str; 9] = [
        ".claude/projects",
        ".codex/sessions",
        ".copilot/session-state",
        ".factory/sessions",
        ".gemini/tmp",
        ".maestro/gate",
        ".maestro/sessions",
        ".pi/agent",
        ".qwen/projects",
    ];
    let is_known = |dir: &&Path| FOLDERS.iter().any(|folder| dir.ends_with(folder));
    log.ancestors().find(is_known)?.ancestors().nth(2)
}
