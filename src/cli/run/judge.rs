//! Whether the agent may stop, and how the run went.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use super::hooks::{Hooks, StopAnswer};
use super::outcome::why_cut_off;
use super::setup::READING_TOOLS;
use super::{RunOutcome, Shared};
use crate::agent::{self, Agent, Answer, StopVerdict, ToolVerdict, blocking};
use crate::gate::{self, Gate, Kind, Outcome, Report, Session, Start, Stop};

/// How long a run that is out of budget may take to say what is left.
const LAST_CHECK: Duration = Duration::from_secs(10);

pub struct Judge {
    /// Locked for each call, so that the end waits for a check that was interrupted.
    gate: Option<Arc<Mutex<Session>>>,
    hooks: Arc<Hooks>,
    shared: Shared,
    has_started: AtomicBool,
    /// Whether a tool that could write has run. A resumed session may have run one before.
    may_have_written: AtomicBool,
    /// What the stop that was allowed came to.
    allowed: Mutex<Option<RunOutcome>>,
}

impl Judge {
    pub fn new(gated: bool, hooks: Arc<Hooks>, shared: Shared) -> Result<Self, gate::Error> {
        let session = if gated {
            Some(open(&shared, true)?)
        } else {
            None
        };
        Ok(Self {
            gate: session.map(|session| Arc::new(Mutex::new(session))),
            has_started: false.into(),
            may_have_written: shared.session.is_resumed.into(),
            allowed: Mutex::default(),
            hooks,
            shared,
        })
    }

    pub fn attach(self: &Arc<Self>, agent: Agent) -> Agent {
        let starting = Arc::clone(self);
        let watching = Arc::clone(self);
        let stopping = Arc::clone(self);
        agent
            // By now the session is ours, the model has a key, and SessionStart hooks have run.
            .on_session_start(move |_| {
                let judge = Arc::clone(&starting);
                async move {
                    judge.start().await;
                    Ok(())
                }
            })
            .before_tool(move |call| {
                if !READING_TOOLS.contains(&call.name.as_str()) {
                    watching.may_have_written.store(true, Ordering::SeqCst);
                }
                async { Ok(ToolVerdict::Allow) }
            })
            .on_stop(move |stop| {
                let judge = Arc::clone(&stopping);
                async move { Ok(judge.stop(&stop).await) }
            })
    }

    async fn start(&self) {
        self.has_started.store(true, Ordering::SeqCst);
        self.shared.reporter.begin(&self.shared.session.id);
        let shared = self.shared.clone();
        let started = self.with_gate(move |gate| {
            let cwd = &shared.session.cwd;
            let gate = gate.clone().logged_in(Some(&shared.session.transcript));
            if !cwd.ancestors().any(|dir| dir.join(".git").exists()) {
                shared
                    .reporter
                    .note("This is not a git repository, so the gate checks nothing.");
            }
            if !shared.session.is_resumed {
                gate.start(cwd, Start::New)
            } else if is_pushed_but_not_done(&open(&shared, false)?) {
                Ok(())
            } else {
                gate.start(cwd, Start::Resume)
            }
        });
        if let Some(Err(error)) = started.await {
            let outcome = RunOutcome::Misconfigured(error.to_string());
            self.shared.halt.with(outcome);
        }
    }

    /// The gate is asked last, so that it judges what the hooks have left.
    async fn stop(&self, stop: &agent::Stop) -> StopVerdict {
        if stop.out_of_calls || why_cut_off(&stop.stop_reason).is_some() {
            return StopVerdict::Allow;
        }
        // Lets the reply be reported before anything is said about it.
        tokio::task::yield_now().await;
        let outcome = match self.hooks.stop(stop).await {
            StopAnswer::Block(reason) => return StopVerdict::SendBack(reason),
            StopAnswer::Overruled => Some(RunOutcome::Overruled),
            StopAnswer::Final => None,
            StopAnswer::Allow => match self.ask_gate(stop).await {
                Ok(outcome) => Some(outcome),
                Err(reason) => return StopVerdict::SendBack(reason),
            },
        };
        *self.allowed.lock().unwrap_or_else(PoisonError::into_inner) = outcome;
        StopVerdict::Allow
    }

    /// Fails with the reason to go on.
    async fn ask_gate(&self, stop: &agent::Stop) -> Result<RunOutcome, String> {
        let session = &self.shared.session;
        let stop = Stop::new(&session.cwd)
            .continued(stop.continuations > 0)
            .evidence(Some(&session.transcript), Some(&stop.text))
            .read_only(!self.may_have_written.load(Ordering::SeqCst));
        let verdict = match self.with_gate(move |gate| gate.stop(&stop)).await {
            None => return Ok(RunOutcome::Answered),
            Some(Err(error)) => return Ok(RunOutcome::Unjudged(error.to_string())),
            Some(Ok(verdict)) => verdict,
        };
        if let Some(why) = verdict.gave_up {
            let note = format!("The gate lets the agent stop with work left, since {why}.");
            self.shared.reporter.note(&note);
        }
        match verdict.reason {
            Some(reason) => Err(reason),
            None => Ok(RunOutcome::Judged(verdict.report)),
        }
    }

    /// Says how the run went, and logs its end.
    pub async fn conclude(&self, end: Result<Answer, agent::Error>) -> RunOutcome {
        let halted = self.shared.halt.outcome();
        let allowed = self.allowed.lock().ok().and_then(|mut last| last.take());
        let outcome = match halted.or_else(|| RunOutcome::cut_short(&end)).or(allowed) {
            Some(RunOutcome::OutOfIterations(_)) => {
                let report = self.with_gate(Session::check).await;
                RunOutcome::OutOfIterations(report.and_then(Result::ok))
            }
            Some(RunOutcome::OutOfBudget(budget, _)) => {
                RunOutcome::OutOfBudget(budget, self.check_at_once().await)
            }
            Some(outcome) => outcome,
            None => match self.with_gate(Session::check).await {
                None => RunOutcome::Answered,
                Some(Ok(report)) => RunOutcome::Judged(report),
                Some(Err(error)) => RunOutcome::Unjudged(error.to_string()),
            },
        };
        let cwd = self.shared.session.cwd.clone();
        let cause = outcome.why_cut_short();
        let end = move |gate: &Session| gate.end_because(&cwd, cause.as_deref());
        if self.has_started.load(Ordering::SeqCst)
            && let Some(Err(error)) = self.with_gate(end).await
        {
            self.shared.reporter.note(&error.to_string());
        }
        outcome
    }

    /// What is left, without a wait for CI. `None` if that cannot be learnt quickly.
    async fn check_at_once(&self) -> Option<Report> {
        if !self.has_started.load(Ordering::SeqCst) {
            return None;
        }
        // The time may have run out during a stop, whose check must end first.
        self.shared.halt.cancel.cancel();
        self.with_gate(|_| ()).await?;
        let (env, id) = (self.shared.env.clone(), self.shared.session.id.clone());
        let check = blocking(move |cancel| {
            let gate = Gate::new(env).cancel(cancel.clone()).wait_for_ci(false);
            gate.session("maestro", &id)?.check()
        });
        tokio::time::timeout(LAST_CHECK, check).await.ok()?.ok()
    }

    /// `None` when the gate is off.
    async fn with_gate<T: Send + 'static>(
        &self,
        call: impl FnOnce(&Session) -> T + Send + 'static,
    ) -> Option<T> {
        let gate = Arc::clone(self.gate.as_ref()?);
        Some(blocking(move |_| call(&gate.lock().unwrap_or_else(PoisonError::into_inner))).await)
    }
}

fn open(shared: &Shared, waits_for_ci: bool) -> Result<Session, gate::Error> {
    let reporter = Arc::clone(&shared.reporter);
    Gate::new(shared.env.clone())
        .cancel(shared.halt.cancel.clone())
        .wait_for_ci(waits_for_ci)
        .on_progress(move |step| reporter.note(step))
        .session("maestro", &shared.session.id)
}

/// Such a session must keep its baseline: with a new one, nobody would ask about its CI again. It
/// safely can, since nothing in the work tree could be mistaken for its own.
fn is_pushed_but_not_done(session: &Session) -> bool {
    const LOCAL: [Kind; 4] = [
        Kind::InProgress,
        Kind::Uncommitted,
        Kind::Stashed,
        Kind::Unpushed,
    ];
    session.check().is_ok_and(|report| {
        let is_known = !report.checks.is_empty();
        let is_clean = !report
            .findings
            .iter()
            .any(|found| LOCAL.contains(&found.kind));
        is_known && is_clean && report.outcome != Outcome::Done
    })
}
