//! Which forge a remote is on, and which token may go there. The doctor says both, and makes no
//! request to find out.

use serde_json::Value;

use crate::support::gitlab::things::PATH;
use crate::support::gitlab::{GitLab, TOKEN};
use crate::support::hook::maestro;
use crate::support::http::{Response, Server};
use crate::support::report::check;
use crate::support::sandbox::Sandbox;

const GLAB_FILE: &str = "home/.config/glab-cli/config.yml";
const TEA_FILE: &str = "home/.config/tea/config.yml";
const GLAB_LOGIN: &str =
    "hosts:\n  lab.example:\n    token: stored\n    ssh_host: ssh.lab.example\n";
const TEA_LOGIN: &str = "logins:\n- name: work\n  url: https://tea.example/git\n  token: stored\n";
const TOKENS: &str = "GITLAB_TOKEN=a GITEA_TOKEN=b FORGEJO_TOKEN=c GH_TOKEN=d";
const NONE_KNOWN: &str = "not needed: no remote is on";

/// On a machine whose tools know nothing.
fn machine() -> Sandbox {
    let sandbox = Sandbox::new().with_repo();
    for program in ["gh", "glab", "ssh", "tea"] {
        sandbox.program(program, "exit 1");
    }
    sandbox
}

/// Asserts on the doctor's row for the token.
#[track_caller]
fn expect(sandbox: &mut Sandbox, url: &str, variables: &str, words: &str) {
    let before = sandbox.env.clone();
    for (name, value) in variables.split(' ').filter_map(|pair| pair.split_once('=')) {
        sandbox.set(name, value);
    }
    sandbox.sh("work", &format!("git remote set-url origin '{url}'"));
    let report: Value =
        serde_json::from_str(&maestro(sandbox, &["doctor", "--json"]).stdout).unwrap();
    let mut rows = report["checks"].as_array().unwrap().iter();
    let row = rows.find(|row| row["check"] == "token").unwrap();
    assert!(
        row["detail"].as_str().unwrap().contains(words),
        "{url} {variables}: {row}"
    );
    sandbox.env = before;
}

#[test]
fn a_public_host_is_known_by_name_and_takes_only_its_own_variable() {
    let sandbox = &mut machine();
    for (url, with_tokens, without) in [
        (
            "git@gitlab.com:g/sub/p.git",
            "from GITLAB_TOKEN, for GitLab",
            "no token for gitlab.com",
        ),
        (
            "ssh://git@altssh.gitlab.com:443/g/p",
            "from GITLAB_TOKEN",
            "no token for gitlab.com",
        ),
        (
            "https://Codeberg.org/o/r",
            "from FORGEJO_TOKEN, for Forgejo",
            "no token for codeberg.org",
        ),
        (
            "https://gitea.com/o/r",
            "from GITEA_TOKEN, for Gitea",
            "no token for gitea.com",
        ),
        (
            "https://github.com/o/r",
            "from GH_TOKEN, for GitHub",
            "no token for github.com",
        ),
        ("https://gitlab.example/g/p", NONE_KNOWN, NONE_KNOWN),
        ("https://gitlab.com.example/g/p", NONE_KNOWN, NONE_KNOWN),
    ] {
        expect(sandbox, url, TOKENS, with_tokens);
        expect(sandbox, url, "", without);
    }
    expect(
        sandbox,
        "https://codeberg.org/o/r",
        "GITEA_TOKEN=b",
        "no token for codeberg.org",
    );
}

#[test]
fn a_named_server_takes_the_variable_from_the_public_host() {
    let sandbox = &mut machine();
    for name in ["GITLAB_HOST", "GITLAB_URI", "GL_HOST"] {
        let named = format!("{name}=lab.example {TOKENS}");
        expect(sandbox, "git@lab.example:g/p", &named, "from GITLAB_TOKEN");
        expect(
            sandbox,
            "https://gitlab.com/g/p",
            &named,
            "no token for gitlab.com",
        );
        expect(sandbox, "https://lab.example:8443/g/p", &named, NONE_KNOWN);
    }
    let named = "GITEA_INSTANCE_URL=http://tea.example:3000/";
    for variable in ["GITEA_TOKEN", "FORGEJO_TOKEN"] {
        let variables = format!("{named} {variable}=b");
        expect(sandbox, "http://tea.example:3000/o/r", &variables, variable);
        expect(
            sandbox,
            "https://codeberg.org/o/r",
            &variables,
            "no token for codeberg.org",
        );
    }
    expect(
        sandbox,
        "git@tea.example:o/r",
        named,
        "no token for tea.example:3000",
    );
    let codeberg = "GITEA_INSTANCE_URL=https://codeberg.org GITEA_TOKEN=b";
    expect(
        sandbox,
        "git@codeberg.org:o/r",
        codeberg,
        "from GITEA_TOKEN",
    );
}

#[test]
fn a_login_names_its_server_and_makes_a_bare_variable_nobodys() {
    let sandbox = &mut machine();
    sandbox.write(GLAB_FILE, GLAB_LOGIN);
    sandbox.write(TEA_FILE, TEA_LOGIN);
    for (url, words) in [
        ("https://lab.example/g/p", "from glab's login, for GitLab"),
        ("git@ssh.lab.example:g/p", "from glab's login"),
        ("https://tea.example/git/o/r", "from tea's login"),
        ("git@tea.example:o/r", "from tea's login"),
        ("https://gitlab.com/g/p", "no token for gitlab.com"),
        ("https://codeberg.org/o/r", "no token for codeberg.org"),
    ] {
        expect(sandbox, url, TOKENS, words);
    }
    sandbox.program("ssh", "echo hostname lab.example");
    expect(sandbox, "work:g/p", "", "from glab's login");
}

#[test]
fn logins_are_read_as_people_save_them_and_where_they_keep_them() {
    let sandbox = &mut machine();
    let saved = |text: &str| format!("\u{feff}# mine\r\n\r\n{}", text.replace('\n', "\r\n"));
    sandbox.write("xdg/tea/config.yml", saved(TEA_LOGIN));
    sandbox.write("glab/real.yml", saved(GLAB_LOGIN));
    sandbox.sh("glab", "ln -s real.yml config.yml");
    let root = sandbox.root().display().to_string();
    let folders = format!("XDG_CONFIG_HOME={root}/xdg GLAB_CONFIG_DIR={root}/glab");
    expect(
        sandbox,
        "https://lab.example/g/p",
        &folders,
        "from glab's login",
    );
    expect(sandbox, "git@tea.example:o/r", &folders, "from tea's login");
}

#[test]
fn a_broken_setting_is_named_and_stands_in_no_other_forges_way() {
    let sandbox = &mut machine();
    expect(
        sandbox,
        "git@lab.example:g/p",
        "GITLAB_HOST=ssh://x",
        "GITLAB_HOST must be a server's address",
    );
    expect(
        sandbox,
        "git@gitlab.com:g/p",
        "GITLAB_TOKEN=a\u{e9}b",
        "GITLAB_TOKEN holds characters",
    );
    sandbox.write(GLAB_FILE, "hosts: [");
    expect(
        sandbox,
        "git@lab.example:g/p",
        "",
        "config.yml are not valid YAML",
    );
    expect(sandbox, "git@github.com:o/r", TOKENS, "from GH_TOKEN");
    sandbox.program("gh", "echo stored");
    expect(sandbox, "git@hub.example:o/r", "", "from gh auth token");
}

#[test]
fn a_runner_is_known_before_its_github_variables_are_believed() {
    let sandbox = &mut machine();
    let job = "GITHUB_ACTIONS=true GITHUB_TOKEN=job GITHUB_SERVER_URL=http://gitea:3000/";
    for (sign, forge) in [
        ("GITEA_ACTIONS=true", "Gitea"),
        ("GITHUB_API_URL=http://gitea:3000/api/v1", "Gitea"),
        ("FORGEJO_ACTIONS=true FORGEJO_TOKEN=job", "Forgejo"),
    ] {
        let job = format!("{job} {sign}");
        expect(
            sandbox,
            "http://gitea:3000/o/r",
            &job,
            &format!("from GITHUB_TOKEN, for {forge}"),
        );
        expect(
            sandbox,
            "http://gitea:3000/o/r",
            &format!("{job} GITEA_TOKEN=b"),
            "from GITEA_TOKEN",
        );
        expect(
            sandbox,
            "https://github.com/o/r",
            &job,
            "no token for github.com",
        );
        expect(
            sandbox,
            "https://codeberg.org/o/r",
            &job,
            "no token for codeberg.org",
        );
        let other = format!("{job} GITEA_INSTANCE_URL=https://tea.example");
        expect(
            sandbox,
            "https://tea.example/o/r",
            &other,
            "no token for tea.example",
        );
    }
    let job = "CI_SERVER_URL=https://lab.example GITLAB_TOKEN=a";
    expect(sandbox, "https://lab.example/g/p", job, NONE_KNOWN);
    let job = format!("GITLAB_CI=true {job}");
    expect(
        sandbox,
        "https://lab.example/g/p",
        &job,
        "from GITLAB_TOKEN",
    );
    expect(
        sandbox,
        "https://gitlab.com/g/p",
        &job,
        "no token for gitlab.com",
    );
}

#[test]
fn a_logins_api_host_is_used_and_a_repositorys_own_files_are_not() {
    let mut sandbox = machine();
    let gitlab = GitLab::start(&sandbox.env);
    let other = Server::start(|_| Response::new(404, "text/plain", ""));
    let login = |api: String| {
        let api = api.trim_start_matches("http://");
        format!(
            "hosts:\n  lab.example:\n    token: {TOKEN}\n    api_host: {api}\n    api_protocol: http\n"
        )
    };
    sandbox.write(GLAB_FILE, login(gitlab.url()));
    for file in [".git/glab-cli/config.yml", "glab-cli/config.yml"] {
        sandbox.write(format!("work/{file}"), login(other.url()));
    }
    sandbox.sh("work", "git add -A; git commit -qm files; git push -q");
    sandbox.pretend_origin_is(&format!("git@lab.example:{PATH}.git"));
    check(&sandbox, &[]).is("done");
    assert!(!gitlab.requests().is_empty());
    sandbox.set("XDG_CONFIG_HOME", ".");
    check(&sandbox, &[]);
    assert!(other.requests().is_empty());
}

#[test]
fn any_sign_of_another_server_keeps_a_bare_variable_from_the_public_one() {
    let sandbox = &mut machine();
    let refused = "no token for gitlab.com";
    expect(
        sandbox,
        "git@gitlab.com:g/p",
        "GITLAB_TOKEN=a GITLAB_API_HOST=lab.example",
        refused,
    );
    sandbox.write(GLAB_FILE, "host: lab.example\n");
    expect(sandbox, "git@gitlab.com:g/p", TOKENS, refused);
    let keys = r#"{"hosts": {"fj.example": {"type": "Application", "token": "stored"}}}"#;
    sandbox.write("home/.local/share/forgejo-cli/keys.json", keys);
    expect(
        sandbox,
        "git@codeberg.org:o/r",
        TOKENS,
        "no token for codeberg.org",
    );
    expect(sandbox, "git@fj.example:o/r", TOKENS, "from fj's login");
    sandbox.write(TEA_FILE, TEA_LOGIN);
    let named = "GITEA_INSTANCE_URL=https://tea.example/git FORGEJO_TOKEN=c";
    expect(sandbox, "git@tea.example:o/r", named, "from tea's login");
}

#[test]
fn a_login_gives_its_scheme_only_to_a_host_that_is_named_without_one() {
    let sandbox = &mut machine();
    sandbox.write(
        GLAB_FILE,
        "hosts:\n  lab.example:\n    api_protocol: http\n",
    );
    for (named, address) in [
        ("lab.example", "http://lab.example"),
        ("https://lab.example", "https://lab.example"),
    ] {
        expect(
            sandbox,
            "git@lab.example:g/p",
            &format!("GITLAB_HOST={named}"),
            address,
        );
    }
}
