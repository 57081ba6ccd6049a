//! A client for a REST API that takes a bearer token. It only reads.

use std::cell::OnceCell;
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{Client, Response, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::account::Token;
use super::download::{LOG_TIMEOUT, MAX_REDIRECTS, Window, follow, redirect_of};
use super::error::ForgeError;
use super::json;
use super::server::Server;
use super::traits::Caller;
use super::transport::{Runtime, header, read_body};
use crate::http;
use crate::ids::BranchName;

const TIMEOUT: Duration = Duration::from_secs(15);

/// The requests of one look share a connection. Nothing tends it between two looks.
const IDLE_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Rest<'a> {
    api: Server,
    pub token: Token,
    client: OnceCell<Client>,
    runtime: Runtime<'a>,
}

/// `text` as one step of a path, or as the value of a parameter.
pub fn encoded(text: impl AsRef<[u8]>) -> String {
    url::form_urlencoded::byte_serialize(text.as_ref()).collect()
}

pub fn encoded_branch(branch: &BranchName) -> String {
    encoded(branch.to_os_string().as_bytes())
}

/// `path` with further parameters.
pub fn with_parameters(path: &str, parameters: &str) -> String {
    let separator = if path.contains('?') { '&' } else { '?' };
    format!("{path}{separator}{parameters}")
}

/// `None` in place of a 404.
pub fn if_found<T>(result: Result<T, ForgeError>) -> Result<Option<T>, ForgeError> {
    match result {
        Err(ForgeError::Status(404, _)) => Ok(None),
        other => other.map(Some),
    }
}

/// rustls has only its own words for a server that answers in plain HTTP.
fn unreachable(error: reqwest::Error) -> ForgeError {
    match ForgeError::unreachable(error) {
        ForgeError::Unreachable(cause) if cause.contains("InvalidContentType") => {
            ForgeError::Withheld(
                "does not answer in https: if it has none, start its address with http://",
            )
        }
        other => other,
    }
}

impl<'a> Rest<'a> {
    pub fn new(api: Server, token: Token, caller: Caller<'a>) -> Self {
        Self {
            api,
            token,
            client: OnceCell::new(),
            runtime: Runtime::new(caller),
        }
    }

    /// A resource, by its path below the API's root.
    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, ForgeError> {
        json::convert(self.get_with_headers(path)?.0)
    }

    /// This is not generic, so that an executable has one copy of a request's code.
    pub fn get_with_headers(&self, path: &str) -> Result<(Value, HeaderMap), ForgeError> {
        self.runtime.block_on(TIMEOUT, async {
            let (_, response) = self.send(path).await?;
            let response = self.accept(response).await?;
            let headers = response.headers().clone();
            Ok((json::without_nulls(&read_body(response).await?)?, headers))
        })
    }

    /// What the doctor says of a resource: that it was read, and of a list how long it is.
    pub fn describe(&self, path: &str) -> Result<String, ForgeError> {
        Ok(match self.get_with_headers(path)?.0 {
            Value::Array(items) => format!("read: {}", items.len()),
            _ => "read".to_owned(),
        })
    }

    /// The part of a log that leads up to the last `mark` in it, or else its end.
    pub fn log(&self, path: &str, mark: &'static str) -> Result<String, ForgeError> {
        let mut window = Window::new(mark);
        let downloaded = self.runtime.block_on(LOG_TIMEOUT, async {
            let (url, response) = self.send(path).await?;
            let response = follow(url, response).await?;
            window.read(self.accept(response).await?).await
        });
        window.into_text(downloaded)
    }

    /// The same for a log outside the API, which is asked for without the token.
    pub fn public_log(&self, url: &str, mark: &'static str) -> Result<String, ForgeError> {
        let url = Url::parse(url).map_err(ForgeError::unreachable)?;
        let mut window = Window::new(mark);
        let downloaded = self.runtime.block_on(LOG_TIMEOUT, async {
            let sent = self.client(&url)?.get(url).send().await;
            let response = sent.map_err(ForgeError::unreachable)?;
            if !response.status().is_success() {
                return Err(ForgeError::Status(
                    response.status().as_u16(),
                    String::new(),
                ));
            }
            window.read(response).await
        });
        window.into_text(downloaded)
    }

    /// Follows the redirects that stay within the API, as that of a renamed repository does. Also
    /// returns the address that answered.
    async fn send(&self, path: &str) -> Result<(Url, Response), ForgeError> {
        let root = self.api.url("");
        let mut url = Url::parse(&self.api.url(path)).map_err(ForgeError::unreachable)?;
        let mut redirects = 0;
        loop {
            let request = self.client(&url)?.get(url.clone());
            let sent = request.bearer_auth(&self.token.text).send().await;
            let response = sent.map_err(unreachable)?;
            tracing::debug!(
                path = url.path(),
                status = response.status().as_u16(),
                "asked the forge"
            );
            match redirect_of(&response, &url) {
                Some(next) if next.as_str().starts_with(&root) && redirects < MAX_REDIRECTS => {
                    url = next;
                    redirects += 1;
                }
                _ => return Ok((url, response)),
            }
        }
    }

    fn client(&self, url: &Url) -> Result<&Client, ForgeError> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let builder = http::client_for(url).pool_idle_timeout(IDLE_TIMEOUT);
        let client = builder.build().map_err(ForgeError::unreachable)?;
        Ok(self.client.get_or_init(|| client))
    }

    /// Turns any status but success into its error.
    async fn accept(&self, response: Response) -> Result<Response, ForgeError> {
        let status = response.status();
        match status {
            _ if status.is_success() => Ok(response),
            _ if status.is_redirection() => Err(ForgeError::Status(
                status.as_u16(),
                format!(
                    "it redirects away from {}, and the token stays there",
                    self.api.address()
                ),
            )),
            StatusCode::UNAUTHORIZED => Err(ForgeError::Unauthorized {
                source: self.token.source,
                mend: "renew it",
            }),
            StatusCode::TOO_MANY_REQUESTS => {
                let pause = header(response.headers(), RETRY_AFTER.as_str());
                let seconds = pause.and_then(|seconds| seconds.parse().ok());
                Err(ForgeError::RateLimited(seconds.map(Duration::from_secs)))
            }
            _ => {
                let body = read_body(response).await.unwrap_or_default();
                // A proxy answers in HTML, of which nothing is worth repeating.
                let problem = json::without_nulls(&body).unwrap_or_default();
                let said = ["message", "error_description", "error"]
                    .into_iter()
                    .find_map(|field| problem[field].as_str());
                // GitLab starts its message with the status.
                let said = said.unwrap_or_default().trim_start_matches(status.as_str());
                Err(ForgeError::Status(status.as_u16(), said.trim().to_owned()))
            }
        }
    }
}
