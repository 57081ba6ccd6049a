//! Droid's sessions. A stop hook's reason looks like a person's message, and the token counts are
//! in a file beside the log.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::content::{Content, Raw, RowTime, Str, Usage, parse};
use super::record::{Record, record};
use super::{Bookmark, Format, Sink};
use crate::files;
use crate::transcripts::{EventKind, Todo, TodoStatus};
use crate::untrusted::from_json;

const MAX_SETTINGS_BYTES: u64 = 1 << 20;
const HOST_TEXT: [&str; 2] = ["<system-reminder>", "<system-notification>"];

record! {
    struct Row<'a> {
        "type" => kind: Str<'a>,
        "id" => id: Str<'a>,
        "timestamp" => timestamp: RowTime,
        "cwd" => cwd: Str<'a>,
        "parent" => parent: Str<'a>,
        "forkedAtMessageId" => forked_at_message_id: Str<'a>,
        "callingSessionId" => calling_session_id: Str<'a>,
        "message" => message: Message<'a>,
        "todos" => todos: Raw<'a>,
    }
}

record! {
    struct Message<'a> {
        "role" => role: Str<'a>,
        "content" => content: Content<'a>,
        "visibility" => visibility: Str<'a>,
        "hookEventName" => hook_event_name: Str<'a>,
        "hookResults" => hook_results: Raw<'a>,
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct HookResult {
    exit_code: Option<i64>,
    stderr: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Todos {
    List(Vec<Todo>),
    /// Lines such as `1. [in_progress] Add tests`.
    Lines(String),
    Wrapped {
        todos: Box<Todos>,
    },
}

impl Todos {
    fn into_list(self) -> Vec<Todo> {
        let item = |line: &str| {
            let (status, text) = line.split_once('[')?.1.split_once(']')?;
            Some(Todo {
                text: text.trim().to_owned(),
                status: TodoStatus::named(status),
            })
        };
        match self {
            Self::List(list) => list,
            Self::Lines(lines) => lines.lines().filter_map(item).collect(),
            Self::Wrapped { todos } => todos.into_list(),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    token_usage: Usage,
}

pub struct Droid {
    settings: PathBuf,
    /// The last message that a fork copied, until it has been read.
    forked_at: Option<String>,
    /// What the hooks that blocked the last stop wrote.
    reasons: Vec<String>,
}

impl Format for Droid {
    fn read(&mut self, line: &str, sink: &mut Sink) -> serde_json::Result<()> {
        let mut row = Row::default();
        row.read(line)?;
        sink.begin_line(row.timestamp.0, None);
        sink.inherited = self.forked_at.is_some();
        match &*row.kind {
            "session_start" => self.start(&row, sink),
            "message" => {
                self.message(&row.message, sink);
                if self.forked_at.as_deref() == Some(&*row.id) {
                    self.forked_at = None;
                }
            }
            "todo_state" => {
                if let Some(todos) = parse::<Todos>(row.todos) {
                    sink.replace_todos(todos.into_list());
                }
            }
            "compaction_state" => sink.push(EventKind::Compaction),
            _ => {}
        }
        Ok(())
    }

    fn reads(&self, kind: &str) -> bool {
        matches!(kind, "session_start" | "message" | "todo_state")
    }

    fn mark(&self, bookmark: &mut Bookmark) {
        bookmark.forked_at.clone_from(&self.forked_at);
    }

    fn resume(&mut self, bookmark: &Bookmark) {
        self.forked_at.clone_from(&bookmark.forked_at);
    }

    fn finish(&mut self, sink: &mut Sink) {
        if let Ok(bytes) = files::read(&self.settings, MAX_SETTINGS_BYTES)
            && let Ok(Settings { token_usage }) = from_json(&bytes)
        {
            sink.inherited = false;
            sink.usage(token_usage.tokens());
        }
    }
}

impl Droid {
    pub fn new(log: &Path) -> Self {
        Self {
            settings: log.with_extension("settings.json"),
            forked_at: None,
            reasons: Vec::new(),
        }
    }

    fn start(&mut self, row: &Row, sink: &mut Sink) {
        let header = &mut sink.header;
        let caller = row.calling_session_id.present();
        header.id = row.id.present().unwrap_or(&header.id).to_owned();
        header.cwd = row.cwd.present().map(Into::into);
        header.subagent = caller.is_some();
        header.parent = caller.or(row.parent.present()).map(str::to_owned);
        self.forked_at = row.forked_at_message_id.present().map(str::to_owned);
    }

    fn message(&mut self, message: &Message, sink: &mut Sink) {
        let content = &message.content;
        match (&*message.role, &*message.visibility) {
            (_, "user_only") if &*message.hook_event_name == "Stop" => {
                let results: Vec<HookResult> = parse(message.hook_results).unwrap_or_default();
                let blocks = results.into_iter().filter(|hook| hook.exit_code == Some(2));
                self.reasons.extend(blocks.filter_map(|hook| hook.stderr));
            }
            (_, "user_only" | "llm_only") => {}
            ("assistant", _) => {
                self.reasons.clear();
                sink.reply(content);
            }
            ("user", _) if !sink.results(content, |_| None) => {
                let text = content.typed(&HOST_TEXT);
                let repeats = |reason: String| text.contains(reason.trim());
                if self.reasons.drain(..).any(repeats) {
                    sink.continuation(text);
                } else {
                    sink.prompt(text);
                }
            }
            _ => {}
        }
    }
}
