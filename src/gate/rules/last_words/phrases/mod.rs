//! The phrases that the rules look for.
//!
//! Each is in the form of [`super::words::Words`]: lower case, with `,` and `;` as words. The first
//! match in a list wins, so a phrase comes before any shorter one that it starts with.

pub mod announcement;
pub mod hard_to_undo;
pub mod progress;
pub mod question;
pub mod request;

/// Words at the start of a clause or before a verb that change nothing.
pub const FILLERS: &[&str] = &[
    ",", ";", "now", "next", "first", "then", "so", "finally", "ok ,", "okay ,", "ok ;", "okay ;",
    "alright", "good ,", "good ;", "great", "perfect", "just", "quickly", "please", "actually",
    "but",
];

/// Make what follows them a denial or a mere condition.
pub const UNREAL: &[&str] = &[
    "no", "not", "nothing", "none", "never", "don't", "doesn't", "without", "if", "unless", "until",
    "once", "when",
];
