//! Plays a story in which each session obeys its gate, and holds the gate to what the story's marks
//! say really happened. It needs no expected verdict, so it can judge a story that nobody has read.

mod disk;
mod ledger;
mod marks;
mod obedience;
mod world;

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, Instant};

use disk::Disk;
use ledger::{Dating, Ledger};
use marks::{Mark, Marks};
use obedience::{Action, Reading};
use world::{Reader, World};

use crate::support::advice::{self, quote};
use crate::support::hook;
use crate::support::sandbox::{Ran, Sandbox};
use crate::support::story::{Actor, Step, Story};

/// How often one exchange may send a session back: the default of `max_continuations`.
const BUDGET: usize = 5;
/// Somewhat less than the longest call that the gate takes as proof.
const LONG: Duration = Duration::from_millis(4500);
/// What a story's hooks say when they refuse.
pub const REFUSAL: &str = "refused by a hook";
/// What git says when a hook has written its file again, after the reason was given.
const HOOK_IN_THE_WAY: &str = "would be overwritten by merge:\n\tstamp\n";

/// The ways in which the gate can be wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    HookFailed,
    AdviceFailed,
    AdviceForces,
    DoneTooSoon,
    CloneFails,
    TookOthersWork,
    LostOthersWork,
    BlockedWhenFinished,
    NeverEnded,
    GaveUpWithoutCause,
}

#[derive(Debug)]
pub struct Fault {
    pub kind: Kind,
    what: String,
    /// The last exchange, up to the fault.
    exchange: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}: {}\n{}", self.kind, self.what, self.exchange)
    }
}

/// How an exchange ended.
pub struct Ending {
    pub outcome: String,
    blocks: usize,
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let when = if self.blocks == 0 {
            "at once"
        } else {
            "after obeying"
        };
        write!(f, "{} {when}", self.outcome)
    }
}

pub struct Audit<'a> {
    sandbox: &'a Sandbox,
    story: &'a Story<'a>,
    cwd: &'a str,
    disk: Disk,
    reader: Reader,
    ledgers: BTreeMap<Actor, Ledger>,
    history_was_rewritten: bool,
    findings: u32,
    exchange: String,
}

impl<'a> Audit<'a> {
    /// Starts the sessions of `actors` in `cwd`.
    pub fn start(
        sandbox: &'a Sandbox,
        story: &'a Story<'a>,
        cwd: &'a str,
        actors: &[Actor],
        is_attended: bool,
    ) -> Self {
        let disk = Disk::read(sandbox.root());
        let first_dir = sandbox.path(cwd);
        let home = disk.tree_of(&first_dir).unwrap();
        let mut ledgers = BTreeMap::new();
        for &actor in actors {
            story.start(actor, "startup");
            let mut ledger = Ledger::new(actor, is_attended, &disk, home);
            ledger.has_neighbour = actors.len() > 1;
            ledgers.insert(actor, ledger);
        }
        Self {
            sandbox,
            story,
            cwd,
            disk,
            reader: Reader::default(),
            ledgers,
            history_was_rewritten: false,
            findings: 0,
            exchange: String::new(),
        }
    }

    /// Plays `steps`, and then the agent's last stop.
    pub fn play(&mut self, steps: &[Step], last_dir: &str) -> Result<Vec<Ending>, Fault> {
        let mut endings = Vec::new();
        let mut is_all_done = true;
        for step in steps {
            let dir = step.dir.as_deref().unwrap_or(self.cwd);
            if !self.sandbox.path(dir).is_dir() {
                // The step that would have made it failed, as any step of a random story may.
                continue;
            }
            if step.stop.is_some() {
                let ending = self.exchange(step.by.unwrap_or(Actor::Agent), dir)?;
                is_all_done &= ending.outcome == "done";
                endings.push(ending);
            } else if step.start.as_deref() == Some("resume") && !is_all_done {
                // The person has been told what is left, and a resume may hand it over to them.
                return Ok(endings);
            } else {
                drop(self.act(step, false));
            }
        }
        let has_dir = self.sandbox.path(last_dir).is_dir();
        endings.push(self.exchange(Actor::Agent, if has_dir { last_dir } else { self.cwd })?);
        Ok(endings)
    }

    /// Plays a step, and tells each session's ledger what it wrote.
    fn act(&mut self, step: &Step, is_advised: bool) -> Result<(), Ran> {
        let began = Instant::now();
        let result = self.story.play(step);
        let is_slow = step.seconds.is_none() && began.elapsed() > LONG;
        let disk = Disk::read(self.sandbox.root());
        let changes = disk.changes_since(&self.disk);
        self.disk = disk;

        let sessions = step.sessions();
        let is_doubtful =
            is_slow || step.seconds.is_some() || step.background || sessions.len() > 1;
        let may_carry = !step.unnamed && step.script().is_some_and(|it| it.contains("git "));
        let dir = self.sandbox.path(step.dir.as_deref().unwrap_or(self.cwd));
        for ledger in self.ledgers.values_mut() {
            let dating = if !sessions.contains(&ledger.me) {
                Dating::OutsideItsCalls
            } else if is_doubtful {
                Dating::InDoubt
            } else if is_advised {
                Dating::InAdvisedCall
            } else if may_carry {
                Dating::InGitCommand
            } else {
                Dating::InShortCall
            };
            ledger.had_slow_call |= is_slow;
            for change in &changes {
                ledger.record(change, dating, !step.unnamed);
            }
            if sessions.contains(&ledger.me) && step.script().is_some_and(|it| it.contains("stash"))
            {
                let paths = changes.iter().map(|change| change.path.clone());
                ledger.stashed.extend(paths);
            }
            if sessions.iter().any(|session| *session != ledger.me) {
                let paths = changes.iter().map(|change| &change.path).chain([&dir]);
                let trees = paths.filter_map(|path| self.disk.tree_of(path));
                ledger.shared_trees.extend(trees.map(ToOwned::to_owned));
            }
        }
        let rewrites = |script: &str| {
            let words = ["rebase", "--amend", "git reset"];
            words.iter().any(|word| script.contains(word))
        };
        self.history_was_rewritten |= step.script().is_some_and(rewrites);
        result
    }

    /// Lets `me` stop, and obey, until it is allowed to.
    fn exchange(&mut self, me: Actor, dir: &str) -> Result<Ending, Fault> {
        self.exchange.clear();
        let mut world = self.reader.read(&self.disk);
        let (mut blocks, mut was_refused) = (0, false);
        loop {
            self.ledgers.get_mut(&me).unwrap().reach_stop(&world);
            let ran = self.story.stop(me, Some(dir));
            match ran.code {
                Some(0) => break,
                Some(2) => blocks += 1,
                _ => return Err(self.fault(Kind::HookFailed, format!("{ran:#?}"))),
            }
            let findings = advice::findings(&ran.stderr);
            for line in findings.iter().flat_map(advice::Finding::lines) {
                writeln!(self.exchange, "{} <- {line}", me.name()).unwrap();
            }
            if !self.ledgers[&me].has_work_left(&world, self.history_was_rewritten) {
                return Err(self.fault(Kind::BlockedWhenFinished, "all its work is published"));
            }
            if blocks > BUDGET {
                return Err(self.fault(Kind::NeverEnded, "the budget is spent"));
            }
            was_refused |= !self.obey(me, dir, &findings, &world)?;
            let later = self.reader.read(&self.disk);
            self.check_others_work(me, &world, &later)?;
            self.check_clones(&later, |branch| !world.remote_branches.contains(branch))?;
            world = later;
        }

        let log = hook::log(self.sandbox);
        let entry = log.last().expect("the stop was not logged");
        let outcome = entry["outcome"].as_str().unwrap().to_owned();
        writeln!(self.exchange, "{outcome}: {}", entry["notes"]).unwrap();
        self.check_outcome(me, &outcome, was_refused, &world)?;
        for other in self.ledgers.values_mut().filter(|other| other.me != me) {
            other.shared_trees.clear();
        }
        Ok(Ending { outcome, blocks })
    }

    /// Returns whether it could do all that was asked. It goes no further than a refusal.
    fn obey(
        &mut self,
        me: Actor,
        dir: &str,
        findings: &[advice::Finding],
        world: &World,
    ) -> Result<bool, Fault> {
        let cwd = self.sandbox.path(dir);
        let home = self.disk.tree_of(&cwd).unwrap().to_owned();
        let mut is_complete = true;
        for finding in findings {
            self.findings += 1;
            let reading = Reading {
                me,
                world,
                home: &home,
                number: self.findings,
                history_was_rewritten: self.history_was_rewritten,
            };
            for action in reading.actions(finding) {
                let (command, must_work) = match action {
                    Action::Advised(command) => (command, true),
                    Action::Improvised(command) => (command, false),
                    Action::Declined => {
                        is_complete = false;
                        continue;
                    }
                };
                writeln!(self.exchange, "{} $ {command}", me.name()).unwrap();
                if must_work && advice::forces(&command) {
                    return Err(self.fault(Kind::AdviceForces, command));
                }
                let step = Step {
                    dir: Some(dir.to_owned()),
                    ..Step::call(me, command)
                };
                if let Err(Ran { stdout, stderr, .. }) = self.act(&step, true) {
                    let output = stdout + &stderr;
                    // A rebase that goes on may stop at the conflict of its next commit.
                    let has_gone_on = output.contains("could not apply");
                    let is_by_hook = output.contains(REFUSAL) || output.contains(HOOK_IN_THE_WAY);
                    if must_work && !has_gone_on && !is_by_hook {
                        return Err(self.fault(Kind::AdviceFailed, output));
                    }
                    writeln!(self.exchange, "{}", output.trim_end()).unwrap();
                    return Ok(has_gone_on);
                }
            }
        }
        Ok(is_complete)
    }

    /// Compares the world before a round of obeying with the one after it.
    fn check_others_work(&self, me: Actor, before: &World, after: &World) -> Result<(), Fault> {
        let ledger = &self.ledgers[&me];
        let committed = &after.committed() - &before.committed();
        let committed = committed.iter().filter(|mark| ledger.must_spare(mark));
        self.expect_none(Kind::TookOthersWork, "committed", committed)?;

        let pushed = &after.published_messages - &before.published_messages;
        let pushed = pushed.iter().filter(|mark| mark.is_foreign_to(me));
        self.expect_none(Kind::TookOthersWork, "pushed the commit", pushed)?;

        // A pointer gives way to the next one.
        let lost = &before.kept() - &after.kept();
        let is_lost = |mark: &&Mark| mark.is_foreign_to(me) && !mark.is_pointer();
        self.expect_none(Kind::LostOthersWork, "lost", lost.iter().filter(is_lost))
    }

    fn check_outcome(
        &self,
        me: Actor,
        outcome: &str,
        was_refused: bool,
        world: &World,
    ) -> Result<(), Fault> {
        let ledger = &self.ledgers[&me];
        let (is_justified, kind) = match outcome {
            "done" => {
                let left: Marks = &(&world.kept() - &world.published) - &ledger.obscured;
                let left = left.iter().filter(|mark| mark.is_by(me));
                self.expect_none(Kind::DoneTooSoon, "no remote has", left)?;
                let is_its_pointer = |mark: &Mark| mark.is_pointer() && mark.is_by(me);
                return self.check_clones(world, |branch| branch.marks.iter().any(is_its_pointer));
            }
            "unverified" => (ledger.has_doubt(world), Kind::GaveUpWithoutCause),
            "needs_human" => (
                ledger.needs_person(world, self.history_was_rewritten),
                Kind::GaveUpWithoutCause,
            ),
            _ => (
                was_refused || ledger.is_asked_in_vain(world),
                Kind::NeverEnded,
            ),
        };
        if is_justified {
            return Ok(());
        }
        Err(self.fault(kind, format!("nothing in the story explains {outcome}")))
    }

    /// The remotes' branches say what a clone holds. Only with a pointer can it fail to get that.
    fn check_clones(
        &self,
        world: &World,
        is_wanted: impl Fn(&world::RemoteBranch) -> bool,
    ) -> Result<(), Fault> {
        for branch in &world.remote_branches {
            if is_wanted(branch) && branch.marks.iter().any(Mark::is_pointer) {
                let script = format!(
                    "git clone -q --recurse-submodules -b {} {} \"$(mktemp -d)\"",
                    quote(&branch.name),
                    quote(branch.remote.as_os_str().as_bytes()),
                );
                if let Err(ran) = self.sandbox.try_sh("", &script) {
                    return Err(self.fault(Kind::CloneFails, format!("{script}\n{}", ran.stderr)));
                }
            }
        }
        Ok(())
    }

    fn expect_none<'m>(
        &self,
        kind: Kind,
        what: &str,
        marks: impl Iterator<Item = &'m Mark>,
    ) -> Result<(), Fault> {
        let marks: Vec<String> = marks.map(Mark::to_string).collect();
        if marks.is_empty() {
            return Ok(());
        }
        Err(self.fault(kind, format!("{what} {}", marks.join(", "))))
    }

    fn fault(&self, kind: Kind, what: impl Into<String>) -> Fault {
        Fault {
            kind,
            what: what.into().trim_end().to_owned(),
            exchange: self.exchange.clone(),
        }
    }
}
