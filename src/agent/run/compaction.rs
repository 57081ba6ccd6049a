//! Making the conversation fit the model's window.
//!
//! The middle is summarised, or left out if that fails. If more must go, the largest results are
//! cut. Only a summary changes what a resumed session sees.

use std::collections::BinaryHeap;

use super::conversation::{Entry, EntryKind, is_pinned};
use super::rounds::starts_round;
use super::{Conversation, Run, estimate, summary};
use crate::agent::message::{replace_text, text_of};
use crate::agent::tools::shorten;
use crate::agent::{Block, Error, ErrorKind};

/// The newest tokens that are kept beside a summary, and without one.
const TAIL_TOKENS: usize = 64_000;
const FALLBACK_TOKENS: usize = 50_000;
const MAX_WASTED_SUMMARIES: u32 = 2;
/// A result is never cut below this many bytes.
const SMALLEST_CUT: usize = 400;

/// Why compaction is considered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trigger {
    /// A request is about to be sent. It is compacted only if it is near the window.
    Normal,
    /// The host asked for it.
    Forced,
    /// The provider found it too long, whatever the estimate says.
    Overflow,
}

/// The result of an attempt to summarise.
enum SummaryResult {
    Compacted,
    /// The middle is too small to be worth one.
    Skipped,
    /// It saved too little, now or too often before.
    Ineffective,
}

pub(super) struct Compactor {
    window: usize,
    max_tokens: usize,
    /// The system prompt and the tools.
    pub overhead: usize,
    /// The provider's count of the last call's input.
    reported: usize,
    /// Our estimate of the same input.
    estimated: usize,
    /// How many summaries in a row failed or were discarded.
    wasted_summaries: u32,
    fits: bool,
}

impl Compactor {
    pub fn new(window: usize, max_tokens: usize) -> Self {
        Self {
            window,
            max_tokens,
            overhead: 0,
            reported: 0,
            estimated: 0,
            wasted_summaries: 0,
            fits: true,
        }
    }

    /// Whether the last request was thought to fit, and so was sent.
    pub fn fits(&self) -> bool {
        self.fits
    }

    pub fn calibrate(&mut self, conversation: &Conversation, reported: u64) {
        if let Ok(reported @ 1..) = usize::try_from(reported) {
            self.reported = reported;
            self.estimated = self.overhead + conversation.tokens();
        }
    }

    /// Providers refuse a request whose input and output cap together pass the window.
    pub fn room_for_reply(&self, conversation: &Conversation) -> usize {
        let room = self.percent(95).saturating_sub(self.size(conversation));
        self.max_tokens.min(room).max(1)
    }

    fn size(&self, conversation: &Conversation) -> usize {
        self.size_of(conversation.tokens())
    }

    /// The size of a request whose messages we estimate at `tokens`.
    fn size_of(&self, tokens: usize) -> usize {
        let now = self.overhead + tokens;
        match now.checked_sub(self.estimated) {
            Some(growth) => self.reported.saturating_add(growth),
            // After a cut, the rest is taken to be as dense as the whole was.
            None => self.reported.saturating_mul(now) / self.estimated,
        }
    }

    /// What our estimate would be for text in which the provider counts `tokens`.
    fn as_estimated(&self, tokens: usize) -> usize {
        tokens
            .saturating_mul(self.estimated)
            .checked_div(self.reported)
            .unwrap_or(tokens)
    }

    fn percent(&self, share: usize) -> usize {
        self.window.saturating_mul(share) / 100
    }

    /// The largest input that still leaves room for the reply.
    fn ceiling(&self) -> usize {
        self.percent(95)
            .saturating_sub(self.max_tokens)
            .max(self.percent(50))
    }
}

impl Run<'_> {
    pub(super) async fn fit(&mut self, trigger: Trigger) -> Result<(), Error> {
        let (before, ceiling) = (self.size(), self.compactor.ceiling());
        if trigger == Trigger::Normal && before < ceiling.min(self.compactor.percent(90)) {
            return Ok(());
        }
        let mut target = ceiling;
        if trigger == Trigger::Overflow {
            target = ceiling.min(before / 4 * 3);
            // A cap that takes all the room left has no margin for a low estimate.
            self.compactor.max_tokens = self.compactor.percent(95).saturating_sub(ceiling);
        }
        match self.summarise().await {
            Ok(SummaryResult::Ineffective) if self.size() > target => {
                self.leave_out_middle(target, "Summaries are not helping");
            }
            Ok(_) => {}
            Err(error) => self.leave_out_middle(target, &format!("The summary failed ({error})")),
        }
        self.cut_results(target);
        if self.size() > ceiling {
            self.leave_out_middle(target, "The conversation is still too long");
        }
        self.compactor.fits = self.size() <= ceiling;
        if self.compactor.fits {
            return Ok(());
        }
        Err(ErrorKind::ContextOverflow.because(format!(
            "the request needs about {} tokens, and a window of {} has room for {ceiling}: \
             shorten the prompt, offer fewer tools, or use a larger window",
            self.size(),
            self.compactor.window
        )))
    }

    pub(super) fn size(&self) -> usize {
        self.compactor.size(&self.conversation)
    }

    async fn summarise(&mut self) -> Result<SummaryResult, Error> {
        let (before, total) = (self.size(), self.conversation.tokens());
        let entries = &self.conversation.entries;
        let cut = tail_start(
            entries,
            TAIL_TOKENS.min(self.compactor.percent(50)).min(total / 2),
        );
        let middle = || {
            entries[..cut]
                .iter()
                .enumerate()
                .filter(|(at, entry)| !is_pinned(*at, entry))
        };
        let replaced: usize = middle().map(|(_, entry)| entry.tokens()).sum();
        let saves_enough = |summary: usize| replaced.saturating_sub(summary) * 10 >= total;
        if !saves_enough(0) || middle().all(|(_, entry)| entry.kind != EntryKind::Plain) {
            return Ok(SummaryResult::Skipped);
        }
        if self.compactor.wasted_summaries >= MAX_WASTED_SUMMARIES {
            return Ok(SummaryResult::Ineffective);
        }
        self.context.status(format!(
            "Compacting the conversation (about {before} tokens)."
        ));
        self.compactor.wasted_summaries += 1;
        let text = summary::write(self.context, &self.endpoints.aux, entries, cut).await?;
        let summary = Entry::summary(text);
        if !saves_enough(summary.tokens()) {
            self.context
                .status("The summary saved too little, and was discarded.".into());
            return Ok(SummaryResult::Ineffective);
        }
        self.compactor.wasted_summaries = 0;
        self.conversation.compact(cut, summary);
        self.context
            .status(format!("Compacted to about {} tokens.", self.size()));
        Ok(SummaryResult::Compacted)
    }

    fn leave_out_middle(&mut self, target: usize, why: &str) {
        let is_kept =
            |at: usize, entry: &Entry| is_pinned(at, entry) || entry.kind != EntryKind::Plain;
        let entries = self.conversation.entries.iter().enumerate();
        let head: usize = entries
            .filter(|(at, e)| is_kept(*at, e))
            .map(|(_, e)| e.tokens())
            .sum();
        // With some room to spare, the next requests extend this one.
        let room = self
            .compactor
            .as_estimated(target)
            .saturating_sub(self.compactor.overhead + head)
            / 4
            * 3;
        let before = self.size();
        let entries = &mut self.conversation.entries;
        let cut = tail_start(entries, FALLBACK_TOKENS.min(room));
        for (at, entry) in entries[..cut].iter_mut().enumerate() {
            if !is_kept(at, entry) {
                entry.send_as(None);
            }
        }
        let size = self.size();
        if size < before {
            self.context.status(format!(
                "{why}: sending only the newest messages, about {size} tokens."
            ));
        }
    }

    fn cut_results(&mut self, target: usize) {
        let before = self.size();
        let is_too_long = |tokens| self.compactor.size_of(tokens) > target;
        halve_largest_results(&mut self.conversation.entries, is_too_long);
        while self.size() > target && halve_old_prompt(&mut self.conversation.entries) {}
        if self.size() < before {
            let size = self.size();
            self.context.status(format!(
                "Trimmed the largest messages, to about {size} tokens in all."
            ));
        }
    }
}

/// Where the newest whole rounds that fit in `budget` start. The last round is always among them.
fn tail_start(entries: &[Entry], budget: usize) -> usize {
    let (mut start, mut tokens) = (None, 0);
    for (at, entry) in entries.iter().enumerate().rev() {
        tokens += entry.tokens();
        let is_earlier_cut = entry.sent().is_none() || matches!(entry.kind, EntryKind::Summary(_));
        if is_earlier_cut || (tokens > budget && start.is_some()) {
            break;
        }
        if starts_round(&entry.record.message) {
            start = Some(at);
        }
    }
    start.unwrap_or(0)
}

/// Halves the largest result again and again, while the entries' tokens are too many.
fn halve_largest_results(entries: &mut [Entry], is_too_long: impl Fn(usize) -> bool) {
    let candidate = |entry: &Entry, at: usize, block: usize| match &entry.sent()?.content[block] {
        Block::ToolResult { content, .. } if can_be_cut(content) => {
            Some((estimate::blocks(content), at, block))
        }
        _ => None,
    };
    let mut largest = BinaryHeap::new();
    for (at, entry) in entries.iter().enumerate() {
        let blocks = 0..entry.sent().map_or(0, |message| message.content.len());
        largest.extend(blocks.filter_map(|block| candidate(entry, at, block)));
    }
    let mut tokens: usize = entries.iter().map(Entry::tokens).sum();
    while is_too_long(tokens)
        && let Some((_, at, block)) = largest.pop()
    {
        let entry = &mut entries[at];
        tokens -= entry.tokens();
        entry.edit_result(block, halve_result);
        tokens += entry.tokens();
        largest.extend(candidate(entry, at, block));
    }
}

fn halve_result(content: &mut Vec<Block>) {
    let text = text_of(content);
    if text.len() > 2 * SMALLEST_CUT {
        replace_text(content, halve(&text));
    } else {
        *content = vec![Block::text(format!(
            "{text}\n[images left out to fit the context window]"
        ))];
    }
}

/// A session's first prompt is always sent, so one that never fitted would fail every later query.
fn halve_old_prompt(entries: &mut [Entry]) -> bool {
    let Some(first) = entries.first_mut() else {
        return false;
    };
    if first.kind != EntryKind::Plain || !is_pinned(0, first) {
        return false;
    }
    let Some(mut message) = first.sent().cloned() else {
        return false;
    };
    let text = message.text();
    if text.len() <= 2 * SMALLEST_CUT {
        return false;
    }
    replace_text(&mut message.content, halve(&text));
    first.send_as(Some(message));
    true
}

fn halve(text: &str) -> String {
    shorten(
        text,
        text.len() / 4,
        text.len() / 4,
        "[cut to fit the context window]",
    )
}

fn can_be_cut(content: &[Block]) -> bool {
    let has_image = content.iter().any(|block| block.as_text().is_none());
    let texts = content.iter().filter_map(Block::as_text);
    has_image || texts.map(str::len).sum::<usize>() > 2 * SMALLEST_CUT
}
