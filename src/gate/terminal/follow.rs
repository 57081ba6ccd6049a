//! Following a watched push until there is news, and deciding who is to have it.

use std::path::Path;

use jiff::Timestamp;

use super::handle::Terminal;
use super::news::{self, News};
use super::offer::Wakeup;
use super::state::{Effect, Offer, Watch};
use crate::forge::model::Pending;
use crate::gate::error::Error;
use crate::gate::examine::Examination;
use crate::gate::facts::inquiry::Wait;
use crate::gate::facts::model::{ChangeFacts, Facts, ForgeProblem};
use crate::gate::gathering::Depth;
use crate::gate::record::SessionRecord;
use crate::gate::report::Finding;
use crate::gate::rules::push_news::{Standing, is_failure};
use crate::gate::rules::{briefing, levels};
use crate::gate::settings::keys::Settings;
use crate::gate::settings::level::Level;
use crate::gate::{progress, reason};
use crate::untrusted::safe::{SafeText, text};

pub enum Followed {
    News(Box<Handover>),
    /// The push is stale, or its time is up with nothing to say.
    Over,
    /// git or the forge gave no answer, for this reason.
    Failed(SafeText),
}

pub struct Handover {
    pub offer: Offer,
    pub wakeup: Wakeup,
    /// The look at the work tree that a wake rests on.
    pub work_tree: Option<Examination>,
}

impl Terminal {
    pub(super) fn follow(
        &self,
        record: &SessionRecord,
        watch: &Watch,
        dir: &Path,
    ) -> Result<Followed, Error> {
        let time_left = watch.until.duration_since(Timestamp::now());
        let pending = |change: &ChangeFacts, settings: &Settings| {
            let news = News::of(watch, change, settings, &record.delivered);
            match news.standing {
                _ if !news.items.is_empty() || news.ending.is_some() => Pending::Nothing,
                Standing::Overtaken => Pending::Nothing,
                Standing::Running(checks) => Pending::Checks(checks),
                _ => Pending::Review,
            }
        };
        let depth = |facts: &Facts, _: &Settings| match news::forge_facts(watch, facts) {
            Some(_) => Depth::Follow(Wait {
                limit: time_left.try_into().unwrap_or_default(),
                pending: &pending,
            }),
            None => Depth::GIT_ONLY,
        };
        let context = self.session.waiting_context(dir);
        let found = self.glance(&context, &mut record.clone(), dir, &depth)?;
        let Some(forge) = news::forge_facts(watch, &found.facts) else {
            let error = found.facts.trees.iter().find_map(|tree| tree.error.clone());
            return Ok(error.map_or(Followed::Over, Followed::Failed));
        };
        let change = match (&forge.problem, &forge.change) {
            (Some(ForgeProblem::Failed(cause) | ForgeProblem::NoAccess(cause)), _) => {
                return Ok(Followed::Failed(cause.clone()));
            }
            (_, Some(change)) => change,
            _ => return Ok(Followed::Over),
        };
        let is_turned_off = !watch.is_marked && self.default_level()? == Level::Off;
        let news = News::of(watch, change, &found.settings, &record.delivered);
        if is_turned_off || matches!(news.standing, Standing::Overtaken) {
            return Ok(Followed::Over);
        }
        if let Some(headline) = news.headline(watch) {
            // The wait may have been long, and the person has had the work tree meanwhile.
            let git_only = |_: &Facts, _: &Settings| Depth::GIT_ONLY;
            let now = self.glance(&context, &mut record.clone(), dir, &git_only)?;
            return Ok(match why_not_wake(watch, change, &news, &now) {
                Some(why) => {
                    let line = text!("{headline} The agent is not woken: {why}.", headline, why);
                    notice(line, news.item_ids(), Effect::Notice, true)
                }
                None => wake(record, watch, &found, now, &news, &headline),
            });
        }
        Ok(match (news.ending, news.standing) {
            (Some(line), _) => notice(line.text, line.ids, Effect::Notice, line.needs_person),
            (None, Standing::Running(checks)) => {
                let branch = news::branch_name(watch);
                let line = text!(
                    "no longer watching {branch}, where CI is still running ({checks}).",
                    branch,
                    checks
                );
                notice(line, Vec::new(), Effect::LastNotice, true)
            }
            (None, _) => Followed::Over,
        })
    }
}

pub fn notice(line: SafeText, ids: Vec<String>, effect: Effect, needs_person: bool) -> Followed {
    let wakeup = Wakeup {
        text: line.to_string(),
        needs_person,
    };
    let offer = Offer::new(line.into(), ids, effect);
    Followed::News(Box::new(Handover {
        offer,
        wakeup,
        work_tree: None,
    }))
}

/// A woken agent commits and pushes with nobody looking, so nothing else may lie in its way.
fn why_not_wake(
    watch: &Watch,
    change: &ChangeFacts,
    news: &News,
    now: &Examination,
) -> Option<&'static str> {
    let facts = &now.facts;
    let push = facts.newest_push().map(|(_, push)| push);
    let push = push.filter(|push| push.commit == watch.commit);
    // A clone need not know its remote's default branch.
    let is_default = change.status.default_branch.as_ref() == Some(&watch.branch);
    let is_only_ci = news.items.iter().all(|item| is_failure(&item.id));
    let is_mid_operation = facts
        .trees
        .iter()
        .any(|tree| tree.local.operation.is_some());
    let why = if is_default || push.is_some_and(|push| push.is_to_default) {
        "that is the default branch"
    } else if facts.has_drafts() {
        "the session has uncommitted or unpushed work"
    } else if !push.is_some_and(|push| push.is_head) {
        "HEAD has moved since the push"
    } else if is_mid_operation {
        "a merge or rebase is open"
    } else if now.settled_log.is_none() && facts.evidence.quiet_since.is_some() {
        "not all of its work trees could be checked"
    } else if watch.continuations >= now.settings.max_continuations {
        "the task has used up its continuations"
    } else if watch.has_woken_for_ci && is_only_ci {
        "it was woken for this commit, and pushed no fix"
    } else if Timestamp::now() >= watch.until {
        "the push is too old"
    } else {
        return None;
    };
    Some(why)
}

/// `found` has what the forge said, and `now` the work tree as it is.
fn wake(
    record: &SessionRecord,
    watch: &Watch,
    found: &Examination,
    now: Examination,
    news: &News,
    headline: &SafeText,
) -> Followed {
    let mut findings = found.report.findings.clone();
    findings.retain(|finding| levels::follows_push(finding.kind));
    let is_due = |finding: &&Finding| finding.is_due(&record.delivered);
    let due: Vec<&Finding> = findings.iter().filter(is_due).collect();
    let (number, max) = (watch.continuations + 1, now.settings.max_continuations);
    let caution = briefing::others_files(&now.facts);
    let (text, told) = reason::compose_with(caution.as_str(), &due, number, max);
    let delivered: Vec<String> = told.iter().filter_map(|found| found.once.clone()).collect();
    // A review that the message had no room for is still news.
    let is_left_out = |id: &String| {
        !delivered.contains(id) && due.iter().any(|found| found.once.as_ref() == Some(id))
    };
    let mut ids = news.item_ids();
    ids.retain(|id| !is_left_out(id));
    let effect = Effect::Wake {
        progress: progress::digest(&now.facts, &findings),
        delivered,
    };
    let line = format!("{headline} The agent is woken ({number} of {max}).");
    let wakeup = Wakeup {
        text,
        needs_person: false,
    };
    Followed::News(Box::new(Handover {
        offer: Offer::new(line, ids, effect),
        wakeup,
        work_tree: Some(now),
    }))
}
