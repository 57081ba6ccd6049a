//! The connections that an agent and its clones keep between queries.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::{BoxFuture, Shared, join_all};
use tokio::runtime::Handle;
use tokio::task::{AbortHandle, JoinSet};

use super::McpServer;
use super::client::Client;
use super::launch::Launch;
use super::server::Address;
use crate::agent::SessionInfo;
use crate::agent::task::lock;

const SHUT_DOWN: &str = "it was shut down";

#[derive(Clone, Copy)]
pub struct Limits {
    pub idle_ttl: Duration,
    pub max: usize,
}

/// All that must be equal for two queries to share a server.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    scope: [Option<String>; 3],
    name: String,
    server: McpServer,
    /// Clones of an agent may differ in what a process inherits.
    inherited: Option<(PathBuf, Vec<(OsString, OsString)>)>,
}

impl Key {
    fn new(session: &SessionInfo, launch: &Launch) -> Self {
        let env = launch
            .env
            .iter()
            .map(|(name, value)| (name.into(), value.into()));
        let inherited = match launch.server.address {
            Address::Stdio(_) => Some((launch.cwd.clone(), env.collect())),
            Address::Sse(_) | Address::Http(_) => None,
        };
        Self {
            scope: [&session.user_id, &session.topic, &session.group_id].map(Clone::clone),
            name: launch.name.clone(),
            server: launch.server.clone(),
            inherited,
        }
    }
}

type ConnectResult = Result<Arc<Client>, String>;

/// One attempt to connect, for all who wait for it. It ends when the last of them is dropped.
#[derive(Clone)]
struct Connection {
    result: Shared<BoxFuture<'static, ConnectResult>>,
    task: AbortHandle,
}

impl Connection {
    fn new(launch: &Arc<Launch>) -> Self {
        // A task, because the query that began it may not be polled for a while.
        let mut tasks = JoinSet::new();
        let task = tasks.spawn(Client::start(Arc::clone(launch)));
        let result = async move {
            let ended = tasks.join_next().await.and_then(Result::ok);
            ended.unwrap_or_else(|| Err(SHUT_DOWN.into())).map(Arc::new)
        };
        Self {
            result: result.boxed().shared(),
            task,
        }
    }

    fn client(&self) -> Option<&Arc<Client>> {
        self.result.peek()?.as_ref().ok()
    }

    async fn close(self) {
        self.task.abort();
        if let Ok(client) = self.result.await {
            client.close().await;
        }
    }
}

struct Entry {
    /// Tells this entry from one that takes its key after a shutdown.
    id: u64,
    connection: Connection,
    leases: usize,
    idle: Option<Idle>,
}

struct Idle {
    since: Instant,
    ttl: Duration,
    /// Closes the server when the time is up, unless it is dropped.
    _timer: JoinSet<()>,
}

#[derive(Default)]
struct State {
    entries: HashMap<Key, Entry>,
    next_id: u64,
    closing: JoinSet<()>,
}

impl State {
    /// Counts one more lease, and returns the entry's id.
    fn add_lease(&mut self, key: &Key, launch: &Arc<Launch>) -> u64 {
        self.next_id += 1;
        let fresh = || Entry {
            id: self.next_id,
            connection: Connection::new(launch),
            leases: 0,
            idle: None,
        };
        let entry = self.entries.entry(key.clone()).or_insert_with(fresh);
        entry.leases += 1;
        let was_idle = entry.idle.take().is_some();
        if was_idle && let Some(client) = entry.connection.client() {
            client.mark_for_check();
        }
        entry.id
    }

    /// Closes the idle servers whose time is up, and then the longest idle ones past `max`.
    fn evict(&mut self, max: usize) {
        let now = Instant::now();
        let rank = |idle: &Idle| (now - idle.since < idle.ttl, idle.since);
        loop {
            let idle = self
                .entries
                .iter()
                .filter_map(|(key, entry)| Some((rank(entry.idle.as_ref()?), key)));
            match idle.min_by_key(|(rank, _)| *rank) {
                Some(((has_time, _), key)) if !has_time || self.entries.len() > max => {
                    self.close(&key.clone());
                }
                _ => break,
            }
        }
    }

    /// Without a runtime, the drop kills the server.
    fn close(&mut self, key: &Key) {
        if let (Some(entry), Ok(runtime)) = (self.entries.remove(key), Handle::try_current()) {
            while self.closing.try_join_next().is_some() {}
            self.closing.spawn_on(entry.connection.close(), &runtime);
        }
    }
}

#[derive(Clone, Default)]
pub struct Pool(Arc<Mutex<State>>);

impl Pool {
    /// Starts those servers that are not there. Room is made only once all are leased, so that none
    /// of them is closed for another.
    pub fn lease(
        &self,
        session: &SessionInfo,
        launches: Vec<Launch>,
        limits: Limits,
    ) -> Vec<Lease> {
        let leases = launches.into_iter().map(|launch| {
            let (key, launch) = (Key::new(session, &launch), Arc::new(launch));
            let id = lock(&self.0).add_lease(&key, &launch);
            Lease {
                pool: self.clone(),
                key,
                id,
                launch,
                limits,
            }
        });
        let leases = leases.collect();
        lock(&self.0).evict(limits.max);
        leases
    }

    pub async fn shutdown(&self) {
        let (entries, mut closing) = {
            let state = &mut *lock(&self.0);
            (
                std::mem::take(&mut state.entries),
                std::mem::take(&mut state.closing),
            )
        };
        join_all(entries.into_values().map(|entry| entry.connection.close())).await;
        while closing.join_next().await.is_some() {}
    }
}

/// Keeps a server from being closed as idle.
pub struct Lease {
    pool: Pool,
    key: Key,
    id: u64,
    launch: Arc<Launch>,
    limits: Limits,
}

impl Lease {
    pub fn name(&self) -> &str {
        &self.launch.name
    }

    /// The connection. One that has failed or died since the last use is replaced, once.
    pub async fn client(&self) -> ConnectResult {
        let connection =
            self.connection(|connection| matches!(connection.result.peek(), Some(Err(_))))?;
        let is_new = connection.client().is_none();
        let client = connection.result.await?;
        if is_new || client.is_healthy().await {
            return Ok(client);
        }
        // Another query may have replaced it already.
        let connection = self.connection(|connection| {
            connection
                .client()
                .is_some_and(|now| Arc::ptr_eq(now, &client))
        })?;
        drop(client);
        connection.result.await
    }

    /// The connection as it is, if it is open. Nothing is started for this.
    pub fn open_client(&self) -> Option<Arc<Client>> {
        let connection = self.connection(|_| false).ok()?;
        connection
            .client()
            .filter(|client| !client.is_dead())
            .cloned()
    }

    fn connection(
        &self,
        needs_replacing: impl Fn(&Connection) -> bool,
    ) -> Result<Connection, String> {
        let mut state = lock(&self.pool.0);
        let entry = self.entry(&mut state).ok_or(SHUT_DOWN)?;
        if needs_replacing(&entry.connection) {
            entry.connection = Connection::new(&self.launch);
        }
        Ok(entry.connection.clone())
    }

    fn entry<'a>(&self, state: &'a mut State) -> Option<&'a mut Entry> {
        state
            .entries
            .get_mut(&self.key)
            .filter(|entry| entry.id == self.id)
    }

    fn idle(&self) -> Idle {
        let (since, mut timer) = (Instant::now(), JoinSet::new());
        if let Ok(runtime) = Handle::try_current() {
            timer.spawn_on(
                evict_later(Arc::downgrade(&self.pool.0), self.limits),
                &runtime,
            );
        }
        Idle {
            since,
            ttl: self.limits.idle_ttl,
            _timer: timer,
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut state = lock(&self.pool.0);
        let Some(entry) = self.entry(&mut state) else {
            return;
        };
        entry.leases -= 1;
        if entry.leases > 0 {
            return;
        }
        if entry
            .connection
            .client()
            .is_some_and(|client| !client.is_dead())
        {
            entry.idle = Some(self.idle());
        } else {
            state.close(&self.key);
        }
        state.evict(self.limits.max);
    }
}

async fn evict_later(pool: Weak<Mutex<State>>, limits: Limits) {
    tokio::time::sleep(limits.idle_ttl).await;
    if let Some(state) = pool.upgrade() {
        lock(&state).evict(limits.max);
    }
}
