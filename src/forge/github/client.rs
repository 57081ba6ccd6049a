//! Requests to GitHub's two APIs, and what their statuses and headers mean.

use std::cell::Cell;
use std::time::Duration;

use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::{ETAG, HeaderMap, IF_NONE_MATCH};
use reqwest::{Response, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;

use super::access::Access;
use super::response::{GraphQlResponse, Problem};
use crate::forge::error::ForgeError;
use crate::forge::json;
use crate::forge::model::{Quota, Usage};
use crate::forge::traits::Caller;
use crate::forge::transport::{block_on, header, read_body};
use crate::http;

/// GitHub gives a query up after ten seconds.
pub(super) const TIMEOUT: Duration = Duration::from_secs(15);

enum Method<'a> {
    Get(HeaderMap),
    Post(&'a Value),
}

pub struct Client<'a> {
    pub(super) access: Access,
    pub(super) caller: Caller<'a>,
    queries: Cell<u32>,
    /// The two APIs have an allowance each.
    quota: Cell<Quota>,
    rest_quota: Cell<Quota>,
}

impl<'a> Client<'a> {
    pub fn new(access: Access, caller: Caller<'a>) -> Self {
        Self {
            access,
            caller,
            queries: Cell::default(),
            rest_quota: Cell::default(),
            quota: Cell::default(),
        }
    }

    pub fn usage(&self) -> Usage {
        Usage {
            queries: self.queries.get(),
            quota: self.quota.get(),
        }
    }

    pub fn rest_quota(&self) -> Quota {
        self.rest_quota.get()
    }

    /// A query's data, and the problems with parts of it. Without a repository it has no data.
    pub(super) fn query<T: DeserializeOwned>(
        &self,
        query: &str,
        variables: &Value,
    ) -> Result<(T, Vec<Problem>), ForgeError> {
        let (data, problems) = self.query_json(query, variables)?;
        Ok((json::convert(data)?, problems))
    }

    /// The requests are not generic, so that an executable has one copy of their code.
    fn query_json(
        &self,
        query: &str,
        variables: &Value,
    ) -> Result<(Value, Vec<Problem>), ForgeError> {
        let body = json!({"query": query, "variables": variables});
        let bytes = block_on(self.caller, TIMEOUT, async {
            self.queries.set(self.queries.get() + 1);
            let response = self.send(&self.access.graphql, Method::Post(&body)).await?;
            self.quota.set(quota_of(response.headers()));
            read_body(self.accept(response).await?).await
        })?;
        let GraphQlResponse { data, errors } = json::parse(&bytes)?;
        if data["repository"].is_object() {
            return Ok((data, errors));
        }
        let quota = self.quota.get();
        if quota.is_spent() || errors.iter().any(Problem::is_rate_limit) {
            return Err(ForgeError::RateLimited(quota.retry_after));
        }
        Err(match errors.first() {
            Some(problem) if problem.is_internal() => ForgeError::Internal(problem.message.clone()),
            Some(problem) => ForgeError::Refused(problem.message.clone()),
            None => ForgeError::Malformed("it holds no repository".to_owned()),
        })
    }

    /// A REST resource, by its path below the API's root.
    pub(super) fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, ForgeError> {
        let (value, _) = self.get_if_changed(path, None)?.ok_or(ForgeError::Status(
            StatusCode::NOT_MODIFIED.as_u16(),
            String::new(),
        ))?;
        Ok(value)
    }

    /// The same with its `ETag`, or `None` if it still has `etag`.
    pub(super) fn get_if_changed<T: DeserializeOwned>(
        &self,
        path: &str,
        etag: Option<&str>,
    ) -> Result<Option<(T, Option<String>)>, ForgeError> {
        let Some((value, etag)) = self.get_json(path, etag)? else {
            return Ok(None);
        };
        Ok(Some((json::convert(value)?, etag)))
    }

    fn get_json(
        &self,
        path: &str,
        etag: Option<&str>,
    ) -> Result<Option<(Value, Option<String>)>, ForgeError> {
        block_on(self.caller, TIMEOUT, async {
            let response = self.send_get(&self.rest_url(path)?, etag).await?;
            if response.status() == StatusCode::NOT_MODIFIED {
                return Ok(None);
            }
            let etag = header(response.headers(), ETAG.as_str()).map(str::to_owned);
            let body = read_body(self.accept(response).await?).await?;
            Ok(Some((json::without_nulls(&body)?, etag)))
        })
    }

    pub(super) async fn send_get(
        &self,
        url: &Url,
        etag: Option<&str>,
    ) -> Result<Response, ForgeError> {
        let mut headers = HeaderMap::new();
        if let Some(etag) = etag.and_then(|etag| etag.parse().ok()) {
            headers.insert(IF_NONE_MATCH, etag);
        }
        let response = self.send(url, Method::Get(headers)).await?;
        let quota = quota_of(response.headers());
        // An error from a proxy says nothing of the allowance.
        if quota.remaining.is_some() {
            self.rest_quota.set(quota);
        }
        Ok(response)
    }

    pub(super) fn rest_url(&self, path: &str) -> Result<Url, ForgeError> {
        let root = self.access.rest.as_str().trim_end_matches('/');
        Url::parse(&format!("{root}/{path}")).map_err(ForgeError::unreachable)
    }

    /// Sends the token to `url`, which must be one of the API's. Each request has a connection of
    /// its own, since nothing would tend one between two polls.
    async fn send(&self, url: &Url, method: Method<'_>) -> Result<Response, ForgeError> {
        let client = http::client_for(url)
            .build()
            .map_err(ForgeError::unreachable)?;
        let request = match method {
            Method::Post(body) => client.post(url.clone()).json(body),
            Method::Get(headers) => client.get(url.clone()).headers(headers),
        };
        let sent = request.bearer_auth(&self.access.token).send().await;
        let response = sent.map_err(ForgeError::unreachable)?;
        tracing::debug!(
            path = url.path(),
            status = response.status().as_u16(),
            "asked GitHub"
        );
        Ok(response)
    }

    /// Turns any status but success into its error.
    pub(super) async fn accept(&self, response: Response) -> Result<Response, ForgeError> {
        let (status, quota) = (response.status(), quota_of(response.headers()));
        if status.is_success() {
            return Ok(response);
        }
        let body = read_body(response).await.unwrap_or_default();
        let problem: Problem = json::parse(&body).unwrap_or_default();
        let is_limit = quota.is_spent() || problem.is_rate_limit();
        Err(match status {
            StatusCode::UNAUTHORIZED => ForgeError::Unauthorized {
                source: self.access.token_source,
                mend: if self.access.is_apps() {
                    "an app's token lasts an hour, so make a new one"
                } else {
                    "renew it"
                },
            },
            StatusCode::TOO_MANY_REQUESTS => ForgeError::RateLimited(quota.retry_after),
            StatusCode::FORBIDDEN if is_limit => ForgeError::RateLimited(quota.retry_after),
            _ => ForgeError::Status(status.as_u16(), problem.message),
        })
    }
}

fn quota_of(headers: &HeaderMap) -> Quota {
    let number = |name: &str| header(headers, name)?.parse::<u64>().ok();
    let remaining = number("x-ratelimit-remaining");
    let renews_in = number("x-ratelimit-reset").map(|reset| {
        // The time is by GitHub's clock, which need not agree with ours.
        let date = header(headers, "date");
        let now = date.and_then(|date| DateTimeParser::new().parse_timestamp(date).ok());
        let now = now.unwrap_or_else(jiff::Timestamp::now);
        Duration::from_secs(reset.saturating_sub(now.as_second().unsigned_abs()))
    });
    // Every response says when the allowance is renewed, but that is a wait only once it is spent.
    let until_renewal = renews_in.filter(|_| remaining == Some(0));
    Quota {
        remaining,
        renews_in,
        retry_after: number("retry-after")
            .map(Duration::from_secs)
            .max(until_renewal),
    }
}
