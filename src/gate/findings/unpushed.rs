//! The session's commits that are on no remote.

use std::collections::{HashMap, HashSet};

use super::{Tree, count, push_advice};
use crate::gate::assessment::Assessment;
use crate::gate::baseline::Baseline;
use crate::gate::{Finding, Kind, forge};
use crate::repo::{self, Advertised, Commit};
use crate::untrusted;

const MOST_REMOTES_ASKED: usize = 3;

/// What became of HEAD.
#[derive(Default)]
pub struct Head {
    /// A remote has it, though the remote-tracking branches do not show that.
    pub proved_pushed: bool,
    /// The finding that says that it is not pushed.
    pub finding: Option<Finding>,
}

/// A branch that the session visited, or a detached HEAD.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub branch: Option<&'a str>,
    pub tip: &'a str,
}

pub fn check(tree: &Tree, assessment: &mut Assessment) -> Result<Head, repo::Error> {
    let mut search = Search {
        tree,
        remotes: HashMap::new(),
        reported: HashSet::new(),
    };
    let mut head = Head::default();
    for line in lines(tree) {
        let result = search.judge(line, assessment)?;
        if let Some(finding) = &result.finding {
            assessment.find(finding.clone());
        }
        if line.branch == tree.snapshot.status.branch.as_deref() {
            head = result;
        }
    }
    Ok(head)
}

/// HEAD first. Lines that have not moved, or that local refs show to be pushed, are left out.
fn lines<'a>(tree: &'a Tree) -> Vec<Line<'a>> {
    let (status, refs) = (&tree.snapshot.status, &tree.snapshot.refs);
    let current = status.branch.as_deref();
    let head = tree
        .trail
        .displaced_from
        .as_deref()
        .or(status.head.as_deref());
    let mut others: Vec<&String> = tree
        .trail
        .branches
        .iter()
        .filter(|name| Some(name.as_str()) != current)
        .collect();
    if !others.is_empty() {
        let taken = tree.repo.location().branches_in_use_elsewhere();
        others.retain(|name| !taken.contains(name));
    }
    let others = others.into_iter().filter_map(|name| {
        Some(Line {
            branch: Some(name),
            tip: refs.branches.get(name)?,
        })
    });
    let is_open = |line: &Line| {
        !refs.tracking.values().any(|tip| tip == line.tip)
            && tree
                .epoch
                .baseline
                .is_none_or(|baseline| !baseline.commits().contains(&line.tip))
    };
    head.map(|tip| Line {
        branch: current,
        tip,
    })
    .into_iter()
    .chain(others)
    .filter(is_open)
    .collect()
}

struct Search<'a> {
    tree: &'a Tree<'a>,
    /// Each remote's answer, or `None` if it could not be reached.
    remotes: HashMap<&'a str, Option<Advertised>>,
    reported: HashSet<String>,
}

/// A line's local commits, by id.
#[derive(Default)]
struct Owners {
    session: HashSet<String>,
    /// Those that the person had not pushed, and rebased copies of them.
    private: HashSet<String>,
}

impl<'a> Search<'a> {
    fn judge(&mut self, line: Line<'a>, assessment: &mut Assessment) -> Result<Head, repo::Error> {
        let tree = self.tree;
        let Some(remote) = tree.snapshot.config.push_remote(line.branch) else {
            return Ok(Head::default());
        };
        let checkout = forge::actions_checkout(&tree.context.env);
        let test_merge: Vec<&str> = checkout
            .iter()
            .map(|checkout| checkout.commit.as_str())
            .collect();
        let mut owners = sort_out(
            tree,
            line,
            &tree.repo.local_commits(&[line.tip], &test_merge)?,
        )?;
        if owners.session.is_subset(&self.reported) {
            return Ok(Head::default());
        }
        let left = self.on_no_remote(line, remote, test_merge, assessment)?;
        owners.session.retain(|id| left.contains(id));
        owners.private.retain(|id| left.contains(id));
        if owners.session.is_empty() || self.has_landed(line, remote)? {
            return Ok(Head {
                proved_pushed: left.is_empty(),
                finding: None,
            });
        }
        self.reported.extend(owners.session.iter().cloned());
        let place = line
            .branch
            .map_or("a detached HEAD".to_owned(), untrusted::name);
        let verb = if owners.session.len() == 1 {
            "is"
        } else {
            "are"
        };
        let fact = format!(
            "{} on {place} {verb} not pushed",
            count(owners.session.len(), "commit")
        );
        if !owners.private.is_empty() {
            let earlier = count(owners.private.len(), "commit");
            assessment.needs_human(format!(
                "{fact}, and a push would also publish {earlier} from before the session."
            ));
            return Ok(Head::default());
        }
        let advertised = self.remotes.get(remote).and_then(Option::as_ref);
        let advice = push_advice::for_line(
            tree,
            line,
            remote,
            advertised,
            checkout.and_then(|checkout| checkout.branch),
        );
        let finding = Finding::new(Kind::Unpushed, fact + &advice.next).with_detail(advice.detail);
        Ok(Head {
            proved_pushed: false,
            finding: Some(finding),
        })
    }

    /// The line's commits that no remote admits to having, starting with the one it is pushed to.
    fn on_no_remote(
        &mut self,
        line: Line,
        push_remote: &'a str,
        test_merge: Vec<&str>,
        assessment: &mut Assessment,
    ) -> Result<HashSet<String>, repo::Error> {
        let (repo, config) = (self.tree.repo, &self.tree.snapshot.config);
        let others = config
            .remotes()
            .into_iter()
            .filter(|name| *name != push_remote);
        let mut known: Vec<String> = test_merge.into_iter().map(str::to_owned).collect();
        let left_after = |known: &[String]| {
            let stops: Vec<&str> = known.iter().map(String::as_str).collect();
            Ok(repo
                .local_commits(&[line.tip], &stops)?
                .into_iter()
                .map(|commit| commit.id)
                .collect::<HashSet<_>>())
        };
        for remote in [push_remote]
            .into_iter()
            .chain(others)
            .take(MOST_REMOTES_ASKED)
        {
            let address = config.push_address(remote);
            let Some(advertised) = self.ask(remote, &address, assessment) else {
                continue;
            };
            known.extend(advertised.refs.values().cloned());
            if left_after(&known)?.is_empty() {
                return Ok(HashSet::new());
            }
            // An older server cannot negotiate, and then its refs are all that there is to go by.
            known.extend(
                repo.shared_with_remote(&address, line.tip)
                    .unwrap_or_default(),
            );
        }
        left_after(&known)
    }

    fn ask(
        &mut self,
        remote: &'a str,
        address: &str,
        assessment: &mut Assessment,
    ) -> Option<&Advertised> {
        let ask = || {
            let failed = |error| {
                assessment.note(format!("Local refs decided what is pushed, since {error}"));
            };
            self.tree.repo.ask_remote(address).map_err(failed).ok()
        };
        self.remotes.entry(remote).or_insert_with(ask).as_ref()
    }

    /// Whether the line's changes were squashed or rebased onto a default branch, or onto HEAD.
    fn has_landed(&self, line: Line, push_remote: &str) -> Result<bool, repo::Error> {
        let (status, refs) = (&self.tree.snapshot.status, &self.tree.snapshot.refs);
        if line.branch.is_some() && line.branch == refs.default_branch(push_remote) {
            return Ok(false);
        }
        let remotes = self.tree.snapshot.config.remotes();
        let defaults = remotes
            .iter()
            .filter_map(|remote| refs.tracking_tip(remote, refs.default_branch(remote)?));
        let older = self
            .tree
            .epoch
            .baseline
            .map(Baseline::commits)
            .unwrap_or_default();
        for target in defaults
            .chain(status.head.as_deref())
            .filter(|target| *target != line.tip)
        {
            if self
                .tree
                .repo
                .is_merged_by_patch(line.tip, target, &older)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn sort_out(tree: &Tree, line: Line, local: &[Commit]) -> Result<Owners, repo::Error> {
    let (repo, epoch, trail) = (tree.repo, tree.epoch, &tree.trail);
    let is_recent =
        |commit: &Commit, seconds| epoch.includes(seconds, || repo.commit_written(&commit.id));
    let is_pulls_merge =
        |commit: &Commit| commit.parents.len() > 1 && trail.pulled.contains(&commit.id);
    let ids = |is_picked: &dyn Fn(&Commit) -> bool| {
        local
            .iter()
            .filter(|commit| is_picked(commit) && !is_pulls_merge(commit))
            .map(|commit| commit.id.clone())
            .collect()
    };
    let Some(baseline) = epoch.baseline.filter(|_| !local.is_empty()) else {
        // A rebase keeps the author's date, so by that a copy is as old as its original.
        let is_new = |commit: &Commit| is_recent(commit, commit.authored_seconds);
        return Ok(Owners {
            session: ids(&is_new),
            private: ids(&|commit| !is_new(commit)),
        });
    };
    let private = repo.local_commits(&baseline.commits(), &[])?;
    let former_tip = line
        .branch
        .and_then(|branch| baseline.tips.get(branch))
        .map(String::as_str);
    let rewritten = repo.commits(former_tip.as_slice(), &[line.tip])?;
    let [private, rewritten] = [&private, &rewritten]
        .map(|commits| commits.iter().map(Commit::identity).collect::<HashSet<_>>());
    let is_private = |commit: &Commit| private.contains(&commit.identity());
    let is_sessions = |commit: &Commit| {
        (trail.made.contains(&commit.id) || is_recent(commit, commit.committed_seconds))
            && !is_private(commit)
            && !rewritten.contains(&commit.identity())
    };
    Ok(Owners {
        session: ids(&is_sessions),
        private: ids(&is_private),
    })
}
