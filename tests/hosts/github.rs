//! The gate's GitHub half under real Claude Code, and its queries against GitHub's real schema.

use std::fs;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::agents::{Agent, sandbox};
use crate::support::github::nodes::{
    MAINTAINER, With, changes_requested, comment, finished_pull, id_of, job, job_log, pull,
    queue_event, remark, status, suite, thread,
};
use crate::support::github::{GitHub, REPOSITORY};
use crate::support::hook::{maestro, outcomes};
use crate::support::model::{Model, Reply};
use crate::support::sandbox::{Sandbox, fixture, run, run_with_input};

/// Takes half a minute: each of the two waits has one real pause.
#[test]
fn claude_waits_for_ci_reads_the_failure_and_pushes_a_fix() {
    let mut sandbox = sandbox();
    let github = GitHub::attach(&mut sandbox);
    let model = Arc::new(Model::start([
        Agent::Claude.shell("git switch -c topic && echo bug >> README && git commit -qam bug && git push -u origin topic"),
        Reply::text("Pushed."),
        Agent::Claude.shell("echo fix >> README && git commit -qam fix && git push"),
        Reply::text("Fixed."),
    ]));
    Agent::Claude.configure(&mut sandbox, &model);
    let installed = run(sandbox
        .command(env!("CARGO_BIN_EXE_maestro-install"))
        .args(["--host", "claude"]));
    assert_eq!(installed.code, Some(0), "{installed:#?}");

    let turns_at_each_poll = Arc::new(Mutex::new(Vec::new()));
    let (turns, watched) = (Arc::clone(&turns_at_each_poll), Arc::clone(&model));
    let mut states = ["IN_PROGRESS", "FAILURE", "IN_PROGRESS", "SUCCESS"].into_iter();
    let log = job_log(&fs::read_to_string(fixture("ci-logs/cargo-test.txt")).unwrap());
    github.hub().pull = Some(pull());
    github.hub().on_poll = Some(Box::new(move |hub, sha| {
        turns.lock().unwrap().push(watched.turns().len());
        let test = job("test-suite", states.next().unwrap());
        hub.logs.insert(id_of(&test), log.clone());
        *hub.reports_on(REPOSITORY, sha) = vec![test];
    }));

    let ran = run(Agent::Claude.headless(&sandbox).arg("Change the README."));
    assert_eq!(ran.stdout.trim(), "Fixed.", "{ran:#?}");
    let heard = model.heard();
    for words in [
        "CI is failing: test-suite",
        "tests::adds_every_price",
        "src/lib.rs:11:9",
    ] {
        assert!(heard[2].contains(words), "{}", heard[2]);
    }
    assert_eq!(heard.len(), 4);
    assert_eq!(
        *turns_at_each_poll.lock().unwrap(),
        [2, 2, 4, 4],
        "no turn during a wait"
    );
    assert_eq!(outcomes(&sandbox), ["work_remains", "done"]);
}

/// What the published schema has against each request and its answer.
fn faults(sandbox: &Sandbox, exchanges: &[(Value, Value)]) -> String {
    let script = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/hosts/validate-queries.mjs"
    );
    let ran = run_with_input(
        sandbox.command("node").arg(script),
        json!(exchanges).to_string(),
    );
    assert_eq!(ran.code, Some(0), "{ran:#?}");
    ran.stdout
}

#[test]
fn the_queries_and_the_fakes_answers_fit_githubs_schema() {
    let mut sandbox = Sandbox::new().with_repo();
    let github = GitHub::attach(&mut sandbox);
    let head = sandbox.sh("work", "git switch -qc topic; git commit -qm x --allow-empty; git push -qu origin topic; git rev-parse HEAD");
    for node in [
        job("test", "FAILURE"),
        status("ci", "PENDING"),
        suite("IN_PROGRESS"),
    ] {
        github.report("HEAD", node);
    }
    let mut hub = github.hub();
    hub.parent = Some("upstream/widgets");
    let rules = json!([
        {"parameters": {"__typename": "RequiredStatusChecksParameters", "requiredStatusChecks": [{"context": "test"}]}},
        {"parameters": {"__typename": "WorkflowsParameters", "workflows": [{"path": "ci.yml"}]}},
    ]);
    let open = pull()
        .with(
            "/baseRef/refUpdateRule",
            json!({"requiredStatusCheckContexts": ["test"]}),
        )
        .with("/baseRef/rules", rules)
        .with("/timelineItems", vec![queue_event(Some("manual"))]);
    hub.pull = Some(open);
    hub.comments.push(remark(MAINTAINER, "Thanks."));
    hub.finished.push(finished_pull("MERGED", &head));
    hub.reviews
        .push(changes_requested(MAINTAINER, &head, "No."));
    hub.threads = vec![thread(&[comment(MAINTAINER, "Why?"), comment("app[bot]", "Yes.")]); 101];
    hub.issues.push(
        json!({"__typename": "Issue", "number": 7, "title": "Bent", "url": "https://github.com"}),
    );
    drop(hub);
    sandbox.write(
        "home/.maestro/maestro.toml",
        "open_issues_block = true\ntrusted_reviewers = ['a']",
    );
    for merge in ["refs/heads/topic", "refs/pull/42/head"] {
        sandbox.sh("work", &format!("git config branch.topic.merge {merge}"));
        assert_eq!(maestro(&sandbox, &["check"]).code, Some(1));
    }
    github.hub().is_admin = true;
    maestro(&sandbox, &["doctor", "--live"]);

    let mut exchanges = github.hub().exchanges.clone();
    let sent = json!(exchanges).to_string();
    for sign in [
        "query Base(",
        r#""threads":"100""#,
        r#""byNumber":true"#,
        r#""cost":true"#,
    ] {
        assert!(sent.contains(sign), "{sign} was never sent");
    }
    assert_eq!(faults(&sandbox, &exchanges), "");

    let query = &mut exchanges[0].0["query"];
    *query = query.as_str().unwrap().replace("isDraft", "isDaft").into();
    assert!(faults(&sandbox, &exchanges[..1]).contains("isDaft"));
}
