//! Maestro's entries in Codex's `config.toml`: `notify`, and the MCP server.
//!
//! `toml_edit` finds the places and the text is spliced, since writing a document back would
//! change its line endings and the order of its dotted keys.

use std::ops::Range;

use toml_edit::{Array, Document, Item, Table, Value};

use crate::install::text::{insert_line, line_ending, line_number, remove_line, splice};
use crate::install::{BinDir, Edit, Error, MCP_SERVER, MPO_EXTENSION, NOTIFY_HANDLER};
use crate::vars;

/// What follows it in `notify` is the person's own program.
const THEN: &str = "--then";

fn parse(text: &str) -> Result<Document<&str>, Error> {
    Document::parse(text).map_err(|error| Error::Toml {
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

pub struct Notify;

impl Notify {
    fn words<'a>(config: &'a Document<&str>) -> Result<Option<&'a Array>, Error> {
        let Some((key, item)) = config.get_key_value("notify") else {
            return Ok(None);
        };
        match item.as_array() {
            Some(words) if words.iter().all(Value::is_str) => Ok(Some(words)),
            _ => {
                let at = span(key.span()).start;
                Err(Error::shape(
                    config.raw(),
                    at,
                    "notify",
                    "a list of strings",
                ))
            }
        }
    }

    fn bin_dir_of(words: &Array) -> Option<BinDir> {
        if words.get(1).is_some_and(|word| word.as_str() != Some(THEN)) {
            return None;
        }
        BinDir::of_program(words.get(0)?.as_str()?, NOTIFY_HANDLER)
    }

    /// Below the first table the key would belong to that table, and Codex would ignore it.
    fn insert(config: &Document<&str>, line: &str) -> String {
        let text = config.raw();
        let value_ends = config
            .iter()
            .filter_map(|(_, item)| Some(item.as_value()?.span()?.end));
        match value_ends.max() {
            Some(at) => insert_line(text, at, line),
            // Editors look for this comment on the first line.
            None if text.starts_with("#:schema") => insert_line(text, 0, line),
            None => [line, line_ending(text), text].concat(),
        }
    }
}

impl Edit for Notify {
    fn executable(&self) -> &'static str {
        NOTIFY_HANDLER
    }

    fn find(&self, text: &str) -> Result<Option<BinDir>, Error> {
        Ok(Self::words(&parse(text)?)?.and_then(Self::bin_dir_of))
    }

    fn add(&self, text: &str, bin_dir: &BinDir) -> Result<String, Error> {
        let config = parse(text)?;
        let path = bin_dir.path(NOTIFY_HANDLER);
        let handler = Value::from(&path);
        let Some(words) = Self::words(&config)? else {
            return Ok(Self::insert(&config, &format!("notify = [{handler}]")));
        };
        let (at, addition) = match words.get(0) {
            Some(ours) if Self::bin_dir_of(words).is_some() => {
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

    fn remove(&self, text: &str, original: &str) -> Result<String, Error> {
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

pub struct McpServer;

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
    fn ours<'a>(config: &'a Document<&str>) -> Option<(&'a Value, BinDir)> {
        let table = Self::entry(config)?
            .as_table()
            .filter(|table| !table.is_dotted())?;
        let command = table.get("command")?.as_value()?;
        Some((
            command,
            BinDir::of_program(command.as_str()?, MPO_EXTENSION)?,
        ))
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

    fn find(&self, text: &str) -> Result<Option<BinDir>, Error> {
        Ok(Self::ours(&parse(text)?).map(|(_, bin_dir)| bin_dir))
    }

    fn add(&self, text: &str, bin_dir: &BinDir) -> Result<String, Error> {
        let config = parse(text)?;
        let path = bin_dir.path(MPO_EXTENSION);
        if let Some((command, _)) = Self::ours(&config) {
            return Ok(repoint(text, command, &path));
        }
        if Self::entry(&config).is_some() {
            return Err(Error::Foreign("the MCP server named maestri"));
        }
        if let Some(servers) = config.get("mcp_servers")
            && !servers.is_table()
        {
            let at = span(servers.span()).start;
            return Err(Error::shape(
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

    fn remove(&self, text: &str, _: &str) -> Result<String, Error> {
        let config = parse(text)?;
        let table = Self::entry(&config).and_then(Item::as_table);
        let mut sections = table.map(Self::sections).unwrap_or_default();
        sections.sort_by_key(|section| section.start);
        let mut text = text.to_owned();
        // From the end, so that the earlier ranges stay true.
        for Range { mut start, end } in sections.into_iter().rev() {
            let newline = line_ending(&text);
            // The blank line above a header goes with it.
            if text[..start].ends_with(&newline.repeat(2)) {
                start -= newline.len();
            }
            text = remove_line(&text, start..end);
        }
        Ok(text)
    }
}
