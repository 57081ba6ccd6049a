//! The stored record of one async ask. It never holds the prompt or the environment.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize, Serializer};
use uuid::{Uuid, Variant, Version};

use super::Ask;
use super::identity::ProcessIdentity;
use crate::maestri::cli::Termination;
use crate::maestri::{is_sha256, sha256};

/// Stored as `schema`. Readers refuse a key that they do not know, so any new key raises it.
pub const RECEIPT_VERSION: u64 = 1;
pub const MAX_AGENT_CHARS: usize = 128;
pub const MAX_KEY_BYTES: usize = 256;
const MAX_REASON_CHARS: usize = 160;

/// A request's id: a UUID of version 4.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Id(Uuid);

impl Id {
    #[must_use]
    pub fn random() -> Self {
        Self(Uuid::new_v4())
    }
}

impl FromStr for Id {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse().map(uuid::fmt::Hyphenated::into_uuid) {
            Ok(id)
                if id.get_version() == Some(Version::Random)
                    && id.get_variant() == Variant::RFC4122 =>
            {
                Ok(Self(id))
            }
            _ => Err("not a request id, which is a UUID of version 4"),
        }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A moment, written to the millisecond as JavaScript does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Time(pub Timestamp);

impl Time {
    pub fn now() -> Self {
        Self(Timestamp::now())
    }

    pub fn age(self) -> jiff::SignedDuration {
        Timestamp::now().duration_since(self.0)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:.3}", self.0))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Receipt {
    schema: u64,
    pub scope_key: String,
    pub request_id: Id,
    pub client_request_id: String,
    pub agent: String,
    pub prompt_digest: String,
    prompt_bytes: usize,
    pub runner_token_digest: String,
    pub created_at: Time,
    pub phase: Phase,
    pub delivery: Delivery,
    pub reply: Reply,
    #[serde(rename = "custody")]
    pub supervision: Supervision,
    #[serde(rename = "custody_reason", skip_serializing_if = "Option::is_none")]
    orphan_reason: Option<String>,
    /// When an orphan is given up, in milliseconds since the epoch.
    pub cleanup_deadline_ms: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cancel_requested_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runner: Option<Runner>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terminal: Option<Terminal>,
    pub output: OutputInfo,
    pub notification: Notification,
    pub state_version: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    Accepted,
    Running,
    Terminal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Delivery {
    NotAttempted,
    Unknown,
    Confirmed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reply {
    None,
    Pending,
    Received,
    Unknown,
    Cancelled,
}

/// Whether a runner is watching the request's processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Supervision {
    /// No runner has started yet.
    None,
    /// A runner is watching them.
    Held,
    /// The runner is gone, but a process of its group is still running.
    Orphan,
    /// The request is over.
    Released,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Runner {
    pub pid: i32,
    pub pgid: i32,
    pub identity: ProcessIdentity,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Terminal {
    pub reason: String,
    pub exit_code: Option<i32>,
    pub termination: Option<Termination>,
    pub completed_at: Time,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OutputInfo {
    pub raw_bytes: u64,
    pub truncated: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Notification {
    pub state: NoticeState,
    pub digest: Option<String>,
    pub sent_at: Option<Time>,
    pub attempts: u64,
    pub claim: Option<Claim>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NoticeState {
    #[default]
    None,
    Pending,
    Dispatching,
    Sent,
    Acked,
}

/// The process that announces a result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    pub pid: i32,
    pub identity: ProcessIdentity,
}

/// How a request ends.
#[derive(Clone, Debug)]
pub struct Completion {
    delivery: Delivery,
    reply: Reply,
    reason: String,
    termination: Option<Termination>,
    exit_code: Option<i32>,
}

impl Completion {
    /// The CLI ran to its end.
    pub fn exited(delivery: Delivery, reply: Reply, reason: &str, exit_code: Option<i32>) -> Self {
        Self {
            delivery,
            reply,
            reason: reason.into(),
            termination: None,
            exit_code,
        }
    }

    /// Nobody knows whether the prompt arrived.
    pub fn delivery_unknown(reason: &str, termination: Termination) -> Self {
        Self {
            termination: Some(termination),
            ..Self::exited(Delivery::Unknown, Reply::Unknown, reason, None)
        }
    }

    /// The prompt was certainly not sent.
    pub fn unsent(reason: &str, termination: Termination) -> Self {
        Self {
            termination: Some(termination),
            ..Self::exited(Delivery::NotAttempted, Reply::None, reason, None)
        }
    }

    pub fn cancelled(phase: Phase) -> Self {
        let completion = match phase {
            Phase::Accepted => Self::unsent("cancelled-before-handshake", Termination::Abort),
            _ => Self::delivery_unknown("cancelled", Termination::Abort),
        };
        Self {
            reply: Reply::Cancelled,
            ..completion
        }
    }
}

impl Receipt {
    pub(super) fn accept(scope: &str, id: Id, ask: &Ask, token: &str) -> Self {
        Self {
            schema: RECEIPT_VERSION,
            scope_key: scope.into(),
            request_id: id,
            client_request_id: ask.key.into(),
            agent: ask.agent.into(),
            prompt_digest: sha256(ask.prompt),
            prompt_bytes: ask.prompt.len(),
            runner_token_digest: sha256(token),
            created_at: Time::now(),
            phase: Phase::Accepted,
            delivery: Delivery::NotAttempted,
            reply: Reply::None,
            supervision: Supervision::None,
            orphan_reason: None,
            cleanup_deadline_ms: None,
            cancel_requested_at: None,
            runner: None,
            terminal: None,
            output: OutputInfo::default(),
            notification: Notification::default(),
            state_version: 1,
        }
    }

    pub(super) fn start(&mut self, runner: Runner) {
        self.phase = Phase::Running;
        self.supervision = Supervision::Held;
        self.delivery = Delivery::Unknown;
        self.reply = Reply::Pending;
        self.runner = Some(runner);
    }

    pub(super) fn mark_orphaned(&mut self, deadline_ms: i64) {
        self.supervision = Supervision::Orphan;
        self.delivery = Delivery::Unknown;
        self.reply = Reply::Unknown;
        self.orphan_reason
            .get_or_insert_with(|| "runner-gone-group-alive".into());
        self.cleanup_deadline_ms.get_or_insert(deadline_ms);
    }

    /// A recorded cancel takes precedence over any other completion, even a late reply.
    pub(super) fn end(&mut self, completion: Completion) {
        let completion = match self.cancel_requested_at {
            Some(_) => Completion::cancelled(self.phase),
            None => completion,
        };
        self.phase = Phase::Terminal;
        self.supervision = Supervision::Released;
        self.delivery = completion.delivery;
        self.reply = completion.reply;
        self.orphan_reason = None;
        self.cleanup_deadline_ms = None;
        if completion.termination.is_some() {
            self.output.truncated = true;
        }
        self.terminal = Some(Terminal {
            reason: completion.reason,
            exit_code: completion.exit_code,
            termination: completion.termination,
            completed_at: Time::now(),
        });
    }

    /// Whether the request was cut short, so that its capture is not kept.
    #[must_use]
    pub fn is_discarded(&self) -> bool {
        self.terminal
            .as_ref()
            .is_some_and(|end| end.termination.is_some())
    }

    pub(super) fn is_valid(&self) -> bool {
        let reason = self.terminal.as_ref().map_or("", |end| &end.reason);
        let digests = [
            &self.scope_key,
            &self.prompt_digest,
            &self.runner_token_digest,
        ];
        self.schema == RECEIPT_VERSION
            && self.is_consistent()
            && (self.phase == Phase::Terminal) == self.terminal.is_some()
            && digests.iter().all(|digest| is_sha256(digest))
            && (1..=MAX_AGENT_CHARS).contains(&self.agent.chars().count())
            && (1..=MAX_KEY_BYTES).contains(&self.client_request_id.len())
            && reason.chars().count() <= MAX_REASON_CHARS
            && self
                .runner
                .iter()
                .all(|runner| runner.pid > 0 && runner.pgid > 0)
    }

    fn is_consistent(&self) -> bool {
        match (self.phase, self.supervision, self.delivery, self.reply) {
            (Phase::Accepted, Supervision::None, Delivery::NotAttempted, Reply::None)
            | (
                Phase::Accepted | Phase::Running,
                Supervision::Orphan,
                Delivery::Unknown,
                Reply::Unknown,
            ) => true,
            (Phase::Running, Supervision::Held, Delivery::Unknown, Reply::Pending) => {
                self.runner.is_some()
            }
            (Phase::Terminal, Supervision::Released, _, reply) => reply != Reply::Pending,
            _ => false,
        }
    }
}
