//! What `maestro doctor` says of each real agent is what that agent then does.

use serde_json::{Value, json};

use crate::agents::{Agent, sandbox};
use crate::install::install;
use crate::support::model::{Model, Reply};
use crate::support::sandbox::{Sandbox, run};
use crate::teams::{approve_in_codex, trust_in_codex};

const CLAUDE_SETTINGS: &str = "home/.claude/settings.json";

/// An agent with Maestro installed.
struct Patient {
    agent: Agent,
    sandbox: Sandbox,
    model: Model,
}

impl Patient {
    fn new(
        agent: Agent,
        script: impl IntoIterator<Item = Reply>,
        prepare: impl Fn(&Sandbox),
    ) -> Self {
        let (mut sandbox, model) = (sandbox(), Model::start(script));
        agent.configure(&mut sandbox, &model);
        prepare(&sandbox);
        install(&sandbox, &["--host", agent.name()]);
        Self {
            agent,
            sandbox,
            model,
        }
    }

    fn check(&self, name: &str) -> Value {
        let ran = run(self
            .sandbox
            .command(env!("CARGO_BIN_EXE_maestro"))
            .args(["doctor", "--json"]));
        let report: Value = serde_json::from_str(&ran.stdout).unwrap();
        let mut checks = report["checks"].as_array().unwrap().iter();
        let found =
            checks.find(|check| check["subject"] == self.agent.name() && check["check"] == name);
        found
            .unwrap_or_else(|| panic!("no {name} in {report:#}"))
            .clone()
    }

    /// Runs the agent, and tells whether the doctor has seen its hook fire by now.
    fn fires(&self) -> bool {
        let ran = run(self.agent.headless(&self.sandbox).arg("Say hello"));
        assert_eq!(ran.code, Some(0), "{ran:#?}");
        assert!(!self.model.turns().is_empty());
        self.check("last fired")["status"] == "ok"
    }
}

/// Sets one member of a JSON file, which need not exist.
fn set(sandbox: &Sandbox, file: &str, keys: &[&str], value: Value) {
    let text = std::fs::read_to_string(sandbox.path(file)).unwrap_or("{}".into());
    let mut settings: Value = serde_json::from_str(&text).unwrap();
    *keys
        .iter()
        .fold(&mut settings, |parent, key| &mut parent[key]) = value;
    sandbox.write(file, settings.to_string());
}

fn obeys_its_switch(patient: &Patient, file: &str, keys: &[&str], [off, on]: [Value; 2]) {
    for (value, status) in [(off, "problem"), (on, "ok")] {
        set(&patient.sandbox, file, keys, value);
        assert_eq!(patient.check("enabled")["status"], status);
        assert_eq!(patient.fires(), status == "ok");
    }
}

#[test]
fn claude_codes_nearest_switch_wins() {
    let patient = Patient::new(Agent::Claude, [], |sandbox| {
        set(sandbox, CLAUDE_SETTINGS, &["disableAllHooks"], json!(true));
    });
    let local = "work/.claude/settings.local.json";
    obeys_its_switch(
        &patient,
        local,
        &["disableAllHooks"],
        [json!(true), json!(false)],
    );
}

#[test]
fn droids_switch_in_its_hooks_file() {
    let patient = Patient::new(Agent::Droid, [], |_| {});
    obeys_its_switch(
        &patient,
        "home/.factory/hooks.json",
        &["hooksDisabled"],
        [json!(true), json!(false)],
    );
}

#[test]
fn droids_switch_among_the_hooks_in_its_settings() {
    let file = "home/.factory/settings.json";
    let patient = Patient::new(Agent::Droid, [], |sandbox| {
        set(sandbox, file, &["hooks"], json!({}));
    });
    obeys_its_switch(
        &patient,
        file,
        &["hooks", "hooksDisabled"],
        [json!(true), json!(false)],
    );
}

#[test]
fn pis_switch() {
    let patient = Patient::new(Agent::Pi, [], |_| {});
    let values = [json!(["-extensions/maestro.js"]), json!([])];
    obeys_its_switch(
        &patient,
        "home/.pi/agent/settings.json",
        &["extensions"],
        values,
    );
}

#[test]
fn codexs_approval_is_followed_from_the_persons_yes_to_its_loss() {
    let patient = Patient::new(Agent::Codex, [], trust_in_codex);
    let (sandbox, approval) = (&patient.sandbox, || {
        patient.check("approved")["detail"].to_string()
    });
    assert!(approval().contains("not approved yet"), "{}", approval());

    approve_in_codex(sandbox);
    assert_eq!(patient.check("approved")["status"], "ok");
    install(sandbox, &["--host", "codex", "--maestri"]);
    assert_eq!(
        patient.check("approved")["status"],
        "ok",
        "installing again keeps it"
    );

    // After an upgrade, only the new hook lacks it.
    let config = sandbox.read("home/.codex/config.toml");
    sandbox.write(
        "home/.codex/config.toml",
        config.replace("user_prompt_submit", "pre_compact"),
    );
    assert!(
        approval().contains("the gate works, but markers"),
        "{}",
        approval()
    );
    sandbox.write("home/.codex/config.toml", config);

    let hooks = sandbox.read("home/.codex/hooks.json");
    sandbox.write(
        "home/.codex/hooks.json",
        hooks.replace("3600\n", "3600, \"statusMessage\": \"Checking\"\n"),
    );
    assert!(approval().contains("changed since"), "{}", approval());
    set(sandbox, "home/.codex/hooks.json", &["stray"], json!(1));
    assert!(
        approval().contains("does not load them") && approval().contains("stray"),
        "{}",
        approval()
    );

    sandbox.sh("work", "codex features disable hooks");
    sandbox.sh("work", patient.check("enabled")["mend"].as_str().unwrap());
    assert_eq!(patient.check("enabled")["status"], "ok");
}

/// The agent cannot commit and push while the doctor warns, and can by the doctor's command.
fn the_mend_opens_the_sandbox(agent: Agent, program: &str, extra_flags: &str) {
    let work = || {
        let mut call = agent.shell("git commit --allow-empty -m work && git push");
        // Droid goes by the risk that the model declares.
        if let (Agent::Droid, Reply::Tool(_, input)) = (agent, &mut call) {
            input["riskLevel"] = "high".into();
        }
        call
    };
    let mut patient = Patient::new(agent, [], |_| {});
    patient.sandbox.set("MAESTRO_MAX_CONTINUATIONS", "0");
    let check = patient.check(if agent == Agent::Claude {
        "permission"
    } else {
        "sandbox"
    });
    assert_eq!(check["status"], "warning");
    for (command, pushed) in [
        (program, "first"),
        (check["mend"].as_str().unwrap(), "work"),
    ] {
        let (sandbox, model) = (&mut patient.sandbox, Model::start([work()]));
        agent.configure(sandbox, &model);
        let said = sandbox.sh("work", &format!("{command} {extra_flags} 2>&1 || true"));
        assert_eq!(
            sandbox.sh("origin.git", "git log -1 --format=%s"),
            pushed,
            "{said}"
        );
    }
}

#[test]
fn claude_code_may_push_after_the_mend() {
    the_mend_opens_the_sandbox(Agent::Claude, "claude -p PROMPT", "");
}

#[test]
fn codex_may_push_after_the_mend() {
    // The remote is a folder here, where a real one is on the network.
    the_mend_opens_the_sandbox(Agent::Codex, "codex exec PROMPT", "--add-dir $ORIGIN");
}

#[test]
fn droid_may_push_after_the_mend() {
    the_mend_opens_the_sandbox(Agent::Droid, "droid exec PROMPT", "-m custom:Mock-0");
}
