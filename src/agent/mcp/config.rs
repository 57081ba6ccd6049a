//! The `.mcp.json` format.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::{McpServer, McpServers};
use crate::agent::{Error, ErrorKind};
use crate::{Env, files, untrusted};

const MAX_FILE_BYTES: u64 = 16 << 20;

/// Other programs keep their own keys in the same file, so unknown ones are passed over.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    r#type: Option<String>,
    command: Option<String>,
    url: Option<String>,
    // Values, because serde's own message about a wrong type would quote what may be a token.
    args: Value,
    env: Value,
    headers: Value,
    timeout: Option<u64>,
    startup_timeout: Option<u64>,
    disabled: bool,
}

impl McpServers {
    /// Reads a file in the format of [`from_json`](Self::from_json).
    ///
    /// # Errors
    /// When the file cannot be read, is larger than 16 MiB, or is not in that format.
    pub fn from_file(path: impl AsRef<Path>, env: &Env) -> Result<Self, Error> {
        let path = path.as_ref();
        let text = files::read_text(path, MAX_FILE_BYTES).map_err(|error| error.to_string());
        text.and_then(|text| parse(&text, env)).map_err(|cause| {
            let path = untrusted::name(&path.to_string_lossy());
            ErrorKind::Config.because(format!("{path}: {cause}"))
        })
    }

    /// Reads the text of a `.mcp.json`, and fills `${NAME}` and `${NAME:-default}` from `env`.
    /// The text can run any command and send any variable anywhere: trust it as you would a script.
    ///
    /// ```
    /// use maestro::agent::{McpServer, McpServers};
    ///
    /// let text = r#"{"mcpServers": {"docs": {"type": "http", "url": "https://${HOST}/mcp"}}}"#;
    /// let env = [("HOST", "example.com")].into_iter().collect();
    /// let expected = McpServers::new().with("docs", McpServer::http("https://example.com/mcp"));
    /// assert_eq!(McpServers::from_json(text, &env)?, expected);
    /// # Ok::<(), maestro::agent::Error>(())
    /// ```
    ///
    /// # Errors
    /// When the text is not in that format, or needs a variable that is not set.
    pub fn from_json(text: &str, env: &Env) -> Result<Self, Error> {
        parse(text, env).map_err(|cause| ErrorKind::Config.because(cause))
    }
}

fn parse(text: &str, env: &Env) -> Result<McpServers, String> {
    let file: Value = untrusted::from_json(text.as_bytes())
        .map_err(|error| format!("not JSON, which has no comments or trailing commas: {error}"))?;
    let Some(entries) = file["mcpServers"].as_object() else {
        return Err(r#"no servers: write {"mcpServers": {"NAME": {"command": "…"}}}"#.into());
    };
    let mut servers = McpServers::new();
    for (name, entry) in entries {
        let server = read_entry(entry, env).map_err(|cause| {
            format!(
                "MCP server {}: {}",
                untrusted::head(&untrusted::name(name), 100),
                untrusted::one_line(&cause, 300)
            )
        })?;
        servers.extend(server.map(|server| (name, server)));
    }
    Ok(servers)
}

fn read_entry(entry: &Value, env: &Env) -> Result<Option<McpServer>, String> {
    if !entry.is_object() {
        return Err("write an object with a `command` or a `url`".into());
    }
    let entry: Entry =
        serde_path_to_error::deserialize(entry).map_err(|error| error.to_string())?;
    if entry.disabled {
        return Ok(None);
    }
    let mut server = address(&entry, env)?;
    let args = Option::<Vec<String>>::deserialize(&entry.args)
        .map_err(|_| "`args` must be a list of strings")?;
    for arg in args.unwrap_or_default() {
        server = server.args([expand(&arg, env)?]);
    }
    for (name, value) in pairs("env", &entry.env)? {
        server = server.env(name, expand(&value, env)?);
    }
    for (name, value) in pairs("headers", &entry.headers)? {
        server = server.header(name, expand(&value, env)?);
    }
    server.timeout = entry.timeout.map_or(server.timeout, Duration::from_millis);
    server.startup_timeout = entry
        .startup_timeout
        .map_or(server.startup_timeout, Duration::from_millis);
    server.check()?;
    Ok(Some(server))
}

fn address(entry: &Entry, env: &Env) -> Result<McpServer, String> {
    match (entry.r#type.as_deref(), &entry.command, &entry.url) {
        (None | Some("stdio"), Some(command), None) => expand(command, env).map(McpServer::stdio),
        (None | Some("http" | "streamable-http"), None, Some(url)) => {
            expand(url, env).map(McpServer::http)
        }
        (Some("sse"), None, Some(url)) => expand(url, env).map(McpServer::sse),
        _ => Err("give either a `command` (type `stdio`) or a `url` (type `http` or `sse`)".into()),
    }
}

fn pairs(key: &str, value: &Value) -> Result<BTreeMap<String, String>, String> {
    let pairs =
        Option::deserialize(value).map_err(|_| format!("`{key}` must be an object of strings"))?;
    Ok(pairs.unwrap_or_default())
}

/// What is not of the form `${NAME}` or `${NAME:-default}` stays as it is.
fn expand(text: &str, env: &Env) -> Result<String, String> {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${")
        && let Some((inside, after)) = after.split_once('}')
    {
        let (name, default) = inside
            .split_once(":-")
            .map_or((inside, None), |(name, default)| (name, Some(default)));
        expanded.push_str(before);
        if !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            let unset = || format!("{name} is not set: set it, or write ${{{name}:-default}}");
            expanded.push_str(env.get(name).or(default).ok_or_else(unset)?);
        } else {
            expanded.extend(["${", inside, "}"]);
        }
        rest = after;
    }
    Ok(expanded + rest)
}
