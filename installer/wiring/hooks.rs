//! Hook entries, in the JSON layout that Claude Code, Codex and Droid share.

use serde::Serialize;

use super::error::Fault;
use super::json::{self, Node};
use super::{Edit, Host, STOP_VALIDATOR, Toolbox};

/// Fixed, because Codex drops its approval of a hook whose timeout changes.
const TIMEOUT: u32 = 3600;
/// The gate answers by then, since a host that times a hook out says nothing.
const DEADLINE: u32 = 3500;

pub struct Hooks {
    pub host: Host,
    /// The keys that lead to the object of events.
    pub under: &'static [&'static str],
    /// The most that the host grants a SessionEnd hook, in seconds.
    pub session_end_timeout: u32,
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

/// One of our entries, and what holds it.
struct Found<'a> {
    groups: Node<'a>,
    group: Node<'a>,
    entries: Node<'a>,
    entry: Node<'a>,
    toolbox: Toolbox,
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

impl Hooks {
    /// The keys that lead to each event's groups, with the event's timeout.
    fn events(&self) -> [(Vec<&str>, u32); 3] {
        [
            ("SessionStart", TIMEOUT),
            ("Stop", TIMEOUT),
            ("SessionEnd", self.session_end_timeout),
        ]
        .map(|(event, timeout)| ([self.under, &[event]].concat(), timeout))
    }

    /// A command is ours if it begins as we write it, wherever the executable was then.
    fn toolbox_of(&self, entry: &Node) -> Option<Toolbox> {
        match shlex::split(&entry.read::<String>("command")?)?.as_slice() {
            [program, flag, host, ..] if flag == "--host" && host == self.host.name() => {
                Toolbox::holding(program, STOP_VALIDATOR)
            }
            _ => None,
        }
    }

    fn ours<'a>(&self, text: &'a str, keys: &[&str]) -> Result<Vec<Found<'a>>, Fault> {
        let mut found = Vec::new();
        let Some(groups) = Node::root(text)?.descend(keys) else {
            return Ok(found);
        };
        for group in groups.items() {
            let Some(entries) = group.get("hooks") else {
                continue;
            };
            found.extend(entries.items().into_iter().filter_map(|entry| {
                Some(Found {
                    toolbox: self.toolbox_of(&entry)?,
                    groups: groups.clone(),
                    group: group.clone(),
                    entries: entries.clone(),
                    entry,
                })
            }));
        }
        Ok(found)
    }

    /// Appends, or edits in place: Codex ties each approval to a hook's position.
    fn add_to(&self, text: &str, keys: &[&str], entry: Entry) -> Result<String, Fault> {
        let mut text = json::with_container(text, keys, '[')?;
        while let [_, .., extra] = self.ours(&text, keys)?.as_slice() {
            text = extra.remove();
        }
        let Some(found) = self.ours(&text, keys)?.pop() else {
            return Ok(json::container(&text, keys)?.append(None, &Group { hooks: [entry] }));
        };
        if found.entry.read::<String>("command").as_deref() != Some(entry.command) {
            return self.add_to(&found.entry.set("command", &entry.command), keys, entry);
        }
        Ok(found.entry.set("timeout", &entry.timeout))
    }

    /// Whether taking our entries out would move somebody else's.
    pub fn precede_others(&self, text: &str) -> bool {
        self.events().iter().any(|(keys, _)| {
            let ours = self.ours(text, keys).unwrap_or_default();
            ours.iter().any(|found| {
                !found.group.is_last_of(&found.groups) || !found.entry.is_last_of(&found.entries)
            })
        })
    }
}

impl Edit for Hooks {
    fn executable(&self) -> &'static str {
        STOP_VALIDATOR
    }

    fn find(&self, text: &str) -> Result<Option<Toolbox>, Fault> {
        for (keys, _) in self.events() {
            if let Some(found) = self.ours(text, &keys)?.pop() {
                return Ok(Some(found.toolbox));
            }
        }
        Ok(None)
    }

    fn add(&self, text: &str, toolbox: &Toolbox) -> Result<String, Fault> {
        let program = super::quoted(toolbox.path(STOP_VALIDATOR));
        let command = &format!(
            "{program} --host {} --deadline {DEADLINE}",
            self.host.name()
        );
        let mut text = text.to_owned();
        for (keys, timeout) in self.events() {
            text = self.add_to(
                &text,
                &keys,
                Entry {
                    r#type: "command",
                    command,
                    timeout,
                },
            )?;
        }
        Ok(text)
    }

    fn remove(&self, text: &str, original: &str) -> Result<String, Fault> {
        let mut text = text.to_owned();
        for (keys, _) in self.events() {
            while let Some(found) = self.ours(&text, &keys)?.pop() {
                text = json::pruned(found.remove(), &keys, original)?;
            }
        }
        Ok(text)
    }
}
