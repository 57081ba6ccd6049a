//! The stored record of one async ask. It never holds the prompt or the environment.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize, Serializer};
use uuid::{Uuid, Variant, Version};

use super::Ask;
use super::identity::Identity;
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
        let uuid = text.parse().ok().map(uuid::fmt::Hyphenated::into_uuid);
        uuid.filter(|id| id.get_version() == Some(Version::Random))
            .filter(|id| id.get_variant() == Variant::RFC4122)
            .map(Self)
            .ok_or("not a request id, which is a UUID of version 4")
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
    pub custody: Custody,
    #[serde(skip_serializing_if = "Option::is_none")]
    custody_reason: Option<String>,
    /// When an orphan is given up, in milliseconds since the epoch.
    pub cleanup_deadline_ms: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cancel_requested_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runner: Option<Runner>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terminal: Option<Terminal>,
    pub output: Captured,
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

/// Who answers for the request's processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Custody {
    None,
    Held,
    /// The runner is gone, and something of its group is not.
    Orphan,
    Released,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Runner {
    pub pid: i32,
    pub pgid: i32,
    pub identity: Identity,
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
pub struct Captured {
    pub raw_bytes: u64,
    pub truncated: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Notification {
    pub state: Notice,
    pub digest: Option<String>,
    pub sent_at: Option<Time>,
    pub attempts: u64,
    pub claim: Option<Claim>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Notice {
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
    pub identity: Identity,
}

/// How a request ends.
#[derive(Clone, Debug)]
pub struct Ending {
    delivery: Delivery,
    reply: Reply,
    reason: String,
    termination: Option<Termination>,
    exit_code: Option<i32>,
}

impl Ending {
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
    pub fn in_doubt(reason: &str, termination: Termination) -> Self {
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
        let ending = match phase {
            Phase::Accepted => Self::unsent("cancelled-before-handshake", Termination::Abort),
            _ => Self::in_doubt("cancelled", Termination::Abort),
        };
        Self {
            reply: Reply::Cancelled,
            ..ending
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
            custody: Custody::None,
            custody_reason: None,
            cleanup_deadline_ms: None,
            cancel_requested_at: None,
            runner: None,
            terminal: None,
            output: Captured::default(),
            notification: Notification::default(),
            state_version: 1,
        }
    }

    pub(super) fn start(&mut self, runner: Runner) {
        (self.phase, self.custody) = (Phase::Running, Custody::Held);
        (self.delivery, self.reply) = (Delivery::Unknown, Reply::Pending);
        self.runner = Some(runner);
    }

    pub(super) fn orphan(&mut self, deadline_ms: i64) {
        self.custody = Custody::Orphan;
        (self.delivery, self.reply) = (Delivery::Unknown, Reply::Unknown);
        self.custody_reason
            .get_or_insert_with(|| "runner-gone-group-alive".into());
        self.cleanup_deadline_ms.get_or_insert(deadline_ms);
    }

    /// A cancel that is on record beats any other ending, a late reply included.
    pub(super) fn end(&mut self, ending: Ending) {
        let ending = match self.cancel_requested_at {
            Some(_) => Ending::cancelled(self.phase),
            None => ending,
        };
        (self.phase, self.custody) = (Phase::Terminal, Custody::Released);
        (self.delivery, self.reply) = (ending.delivery, ending.reply);
        (self.custody_reason, self.cleanup_deadline_ms) = (None, None);
        self.output.truncated |= ending.termination.is_some();
        self.terminal = Some(Terminal {
            reason: ending.reason,
            exit_code: ending.exit_code,
            termination: ending.termination,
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
            && self.is_coherent()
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

    fn is_coherent(&self) -> bool {
        match (self.phase, self.custody, self.delivery, self.reply) {
            (Phase::Accepted, Custody::None, Delivery::NotAttempted, Reply::None)
            | (
                Phase::Accepted | Phase::Running,
                Custody::Orphan,
                Delivery::Unknown,
                Reply::Unknown,
            ) => true,
            (Phase::Running, Custody::Held, Delivery::Unknown, Reply::Pending) => {
                self.runner.is_some()
            }
            (Phase::Terminal, Custody::Released, _, reply) => reply != Reply::Pending,
            _ => false,
        }
    }
}
