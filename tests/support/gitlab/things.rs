//! The things that GitLab knows about, as its REST API gives them.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

pub const PATH: &str = "acme/tools/widgets";
pub const PROJECT: u64 = 41;
/// The project that ours may be a fork of.
pub const UPSTREAM: u64 = 17;
/// The number of a merge request, and its ref.
pub const IID: u64 = 7;
pub const MERGE_REF: &str = "refs/merge-requests/7/merge";
pub const HEAD_REF: &str = "refs/merge-requests/7/head";

/// Owns the token.
pub const VIEWER: &str = "dev";
pub const MAINTAINER: &str = "maintainer";
pub const TOKEN_BOT: &str = "project_41_bot_5f2c";
/// Each user's role, if they have one. Their id is their place here, from 1.
pub const USERS: [(&str, Option<u32>); 5] = [
    (VIEWER, Some(30)),
    (MAINTAINER, Some(40)),
    ("reporter", Some(20)),
    (TOKEN_BOT, Some(30)),
    ("stranger", None),
];

/// Before any commit of a test.
pub const LONG_AGO: &str = "2026-01-01T00:00:00.000Z";

pub fn now() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}

/// Later things have higher ids, and ids do not fit in 32 bits.
fn next_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(9_000_000_000);
    NEXT.fetch_add(1, Ordering::SeqCst)
}

pub fn user(name: &str) -> Value {
    let id = USERS.iter().position(|(each, _)| *each == name).unwrap() + 1;
    json!({"id": id, "username": name, "name": name, "state": "active"})
}

pub fn project(id: u64, path: &str) -> Value {
    json!({
        "id": id, "path_with_namespace": path, "default_branch": "main", "ci_config_path": null,
        "builds_access_level": "enabled", "merge_requests_access_level": "enabled",
        "issues_access_level": "enabled", "only_allow_merge_if_pipeline_succeeds": false,
        "web_url": format!("https://gitlab.example/{path}"),
    })
}

/// From `topic` into `main`. While it is open, its `sha` follows the branch unless it is given one.
pub fn merge_request() -> Value {
    json!({
        "id": next_id(), "iid": IID, "project_id": PROJECT, "title": "Topic", "description": "",
        "state": "opened", "draft": false, "author": user(VIEWER), "sha": null,
        "source_project_id": PROJECT, "target_project_id": PROJECT,
        "source_branch": "topic", "target_branch": "main",
        "has_conflicts": false, "merge_status": "can_be_merged", "detailed_merge_status": "mergeable",
        "created_at": LONG_AGO, "updated_at": LONG_AGO, "merged_at": null, "closed_at": null,
        "web_url": format!("https://gitlab.example/{PATH}/-/merge_requests/{IID}"),
        "head_pipeline": null, "diff_refs": {"base_sha": null},
    })
}

pub fn job(name: &str, status: &str) -> Value {
    let id = next_id();
    json!({
        "id": id, "name": name, "stage": "test", "status": status, "allow_failure": false,
        "failure_reason": (status == "failed").then_some("script_failure"), "created_at": LONG_AGO,
        "web_url": format!("https://gitlab.example/{PATH}/-/jobs/{id}"),
    })
}

pub fn trigger(name: &str, status: &str, downstream: &Pipeline) -> Value {
    let mut trigger = job(name, status);
    trigger["downstream_pipeline"] = downstream.to_json();
    trigger
}

/// What another service has reported.
pub fn status(name: &str, status: &str) -> Value {
    json!({
        "id": next_id(), "name": name, "status": status, "allow_failure": false,
        "description": "2 tests failed", "target_url": "https://ci.example/7",
    })
}

/// A log as a current runner writes it, in which the script has printed `output`.
pub fn trace(output: &str) -> String {
    let section = |name: &str, text: &str| {
        format!(
            "section_start:1767225600:{name}\r\x1b[0K\x1b[36;1mRunning {name}\x1b[0;m\n{text}\n\
             section_end:1767225601:{name}\r\x1b[0K"
        )
    };
    let log = [
        section("get_sources", "Fetching changes"),
        section(
            "step_script",
            &format!("\x1b[32;1m$ make test\x1b[0;m\n{output}"),
        ),
        section("after_script", "error: nothing to upload"),
        section("cleanup_file_variables", ""),
        "\x1b[31;1mERROR: Job failed: exit code 1\x1b[0;m".to_owned(),
    ];
    let stamp = |line| format!("2026-01-01T00:00:00.123456Z 01O {line}\n");
    log.concat()
        .split('\n')
        .map(stamp)
        .collect::<Vec<_>>()
        .concat()
}

/// A comment of its own, which cannot be resolved.
pub fn note(author: &str, body: &str) -> Value {
    json!({
        "id": next_id(), "type": null, "author": user(author), "body": body, "created_at": now(),
        "system": false, "resolvable": false, "confidential": false, "internal": false,
    })
}

pub fn system_note(author: &str, body: &str) -> Value {
    let mut note = note(author, body);
    note["system"] = true.into();
    note
}

pub fn comment(note: &Value) -> Value {
    json!({"id": format!("{:040x}", next_id()), "individual_note": true, "notes": [note]})
}

/// An open thread, on line 2 of the README if it is `on_line`.
pub fn thread(on_line: bool, mut notes: Vec<Value>) -> Value {
    for note in notes.iter_mut().filter(|note| note["system"] == false) {
        note["type"] = if on_line {
            "DiffNote"
        } else {
            "DiscussionNote"
        }
        .into();
        (note["resolvable"], note["resolved"]) = (true.into(), false.into());
        if on_line {
            note["position"] = json!({"old_path": "README", "new_path": "README", "old_line": null, "new_line": 2});
        }
    }
    json!({"id": format!("{:040x}", next_id()), "individual_note": false, "notes": notes})
}

pub fn reviewer(name: &str, state: &str) -> Value {
    json!({"user": user(name), "state": state, "created_at": LONG_AGO})
}

#[derive(Clone)]
pub struct Pipeline {
    pub id: u64,
    pub project: u64,
    pub sha: String,
    pub reference: &'static str,
    pub source: &'static str,
    /// Unless it is given, it follows from what is in the pipeline.
    pub status: Option<&'static str>,
    pub yaml_errors: Option<&'static str>,
    pub jobs: Vec<Value>,
    pub triggers: Vec<Value>,
    pub statuses: Vec<Value>,
}

impl Pipeline {
    /// For a push of `sha` to `topic`.
    pub fn new(sha: &str, jobs: impl IntoIterator<Item = Value>) -> Self {
        Self {
            id: next_id(),
            project: PROJECT,
            sha: sha.to_owned(),
            reference: "topic",
            source: "push",
            status: None,
            yaml_errors: None,
            jobs: jobs.into_iter().collect(),
            triggers: Vec::new(),
            statuses: Vec::new(),
        }
    }

    pub fn for_merge_request(self, reference: &'static str) -> Self {
        Self {
            reference,
            source: "merge_request_event",
            ..self
        }
    }

    pub fn with_source(self, source: &'static str) -> Self {
        Self { source, ..self }
    }

    /// Its jobs, trigger jobs and statuses.
    pub fn all(&self) -> impl Iterator<Item = &Value> {
        self.jobs.iter().chain(&self.triggers).chain(&self.statuses)
    }

    pub fn to_json(&self) -> Value {
        json!({
            "id": self.id, "iid": 1, "project_id": self.project, "sha": self.sha,
            "ref": self.reference, "source": self.source, "status": self.status(),
            "created_at": LONG_AGO, "updated_at": now(),
            "web_url": format!("https://gitlab.example/{PATH}/-/pipelines/{}", self.id),
        })
    }

    fn status(&self) -> &str {
        let has = |status: &&str| {
            self.all()
                .any(|job| job["status"] == *status && job["allow_failure"] == false)
        };
        let ranked = [
            "running",
            "pending",
            "manual",
            "scheduled",
            "failed",
            "canceled",
            "created",
        ];
        self.status
            .or_else(|| ranked.into_iter().find(has))
            .unwrap_or("success")
    }
}
