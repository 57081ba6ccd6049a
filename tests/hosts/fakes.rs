//! The strict fakes of Messages and Responses, checked from outside by other people's clients.

use serde_json::{Value, json};

use crate::agents::{installed, sandbox};
use crate::support::chat::{Api, Dialect, KEY, Turn, said_by, tool_names};
use crate::support::sandbox::{Sandbox, run};

#[test]
fn the_makers_sdks_read_their_streams_and_send_the_reasoning_back() {
    for dialect in [Dialect::Anthropic, Dialect::OpenAi] {
        let call = Turn::text("First.")
            .and_call("Echo", json!({"text": "é世"}))
            .thinking("Why");
        let (mut sandbox, api) = (sandbox(), Api::start(dialect, [call]).allowing_extras());
        sandbox.env = api.env(&sandbox.env);
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hosts/sdks.mjs");
        let ran = run(sandbox.command("node").arg(script));
        let seen: Value = serde_json::from_str(&ran.stdout).expect(&ran.stderr);
        assert_eq!(seen, json!(["Why", {"text": "é世"}, "Done.", 10]));
        assert_eq!(
            (api.results(), api.kept_reasoning()),
            (vec!["ran".to_owned()], 1)
        );
    }
}

/// Has an agent run one command. `prepare` points it at the fake.
fn runs_a_tool(
    dialect: Dialect,
    (tool, key): (&'static str, &'static str),
    command: &[&str],
    prepare: impl Fn(&mut Sandbox, &Api),
) {
    let api = Api::answering(dialect, move |body| {
        if tool_names(body).contains(&tool) && said_by("tool", body).is_empty() {
            Turn::call(tool, json!({key: "echo it-$((1 + 1))-ran"}))
        } else {
            Turn::text("Done.")
        }
    });
    let (mut sandbox, api) = (sandbox(), api.allowing_extras());
    prepare(&mut sandbox, &api);
    let ran = run(sandbox
        .command(installed(command[0]))
        .args(&command[1..])
        .arg("go"));
    assert_eq!(api.refusals(), [""; 0]);
    assert_eq!(
        (ran.code, ran.stdout.trim()),
        (Some(0), "Done."),
        "{ran:#?}"
    );
    assert!(
        api.results().concat().contains("it-2-ran"),
        "{}",
        api.last_turn()
    );
    assert_eq!(api.kept_reasoning(), 1);
}

#[test]
fn claude_code_works_on_the_fake_of_messages() {
    let command = [
        "claude",
        "--model",
        "claude-opus-5-5",
        "--allowedTools",
        "Bash",
        "-p",
    ];
    runs_a_tool(
        Dialect::Anthropic,
        ("Bash", "command"),
        &command,
        |sandbox, api| {
            sandbox.env = api.env(&sandbox.env);
            sandbox.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
        },
    );
}

#[test]
fn codex_works_on_the_fake_of_responses() {
    let command = ["codex", "exec", "-s", "danger-full-access"];
    runs_a_tool(
        Dialect::OpenAi,
        ("exec_command", "cmd"),
        &command,
        |sandbox, api| {
            let config = format!(
                "model = \"gpt-5\"\nmodel_provider = \"fake\"\nmodel_reasoning_effort = \"low\"\n\
             features.plugins = false\nanalytics.enabled = false\ncheck_for_update_on_startup = false\n\n\
             [model_providers.fake]\nname = \"fake\"\nenv_key = \"FAKE_KEY\"\nbase_url = \"{}\"\n",
                api.url()
            );
            sandbox.write("home/.codex/config.toml", config);
            sandbox.set("FAKE_KEY", KEY);
        },
    );
}

#[test]
fn pi_works_on_both() {
    for (dialect, provider, model) in [
        // For later models Pi puts tools and effort among the messages, which the fakes do not read.
        (Dialect::Anthropic, "anthropic", "claude-sonnet-4-6"),
        (Dialect::OpenAi, "openai", "gpt-5"),
    ] {
        let command = ["pi", "--provider", provider, "--model", model, "-p"];
        runs_a_tool(dialect, ("bash", "command"), &command, |sandbox, api| {
            let url = if dialect == Dialect::Anthropic {
                api.origin()
            } else {
                api.url()
            };
            let mut models = json!({"providers": {provider: {"baseUrl": url, "apiKey": KEY}}});
            if dialect == Dialect::OpenAi {
                models["providers"][provider]["models"] =
                    json!([{"id": model, "api": "openai-responses", "reasoning": true}]);
            }
            sandbox.write("home/.pi/agent/models.json", models.to_string());
            sandbox.set("PI_OFFLINE", "1");
        });
    }
}
