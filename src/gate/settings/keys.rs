//! Every setting, with its type and its default.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::level::Level;

/// Settings of Maestro's stop gate, in `maestro.toml` or a repository's `.maestro.toml`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields)] // An editor should still point at a key that does nothing.
#[allow(clippy::struct_excessive_bools)] // One switch a check, as in the file.
pub struct Settings {
    /// The version of this file's format.
    #[schemars(range(min = 1, max = 1))]
    pub schema: u32,
    /// What a headless session is sent back for.
    pub headless_level: Level,
    /// What a session in a terminal is sent back for. A repository's file cannot set it.
    pub interactive_level: Level,
    /// With false, `interactive_level` defaults to `ship`. A repository's file cannot set it.
    pub headless_only: bool,
    /// How often a headless session, or a task in a terminal, may be sent back. With 0 the gate only logs.
    pub max_continuations: u32,
    /// Whose work counts.
    pub scope: Scope,
    /// Block when an agent that nobody will answer asks leave, announces a step or leaves to-dos.
    pub unfinished_block: bool,
    /// Block on uncommitted files, an open merge or rebase, and new stashes.
    pub uncommitted_changes_block: bool,
    /// Block on commits that are on no remote.
    pub unpushed_commits_block: bool,
    /// Block on failing CI.
    pub ci_check_block: bool,
    /// Block on requested changes, open review threads and merge conflicts.
    pub review_feedback_block: bool,
    /// Block when the session changed nothing.
    pub no_change_block: bool,
    /// Block when a pushed branch has no pull request.
    pub pull_request_block: bool,
    /// Block while issues are assigned to the user.
    pub open_issues_block: bool,
    /// How long a headless session waits for running checks. With 0 it never waits.
    pub ci_wait_seconds: u64,
    /// How long a push from a terminal is watched for CI and reviews, up to a day. With 0 it is not.
    pub watch_seconds: u64,
    /// Globs of files that never count as uncommitted.
    pub ignore: Vec<String>,
    /// Names of CI checks that never count. `*` stands for any text.
    pub ignore_checks: Vec<String>,
    /// Logins and bots whose reviews count, beside people who can push.
    pub trusted_reviewers: Vec<String>,
    /// The project's own commands, which must pass for the work to be done.
    pub verify: Vec<Verify>,
}

/// Whose work counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// Only what changed since the session started.
    Session,
    /// Everything in the repository.
    Repository,
}

/// A command that must pass.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Verify {
    /// What to call it.
    pub name: String,
    /// The command, for `sh -c` in the root of the work tree.
    pub run: String,
    /// How long it may take.
    #[serde(default = "Verify::default_timeout")]
    #[schemars(range(min = 1))]
    pub timeout_seconds: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            schema: 1,
            headless_level: Level::Ship,
            interactive_level: Level::Off,
            headless_only: true,
            max_continuations: 5,
            scope: Scope::Session,
            unfinished_block: true,
            uncommitted_changes_block: true,
            unpushed_commits_block: true,
            ci_check_block: true,
            review_feedback_block: true,
            no_change_block: false,
            pull_request_block: false,
            open_issues_block: false,
            ci_wait_seconds: 600,
            watch_seconds: 7200,
            ignore: Vec::new(),
            ignore_checks: Vec::new(),
            trusted_reviewers: Vec::new(),
            verify: Vec::new(),
        }
    }
}

impl Settings {
    /// Whether any check that asks the forge is on.
    #[must_use]
    pub fn needs_forge(&self) -> bool {
        self.ci_check_block
            || self.review_feedback_block
            || self.pull_request_block
            || self.open_issues_block
    }

    /// Whether `ignore_checks` has the check of this name. Names are full of brackets, so only `*`
    /// is special.
    pub(crate) fn ignores_check(&self, name: &str) -> bool {
        self.ignore_checks.iter().any(|pattern| {
            let Some((start, rest)) = pattern.split_once('*') else {
                return pattern == name;
            };
            let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
            let inner = name
                .strip_prefix(start)
                .and_then(|name| name.strip_suffix(end));
            let after = |text, part| Some(str::split_once(text, part)?.1);
            inner.is_some_and(|inner| middle.split('*').try_fold(inner, after).is_some())
        })
    }

    /// `ignore`, read as in `.gitignore`: a glob without a slash matches at any depth, and one that
    /// matches a folder matches all that is in it.
    pub(crate) fn ignored(&self) -> Result<GlobSet, globset::Error> {
        let mut set = GlobSetBuilder::new();
        for pattern in &self.ignore {
            let pattern = pattern.trim_end_matches('/');
            let depth = if pattern.contains('/') { "" } else { "**/" };
            let pattern = pattern.trim_start_matches("./").trim_start_matches('/');
            if pattern.is_empty() {
                continue;
            }
            for below in ["", "/**"] {
                set.add(
                    GlobBuilder::new(&format!("{depth}{pattern}{below}"))
                        .literal_separator(true)
                        .build()?,
                );
            }
        }
        set.build()
    }
}

impl Verify {
    fn default_timeout() -> u64 {
        600
    }
}
