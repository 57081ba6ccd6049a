//! The name of every environment variable that Maestro reads, as listed in `docs/settings.md`.
//! The twins of the gate's settings are derived from their keys.

// The system
pub const HOME: &str = "HOME";
pub const PATH: &str = "PATH";
pub const CI: &str = "CI";
pub const TMPDIR: &str = "TMPDIR";
pub const TMP: &str = "TMP";
pub const TEMP: &str = "TEMP";
pub const XDG_DATA_HOME: &str = "XDG_DATA_HOME";
pub const XDG_STATE_HOME: &str = "XDG_STATE_HOME";

// git
pub const GIT_DIR: &str = "GIT_DIR";
pub const GIT_WORK_TREE: &str = "GIT_WORK_TREE";
pub const GIT_CEILING_DIRECTORIES: &str = "GIT_CEILING_DIRECTORIES";
pub const GIT_CONFIG_GLOBAL: &str = "GIT_CONFIG_GLOBAL";
pub const GIT_CONFIG_SYSTEM: &str = "GIT_CONFIG_SYSTEM";
pub const GIT_CONFIG_COUNT: &str = "GIT_CONFIG_COUNT";
pub const GIT_CONFIG_PARAMETERS: &str = "GIT_CONFIG_PARAMETERS";
pub const XDG_CONFIG_HOME: &str = "XDG_CONFIG_HOME";

// Maestro
pub const DATA_DIR: &str = "MAESTRO_DATA_DIR";
pub const LOG: &str = "MAESTRO_LOG";
pub const ENFORCE: &str = "MAESTRO_ENFORCE";
pub const TRUST_PROJECT: &str = "MAESTRO_TRUST_PROJECT";
/// Set by `maestro exec`, on the processes of one attempt.
pub const ATTEMPT: &str = "MAESTRO_ATTEMPT";
/// Set by `maestro exec` where it judges the stops better than the host's hooks can.
pub const SUPERVISED: &str = "MAESTRO_SUPERVISED";
pub const CONTINUATION: &str = "MAESTRO_CONTINUATION";

// Hooks. What only one host has is in the `vars.rs` of its folder in `hosts`.
pub const CLAUDE_CODE_HEADLESS: &str = "CLAUDE_CODE_HEADLESS";
pub const CLAUDE_CODE_SESSION_ATTENDED: &str = "CLAUDE_CODE_SESSION_ATTENDED";
/// Set by `maestro run`, for the hooks of a plugin.
pub const CLAUDE_PLUGIN_ROOT: &str = "CLAUDE_PLUGIN_ROOT";
pub const CLAUDE_PROJECT_DIR: &str = "CLAUDE_PROJECT_DIR";

// A job of GitHub Actions, which `maestro check` and `maestro run` report to
pub const GITHUB_ACTIONS: &str = "GITHUB_ACTIONS";
pub const GITHUB_STEP_SUMMARY: &str = "GITHUB_STEP_SUMMARY";
pub const GITHUB_OUTPUT: &str = "GITHUB_OUTPUT";

// Maestri
pub const MAESTRI_WORKSPACE_ID: &str = "MAESTRI_WORKSPACE_ID";
pub const MAESTRI_TERMINAL_ID: &str = "MAESTRI_TERMINAL_ID";
pub const MAESTRI_SOCKET: &str = "MAESTRI_SOCKET";
pub const MAESTRI_CLI: &str = "MAESTRI_CLI";
/// Set by Maestro, on the processes of one async ask.
pub const MAESTRI_OPERATOR_REQUEST: &str = "MAESTRI_OPERATOR_REQUEST";

// The agent loop
pub const API: &str = "MAESTRO_API";
pub const API_KEY: &str = "MAESTRO_API_KEY";
pub const BASE_URL: &str = "MAESTRO_BASE_URL";
pub const CONTEXT_WINDOW: &str = "MAESTRO_CONTEXT_WINDOW";
pub const MCP_POOL_IDLE_TTL_MS: &str = "MAESTRO_MCP_POOL_IDLE_TTL_MS";
pub const MCP_POOL_MAX: &str = "MAESTRO_MCP_POOL_MAX";
pub const ANTHROPIC_API_KEY: &str = "ANTHROPIC_API_KEY";
pub const ANTHROPIC_AUTH_TOKEN: &str = "ANTHROPIC_AUTH_TOKEN";
pub const ANTHROPIC_BASE_URL: &str = "ANTHROPIC_BASE_URL";
pub const OPENAI_API_KEY: &str = "OPENAI_API_KEY";
pub const OPENAI_BASE_URL: &str = "OPENAI_BASE_URL";
pub const DEEPSEEK_API_KEY: &str = "DEEPSEEK_API_KEY";
pub const DEEPSEEK_BASE_URL: &str = "DEEPSEEK_BASE_URL";
pub const MOONSHOT_API_KEY: &str = "MOONSHOT_API_KEY";
pub const MOONSHOT_BASE_URL: &str = "MOONSHOT_BASE_URL";
pub const GEMINI_API_KEY: &str = "GEMINI_API_KEY";
pub const GEMINI_BASE_URL: &str = "GEMINI_BASE_URL";
pub const GEMINI_IMAGE_QA_MODEL: &str = "GEMINI_IMAGE_QA_MODEL";

/// The variables that hold a model's key, ours and the hosts'.
pub const MODEL_KEYS: &[&str] = &[
    API_KEY,
    DEEPSEEK_API_KEY,
    MOONSHOT_API_KEY,
    GEMINI_API_KEY,
    ANTHROPIC_API_KEY,
    ANTHROPIC_AUTH_TOKEN,
    OPENAI_API_KEY,
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CODEX_API_KEY",
    "FACTORY_API_KEY",
    "OPENROUTER_API_KEY",
];
