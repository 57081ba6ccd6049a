//! The commit, the branch and the pull request that a query comes down to.

use jiff::Timestamp;

use super::model::{Query, TestMerge};
use crate::ids::{BranchName, CommitId};

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub head: &'a CommitId,
    /// `None` if `head` is not the commit that is checked out, so that the forge has to say.
    pub committed_at: Option<Timestamp>,
    pub branch: Option<&'a BranchName>,
    /// The pull request, where there is no branch to find it by.
    pub number: Option<u64>,
}

impl<'a> Subject<'a> {
    /// `number` is that of the pull request that the branch tracks, and `merge` is what the job that
    /// we are part of has checked out.
    pub fn new(query: &Query<'a>, number: Option<u64>, merge: Option<&'a TestMerge>) -> Self {
        let mut subject = Self {
            head: query.head,
            committed_at: Some(query.committed_at),
            branch: query.branch,
            number,
        };
        if let Some(merge) = merge {
            // It is the pull request's own head that has the checks and the reviews.
            if merge.commit == *query.head
                && let Some(merged) = merge.head.as_ref().filter(|merged| *merged != query.head)
            {
                subject.head = merged;
                subject.committed_at = None;
            }
            subject.branch = subject.branch.or(merge.branch.as_ref());
            if subject.branch.is_none() {
                subject.number = merge.number;
            }
        }
        // The local name of a checked-out pull request is no branch on the forge.
        if subject.number.is_some() {
            subject.branch = None;
        }
        subject
    }
}
