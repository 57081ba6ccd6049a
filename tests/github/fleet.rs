//! Many agents on one token, and one on its own, on a virtual clock.

use std::time::Duration;

use crate::support::github::fleet::{CI, Fleet, Outcome, timed_queries};

#[track_caller]
fn assert_all_served(outcome: &Outcome) {
    let left = outcome.points_left.min(outcome.requests_left);
    assert_eq!(
        (outcome.delays.len(), outcome.refusals),
        (100, 0),
        "{outcome:?}"
    );
    assert!(left >= 200, "{outcome:?}");
}

#[test]
fn a_hundred_agents_on_a_jobs_token_all_get_their_verdict_and_leave_the_reserve() {
    let outcome = Fleet::hundred().run();
    assert_all_served(&outcome);
    assert!(outcome.delays[99] <= Duration::from_secs(36), "{outcome:?}");
}

/// So many failures within seconds run into a secondary limit, which is sat out.
#[test]
fn so_they_do_where_all_fail_and_need_evidence() {
    let fleet = Fleet {
        one_failure_in: 1,
        ..Fleet::hundred()
    };
    let outcome = fleet.run();
    assert_eq!(outcome.delays.len(), 100);
    assert!(
        outcome.points_left.min(outcome.requests_left) >= 200,
        "{outcome:?}"
    );
}

#[test]
fn so_they_do_where_the_token_may_not_probe() {
    let fleet = Fleet {
        can_probe: false,
        ..Fleet::hundred()
    };
    assert_all_served(&fleet.run());
}

#[test]
fn timed_queries_of_two_points_run_into_the_fakes_limit() {
    let fleet = Fleet {
        policy: timed_queries,
        surcharge: 1,
        ..Fleet::hundred()
    };
    let outcome = fleet.run();
    assert!(
        outcome.refusals > 0 && outcome.delays.is_empty(),
        "{outcome:?}"
    );
}

#[test]
fn one_agent_hears_of_a_failed_job_no_later_than_by_timed_queries() {
    for seconds in [5, 16, 36, 64, 111, 229, 351, 479] {
        let alone = Fleet {
            agents: 1,
            hourly: 5000,
            fails_after: Duration::from_secs(seconds),
            ..Fleet::hundred()
        };
        let timed = Fleet {
            policy: timed_queries,
            ..alone
        };
        assert!(alone.run().delays[0] <= timed.run().delays[0], "{seconds}");
    }
}

#[test]
fn a_lone_job_hears_of_a_failed_job_before_its_run_ends() {
    let alone = Fleet {
        agents: 1,
        fails_after: CI / 4,
        ..Fleet::hundred()
    };
    assert!(alone.run().delays[0] <= Duration::from_secs(36));
}
