//! What maintainers have said since the last commit, outside any thread and without a verdict.
//!
//! Nothing marks such a comment as dealt with, and it may be a mere "LGTM". So it is a finding until
//! the agent has been given it and has stopped again, and a note after that.

use super::names::{listed, number_of};
use super::review;
use super::reviewers::{QUOTED_BYTES, is_listed, login, quote};
use super::rule::{Judge, Remark, Rule};
use super::visible::visible;
use crate::forge::model::Comment;
use crate::gate::facts::model::ChangeFacts;
use crate::gate::settings::keys::Settings;
use crate::untrusted::safe::{SafeText, text};

pub const RULE: Rule = Rule {
    judge: Judge::Forge(judge),
    ..review::RULE
};

fn judge(change: &ChangeFacts, settings: &Settings) -> Vec<Remark> {
    let Some(open) = &change.status.pull_request else {
        return Vec::new();
    };
    let pull = number_of(change, open.number);
    let (mut remarks, mut heard, mut unconfirmed) = (Vec::new(), Vec::new(), Vec::new());
    for comment in &open.comments {
        let author = &comment.author;
        let is_old = comment.created_at < change.status.committed_at;
        if is_old || author.is_viewer {
            continue;
        }
        // Apps that can push comment on every commit, with previews and reports.
        let is_maintainer = author.can_push == Some(true) && !author.is_bot;
        if !is_maintainer && !is_listed(author, settings) {
            unconfirmed.extend(author.can_push.is_none().then(|| login(author)));
        } else if change.heard.contains(&comment.id) {
            heard.push(login(author));
        } else if !visible(&comment.body).is_empty() {
            remarks.push(new_comment(change, &pull, comment));
        }
    }
    if !heard.is_empty() {
        remarks.push(Remark::Note(text!(
            "{pull} has {comments} since the last commit, which the agent has been given, by {names}.",
            pull,
            comments = SafeText::count(heard.len(), "comment"),
            names = listed(change, heard),
        )));
    }
    if !unconfirmed.is_empty() {
        remarks.push(Remark::Note(text!(
            "{pull} has new comments that were not passed on, since the token may not see whether their authors can push. To listen to them, add them to `trusted_reviewers`: {names}",
            pull,
            names = listed(change, unconfirmed),
        )));
    }
    remarks
}

fn new_comment(change: &ChangeFacts, pull: &SafeText, comment: &Comment) -> Remark {
    let url = SafeText::redacted_line(&change.redactor, &comment.url, 160);
    let detail = [
        quote(change, "Comment", comment, QUOTED_BYTES),
        text!("If it asks for nothing, there is nothing to do: {url}", url),
    ];
    let author = SafeText::foreign_name(&change.redactor, login(&comment.author));
    Remark::Finding {
        summary: text!("{pull} has a new comment by {author}.", pull, author),
        detail: SafeText::join(&detail, "\n"),
        once: Some(comment.id.clone()),
    }
}
