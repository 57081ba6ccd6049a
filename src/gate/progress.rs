//! Telling whether the agent has got anywhere between two stops.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::facts::model::Facts;
use super::report::{Finding, Kind};

/// Where a task stands, by its work and by the agent's own account.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Position {
    task: u64,
    calls: u64,
    /// A digest of the files, the commits and the to-dos.
    work: String,
    /// A digest of the sentence that left something open.
    words: String,
}

impl Position {
    pub fn of(facts: &Facts) -> Self {
        let ends = facts.evidence.loose_ends.clone().unwrap_or_default();
        let mut work = Sha256::new();
        work.update(work_digest(facts));
        work.update(ends.todo_count.to_le_bytes());
        work.update(ends.todos.join("\n"));
        Self {
            task: facts.evidence.task_number,
            calls: facts.evidence.task_calls,
            work: hex::encode(work.finalize()),
            words: hex::encode(Sha256::digest(ends.sentence)),
        }
    }

    /// A step that only reads is a step too. But other words alone are none, nor is a call after
    /// which the agent says the same again.
    fn is_beyond(&self, earlier: &Self) -> bool {
        self.task != earlier.task
            || self.work != earlier.work
            || (self.calls != earlier.calls && self.words != earlier.words)
    }
}

/// Whether the agent has not moved on since it was `sent_back_at` that position.
pub fn is_stuck(facts: &Facts, sent_back_at: Option<&Position>) -> bool {
    sent_back_at.is_some_and(|earlier| !Position::of(facts).is_beyond(earlier))
}

/// A digest of the files, commits and findings. What the agent merely says is no part of it.
pub fn digest(facts: &Facts, findings: &[Finding]) -> String {
    let mut digest = digest_of_trees(facts);
    for finding in findings {
        if finding.kind != Kind::Unfinished {
            digest.update(&finding.summary);
            digest.update(finding.once.as_deref().unwrap_or_default());
        }
    }
    hex::encode(digest.finalize())
}

/// A digest of the session's files, commits and pushes, which needs only git.
pub fn work_digest(facts: &Facts) -> String {
    let mut digest = digest_of_trees(facts);
    for tree in &facts.trees {
        digest.update(tree.local.stashes.len().to_le_bytes());
        digest.update(tree.local.unpushed.len().to_le_bytes());
        digest.update(tree.push.as_ref().map_or("", |push| push.commit.as_str()));
    }
    hex::encode(digest.finalize())
}

fn digest_of_trees(facts: &Facts) -> Sha256 {
    let mut digest = Sha256::new();
    for part in facts.trees.iter().flat_map(|tree| &tree.progress) {
        digest.update(part);
        digest.update([0]);
    }
    digest
}
