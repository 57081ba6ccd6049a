//! What reviewers have asked for. Only the words of people who can push, or who are listed in
//! `trusted_reviewers`, are ever passed on.

use super::names::{listed, shown};
use crate::gate::assessment::Assessment;
use crate::gate::{Finding, Kind};
use crate::github::{Author, Comment, PullRequest, Review, Thread};
use crate::untrusted::{Keep, Redactor};

/// How much is quoted from one review or thread.
const QUOTED_BYTES: usize = 640;

pub struct Reviews<'a> {
    pub pull: &'a PullRequest,
    pub head: &'a str,
    pub trusted: &'a [String],
    pub redactor: &'a Redactor,
}

impl Reviews<'_> {
    pub fn judge(&self, assessment: &mut Assessment) {
        let requests = self.pull.reviews().filter_map(|(review, can_push)| {
            (review.requests_changes() && (can_push || self.is_listed(&review.author)))
                .then_some(review)
        });
        let (fresh, stale): (Vec<_>, Vec<_>) = requests.partition(|review| review.is_of(self.head));
        let threads = self
            .pull
            .threads()
            .filter_map(|thread| self.open_thread(thread));
        for finding in fresh
            .into_iter()
            .map(|review| self.request(review))
            .chain(threads)
        {
            assessment.find(finding);
        }
        if !stale.is_empty() {
            let names = listed(
                self.redactor,
                stale.iter().map(|review| login(&review.author)),
            );
            let number = self.pull.number;
            assessment.note(format!("PR #{number} is awaiting re-review by {names}, who requested changes on an older commit."));
        }
    }

    fn is_listed(&self, author: &Author) -> bool {
        self.trusted.iter().any(|listed| author.is(listed))
    }

    fn request(&self, review: &Review) -> Finding {
        let summary = format!("PR #{} has changes requested.", self.pull.number);
        let link = if review.url.is_empty() {
            &self.pull.url
        } else {
            &review.url
        };
        let detail = [
            self.quote("Review", &review.author, &review.body, QUOTED_BYTES),
            self.redactor.line(link, 160),
        ];
        Finding::new(Kind::Review, summary)
            .with_detail(detail.join("\n").trim_end())
            .once(&review.id)
    }

    fn open_thread(&self, thread: &Thread) -> Option<Finding> {
        let is_trusted =
            |comment: &Comment| comment.author_can_push() || self.is_listed(&comment.author);
        let opening = thread
            .opening()
            .filter(|comment| comment.is_visible() && is_trusted(comment))?;
        // A stranger can neither answer a thread nor open it again.
        let counts = |reply: &&Comment| {
            let is_opener = reply.author.is(&opening.author.login);
            reply.is_visible() && (reply.viewer_did_author || is_opener || is_trusted(reply))
        };
        let reply = thread.replies().rfind(counts);
        if thread.is_resolved
            || thread.is_outdated
            || reply.is_some_and(|reply| reply.viewer_did_author)
        {
            return None;
        }
        let line = thread
            .line()
            .map(|line| format!(":{line}"))
            .unwrap_or_default();
        let place = shown(self.redactor, &thread.path);
        let summary = format!(
            "PR #{} has an open review thread on {place}{line}",
            self.pull.number
        );
        let room = if reply.is_some() {
            QUOTED_BYTES / 2
        } else {
            QUOTED_BYTES
        };
        let mut detail = vec![self.quote("Comment", &opening.author, &opening.body, room)];
        detail
            .extend(reply.map(|reply| self.quote("Last reply", &reply.author, &reply.body, room)));
        detail.push(format!(
            "Deal with it, then reply there: {}",
            self.redactor.line(&opening.url, 160)
        ));
        // A reviewer's new reply is new feedback.
        let id = reply.map_or_else(
            || thread.id.clone(),
            |reply| format!("{}/{}", thread.id, reply.id),
        );
        Some(
            Finding::new(Kind::Review, summary)
                .with_detail(detail.join("\n"))
                .once(id),
        )
    }

    fn quote(&self, what: &str, author: &Author, body: &str, max_bytes: usize) -> String {
        let label = format!("{what} by {}", shown(self.redactor, login(author)));
        if body.trim().is_empty() {
            format!("{label}, without a message.")
        } else {
            self.redactor.quote(&label, body, Keep::Start, max_bytes)
        }
    }
}

/// GitHub's name for a deleted account is `ghost`.
fn login(author: &Author) -> &str {
    if author.login.is_empty() {
        "ghost"
    } else {
        &author.login
    }
}
