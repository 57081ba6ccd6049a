//! What the token can read, request by request, for `maestro doctor --live`.

use serde_json::Value;

use super::api::Api;
use super::pulls::Pull;
use super::repository::Details;
use super::reviews::conversation_path;
use super::statuses::Status;
use crate::forge::inspection::Inspection;
use crate::forge::model::{Loss, Reading, Terms};
use crate::forge::repository::Repository;
use crate::forge::shortfall::Shortfall;
use crate::forge::subject::Subject;

const REPOSITORY: Loss = Loss::serious(
    "tea login add  # or GITEA_TOKEN, which comes first: a token with read:repository",
);
const USER: Loss =
    Loss::slight("tea login add  # or GITEA_TOKEN, which comes first: a token with read:user too");
const ISSUES: Loss =
    Loss::slight("tea login add  # or GITEA_TOKEN, which comes first: a token with read:issue too");
const LOGS: Loss = Loss::slight(
    "tea login add  # or GITEA_TOKEN: an owner's token, or failures come without their logs",
);

pub fn inspect(api: &Api, terms: &Terms, at: &Repository, subject: Subject) -> Vec<Reading> {
    let mut rows = Inspection::new(terms.name, &api.rest);
    let version = api.get::<Value>("version");
    rows.add(
        "GET version",
        version.map(|found| format!("read: {}", found["version"])),
        REPOSITORY,
    );
    rows.get("GET user", "user", USER);
    let Some(own) = rows.keep("GET repository", api.details(at), REPOSITORY) else {
        return rows.readings;
    };
    let mut shortfall = Shortfall::new(terms.name);
    let pull = pull(api, &own, subject, &mut rows, &mut shortfall);
    let at = pull.as_ref().map_or(&own.full_name, Pull::repository);
    let statuses = api.statuses(at, subject.head, &mut shortfall);
    let statuses = rows
        .keep("GET status", statuses, REPOSITORY)
        .unwrap_or_default();
    let mut with_logs = statuses.iter().filter(|status| status.has_run());
    match with_logs.find_map(Status::job) {
        Some(job) => rows.log("GET logs", api.log(at, subject.head, job), LOGS),
        None => rows.skip("GET logs", "there is no finished job"),
    }
    rows.readings
}

fn pull(
    api: &Api,
    own: &Details,
    subject: Subject,
    rows: &mut Inspection,
    shortfall: &mut Shortfall,
) -> Option<Pull> {
    let found = subject.branch.and_then(|branch| {
        rows.keep("GET branch", api.tip(&own.full_name, branch), REPOSITORY);
        rows.keep(
            "GET pulls",
            api.pulls_from(own, branch, shortfall),
            REPOSITORY,
        )
    });
    let Some(pull) = found.and_then(|found| found.open) else {
        rows.skip("GET reviews", "there is no open pull request");
        return None;
    };
    rows.get(
        "GET reviews",
        &format!("{}/reviews", pull.path()),
        REPOSITORY,
    );
    rows.get(
        "GET assignees",
        &format!("repos/{}/assignees", pull.repository()),
        REPOSITORY,
    );
    rows.get(
        "GET comments",
        &conversation_path(&pull, pull.created_at),
        ISSUES,
    );
    Some(pull)
}
