//! The contract on the fake GitHub. What is particular to GitHub is in `tests/github`.

use crate::support::contract::{Job, Server};
use crate::support::github::nodes::{self, MAINTAINER, With};
use crate::support::github::{GitHub, REPOSITORY};
use crate::support::sandbox::Sandbox;

crate::contract_tests!(GitHub);

impl Server for GitHub {
    const TOKEN_VARIABLE: &str = "GITHUB_TOKEN";

    fn attach(sandbox: &mut Sandbox) -> Self {
        GitHub::attach(sandbox)
    }

    fn set_job(&self, commit: &str, job: Job) {
        let mut hub = self.hub();
        let node = match job {
            Job::Passed => nodes::job("test", "SUCCESS"),
            Job::Running => nodes::job("test", "IN_PROGRESS"),
            Job::Failed { output } => {
                let node = nodes::job("test", "FAILURE");
                hub.logs.insert(nodes::id_of(&node), nodes::job_log(output));
                node
            }
        };
        *hub.reports_on(REPOSITORY, commit) = vec![node];
    }

    fn open_pull_request(&self, conflicts: bool) {
        let mergeable = if conflicts {
            "CONFLICTING"
        } else {
            "MERGEABLE"
        };
        self.hub().pull = Some(nodes::pull().with("/mergeable", mergeable));
    }

    fn end_pull_request(&self, head: &str, merged: bool) {
        let state = if merged { "MERGED" } else { "CLOSED" };
        self.hub().finished = vec![nodes::finished_pull(state, head)];
    }

    fn request_changes(&self, commit: &str, by_maintainer: bool, text: &str) {
        let login = if by_maintainer {
            MAINTAINER
        } else {
            "stranger"
        };
        let review = nodes::changes_requested(login, commit, text);
        self.hub().reviews.push(review);
    }
}
