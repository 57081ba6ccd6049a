//! `maestro status` over a thousand stored sessions, of which ten are open.

#![allow(dead_code)] // The fakes do more than is needed here.

#[path = "../tests/support/github/mod.rs"]
mod github;
#[path = "../tests/support/headless.rs"]
mod headless;
#[path = "../tests/support/hook.rs"]
mod hook;
#[path = "../tests/support/http.rs"]
mod http;
mod support;
#[path = "../tests/support/transcript.rs"]
mod transcript;

use std::collections::BTreeSet;
use std::process::ExitCode;

use github::nodes::job;
use github::{GitHub, REPOSITORY};
use headless::{Headless, open_tasks};
use support::sandbox::{self, Sandbox};
use support::{medians, row};

const SESSIONS: usize = 1000;
const OPEN: usize = 10;

fn main() -> ExitCode {
    let mut sandbox = Sandbox::new().with_repo();
    let github = GitHub::attach(&mut sandbox);
    sandbox.set("MAESTRO_CI_WAIT_SECONDS", "0");
    // Each has a work tree of its own, so that a run of git shows whose it is.
    for number in 0..SESSIONS {
        let name = format!("s{number}");
        sandbox.sh("", &format!("cp -r work {name}"));
        let agent = Headless::start(&sandbox, &name, &name, "Fix the pager");
        if number < OPEN {
            let ship =
                format!("git switch -qc {name}; git commit -qam {name}; git push -qu origin HEAD");
            agent.run(&format!("echo {name} >> README; {ship}"));
            let state = if number % 2 == 0 {
                "IN_PROGRESS"
            } else {
                "FAILURE"
            };
            let head = sandbox.sh(&name, "git rev-parse HEAD");
            github
                .hub()
                .reports_on(REPOSITORY, &head)
                .push(job("test", state));
        }
        agent.say("Done.");
        agent.say("Done.");
        agent.end();
    }

    let git = sandbox.sh("", "command -v git");
    let spy = sandbox.program(
        "git",
        &format!("echo \"$PWD $*\" >> $TMP/git-runs; exec {git} \"$@\""),
    );
    let before = github.requests().len();
    assert_eq!(open_tasks(&sandbox, &[]).len(), OPEN);
    let requests = github.requests().len() - before;
    let runs = sandbox.read("git-runs");
    // The fake forge runs git too, in the remote.
    let is_in = |number: &usize| {
        runs.split_whitespace()
            .any(|word| word.ends_with(&format!("/s{number}")))
    };
    let trees: BTreeSet<usize> = (0..SESSIONS).filter(is_in).collect();
    std::fs::remove_file(spy).unwrap();
    let holds = trees.iter().copied().eq(0..OPEN) && requests <= OPEN;
    println!(
        "maestro status over {SESSIONS} sessions, {OPEN} of them open\n  git ran in {} work trees, and \
         the forge got {requests} requests  target {OPEN} of each: {}",
        trees.len(),
        if holds { "holds" } else { "MISSED" },
    );

    let mut only_open = sandbox.command(env!("CARGO_BIN_EXE_maestro"));
    sandbox.sh(
        "",
        "mkdir -p open/gate/sessions; cp -p home/.maestro/gate/sessions/s?.json open/gate/sessions",
    );
    sandbox.sh("", "cp -r home/.maestro/gate/timelines open/gate");
    only_open
        .arg("status")
        .env("MAESTRO_DATA_DIR", sandbox.path("open"));
    let mut all = sandbox.command(env!("CARGO_BIN_EXE_maestro"));
    all.arg("status");
    let [only_open, all] = medians(
        20,
        [
            &mut || assert!(only_open.output().unwrap().status.success()),
            &mut || assert!(all.output().unwrap().status.success()),
        ],
    );
    println!("{}", row("the open sessions alone", only_open, only_open));
    println!("{}", row("all of them", all, only_open));
    u8::from(!holds).into()
}
