//! Finding a branch's pull requests, and whether one conflicts.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::Deserialize;

use super::api::Api;
use super::people::User;
use super::repository::Details;
use crate::forge::error::ForgeError;
use crate::forge::model::{ClosedPullRequest, Mergeability, Part, Query};
use crate::forge::repository::Repository;
use crate::forge::rest::if_found;
use crate::forge::shortfall::Shortfall;
use crate::forge::wait::Grace;
use crate::ids::{BranchName, CommitId};

/// How long the server is given to test a merge: since a push, and since we first saw that it had
/// not passed. The gate's second look comes after the latter.
const TIME_AFTER_PUSH: Duration = Duration::from_secs(10);
const TIME_AFTER_SIGHT: Duration = Duration::from_millis(1500);

#[derive(Deserialize)]
pub struct Pull {
    pub number: u64,
    #[serde(default)]
    pub html_url: String,
    #[serde(default)]
    pub user: User,
    #[serde(default)]
    pub draft: bool,
    pub head: Head,
    pub base: Base,
    #[serde(default)]
    pub created_at: Timestamp,
    state: String,
    #[serde(default)]
    merged: bool,
    /// It is also false for a draft, while the merge is being tested, and if that test fails.
    #[serde(default)]
    mergeable: bool,
    closed_at: Option<Timestamp>,
}

#[derive(Deserialize)]
pub struct Head {
    #[serde(default)]
    pub sha: CommitId,
    #[serde(default, rename = "ref")]
    branch: String,
    /// The branch's name too, which `ref` loses once the branch is deleted.
    #[serde(default)]
    label: String,
    /// A fork may have been deleted.
    repo: Option<Details>,
}

#[derive(Deserialize)]
pub struct Base {
    #[serde(rename = "ref")]
    pub branch: BranchName,
    #[serde(default)]
    sha: CommitId,
    pub repo: Details,
}

/// The pull requests of one branch.
#[derive(Default)]
pub struct Found {
    pub open: Option<Pull>,
    pub closed: Vec<ClosedPullRequest>,
    /// Whether other branches have been merged into it.
    pub has_taken_others: bool,
}

impl Pull {
    /// The repository that it is in.
    pub fn repository(&self) -> &Repository {
        &self.base.repo.full_name
    }

    pub fn path(&self) -> String {
        format!("repos/{}/pulls/{}", self.repository(), self.number)
    }

    pub fn is_from_fork(&self) -> bool {
        !self.is_in_head(self.repository())
    }

    fn is_in_head(&self, repository: &Repository) -> bool {
        let from = self.head.repo.as_ref();
        from.is_some_and(|from| from.full_name.is(repository))
    }

    /// A stranger's fork may have a branch of the same name.
    fn is_from(&self, repository: &Repository, branch: &BranchName) -> bool {
        let Head {
            branch: name,
            label,
            ..
        } = &self.head;
        self.is_in_head(repository) && (name == branch.as_str() || label == branch.as_str())
    }

    fn to_closed(&self) -> ClosedPullRequest {
        ClosedPullRequest {
            number: self.number,
            head: self.head.sha.clone(),
            is_merged: self.merged,
            closed_at: self.closed_at,
        }
    }
}

impl Api<'_> {
    pub fn pull(&self, at: &Repository, number: u64) -> Result<Found, ForgeError> {
        let pull: Pull = self.get(&format!("repos/{at}/pulls/{number}"))?;
        let mut found = Found::default();
        if pull.state == "closed" {
            found.closed.push(pull.to_closed());
        } else {
            found.open = Some(pull);
        }
        Ok(found)
    }

    /// The server has no filter by branch, and its lookup by name may give an old closed one. So
    /// the lists are read, here and in the repository that this is a fork of. A push moves a pull
    /// request to their start.
    pub fn pulls_from(
        &self,
        own: &Details,
        branch: &BranchName,
        shortfall: &mut Shortfall,
    ) -> Result<Found, ForgeError> {
        let targets = std::iter::once(own).chain(own.parent.as_deref());
        let targets = targets.filter(|target| target.has_pull_requests != Some(false));
        let list_in = |target: &Details, state: &str| {
            format!(
                "repos/{}/pulls?state={state}&sort=recentupdate",
                target.full_name
            )
        };
        let is_ours = |pull: &Pull| pull.is_from(&own.full_name, branch);
        // The default branch seldom has one, and is not worth more than a page.
        let is_default = own.default_branch.as_ref() == Some(branch);
        let is_last = |pull: &Pull| is_default || is_ours(pull);
        let mut found = Found::default();
        for target in targets.clone() {
            let path = list_in(target, "open");
            let mut open =
                self.list_until::<Vec<Pull>>(&path, is_last, Part::PullRequest, shortfall)?;
            open.retain(is_ours);
            if open.len() > 1 {
                shortfall.add_older("The branch's older open pull requests");
            }
            found.open = open.into_iter().max_by_key(|pull| pull.number);
            if found.open.is_some() {
                return Ok(found);
            }
        }
        for target in targets {
            let latest = if_found(self.page::<Vec<Pull>>(&list_in(target, "closed"), 1))?;
            for pull in latest.unwrap_or_default().0 {
                let is_into_it =
                    pull.repository().is(&own.full_name) && pull.base.branch == *branch;
                found.has_taken_others |= pull.merged && is_into_it;
                found
                    .closed
                    .extend(is_ours(&pull).then(|| pull.to_closed()));
            }
        }
        Ok(found)
    }
}

/// Tells a conflict from the other things that make a pull request not `mergeable`. It lasts for a
/// wait.
#[derive(Default)]
pub struct MergeTests(RefCell<Option<MergeTest>>);

struct MergeTest {
    /// The pull request's head, and its base.
    commits: [CommitId; 2],
    since: Instant,
    /// By git here, if it could tell.
    conflicts: Option<bool>,
}

impl MergeTests {
    pub fn mergeability(
        &self,
        pull: &Pull,
        query: &Query,
        grace: &Grace,
        shortfall: &mut Shortfall,
    ) -> Mergeability {
        let mut last = self.0.borrow_mut();
        if pull.mergeable {
            *last = None;
            return Mergeability::Clean;
        }
        let commits = [pull.head.sha.clone(), pull.base.sha.clone()];
        last.take_if(|test| test.commits != commits);
        let test = last.get_or_insert_with(|| {
            let checkout = Some(query.checkout).filter(|_| pull.head.sha == *query.head);
            let conflicts = checkout.and_then(|checkout| checkout.conflicts_with(&pull.base.sha));
            MergeTest {
                commits,
                since: Instant::now(),
                conflicts,
            }
        });
        let has_had_time = || {
            test.since.elapsed() >= TIME_AFTER_SIGHT
                && !grace.is_pushed_within(TIME_AFTER_PUSH, query)
        };
        match test.conflicts {
            Some(true) => Mergeability::Conflicts,
            Some(false) => Mergeability::Clean,
            None if pull.draft => {
                let cause = "The server does not say, and git could not try the merge here.";
                shortfall.add_omission("Whether the draft conflicts", cause.to_owned());
                Mergeability::Clean
            }
            None if has_had_time() => Mergeability::Conflicts,
            None => Mergeability::Unknown,
        }
    }
}
