//! The files: the Node package's, old ones, damaged ones, and those that must not be trusted.

use std::fs;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::maestri::{FINISHED, STORE, finished_receipt, running_receipt};
use crate::support::sandbox::{Sandbox, fixture, wait_until};
use crate::terminal::{answer, assert_refused, outcome, terminal};

fn index(key: &str) -> String {
    format!("by-client/{}", hex::encode(Sha256::digest(key)))
}

fn keys(receipt: &Value) -> Vec<&String> {
    receipt.as_object().unwrap().keys().collect()
}

#[test]
fn a_result_of_the_node_package_is_read_and_keeps_its_shape() {
    let terminal = terminal();
    let mut receipt = finished_receipt();
    terminal.plant_receipt(&receipt);
    let screen = fs::read(fixture("maestri-screens/idle-replied.txt")).unwrap();
    terminal.plant(&format!("{FINISHED}.out"), screen);
    assert!(
        terminal
            .request("result", FINISHED)
            .text
            .ends_with("C:\\tmp\\n stays")
    );
    receipt["notification"]["state"] = "acked".into();
    assert_eq!(terminal.receipt(FINISHED), receipt);

    let id = terminal.send("k");
    terminal.ended(&id);
    assert_eq!(keys(&terminal.receipt(&id)), keys(&receipt));
}

#[test]
fn the_frozen_receipt_opens() {
    let terminal = terminal();
    let frozen = fs::read(fixture("formats/ask-receipt-v1.json")).unwrap();
    let receipt: Value = serde_json::from_slice(&frozen).unwrap();
    let id = receipt["request_id"].as_str().unwrap();
    terminal.plant(&format!("{id}.json"), frozen);
    assert_eq!(
        outcome(&answer(&terminal.request("result", id))),
        "unknown cancelled cancelled"
    );
}

#[test]
fn all_files_are_private() {
    let terminal = terminal();
    terminal.ended(&terminal.send("k"));
    wait_until("the runner exits", || terminal.processes().is_empty());
    let mut disk = terminal.disk();
    disk.retain(|path, _| path.starts_with(terminal.path(STORE)));
    assert!(disk.contains_key(&terminal.stored(&index("k"))));
    for (path, (mode, ..)) in disk {
        assert_eq!(
            mode & 0o777,
            if path.is_dir() { 0o700 } else { 0o600 },
            "{path:?}"
        );
    }
}

#[test]
fn a_bad_receipt_is_reported_and_left_and_spoils_only_itself() {
    let changed = |key: &str, value: Value| {
        let mut receipt = finished_receipt();
        receipt[key] = value;
        receipt.to_string()
    };
    for (content, cause) in [
        ("{\"secret".to_owned(), "not a valid receipt"),
        (changed("prompt", "secret".into()), "not a valid receipt"),
        (changed("custody", "held".into()), "not a valid receipt"),
        (changed("schema", 2.into()), "from a newer release"),
        (changed("scope_key", "0".repeat(64).into()), "another scope"),
        (" ".repeat(70_000), "larger than the limit"),
    ] {
        let terminal = terminal();
        let path = terminal.plant(&format!("{FINISHED}.json"), &content);
        for action in ["status", "result", "cancel"] {
            let output = terminal.request(action, FINISHED);
            assert_refused(&output, cause);
            assert!(!output.text.contains("secret"));
        }
        let sent = terminal.ask("k");
        assert!(
            sent.details["warnings"][0]
                .as_str()
                .unwrap()
                .contains(cause)
        );
        assert_eq!(
            terminal.ended(answer(&sent)["request_id"].as_str().unwrap())["reply"],
            "received"
        );
        assert_eq!(terminal.read(path), content);
    }
}

#[test]
fn symlinks_and_loose_modes_are_refused() {
    let file = format!("{FINISHED}.json");
    for (script, cause) in [
        (format!("chmod g+r {file}"), "open to other users"),
        ("chmod o+x .".into(), "open to other users"),
        (format!("mv {file} real; ln -s real {file}"), "a symlink"),
        (
            r#"mv "$PWD" "$PWD.real"; ln -s "$PWD.real" "$PWD""#.into(),
            "not a plain directory",
        ),
        (format!("ln -s {file} {FINISHED}.out"), "a symlink"),
    ] {
        let terminal = terminal();
        let path = terminal.plant_receipt(&finished_receipt());
        terminal.sh(path.parent().unwrap().to_str().unwrap(), &script);
        assert_refused(&terminal.request("result", FINISHED), cause);
    }
}

#[test]
fn scopes_share_nothing() {
    let mut terminal = terminal();
    let id = terminal.send("k");
    terminal.ended(&id);
    terminal.set("MAESTRI_TERMINAL_ID", "terminal-2");
    assert_refused(&terminal.request("result", &id), "another scope");
    let other = terminal.send("k");
    assert_ne!(terminal.ended(&other)["request_id"], id);
}

#[test]
fn unscoped_records_are_refused() {
    let terminal = terminal();
    terminal.plant(&format!("../../{FINISHED}.json"), "{}");
    terminal.plant(&format!("../../{}", index("k")), "{}");
    assert_refused(&terminal.request("status", FINISHED), "unscoped");
    assert_refused(&terminal.ask("k"), "unscoped");
}

#[test]
fn an_older_releases_lock_is_obeyed_and_left() {
    let terminal = terminal();
    terminal.plant_receipt(&finished_receipt());
    let marker = terminal.plant(&format!("{FINISHED}.lock"), "");
    assert_refused(
        &terminal.request("result", FINISHED),
        "stop all old writers",
    );
    fs::rename(marker, terminal.stored("create.lock")).unwrap();
    assert_refused(&terminal.ask("k"), "stop all old writers");
    assert!(terminal.stored("create.lock").exists() && terminal.maestri_calls().is_empty());
}

fn accepted_receipt(key: &str) -> Value {
    let mut receipt = running_receipt(FINISHED);
    let fields = receipt.as_object_mut().unwrap();
    let changes = json!({"phase": "accepted", "custody": "none", "delivery": "not-attempted",
        "reply": "none", "client_request_id": key,
        "prompt_digest": hex::encode(Sha256::digest(format!("Review {key}.")))});
    fields.extend(changes.as_object().unwrap().clone());
    fields.remove("runner");
    receipt
}

#[test]
fn a_send_that_was_cut_short_is_ended_and_not_repeated() {
    let terminal = terminal();
    terminal.plant(&index("k"), accepted_receipt("k").to_string());
    assert_eq!(
        outcome(&answer(&terminal.ask("k"))),
        "not-attempted none record-commit-interrupted"
    );

    // The second is what a clock that was set back leaves.
    for created_at in ["2020-01-01T00:00:00.000Z", "2999-01-01T00:00:00.000Z"] {
        let mut receipt = accepted_receipt("k");
        receipt["created_at"] = created_at.into();
        terminal.plant_receipt(&receipt);
        assert_eq!(
            outcome(&answer(&terminal.ask("k"))),
            "unknown unknown launch-unknown"
        );
    }
    assert!(terminal.maestri_calls().is_empty());
}

fn plant_finished(terminal: &Sandbox, key: &str, minutes_ago: i64) -> String {
    let id = uuid::Uuid::new_v4().to_string();
    let completed_at = jiff::Timestamp::now() - jiff::SignedDuration::from_mins(minutes_ago);
    let mut receipt = finished_receipt();
    receipt["request_id"] = json!(id);
    receipt["client_request_id"] = json!(key);
    receipt["terminal"]["completed_at"] = json!(format!("{completed_at:.3}"));
    terminal.plant_receipt(&receipt);
    terminal.plant(&index(key), receipt.to_string());
    terminal.plant(&format!("{id}.out"), "");
    id
}

fn traces(terminal: &Sandbox, id: &str) -> usize {
    let disk = terminal.disk();
    disk.keys()
        .filter(|path| path.to_str().unwrap().contains(id))
        .count()
}

#[test]
fn a_send_prunes_what_is_a_week_old_and_frees_its_key() {
    let terminal = terminal();
    let old = plant_finished(&terminal, "old", 7 * 24 * 60 + 1);
    let recent = plant_finished(&terminal, "recent", 7 * 24 * 60 - 60);
    let half_pruned = plant_finished(&terminal, "half", 1);
    let [from, to] =
        ["json", "prune"].map(|ending| terminal.stored(&format!("{half_pruned}.{ending}")));
    fs::rename(from, to).unwrap();
    assert!(!terminal.request("status", &old).is_error);

    terminal.ended(&terminal.send("old"));
    assert_eq!(
        [&old, &half_pruned, &recent].map(|id| traces(&terminal, id)),
        [0, 0, 2]
    );
    assert!(!terminal.stored(&index("half")).exists());
}

#[test]
fn a_send_prunes_the_temporary_file_of_a_killed_writer_and_no_other() {
    let terminal = terminal();
    let files = [
        (".maestro-tmp-old", 2),
        (".maestro-tmp-new", 0),
        (".tmp", 2),
    ];
    let paths = files.map(|(name, hours)| {
        let path = terminal.plant(name, "");
        let modified = std::time::SystemTime::now() - std::time::Duration::from_hours(hours);
        let file = fs::File::open(&path).unwrap();
        file.set_modified(modified).unwrap();
        path
    });
    terminal.ended(&terminal.send("k"));
    assert_eq!(paths.map(|path| path.exists()), [false, true, true]);
}

#[test]
fn a_send_keeps_the_newest_200() {
    let terminal = terminal();
    let ids: Vec<_> = (0..201)
        .map(|age| plant_finished(&terminal, &age.to_string(), age))
        .collect();
    terminal.ended(&terminal.send("k"));
    assert_eq!(
        [&ids[199], &ids[200]].map(|id| traces(&terminal, id)),
        [2, 0]
    );
}

#[test]
fn a_store_that_cannot_be_made_sends_nothing() {
    let terminal = terminal();
    terminal.write("home/.local", "");
    assert_refused(&terminal.ask("k"), ".local/state");
    assert!(terminal.maestri_calls().is_empty());
}

/// It runs itself again in a mount namespace, where it may put the store on a small disk.
#[test]
fn a_reply_that_finds_the_disk_full_says_so() {
    const INSIDE: &str = "TEST_HAS_OWN_MOUNTS";
    let terminal = terminal();
    if std::env::var_os(INSIDE).is_none() {
        let mut command = terminal.command("unshare");
        command
            .args(["--map-root-user", "--mount"])
            .arg(std::env::current_exe().unwrap());
        command.args(["--exact", std::thread::current().name().unwrap()]);
        let ran = crate::support::sandbox::run(command.env(INSIDE, "1"));
        assert!(ran.stdout.contains("ok. 1 passed"), "{ran:#?}");
        return;
    }
    terminal.sh("home", "mount -t tmpfs -o size=512k,mode=700 none \"$PWD\"");
    let fill = || terminal.sh("home", "cat /dev/zero >> filler || true");
    let short = terminal.send_and_hold("short");
    fill();
    terminal.release();
    assert_eq!(terminal.ended(&short)["reason"], "envelope-received");

    terminal.sh("home", "rm filler");
    terminal.on("ask", "seq 40000");
    let long = terminal.send_and_hold("long");
    fill();
    terminal.release();
    assert_eq!(terminal.ended(&long)["reason"], "disk-full");
}
