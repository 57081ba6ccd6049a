//! Finding sessions: the agents' folders, the filters, and ids.

use std::time::{Duration, SystemTime};

use maestro::internal::hosts::find_rollout;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::{Value, json};

use crate::logs::{self, Claude, each, json_of, machine, real, sessions, set_modified};
use crate::support::sandbox::Sandbox;

fn ids(sandbox: &Sandbox, filters: &[&str]) -> Value {
    each(&json_of(sandbox, &[&["--list"], filters].concat()), "id")
}

fn ago(hours: u64) -> String {
    let time = SystemTime::now() - Duration::from_hours(hours);
    jiff::Timestamp::try_from(time).unwrap().to_string()
}

#[test]
fn since_takes_an_age_or_a_date() {
    let sandbox = Sandbox::new();
    for (id, hours) in [("hour", 1), ("day", 30), ("week", 100), ("month", 700)] {
        Claude::new(id, &ago(hours)).person("Hi").save(&sandbox);
    }
    assert_eq!(ids(&sandbox, &["--since", "3h"]), json!(["hour"]));
    assert_eq!(ids(&sandbox, &["--since", "2d"]), json!(["hour", "day"]));
    let three = json!(["hour", "day", "week"]);
    assert_eq!(ids(&sandbox, &["--since", "1w"]), three);
    assert_eq!(ids(&sandbox, &["--since", &ago(300)[..10]]), three);
    assert_eq!(ids(&sandbox, &["--since", &ago(300)]), three);

    for wrong in ["soon", "2", "01/02/2026", "99999999w"] {
        let ran = sessions(&sandbox, &["--since", wrong]);
        assert_eq!(ran.code, Some(2), "{wrong}");
        assert!(ran.stderr.contains("such as 3h, 2d or 1w"), "{ran:#?}");
    }
}

#[test]
fn since_does_not_read_old_files_and_sees_through_a_touched_one() {
    let sandbox = Sandbox::new();
    // Read, the first would be listed and the second complained of.
    let fresh_inside = Claude::new("a", &ago(1)).person("Hi").save(&sandbox);
    let foreign = sandbox.write("home/.codex/sessions/junk.jsonl", "junk");
    for path in [fresh_inside, foreign] {
        set_modified(&path, &ago(100));
    }
    set_modified(
        &Claude::new("touched", &ago(100))
            .person("Hi")
            .save(&sandbox),
        &ago(0),
    );
    Claude::new("new", &ago(1)).person("Hi").save(&sandbox);

    assert_eq!(ids(&sandbox, &["--since", "2d"]), json!(["new"]));
    assert_eq!(sessions(&sandbox, &["--since", "2d"]).stderr, "");
    assert!(sessions(&sandbox, &[]).stderr.contains("left out 1 file: "));
}

#[test]
fn agent_narrows_the_list() {
    let agents = |names| each(&json_of(&machine(), &["--agent", names]), "agent");
    assert_eq!(agents("codex"), json!(["codex", "codex"]));
    assert_eq!(agents("Droid,pi"), json!(["pi", "pi", "droid"]));
}

#[test]
fn project_is_a_directory_or_part_of_a_name() {
    let sandbox = Sandbox::new();
    let here = format!("{}/sub", sandbox.root().display()).leak();
    for (id, cwd, hours) in [
        ("a", "/src/shop", 1),
        ("b", "/src/shop-api", 2),
        ("c", here, 3),
    ] {
        let mut log = Claude::new(id, &ago(hours)).person("Hi");
        log.cwd = cwd;
        log.save(&sandbox);
    }
    assert_eq!(ids(&sandbox, &["--project", "/src/shop/"]), json!(["a"]));
    assert_eq!(ids(&sandbox, &["--project", "Shop"]), json!(["a", "b"]));
    assert_eq!(ids(&sandbox, &["--project", "."]), json!(["c"]));
}

#[test]
fn each_agents_variable_moves_its_folder() {
    let mut sandbox = Sandbox::new();
    let moved = [
        ("CLAUDE_CONFIG_DIR", "projects/p", logs::CLAUDE_HEADLESS),
        ("CODEX_HOME", "sessions", logs::CODEX_DIRECT),
        ("PI_CODING_AGENT_DIR", "sessions/p", logs::PI_HEADLESS),
        ("PI_CODING_AGENT_SESSION_DIR", ".", logs::PI_INTERACTIVE),
    ];
    for (variable, folder, name) in moved {
        sandbox.write(format!("{variable}/{folder}/log.jsonl"), real(name));
        sandbox.set(variable, sandbox.path(variable));
    }
    assert_eq!(
        each(&json_of(&sandbox, &[]), "agent"),
        json!(["pi", "pi", "claude", "codex"])
    );
}

#[test]
fn a_compressed_rollout_is_read_and_counted_once() {
    let sandbox = Sandbox::new();
    let plain = real(logs::CODEX_DIRECT);
    let packed = compress_to_vec(plain.as_bytes(), CompressionLevel::Fastest);
    let path = sandbox.write(
        "home/.codex/archived_sessions/rollout-1-abc.jsonl.zst",
        packed,
    );
    assert_eq!(find_rollout("abc", &sandbox.env), Some(path));
    assert_eq!(find_rollout("bc", &sandbox.env), None);
    assert_eq!(json_of(&sandbox, &["01a2ae12"])["tokens"]["total"], 90560);

    sandbox.write("home/.codex/sessions/2026/12/25/rollout-1-abc.jsonl", plain);
    assert_eq!(each(&json_of(&sandbox, &[]), "nudges"), json!([1]));
}

#[test]
fn a_loop_of_symlinks_lists_nothing_twice() {
    let sandbox = machine();
    std::os::unix::fs::symlink("..", sandbox.path("home/.claude/projects/-p/up")).unwrap();
    assert_eq!(json_of(&sandbox, &["--nudges"])["sessions"], 7);
}

#[test]
fn an_id_that_names_no_session_or_several_says_so() {
    let sandbox = machine();
    let whole = "cb7fef54-8461-4da1-9ed0-256f352841cb";
    assert_eq!(json_of(&sandbox, &[whole])["id"], whole);
    let refusals = ["01a2ae12", "nope", "gone.jsonl", "./home"].map(|name| {
        let ran = sessions(&sandbox, &[name]);
        assert_eq!((ran.code, &*ran.stdout), (Some(2), ""));
        ran.stderr
    });
    insta::assert_snapshot!(refusals.concat());
}

#[test]
fn a_machine_without_sessions_says_where_it_looked() {
    let sandbox = Sandbox::new();
    let ran = sessions(&sandbox, &["--nudges", "--agent", "droid"]);
    assert_eq!((ran.code, &*ran.stdout), (Some(0), ""));
    assert_eq!(
        ran.stderr,
        "maestro: no sessions in $TMP/home/.factory/sessions\n"
    );
    assert_eq!(json_of(&sandbox, &["--list"]), json!([]));
}
