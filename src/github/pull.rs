//! A pull request, with its reviews and threads.

use serde::Deserialize;

use super::answer::{FullName, Oid, Page};
use super::remote::Repository;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    /// It lags for a moment after a push, and is kept when the branch is deleted.
    pub head_ref_oid: String,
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
    name: Option<String>,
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
    pub fn is_merged(&self) -> bool {
        self.state == "MERGED"
    }

    pub fn is_open(&self) -> bool {
        !self.is_merged() && self.state != "CLOSED"
    }

    /// `None` while GitHub is working it out.
    pub fn conflicts(&self) -> Option<bool> {
        (self.mergeable != "UNKNOWN").then(|| self.mergeable == "CONFLICTING")
    }

    pub fn base_repository(&self) -> Option<&Repository> {
        self.base_repository.name_with_owner.as_ref()
    }

    pub fn base_branch(&self) -> Option<&str> {
        self.base_ref.name.as_deref()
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

    /// Each reviewer's latest verdict, and whether that reviewer can push.
    pub fn reviews(&self) -> impl Iterator<Item = (&Review, bool)> {
        let writers = &self.latest_opinionated_reviews;
        let is_new = |review: &&Review| writers.iter().all(|seen| seen.id != review.id);
        let others = self.all_reviews.iter().filter(is_new);
        writers
            .iter()
            .map(|review| (review, review.author_can_push_to_repository != Some(false)))
            .chain(others.map(|review| (review, false)))
    }

    pub fn threads(&self) -> impl Iterator<Item = &Thread> {
        self.review_threads.iter()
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
pub struct Author {
    #[serde(rename = "__typename")]
    kind: String,
    pub login: String,
}

impl Author {
    /// Whether `listed` names this author. `name[bot]` names only an app, never a user `name`.
    pub fn is(&self, listed: &str) -> bool {
        let listed = listed.trim_start_matches('@');
        let login = self.login.trim_end_matches("[bot]");
        let matches = match listed.strip_suffix("[bot]") {
            Some(app) => self.kind == "Bot" && app.eq_ignore_ascii_case(login),
            None => listed.eq_ignore_ascii_case(login),
        };
        matches && !login.is_empty()
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Review {
    pub id: String,
    pub url: String,
    pub author: Author,
    pub body: String,
    state: String,
    commit: Oid,
    author_can_push_to_repository: Option<bool>,
}

impl Review {
    pub fn requests_changes(&self) -> bool {
        self.state == "CHANGES_REQUESTED"
    }

    pub fn is_of(&self, sha: &str) -> bool {
        self.commit.oid == sha
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Thread {
    pub id: String,
    pub is_resolved: bool,
    pub is_outdated: bool,
    pub path: String,
    line: Option<u64>,
    original_line: Option<u64>,
    head: Page<Comment>,
    tail: Page<Comment>,
}

impl Thread {
    /// `None` for a comment on a whole file.
    pub fn line(&self) -> Option<u64> {
        self.line.or(self.original_line)
    }

    pub fn opening(&self) -> Option<&Comment> {
        self.head.iter().next()
    }

    /// The last few replies, oldest first.
    pub fn replies(&self) -> impl DoubleEndedIterator<Item = &Comment> {
        let opening = self.opening().map(|comment| &comment.id);
        self.tail
            .iter()
            .filter(move |comment| Some(&comment.id) != opening)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Comment {
    pub id: String,
    pub url: String,
    pub author: Author,
    pub body: String,
    /// Whether the token's owner wrote it.
    pub viewer_did_author: bool,
    state: String,
    is_minimized: bool,
    pull_request_review: Review,
}

impl Comment {
    /// Neither a draft nor hidden.
    pub fn is_visible(&self) -> bool {
        self.state != "PENDING" && !self.is_minimized
    }

    pub fn author_can_push(&self) -> bool {
        self.pull_request_review.author_can_push_to_repository == Some(true)
    }
}
