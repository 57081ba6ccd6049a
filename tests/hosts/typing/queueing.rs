//! Prompts that are typed while the agent works, and turns that are interrupted.

use super::desk::{Desk, Seat};
use crate::agents::Agent;
use crate::support::model::Reply;
use crate::support::sandbox::wait_until;

const COMMIT: &str = "git add . && git commit -qm work";

for_agents!([claude: Claude, pi: Pi]:
    a_marker_that_steers_counts,
    a_marker_that_is_taken_back_does_not,
    steering_keeps_the_marker,
);

/// Types `prompt`, and returns while the agent writes `draft` in a command that lasts until `finish`.
fn begin(desk: &Desk, seat: &Seat, prompt: &str) {
    let script = "echo x > draft; until [ -e $TMP/go ]; do sleep 0.1; done";
    desk.model.extend([desk.shell(script)]);
    seat.terminal.submit(prompt);
    wait_until("the draft", || desk.sandbox.path("work/draft").exists());
}

fn finish(desk: &Desk, seat: &Seat, replies: impl IntoIterator<Item = Reply>) {
    let answer = seat.script(replies);
    // The host has yet to queue what was typed.
    std::thread::sleep(std::time::Duration::from_secs(1));
    desk.sandbox.write("go", "");
    seat.wait_for_rest(&answer);
}

fn is_sent_back_once(agent: Agent, prompt: &str, steering: &str) {
    let desk = Desk::new(agent);
    let seat = desk.open();
    begin(&desk, &seat, prompt);
    seat.terminal.submit(steering);
    let replies = [
        desk.shell("true"),
        Reply::text("Drafted."),
        desk.shell(COMMIT),
    ];
    finish(&desk, &seat, replies);
    let heard = desk.model.heard();
    assert_eq!((desk.blocks().len(), heard.len()), (1, 5), "{heard:#?}");
    assert!(heard[1].contains(steering), "{heard:#?}");
    assert!(
        heard[..3]
            .concat()
            .contains("ended this prompt with +commit"),
        "{heard:#?}"
    );
}

fn a_marker_that_steers_counts(agent: Agent) {
    is_sent_back_once(agent, "draft it", "and then +commit");
}

fn steering_keeps_the_marker(agent: Agent) {
    is_sent_back_once(agent, "draft it +commit", "mind the tabs");
}

fn a_marker_that_is_taken_back_does_not(agent: Agent) {
    let desk = Desk::new(agent);
    let seat = desk.open();
    begin(&desk, &seat, "draft it");
    seat.terminal.submit("and then +ship");
    let (queue, recall) = match agent {
        Agent::Pi => ("Steering:", "M-Up"),
        _ => ("to edit queued messages", "Up"),
    };
    seat.wait_for_line(queue);
    seat.terminal.press(recall);
    wait_until("an empty queue", || !seat.shows(queue));
    seat.terminal.press("C-u");
    finish(&desk, &seat, []);
    seat.task("thank you", []);
    assert!(!desk.model.heard().concat().contains("+ship"));
    assert_eq!(desk.blocks(), [""; 0]);
}

#[test]
fn pis_follow_up_is_a_task_of_its_own() {
    let desk = Desk::new(Agent::Pi);
    let seat = desk.open();
    begin(&desk, &seat, "draft it +commit");
    seat.terminal
        .submit_with("afterwards try something", "M-Enter");
    seat.wait_for_line("Follow-up:");
    let replies = [
        Reply::text("Drafted."),
        desk.shell(COMMIT),
        desk.shell("echo x > experiment"),
    ];
    finish(&desk, &seat, replies);
    // Pi delivers the follow-up together with the first task's block.
    let heard = desk.model.heard();
    assert!(heard[2].contains("uncommitted work: draft"), "{heard:#?}");
    assert_eq!((desk.blocks().len(), heard.len()), (1, 5), "{heard:#?}");
}

#[test]
fn a_look_at_what_claude_had_done_when_interrupted_ships_nothing() {
    let desk = Desk::new(Agent::Claude);
    let seat = desk.open();
    begin(&desk, &seat, "draft it +ship");
    seat.terminal.press("Escape");
    seat.wait_for_line("Interrupted");
    let answer = seat.script([]);
    seat.terminal.press("!");
    seat.terminal.press("true");
    seat.wait_for_line("! true");
    seat.terminal.press("Enter");
    seat.wait_for_rest(&answer);
    assert_eq!(desk.blocks(), [""; 0]);
}
