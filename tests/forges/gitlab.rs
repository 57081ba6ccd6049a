//! The contract on the fake GitLab. What is particular to GitLab is in `tests/gitlab`.

use crate::support::contract::{Job, Server};
use crate::support::github::nodes::With;
use crate::support::gitlab::GitLab;
use crate::support::gitlab::things::{
    MAINTAINER, Pipeline, comment, job, merge_request, note, reviewer,
};
use crate::support::sandbox::Sandbox;

crate::contract_tests!(GitLab);

impl Server for GitLab {
    const TOKEN_VARIABLE: &str = "GITLAB_TOKEN";

    fn attach(sandbox: &mut Sandbox) -> Self {
        GitLab::attach(sandbox)
    }

    fn set_job(&self, commit: &str, state: Job) {
        let mut lab = self.lab();
        let test = match state {
            Job::Passed => job("test", "success"),
            Job::Running => job("test", "running"),
            Job::Failed { output } => lab.failed_job("test", output),
        };
        lab.pipelines.push(Pipeline::new(commit, [test]));
    }

    fn open_pull_request(&self, conflicts: bool) {
        let status = if conflicts { "conflict" } else { "mergeable" };
        let request = merge_request().with("/detailed_merge_status", status);
        self.lab().merge_requests = vec![request.with("/has_conflicts", conflicts)];
    }

    fn end_pull_request(&self, head: &str, merged: bool) {
        let state = if merged { "merged" } else { "closed" };
        self.lab().merge_requests = vec![merge_request().with("/state", state).with("/sha", head)];
    }

    fn request_changes(&self, _commit: &str, by_maintainer: bool, text: &str) {
        let name = if by_maintainer {
            MAINTAINER
        } else {
            "stranger"
        };
        let mut lab = self.lab();
        lab.reviewers.push(reviewer(name, "requested_changes"));
        lab.discussions.push(comment(&note(name, text)));
    }
}
