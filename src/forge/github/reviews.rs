//! What has been said on a pull request: in reviews, in threads, and in its conversation.

use jiff::Timestamp;
use serde::Deserialize;

use super::response::{Oid, Page};
use crate::forge::model;

/// Finds out whether the person with this login and this `authorAssociation` can push.
pub type CanPush<'a> = &'a dyn Fn(&str, &str) -> Option<bool>;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Discussion {
    /// Each writer's last verdict.
    latest_opinionated_reviews: Page<Post>,
    /// Everybody's last verdict.
    all_reviews: Page<Post>,
    /// The last reviews of any kind. Each reply in a thread makes one.
    reviews: Page<Post>,
    /// The end of the conversation.
    comments: Page<Post>,
    pub review_threads: Page<Thread>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Thread {
    id: String,
    is_resolved: bool,
    is_outdated: bool,
    path: String,
    line: Option<u64>,
    original_line: Option<u64>,
    /// The first comment.
    head: Page<Post>,
    /// The last few, which in a short thread include the first.
    tail: Page<Post>,
}

/// A review, or a comment of either kind.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Post {
    id: String,
    url: String,
    author: Author,
    author_association: String,
    viewer_did_author: bool,
    body: String,
    state: String,
    is_minimized: bool,
    created_at: Timestamp,
    /// A review and its comments may have been drafts for long.
    #[serde(alias = "submittedAt")]
    published_at: Option<Timestamp>,
    commit: Oid,
    author_can_push_to_repository: Option<bool>,
    pull_request_review: Option<Box<Post>>,
}

/// Both fields are empty for a deleted account.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
struct Author {
    #[serde(rename = "__typename")]
    kind: String,
    login: String,
}

impl Discussion {
    pub fn review_count(&self) -> usize {
        self.reviews.total_count
    }

    pub fn change_requests(&self) -> Vec<model::ChangeRequest> {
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

    pub fn threads(&self) -> Vec<model::Thread> {
        let threads = self.review_threads.iter();
        threads.filter_map(Thread::to_model).collect()
    }

    /// The conversation and the reviews without a verdict, `since` then.
    pub fn comments(&self, since: Timestamp, can_push: CanPush) -> Vec<model::Comment> {
        let is_wanted =
            |post: &&Post| post.is_shown() && post.time() >= since && !post.body.trim().is_empty();
        let mut comments = Vec::new();
        for review in self.reviews.iter().filter(is_wanted) {
            if review.state == "COMMENTED" {
                comments.push(review.to_comment(Some(review.is_by_writer())));
            }
        }
        for comment in self.comments.iter().filter(is_wanted) {
            comments.push(comment.to_comment(self.can_author_push(comment, can_push)));
        }
        comments
    }

    /// Whether something that could count is not here. The verdicts of those who cannot push count
    /// only if the question `wants_all`.
    pub fn is_cut_short(&self, since: Timestamp, wants_all: bool) -> bool {
        let is_partial = |verdicts: &Page<Post>| verdicts.has_more() || verdicts.has_holes();
        let starts_too_late = |posts: &Page<Post>| {
            let first = posts.iter().next();
            posts.has_earlier() && first.is_some_and(|post| post.time() >= since)
        };
        self.review_threads.has_more()
            || self.review_threads.has_holes()
            || is_partial(&self.latest_opinionated_reviews)
            || (wants_all && is_partial(&self.all_reviews))
            || starts_too_late(&self.reviews)
            || starts_too_late(&self.comments)
    }

    /// A comment in the conversation does not say, but a review by the same author does.
    fn can_author_push(&self, comment: &Post, can_push: CanPush) -> Option<bool> {
        let author = &comment.author;
        if author.kind != "User" || comment.viewer_did_author {
            return Some(false);
        }
        let mut reviews = self.reviews.iter().chain(self.all_reviews.iter());
        match reviews.find(|review| review.author == *author) {
            Some(review) => Some(review.is_by_writer()),
            None => can_push(&author.login, &comment.author_association),
        }
    }
}

impl Thread {
    /// `None` if its first comment is a draft or hidden.
    fn to_model(&self) -> Option<model::Thread> {
        let to_model = |comment: &Post| {
            let review = comment.pull_request_review.as_deref();
            let can_push = review.is_some_and(Post::is_by_writer);
            comment
                .is_shown()
                .then(|| comment.to_comment(Some(can_push)))
        };
        let opening = to_model(self.head.iter().next()?)?;
        let replies = self.tail.iter().filter(|reply| reply.id != opening.id);
        Some(model::Thread {
            id: self.id.clone(),
            path: Some(self.path.clone()),
            line: self.line.or(self.original_line),
            is_resolved: self.is_resolved,
            is_outdated: self.is_outdated,
            replies: replies.filter_map(to_model).collect(),
            opening,
        })
    }
}

impl Post {
    fn is_shown(&self) -> bool {
        self.state != "PENDING" && !self.is_minimized
    }

    fn is_by_writer(&self) -> bool {
        self.author_can_push_to_repository == Some(true)
    }

    fn time(&self) -> Timestamp {
        self.published_at.unwrap_or(self.created_at)
    }

    fn to_comment(&self, can_push: Option<bool>) -> model::Comment {
        model::Comment {
            id: self.id.clone(),
            url: self.url.clone(),
            author: model::Author {
                login: Some(self.author.login.clone()).filter(|login| !login.is_empty()),
                is_bot: self.author.kind == "Bot",
                can_push,
                is_viewer: self.viewer_did_author,
            },
            body: self.body.clone(),
            created_at: self.time(),
        }
    }

    fn to_change_request(&self, can_push: bool) -> Option<model::ChangeRequest> {
        (self.state == "CHANGES_REQUESTED").then(|| model::ChangeRequest {
            review: self.to_comment(Some(can_push)),
            reviewed: model::Reviewed::Commit(self.commit.oid.clone()),
        })
    }
}
