//! Putting the comments on lines together. The server has no threads, and marks none as outdated.

use std::collections::HashMap;

use crate::forge::model::{Checkout, Comment, Thread};
use crate::ids::CommitId;

pub struct LineComment {
    pub id: u64,
    pub comment: Comment,
    /// The review that it is part of, and whether that was of the commit in question.
    pub review: u64,
    pub is_on_head: bool,
    /// Only the first comment of a thread says so.
    pub is_resolved: bool,
    /// The commit that last changed its line.
    pub line_commit: CommitId,
    pub path: String,
    /// One of the two is 0.
    pub new_line: u64,
    pub old_line: u64,
    /// The diff, up to its line.
    pub hunk: String,
}

impl LineComment {
    fn place(&self) -> (&str, u64, u64) {
        (&self.path, self.new_line, self.old_line)
    }
}

pub fn threads(mut comments: Vec<LineComment>, checkout: &dyn Checkout) -> Vec<Thread> {
    comments.sort_unstable_by(|a, b| (a.place(), a.id).cmp(&(b.place(), b.id)));
    let mut files = HashMap::new();
    let mut threads = Vec::new();
    let places = comments.chunk_by(|a, b| a.place() == b.place());
    for (thread, is_resolved) in places.flat_map(threads_at) {
        let first = thread[0];
        let is_outdated = !is_resolved && !first.is_on_head && {
            let file = files
                .entry(&first.path)
                .or_insert_with(|| checkout.text_of(&first.path));
            file.as_ref()
                .is_some_and(|file| has_changed(&first.hunk, file))
        };
        threads.push(Thread {
            id: first.comment.id.clone(),
            path: Some(first.path.clone()),
            line: Some(first.new_line.max(first.old_line)).filter(|line| *line > 0),
            is_resolved,
            is_outdated,
            opening: first.comment.clone(),
            replies: thread[1..]
                .iter()
                .map(|reply| reply.comment.clone())
                .collect(),
        });
    }
    threads
}

/// The threads among the comments on one line, each with whether it is resolved.
fn threads_at(comments: &[LineComment]) -> Vec<(Vec<&LineComment>, bool)> {
    let mut threads: Vec<Vec<&LineComment>> = Vec::new();
    for comment in comments {
        if comment.comment.author.is_viewer && !threads.is_empty() {
            // The server shows them all as one, so the agent's answer is to them all.
            for thread in &mut threads {
                thread.push(comment);
            }
        } else if let Some(thread) = threads
            .last_mut()
            .filter(|thread| is_reply(comment, thread[0]))
        {
            thread.push(comment);
        } else {
            threads.push(vec![comment]);
        }
    }
    let resolved: Vec<&LineComment> = comments
        .iter()
        .filter(|comment| comment.is_resolved)
        .collect();
    let is_resolved = |thread: &[&LineComment]| {
        // A reply on the web joins the review that it answers.
        let shares_review = resolved
            .iter()
            .any(|resolved| resolved.review == thread[0].review);
        shares_review || thread.iter().any(|comment| comment.is_resolved)
    };
    let with_state = |thread: Vec<_>| {
        let is_resolved = is_resolved(&thread);
        (thread, is_resolved)
    };
    threads.into_iter().map(with_state).collect()
}

/// Whether `later` answers `first`, or only has the same place. Nothing that a reviewer says may be
/// lost in a thread that is over, or that is not listened to.
fn is_reply(later: &LineComment, first: &LineComment) -> bool {
    let opener = &first.comment.author;
    let is_new_round = later.review != first.review && later.line_commit != first.line_commit;
    let is_heard_there =
        opener.can_push == Some(true) || opener.login == later.comment.author.login;
    is_heard_there && !(first.is_resolved && is_new_round)
}

/// Whether `file` no longer is as `hunk` shows it: the lines up to the commented one are not there
/// any more, or the line whose removal was commented is back.
fn has_changed(hunk: &str, file: &str) -> bool {
    let diff: Vec<&str> = hunk.lines().collect();
    let Some(heading) = diff.iter().rposition(|line| line.starts_with("@@")) else {
        return false;
    };
    let diff = &diff[heading + 1..];
    let is_removal = diff.last().is_some_and(|line| line.starts_with('-'));
    let side = if is_removal { ['-', ' '] } else { ['+', ' '] };
    let shown: Vec<&str> = diff
        .iter()
        .filter_map(|line| line.strip_prefix(side))
        .collect();
    if shown.is_empty() {
        return false;
    }
    let lines: Vec<&str> = file.lines().collect();
    let is_there = lines.windows(shown.len()).any(|window| window == shown);
    is_there == is_removal
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_is_outdated_once_its_lines_have_changed() {
        let (added, removed) = ("@@ -1,2 +1,2 @@\n a\n-b\n+B", "@@ -1,2 +1,1 @@\n a\n-b");
        for (hunk, file, is_outdated) in [
            (added, "a\nB\n", false),
            (added, "new\r\na\r\nB\r\nmore\r\n", false),
            (added, "a\nb\n", true),
            (added, "a\nbetween\nB\n", true),
            (added, "", true),
            (removed, "a\nc\n", false),
            (removed, "a\nb\nc\n", true),
            ("", "a\n", false),
        ] {
            assert_eq!(has_changed(hunk, file), is_outdated, "{hunk:?} {file:?}");
        }
    }
}
