//! The findings that GitHub can prove.

use std::collections::BTreeSet;
use std::time::Duration;

use super::Context;
use super::assessment::Assessment;
use super::settings::Settings;
use crate::Env;
use crate::repo::Repo;

/// The commit and the branch that GitHub is asked about.
pub(super) struct Subject<'a> {
    pub repo: &'a Repo,
    /// The push remote's URL after `insteadOf` rewriting, then as it is configured.
    pub urls: Vec<String>,
    /// The branch's name on that remote, or `refs/pull/N/head`. `None` when HEAD is detached.
    pub branch: Option<String>,
    pub head: &'a str,
    /// Whether git has proved that HEAD is on a remote.
    pub pushed: bool,
    pub baseline_head: Option<&'a str>,
    /// The ids of the findings that block once, and have.
    pub delivered: &'a BTreeSet<String>,
    /// How long to wait for running checks.
    pub wait: Duration,
}

/// What GitHub Actions checked out for a pull request.
pub(super) struct Checkout {
    /// The test merge, which is nobody's unpushed work.
    pub merge: String,
    /// The pull request's branch, unless it is in a fork.
    pub branch: Option<String>,
}

/// Whether any of `urls` may name a forge. Runs no child.
pub(super) fn applies(_urls: &[String]) -> bool {
    false
}

/// Returns whether GitHub proves that HEAD is published.
pub(super) fn examine(_: &Context, _: &Settings, _: &Subject, _: &mut Assessment) -> bool {
    false
}

pub(super) fn actions_checkout(_: &Env) -> Option<Checkout> {
    None
}
