//! The host's events in, and its form of answer out.

use crate::contract::{Machine, Payload};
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

pub fn a_task_that_never_ends_is_sent_back_five_times(machine: &mut Machine) {
    let (contract, sandbox) = (&machine.contract, &machine.sandbox);
    let mut all_signs = vec![&contract.headless];
    all_signs.extend(contract.prompt.as_ref().map(|_| &contract.interactive));
    for (session, signs) in ["s1", "s2"].into_iter().zip(all_signs) {
        let send = |event: &Payload, prompt: &str| {
            let mut event = event.clone();
            event.insert("session_id".into(), session.into());
            event.insert("prompt".into(), prompt.into());
            machine.send(&event, signs)
        };
        send(&contract.start, "");
        if let Some(prompt) = &contract.prompt {
            send(prompt, "go on for ever +ship");
        }
        let blocks = (0..10).map_while(|turn| {
            sandbox.write(format!("work/{session}-{turn}"), "x");
            // In a terminal a block may have a calmer form than the contract's.
            let answer = send(&contract.stop, "").stdout;
            let reason = answer[answer.find("Maestro (automatic")?..].to_owned();
            if contract.announces_blocks {
                send(
                    contract.prompt.as_ref()?,
                    &format!("Another hook says this.\n{reason}"),
                );
            }
            Some(reason)
        });
        assert_eq!(blocks.count(), 5, "{session}");
        send(&contract.end, "");
    }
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
