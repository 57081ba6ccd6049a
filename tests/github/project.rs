//! A pushed topic branch on the fake GitHub, and the ways to run the gate on it.

use serde_json::{Value, json};

use crate::support::github::nodes::{With, id_of, job, job_log, pull};
use crate::support::github::{GitHub, refusal};
use crate::support::hook::Hook;
use crate::support::report::{self, Checked};
use crate::support::sandbox::Sandbox;

pub struct Project {
    pub sandbox: Sandbox,
    pub github: GitHub,
    pub head: String,
}

impl Project {
    /// `topic` is one commit ahead of `main`.
    pub fn new() -> Self {
        let mut sandbox = Sandbox::new().with_repo();
        let github = GitHub::attach(&mut sandbox);
        sandbox.sh("work", "git switch -qc topic");
        let mut project = Self {
            sandbox,
            github,
            head: String::new(),
        };
        project.push("echo topic >> README");
        project
    }

    pub fn with_pull() -> Self {
        let project = Self::new();
        project.github.hub().pull = Some(pull());
        project
    }

    /// Commits what `script` changes, and pushes it.
    pub fn push(&mut self, script: &str) {
        let script = format!(
            "{script}\ngit add -A; git commit -qm change; git push -qu origin HEAD; git rev-parse HEAD"
        );
        self.head = self.sandbox.sh("work", &script);
    }

    pub fn add_workflow(&mut self) {
        self.set_workflow("on: push");
    }

    pub fn set_workflow(&mut self, text: &str) {
        self.sandbox.write("work/.github/workflows/ci.yml", text);
        self.push("true");
    }

    /// Opens the pull request, into a branch whose protection requires these checks.
    pub fn require(&self, names: &[&str]) -> &Self {
        let protection = json!({"requiredStatusCheckContexts": names});
        self.github.hub().pull = Some(pull().with("/baseRef/refUpdateRule", protection));
        self
    }

    /// Makes `nodes` all that is reported on HEAD.
    pub fn ci(&self, nodes: impl IntoIterator<Item = Value>) -> &Self {
        self.github
            .hub()
            .reports
            .retain(|(_, sha), _| *sha != self.head);
        for node in nodes {
            self.github.report(&self.head, node);
        }
        self
    }

    /// Adds a failed job whose failing step printed `output`, and returns its id.
    pub fn fail(&self, name: &str, output: &str) -> u64 {
        let failed = job(name, "FAILURE");
        let id = id_of(&failed);
        self.github.hub().logs.insert(id, job_log(output));
        self.github.report(&self.head, failed);
        id
    }

    /// Answers the first request whose path holds `part` with a 502.
    pub fn fail_once(&self, part: &'static str) {
        let mut outage = Some(502);
        self.github.hub().intercept = Some(Box::new(move |request| {
            let status = outage.take_if(|_| request.path.contains(part))?;
            Some(refusal(status, ""))
        }));
    }

    pub fn check(&self) -> Checked {
        self.check_with(&[])
    }

    pub fn check_with(&self, arguments: &[&str]) -> Checked {
        report::check(&self.sandbox, arguments)
    }

    pub fn hook(&self) -> Hook<'_> {
        Hook::new(&self.sandbox)
    }

    /// The reason, if a stop is blocked.
    pub fn stop(&self) -> Option<String> {
        report::stop(&self.sandbox)
    }
}
