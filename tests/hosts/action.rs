//! The example workflows, as they are, under `act`. The agents and git are real, and the remote is on
//! the fake GitHub.

use std::path::Path;

use serde_json::json;

use crate::agents::Agent;
use crate::delivery::{FINISH, assert_sent_back_once, forgetful};
use crate::support::github::nodes::job;
use crate::support::github::{GitHub, REPOSITORY, TOKEN};
use crate::support::model::Model;
use crate::support::sandbox::{Sandbox, run};

const TASK: &str = "--$(exit) notes";

/// `npm` cannot install here. This checks that the version is the one that is already on `PATH`.
pub const NPM: &str = r#"package=${3%@*} version=${3##*@}
grep -qF "\"$package\": \"$version\"" "$PINNED""#;

/// Compressing these executables would take far longer than the test.
const PACK: &str = r#"mkdir -p maestro/installer; cp -r "$SOURCE"/installer/{action,install.sh} maestro/installer
tar -C "$BUILT" -c --transform 's|^|maestro/bin/|' \
    maestro maestro-install mpo-extension notify-handler stop-validator >maestro.tar"#;

/// A repository with an example among its workflows, and CI for every push.
struct Job {
    sandbox: Sandbox,
    github: GitHub,
    model: Model,
    example: &'static str,
    /// The job's own token.
    token: &'static str,
}

impl Job {
    /// The agent writes a file and stops, and does `then` when it is sent back.
    fn new(example: &'static str, then: &str) -> Self {
        // The Bash of Maestro's own agent is called as Claude Code's is.
        let agent = if example == "codex" {
            Agent::Codex
        } else {
            Agent::Claude
        };
        let (mut sandbox, model) = forgetful(agent, then);
        let github = GitHub::attach(&mut sandbox);
        github.hub().limits.hourly = 1000;
        let source = Path::new(env!("CARGO_MANIFEST_DIR"));
        sandbox.set("SOURCE", source);
        sandbox.set(
            "BUILT",
            Path::new(env!("CARGO_BIN_EXE_maestro")).with_file_name(""),
        );
        sandbox.set("PINNED", source.join("tests/hosts/package.json"));
        sandbox.set("DEEPSEEK_BASE_URL", format!("{}/v1", model.url()));
        sandbox.set("ACT_DISABLE_VERSION_CHECK", "1");
        sandbox.program("npm", NPM);
        sandbox.sh("", PACK);
        sandbox.write(
            "work/.github/workflows/ci.yml",
            "on: [push, pull_request]\njobs: {test: {runs-on: ubuntu-latest, steps: [{run: 'true'}]}}\n",
        );
        sandbox.sh(
            "work",
            &format!("cp $SOURCE/installer/action/examples/{example}.yml .github/workflows"),
        );
        Self {
            sandbox,
            github,
            model,
            example,
            token: TOKEN,
        }
    }

    /// Whether the job ends green, and its `outcome`.
    fn run(&self) -> (bool, String) {
        let sandbox = &self.sandbox;
        sandbox.sh("work", "git add .; git commit -qm Workflows; git push -q");
        let at = |name| sandbox.path(name).display().to_string();
        let api = self.github.url();
        let mut act = sandbox.command("act");
        act.env_remove("GITHUB_TOKEN")
            .args([
                "workflow_dispatch",
                "--workflows",
                &format!(".github/workflows/{}.yml", self.example),
            ])
            .args([
                "--platform",
                "ubuntu-latest=-self-hosted",
                "--container-daemon-socket",
                "-",
            ])
            .args(["--no-cache-server", "--action-offline-mode"])
            .args([
                "--local-repository",
                &format!("OWNER/maestro@v0.1.0={}", at("maestro")),
            ])
            .args(["--var", &format!("MAESTRO_TARBALL={}", at("maestro.tar"))])
            .args([
                "--input",
                &format!("task={TASK}"),
                "--input",
                &format!("tasks={}", json!([TASK])),
            ])
            .args(["--env", &format!("GITHUB_API_URL={api}")])
            .args(["--env", &format!("GITHUB_GRAPHQL_URL={api}/graphql")])
            .args(["--secret", &format!("GITHUB_TOKEN={}", self.token)])
            .args(["--secret", &format!("APP_TOKEN={TOKEN}")]);
        for key in ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "DEEPSEEK_API_KEY"] {
            act.args(["--secret", &format!("{key}=made-up")]);
        }
        let ran = run(&mut act);
        eprintln!("{}{}", ran.stdout, ran.stderr);
        let (_, output) = ran
            .stdout
            .rsplit_once("::set-output:: outcome=")
            .expect("no outcome");
        (
            ran.code == Some(0),
            output.lines().next().unwrap().to_owned(),
        )
    }

    /// CI has not appeared at the first look, and has failed at the next.
    fn assert_ci_is_waited_for(mut self) {
        self.sandbox.set("MAESTRO_CI_WAIT_SECONDS", "3");
        let mut looks = 0..;
        self.github.hub().on_poll = Some(Box::new(move |hub, sha| {
            if looks.next() > Some(1) {
                *hub.reports_on(REPOSITORY, sha) = vec![job("test", "FAILURE")];
            }
        }));
        assert_eq!(self.run(), (false, "work_remains".into()));
        assert!(self.model.heard()[4].contains("CI is failing: test"));
    }
}

fn ends_by_its_task(example: &'static str) {
    for (then, expected) in [
        (FINISH, (true, "done".into())),
        ("true", (false, "work_remains".into())),
    ] {
        let job = Job::new(example, then);
        assert_eq!(job.run(), expected);
        assert_sent_back_once(&job.model);
        assert!(job.model.heard()[0].contains(TASK));
        assert!(!job.github.hub().exchanges.is_empty());
    }
}

#[test]
fn the_claude_code_example_ends_by_its_task() {
    ends_by_its_task("claude-code");
}

#[test]
fn the_codex_example_ends_by_its_task() {
    ends_by_its_task("codex");
}

#[test]
fn the_maestro_run_example_ends_by_its_task() {
    ends_by_its_task("maestro-run");
}

#[test]
fn the_matrix_example_ends_by_its_task() {
    ends_by_its_task("matrix");
}

#[test]
fn a_run_that_changes_nothing_is_red() {
    let job = Job::new("claude-code", "rm notes.txt");
    assert_eq!(job.run(), (false, "work_remains".into()));
}

#[test]
fn with_an_apps_token_ci_gets_time_to_start() {
    let mut job = Job::new("maestro-run", FINISH);
    job.token = "the-jobs-own-token";
    let path = "work/.github/workflows/maestro-run.yml";
    let input = "host: maestro\n          github-token: ${{ secrets.APP_TOKEN }}";
    job.sandbox
        .write(path, job.sandbox.read(path).replace("host: maestro", input));
    job.assert_ci_is_waited_for();
}

/// Leaves `token` where `actions/checkout` does, for which `act` only copies the folder.
fn checked_out_with(token: &str) -> Job {
    let job = Job::new("maestro-run", FINISH);
    let header = format!("AUTHORIZATION: basic $(printf x-access-token:{token} | base64)");
    job.sandbox.sh(
        "work",
        &format!("git config http.https://github.com/.extraheader \"{header}\""),
    );
    job
}

#[test]
fn so_it_does_where_only_the_checkout_has_another_token() {
    checked_out_with("an-apps-token").assert_ci_is_waited_for();
    assert_eq!(checked_out_with(TOKEN).run(), (true, "done".into()));
}

#[test]
fn so_it_does_where_the_remotes_address_has_another_token() {
    let pushing_with = |token: &str| {
        let job = Job::new("maestro-run", FINISH);
        let url = format!("https://x-access-token:{token}@github.com/{REPOSITORY}.git");
        let script = format!(
            "git remote set-url --push origin {url}; git config --global --add url.$ORIGIN.insteadOf {url}"
        );
        job.sandbox.sh("work", &script);
        job
    };
    pushing_with("an-apps-token").assert_ci_is_waited_for();
    assert_eq!(pushing_with(TOKEN).run(), (true, "done".into()));
}
