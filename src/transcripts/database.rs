//! OpenCode's database, read as if it were a folder of logs.
//!
//! The session `ID` of `opencode.db` has the path `opencode.db/ID.jsonl`, and its lines are those
//! that `formats::opencode` reads. Nothing that the hooks call leads here.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rusqlite::{Connection, OpenFlags};

use super::locate::stem;

const SESSIONS: &str = "
    SELECT id, parent_id, time_created, max(time_updated, coalesce(
        (SELECT max(time_updated) FROM message WHERE session_id = session.id), 0))
    FROM session WHERE ?1 IS NULL OR id = ?1";

const HEADER: &str = "
    SELECT json_object('type', 'opencode.session', 'schema', 1, 'time', time_created,
        'id', id, 'directory', directory, 'parent', parent_id)
    FROM session WHERE id = ?1";

/// The last comes first.
const MESSAGES: &str =
    "SELECT id FROM message WHERE session_id = ?1 ORDER BY time_created DESC, id DESC";

/// A fork's copy of a message keeps its time, but the copies of its parts do not. A value that is
/// no JSON becomes a line that is none either, and is counted as such.
const LINES_OF_MESSAGE: &str = "
    WITH it AS MATERIALIZED (
        SELECT message.time_created AS created, message.time_updated AS updated,
            message.time_created < session.time_created AS is_copy,
            iif(data -> 'summary' = 'true', 'summary', data ->> 'role') AS role,
            data -> 'error' AS error
        FROM message JOIN session ON session.id = session_id
        WHERE message.id = ?1 AND json_valid(data))
    SELECT 0, part.id, iif(json_valid(data), json_object('type', 'opencode.part', 'role', role,
        'time', iif(is_copy, created, time_created), 'part', json(data)), 'damaged')
    FROM it, part WHERE message_id = ?1
    UNION ALL
    SELECT 1, '', json_object('type', 'opencode.error',
        'time', iif(is_copy, created, updated), 'error', json(error))
    FROM it WHERE error IS NOT NULL
    UNION ALL
    SELECT 2, '', 'damaged' WHERE NOT EXISTS (SELECT 1 FROM it)
    ORDER BY 1, 2";

pub struct Session {
    pub id: String,
    #[cfg_attr(not(all(feature = "cli", feature = "gate")), allow(dead_code))]
    pub parent: Option<String>,
    pub path: PathBuf,
    pub created: Timestamp,
    pub updated: Timestamp,
}

pub fn is_database(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "db") && path.is_file()
}

/// The database and the id, if `path` is that of a session.
pub fn split(path: &Path) -> Option<(&Path, &str)> {
    path.parent()
        .filter(|file| is_database(file))
        .zip(stem(path))
}

/// All the sessions in `file`, or the one that has `id`.
pub fn sessions(file: &Path, id: Option<&str>) -> io::Result<Vec<Session>> {
    let time = |milliseconds| Timestamp::from_millisecond(milliseconds).unwrap_or_default();
    let list = || {
        let database = connect(file)?;
        let mut query = database.prepare(SESSIONS)?;
        let sessions = query.query_map([id], |row| {
            let id: String = row.get(0)?;
            Ok(Session {
                path: file.join(format!("{id}.jsonl")),
                id,
                parent: row.get(1)?,
                created: time(row.get(2)?),
                updated: time(row.get(3)?),
            })
        })?;
        sessions.collect::<rusqlite::Result<_>>()
    };
    list().map_err(io::Error::other)
}

/// The lines of the session at `path`. `None` if that has nothing to do with a database.
pub fn open(path: &Path) -> io::Result<Option<Rows>> {
    if is_database(path) {
        sessions(path, Some(""))?;
        return Err(io::Error::other(
            "it holds all of OpenCode's sessions. Name one by its id",
        ));
    }
    split(path).map(|(file, id)| rows(file, id)).transpose()
}

/// The lines of the session `id`.
pub fn rows(file: &Path, id: &str) -> io::Result<Rows> {
    match Rows::new(file, id) {
        Ok(rows) => Ok(rows),
        Err(rusqlite::Error::QueryReturnedNoRows) => Err(io::ErrorKind::NotFound.into()),
        Err(error) => Err(io::Error::other(error)),
    }
}

fn connect(file: &Path) -> rusqlite::Result<Connection> {
    Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY)
}

/// One session's lines. It holds those of one message at a time.
pub struct Rows {
    database: Connection,
    messages: Vec<String>,
    unread: VecDeque<u8>,
}

impl Rows {
    fn new(file: &Path, id: &str) -> rusqlite::Result<Self> {
        let database = connect(file)?;
        let header: String = database.query_row(HEADER, [id], |row| row.get(0))?;
        let messages = database
            .prepare(MESSAGES)?
            .query_map([id], |row| row.get(0))?
            .collect::<rusqlite::Result<_>>()?;
        Ok(Self {
            database,
            messages,
            unread: (header + "\n").into_bytes().into(),
        })
    }

    fn load(&mut self, message: &str) -> rusqlite::Result<()> {
        let mut query = self.database.prepare_cached(LINES_OF_MESSAGE)?;
        let mut rows = query.query([message])?;
        while let Some(row) = rows.next()? {
            self.unread.extend(row.get_ref(2)?.as_bytes()?);
            self.unread.push_back(b'\n');
        }
        Ok(())
    }
}

impl Read for Rows {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty()
            && let Some(message) = self.messages.pop()
        {
            self.load(&message).map_err(io::Error::other)?;
        }
        self.unread.read(buffer)
    }
}
