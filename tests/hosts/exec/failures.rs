//! Requests to the model that fail.

use super::{Bench, assert_says};
use crate::agents::Agent;
use crate::gate::EDIT;
use crate::support::headless::open_tasks;
use crate::support::hook::log;
use crate::support::model::Reply;
use crate::unfinished::{pushed, step};

const TASK: &str = "Fix the pager";

/// The agent edits, meets `failures`, and then stops without committing until it is told to.
fn script(agent: Agent, failures: impl IntoIterator<Item = Reply>) -> Vec<Reply> {
    let mut script = vec![agent.shell(EDIT)];
    script.extend(failures);
    script.extend([Reply::text("Edited."), step(agent, "README")]);
    script
}

fn assert_was_resumed_once(bench: &Bench) {
    let heard = bench.model.heard();
    let resumes = heard
        .iter()
        .filter(|news| news.contains("The turn was cut short"));
    assert_eq!(resumes.count(), 1, "{:#?}", log(&bench.sandbox));
    assert_eq!(pushed(&bench.sandbox), "README");
    assert!(open_tasks(&bench.sandbox, &[]).is_empty());
}

fn an_overload_in_mid_task_ends_in_a_pushed_branch(agent: Agent) {
    for set_up in [Bench::new, Bench::installed] {
        let overload = Reply::Error(529, "overloaded_error", "Overloaded");
        let bench = set_up(agent, script(agent, [overload]));
        assert_says(&bench.exits(0, &[TASK]), "Resuming in 5 s");
        assert_was_resumed_once(&bench);
    }
}

fn a_rate_limit_is_outlasted(agent: Agent) {
    let limit = Reply::Error(429, "rate_limit_error", "Slow down");
    let bench = Bench::new(agent, script(agent, [limit]));
    bench.exits(0, &[TASK]);
    assert_was_resumed_once(&bench);
}

fn a_dropped_stream_is_outlasted(agent: Agent) {
    let mut bench = Bench::new(agent, script(agent, [Reply::Dropped]));
    bench
        .sandbox
        .set("CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK", "1");
    bench.exits(0, &[TASK]);
    assert_was_resumed_once(&bench);
}

fn a_reply_that_is_cut_off_is_continued(agent: Agent) {
    // Claude Code goes on three times by itself.
    let times = if agent == Agent::Claude { 4 } else { 1 };
    let bench = Bench::new(
        agent,
        script(agent, (0..times).map(|_| Reply::CutOff("Half of"))),
    );
    bench.exits(0, &[TASK]);
    assert_was_resumed_once(&bench);
}

fn a_bad_key_and_a_spend_cap_are_never_retried(agent: Agent) {
    for (status, kind, message) in [
        (401, "authentication_error", "invalid x-api-key"),
        (
            429,
            "insufficient_quota",
            "You have reached your monthly spend cap",
        ),
    ] {
        let bench = Bench::new(
            agent,
            script(agent, (0..5).map(|_| Reply::Error(status, kind, message))),
        );
        let ran = bench.expect(5, &mut bench.command(&["--wait-for-limit"], &[TASK]));
        assert_says(&ran, "will not pass by itself");
        assert_says(&ran, "uncommitted work: README");
        assert!(!bench.model.heard().concat().contains("automatic check"));
        assert_eq!(open_tasks(&bench.sandbox, &[])[0]["prompt"], TASK);
    }
}

fn a_usage_limit_is_waited_for_only_if_allowed(agent: Agent) {
    let limited = |seconds| {
        let mut bench = Bench::new(agent, script(agent, [Reply::UsageLimit(seconds)]));
        // Only a subscription has such a limit.
        if agent == Agent::Claude {
            bench.sandbox.set("ANTHROPIC_API_KEY", "");
            bench.sandbox.set("CLAUDE_CODE_OAUTH_TOKEN", "made-up");
        }
        bench
    };
    let bench = limited(3600);
    assert_says(&bench.exits(5, &[TASK]), "--wait-for-limit is not given");
    assert_eq!(bench.requests(), 2);

    let bench = limited(3600);
    let flags = ["--wait-for-limit", "--timeout", "10m"];
    assert_says(
        &bench.expect(5, &mut bench.command(&flags, &[TASK])),
        "would outlast --timeout",
    );

    let bench = limited(3);
    bench.expect(0, &mut bench.command(&flags, &[TASK]));
    assert_was_resumed_once(&bench);
}

for_agents!([claude: Claude, codex: Codex, pi: Pi]:
    an_overload_in_mid_task_ends_in_a_pushed_branch,
    a_rate_limit_is_outlasted,
    a_dropped_stream_is_outlasted,
    a_reply_that_is_cut_off_is_continued,
    a_bad_key_and_a_spend_cap_are_never_retried,
    a_usage_limit_is_waited_for_only_if_allowed,
);

#[test]
fn an_outage_that_lasts_gives_5() {
    let outage = (0..9).map(|_| Reply::Error(529, "overloaded_error", "Overloaded"));
    let mut bench = Bench::new(Agent::Pi, outage.collect());
    bench.sandbox.set("MAESTRO_MAX_CONTINUATIONS", "1");
    // In this mode Pi exits with 0 after an error.
    assert_says(
        &bench.exits(5, &[TASK, "--mode", "json"]),
        "failed 2 times in a row",
    );
    assert_eq!(bench.requests(), 2);
}

#[test]
fn a_wrong_flag_is_not_retried() {
    for agent in [Agent::Claude, Agent::Codex] {
        let bench = Bench::new(agent, Vec::new());
        assert_says(
            &bench.exits(5, &[TASK, "--no-such-flag"]),
            "exited with status",
        );
        assert_eq!(bench.requests(), 0);
    }
}
