//! Guessing token counts without the model's tokenizer.

use crate::agent::{Block, Message, Tool};

const PER_MESSAGE: usize = 4;
const PER_IMAGE: usize = 2000;

/// Weights are in 63rds of a token, in which both 3.5 and 0.9 characters a token are whole.
pub(super) const WEIGHT_PER_TOKEN: usize = 63;

pub(super) fn weight(c: char) -> usize {
    match c {
        '\u{1100}'..='\u{11ff}'
        | '\u{2e80}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7af}'
        | '\u{f900}'..='\u{faff}'
        | '\u{ff00}'..='\u{ffef}'
        | '\u{20000}'..='\u{3ffff}' => 70,
        _ => 18,
    }
}

pub(super) fn text(text: &str) -> usize {
    let total = if text.is_ascii() {
        text.len() * weight('a')
    } else {
        text.chars().map(weight).sum()
    };
    total.div_ceil(WEIGHT_PER_TOKEN)
}

pub(super) fn message(message: &Message) -> usize {
    PER_MESSAGE + blocks(&message.content)
}

pub(super) fn blocks(content: &[Block]) -> usize {
    let block = |block: &Block| match block {
        Block::Text { text: words } | Block::Thinking { thinking: words } => text(words),
        Block::ToolUse(call) => PER_MESSAGE + text(&call.name) + text(&call.input.to_string()),
        // On the wire each result is a message.
        Block::ToolResult { content, .. } => PER_MESSAGE + blocks(content),
        Block::Image { .. } => PER_IMAGE,
    };
    content.iter().map(block).sum()
}

/// What a request holds besides its messages.
pub(super) fn overhead(system: &str, tools: &[Tool]) -> usize {
    let tool = |tool: &Tool| {
        text(tool.name()) + text(tool.description()) + text(&tool.input_schema().to_string())
    };
    PER_MESSAGE + text(system) + tools.iter().map(tool).sum::<usize>()
}
