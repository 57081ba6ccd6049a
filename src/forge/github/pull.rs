//! A pull request, with its reviews and threads.

use serde::Deserialize;

use super::repository::Repository;
use super::response::{FullName, Oid, Page};
use crate::forge::model::{self, Mergeability};
use crate::ids::{BranchName, CommitId};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PullRequest {
    number: u64,
    url: String,
    /// It is kept when the branch is deleted.
    head_ref_oid: CommitId,
    state: String,
    mergeable: String,
    pub(super) head_repository: FullName,
    base_repository: FullName,
    base_ref: BaseRef,
    latest_opinionated_reviews: Page<Review>,
    all_reviews: Page<Review>,
    pub(super) review_threads: Page<Thread>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct BaseRef {
    name: Option<BranchName>,
    ref_update_rule: Protection,
    rules: Page<Rule>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Protection {
    required_status_check_contexts: Vec<Option<String>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Rule {
    parameters: Parameters,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Parameters {
    required_status_checks: Vec<Required>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Required {
    context: String,
}

impl PullRequest {
    fn is_merged(&self) -> bool {
        self.state == "MERGED"
    }

    pub fn is_open(&self) -> bool {
        !self.is_merged() && self.state != "CLOSED"
    }

    pub fn to_open(&self) -> model::PullRequest {
        let threads = self.review_threads.iter();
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
            change_requests: self.change_requests(),
            threads: threads.filter_map(Thread::to_model).collect(),
        }
    }

    pub fn to_closed(&self) -> model::ClosedPullRequest {
        model::ClosedPullRequest {
            number: self.number,
            head: self.head_ref_oid.clone(),
            is_merged: self.is_merged(),
        }
    }

    pub fn base_repository(&self) -> Option<&Repository> {
        self.base_repository.name_with_owner.as_ref()
    }

    pub fn base_branch(&self) -> Option<&BranchName> {
        self.base_ref.name.as_ref()
    }

    /// The checks that branch protection or a ruleset requires.
    pub fn required_checks(&self) -> impl Iterator<Item = &str> {
        let protection = &self.base_ref.ref_update_rule.required_status_check_contexts;
        let rules = self.base_ref.rules.iter();
        let by_rule = rules.flat_map(|rule| &rule.parameters.required_status_checks);
        let names = protection.iter().flatten();
        names
            .chain(by_rule.map(|required| &required.context))
            .map(String::as_str)
    }

    fn change_requests(&self) -> Vec<model::ChangeRequest> {
        let by_writers = &self.latest_opinionated_reviews;
        let mut requests = Vec::new();
        for review in by_writers.iter() {
            // This list was asked for with `writersOnly`, so only an explicit "no" overrules it.
            let can_push = review.author_can_push_to_repository.unwrap_or(true);
            requests.extend(review.to_change_request(can_push));
        }
        for review in self.all_reviews.iter() {
            if by_writers.iter().all(|seen| seen.id != review.id) {
                requests.extend(review.to_change_request(false));
            }
        }
        requests
    }

    pub(super) fn is_cut_short(&self) -> bool {
        let reviews = [&self.latest_opinionated_reviews, &self.all_reviews];
        self.review_threads.has_more()
            || self.review_threads.has_holes()
            || reviews
                .iter()
                .any(|page| page.has_more() || page.has_holes())
    }
}

/// Both fields are empty for a deleted account.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Author {
    #[serde(rename = "__typename")]
    kind: String,
    login: String,
}

impl Author {
    fn to_model(&self, can_push: bool, is_viewer: bool) -> model::Author {
        model::Author {
            login: Some(self.login.clone()).filter(|login| !login.is_empty()),
            is_bot: self.kind == "Bot",
            can_push,
            is_viewer,
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Review {
    id: String,
    url: String,
    author: Author,
    body: String,
    viewer_did_author: bool,
    state: String,
    commit: Oid,
    author_can_push_to_repository: Option<bool>,
}

impl Review {
    fn to_change_request(&self, can_push: bool) -> Option<model::ChangeRequest> {
        if self.state != "CHANGES_REQUESTED" {
            return None;
        }
        Some(model::ChangeRequest {
            review: model::Comment {
                id: self.id.clone(),
                url: self.url.clone(),
                author: self.author.to_model(can_push, self.viewer_did_author),
                body: self.body.clone(),
            },
            commit: self.commit.oid.clone(),
        })
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Thread {
    id: String,
    is_resolved: bool,
    is_outdated: bool,
    path: String,
    line: Option<u64>,
    original_line: Option<u64>,
    /// The first comment.
    head: Page<Comment>,
    /// The last few, which in a short thread include the first.
    tail: Page<Comment>,
}

impl Thread {
    /// `None` if its first comment is a draft or hidden.
    fn to_model(&self) -> Option<model::Thread> {
        let opening = self.head.iter().next()?.to_model()?;
        let replies = self.tail.iter().filter(|reply| reply.id != opening.id);
        Some(model::Thread {
            id: self.id.clone(),
            path: self.path.clone(),
            line: self.line.or(self.original_line),
            is_resolved: self.is_resolved,
            is_outdated: self.is_outdated,
            replies: replies.filter_map(Comment::to_model).collect(),
            opening,
        })
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Comment {
    id: String,
    url: String,
    author: Author,
    body: String,
    viewer_did_author: bool,
    state: String,
    is_minimized: bool,
    pull_request_review: Review,
}

impl Comment {
    /// `None` if it is a draft or hidden.
    fn to_model(&self) -> Option<model::Comment> {
        if self.state == "PENDING" || self.is_minimized {
            return None;
        }
        let review = &self.pull_request_review;
        let can_push = review.author_can_push_to_repository.unwrap_or(false);
        Some(model::Comment {
            id: self.id.clone(),
            url: self.url.clone(),
            author: self.author.to_model(can_push, self.viewer_did_author),
            body: self.body.clone(),
        })
    }
}
