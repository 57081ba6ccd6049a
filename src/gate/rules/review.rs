//! What reviewers have asked for, in a verdict or in a thread.

use super::names::{listed, number_of};
use super::reviewers::{QUOTED_BYTES, is_trusted, login, quote};
use super::rule::{Judge, Remark, Rule};
use crate::forge::model::{Author, Comment, PullRequest, Thread};
use crate::gate::facts::model::ChangeFacts;
use crate::gate::report::Kind;
use crate::gate::settings::keys::Settings;
use crate::gate::settings::level::Level;
use crate::untrusted::safe::{SafeText, text};

pub const RULE: Rule = Rule {
    kind: Kind::Review,
    urgency: 80,
    level: Level::Watch,
    is_on: |settings| settings.review_feedback_block,
    judge: Judge::Forge(judge),
};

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
        if request.is_on(&change.status.head) {
            remarks.push(requested_changes(change, pull, &request.review));
        } else {
            stale_reviewers.push(login(author));
        }
    }
    for thread in &pull.threads {
        remarks.extend(open_thread(change, pull, thread, settings));
    }
    remarks.extend(unheard_apps(change, pull, settings));
    if !stale_reviewers.is_empty() {
        remarks.push(Remark::Note(text!(
            "{pull} is awaiting re-review by {names}, who requested changes on an older commit.",
            pull = number_of(change, pull.number),
            names = listed(change, stale_reviewers),
        )));
    }
    remarks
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
    if thread.is_resolved || !is_trusted(&opening.author, settings) {
        return None;
    }
    // A stranger can neither answer a thread nor open it again.
    let last_reply = thread.replies.iter().rfind(|Comment { author, .. }| {
        let opener = opening.author.login.as_deref();
        author.is_viewer
            || opener.is_some_and(|opener| author.is(opener))
            || is_trusted(author, settings)
    });
    // The lines that it was about have changed, which settles it until somebody objects.
    let is_new = |reply: &Comment| reply.created_at >= change.status.committed_at;
    if thread.is_outdated && !last_reply.is_some_and(is_new) {
        return None;
    }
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
    detail.push(text!(
        "Deal with it, then {reply}: {url}",
        reply = change.terms.how_to_reply,
        url
    ));

    let file = thread.path.as_ref();
    let file = file.map(|path| SafeText::foreign_name(&change.redactor, path));
    let place = match (file, thread.line) {
        (Some(file), Some(line)) => text!(" on {file}:{line}", file, line),
        (Some(file), None) => text!(" on {file}", file),
        (None, _) => text!("."),
    };
    let pull = number_of(change, pull.number);
    Some(Remark::Finding {
        summary: text!("{pull} has an open review thread{place}", pull, place),
        detail: SafeText::join(&detail, "\n"),
        once: Some(id),
    })
}

/// Review apps often have no right to push. People who use one should learn why it goes unheard.
fn unheard_apps(change: &ChangeFacts, pull: &PullRequest, settings: &Settings) -> Option<Remark> {
    let threads = pull.threads.iter().filter(|thread| {
        let is_answered = thread
            .replies
            .last()
            .is_some_and(|reply| reply.author.is_viewer);
        !thread.is_resolved && !thread.is_outdated && !is_answered
    });
    let requests = pull
        .change_requests
        .iter()
        .filter(|request| request.is_on(&change.status.head));
    let is_unheard =
        |author: &&Author| author.is_bot && !author.is_viewer && !is_trusted(author, settings);
    let of_threads: Vec<&Author> = threads
        .map(|thread| &thread.opening.author)
        .filter(is_unheard)
        .collect();
    let of_requests: Vec<&Author> = requests
        .map(|request| &request.review.author)
        .filter(is_unheard)
        .collect();
    let counts = [
        (of_threads.len(), "open thread"),
        (of_requests.len(), "change request"),
    ];
    let counts: Vec<SafeText> = counts
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, noun)| SafeText::count(count, noun))
        .collect();
    if counts.is_empty() {
        return None;
    }
    let as_listed = |app: &&Author| format!("{}[bot]", login(app).trim_end_matches("[bot]"));
    let apps: Vec<String> = of_threads
        .iter()
        .chain(&of_requests)
        .map(as_listed)
        .collect();
    Some(Remark::Note(text!(
        "{pull} has {counts} from apps that are not listened to. To pass their findings on, add them to `trusted_reviewers`: {names}",
        pull = number_of(change, pull.number),
        counts = SafeText::join(&counts, " and "),
        names = listed(change, apps.iter().map(String::as_str)),
    )))
}
