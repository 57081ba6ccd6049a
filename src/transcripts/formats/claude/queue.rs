//! What a person types while Claude Code is working.
//!
//! It waits in a queue, whose operations are logged. A message that starts the next turn is
//! `dequeue`d, and one that the person takes back goes with `popAll`. One that is given to the
//! running turn is `remove`d, and some versions log it nowhere else.

use std::collections::VecDeque;
use std::time::SystemTime;

use super::is_host_text;
use crate::transcripts::formats::Sink;

/// Nobody types more ahead. Past it, the oldest is forgotten.
const MAX_WAITING: usize = 100;
/// The start of a message tells it from the others, and says whether it is a nudge.
const MAX_TEXT_BYTES: usize = 64 << 10;

struct Typed {
    text: String,
    at: Option<SystemTime>,
}

#[derive(Default)]
pub struct Queue {
    waiting: VecDeque<Typed>,
    /// Given to the running turn, and in no other row so far.
    unlogged: VecDeque<Typed>,
    /// Whether the next turn begins with a message from the queue.
    was_dequeued: bool,
}

impl Queue {
    pub fn apply(&mut self, operation: &str, content: &str, at: Option<SystemTime>) {
        let text = shortened(content).to_owned();
        match operation {
            "enqueue" => push(&mut self.waiting, Typed { text, at }),
            "dequeue" => self.was_dequeued = self.waiting.pop_front().is_some(),
            "remove" => {
                let place = self.waiting.iter().position(|typed| typed.text == text);
                if let Some(typed) = self.waiting.remove(place.unwrap_or(0)) {
                    push(&mut self.unlogged, typed);
                }
            }
            "popAll" => self.waiting.clear(),
            _ => {}
        }
    }

    /// A prompt that did not have to wait shows an empty queue. A host that quits logs no end of it.
    pub fn begin_turn(&mut self) {
        if !std::mem::take(&mut self.was_dequeued) {
            self.waiting.clear();
        }
    }

    /// Notes that the messages in `row` have a row. The host may join several, or add lines.
    pub fn forget(&mut self, row: &str) {
        if self.unlogged.is_empty() && self.waiting.is_empty() {
            return;
        }
        let row = format!("\n{}\n", shortened(row).trim());
        let is_logged = |typed: &Typed| row.contains(&format!("\n{}\n", typed.text.trim()));
        let before = self.unlogged.len();
        self.unlogged.retain(|typed| !is_logged(typed));
        if self.unlogged.len() == before
            && let Some(typed) = self.waiting.iter_mut().find(|typed| is_logged(typed))
        {
            // Its `remove` may come after its row, and must then take no other message.
            typed.text.clear();
        }
    }

    /// Call it when the model answers, by when a message that gets a row has one.
    pub fn report_unlogged(&mut self, sink: &mut Sink) {
        for Typed { text, at } in self.unlogged.drain(..) {
            if !is_host_text(&text) && !is_command(&text) {
                sink.begin_line(at, Some(&text));
                sink.prompt(text);
            }
        }
    }
}

fn is_command(text: &str) -> bool {
    let first_word = text.split_whitespace().next().unwrap_or_default();
    first_word
        .strip_prefix('/')
        .is_some_and(|name| !name.contains(['/', '.']))
}

fn shortened(text: &str) -> &str {
    crate::untrusted::head(text, MAX_TEXT_BYTES)
}

fn push(list: &mut VecDeque<Typed>, typed: Typed) {
    if list.len() == MAX_WAITING {
        list.pop_front();
    }
    list.push_back(typed);
}
