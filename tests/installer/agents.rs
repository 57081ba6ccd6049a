//! Which agents are wired and where, and what is particular to Droid and Pi.

use serde_json::{Value, json};

use crate::machine::{ALL_HOSTS, CLAUDE, CODEX_HOOKS, DROID_HOOKS, Machine, PI};

#[test]
fn wires_the_agents_that_have_a_folder_or_a_program() {
    let machine = Machine::new();
    assert!(machine.ok("").starts_with("Found none of"));
    machine.sh("home", "mkdir .factory");
    machine.program("pi", "");
    insta::assert_snapshot!(machine.ok(""), @"
    droid     installed      /home/.factory/hooks.json
    pi        installed      /home/.pi/agent/extensions/maestro.js

    Headless runs are at the level ship: the agent has to commit, push and get CI green.
    Terminals are at the level off: the agent is left alone.
      For one task, end its prompt with a marker:  fix the pager +ship
      For every task, choose a level:              maestro level watch|commit|ship|off
    ");
}

#[test]
fn uninstalling_from_a_bare_home_leaves_it_bare() {
    let machine = Machine::new();
    let before = machine.home();
    machine.ok(&format!("{ALL_HOSTS} --maestri"));
    machine.ok("--uninstall");
    assert_eq!(machine.home(), before);
    assert_eq!(
        machine.ok("--uninstall"),
        "Maestro is not wired in: there is nothing to remove.\n"
    );
}

#[test]
fn honours_each_hosts_variable() {
    let mut machine = Machine::new();
    machine.set("CLAUDE_CONFIG_DIR", "relative");
    let codex = machine.path("codex");
    machine.set("CODEX_HOME", codex);
    machine.set("PI_CODING_AGENT_DIR", "~/pi");
    let report: Value =
        serde_json::from_str(&machine.ok("--host claude,codex,pi --maestri --json")).unwrap();
    let files = report["files"].as_array().unwrap();
    let paths: Vec<_> = files.iter().map(|file| &file["path"]).collect();
    let expected = [
        "/relative/settings.json",
        "/relative/.claude.json",
        "/codex/hooks.json",
        "/codex/config.toml",
        "/home/pi/extensions/maestro.js",
    ];
    assert_eq!(paths, expected);
}

#[test]
fn a_missing_home_is_named() {
    let mut machine = Machine::new();
    machine.set("HOME", "");
    for arguments in ["", "--host claude", "--status", "--uninstall"] {
        assert!(
            machine
                .exits(1, arguments)
                .stderr
                .contains("HOME is not set")
        );
    }
}

#[test]
fn status_tells_absent_from_whole_from_broken() {
    let mut machine = Machine::new();
    machine.ok("--host claude");
    machine.edit(CLAUDE, "\"Stop\"", "\"Renamed\"");
    machine.ok("--host droid");
    machine.move_executables("moved");
    machine.ok("--host pi");
    machine.sh(
        "home",
        "mkdir .codex ../tools; ln -s ../moved/stop-validator ../tools",
    );
    insta::assert_snapshot!(machine.exits(1, "--status").stdout, @"
    claude    broken         /home/.claude/settings.json
                             incomplete or out of date. Run maestro-install
    codex     not installed  /home/.codex/hooks.json
    codex     not installed  /home/.codex/config.toml
    droid     installed      /home/.factory/hooks.json
                             runs from /tools
    pi        installed      /home/.pi/agent/extensions/maestro.js
                             runs from /moved
    ");
    machine.sh("", "rm -r tools");
    let status = machine.exits(1, "--status --host droid").stdout;
    assert!(
        status.contains("/tools/stop-validator is missing"),
        "{status}"
    );
    machine.ok("");
    machine.ok("--status");
}

#[test]
fn droids_hooks_go_where_droid_reads_them() {
    const SETTINGS: &str = "home/.factory/settings.json";
    let machine = Machine::new();
    let theirs = r#"{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"say done"}]}]}}"#;
    machine.write(SETTINGS, theirs);
    machine.ok("");
    assert!(
        !machine.path(DROID_HOOKS).exists(),
        "it would hide their hook"
    );
    assert_eq!(
        machine.json(SETTINGS)["hooks"]["Stop"]
            .as_array()
            .unwrap()
            .len(),
        2
    );

    machine.write(DROID_HOOKS, "{}");
    machine.ok("--status");
    machine.write(DROID_HOOKS, r#"{"SessionEnd":[{"hooks":[]}]}"#);
    machine.exits(1, "--status");
    machine.ok("");
    let events = |hooks: &Value| {
        hooks
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect::<Vec<_>>()
    };
    assert_eq!(
        events(&machine.json(SETTINGS)["hooks"]),
        ["SessionStart", "Stop"]
    );
    assert_eq!(events(&machine.json(DROID_HOOKS)), ["SessionEnd"]);
    machine.ok("--status");
    machine.ok("--uninstall");
    assert_eq!(machine.read(SETTINGS), theirs);
}

#[test]
fn a_byte_order_mark_goes_where_it_would_void_the_file_and_comes_back() {
    let machine = Machine::new();
    for file in [CODEX_HOOKS, DROID_HOOKS] {
        machine.write(file, "\u{feff}{}");
        machine.ok("");
        let installed = machine.read(file);
        assert!(installed.starts_with('{'));
        machine.write(file, format!("\u{feff}{installed}"));
        assert!(machine.exits(1, "--status").stdout.contains("broken"));
        machine.write(file, installed);
        machine.ok("--uninstall");
        assert_eq!(machine.read(file), "\u{feff}{}");
    }
}

#[test]
fn somebody_elses_pi_extension_is_neither_replaced_nor_removed() {
    let machine = Machine::new();
    let theirs = "export default () => {}; // my own stop-validator\n";
    machine.write(PI, theirs);
    assert!(
        machine
            .exits(1, "")
            .stderr
            .contains("this extension is not Maestro's")
    );
    machine.ok("--uninstall");
    assert_eq!(machine.read(PI), theirs);
}

#[test]
fn the_node_package_is_found_however_pi_loads_it() {
    let cases = [
        (
            json!({"packages": ["npm:maestri-pi-operator@1.2.0"]}),
            "pi remove npm:maestri-pi-operator@1.2.0",
        ),
        (
            json!({"packages": [{"source": "git:example.com/a/maestri-pi-operator"}]}),
            "pi remove git:",
        ),
        (
            json!({"packages": ["../../checkout"]}),
            "pi remove ../../checkout",
        ),
        (
            json!({"extensions": ["/opt/maestri-pi-operator/index.ts"]}),
            "${EDITOR:-vi}",
        ),
    ];
    let machine = Machine::new();
    machine.write(
        "home/checkout/package.json",
        r#"{"name": "maestri-pi-operator"}"#,
    );
    for (settings, removal) in cases {
        machine.write("home/.pi/agent/settings.json", settings.to_string());
        let said = machine.exits(1, "").stderr;
        assert!(
            said.contains("Drain it") && said.contains(removal),
            "{said}"
        );
        assert!(!machine.path(PI).exists());
    }
    let unparsable = r#"{"packages": ["npm:maestri-pi-operator"],}"#;
    machine.write("home/.pi/agent/settings.json", unparsable);
    assert!(machine.exits(1, "").stderr.contains("Drain it"));
    machine.write(
        "home/.pi/agent/settings.json",
        r#"{"packages": ["npm:other"]}"#,
    );
    machine.ok("");
    machine.write("home/.pi/agent/extensions/maestri-pi-operator/index.ts", "");
    assert!(machine.exits(1, "--status").stderr.contains("`mv "));
    machine.ok("--uninstall");
    assert!(!machine.path(PI).exists());
}

#[test]
fn the_mcp_server_is_opt_in_and_then_follows_the_executables() {
    const STATE: &str = "home/.claude.json";
    let mut machine = Machine::new();
    let theirs =
        r#"{"history": ["half an emoji \ud83d"], "mcpServers": {"other": {"command": "x"}}}"#;
    machine.write(STATE, theirs);
    machine.ok("--host claude");
    assert_eq!(machine.read(STATE), theirs);
    machine.ok("--maestri");
    machine.move_executables("moved");
    machine.ok("");
    let ours = r#","maestri":{"args":["mcp"],"command":"/moved/mpo-extension","type":"stdio"}}}"#;
    assert_eq!(
        machine.text(STATE),
        [&theirs[..theirs.len() - 2], ours].concat()
    );
    machine.lose_data();
    machine.ok("--uninstall");
    assert_eq!(machine.read(STATE), theirs);

    machine.edit(STATE, "other", "maestri");
    assert!(
        machine
            .exits(1, "--maestri")
            .stderr
            .contains("named maestri is not Maestro's")
    );
}
