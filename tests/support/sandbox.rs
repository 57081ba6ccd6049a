//! A throwaway HOME with a cleared environment, and real git repositories inside it.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use maestro::Env;
use tempfile::TempDir;

const GITCONFIG: &str = "[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n\
    [advice]\ndetachedHead = false\n[gc]\nauto = 0\n[maintenance]\nauto = false\n";

/// A scratch folder (`$TMP`) that holds `home`, and `bin`, which is first on `PATH`.
pub struct Sandbox {
    dir: TempDir,
    root: PathBuf,
    pub env: Env,
}

impl Sandbox {
    pub fn new() -> Self {
        Self::inside(&std::env::temp_dir())
    }

    pub fn inside(parent: &Path) -> Self {
        let dir = tempfile::Builder::new()
            .prefix("mt")
            .tempdir_in(parent)
            .unwrap();
        let root = dir.path().canonicalize().unwrap();
        let at = |name: &str| root.join(name).display().to_string();
        let env = [
            ("HOME", at("home")),
            (
                "PATH",
                format!("{}:{}", at("bin"), std::env::var("PATH").unwrap()),
            ),
            ("TMP", root.display().to_string()),
            ("ORIGIN", at("origin.git")),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("GIT_ALLOW_PROTOCOL", "file".into()),
            ("LANG", "C.UTF-8".into()),
            ("TZ", "UTC".into()),
        ];
        let sandbox = Self {
            dir,
            env: env.into_iter().collect(),
            root,
        };
        sandbox.write("home/.gitconfig", GITCONFIG);
        sandbox
    }

    /// With `work`, a clone on `main` of the bare `$ORIGIN`, holding README and src/lib.txt.
    pub fn with_repo(self) -> Self {
        self.sh(
            "",
            "git init -q --bare $ORIGIN && git clone -q $ORIGIN work 2>/dev/null && cd work
            mkdir src && echo readme > README && echo lib > src/lib.txt
            git add . && git commit -qm first && git push -qu origin main
            git remote set-head origin main",
        );
        self
    }

    /// Gives the `origin` of `work` this address, while git goes on using `$ORIGIN`.
    pub fn pretend_origin_is(&self, url: &str) {
        let script = format!(
            "git remote set-url origin '{url}'; git config --global --add url.$ORIGIN.insteadOf '{url}'"
        );
        self.sh("work", &script);
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.env = self.env.clone().with(name, value.as_ref());
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join(relative)
    }

    pub fn write(&self, relative: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, relative: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    /// Puts a shell script on `PATH`.
    pub fn program(&self, name: &str, script: &str) -> PathBuf {
        // Another thread's fork could inherit our descriptor and make the file "busy".
        let source = self.write(format!("bin/.{name}"), format!("#!/bin/sh\n{script}\n"));
        let path = self.path("bin").join(name);
        assert!(
            Command::new("cp")
                .arg(source)
                .arg(&path)
                .status()
                .unwrap()
                .success()
        );
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// A command with the sandbox's environment alone, in `work` if there is one.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.env.command(program);
        let work = self.path("work");
        command.current_dir(if work.is_dir() { &work } else { &self.root });
        command.stdin(Stdio::null());
        command
    }

    /// Runs a script that must succeed, in `dir` below the root, and returns its trimmed stdout.
    pub fn sh(&self, dir: &str, script: &str) -> String {
        self.try_sh(dir, script)
            .unwrap_or_else(|ran| panic!("{script}\n{ran:#?}"))
    }

    /// The same for a script that may fail.
    pub fn try_sh(&self, dir: impl AsRef<Path>, script: &str) -> Result<String, Ran> {
        let mut bash = self.command("bash");
        let ran = run(bash.current_dir(self.path(dir)).args(["-ec", script]));
        if ran.code != Some(0) {
            return Err(ran);
        }
        Ok(ran.stdout.trim().to_owned())
    }
}

/// How a program ended, and what it printed.
#[derive(Debug, PartialEq, Eq)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

pub fn run(command: &mut Command) -> Ran {
    command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"))
        .into()
}

pub fn run_with_input(command: &mut Command, input: impl AsRef<[u8]>) -> Ran {
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
    std::thread::scope(|scope| {
        // The program may exit without reading.
        scope.spawn(move || stdin.write_all(input).is_ok());
        child.wait_with_output().unwrap().into()
    })
}

/// Waits for `condition`. The limit only turns a hang into a failure.
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(
            start.elapsed() < Duration::from_mins(2),
            "never happened: {what}"
        );
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A file under `hooks-fixtures/`.
pub fn fixture(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("hooks-fixtures")
        .join(relative)
}
