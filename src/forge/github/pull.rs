//! A pull request.

use jiff::Timestamp;
use serde::Deserialize;

use super::required::BaseRef;
use super::response::{FullName, Page};
use super::reviews::{CanPush, Discussion};
use crate::forge::model::{self, Dequeued, Mergeability};
use crate::forge::repository::Repository;
use crate::ids::{BranchName, CommitId};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PullRequest {
    pub(super) number: u64,
    url: String,
    /// It is kept when the branch is deleted.
    head_ref_oid: CommitId,
    state: String,
    is_draft: bool,
    pub(super) created_at: Timestamp,
    closed_at: Option<Timestamp>,
    mergeable: String,
    pub(super) head_repository: FullName,
    base_repository: FullName,
    pub(super) base_ref_name: Option<BranchName>,
    pub(super) base_ref: BaseRef,
    /// The last time that it entered or left a merge queue.
    timeline_items: Page<QueueEvent>,
    #[serde(flatten)]
    pub(super) discussion: Discussion,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct QueueEvent {
    #[serde(rename = "__typename")]
    kind: String,
    created_at: Timestamp,
    reason: String,
}

impl PullRequest {
    fn is_merged(&self) -> bool {
        self.state == "MERGED"
    }

    pub fn is_open(&self) -> bool {
        !self.is_merged() && self.state != "CLOSED"
    }

    /// Of the conversation it has what was said `since` then.
    pub fn to_open(&self, since: Timestamp, can_push: CanPush) -> model::PullRequest {
        model::PullRequest {
            number: self.number,
            url: self.url.clone(),
            head: self.head_ref_oid.clone(),
            base_branch: self.base_ref.name.clone(),
            mergeability: match self.mergeable.as_str() {
                "CONFLICTING" => Mergeability::Conflicts,
                "UNKNOWN" => Mergeability::Unknown,
                _ => Mergeability::Clean,
            },
            is_draft: self.is_draft,
            change_requests: self.discussion.change_requests(),
            threads: self.discussion.threads(),
            comments: self.discussion.comments(since, can_push),
            dequeued: self.dequeued(),
        }
    }

    pub fn to_closed(&self) -> model::ClosedPullRequest {
        model::ClosedPullRequest {
            number: self.number,
            head: self.head_ref_oid.clone(),
            is_merged: self.is_merged(),
            closed_at: self.closed_at,
        }
    }

    pub fn base_repository(&self) -> Option<&Repository> {
        self.base_repository.name_with_owner.as_ref()
    }

    pub fn base_branch(&self) -> Option<&BranchName> {
        self.base_ref.name.as_ref()
    }

    fn dequeued(&self) -> Option<Dequeued> {
        let last = self.timeline_items.iter().next_back()?;
        let cause = last.reason.to_lowercase().replace('_', " ");
        // The queue also lets go of a pull request in order to merge it.
        let is_merging = matches!(cause.as_str(), "merge" | "merged" | "already merged");
        (last.kind == "RemovedFromMergeQueueEvent" && !is_merging).then_some(Dequeued {
            at: last.created_at,
            cause,
        })
    }
}
