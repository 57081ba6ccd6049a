//! Stands in for Gitea's runner, which is not packaged. It speaks the real protocol, so the statuses
//! and the logs are the server's own. It runs nothing: a test says how each job ends.

use serde_json::{Value, json};

use super::server::{OWNER, SERVER};
use crate::support::http::send;
use crate::support::sandbox::wait_until;

#[derive(Default)]
pub struct Runner {
    uuid: String,
    token: String,
    /// Those that it has taken, and not yet been asked for.
    taken: Vec<Task>,
}

/// A job that the runner has taken.
pub struct Task {
    id: Value,
    /// What a real runner makes the job's variables from.
    pub context: Value,
}

impl Runner {
    /// For the repository of this whole name alone.
    pub fn register(repository: &str) -> Self {
        let line = format!("POST repos/{repository}/actions/runners/registration-token");
        let token = SERVER.call(OWNER, &line, &Value::Null)["token"].take();
        let request = json!({"name": "stand-in", "token": token, "labels": ["host"]});
        let registered = Self::default().call("Register", &request);
        let text = |field: &str| registered["runner"][field].as_str().unwrap().to_owned();
        Self {
            uuid: text("uuid"),
            token: text("token"),
            taken: Vec::new(),
        }
    }

    /// Waits for the job of this name on `commit`, which the `event` has started.
    pub fn take(&mut self, commit: &str, event: &str, job: &str) -> Task {
        let is_it = |Task { context, .. }: &Task| {
            context["sha"] == commit && context["event_name"] == event && context["job"] == job
        };
        wait_until("the job is queued", || {
            let mut task = self.call("FetchTask", &json!({}))["task"].take();
            if task.is_object() {
                let (id, context) = (task["id"].take(), task["context"].take());
                self.taken.push(Task { id, context });
            }
            self.taken.iter().any(is_it)
        });
        let task = self
            .taken
            .remove(self.taken.iter().position(is_it).unwrap());
        // The server queues a job before it writes its first status, which would overwrite a result.
        let repository = task.context["repository"].as_str().unwrap();
        let line = format!("GET repos/{repository}/commits/{commit}/status");
        wait_until("the job has a status", || {
            let statuses = SERVER.try_call(OWNER, &line, &Value::Null).body;
            statuses.contains(&format!("/ {job} ({event})"))
        });
        task
    }

    /// `result` is `SUCCESS`, `FAILURE` or `CANCELLED`.
    pub fn finish(&self, task: &Task, result: &str, output: &str) {
        let now = jiff::Timestamp::now().to_string();
        let rows: Vec<Value> = output
            .split('\n')
            .map(|line| json!({"time": now, "content": line}))
            .collect();
        self.call(
            "UpdateLog",
            &json!({"taskId": task.id, "index": 0, "noMore": true, "rows": rows}),
        );
        let result = format!("RESULT_{result}");
        let step = json!({"id": 0, "result": result, "startedAt": now, "stoppedAt": now, "logLength": rows.len()});
        let state = json!({"id": task.id, "result": result, "stoppedAt": now, "steps": [step]});
        self.call("UpdateTask", &json!({"state": state}));
    }

    fn call(&self, method: &str, request: &Value) -> Value {
        let headers = [
            ("content-type", "application/json"),
            ("x-runner-uuid", &self.uuid),
            ("x-runner-token", &self.token),
        ];
        let line = format!("POST /api/actions/runner.v1.RunnerService/{method}");
        let answer = send(&SERVER.address, &line, &headers, &request.to_string()).unwrap();
        assert_eq!(answer.status, 200, "{method}: {}", answer.body);
        serde_json::from_str(&answer.body).unwrap()
    }
}
