//! What the token can read, field by field, for `maestro doctor --live`.

use std::time::Duration;

use serde::de::IgnoredAny;
use serde_json::Value;

use super::checks::ACTIONS_APP;
use super::client::{Client, header};
use super::probes::{List, reviews_path};
use super::question::{GATE, Question};
use super::repository::Repository;
use super::response::Problem;
use super::rights::permission_path;
use super::terms::TERMS;
use crate::forge::error::ForgeError;
use crate::forge::model::{Loss, Reading};
use crate::forge::transport::block_on;

const fn serious(fix: &'static str) -> Loss {
    Loss {
        is_serious: true,
        fix,
    }
}

const fn slight(fix: &'static str) -> Loss {
    Loss {
        is_serious: false,
        fix,
    }
}

const SEE_TOKEN: &str = "gh auth status";
const AGAIN: &str = "maestro doctor --live  # again, a little later";
const RULES: &str = "gh ruleset list  # a private repository on the free plan has none to miss";
const ACTIONS: &str = "gh auth status  # the token needs actions: read";
const CHECKS: &str = "gh auth status  # the token needs checks: read, and statuses: read";
const CONTENTS: &str = "gh auth status  # the token needs contents: read";
const ISSUES: &str = "gh auth status  # the token needs issues: read";
const PULLS: &str = "gh auth status  # the token needs pull-requests: read";
const REVIEWERS: &str = "export MAESTRO_TRUSTED_REVIEWERS=LOGIN,LOGIN  # to name them yourself";

const ADMINS_FIELD: &str = "branchProtectionRule";

/// The fields of the query, by their names in it, and what it means to lack each. An error counts
/// for the innermost of them in its path.
const FIELDS: [(&str, Loss); 23] = [
    ("defaultBranchRef", slight(CONTENTS)),
    ("parent", slight(SEE_TOKEN)),
    ("ref", serious(CONTENTS)),
    ("object", serious(CONTENTS)),
    ("statusCheckRollup", serious(CHECKS)),
    ("checkSuites", serious(CHECKS)),
    ("app", slight(CHECKS)),
    ("creator", slight(CHECKS)),
    ("workflowRun", serious(ACTIONS)),
    ("file", slight(ACTIONS)),
    ("done", serious(PULLS)),
    ("associatedPullRequests", serious(PULLS)),
    ("mergeable", serious(PULLS)),
    ("refUpdateRule", slight(CONTENTS)),
    (ADMINS_FIELD, slight(SEE_TOKEN)),
    ("rules", slight(RULES)),
    ("timelineItems", serious(PULLS)),
    ("latestOpinionatedReviews", serious(PULLS)),
    ("allReviews", serious(PULLS)),
    ("reviews", serious(PULLS)),
    ("comments", serious(PULLS)),
    ("reviewThreads", serious(PULLS)),
    ("search", slight(ISSUES)),
];

/// The fields whose values are GitHub's own words, and so can be shown.
const VOCABULARY: [&str; 8] = [
    "status",
    "conclusion",
    "state",
    "event",
    "mergeable",
    "reason",
    "authorAssociation",
    "authorCanPushToRepository",
];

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
            serious(SEE_TOKEN),
        ));
        let (data, problems) = answer.unwrap_or_default();
        if data.is_object() {
            readings.extend(FIELDS.map(|(field, loss)| of_field(field, loss, &data, &problems)));
            readings.extend(of_other_fields(&problems));
            readings.push(vocabulary(&data));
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
            readings.push(reading(field, found, slight(fix)));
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
        let response = block_on(self.caller, Duration::from_secs(15), async {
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
            reading("GET reviews", reviews, slight(PULLS)),
            reading("GET permission", permission, slight(REVIEWERS)),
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
                    let (steps, errors) = (marks(&log, "##[group]Run "), marks(&log, "##[error]"));
                    format!("read: bytes {}, steps {steps}, errors {errors}", log.len())
                }),
            )
        } else {
            let untried = || Ok("not tried: the query showed no finished job".to_owned());
            (untried(), untried())
        };
        [
            reading("GET annotations", annotations, slight(CHECKS)),
            reading("GET logs", log, slight(ACTIONS)),
        ]
    }
}

fn reading(field: &'static str, found: Result<String, ForgeError>, loss: Loss) -> Reading {
    let loss = found.as_ref().err().map(|error| Loss {
        fix: if error.is_transient() {
            AGAIN
        } else {
            loss.fix
        },
        ..loss
    });
    let detail = found.unwrap_or_else(|error| error.message(TERMS.name));
    Reading {
        field,
        detail,
        loss,
    }
}

fn read(field: &'static str, detail: String) -> Reading {
    Reading {
        field,
        detail,
        loss: None,
    }
}

fn cost_of(limit: &Value) -> String {
    if limit.is_null() {
        return "answered, with no rate limit".to_owned();
    }
    let (cost, remaining, limit) = (&limit["cost"], &limit["remaining"], &limit["limit"]);
    format!("answered, at a cost of {cost}; {remaining} of {limit} points are left")
}

/// The one of [`FIELDS`] that `problem` counts for.
fn field_of(problem: &Problem) -> Option<&str> {
    let mut steps = problem.path.iter().rev().filter_map(Value::as_str);
    steps.find(|step| FIELDS.iter().any(|(field, _)| field == step))
}

fn describe(problem: &Problem) -> String {
    let steps: Vec<&str> = problem.path.iter().filter_map(Value::as_str).collect();
    format!(
        "{} at {}: {}",
        problem.kind,
        steps.join("."),
        problem.message
    )
}

fn of_field(field: &'static str, loss: Loss, data: &Value, problems: &[Problem]) -> Reading {
    if let Some(problem) = problems
        .iter()
        .find(|problem| field_of(problem) == Some(field))
    {
        if field == ADMINS_FIELD {
            return read(
                field,
                format!("only for admins, and not needed ({})", problem.kind),
            );
        }
        return Reading {
            field,
            detail: describe(problem),
            loss: Some(loss),
        };
    }
    let values = values_of(field, data);
    let items = |value: &&Value| {
        let list = value.get("contexts").unwrap_or(value);
        Some(list["nodes"].as_array()?.len())
    };
    let counts: Vec<usize> = values.iter().filter_map(items).collect();
    let detail = if values.is_empty() {
        "none here, and no error".to_owned()
    } else if counts.is_empty() {
        "read".to_owned()
    } else {
        format!("read: {}", counts.iter().sum::<usize>())
    };
    read(field, detail)
}

fn of_other_fields(problems: &[Problem]) -> Option<Reading> {
    let problem = problems
        .iter()
        .find(|problem| field_of(problem).is_none())?;
    Some(Reading {
        field: "other fields",
        detail: describe(problem),
        loss: Some(serious(SEE_TOKEN)),
    })
}

/// The values that the answer held, which shows any that Maestro does not know.
fn vocabulary(data: &Value) -> Reading {
    let mut found = Vec::new();
    for field in VOCABULARY {
        let values = values_of(field, data).into_iter().map(Value::to_string);
        let mut values: Vec<String> = values.collect();
        values.sort();
        values.dedup();
        if !values.is_empty() {
            found.push(format!("{field} {}", values.join(", ").replace('"', "")));
        }
    }
    if found.is_empty() {
        found.push("none".to_owned());
    }
    read("values", found.join("; "))
}

/// Each value of a field of this name, at any depth.
fn values_of<'a>(field: &str, data: &'a Value) -> Vec<&'a Value> {
    let inner: Vec<&Value> = match data {
        Value::Object(fields) => fields.values().collect(),
        Value::Array(items) => items.iter().collect(),
        _ => return Vec::new(),
    };
    let deeper = inner.into_iter().flat_map(|value| values_of(field, value));
    data.get(field).into_iter().chain(deeper).collect()
}
