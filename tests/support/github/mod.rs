//! GitHub's API on loopback, in front of a sandbox's real `$ORIGIN`.
//!
//! `let github = GitHub::attach(&mut sandbox);` makes the sandbox's `work` a clone of
//! `github.com/acme/widgets`. Pushes are real, and the fake reads branches and commits from them.
//! The rest is in its [`Hub`]: `github.report("HEAD", job("test", "FAILURE"))`.

mod execute;
pub mod fleet;
mod graphql;
mod limits;
pub mod nodes;
mod rest;
mod runs;

use std::collections::HashMap;
use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard};

use maestro::Env;
use serde_json::{Value, json};

use self::execute::Query;
use self::limits::{Api, Limits};
use super::http::{Request, Response, Server};
use super::sandbox::{Sandbox, run};

pub const REPOSITORY: &str = "acme/widgets";
pub const TOKEN: &str = "made-up-github-token";

type Intercept = Box<dyn FnMut(&Request) -> Option<Response> + Send>;
type OnPoll = Box<dyn FnMut(&mut Hub, &str) + Send>;
type Tamper = Box<dyn Fn(&mut Value) + Send>;

/// All that the fake knows besides git. The values are made in [`nodes`].
#[derive(Default)]
pub struct Hub {
    /// Check runs, statuses and suites, by repository and commit.
    pub reports: HashMap<(String, String), Vec<Value>>,
    /// The open pull request, from the branch `topic`.
    pub pull: Option<Value>,
    pub reviews: Vec<Value>,
    pub threads: Vec<Value>,
    /// Its conversation.
    pub comments: Vec<Value>,
    /// Merged and closed pull requests.
    pub finished: Vec<Value>,
    pub issues: Vec<Value>,
    /// The repository that ours is a fork of.
    pub parent: Option<&'static str>,
    /// Whether the token's owner is an admin, who sees branch protection in another field.
    pub is_admin: bool,
    /// The GraphQL fields that the token may not read.
    pub withheld: Vec<&'static str>,
    /// The same for REST, by the last step of the path.
    pub forbidden: Vec<&'static str>,
    pub limits: Limits,
    /// Takes every commit that is asked about for pushed, and asks git nothing.
    pub has_every_commit: bool,
    /// By job: pieces of its log, each with how many times it is sent.
    pub logs: HashMap<u64, Vec<(String, usize)>>,
    /// Other REST resources, by their path below `/repos/`.
    pub resources: HashMap<String, Value>,
    /// Called with the commit that is asked about, before each `Gate` query is answered.
    pub on_poll: Option<OnPoll>,
    /// May answer any request in the fake's place.
    pub intercept: Option<Intercept>,
    /// Changes each `Gate` answer.
    pub tamper: Option<Tamper>,
    /// Each GraphQL request's body, and its answer.
    pub exchanges: Vec<(Value, Value)>,
}

impl Hub {
    pub fn reports_on(&mut self, repository: &str, sha: &str) -> &mut Vec<Value> {
        let key = (repository.to_owned(), sha.to_owned());
        self.reports.entry(key).or_default()
    }

    /// Gives a job an error annotation that belongs to no file.
    pub fn annotate(&mut self, job: u64, message: &str) {
        let annotation =
            json!({"path": ".github", "annotation_level": "failure", "message": message});
        let path = format!("{REPOSITORY}/check-runs/{job}/annotations");
        self.resources.insert(path, json!([annotation]));
    }

    fn pushed(&self, git: &Git, revision: &str) -> Option<String> {
        if self.has_every_commit {
            return Some(revision.to_owned());
        }
        git.commit("origin.git", revision)
    }

    fn committed_date(&self, git: &Git, sha: &str) -> Option<String> {
        if self.has_every_commit {
            return None;
        }
        git.ask("origin.git", &["log", "-1", "--format=%cI", sha])
    }
}

pub struct GitHub {
    api: Server,
    /// Where logs are kept: another host, which the token must never reach.
    pub storage: Server,
    hub: Arc<Mutex<Hub>>,
    git: Git,
}

impl GitHub {
    /// The sandbox must have its repository.
    pub fn attach(sandbox: &mut Sandbox) -> Self {
        sandbox.pretend_origin_is(&format!("https://github.com/{REPOSITORY}.git"));
        let (hub, git) = (Arc::<Mutex<Hub>>::default(), Git(sandbox.env.clone()));
        let storage = Server::start({
            let hub = Arc::clone(&hub);
            move |request| stored_log(&hub.lock().unwrap(), request)
        });
        let api = Server::start({
            let (hub, git, storage) = (Arc::clone(&hub), git.clone(), storage.url());
            move |request| answer(&mut hub.lock().unwrap(), &git, &storage, request)
        });
        sandbox.set("GITHUB_API_URL", api.url());
        sandbox.set("GITHUB_GRAPHQL_URL", format!("{}/graphql", api.url()));
        sandbox.set("GITHUB_TOKEN", TOKEN);
        // The machine's own `gh` is never asked.
        sandbox.program("gh", "exit 1");
        Self {
            api,
            storage,
            hub,
            git,
        }
    }

    pub fn hub(&self) -> MutexGuard<'_, Hub> {
        self.hub.lock().unwrap()
    }

    /// Adds a check run, a status or a suite to a commit, as `work` names it.
    pub fn report(&self, revision: &str, node: Value) {
        let sha = self.git.commit("work/.git", revision).unwrap();
        self.hub().reports_on(REPOSITORY, &sha).push(node);
    }

    pub fn url(&self) -> String {
        self.api.url()
    }

    pub fn requests(&self) -> Vec<Request> {
        self.api.requests()
    }
}

#[derive(Clone)]
struct Git(Env);

impl Git {
    fn commit(&self, git_dir: &str, revision: &str) -> Option<String> {
        let revision = format!("{revision}^{{commit}}");
        self.ask(git_dir, &["rev-parse", "-q", "--verify", &revision])
    }

    fn ask(&self, git_dir: &str, arguments: &[&str]) -> Option<String> {
        let mut git = self.0.command("git");
        git.current_dir(self.0.path("TMP")?)
            .args(["--git-dir", git_dir]);
        let ran = run(git.args(arguments));
        (ran.code == Some(0)).then(|| ran.stdout.trim().to_owned())
    }
}

pub fn refusal(status: u16, message: &str) -> Response {
    Response::json(status, &json!({"message": message}))
}

fn answer(hub: &mut Hub, git: &Git, storage: &str, request: &Request) -> Response {
    if let Some(response) = hub
        .intercept
        .as_mut()
        .and_then(|intercept| intercept(request))
    {
        return response;
    }
    if request.header("user-agent").is_none() {
        return refusal(403, "Request forbidden by administrative rules.");
    }
    if request.header("authorization") != Some(&format!("Bearer {TOKEN}")) {
        return refusal(401, "Bad credentials");
    }
    // An Enterprise Server has the same API under `/api`.
    let path = request.path.split('?').next().unwrap();
    let path = path.trim_start_matches("/api/v3");
    let (api, response) = match (request.method.as_str(), path, path.strip_prefix("/repos/")) {
        ("POST", "/graphql" | "/api/graphql", _) => {
            (Api::GraphQl, query(hub, git, &request.json()))
        }
        ("GET", _, Some(resource)) => (Api::Rest, rest::answer(hub, storage, resource, request)),
        ("GET", "/rate_limit", _) => (Api::Rest, Response::json(200, &json!({}))),
        _ => return refusal(404, "Not Found"),
    };
    hub.limits.stamp(api, response)
}

fn query(hub: &mut Hub, git: &Git, body: &Value) -> Response {
    let query = match Query::parse(body) {
        Ok(query) => query,
        Err(message) => return Response::json(200, &json!({"errors": [{"message": message}]})),
    };
    if let Some(refusal) = hub.limits.admit(Api::GraphQl, "graphql", query.cost()) {
        return refusal;
    }
    let answer = graphql::answer(hub, git, &query, &body["variables"]);
    let response = Response::json(200, &answer);
    hub.exchanges.push((body.clone(), answer));
    response
}

fn stored_log(hub: &Hub, request: &Request) -> Response {
    let job = request.path[1..].strip_suffix("?sig=signed");
    let pieces = job
        .and_then(|job| hub.logs.get(&job.parse().ok()?))
        .cloned();
    match pieces.filter(|_| request.header("authorization").is_none()) {
        Some(pieces) => Response::streamed("text/plain", move |stream| {
            let mut sent = pieces
                .iter()
                .flat_map(|(text, times)| std::iter::repeat_n(text, *times));
            sent.try_for_each(|text| stream.write_all(text.as_bytes()))
        }),
        None => refusal(403, "AuthenticationFailed"),
    }
}
