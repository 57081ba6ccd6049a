//! Codex: hooks in `hooks.json`; `notify` and the MCP server in `config.toml`.
//!
//! `toml_edit` finds the places and the text is spliced, since writing a document back would
//! change its line endings and the order of its dotted keys.

use std::ops::Range;
use std::path::Path;

use toml_edit::{Array, Document, Item, Table, Value};

use super::error::Fault;
use super::hooks::Hook;
use super::text::{insert_line, line_ending, line_number, remove_line, splice};
use super::{Edit, Host, MCP_SERVER, MPO_EXTENSION, NOTIFY_HANDLER, Role, SettingsFile, Toolbox};
use crate::{files, vars};

const HOOKS_FILE: &str = "hooks.json";
/// What follows it in `notify` is the person's own program.
const THEN: &str = "--then";

pub const HOW_TO_APPROVE: &str = "trust Maestro's hooks when it asks, or in /hooks";

pub fn files(dir: &Path) -> Vec<SettingsFile> {
    vec![
        SettingsFile::at(dir.join(HOOKS_FILE))
            .without_bom()
            .with(Role::Gate, hooks()),
        SettingsFile::at(dir.join("config.toml"))
            .with(Role::Gate, [Notify])
            .with(Role::Maestri, [McpServer]),
    ]
}

/// Whether uninstalling would move hooks of the person's own, which costs them their approval.
#[must_use]
pub fn uninstall_moves_hooks(dir: &Path) -> bool {
    let text = files::read_text(&dir.join(HOOKS_FILE), super::MAX_FILE_BYTES);
    text.is_ok_and(|text| hooks().iter().any(|hook| hook.precedes_others(&text)))
}

fn hooks() -> [Hook; 3] {
    Hook::all(Host::Codex, &["hooks"])
}

fn parse(text: &str) -> Result<Document<&str>, Fault> {
    Document::parse(text).map_err(|error| Fault::Toml {
        line: line_number(text, span(error.span()).start),
        cause: error.message().to_owned(),
    })
}

/// Whatever was parsed from text has a span.
fn span(span: Option<Range<usize>>) -> Range<usize> {
    span.unwrap_or_default()
}

/// `text` with `value` saying `path`. Its quoting is kept if it says so already.
fn repoint(text: &str, value: &Value, path: &str) -> String {
    if value.as_str() == Some(path) {
        return text.to_owned();
    }
    splice(text, span(value.span()), &Value::from(path).to_string())
}

struct Notify;

impl Notify {
    fn words<'a>(config: &'a Document<&str>) -> Result<Option<&'a Array>, Fault> {
        let Some((key, item)) = config.get_key_value("notify") else {
            return Ok(None);
        };
        let words = item
            .as_array()
            .filter(|words| words.iter().all(Value::is_str));
        let at = span(key.span()).start;
        words
            .map(Some)
            .ok_or_else(|| Fault::shape(config.raw(), at, "notify", "a list of strings"))
    }

    fn toolbox_of(words: &Array) -> Option<Toolbox> {
        let chained = words.get(1).is_none_or(|word| word.as_str() == Some(THEN));
        Toolbox::holding(words.get(0)?.as_str()?, NOTIFY_HANDLER).filter(|_| chained)
    }

    /// Below the first table the key would belong to that table, and Codex would ignore it.
    fn insert(config: &Document<&str>, line: &str) -> String {
        let text = config.raw();
        let value_ends = config
            .iter()
            .filter_map(|(_, item)| Some(item.as_value()?.span()?.end));
        match value_ends
            .max()
            .or(text.starts_with("#:schema").then_some(0))
        {
            Some(at) => insert_line(text, at, line),
            None => [line, line_ending(text), text].concat(),
        }
    }
}

impl Edit for Notify {
    fn executable(&self) -> &'static str {
        NOTIFY_HANDLER
    }

    fn find(&self, text: &str) -> Result<Option<Toolbox>, Fault> {
        Ok(Self::words(&parse(text)?)?.and_then(Self::toolbox_of))
    }

    fn add(&self, text: &str, toolbox: &Toolbox) -> Result<String, Fault> {
        let config = parse(text)?;
        let path = toolbox.path(NOTIFY_HANDLER);
        let handler = Value::from(&path);
        let Some(words) = Self::words(&config)? else {
            return Ok(Self::insert(&config, &format!("notify = [{handler}]")));
        };
        let (at, addition) = match words.get(0) {
            Some(ours) if Self::toolbox_of(words).is_some() => {
                return Ok(repoint(text, ours, &path));
            }
            Some(theirs) => (
                span(theirs.span()).start,
                format!("{handler}, \"{THEN}\", "),
            ),
            None => (span(words.span()).start + 1, handler.to_string()),
        };
        Ok(splice(text, at..at, &addition))
    }

    fn remove(&self, text: &str, original: &str) -> Result<String, Fault> {
        let config = parse(text)?;
        let (Some(key), Some(words)) = (config.key("notify"), Self::words(&config)?) else {
            return Ok(text.to_owned());
        };
        let start_of = |index| words.get(index).map(|word| span(word.span()).start);
        let was_there = parse(original).is_ok_and(|original| original.contains_key("notify"));
        Ok(match start_of(0).zip(start_of(2)) {
            Some((ours, theirs)) => splice(text, ours..theirs, ""),
            None if was_there => splice(text, span(words.span()), "[]"),
            None => remove_line(text, span(key.span()).start..span(words.span()).end),
        })
    }
}

struct McpServer;

impl McpServer {
    /// Codex gives a server only a few variables, and those that its entry names.
    const VARIABLES: [&str; 8] = [
        vars::MAESTRI_WORKSPACE_ID,
        vars::MAESTRI_TERMINAL_ID,
        vars::MAESTRI_SOCKET,
        vars::MAESTRI_CLI,
        vars::XDG_STATE_HOME,
        "XDG_CONFIG_HOME",
        "XDG_DATA_HOME",
        "XDG_RUNTIME_DIR",
    ];
    /// Codex would give up after a minute, while `maestri_ask` waits for up to ten.
    const TOOL_TIMEOUT: u32 = 660;

    fn entry<'a>(config: &'a Document<&str>) -> Option<&'a Item> {
        config.get("mcp_servers")?.get(MCP_SERVER)
    }

    /// The command of the entry, if the entry is ours: a table under a header of its own.
    fn ours<'a>(config: &'a Document<&str>) -> Option<(&'a Value, Toolbox)> {
        let table = Self::entry(config)?
            .as_table()
            .filter(|table| !table.is_dotted())?;
        let command = table.get("command")?.as_value()?;
        Some((command, Toolbox::holding(command.as_str()?, MPO_EXTENSION)?))
    }

    /// From each header to its last value, for `table` and the tables below it.
    fn sections(table: &Table) -> Vec<Range<usize>> {
        let below = table.iter().filter_map(|(_, item)| item.as_table());
        let mut sections: Vec<_> = below.flat_map(Self::sections).collect();
        if !table.is_implicit() && !table.is_dotted() {
            let header = span(table.span());
            let ends = table
                .get_values()
                .into_iter()
                .map(|(_, value)| span(value.span()).end);
            sections.push(header.start..ends.max().unwrap_or(header.end));
        }
        sections
    }
}

impl Edit for McpServer {
    fn executable(&self) -> &'static str {
        MPO_EXTENSION
    }

    fn find(&self, text: &str) -> Result<Option<Toolbox>, Fault> {
        Ok(Self::ours(&parse(text)?).map(|(_, toolbox)| toolbox))
    }

    fn add(&self, text: &str, toolbox: &Toolbox) -> Result<String, Fault> {
        let config = parse(text)?;
        let path = toolbox.path(MPO_EXTENSION);
        if let Some((command, _)) = Self::ours(&config) {
            return Ok(repoint(text, command, &path));
        }
        if Self::entry(&config).is_some() {
            return Err(Fault::Foreign("the MCP server named maestri"));
        }
        if let Some(servers) = config
            .get("mcp_servers")
            .filter(|servers| !servers.is_table())
        {
            let at = span(servers.span()).start;
            return Err(Fault::shape(
                text,
                at,
                "mcp_servers",
                "written as [mcp_servers.NAME] tables",
            ));
        }
        let section = [
            String::new(),
            format!("[mcp_servers.{MCP_SERVER}]"),
            format!("command = {}", Value::from(path)),
            "args = [\"mcp\"]".to_owned(),
            format!("env_vars = {}", Array::from_iter(Self::VARIABLES)),
            format!("tool_timeout_sec = {}", Self::TOOL_TIMEOUT),
        ];
        Ok(insert_line(
            text,
            text.trim_end().len(),
            &section.join(line_ending(text)),
        ))
    }

    fn remove(&self, text: &str, _: &str) -> Result<String, Fault> {
        let config = parse(text)?;
        let table = Self::entry(&config).and_then(Item::as_table);
        let mut sections = table.map(Self::sections).unwrap_or_default();
        sections.sort_by_key(|section| section.start);
        Ok(sections
            .into_iter()
            .rfold(text.to_owned(), |text, section| {
                let blank_line = line_ending(&text).repeat(2);
                let spaced = text[..section.start].ends_with(&blank_line);
                let start = section.start - if spaced { blank_line.len() / 2 } else { 0 };
                remove_line(&text, start..section.end)
            }))
    }
}
