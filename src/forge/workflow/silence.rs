//! What it means that no workflow has reported on a commit.

use std::cell::OnceCell;

use super::{Event, Workflows};
use crate::forge::model::{Checkout, Silence};
use crate::ids::BranchName;

/// The push of a commit, as far as it decides which workflows start.
pub struct Push<'a> {
    /// The branch that the commit went to, if that is known.
    pub branch: Option<&'a BranchName>,
    /// Whether the repository that it went to runs workflows at all.
    pub runs_workflows: bool,
    pub pull_request: Option<Proposal<'a>>,
}

pub struct Proposal<'a> {
    pub base: Option<&'a BranchName>,
    /// Whether it was opened after the commit was made.
    pub is_new: bool,
}

impl Workflows {
    /// `is_alone` says that no other service has reported either.
    #[must_use]
    pub fn silence(&self, push: &Push, is_alone: bool, checkout: &dyn Checkout) -> Option<Silence> {
        if self.is_empty() {
            return None;
        }
        Some(if !self.starts_one(push, None) {
            Silence::NotTriggered
        } else if !self.starts_one(push, Some(checkout)) {
            Silence::FilteredOut
        } else if is_alone {
            Silence::Total
        } else {
            Silence::OthersReported
        })
    }

    /// Without `checkout`, the paths play no part.
    fn starts_one(&self, push: &Push, checkout: Option<&dyn Checkout>) -> bool {
        let pushed = OnceCell::new();
        let event = Event {
            name: "push",
            types: &[],
            branch: push.branch.map(BranchName::as_str),
            paths: &|| pushed.get_or_init(|| checkout?.pushed_paths()).as_deref(),
        };
        if push.runs_workflows && self.start_on(&event) {
            return true;
        }
        let Some(Proposal { base, is_new }) = push.pull_request else {
            return false;
        };
        let proposed = OnceCell::new();
        let paths = || {
            proposed
                .get_or_init(|| checkout?.paths_since(base?))
                .as_deref()
        };
        ["pull_request", "pull_request_target"]
            .into_iter()
            .any(|name| {
                self.start_on(&Event {
                    name,
                    types: if is_new {
                        &["opened", "synchronize"]
                    } else {
                        &["synchronize"]
                    },
                    branch: base.map(BranchName::as_str),
                    paths: &paths,
                })
            })
    }
}
