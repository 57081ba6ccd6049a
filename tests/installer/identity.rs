//! Installing and then uninstalling changes nothing, whatever the file held.

use std::fs;

use maestro::internal::hosts::SETUPS;
use maestro::internal::install::{BinDir, Change, Error, SettingsFile, Wiring};
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use proptest::test_runner::{Config, TestRunner};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::machine::{CLAUDE, CODEX_CONFIG, Machine};

fn json_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        any::<bool>().prop_map(Value::from),
        any::<i32>().prop_map(Value::from),
        any::<String>().prop_map(Value::from)
    ];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::btree_map(any::<String>(), inner, 0..3).prop_map(Value::from_iter),
        ]
    })
}

/// Settings with no empty list of hooks: only the record can tell that from one we emptied.
fn json_settings() -> impl Strategy<Value = String> {
    let events = subsequence(
        vec!["PreToolUse", "SessionStart", "Stop", "SessionEnd"],
        0..=4,
    );
    let indent = prop::option::of(select(vec!["", " ", "  ", "    ", "\t"]));
    (
        events,
        any::<String>(),
        json_value(),
        select(vec!["a", "z"]),
        indent,
    )
        .prop_map(|(events, command, other, key, indent)| {
            let groups = json!([{"hooks": [{"type": "command", "command": command}]}]);
            let hooks: Map<_, _> = events
                .iter()
                .map(|&event| (event.into(), groups.clone()))
                .collect();
            let mut settings = json!({key: other});
            if !hooks.is_empty() {
                settings["hooks"] = hooks.into();
            }
            let Some(indent) = indent else {
                return settings.to_string();
            };
            let style = serde_json::ser::PrettyFormatter::with_indent(indent.as_bytes());
            let mut writer = serde_json::Serializer::with_formatter(Vec::new(), style);
            settings.serialize(&mut writer).unwrap();
            String::from_utf8(writer.into_inner()).unwrap()
        })
}

fn toml_config() -> impl Strategy<Value = String> {
    let top = vec![
        "# notify = [\"off\"]",
        "",
        "  model = 'Zoë' # why",
        "features.a = true",
        "features.b = false",
        "text = \"\"\"\n[table]\n\"\"\"",
        "inline = { notify = 1 }",
        "notify = [\n  # first\n  \"say\",\n  'done', # last\n]",
    ];
    let tables = vec![
        "[t]\nnotify = 1",
        "\n[mcp_servers.other]\ncommand = \"x\"",
        "[[list]]",
        "# end",
        "  ",
        "",
    ];
    (
        subsequence(top, 1..=8).prop_shuffle(),
        subsequence(tables, 0..=6).prop_shuffle(),
    )
        .prop_map(|(top, tables)| [top, tables].concat().join("\n"))
        .prop_filter("only the record tells an empty file from none", |text| {
            !text.trim().is_empty()
        })
}

/// `text` as editors save it.
fn saved(text: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    (
        select(vec!["", "\u{feff}"]),
        text,
        select(vec!["", "\n", "\n\n"]),
        select(vec!["\n", "\r\n"]),
    )
        .prop_map(|(bom, text, end, newline)| [bom, &text, end].concat().replace('\n', newline))
}

fn mutated(text: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    let insert = select(vec![
        "", "{", "}", "[", "]", ",", "\"", "\\", "\n", "\r", "#", "=", " ", "é",
    ]);
    let spliced = (text, any::<Index>(), 0..4usize, insert).prop_map(|(text, at, cut, insert)| {
        let mut chars: Vec<_> = text.chars().collect();
        let at = at.index(chars.len());
        chars.splice(at..(at + cut).min(chars.len()), insert.chars());
        String::from_iter(chars)
    });
    prop_oneof![1 => any::<String>(), 9 => spliced]
}

fn install(machine: &Machine, file: &SettingsFile) -> Result<Change, Error> {
    let bin_dir = BinDir::at(machine.bin_dir.to_str().unwrap());
    file.install(&bin_dir, true, &machine.env)
        .map(Option::unwrap)
}

/// With `exact`, `texts` must all be wired, and be restored without the help of the record.
fn round_trip(host: &str, path: &str, texts: impl Strategy<Value = String>, exact: bool) {
    let machine = Machine::new();
    let host = SETUPS
        .iter()
        .find(|setup| setup.info().name == host)
        .unwrap();
    let files = host.wiring(&host.dir(&machine.env).unwrap(), &machine.env);
    let file = files
        .iter()
        .find(|file| file.path == machine.path(path))
        .unwrap();
    let config = Config {
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&texts, |text| {
        machine.write(path, &text);
        match install(&machine, file) {
            Ok(change) => drop(change.apply()?),
            Err(_) if !exact => return Ok(()),
            Err(error) => return Err(error.into()),
        }
        prop_assert!(matches!(file.wiring()?, Wiring::Complete(_)));
        prop_assert!(install(&machine, file)?.is_empty());
        if exact {
            machine.lose_data();
        }
        file.uninstall(&machine.env)?.unwrap().apply()?;
        prop_assert_eq!(fs::read_to_string(&file.path)?, text);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn json_settings_are_restored_from_the_file_alone() {
    round_trip("claude", CLAUDE, saved(json_settings()), true);
}

#[test]
fn toml_configs_are_restored_from_the_file_alone() {
    round_trip("codex", CODEX_CONFIG, saved(toml_config()), true);
}

#[test]
fn mangled_json_is_refused_or_restored() {
    round_trip("claude", CLAUDE, mutated(saved(json_settings())), false);
}

#[test]
fn mangled_toml_is_refused_or_restored() {
    round_trip("codex", CODEX_CONFIG, mutated(saved(toml_config())), false);
}
