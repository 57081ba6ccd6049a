//! Plays each situation in the TOML files here with real git, and checks the hook's verdict.
//!
//! A situation starts in `$TMP/work`, a clone of `$ORIGIN` on `main` that holds README and
//! src/lib.txt. Scripts run in bash, and must succeed. Directories are given below `$TMP`.
//!
//! | Key | Meaning |
//! |---|---|
//! | `before` | a script for what the person does before the session |
//! | `during` | a script for what happens in a session that has no transcript |
//! | `steps` | in its place, a story, which gives the session a transcript |
//! | `cwd`, `moved_to` | where the session starts, and where it is when it stops |
//! | `started = false` | the gate sees no SessionStart |
//! | `attended = true` | the session is in a terminal, with `MAESTRO_ENFORCE=1` |
//! | `env` | variables for every program |
//! | `verdict` | `allow` or `block` |
//! | `outcome` | the logged outcome of an allowed stop, if it is not `done` |
//! | `names`, `omits` | text that the reason holds, and text that it does not |
//! | `notes` | text that the logged notes hold |
//! | `done` | whether `maestro check --session s1` says `done` |
//! | `obey = true` | the agent runs each advised command and stops again, until it is allowed to. Each must succeed and force nothing, and the end must be `done`, or else `outcome` |
//! | `after` | a script that checks the end |
//! | `audit = true` | in place of `verdict` and the keys below it, but for `outcome`: each stop is obeyed, and judged by the story's marks, as `docs/maintainers/testing.md` describes. Its steps may fail, and an earlier stop is `{ stop = "obey" }` |
//!
//! The agent of a story is the session `s1`. Its neighbour, `s2`, is a second gated session that
//! starts with it in the same directory.
//!
//! | Step | Meaning |
//! |---|---|
//! | `{ agent = "script" }` | a Bash call |
//! | `{ subagent = "script" }` | an Agent call, and a Bash call in the sub-agent's transcript |
//! | `{ neighbour = "script" }` | a Bash call of the neighbour |
//! | `{ both = "script" }` | the same, inside a call of the agent that names nothing |
//! | `{ person = "script" }` | a script that runs in no call of its own |
//! | `{ edit = "path", line = "text" }` | an Edit call that adds a line, or a Write call for a new file |
//! | `{ stop = "allow" }`, `"block"` | an earlier stop, which takes `outcome`, `names`, `omits` and `notes` |
//! | `{ start = "resume" }` | another SessionStart, with that source |
//!
//! | Key of a step | Meaning |
//! |---|---|
//! | `by = "neighbour"`, `"subagent"` | who edits, stops or starts, if not the agent |
//! | `dir` | where the step happens, if not in `cwd` |
//! | `unnamed = true` | the call runs a script file, so the transcript names no path |
//! | `seconds = 6` | the call really lasts that long |
//! | `background = true` | the call returns first. Then the script runs, and a notice says that it ended |
//! | `meanwhile = [steps]` | steps that happen after the script, and before the call or background command ends |

mod audit;
mod situation;
#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

use libtest_mimic::{Arguments, Trial};
use situation::Situation;
use support::sandbox::{Sandbox, run};

fn main() -> std::process::ExitCode {
    let has_reftable = {
        let sandbox = Sandbox::new();
        run(sandbox
            .command("git")
            .args(["init", "--ref-format=reftable", "probe"]))
        .code
            == Some(0)
    };
    let trials = load().into_iter().map(|(name, situation)| {
        let is_skipped = situation.before.contains("reftable") && !has_reftable;
        let title = name.clone();
        let test = move || {
            let _running = announce_if_slow(title);
            situation.play();
            Ok(())
        };
        Trial::test(name, test).with_ignored_flag(is_skipped)
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

/// Names a situation that may have hung, as the standard harness does for a test. Dropping the
/// result says that the situation has ended.
fn announce_if_slow(name: String) -> Sender<()> {
    let (running, ended) = channel();
    std::thread::spawn(move || {
        if ended.recv_timeout(Duration::from_mins(1)) == Err(RecvTimeoutError::Timeout) {
            eprintln!("test {name} has been running for over 60 seconds");
        }
    });
    running
}

fn load() -> BTreeMap<String, Situation> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/situations");
    let mut situations = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "toml") {
            continue;
        }
        let text = fs::read_to_string(&path).unwrap();
        let found: BTreeMap<String, Situation> = toml_edit::de::from_str(&text)
            .unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        for (name, situation) in found {
            assert!(!situations.contains_key(&name), "{name} is there twice");
            situations.insert(name, situation);
        }
    }
    situations
}
