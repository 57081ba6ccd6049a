//! Copilot CLI runs the hooks in a project's settings for Claude Code.

use crate::agents::Agent::{Claude, Copilot};
use crate::gate::{EDIT, go, install, prepare};
use crate::support::hook::{log, outcomes};
use crate::support::model::Reply;
use crate::support::sandbox::{Sandbox, run};
use crate::unfinished::step;

fn wire_the_project(sandbox: &Sandbox) {
    install(Claude, sandbox);
    sandbox.sh("work", "mkdir .claude; mv ~/.claude/settings.json .claude");
}

fn plays_with_a_sub_agent(has_own_hooks: bool) {
    let (mut sandbox, model) = prepare(Copilot, |_| {
        let mut script = Vec::from(Copilot.delegate(EDIT));
        script.extend([Reply::text("It has helped."), step(Copilot, "README")]);
        script
    });
    wire_the_project(&sandbox);
    if !has_own_hooks {
        let mut installer = sandbox.command(env!("CARGO_BIN_EXE_maestro-install"));
        assert_eq!(
            run(installer.args(["--uninstall", "--host", "copilot"])).code,
            Some(0)
        );
    }
    sandbox.set("CI", "true");
    go(Copilot, &sandbox);
    let heard = model.heard();
    assert!(
        heard.len() == 6 && heard[4].contains("1 of 5"),
        "{heard:#?}"
    );
    assert_eq!(outcomes(&sandbox), ["work_remains", "done"]);
    let hosts: Vec<_> = log(&sandbox)
        .iter()
        .map(|entry| entry["host"].clone())
        .collect();
    assert_eq!(hosts, ["copilot"; 3]);
}

#[test]
fn beside_its_own_hooks_each_stop_is_judged_once() {
    plays_with_a_sub_agent(true);
}

#[test]
fn without_its_own_hooks_it_is_judged_as_copilot() {
    plays_with_a_sub_agent(false);
}
