//! GitHub's API on loopback, in front of a sandbox's real `$ORIGIN`.
//!
//! `let github = GitHub::attach(&mut sandbox);` makes the sandbox's `work` a clone of
//! `github.com/acme/widgets`. Pushes are real, and the fake reads branches and commits from them.
//! The rest is in its [`Hub`]: `github.report("HEAD", job("test", "FAILURE"))`.

mod graphql;
pub mod nodes;

use std::collections::HashMap;
use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard};

use maestro::Env;
use serde_json::{Value, json};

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
    /// Merged and closed pull requests.
    pub finished: Vec<Value>,
    pub issues: Vec<Value>,
    /// The repository that ours is a fork of.
    pub parent: Option<&'static str>,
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
        let url = format!("https://github.com/{REPOSITORY}.git");
        sandbox.sh(
            "work",
            &format!(
                "git remote set-url origin {url}; git config --global url.$ORIGIN.insteadOf {url}"
            ),
        );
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
        let mut git = self.0.command("git");
        git.current_dir(self.0.path("TMP")?).args([
            "--git-dir",
            git_dir,
            "rev-parse",
            "-q",
            "--verify",
        ]);
        let ran = run(git.arg(format!("{revision}^{{commit}}")));
        (ran.code == Some(0)).then(|| ran.stdout.trim().to_owned())
    }

    fn pushed(&self, revision: &str) -> Option<String> {
        self.commit("origin.git", revision)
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
    let resource = path.trim_start_matches("/api/v3").strip_prefix("/repos/");
    match (request.method.as_str(), path, resource) {
        ("POST", "/graphql" | "/api/graphql", _) => {
            let answer = graphql::answer(hub, git, &request.json());
            hub.exchanges.push((request.json(), answer.clone()));
            Response::json(200, &answer).header("x-ratelimit-remaining", "4999")
        }
        ("GET", _, Some(resource)) => rest(hub, storage, resource),
        _ => refusal(404, "Not Found"),
    }
}

fn rest(hub: &Hub, storage: &str, resource: &str) -> Response {
    let has_log = |job: &&str| hub.logs.contains_key(&job.parse().unwrap());
    let job = resource
        .split_once("/actions/jobs/")
        .and_then(|(_, job)| job.strip_suffix("/logs"));
    match (job.filter(has_log), hub.resources.get(resource)) {
        (Some(job), _) => Response::new(302, "text/html", "")
            .header("location", format!("{storage}/{job}?sig=signed")),
        (_, Some(value)) => Response::json(200, value),
        _ if resource.ends_with("/annotations") => Response::json(200, &json!([])),
        _ => refusal(404, "Not Found"),
    }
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
