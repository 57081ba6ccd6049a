//! A project's hooks in a teammate's clone, the plugin, and all wirings at once.

use serde_json::Value;

use crate::agents::Agent;
use crate::delivery::{FINISH, assert_sent_back_once, forgetful};
use crate::install::install;
use crate::support::hook::{log, maestro, outcomes};
use crate::support::http::{Response, Server};
use crate::support::model::Model;
use crate::support::sandbox::{Ran, Sandbox, run, wait_until};
use crate::terminal::Terminal;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const CODEX_CONFIG: &str = "home/.codex/config.toml";

for_agents!([claude: Claude, codex: Codex, pi: Pi]:
    a_teammate_with_maestro_is_gated,
    a_teammate_without_maestro_is_undisturbed,
    the_doctor_knows_whether_project_hooks_run_in_a_subfolder,
    with_every_wiring_a_stop_is_judged_once,
);
for_agents!([claude: Claude, codex: Codex]: the_plugin_alone_gates);

pub fn trust_in_codex(sandbox: &Sandbox) {
    let trust = format!(
        "[projects.'{}']\ntrust_level = 'trusted'\n",
        sandbox.path("work").display()
    );
    sandbox.write(CODEX_CONFIG, sandbox.read(CODEX_CONFIG) + &trust);
}

/// As a person does, when Codex asks.
pub fn approve_in_codex(sandbox: &Sandbox) {
    let terminal = Terminal::open(sandbox, "codex", "codex --no-daemon");
    terminal.wait_for("Trust all");
    terminal.choose("2", "› 2.");
    wait_until("approval", || {
        sandbox.read(CODEX_CONFIG).contains("trusted_hash")
    });
}

/// A fresh clone of a repository to which somebody else, on another machine, has committed the hooks.
fn teammate(agent: Agent) -> (Sandbox, Model) {
    let (sandbox, model) = forgetful(agent, FINISH);
    let script = format!(
        "HOME=$TMP/other {} --project --host claude,codex,pi
        git add . && git commit -qm hooks && git push -q
        cd .. && rm -rf work other && git clone -q $ORIGIN work",
        env!("CARGO_BIN_EXE_maestro-install")
    );
    sandbox.sh("work", &script);
    if agent == Agent::Codex {
        trust_in_codex(&sandbox);
    }
    (sandbox, model)
}

/// The executable alone, wired into no agent.
fn give_executable(sandbox: &Sandbox) {
    let validator = env!("CARGO_BIN_EXE_stop-validator");
    sandbox.sh(
        "home",
        &format!("mkdir -p .local/bin; ln -s {validator} .local/bin"),
    );
}

/// With plugins on, Codex looks for its maker's marketplace. The proxy that is returned refuses that.
fn add_plugin(agent: Agent, sandbox: &mut Sandbox) -> Server {
    let proxy = Server::start(|_| Response::new(403, "text/plain", "offline"));
    sandbox.set("HTTPS_PROXY", proxy.url());
    sandbox.set("NO_PROXY", "127.0.0.1");
    // The marketplace as a clone has it, without what has been built here.
    sandbox.sh(
        "",
        &format!("mkdir market; cp -R {ROOT}/.claude-plugin {ROOT}/plugin market"),
    );
    let script = match agent {
        Agent::Claude => {
            "claude plugin marketplace add $TMP/market; claude plugin install maestro@maestro"
        }
        Agent::Codex => {
            sandbox.write(
                CODEX_CONFIG,
                sandbox
                    .read(CODEX_CONFIG)
                    .replace("plugins = false", "plugins = true"),
            );
            "codex plugin marketplace add $TMP/market; codex plugin add maestro@maestro"
        }
        _ => return proxy,
    };
    sandbox.sh("work", script);
    proxy
}

fn trusting(agent: Agent) -> &'static [&'static str] {
    match agent {
        Agent::Codex => &["-c", "notify=[]", "--dangerously-bypass-hook-trust"],
        Agent::Pi => &["-a"],
        _ => &[],
    }
}

fn work(agent: Agent, sandbox: &Sandbox) -> Ran {
    let ran = run(agent
        .headless(sandbox)
        .args(trusting(agent))
        .arg("Write the notes"));
    assert_eq!(ran.code, Some(0), "{ran:#?}");
    ran
}

/// The status of each of the doctor's rows `check` for `agent`.
fn diagnosis(agent: Agent, sandbox: &Sandbox, check: &str) -> Vec<String> {
    let report: Value =
        serde_json::from_str(&maestro(sandbox, &["doctor", "--json"]).stdout).unwrap();
    let rows = report["checks"].as_array().unwrap().iter();
    rows.filter(|row| row["subject"] == agent.name() && row["check"] == check)
        .map(|row| row["status"].as_str().unwrap().to_owned())
        .collect()
}

fn a_teammate_with_maestro_is_gated(agent: Agent) {
    let (sandbox, model) = teammate(agent);
    assert_eq!(diagnosis(agent, &sandbox, "executable"), ["problem"]);
    give_executable(&sandbox);
    work(agent, &sandbox);
    assert_sent_back_once(&model);
    assert_eq!(diagnosis(agent, &sandbox, "wired"), ["ok"]);
    assert_eq!(diagnosis(agent, &sandbox, "executable"), ["ok"]);
}

fn a_teammate_without_maestro_is_undisturbed(agent: Agent) {
    let (sandbox, model) = teammate(agent);
    let ran = work(agent, &sandbox);
    assert_eq!(ran.stdout.trim(), "Done.");
    assert!(!ran.stderr.to_lowercase().contains("failed"), "{ran:#?}");
    assert_eq!(model.turns().len(), 2);
    assert!(
        !model.turns()[1]
            .to_string()
            .contains("Maestro is not installed")
    );
    assert!(!sandbox.path("home/.maestro").exists());
}

#[test]
fn a_teammate_without_maestro_reads_in_the_terminal_how_to_install_it() {
    let (sandbox, _model) = teammate(Agent::Claude);
    Terminal::open(&sandbox, "claude", "claude").wait_for("To install it, run: npx");
}

fn the_plugin_alone_gates(agent: Agent) {
    let (mut sandbox, model) = forgetful(agent, FINISH);
    give_executable(&sandbox);
    let _proxy = add_plugin(agent, &mut sandbox);
    work(agent, &sandbox);
    assert_sent_back_once(&model);
    assert!(
        log(&sandbox)
            .iter()
            .all(|entry| entry["host"] == agent.name())
    );
    assert_eq!(diagnosis(agent, &sandbox, "wired"), ["ok"]);

    let said = sandbox.sh(
        "work",
        concat!(env!("CARGO_BIN_EXE_maestro-install"), " --uninstall"),
    );
    let (_, command) = said.split_once("To remove it: ").unwrap();
    sandbox.sh("work", command.lines().next().unwrap());
    assert_eq!(diagnosis(agent, &sandbox, "wired")[0], "problem");
}

/// Only Codex looks for a project's hooks above the folder that it starts in.
fn the_doctor_knows_whether_project_hooks_run_in_a_subfolder(agent: Agent) {
    let (sandbox, _model) = teammate(agent);
    give_executable(&sandbox);
    let mut command = agent.headless(&sandbox);
    run(command
        .args(trusting(agent))
        .arg("Go")
        .current_dir(sandbox.path("work/src")));
    let doctor = concat!(env!("CARGO_BIN_EXE_maestro"), " doctor || true");
    let is_wired = sandbox
        .sh("work/src", doctor)
        .contains(&format!("/work/.{}/", agent.name()));
    let has_run = !outcomes(&sandbox).is_empty();
    assert_eq!([is_wired, has_run], [agent == Agent::Codex; 2]);
}

fn with_every_wiring_a_stop_is_judged_once(agent: Agent) {
    let (mut sandbox, model) = teammate(agent);
    give_executable(&sandbox);
    let _proxy = add_plugin(agent, &mut sandbox);
    install(&sandbox, &["--host", agent.name()]);
    work(agent, &sandbox);
    assert_sent_back_once(&model);
    assert_eq!(outcomes(&sandbox), ["work_remains", "done"]);
    if agent != Agent::Pi {
        let session = log(&sandbox).pop().unwrap()["session"].take();
        let events = sandbox.read(format!(
            "home/.maestro/gate/events/{}.json",
            session.as_str().unwrap()
        ));
        let events: Value = serde_json::from_str(&events).unwrap();
        for event in events["events"].as_array().unwrap() {
            assert_eq!(event["wirings"].as_array().unwrap().len(), 3, "{events:#}");
        }
    }
}

#[test]
fn claude_code_validates_the_plugin_and_the_marketplace() {
    let (sandbox, _model) = forgetful(Agent::Claude, FINISH);
    for dir in [format!("{ROOT}/plugin"), ROOT.to_owned()] {
        let said = sandbox.sh("", &format!("claude plugin validate {dir}"));
        assert!(said.ends_with("Validation passed"), "{said}");
    }
}
