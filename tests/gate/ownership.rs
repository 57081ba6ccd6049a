//! Whose work a change is, in the cases that a situation cannot tell: those that need a large tree,
//! a transcript in a special state, or another command than the hook.

use std::fs;

use serde_json::Value;

use crate::support::hook::{Hook, log};
use crate::support::sandbox::{Ran, Sandbox, run};
use crate::support::story::{Actor, Step, Story};
use crate::support::transcript::Transcript;
use crate::{assert_allows, assert_blocks, assert_silent};

/// A session that has started in `dir`, and has a transcript.
pub fn started<'a>(sandbox: &'a Sandbox, dir: &str) -> Story<'a> {
    let story = Story::new(sandbox, &Hook::new(sandbox), dir);
    story.start(Actor::Agent, "startup");
    story
}

pub fn act(story: &Story, actor: Actor, script: &str) {
    story.play(&Step::call(actor, script.to_owned())).unwrap();
}

fn stop(story: &Story) -> Ran {
    story.stop(Actor::Agent, None)
}

fn transcript(sandbox: &Sandbox) -> Transcript {
    Transcript::new(sandbox, "s1", "work")
}

fn check_last(sandbox: &Sandbox, dir: &str) -> Value {
    let mut check = sandbox.command(env!("CARGO_BIN_EXE_maestro"));
    check.current_dir(sandbox.path(dir));
    let ran = run(check.args(["check", "--json", "--session", "last"]));
    serde_json::from_str(&ran.stdout).expect(&ran.stderr)
}

#[track_caller]
fn assert_finds(report: &Value, text: &str) {
    let summary = report["findings"][0]["summary"].as_str();
    assert!(summary.is_some_and(|it| it.contains(text)), "{report:#}");
}

#[test]
fn a_chmod_of_more_untracked_files_than_the_baseline_lists_takes_over_none() {
    let sandbox = Sandbox::new().with_repo();
    sandbox.sh("work", "mkdir data; cd data; seq 12000 | xargs touch");
    let story = started(&sandbox, "work");
    act(&story, Actor::Agent, "chmod -R u+r . && echo x > data/new");
    assert_blocks(&stop(&story), "uncommitted work: data/new\n");
}

#[test]
fn a_retry_names_the_session_that_died_on_an_api_error() {
    let sandbox = Sandbox::new().with_repo();
    let story = started(&sandbox, "work");
    act(&story, Actor::Agent, "echo half >> README");
    transcript(&sandbox).fail("API Error: 529 Overloaded");

    story.start(Actor::Neighbour, "startup");
    let ran = story.stop(Actor::Neighbour, None);
    assert_allows(&ran, "session s1 had not finished");
    assert_allows(&ran, "README");
    assert_eq!(log(&sandbox).last().unwrap()["outcome"], "unverified");
}

#[test]
fn the_last_session_is_found_from_each_tree_that_it_worked_in() {
    let sandbox = Sandbox::new().with_repo();
    sandbox.sh(
        "",
        "git clone -q $ORIGIN other && git clone -q $ORIGIN idle",
    );
    let story = started(&sandbox, "work");
    let script = "git worktree add -qb fix ../fix && echo x > ../fix/new && echo x > ../other/new";
    act(&story, Actor::Agent, script);
    assert_blocks(&stop(&story), "new");
    for dir in ["work", "fix", "other"] {
        let report = check_last(&sandbox, dir);
        assert_eq!(report["findings"].as_array().unwrap().len(), 2, "{dir}");
    }
    assert_eq!(check_last(&sandbox, "idle")["outcome"], "unverified");
}

#[test]
fn the_last_session_is_found_from_the_plain_folder_that_it_started_in() {
    let sandbox = Sandbox::new().with_repo();
    sandbox.sh("", "mkdir plain && git clone -q $ORIGIN plain/api");
    let story = started(&sandbox, "plain");
    act(&story, Actor::Agent, "echo x >> api/README");
    assert_blocks(&stop(&story), "README");
    assert_finds(&check_last(&sandbox, "plain"), "README");
}

#[test]
fn more_trees_than_the_limit_are_not_called_done() {
    let sandbox = Sandbox::new().with_repo();
    let story = started(&sandbox, "work");
    let script = "for n in $(seq 33); do git worktree add -q --detach ../tree-$n; done";
    act(&story, Actor::Agent, script);
    assert_allows(&stop(&story), "more than 32 other work trees");
}

#[test]
fn a_later_stop_reads_only_what_the_transcript_has_gained() {
    let sandbox = Sandbox::new().with_repo();
    let story = started(&sandbox, "work");
    for _ in 0..5 {
        act(&story, Actor::Agent, "echo x > first && rm first");
    }
    assert_silent(&stop(&story));

    // Read again, this would be a log in no known format, and the person's file would count.
    let path = transcript(&sandbox).path().to_owned();
    let mut bytes = fs::read(&path).unwrap();
    let half = bytes.len() / 2;
    bytes[..half].fill(b'\n');
    bytes[..half]
        .iter_mut()
        .step_by(2)
        .for_each(|it| *it = b'x');
    fs::write(&path, bytes).unwrap();

    act(&story, Actor::Person, "echo x > notes");
    act(&story, Actor::Agent, "echo x > second");
    assert_blocks(&stop(&story), "uncommitted work: second\n");
}

#[test]
fn the_sessions_files_stay_its_own_when_the_transcript_is_deleted() {
    let sandbox = Sandbox::new().with_repo();
    let story = started(&sandbox, "work");
    act(&story, Actor::Agent, "echo x > own");
    act(&story, Actor::Person, "echo x > notes");
    assert_blocks(&stop(&story), "uncommitted work: own\n");
    fs::remove_file(transcript(&sandbox).path()).unwrap();
    let report = check_last(&sandbox, "work");
    let summary = &report["findings"][0]["summary"];
    assert_eq!(summary, "You have uncommitted work: own");
}

#[test]
fn a_transcript_by_another_clock_does_not_hide_the_sessions_work() {
    let sandbox = Sandbox::new().with_repo();
    let story = started(&sandbox, "work");
    act(&story, Actor::Agent, "echo x > own");
    let log = transcript(&sandbox);
    log.say("Done.");
    let text = sandbox.read(log.path());
    sandbox.write(
        log.path(),
        text.replace(r#""timestamp":"20"#, r#""timestamp":"29"#),
    );
    let hook = Hook::new(&sandbox).with("transcript_path", log.path().to_str().unwrap());
    assert_blocks(&hook.stop(), "uncommitted work: own\n");
}

#[test]
fn a_quiet_stop_after_a_call_starts_one_child() {
    let sandbox = Sandbox::new().with_repo();
    let story = started(&sandbox, "work");
    act(&story, Actor::Agent, "mkdir -p src && touch src/lib.txt");
    let git = sandbox.sh("", "command -v git");
    sandbox.program(
        "git",
        &format!("echo \"$*\" >> $TMP/calls; exec {git} \"$@\""),
    );
    assert_silent(&stop(&story));
    let calls = sandbox.read("calls");
    assert_eq!(calls.lines().count(), 1, "{calls}");
    assert!(calls.contains("status"), "{calls}");
}
