//! A repository of its own on a real Gitea.
//!
//! `Gitea::attach(&mut sandbox)` makes it the `origin` of the sandbox's `work`, with the token of a
//! writer who is not its owner.

mod runner;
mod server;

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard};

use serde_json::{Value, json};

pub use self::runner::Runner;
#[allow(unused_imports)] // Each test crate uses its own part.
pub use self::server::{AGENT, MAINTAINER, OWNER, READER, SERVER, STRANGER};
use super::sandbox::{Sandbox, wait_until};

pub const WORKFLOW_PATH: &str = "work/.gitea/workflows/ci.yml";
/// Its check is called `CI / test`.
pub const WORKFLOW: &str =
    "name: CI\non: push\njobs:\n  test:\n    runs-on: host\n    steps:\n      - run: make test\n";

const CREDENTIALS: &str = r#"!f() { echo username=token; echo "password=$GIT_PASSWORD"; }; f"#;

pub struct Gitea {
    /// `acme/NAME`
    pub repository: String,
    runner: Mutex<Runner>,
}

impl Gitea {
    /// The sandbox must have its repository. All that is in `work` is committed and pushed.
    pub fn attach(sandbox: &mut Sandbox) -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        let name = format!("widgets{}", NEXT.fetch_add(1, Ordering::SeqCst));
        SERVER.call(
            OWNER,
            "POST orgs/acme/repos",
            &json!({"name": name, "default_branch": "main"}),
        );
        let repository = format!("acme/{name}");
        let gitea = Self {
            runner: Mutex::new(Runner::register(&repository)),
            repository,
        };
        for (user, permission) in [(AGENT, "write"), (MAINTAINER, "write"), (READER, "read")] {
            gitea.call(
                OWNER,
                &format!("PUT /collaborators/{user}"),
                &json!({"permission": permission}),
            );
        }
        sandbox.set("GIT_ALLOW_PROTOCOL", "file:http");
        sandbox.set("GIT_PASSWORD", SERVER.token(AGENT));
        sandbox.set("GITEA_INSTANCE_URL", SERVER.url());
        sandbox.set("GITEA_TOKEN", SERVER.token(AGENT));
        sandbox.sh(
            "work",
            &format!(
                "git config --global credential.helper '{CREDENTIALS}'; git remote set-url origin {}
                 git add -A; git commit -qm more --allow-empty; git push -q origin main",
                gitea.url()
            ),
        );
        wait_until("the push is seen", || gitea.get("")["empty"] == false);
        gitea
    }

    pub fn url(&self) -> String {
        format!("{}/{}.git", SERVER.url(), self.repository)
    }

    /// `line` is a method and a path below the repository's.
    pub fn call(&self, user: &str, line: &str, body: &Value) -> Value {
        SERVER.call(user, &self.in_repository(line), body)
    }

    pub fn get(&self, path: &str) -> Value {
        self.call(OWNER, &format!("GET {path}"), &Value::Null)
    }

    pub fn runner(&self) -> MutexGuard<'_, Runner> {
        self.runner.lock().unwrap()
    }

    /// Ends the job `test` of the push of `commit`.
    pub fn run_test(&self, commit: &str, result: &str, output: &str) {
        let mut runner = self.runner();
        let task = runner.take(commit, "push", "test");
        runner.finish(&task, result, output);
    }

    /// As another service would.
    pub fn report(&self, commit: &str, context: &str, state: &str) {
        let status = json!({"context": context, "state": state, "description": "2 of 9", "target_url": "https://ci.example/7"});
        self.call(AGENT, &format!("POST /statuses/{commit}"), &status);
    }

    /// From `head`, which may be `USER:BRANCH`, into `main`. Returns its number.
    pub fn open_pull(&self, user: &str, head: &str, title: &str) -> u64 {
        let pull = json!({"head": head, "base": "main", "title": title});
        self.once_ready(user, "POST /pulls", &pull)["number"]
            .as_u64()
            .unwrap()
    }

    pub fn merge(&self, number: u64) {
        let how = json!({"Do": "squash", "delete_branch_after_merge": true});
        self.once_ready(OWNER, &format!("POST /pulls/{number}/merge"), &how);
    }

    /// On the first pull request, with comments on lines of the README.
    pub fn review(&self, user: &str, event: &str, body: &str, lines: &[(u64, &str)]) -> Value {
        let comments: Vec<Value> = lines
            .iter()
            .map(|(line, body)| json!({"path": "README", "new_position": line, "body": body}))
            .collect();
        self.call(
            user,
            "POST /pulls/1/reviews",
            &json!({"event": event, "body": body, "comments": comments}),
        )
    }

    /// Commits a new file, as somebody else.
    pub fn add_file(&self, branch: &str, path: &str) {
        let file = json!({"branch": branch, "content": "dGhlaXJzCg=="});
        self.call(MAINTAINER, &format!("POST /contents/{path}"), &file);
    }

    /// Adds a line to the README of `main`, where `topic` adds one too.
    pub fn make_conflict(&self) {
        let sha = self.get("/contents/README?ref=main")["sha"].take();
        let file = json!({"branch": "main", "sha": sha, "content": "cmVhZG1lCnRoZWlycwo="});
        self.call(MAINTAINER, "PUT /contents/README", &file);
    }

    /// The server takes a moment to get to a push, and refuses until then.
    fn once_ready(&self, user: &str, line: &str, body: &Value) -> Value {
        let mut answer = Value::Null;
        wait_until(line, || {
            let tried = SERVER.try_call(user, &self.in_repository(line), body);
            answer = serde_json::from_str(&tried.body).unwrap_or_default();
            tried.status < 300
        });
        answer
    }

    fn in_repository(&self, line: &str) -> String {
        line.replacen(' ', &format!(" repos/{}", self.repository), 1)
    }
}
