//! Completing a forge's answer with what git, the settings and further requests add to it.

use std::collections::{BTreeSet, HashMap};

use super::diagnosis::{awaits_permission, diagnose};
use super::model::{ChangeFacts, Diagnosis};
use super::subject::{Provenance, Subject};
use super::work_tree::WorkTree;
use super::{activity, sightings, stray};
use crate::forge::Forge;
use crate::forge::model::{
    Base, ChangeStatus, CheckState, CiCheck, ClosedPullRequest, Gap, Part, Silence,
};
use crate::gate::settings::keys::Scope;
use crate::untrusted::safe::SafeText;

/// How many of the session's earlier pushes are searched for CI, at a query each.
const MAX_EARLIER_PUSHES: usize = 5;

pub struct Completion<'a> {
    pub tree: &'a WorkTree<'a>,
    pub subject: &'a Subject<'a>,
    pub forge: &'a dyn Forge,
    pub git_says_pushed: bool,
    /// See [`ChangeFacts::heard`].
    pub heard: &'a BTreeSet<String>,
}

impl Completion<'_> {
    /// A failure that `earlier`, from the last poll, has explained is not asked about again.
    pub fn complete(&self, mut status: ChangeStatus, earlier: Option<ChangeFacts>) -> ChangeFacts {
        let settings = self.tree.settings;
        let has_earlier_checks = self.adopt_earlier_checks(&mut status);
        if let Some(pull) = &mut status.pull_request {
            pull.comments.sort_by_key(|comment| comment.created_at);
        }
        sightings::date_requests(&mut status, &self.tree.context.env);
        let ci = &mut status.ci;
        let is_ignored = |check: &mut CiCheck| settings.ignores_check(&check.name);
        let ignored_checks = ci.checks.extract_if(.., is_ignored).collect();
        ci.missing_required
            .retain(|name| !settings.ignores_check(name));
        for check in ci
            .checks
            .iter_mut()
            .filter(|check| awaits_permission(check))
        {
            check.state = CheckState::AwaitsHuman;
        }
        // A test merge is on no branch, but the commit that it merges is.
        let is_test_merge = status.head != *self.subject.tip.commit;
        let mut change = ChangeFacts {
            terms: self.forge.terms(),
            redactor: self.forge.redactor().clone(),
            closed: self.closed_pull_request(&status),
            stray: None,
            git_says_pushed: self.git_says_pushed || is_test_merge,
            diagnoses: HashMap::new(),
            ignored_checks,
            has_earlier_checks,
            heard: self.heard.clone(),
            status,
        };
        if let Some(earlier) = earlier {
            change.diagnoses = earlier.diagnoses;
        }
        if change.is_subject_to_ci() {
            change.stray = stray::find(self.tree, self.subject, &change.status);
        }
        if change.is_subject_to_ci() && settings.ci_check_block {
            self.diagnose_new_failures(&mut change);
        }
        change
    }

    fn diagnose_new_failures(&self, change: &mut ChangeFacts) {
        let checks = change.status.ci.checks.iter();
        let new_failures: Vec<&CiCheck> = checks
            .filter(|check| check.state == CheckState::Failed)
            .filter(|check| !change.diagnoses.contains_key(check))
            .collect();
        if self.tree.context.asks_forge_once {
            for check in new_failures {
                let unexplained = Diagnosis::Fixable(SafeText::default());
                change.diagnoses.insert(check.clone(), unexplained);
            }
        } else if !new_failures.is_empty() {
            let on_base = self.base_checks(&change.status);
            change
                .diagnoses
                .extend(diagnose(&new_failures, &on_base, self.forge));
        }
    }

    /// A push that changes no file that CI cares for must not hide how CI ended on the one before.
    /// Adds the checks of the session's last push that had any, and returns whether there was one.
    fn adopt_earlier_checks(&self, status: &mut ChangeStatus) -> bool {
        let (Some(local), Some(branch)) = (self.subject.tip.branch, &status.branch) else {
            return false;
        };
        if status.ci.silence != Some(Silence::FilteredOut)
            || status.ci.cannot_start.is_some()
            || !self.tree.settings.ci_check_block
        {
            return false;
        }
        let pushed = activity::pushed_commits(self.tree, local);
        let earlier = pushed.iter().rev().filter(|commit| **commit != status.head);
        for commit in earlier.take(MAX_EARLIER_PUSHES) {
            let base = Base {
                project: &status.project,
                branch,
                head: &status.head,
                start: Some(commit),
            };
            match self.forge.base_checks(&base) {
                Ok(checks) if !checks.iter().any(|check| check.is_native) => {}
                Ok(checks) => {
                    status
                        .ci
                        .checks
                        .extend(checks.into_iter().filter(|check| check.is_native));
                    return true;
                }
                Err(error) => {
                    status.gaps.push(Gap {
                        part: Part::Checks,
                        cause: error.message(self.forge.terms().name),
                        may_pass: error.is_transient(),
                    });
                    return false;
                }
            }
        }
        false
    }

    /// The one that holds HEAD, and of several a merged one. An open pull request outranks them all.
    fn closed_pull_request(&self, status: &ChangeStatus) -> Option<ClosedPullRequest> {
        if status.pull_request.is_some() {
            return None;
        }
        let closed = status.closed_pull_requests.iter();
        closed
            .filter(|pull| self.tree.repo.is_ancestor(&status.head, &pull.head))
            .max_by_key(|pull| pull.is_merged)
            .cloned()
    }

    /// The checks that could excuse a failure. If they cannot be had, nothing is excused.
    fn base_checks(&self, status: &ChangeStatus) -> Vec<CiCheck> {
        if self.tree.settings.scope == Scope::Repository {
            return Vec::new();
        }
        let Provenance::Work { built_on } = self.subject.provenance(self.tree) else {
            return status.ci.checks.clone();
        };
        let Some(target) = &status.target else {
            return Vec::new();
        };
        let base = Base {
            project: &target.project,
            branch: &target.branch,
            head: &status.head,
            start: built_on.as_ref(),
        };
        self.forge.base_checks(&base).unwrap_or_default()
    }
}
