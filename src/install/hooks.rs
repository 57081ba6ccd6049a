//! Hook entries in a JSON settings file.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::bin_dir::{BinDir, STOP_VALIDATOR};
use super::command::{Form, HookCommand, Template, WAITER_DEADLINE};
use super::edit::Edit;
use super::error::Error;
use super::json::{self, Node};

/// How one host writes its hook entries.
#[derive(Clone, Copy)]
pub struct HookFormat {
    /// The name that follows `--host` in the command.
    pub host: &'static str,
    /// The keys that lead to the object that has a list for each event.
    pub under: &'static [&'static str],
    /// Whether an event's list holds groups, each with its entries under `hooks`, or bare entries.
    pub is_grouped: bool,
    /// Whether the host reads a file that has comments.
    pub allows_comments: bool,
    /// The `version` that the file must state, if any.
    pub version: Option<u32>,
    /// The event at which the agent is about to stop.
    pub stop_event: &'static str,
    /// What each entry is called, where the host would otherwise show its command.
    pub name: Option<&'static str>,
    pub command_key: &'static str,
    /// What follows the command, such as ` || true` where a missing executable would block.
    pub command_suffix: &'static str,
    pub timeout_key: &'static str,
    /// 1 if the host counts timeouts in seconds, and 1,000 if in milliseconds.
    pub timeout_units_per_second: u32,
}

impl HookFormat {
    /// The format that most hosts share:
    /// `{"hooks": {EVENT: [{"hooks": [{"type": "command", "command": …, "timeout": SECONDS}]}]}}`.
    #[must_use]
    pub const fn standard(host: &'static str) -> Self {
        Self {
            host,
            under: &["hooks"],
            is_grouped: true,
            allows_comments: false,
            version: None,
            stop_event: "Stop",
            name: None,
            command_key: "command",
            command_suffix: "",
            timeout_key: "timeout",
            timeout_units_per_second: 1,
        }
    }
}

/// Our entry for one event.
pub struct Hook {
    format: HookFormat,
    /// The keys that lead to the event's list.
    keys: Vec<&'static str>,
    /// In the host's unit.
    timeout: u32,
    /// For a waiter, the keys that make the host run it in the background.
    waiting_keys: Option<&'static [(&'static str, Setting)]>,
    /// The variables that the host is to pass on, though it would withhold them.
    passed: Vec<String>,
}

/// The value of a key in an entry.
#[derive(Clone, Copy)]
pub enum Setting {
    True,
    Text(&'static str),
}

impl From<Setting> for Value {
    fn from(setting: Setting) -> Self {
        match setting {
            Setting::True => true.into(),
            Setting::Text(text) => text.into(),
        }
    }
}

/// An entry that calls us, and what holds it.
struct Found<'a> {
    entry: Node<'a>,
    /// The list that the entry is in.
    list: Node<'a>,
    group: Option<FoundGroup<'a>>,
    command: HookCommand,
}

#[derive(Clone)]
struct FoundGroup<'a> {
    node: Node<'a>,
    /// The event's list, which the group is in.
    list: Node<'a>,
}

impl Found<'_> {
    /// The document without the entry, and without its group if that has no other.
    fn remove(&self) -> String {
        match &self.group {
            Some(group) if self.list.items().len() == 1 => group.list.remove(&group.node),
            _ => self.list.remove(&self.entry),
        }
    }

    fn is_last(&self) -> bool {
        let group = self.group.as_ref();
        self.entry.is_last_of(&self.list)
            && group.is_none_or(|group| group.node.is_last_of(&group.list))
    }
}

impl Hook {
    /// The entry for an event, given as the host's name for it and a timeout in seconds.
    #[must_use]
    pub fn new(format: HookFormat, (event, seconds): (&'static str, u32)) -> Self {
        Self {
            format,
            keys: [format.under, &[event]].concat(),
            timeout: seconds * format.timeout_units_per_second,
            waiting_keys: None,
            passed: Vec::new(),
        }
    }

    /// With `"env": {NAME: "$NAME"}` for each of `names`, for a host that expands that.
    #[must_use]
    pub fn passing(self, names: Vec<String>) -> Self {
        Self {
            passed: names,
            ..self
        }
    }

    /// The entry that starts a waiter at `event`.
    #[must_use]
    pub fn waiter(
        format: HookFormat,
        event: &'static str,
        keys: &'static [(&'static str, Setting)],
    ) -> Self {
        Self {
            waiting_keys: Some(keys),
            ..Self::new(format, (event, WAITER_DEADLINE + 100))
        }
    }

    /// Whether `text` has a list for this event. Text that cannot be parsed may have.
    #[must_use]
    pub fn is_listed_in(&self, text: &str) -> bool {
        match Node::root(text) {
            Ok(root) => root.descend(&self.keys).is_some(),
            Err(_) => self.keys.iter().all(|key| text.contains(key)),
        }
    }

    /// Whether taking our entry out would move somebody else's.
    #[must_use]
    pub fn precedes_others(&self, text: &str) -> bool {
        let ours = self.find_all(text).unwrap_or_default();
        !ours.iter().all(Found::is_last)
    }

    fn template(&self) -> Template {
        Template {
            host: self.format.host,
            suffix: self.format.command_suffix,
            is_waiter: self.waiting_keys.is_some(),
            is_at_start: self.keys.contains(&"SessionStart"),
        }
    }

    fn find_all<'a>(&self, text: &'a str) -> Result<Vec<Found<'a>>, Error> {
        if !self.format.allows_comments {
            json::ensure_strict(text)?;
        }
        let Some(list) = Node::root(text)?.descend(&self.keys) else {
            return Ok(Vec::new());
        };
        if !self.format.is_grouped {
            return Ok(self.find_in(&list, None));
        }
        let mut found = Vec::new();
        for node in list.items() {
            if let Some(entries) = node.get("hooks") {
                let list = list.clone();
                found.extend(self.find_in(&entries, Some(&FoundGroup { node, list })));
            }
        }
        Ok(found)
    }

    fn find_in<'a>(&self, list: &Node<'a>, group: Option<&FoundGroup<'a>>) -> Vec<Found<'a>> {
        let mut found = Vec::new();
        for entry in list.items() {
            if let Some(text) = entry.read(self.format.command_key)
                && let Some(command) = self.template().parse(text)
            {
                found.push(Found {
                    entry,
                    list: list.clone(),
                    group: group.cloned(),
                    command,
                });
            }
        }
        found
    }

    /// `text` with one thing about our entries put right, or `None` if all is right. It does one
    /// at a time because each edit moves what was found.
    fn fix_one(&self, text: &str, bin_dir: &BinDir) -> Result<Option<String>, Error> {
        let ours = self.find_all(text)?;
        let plain = ours.iter().rfind(|found| found.command.form == Form::Plain);
        if let Some(duplicate) = plain
            && ours.len() > 1
        {
            return Ok(Some(duplicate.remove()));
        }
        for Found { entry, command, .. } in &ours {
            let Some(wanted) = self.template().repoint(command, bin_dir) else {
                let expected = match bin_dir {
                    BinDir::At(_) => "pointed at the new folder of the executables",
                    BinDir::Searched => "removed, since it names a path of one machine",
                };
                return Err(entry.error("the hook", expected));
            };
            if command.text != wanted {
                return Ok(Some(entry.set(self.format.command_key, &wanted)));
            }
            for &(key, setting) in self.waiting_keys.unwrap_or_default() {
                let value = Value::from(setting);
                if entry.read(key).as_ref() != Some(&value) {
                    return Ok(Some(entry.set(key, &value)));
                }
            }
            if let Some(fixed) = self.pass_one(entry)? {
                return Ok(Some(fixed));
            }
        }
        if let Some(Found { entry, .. }) = plain
            && entry.read(self.format.timeout_key) != Some(self.timeout)
        {
            return Ok(Some(entry.set(self.format.timeout_key, &self.timeout)));
        }
        Ok(None)
    }

    /// The document with one more variable passed on. A value of the person's own stays.
    fn pass_one(&self, entry: &Node) -> Result<Option<String>, Error> {
        if self.passed.is_empty() {
            return Ok(None);
        }
        let Some(variables) = entry.get("env") else {
            return Ok(Some(entry.set("env", &self.variables())));
        };
        variables.expect('{')?;
        let missing = self
            .passed
            .iter()
            .find(|name| variables.get(name).is_none());
        Ok(missing.map(|name| variables.set(name, &format!("${name}"))))
    }

    /// On one line, since there are many.
    fn variables(&self) -> Box<RawValue> {
        let pairs = self.passed.iter().map(|name| (name, format!("${name}")));
        to_raw_value(&pairs.collect::<Value>()).expect("a value can be written")
    }

    fn append(&self, text: &str, bin_dir: &BinDir) -> Result<String, Error> {
        let list = json::container(text, &self.keys)?;
        // The hooks of one session must agree on its settings, and on where its record is.
        let stop_hooks = Self::new(self.format, (self.format.stop_event, 0)).find_all(text)?;
        let variables = stop_hooks
            .first()
            .map_or("", |stop| stop.command.variables());
        let entry = NewEntry {
            hook: self,
            command: format!("{variables}{}", self.template().render(bin_dir)),
        };
        if self.format.is_grouped {
            Ok(list.append(None, &NewGroup { hooks: [entry] }))
        } else {
            Ok(list.append(None, &entry))
        }
    }
}

impl Edit for Hook {
    fn executable(&self) -> &'static str {
        STOP_VALIDATOR
    }

    fn find(&self, text: &str) -> Result<Option<BinDir>, Error> {
        let last = self.find_all(text)?.pop();
        Ok(last.map(|found| found.command.bin_dir))
    }

    /// Appends, or edits in place, since a host may tie each approval to a hook's position.
    fn add(&self, text: &str, bin_dir: &BinDir) -> Result<String, Error> {
        let mut text = text.to_owned();
        let root = Node::root(&text)?;
        if let Some(version) = self.format.version
            && root.get("version").is_none()
        {
            text = root.set("version", &version);
        }
        text = json::with_container(&text, &self.keys, '[')?;
        if self.find_all(&text)?.is_empty() {
            return self.append(&text, bin_dir);
        }
        while let Some(fixed) = self.fix_one(&text, bin_dir)? {
            text = fixed;
        }
        Ok(text)
    }

    fn remove(&self, text: &str, original: &str) -> Result<String, Error> {
        let mut text = text.to_owned();
        let is_only_ours = |found: &&Found| found.command.form != Form::Embedded;
        while let Some(found) = self.find_all(&text)?.iter().rfind(is_only_ours) {
            text = json::pruned(found.remove(), &self.keys, original)?;
        }
        let root = Node::root(&text)?;
        if let Some(version) = root
            .get("version")
            .filter(|_| self.format.version.is_some())
            && root.items().len() == 1
            && json::container(original, &["version"]).is_err()
        {
            return Ok(root.remove(&version));
        }
        Ok(text)
    }

    fn predates_terminals(&self, text: &str) -> bool {
        let is_for_terminals =
            self.waiting_keys.is_some() || self.keys.contains(&"UserPromptSubmit");
        is_for_terminals && matches!(self.find(text), Ok(None))
    }
}

#[derive(Serialize)]
struct NewGroup<'a> {
    hooks: [NewEntry<'a>; 1],
}

struct NewEntry<'a> {
    hook: &'a Hook,
    command: String,
}

/// Written by hand because the keys depend on the host, and `json!` would sort them.
impl Serialize for NewEntry<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { hook, command } = self;
        let mut entry = serializer.serialize_map(None)?;
        if let Some(name) = hook.format.name {
            entry.serialize_entry("name", name)?;
        }
        entry.serialize_entry("type", "command")?;
        entry.serialize_entry(hook.format.command_key, command)?;
        entry.serialize_entry(hook.format.timeout_key, &hook.timeout)?;
        for &(key, setting) in hook.waiting_keys.unwrap_or_default() {
            entry.serialize_entry(key, &Value::from(setting))?;
        }
        if !hook.passed.is_empty() {
            entry.serialize_entry("env", &hook.variables())?;
        }
        entry.end()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Installs into `before`, expecting `after`. Then moves the executables, and uninstalls.
    fn assert_round_trip(hook: &Hook, before: &str, after: &str) {
        let (old, new) = (BinDir::at("/old"), BinDir::at("/new"));
        assert_eq!(hook.add(before, &old).unwrap(), after);
        assert_eq!(hook.add(after, &old).unwrap(), after);
        assert_eq!(hook.find(after).unwrap(), Some(old));
        assert_eq!(hook.add(after, &new).unwrap(), after.replace("old", "new"));
        assert_eq!(hook.remove(after, before).unwrap(), before);
    }

    #[test]
    fn an_entry_may_count_milliseconds_and_end_in_a_suffix() {
        let format = HookFormat {
            command_suffix: " || true",
            timeout_units_per_second: 1000,
            ..HookFormat::standard("h")
        };
        assert_round_trip(
            &Hook::new(format, ("Done", 60)),
            r#"{"hooks":{"Done":[]}}"#,
            r#"{"hooks":{"Done":[{"hooks":[{"type":"command","command":"/old/stop-validator --host h --deadline 3500 || true","timeout":60000}]}]}}"#,
        );
    }

    #[test]
    fn an_entry_may_stand_in_no_group_and_have_other_keys() {
        let format = HookFormat {
            is_grouped: false,
            command_key: "bash",
            timeout_key: "timeoutSec",
            ..HookFormat::standard("h")
        };
        assert_round_trip(
            &Hook::new(format, ("Stop", 60)),
            r#"{"hooks":{"Stop":[{"bash":"say"}]}}"#,
            r#"{"hooks":{"Stop":[{"bash":"say"},{"type":"command","bash":"/old/stop-validator --host h --deadline 3500","timeoutSec":60}]}}"#,
        );
    }
}
