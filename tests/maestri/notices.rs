//! The notifier and `/maestri-operator`, spoken to as the Pi extension does.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::maestri::{FINISHED, finished_receipt, running_receipt};
use crate::support::sandbox::{Sandbox, run_with_input, wait_until};
use crate::terminal::terminal;

struct Session {
    notifier: Child,
    offers: Lines<BufReader<ChildStdout>>,
}

impl Session {
    fn start(terminal: &Sandbox) -> Self {
        let mut command = terminal.mpo(&["pi", "notices"]);
        let mut notifier = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let offers = BufReader::new(notifier.stdout.take().unwrap()).lines();
        Self { notifier, offers }
    }

    fn offer(&mut self) -> Value {
        serde_json::from_str(&self.offers.next().unwrap().unwrap()).unwrap()
    }

    fn answer(&mut self, state: &str) {
        writeln!(self.notifier.stdin.as_mut().unwrap(), "{state}").unwrap();
    }

    /// Says that Pi is idle, and returns the id in the notice that follows, unanswered.
    fn notice(&mut self) -> Value {
        assert_eq!(self.offer(), json!({}));
        self.answer("idle");
        self.offer()["message"]["details"]["request_id"].take()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.notifier.kill().unwrap();
        self.notifier.wait().unwrap();
    }
}

/// All that an idle session is told at its start.
fn told(terminal: &Sandbox) -> Vec<Value> {
    let ran = run_with_input(
        &mut terminal.mpo(&["pi", "notices", "--once"]),
        "idle\n".repeat(9),
    );
    assert_eq!((ran.code, &*ran.stderr), (Some(0), ""));
    let offers = ran.stdout.lines().filter(|line| *line != "{}");
    offers
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn each_session_hears_of_a_result_until_it_is_read() {
    let terminal = terminal();
    let receipt = finished_receipt();
    terminal.plant_receipt(&receipt);
    for attempts in [1, 2] {
        let [offer] = &told(&terminal)[..] else {
            panic!("not one notice")
        };
        assert_eq!(offer["message"]["customType"], "mpo.ask-terminal");
        let notice: Value =
            serde_json::from_str(offer["message"]["content"].as_str().unwrap()).unwrap();
        assert_eq!(notice["schema"], "mpo.ask-terminal-followup.v1");
        assert_eq!(notice["digest"], receipt["notification"]["digest"]);
        assert_eq!(
            terminal.receipt(FINISHED)["notification"]["attempts"],
            attempts
        );
    }
    terminal.request("result", FINISHED);
    assert!(told(&terminal).is_empty());
}

#[test]
fn a_notice_waits_for_the_agent_to_be_idle() {
    let terminal = terminal();
    terminal.plant_receipt(&finished_receipt());
    let notification = || terminal.receipt(FINISHED)["notification"].take();
    let mut session = Session::start(&terminal);
    assert_eq!(session.offer(), json!({}));
    session.answer("busy");
    assert_eq!(session.notice(), FINISHED);
    session.answer("busy");
    wait_until("it is given back", || notification()["state"] == "pending");
    assert_eq!(session.notice(), FINISHED);
    session.answer("idle");
    wait_until("it is sent", || notification()["state"] == "sent");
    assert_eq!(notification()["attempts"], 2);

    drop(session.notifier.stdin.take());
    assert!(session.offers.next().is_none());
}

#[test]
fn a_claim_lasts_as_long_as_its_claimant() {
    let terminal = terminal();
    terminal.plant_receipt(&finished_receipt());
    let mut first = Session::start(&terminal);
    assert_eq!(first.notice(), FINISHED);
    assert!(told(&terminal).is_empty());
    let mut second = Session::start(&terminal);
    assert_eq!(
        terminal.receipt(FINISHED)["notification"]["state"],
        "dispatching"
    );
    drop(first);
    assert_eq!(second.notice(), FINISHED);
}

#[test]
fn a_headless_run_leaves_the_notice_to_the_busy_session_that_started_it() {
    let terminal = terminal();
    let mut session = Session::start(&terminal);
    let id = terminal.send("k");
    // The second offer comes from a scan that began after the send.
    for _ in 0..2 {
        assert_eq!(session.offer(), json!({}));
        session.answer("busy");
    }
    assert_eq!(told(&terminal), [Value::Null; 0]);
    assert_eq!(session.notice(), id);
    drop(session);
    assert_eq!(told(&terminal).len(), 1);
}

#[test]
fn a_dead_runner_is_noticed_and_a_corrupt_receipt_is_reported_once() {
    let terminal = terminal();
    terminal.plant("0b6d1c52-93ae-4f07-8c11-5e2a7d90c3f8.json", "{");
    let mut session = Session::start(&terminal);
    assert!(
        session.offer()["warning"]
            .as_str()
            .unwrap()
            .contains("not a valid receipt")
    );
    session.answer("idle");
    terminal.plant_receipt(&running_receipt(FINISHED));
    assert_eq!(session.notice(), FINISHED);
    assert_eq!(
        terminal.receipt(FINISHED)["terminal"]["reason"],
        "runner-exited-without-result"
    );
}

#[test]
fn a_task_may_be_given_twice_and_the_bare_briefing_once() {
    let terminal = terminal();
    let operate = |task: &str, earlier: &Value| -> Value {
        let input =
            json!({"task": task, "earlier": [null, earlier["message"]["details"]["digest"]]});
        let ran = run_with_input(&mut terminal.mpo(&["pi", "operator"]), input.to_string());
        serde_json::from_str(&ran.stdout).unwrap()
    };
    let first = operate(" Ship it. ", &Value::Null);
    assert!(
        first["message"]["content"]
            .as_str()
            .unwrap()
            .ends_with("Task:\nShip it.")
    );
    assert_eq!(first["options"]["triggerTurn"], true);
    assert_eq!(operate("Ship it.", &first), first);
    let bare = operate("", &first);
    assert_eq!(bare["options"], json!({"deliverAs": "nextTurn"}));
    assert!(operate("", &bare)["warning"].is_string());
}
