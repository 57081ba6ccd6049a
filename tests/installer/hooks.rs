//! Hook entries in JSON settings, as people keep them.

use serde_json::{Value, json};

use crate::machine::{ALL_HOSTS, CLAUDE, CODEX_CONFIG, CODEX_HOOKS, DROID_HOOKS, Machine, PI};

const THEIRS: &str = r#"{
	"model": "opus",
	"hooks": {
		"Stop": [
			{ "hooks": [ { "type": "command", "command": "~/bin/stop-validator" } ] }
		],
		"SessionEnd": []
	},
	"env": { "NAME": "Zo\u00eb", "N": 1.50 }
}
"#;

#[test]
fn entries_are_laid_out_like_their_neighbours() {
    let machine = Machine::new();
    machine.write(CLAUDE, THEIRS);
    machine.ok("");
    insta::assert_snapshot!(machine.text(CLAUDE));
}

#[test]
fn every_saved_form_is_wired_once_and_restored() {
    let forms = [
        String::new(),
        " \n\n".into(),
        "\u{feff}".into(),
        "{}".into(),
        "{\n}\n".into(),
        r#"{"hooks":{}}"#.into(),
        r#"{"hooks":{"Stop":[]},"hooks":{"Stop":[{"matcher":""}]}}"#.into(),
        THEIRS.into(),
        format!("\u{feff}\r\n{}", THEIRS.replace('\n', "\r\n")),
    ];
    let machine = Machine::new();
    for form in forms {
        machine.write(CLAUDE, &form);
        machine.ok("");
        let installed = machine.read(CLAUDE);
        let hooks = machine.json(CLAUDE)["hooks"].to_string();
        assert_eq!(hooks.matches("--host claude").count(), 7, "{installed}");
        assert_eq!(
            installed.starts_with('\u{feff}'),
            form.starts_with('\u{feff}')
        );
        assert!(!form.contains('\r') || !installed.replace("\r\n", "").contains('\n'));
        assert!(machine.ok("").contains("unchanged"));
        assert!(machine.ok("--status").contains("claude    installed"));
        assert_eq!(machine.read(CLAUDE), installed);
        machine.ok("--uninstall");
        assert_eq!(machine.read(CLAUDE), form);
    }
}

#[test]
fn uninstalling_keeps_the_edits_made_since() {
    let mut machine = Machine::new();
    machine.write(CLAUDE, THEIRS);
    machine.ok("");
    machine.edit(CLAUDE, "opus", "haiku");
    machine.move_executables("moved");
    machine.ok("");
    machine.ok("--uninstall");
    assert_eq!(machine.read(CLAUDE), THEIRS.replace("opus", "haiku"));
}

#[test]
fn a_hook_in_our_group_stays() {
    let mut machine = Machine::new();
    let theirs = json!({"type": "command", "command": "say done"});
    let ours =
        json!({"type": "command", "command": "/old/stop-validator --host claude", "timeout": 5});
    let settings = |groups| json!({"hooks": {"Stop": groups}});
    let shared = settings(json!([{"hooks": [ours, theirs]}, {"hooks": [ours]}]));
    machine.write(CLAUDE, shared.to_string());
    machine.move_executables("moved");
    machine.ok("");
    let command = format!(
        "{}/stop-validator --host claude --deadline 3500",
        machine.bin_dir.display()
    );
    let ours = json!({"type": "command", "command": command, "timeout": 3600});
    assert_eq!(
        machine.json(CLAUDE)["hooks"]["Stop"][0],
        json!({"hooks": [ours, theirs]})
    );
    assert_eq!(machine.read(CLAUDE).matches(&command).count(), 4);
    machine.ok("--uninstall");
    assert_eq!(machine.json(CLAUDE), settings(json!([{"hooks": [theirs]}])));
}

#[test]
fn a_command_that_the_person_adapted_is_neither_reset_nor_doubled() {
    for (adapted, is_only_ours) in [
        (
            "MAESTRO_SCOPE=all PROGRAM --host claude --deadline 3500",
            true,
        ),
        ("PROGRAM --host claude --deadline 50", true),
        ("PROGRAM --host claude --deadline 3500 && say done", false),
        ("PROGRAM --host claude; say done", false),
        ("test -e .skip || PROGRAM --host claude", false),
    ] {
        let mut machine = Machine::new();
        let group = |machine: &Machine| {
            let program = machine.bin_dir.join("stop-validator");
            let command = adapted.replace("PROGRAM", program.to_str().unwrap());
            json!({"hooks": [{"type": "command", "command": command, "timeout": 60}]})
        };
        machine.ok("--host claude");
        let mut settings = machine.json(CLAUDE);
        settings["hooks"]["Stop"][0] = group(&machine);
        machine.write(CLAUDE, settings.to_string());
        machine.ok("--status");
        machine.move_executables("moved");
        machine.ok("");
        let groups = machine.json(CLAUDE)["hooks"]["Stop"].clone();
        assert_eq!((&groups[0], &groups[2]), (&group(&machine), &Value::Null));
        if is_only_ours {
            machine.ok("--uninstall");
            assert!(!machine.read(CLAUDE).contains("stop-validator"));
        } else {
            assert!(machine.exits(1, "--uninstall").stdout.contains("by hand"));
            let left = json!({"hooks": {"Stop": [group(&machine)]}});
            assert_eq!(machine.json(CLAUDE), left);
        }
    }
}

#[test]
fn an_upgrade_adds_the_new_hooks_with_the_persons_variables_and_leaves_the_old() {
    let machine = Machine::new();
    for (host, file) in [("claude", CLAUDE), ("codex", CODEX_HOOKS)] {
        let program = machine.bin_dir.join("stop-validator");
        let command = format!("MAESTRO_DATA_DIR=/data {} --host {host}", program.display());
        let groups = json!([{"hooks": [{"type": "command", "command": command, "timeout": 3600}]}]);
        let old = json!({"SessionStart": groups, "Stop": groups, "SessionEnd": groups});
        machine.write(file, json!({"hooks": old}).to_string());
        if host == "claude" {
            assert!(machine.ok("--status").contains("without markers or waking"));
        }
        machine.ok(&format!("--host {host}"));

        let hooks = machine.json(file)["hooks"].clone();
        for event in ["SessionStart", "Stop", "SessionEnd"] {
            assert_eq!(hooks[event][0], groups[0], "{host}");
        }
        let added = &hooks["UserPromptSubmit"][0]["hooks"][0]["command"];
        assert!(added.as_str().unwrap().starts_with(&command), "{added}");
    }
}

#[test]
fn an_adapted_command_that_cannot_be_moved_is_named() {
    let machine = Machine::new();
    let command = r"A=1 /old\ tools/stop-validator --host claude";
    let settings = json!({"hooks": {"Stop": [{"hooks": [{"command": command}]}]}});
    machine.write(CLAUDE, settings.to_string());
    let said = machine.exits(1, "").stderr;
    assert!(
        said.contains("at line 1, the hook must be pointed"),
        "{said}"
    );
    assert_eq!(machine.json(CLAUDE), settings);
}

#[test]
fn a_path_with_spaces_and_quotes_reaches_every_host_whole() {
    let mut machine = Machine::new();
    machine.ok(ALL_HOSTS);
    machine.move_executables(r#"Zoë's "bin" $(x) \ $&"#);
    machine.ok("");
    for (host, file, stop) in [
        ("claude", CLAUDE, "/hooks/Stop"),
        ("codex", CODEX_HOOKS, "/hooks/Stop"),
        ("droid", DROID_HOOKS, "/Stop"),
    ] {
        let groups = machine.json(file).pointer(stop).unwrap().clone();
        let with_waiter = if host == "claude" { 2 } else { 1 };
        assert_eq!(groups.as_array().unwrap().len(), with_waiter);
        let said = machine.sh("", groups[0]["hooks"][0]["command"].as_str().unwrap());
        assert_eq!(
            said,
            format!("stop-validator --host {host} --deadline 3500")
        );
    }
    let config: toml_edit::DocumentMut = machine.read(CODEX_CONFIG).parse().unwrap();
    assert_eq!(
        config["notify"][0].as_str(),
        machine.bin_dir.join("notify-handler").to_str()
    );
    assert!(
        machine
            .read(PI)
            .contains(&format!("= {};", json!(machine.bin_dir)))
    );
    assert_eq!(
        machine.ok("--status").matches("runs from /Zoë's").count(),
        5
    );
    machine.lose_data();
    machine.ok("--uninstall");
    assert_eq!(
        machine.home().values().flatten().count(),
        1,
        "only .gitconfig is left"
    );
}

#[test]
fn a_file_that_cannot_be_parsed_is_left_alone_and_its_line_named() {
    let cases: [(&[u8], &str); 7] = [
        (b"{\n  // why\n  \"a\": 1\n}", "line 2"),
        (b"{\n  \"a\": 1,\n}", "line 3"),
        (
            b"{\n  \"hooks\": null\n}",
            "at line 2, hooks must be an object",
        ),
        (
            b"{\"hooks\": {\n\n\"Stop\": {}}}",
            "at line 3, Stop must be a list",
        ),
        (b"[]", "at line 1, the top level must be an object"),
        (b"\xff\xfe{\0}\0", "Save it as UTF-8"),
        (&b"[".repeat(200_000), "line 1"),
    ];
    let machine = Machine::new();
    for (bytes, cause) in cases {
        let path = machine.write(CLAUDE, bytes);
        let said = machine.exits(1, "--host claude,droid").stderr;
        assert!(
            said.contains("/home/.claude/settings.json") && said.contains(cause),
            "{said}"
        );
        assert_eq!(std::fs::read(path).unwrap(), bytes);
        assert!(
            machine.path(DROID_HOOKS).exists(),
            "the other host is still wired"
        );
    }
}
