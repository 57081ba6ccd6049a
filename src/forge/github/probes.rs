//! Looking for news with conditional requests, which cost nothing when they answer 304.
//!
//! A list is compared with the last query's answer, and not with its own earlier self. So a change
//! before the first probe is seen, and one that settles nothing costs no query.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::checks::{Check, Source, state_of};
use super::client::Client;
use super::snapshot::Snapshot;
use crate::forge::error::ForgeError;
use crate::forge::model::{Awaited, CheckState, CiCheck, Pending, Probe, Quota};
use crate::forge::repository::Repository;
use crate::ids::CommitId;

/// Probes stop at this many requests left. What a hundred agents spend between two of their probes
/// and the evidence for their failures then still leave the reserve.
const FLOOR: u64 = Quota::RESERVE + 250;

/// Above this many, few agents are about. Then reviews are watched while CI runs, and above the
/// second figure each job too, whose failure otherwise shows only when its run ends.
const ENOUGH_FOR_REVIEWS: u64 = 800;
const ENOUGH_FOR_JOBS: u64 = 900;

const PAGE: usize = 100;

/// A list of results on the commit. None of them changes with anybody else's push.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum List {
    Runs,
    Statuses,
    /// Of the app with this id, or of all.
    Jobs(Option<u64>),
}

/// Each result's id or name, and its state.
type Results = HashMap<String, CheckState>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Listing {
    total_count: usize,
    #[serde(alias = "workflow_runs", alias = "check_runs")]
    statuses: Vec<Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    id: u64,
    context: Option<String>,
    #[serde(alias = "state")]
    status: String,
    conclusion: String,
}

/// What the last query showed.
struct Seen {
    head: CommitId,
    checks: Vec<Check>,
    /// The path of the pull request's reviews, and how many there were.
    reviews: Option<(String, usize)>,
}

#[derive(Default)]
pub struct Probes {
    seen: Option<Seen>,
    cache: Cache,
}

/// What earlier probes got, by path.
#[derive(Default)]
struct Cache {
    etags: HashMap<String, String>,
    results: HashMap<String, Results>,
}

impl List {
    pub fn path(self, at: &Repository, sha: &CommitId) -> String {
        let list = match self {
            Self::Runs => {
                format!("actions/runs?head_sha={sha}&status=completed&exclude_pull_requests=true&")
            }
            Self::Statuses => format!("commits/{sha}/status?"),
            Self::Jobs(None) => format!("commits/{sha}/check-runs?status=completed&"),
            Self::Jobs(Some(app)) => {
                format!("commits/{sha}/check-runs?status=completed&app_id={app}&")
            }
        };
        format!("repos/{at}/{list}per_page={PAGE}")
    }

    /// The lists in which `check` will show, each with its key there. The first is enough.
    fn places_of(check: &Check) -> Vec<(Self, String)> {
        let run = check.run_id().filter(|_| check.is_actions());
        let mut places = Vec::from_iter(run.map(|run| (Self::Runs, run.to_string())));
        match check.source {
            Source::Job { id, app_id, .. } => places.push((Self::Jobs(app_id), id.to_string())),
            Source::Status { .. } => places.push((Self::Statuses, check.name.clone())),
            Source::Workflow { .. } => {}
        }
        places
    }
}

pub fn reviews_path(at: &Repository, number: u64) -> String {
    format!("repos/{at}/pulls/{number}/reviews?per_page={PAGE}")
}

/// One list, and the keys that are awaited in it.
struct Target {
    list: List,
    repository: Repository,
    awaited: BTreeSet<String>,
    /// Whether another list will show the same, only later.
    is_optional: bool,
}

impl Probes {
    pub fn remember(&mut self, head: &CommitId, snapshot: &Snapshot) {
        let reviews = snapshot.pull.as_ref().map(|pull| {
            let path = reviews_path(snapshot.base_repository(), pull.number);
            (path, pull.discussion.review_count())
        });
        self.seen = Some(Seen {
            head: head.clone(),
            checks: snapshot.checks.clone(),
            reviews,
        });
    }

    pub fn probe(&mut self, client: &Client, awaited: &Awaited) -> Result<Probe, ForgeError> {
        let Some(seen) = &self.seen else {
            return Ok(Probe::Unavailable);
        };
        match self.cache.probe_all(client, seen, awaited) {
            // The allowance for queries is another.
            Err(ForgeError::RateLimited(_)) if !client.rest_quota().has_over(0) => {
                Ok(Probe::Unavailable)
            }
            probe => probe,
        }
    }
}

impl Cache {
    fn probe_all(
        &mut self,
        client: &Client,
        seen: &Seen,
        awaited: &Awaited,
    ) -> Result<Probe, ForgeError> {
        let mut is_all_over = !awaited.checks.is_empty();
        for (path, target) in seen.targets(&awaited.checks) {
            if target.is_optional && !client.rest_quota().has_over(ENOUGH_FOR_JOBS) {
                continue;
            }
            if !client.rest_quota().has_over(FLOOR) {
                return Ok(Probe::Unavailable);
            }
            let results = match self.results_at(client, &path) {
                Ok(results) => results,
                Err(ForgeError::Status(..) | ForgeError::Malformed(_)) if target.is_optional => {
                    continue;
                }
                Err(error) => return Err(error),
            };
            if seen.has_bad_news(&target, results) {
                return Ok(Probe::Changed);
            }
            let is_over = |key| {
                results
                    .get(key)
                    .is_some_and(|state| *state != CheckState::Running)
            };
            is_all_over &= target.is_optional || target.awaited.iter().all(is_over);
        }
        if is_all_over {
            return Ok(Probe::Changed);
        }
        self.probe_reviews(client, seen, awaited)
    }

    fn probe_reviews(
        &mut self,
        client: &Client,
        seen: &Seen,
        awaited: &Awaited,
    ) -> Result<Probe, ForgeError> {
        let is_all_there_is = awaited.pending == Pending::Review;
        let needed = if is_all_there_is {
            FLOOR
        } else {
            ENOUGH_FOR_REVIEWS
        };
        let can_probe = |(_, count): &&(String, usize)| {
            awaited.wants_reviews && *count < PAGE && client.rest_quota().has_over(needed)
        };
        let Some((path, count)) = seen.reviews.as_ref().filter(can_probe) else {
            return Ok(if is_all_there_is {
                Probe::Unavailable
            } else {
                Probe::Unchanged
            });
        };
        Ok(match self.fetch::<Vec<IgnoredAny>>(client, path)? {
            Some(reviews) if reviews.len() != *count => Probe::Changed,
            _ => Probe::Unchanged,
        })
    }

    fn results_at(&mut self, client: &Client, path: &str) -> Result<&Results, ForgeError> {
        if let Some(listing) = self.fetch::<Listing>(client, path)? {
            if listing.total_count > listing.statuses.len() {
                self.etags.remove(path);
                return Err(ForgeError::Malformed("the list is cut short".to_owned()));
            }
            let results = listing.statuses.into_iter().map(|entry| {
                let state = state_of(&entry.status, &entry.conclusion);
                (entry.context.unwrap_or(entry.id.to_string()), state)
            });
            self.results.insert(path.to_owned(), results.collect());
        }
        Ok(self.results.entry(path.to_owned()).or_default())
    }

    /// `None` if it has not changed.
    fn fetch<T: serde::de::DeserializeOwned>(
        &mut self,
        client: &Client,
        path: &str,
    ) -> Result<Option<T>, ForgeError> {
        let etag = self.etags.get(path).map(String::as_str);
        let Some((value, etag)) = client.get_if_changed(path, etag)? else {
            return Ok(None);
        };
        match etag {
            Some(etag) => self.etags.insert(path.to_owned(), etag),
            None => self.etags.remove(path),
        };
        Ok(Some(value))
    }
}

impl Seen {
    /// By path. Those of runs sort first, so that the allowance is known before it is spent on jobs.
    fn targets(&self, awaited: &[CiCheck]) -> BTreeMap<String, Target> {
        let awaited: BTreeSet<_> = awaited.iter().map(identity).collect();
        let mut targets = BTreeMap::new();
        for check in &self.checks {
            if !awaited.contains(&identity(&check.to_model())) {
                continue;
            }
            for (index, (list, key)) in List::places_of(check).into_iter().enumerate() {
                let path = list.path(&check.repository, &self.head);
                let target = targets.entry(path).or_insert_with(|| Target {
                    list,
                    repository: check.repository.clone(),
                    awaited: BTreeSet::new(),
                    is_optional: index > 0,
                });
                target.awaited.insert(key);
            }
        }
        targets
    }

    /// Whether something has gone wrong that the last query did not show.
    fn has_bad_news(&self, target: &Target, results: &Results) -> bool {
        let mut known = BTreeSet::new();
        for check in &self.checks {
            let is_over =
                check.state != CheckState::Running && check.repository == target.repository;
            // A job that is over says nothing of its run.
            if let Some((list, key)) = List::places_of(check).pop()
                && list == target.list
                && is_over
            {
                known.insert(key);
            }
        }
        results.iter().any(|(key, state)| {
            !state.is_fine() && *state != CheckState::Running && !known.contains(key)
        })
    }
}

/// What stays the same while a check runs.
fn identity(check: &CiCheck) -> (String, Option<u64>, Option<u64>, String) {
    let locator = &check.locator;
    (
        locator.project.clone(),
        locator.run,
        locator.job,
        check.name.clone(),
    )
}
