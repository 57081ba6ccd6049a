//! What went wrong with a server, in words for people and models.

use std::error::Error;
use std::io;
use std::time::Duration;

use rmcp::ErrorData;
use rmcp::service::{ClientInitializeError, ServiceError};
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;

use super::child::Child;
use crate::agent::error::with_causes;
use crate::agent::http::describe;
use crate::untrusted::{Redactor, tail};

const MAX_CAUSE_CHARS: usize = 1000;
const MAX_STDERR_BYTES: usize = 800;
const TOO_LARGE: &str = "its answer is larger than 16 MiB";

pub enum ServerError {
    /// The server answered, with an error.
    Refused(Box<ErrorData>),
    Closed,
    Timeout(Duration),
    Other(String),
}

impl ServerError {
    /// Describes it in one line without secrets, with the last of stderr where that may tell why.
    pub async fn explain(self, child: Option<&Child>, redactor: &Redactor) -> String {
        if let (Self::Closed, Some(child)) = (&self, child) {
            child.wait_for_exit().await;
        }
        let quotes_stderr = matches!(self, Self::Closed | Self::Timeout(_));
        let cause = match self {
            Self::Refused(error) => format!("{} (error {})", error.message, error.code.0),
            Self::Closed => child
                .and_then(Child::describe_exit)
                .unwrap_or_else(|| "the connection was closed".into()),
            Self::Timeout(limit) => format!("no answer within {limit:?}"),
            Self::Other(cause) => cause,
        };
        let cause = redactor.line(&cause, MAX_CAUSE_CHARS);
        let stderr = match child {
            Some(child) if quotes_stderr => child.last_lines(),
            _ => return cause,
        };
        match tail(&redactor.line(&stderr, usize::MAX), MAX_STDERR_BYTES) {
            "" => cause,
            stderr => format!("{cause}; its stderr ends: {stderr}"),
        }
    }
}

impl From<String> for ServerError {
    fn from(cause: String) -> Self {
        Self::Other(cause)
    }
}

impl From<ServiceError> for ServerError {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::McpError(error) => Self::Refused(Box::new(error)),
            ServiceError::TransportSend(error) => error.into(),
            ServiceError::TransportClosed => Self::Closed,
            ServiceError::ResponseTooLarge { .. } => Self::Other(TOO_LARGE.into()),
            other => Self::Other(other.to_string()),
        }
    }
}

impl From<Box<ClientInitializeError>> for ServerError {
    fn from(error: Box<ClientInitializeError>) -> Self {
        match *error {
            ClientInitializeError::JsonRpcError(error) => Self::Refused(Box::new(error)),
            ClientInitializeError::TransportError { error, .. } => error.into(),
            ClientInitializeError::ConnectionClosed(_) => Self::Closed,
            ClientInitializeError::ResponseTooLarge { .. } => Self::Other(TOO_LARGE.into()),
            other => Self::Other(other.to_string()),
        }
    }
}

impl From<DynamicTransportError> for ServerError {
    fn from(DynamicTransportError { error, .. }: DynamicTransportError) -> Self {
        match error
            .downcast::<StreamableHttpError<reqwest::Error>>()
            .map(|error| *error)
        {
            Ok(StreamableHttpError::Client(error)) => Self::Other(describe(error)),
            Ok(StreamableHttpError::AuthRequired(_)) => {
                Self::Other("HTTP 401: check its Authorization header".into())
            }
            Ok(StreamableHttpError::InsufficientScope(_)) => {
                Self::Other("HTTP 403: its token lacks a scope".into())
            }
            Ok(StreamableHttpError::ResponseBodyTooLarge { .. }) => Self::Other(TOO_LARGE.into()),
            Ok(StreamableHttpError::UnexpectedServerResponse(response)) => {
                Self::Other(response.into_owned())
            }
            Ok(other) => Self::Other(with_causes(&other)),
            Err(other) if is_broken_pipe(&*other) => Self::Closed,
            Err(other) => Self::Other(with_causes(&*other)),
        }
    }
}

fn is_broken_pipe(error: &(dyn Error + 'static)) -> bool {
    error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
