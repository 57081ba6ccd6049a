//! Installing into any settings file, and uninstalling with and without the record.

use std::fs;
use std::sync::LazyLock;

use maestro::Env;
use maestro::internal::files;
use maestro::internal::hosts::SETUPS;
use maestro::internal::install::{BinDir, SettingsFile, Wiring, read_json};
use serde_json::Value;

use super::{pick, scratch, write};

const EXECUTABLES: [&str; 3] = ["stop-validator", "notify-handler", "mpo-extension"];

static BIN_DIR: LazyLock<BinDir> = LazyLock::new(|| {
    let dir = scratch().join("Zoë's \"tools\"");
    files::create_private_dir(&dir).unwrap();
    for name in EXECUTABLES {
        files::replace(&dir.join(name), b"", 0o700).unwrap();
    }
    BinDir::at(dir.to_str().unwrap())
});

pub fn json(input: &[u8]) {
    let (host, file) = [("claude", 0), ("claude", 1), ("droid", 0)][pick(input, 3)];
    round_trip(host, file, input, |text| serde_json::from_str(text).ok());
}

pub fn json_with_comments(input: &[u8]) {
    round_trip("qwen", 0, input, |text| {
        let value = read_json(&write("parsed.json", text.as_bytes()));
        Some(value).filter(|value| !value.is_null())
    });
}

pub fn toml(input: &[u8]) {
    round_trip("codex", 1, input, |text| toml_edit::de::from_str(text).ok());
}

fn round_trip(host: &str, file: usize, input: &[u8], parse: fn(&str) -> Option<Value>) {
    let data = scratch().join("data");
    let env = Env::default()
        .with("HOME", scratch())
        .with("MAESTRO_DATA_DIR", &data);
    let host = SETUPS
        .iter()
        .find(|setup| setup.info().name == host)
        .unwrap();
    // Where an entry goes can depend on what the files hold.
    let locate = || {
        host.wiring(&host.dir(&env).unwrap(), &env)
            .swap_remove(file)
    };
    let path = locate().path;
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, input).unwrap();
    let file = &locate();
    let _ = fs::remove_dir_all(&data);
    let Ok(Some(install)) = file.install(&BIN_DIR, true, &env) else {
        return;
    };
    install.apply().unwrap();
    let (before, installed) = (str::from_utf8(input).unwrap(), text_of(file));
    let meaning = |text: &str| parse(text.trim_start_matches('\u{feff}')).map(pruned);
    assert!(
        meaning(before).is_none() || meaning(&installed).is_some(),
        "{installed}"
    );
    assert_eq!(file.wiring().unwrap(), Wiring::Complete(BIN_DIR.clone()));
    assert!(
        file.install(&BIN_DIR, true, &env)
            .unwrap()
            .unwrap()
            .is_empty()
    );

    let with_record = uninstalled(file, &env);
    fs::write(&file.path, &installed).unwrap();
    let without_record = uninstalled(file, &env);
    assert!(
        matches!(file.wiring(), Ok(Wiring::Absent | Wiring::NotNeeded)),
        "{without_record}"
    );
    let was_ours = format!("{:?}", meaning(before));
    if !EXECUTABLES
        .iter()
        .any(|name| before.contains(name) || was_ours.contains(name))
    {
        assert_eq!(with_record, before);
        if let Some(meant) = meaning(before).filter(|meant| !meant.is_null()) {
            assert_eq!(meaning(&without_record), Some(meant), "{without_record}");
        }
    }
}

fn uninstalled(file: &SettingsFile, env: &Env) -> String {
    file.uninstall(env).unwrap().unwrap().apply().unwrap();
    text_of(file)
}

fn text_of(file: &SettingsFile) -> String {
    fs::read_to_string(&file.path).unwrap_or_default()
}

/// Without empty containers: only the record tells the person's from those that we emptied.
fn pruned(value: Value) -> Value {
    match value {
        Value::Array(items) if items.is_empty() => Value::Null,
        Value::Object(members) => {
            let members = members.into_iter().map(|(key, value)| (key, pruned(value)));
            let kept: serde_json::Map<_, _> =
                members.filter(|(_, value)| !value.is_null()).collect();
            if kept.is_empty() {
                Value::Null
            } else {
                kept.into()
            }
        }
        other => other,
    }
}
