//! `--advise`, on sessions whose every stop has a known answer.

use serde_json::{Value, json};

use crate::logs::{Claude, each, json_of, jsonl, pick, sessions};
use crate::support::sandbox::Sandbox;

/// Plays a session. A step is `edit PATH`, `$ COMMAND`, `! FAILING COMMAND`, `error MESSAGE` for
/// a failed request, `esc`, `> MESSAGE` at a stop, `>> MESSAGE` in mid-turn, or a slash command at a stop.
fn play(id: &'static str, steps: &[&str]) -> Claude {
    let start = Claude::new(id, "2026-12-01T09:00:00Z").person("Add a flag");
    steps.iter().fold(start, |log, step| {
        let log = log.after(1);
        match step.split_once(' ').unwrap_or((step, "")) {
            ("edit", path) => log.calls("Write", &json!({"file_path": path}), Ok(json!({}))),
            ("$", command) => log.calls("Bash", &json!({"command": command}), Ok(json!({}))),
            ("!", command) => log.calls("Bash", &json!({"command": command}), Err("Exit code 1")),
            ("esc", _) => log.says("Now I").person("[Request interrupted by user]"),
            ("error", message) => log.row(json!({"type": "assistant", "isApiErrorMessage": true,
                "message": {"content": message}})),
            (">", message) => log.says("Done.").person(message),
            (">>", message) => log.person(message),
            (name, _) => log.says("Done.").command(name, ""),
        }
    })
}

/// For `watch`, `commit` and `ship`: the nudges spared, and the times sent back unasked.
fn counts(advice: &Value) -> Value {
    let levels = &advice["levels"];
    assert_eq!(each(levels, "level"), json!(["watch", "commit", "ship"]));
    json!([each(levels, "spared"), each(levels, "unasked")])
}

fn advice_on(steps: &[&str]) -> Value {
    let sandbox = Sandbox::new();
    play("s", steps).save(&sandbox);
    json_of(&sandbox, &["--advise"])
}

const EDIT: &str = "edit /home/dev/project/a.rs";
const COMMIT: &str = "$ git add -A && git commit -m 'Add a flag'";
const PUSH: &str = "$ git -C . push -u origin HEAD";
const NEXT: &str = "> now rename the flag";

#[test]
fn each_kind_of_stop_counts_for_the_levels_that_would_have_acted() {
    let none = [0, 0, 0];
    let stories: [(&[&str], [u8; 3], [u8; 3]); 29] = [
        // `ship` would also have pushed, which was not asked for.
        (&[EDIT, "> commit"], [0, 1, 1], [0, 0, 1]),
        (&[EDIT, "/commit"], [0, 1, 1], [0, 0, 1]),
        (&[EDIT, "> commit and push"], [0, 0, 1], none),
        (&[EDIT, COMMIT, "> push it"], [0, 0, 1], none),
        (&[EDIT, COMMIT, PUSH, "> open a PR"], none, none),
        (&[EDIT, COMMIT, PUSH, "> CI is red"], [1, 1, 1], none),
        (&[PUSH, "> address the review"], [1, 1, 1], none),
        (&[PUSH, "> fix the merge conflicts"], [1, 1, 1], none),
        (
            &["$ timeout 60 sh -c 'git push'", "> CI is red"],
            [1, 1, 1],
            none,
        ),
        (&[PUSH, EDIT, "> CI is red"], [0, 0, 1], [0, 1, 1]),
        (&["$ git push origin HEAD:main", "> CI is red"], none, none),
        (&["> CI is red"], none, none),
        (&["error You've hit your limit", ">> continue"], none, none),
        (&[EDIT, "esc", ">> not that file", NEXT], none, none),
        (&[EDIT, "/simplify", EDIT, NEXT], none, [0, 2, 2]),
        (&[EDIT, "/model", ">> commit"], [0, 1, 1], [0, 0, 1]),
        (&[EDIT, "> run the tests"], none, [0, 1, 1]),
        (&["> keep going"], none, none),
        (&["error 529 Overloaded", ">> continue"], [1, 1, 1], none),
        (
            &["error 529 Overloaded", ">> switch to the old schema"],
            none,
            [1, 1, 1],
        ),
        (&[EDIT, NEXT], none, [0, 1, 1]),
        (&[EDIT, NEXT, "> what does it do?"], none, [0, 1, 1]),
        (&[EDIT, COMMIT, NEXT], none, [0, 0, 1]),
        (&[EDIT, COMMIT, PUSH, NEXT], none, none),
        (&[EDIT, "! git commit -m x", NEXT], none, [0, 1, 1]),
        (&[EDIT, "$ echo git commit", NEXT], none, [0, 1, 1]),
        (&[COMMIT, "$ git push --dry-run", NEXT], none, [0, 0, 1]),
        (&["edit /home/dev/.claude/plans/a.md", NEXT], none, none),
        (&[EDIT, ">> commit"], none, none),
    ];
    for (steps, spared, unasked) in stories {
        let expected = json!([spared, unasked]);
        assert_eq!(counts(&advice_on(steps)), expected, "{steps:?}");
    }
}

#[test]
fn the_level_that_gains_most_is_recommended_and_that_may_be_none() {
    let habits: [(&[&str], usize, &str); 6] = [
        (&[EDIT, "> commit and push", COMMIT, PUSH], 3, "ship"),
        (&[EDIT, "> commit", COMMIT], 3, "commit"),
        (&[PUSH, "> CI is red"], 3, "watch"),
        (&[EDIT, NEXT, EDIT, "> commit", COMMIT], 9, "off"),
        (&[EDIT, "> commit", COMMIT], 2, "off"),
        (&[], 0, "off"),
    ];
    for (habit, times, level) in habits {
        let advice = advice_on(&habit.repeat(times));
        let expected = json!([level, format!("maestro level {level}")]);
        assert_eq!(pick(&advice, &["recommended", "command"]), expected);
    }
}

#[test]
fn the_text_and_the_page_give_the_counts_and_end_with_a_command_that_works() {
    let sandbox = Sandbox::new();
    let committing = [EDIT, "> commit", COMMIT].repeat(4);
    play("one", &committing).save(&sandbox);
    play("two", &[EDIT, NEXT, COMMIT, PUSH, "> CI is red"]).save(&sandbox);
    let text = sessions(&sandbox, &["--advise", "--html", "page.html"]).stdout;
    insta::assert_snapshot!(text);
    let page = sandbox.read("page.html");
    for part in ["<td>commit<td>5<td>1<td>", "estimates from tool calls"] {
        assert!(page.contains(part), "{part}");
    }
    assert!(page.contains("<code>maestro level commit</code>"));

    let arguments = text.lines().last().unwrap().split_whitespace().skip(1);
    let mut maestro = sandbox.command(env!("CARGO_BIN_EXE_maestro"));
    assert!(maestro.args(arguments).output().unwrap().status.success());
}

#[test]
fn a_forks_copy_and_what_is_older_than_since_are_not_counted() {
    let sandbox = Sandbox::new();
    let original = play("original", &[EDIT, "> commit", COMMIT]);
    original.save(&sandbox);
    let mut fork = original.after(3 * 24 * 60);
    fork.id = "fork";
    fork.says("Committed.").person("push it").save(&sandbox);
    let all = json_of(&sandbox, &["--advise"]);
    assert_eq!(pick(&all, &["stops", "nudges"]), json!([2, 2]));
    assert_eq!(counts(&all)[0], json!([0, 1, 2]));
    let recent = json_of(&sandbox, &["--advise", "--since", "2026-12-03"]);
    assert_eq!(counts(&recent)[0], json!([0, 0, 1]));
}

#[test]
fn the_calls_of_codex_are_followed_and_it_is_never_woken() {
    let said = |kind: &str, text: &str| ("event_msg", json!({"type": kind, "message": text}));
    let call = |id: &str, name: &str, input: String| {
        let call =
            json!({"type": "function_call", "call_id": id, "name": name, "arguments": input});
        let output = json!({"type": "function_call_output", "call_id": id, "output": "ok"});
        [("response_item", call), ("response_item", output)]
    };
    let patch = "*** Begin Patch\n*** Add File: a.txt\n+a\n*** End Patch";
    let mut rows = vec![
        ("session_meta", json!({"id": "t", "cwd": "/p"})),
        said("user_message", "Add a flag"),
    ];
    rows.extend(call("1", "apply_patch", patch.to_owned()));
    rows.extend([
        said("agent_message", "Done"),
        said("user_message", "commit"),
    ]);
    let commit = json!({"cmd": "git commit -am Flag"}).to_string();
    rows.extend(call("2", "exec_command", commit));
    rows.extend([said("agent_message", "Done"), said("user_message", "push")]);
    rows.extend(call(
        "3",
        "exec_command",
        json!({"cmd": "git push"}).to_string(),
    ));
    rows.extend([
        said("agent_message", "Done"),
        said("user_message", "CI is red"),
    ]);
    let row = |(kind, payload)| json!({"type": kind, "timestamp": "2026-12-01T09:00:00Z", "payload": payload});
    let sandbox = Sandbox::new();
    sandbox.write("log.jsonl", jsonl(rows.into_iter().map(row)));
    let advice = json_of(&sandbox, &["log.jsonl", "--advise"]);
    assert_eq!(counts(&advice), json!([[0, 1, 2], [0, 0, 1]]));
}
