//! Hook entries, in the JSON layout that Claude Code, Codex and Droid share.

use serde::Serialize;

use super::call::{Call, Form};
use super::error::Fault;
use super::json::{self, Node};
use super::{Edit, Host, STOP_VALIDATOR, Toolbox};

/// Our entry for one event.
pub struct Hook {
    host: Host,
    /// The keys that lead to the event's groups.
    keys: Vec<&'static str>,
    /// Fixed, because Codex drops its approval of a hook whose timeout changes.
    timeout: u32,
}

#[derive(Serialize)]
struct Group<'a> {
    hooks: [Entry<'a>; 1],
}

#[derive(Serialize)]
struct Entry<'a> {
    r#type: &'a str,
    command: &'a str,
    timeout: u32,
}

/// An entry that calls us, and what holds it.
struct Found<'a> {
    groups: Node<'a>,
    group: Node<'a>,
    entries: Node<'a>,
    entry: Node<'a>,
    call: Call,
}

impl Found<'_> {
    fn remove(&self) -> String {
        if self.entries.items().len() == 1 {
            self.groups.remove(&self.group)
        } else {
            self.entries.remove(&self.entry)
        }
    }
}

impl Hook {
    /// One for each event that the gate needs, in the object that the keys `under` lead to.
    pub fn all(host: Host, under: &[&'static str]) -> [Self; 3] {
        // The most that the host grants.
        let at_the_end = if host == Host::Codex { 3 } else { 60 };
        [
            ("SessionStart", 3600),
            ("Stop", 3600),
            ("SessionEnd", at_the_end),
        ]
        .map(|(event, timeout)| Self {
            host,
            keys: [under, &[event]].concat(),
            timeout,
        })
    }

    /// Whether `text` has a list for this event. Text that cannot be parsed may have.
    pub fn is_listed_in(&self, text: &str) -> bool {
        match Node::root(text) {
            Ok(root) => root.descend(&self.keys).is_some(),
            Err(_) => self.keys.iter().all(|key| text.contains(key)),
        }
    }

    /// Whether taking our entry out would move somebody else's.
    pub fn precedes_others(&self, text: &str) -> bool {
        self.ours(text).unwrap_or_default().iter().any(|found| {
            !found.group.is_last_of(&found.groups) || !found.entry.is_last_of(&found.entries)
        })
    }

    fn ours<'a>(&self, text: &'a str) -> Result<Vec<Found<'a>>, Fault> {
        let mut found = Vec::new();
        let Some(groups) = Node::root(text)?.descend(&self.keys) else {
            return Ok(found);
        };
        for group in groups.items() {
            let Some(entries) = group.get("hooks") else {
                continue;
            };
            found.extend(entries.items().into_iter().filter_map(|entry| {
                Some(Found {
                    call: Call::parse(self.host, entry.read("command")?)?,
                    groups: groups.clone(),
                    group: group.clone(),
                    entries: entries.clone(),
                    entry,
                })
            }));
        }
        Ok(found)
    }

    /// `text` with one fault of our entries mended, or none if they have no fault.
    fn mended(&self, text: &str, toolbox: &Toolbox) -> Result<Option<String>, Fault> {
        let ours = self.ours(text)?;
        let plain = ours.iter().rfind(|found| found.call.form == Form::Plain);
        if let Some(extra) = plain.filter(|_| ours.len() > 1) {
            return Ok(Some(extra.remove()));
        }
        for Found { entry, call, .. } in &ours {
            let command = call.pointed_at(toolbox).ok_or_else(|| {
                entry.fault("the hook", "pointed at the new folder of the executables")
            })?;
            if entry.read::<String>("command").as_ref() != Some(&command) {
                return Ok(Some(entry.set("command", &command)));
            }
        }
        let untimed = plain.filter(|found| found.entry.read("timeout") != Some(self.timeout));
        Ok(untimed.map(|found| found.entry.set("timeout", &self.timeout)))
    }
}

impl Edit for Hook {
    fn executable(&self) -> &'static str {
        STOP_VALIDATOR
    }

    fn find(&self, text: &str) -> Result<Option<Toolbox>, Fault> {
        Ok(self.ours(text)?.pop().map(|found| found.call.toolbox))
    }

    /// Appends, or edits in place: Codex ties each approval to a hook's position.
    fn add(&self, text: &str, toolbox: &Toolbox) -> Result<String, Fault> {
        let mut text = json::with_container(text, &self.keys, '[')?;
        if self.ours(&text)?.is_empty() {
            let hooks = [Entry {
                r#type: "command",
                command: &Call::command(self.host, toolbox),
                timeout: self.timeout,
            }];
            return Ok(json::container(&text, &self.keys)?.append(None, &Group { hooks }));
        }
        while let Some(better) = self.mended(&text, toolbox)? {
            text = better;
        }
        Ok(text)
    }

    fn remove(&self, text: &str, original: &str) -> Result<String, Fault> {
        let mut text = text.to_owned();
        let is_only_ours = |found: &&Found| found.call.form != Form::Embedded;
        while let Some(found) = self.ours(&text)?.iter().rfind(is_only_ours) {
            text = json::pruned(found.remove(), &self.keys, original)?;
        }
        Ok(text)
    }
}
