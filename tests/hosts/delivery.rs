//! Each way of getting Maestro ends with real Claude Code being sent back. The ignored tests take
//! what `tests/hosts/delivery.sh` builds.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::agents::{Agent, sandbox};
use crate::support::github::GitHub;
use crate::support::github::nodes::job;
use crate::support::http::{Response, Server};
use crate::support::model::{Model, Reply};
use crate::support::sandbox::{Ran, Sandbox, run, run_with_input};

const PROMPT: &str = "Write the notes";
/// Neither line names `files`, so an executable that obeyed it could not find localhost.
const ODD_NSSWITCH: &str = "hosts: mdns4_minimal resolve myhostname\npasswd: sss systemd\n";

fn delivered(way: &str) -> PathBuf {
    let dir = std::env::var_os("MAESTRO_DELIVERIES").expect("run tests/hosts/delivery.sh");
    Path::new(&dir).join(way)
}

fn succeed(command: &mut Command) -> Ran {
    let ran = run(command);
    assert_eq!(ran.code, Some(0), "{command:?}: {ran:#?}");
    ran
}

/// An agent that writes a file and stops, and does `then` when it is sent back.
pub fn forgetful(agent: Agent, then: &str) -> (Sandbox, Model) {
    let model = Model::start([
        agent.shell("echo a >notes.txt"),
        Reply::text("Done."),
        agent.shell(then),
    ]);
    let mut sandbox = sandbox();
    agent.configure(&mut sandbox, &model);
    (sandbox, model)
}

pub const FINISH: &str = "git add notes.txt && git commit -m Notes && git push -u origin HEAD";

pub fn assert_sent_back_once(model: &Model) {
    let heard = model.heard();
    assert_eq!(heard.len(), 4, "{heard:#?}");
    assert!(
        heard[2].contains("uncommitted work: notes.txt"),
        "{heard:#?}"
    );
}

fn sends_claude_back(install: impl FnOnce(&Sandbox)) {
    let (sandbox, model) = forgetful(Agent::Claude, FINISH);
    install(&sandbox);
    succeed(Agent::Claude.headless(&sandbox).arg(PROMPT));
    assert_sent_back_once(&model);
}

fn unpack(sandbox: &Sandbox, dir: &str) {
    let tarballs = delivered("tarball");
    let script = format!(
        "(cd {0} && sha256sum -c *.sha256) && mkdir {dir} && tar -xzf {0}/*.tar.gz --strip-components 1 -C {dir}",
        tarballs.display()
    );
    sandbox.sh("", &script);
}

#[test]
#[ignore = "needs tests/hosts/delivery.sh"]
fn from_tarball() {
    sends_claude_back(|sandbox| {
        unpack(sandbox, "release");
        sandbox.program("cargo", "exit 99");
        sandbox.sh(
            "release",
            "test -s LICENSE -a -s docs/maestro.schema.json -a -s completions/maestro.bash
            grep -q 'GNU LESSER GENERAL PUBLIC LICENSE' THIRD-PARTY-NOTICES.txt
            ./install.sh && rm -r ../release",
        );
    });
}

#[test]
#[ignore = "needs tests/hosts/delivery.sh"]
fn from_crate() {
    sends_claude_back(|sandbox| {
        succeed(&mut sandbox.command(delivered("crate/bin/maestro-install")));
    });
}

#[test]
#[ignore = "needs tests/hosts/delivery.sh"]
fn from_git() {
    let bytes = std::fs::read(delivered("git/bin/stop-validator")).unwrap();
    let head = String::from_utf8_lossy(&bytes[..4096]);
    assert!(head.contains("/ld-"), "this way gives dynamic executables");
    sends_claude_back(|sandbox| {
        succeed(&mut sandbox.command(delivered("git/bin/maestro-install")));
    });
}

#[test]
#[ignore = "needs tests/hosts/delivery.sh"]
fn from_tarball_in_a_root_with_no_shared_library() {
    let sandbox = Sandbox::new();
    unpack(&sandbox, "root");
    sandbox.write("root/etc/nsswitch.conf", ODD_NSSWITCH);
    sandbox.write("root/etc/hosts", "127.0.0.1 localhost\n");
    sandbox.sh(
        "root",
        "mkdir home tmp dev proc; test -z \"$(find . -name '*.so*')\"",
    );
    let inside = |program: &str| {
        let mut command = sandbox.command("unshare");
        // As in an empty container. Static executables take their random bytes from /dev/urandom.
        let enter = r#"for dir in dev proc; do mount --rbind /$dir "$0/$dir" || exit; done
            exec unshare --root "$0" "$@""#;
        command
            .args(["--map-root-user", "--mount", "sh", "-c", enter])
            .arg(sandbox.path("root"));
        command.arg(format!("/bin/{program}")).env("HOME", "/home");
        command
    };
    for name in [
        "maestro",
        "maestro-install",
        "mpo-extension",
        "notify-handler",
        "stop-validator",
    ] {
        assert!(
            succeed(inside(name).arg("--version"))
                .stdout
                .starts_with(name)
        );
    }
    succeed(inside("maestro-install").args(["--host", "claude"]));
    assert!(
        sandbox
            .read("root/home/.claude/settings.json")
            .contains("\"/bin/stop-validator ")
    );

    let server = Server::start(|_| Response::new(401, "text/plain", "found you"));
    let ran = run(inside("maestro")
        .args(["run", "--model", "deepseek-chat", PROMPT])
        .env("DEEPSEEK_API_KEY", "made-up")
        .env(
            "DEEPSEEK_BASE_URL",
            server.url().replace("127.0.0.1", "localhost"),
        ));
    assert!(!server.requests().is_empty(), "{ran:#?}");
}

/// The gate needs git, so this one keeps the system, and its modules, around it.
#[test]
#[ignore = "needs tests/hosts/delivery.sh"]
fn from_tarball_the_gate_finds_github_by_name_under_an_odd_nsswitch() {
    let mut sandbox = Sandbox::new().with_repo();
    let github = GitHub::attach(&mut sandbox);
    unpack(&sandbox, "release");
    sandbox.write("nsswitch.conf", ODD_NSSWITCH);
    sandbox.sh(
        "work",
        "git switch -qc topic; git commit -qm topic --allow-empty; git push -qu origin HEAD",
    );
    github.report("HEAD", job("unit tests", "FAILURE"));
    let api = github.url().replace("127.0.0.1", "localhost");
    let script = "mount --bind $TMP/nsswitch.conf /etc/nsswitch.conf && exec $TMP/release/bin/stop-validator";
    let ran = run_with_input(
        sandbox
            .command("unshare")
            .args(["--map-root-user", "--mount", "sh", "-c", script])
            .env("GITHUB_GRAPHQL_URL", format!("{api}/graphql"))
            .env("GITHUB_API_URL", api)
            .env("MAESTRO_ENFORCE", "1"),
        r#"{"session_id": "s", "cwd": "."}"#,
    );
    assert!(ran.stderr.contains("CI is failing: unit tests"), "{ran:#?}");
}
