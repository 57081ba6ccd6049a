//! Requests to GitHub's two APIs, and what their statuses and headers mean.

use std::cell::Cell;
use std::time::Duration;

use octocrab::Octocrab;
use reqwest::header::HeaderMap;
use reqwest::{Response, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;

use super::access::Access;
use super::response::{self, GraphQlResponse, Problem};
use crate::forge::error::ForgeError;
use crate::forge::model::{Quota, Usage};
use crate::forge::traits::Caller;
use crate::forge::transport::{block_on, read_body};
use crate::http;

/// GitHub gives a query up after ten seconds.
const TIMEOUT: Duration = Duration::from_secs(15);

pub struct Client<'a> {
    pub(super) access: Access,
    pub(super) caller: Caller<'a>,
    requests: Cell<u32>,
    quota: Cell<Quota>,
}

impl<'a> Client<'a> {
    pub fn new(access: Access, caller: Caller<'a>) -> Self {
        Self {
            access,
            caller,
            requests: Cell::default(),
            quota: Cell::default(),
        }
    }

    /// How many requests have been made, and the GraphQL allowance as of the last query.
    pub fn usage(&self) -> Usage {
        Usage {
            requests: self.requests.get(),
            quota: self.quota.get(),
        }
    }

    /// A query's data, and the problems with parts of it. Without a repository it has no data.
    pub(super) fn query<T: DeserializeOwned>(
        &self,
        query: &str,
        variables: &Value,
    ) -> Result<(T, Vec<Problem>), ForgeError> {
        let body = json!({"query": query, "variables": variables});
        let bytes = block_on(self.caller, TIMEOUT, async {
            let response = self.send(&self.access.graphql, Some(&body)).await?;
            self.quota.set(quota_of(response.headers()));
            read_body(self.accept(response).await?).await
        })?;
        let GraphQlResponse { data, errors } = response::parse(&bytes)?;
        if data["repository"].is_object() {
            return Ok((response::convert(data)?, errors));
        }
        let quota = self.quota.get();
        if quota.is_spent() || errors.iter().any(Problem::is_rate_limit) {
            return Err(ForgeError::RateLimited(quota.retry_after));
        }
        Err(match errors.first() {
            Some(problem) => ForgeError::Refused(problem.message.clone()),
            None => ForgeError::Malformed("it holds no repository".to_owned()),
        })
    }

    /// A REST resource, by its path below the API's root.
    pub(super) fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, ForgeError> {
        response::parse(&block_on(self.caller, TIMEOUT, async {
            let response = self.send(&self.rest_url(path)?, None).await?;
            read_body(self.accept(response).await?).await
        })?)
    }

    pub(super) fn rest_url(&self, path: &str) -> Result<Url, ForgeError> {
        let root = self.access.rest.as_str().trim_end_matches('/');
        Url::parse(&format!("{root}/{path}")).map_err(ForgeError::unreachable)
    }

    /// Sends the token to `url`, which must be one of the API's. Each request has a connection of
    /// its own, since nothing would tend one between two polls.
    pub(super) async fn send(
        &self,
        url: &Url,
        body: Option<&Value>,
    ) -> Result<Response, ForgeError> {
        self.requests.set(self.requests.get() + 1);
        let transport = http::client_for(url)
            .build()
            .map_err(ForgeError::unreachable)?;
        let github = Octocrab::builder()
            .personal_token(self.access.token.as_str())
            .base_uri(url.origin().ascii_serialization())
            .and_then(|builder| builder.build_with_reqwest(transport))
            .map_err(ForgeError::unreachable)?;
        let path = &url[url::Position::BeforePath..url::Position::AfterQuery];
        let response = match body {
            Some(_) => github._post(path, body).await,
            None => github._get(path).await,
        };
        let response = response.map_err(ForgeError::unreachable)?;
        tracing::debug!(
            path = url.path(),
            status = response.status().as_u16(),
            "asked GitHub"
        );
        Ok(response.map(reqwest::Body::wrap).into())
    }

    /// Turns any status but success into its error.
    pub(super) async fn accept(&self, response: Response) -> Result<Response, ForgeError> {
        let (status, quota) = (response.status(), quota_of(response.headers()));
        if status.is_success() {
            return Ok(response);
        }
        let body = read_body(response).await.unwrap_or_default();
        let problem: Problem = response::parse(&body).unwrap_or_default();
        let is_limit = quota.is_spent() || problem.is_rate_limit();
        Err(match status {
            StatusCode::UNAUTHORIZED => ForgeError::Unauthorized(self.access.token_source),
            StatusCode::TOO_MANY_REQUESTS => ForgeError::RateLimited(quota.retry_after),
            StatusCode::FORBIDDEN if is_limit => ForgeError::RateLimited(quota.retry_after),
            _ => ForgeError::Status(status.as_u16(), problem.message),
        })
    }
}

fn quota_of(headers: &HeaderMap) -> Quota {
    let number = |name: &str| headers.get(name)?.to_str().ok()?.parse::<u64>().ok();
    let remaining = number("x-ratelimit-remaining");
    let mut seconds = number("retry-after");
    // Every response says when the allowance is renewed, but that is a wait only once it is spent.
    if remaining == Some(0)
        && let Some(reset) = number("x-ratelimit-reset")
    {
        let now = jiff::Timestamp::now().as_second().unsigned_abs();
        seconds = seconds.max(Some(reset.saturating_sub(now)));
    }
    Quota {
        remaining,
        retry_after: seconds.map(Duration::from_secs),
    }
}
