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
    Gemini,
    Copilot,
    Qwen,
    OpenCode,
}

impl Agent {
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Droid => "droid",
            Self::Pi => "pi",
            Self::Gemini => "gemini",
            Self::Copilot => "copilot",
            Self::Qwen => "qwen",
            Self::OpenCode => "opencode",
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
            Self::Gemini => configure_gemini(sandbox, &model.url()),
            Self::Copilot => configure_copilot(sandbox, &base),
            Self::Qwen => configure_qwen(sandbox, &base),
            Self::OpenCode => configure_opencode(sandbox, &base),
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
            Self::Gemini => &["--yolo", "-m", "gemini-2.5-pro", "-p"],
            Self::Copilot => &["--silent", "--allow-all-tools", "-p"],
            Self::Qwen => &["--yolo"],
            Self::OpenCode => &["run", "--auto"],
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
            Self::Gemini | Self::Qwen => {
                Reply::tool("run_shell_command", json!({"command": script}))
            }
            Self::Copilot | Self::OpenCode => {
                Reply::tool("bash", json!({"command": script, "description": "Run it"}))
            }
        }
    }

    /// A sub-agent is started, runs `script` and ends.
    pub fn delegate(self, script: &str) -> [Reply; 3] {
        let (tool, kind) = match self {
            Self::Gemini => ("invoke_agent", json!({"agent_name": "generalist"})),
            Self::Copilot => (
                "task",
                json!({"agent_type": "general-purpose", "name": "helper"}),
            ),
            Self::Qwen => (
                "agent",
                json!({"subagent_type": "general-purpose", "run_in_background": false}),
            ),
            Self::OpenCode => ("task", json!({"subagent_type": "general"})),
            Self::Claude | Self::Codex | Self::Droid | Self::Pi => {
                panic!("no test that calls this runs under {self:?}")
            }
        };
        let mut input = kind;
        input["prompt"] = json!("Help with this");
        let end = if self == Self::Gemini {
            Reply::tool("complete_task", json!({"result": {"response": "Helped."}}))
        } else {
            input["description"] = json!("Help");
            Reply::text("Helped.")
        };
        [Reply::tool(tool, input), self.shell(script), end]
    }
}

fn configure_gemini(sandbox: &mut Sandbox, url: &str) {
    sandbox.set("GEMINI_API_KEY", API_KEY);
    sandbox.set("GOOGLE_GEMINI_BASE_URL", url);
    sandbox.set("GEMINI_CLI_TRUST_WORKSPACE", "true");
    let settings = json!({"security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": false},
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}});
    sandbox.write(
        "home/.gemini/settings.json",
        format!("// Mine\n{settings:#}\n"),
    );
}

fn configure_copilot(sandbox: &mut Sandbox, base: &str) {
    sandbox.set("COPILOT_OFFLINE", "true");
    sandbox.set("COPILOT_MODEL", "mock");
    sandbox.set("COPILOT_PROVIDER_BASE_URL", base);
    // It unpacks itself there, which takes seconds.
    sandbox.set(
        "XDG_CACHE_HOME",
        concat!(env!("CARGO_TARGET_TMPDIR"), "/copilot"),
    );
    let config = json!({"trustedFolders": [sandbox.path("work")]});
    sandbox.write("home/.copilot/config.json", config.to_string());
}

fn configure_qwen(sandbox: &mut Sandbox, base: &str) {
    sandbox.set("OPENAI_API_KEY", API_KEY);
    sandbox.set("OPENAI_MODEL", "mock");
    sandbox.set("OPENAI_BASE_URL", base);
    let settings = json!({"security": {"auth": {"selectedType": "openai"}},
        "privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false},
        "memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false},
        "ui": {"enableFollowupSuggestions": false}, "tools": {"todoWrite": {"enabled": true}}});
    sandbox.write(
        "home/.qwen/settings.json",
        format!("// Mine\n{settings:#}\n"),
    );
}

fn configure_opencode(sandbox: &mut Sandbox, base: &str) {
    sandbox.set("npm_config_offline", "true");
    for part in [
        "AUTOUPDATE",
        "MODELS_FETCH",
        "LSP_DOWNLOAD",
        "DEFAULT_PLUGINS",
    ] {
        sandbox.set(&format!("OPENCODE_DISABLE_{part}"), "1");
    }
    let provider = json!({"npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": base, "apiKey": API_KEY}, "models": {"mock": {}}});
    let config = json!({"model": "mock/mock", "enabled_providers": ["mock"], "share": "disabled",
        "agent": {"title": {"disable": true}}, "provider": {"mock": provider}});
    sandbox.write("home/.config/opencode/opencode.json", config.to_string());
}
