//! The things that GitHub knows about, as its schema has them.

use std::fmt::Write;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use super::REPOSITORY;

/// The workflow run that a job belongs to, unless it is given another.
pub const RUN: u64 = 9_000_000_001;
/// Can push.
pub const MAINTAINER: &str = "maintainer";
/// Can push, and owns the token.
pub const VIEWER: &str = "dev";

/// Before any commit of a test.
pub const LONG_AGO: &str = "2026-01-01T00:00:00Z";
pub const ACTIONS_APP: u64 = 15368;

fn now() -> String {
    jiff::Timestamp::now()
        .strftime("%Y-%m-%dT%H:%M:%SZ")
        .to_string()
}

/// Later things have higher ids, and ids do not fit in 32 bits.
fn next_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(50_000_000_000);
    NEXT.fetch_add(1, Ordering::SeqCst)
}

pub trait With {
    /// The same node with the field at a JSON pointer changed.
    fn with(self, pointer: &str, value: impl Into<Value>) -> Value;
}

impl With for Value {
    fn with(mut self, pointer: &str, value: impl Into<Value>) -> Value {
        *self.pointer_mut(pointer).expect(pointer) = value.into();
        self
    }
}

/// The run `RUN` of the workflow `CI`. `value` is a status or a conclusion.
pub fn suite(value: &str) -> Value {
    let is_status = ["QUEUED", "IN_PROGRESS", "PENDING", "REQUESTED", "WAITING"].contains(&value);
    json!({
        "__typename": "CheckSuite",
        "status": if is_status { value } else { "COMPLETED" },
        "conclusion": (!is_status).then_some(value),
        "app": {"databaseId": ACTIONS_APP, "slug": "github-actions"},
        "workflowRun": {
            "databaseId": RUN, "event": "push", "workflow": {"databaseId": 7, "name": "CI"},
            "file": {"path": ".github/workflows/ci.yml"},
        },
    })
}

/// A job of that run. Unless that is reported too, its state follows from those of its jobs.
pub fn job(name: &str, value: &str) -> Value {
    let (id, suite) = (next_id(), suite(value));
    json!({
        "__typename": "CheckRun", "databaseId": id, "name": name, "title": null,
        "status": suite["status"], "conclusion": suite["conclusion"], "checkSuite": suite,
        "startedAt": null, "completedAt": null, "is_replaced": false, "continues_on_error": false,
        "detailsUrl": format!("https://github.com/{REPOSITORY}/actions/runs/{RUN}/job/{id}"),
    })
}

/// A check run of another app than Actions.
pub fn foreign_job(name: &str, value: &str, app: u64) -> Value {
    let suite = json!({"app": {"databaseId": app, "slug": "other"}});
    job(name, value)
        .with("/checkSuite", suite)
        .with("/detailsUrl", ())
}

pub fn id_of(job: &Value) -> u64 {
    job["databaseId"].as_u64().unwrap()
}

pub fn status(context: &str, state: &str) -> Value {
    json!({
        "__typename": "StatusContext", "context": context, "state": state,
        "description": null, "targetUrl": null, "createdAt": LONG_AGO, "creator": null,
    })
}

/// Number 42, from `topic` into `main`. Its head follows the branch unless it is set.
pub fn pull() -> Value {
    json!({
        "id": "PR_42", "number": 42, "state": "OPEN", "createdAt": now(), "isDraft": false, "headRefOid": null,
        "url": format!("https://github.com/{REPOSITORY}/pull/42"), "mergeable": "MERGEABLE",
        "baseRepository": {"nameWithOwner": REPOSITORY},
        "baseRef": {"name": "main", "refUpdateRule": null, "rules": []}, "timelineItems": [],
    })
}

pub fn finished_pull(state: &str, head: &str) -> Value {
    json!({
        "number": 41, "state": state, "closedAt": LONG_AGO, "headRefOid": head,
        "headRefName": "topic", "baseRefName": "main", "headRepository": {"nameWithOwner": REPOSITORY},
    })
}

/// A pull request's entering a merge queue or, with a reason, its leaving.
pub fn queue_event(reason: Option<&str>) -> Value {
    let kind = if reason.is_some() {
        "RemovedFromMergeQueueEvent"
    } else {
        "AddedToMergeQueueEvent"
    };
    json!({"__typename": kind, "createdAt": now(), "reason": reason})
}

pub fn can_push(login: &str) -> bool {
    [MAINTAINER, VIEWER].contains(&login)
}

/// Everybody is a `MEMBER`, which says nothing about the right to push. `name[bot]` is an app.
fn words(login: &str, body: &str, anchor: &str) -> Value {
    let (id, app) = (next_id(), login.strip_suffix("[bot]"));
    json!({
        "id": id.to_string(), "body": body, "createdAt": now(), "isMinimized": false,
        "url": format!("https://github.com/{REPOSITORY}/pull/42#{anchor}{id}"),
        "author": {"__typename": if app.is_some() { "Bot" } else { "User" }, "login": app.unwrap_or(login)},
        "authorAssociation": "MEMBER", "viewerDidAuthor": login == VIEWER,
    })
}

/// Without a verdict.
pub fn review(login: &str, sha: &str, body: &str) -> Value {
    let mut review = words(login, body, "pullrequestreview-");
    review["state"] = "COMMENTED".into();
    review["commit"] = json!({"oid": sha});
    review["authorCanPushToRepository"] = can_push(login).into();
    review
}

pub fn changes_requested(login: &str, sha: &str, body: &str) -> Value {
    review(login, sha, body).with("/state", "CHANGES_REQUESTED")
}

/// In the conversation.
pub fn remark(login: &str, body: &str) -> Value {
    words(login, body, "issuecomment-")
}

/// In a thread.
pub fn comment(login: &str, body: &str) -> Value {
    let mut comment = words(login, body, "discussion_r");
    comment["state"] = "SUBMITTED".into();
    comment["pullRequestReview"] = json!({"authorCanPushToRepository": can_push(login)});
    comment
}

/// An open thread on line 3 of `src/lib.txt`.
pub fn thread(comments: &[Value]) -> Value {
    json!({
        "id": format!("thread-{}", comments[0]["id"].as_str().unwrap()),
        "isResolved": false, "isOutdated": false, "path": "src/lib.txt", "line": 3, "originalLine": 2,
        "comments": comments,
    })
}

/// The log of a job in which one step printed `output` and failed, as the runner frames it.
pub fn job_log(output: &str) -> Vec<(String, usize)> {
    let log = format!(
        "Current runner version: '2.330.0'\n\
         ##[group]Run actions/checkout@v5\nwith:\n  fetch-depth: 1\n##[endgroup]\nSyncing repository\n\
         ##[group]Run ./check\n\u{1b}[36;1m./check\u{1b}[0m\nshell: /usr/bin/bash -e {{0}}\n##[endgroup]\n\
         {output}\n##[error]Process completed with exit code 1.\n\
         Post job cleanup.\n[command]/usr/bin/git version\nCleaning up orphan processes\n"
    );
    let mut stamped = String::from('\u{feff}');
    for line in log.lines() {
        writeln!(stamped, "2026-01-01T12:00:00.1234567Z {line}").unwrap();
    }
    vec![(stamped, 1)]
}
