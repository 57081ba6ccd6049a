//! Codex's `config.toml`, and the positions of its hooks.

use crate::machine::{CODEX_CONFIG, CODEX_HOOKS, Machine};

#[test]
fn notify_goes_above_every_table_and_chains_their_own() {
    let cases = [
        ("", "notify = [OURS]\n"),
        ("model = \"o\"", "model = \"o\"\nnotify = [OURS]"),
        (
            "a = 1 # why\n\n# Table\n[t]\nb = 2",
            "a = 1 # why\nnotify = [OURS]\n\n# Table\n[t]\nb = 2",
        ),
        (
            "[t]\r\nnotify = 2\r\n",
            "notify = [OURS]\r\n[t]\r\nnotify = 2\r\n",
        ),
        (
            "\u{feff}#:schema x\n[t]\n",
            "\u{feff}#:schema x\nnotify = [OURS]\n[t]\n",
        ),
        (
            "a = '''\n[no]\n'''\nx.y = 1\n",
            "a = '''\n[no]\n'''\nnotify = [OURS]\nx.y = 1\n",
        ),
        ("notify = [ ]\n", "notify = [OURS ]\n"),
        (
            "\"notify\" = [ # mine\n  'say', # aloud\n  \"done\",\n]\n",
            "\"notify\" = [ # mine\n  OURS, \"--then\", 'say', # aloud\n  \"done\",\n]\n",
        ),
        (
            "notify = ['/my/notify-handler', '-v']",
            "notify = [OURS, \"--then\", '/my/notify-handler', '-v']",
        ),
    ];
    let machine = Machine::new();
    for (before, after) in cases {
        machine.write(CODEX_CONFIG, before);
        machine.ok("");
        machine.ok("");
        assert_eq!(
            machine.text(CODEX_CONFIG),
            after.replace("OURS", "\"/tools/notify-handler\"")
        );
        machine.ok("--status");
        machine.ok("--uninstall");
        assert_eq!(machine.read(CODEX_CONFIG), before);
    }
}

#[test]
fn what_codex_and_the_person_wrote_since_is_kept() {
    let mut machine = Machine::new();
    machine.write(CODEX_CONFIG, "notify = [\"say\", \"done\"]\n");
    let said = machine.ok("--maestri");
    assert!(said.contains("trust Maestro's hooks"), "{said}");
    assert!(!machine.read(CODEX_CONFIG).contains("trusted_hash"));

    let approval = "\n# Codex wrote this\n[hooks.state.x]\ntrusted_hash = \"sha256:1\"\n";
    let our_option = "\n[mcp_servers.maestri.tools.maestri_list]\napproval_mode = \"approve\"\n";
    machine.write(
        CODEX_CONFIG,
        machine.read(CODEX_CONFIG) + approval + our_option,
    );
    machine.edit(CODEX_CONFIG, "done", "finished");
    machine.move_executables("moved");
    machine.ok("");
    insta::assert_snapshot!(machine.text(CODEX_CONFIG));
    machine.lose_data();
    machine.ok("--uninstall");
    assert_eq!(
        machine.read(CODEX_CONFIG),
        format!("notify = [\"say\", \"finished\"]\n{approval}")
    );
}

#[test]
fn a_config_that_codex_would_refuse_is_left_alone() {
    let machine = Machine::new();
    for (config, cause) in [
        (
            "a = 1\nnotify = \"say done\"\n",
            "at line 2, notify must be a list of strings",
        ),
        ("a = 1\n\n[t\n", "not valid TOML at line 3"),
        ("notify = []\nnotify = []\n", "not valid TOML at line 2"),
        (
            "mcp_servers = {}\n",
            "at line 1, mcp_servers must be written as",
        ),
        (
            "[mcp_servers.maestri]\ncommand = \"x\"\n",
            "named maestri is not Maestro's",
        ),
    ] {
        machine.write(CODEX_CONFIG, config);
        let said = machine.exits(1, "--maestri").stderr;
        assert!(said.contains(cause), "{said}");
        assert_eq!(machine.read(CODEX_CONFIG), config);
    }
}

#[test]
fn uninstalling_warns_only_when_their_hooks_lose_their_place() {
    let machine = Machine::new();
    let theirs = serde_json::json!({"hooks": [{"type": "command", "command": "say done"}]});
    machine.write(
        CODEX_HOOKS,
        serde_json::json!({"hooks": {"Stop": [theirs]}}).to_string(),
    );
    machine.ok("");
    assert_eq!(machine.json(CODEX_HOOKS)["hooks"]["Stop"][0], theirs);
    assert!(!machine.ok("--uninstall").contains("trust them again"));

    machine.ok("");
    let mut hooks = machine.json(CODEX_HOOKS);
    hooks["hooks"]["Stop"].as_array_mut().unwrap().push(theirs);
    machine.write(CODEX_HOOKS, hooks.to_string());
    assert!(machine.ok("--uninstall").contains("trust them again"));
}
