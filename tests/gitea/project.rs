//! A pushed topic branch on the real Gitea.

use serde_json::json;

use crate::support::gitea::{AGENT, Gitea, SERVER, WORKFLOW_PATH};
use crate::support::http::Server;
use crate::support::report::{self, Checked};
use crate::support::sandbox::{Sandbox, wait_until};

pub struct Project {
    pub sandbox: Sandbox,
    pub gitea: Gitea,
    pub head: String,
}

impl Project {
    /// `topic` is one commit ahead of `main`, and there is no CI.
    pub fn new() -> Self {
        Self::with_workflow(None)
    }

    pub fn with_workflow(workflow: Option<&str>) -> Self {
        let mut sandbox = Sandbox::new().with_repo();
        if let Some(workflow) = workflow {
            sandbox.write(WORKFLOW_PATH, workflow);
        }
        let gitea = Gitea::attach(&mut sandbox);
        let mut project = Self {
            sandbox,
            gitea,
            head: String::new(),
        };
        project.push("git switch -qc topic; echo topic >> README");
        project
    }

    pub fn with_pull() -> Self {
        let project = Self::new();
        project.gitea.open_pull(AGENT, "topic", "Topic");
        project
    }

    /// Commits what `script` changes, and pushes it.
    pub fn push(&mut self, script: &str) {
        let script = format!(
            "{script}\ngit add -A; git commit -qm change --allow-empty; git push -qu origin HEAD; git rev-parse HEAD"
        );
        self.head = self.sandbox.sh("work", &script);
        // The server gets to a push later. By then it would start runs for whatever has followed,
        // and the next push would cancel those.
        let url = self.sandbox.sh("work", "git remote get-url origin");
        let repository = url[SERVER.url().len()..].trim_end_matches(".git");
        let feed = format!("/api/v1/repos{repository}/activities/feeds");
        wait_until("the server has got to the push", || {
            SERVER.relay(&feed).body.contains(&self.head)
        });
    }

    /// Makes a fork for `user`, and returns its address.
    pub fn fork(&self, user: &str) -> String {
        self.gitea.call(user, "POST /forks", &json!({}));
        self.gitea.url().replace("/acme/", &format!("/{user}/"))
    }

    /// From now on, git and the gate have the token of `user`.
    pub fn become_user(&mut self, user: &str) {
        for variable in ["GITEA_TOKEN", "GIT_PASSWORD"] {
            self.sandbox.set(variable, SERVER.token(user));
        }
    }

    /// Statuses appear one by one, some time after a push.
    pub fn await_statuses(&self, count: usize) {
        let path = format!("/commits/{}/status", self.head);
        wait_until("the statuses are there", || {
            self.gitea.get(&path)["total_count"] == count
        });
    }

    /// The first pull request gets to a push some time after its branch.
    pub fn await_pull(&self) {
        wait_until("the pull request has the push", || {
            let listed = self
                .sandbox
                .sh("work", "git ls-remote origin refs/pull/1/head");
            listed.starts_with(&self.head)
        });
    }

    /// Makes the gate ask `server` in place of Gitea.
    pub fn move_to(&mut self, server: &Server) {
        let url = format!("{}/{}", server.url(), self.gitea.repository);
        self.sandbox
            .sh("work", &format!("git remote set-url origin {url}"));
        self.sandbox.set("GITEA_INSTANCE_URL", server.url());
    }

    pub fn check(&self) -> Checked {
        report::check(&self.sandbox, &[])
    }
}
