//! Exit codes and JSON keys: each executable is brought to each of its endings.

use serde_json::{Value, json};

use crate::json::shape;
use crate::project;
use crate::record::{Facts, REQUIRES};
use crate::support::chat::{Api, Turn};
use crate::support::github::nodes::{MAINTAINER, changes_requested, job, pull};
use crate::support::github::{GitHub, REPOSITORY};
use crate::support::maestri::{FINISHED, finished_receipt};
use crate::support::sandbox::{Sandbox, fixture};

const START: &str = r#"echo '{"session_id":"s1","hook_event_name":"SessionStart"}'"#;
const STOP: &str = r#"echo '{"session_id":"s1","hook_event_name":"Stop"}'"#;
const END: &str = r#"echo '{"session_id":"s1","hook_event_name":"SessionEnd"}'"#;
const EDIT: &str = "echo x >> README";

impl Facts {
    /// Runs `line`, and notes how it exits and the shape of what it prints.
    fn observe(&mut self, sandbox: &Sandbox, situation: &str, line: &str) {
        let (subject, ran) = (format!("{situation}: {line}"), sandbox.shell(line));
        self.add(&subject, format!("exits {}", ran.code.unwrap()));
        for fact in shape(&ran.stdout) {
            self.add(&subject, fact);
        }
    }
}

#[test]
fn stop_validator() {
    let mut facts = Facts::default();
    for call in [
        "stop-validator",
        "CI=1 stop-validator",
        "CLAUDE_CODE_ENTRYPOINT=sdk-cli stop-validator",
        "CLAUDE_CODE_SESSION_ATTENDED=0 stop-validator",
        "CLAUDE_CODE_SESSION_ATTENDED=1 CI=1 stop-validator",
        "MAESTRO_ENFORCE=1 stop-validator",
        "MAESTRO_HEADLESS_ONLY=0 stop-validator",
        "CLAUDE_CODE_HEADLESS=1 stop-validator --host claude",
        "CLAUDE_CODE_HEADLESS=1 stop-validator --host codex",
        "CLAUDE_CODE_HEADLESS=1 stop-validator --host droid",
        "CLAUDE_CODE_HEADLESS=1 stop-validator --host pi",
    ] {
        let sandbox = project();
        sandbox.sh("work", &format!("{START} | {call}; {EDIT}"));
        facts.observe(&sandbox, "work is left", &format!("{STOP} | {call}"));
    }
    let mut sandbox = project();
    sandbox.set("MAESTRO_ENFORCE", "1");
    for event in [START, STOP, END] {
        let line = format!("{event} | stop-validator");
        facts.observe(&sandbox, "nothing is left", &line);
    }
    for line in ["echo junk | stop-validator", "stop-validator --wrong"] {
        facts.observe(&sandbox, "bad input", line);
    }
    facts.keep_record("stop-validator");
}

#[test]
fn notify_handler() {
    let (mut sandbox, mut facts) = (project(), Facts::default());
    sandbox.set("FIXTURES", fixture("codex"));
    sandbox.program("other", r#"echo "{\"$1\":true}""#);
    for line in [
        r#"notify-handler "$(cat "$FIXTURES/notify-exec.json")""#,
        r#"notify-handler "$(cat "$FIXTURES/notify-tui.json")""#,
        "notify-handler --then other --its-own-flag '{}'",
        "notify-handler junk",
        "notify-handler",
    ] {
        facts.observe(&sandbox, "no rollout", line);
    }
    facts.keep_record("notify-handler");
}

#[test]
fn maestro_check() {
    const CHECK: &str = "maestro check --json";
    let (mut sandbox, mut facts) = (project(), Facts::default());
    facts.observe(&sandbox, "nothing is left", CHECK);
    facts.observe(&sandbox, "bad input", "maestro check --wrong");
    facts.observe(&sandbox, "bad input", "MAESTRO_SCOPE=wrong maestro check");
    sandbox.sh("work", &format!("git switch -qc topic; {EDIT}"));
    facts.observe(&sandbox, "uncommitted", CHECK);
    sandbox.sh("work", "git commit -qam work");
    facts.observe(&sandbox, "unpushed", CHECK);

    let github = GitHub::attach(&mut sandbox);
    let head = sandbox.sh("work", "git push -qu origin topic; git rev-parse HEAD");
    for state in ["FAILURE", "ACTION_REQUIRED", "IN_PROGRESS", "SUCCESS"] {
        github.hub().reports.clear();
        github.report("HEAD", job("test", state));
        facts.observe(&sandbox, &format!("CI says {state}"), CHECK);
    }
    let line = format!("MAESTRO_PULL_REQUEST_BLOCK=1 {CHECK}");
    facts.observe(&sandbox, "no pull request", &line);
    github.hub().pull = Some(pull());
    github.hub().reviews = vec![changes_requested(MAINTAINER, &head, "Add a test.")];
    facts.observe(&sandbox, "changes are requested", CHECK);
    facts.keep_record("maestro-check");
}

#[test]
fn maestro_trust() {
    let (sandbox, mut facts) = (project(), Facts::default());
    sandbox.write("work/.maestro.toml", "[[verify]]\nname='a'\nrun='false'");
    sandbox.sh("work", "git add .; git commit -qm verify; git push -q");
    for (situation, line) in [
        ("not trusted", "maestro trust --show --json"),
        ("not trusted", "maestro check --json"),
        ("not trusted", "MAESTRO_TRUST_PROJECT=1 maestro check"),
        ("not trusted", "maestro trust --json"),
        ("trusted", "maestro check --json"),
        ("trusted", "MAESTRO_DATA_DIR=$TMP/other maestro check"),
        ("trusted", "maestro trust --revoke --json"),
        ("no repository", "maestro trust $HOME"),
    ] {
        facts.observe(&sandbox, situation, line);
    }
    facts.keep_record("maestro-trust");
}

#[test]
fn maestro_log() {
    let (mut sandbox, mut facts) = (project(), Facts::default());
    sandbox.set("MAESTRO_ENFORCE", "1");
    facts.observe(&sandbox, "empty", "maestro log --json");
    let hook = "stop-validator";
    sandbox.shell(&format!(
        "{START} | {hook}; {EDIT}; {STOP} | {hook}; git checkout .; {STOP} | {hook}; {END} | {hook}"
    ));
    facts.observe(&sandbox, "sent back once", "maestro log --json");
    facts.observe(&sandbox, "bad input", "maestro log -n many");
    facts.keep_record("maestro-log");
}

#[test]
fn maestro_run() {
    const RUN: &str = "maestro run --json Go";
    let bash = |command| Turn::call("Bash", json!({"command": command}));
    let refusal = Turn::error(400, "invalid_request_error", "no");
    let mut facts = Facts::default();
    for (situation, script, line) in [
        (
            "a tool works and one fails",
            vec![bash("true"), Turn::call("Nothing", json!({}))],
            RUN,
        ),
        ("work is left", vec![bash(EDIT)], RUN),
        (
            "work is left",
            vec![bash(EDIT)],
            "maestro run --json --no-gate Go",
        ),
        (
            "the model goes on",
            vec![bash("true")],
            "maestro run --json --max-iterations 1 Go",
        ),
        (
            "each effort",
            vec![],
            "for level in low medium high xhigh max; do maestro run --effort $level Go || exit; done",
        ),
        ("the provider refuses", vec![refusal], RUN),
        ("no key", vec![], "DEEPSEEK_API_KEY= maestro run --json Go"),
    ] {
        let (mut sandbox, api) = (project(), Api::deepseek(script));
        sandbox.env = api.env(&sandbox.env);
        facts.observe(&sandbox, situation, line);
    }
    for state in ["ACTION_REQUIRED", "IN_PROGRESS"] {
        let mut sandbox = project();
        let github = GitHub::attach(&mut sandbox);
        github.hub().on_poll = Some(Box::new(move |hub, sha| {
            *hub.reports_on(REPOSITORY, sha) = vec![job("test", state)];
        }));
        let push =
            "git switch -qc topic; echo x >> README; git commit -qam x; git push -qu origin topic";
        let api = Api::deepseek([bash(push)]);
        sandbox.env = api.env(&sandbox.env).with("MAESTRO_CI_WAIT_SECONDS", "0");
        facts.observe(&sandbox, &format!("CI says {state}"), RUN);
    }
    facts.keep_record("maestro-run");
}

#[test]
fn maestro_sessions() {
    let (mut sandbox, mut facts) = (project(), Facts::default());
    sandbox.set("FIXTURES", fixture(""));
    facts.observe(&sandbox, "no logs", "maestro sessions --json");
    facts.observe(&sandbox, "no logs", "maestro sessions unknown");
    sandbox.sh(
        "",
        r#"mkdir -p claude/projects/p
        cp "$FIXTURES/claude-code/transcript-interactive.jsonl" claude/projects/p/a.jsonl"#,
    );
    sandbox.set("CLAUDE_CONFIG_DIR", sandbox.path("claude"));
    for line in [
        "maestro sessions --json --list",
        "maestro sessions --json --recent",
        "maestro sessions --json --nudges",
        r#"maestro sessions --json "$FIXTURES/codex/rollout-direct-tools-resume-compaction.jsonl""#,
        r#"maestro sessions --json "$FIXTURES/formats/session-v1.jsonl""#,
    ] {
        facts.observe(&sandbox, "a log in CLAUDE_CONFIG_DIR", line);
    }
    facts.keep_record("maestro-sessions");
}

#[test]
fn maestro_install_and_doctor() {
    let (sandbox, mut facts) = (project(), Facts::default());
    sandbox.write("home/.claude/settings.json", "{}");
    sandbox.sh("home", "mkdir -p .codex/sessions .factory .pi/agent");
    for (situation, line) in [
        ("not wired", "maestro-install --json --status"),
        ("not wired", "maestro doctor --json"),
        ("not wired", "maestro-install --json --dry-run"),
        ("not wired", "maestro-install --json"),
        ("wired", "maestro-install --json --status"),
        ("wired", "maestro doctor --json"),
        ("wired", "maestro-install --json --maestri"),
        ("wired", "maestro-install --json --uninstall"),
        (
            "a new folder",
            "maestro-install --json --firstmate $TMP/new",
        ),
        ("bad input", "maestro-install --wrong"),
    ] {
        facts.observe(&sandbox, situation, line);
    }
    sandbox.write("home/.claude/settings.json", "{ torn");
    facts.observe(&sandbox, "a damaged file", "maestro-install --json");
    facts.keep_record("maestro-install");
}

#[test]
fn mpo_extension() {
    let (mut sandbox, mut facts) = (project().with_maestri(), Facts::default());
    sandbox.set("FIXTURES", fixture("firstmate"));
    sandbox.set("ID", FINISHED);
    let wait = "mpo-extension wait --request $ID --timeout 1";
    facts.observe(&sandbox, "no such request", wait);
    let receipt = sandbox.plant_receipt(&finished_receipt());
    for line in [
        wait,
        "mpo-extension config-ref --request $ID --json",
        r#"mpo-extension handshake < "$FIXTURES/handshake.request.json""#,
        r#"mpo-extension invoke < "$FIXTURES/poll-result.request.json""#,
        r#"mpo-extension invoke < "$FIXTURES/classify.request.json""#,
        r#"mpo-extension invoke < "$FIXTURES/terminal.request.json""#,
        "echo junk | mpo-extension invoke",
        "echo junk | mpo-extension handshake",
        "echo {} | mpo-extension pi call maestri_list",
    ] {
        facts.observe(&sandbox, "a finished ask", line);
    }
    std::fs::write(receipt, "{ torn").unwrap();
    facts.observe(&sandbox, "a damaged receipt", wait);

    facts.keep_record("mpo-extension");
}

#[test]
fn maestri_tools() {
    const DESCRIBE: &str = "mpo-extension pi describe";
    let (sandbox, mut facts) = (project().with_maestri(), Facts::default());
    let mut described: Value = serde_json::from_str(&sandbox.sh("", DESCRIBE)).unwrap();
    for tool in described["tools"].as_array_mut().unwrap() {
        let subject = tool["name"].as_str().unwrap().to_owned();
        let parameters = std::mem::replace(&mut tool["parameters"], json!({}));
        facts.add(&subject, "is a tool");
        for name in parameters["properties"].as_object().unwrap().keys() {
            facts.add(&subject, format!("takes {name}"));
        }
        for name in parameters["required"].as_array().into_iter().flatten() {
            facts.add(&subject, format!("{REQUIRES}{}", name.as_str().unwrap()));
        }
    }
    for fact in shape(&described.to_string()) {
        facts.add(DESCRIBE, fact);
    }
    facts.keep_record("maestri-tools");
}
