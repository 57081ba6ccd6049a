//! The executables for Linux on Arm, under qemu. `arm.sh` builds them.

#[path = "../support/mod.rs"]
mod support;

use std::path::Path;

use support::build::EXECUTABLES;
use support::github::GitHub;
use support::github::nodes::job;
use support::hook::Hook;
use support::sandbox::Sandbox;

/// A repository, and a script on `PATH` for each executable that runs it under qemu.
fn on_arm() -> Sandbox {
    let dir = std::env::var("ARM_EXECUTABLES").expect("run tests/platforms/arm.sh");
    let sandbox = Sandbox::new().with_repo();
    for name in EXECUTABLES {
        let path = Path::new(&dir).join(name);
        let path = shlex::try_quote(path.to_str().unwrap()).unwrap();
        sandbox.program(name, &format!("exec qemu-aarch64 {path} \"$@\""));
    }
    sandbox
}

fn hook(sandbox: &Sandbox) -> Hook<'_> {
    Hook::new(sandbox).program(&sandbox.path("bin/stop-validator"))
}

/// qemu is given no folder of Arm libraries, so only a static executable can start.
#[test]
fn each_executable_runs() {
    let sandbox = on_arm();
    for name in EXECUTABLES {
        let version = sandbox.sh("", &format!("{name} --version"));
        assert_eq!(version, format!("{name} {}", env!("CARGO_PKG_VERSION")));
    }
}

#[test]
fn the_gate_asks_for_a_commit_a_push_and_green_ci() {
    let mut sandbox = on_arm();
    let github = GitHub::attach(&mut sandbox);
    sandbox.sh("work", "git switch -qc topic; echo mine >theirs.txt");
    let hook = hook(&sandbox);
    hook.start();
    let assert_blocks = |reason: &str| {
        let ran = hook.stop();
        assert!(
            ran.code == Some(2) && ran.stderr.contains(reason),
            "{ran:#?}"
        );
    };

    sandbox.write("work/notes.txt", "a");
    assert_blocks("uncommitted work: notes.txt\n");
    sandbox.sh("work", "git add notes.txt; git commit -qm notes");
    assert_blocks("git push -u origin topic");
    sandbox.sh("work", "git push -qu origin topic");
    github.report("HEAD", job("unit tests", "FAILURE"));
    assert_blocks("CI is failing: unit tests");

    sandbox.sh(
        "work",
        "echo b >>notes.txt; git commit -qam fix; git push -q",
    );
    github.report("HEAD", job("unit tests", "SUCCESS"));
    assert_eq!(hook.stop().code, Some(0));
    let last = sandbox.sh("work", "maestro log --json -n 1");
    assert!(last.contains(r#""outcome":"done""#), "{last}");
}

#[test]
fn the_installer_wires_an_agent_and_takes_itself_out() {
    let sandbox = on_arm();
    let settings = sandbox.write("home/.claude/settings.json", "{}\n");
    sandbox.sh("", "maestro-install --host claude");
    assert!(
        sandbox
            .read(&settings)
            .contains("/stop-validator --host claude")
    );
    sandbox.sh("", "maestro-install --uninstall");
    assert_eq!(sandbox.read(&settings), "{}\n");
}
