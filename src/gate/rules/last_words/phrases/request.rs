//! Phrases that ask for something without a question mark.

/// Ask for a choice or a confirmation without a question mark.
pub const ASKS_OUTRIGHT: &[&str] = &[
    "let me know which", "tell me which", "confirm that you", "confirm which", "confirm whether",
    "clarify which", "clarify whether", "specify which", "let me know how you'd like to proceed",
    "let me know how you want to proceed",
];

/// Start a request for leave that is worded as a statement.
pub const INVITES_A_WORD: &[&str] = &[
    "let me know", "tell me", "say the word", "say so", "say go", "give me the go-ahead", "confirm",
    "reply",
];

/// Show that such a request is about what the reader wants.
pub const WISHES: &[&str] = &[
    "you'd like", "you would like", "you want", "you're ready", "you are ready", "i should",
];

/// In such a request, the step follows these.
pub const BEFORE_THE_STEP: &[&str] = &["me to", "i'll", "i will", "i should", "i can", "to"];

/// Start an offer that is worded as a statement.
pub const IF_YOU_WISH: &[&str] = &[
    "if you want", "if you like", "if you'd like", "if you would like",
];

/// Who may have to decide.
pub const PERSONS: &[&str] = &[
    "person", "human", "someone", "somebody", "maintainer", "owner", "you", "you'll",
];

/// Say that they have to.
pub const MUST: &[&str] = &[
    "must", "needs to", "need to", "has to", "have to", "will need to", "will have to",
];

/// What only they can do.
pub const DECIDES: &[&str] = &[
    "decide", "choose", "pick", "confirm", "approve", "clarify", "authorize", "tell me",
];

/// Say in other words that the work needs them.
pub const NEEDS_A_PERSON: &[&str] = &[
    "i need you to", "need a human", "needs a human", "requires a human", "needs a person",
    "human decision", "a decision from", "need a decision", "needs a decision",
    "requires a decision", "decision needed", "decision required", "decision is needed",
    "decision is required", "need your decision", "needs your decision", "need your approval",
    "needs your approval", "need your confirmation", "need your input",
];

/// Ask for a decision, or for something that the agent lacks.
pub const PLEASE: &[&str] = &[
    "please provide", "please supply", "please decide", "please choose", "please pick",
    "please clarify", "please specify", "please approve", "please grant", "please advise",
    "please confirm that",
];
