//! `maestro status` on what git and the transcript show, and the filters of `maestro log`.

use serde_json::json;

use crate::support::headless::{Headless, open_tasks, states};
use crate::support::hook::maestro;
use crate::support::sandbox::Sandbox;

const NONE: [&str; 0] = [];

/// `left` has uncommitted work in `work`, `asks` a question in `other's`, and `fine` nothing.
fn three_sessions() -> Sandbox {
    let sandbox = Sandbox::new().with_repo();
    sandbox.sh("", "git clone -q $ORIGIN \"other's\"");
    let fine = Headless::start(&sandbox, "fine", "work", "Say hello");
    fine.say("Hello.");
    fine.end();
    let asks = Headless::start(&sandbox, "asks", "other's", "Prepare the release");
    asks.run("ls").say("Shall I publish the release?");
    asks.end();
    let left = Headless::start(&sandbox, "left", "work", "Fix the \x1b[31mpager");
    left.run("git switch -qc topic; echo x >> README")
        .say("Fixed.");
    left.say("No.");
    left.resume("keep going");
    left.say("No.");
    left.say("No.");
    left.end();
    sandbox
}

#[test]
fn it_lists_what_needs_a_person_first() {
    let sandbox = three_sessions();
    let ran = maestro(&sandbox, &["status"]);
    insta::assert_snapshot!(ran.stdout.replace(sandbox.root().to_str().unwrap(), ""));
    let left = &open_tasks(&sandbox, &[])[1];
    assert_eq!(
        json!([
            left["outcome"],
            left["branch"],
            left["prompt"],
            left["reason"]
        ]),
        json!([
            "work_remains",
            "topic",
            "Fix the pager",
            "You have uncommitted work: README"
        ])
    );
}

#[test]
fn the_command_that_resumes_a_task_runs_in_its_directory() {
    let sandbox = three_sessions();
    sandbox.program("claude", "basename \"$PWD\"; echo \"$@\"");
    let command = open_tasks(&sandbox, &[])[0]["resume"].clone();
    assert_eq!(
        sandbox.sh("", command.as_str().unwrap()),
        "other's\n--resume asks"
    );
}

#[test]
fn what_has_been_mended_answered_or_deleted_is_gone() {
    let sandbox = three_sessions();
    sandbox.sh("work", "git commit -qam work && git push -qu origin topic");
    assert_eq!(states(&sandbox), ["asks needs_human"]);
    // The person answers in a terminal, where the gate is off.
    crate::support::transcript::Transcript::new(&sandbox, "asks", "other's").prompt("No");
    assert_eq!(states(&sandbox), NONE);

    let sandbox = three_sessions();
    sandbox.sh("", "rm -rf work");
    assert_eq!(states(&sandbox), ["asks needs_human"]);
}

#[test]
fn a_question_leads_even_with_work_left_and_goes_with_its_branch() {
    let sandbox = Sandbox::new().with_repo();
    let agent = Headless::start(&sandbox, "s1", "work", "Add the flag");
    agent.run("git switch -qc topic; echo x >> README");
    for _ in 0..2 {
        agent.say("Should it default to on or off?");
    }
    let task = &open_tasks(&sandbox, &[])[0];
    assert_eq!(task["state"], "needs_human");
    assert!(task["reason"].to_string().contains("on or off?"), "{task}");
    assert_eq!(task["reasons"][1], "You have uncommitted work: README");
    sandbox.sh(
        "work",
        "git switch -q main; git commit -qam work; git push -q; git branch -qd topic",
    );
    assert_eq!(states(&sandbox), NONE);
}

#[test]
fn a_run_without_a_transcript_is_not_blamed_for_later_work_nor_listed_if_it_never_began() {
    let sandbox = Sandbox::new().with_repo();
    assert_eq!(maestro(&sandbox, &["exec", "--", "false"]).code, Some(5));
    assert_eq!(states(&sandbox), NONE);
    maestro(&sandbox, &["exec", "--", "sh", "-c", "echo x >> README"]);
    assert_eq!(states(&sandbox).len(), 1);
    sandbox.sh(
        "work",
        "sleep 0.1; git commit -qam work; git push -q; echo mine > notes",
    );
    assert_eq!(states(&sandbox), NONE);
}

#[test]
fn it_filters_and_changes_nothing() {
    let sandbox = three_sessions();
    let stored = || sandbox.sh("home/.maestro", "find . -type f | sort | xargs cat");
    let before = stored();
    assert_eq!(
        open_tasks(&sandbox, &["--project", "."])[0]["session"],
        "left"
    );
    assert_eq!(open_tasks(&sandbox, &["--project", "OTHER"]).len(), 1);
    assert_eq!(stored(), before);
    sandbox.sh(
        "home/.maestro/gate/sessions",
        "touch -d '8 days ago' asks.json",
    );
    assert_eq!(states(&sandbox), ["left unfinished"]);
    assert_eq!(open_tasks(&sandbox, &["--since", "2w"]).len(), 2);
}

#[test]
fn a_damaged_record_is_named_and_hides_no_other() {
    let sandbox = three_sessions();
    sandbox.write("home/.maestro/gate/sessions/fine.json", "{");
    let ran = maestro(&sandbox, &["status"]);
    assert!(ran.stderr.contains("fine.json is damaged"), "{ran:#?}");
    assert_eq!(states(&sandbox).len(), 2);
}

#[test]
fn a_run_that_died_is_listed_and_one_at_work_is_not() {
    let sandbox = Sandbox::new().with_repo();
    let agent = Headless::start(&sandbox, "s1", "work", "Fix the pager");
    agent.run("echo x >> README");
    assert_eq!(states(&sandbox), NONE);
    sandbox.sh("home", "touch -d '1 hour ago' .claude/projects/*/*.jsonl");
    assert_eq!(states(&sandbox), ["s1 unfinished"]);

    agent.run("git commit -qam work && git push -q");
    agent.transcript.fail("API Error: 401 invalid key");
    agent.end();
    sandbox.sh("work", "git switch -qc next");
    let task = &open_tasks(&sandbox, &[])[0];
    assert!(
        task["reason"].to_string().contains("401 invalid key"),
        "{task}"
    );
    assert_eq!(task["branch"], "main");
}

#[test]
fn it_runs_none_of_the_projects_commands() {
    let sandbox = Sandbox::new().with_repo();
    let settings = "[[verify]]\nname = 'tests'\nrun = 'echo run >> $TMP/runs; test -f fixed'";
    sandbox.write("home/.maestro/maestro.toml", settings);
    let ship = "git add -A; git commit -qm work; git push -q";
    let agent = Headless::start(&sandbox, "s1", "work", "Fix the pager");
    agent.run(&format!("touch broken; {ship}")).say("Done.");
    assert_eq!(states(&sandbox), ["s1 unfinished"]);
    sandbox.sh("work", &format!("touch fixed; {ship}"));
    assert_eq!(states(&sandbox), ["s1 unverified"]);
    assert_eq!(sandbox.read("runs"), "run\n");
    maestro(&sandbox, &["check", "--session", "s1"]);
    assert_eq!(states(&sandbox), NONE);
}

#[test]
fn the_log_takes_a_time_and_a_project() {
    let sandbox = three_sessions();
    let count = |arguments: &[&str]| {
        let ran = maestro(&sandbox, &[&["log", "--json"], arguments].concat());
        ran.stdout.lines().count()
    };
    let now = jiff::Timestamp::now().to_string();
    assert_eq!(count(&["--project", "../other's"]), 2);
    assert_eq!(count(&["--since", "1h"]), 9);
    assert_eq!(count(&["--since", "1h", "-n", "3"]), 3);
    assert_eq!(count(&["--since", &now]), 0);
    assert!(
        maestro(&sandbox, &["log", "--since", &now])
            .stderr
            .contains("earlier --since")
    );
}

#[test]
fn the_list_of_sessions_shows_each_outcome() {
    let sandbox = three_sessions();
    let list = maestro(&sandbox, &["sessions"]).stdout;
    for (id, outcome) in [
        (" asks ", "needs_human"),
        (" fine ", "done"),
        (" left ", "gave_up"),
    ] {
        let row = list.lines().find(|row| row.contains(id)).unwrap();
        assert!(row.contains(outcome), "{list}");
    }
}
