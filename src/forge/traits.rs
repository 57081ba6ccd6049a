//! What each forge implements.

use std::time::Instant;

use super::error::{AccessError, ForgeError};
use super::model::{
    Awaited, Base, ChangeStatus, CiCheck, Failure, Probe, Query, Reading, Terms, TestMerge, Usage,
};
use super::remote::Remote;
use crate::untrusted::Redactor;
use crate::{Cancel, Env};

/// The environment and the limits within which a forge is asked.
#[derive(Clone, Copy)]
pub struct Caller<'a> {
    pub env: &'a Env,
    pub cancel: &'a Cancel,
    pub deadline: Instant,
}

/// A kind of forge, before any server or repository is known.
pub trait Connector: Sync {
    fn terms(&self) -> &'static Terms;

    /// Its terms on the server of `remote`, if it goes by more than one name.
    fn terms_for(&self, _remote: &Remote, _env: &Env) -> &'static Terms {
        self.terms()
    }

    /// The hosts that are known to run it.
    fn public_hosts(&self) -> &'static [&'static str];

    /// Whether a variable or a stored login says that this forge serves `remote`. Every stop on
    /// another host than those asks this, so it must run no child.
    fn is_named_for(&self, remote: &Remote, env: &Env) -> bool;

    /// A connection for `remote`, or `None` if this forge does not serve it. Only the environment
    /// and the person's own logins may say where a token goes.
    fn connect<'a>(
        &self,
        remote: &Remote,
        caller: Caller<'a>,
    ) -> Result<Option<Box<dyn Forge + 'a>>, AccessError>;

    /// What this forge's CI has checked out, if we run in a job that leaves HEAD detached.
    fn test_merge(&self, _env: &Env) -> Option<TestMerge> {
        None
    }
}

/// One repository on a forge, with a token for it.
#[allow(clippy::missing_errors_doc)] // Each request fails as `ForgeError` says.
pub trait Forge {
    fn terms(&self) -> &'static Terms;

    /// The variable or the command that gave the token.
    fn token_source(&self) -> &str;

    /// Knows the token, wherever that came from. All that the forge says passes through it.
    fn redactor(&self) -> &Redactor;

    /// The current checks, the pull request and the reviews. It is called again at each poll.
    fn status(&self, query: &Query) -> Result<ChangeStatus, ForgeError>;

    /// Why a check failed. What cannot be fetched is left out, and the failure still stands.
    fn explain(&self, check: &CiCheck) -> Failure;

    /// The current checks on the commit that the work is compared with.
    fn base_checks(&self, base: &Base) -> Result<Vec<CiCheck>, ForgeError>;

    /// Whether what is `awaited` has moved since the last [`status`](Self::status), by requests that
    /// cost little or nothing.
    fn probe(&self, _awaited: &Awaited) -> Result<Probe, ForgeError> {
        Ok(Probe::Unavailable)
    }

    /// Asks each of the gate's questions once, and says what the token could read.
    fn inspect(&self, query: &Query) -> Vec<Reading>;

    /// What the queries so far have cost, by which a wait paces itself.
    fn usage(&self) -> Usage {
        Usage::default()
    }
}
