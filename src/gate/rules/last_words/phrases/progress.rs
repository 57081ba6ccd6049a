//! Phrases that tell how far the task has come.

/// Say that it is complete, when they are the first clause of a sentence.
pub const DONE: &[&str] = &[
    "done", "all done", "all set", "finished", "i've finished", "i'm done", "fixed", "implemented",
    "pushed", "that's everything", "that's all",
];

/// Say so wherever they stand.
pub const COMPLETE: &[&str] = &[
    "the task is complete", "the task is done", "the task is finished", "the work is complete",
    "the work is done", "everything is done", "everything is complete", "everything requested",
    "everything is pushed", "review complete", "review is complete", "review is done",
    "finished the review", "finished reviewing", "the fix is pushed", "the work is pushed",
    "the change is pushed", "the changes are pushed", "pr is open", "pr is up", "ci is green",
];

/// Mark findings as no part of it.
pub const BEYOND_THE_TASK: &[&str] = &[
    "unrelated", "pre-existing", "preexisting", "out of scope", "outside the scope",
];

/// Show that the work is only proposed so far.
pub const PROPOSALS: &[&str] = &[
    "option", "options", "approach", "plan", "design", "propose", "proposed", "proposal",
    "recommend", "recommendation", "suggest", "i'd", "we could", "alternatively",
];

/// Show that work was done.
pub const REPORTS: &[&str] = &[
    "added", "changed", "updated", "fixed", "implemented", "created", "removed", "renamed", "moved",
    "wrote", "rewrote", "refactored", "pushed", "tests pass", "is now", "are now", "is done",
    "are done", "is complete", "are complete",
];
