//! A turn that ends in an API error. The first pause before a resume is 10 s.

use super::desk::Desk;
use crate::agents::Agent;
use crate::support::model::Reply;
use crate::support::sandbox::wait_until;

const OVERLOADED: Reply = Reply::Error(529, "overloaded_error", "Overloaded");

for_agents!([claude: Claude, pi: Pi]:
    an_outage_is_resumed_within_the_budget,
    a_spend_cap_and_an_interrupt_are_not,
);

/// The host's own retries are off, so that each error ends a turn.
fn desk(agent: Agent) -> Desk {
    let mut desk = Desk::at_level(agent, "watch");
    desk.sandbox.set("CLAUDE_CODE_MAX_RETRIES", "0");
    let settings = r#"{"retry": {"enabled": false}}"#;
    desk.sandbox.write("home/.pi/agent/settings.json", settings);
    desk
}

fn an_outage_is_resumed_within_the_budget(agent: Agent) {
    let mut desk = desk(agent);
    desk.sandbox.set("MAESTRO_MAX_CONTINUATIONS", "1");
    let seat = desk.open();
    let answer = seat.script([OVERLOADED]);
    seat.terminal.submit("do it");
    seat.wait_for_line("Maestro: resuming in 10 s, unless you send a prompt first.");
    seat.wait_for_rest(&answer);
    assert_eq!(
        desk.logged("wake"),
        ["resuming after the API error (1 of 1)."]
    );

    desk.model.extend([OVERLOADED, OVERLOADED]);
    seat.terminal.submit("do the next");
    seat.wait_for_line("Maestro: not resuming, since the task has used up its continuations");
    desk.wait_for_waiters(0);
    assert_eq!(desk.model.turns().len(), 4);
}

fn a_spend_cap_and_an_interrupt_are_not(agent: Agent) {
    let desk = desk(agent);
    let seat = desk.open();
    let cap = "You have reached your monthly spend cap";
    desk.model
        .extend([Reply::Error(429, "rate_limit_error", cap)]);
    seat.terminal.submit("do it");
    seat.wait_for_line(cap);

    desk.model
        .extend([desk.shell("touch $TMP/begun; sleep 600")]);
    seat.terminal.submit("do something slow");
    wait_until("the command", || desk.sandbox.path("begun").exists());
    seat.terminal.press("Escape");
    seat.wait_for_line(if agent == Agent::Pi {
        "aborted"
    } else {
        "Interrupted"
    });

    // Either would have been announced at once.
    seat.task("are you there", []);
    assert_eq!(
        (desk.logged("notice"), desk.logged("wake")),
        (vec![], vec![])
    );
}
