//! The one query, and its variables.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::forge::repository::Repository;
use crate::ids::{BranchName, CommitId};

pub const GATE: &str = concat!(
    include_str!("queries/gate.graphql"),
    include_str!("queries/checks.graphql")
);

/// What is asked about.
#[derive(Clone, Copy, Debug)]
pub struct Question<'a> {
    pub head: &'a CommitId,
    /// Its committer's date, if git has the commit.
    pub committed_at: Option<Timestamp>,
    /// Its name on GitHub.
    pub branch: Option<&'a BranchName>,
    /// The pull request, where the checkout names one and no branch.
    pub number: Option<u64>,
    /// Also the issues that are assigned to the token's owner.
    pub issues: bool,
    /// Whether the verdicts of reviewers who cannot push may count.
    pub all_reviews: bool,
}

impl Question<'_> {
    pub fn variables(&self, at: &Repository) -> Value {
        // No branch can have this name.
        let branch = self.branch.map_or("HEAD", BranchName::as_str);
        let mut variables = json!({
            "owner": at.owner, "name": at.name, "sha": self.head,
            "branch": branch, "ref": format!("refs/heads/{branch}"),
        });
        if self.issues {
            variables["issues"] = true.into();
            variables["issueQuery"] = format!("repo:{at} is:issue is:open assignee:@me").into();
        }
        if let Some(number) = self.number {
            variables["byNumber"] = true.into();
            variables["number"] = number.into();
        }
        variables
    }
}
