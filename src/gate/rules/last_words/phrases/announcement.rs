//! Phrases that announce a step, and those that take the announcement back.

/// Come before the verb of an announced step.
pub const I_WILL: &[&str] = &[
    "i'll", "i will", "i'm going to", "i am going to", "i'm now going to", "i'm about to", "let me",
    "let's",
];

/// Come before a step that is said to be under way.
pub const I_AM: &[&str] = &["i'm", "i am"];

/// Place a step at this moment.
pub const NOW: &[&str] = &["now", "next"];

/// Announce a step by its name alone.
pub const NEXT_UP: &[&str] = &["next up", "up next"];

/// Make such a step a suggestion.
pub const ADVICE: &[&str] = &["would", "could", "might", "steps"];

/// Announce a step without a subject.
pub const MOVING_ON: &[&str] = &[
    "moving on to", "moving onto", "moving to", "on to", "proceeding to", "proceeding with",
    "continuing with", "starting on", "starting with step", "starting with phase",
    "starting with task",
];

/// Show that an -ing form is the subject of a statement.
pub const STATES_A_FACT: &[&str] = &[
    "is", "are", "was", "would", "will", "should", "could", "can", "might", "means", "needs",
    "requires", "works", "gives",
];

/// Verbs of work. A list of these is safer than one of exceptions such as "wait" and "leave".
pub const WORK: &[&str] = &[
    "add", "address", "adjust", "analyze", "apply", "begin", "build", "change", "check", "clean",
    "commit", "compare", "compile", "complete", "confirm", "continue", "convert", "copy", "create",
    "debug", "delete", "diff", "dig", "dispatch", "do", "document", "double-check", "draft", "drop",
    "edit", "examine", "explore", "extend", "extract", "fetch", "figure out", "find", "finish",
    "fix", "format", "generate", "get", "go ahead", "go through", "grep", "handle", "implement",
    "inspect", "install", "investigate", "look", "make", "mark", "merge", "migrate", "modify",
    "move", "open", "patch", "port", "proceed", "pull", "push", "re-read", "re-run", "read",
    "rebase", "rebuild", "refactor", "regenerate", "remove", "rename", "replace", "reproduce",
    "rerun", "resolve", "restore", "retry", "revert", "review", "rewrite", "run", "search", "see",
    "set up", "simplify", "split", "stage", "start", "switch", "tackle", "take a look", "test",
    "tidy", "trace", "try", "understand", "update", "validate", "verify", "wire", "work", "write",
];

/// Idioms that start with a verb of work.
pub const NOT_WORK: &[&str] = &[
    "check back", "check in", "get back", "make sure to", "make a note", "see you", "do nothing",
    "do no", "do better", "do my best", "make no", "try to remember", "try not", "continue to",
    "look forward", "look out", "finish here", "finish there", "finish up here", "see how it goes",
    "mark it as", "mark it done", "mark this as", "mark the task as",
];

/// Here "if" means "whether".
pub const IF_AS_WHETHER: &[&str] = &["check if", "see if", "verify if", "test if", "confirm if"];

/// Put a step off, or make it depend on the reader.
pub const LATER: &[&str] = &[
    "you", "you're", "you'd", "you've", "once", "whenever", "afterwards", "until", "unless",
    "as soon as", "later", "tomorrow", "next time", "next session", "next turn", "going forward",
    "from now on", "follow-up", "separately", "otherwise", "pending", "future", "roadmap",
    "out of scope", "ci says", "when ci", "after ci", "when it's", "when that's", "finishes",
    "completes", "is done", "lands", "your review", "your answer", "your reply", "your feedback",
    "your input", "your decision", "your confirmation", "your ok",
];

/// Report a wait or an obstacle.
pub const WAITING: &[&str] = &[
    "waiting", "awaiting", "still running", "is running", "are running", "in progress",
    "report back", "notified", "blocked", "i can't", "i cannot", "let me know", "tell me",
    "say the word", "approval", "approve", "go-ahead", "i'll wait", "will wait", "to wait",
    "me wait", "and wait", "then wait", "please wait", "in the background", "in background",
    "background task", "background job", "background agent", "background agents",
];

/// Start a sentence that gives the reader something to do first.
pub const REQUESTS: &[&str] = &[
    "if you", "once", "when", "send", "paste", "share", "provide", "give me", "run", "try",
    "restart", "log in", "unlock", "reply", "confirm", "pick", "choose", "ping",
];

/// Do the same, unless the step is said to be taken at once.
pub const PERHAPS_LATER: &[&str] = &["when", "after", "your", "wait", "background"];

/// Make "is running" a report of success.
pub const WELL: &[&str] = &["fine", "well", "cleanly", "correctly", "green", "properly"];
