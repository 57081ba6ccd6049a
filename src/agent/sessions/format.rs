//! The lines of a session's files.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Summary, failed};
use crate::agent::opaque::Opaque;
use crate::agent::{Error, ErrorKind, Message, SessionInfo, Usage};
use crate::files;
use crate::untrusted::from_json;

/// The version of a session's log and active file. A new key that older readers can ignore does
/// not raise it.
const SESSION_VERSION: u64 = 1;
const MAX_LINE_BYTES: u64 = 256 << 20;
/// The user message that announces a summary.
const MARKER: &str = "\0maestro-compaction\0";

/// What is stored about a session besides its messages.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct SessionMeta {
    /// The version of the format.
    pub version: u64,
    /// The working directory of its latest query.
    pub cwd: PathBuf,
    /// When it began, in RFC 3339.
    pub created_at: String,
    /// The version of the crate that last ran it.
    pub sdk_version: String,
    /// The model of its latest query.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Whose it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_id: Option<String>,
    /// The host's own data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Value>,
    /// The deferred tools that the model has loaded.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub active_deferred_tools: Vec<String>,
    /// The session that it was forked from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_session_id: Option<String>,
    /// How many messages it took from that session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forked_at_message_index: Option<usize>,
}

impl SessionMeta {
    pub(in crate::agent) fn new(session: &SessionInfo, model: &str) -> Self {
        Self {
            version: SESSION_VERSION,
            cwd: session.cwd.to_string_lossy().into_owned().into(),
            created_at: now(),
            sdk_version: env!("CARGO_PKG_VERSION").into(),
            model: Some(model.to_owned()),
            user_id: session.user_id.clone(),
            metadata: session.metadata.clone(),
            ..Self::default()
        }
    }

    /// This query's facts, with the stored ones that it does not replace.
    pub(super) fn merged_over(self, stored: Self) -> Self {
        Self {
            version: self.version,
            cwd: self.cwd,
            sdk_version: self.sdk_version,
            model: self.model,
            user_id: self.user_id.or(stored.user_id),
            metadata: self.metadata.or(stored.metadata),
            ..stored
        }
    }

    pub(super) fn forked(self, parent: &str, index: usize) -> Self {
        Self {
            version: SESSION_VERSION,
            created_at: now(),
            parent_session_id: Some(parent.to_owned()),
            forked_at_message_index: Some(index),
            ..self
        }
    }

    pub(super) fn line(&self) -> io::Result<Vec<u8>> {
        line(&json!({"_meta": self}))
    }
}

/// Who a user message really came from.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Human,
    Hook,
    Tool,
}

/// The keys that are stored beside a message.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RecordMeta {
    #[serde(rename = "_seq")]
    pub(super) seq: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    ts: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    origin: Option<Origin>,
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<Usage>,
    /// The files that this round read or wrote, with their hashes.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) seen: BTreeMap<String, String>,
}

impl RecordMeta {
    pub fn now(origin: Option<Origin>, usage: Option<Usage>) -> Self {
        Self {
            ts: Some(now()),
            origin,
            usage,
            ..Self::default()
        }
    }

    /// For a message that is made up to repair the history, and so has no time or origin.
    pub fn only_seq(&self) -> Self {
        Self {
            seq: self.seq,
            ..Self::default()
        }
    }
}

pub struct Record {
    pub meta: RecordMeta,
    pub message: Arc<Message>,
}

/// The line of a message in the history.
#[derive(Serialize, Deserialize)]
struct MessageLine<M, O> {
    #[serde(flatten)]
    meta: RecordMeta,
    #[serde(rename = "m")]
    message: M,
    /// Beside the message, since an older reader skips a message with a block that it does not know.
    #[serde(skip_serializing_if = "Option::is_none")]
    opaque: Option<O>,
}

impl From<MessageLine<Message, Value>> for Record {
    fn from(line: MessageLine<Message, Value>) -> Self {
        // A form of the blocks that this release does not know must not cost the message.
        let opaque = line
            .opaque
            .and_then(|json| serde_json::from_value::<Opaque>(json).ok());
        Self {
            meta: line.meta,
            message: Arc::new(line.message.with_opaque(opaque)),
        }
    }
}

#[derive(Deserialize)]
struct Header {
    #[serde(rename = "_meta")]
    meta: Value,
}

impl Record {
    pub fn bare(seq: u64, message: Message) -> Self {
        Self {
            meta: RecordMeta {
                seq,
                ..RecordMeta::default()
            },
            message: Arc::new(message),
        }
    }

    pub(super) fn line(&self) -> io::Result<Vec<u8>> {
        line(&MessageLine {
            meta: self.meta.clone(),
            message: &*self.message,
            opaque: self.message.opaque(),
        })
    }
}

/// What a session file holds after its metadata.
pub enum Item<'a> {
    Record(&'a Record),
    Summary(&'a str),
}

impl Item<'_> {
    pub(super) fn lines(&self) -> io::Result<Vec<u8>> {
        match self {
            Self::Record(record) => record.line(),
            Self::Summary(text) => {
                let marker = line(&Message::user(MARKER))?;
                Ok([marker, line(&Message::assistant(*text))?].concat())
            }
        }
    }
}

pub(super) fn line(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec(value)?;
    bytes.push(b'\n');
    Ok(bytes)
}

fn now() -> String {
    format!("{:.3}", Timestamp::now())
}

/// What a log or an active file holds.
#[derive(Default)]
pub(super) struct Contents {
    pub meta: Option<SessionMeta>,
    pub records: Vec<Record>,
    pub summary: Option<Summary>,
    pub seen: BTreeMap<String, String>,
    /// The number after the highest one.
    pub next_seq: u64,
    pub skipped_lines: usize,
    expects_summary: bool,
}

impl Contents {
    /// Reads a file, if it exists, and keeps the messages from number `first` on.
    pub fn read(path: &Path, first: u64) -> Result<Option<Self>, Error> {
        let mut contents = Self::default();
        let exists = for_each_line(path, |line| {
            if let Ok(line) = from_json::<MessageLine<Message, Value>>(line) {
                contents.add(line.into(), first);
            } else if let Ok(Header { meta }) = from_json(line) {
                contents.meta = parse_meta(path, meta)?.or(contents.meta.take());
            } else if let Ok(message) = from_json(line) {
                contents.add_bare(message, first);
            } else {
                contents.skipped_lines += 1;
            }
            Ok(())
        })?;
        if exists { Ok(Some(contents)) } else { Ok(None) }
    }

    fn add_bare(&mut self, message: Message, first: u64) {
        if std::mem::take(&mut self.expects_summary) {
            self.summary = Some(Summary {
                at: self.records.len(),
                text: message.text(),
            });
        } else if message == Message::user(MARKER) {
            self.expects_summary = true;
        } else {
            self.add(Record::bare(self.next_seq, message), first);
        }
    }

    fn add(&mut self, record: Record, first: u64) {
        self.expects_summary = false;
        self.next_seq = self.next_seq.max(record.meta.seq.saturating_add(1));
        self.seen.extend(record.meta.seen.clone());
        if record.meta.seq >= first {
            self.records.push(record);
        }
    }
}

fn parse_meta(path: &Path, meta: Value) -> Result<Option<SessionMeta>, Error> {
    check_version(path, &meta, SESSION_VERSION)?;
    Ok(serde_json::from_value(meta).ok())
}

/// Fails if the `version` in `object` is newer than `supported`.
pub(super) fn check_version(path: &Path, object: &Value, supported: u64) -> Result<(), Error> {
    match object["version"].as_u64() {
        Some(version) if version > supported => Err(ErrorKind::Storage.because(format!(
            "{} is in format {version}, and this Maestro reads format {supported}: update Maestro",
            path.display()
        ))),
        _ => Ok(()),
    }
}

/// Whether the file starts as a session that this release can read.
pub(super) fn is_ours(path: &Path) -> bool {
    let first_meta = || {
        let mut lines =
            BufReader::new(files::open_regular(path).ok()?.take(MAX_LINE_BYTES)).split(b'\n');
        let header: Header = from_json(&lines.next()?.ok()?).ok()?;
        parse_meta(path, header.meta).ok()?
    };
    first_meta().is_some_and(|meta| meta.version > 0)
}

/// Visits each line that is not blank. Returns whether the file exists.
pub(super) fn for_each_line(
    path: &Path,
    mut visit: impl FnMut(&[u8]) -> Result<(), Error>,
) -> Result<bool, Error> {
    let failed = failed("read", path);
    let Some(file) = files::if_present(files::open_regular(path)).map_err(&failed)? else {
        return Ok(false);
    };
    let (mut reader, mut line) = (BufReader::new(file), Vec::new());
    loop {
        line.clear();
        match reader
            .by_ref()
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)
            .map_err(&failed)? as u64
        {
            0 => return Ok(true),
            MAX_LINE_BYTES => {
                return Err(failed(io::Error::other(
                    "a line is over the limit of 256 MiB",
                )));
            }
            _ if line.trim_ascii().is_empty() => {}
            _ => visit(&line)?,
        }
    }
}
