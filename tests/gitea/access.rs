//! Logins, scopes and refusals, and what the doctor says of them.

use serde_json::json;

use crate::project::Project;
use crate::support::gitea::{AGENT, MAINTAINER, OWNER, SERVER, STRANGER, WORKFLOW};
use crate::support::hook::maestro;
use crate::support::http::{Response, Server};

#[test]
fn a_login_that_tea_has_stored_names_the_server_and_is_redacted() {
    let mut project = Project::new();
    project.sandbox.sh(
        "work",
        "tea login add --url $GITEA_INSTANCE_URL --token $GITEA_TOKEN",
    );
    for variable in ["GITEA_INSTANCE_URL", "GITEA_TOKEN", "GIT_PASSWORD"] {
        project.sandbox.set(variable, "");
    }
    project
        .gitea
        .report(&project.head, SERVER.token(AGENT), "failure");
    project
        .check()
        .says("[REDACTED]")
        .omits(SERVER.token(AGENT));

    // A login that can expire is asked of tea itself.
    let file = "home/.config/tea/config.yml";
    let login = project
        .sandbox
        .read(file)
        .replace("refresh_token: \"\"", "refresh_token: x");
    project.sandbox.write(file, login);
    let tea = which::which("tea").unwrap();
    project.sandbox.program(
        "tea",
        &format!("'{}' \"$@\" | tee $TMP/answer", tea.display()),
    );
    project.check().says("CI is failing");
    assert!(
        project
            .sandbox
            .read("answer")
            .contains(&format!("password={}", SERVER.token(AGENT)))
    );
}

#[test]
fn read_repository_is_enough_for_a_verdict() {
    let mut project = Project::with_workflow(Some(WORKFLOW));
    project.gitea.open_pull(AGENT, "topic", "Topic");
    project
        .gitea
        .run_test(&project.head, "SUCCESS", "a private line");
    project
        .gitea
        .review(MAINTAINER, "COMMENT", "", &[(2, "A private word.")]);
    let report = maestro(&project.sandbox, &["doctor", "--live"]).stdout;
    for words in ["from GITEA_TOKEN, for Gitea", "GET reviews", "read: bytes"] {
        assert!(report.contains(words), "{report}");
    }
    assert!(
        !report.contains("private") && !report.contains("HTTP"),
        "{report}"
    );

    project
        .sandbox
        .set("GITEA_TOKEN", SERVER.new_token(AGENT, "read:repository"));
    project.check().says("| A private word.");
    project
        .gitea
        .review(AGENT, "COMMENT", "", &[(2, "Because.")]);
    project
        .check()
        .is("done")
        .says("conversation could not be taken into account");
    let report = maestro(&project.sandbox, &["doctor", "--live"]).stdout;
    assert!(
        report.contains("read:user too") && report.contains("read:issue too"),
        "{report}"
    );
}

#[test]
fn a_renamed_repository_is_followed_and_a_private_one_is_unverified() {
    let mut project = Project::new();
    project.gitea.report(&project.head, "outside", "failure");
    let name = project.gitea.repository.replace("acme/widgets", "gadgets");
    project
        .gitea
        .call(OWNER, "PATCH ", &json!({"name": name, "private": true}));
    project.check().says("CI is failing: outside");
    project.sandbox.set("GITEA_TOKEN", SERVER.token(STRANGER));
    project
        .check()
        .is("unverified")
        .says("no such repository, or the token may not read it");
}

#[test]
fn a_proxys_page_is_never_taken_for_an_answer() {
    let mut project = Project::new();
    for (status, words) in [
        (200, "it is not JSON"),
        (429, "rate limit"),
        (502, "HTTP 502"),
    ] {
        let proxy = Server::start(move |_| Response::new(status, "text/html", "<h1>Sign in</h1>"));
        project.move_to(&proxy);
        project
            .check()
            .is("unverified")
            .says(words)
            .omits("Sign in");
    }
}
