//! Which token is sent, and where. The rules for hosts beyond loopback are tested beside the code.

use crate::project::Project;
use crate::support::github::nodes::job;
use crate::support::github::{TOKEN, refusal};
use crate::support::http::{Response, Server};

/// A project with a failing check, whose remote is `url`.
fn at(url: impl Fn(&Project) -> String) -> Project {
    let project = Project::new();
    let url = url(&project);
    project.sandbox.sh(
        "work",
        &format!("git remote set-url origin {url}; git config url.$ORIGIN.insteadOf {url}"),
    );
    project.ci([job("test", "FAILURE")]);
    project
}

fn bystander() -> Server {
    Server::start(|_| refusal(502, ""))
}

#[test]
fn without_a_token_nothing_is_asked_and_nothing_is_green() {
    let mut project = Project::new();
    project.sandbox.set("GITHUB_TOKEN", "");
    assert_eq!(project.stop(), None);
    project
        .check()
        .is("unverified")
        .says("no token for github.com: set GH_TOKEN or run `gh auth login`");
    assert!(project.github.requests().is_empty());
}

#[test]
fn the_token_that_gh_has_stored_is_used_and_kept_secret() {
    let mut project = Project::new();
    project.sandbox.set("GITHUB_TOKEN", "");
    project.sandbox.program(
        "gh",
        &format!(r#"[ "$*" = "auth token --hostname github.com" ] && echo {TOKEN}"#),
    );
    project.fail("test", &format!("curl -u {TOKEN}"));
    project.check().says("| curl -u [REDACTED]").omits(TOKEN);
}

#[test]
fn a_host_that_nothing_names_is_skipped_and_gets_no_token() {
    let other = bystander();
    let mut project = at(|_| format!("{}/acme/widgets.git", other.url()));
    project
        .sandbox
        .set("GH_ENTERPRISE_TOKEN", "made-up-enterprise-token");
    // As the real one does.
    project
        .sandbox
        .program("gh", r#"echo "${GH_ENTERPRISE_TOKEN:?}""#);
    project
        .check()
        .is("done")
        .says("the remote is not on GitHub");
    let row = project.check().0["checks"]
        .as_array()
        .unwrap()
        .last()
        .unwrap()
        .to_string();
    assert!(row.contains("GitHub") && row.contains("skipped"), "{row}");
    assert!(other.requests().is_empty() && project.github.requests().is_empty());
}

#[test]
fn an_enterprise_server_is_found_by_ghs_login_or_by_name() {
    let mut project = at(|project| {
        format!(
            "{}/acme/widgets",
            project.github.url().replace("//", "//me:hunter2@")
        )
    });
    for variable in ["GITHUB_API_URL", "GITHUB_GRAPHQL_URL"] {
        project.sandbox.set(variable, "");
    }
    project
        .sandbox
        .set("GITHUB_TOKEN", "made-up-token-for-github-com");
    project.check().is("done").omits("hunter2");

    project.sandbox.program("gh", &format!("echo {TOKEN}"));
    project.check().says("CI is failing: test").omits("hunter2");

    project.sandbox.program("gh", "exit 1");
    project.sandbox.set(
        "GH_HOST",
        project.github.url().trim_start_matches("http://"),
    );
    project
        .check()
        .is("unverified")
        .says("set GH_ENTERPRISE_TOKEN");
    project.sandbox.set("GH_ENTERPRISE_TOKEN", TOKEN);
    project.check().says("CI is failing: test");

    for request in project.github.requests() {
        assert!(request.path == "/api/graphql" || request.path.starts_with("/api/v3/repos/"));
        assert_eq!(
            request.header("authorization"),
            Some(&*format!("Bearer {TOKEN}"))
        );
    }
}

#[test]
fn an_ssh_alias_is_looked_up() {
    let project = at(|_| "git@Work:acme/widgets.git".to_owned());
    project.sandbox.program(
        "ssh",
        r#"[ "$*" = "-G Work" ] && printf 'user git\nhostname ssh.github.com\n'"#,
    );
    project.check().says("CI is failing: test");
    project.sandbox.program("ssh", "echo hostname git.example");
    project.check().is("done").says("not on GitHub");
}

#[test]
fn a_redirect_of_the_api_is_not_followed() {
    let (other, project) = (bystander(), Project::new());
    let location = other.url();
    project.github.hub().intercept = Some(Box::new(move |_| {
        Some(Response::new(307, "text/html", "").header("location", &location))
    }));
    project.check().is("unverified").says("HTTP 307");
    assert!(other.requests().is_empty());
}

#[test]
fn a_repositorys_files_cannot_choose_the_address() {
    let (other, mut project) = (bystander(), Project::new());
    project.push(&format!(
        "echo 'github_api_url = \"{0}\"' > .maestro.toml; echo GITHUB_API_URL={0} > .env",
        other.url()
    ));
    assert_eq!(project.stop(), None);
    assert!(other.requests().is_empty());
}

#[test]
fn a_proxy_is_used_except_for_loopback_and_never_sees_the_token() {
    let (proxy, mut project) = (bystander(), Project::new());
    project.sandbox.set("HTTP_PROXY", proxy.url());
    project.sandbox.set("HTTPS_PROXY", proxy.url());
    project.check().is("done");
    assert!(proxy.requests().is_empty());

    project
        .sandbox
        .set("GITHUB_SERVER_URL", "https://github.com");
    project
        .sandbox
        .set("GITHUB_GRAPHQL_URL", "https://github.invalid/graphql");
    project.check().is("unverified").says("cannot be reached");
    let seen = proxy.requests().pop().unwrap();
    assert_eq!(
        (&*seen.method, &*seen.path),
        ("CONNECT", "github.invalid:443")
    );
    assert_eq!(seen.header("authorization"), None);
}
