//! Finding a branch's merge requests.

use jiff::Timestamp;
use serde::Deserialize;

use super::api::Api;
use super::pipelines::Pipeline;
use super::project::Project;
use crate::forge::error::ForgeError;
use crate::forge::model::{ClosedPullRequest, Mergeability, Part};
use crate::forge::rest::{encoded_branch, if_found};
use crate::forge::shortfall::Shortfall;
use crate::ids::{BranchName, CommitId};

#[derive(Deserialize)]
pub struct MergeRequest {
    pub iid: u64,
    /// The project that it is in, and would be merged into.
    pub project_id: u64,
    pub source_project_id: Option<u64>,
    pub target_branch: BranchName,
    /// Its last commit, unless it has none yet.
    #[serde(default)]
    pub sha: CommitId,
    #[serde(default)]
    pub web_url: String,
    #[serde(default)]
    pub draft: bool,
    /// Lists leave this out, and so does a single one if the token may not read pipelines.
    pub head_pipeline: Option<Pipeline>,
    #[serde(default)]
    pub created_at: Timestamp,
    state: String,
    diff_refs: Option<DiffRefs>,
    #[serde(default)]
    has_conflicts: bool,
    /// It names one obstacle only, so a draft's says nothing of conflicts.
    #[serde(default)]
    detailed_merge_status: String,
    #[serde(default)]
    merge_status: String,
    merged_at: Option<Timestamp>,
    closed_at: Option<Timestamp>,
}

#[derive(Deserialize)]
struct DiffRefs {
    base_sha: Option<CommitId>,
}

/// The merge requests of one branch.
#[derive(Default)]
pub struct Found {
    pub open: Option<MergeRequest>,
    pub closed: Vec<ClosedPullRequest>,
    /// Whether other branches have been merged into it.
    pub has_taken_others: bool,
}

impl MergeRequest {
    pub fn path(&self) -> String {
        format!("projects/{}/merge_requests/{}", self.project_id, self.iid)
    }

    pub fn mergeability(&self) -> Mergeability {
        let is_pending = |status: &str| {
            matches!(status, "unchecked" | "checking" | "preparing") || status.ends_with("recheck")
        };
        let base = self
            .diff_refs
            .as_ref()
            .and_then(|refs| refs.base_sha.as_ref());
        match self.detailed_merge_status.as_str() {
            "conflict" => Mergeability::Conflicts,
            "need_rebase" => Mergeability::Behind,
            // One without commits "has conflicts" too.
            status if status == "commits_status" || base == Some(&self.sha) => Mergeability::Clean,
            status if is_pending(status) || is_pending(&self.merge_status) => Mergeability::Unknown,
            _ if self.has_conflicts => Mergeability::Conflicts,
            _ => Mergeability::Clean,
        }
    }

    /// One that is `locked` is being merged, and may yet fail to be.
    fn is_open(&self) -> bool {
        !matches!(self.state.as_str(), "merged" | "closed")
    }

    fn to_closed(&self) -> ClosedPullRequest {
        ClosedPullRequest {
            number: self.iid,
            head: self.sha.clone(),
            is_merged: self.state == "merged",
            closed_at: self.merged_at.or(self.closed_at),
        }
    }
}

impl Found {
    fn of(request: MergeRequest) -> Self {
        let mut found = Self::default();
        if request.is_open() {
            found.open = Some(request);
        } else {
            found.closed.push(request.to_closed());
        }
        found
    }
}

/// The number in `refs/merge-requests/N/head`.
pub fn number_in(reference: &str) -> Option<u64> {
    let rest = reference.strip_prefix("refs/merge-requests/")?;
    rest.split_once('/')?.0.parse().ok()
}

impl Api<'_> {
    pub fn merge_request(&self, project: &Project, number: u64) -> Result<Found, ForgeError> {
        let request = self.get(&format!("projects/{}/merge_requests/{number}", project.id))?;
        Ok(Found::of(request))
    }

    /// A merge request is listed in the project that it goes into: ours, or the one that ours is a
    /// fork of.
    pub fn merge_requests_from(
        &self,
        project: &Project,
        branch: &BranchName,
        shortfall: &mut Shortfall,
    ) -> Result<Found, ForgeError> {
        let own = project.has_merge_requests().then_some(project.id);
        let targets = || own.into_iter().chain(project.parent_id());
        let (source, branch) = (project.id, encoded_branch(branch));
        let list_in = |target: u64| {
            format!(
                "projects/{target}/merge_requests?source_branch={branch}&source_project_id={source}"
            )
        };
        // Old servers ignore the filter, and a stranger's fork may have a branch of the same name.
        let is_ours = |request: &MergeRequest| request.source_project_id == Some(source);
        let mut found = Found::default();
        for target in targets() {
            let path = format!("{}&state=opened", list_in(target));
            let mut open: Vec<MergeRequest> = self.list(&path, Part::PullRequest, shortfall)?;
            open.retain(is_ours);
            if open.len() > 1 {
                shortfall.add_older("The branch's older open merge requests");
            }
            if let Some(newest) = open.first() {
                return Ok(Found::of(self.get(&newest.path())?));
            }
        }
        for target in targets() {
            let (newest, _) = self.page::<MergeRequest>(&list_in(target), 1)?;
            for request in newest.into_iter().filter(is_ours) {
                if request.is_open() {
                    return Ok(Found::of(self.get(&request.path())?));
                }
                found.closed.push(request.to_closed());
            }
        }
        if let Some(own) = own.filter(|_| !found.closed.is_empty()) {
            let path = format!(
                "projects/{own}/merge_requests?target_branch={branch}&state=merged&per_page=1"
            );
            let taken = if_found(self.get::<Vec<MergeRequest>>(&path))?;
            found.has_taken_others = taken.is_some_and(|taken| !taken.is_empty());
        }
        Ok(found)
    }
}
