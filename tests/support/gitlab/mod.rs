//! GitLab's REST API on loopback, in front of a sandbox's real `$ORIGIN`.
//!
//! `GitLab::attach(&mut sandbox)` makes the sandbox's `work` a clone of a project in a subgroup.
//! Pushes are real, and the fake reads branches and commits from them. The rest is in its [`Lab`].

mod api;
pub mod things;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use maestro::Env;
use serde_json::Value;

use self::things::{PATH, PROJECT, Pipeline, job, project, trace};
use super::http::{Request, Response, Server};
use super::sandbox::Sandbox;

pub const TOKEN: &str = "made-up-gitlab-token";

type Intercept = Box<dyn FnMut(&Request) -> Option<Response> + Send>;

/// All that the fake knows besides git. The values are made in [`things`].
#[derive(Default)]
pub struct Lab {
    /// Ours is the first.
    pub projects: Vec<Value>,
    pub merge_requests: Vec<Value>,
    pub pipelines: Vec<Pipeline>,
    /// By job.
    pub traces: HashMap<u64, String>,
    /// The temporary merges, each with its parents.
    pub merges: HashMap<String, Vec<String>>,
    pub discussions: Vec<Value>,
    pub reviewers: Vec<Value>,
    pub issues: Vec<Value>,
    /// An old server ignores `source_project_id`, calls trigger jobs bridges, and does not say
    /// which pipeline a status is in.
    pub is_old: bool,
    /// What the token may not read, by a step of its path.
    pub forbidden: Vec<&'static str>,
    /// May answer any request in the fake's place.
    pub intercept: Option<Intercept>,
}

impl Lab {
    /// A failed job whose script has printed `output`.
    pub fn failed_job(&mut self, name: &str, output: &str) -> Value {
        let failed = job(name, "failed");
        self.traces
            .insert(failed["id"].as_u64().unwrap(), trace(output));
        failed
    }
}

pub struct GitLab {
    server: Server,
    lab: Arc<Mutex<Lab>>,
}

impl GitLab {
    /// Knows the branches of the `$ORIGIN` in `env`.
    pub fn start(env: &Env) -> Self {
        let lab = Arc::new(Mutex::new(Lab {
            projects: vec![project(PROJECT, PATH)],
            ..Lab::default()
        }));
        let server = Server::start({
            let (lab, env) = (Arc::clone(&lab), env.clone());
            move |request| api::answer(&mut lab.lock().unwrap(), &env, request)
        });
        Self { server, lab }
    }

    /// The sandbox must have its repository.
    pub fn attach(sandbox: &mut Sandbox) -> Self {
        let gitlab = Self::start(&sandbox.env);
        sandbox.pretend_origin_is(&format!("{}/{PATH}.git", gitlab.url()));
        sandbox.set("GITLAB_HOST", gitlab.url());
        sandbox.set("GITLAB_TOKEN", TOKEN);
        gitlab
    }

    pub fn lab(&self) -> MutexGuard<'_, Lab> {
        self.lab.lock().unwrap()
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    pub fn requests(&self) -> Vec<Request> {
        self.server.requests()
    }
}
