//! What reviewers have asked for. Only the words of people who can push, or who are listed in
//! `trusted_reviewers`, are ever passed on.

use super::names::{listed, number_of};
use super::rule::{Judge, Remark, Rule};
use crate::forge::model::{Author, Comment, PullRequest, Thread};
use crate::gate::facts::model::ChangeFacts;
use crate::gate::report::Kind;
use crate::gate::settings::keys::Settings;
use crate::gate::settings::level::Level;
use crate::untrusted::Keep;
use crate::untrusted::safe::{SafeText, text};

pub const RULE: Rule = Rule {
    kind: Kind::Review,
    urgency: 80,
    level: Level::Watch,
    is_on: |settings| settings.review_feedback_block,
    judge: Judge::Forge(judge),
};

/// How much is quoted from one review or thread.
const QUOTED_BYTES: usize = 640;

fn judge(change: &ChangeFacts, settings: &Settings) -> Vec<Remark> {
    let Some(pull) = &change.status.pull_request else {
        return Vec::new();
    };
    let mut remarks = Vec::new();
    let mut stale_reviewers = Vec::new();
    for request in &pull.change_requests {
        let author = &request.review.author;
        if !is_trusted(author, settings) {
            continue;
        }
        if request.commit == change.status.head {
            remarks.push(requested_changes(change, pull, &request.review));
        } else {
            stale_reviewers.push(login(author));
        }
    }
    for thread in &pull.threads {
        remarks.extend(open_thread(change, pull, thread, settings));
    }
    if !stale_reviewers.is_empty() {
        remarks.push(Remark::Note(text!(
            "{pull} is awaiting re-review by {names}, who requested changes on an older commit.",
            pull = number_of(change, pull.number),
            names = listed(change, stale_reviewers),
        )));
    }
    remarks
}

fn is_trusted(author: &Author, settings: &Settings) -> bool {
    author.can_push
        || settings
            .trusted_reviewers
            .iter()
            .any(|listed| author.is(listed))
}

fn requested_changes(change: &ChangeFacts, pull: &PullRequest, review: &Comment) -> Remark {
    let url = if review.url.is_empty() {
        &pull.url
    } else {
        &review.url
    };
    let detail = [
        quote(change, "Review", review, QUOTED_BYTES),
        SafeText::redacted_line(&change.redactor, url, 160),
    ];
    Remark::Finding {
        summary: text!(
            "{pull} has changes requested.",
            pull = number_of(change, pull.number)
        ),
        detail: SafeText::join(&detail, "\n"),
        once: Some(review.id.clone()),
    }
}

fn open_thread(
    change: &ChangeFacts,
    pull: &PullRequest,
    thread: &Thread,
    settings: &Settings,
) -> Option<Remark> {
    let opening = &thread.opening;
    if thread.is_resolved || thread.is_outdated || !is_trusted(&opening.author, settings) {
        return None;
    }
    // A stranger can neither answer a thread nor open it again.
    let last_reply = thread.replies.iter().rfind(|Comment { author, .. }| {
        let opener = opening.author.login.as_deref();
        author.is_viewer
            || opener.is_some_and(|opener| author.is(opener))
            || is_trusted(author, settings)
    });
    let (mut detail, id) = match last_reply {
        Some(reply) if reply.author.is_viewer => return None,
        Some(reply) => {
            let quoted = vec![
                quote(change, "Comment", opening, QUOTED_BYTES / 2),
                quote(change, "Last reply", reply, QUOTED_BYTES / 2),
            ];
            // A reviewer's new reply is new feedback, so it gets an id of its own.
            (quoted, format!("{}/{}", thread.id, reply.id))
        }
        None => {
            let quoted = vec![quote(change, "Comment", opening, QUOTED_BYTES)];
            (quoted, thread.id.clone())
        }
    };
    let url = SafeText::redacted_line(&change.redactor, &opening.url, 160);
    detail.push(text!("Deal with it, then reply there: {url}", url));

    let mut location = SafeText::foreign_name(&change.redactor, &thread.path);
    if let Some(line) = thread.line {
        location = text!("{location}:{line}", location, line);
    }
    let pull = number_of(change, pull.number);
    Some(Remark::Finding {
        summary: text!(
            "{pull} has an open review thread on {location}",
            pull,
            location
        ),
        detail: SafeText::join(&detail, "\n"),
        once: Some(id),
    })
}

fn quote(
    change: &ChangeFacts,
    what: &'static str,
    comment: &Comment,
    max_bytes: usize,
) -> SafeText {
    let author = SafeText::foreign_name(&change.redactor, login(&comment.author));
    let label = text!("{what} by {author}", what, author);
    if comment.body.trim().is_empty() {
        text!("{label}, without a message.", label)
    } else {
        SafeText::quote(
            &change.redactor,
            &label,
            &comment.body,
            Keep::Start,
            max_bytes,
        )
    }
}

/// Forges show a deleted account as `ghost`.
fn login(author: &Author) -> &str {
    author.login.as_deref().unwrap_or("ghost")
}
