//! `maestro doctor --live`.

use std::collections::HashMap;

use serde_json::Value;

use crate::project::Project;
use crate::support::github::TOKEN;
use crate::support::github::nodes::{MAINTAINER, comment, remark, thread};
use crate::support::hook::maestro;

/// The exit code, and the forge's rows as `status: detail`.
fn live(project: &Project) -> (Option<i32>, HashMap<String, String>) {
    let ran = maestro(&project.sandbox, &["doctor", "--live", "--json"]);
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    let rows = report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| row["subject"] == "forge");
    let row = |row: &Value| {
        let text = |key: &str| row[key].as_str().unwrap().to_owned();
        (
            text("check"),
            format!("{}: {}", text("status"), text("detail")),
        )
    };
    (ran.code, rows.map(row).collect())
}

fn busy_project() -> Project {
    let project = Project::with_pull();
    project.fail("test", "error: private words");
    project.github.hub().threads = vec![thread(&[comment(MAINTAINER, "private words")])];
    project.github.hub().comments = vec![remark(MAINTAINER, "private words")];
    project
}

#[test]
fn it_asks_once_and_shows_each_field_without_anybodys_words() {
    let project = busy_project();
    assert_eq!(maestro(&project.sandbox, &["doctor"]).code, Some(0));
    assert!(project.github.requests().is_empty());
    let ran = maestro(&project.sandbox, &["doctor", "--live"]);
    assert_eq!(
        (ran.code, project.github.hub().exchanges.len()),
        (Some(0), 1),
        "{ran:#?}"
    );
    for secret in [TOKEN, "private words", MAINTAINER, "sig=signed"] {
        assert!(!ran.stdout.contains(secret), "{}", ran.stdout);
    }
    let (_, forge) = ran.stdout.split_once("\nforge\n").unwrap();
    insta::assert_snapshot!(forge.replace(env!("CARGO_PKG_VERSION"), "VERSION"));
}

#[test]
fn what_the_token_may_not_read_is_named_with_its_weight() {
    let project = busy_project();
    project.github.hub().withheld = vec!["rules"];
    project.github.hub().forbidden = vec!["logs", "status"];
    let (code, rows) = live(&project);
    assert_eq!(code, Some(0));
    assert!(
        rows["rules"].starts_with("warning: FORBIDDEN at repository.ref."),
        "{rows:#?}"
    );
    for endpoint in ["GET logs", "GET status"] {
        assert!(
            rows[endpoint].starts_with("warning: GitHub answered HTTP 403"),
            "{rows:#?}"
        );
    }

    project.github.hub().withheld = vec!["workflowRun"];
    let (code, rows) = live(&project);
    assert_eq!(code, Some(1));
    assert!(
        rows["workflowRun"].starts_with("problem") && rows["checkSuites"].starts_with("ok"),
        "{rows:#?}"
    );
}

#[test]
fn a_refused_token_and_a_repository_without_a_forge_are_problems() {
    let mut project = Project::new();
    project.sandbox.set("GITHUB_TOKEN", "revoked-long-ago");
    let (code, rows) = live(&project);
    assert!(
        code == Some(1) && rows["query"].contains("HTTP 401"),
        "{rows:#?}"
    );
    project
        .sandbox
        .sh("work", "git remote set-url origin $ORIGIN");
    let (code, rows) = live(&project);
    assert!(
        code == Some(1) && rows["asked"].contains("no GitHub, GitLab or Gitea remote"),
        "{rows:#?}"
    );
}
