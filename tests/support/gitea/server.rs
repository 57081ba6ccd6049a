//! A real Gitea on loopback. The tests of one executable share it, and it ends with them.

use std::net::TcpListener;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::http::{Answer, send};
use crate::support::sandbox::{run, wait_until};

/// Owns the organisation `acme`.
pub const OWNER: &str = "owner";
/// These two can push.
pub const AGENT: &str = "agent";
pub const MAINTAINER: &str = "maintainer";
pub const READER: &str = "reader";
pub const STRANGER: &str = "stranger";

const NOBODY: u32 = 65534;
const PASSWORD: &str = "made-up-password";

const SETTINGS: &str = "WORK_PATH = FOLDER
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = PORT_NUMBER
ROOT_URL = http://127.0.0.1:PORT_NUMBER/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = FOLDER/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
[actions]
DEFAULT_ACTIONS_URL = self
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
";

/// Its stdin closes when the tests end, however they do.
const KEEPER: &str =
    r#"./gitea --config app.ini web >log 2>&1 & read -r _; kill -KILL $!; wait; rm -rf "$PWD""#;

pub struct Server {
    /// `127.0.0.1:PORT`
    pub address: String,
    tokens: Vec<(&'static str, String)>,
    folder: PathBuf,
    _keeper: Child,
}

pub static SERVER: LazyLock<Server> = LazyLock::new(Server::start);

/// Gitea refuses to run as root.
fn is_root() -> bool {
    nix::unistd::geteuid().is_root()
}

fn command(folder: &Path, program: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).env_clear().env("HOME", folder);
    command.envs([("PATH", "/usr/local/bin:/usr/bin:/bin"), ("USER", "git")]);
    if is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

/// Runs a subcommand, and returns the last word that it prints.
fn gitea(folder: &Path, words: &str) -> String {
    let ran = run(command(folder, "./gitea")
        .args(["--config", "app.ini"])
        .args(words.split(' ')));
    assert_eq!(ran.code, Some(0), "{ran:#?}");
    ran.stdout
        .split_whitespace()
        .last()
        .unwrap_or_default()
        .to_owned()
}

impl Server {
    fn start() -> Self {
        let program = which::which("gitea").expect("gitea is on PATH; .ci/run installs it");
        let folder = tempfile::Builder::new()
            .prefix("gitea")
            .tempdir()
            .unwrap()
            .keep();
        let port = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        let settings = SETTINGS.replace("PORT_NUMBER", &port.to_string());
        std::fs::write(
            folder.join("app.ini"),
            settings.replace("FOLDER", folder.to_str().unwrap()),
        )
        .unwrap();
        // Another user may not be able to reach it where it is. A copy by `cp` is never "busy".
        assert_eq!(
            run(Command::new("cp").arg(program).arg(&folder)).code,
            Some(0)
        );
        if is_root() {
            for path in [&folder, &folder.join("app.ini")] {
                chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
            }
        }
        gitea(&folder, "migrate");
        let tokens = [OWNER, AGENT, MAINTAINER, READER, STRANGER].map(|user| {
            gitea(&folder, &format!(
                "admin user create --username {user} --password {PASSWORD} --email {user}@example.com \
                 --must-change-password=false"
            ));
            (user, Self::token_in(&folder, user, "all"))
        });
        let mut keeper = command(&folder, "sh");
        keeper
            .args(["-c", KEEPER])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let server = Self {
            address: format!("127.0.0.1:{port}"),
            tokens: tokens.into(),
            _keeper: keeper.process_group(0).spawn().unwrap(),
            folder,
        };
        wait_until("Gitea starts", || {
            send(&server.address, "GET /api/v1/version", &[], "").is_ok()
        });
        server.call(OWNER, "POST orgs", &json!({"username": "acme"}));
        server
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn token(&self, user: &str) -> &str {
        &self
            .tokens
            .iter()
            .find(|(each, _)| *each == user)
            .unwrap()
            .1
    }

    /// A user has only one of these for the same `scopes`.
    pub fn new_token(&self, user: &str, scopes: &str) -> String {
        Self::token_in(&self.folder, user, scopes)
    }

    fn token_in(folder: &Path, user: &str, scopes: &str) -> String {
        gitea(
            folder,
            &format!(
                "admin user generate-access-token -u {user} -t {scopes} --scopes {scopes} --raw"
            ),
        )
    }

    /// `line` is a method and a path below the API's root.
    pub fn try_call(&self, user: &str, line: &str, body: &Value) -> Answer {
        let authorization = format!("token {}", self.token(user));
        let headers = [
            ("authorization", &*authorization),
            ("content-type", "application/json"),
        ];
        let body = if body.is_null() {
            String::new()
        } else {
            body.to_string()
        };
        send(
            &self.address,
            &line.replacen(' ', " /api/v1/", 1),
            &headers,
            &body,
        )
        .unwrap()
    }

    pub fn call(&self, user: &str, line: &str, body: &Value) -> Value {
        let answer = self.try_call(user, line, body);
        assert!(
            answer.status < 300,
            "{line}: {} {}",
            answer.status,
            answer.body
        );
        serde_json::from_str(&answer.body).unwrap_or_default()
    }

    /// What it answers the owner for `path`, for a server that stands in front of it.
    pub fn relay(&self, path: &str) -> Answer {
        let path = path.strip_prefix("/api/v1/").unwrap();
        self.try_call(OWNER, &format!("GET {path}"), &Value::Null)
    }

    /// Signs in as a browser does, and sends a form, for what the API cannot do.
    pub fn submit(&self, user: &str, path: &str, form: &str) {
        let mut cookies: Vec<String> = Vec::new();
        let mut ask = |line: &str, form: &str| {
            let token = cookies
                .iter()
                .find_map(|cookie| cookie.strip_prefix("_csrf="));
            let form = format!("{form}&_csrf={}", token.unwrap_or_default());
            let jar = cookies.join("; ");
            let headers = [
                ("cookie", &*jar),
                ("content-type", "application/x-www-form-urlencoded"),
            ];
            let answer = send(&self.address, line, &headers, &form).unwrap();
            assert!(answer.status < 400, "{line}: {}", answer.status);
            for cookie in answer.cookies {
                cookies.retain(|old| old.split('=').next() != cookie.split('=').next());
                cookies.push(cookie);
            }
        };
        ask(
            "POST /user/login",
            &format!("user_name={user}&password={PASSWORD}"),
        );
        ask("GET /", "");
        ask(&format!("POST /{path}"), form);
    }
}
