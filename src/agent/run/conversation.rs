//! The messages of a query: as they are stored, and as they are sent.

use std::sync::Arc;

use super::rounds::{answers_only, mend, results_for, starts_round};
use super::{estimate, strip};
use crate::agent::sessions::{Log, Origin, Record, Resumed, Stamp, Summary};
use crate::agent::{Block, Error, ErrorKind, Message, Role, ToolOutput, ToolReport, Tools, Usage};

const UNJUDGED: &str = "[Withheld: the query ended before a guardrail had judged this.]";

/// Where finished messages go.
enum Store<'a> {
    Session(Box<Log>),
    Host(&'a mut Vec<Message>),
}

#[derive(PartialEq, Eq)]
pub(super) enum Part {
    Plain,
    /// The query's first user message.
    Anchor,
    Summary(String),
}

pub(super) struct Entry {
    pub record: Record,
    pub part: Part,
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
            part: Part::Plain,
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
            part: Part::Summary(text),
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
}

/// Dropping it, as on a cancel, [closes](Self::close) it.
pub struct Conversation<'a> {
    pub(super) entries: Vec<Entry>,
    store: Store<'a>,
    /// Sent with the anchor, and never stored.
    instructions: Option<String>,
    /// The results so far of the last reply's calls.
    results: Vec<Block>,
    /// How many blocks at the end of the newest user message are the loop's reminders.
    reminders: usize,
    /// Whether user messages wait for [`save`](Self::save), because a hook may replace them.
    is_judged: bool,
    has_unsaved_message: bool,
    has_unsaved_summary: bool,
}

impl<'a> Conversation<'a> {
    fn new(store: Store<'a>, records: Vec<Record>) -> Self {
        Self {
            entries: mend(records).into_iter().map(Entry::new).collect(),
            store,
            instructions: None,
            results: Vec::new(),
            reminders: 0,
            is_judged: false,
            has_unsaved_message: false,
            has_unsaved_summary: false,
        }
    }

    pub fn resuming(log: Log, resumed: Resumed) -> Result<Self, Error> {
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
        let opening = messages
            .pop_if(|message| message.role == Role::User)
            .ok_or_else(|| {
                ErrorKind::Config.because("the messages must end with one of the user's")
            })?;
        let records = messages
            .iter()
            .map(|message| Record::bare(0, message.clone()))
            .collect();
        Ok((Self::new(Store::Host(messages), records), opening))
    }

    /// Adds messages that were said elsewhere.
    pub fn import(&mut self, messages: Vec<Message>) -> Result<(), Error> {
        messages.into_iter().try_for_each(|message| {
            let origin = (message.role == Role::User).then_some(Origin::Human);
            self.push(message, Stamp::now(origin, None))?;
            self.save()
        })
    }

    /// Starts a query with `message`.
    pub(super) fn open(
        &mut self,
        mut message: Message,
        reminders: Vec<Block>,
        instructions: Option<String>,
        is_judged: bool,
    ) -> Result<(), Error> {
        if message.has_results() && self.has_open_calls() {
            // A host that ran the last calls itself goes on from their results.
            (self.results, message.content) = message
                .content
                .into_iter()
                .partition(|block| block.answers().is_some());
        }
        message.content.retain(|block| block.answers().is_none());
        (self.instructions, self.is_judged) = (instructions, is_judged);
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
        self.entries[at].part = Part::Anchor;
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
        self.push(message, Stamp::now(Some(origin), None))?;
        if self.is_judged { Ok(()) } else { self.save() }
    }

    pub(super) fn add_reply(
        &mut self,
        message: Message,
        usage: Option<Usage>,
    ) -> Result<(), Error> {
        self.push(message, Stamp::now(None, usage))?;
        self.save()
    }

    pub(super) fn add_result(&mut self, name: &str, output: ToolOutput, report: &ToolReport) {
        self.results.push(output.into_result(&report.tool_use_id));
        if let Store::Session(log) = &mut self.store {
            log.trace(name, report);
        }
    }

    pub(super) fn close_round(
        &mut self,
        reminder: Option<Block>,
        tools: &Tools,
    ) -> Result<(), Error> {
        if let Store::Session(log) = &mut self.store {
            log.note_active_tools(tools.activated())?;
        }
        self.answer_calls(reminder)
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
        let ids = content.iter().filter_map(Block::answers);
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
        let mut index = 0..;
        self.entries
            .retain(|entry| index.next().is_some_and(|index| is_head(index, entry)));
        self.entries.push(summary);
        self.entries.extend(tail);
        self.has_unsaved_summary = true;
    }

    /// Whether the newest message has yet to pass the hooks.
    pub(super) fn awaits_verdict(&self) -> bool {
        self.is_judged && self.has_unsaved_message
    }

    /// Ends the query: open calls get their results, and all is saved.
    pub(super) fn close(&mut self) -> Result<(), Error> {
        self.answer_calls(None)?;
        // A later query's hooks could not replace it. A host's list still ends with it, so can.
        if self.awaits_verdict() && matches!(self.store, Store::Session(_)) {
            self.replace_newest(UNJUDGED);
        }
        self.save()
    }

    pub(super) fn save(&mut self) -> Result<(), Error> {
        let unsaved = std::mem::take(&mut self.has_unsaved_message);
        match (&mut self.store, self.entries.last_mut().filter(|_| unsaved)) {
            (Store::Session(log), Some(entry)) => log.append(&mut entry.record)?,
            (Store::Host(list), Some(entry)) => list.push((*entry.record.message).clone()),
            (_, None) => {}
        }
        if let Store::Session(log) = &self.store
            && std::mem::take(&mut self.has_unsaved_summary)
        {
            log.replace_active(self.entries.iter().map(|entry| match &entry.part {
                Part::Summary(text) => Err(text.as_str()),
                _ => Ok(&entry.record),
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

    fn push(&mut self, message: Message, stamp: Stamp) -> Result<(), Error> {
        self.save()?;
        self.entries.push(Entry::new(Record {
            stamp,
            message: Arc::new(message),
        }));
        self.has_unsaved_message = true;
        Ok(())
    }

    fn has_open_calls(&self) -> bool {
        self.entries
            .last()
            .is_some_and(|entry| entry.record.message.calls().next().is_some())
    }

    fn answer_calls(&mut self, reminders: impl IntoIterator<Item = Block>) -> Result<(), Error> {
        let Some(reply) = self.entries.last().filter(|_| self.has_open_calls()) else {
            return Ok(());
        };
        let results = results_for(&reply.record.message, std::mem::take(&mut self.results));
        let reminders = reminders.into_iter().collect();
        self.add_user(Message::new(Role::User, results), reminders, Origin::Tool)
    }

    /// Derives what is sent for an entry from what is stored.
    fn refresh(&mut self, at: usize) {
        let entry = &mut self.entries[at];
        let mut message = (*entry.record.message).clone();
        if entry.part == Part::Anchor {
            message
                .content
                .extend(self.instructions.iter().map(Block::text));
        }
        entry.send_as(Some(message));
    }
}

impl Drop for Conversation<'_> {
    fn drop(&mut self) {
        // What cannot be written now is mended when the session is next opened.
        let _ = self.close();
    }
}

/// Whether compaction keeps this entry however old it is.
pub(super) fn is_head(index: usize, entry: &Entry) -> bool {
    match entry.part {
        Part::Plain => index == 0 && entry.record.message.role == Role::User,
        Part::Anchor => true,
        Part::Summary(_) => false,
    }
}
