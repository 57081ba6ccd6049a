//! What each level sends an agent back for, task by task.

use super::desk::{Desk, PUSH_A_BUG};
use crate::agents::Agent;
use crate::support::hook::outcomes;
use crate::support::model::Reply;

for_agents!([claude: Claude, codex: Codex, pi: Pi]:
    a_marker_ships_one_task_and_the_draft_before_it,
    at_ship_ten_tasks_all_finish,
    at_ship_only_the_agents_own_unrefused_work_is_asked_for,
);

fn a_marker_ships_one_task_and_the_draft_before_it(agent: Agent) {
    let desk = Desk::new(agent);
    let seat = desk.open();
    seat.task("draft it", [desk.shell("echo x > draft")]);
    assert_eq!(outcomes(&desk.sandbox), [""; 0]);
    assert!(!seat.shows("Maestro"));

    // This model ignores what it is told with the prompt, so that the stops are tested too.
    seat.task(
        "fix the pager +ship",
        [
            desk.shell("echo x > pager"),
            Reply::text("Fixed."),
            desk.shell("git add draft pager && git commit -qm pager"),
            Reply::text("Committed."),
            desk.shell("git push -qu origin topic"),
        ],
    );
    let briefing = &desk.model.heard()[2];
    for words in ["ended this prompt with +ship", "uncommitted work: draft"] {
        assert!(briefing.contains(words), "{briefing}");
    }
    let blocks = desk.blocks();
    assert!(
        blocks[0].contains("uncommitted work: draft, pager"),
        "{blocks:#?}"
    );
    assert!(
        blocks[1].contains("1 commit on topic is not pushed"),
        "{blocks:#?}"
    );
    seat.wait_for_line("Maestro: CI passed on topic.");
    let pushed = desk
        .sandbox
        .sh("origin.git", "git diff --name-only main topic");
    assert_eq!(pushed, "draft\npager");
    let outcomes = outcomes(&desk.sandbox);
    assert_eq!(outcomes, ["work_remains", "work_remains", "done"]);
    assert!(!seat.shows("hook problem") && !seat.shows("reported a problem"));

    seat.task("draft another", [desk.shell("echo x > another")]);
    assert_eq!(desk.blocks().len(), 2);
    assert!(!seat.shows("not committed"));
}

fn at_ship_ten_tasks_all_finish(agent: Agent) {
    let desk = Desk::at_level(agent, "ship");
    let seat = desk.open();
    for number in 1..=10 {
        seat.task(
            &format!("do task number {number} now"),
            [
                desk.shell(&format!("echo {number} >> README")),
                Reply::text("Edited."),
                desk.shell("git commit -qam work && git push -qu origin topic"),
            ],
        );
    }
    let blocks = desk.blocks();
    assert_eq!(blocks.len(), 10);
    assert!(blocks.iter().all(|block| block.contains("check 1 of 5")));
    assert_eq!(outcomes(&desk.sandbox), ["work_remains", "done"].repeat(10));
    let pushed = desk
        .sandbox
        .sh("origin.git", "git rev-list --count main..topic");
    assert_eq!(pushed, "10");
}

fn at_ship_only_the_agents_own_unrefused_work_is_asked_for(agent: Agent) {
    let desk = Desk::at_level(agent, "ship");
    let seat = desk.open();
    seat.task("what does the README say", [desk.shell("cat README")]);
    desk.sandbox.sh("work", "echo mine >> src/lib.txt");
    seat.task("and the library", [desk.shell("cat src/lib.txt")]);
    seat.task(
        "ship a change",
        [desk.shell("echo x >> README && git commit -qm x README && git push -qu origin topic")],
    );
    assert_eq!(desk.blocks(), [""; 0]);

    seat.task(
        "draft one, but don't commit yet",
        [desk.shell("echo x > one"), Reply::text("Drafted.")],
    );
    assert_eq!(desk.blocks().len(), 1);
    seat.wait_for_line("Drafts are left alone until it commits");
    seat.task("draft two", [desk.shell("echo x > two")]);
    seat.task("draft three", [desk.shell("echo x > three")]);
    assert_eq!(desk.blocks().len(), 1);
    seat.wait_for_line("Maestro: not committed: one, three, two.");

    seat.task(
        "now commit them",
        [
            desk.shell("git add one two three && git commit -qm drafts"),
            Reply::text("Committed."),
            desk.shell("git push -q"),
        ],
    );
    assert!(desk.blocks()[1].contains("is not pushed"));
    assert_eq!(desk.sandbox.sh("work", "git status -s"), "M src/lib.txt");
}

#[test]
fn codex_is_not_woken_and_its_person_hears_of_ci_at_the_next_stop() {
    let desk = Desk::at_level(Agent::Codex, "watch");
    desk.set_ci(&["IN_PROGRESS"]);
    let seat = desk.open();
    seat.task("push it", [desk.shell(PUSH_A_BUG)]);
    seat.wait_for_line(
        "waiting for CI on topic (test-suite). You will hear of it at a later stop.",
    );
    assert!(desk.waiters().is_empty());

    desk.set_ci(&["FAILURE"]);
    seat.task("what does the README say", [desk.shell("cat README")]);
    seat.wait_for_line("Maestro: on topic, CI is failing: test-suite");
    assert_eq!(desk.blocks(), [""; 0]);
}
