//! The terminals that have tasks and markers, and that nothing wakes.

use super::desk::{Desk, PUSH_A_BUG};
use crate::agents::Agent;
use crate::loops::restless;
use crate::support::hook::{log, outcomes};
use crate::support::model::Reply;
use crate::support::sandbox::wait_until;

for_agents!([gemini: Gemini, copilot: Copilot, qwen: Qwen, opencode: OpenCode]:
    is_left_alone_but_for_a_task_with_a_marker,
    a_block_begins_no_task,
);
for_agents!([gemini: Gemini, copilot: Copilot, qwen: Qwen, opencode: OpenCode, claude: Claude]:
    a_quoted_name_brings_no_file_along,
);

fn is_left_alone_but_for_a_task_with_a_marker(agent: Agent) {
    let desk = Desk::new(agent);
    let seat = desk.open();
    seat.task("draft something", [desk.shell("echo draft >> README")]);
    assert_eq!((desk.blocks().len(), log(&desk.sandbox).len()), (0, 0));

    seat.task(
        "now finish it +ship",
        [
            desk.shell("echo more >> README"),
            Reply::text("Edited."),
            desk.shell(PUSH_A_BUG),
        ],
    );
    let heard = desk.model.heard();
    assert!(
        heard[2].contains("Left so far") || heard[2].contains("push"),
        "{}",
        heard[2]
    );
    assert!(
        heard[4].contains("1 of 5") && heard[4].contains("README"),
        "{}",
        heard[4]
    );
    assert_eq!(
        outcomes(&desk.sandbox),
        ["work_remains", "done"],
        "{:#?}",
        log(&desk.sandbox)
    );

    seat.task("draft again", [desk.shell("echo draft >> README")]);
    assert_eq!(desk.blocks().len(), 1);
}

fn a_block_begins_no_task(agent: Agent) {
    let desk = Desk::at_level(agent, "ship");
    let seat = desk.open();
    desk.model.extend(restless(agent, ""));
    seat.terminal.submit("keep editing");
    wait_until("the gate gives up", || {
        outcomes(&desk.sandbox).contains(&"gave_up".to_owned())
    });
    seat.wait_for_line("5 continuations");
    assert_eq!((desk.blocks().len(), desk.model.turns().len()), (5, 12));
}

fn a_quoted_name_brings_no_file_along(agent: Agent) {
    let desk = Desk::new(agent);
    desk.sandbox.write("work/private.txt", "for nobody's eyes");
    let seat = desk.open();
    let edit = desk.shell("touch 'see @private.txt now'");
    seat.task("add a file +ship", [edit, Reply::text("Added.")]);
    assert!(desk.blocks()[0].contains("@private.txt now"));
    let last = desk.model.turns().pop().unwrap().to_string();
    assert!(!last.contains("for nobody's eyes"));
}

#[test]
fn geminis_failed_request_is_no_stop() {
    let desk = Desk::new(Agent::Gemini);
    let seat = desk.open();
    let failure = Reply::Error(400, "invalid_request_error", "It went wrong");
    desk.model
        .extend([desk.shell("echo half >> README"), failure]);
    seat.terminal.submit("edit it +ship");
    seat.wait_for_line("It went wrong");
    seat.task("never mind", []);
    assert_eq!(outcomes(&desk.sandbox), [""; 0]);
}
