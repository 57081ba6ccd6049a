//! Nothing of a run outlives it.

use std::os::unix::process::CommandExt;
use std::process::Stdio;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::{Bench, assert_says};
use crate::agents::{Agent, installed};
use crate::support::model::Reply;
use crate::support::process::living;
use crate::support::sandbox::{Ran, wait_until};

fn assert_nothing_runs(bench: &Bench) {
    let is_inside = |dir: std::path::PathBuf| dir.starts_with(bench.sandbox.root());
    let left = living()
        .into_iter()
        .filter(|process| process.cwd().is_some_and(is_inside));
    let left: Vec<String> = left
        .map(|process| String::from_utf8_lossy(&process.command_line()).into_owned())
        .collect();
    assert_eq!(left, [""; 0]);
}

/// Each task makes its branch, and has to be sent back to commit and push.
fn three_tasks(agent: Agent) -> Vec<Reply> {
    let task = |name| {
        [
            agent.shell(&format!("git switch -qc {name} main; echo x > {name}.txt")),
            Reply::text("Written."),
            agent.shell(&format!(
                "sleep 1; git add {name}.txt; git commit -qm {name} -- {name}.txt; git push -qu origin HEAD"
            )),
            Reply::text("Pushed."),
        ]
    };
    ["a", "b", "c"].into_iter().flat_map(task).collect()
}

fn assert_three_branches(bench: &Bench) {
    for name in ["a", "b", "c"] {
        let diff = format!("git diff --name-only main {name}");
        assert_eq!(bench.sandbox.sh("origin.git", &diff), format!("{name}.txt"));
    }
    assert_eq!(bench.requests(), 12);
    assert_nothing_runs(bench);
}

fn three_tasks_in_a_loop_land_on_their_own_branches(agent: Agent) {
    let bench = Bench::installed(agent, three_tasks(agent));
    for name in ["a", "b", "c"] {
        bench.exits(0, &[&format!("Write {name}")]);
    }
    assert_three_branches(&bench);
}

fn ctrl_c_leaves_no_process(agent: Agent) {
    let script = vec![agent.shell("sleep 600 >/dev/null 2>&1 & touch $HOME/busy; sleep 600")];
    let bench = Bench::installed(agent, script);
    let mut command = bench.command(&[], &["Fix the pager"]);
    let child = command
        .process_group(0)
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until("the command runs", || {
        bench.sandbox.path("home/busy").exists()
    });
    killpg(Pid::from_raw(child.id().cast_signed()), Signal::SIGINT).unwrap();
    let ran = Ran::from(child.wait_with_output().unwrap());
    assert_eq!(ran.code, Some(5));
    assert_says(&ran, "interrupted: SIGINT");
    assert_nothing_runs(&bench);
}

for_agents!([claude: Claude, codex: Codex, droid: Droid, pi: Pi]:
    three_tasks_in_a_loop_land_on_their_own_branches,
    ctrl_c_leaves_no_process,
);

#[test]
fn the_continuations_of_a_codex_inside_a_script_are_waited_for() {
    let bench = Bench::installed(Agent::Codex, three_tasks(Agent::Codex));
    let script = format!(
        "{} exec -s danger-full-access \"$@\"",
        installed("codex").display()
    );
    bench.sandbox.program("task", &script);
    for name in ["a", "b", "c"] {
        bench.expect(
            0,
            bench.maestro(&[]).args(["task", &format!("Write {name}")]),
        );
    }
    assert_three_branches(&bench);
}
