//! A project, and its branches, commits and issues.

use jiff::Timestamp;
use serde::Deserialize;

use super::api::Api;
use crate::forge::error::ForgeError;
use crate::forge::model::Issue;
use crate::forge::rest::{encoded, encoded_branch, if_found};
use crate::ids::{BranchName, CommitId};

#[derive(Clone, Deserialize)]
pub struct Project {
    pub id: u64,
    pub default_branch: Option<BranchName>,
    #[serde(rename = "forked_from_project")]
    parent: Option<Parent>,
    /// Where its CI is configured, if not in `.gitlab-ci.yml`.
    #[serde(default)]
    pub ci_config_path: String,
    #[serde(default)]
    pub only_allow_merge_if_pipeline_succeeds: bool,
    #[serde(default)]
    builds_access_level: String,
    #[serde(default)]
    merge_requests_access_level: String,
    #[serde(default)]
    issues_access_level: String,
}

#[derive(Clone, Deserialize)]
pub struct Parent {
    pub id: u64,
}

#[derive(Deserialize)]
pub struct Commit {
    pub id: CommitId,
    #[serde(default)]
    pub parent_ids: Vec<CommitId>,
    #[serde(default)]
    pub committed_date: Timestamp,
}

#[derive(Deserialize)]
struct Branch {
    commit: Commit,
}

#[derive(Deserialize)]
struct FoundIssue {
    iid: u64,
    title: String,
    web_url: String,
}

const DISABLED: &str = "disabled";

/// A feature that is switched off answers 403, as one does that the token may not read.
impl Project {
    pub fn has_ci(&self) -> bool {
        self.builds_access_level != DISABLED
    }

    pub fn has_merge_requests(&self) -> bool {
        self.merge_requests_access_level != DISABLED
    }

    pub fn parent_id(&self) -> Option<u64> {
        self.parent.as_ref().map(|parent| parent.id)
    }
}

impl Api<'_> {
    /// By its id, or by its whole path.
    pub fn project(&self, name: &str) -> Result<Project, ForgeError> {
        self.get(&format!("projects/{}", encoded(name)))
            .map_err(ForgeError::for_repository)
    }

    pub fn tip(&self, project: u64, branch: &BranchName) -> Result<Option<CommitId>, ForgeError> {
        let branch = encoded_branch(branch);
        let found = self.get::<Branch>(&format!("projects/{project}/repository/branches/{branch}"));
        Ok(if_found(found)?.map(|branch| branch.commit.id))
    }

    pub fn commit(&self, project: u64, id: &CommitId) -> Result<Option<Commit>, ForgeError> {
        let id = encoded(id.as_str());
        if_found(self.get(&format!("projects/{project}/repository/commits/{id}")))
    }

    /// The newest that are open, and assigned to the token's owner.
    pub fn issues(&self, project: &Project) -> Result<Vec<Issue>, ForgeError> {
        if project.issues_access_level == DISABLED {
            return Ok(Vec::new());
        }
        let found: Vec<FoundIssue> = self.get(&issues_path(project.id))?;
        let to_model = |issue: FoundIssue| Issue {
            number: issue.iid,
            title: issue.title,
            url: issue.web_url,
        };
        Ok(found.into_iter().map(to_model).collect())
    }
}

pub fn issues_path(project: u64) -> String {
    format!("projects/{project}/issues?state=opened&scope=assigned_to_me&per_page=10")
}
