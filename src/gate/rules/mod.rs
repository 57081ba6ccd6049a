//! From facts to findings and notes. Every function here is pure, and a test keeps I/O out.
//!
//! Each kind of finding has a file, and a line in [`RULES`]. `caveats` has the notes that belong to
//! no kind, `levels` says which findings send the agent back, and `pending` what is still worth
//! waiting for. `last_words` reads an agent's last message. `briefing`, `drafts` and `push_news`
//! word what is said only in a terminal.

pub mod briefing;
mod caveats;
mod ci_failed;
mod command;
mod comments;
mod commit;
pub mod drafts;
mod in_progress;
pub mod judgment;
pub mod last_words;
pub mod levels;
mod merge_conflict;
mod merge_queue;
mod names;
mod nested;
mod no_change;
mod no_pull_request;
mod open_issues;
mod others_work;
pub mod pending;
pub mod push_news;
mod review;
mod reviewers;
pub mod rule;
mod stashed;
mod stray_push;
mod uncommitted;
pub mod unfinished;
mod unpushed;
mod verify_failed;
pub mod visible;

/// Every rule. Their notes come in this order, and their findings in the order of their urgency.
pub const RULES: &[rule::Rule] = &[
    in_progress::RULE,
    uncommitted::RULE,
    stashed::RULE,
    unpushed::RULE,
    stray_push::ELSEWHERE,
    verify_failed::RULE,
    merge_conflict::RULE,
    merge_queue::RULE,
    review::RULE,
    comments::RULE,
    no_pull_request::RULE,
    stray_push::TOO_LATE,
    ci_failed::RULE,
    open_issues::RULE,
    unfinished::RULE,
    no_change::RULE,
];
