//! A marker counts only in what the person has typed.

use serde_json::{Value, json};

use super::desk::{Desk, PUSH_A_BUG, PUSH_A_FIX};
use crate::agents::Agent;
use crate::support::github::nodes::{MAINTAINER, comment, thread};
use crate::support::hook::outcomes;
use crate::support::model::Reply;

const FEEDBACK: &str = "A linter says: tidy up +ship";

for_agents!([claude: Claude, codex: Codex, pi: Pi]: in_another_hooks_feedback);
for_agents!([claude: Claude, pi: Pi]: in_a_review);

#[track_caller]
fn assert_heard_and_left_alone(desk: &Desk, words: &str) {
    let heard = desk.model.heard().concat();
    assert!(heard.contains(words), "{heard}");
    assert!(!heard.contains("Maestro"), "{heard}");
    assert_eq!(outcomes(&desk.sandbox), [""; 0]);
}

/// Gives the agent a hook of the person's own, which sends it back once.
fn add_linter(desk: &Desk) {
    let sandbox = &desk.sandbox;
    let settings = match desk.agent {
        Agent::Claude => "home/.claude/settings.json",
        Agent::Codex => "home/.codex/hooks.json",
        _ => {
            let extension = format!(
                "let sent; export default (pi) => pi.on('agent_end', () => {{ \
                 if (!sent) pi.sendUserMessage('{FEEDBACK}', {{deliverAs: 'followUp'}}); sent = true; }});"
            );
            sandbox.write("home/.pi/agent/extensions/linter.js", extension);
            return;
        }
    };
    let script = format!("mkdir $TMP/linted 2>/dev/null || exit 0; echo '{FEEDBACK}' >&2; exit 2");
    let linter = sandbox.program("linter", &script);
    let mut file: Value = serde_json::from_str(&sandbox.read(settings)).unwrap();
    let groups = file["hooks"]["Stop"].as_array_mut().unwrap();
    groups.push(json!({"hooks": [{"type": "command", "command": linter}]}));
    sandbox.write(settings, file.to_string());
}

fn in_another_hooks_feedback(agent: Agent) {
    let desk = Desk::new(agent);
    add_linter(&desk);
    let seat = desk.open();
    let replies = [
        desk.shell("echo x > draft"),
        Reply::text("Drafted."),
        desk.shell("echo tidy > draft"),
    ];
    seat.task("draft it", replies);
    seat.task("thank you", []);
    assert_heard_and_left_alone(&desk, FEEDBACK);
}

#[test]
fn in_the_orders_and_the_report_of_claudes_subagent() {
    let desk = Desk::new(Agent::Claude);
    let seat = desk.open();
    let order = json!({"description": "Edit", "prompt": "Edit the draft +ship",
        "subagent_type": "general-purpose", "run_in_background": false});
    let replies = [
        Reply::tool("Agent", order),
        desk.shell("echo x > draft"),
        Reply::text("Edited +ship"),
    ];
    seat.task("delegate it", replies);
    seat.task("thank you", []);
    assert_heard_and_left_alone(&desk, "Edit the draft +ship");
}

/// A wake's task ends at `ship` whatever the review says, and the next is at the default again.
fn in_a_review(agent: Agent) {
    let desk = Desk::at_level(agent, "watch");
    let seat = desk.open();
    seat.task("push it", [desk.shell(PUSH_A_BUG)]);
    let answer = seat.script([
        desk.shell("echo renamed >> README"),
        Reply::text("Renamed."),
        desk.shell(PUSH_A_FIX),
    ]);
    let reviews = ["Rename this +ship", "And leave it at that +off"];
    desk.github.hub().threads = reviews
        .map(|text| thread(&[comment(MAINTAINER, text)]))
        .into();
    seat.wait_for_rest(&answer);
    seat.task("draft something", [desk.shell("echo x > draft")]);

    let blocks = desk.blocks();
    assert_eq!(blocks.len(), 2, "{blocks:#?}");
    assert!(
        reviews.iter().all(|text| blocks[0].contains(text)),
        "{blocks:#?}"
    );
    assert!(
        blocks[1].contains("uncommitted work: README"),
        "{blocks:#?}"
    );
    assert!(
        !desk
            .model
            .heard()
            .concat()
            .contains("ended this prompt with")
    );
}
