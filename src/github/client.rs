//! Requests to GitHub: each bounded in time and size, and ended by the cancel token.

use std::cell::Cell;
use std::time::{Duration, Instant};

use octocrab::Octocrab;
use reqwest::header::HeaderMap;
use reqwest::{Response, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;

use super::access::Access;
use super::answer::{self, Answer, Problem};
use crate::cancel::TICK;
use crate::{Cancel, http};

/// GitHub gives a query up after ten seconds.
const TIMEOUT: Duration = Duration::from_secs(15);
const MAX_ANSWER_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// With the time until it lifts, if GitHub said.
    #[error("GitHub's rate limit is used up")]
    RateLimited(Option<Duration>),
    #[error("GitHub refused the token from {0} (HTTP 401): renew it")]
    Unauthorized(&'static str),
    #[error("GitHub answered HTTP {0}{1}")]
    Status(u16, String),
    #[error("GitHub said: {0}")]
    Refused(String),
    #[error("GitHub cannot be reached: {0}")]
    Unreachable(String),
    #[error("GitHub did not answer in time")]
    TimedOut,
    #[error("GitHub's answer cannot be read: {0}")]
    Malformed(String),
    #[error("the check was interrupted")]
    Cancelled,
}

impl Error {
    /// Whether the same request may succeed later.
    pub fn is_passing(&self) -> bool {
        match self {
            Self::Status(status, _) => *status >= 500,
            Self::Unauthorized(_) | Self::Cancelled => false,
            _ => true,
        }
    }

    /// Names only the deepest cause, since the outer ones hold the URL, which may be signed.
    pub(super) fn unreachable(error: impl std::error::Error) -> Self {
        let causes = std::iter::successors(error.source(), |cause| cause.source());
        let cause = causes.last().map(ToString::to_string);
        Self::Unreachable(cause.unwrap_or_else(|| "the request failed".to_owned()))
    }
}

/// What is left of the hourly allowance, as of an answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Quota {
    pub remaining: Option<u64>,
    /// How long GitHub wants no further request.
    pub hold: Option<Duration>,
}

impl Quota {
    fn of(headers: &HeaderMap) -> Self {
        let number = |name: &str| headers.get(name)?.to_str().ok()?.parse::<u64>().ok();
        let remaining = number("x-ratelimit-remaining");
        let now = jiff::Timestamp::now().as_second().unsigned_abs();
        let until_reset = number("x-ratelimit-reset")
            .filter(|_| remaining == Some(0))
            .map(|reset| reset.saturating_sub(now));
        let hold = number("retry-after").max(until_reset);
        Self {
            remaining,
            hold: hold.map(Duration::from_secs),
        }
    }

    fn is_spent(self) -> bool {
        self.remaining == Some(0) || self.hold.is_some()
    }
}

pub struct Client<'a> {
    pub(super) access: &'a Access,
    cancel: &'a Cancel,
    deadline: Instant,
    requests: Cell<u32>,
    quota: Cell<Quota>,
}

impl<'a> Client<'a> {
    pub fn new(access: &'a Access, cancel: &'a Cancel, deadline: Instant) -> Self {
        Self {
            access,
            cancel,
            deadline,
            requests: Cell::default(),
            quota: Cell::default(),
        }
    }

    /// How many requests have been made to the API.
    pub fn requests(&self) -> u32 {
        self.requests.get()
    }

    /// The GraphQL allowance, as of the last query.
    pub fn quota(&self) -> Quota {
        self.quota.get()
    }

    /// A query's data, and the problems with parts of it. Without a repository it has no data.
    pub(super) fn query<T: DeserializeOwned>(
        &self,
        query: &str,
        variables: &Value,
    ) -> Result<(T, Vec<Problem>), Error> {
        let body = json!({"query": query, "variables": variables});
        let bytes = self.block_on(TIMEOUT, async {
            let response = self.send(&self.access.graphql, Some(&body)).await?;
            self.quota.set(Quota::of(response.headers()));
            read(self.accept(response).await?).await
        })?;
        let Answer { data, errors } = answer::parse(&bytes)?;
        if data["repository"].is_object() {
            return Ok((answer::convert(data)?, errors));
        }
        let quota = self.quota();
        Err(match errors.first() {
            _ if quota.is_spent() || errors.iter().any(Problem::is_rate_limit) => {
                Error::RateLimited(quota.hold)
            }
            Some(problem) => Error::Refused(problem.message.clone()),
            None => Error::Malformed("it holds no repository".to_owned()),
        })
    }

    /// A REST resource, by its path below the API's root.
    pub(super) fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Error> {
        answer::parse(&self.block_on(TIMEOUT, async {
            let response = self.send(&self.rest_url(path)?, None).await?;
            read(self.accept(response).await?).await
        })?)
    }

    pub(super) fn rest_url(&self, path: &str) -> Result<Url, Error> {
        let root = self.access.rest.as_str().trim_end_matches('/');
        Url::parse(&format!("{root}/{path}")).map_err(Error::unreachable)
    }

    /// Sends the token to `url`, which must be one of the API's. Each request has a connection of
    /// its own, since nothing would tend one between two polls.
    pub(super) async fn send(&self, url: &Url, body: Option<&Value>) -> Result<Response, Error> {
        self.requests.set(self.requests() + 1);
        let transport = http::client_for(url).build().map_err(Error::unreachable)?;
        let github = Octocrab::builder()
            .personal_token(self.access.token.as_str())
            .base_uri(url.origin().ascii_serialization())
            .and_then(|builder| builder.build_with_reqwest(transport))
            .map_err(Error::unreachable)?;
        let path = &url[url::Position::BeforePath..url::Position::AfterQuery];
        let response = match body {
            Some(_) => github._post(path, body).await,
            None => github._get(path).await,
        };
        let response = response.map_err(Error::unreachable)?;
        Ok(response.map(reqwest::Body::wrap).into())
    }

    /// Turns any status but success into its error.
    pub(super) async fn accept(&self, response: Response) -> Result<Response, Error> {
        let (status, quota) = (response.status(), Quota::of(response.headers()));
        if status.is_success() {
            return Ok(response);
        }
        let body = read(response).await.unwrap_or_default();
        let problem: Problem = answer::parse(&body).unwrap_or_default();
        let is_limit = quota.is_spent() || problem.is_rate_limit();
        Err(match status {
            StatusCode::UNAUTHORIZED => Error::Unauthorized(self.access.token_source),
            StatusCode::TOO_MANY_REQUESTS => Error::RateLimited(quota.hold),
            StatusCode::FORBIDDEN if is_limit => Error::RateLimited(quota.hold),
            _ if problem.message.is_empty() => Error::Status(status.as_u16(), String::new()),
            _ => Error::Status(status.as_u16(), format!(": {}", problem.message)),
        })
    }

    /// Runs `work` until it is done, `timeout` or the deadline has passed, or it is cancelled.
    pub(super) fn block_on<T>(
        &self,
        timeout: Duration,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let end = self.deadline.min(Instant::now() + timeout);
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| Error::Unreachable(error.to_string()))?;
        let result = runtime.block_on(async {
            let mut work = std::pin::pin!(work);
            while !self.cancel.is_cancelled() {
                if Instant::now() >= end {
                    return Err(Error::TimedOut);
                }
                if let Ok(result) = tokio::time::timeout(TICK, &mut work).await {
                    return result;
                }
            }
            Err(Error::Cancelled)
        });
        // Dropping it would wait for a name lookup that hangs.
        runtime.shutdown_background();
        result
    }
}

async fn read(mut response: Response) -> Result<Vec<u8>, Error> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(Error::unreachable)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_ANSWER_BYTES {
            let limit = MAX_ANSWER_BYTES >> 20;
            return Err(Error::Malformed(format!("it is larger than {limit} MB")));
        }
    }
    Ok(body)
}
