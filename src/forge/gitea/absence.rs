//! The CI that a commit should have, and has not. A workflow that is not valid makes no status, and
//! the others make theirs one by one.

use serde::Deserialize;

use super::api::Api;
use super::pulls::Pull;
use super::repository::Details;
use crate::forge::model::{ChangeStatus, Checkout, Ci, CiCheck, Part, Query, Silence};
use crate::forge::shortfall::Shortfall;
use crate::forge::workflow::{Proposal, Push, Workflows};

/// The server reads only the first of these that exists, and Gitea does not know the first.
const FOLDERS: [&str; 3] = [
    ".forgejo/workflows",
    ".gitea/workflows",
    ".github/workflows",
];

/// Many of these servers have Woodpecker or Drone in place of Actions.
const OTHER_CI: [&str; 4] = [
    ".woodpecker",
    ".woodpecker.yaml",
    ".woodpecker.yml",
    ".drone.yml",
];

/// What is asked about, and where.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub query: &'a Query<'a>,
    /// Its commit and its branch are filled in.
    pub status: &'a ChangeStatus,
    pub own: &'a Details,
    pub pull: Option<&'a Pull>,
    pub push_starts_ci: bool,
    pub may_yet_start: bool,
}

#[derive(Deserialize)]
struct Version {
    version: String,
}

impl<'a> Change<'a> {
    /// `None` if neither repository runs workflows.
    pub fn push(&self) -> Option<Push<'a>> {
        let status = self.status;
        let pull = self.pull.filter(|pull| pull.base.repo.has_actions);
        // A branch that is at another commit is not the one that this commit was pushed to.
        let is_tip = status.tip.as_ref() == Some(&status.head);
        (self.own.has_actions || pull.is_some()).then(|| Push {
            branch: status.branch.as_ref().filter(|_| is_tip),
            runs_workflows: self.own.has_actions,
            pull_request: pull.map(|pull| Proposal {
                base: Some(&pull.base.branch),
                is_new: pull.created_at >= status.committed_at,
            }),
        })
    }

    /// Where some jobs have reported, and none for the pull request, stands in for those if they
    /// are due.
    pub fn due_for_pull_request(&self, workflows: &Workflows) -> Option<CiCheck> {
        let push = Push {
            runs_workflows: false,
            ..self
                .push()
                .filter(|_| self.may_yet_start && self.push_starts_ci)?
        };
        let silence = workflows.silence(&push, true, self.query.checkout);
        (silence == Some(Silence::Total) && workflows.unreadable().is_none()).then(|| CiCheck {
            name: "pull_request".to_owned(),
            is_native: true,
            ..CiCheck::default()
        })
    }

    /// Where some jobs have reported, a file that this work has broken is easily missed.
    pub fn note_broken_workflow(&self, workflows: &Workflows, shortfall: &mut Shortfall) {
        let Some(path) = workflows.unreadable() else {
            return;
        };
        let checkout = self.query.checkout;
        let base = self.pull.map(|pull| &pull.base.branch);
        let base = base.or(self.status.default_branch.as_ref());
        let changed = [
            checkout.pushed_paths(),
            base.and_then(|base| checkout.paths_since(base)),
        ];
        if changed
            .iter()
            .flatten()
            .flatten()
            .any(|changed| changed == path)
        {
            shortfall.add_gap(
                Part::Checks,
                &format!("{path} is not valid YAML, so it has not run"),
            );
        }
    }

    /// Where no job has reported, a first status of Woodpecker or Drone is awaited for a while.
    pub fn await_other_ci(&self, ci: &mut Ci) {
        let is_awaited = ci.silence == Some(Silence::Total);
        if !is_awaited && ci.checks.is_empty() && self.query.checkout.first_of(&OTHER_CI).is_some()
        {
            ci.silence = if self.may_yet_start {
                Some(Silence::Total)
            } else {
                ci.silence.or(Some(Silence::NotTriggered))
            };
        }
    }
}

pub fn workflows(api: &Api, checkout: &dyn Checkout) -> Workflows {
    let is_gitea = || {
        let found = api.get::<Version>("version");
        found.is_ok_and(|found| !found.version.contains("+gitea-"))
    };
    let mut folder = checkout.first_of(&FOLDERS);
    if folder == Some(FOLDERS[0]) && is_gitea() {
        folder = checkout.first_of(&FOLDERS[1..]);
    }
    match folder {
        Some(folder) => Workflows::parse(folder, checkout.files_in(folder, &[".yml", ".yaml"])),
        None => Workflows::parse("", Some(Vec::new())),
    }
}
