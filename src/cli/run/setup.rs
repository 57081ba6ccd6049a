//! From the flags to an agent and its session.

use std::error::Error;
use std::path::{Path, PathBuf};

use super::{Args, Reporter, maestri, prompt};
use crate::Env;
use crate::agent::{Agent, McpServers, Patience, SessionMeta, Sessions, Truncation, Vendor};
use crate::untrusted::{name, shell_word};

const WRITING_TOOLS: [&str; 3] = ["Bash", "Edit", "Write"];
pub const READING_TOOLS: [&str; 7] = [
    "Glob",
    "Grep",
    "Read",
    "ReadToolOutput",
    "ToolSearch",
    "View",
    "WebFetch",
];

/// The session that this run starts or continues.
#[derive(Clone)]
pub struct RunSession {
    pub id: String,
    pub cwd: PathBuf,
    pub transcript: PathBuf,
    pub is_resumed: bool,
}

pub fn agent(
    args: &Args,
    env: &Env,
    cwd: &Path,
    reporter: &Reporter,
) -> Result<(Agent, RunSession), Box<dyn Error>> {
    let system_prompt = prompt::system(args, env, cwd, reporter)?;
    let mut agent = Agent::new(system_prompt, cwd)
        .env(env.clone())
        .effort(args.effort)
        .max_iterations(args.max_iterations)
        .disallow(&args.disallow)
        .tool_search(args.tool_search)
        // Read and Bash bound their own output, and tell the model how to get the rest.
        .truncation(
            Truncation::new()
                .save_full_output(true)
                .ignore_tools(["Bash", "Read"]),
        );
    let sessions = agent.sessions()?;
    let stored = args
        .resume
        .as_deref()
        .map(|id| stored_meta(&sessions, id, cwd));
    let last_model = stored.transpose()?.and_then(|meta| meta.model);
    if let Some(model) = args.model.clone().or(last_model) {
        agent = agent.model(model);
    }
    if let Some(api) = args.api {
        agent = agent.api(api);
    }
    if let Some(limit) = args.budgets.overload_limit() {
        agent = agent.patience(Patience::default().overload(limit));
    }
    agent = args.budgets.apply(agent);
    if let Some(url) = &args.base_url {
        agent = agent.base_url(Vendor::Generic, url);
    }
    for file in &args.mcp_config {
        agent = agent.mcp_servers(McpServers::from_file(file, env)?);
    }
    let new_id = || uuid::Uuid::new_v4().to_string();
    let id = args.resume.clone().unwrap_or_else(new_id);
    let session = RunSession {
        transcript: sessions.path(&id)?,
        id,
        cwd: cwd.to_owned(),
        is_resumed: args.resume.is_some(),
    };
    Ok((maestri::tools(env, cwd).fold(agent, Agent::tool), session))
}

fn stored_meta(sessions: &Sessions, id: &str, cwd: &Path) -> Result<SessionMeta, Box<dyn Error>> {
    let missing = || format!("there is no session {id}. To list them, run: maestro sessions");
    let meta = sessions.load(id)?.ok_or_else(missing)?.meta;
    // From anywhere else, the gate would not see the work that the session left.
    if meta.cwd.canonicalize().is_ok_and(|dir| dir != cwd) {
        let dir = shell_word(&meta.cwd);
        return Err(format!("session {id} works in another directory. First run: cd {dir}").into());
    }
    Ok(meta)
}

pub fn built_in_tools() -> Vec<&'static str> {
    [&WRITING_TOOLS[..], &READING_TOOLS].concat()
}

/// Refuses a name that matches no tool, since it would silently withhold nothing.
pub fn tool_name(text: &str) -> Result<String, String> {
    let text = text.trim();
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    let is_mcp_tool = text.starts_with("mcp__") && text.matches("__").count() >= 2;
    let is_external = (is_mcp_tool || text.starts_with("maestri_")) && text.chars().all(is_plain);
    let built_in = built_in_tools();
    if built_in.contains(&text) || is_external {
        return Ok(text.to_owned());
    }
    Err(format!(
        "`{}` is no tool's exact name. There are {}, mcp__SERVER__TOOL and the maestri_ tools",
        name(text),
        built_in.join(", ")
    ))
}
