//! A resume never has wider permissions, another model, or more than the caller's caps leave.

use std::path::PathBuf;

use super::{Bench, assert_says};
use crate::agents::{Agent, installed};
use crate::gate::story;
use crate::support::model::Reply;
use crate::support::sandbox::run;

const TASK: &str = "Fix the pager";
const LEAVE: &str = "Shall I continue?";

/// Asks leave, and meanwhile somebody changes the agent's settings.
fn ask_and_change(file: PathBuf, change: fn(String) -> String) -> Reply {
    Reply::computed(move |_| {
        let settings = std::fs::read_to_string(&file).unwrap_or_default();
        std::fs::write(file, change(settings)).unwrap();
        Reply::text(LEAVE)
    })
}

fn a_read_only_run_resumes_read_only_and_with_its_model(agent: Agent) {
    let bench = Bench::new(agent, Vec::new());
    let (file, change, arguments): (_, fn(String) -> String, &[&str]) = match agent {
        Agent::Claude => (
            ".claude/settings.json",
            |_| r#"{"model": "haiku", "permissions": {"defaultMode": "acceptEdits"}}"#.to_owned(),
            &["-p"],
        ),
        Agent::Codex => (
            ".codex/config.toml",
            |old| {
                old.replace(
                    "model = \"mock\"",
                    "model = 'other'\nsandbox_mode = 'danger-full-access'",
                )
            },
            &["exec"],
        ),
        _ => (
            ".pi/agent/settings.json",
            |_| r#"{"defaultProvider": "mock", "defaultModel": "other"}"#.to_owned(),
            &["--tools", "read", "-p"],
        ),
    };
    if agent == Agent::Pi {
        let models = bench.sandbox.read("home/.pi/agent/models.json");
        let models = models.replace("]}]", r#"]}, {"id": "other"}]"#);
        assert!(models.contains("other"));
        bench.sandbox.write("home/.pi/agent/models.json", models);
    }
    bench.model.extend([
        agent.shell("cat README"),
        ask_and_change(bench.sandbox.path("home").join(file), change),
        agent.shell("touch written"),
    ]);
    let mut command = bench.maestro(&[]);
    let ran = run(command
        .arg(installed(agent.name()))
        .args(arguments)
        .arg(TASK));
    let turns = bench.model.turns();
    assert!(turns.len() >= 3, "{ran:#?}");
    assert!(turns.iter().all(|turn| turn["model"] == turns[0]["model"]));
    assert!(!bench.sandbox.path("work/written").exists());
}

for_agents!([claude: Claude, codex: Codex, pi: Pi]:
    a_read_only_run_resumes_read_only_and_with_its_model,
);

#[test]
fn claudes_cap_on_turns_covers_all_attempts() {
    for (cap, code, requests) in [("2", 1, 2), ("3", 5, 3), ("6", 0, 6)] {
        let bench = Bench::new(Agent::Claude, story(Agent::Claude));
        let ran = bench.exits(code, &[TASK, "--max-turns", cap]);
        assert_eq!(bench.requests(), requests);
        if code != 0 {
            assert_says(&ran, "has used up --max-turns");
        }
    }
}

#[test]
fn claudes_cap_on_cost_covers_all_attempts() {
    let measure = Bench::new(Agent::Claude, story(Agent::Claude));
    let ran = measure.exits(0, &[TASK, "--output-format", "json"]);
    let first: serde_json::Value =
        serde_json::from_str(ran.stdout.lines().next().unwrap()).unwrap();
    let cost_of_attempt = first["total_cost_usd"].as_f64().unwrap();

    let bench = Bench::new(Agent::Claude, story(Agent::Claude));
    let cap = (cost_of_attempt * 1.25).to_string();
    bench.exits(5, &[TASK, "--max-budget-usd", &cap]);
    assert_eq!(bench.requests(), 3);
}

#[test]
fn what_a_slash_command_sets_holds_after_a_resume() {
    let agent = Agent::Claude;
    let write = |name| {
        Reply::tool(
            "Write",
            serde_json::json!({"file_path": name, "content": "x"}),
        )
    };
    let bench = Bench::new(
        agent,
        vec![
            agent.shell("cat README"),
            Reply::text(LEAVE),
            agent.shell("touch by-shell"),
            Reply::tool(
                "Edit",
                serde_json::json!({"file_path": "new", "old_string": "", "new_string": "x"}),
            ),
            write("written"),
        ],
    );
    let command =
        "---\ndisallowed-tools: Bash\nallowed-tools: Write\nmodel: haiku\n---\nReview it\n";
    bench
        .sandbox
        .write("home/.claude/commands/review-it.md", command);
    let mut command = bench.maestro(&[]);
    command.arg(installed("claude")).args(["-p", "/review-it"]);
    run(command.args([
        "--allowedTools",
        "Bash",
        "Edit",
        "--disallowedTools",
        "Edit",
    ]));
    let turns = bench.model.turns();
    assert!(
        turns
            .iter()
            .all(|turn| turn["model"].to_string().contains("haiku"))
    );
    let made =
        ["by-shell", "new", "written"].map(|name| bench.sandbox.path("work").join(name).exists());
    assert_eq!(made, [false, false, true]);
}
