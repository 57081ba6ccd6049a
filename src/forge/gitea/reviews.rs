//! What has been said on a pull request: in reviews, on its lines, and in its conversation.

use jiff::Timestamp;
use serde::Deserialize;

use super::api::Api;
use super::people::{People, User};
use super::pulls::Pull;
use super::threads::{LineComment, threads};
use crate::forge::error::ForgeError;
use crate::forge::model::{ChangeRequest, Checkout, Comment, Part, PullRequest, Reviewed};
use crate::forge::rest::encoded;
use crate::forge::shortfall::Shortfall;
use crate::ids::CommitId;

/// The comments of each review take a request.
const MAX_REVIEWS_WITH_COMMENTS: usize = 200;

/// A review, or a comment of either kind.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Post {
    id: u64,
    user: User,
    body: String,
    html_url: String,
    #[serde(alias = "submitted_at")]
    created_at: Timestamp,
    commit_id: CommitId,
    // Of a review:
    state: String,
    official: bool,
    /// It is also set once its author has given another verdict.
    dismissed: bool,
    /// Whether the diff has changed since.
    stale: bool,
    comments_count: u64,
    // Of a comment on a line:
    path: String,
    position: u64,
    original_position: u64,
    diff_hunk: String,
    resolver: Option<User>,
}

pub struct Reader<'a> {
    pub api: &'a Api<'a>,
    pub people: &'a People,
    pub pull: &'a Pull,
    pub checkout: &'a dyn Checkout,
    pub head: &'a CommitId,
    pub committed_at: Timestamp,
}

impl Reader<'_> {
    /// What was read before an error stays in `model`.
    pub fn read_into(
        &self,
        model: &mut PullRequest,
        shortfall: &mut Shortfall,
    ) -> Result<(), ForgeError> {
        let path = format!("{}/reviews", self.pull.path());
        let mut reviews = self
            .api
            .list::<Vec<Post>>(&path, Part::PullRequest, shortfall)?;
        // Its author is shown a draft.
        reviews.retain(|review| review.state != "PENDING");
        for review in &reviews {
            // A request for a review is official too, and names whoever was asked.
            if review.official && matches!(&*review.state, "APPROVED" | "REQUEST_CHANGES") {
                self.people.note_official(&review.user);
            }
        }
        for review in &reviews {
            if review.state == "REQUEST_CHANGES" && !review.dismissed {
                model.change_requests.push(ChangeRequest {
                    review: self.comment("review", review)?,
                    reviewed: Reviewed::Commit(self.reviewed_by(review).clone()),
                });
            } else if review.state == "COMMENT" && self.is_news(review) {
                model.comments.push(self.comment("review", review)?);
            }
        }
        model.threads = threads(self.line_comments(&reviews, shortfall)?, self.checkout);

        let conversation = self
            .api
            .get::<Vec<Post>>(&conversation_path(self.pull, self.committed_at));
        let what = "The pull request's conversation";
        let conversation = shortfall.or_omission(Part::PullRequest, what, conversation)?;
        for post in conversation
            .iter()
            .flatten()
            .filter(|post| self.is_news(post))
        {
            model.comments.push(self.comment("comment", post)?);
        }
        Ok(())
    }

    /// An empty commit answers no review. `stale` says as much, but lags behind a push.
    fn reviewed_by<'a>(&'a self, review: &'a Post) -> &'a CommitId {
        let is_unanswered = !review.stale
            && review.commit_id != *self.head
            && self.checkout.has_same_files_as(&review.commit_id) == Some(true);
        if is_unanswered {
            self.head
        } else {
            &review.commit_id
        }
    }

    fn line_comments(
        &self,
        reviews: &[Post],
        shortfall: &mut Shortfall,
    ) -> Result<Vec<LineComment>, ForgeError> {
        let mut all = Vec::new();
        let commented = reviews.iter().filter(|review| review.comments_count > 0);
        for (index, review) in commented.enumerate() {
            if index == MAX_REVIEWS_WITH_COMMENTS {
                shortfall.add_long_list(Part::PullRequest, index);
                break;
            }
            let path = format!("{}/reviews/{}/comments", self.pull.path(), review.id);
            for post in self.api.get::<Vec<Post>>(&path)? {
                all.push(LineComment {
                    comment: self.comment("comment", &post)?,
                    id: post.id,
                    review: review.id,
                    is_on_head: review.commit_id == *self.head,
                    is_resolved: post.resolver.is_some(),
                    line_commit: post.commit_id,
                    path: post.path,
                    new_line: post.position,
                    old_line: post.original_position,
                    hunk: post.diff_hunk,
                });
            }
        }
        Ok(all)
    }

    fn is_news(&self, post: &Post) -> bool {
        post.created_at >= self.committed_at && !post.body.trim().is_empty()
    }

    /// Reviews and comments are numbered apart, so an id needs its `kind`.
    fn comment(&self, kind: &str, post: &Post) -> Result<Comment, ForgeError> {
        let Self { api, pull, .. } = self;
        Ok(Comment {
            id: format!("{kind}-{}", post.id),
            url: post.html_url.clone(),
            author: self
                .people
                .author(api, pull.repository(), &post.user, &pull.user)?,
            body: post.body.clone(),
            created_at: post.created_at,
        })
    }
}

/// This list has no pages, and needs the scope `read:issue`.
pub fn conversation_path(pull: &Pull, since: Timestamp) -> String {
    let (at, number, since) = (pull.repository(), pull.number, encoded(since.to_string()));
    format!("repos/{at}/issues/{number}/comments?since={since}")
}
