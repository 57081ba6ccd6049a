//! A pushed topic branch on the fake GitLab.

use std::sync::MutexGuard;

use serde_json::Value;

use crate::support::github::nodes::With;
use crate::support::gitlab::things::{self, PROJECT, Pipeline, UPSTREAM, merge_request};
use crate::support::gitlab::{GitLab, Lab};
use crate::support::report::{self, Checked};
use crate::support::sandbox::Sandbox;

pub struct Project {
    pub sandbox: Sandbox,
    pub gitlab: GitLab,
    pub head: String,
}

impl Project {
    /// `topic` is one commit ahead of `main`.
    pub fn new() -> Self {
        let mut sandbox = Sandbox::new().with_repo();
        let gitlab = GitLab::attach(&mut sandbox);
        let mut project = Self {
            sandbox,
            gitlab,
            head: String::new(),
        };
        project.push("git switch -qc topic; echo topic >> README");
        project
    }

    pub fn with_request() -> Self {
        let project = Self::new();
        project.open(merge_request());
        project
    }

    /// Ours is a fork, and the merge request is upstream.
    pub fn with_request_upstream() -> Self {
        let project = Self::new();
        let upstream = things::project(UPSTREAM, "upstream/widgets");
        project.lab().projects[0]["forked_from_project"] = upstream.clone();
        project.lab().projects.push(upstream);
        let request = merge_request().with("/project_id", UPSTREAM);
        assert_eq!(request["source_project_id"], PROJECT);
        project.open(request.with("/target_project_id", UPSTREAM));
        project
    }

    /// Commits what `script` changes, and pushes it. Returns the commit before.
    pub fn push(&mut self, script: &str) -> String {
        let script = format!(
            "{script}\ngit add -A; git commit -qm change; git push -qu origin HEAD; git rev-parse HEAD"
        );
        std::mem::replace(&mut self.head, self.sandbox.sh("work", &script))
    }

    pub fn lab(&self) -> MutexGuard<'_, Lab> {
        self.gitlab.lab()
    }

    /// Makes it the only merge request.
    pub fn open(&self, request: Value) -> &Self {
        self.lab().merge_requests = vec![request];
        self
    }

    /// For the push of HEAD.
    pub fn pipeline(&self, jobs: impl IntoIterator<Item = Value>) -> Pipeline {
        Pipeline::new(&self.head, jobs)
    }

    /// Makes them the only pipelines.
    pub fn ci(&self, pipelines: impl IntoIterator<Item = Pipeline>) -> &Self {
        self.lab().pipelines = pipelines.into_iter().collect();
        self
    }

    pub fn jobs(&self, jobs: impl IntoIterator<Item = Value>) -> &Self {
        self.ci([self.pipeline(jobs)])
    }

    /// Adds `pipeline` as the merge request's `head_pipeline`.
    pub fn head_pipeline(&self, pipeline: Pipeline) -> &Self {
        let mut lab = self.lab();
        lab.merge_requests[0]["head_pipeline"] = pipeline.to_json();
        lab.pipelines.push(pipeline);
        self
    }

    /// A temporary merge of `commit` into `main`.
    pub fn merge_of(&self, commit: &str) -> String {
        let merge: String = commit.chars().rev().collect();
        let main = self.sandbox.sh("work", "git rev-parse main");
        self.lab()
            .merges
            .insert(merge.clone(), vec![main, commit.to_owned()]);
        merge
    }

    pub fn failed(&self, name: &str, output: &str) -> Value {
        self.lab().failed_job(name, output)
    }

    pub fn check(&self) -> Checked {
        report::check(&self.sandbox, &[])
    }

    pub fn stop(&self) -> Option<String> {
        report::stop(&self.sandbox)
    }
}

/// Starts a script whose commit and push are dated long ago.
pub const LONG_AGO: &str = "export GIT_COMMITTER_DATE=2026-02-01T00:00:00Z;";
