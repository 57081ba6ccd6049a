//! The `maestri-ask` adapter, by which a Firstmate host hears that an async ask is over.
//!
//! The host reads the [`manifest`], then runs [`handshake`] before each [`invoke`]. It passes on no
//! `MAESTRI_*` variable, so the scope travels in the [`config_ref`]. Nothing here writes.

use std::io::Read;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::asks::{self, Id, MAX_WAIT_SECONDS, Store};
use super::{canonical_json, is_sha256};
use crate::untrusted::{head, one_line};
use crate::{Env, files};

pub const EXTENSION_ID: &str = "org.maestri.pi-operator";
pub const ADAPTER: &str = "maestri-ask";
/// The names, inside the package, of the manifest and of the copy of `mpo-extension`.
pub const MANIFEST_FILE: &str = "firstmate-extension.json";
pub const ENTRYPOINT: &str = "bin/mpo-extension";

const VERSION: &str = env!("CARGO_PKG_VERSION");
const CAPABILITY: &str = "process-event-adapter";
const MAX_MESSAGE: u64 = 65_536;
const MAX_LINE: usize = 512;

/// The text of the package's manifest.
#[must_use]
pub fn manifest() -> String {
    let manifest = json!({
        "schema": "firstmate.extension-manifest.v1",
        "id": EXTENSION_ID,
        "version": VERSION,
        "host_protocols": [1],
        "entrypoint": ENTRYPOINT,
        "capabilities": [{"name": CAPABILITY, "versions": [1], "adapter_names": [ADAPTER]}],
        "required_consents": ["credential-store"],
    });
    format!("{manifest:#}\n")
}

/// The reference by which a host can find a request of the terminal that `env` is from.
pub fn config_ref(env: &Env, id: Id, timeout: Option<u64>) -> Result<String, asks::Error> {
    let store = Store::open(env)?;
    store.read(id)?;
    let timeout = timeout.map(|seconds| format!("&timeout={seconds}"));
    Ok(format!(
        "ask:{id}?scope={}{}",
        store.scope,
        timeout.unwrap_or_default()
    ))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Handshake<'a> {
    schema: String,
    request_id: String,
    host_protocols: Vec<u64>,
    extension_id: String,
    extension_version: String,
    package_digest: String,
    #[serde(borrow)]
    capability: &'a RawValue,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Capability {
    name: String,
    versions: Vec<u64>,
    adapter_names: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request<'a> {
    schema: String,
    #[serde(rename = "request_id")]
    id: String,
    host_protocol: u64,
    extension_id: String,
    extension_version: String,
    package_digest: String,
    capability: String,
    capability_version: u64,
    adapter: String,
    operation: String,
    #[serde(borrow)]
    input: &'a RawValue,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Poll {
    #[serde(rename = "source_id")]
    _source: String,
    config_ref: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Captured {
    #[serde(rename = "source_id")]
    _source: String,
    #[serde(rename = "sequence")]
    _sequence: u64,
    content: String,
}

/// An error, with one of the codes that the host accepts.
#[derive(Debug, thiserror::Error)]
#[error("{diagnostic}")]
pub struct Failure {
    code: &'static str,
    diagnostic: String,
}

impl Failure {
    fn new(code: &'static str, cause: impl std::fmt::Display) -> Self {
        let diagnostic = head(&one_line(&cause.to_string(), MAX_LINE), MAX_LINE).to_owned();
        Self { code, diagnostic }
    }

    fn invalid(cause: impl std::fmt::Display) -> Self {
        Self::new("invalid-request", cause)
    }
}

impl From<asks::Error> for Failure {
    fn from(error: asks::Error) -> Self {
        match error {
            _ if error.is_bad_request() => Self::invalid(error),
            _ if error.is_conflict() => Self::new("conflict", error),
            _ => Self::new("internal", error),
        }
    }
}

/// The answer to the handshake on `input`.
pub fn handshake(input: impl Read) -> Result<String, Failure> {
    let bytes = files::read_limited(input, MAX_MESSAGE).map_err(Failure::invalid)?;
    let hello: Handshake = parse_object(&bytes)?;
    let capability: Capability = parse_object(hello.capability.get().as_bytes())?;
    require(&[
        (
            "schema",
            hello.schema == "firstmate.extension-handshake-request.v1",
        ),
        ("request_id", is_digest(&hello.request_id)),
        ("host_protocols", hello.host_protocols.contains(&1)),
        ("extension_id", hello.extension_id == EXTENSION_ID),
        ("extension_version", hello.extension_version == VERSION),
        ("package_digest", is_digest(&hello.package_digest)),
        (
            "capability",
            capability.name == CAPABILITY && capability.versions.contains(&1),
        ),
        ("adapter_names", capability.adapter_names == [ADAPTER]),
    ])?;
    Ok(canonical_json(json!({
        "schema": "firstmate.extension-handshake-response.v1",
        "request_id": hello.request_id,
        "extension_id": EXTENSION_ID,
        "extension_version": VERSION,
        "host_protocol": 1,
        "capability": CAPABILITY,
        "capability_version": 1,
        "adapter_names": [ADAPTER],
    })))
}

/// The response to the request on `input`, which may be an error response.
pub fn invoke(env: &Env, input: impl Read) -> String {
    let bytes = files::read_limited(input, MAX_MESSAGE).map_err(Failure::invalid);
    let loose: Option<Value> = bytes
        .as_ref()
        .ok()
        .and_then(|bytes| parse_object(bytes).ok());
    let id = loose
        .as_ref()
        .and_then(|request| request["request_id"].as_str());
    let no_id = format!("sha256:{:064}", 0);
    let result = bytes.and_then(|bytes| perform(env, &parse_object(&bytes)?));
    let error = result.as_ref().err().map(|Failure { code, diagnostic }| {
        json!({"code": code, "retryable": *code == "internal", "diagnostic": diagnostic})
    });
    canonical_json(json!({
        "schema": "firstmate.extension-response.v1",
        "request_id": id.filter(|id| is_digest(id)).unwrap_or(&no_id),
        "ok": result.is_ok(),
        "result": result.ok(),
        "error": error,
    }))
}

fn perform(env: &Env, request: &Request) -> Result<Value, Failure> {
    require(&[
        ("schema", request.schema == "firstmate.extension-request.v1"),
        ("request_id", is_digest(&request.id)),
        ("host_protocol", request.host_protocol == 1),
        ("extension_id", request.extension_id == EXTENSION_ID),
        ("extension_version", request.extension_version == VERSION),
        ("package_digest", is_digest(&request.package_digest)),
        (
            "capability",
            request.capability == CAPABILITY && request.capability_version == 1,
        ),
        ("adapter", request.adapter == ADAPTER),
    ])?;
    let input = request.input.get().as_bytes();
    let content = || parse_object(input).map(|captured: Captured| captured.content);
    Ok(match request.operation.as_str() {
        "source.poll" => poll(env, &parse_object::<Poll>(input)?.config_ref)?,
        "result.classify" if asks::is_event(&content()?) => {
            json!({"classification": "maestri-ask-terminal"})
        }
        "result.classify" => json!({"classification": "maestri-ask-error"}),
        "result.terminal" => json!({"value": is_final(&content()?)}),
        "result.silent" => {
            // No result is silent, but the input must still be valid.
            content()?;
            json!({"value": false})
        }
        _ => return Err(Failure::invalid("unknown operation")),
    })
}

fn poll(env: &Env, config_ref: &str) -> Result<Value, Failure> {
    let source = Source::parse(config_ref).ok_or_else(|| {
        Failure::invalid("config_ref must be ask:UUID?scope=KEY, with an optional &timeout=1-55")
    })?;
    let scope = match (source.scope, asks::scope_of(env)) {
        (Some(named), Some(own)) if named != own => {
            return Err(asks::Error::Foreign(source.id).into());
        }
        (named, own) => named.or(own),
    };
    let scope = scope.ok_or_else(|| Failure::invalid("missing scope"))?;
    let seconds = source.timeout.unwrap_or(MAX_WAIT_SECONDS);
    Ok(
        match Store::of_scope(env, scope)?.wait(source.id, seconds)? {
            Some(event) => json!({"status": "result", "output": event}),
            None => json!({"status": "no-result", "output": ""}),
        },
    )
}

/// Whether polling again would be pointless. The host hands our own errors back as content.
fn is_final(content: &str) -> bool {
    let error: Value = serde_json::from_str(content).unwrap_or_default();
    let code = error["code"].as_str();
    asks::is_event(content)
        || (error["schema"] == "firstmate.process-event-extension-error.v1"
            && matches!(
                code,
                Some("extension-invalid-request" | "extension-conflict")
            ))
}

/// A parsed `config_ref`.
struct Source {
    id: Id,
    scope: Option<String>,
    timeout: Option<u64>,
}

impl Source {
    fn parse(config_ref: &str) -> Option<Self> {
        let mut parts = config_ref.strip_prefix("ask:")?.splitn(2, '?');
        let mut source = Self {
            id: parts.next()?.parse().ok()?,
            scope: None,
            timeout: None,
        };
        for option in parts.flat_map(|query| query.split('&')) {
            match option.split_once('=')? {
                ("scope", key) if source.scope.is_none() && is_sha256(key) => {
                    source.scope = Some(key.into());
                }
                ("timeout", text) if source.timeout.is_none() => {
                    let mut allowed = 1..=MAX_WAIT_SECONDS;
                    source.timeout = Some(allowed.find(|seconds| seconds.to_string() == text)?);
                }
                _ => return None,
            }
        }
        Some(source)
    }
}

/// Refuses anything but an object, since serde would also fill a struct from an array.
fn parse_object<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T, Failure> {
    if !json.trim_ascii_start().starts_with(b"{") {
        return Err(Failure::invalid("expected a JSON object"));
    }
    serde_json::from_slice(json).map_err(Failure::invalid)
}

fn require(checks: &[(&str, bool)]) -> Result<(), Failure> {
    match checks.iter().find(|(_, holds)| !holds) {
        Some((field, _)) => Err(Failure::invalid(format!(
            "`{field}` does not suit {EXTENSION_ID} {VERSION}: bind the package again"
        ))),
        None => Ok(()),
    }
}

fn is_digest(text: &str) -> bool {
    text.strip_prefix("sha256:").is_some_and(is_sha256)
}
