//! Keeping each call with its result, as providers require.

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
        .filter_map(Block::result_id)
        .all(is_called)
}

/// [`repair`], with results for the last message's calls too.
pub fn repair_and_close(records: Vec<Record>) -> Vec<Record> {
    let mut records = repair(records);
    if let Some(last) = records.last()
        && last.message.has_calls()
    {
        let results = collect_results(last, &mut std::iter::empty().peekable());
        records.push(results);
    }
    records
}

/// One result for each call of `reply`, in order: the one in `given`, or else "interrupted".
pub(super) fn results_for(reply: &Message, mut given: Vec<Block>) -> Vec<Block> {
    let results = reply.calls().map(|call| {
        match given
            .iter()
            .position(|block| block.result_id() == Some(&call.id))
        {
            Some(at) => given.remove(at),
            None => ToolOutput::error(INTERRUPTED).into_result(&call.id),
        }
    });
    results.collect()
}

/// Repairs a history that lost a line, or that a host built: calls get results, and results without
/// a call are dropped. Only the last message may be left with open calls.
pub(super) fn repair(records: Vec<Record>) -> Vec<Record> {
    let mut repaired: Vec<Record> = Vec::with_capacity(records.len());
    let mut records = records.into_iter().peekable();
    while let Some(mut record) = records.next() {
        if record.message.has_results() {
            Arc::make_mut(&mut record.message)
                .content
                .retain(|block| block.result_id().is_none());
        }
        if record.message.content.is_empty() {
            continue;
        }
        if record.message.has_calls() && records.peek().is_some() {
            let results = collect_results(&record, &mut records);
            repaired.extend([record, results]);
        } else {
            repaired.push(record);
        }
    }
    repaired
}

/// The one message that answers `reply`, made of the results that follow it.
fn collect_results(
    reply: &Record,
    rest: &mut std::iter::Peekable<impl Iterator<Item = Record>>,
) -> Record {
    let (mut meta, mut blocks) = (reply.meta.only_seq(), Vec::new());
    while let Some(next) = rest.next_if(|next| next.message.has_results()) {
        meta = next.meta;
        blocks.extend(Arc::unwrap_or_clone(next.message).content);
    }
    let (given, others): (Vec<_>, Vec<_>) =
        blocks.into_iter().partition(|b| b.result_id().is_some());
    let mut content = results_for(&reply.message, given);
    content.extend(others);
    Record {
        meta,
        message: Arc::new(Message::new(Role::User, content)),
    }
}
