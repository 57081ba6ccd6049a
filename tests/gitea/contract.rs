//! The contract on a real Gitea.

use serde_json::json;

use crate::support::contract::{Job, Server};
use crate::support::gitea::{AGENT, Gitea, MAINTAINER, OWNER, STRANGER, WORKFLOW, WORKFLOW_PATH};
use crate::support::sandbox::Sandbox;

crate::contract_tests!(Gitea);

impl Server for Gitea {
    const TOKEN_VARIABLE: &str = "GITEA_TOKEN";
    const CHECK: &str = "CI / test";

    fn attach(sandbox: &mut Sandbox) -> Self {
        sandbox.write(WORKFLOW_PATH, WORKFLOW);
        Gitea::attach(sandbox)
    }

    fn set_job(&self, commit: &str, job: Job) {
        match job {
            Job::Passed => self.run_test(commit, "SUCCESS", "ok"),
            Job::Running => drop(self.runner().take(commit, "push", "test")),
            Job::Failed { output } => self.run_test(commit, "FAILURE", output),
        }
    }

    fn open_pull_request(&self, conflicts: bool) {
        if conflicts {
            self.make_conflict();
        }
        self.open_pull(AGENT, "topic", "Topic");
    }

    fn end_pull_request(&self, _head: &str, merged: bool) {
        let number = self.open_pull(AGENT, "topic", "Topic");
        if merged {
            self.merge(number);
        } else {
            self.call(
                OWNER,
                &format!("PATCH /pulls/{number}"),
                &json!({"state": "closed"}),
            );
        }
    }

    fn request_changes(&self, _commit: &str, by_maintainer: bool, text: &str) {
        let user = if by_maintainer { MAINTAINER } else { STRANGER };
        self.review(user, "REQUEST_CHANGES", text, &[]);
    }
}
