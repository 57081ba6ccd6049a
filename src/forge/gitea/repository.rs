//! A repository, and its branches and issues.

use serde::Deserialize;

use super::api::Api;
use crate::forge::error::ForgeError;
use crate::forge::model::Issue;
use crate::forge::repository::Repository;
use crate::forge::rest::{encoded, encoded_branch, if_found};
use crate::ids::{BranchName, CommitId};

/// What the server says of a repository.
#[derive(Clone, Deserialize)]
pub struct Details {
    /// Its present name, which differs from the remote's after a rename.
    pub full_name: Repository,
    pub default_branch: Option<BranchName>,
    pub parent: Option<Box<Details>>,
    /// A new fork has none.
    #[serde(default)]
    pub has_actions: bool,
    /// Nor has a mirror these.
    pub has_pull_requests: Option<bool>,
}

#[derive(Deserialize)]
pub struct Branch {
    pub commit: Commit,
    #[serde(default)]
    enable_status_check: bool,
    #[serde(default)]
    status_check_contexts: Vec<String>,
}

#[derive(Deserialize)]
pub struct Commit {
    pub id: CommitId,
}

#[derive(Deserialize)]
struct FoundIssue {
    number: u64,
    title: String,
    html_url: String,
}

impl Branch {
    /// Patterns for the names of the checks that a pull request into it needs.
    pub fn required_checks(&self) -> &[String] {
        if self.enable_status_check {
            &self.status_check_contexts
        } else {
            &[]
        }
    }
}

impl Api<'_> {
    pub fn details(&self, at: &Repository) -> Result<Details, ForgeError> {
        self.get(&format!("repos/{at}"))
            .map_err(ForgeError::for_repository)
    }

    pub fn branch(&self, at: &Repository, name: &BranchName) -> Result<Option<Branch>, ForgeError> {
        if_found(self.get(&format!("repos/{at}/branches/{}", encoded_branch(name))))
    }

    pub fn tip(&self, at: &Repository, name: &BranchName) -> Result<Option<CommitId>, ForgeError> {
        Ok(self.branch(at, name)?.map(|branch| branch.commit.id))
    }

    /// The newest that are open, and assigned to `login`.
    pub fn issues(&self, at: &Repository, login: &str) -> Result<Vec<Issue>, ForgeError> {
        let login = encoded(login);
        let path = format!("repos/{at}/issues?state=open&type=issues&assigned_by={login}&limit=10");
        // That is the answer where issues are switched off.
        let found: Option<Vec<FoundIssue>> = if_found(self.get(&path))?;
        let to_model = |issue: FoundIssue| Issue {
            number: issue.number,
            title: issue.title,
            url: issue.html_url,
        };
        Ok(found.into_iter().flatten().map(to_model).collect())
    }
}
