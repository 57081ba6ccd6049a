//! The commit that GitHub is asked about, and what git adds to the question.

use std::collections::BTreeSet;
use std::time::Duration;

use super::activity::Activity;
use super::{GITHUB, UNPUSHED};
use crate::gate::assessment::Assessment;
use crate::gate::findings::Tree;
use crate::gate::findings::unpushed::{Line, Standings};
use crate::gate::forge;
use crate::repo::{self, Snapshot};
use crate::untrusted::{name, shell_word};

/// A branch, or a detached HEAD, whose remote may be on GitHub.
pub struct Candidate<'a> {
    tree: &'a Tree<'a>,
    activity: Activity<'a>,
    line: Line<'a>,
    urls: Vec<String>,
}

impl<'a> Candidate<'a> {
    /// HEAD, unless the session did its work on another branch and left it. Fails with the reason
    /// why there is nothing to ask.
    pub fn choose(tree: &'a Tree<'a>, activity: Activity<'a>) -> Result<Self, &'static str> {
        let Snapshot { status, config, .. } = tree.snapshot;
        let head = Line {
            branch: status.branch.as_deref(),
            tip: status.head.as_deref().ok_or("there is no commit")?,
        };
        let line = branch_left_behind(tree, activity, head).unwrap_or(head);
        let remote = config.push_remote(line.branch);
        let urls: Vec<_> = remote
            .into_iter()
            .flat_map(|remote| config.push_urls(remote))
            .collect();
        if !forge::applies(&urls) {
            return Err("there is no GitHub remote");
        }
        Ok(Self {
            tree,
            activity,
            line,
            urls,
        })
    }

    pub fn judge(
        &self,
        standings: &Standings,
        delivered: &BTreeSet<String>,
        assessment: &mut Assessment,
    ) -> Result<(), repo::Error> {
        let (tree, Line { branch, tip }) = (self.tree, self.line);
        let Snapshot {
            status,
            refs,
            config,
            ..
        } = tree.snapshot;
        let standing = standings.get(&branch.map(str::to_owned));
        let waits = tree.context.waits_for_ci
            && tree.settings.max_continuations > 0
            && assessment.findings.is_empty();
        let subject = forge::Subject {
            repo: tree.repo,
            urls: &self.urls,
            branch: branch.map(|branch| {
                config
                    .pull_ref(branch)
                    .unwrap_or_else(|| tree.name_on_remote(branch))
            }),
            head: tip,
            pushed: standing.is_some_and(|standing| standing.proved_pushed)
                || refs.tracking.values().any(|pushed| pushed == tip)
                || tree.repo.local_commits(&[tip], &[])?.is_empty(),
            provenance: &|| self.provenance(),
            delivered,
            wait: Duration::from_secs(tree.settings.ci_wait_seconds * u64::from(waits)),
        };
        let before = assessment.mark();
        let is_published = assessment.check(GITHUB, |assessment| {
            forge::examine(tree.context, tree.settings, &subject, assessment)
        });
        if let Some(left) = branch.filter(|_| branch != status.branch.as_deref()) {
            for finding in assessment.findings_since(before) {
                let way_back = format!("Go back to it first: git switch {}", shell_word(left));
                finding.summary = format!("On {}: {}", name(left), finding.summary);
                finding.detail = format!("{way_back}\n{}", finding.detail);
            }
        }
        let unpushed = standing.and_then(|standing| standing.finding.as_ref());
        if let Some(finding) = unpushed.filter(|_| is_published) {
            assessment.retract(UNPUSHED, finding);
        }
        Ok(())
    }

    fn provenance(&self) -> forge::Provenance {
        let (tree, Line { branch, tip }) = (self.tree, self.line);
        let is_on_default = || {
            tree.default_tips()
                .any(|default| tree.repo.is_ancestor(tip, default))
        };
        if tree.epoch.start.is_some()
            && !self.activity.has_worked_on(branch, tip)
            && is_on_default()
        {
            return forge::Provenance::Base;
        }
        let replaced = branch.and_then(|branch| self.activity.first_push(branch)?.replaced);
        let built_on = replaced.or_else(|| tree.epoch.baseline?.head.clone());
        forge::Provenance::Work { built_on }
    }
}

/// The branch that the session last worked on, if HEAD holds none of its work.
fn branch_left_behind<'a>(tree: &'a Tree, activity: Activity, head: Line) -> Option<Line<'a>> {
    tree.epoch.start?;
    let mut others = tree.other_lines();
    others.retain(|line| activity.has_worked_on(line.branch, line.tip));
    let last_visit = |line: &Line| {
        let mut moves = tree.snapshot.head_log.iter();
        moves.rposition(|entry| entry.commit == line.tip)
    };
    let latest = others.into_iter().max_by_key(last_visit)?;
    (!activity.has_worked_on(head.branch, head.tip)).then_some(latest)
}
