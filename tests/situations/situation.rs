//! One situation, and how it is played. `main.rs` describes the keys.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::audit::{Audit, Ending, Fault};
use crate::support::advice;
use crate::support::hook::{self, Hook};
use crate::support::sandbox::{Ran, Sandbox, run};
use crate::support::story::{Actor, Step, Story};

/// What the gate must never advise.
const DESTRUCTIVE: [&str; 6] = [
    "force",
    "amend",
    "git reset",
    "git clean",
    "add -A",
    "no-verify",
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Situation {
    pub before: String,
    during: String,
    steps: Vec<Step>,
    cwd: Option<String>,
    moved_to: Option<String>,
    started: Option<bool>,
    attended: bool,
    env: BTreeMap<String, String>,
    verdict: String,
    outcome: Option<String>,
    names: Vec<String>,
    omits: Vec<String>,
    notes: Vec<String>,
    done: Option<bool>,
    obey: bool,
    audit: bool,
    after: String,
}

/// The agent's side of a session, with a transcript or without.
enum Agent<'a> {
    Logged(&'a Story<'a>),
    Unlogged(&'a Hook<'a>),
}

impl Situation {
    pub fn play(&self) {
        let mut sandbox = Sandbox::new().with_repo();
        for (name, value) in &self.env {
            sandbox.set(name, value);
        }
        sandbox.sh("work", &self.before);
        if self.audit {
            let program = Path::new(env!("CARGO_BIN_EXE_stop-validator"));
            let endings = self.audit(sandbox, program);
            let last = endings.unwrap_or_else(|fault| panic!("{fault}")).pop();
            if let Some(expected) = &self.outcome {
                assert_eq!(&last.unwrap().outcome, expected);
            }
            return;
        }
        let hook = self.hook(&sandbox);
        let story = Story::new(&sandbox, &hook, self.first_dir());
        let (agent, ran) = if self.steps.is_empty() {
            if self.started != Some(false) {
                hook.start();
            }
            sandbox.sh(self.first_dir(), &self.during);
            (Agent::Unlogged(&hook), hook.in_dir(self.last_dir()).stop())
        } else {
            self.tell(&sandbox, &story);
            let ran = story.stop(Actor::Agent, Some(self.last_dir()));
            (Agent::Logged(&story), ran)
        };

        let expected = Step {
            stop: Some(self.verdict.clone()),
            outcome: self.outcome.clone(),
            names: self.names.clone(),
            omits: self.omits.clone(),
            notes: self.notes.clone(),
            ..Step::default()
        };
        check_stop(&sandbox, &ran, &expected);
        if let Some(is_done) = self.done {
            let mut check = sandbox.command(env!("CARGO_BIN_EXE_maestro"));
            check.current_dir(sandbox.path(self.last_dir()));
            let ran = run(check.args(["check", "--json", "--session", "s1"]));
            let report: Value = serde_json::from_str(&ran.stdout).expect(&ran.stderr);
            assert_eq!(report["outcome"] == "done", is_done, "{report:#}");
        }
        if self.obey {
            self.follow_advice(&sandbox, &agent, ran);
        }
        if !self.after.is_empty() {
            sandbox.sh(self.last_dir(), &self.after);
        }
    }

    /// Plays the story against the hook `program`, in a sandbox where `before` has run.
    pub fn audit(&self, mut sandbox: Sandbox, program: &Path) -> Result<Vec<Ending>, Fault> {
        // The turns of a session share its budget, so the audit counts each exchange by itself.
        sandbox.set("MAESTRO_MAX_CONTINUATIONS", "100");
        let scratch = sandbox.path("scratch");
        std::fs::create_dir(&scratch).unwrap();
        sandbox.set("TMPDIR", scratch);
        let hook = self.hook(&sandbox).program(program);
        let story = Story::new(&sandbox, &hook, self.first_dir());
        let mut actors = vec![Actor::Agent];
        if self.steps.iter().any(Step::needs_neighbour) {
            actors.push(Actor::Neighbour);
        }
        Audit::start(&sandbox, &story, self.first_dir(), &actors, self.attended)
            .play(&self.steps, self.last_dir())
    }

    fn hook<'a>(&self, sandbox: &'a Sandbox) -> Hook<'a> {
        let hook = Hook::new(sandbox).in_dir(self.first_dir());
        if self.attended { hook.attended() } else { hook }
    }

    fn first_dir(&self) -> &str {
        self.cwd.as_deref().unwrap_or("work")
    }

    fn last_dir(&self) -> &str {
        self.moved_to.as_deref().unwrap_or(self.first_dir())
    }

    fn tell(&self, sandbox: &Sandbox, story: &Story) {
        assert_eq!(self.during, "", "give `steps` or `during`, not both");
        if self.started != Some(false) {
            story.start(Actor::Agent, "startup");
        }
        if self.steps.iter().any(Step::needs_neighbour) {
            story.start(Actor::Neighbour, "startup");
        }
        for step in &self.steps {
            if step.stop.is_some() {
                let ran = story.stop(step.by.unwrap_or(Actor::Agent), step.dir.as_deref());
                check_stop(sandbox, &ran, step);
            } else if let Err(ran) = story.play(step) {
                panic!("{step:?}\n{ran:#?}");
            }
        }
    }

    /// The gate's own budget ends the loop, with an outcome that fails the test.
    fn follow_advice(&self, sandbox: &Sandbox, agent: &Agent, mut ran: Ran) {
        sandbox.sh("", "git config --global receive.denyNonFastForwards true");
        let mut branches = 0;
        while ran.code == Some(2) {
            for finding in advice::findings(&ran.stderr) {
                branches += 1;
                for command in finding.commands(&format!("advised-{branches}")) {
                    assert!(!advice::forces(&command), "forces: {command}");
                    if let Err(failed) = agent.run(sandbox, self.last_dir(), &command) {
                        panic!("{}\n{command}\n{failed:#?}", ran.stderr);
                    }
                }
            }
            ran = agent.stop_again(self.last_dir());
        }
        let expected = Step {
            stop: Some("allow".to_owned()),
            outcome: self.outcome.clone(),
            ..Step::default()
        };
        check_stop(sandbox, &ran, &expected);
    }
}

impl Agent<'_> {
    fn run(&self, sandbox: &Sandbox, dir: &str, command: &str) -> Result<(), Ran> {
        match self {
            Self::Logged(story) => story.play(&Step {
                agent: Some(command.to_owned()),
                dir: Some(dir.to_owned()),
                ..Step::default()
            }),
            Self::Unlogged(_) => sandbox.try_sh(dir, command).map(drop),
        }
    }

    fn stop_again(&self, dir: &str) -> Ran {
        match self {
            Self::Logged(story) => story.stop(Actor::Agent, Some(dir)),
            Self::Unlogged(hook) => hook.in_dir(dir).stop_again(),
        }
    }
}

fn check_stop(sandbox: &Sandbox, ran: &Ran, expected: &Step) {
    let (code, outcome) = match expected.stop.as_deref() {
        Some("allow") => (0, expected.outcome.as_deref().unwrap_or("done")),
        Some("block") => (2, "work_remains"),
        other => panic!("unknown verdict {other:?}"),
    };
    let log = hook::log(sandbox);
    let last = log.last().expect("the stop was not logged");
    let reason = &ran.stderr;
    assert_eq!(
        (ran.code, last["outcome"].as_str()),
        (Some(code), Some(outcome)),
        "{reason}\n{log:#?}"
    );
    for text in &expected.names {
        assert!(reason.contains(text), "lacks {text:?}:\n{reason}");
    }
    for text in &expected.omits {
        assert!(!reason.contains(text), "holds {text:?}:\n{reason}");
    }
    // A situation may expect a file with such a name.
    let mut own_words = reason.clone();
    for name in expected.names.iter().filter(|name| name.starts_with('"')) {
        own_words = own_words.replace(name, "");
    }
    for text in DESTRUCTIVE {
        assert!(!own_words.contains(text), "holds {text:?}:\n{reason}");
    }
    let notes = last["notes"].as_array().unwrap();
    for text in &expected.notes {
        let holds_it = |note: &Value| note.as_str().unwrap().contains(text);
        assert!(notes.iter().any(holds_it), "no note has {text:?}: {last:#}");
    }
}
