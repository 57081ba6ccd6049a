//! A story as the simulator keeps it, and its text as a situation.

use std::fmt::Write;

use toml_edit::{Item, Value};

use crate::support::story::Step;

#[derive(Clone, Default)]
pub struct Plot {
    /// The scripts that build the repositories. Many stories have the same, and share a template.
    pub layout: Vec<&'static str>,
    /// What else the person does before the session. Each script runs in `work`, and may fail.
    pub before: Vec<String>,
    pub steps: Vec<Step>,
    pub is_attended: bool,
    pub moved_to: Option<String>,
}

impl Plot {
    pub fn size(&self) -> usize {
        self.layout.len() + self.before.len() + self.steps.len()
    }

    pub fn layout_script(&self) -> String {
        self.layout.join("\n")
    }

    pub fn before_script(&self) -> String {
        let lines = self.before.iter();
        let lines: Vec<String> = lines.map(|script| format!("({script}) || true")).collect();
        lines.join("\n")
    }

    /// A table for a file in `tests/situations`.
    pub fn to_toml(&self, name: &str) -> String {
        let mut text = format!("[{name}]\naudit = true\n");
        if self.is_attended {
            text.push_str("attended = true\n");
        }
        let before = format!("{}\n{}", self.layout_script(), self.before_script());
        if !before.trim().is_empty() {
            writeln!(text, "before = {}", Value::from(before.trim())).unwrap();
        }
        if let Some(dir) = &self.moved_to {
            writeln!(text, "moved_to = {}", Value::from(dir)).unwrap();
        }
        text.push_str("steps = [\n");
        for step in &self.steps {
            writeln!(text, "    {},", to_value(step)).unwrap();
        }
        text + "]\n"
    }
}

/// An inline table, without the keys that have their default.
fn to_value(step: &Step) -> Value {
    let mut table = toml_edit::ser::to_document(step).unwrap().into_table();
    table["meanwhile"] = Item::Value(step.meanwhile.iter().map(to_value).collect());
    table.retain(|_, item| {
        item.as_bool() != Some(false) && item.as_array().is_none_or(|list| !list.is_empty())
    });
    table.into_inline_table().into()
}
