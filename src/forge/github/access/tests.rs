//! No request is made here: these say where one would go, and with which token.

use super::*;

const ALL_TOKENS: &str =
    "GH_TOKEN=a GITHUB_TOKEN=b GH_ENTERPRISE_TOKEN=c GITHUB_ENTERPRISE_TOKEN=d";
const DOTCOM: &str = "https://api.github.com/graphql https://api.github.com/";
const CORP: &str = "https://git.corp.example/api/graphql https://git.corp.example/api/v3";

/// The token's source and both addresses, on a machine that has neither `gh` nor `ssh`.
fn route(url: &str, variables: &str) -> Result<String, NoAccess> {
    let pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
    let remote = Remote::parse(url).unwrap();
    let access = Access::to(&remote, &pairs.collect(), &|_| None)?;
    let (source, graphql, rest) = (access.token_source, access.graphql, access.rest);
    Ok(format!("{source} {graphql} {rest}"))
}

#[test]
fn github_com_takes_gh_token_then_github_token() {
    for url in ["https://GitHub.com/o/r", "ssh://git@ssh.github.com:443/o/r"] {
        assert_eq!(route(url, ALL_TOKENS), Ok(format!("GH_TOKEN {DOTCOM}")));
        let without = route(url, "GH_TOKEN= GITHUB_TOKEN=b GH_ENTERPRISE_TOKEN=c");
        assert_eq!(without, Ok(format!("GITHUB_TOKEN {DOTCOM}")));
    }
}

#[test]
fn a_named_ghe_com_tenant_has_its_own_api_host() {
    for naming in [
        "GH_HOST=acme.ghe.com",
        "GITHUB_SERVER_URL=https://acme.ghe.com",
    ] {
        assert_eq!(
            route("acme@acme.ghe.com:o/r", &format!("{naming} {ALL_TOKENS}")).unwrap(),
            "GH_TOKEN https://api.acme.ghe.com/graphql https://api.acme.ghe.com/"
        );
    }
}

#[test]
fn a_tenant_that_nothing_names_gets_only_the_token_that_gh_has_for_it() {
    let url = "https://acme.ghe.com/o/r";
    for naming in ["", "GH_HOST=other.ghe.com"] {
        let refusal = route(url, &format!("{naming} {ALL_TOKENS}")).unwrap_err();
        assert_eq!(
            refusal.to_string(),
            "there is no token for acme.ghe.com: set GH_HOST and GH_TOKEN or run `gh auth login`"
        );
    }
    let env = Env::default().with("GH_TOKEN", "a");
    let stored = Access::to(&Remote::parse(url).unwrap(), &env, &|_| {
        Some("b".to_owned())
    });
    assert_eq!(stored.unwrap().token, "b");
}

#[test]
fn a_named_enterprise_server_takes_only_enterprise_tokens() {
    let url = "http://git.corp.example/o/r";
    for naming in [
        "GH_HOST=git.corp.example",
        "GITHUB_SERVER_URL=https://git.corp.example",
        "GITHUB_API_URL=https://git.corp.example/api/v3",
        "GITHUB_GRAPHQL_URL=https://git.corp.example/api/graphql",
    ] {
        let all = route(url, &format!("{naming} {ALL_TOKENS}"));
        assert_eq!(all, Ok(format!("GH_ENTERPRISE_TOKEN {CORP}")));
        let second = route(url, &format!("{naming} GITHUB_ENTERPRISE_TOKEN=d"));
        assert_eq!(second, Ok(format!("GITHUB_ENTERPRISE_TOKEN {CORP}")));
        let others = route(url, &format!("{naming} GH_TOKEN=a GITHUB_TOKEN=b"));
        assert!(matches!(others, Err(NoAccess::NoToken { .. })), "{naming}");
    }
}

#[test]
fn a_host_that_nothing_names_gets_no_token() {
    let variables = format!("GH_HOST=git.corp.example {ALL_TOKENS}");
    for url in [
        "https://other.example/o/r",
        "https://github.com.other.example/o/r",
        "https://github.com@other.example/o/r",
        "https://git.corp.example:8443/o/r",
        "git@notghe.com:o/r",
    ] {
        assert_eq!(route(url, &variables), Err(NoAccess::NotGitHub), "{url}");
    }
}

#[test]
fn in_a_workflow_github_token_belongs_to_the_server_that_runs_it() {
    let workflow = "GITHUB_ACTIONS=true GITHUB_SERVER_URL=https://git.corp.example GITHUB_TOKEN=b";
    let own = route("git@git.corp.example:o/r", workflow);
    assert_eq!(own, Ok(format!("GITHUB_TOKEN {CORP}")));
    let foreign = route("git@github.com:o/r", workflow);
    assert!(matches!(foreign, Err(NoAccess::NoToken { .. })));
}

#[test]
fn another_servers_api_address_does_not_capture_github_com() {
    let variables = "GITHUB_API_URL=https://git.corp.example/api/v3 GH_TOKEN=a";
    let routed = route("git@github.com:o/r", variables);
    assert_eq!(routed, Ok(format!("GH_TOKEN {DOTCOM}")));
}

#[test]
fn loopback_stands_in_for_github_by_any_of_the_three_variables() {
    let at = "http://127.0.0.1:9";
    for (naming, graphql, rest) in [
        (format!("GITHUB_API_URL={at}"), "graphql", ""),
        (format!("GITHUB_GRAPHQL_URL={at}/graphql"), "graphql", ""),
        (format!("GITHUB_SERVER_URL={at}"), "api/graphql", "api/v3"),
    ] {
        for url in ["git@github.com:o/r.git", &format!("{at}/o/r.git")] {
            for token in ["GH_TOKEN", "GITHUB_TOKEN"] {
                let routed = route(url, &format!("{naming} {token}=a"));
                assert_eq!(routed, Ok(format!("{token} {at}/{graphql} {at}/{rest}")));
            }
        }
        let other_port = route("http://127.0.0.1:8/o/r", &format!("{naming} {ALL_TOKENS}"));
        assert_eq!(other_port, Err(NoAccess::NotGitHub));
    }
}

#[test]
fn plain_http_and_garbled_tokens_are_refused_by_name() {
    let url = "git@github.com:o/r";
    let plain = route(url, "GITHUB_API_URL=http://git.corp.example GH_TOKEN=a");
    assert_eq!(plain, Err(NoAccess::BadAddress("GITHUB_API_URL")));
    let garbled = route(url, "GH_TOKEN=a\nb");
    assert_eq!(garbled, Err(NoAccess::BadToken("GH_TOKEN")));
    assert!(route(url, "GH_TOKEN=a\r\n").is_ok());
}

#[test]
fn a_gist_does_not_get_the_token_that_gh_has_for_github_com() {
    let remote = Remote::parse("https://gist.github.com/dev/0a1b2c.git").unwrap();
    let access = Access::to(&remote, &Env::default(), &|_| Some("stored".to_owned()));
    assert_eq!(access.err(), Some(NoAccess::NotGitHub));
}
