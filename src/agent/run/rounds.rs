//! Keeping each call with its result, which providers insist on.

use std::sync::Arc;

use crate::agent::sessions::Record;
use crate::agent::{Block, Message, Role, ToolOutput};

pub(super) const INTERRUPTED: &str =
    "interrupted: the call may have had none, some or all of its effect";

/// Whether a history can be cut just before this message.
pub fn starts_round(message: &Message) -> bool {
    !message.has_results()
}

/// Whether each result in `message` is for a call in `reply`.
pub(super) fn answers_only(reply: Option<&Message>, message: &Message) -> bool {
    let is_called = |id| {
        reply
            .into_iter()
            .flat_map(Message::calls)
            .any(|call| call.id == id)
    };
    message
        .content
        .iter()
        .filter_map(Block::answers)
        .all(is_called)
}

/// [`mend`], with results for the last message's calls too.
pub fn close(records: Vec<Record>) -> Vec<Record> {
    let mut records = mend(records);
    let open = records
        .last()
        .filter(|last| last.message.calls().next().is_some());
    let answer = open.map(|reply| answer(reply, &mut std::iter::empty().peekable()));
    records.extend(answer);
    records
}

/// One result for each call of `reply`, in order: the one in `given`, or else "interrupted".
pub(super) fn results_for(reply: &Message, mut given: Vec<Block>) -> Vec<Block> {
    let results = reply.calls().map(|call| {
        match given
            .iter()
            .position(|block| block.answers() == Some(&call.id))
        {
            Some(at) => given.remove(at),
            None => ToolOutput::error(INTERRUPTED).into_result(&call.id),
        }
    });
    results.collect()
}

/// Mends a history that lost a line, or that a host built: calls get results, and results without
/// a call go. Only the last message may be left with open calls.
pub(super) fn mend(records: Vec<Record>) -> Vec<Record> {
    let mut mended: Vec<Record> = Vec::with_capacity(records.len());
    let mut records = records.into_iter().peekable();
    while let Some(mut record) = records.next() {
        if record.message.has_results() {
            Arc::make_mut(&mut record.message)
                .content
                .retain(|block| block.answers().is_none());
        }
        if record.message.content.is_empty() {
            continue;
        }
        let is_answered = record.message.calls().next().is_some() && records.peek().is_some();
        let answer = is_answered.then(|| answer(&record, &mut records));
        mended.push(record);
        mended.extend(answer);
    }
    mended
}

/// The one message that answers `reply`, made of the results that follow it.
fn answer(reply: &Record, rest: &mut std::iter::Peekable<impl Iterator<Item = Record>>) -> Record {
    let (mut stamp, mut blocks) = (reply.stamp.number_alone(), Vec::new());
    while let Some(next) = rest.next_if(|next| next.message.has_results()) {
        stamp = next.stamp;
        blocks.extend(Arc::unwrap_or_clone(next.message).content);
    }
    let (given, others): (Vec<_>, Vec<_>) = blocks.into_iter().partition(|b| b.answers().is_some());
    let mut content = results_for(&reply.message, given);
    content.extend(others);
    Record {
        stamp,
        message: Arc::new(Message::new(Role::User, content)),
    }
}
