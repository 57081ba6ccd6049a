//! GitHub's rate limits: an hourly allowance for each API, and the secondary limits on both.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::json;

use super::super::http::Response;
use super::refusal;

const MINUTE: Duration = Duration::from_mins(1);
const HOUR: Duration = Duration::from_hours(1);
const MOST_AT_ONCE: usize = 100;
const SERVER_TIME_A_MINUTE: Duration = Duration::from_secs(90);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Api {
    GraphQl,
    Rest,
}

impl Api {
    /// GitHub publishes no such times, so these are guesses.
    fn server_time(self) -> Duration {
        Duration::from_millis(if self == Self::GraphQl { 500 } else { 80 })
    }

    fn most_a_minute(self) -> usize {
        if self == Self::GraphQl { 2000 } else { 900 }
    }
}

pub struct Limits {
    /// Of each API: 5,000 for a person's token, and 1,000 for a job's.
    pub hourly: u64,
    pub points_used: u64,
    pub requests_used: u64,
    /// The time since the start, on a clock that a test moves. With `None`, it is the real one.
    pub clock: Option<Duration>,
    /// How many requests a limit has refused.
    pub refusals: u32,
    /// What each query costs beyond its true price.
    pub surcharge: u64,
    start: (Instant, Timestamp),
    renewal: Duration,
    /// The last minute's requests, each with its endpoint.
    recent: VecDeque<(Duration, Api, String)>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            hourly: 5000,
            points_used: 0,
            requests_used: 0,
            clock: None,
            refusals: 0,
            surcharge: 0,
            start: (Instant::now(), Timestamp::now()),
            renewal: HOUR,
            recent: VecDeque::new(),
        }
    }
}

impl Limits {
    pub fn points_left(&self) -> u64 {
        self.hourly.saturating_sub(self.points_used)
    }

    pub fn requests_left(&self) -> u64 {
        self.hourly.saturating_sub(self.requests_used)
    }

    /// Takes `cost` from an allowance, or gives the refusal. Even what is free needs some left.
    pub(super) fn admit(&mut self, api: Api, endpoint: &str, cost: u64) -> Option<Response> {
        let now = self.now();
        while now >= self.renewal {
            (self.points_used, self.requests_used) = (0, 0);
            self.renewal += HOUR;
        }
        let refused = if self.left(api) == 0 {
            Some(spent(api))
        } else if self.is_too_busy(api, endpoint) {
            Some(
                refusal(403, "You have exceeded a secondary rate limit.")
                    .header("retry-after", "60"),
            )
        } else {
            None
        };
        if refused.is_some() {
            self.refusals += 1;
            return refused;
        }
        self.recent.push_back((now, api, endpoint.to_owned()));
        match api {
            Api::GraphQl => self.points_used += cost + self.surcharge,
            Api::Rest => self.requests_used += cost,
        }
        None
    }

    pub(super) fn stamp(&self, api: Api, response: Response) -> Response {
        let at = |time: Duration| self.start.1 + time;
        response
            .header(
                "date",
                at(self.now())
                    .strftime("%a, %d %b %Y %H:%M:%S GMT")
                    .to_string(),
            )
            .header("x-ratelimit-limit", self.hourly.to_string())
            .header("x-ratelimit-remaining", self.left(api).to_string())
            .header(
                "x-ratelimit-reset",
                at(self.renewal).as_second().to_string(),
            )
    }

    fn now(&self) -> Duration {
        self.clock.unwrap_or_else(|| self.start.0.elapsed())
    }

    fn left(&self, api: Api) -> u64 {
        match api {
            Api::GraphQl => self.points_left(),
            Api::Rest => self.requests_left(),
        }
    }

    fn is_too_busy(&mut self, api: Api, endpoint: &str) -> bool {
        let now = self.now();
        self.recent.retain(|(time, ..)| *time + MINUTE > now);
        let recent = || self.recent.iter();
        recent()
            .filter(|(time, api, _)| *time + api.server_time() > now)
            .count()
            >= MOST_AT_ONCE
            || recent().filter(|(.., other)| other == endpoint).count() >= api.most_a_minute()
            || recent()
                .map(|(_, api, _)| api.server_time())
                .sum::<Duration>()
                >= SERVER_TIME_A_MINUTE
    }
}

fn spent(api: Api) -> Response {
    let message = "API rate limit exceeded for installation.";
    match api {
        Api::GraphQl => Response::json(
            200,
            &json!({"errors": [{"type": "RATE_LIMITED", "message": message}]}),
        ),
        Api::Rest => refusal(403, message),
    }
}
