//! What the loop itself says to the model.

use std::fmt::Write;
use std::sync::Arc;

use super::Toolset;
use crate::agent::{Agent, Block, Budget, Effort, Message, Model, Tools};
use crate::untrusted::one_line;

const REMINDER: &str = "<system-reminder>";
const WRAP_UP_CALLS: u32 = 3;
/// How much of a budget is spent before the model is told of it.
const WARNING_PERCENT: u128 = 70;
const WRAP_UP: &str = "Tools are now off. Give your final answer: what is done, and what is not.";

/// Holds nothing that varies between calls, so that providers can cache it.
pub(super) fn system(agent: &Agent, model: &Model, toolset: &Toolset) -> String {
    let effort = match agent.effort {
        Effort::Low => "Be quick. Take the shortest sound route, and use few tool calls.",
        Effort::Medium => {
            "Work at a steady pace. Look at what matters before you act, and check the result."
        }
        Effort::High => {
            "Be thorough. Understand the surroundings before you act, and verify each result."
        }
        Effort::XHigh => {
            "Be very thorough. Weigh the alternatives, try the edge cases, and verify each result."
        }
        Effort::Max => {
            "Be exhaustive. Question each assumption, follow every lead that could change the outcome, and verify all of it before you answer."
        }
    };
    let images = if model.vision {
        "You can see images, including those that tools return."
    } else if toolset.tools.allowed().any(|tool| tool.name() == "View") {
        "You cannot see images. To learn what one shows, ask the View tool about it."
    } else {
        "You cannot see images. If a task depends on one, say so rather than guess."
    };
    let mut prompt = format!("{}\n\n{effort}\n\n{images}", agent.system_prompt.trim_end());
    for (server, text) in toolset.servers.instructions() {
        let _ = write!(
            prompt,
            "\n\n# What the MCP server {server} says of its tools\n{text}"
        );
    }
    prompt.trim_start().to_owned()
}

/// Text that is sent with the query's prompt, and never stored.
pub(super) fn instructions(tools: &Tools, ephemeral: &str) -> Option<String> {
    let mut body = String::new();
    for tool in tools.searchable() {
        if body.is_empty() {
            body.push_str(
                "These tools must be loaded before they can be called. To load some, call \
                 ToolSearch with the query \"select:NAME,NAME\", or with keywords.\n",
            );
        }
        let _ = writeln!(
            body,
            "- {}: {}",
            tool.name(),
            one_line(tool.description(), 80)
        );
    }
    let body = format!("{body}\n{ephemeral}");
    let body = body.trim();
    if body.is_empty() {
        return None;
    }
    Some(format!(
        "<system-instructions>\n{body}\n</system-instructions>"
    ))
}

pub(super) fn is_reminder(text: &str) -> bool {
    text.starts_with(REMINDER)
}

/// Undoes the last query's wrap-up, which the model would otherwise go on obeying.
pub(super) fn tools_restored_reminder(history: &[Arc<Message>]) -> Option<Block> {
    let texts = history
        .iter()
        .flat_map(|message| &message.content)
        .filter_map(Block::as_text);
    let newest = texts.rev().find(|text| is_reminder(text))?;
    if !newest.contains(WRAP_UP) {
        return None;
    }
    Some(reminder(
        "This is a new request, and tools are available again.",
    ))
}

/// Comes while there are still tools with which to save the work.
pub(super) fn spending_reminder(most_spent: Option<(Budget, u128)>) -> Option<Block> {
    let (budget, percent) = most_spent.filter(|(_, percent)| *percent >= WARNING_PERCENT)?;
    Some(reminder(&format!(
        "{percent}% of the budget of {} is used up. Finish what is open and save your work now.",
        budget_name(budget)
    )))
}

pub(super) fn wrap_up_reminder(budget: Budget) -> Block {
    reminder(&format!(
        "The budget of {} is nearly spent. {WRAP_UP}",
        budget_name(budget)
    ))
}

fn budget_name(budget: Budget) -> &'static str {
    match budget {
        Budget::Time => "time",
        Budget::Tokens => "tokens",
        Budget::Cost => "money",
    }
}

fn reminder(text: &str) -> Block {
    Block::text(format!("{REMINDER}\n{text}\n</system-reminder>"))
}

/// The model calls that a query has made and may make.
pub(super) struct CallBudget {
    cap: Option<u32>,
    used: u32,
}

impl CallBudget {
    pub fn new(cap: Option<u32>) -> Self {
        Self { cap, used: 0 }
    }

    pub fn spend(&mut self) {
        self.used = self.used.saturating_add(1);
    }

    pub fn is_first_call(&self) -> bool {
        self.used == 0
    }

    pub fn is_last_call(&self) -> bool {
        self.cap.is_some_and(|cap| cap - self.used == 1)
    }

    pub fn is_spent(&self) -> bool {
        self.cap.is_some_and(|cap| self.used >= cap)
    }

    pub fn is_wrapping_up(&self) -> bool {
        self.cap
            .is_some_and(|cap| cap > WRAP_UP_CALLS && cap - self.used <= WRAP_UP_CALLS)
    }

    /// What the next call is told about the cap.
    pub fn reminder(&self) -> Option<Block> {
        if self.is_spent() {
            return None;
        }
        let cap = self.cap?;
        let left = cap - self.used;
        let advice = match u64::from(left) * 100 / u64::from(cap) {
            _ if self.is_wrapping_up() => WRAP_UP,
            ..5 => "Almost none remain: save your work and finish now.",
            5..20 => "Few remain: finish what is open, and start nothing new.",
            20..50 => "Over half are spent: keep to what the task needs.",
            _ => "Pace yourself.",
        };
        Some(reminder(&format!(
            "Model calls left: {left} of {cap}. {advice}"
        )))
    }
}
