//! The hooks in Claude Code's settings files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::filter::{Matcher, satisfies};
use crate::Env;
use crate::cli::run::setup::built_in_tools;
use crate::untrusted::{from_json, name, one_line};
use crate::{files, vars};

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_HOOKS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Event {
    SessionStart,
    PreToolUse,
    PostToolUse,
    PostToolUseFailure,
    Stop,
    SessionEnd,
}

impl Event {
    const ALL: [Self; 6] = [
        Self::SessionStart,
        Self::PreToolUse,
        Self::PostToolUse,
        Self::PostToolUseFailure,
        Self::Stop,
        Self::SessionEnd,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::SessionStart => "SessionStart",
            Self::PreToolUse => "PreToolUse",
            Self::PostToolUse => "PostToolUse",
            Self::PostToolUseFailure => "PostToolUseFailure",
            Self::Stop => "Stop",
            Self::SessionEnd => "SessionEnd",
        }
    }

    /// The field of the payload that a matcher is about.
    fn subject(self) -> Option<&'static str> {
        match self {
            Self::SessionStart => Some("source"),
            Self::SessionEnd => Some("reason"),
            Self::Stop => None,
            _ => Some("tool_name"),
        }
    }

    fn timeout(self, seconds: Option<f64>) -> Result<Duration, String> {
        let seconds = match self {
            Self::SessionEnd => seconds.unwrap_or(1.5).min(60.0),
            _ => seconds.unwrap_or(600.0),
        };
        match Duration::try_from_secs_f64(seconds) {
            Ok(timeout) if !timeout.is_zero() => Ok(timeout),
            _ => Err(format!(
                "the timeout {seconds} must be a number of seconds above 0"
            )),
        }
    }
}

pub struct Hook {
    pub event: Event,
    /// A line for the shell, unless there are `arguments`.
    pub program: String,
    pub timeout: Duration,
    /// If so, nothing waits for it, and its response is ignored.
    pub is_background: bool,
    arguments: Option<Vec<String>>,
    plugin_root: Option<PathBuf>,
    matcher: Matcher,
    condition: Option<String>,
}

impl Hook {
    pub fn command(&self, env: &Env, cwd: &Path) -> Command {
        let plugin = self.plugin_root.as_deref();
        let places = plugin
            .map(|root| (vars::CLAUDE_PLUGIN_ROOT, root))
            .into_iter();
        let places: Vec<_> = places.chain([(vars::CLAUDE_PROJECT_DIR, cwd)]).collect();
        let expand = |word: &String| {
            places.iter().fold(word.clone(), |word, (variable, dir)| {
                word.replace(&format!("${{{variable}}}"), &dir.to_string_lossy())
            })
        };
        let (program, arguments) = match &self.arguments {
            Some(words) => (expand(&self.program), words.iter().map(expand).collect()),
            None => ("/bin/sh".into(), vec!["-c".into(), self.program.clone()]),
        };
        let mut command = env.command(program);
        command
            .args(arguments)
            .current_dir(cwd)
            .envs(places)
            .env(vars::CLAUDE_CODE_SESSION_ATTENDED, "0");
        command
    }

    fn is_for(&self, event: Event, payload: &Value, cwd: &Path) -> bool {
        let subject = event.subject().and_then(|field| payload[field].as_str());
        let meets = |rule: &str| {
            let tool = payload["tool_name"].as_str();
            tool.is_some_and(|tool| satisfies(rule, tool, &payload["tool_input"], cwd))
        };
        self.event == event
            && subject.is_none_or(|subject| self.matcher.matches(subject))
            && self.condition.as_deref().is_none_or(meets)
    }

    fn has_same_command(&self, other: &Self) -> bool {
        (&self.program, &self.arguments, &self.plugin_root)
            == (&other.program, &other.arguments, &other.plugin_root)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    hooks: Option<BTreeMap<String, Vec<Group>>>,
    #[serde(default)]
    env: BTreeMap<String, Value>,
    #[serde(default)]
    disable_all_hooks: bool,
    #[serde(default)]
    permissions: Value,
}

#[derive(Deserialize)]
struct Group {
    matcher: Option<String>,
    hooks: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    r#type: String,
    command: Option<String>,
    args: Option<Vec<String>>,
    timeout: Option<f64>,
    r#if: Option<String>,
    #[serde(default)]
    r#async: bool,
}

/// The hooks of all the files, which add up.
#[derive(Default)]
pub struct Settings {
    hooks: Vec<Arc<Hook>>,
    /// Variables for every hook.
    pub env: BTreeMap<String, String>,
}

impl Settings {
    /// A hook may be a guard, so one that is malformed is an error, and one that is unknown is named.
    pub fn read(paths: &[PathBuf], note: impl Fn(&str)) -> Result<Self, String> {
        let mut settings = Self::default();
        for path in paths {
            let shown = name(&path.to_string_lossy());
            let mut warn = |warning: &str| note(&format!("{shown}: {warning}"));
            let added = settings.add_file(path, &mut warn);
            added.map_err(|cause| format!("cannot use the hooks in {shown}: {cause}"))?;
        }
        Ok(settings)
    }

    fn add_file(&mut self, path: &Path, warn: &mut dyn FnMut(&str)) -> Result<(), String> {
        let text = files::read_text(path, MAX_FILE_BYTES).map_err(|error| error.to_string())?;
        let file: File = from_json(text.as_bytes()).map_err(|error| {
            let hint = if error.is_data() {
                ""
            } else {
                ". It must be JSON, without comments"
            };
            format!("{}{hint}", one_line(&error.to_string(), 300))
        })?;
        if file.permissions["deny"].get(0).is_some() {
            warn("`permissions` are not enforced. Use --disallow, or a PreToolUse hook.");
        }
        let plain = |value: Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        let variables = file.env.into_iter();
        self.env
            .extend(variables.map(|(name, value)| (name, plain(value))));
        let mut events = file.hooks.unwrap_or_default();
        if file.disable_all_hooks {
            events.clear();
        }
        if events.is_empty() {
            warn("it has no `hooks`, or sets `disableAllHooks`.");
        }
        for (name, groups) in events {
            let Some(event) = Event::ALL.into_iter().find(|event| event.name() == name) else {
                warn(&format!("{} hooks are not run.", one_line(&name, 60)));
                continue;
            };
            for group in groups {
                let added = self.add_group(event, group, path, warn);
                added.map_err(|cause| format!("{name}: {cause}"))?;
            }
        }
        Ok(())
    }

    fn add_group(
        &mut self,
        event: Event,
        group: Group,
        path: &Path,
        warn: &mut dyn FnMut(&str),
    ) -> Result<(), String> {
        let text = group.matcher.unwrap_or_default();
        let matcher = Matcher::new(&text)
            .map_err(|error| format!("the matcher has a {}", one_line(&error.to_string(), 300)))?;
        if event.subject() == Some("tool_name") && matcher.misses(&built_in_tools()) {
            warn(&format!(
                "the {} matcher `{}` names a tool that is not here. The built-in ones are {}.",
                event.name(),
                one_line(&text, 60),
                built_in_tools().join(", ")
            ));
        }
        for entry in group.hooks {
            if entry.r#type != "command" {
                let (event, kind) = (event.name(), one_line(&entry.r#type, 60));
                warn(&format!(
                    "a {event} hook of type `{kind}` is not run: only commands are."
                ));
                continue;
            }
            if self.hooks.len() == MAX_HOOKS {
                return Err(format!("there are more than {MAX_HOOKS} hooks"));
            }
            self.hooks.push(Arc::new(Hook {
                event,
                program: entry.command.ok_or("a hook has no `command`")?,
                timeout: event.timeout(entry.timeout)?,
                // Nothing outlives the run, so the last hooks are always waited for.
                is_background: entry.r#async && event != Event::SessionEnd,
                arguments: entry.args,
                plugin_root: plugin_root(path),
                matcher: matcher.clone(),
                condition: entry.r#if,
            }));
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.hooks.is_empty()
    }

    /// The hooks to run for `payload`, each command once.
    pub fn matching(&self, event: Event, payload: &Value, cwd: &Path) -> Vec<Arc<Hook>> {
        let mut found: Vec<Arc<Hook>> = Vec::new();
        for hook in &self.hooks {
            if hook.is_for(event, payload, cwd)
                && !found.iter().any(|seen| seen.has_same_command(hook))
            {
                found.push(Arc::clone(hook));
            }
        }
        found
    }
}

/// A plugin keeps its hooks in `ROOT/hooks/hooks.json`.
fn plugin_root(file: &Path) -> Option<PathBuf> {
    let file = std::path::absolute(file).ok()?;
    if !file.ends_with("hooks/hooks.json") {
        return None;
    }
    let root = file.ancestors().nth(2)?;
    Some(root.to_owned())
}
