//! The agent stops before its task is finished, by its own account, and nobody is there to answer.

use super::rule::{Judge, Remark, Rule};
use crate::gate::facts::model::{Facts, Intent, LooseEnds};
use crate::gate::report::{Kind, Outcome};
use crate::gate::settings::level::Level;
use crate::untrusted::safe::{SafeText, text};

pub const RULE: Rule = Rule {
    kind: Kind::Unfinished,
    // Half-written code is to be finished before it is committed.
    urgency: 0,
    level: Level::Ship,
    is_on: |settings| settings.unfinished_block,
    judge: Judge::Session(judge),
};

fn judge(facts: &Facts, _: Outcome) -> Vec<Remark> {
    let Some(ends) = &facts.evidence.loose_ends else {
        return Vec::new();
    };
    let mut remarks = Vec::new();
    if ends.is_unfinished() {
        remarks.push(Remark::finding(summary(ends), advice(ends)));
    }
    remarks.extend(question(facts).map(Remark::NeedsHuman));
    remarks
}

/// The note on what the agent has asked a person.
pub fn question(facts: &Facts) -> Option<SafeText> {
    let ends = facts.evidence.loose_ends.as_ref()?;
    let sentence = ends.is_question().then(|| quoted(&ends.sentence))?;
    Some(text!(
        "The agent stopped for a person to decide: {sentence}",
        sentence
    ))
}

fn summary(ends: &LooseEnds) -> SafeText {
    if ends.todo_count > 0 {
        let todos: Vec<SafeText> = ends.todos.iter().map(|todo| quoted(todo)).collect();
        return text!(
            "The task is unfinished, with {count} open: {todos}{more}",
            count = SafeText::count(ends.todo_count, "to-do"),
            todos = SafeText::join(&todos, ", "),
            more = if ends.todo_count > todos.len() {
                ", …"
            } else {
                ""
            },
        );
    }
    let sentence = quoted(&ends.sentence);
    if ends.intent == Some(Intent::AsksLeave) {
        text!(
            "The task is unfinished, and the turn ended on a question: {sentence}",
            sentence
        )
    } else {
        text!(
            "The task is unfinished, since this step was not taken: {sentence}",
            sentence
        )
    }
}

/// It must neither answer the question nor allow anything.
fn advice(ends: &LooseEnds) -> SafeText {
    let mut lines = vec![text!(
        "Nobody is here to answer, and this is not an answer. Do what the task already asked, and \
         nothing more.\nIf a person must decide something first, say what it is, and end on that question."
    )];
    if ends.todo_count > 0 {
        lines.push(text!("Close the to-dos that are done or no longer apply."));
    }
    SafeText::join(&lines, "\n")
}

fn quoted(raw: &str) -> SafeText {
    let line = SafeText::line(&raw.replace('"', "'"), 200);
    text!("\"{line}\"", line)
}
