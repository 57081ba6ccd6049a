//! Starting each real agent, offline, against a scripted model.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use crate::support::model::{Model, Reply};
use crate::support::sandbox::Sandbox;

const API_KEY: &str = "made-up";

/// A program that `run.sh` installed.
pub fn installed(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/hosts/node_modules/.bin")
        .join(name);
    assert!(
        path.exists(),
        "{name} is not installed: run tests/hosts/run.sh"
    );
    path
}

/// A sandbox with a repository, and the real agents on its `PATH`. It lies outside `/tmp`, which
/// Codex treats differently.
pub fn sandbox() -> Sandbox {
    let mut sandbox = Sandbox::inside(Path::new("/var/tmp")).with_repo();
    let agents = installed("claude").with_file_name("");
    let path = format!("{}:{}", sandbox.env.get("PATH").unwrap(), agents.display());
    sandbox.set("PATH", path);
    sandbox
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agent {
    Claude,
    Codex,
    Droid,
    Pi,
}

impl Agent {
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Droid => "droid",
            Self::Pi => "pi",
        }
    }

    /// Points the agent at `model`, with its telemetry off. Call it before installing Maestro.
    pub fn configure(self, sandbox: &mut Sandbox, model: &Model) {
        let base = format!("{}/v1", model.url());
        match self {
            Self::Claude => {
                sandbox.set("ANTHROPIC_BASE_URL", model.url());
                sandbox.set("ANTHROPIC_API_KEY", API_KEY);
                sandbox.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
                let work = sandbox.path("work").display().to_string();
                let state = json!({
                    "hasCompletedOnboarding": true,
                    "projects": {work: {"hasTrustDialogAccepted": true}},
                    "customApiKeyResponses": {"approved": [API_KEY]},
                });
                sandbox.write("home/.claude.json", state.to_string());
            }
            Self::Codex => {
                let config = format!(
                    "model = \"mock\"\nmodel_provider = \"mock\"\nfeatures.plugins = false\n\
                     analytics.enabled = false\ncheck_for_update_on_startup = false\n\n\
                     [model_providers.mock]\nname = \"mock\"\nbase_url = \"{base}\"\n"
                );
                sandbox.write("home/.codex/config.toml", config);
            }
            Self::Droid => {
                sandbox.set("FACTORY_DROID_AUTO_UPDATE_ENABLED", "false");
                let settings = json!({"cloudSessionSync": false, "customModels": [{"model": "mock",
                    "displayName": "Mock", "baseUrl": base, "apiKey": API_KEY, "provider": "openai"}]});
                sandbox.write("home/.factory/settings.json", settings.to_string());
            }
            Self::Pi => {
                sandbox.set("PI_OFFLINE", "1");
                let models = json!({"providers": {"mock": {"baseUrl": base, "api": "openai-completions",
                    "apiKey": API_KEY, "models": [{"id": "m", "input": ["text", "image"]}]}}});
                sandbox.write("home/.pi/agent/models.json", models.to_string());
            }
        }
    }

    /// A headless run that may edit, commit and push. Add the prompt last.
    pub fn headless(self, sandbox: &Sandbox) -> Command {
        let mut command = sandbox.command(installed(self.name()));
        command.args(match self {
            Self::Claude => &[
                "--allowedTools",
                "Bash",
                "--permission-mode",
                "acceptEdits",
                "-p",
            ][..],
            Self::Codex => &["exec", "-s", "danger-full-access"],
            Self::Droid => &["exec", "-m", "custom:Mock-0", "--auto", "high"],
            Self::Pi => &["--model", "mock/m", "-p"],
        });
        command
    }

    /// The model's call of this agent's shell tool.
    pub fn shell(self, script: &str) -> Reply {
        match self {
            Self::Claude => Reply::tool("Bash", json!({"command": script})),
            Self::Codex => Reply::tool("exec_command", json!({"cmd": script, "login": false})),
            Self::Droid => Reply::tool(
                "Execute",
                json!({"command": script, "summary": "Run it", "riskLevel": "low", "riskLevelReason": "A test"}),
            ),
            Self::Pi => Reply::tool("bash", json!({"command": script})),
        }
    }
}
