//! The tools of a query.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use super::Tool;
use crate::agent::task::lock;
use crate::agent::{Error, ErrorKind};
use crate::untrusted::one_line;

/// The longest name that providers take.
const MAX_NAME_BYTES: usize = 64;

/// Tools by name, in the order in which they were added.
#[derive(Clone, Debug, Default)]
pub struct Tools {
    entries: Vec<Entry>,
    denied: BTreeSet<String>,
    loaded: LoadedTools,
}

#[derive(Clone, Debug)]
struct Entry {
    tool: Tool,
    is_deferred: bool,
}

/// The names of the deferred tools that the model has loaded.
#[derive(Debug, Default)]
pub struct LoadedTools(Arc<Mutex<BTreeSet<String>>>);

impl LoadedTools {
    /// Returns whether the tool was not loaded before.
    pub fn insert(&self, name: &str) -> bool {
        lock(&self.0).insert(name.to_owned())
    }

    pub fn contains(&self, name: &str) -> bool {
        lock(&self.0).contains(name)
    }
}

/// A clone shares nothing, so that queries on one registry do not load tools for each other.
impl Clone for LoadedTools {
    fn clone(&self) -> Self {
        Self(Arc::new(Mutex::new(lock(&self.0).clone())))
    }
}

impl Tools {
    /// No tools. [`Agent::tools`](crate::agent::Agent::tools) has the built-in ones.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a tool.
    ///
    /// # Errors
    /// When its name is taken, or is not a letter and up to 63 letters, digits, `_` and `-`.
    pub fn add(&mut self, tool: Tool) -> Result<(), Error> {
        self.push(tool, false)
    }

    /// Adds a tool that the model knows only by name until it loads it with ToolSearch.
    ///
    /// # Errors
    /// As for [`add`](Self::add).
    pub fn defer(&mut self, tool: Tool) -> Result<(), Error> {
        self.push(tool, true)
    }

    /// Hides the tools of exactly these names, also those that are added later.
    #[must_use]
    pub fn disallow(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.denied.extend(names.into_iter().map(Into::into));
        self
    }

    /// The tool of this name, unless it is disallowed.
    #[must_use]
    pub fn get(&self, name: &str) -> Option<&Tool> {
        self.allowed().find(|tool| tool.name() == name)
    }

    /// The tools that are not disallowed, deferred ones included.
    pub fn allowed(&self) -> impl Iterator<Item = &Tool> {
        self.visible().map(|entry| &entry.tool)
    }

    /// Whether any tool has this name, disallowed or not.
    pub(in crate::agent) fn is_taken(&self, name: &str) -> bool {
        self.entries.iter().any(|entry| entry.tool.name() == name)
    }

    /// What the next request lists.
    pub(in crate::agent) fn offered(&self) -> Vec<Tool> {
        let offered = self.visible().filter(|entry| !self.is_unloaded(entry));
        offered.map(|entry| entry.tool.clone()).collect()
    }

    /// The deferred tools that are not loaded yet.
    pub(in crate::agent) fn searchable(&self) -> impl Iterator<Item = &Tool> {
        let waiting = self.visible().filter(|entry| self.is_unloaded(entry));
        waiting.map(|entry| &entry.tool)
    }

    /// The deferred tools, loaded or not.
    pub(in crate::agent) fn deferred(&self) -> impl Iterator<Item = &Tool> {
        let deferred = self.visible().filter(|entry| entry.is_deferred);
        deferred.map(|entry| &entry.tool)
    }

    /// A handle through which a tool loads others into this registry, and into no clone of it.
    pub(in crate::agent) fn loader(&self) -> LoadedTools {
        LoadedTools(Arc::clone(&self.loaded.0))
    }

    pub(in crate::agent) fn activate(&mut self, names: &[String]) {
        lock(&self.loaded.0).extend(names.iter().cloned());
    }

    /// The loaded names. Those of a server that is down today are kept for when it is back.
    pub(in crate::agent) fn activated(&self) -> Vec<String> {
        lock(&self.loaded.0).iter().cloned().collect()
    }

    /// Why a tool that was not on offer cannot be called.
    pub(in crate::agent) fn why_unavailable(&self, name: &str) -> String {
        if self.denied.contains(name) {
            format!("the tool {name} is not allowed here")
        } else if self.searchable().any(|tool| tool.name() == name) {
            format!("the tool {name} is not loaded: call ToolSearch with \"select:{name}\" first")
        } else if self.get(name).is_some() {
            format!("the tool {name} has only just been loaded: read its schema, and call it again")
        } else {
            format!("there is no tool named {:?}", one_line(name, 100))
        }
    }

    fn visible(&self) -> impl Iterator<Item = &Entry> {
        let entries = self.entries.iter();
        entries.filter(|entry| !self.denied.contains(entry.tool.name()))
    }

    fn is_unloaded(&self, entry: &Entry) -> bool {
        entry.is_deferred && !self.loaded.contains(entry.tool.name())
    }

    fn push(&mut self, tool: Tool, is_deferred: bool) -> Result<(), Error> {
        let name = tool.name();
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic());
        if !starts_well || name.len() > MAX_NAME_BYTES || !name.bytes().all(is_plain) {
            return Err(ErrorKind::Config.because(format!(
                "{name:?} cannot name a tool: use up to {MAX_NAME_BYTES} letters, digits, _ and -, a letter first"
            )));
        }
        if self.is_taken(name) {
            return Err(
                ErrorKind::Config.because(format!("two tools are named {name}: rename one"))
            );
        }
        self.entries.push(Entry { tool, is_deferred });
        Ok(())
    }
}
