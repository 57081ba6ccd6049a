//! Putting the comments on lines together. The server has no threads, and marks none as outdated.

use std::collections::{BTreeMap, HashMap};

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

pub fn threads(mut comments: Vec<LineComment>, checkout: &dyn Checkout) -> Vec<Thread> {
    comments.sort_by_key(|comment| comment.id);
    let mut by_place: BTreeMap<_, Vec<Vec<&LineComment>>> = BTreeMap::new();
    for comment in &comments {
        let place = (&comment.path, comment.new_line, comment.old_line);
        let there = by_place.entry(place).or_default();
        match there.last_mut() {
            Some(thread) if is_reply(comment, thread[0]) => thread.push(comment),
            _ => there.push(vec![comment]),
        }
    }
    let mut files = HashMap::new();
    let mut threads = Vec::new();
    for thread in by_place.values().flatten() {
        let first = thread[0];
        let is_resolved = thread.iter().any(|comment| comment.is_resolved);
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

/// Whether `later` answers `first`, or only has the same place. Nothing that a maintainer says may
/// be lost in a thread that is not listened to.
fn is_reply(later: &LineComment, first: &LineComment) -> bool {
    let author = &later.comment.author;
    if author.is_viewer || author.can_push != Some(true) {
        return true;
    }
    let is_new_round = later.review != first.review && later.line_commit != first.line_commit;
    first.comment.author.can_push == Some(true) && !(first.is_resolved && is_new_round)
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
