//! The example jobs for GitLab CI and Gitea's Actions, as they are, with real Claude Code.

use std::path::Path;

use crate::action::NPM;
use crate::agents::{Agent, installed};
use crate::delivery::{FINISH, assert_sent_back_once, forgetful};
use crate::support::gitea::{AGENT, Gitea, SERVER, WORKFLOW, WORKFLOW_PATH};
use crate::support::gitlab::things::{PATH, Pipeline, job};
use crate::support::gitlab::{GitLab, TOKEN};
use crate::support::http::Response;
use crate::support::model::Model;
use crate::support::sandbox::{Ran, Sandbox, run, wait_until};

const TASK: &str = "--$(exit) notes";

/// A release with links in place of the executables, which would take long to compress.
const PACK: &str =
    "mkdir -p maestro-0/bin; ln -s $BUILT maestro-0/bin; tar -czf maestro.tar.gz maestro-0";

/// An agent that forgets to push, and a repository with the example at `path`.
fn prepare(example: &str, path: &str) -> (Sandbox, Model) {
    let (mut sandbox, model) = forgetful(Agent::Claude, FINISH);
    let source = Path::new(env!("CARGO_MANIFEST_DIR"));
    sandbox.set("PINNED", source.join("tests/hosts/package.json"));
    sandbox.set("BUILT", env!("CARGO_BIN_EXE_maestro"));
    sandbox.set("MAESTRO_CI_WAIT_SECONDS", "20");
    sandbox.program("npm", NPM);
    sandbox.sh("", PACK);
    let text = std::fs::read(source.join("installer/examples").join(example)).unwrap();
    sandbox.write(format!("work/{path}"), text);
    (sandbox, model)
}

fn tarball(sandbox: &Sandbox) -> String {
    format!(
        "MAESTRO_TARBALL=file://{}",
        sandbox.path("maestro.tar.gz").display()
    )
}

#[track_caller]
fn assert_ends(ran: &Ran, is_green: bool, word: &str) {
    let said = format!("{}{}", ran.stdout, ran.stderr);
    assert!(said.contains(&format!("maestro: {word}")), "{said}");
    assert_eq!(ran.code == Some(0), is_green, "{said}");
}

/// The pipeline of the agent's push ends with `status`.
fn run_on_gitlab(status: &'static str) -> (Ran, Model) {
    let (sandbox, model) = prepare("gitlab-ci.yml", ".gitlab-ci.yml");
    let main = sandbox.sh(
        "work",
        "git add -A; git commit -qm Job; git push -q; git rev-parse HEAD",
    );
    let gitlab = GitLab::start(&sandbox.env);
    let url = format!("{}/{PATH}", gitlab.url());
    sandbox.pretend_origin_is(&format!("{}.git", url.replace("//", "//oauth2@")));
    let pipeline = Pipeline {
        reference: "agent/52",
        ..Pipeline::new("", [job("test", status)])
    };
    let mut listed = pipeline.to_json();
    gitlab.lab().pipelines.push(pipeline);
    gitlab.lab().intercept = Some(Box::new(move |request| {
        let (_, sha) = request.path.split_once("/pipelines?sha=")?;
        listed["sha"] = sha.get(..40).filter(|sha| *sha != main)?.into();
        Some(Response::json(200, &serde_json::json!([listed])))
    }));
    let mut runner = sandbox.command(installed("gitlab-ci-local"));
    runner.args(["--force-shell-executor", "--shell-isolation", "--no-color"]);
    for variable in [
        // It says `false` itself.
        "GITLAB_CI=true".to_owned(),
        "CI_JOB_ID=52".to_owned(),
        format!("CI_SERVER_URL={}", gitlab.url()),
        format!("CI_API_V4_URL={}/api/v4", gitlab.url()),
        format!("CI_PROJECT_URL={url}"),
        format!("CI_PROJECT_PATH={PATH}"),
        format!("GITLAB_TOKEN={TOKEN}"),
        format!("TASK={}", TASK.replace('$', "$$")),
        tarball(&sandbox),
    ] {
        runner.args(["--variable", &variable]);
    }
    (run(&mut runner), model)
}

#[test]
fn the_gitlab_job_passes_once_the_work_is_pushed_and_green() {
    let (ran, model) = run_on_gitlab("success");
    assert_ends(&ran, true, "done");
    assert_sent_back_once(&model);
}

#[test]
fn the_gitlab_job_fails_while_the_pipeline_is_red() {
    let (ran, model) = run_on_gitlab("failed");
    assert_ends(&ran, false, "work_remains");
    assert!(model.heard()[4].contains("CI is failing: test"));
}

/// `act` stands in for Gitea's runner, which descends from it.
#[test]
fn the_gitea_workflow_waits_for_the_checks_of_its_push() {
    let example = ".gitea/workflows/agent.yml";
    let (mut sandbox, model) = prepare("gitea-actions.yml", example);
    sandbox.write(WORKFLOW_PATH, WORKFLOW);
    let gitea = Gitea::attach(&mut sandbox);
    assert_eq!(gitea.get("/actions/workflows")["total_count"], 2);
    let mut act = sandbox.command("act");
    act.env_remove("GITEA_TOKEN")
        .env_remove("GITEA_INSTANCE_URL")
        .env("ACT_DISABLE_VERSION_CHECK", "1");
    act.args([
        "workflow_dispatch",
        "--workflows",
        example,
        "--platform",
        "ubuntu-latest=-self-hosted",
    ])
    .args([
        "--container-daemon-socket",
        "-",
        "--no-cache-server",
        "--action-offline-mode",
    ])
    .args([
        "--var",
        &tarball(&sandbox),
        "--input",
        &format!("task={TASK}"),
    ])
    .args(["--env", &format!("GITHUB_SERVER_URL={}/", SERVER.url())])
    .args(["--env", &format!("GITHUB_API_URL={}/api/v1", SERVER.url())])
    .args(["--env", &format!("GITHUB_REPOSITORY={}", gitea.repository)])
    .args(["--env", "GITHUB_RUN_NUMBER=99"])
    .args([
        "--secret",
        "GITHUB_TOKEN=the-jobs-own",
        "--secret",
        "ANTHROPIC_API_KEY=made-up",
    ])
    .args(["--secret", &format!("AGENT_TOKEN={}", SERVER.token(AGENT))]);
    let ran = std::thread::scope(|scope| {
        let job = scope.spawn(|| run(&mut act));
        wait_until("the agent has stopped again", || {
            model.heard().len() == 4 || job.is_finished()
        });
        let pushed = sandbox.sh("work", "git ls-remote origin 'agent/*' | cut -f1");
        if !pushed.is_empty() {
            gitea.run_test(&pushed, "SUCCESS", "ok");
        }
        job.join().unwrap()
    });
    assert_ends(&ran, true, "done");
    assert!(!ran.stdout.contains("No CI ran"), "{ran:#?}");
    assert_sent_back_once(&model);
}
