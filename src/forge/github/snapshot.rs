//! The one query, its further pages, and the query for the base branch.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::checks::Check;
use super::client::Client;
use super::problems::Stakes;
use super::pull::PullRequest;
use super::question::{GATE, Question};
use super::response::{Oid, Page, Problem};
use super::rollup::Commit;
use super::terms::TERMS;
use crate::forge::error::ForgeError;
use crate::forge::model::{Base, Issue, Part};
use crate::forge::repository::Repository;
use crate::forge::shortfall::Shortfall;
use crate::ids::{BranchName, CommitId};

const BASE: &str = concat!(
    include_str!("queries/base.graphql"),
    include_str!("queries/checks.graphql")
);

/// Of 100 checks, 100 suites and 50 threads each.
const MAX_PAGES: usize = 20;

/// What GitHub knows about a commit and its branch at one moment.
#[derive(Debug)]
pub struct Snapshot {
    /// By its present name, which differs from the remote's after a rename.
    pub repository: Repository,
    pub committed_at: Timestamp,
    pub default_branch: Option<BranchName>,
    pub has_taken_pulls: bool,
    /// The commit that the branch is at, if the branch exists.
    pub tip: Option<CommitId>,
    pub pull: Option<PullRequest>,
    /// This branch's merged and closed pull requests.
    pub closed_pulls: Vec<PullRequest>,
    pub checks: Vec<Check>,
    /// The token cannot read check runs, so whole workflow runs stand in for them.
    pub workflows_only: bool,
    pub issues: Vec<Issue>,
    pub shortfall: Shortfall,
    /// Whether a run has not passed, and the token may not see what run it is.
    hides_open_run: bool,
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
    taken: Page<PullRequest>,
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
        let mut cursors = Vec::new();
        let mut add = |variable, cursor: Option<&str>| {
            cursors.extend(cursor.map(|cursor| (variable, cursor.to_owned())));
        };
        add("checks", self.object.contexts().cursor());
        add("suites", self.object.check_suites.cursor());
        if let Some(parent) = &mut self.parent {
            add("upChecks", parent.object.contexts().cursor());
            add("upSuites", parent.object.check_suites.cursor());
        }
        if let Some(pull) = self.pull() {
            add("threads", pull.discussion.review_threads.cursor());
        }
        cursors
    }

    fn extend(&mut self, next: &mut Self) {
        self.object.contexts().extend(next.object.contexts());
        self.object
            .check_suites
            .extend(&mut next.object.check_suites);
        if let Some((parent, next)) = self.parent.as_mut().zip(next.parent.as_mut()) {
            parent.extend(next);
        }
        if let Some((pull, next)) = self.pull().zip(next.pull()) {
            let threads = &mut pull.discussion.review_threads;
            threads.extend(&mut next.discussion.review_threads);
        }
    }
}

impl Client<'_> {
    /// Fails only if the first request does. What a later one leaves out becomes a gap.
    pub fn snapshot(&self, question: &Question) -> Result<Snapshot, ForgeError> {
        let (mut data, problems) = self.all_pages(&self.access.repository, question)?;
        let mut snapshot = Snapshot::new(&mut data, &self.access.repository, question);
        let mut node = data.repository;
        let own = snapshot.repository.clone();
        self.add_checks(&mut snapshot, &own, &mut node.object, question.head);
        let parent = node.parent.and_then(|mut parent| {
            let name = parent.name_with_owner?;
            self.add_checks(&mut snapshot, &name, &mut parent.object, question.head);
            Some(name)
        });
        let base = snapshot.base_repository().clone();
        let goes_to_parent = parent.is_some_and(|parent| parent.is(&base));
        snapshot.add_problems(&problems, goes_to_parent);
        if !goes_to_parent && !own.is(&base) {
            self.add_checks_of(&mut snapshot, &base, question.head);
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
        snapshot.hides_open_run |= commit.hides_open_run();
        if commit.contexts().has_more() || commit.check_suites.has_more() {
            snapshot.add_gap(Part::Checks, "the list of checks is cut short");
        }
        if !commit.contexts().has_holes() {
            return;
        }
        match self.workflow_runs(at, sha) {
            Ok(runs) if !runs.is_empty() => {
                snapshot.workflows_only = true;
                let is_listed = |check: &Check| check.is_whole_run() && check.repository == *at;
                snapshot.checks.retain(|check| !is_listed(check));
                snapshot.checks.extend(runs);
            }
            _ => snapshot.add_gap(Part::Checks, "the token cannot read some of the checks"),
        }
    }

    /// A pull request from one fork into another has its checks in neither's parent.
    fn add_checks_of(&self, snapshot: &mut Snapshot, at: &Repository, sha: &CommitId) {
        let question = Question {
            head: sha,
            committed_at: None,
            branch: None,
            number: None,
            issues: false,
            all_reviews: false,
        };
        match self.all_pages(at, &question) {
            Ok((mut data, problems)) => {
                self.add_checks(snapshot, at, &mut data.repository.object, sha);
                snapshot.add_problems(&problems, false);
            }
            Err(error) => snapshot.add_gap(Part::Checks, &error.message(TERMS.name)),
        }
    }
}

impl Snapshot {
    /// Everything but the checks.
    fn new(data: &mut Data, asked: &Repository, question: &Question) -> Self {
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
        let committed_at = question.committed_at.or(node.object.committed_date);
        let mut taken = node
            .taken
            .iter()
            .filter(|pull| pull.base_ref_name.is_some());
        let mut snapshot = Self {
            repository: repository.clone(),
            committed_at: committed_at.unwrap_or_default(),
            default_branch: node.default_branch_ref.name.clone(),
            has_taken_pulls: taken.any(|pull| pull.base_ref_name.as_ref() == question.branch),
            tip: node.branch.as_ref().map(|branch| branch.target.oid.clone()),
            pull: None,
            closed_pulls: closed.collect(),
            checks: Vec::new(),
            workflows_only: false,
            issues: data.search.iter().map(FoundIssue::to_model).collect(),
            shortfall: Shortfall::new(TERMS.name),
            hides_open_run: false,
        };
        let mut discussions = pull.iter().map(|pull| &pull.discussion);
        if discussions.any(|all| all.is_cut_short(snapshot.committed_at, question.all_reviews)) {
            snapshot.add_gap(Part::PullRequest, "the list of reviews is cut short");
        }
        let mut pulls = node
            .branch
            .iter()
            .map(|branch| &branch.associated_pull_requests);
        if pulls.any(|pulls| pulls.total_count > 1) {
            snapshot
                .shortfall
                .add_older("The branch's older open pull requests");
        }
        match pull {
            Some(pull) if !pull.is_open() => snapshot.closed_pulls.push(pull),
            open => snapshot.pull = open,
        }
        snapshot
    }

    /// Where the pull request is, or would be.
    pub fn base_repository(&self) -> &Repository {
        let pull = self.pull.as_ref();
        pull.and_then(PullRequest::base_repository)
            .unwrap_or(&self.repository)
    }

    fn add_gap(&mut self, part: Part, cause: &str) {
        self.shortfall.add_gap(part, cause);
    }

    fn add_problems(&mut self, problems: &[Problem], goes_to_parent: bool) {
        let stakes = Stakes {
            workflows_only: self.workflows_only,
            goes_to_parent,
            hides_open_run: self.hides_open_run,
        };
        for problem in problems {
            self.shortfall.add(problem, stakes);
        }
    }
}
