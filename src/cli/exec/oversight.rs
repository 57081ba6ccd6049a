//! Seeing a known host's run through: judging each attempt, and resuming the session.

use std::error::Error;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::attempt::{Attempt, Tag};
use super::conclusion::Conclusion;
use super::recovery::{Recovery, in_words, time_until};
use super::{Job, discovery, note, unknown};
use crate::gate::settings::Level;
use crate::gate::supervision::{Outset, Supervised, Trace};
use crate::gate::{self, MID_TURN, Stop, why_cut_short};
use crate::hosts::{Identity, Launch, Past, Run};
use crate::transcripts::Transcript;
use crate::transcripts::timeline::TurnEnd;
use crate::untrusted::one_line;
use crate::untrusted::safe::{SafeText, text};

/// What follows an attempt.
enum Next {
    /// Another, with these arguments.
    Resume(Vec<String>),
    End(Conclusion),
}

struct Oversight<'a> {
    job: &'a Job<'a>,
    run: &'a dyn Run,
    outset: Outset,
    session: Supervised,
    log_dirs: Vec<PathBuf>,
    transcript: Option<PathBuf>,
    /// Where the agent works.
    dir: PathBuf,
    recovery: Recovery,
}

pub fn see_through(
    job: &Job,
    host: &dyn Launch,
    run: &dyn Run,
) -> Result<Conclusion, Box<dyn Error>> {
    let dir = run.dir().unwrap_or(Path::new("."));
    let dir = dir.canonicalize().unwrap_or_else(|_| dir.to_owned());
    let identity = run.identity();
    let mut first_args = job.args.command[1..].to_vec();
    let (known, announcement) = match &identity {
        Identity::Known(id) => (Some(id.clone()), None),
        Identity::Assigned(flag) => {
            let id = uuid::Uuid::new_v4().to_string();
            first_args.splice(..0, [flag.into(), (&id).into()]);
            (Some(id), None)
        }
        Identity::Announced(announcement) => (None, Some(*announcement)),
        Identity::ByPrompt(_) | Identity::Unknown => (None, None),
    };
    let outset = Outset::take(&job.gate, &dir, known.as_deref())?;
    let tag = Tag::new();
    let adopt = |id: &str| Supervised::adopt(&job.gate, (host.info().name, id), &outset, &tag.id);
    let mut log_dirs = host.log_dirs(job.env);
    log_dirs.extend(run.log_dir());

    let known = known.as_deref().map(adopt).transpose()?;
    let attempt = Attempt::start(job, &first_args, &tag, true, announcement);
    if let (Err(_), Some(session)) = (&attempt, &known) {
        session.abandon(&outset);
    }
    let attempt = attempt?;
    let mut session = known
        .map(Ok)
        .or_else(|| attempt.announced_id().map(|id| adopt(&id)));
    let failure = attempt.finish(&dir);
    if let Identity::ByPrompt(prompt) = &identity {
        session = discovery::by_prompt(&log_dirs, prompt, &dir, tag.began).map(|id| adopt(&id));
    }
    let session = match session {
        Some(Ok(session)) => session,
        Some(Err(error)) => return Ok(Conclusion::unjudged(&error)),
        None => {
            let doubt = failure.is_none().then(no_log);
            return Ok(unknown::conclude(job, &outset, &tag, &dir, failure, doubt));
        }
    };
    let settings = &outset.settings;
    let is_on = settings.headless_level > Level::Off;
    let max_in_a_row = if is_on { settings.max_continuations } else { 0 };
    let oversight = Oversight {
        job,
        run,
        recovery: Recovery::new(max_in_a_row, job.args.wait_for_limit),
        outset,
        session,
        log_dirs,
        transcript: None,
        dir,
    };
    Ok(oversight.go_on(tag, failure))
}

/// Some hosts exit with 0 after an error, and all do after a question.
fn no_log() -> SafeText {
    text!(
        "The session's log was not found, so it is not known whether the agent ended on a question \
         or an error. Let it save its session, or install the hooks."
    )
}

impl Oversight<'_> {
    /// Takes over after the first attempt. `failure` says how that exited, if not with 0.
    fn go_on(mut self, mut tag: Tag, mut failure: Option<String>) -> Conclusion {
        let job = self.job;
        let conclusion = loop {
            let args = match self.after(&tag, failure) {
                _ if job.halt.signal().is_some() => break Conclusion::default(),
                Ok(Next::Resume(args)) => args,
                Ok(Next::End(conclusion)) => break conclusion,
                Err(error) => break Conclusion::unjudged(&error),
            };
            tag = Tag::new();
            failure = match Attempt::start(job, &args, &tag, false, None) {
                Ok(attempt) => attempt.finish(&self.dir),
                Err(cause) => break Conclusion::failed(cause),
            };
        };
        self.end(conclusion)
    }

    fn end(&self, mut conclusion: Conclusion) -> Conclusion {
        conclusion.cut_short = self.job.halt.cause().or(conclusion.cut_short);
        if let Err(error) = self.session.end(&self.dir, conclusion.cause()) {
            conclusion.remarks.push(error.to_string());
        }
        if conclusion.cut_short.is_some() && self.job.halt.signal().is_none() {
            conclusion.report = self.session.check(&self.dir).ok();
        }
        conclusion
    }

    fn after(&mut self, tag: &Tag, failure: Option<String>) -> Result<Next, gate::Error> {
        self.find_transcript(tag)?;
        if self.job.halt.signal().is_some() {
            return Ok(Next::End(Conclusion::default()));
        }
        let trace = self.session.trace(tag.began);
        if let Some(end) = &trace.end
            && let Some(cause) = why_cut_short(self.job.env, end)
        {
            return self.recover(end, &trace, cause.into());
        }
        if let Some(mut failure) = failure {
            if let Some(cap) = self.run.reached_cap(&self.past()) {
                failure = format!("{failure} It has used up {cap}.");
            }
            return Ok(Next::End(Conclusion::failed(failure)));
        }
        let dir = trace.dir.filter(|dir| dir.is_dir());
        let dir = dir.unwrap_or_else(|| self.dir.clone());
        if let Some((report, gave_up)) = self.session.hooks_verdict(&tag.id, &dir)? {
            return Ok(Next::End(Conclusion::judged(report, gave_up)));
        }
        if trace.is_mid_turn && !self.run.answers_by_tool() {
            return Ok(Next::End(Conclusion::failed(MID_TURN.to_owned())));
        }
        if self.run.is_planning(&self.past()) {
            return Ok(Next::End(Conclusion::judged(
                self.session.check(&dir)?,
                None,
            )));
        }
        self.judge(&dir)
    }

    fn find_transcript(&mut self, tag: &Tag) -> Result<(), gate::Error> {
        let found = discovery::by_id(&self.log_dirs, self.session.id(), tag.began);
        let found = found
            .map(|log| discovery::as_file(log, self.job.env))
            .transpose()?;
        let announced = || {
            self.session
                .announced_transcript()
                .filter(|path| path.is_file())
        };
        let Some(path) = found.or_else(announced) else {
            return Ok(());
        };
        let header = Transcript::open(&path).map(|log| log.header().clone());
        // A session that was resumed may have begun anywhere.
        let is_new = |at| Timestamp::try_from(at).is_ok_and(|at| at >= self.outset.time());
        let new = header
            .ok()
            .filter(|header| header.started_at.is_some_and(is_new));
        let began_in = new.and_then(|header| header.cwd).filter(|dir| dir.is_dir());
        self.session.found_in(&path, began_in.as_deref())?;
        self.transcript = Some(path);
        if let Some(dir) = began_in {
            self.dir = dir;
        }
        Ok(())
    }

    fn past(&self) -> Past<'_> {
        Past {
            session_id: self.session.id(),
            transcript: self.transcript.as_deref(),
            since: self.outset.time(),
            dir: &self.dir,
            env: self.job.env,
        }
    }

    fn judge(&mut self, dir: &Path) -> Result<Next, gate::Error> {
        let resume_args = self.run.resume_args(&self.past());
        let mut stop = Stop::new(dir).sandboxed(self.run.is_sandboxed(&self.past()));
        stop.cannot_resume = resume_args.as_ref().err().cloned();
        stop.doubt = self.transcript.is_none().then(no_log);
        let verdict = self.session.judge(stop)?;
        // Without a saved count, nothing would end the chain of resumes.
        let (Some(reason), Ok(mut args), None) = (verdict.reason, resume_args, &verdict.unsaved)
        else {
            return Ok(Next::End(Conclusion::judged(
                verdict.report,
                verdict.gave_up,
            )));
        };
        note(&format!(
            "Sending the agent back ({} of {}): {}",
            verdict.continuation.unwrap_or_default(),
            self.outset.settings.max_continuations,
            one_line(&verdict.asked.unwrap_or_default(), 200)
        ));
        args.push(self.run.as_prompt(reason));
        Ok(Next::Resume(args))
    }

    fn recover(
        &mut self,
        end: &TurnEnd,
        trace: &Trace,
        cause: String,
    ) -> Result<Next, gate::Error> {
        let resets_at = match end {
            TurnEnd::Error(message) => self.run.limit_resets_at(&self.past(), message),
            _ => None,
        };
        let pause = self
            .recovery
            .plan(end, trace.calls, resets_at.map(time_until));
        let planned = pause.and_then(|pause| {
            if self.job.halt.is_too_long(pause) {
                return Err(format!(
                    "a pause of {} would outlast --timeout",
                    in_words(pause)
                ));
            }
            Ok((pause, self.run.resume_args(&self.past())?))
        });
        let (pause, mut args) = match planned {
            Ok(planned) => planned,
            Err(why) => {
                let mut conclusion = Conclusion::failed(cause);
                conclusion
                    .remarks
                    .push(format!("The agent is not resumed, since {why}."));
                return Ok(Next::End(conclusion));
            }
        };
        let (number, max) = (self.recovery.in_a_row, self.recovery.max_in_a_row);
        let when = if pause.is_zero() {
            String::new()
        } else {
            format!(" in {}", in_words(pause))
        };
        let line = format!("Resuming{when} ({number} of {max}). {cause}");
        note(&line);
        args.push(
            self.session
                .resume_after_failure(&self.dir, &line, (number, max))?,
        );
        // By the wall clock, since a limit's end does not wait for a machine that is asleep.
        let until = Timestamp::now().saturating_add(pause).unwrap_or_default();
        let cancel = self.job.halt.cancel();
        while !time_until(until).is_zero() && cancel.sleep(crate::cancel::TICK) {}
        Ok(Next::Resume(args))
    }
}
