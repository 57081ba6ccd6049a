//! The messages of a query: as they are stored, and as they are sent.

use std::sync::Arc;

use super::rounds::{answers_only, repair, results_for, starts_round};
use super::{estimate, strip};
use crate::agent::sessions::{
    Handling, Item, Origin, Record, RecordMeta, Resumed, SessionLog, Summary,
};
use crate::agent::{Block, Error, ErrorKind, Message, Role, ToolOutput, ToolReport, Tools, Usage};

const UNCHECKED: &str = "[Withheld: the query ended before a guardrail had judged this.]";

/// Where finished messages go.
enum Store<'a> {
    Session(Box<SessionLog>),
    Host(&'a mut Vec<Message>),
}

#[derive(PartialEq, Eq)]
pub(super) enum EntryKind {
    Plain,
    /// The query's first user message.
    Prompt,
    Summary(String),
}

pub(super) struct Entry {
    pub record: Record,
    pub kind: EntryKind,
    /// What goes on the wire for it, if anything.
    sent: Option<Arc<Message>>,
    tokens: usize,
}

impl Entry {
    fn new(record: Record) -> Self {
        let sent = Arc::clone(&record.message);
        Self {
            tokens: estimate::message(&sent),
            sent: Some(sent),
            kind: EntryKind::Plain,
            record,
        }
    }

    pub fn summary(text: String) -> Self {
        let message = Message::user(format!(
            "{}\nThis summary stands in for earlier messages. It is background, not a new request.\n\n{text}\n{}",
            strip::OPEN,
            strip::CLOSE
        ));
        Self {
            kind: EntryKind::Summary(text),
            ..Self::new(Record::bare(0, message))
        }
    }

    pub fn sent(&self) -> Option<&Message> {
        self.sent.as_deref()
    }

    /// The size of what is sent.
    pub fn tokens(&self) -> usize {
        self.tokens
    }

    /// Changes what is sent, and not what is stored.
    pub fn send_as(&mut self, message: Option<Message>) {
        self.tokens = message.as_ref().map_or(0, estimate::message);
        self.sent = message.map(Arc::new);
    }

    /// Changes the content of one result in what is sent, in time that does not depend on the others.
    pub fn edit_result(&mut self, block: usize, edit: impl FnOnce(&mut Vec<Block>)) {
        let found = self
            .sent
            .as_mut()
            .map(|sent| &mut Arc::make_mut(sent).content[block]);
        if let Some(Block::ToolResult { content, .. }) = found {
            self.tokens -= estimate::blocks(content);
            edit(content);
            self.tokens += estimate::blocks(content);
        }
    }
}

/// Dropping it, as on a cancel, [closes](Self::close) it.
pub struct Conversation<'a> {
    pub(super) entries: Vec<Entry>,
    store: Store<'a>,
    /// Sent with the query's prompt, and never stored.
    instructions: Option<String>,
    /// The results so far of the last reply's calls.
    results: Vec<Block>,
    /// How many blocks at the end of the newest user message are the loop's reminders.
    reminders: usize,
    /// If so, a user message is not stored before [`save`](Self::save), since a hook may replace it.
    has_guardrails: bool,
    has_unsaved_message: bool,
    has_unsaved_summary: bool,
}

impl<'a> Conversation<'a> {
    fn new(store: Store<'a>, records: Vec<Record>) -> Self {
        Self {
            entries: repair(records).into_iter().map(Entry::new).collect(),
            store,
            instructions: None,
            results: Vec::new(),
            reminders: 0,
            has_guardrails: false,
            has_unsaved_message: false,
            has_unsaved_summary: false,
        }
    }

    pub fn resuming(log: SessionLog, resumed: Resumed) -> Result<Self, Error> {
        let mut conversation = Self::new(Store::Session(Box::new(log)), resumed.records);
        conversation.answer_calls(None)?;
        if let Some(Summary { at, text }) = resumed.summary {
            let entries = &mut conversation.entries;
            let starts = |&at: &usize| starts_round(&entries[at].record.message);
            let at = (at..entries.len()).find(starts).unwrap_or(entries.len());
            entries.insert(at, Entry::summary(text));
        }
        Ok(conversation)
    }

    /// Takes the newest of `messages` out, to be put back by [`open`](Self::open).
    pub fn borrowing(messages: &'a mut Vec<Message>) -> Result<(Self, Message), Error> {
        if let Some((last, earlier)) = messages.split_last()
            && !answers_only(earlier.last(), last)
        {
            return Err(ErrorKind::Config.because(
                "the last message has a result for no call of the one before it: put a round's results in one message",
            ));
        }
        let prompt = messages
            .pop_if(|message| message.role == Role::User)
            .ok_or_else(|| {
                ErrorKind::Config.because("the messages must end with one of the user's")
            })?;
        let records = messages
            .iter()
            .map(|message| Record::bare(0, message.clone()))
            .collect();
        Ok((Self::new(Store::Host(messages), records), prompt))
    }

    /// Adds messages that were said elsewhere.
    pub fn import(&mut self, messages: Vec<Message>) -> Result<(), Error> {
        for message in messages {
            let origin = match message.role {
                Role::User => Some(Origin::Human),
                Role::Assistant => None,
            };
            self.push(message, RecordMeta::now(origin, None))?;
            self.save()?;
        }
        Ok(())
    }

    /// Starts a query with `message`.
    pub(super) fn open(
        &mut self,
        mut message: Message,
        reminders: Vec<Block>,
        instructions: Option<String>,
        has_guardrails: bool,
    ) -> Result<(), Error> {
        if message.has_results() && self.has_open_calls() {
            // A host that ran the last calls itself goes on from their results.
            (self.results, message.content) = message
                .content
                .into_iter()
                .partition(|block| block.result_id().is_some());
        }
        message.content.retain(|block| block.result_id().is_none());
        (self.instructions, self.has_guardrails) = (instructions, has_guardrails);
        if message.content.is_empty() {
            self.answer_calls(reminders)?;
        } else {
            self.answer_calls(None)?;
            self.add_user(message, reminders, Origin::Human)?;
        }
        let is_prompt = |entry: &Entry| {
            entry.record.message.role == Role::User && starts_round(&entry.record.message)
        };
        let at = self.entries.iter().rposition(is_prompt);
        let at = at.ok_or_else(|| ErrorKind::Config.because("the messages hold no prompt"))?;
        self.entries[at].kind = EntryKind::Prompt;
        self.refresh(at);
        Ok(())
    }

    pub(super) fn add_user(
        &mut self,
        mut message: Message,
        reminders: Vec<Block>,
        origin: Origin,
    ) -> Result<(), Error> {
        self.reminders = reminders.len();
        message.content.extend(reminders);
        self.push(message, RecordMeta::now(Some(origin), None))?;
        if self.has_guardrails {
            Ok(())
        } else {
            self.save()
        }
    }

    pub(super) fn add_reply(
        &mut self,
        message: Message,
        usage: Option<Usage>,
    ) -> Result<(), Error> {
        self.push(message, RecordMeta::now(None, usage))?;
        self.save()
    }

    pub(super) fn add_result(
        &mut self,
        name: &str,
        output: ToolOutput,
        report: &ToolReport,
        handling: Handling,
    ) {
        self.results.push(output.into_result(&report.tool_use_id));
        if let Store::Session(log) = &mut self.store {
            log.append_step(name, report, handling);
        }
    }

    pub(super) fn close_round(
        &mut self,
        reminders: Vec<Block>,
        tools: &Tools,
    ) -> Result<(), Error> {
        if let Store::Session(log) = &mut self.store {
            log.save_active_tools(tools.activated())?;
        }
        self.answer_calls(reminders)
    }

    /// The deferred tools that earlier queries of this session loaded.
    pub fn active_tools(&self) -> &[String] {
        match &self.store {
            Store::Session(log) => log.active_tools(),
            Store::Host(_) => &[],
        }
    }

    /// Puts `text` in place of the newest message, or of each result in it.
    pub(super) fn replace_newest(&mut self, text: &str) {
        let Some(entry) = self.entries.last_mut() else {
            return;
        };
        let content = &mut Arc::make_mut(&mut entry.record.message).content;
        let reminders = content.split_off(content.len().saturating_sub(self.reminders));
        let ids = content.iter().filter_map(Block::result_id);
        *content = ids
            .map(|id| ToolOutput::from(text).into_result(id))
            .collect();
        if content.is_empty() {
            content.push(Block::text(text));
        }
        content.extend(reminders);
        self.refresh(self.entries.len() - 1);
    }

    /// Replaces the entries before `cut`, but for those that are always kept, with `summary`.
    pub(super) fn compact(&mut self, cut: usize, summary: Entry) {
        let tail = self.entries.split_off(cut);
        for (index, entry) in std::mem::take(&mut self.entries).into_iter().enumerate() {
            if is_pinned(index, &entry) {
                self.entries.push(entry);
            }
        }
        self.entries.push(summary);
        self.entries.extend(tail);
        self.has_unsaved_summary = true;
    }

    /// Stops sending the opaque blocks of the replies so far. Returns whether there were any.
    pub(super) fn drop_opaque_blocks(&mut self) -> bool {
        let mut has_dropped = false;
        for entry in &mut self.entries {
            if let Some(reply) = entry.sent().filter(|sent| sent.opaque().is_some()) {
                entry.send_as(Some(reply.clone().with_opaque(None)));
                has_dropped = true;
            }
        }
        has_dropped
    }

    /// Whether the newest message has yet to pass the hooks.
    pub(super) fn awaits_verdict(&self) -> bool {
        self.has_guardrails && self.has_unsaved_message
    }

    /// Ends the query: open calls get their results, and all is saved.
    pub(super) fn close(&mut self) -> Result<(), Error> {
        self.answer_calls(None)?;
        // In a session, a later query would send it without any hook having checked it. A host's
        // list still ends with it, so the next run checks it.
        if self.awaits_verdict() && matches!(self.store, Store::Session(_)) {
            self.replace_newest(UNCHECKED);
        }
        self.save()
    }

    pub(super) fn save(&mut self) -> Result<(), Error> {
        if std::mem::take(&mut self.has_unsaved_message)
            && let Some(entry) = self.entries.last_mut()
        {
            match &mut self.store {
                Store::Session(log) => log.append(&mut entry.record)?,
                Store::Host(list) => list.push((*entry.record.message).clone()),
            }
        }
        if let Store::Session(log) = &self.store
            && std::mem::take(&mut self.has_unsaved_summary)
        {
            log.replace_active(self.entries.iter().map(|entry| match &entry.kind {
                EntryKind::Summary(text) => Item::Summary(text),
                _ => Item::Record(&entry.record),
            }))?;
        }
        Ok(())
    }

    pub(super) fn history(&self) -> Vec<Arc<Message>> {
        self.entries
            .iter()
            .map(|entry| Arc::clone(&entry.record.message))
            .collect()
    }

    pub(super) fn outgoing(&self) -> Vec<Arc<Message>> {
        self.entries
            .iter()
            .filter_map(|entry| entry.sent.clone())
            .collect()
    }

    pub(super) fn tokens(&self) -> usize {
        self.entries.iter().map(Entry::tokens).sum()
    }

    fn push(&mut self, message: Message, meta: RecordMeta) -> Result<(), Error> {
        self.save()?;
        self.entries.push(Entry::new(Record {
            meta,
            message: Arc::new(message),
        }));
        self.has_unsaved_message = true;
        Ok(())
    }

    fn has_open_calls(&self) -> bool {
        self.entries
            .last()
            .is_some_and(|entry| entry.record.message.has_calls())
    }

    fn answer_calls(&mut self, reminders: impl IntoIterator<Item = Block>) -> Result<(), Error> {
        if !self.has_open_calls() {
            return Ok(());
        }
        let reply = &self.entries[self.entries.len() - 1];
        let results = results_for(&reply.record.message, std::mem::take(&mut self.results));
        let reminders = reminders.into_iter().collect();
        self.add_user(Message::new(Role::User, results), reminders, Origin::Tool)
    }

    /// Derives what is sent for an entry from what is stored.
    fn refresh(&mut self, at: usize) {
        let entry = &mut self.entries[at];
        let mut message = (*entry.record.message).clone();
        if entry.kind == EntryKind::Prompt {
            message
                .content
                .extend(self.instructions.iter().map(Block::text));
        }
        entry.send_as(Some(message));
    }
}

impl Drop for Conversation<'_> {
    fn drop(&mut self) {
        // What cannot be written now is repaired when the session is next opened.
        let _ = self.close();
    }
}

/// Whether compaction keeps this entry however old it is.
pub(super) fn is_pinned(index: usize, entry: &Entry) -> bool {
    match entry.kind {
        EntryKind::Plain => index == 0 && entry.record.message.role == Role::User,
        EntryKind::Prompt => true,
        EntryKind::Summary(_) => false,
    }
}
