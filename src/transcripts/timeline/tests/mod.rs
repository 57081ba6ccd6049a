//! Logs on disk, and a line of text for each call that is read from them.

mod claude;
mod codex;
mod others;
mod reading;

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::Value;

use super::{Call, Timeline};

/// A folder with a session's log at `path`.
struct Logs {
    home: tempfile::TempDir,
    path: PathBuf,
}

impl Logs {
    fn at(name: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        let path = home.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        Self { home, path }
    }

    fn with(text: &str) -> Self {
        let logs = Self::at("s.jsonl");
        logs.append(text);
        logs
    }

    fn append(&self, text: &str) {
        append(&self.path, text);
    }

    fn append_to(&self, name: &str, text: &str) {
        append(&self.home.path().join(name), text);
    }

    /// The calls. They must be the same if the log grows line by line, with the timeline stored
    /// after each.
    fn calls(&self) -> Vec<String> {
        let mut whole = Timeline::default();
        whole.read_on(&self.path, None);
        let text = fs::read_to_string(&self.path).unwrap();
        fs::remove_file(&self.path).unwrap();
        let mut growing = Timeline::default();
        for line in text.split_inclusive('\n') {
            self.append(line);
            growing.read_on(&self.path, None);
            growing = stored(&growing);
        }
        assert_eq!(shown(&growing), shown(&whole));
        shown(&whole)
    }
}

fn append(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let file = fs::File::options().create(true).append(true).open(path);
    std::io::Write::write_all(&mut file.unwrap(), text.as_bytes()).unwrap();
}

fn stored(timeline: &Timeline) -> Timeline {
    let copy = serde_json::from_str(&serde_json::to_string(timeline).unwrap()).unwrap();
    assert_eq!(*timeline, copy);
    copy
}

fn fixture(name: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("hooks-fixtures");
    fs::read_to_string(folder.join(name)).unwrap()
}

/// A time of the made-up logs, which begin on a full minute.
fn second(second: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + second).unwrap()
}

fn lines(rows: &[Value]) -> String {
    rows.iter().map(|row| row.to_string() + "\n").collect()
}

fn shown(timeline: &Timeline) -> Vec<String> {
    timeline.calls().iter().map(show).collect()
}

/// Such as `3..4.5 Command git +written ?mentioned @dir`, with times in seconds of their minute.
fn show(call: &Call) -> String {
    let time = |at: Timestamp| {
        let seconds = format!("{}.{:03}", at.as_second() % 60, at.subsec_millisecond());
        seconds
            .trim_end_matches('0')
            .trim_end_matches('.')
            .to_owned()
    };
    let ended = call.ended.map(time).unwrap_or_default();
    let mut text = format!("{}..{ended} {:?}", time(call.began), call.kind);
    if call.runs_git {
        text.push_str(" git");
    }
    for (mark, paths) in [
        ('+', &call.written),
        ('?', &call.mentioned),
        ('@', &call.dirs),
    ] {
        for path in paths {
            write!(text, " {mark}{}", path.display()).unwrap();
        }
    }
    text
}
