//! The one query, its further pages, and the query for the base branch.

use serde::Deserialize;
use serde_json::{Value, json};

use super::checks::{Check, Commit};
use super::client::Client;
use super::pull::PullRequest;
use super::repository::Repository;
use super::response::{Oid, Page, Problem};
use super::terms::TERMS;
use crate::forge::error::ForgeError;
use crate::forge::model::{Base, Gap, Issue, Part};
use crate::ids::{BranchName, CommitId};

const GATE: &str = concat!(
    include_str!("queries/gate.graphql"),
    include_str!("queries/checks.graphql")
);
const BASE: &str = concat!(
    include_str!("queries/base.graphql"),
    include_str!("queries/checks.graphql")
);

/// Of 100 checks or threads each.
const MAX_PAGES: usize = 20;

/// What is asked about.
#[derive(Clone, Copy, Debug)]
pub struct Question<'a> {
    pub head: &'a CommitId,
    /// Its name on GitHub.
    pub branch: Option<&'a BranchName>,
    /// The pull request, where the checkout names one and no branch.
    pub number: Option<u64>,
    /// Also the issues that are assigned to the token's owner.
    pub issues: bool,
    /// Also the verdicts of reviewers who cannot push.
    pub all_reviews: bool,
}

/// What GitHub knows about a commit and its branch at one moment.
#[derive(Debug)]
pub struct Snapshot {
    /// By its present name, which differs from the remote's after a rename.
    pub repository: Repository,
    pub default_branch: Option<BranchName>,
    /// The commit that the branch is at, if the branch exists.
    pub tip: Option<CommitId>,
    pub pull: Option<PullRequest>,
    /// This branch's merged and closed pull requests.
    pub closed_pulls: Vec<PullRequest>,
    pub checks: Vec<Check>,
    /// The token cannot read check runs, so whole workflow runs stand in for them.
    pub workflows_only: bool,
    pub issues: Vec<Issue>,
    /// What is missing from the above, and why.
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct FoundIssue {
    number: u64,
    title: String,
    url: String,
}

impl FoundIssue {
    fn to_model(&self) -> Issue {
        Issue {
            number: self.number,
            title: self.title.clone(),
            url: self.url.clone(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Data {
    repository: Node,
    search: Page<FoundIssue>,
}

/// A repository, with the fields of either query.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Node {
    name_with_owner: Option<Repository>,
    default_branch_ref: Ref<Oid>,
    done: Page<PullRequest>,
    object: Commit,
    parent: Option<Box<Node>>,
    #[serde(rename = "ref")]
    branch: Option<Ref<Oid>>,
    pull_request: Option<PullRequest>,
    tip: Ref<Commit>,
    start: Commit,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Ref<T> {
    name: Option<BranchName>,
    target: T,
    associated_pull_requests: Page<PullRequest>,
}

impl Node {
    fn pull(&mut self) -> Option<&mut PullRequest> {
        let by_branch = self.branch.as_mut();
        let by_branch = by_branch.and_then(|branch| branch.associated_pull_requests.first_mut());
        self.pull_request.as_mut().or(by_branch)
    }

    /// Anyone can open a pull request from our branch into a fork of their own, and bots that keep
    /// forks up to date do. Its reviewers are strangers, and its conflicts are not ours. Gives a
    /// problem if it may hide one that is ours.
    fn drop_foreign_pull(&mut self, branch: Option<&BranchName>) -> Option<Problem> {
        let pulls = &mut self.branch.as_mut()?.associated_pull_requests;
        let base = pulls.iter().next()?.base_repository()?;
        let parent = self.parent.as_ref();
        let parent = parent.and_then(|parent| parent.name_with_owner.as_ref());
        let is_default = self.default_branch_ref.name.as_ref() == branch;
        let is_ours = base.is(self.name_with_owner.as_ref()?)
            // A fork's topic branch may be offered to another fork.
            || parent.is_some_and(|parent| base.is(parent) || !is_default);
        if is_ours {
            return None;
        }
        let dropped = std::mem::take(pulls);
        if dropped.total_count <= 1 || is_default {
            return None;
        }
        Some(Problem {
            message: "the branch's newest pull request is into somebody's fork".to_owned(),
            path: vec!["ref".into()],
            ..Problem::default()
        })
    }

    /// The variables that ask for the next page of each list that has one.
    fn cursors(&mut self) -> Vec<(&'static str, String)> {
        let own = self.object.contexts().cursor().map(str::to_owned);
        let parent = self.parent.as_mut();
        let parent = parent.and_then(|node| node.object.contexts().cursor().map(str::to_owned));
        let threads = self.pull().and_then(|pull| pull.review_threads.cursor());
        let threads = threads.map(str::to_owned);
        [("checks", own), ("upChecks", parent), ("threads", threads)]
            .into_iter()
            .filter_map(|(variable, cursor)| Some((variable, cursor?)))
            .collect()
    }

    fn extend(&mut self, next: &mut Self) {
        self.object.contexts().extend(next.object.contexts());
        if let Some((parent, next)) = self.parent.as_mut().zip(next.parent.as_mut()) {
            parent.extend(next);
        }
        if let Some((pull, next)) = self.pull().zip(next.pull()) {
            pull.review_threads.extend(&mut next.review_threads);
        }
    }
}

impl Question<'_> {
    fn variables(&self, at: &Repository) -> Value {
        // No branch can have this name.
        let branch = self.branch.map_or("HEAD", BranchName::as_str);
        let mut variables = json!({
            "owner": at.owner, "name": at.name, "sha": self.head,
            "branch": branch, "ref": format!("refs/heads/{branch}"),
        });
        if self.issues {
            variables["issues"] = true.into();
            variables["issueQuery"] = format!("repo:{at} is:issue is:open assignee:@me").into();
        }
        if let Some(number) = self.number {
            variables["byNumber"] = true.into();
            variables["number"] = number.into();
        }
        if self.all_reviews {
            variables["allReviews"] = true.into();
        }
        variables
    }
}

impl Client<'_> {
    /// Fails only if the first request does. What a later one leaves out becomes a gap.
    pub fn snapshot(&self, question: &Question) -> Result<Snapshot, ForgeError> {
        let (mut data, problems) = self.all_pages(&self.access.repository, question)?;
        let mut snapshot = Snapshot::new(&mut data, &self.access.repository);
        let mut node = data.repository;
        let own = snapshot.repository.clone();
        self.add_checks(&mut snapshot, &own, &mut node.object, question.head);
        let parent = node.parent.and_then(|mut parent| {
            let name = parent.name_with_owner?;
            self.add_checks(&mut snapshot, &name, &mut parent.object, question.head);
            Some(name)
        });
        snapshot.add_problems(&problems);
        let base = snapshot
            .pull
            .as_ref()
            .and_then(PullRequest::base_repository);
        let is_unasked = |base: &&Repository| !parent.iter().chain([&own]).any(|at| at.is(base));
        if let Some(third) = base.filter(is_unasked).cloned() {
            self.add_checks_of(&mut snapshot, &third, question.head);
        }
        Ok(snapshot)
    }

    pub fn base_checks(&self, base: &Base) -> Result<Vec<Check>, ForgeError> {
        let at = Repository::parse(base.project)
            .ok_or_else(|| ForgeError::Malformed("the base has no repository".to_owned()))?;
        let variables = json!({
            "owner": at.owner, "name": at.name,
            "ref": base.branch.to_ref(), "sha": base.start.unwrap_or(base.head),
        });
        let (Data { repository, .. }, _) = self.query(BASE, &variables)?;
        if repository.tip.target.oid != *base.head {
            Ok(repository.tip.target.checks(&at))
        } else if base.start.is_some() {
            Ok(repository.start.checks(&at))
        } else {
            Ok(Vec::new())
        }
    }

    fn all_pages(
        &self,
        at: &Repository,
        asked: &Question,
    ) -> Result<(Data, Vec<Problem>), ForgeError> {
        let (mut data, mut problems) = self.query::<Data>(GATE, &asked.variables(at))?;
        problems.extend(data.repository.drop_foreign_pull(asked.branch));
        for _ in 1..MAX_PAGES {
            let cursors = data.repository.cursors();
            if cursors.is_empty() {
                break;
            }
            let mut variables = asked.variables(at);
            for (variable, cursor) in cursors {
                variables[variable] = cursor.into();
            }
            let Ok((mut next, more)) = self.query::<Data>(GATE, &variables) else {
                break;
            };
            data.repository.extend(&mut next.repository);
            problems.extend(more);
        }
        Ok((data, problems))
    }

    fn add_checks(
        &self,
        snapshot: &mut Snapshot,
        at: &Repository,
        commit: &mut Commit,
        sha: &CommitId,
    ) {
        snapshot.checks.extend(commit.checks(at));
        if commit.contexts().has_more() {
            snapshot.add_gap(Part::Checks, "the list of checks is cut short");
        }
        if !commit.contexts().has_holes() {
            return;
        }
        match self.workflow_runs(at, sha) {
            Ok(runs) if !runs.is_empty() => {
                snapshot.workflows_only = true;
                snapshot.checks.extend(runs);
            }
            _ => snapshot.add_gap(Part::Checks, "the token cannot read some of the checks"),
        }
    }

    /// A pull request from one fork into another has its checks in neither's parent.
    fn add_checks_of(&self, snapshot: &mut Snapshot, at: &Repository, sha: &CommitId) {
        let question = Question {
            head: sha,
            branch: None,
            number: None,
            issues: false,
            all_reviews: false,
        };
        match self.all_pages(at, &question) {
            Ok((mut data, problems)) => {
                self.add_checks(snapshot, at, &mut data.repository.object, sha);
                snapshot.add_problems(&problems);
            }
            Err(error) => snapshot.add_gap(Part::Checks, &error.message(TERMS.name)),
        }
    }
}

impl Snapshot {
    /// Everything but the checks.
    fn new(data: &mut Data, asked: &Repository) -> Self {
        let pull = data.repository.pull().map(std::mem::take);
        let node = &data.repository;
        let repository = node.name_with_owner.as_ref().unwrap_or(asked);
        // These lists go by the branch's name alone, which a stranger's fork may share.
        let is_ours = |pull: &&PullRequest| {
            let from = pull.head_repository.name_with_owner.as_ref();
            from.is_some_and(|from| from.is(repository))
        };
        let upstream = node.parent.iter().flat_map(|parent| parent.done.iter());
        let closed = node.done.iter().chain(upstream).filter(is_ours).cloned();
        let mut snapshot = Self {
            repository: repository.clone(),
            default_branch: node.default_branch_ref.name.clone(),
            tip: node.branch.as_ref().map(|branch| branch.target.oid.clone()),
            pull: None,
            closed_pulls: closed.collect(),
            checks: Vec::new(),
            workflows_only: false,
            issues: data.search.iter().map(FoundIssue::to_model).collect(),
            gaps: Vec::new(),
        };
        if pull.as_ref().is_some_and(PullRequest::is_cut_short) {
            snapshot.add_gap(Part::PullRequest, "the list of reviews is cut short");
        }
        match pull {
            Some(pull) if !pull.is_open() => snapshot.closed_pulls.push(pull),
            open => snapshot.pull = open,
        }
        snapshot
    }

    fn has_gap(&self, part: Part) -> bool {
        self.gaps.iter().any(|gap| gap.part == part)
    }

    /// The first cause for each part is enough.
    fn add_gap(&mut self, part: Part, cause: &str) {
        if !self.has_gap(part) {
            self.gaps.push(Gap {
                part,
                cause: cause.to_owned(),
            });
        }
    }

    fn add_problems(&mut self, problems: &[Problem]) {
        for problem in problems {
            let is_under = |fields: &[&str]| fields.iter().any(|field| problem.is_under(field));
            if self.workflows_only && problem.kind == "FORBIDDEN" && is_under(&["object"]) {
                // The workflow runs stand in for the checks that the token may not read.
                continue;
            }
            let parts: &[Part] = if is_under(&["object", "refUpdateRule", "rules"]) {
                &[Part::Checks]
            } else if is_under(&["search"]) {
                &[Part::Issues]
            } else if is_under(&["ref", "pullRequest", "done"]) {
                &[Part::PullRequest]
            } else {
                &[Part::Checks, Part::PullRequest, Part::Issues]
            };
            let cause = ForgeError::Refused(problem.message.clone()).message(TERMS.name);
            for part in parts {
                self.add_gap(*part, &cause);
            }
        }
    }
}
