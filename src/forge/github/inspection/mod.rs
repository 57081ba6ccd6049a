//! What the token can read, field by field, for `maestro doctor --live`.

mod fields;
mod rows;

use serde::de::IgnoredAny;
use serde_json::Value;

use self::fields::values_of;
use self::rows::{ACTIONS, CHECKS, PULLS, REVIEWERS, SEE_TOKEN, read, reading};
use super::checks::ACTIONS_APP;
use super::client::{Client, TIMEOUT};
use super::log::{ERROR_MARK, STEP_MARK};
use super::probes::{List, reviews_path};
use super::question::{GATE, Question};
use super::rights::permission_path;
use crate::forge::error::ForgeError;
use crate::forge::model::{Loss, Reading};
use crate::forge::repository::Repository;
use crate::forge::transport::{block_on, header};

const TOKEN_KINDS: [(&str, &str); 5] = [
    ("ghp_", "a classic personal token"),
    ("github_pat_", "a fine-grained personal token"),
    ("gho_", "an OAuth token"),
    ("ghu_", "an app's token for a user"),
    ("ghs_", "an app's or a job's token"),
];

impl Client<'_> {
    pub(super) fn inspect(&self, question: &Question) -> Vec<Reading> {
        let at = &self.access.repository;
        let mut variables = Question {
            issues: true,
            ..*question
        }
        .variables(at);
        variables["cost"] = true.into();
        let mut readings = vec![self.inspect_token()];
        let answer = self.query::<Value>(GATE, &variables);
        let cost = answer.as_ref().map(|(data, _)| cost_of(&data["rateLimit"]));
        readings.push(reading(
            "query",
            cost.map_err(Clone::clone),
            Loss::serious(SEE_TOKEN),
        ));
        let (data, problems) = answer.unwrap_or_default();
        if data.is_object() {
            readings.extend(fields::of_answer(&data, &problems));
        }
        let pull = values_of("associatedPullRequests", &data)
            .pop()
            .map(|pulls| &pulls["nodes"][0]);
        let pull = pull.unwrap_or(&data["repository"]["pullRequest"]);
        let base = pull["baseRepository"]["nameWithOwner"]
            .as_str()
            .and_then(Repository::parse);
        let base = base.as_ref().unwrap_or(at);
        for (field, list, fix) in [
            ("GET runs", List::Runs, ACTIONS),
            ("GET check-runs", List::Jobs(None), CHECKS),
            ("GET status", List::Statuses, CHECKS),
        ] {
            let found = self.inspect_probe(&list.path(base, question.head));
            readings.push(reading(field, found, Loss::slight(fix)));
        }
        if data.is_object() {
            readings.extend(self.inspect_pull(base, pull));
            readings.extend(self.inspect_job(base, &data));
        }
        readings
    }

    /// Asking for the allowance costs none of it.
    fn inspect_token(&self) -> Reading {
        let mut kinds = TOKEN_KINDS.iter();
        let kind = kinds.find(|(prefix, _)| self.access.token.starts_with(prefix));
        let mut facts = vec![
            kind.map_or("a token of no known kind", |(_, kind)| kind)
                .to_owned(),
        ];
        let response = block_on(self.caller, TIMEOUT, async {
            self.send_get(&self.rest_url("rate_limit")?, None).await
        });
        for name in [
            "x-oauth-scopes",
            "github-authentication-token-expiration",
            "x-github-enterprise-version",
            "x-ratelimit-limit",
            "x-ratelimit-remaining",
        ] {
            let value = response
                .as_ref()
                .ok()
                .and_then(|response| header(response.headers(), name));
            facts.extend(value.map(|value| format!("{name}: {value}")));
        }
        read("access", facts.join("; "))
    }

    /// Asks twice, to see whether the second time is free.
    fn inspect_probe(&self, path: &str) -> Result<String, ForgeError> {
        let first = self.get_if_changed::<IgnoredAny>(path, None)?;
        let Some((_, Some(etag))) = first else {
            return Ok("read, but it has no ETag".to_owned());
        };
        let before = self.rest_quota().remaining;
        let again = match self.get_if_changed::<IgnoredAny>(path, Some(&etag))? {
            Some(_) => "it had changed",
            None if self.rest_quota().remaining == before => "304, for free",
            None => "304, while the allowance fell",
        };
        Ok(format!("read; asked again, {again}"))
    }

    fn inspect_pull(&self, at: &Repository, pull: &Value) -> [Reading; 2] {
        let reviews = match pull["number"].as_u64() {
            Some(number) => self.inspect_probe(&reviews_path(at, number)),
            None => Ok("not tried: the query showed no open pull request".to_owned()),
        };
        let authors = values_of("author", pull).into_iter();
        let mut people = authors.filter(|author| author["__typename"] == "User");
        let path = people.find_map(|person| permission_path(at, person["login"].as_str()?));
        let permission = match path {
            Some(path) => self.get::<IgnoredAny>(&path).map(|_| "read".to_owned()),
            None => Ok("not tried: the query showed no commenter".to_owned()),
        };
        [
            reading("GET reviews", reviews, Loss::slight(PULLS)),
            reading("GET permission", permission, Loss::slight(REVIEWERS)),
        ]
    }

    /// Of a job that is over, and a failed one if there is any.
    fn inspect_job(&self, at: &Repository, data: &Value) -> [Reading; 2] {
        let lists = values_of("contexts", data).into_iter();
        let jobs = lists.filter_map(|list| list["nodes"].as_array()).flatten();
        let job = jobs
            .filter(|job| job["checkSuite"]["app"]["slug"] == ACTIONS_APP)
            .filter(|job| job["conclusion"] == "FAILURE" || job["conclusion"] == "SUCCESS")
            .max_by_key(|job| job["conclusion"] == "FAILURE");
        let (annotations, log) = if let Some(job) = job.and_then(|job| job["databaseId"].as_u64()) {
            let project = at.to_string();
            let (annotations, log) = (self.annotations(&project, job), self.log(&project, job));
            let marks = |log: &str, mark| log.matches(mark).count();
            (
                annotations.map(|errors| format!("read: {}", errors.len())),
                log.map(|log| {
                    let (steps, errors) = (marks(&log, STEP_MARK), marks(&log, ERROR_MARK));
                    format!("read: bytes {}, steps {steps}, errors {errors}", log.len())
                }),
            )
        } else {
            let untried = || Ok("not tried: the query showed no finished job".to_owned());
            (untried(), untried())
        };
        [
            reading("GET annotations", annotations, Loss::slight(CHECKS)),
            reading("GET logs", log, Loss::slight(ACTIONS)),
        ]
    }
}

fn cost_of(limit: &Value) -> String {
    if limit.is_null() {
        return "answered, with no rate limit".to_owned();
    }
    let (cost, remaining, limit) = (&limit["cost"], &limit["remaining"], &limit["limit"]);
    format!("answered, at a cost of {cost}; {remaining} of {limit} points are left")
}
