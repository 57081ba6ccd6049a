use super::*;
use crate::forge::model::CiCheck;
use crate::untrusted::safe::text;

const HOUR: Duration = Duration::from_hours(1);

type Answer = Result<Pending, ForgeError>;

fn running() -> Pending {
    Pending::Checks(text!("test"))
}

fn left(remaining: u64) -> Quota {
    Quota {
        remaining: Some(remaining),
        ..Quota::default()
    }
}

/// A wait in which the queries get `answers` in turn, and the last repeats.
struct Trial {
    schedule: Schedule,
    quota: Quota,
    pages: u32,
    after_probe: fn(&mut Schedule, Duration) -> Next,
}

/// The second of each look, and how the wait ended.
#[derive(Debug)]
struct Looks {
    queries: Vec<u64>,
    probes: Vec<u64>,
    end: Next,
}

impl Trial {
    fn of(wanted: Duration, time_left: Duration) -> Self {
        Self {
            schedule: Schedule::new(wanted, time_left, fastrand::Rng::with_seed(1)),
            quota: left(4999),
            pages: 1,
            after_probe: Schedule::after_quiet_probe,
        }
    }

    fn ten_minutes() -> Self {
        Self::of(Duration::from_mins(10), HOUR)
    }

    fn with_quota(quota: Quota) -> Self {
        Self {
            quota,
            ..Self::ten_minutes()
        }
    }

    fn run(mut self, answers: &[Answer]) -> Looks {
        let (mut queries, mut probes) = (Vec::new(), Vec::new());
        let (mut next, mut waited) = (Next::Query(Duration::ZERO), Duration::ZERO);
        loop {
            next = match next {
                Next::Query(pause) => {
                    waited += pause;
                    queries.push(waited.as_secs());
                    self.after(&answers[answers.len().min(queries.len()) - 1], waited)
                }
                Next::Probe(pause) => {
                    waited += pause;
                    probes.push(waited.as_secs());
                    (self.after_probe)(&mut self.schedule, waited)
                }
                end => {
                    return Looks {
                        queries,
                        probes,
                        end,
                    };
                }
            };
        }
    }

    fn after(&mut self, answer: &Answer, waited: Duration) -> Next {
        let pending = match answer {
            Ok(pending) => pending.clone(),
            Err(error) => return self.schedule.after_error(error, waited),
        };
        let awaited = Awaited {
            checks: Vec::from_iter((pending == running()).then(CiCheck::default)),
            pending,
            wants_reviews: true,
        };
        self.schedule
            .after_answer(&awaited, self.pages, self.quota, waited)
    }
}

fn queries(answers: &[Answer]) -> Vec<u64> {
    Trial::ten_minutes().run(answers).queries
}

#[test]
fn an_ample_allowance_is_spent_on_thirteen_queries_in_ten_minutes() {
    for quota in [left(1001), Quota::default()] {
        let looks = Trial::with_quota(quota).run(&[Ok(running())]);
        assert_eq!(
            looks.queries,
            [0, 15, 35, 65, 110, 170, 230, 290, 350, 410, 470, 530, 600]
        );
        assert!(looks.probes.is_empty());
    }
}

#[test]
fn a_job_token_probes_and_asks_again_only_after_five_minutes_and_at_the_end() {
    let looks = Trial::with_quota(left(999)).run(&[Ok(running())]);
    assert_eq!(looks.queries, [0, 300, 600]);
    let mut all = [looks.queries, looks.probes].concat();
    all.sort_unstable();
    let pauses: Vec<u64> = all.windows(2).map(|pair| pair[1] - pair[0]).collect();
    assert!(pauses.iter().all(|pause| *pause <= 36), "{pauses:?}");
    assert!(
        pauses.len() < 25 && pauses[..3] != pauses[3..6],
        "{pauses:?}"
    );
}

#[test]
fn a_probe_with_news_is_followed_by_a_query_until_it_has_cried_wolf() {
    let trial = Trial {
        after_probe: |schedule, _| schedule.after_probe_with_news(),
        ..Trial::with_quota(left(999))
    };
    let looks = trial.run(&[Ok(running())]);
    assert_eq!(looks.probes, looks.queries[1..5]);
}

#[test]
fn without_probes_the_queries_are_timed_by_what_is_left() {
    let with = |remaining| {
        let trial = Trial {
            after_probe: |schedule, waited| schedule.after_failed_probe(None, waited),
            ..Trial::with_quota(left(remaining))
        };
        let looks = trial.run(&[Ok(running())]);
        assert_eq!(looks.probes.len(), 1);
        looks.queries
    };
    assert_eq!(with(999).len(), 13);
    assert_eq!(with(800).len(), 11);
    assert_eq!(with(500), [0, 120, 240, 360, 480, 600]);
    assert_eq!(with(400), [0, 300, 600]);
    assert_eq!(with(201), [0, 600]);
}

#[test]
fn the_reserve_is_left_unless_the_allowance_is_renewed_in_time() {
    let renewing = |seconds| Quota {
        renews_in: Some(Duration::from_secs(seconds)),
        ..left(200)
    };
    let looks = Trial::with_quota(renewing(700)).run(&[Ok(running())]);
    assert_eq!((looks.queries, looks.end), (vec![0], Next::Yield));
    let looks = Trial::with_quota(renewing(400)).run(&[Ok(running()), Ok(Pending::Nothing)]);
    assert_eq!((looks.queries, looks.end), (vec![0, 400], Next::End));
}

#[test]
fn answers_of_several_pages_come_less_often() {
    let trial = Trial {
        pages: 2,
        ..Trial::ten_minutes()
    };
    let looks = trial.run(&[Ok(running())]);
    assert_eq!(looks.queries, [0, 30, 70, 130, 220, 340, 460, 580, 600]);
}

#[test]
fn nothing_pending_or_no_time_means_one_request() {
    assert_eq!(queries(&[Ok(Pending::Nothing)]), [0]);
    for answer in [Ok(running()), Err(ForgeError::TimedOut)] {
        let trial = Trial {
            quota: left(10),
            ..Trial::of(Duration::ZERO, HOUR)
        };
        let looks = trial.run(&[answer]);
        assert_eq!((looks.queries, looks.end), (vec![0], Next::End));
    }
}

#[test]
fn two_hours_of_waiting_for_reviews_make_about_fifty_requests() {
    let times = Trial::of(2 * HOUR, 24 * HOUR)
        .run(&[Ok(Pending::Review)])
        .queries;
    assert_eq!(times[..4], [0, 15, 35, 65]);
    assert_eq!((times.len(), times.last()), (51, Some(&7200)));
}

#[test]
fn checks_get_a_minute_to_appear() {
    assert_eq!(queries(&[Ok(Pending::Start)]), [0, 15, 35, 65]);
    let looks = Trial::with_quota(left(900)).run(&[Ok(Pending::Start)]);
    assert_eq!((looks.queries, looks.probes), (vec![0, 60], vec![]));
}

#[test]
fn the_wait_ends_before_the_deadline() {
    for (time_left, last_query) in [(570, 540), (30, 20), (3, 2)] {
        for quota in [left(4999), left(999)] {
            let trial = Trial {
                quota,
                ..Trial::of(HOUR, Duration::from_secs(time_left))
            };
            assert_eq!(trial.run(&[Ok(running())]).queries.pop(), Some(last_query));
        }
    }
}

#[test]
fn a_rate_limit_is_obeyed_or_backed_off_from() {
    let limited = |seconds| Err(ForgeError::RateLimited(Some(Duration::from_secs(seconds))));
    let unstated = || Err(ForgeError::RateLimited(None));
    assert_eq!(
        queries(&[Ok(running()), limited(100)]),
        [0, 15, 115, 215, 315]
    );
    assert_eq!(queries(&[Ok(running()), limited(3000)]), [0, 15]);
    assert_eq!(queries(&[Ok(running()), unstated()]), [0, 15, 75, 195, 375]);
    assert_eq!(queries(&[limited(90), Ok(Pending::Nothing)]), [0, 90]);
    assert_eq!(queries(&[unstated(), Ok(Pending::Nothing)]), [0, 60]);
}

#[test]
fn an_outage_is_tried_again_and_a_refusal_is_not() {
    let outage = || Err(ForgeError::Status(502, String::new()));
    assert_eq!(queries(&[outage()]), [0, 2, 7, 22]);
    assert_eq!(queries(&[Ok(running()), outage()]), [0, 15, 35, 65, 110]);
    assert_eq!(
        queries(&[Err(ForgeError::Unreachable(String::new()))]),
        [0, 2]
    );
    assert_eq!(queries(&[Err(ForgeError::Refused(String::new()))]), [0]);
    let revoked = ForgeError::Unauthorized {
        source: "GH_TOKEN",
        mend: "",
    };
    assert_eq!(queries(&[Ok(running()), Err(revoked)]), [0, 15]);
}
