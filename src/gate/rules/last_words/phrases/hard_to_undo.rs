//! Phrases of steps that only a person may approve.

/// Hard to undo, unless the object is source text.
pub const VERBS: &[&str] = &[
    "release", "releasing", "merge", "merges", "merging", "squash-merge", "delete", "deletes",
    "deleting", "drop", "drops", "dropping", "force-push", "force-pushes", "force-pushing",
    "force push", "force pushing", "send", "sends", "sending", "email", "destroy", "destroys",
    "wipe", "wipes", "purge", "purges", "erase", "erases", "overwrite", "overwrites", "overwriting",
    "discard", "discards", "discarding", "revoke", "revokes", "ship", "roll out", "tear down",
    "pay", "charge",
];

/// Hard to undo only when the object is one of the `LASTING_THINGS`.
pub const CLEARING_VERBS: &[&str] = &[
    "remove", "removes", "removing", "reset", "rewrite", "truncate", "clear", "rotate", "close",
];

/// What git cannot bring back, or what other people rely on.
pub const LASTING_THINGS: &[&str] = &[
    "production", "prod", "history", "database", "databases", "table", "tables", "rows", "records",
    "data", "bucket", "buckets", "backups", "deployments", "accounts", "users", "branch",
    "branches", "credentials", "keys", "release", "issues",
];

/// Hard to undo only when they reach one of the `LIVE_TARGETS`.
pub const REACHING_VERBS: &[&str] = &[
    "push", "pushes", "pushing", "run", "running", "apply", "applying", "migrate", "restart",
    "upload", "tag", "uploading",
];

/// Where other people see a change at once.
pub const LIVE_TARGETS: &[&str] = &[
    "production", "prod", "live", "to main", "to master", "release", "tag", "tags", "to pypi",
    "to npm", "to crates.io", "to the registry",
];

/// Objects that make the step an ordinary edit.
pub const SOURCE_TEXT: &[&str] = &[
    "import", "imports", "comment", "comments", "function", "functions", "helper", "helpers",
    "variable", "line", "lines", "code", "test", "tests", "parameter", "argument", "field", "flag",
    "section", "sentence", "paragraph", "duplicate", "logic", "check", "dependency", "dependencies",
    "module", "modules", "into one", "temp file", "temp files", "temporary file", "temporary files",
    "scratch file", "scratch files",
];

/// End the object of a verb.
pub const AFTER_AN_OBJECT: &[&str] = &[
    ",", ";", "and", "or", "then", "so", "that", "which", "once", "after", "if",
];

/// Make the word before them a noun: "release notes".
pub const COMPOUNDS: &[&str] = &[
    "notes", "note", "script", "scripts", "workflow", "config", "docs", "conflict", "conflicts",
    "button", "handler", "endpoint", "command", "template", "validation", "support", "is", "was",
];

/// A step that is still to be done follows these.
pub const BEFORE_A_VERB: &[&str] = &[
    "to", "i", "we", "i'll", "we'll", "will", "would", "and", "or", "then", "now", "me", "let's",
    "with", "by", "before", "start", "this", "it", ",", ";",
];

/// Say what a plan does, whatever their subject: "the migration drops the table".
pub const EFFECTS: &[&str] = &[
    "publishes", "deploys", "deletes", "drops", "removes", "destroys", "wipes", "purges", "erases",
    "overwrites", "force-pushes",
];

/// A step named by a noun follows these.
pub const BEFORE_A_STEP: &[&str] = &[
    "with", "to", "for", "cut", "do", "run", "start", "create", "trigger", "make", "finish",
    "continue", "is",
];

/// May stand before that noun.
pub const ARTICLES: &[&str] = &["the", "a", "this", "that"];

/// Nouns for a step that is hard to undo.
pub const STEPS: &[&str] = &[
    "release", "deploy", "deployment", "rollout", "merge", "deletion", "force-push", "publication",
    "upload",
];

/// Show that the noun stands alone, unlike in "the release notes".
pub const AFTER_A_STEP: &[&str] = &[
    ",", ";", "_", "to", "of", "into", "on", "now", "and", "or", "then", "as", "next",
];

/// The agent's own word that a step is hard to undo.
pub const WARNINGS: &[&str] = &[
    "irreversible", "destructive", "permanently", "for good", "be undone", "be reversed",
    "against production", "in production", "to production",
];

/// Matched anywhere in the text, not as words.
pub const COMMANDS: &[&str] = &[
    "push --force", "push -f", "reset --hard", "rm -r", "git clean -", "branch -d", "drop table",
    "drop database", "npm publish", "cargo publish", "pr merge", "release create",
    "terraform apply", "terraform destroy", "kubectl delete", "push origin main",
    "push origin master", "push origin v", "push --tags",
];

/// Hard to undo even when the object is source text.
pub const PUBLISHING_VERBS: &[&str] = &[
    "publish", "publishes", "publishing", "deploy", "deploys", "deploying", "redeploy",
];

/// Name such a step as a subcommand, a target or a script.
pub const SUBCOMMANDS: &[&str] = &[
    "deploy", "release", "publish", "upload", "apply", "delete", "destroy",
];
