//! The host's events in, and its form of answer out.

use crate::contract::Machine;
use crate::support::hook::log;
use crate::support::sandbox::Ran;

#[track_caller]
fn assert_quiet(machine: &Machine, ran: &Ran) {
    assert_eq!(machine.block_reason(ran), None);
    assert_eq!(ran.stderr, "");
}

pub fn a_headless_agent_is_sent_back_until_its_work_is_pushed(machine: &mut Machine) {
    let (contract, sandbox) = (&machine.contract, &machine.sandbox);
    let send = |event| machine.send(event, &contract.headless);
    sandbox.write("work/from-before", "x");
    assert_quiet(machine, &send(&contract.start));

    sandbox.write("work/from-the-agent", "x");
    let reason = machine.block_reason(&send(&contract.stop)).unwrap();
    assert!(reason.contains("from-the-agent"), "{reason}");
    assert!(!reason.contains("from-before"), "{reason}");

    sandbox.sh(
        "work",
        "git switch -qc topic && git add from-the-agent && git commit -qm work",
    );
    let reason = machine.block_reason(&send(&contract.stop)).unwrap();
    assert!(reason.contains("not pushed"), "{reason}");

    sandbox.sh("work", "git push -qu origin topic");
    assert_quiet(machine, &send(&contract.stop));
    assert_quiet(machine, &send(&contract.end));

    let entries = log(sandbox);
    let events: Vec<_> = entries.iter().map(|entry| &entry["event"]).collect();
    assert_eq!(events, ["stop", "stop", "stop", "session_end"]);
    assert_eq!(entries[2]["outcome"], "done");
    for entry in &entries {
        assert_eq!([&entry["host"], &entry["session"]], [machine.host, "s1"]);
    }
}

pub fn an_interactive_session_is_left_alone(machine: &mut Machine) {
    // The host's own sign outweighs this one.
    machine.sandbox.set("CI", "true");
    let contract = &machine.contract;
    let send = |event| machine.send(event, &contract.interactive);
    assert_quiet(machine, &send(&contract.start));
    machine.sandbox.write("work/draft", "x");
    assert_quiet(machine, &send(&contract.stop));
}

pub fn other_events_are_ignored(machine: &mut Machine) {
    let contract = &machine.contract;
    let send = |event| machine.send(event, &contract.headless);
    send(&contract.start);
    machine.sandbox.write("work/new", "x");
    assert!(!contract.other_events.is_empty());
    for event in &contract.other_events {
        assert_quiet(machine, &send(event));
    }
    assert!(machine.block_reason(&send(&contract.stop)).is_some());
}

pub fn bad_input_never_blocks(machine: &mut Machine) {
    machine.sandbox.write("work/new", "x");
    for (input, cause) in [
        ("", "stdin is empty"),
        ("[]", "does not hold a JSON object"),
        (r#"{"cwd": "#, "is not a hook event"),
    ] {
        let ran = machine.send_text(input, &machine.contract.headless);
        assert_eq!(machine.block_reason(&ran), None);
        assert!([ran.stdout, ran.stderr].concat().contains(cause), "{input}");
    }
}
