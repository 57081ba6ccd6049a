//! The session's commits that are on no remote.

use std::collections::{HashMap, HashSet};

use super::authorship::Owners;
use super::{Tree, count, push_advice};
use crate::gate::assessment::Assessment;
use crate::gate::baseline::Baseline;
use crate::gate::{Finding, Kind, forge};
use crate::repo::{self, Advertised};
use crate::untrusted;

const MOST_REMOTES_ASKED: usize = 3;

/// By branch, with `None` for a detached HEAD.
pub type Standings = HashMap<Option<String>, Standing>;

/// What became of a line.
#[derive(Default)]
pub struct Standing {
    /// A remote has it, though the remote-tracking branches do not show that.
    pub proved_pushed: bool,
    /// The finding that says that it is not pushed.
    pub finding: Option<Finding>,
}

/// A branch that the session visited, or a detached HEAD.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub branch: Option<&'a str>,
    pub tip: &'a str,
}

pub fn check(tree: &Tree, assessment: &mut Assessment) -> Result<Standings, repo::Error> {
    let mut search = Search {
        tree,
        remotes: HashMap::new(),
        reported: HashSet::new(),
    };
    let mut standings = Standings::new();
    for line in lines(tree) {
        let result = search.judge(line, assessment)?;
        if let Some(finding) = &result.finding {
            assessment.find(finding.clone());
        }
        standings.insert(line.branch.map(str::to_owned), result);
    }
    Ok(standings)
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
    .chain(tree.other_lines())
    .filter(is_open)
    .collect()
}

struct Search<'a> {
    tree: &'a Tree<'a>,
    /// Each remote's answer, or `None` if it could not be reached.
    remotes: HashMap<&'a str, Option<Advertised>>,
    reported: HashSet<String>,
}

impl<'a> Search<'a> {
    fn judge(
        &mut self,
        line: Line<'a>,
        assessment: &mut Assessment,
    ) -> Result<Standing, repo::Error> {
        let tree = self.tree;
        let Some(remote) = tree.snapshot.config.push_remote(line.branch) else {
            return Ok(Standing::default());
        };
        let checkout = forge::actions_checkout(&tree.context.env);
        let test_merge: Vec<&str> = checkout
            .iter()
            .map(|checkout| checkout.commit.as_str())
            .collect();
        let mut owners = Owners::of(
            tree,
            line,
            &tree.repo.local_commits(&[line.tip], &test_merge)?,
        )?;
        if owners.session.is_subset(&self.reported) && owners.rebased.is_empty() {
            return Ok(Standing::default());
        }
        let left = self.on_no_remote(line, remote, test_merge, assessment)?;
        owners.retain(&left);
        if (owners.session.is_empty() && owners.rebased.is_empty())
            || self.has_landed(line, remote)?
        {
            return Ok(Standing {
                proved_pushed: left.is_empty(),
                finding: None,
            });
        }
        self.reported.extend(owners.session.iter().cloned());
        let Some(fact) = left_to_the_agent(line, &owners, assessment) else {
            return Ok(Standing::default());
        };
        let advertised = self.remotes.get(remote).and_then(Option::as_ref);
        let advice = push_advice::for_line(
            tree,
            line,
            remote,
            advertised,
            checkout.and_then(|checkout| checkout.branch),
        );
        let finding = Finding::new(Kind::Unpushed, fact + &advice.next).with_detail(advice.detail);
        Ok(Standing {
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
        let older = self
            .tree
            .epoch
            .baseline
            .map(Baseline::commits)
            .unwrap_or_default();
        for target in self
            .tree
            .default_tips()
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

/// What is not pushed, if pushing it is the agent's business. Otherwise a person is called for.
fn left_to_the_agent(line: Line, owners: &Owners, assessment: &mut Assessment) -> Option<String> {
    let place = line
        .branch
        .map_or("a detached HEAD".to_owned(), untrusted::name);
    let commits = owners.session.len();
    let verb = if commits == 1 { "is" } else { "are" };
    let fact = format!("{} on {place} {verb} not pushed", count(commits, "commit"));
    assessment.needs_human(match (commits, owners.private.len()) {
        (0, _) => format!(
            "{place} was rebased and is not pushed. A push would replace commits that the remote has."
        ),
        (_, 0) => return Some(fact),
        (_, earlier) => format!(
            "{fact}, and a push would also publish {} from before the session.",
            count(earlier, "commit")
        ),
    });
    None
}
