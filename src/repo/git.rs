//! Every call to the `git` program.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use crate::process::{Ending, Finished, Job, Leftovers, Limits, Output};
use crate::untrusted::{self, Redactor};
use crate::{Cancel, Env, vars};

const LOCAL_TIMEOUT: Duration = Duration::from_secs(15);
const NETWORK_TIMEOUT: Duration = Duration::from_secs(10);
const OUTPUT_LIMIT: usize = 128 * 1024 * 1024;
const FRUGAL_OUTPUT_LIMIT: usize = 16 * 1024 * 1024;

/// Keep git from writing, from running hooks, and from mistaking planted files for a repository.
const OPTIONS: [&str; 11] = [
    "--no-optional-locks",
    "--literal-pathspecs",
    "--no-pager",
    "-c",
    "core.hooksPath=/dev/null",
    "-c",
    "safe.bareRepository=explicit",
    "-c",
    "log.showSignature=false",
    "-c",
    "core.quotePath=false",
];

/// Keep git and ssh from prompting, and a partial clone from fetching.
const VARIABLES: [(&str, &str); 7] = [
    ("LC_ALL", "C"),
    ("GIT_NO_LAZY_FETCH", "1"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "force"),
];

/// Why git gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("git could not be started ({0}): install git, or put it on PATH")]
    Missing(io::Error),
    #[error("`git {0}` did not answer in time: run it yourself to see what it waits for")]
    TimedOut(String),
    #[error("`git {0}` printed more than 128 MB: ignore generated files in .gitignore")]
    TooLarge(String),
    #[error(
        "another user owns {0}, so git refuses to read it. If you trust it, run: \
         git config --global --add safe.directory {0}"
    )]
    NotOwned(String),
    #[error("this is a bare repository")]
    Bare,
    #[error("`git {command}` failed: {message}")]
    Failed { command: String, message: String },
    #[error("the check was interrupted")]
    Cancelled,
}

/// Runs git in one directory, within a deadline.
#[derive(Clone, Debug)]
pub struct Git {
    dir: PathBuf,
    env: Env,
    deadline: Instant,
    cancel: Cancel,
    /// Where new objects go, if not into the repository.
    objects: Option<PathBuf>,
    is_frugal: bool,
}

/// A git command that has been started.
pub struct Call<'a> {
    git: &'a Git,
    name: String,
    job: Job,
}

impl Git {
    pub fn new(dir: &Path, env: &Env, deadline: Instant, cancel: &Cancel) -> Self {
        Self {
            dir: dir.to_owned(),
            env: env.clone(),
            deadline,
            cancel: cancel.clone(),
            objects: None,
            is_frugal: false,
        }
    }

    /// The same, in a submodule.
    pub(super) fn within(&self, path: &Path) -> Self {
        Self {
            dir: self.dir.join(path),
            ..self.clone()
        }
    }

    /// The same, with `folder` for the repository's objects.
    pub(super) fn with_objects(&self, folder: &Path) -> Self {
        Self {
            objects: Some(folder.to_owned()),
            ..self.clone()
        }
    }

    /// The same, for a question that is not worth much memory: git streams large files, and a long
    /// answer is an error.
    pub(super) fn frugal(&self) -> Self {
        Self {
            is_frugal: true,
            ..self.clone()
        }
    }

    pub(super) fn start<S: AsRef<OsStr>>(
        &self,
        arguments: &[S],
        input: &[u8],
    ) -> Result<Call<'_>, Error> {
        if self.cancel.is_cancelled() {
            return Err(Error::Cancelled);
        }
        let name = arguments
            .first()
            .map(|name| name.as_ref().to_string_lossy().into_owned());
        let name = name.unwrap_or_default();
        let is_remote = matches!(name.as_str(), "ls-remote" | "fetch");
        let timeout = if is_remote {
            NETWORK_TIMEOUT
        } else {
            LOCAL_TIMEOUT
        };
        let mut command = self.command();
        if is_remote {
            // A fetch would otherwise download these bundles, and write refs for them.
            command.args(["-c", "fetch.bundleURI="]);
        }
        let mut most_bytes = OUTPUT_LIMIT;
        if self.is_frugal {
            command.args(["-c", "core.bigFileThreshold=8m"]);
            most_bytes = FRUGAL_OUTPUT_LIMIT;
        }
        let limits = Limits {
            timeout: timeout.min(self.deadline.saturating_duration_since(Instant::now())),
            grace: Duration::from_millis(200),
            output: Output::UpTo(most_bytes),
            // The file system monitor and ssh's shared connection are meant to stay.
            leftovers: Leftovers::Keep,
        };
        let job = Job::start(command.args(arguments), input, limits).map_err(Error::Missing)?;
        Ok(Call {
            git: self,
            name,
            job,
        })
    }

    pub(super) fn bytes<S: AsRef<OsStr>>(
        &self,
        arguments: &[S],
        input: &[u8],
    ) -> Result<Vec<u8>, Error> {
        self.start(arguments, input)?.finish()
    }

    pub(super) fn text<S: AsRef<OsStr>>(
        &self,
        arguments: &[S],
        input: &str,
    ) -> Result<String, Error> {
        let bytes = self.bytes(arguments, input.as_bytes())?;
        Ok(String::from_utf8_lossy(&bytes).trim_end().to_owned())
    }

    /// Runs a command that says "no" or "not found" by exiting with 1.
    pub(super) fn optional<S: AsRef<OsStr>>(
        &self,
        arguments: &[S],
    ) -> Result<Option<String>, Error> {
        let Call { name, job, .. } = self.start(arguments, &[])?;
        let finished = job.wait(&self.cancel);
        match finished.code() {
            Some(0) => Ok(Some(finished.stdout.into_text().trim_end().to_owned())),
            Some(1) => Ok(None),
            _ => Err(self.explain(name, finished)),
        }
    }

    /// libgit2 reads this process's environment, and knows nothing of config given in variables.
    pub(super) fn shares_view_with_libgit2(&self) -> bool {
        let is_unknown_to_it = [
            vars::GIT_CONFIG_COUNT,
            vars::GIT_CONFIG_PARAMETERS,
            vars::GIT_DIR,
        ];
        let finds_config = [
            vars::HOME,
            vars::XDG_CONFIG_HOME,
            vars::GIT_CONFIG_GLOBAL,
            vars::GIT_CONFIG_SYSTEM,
        ];
        is_unknown_to_it
            .iter()
            .all(|name| self.env.path(name).is_none())
            && finds_config
                .iter()
                .all(|name| self.env.path(name) == std::env::var_os(name).map(PathBuf::from))
    }

    fn command(&self) -> Command {
        // With a full path, and no `current_dir`, the child is spawned without copying this process.
        let found = which::which_in("git", self.env.get(vars::PATH), "/");
        let mut command = self.env.command(found.unwrap_or_else(|_| "git".into()));
        command.arg("-C").arg(&self.dir);
        command.args(OPTIONS).envs(VARIABLES);
        if let Some(objects) = &self.objects {
            command.env("GIT_OBJECT_DIRECTORY", objects);
        }
        if let Some(parent) = self.dir.parent() {
            // A broken `.git` must be an error, never a reason to read the repository above.
            command.env(vars::GIT_CEILING_DIRECTORIES, parent);
        }
        command
    }

    fn explain(&self, command: String, finished: Finished) -> Error {
        let message = finished.stderr.into_text();
        match finished.ending {
            Ending::Cancelled => Error::Cancelled,
            Ending::TimedOut => Error::TimedOut(command),
            Ending::OutputLimit => Error::TooLarge(command),
            _ if message.contains("dubious ownership") => {
                Error::NotOwned(untrusted::shell_word(&self.dir))
            }
            _ if message.contains("must be run in a work tree") => Error::Bare,
            _ => Error::Failed {
                command,
                message: Redactor::new(&self.env).line(&message, 300),
            },
        }
    }
}

impl Call<'_> {
    pub fn finish(self) -> Result<Vec<u8>, Error> {
        let finished = self.job.wait(&self.git.cancel);
        if finished.succeeded() {
            Ok(finished.stdout.into_bytes())
        } else {
            Err(self.git.explain(self.name, finished))
        }
    }
}

/// The NUL-terminated records of `-z` output.
pub(super) fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output
        .split(|&byte| byte == 0)
        .filter(|record| !record.is_empty())
}

pub(super) fn path_from(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// `arguments`, then `--` and `paths`. Too many paths for a command line are left out, so the
/// command may answer for the whole tree.
pub(super) fn with_paths<'a>(arguments: &[&'a str], paths: &[&'a Path]) -> Vec<&'a OsStr> {
    const MOST_BYTES: usize = 64 * 1024;
    let mut all: Vec<&OsStr> = arguments
        .iter()
        .copied()
        .chain(["--"])
        .map(OsStr::new)
        .collect();
    if paths
        .iter()
        .map(|path| path.as_os_str().len() + 9)
        .sum::<usize>()
        <= MOST_BYTES
    {
        all.extend(paths.iter().map(|path| path.as_os_str()));
    }
    all
}

/// Any path as a line that git reads back.
pub(super) fn c_quoted_line(path: &Path) -> Vec<u8> {
    let escaped = path
        .as_os_str()
        .as_bytes()
        .iter()
        .flat_map(|byte| format!("\\{byte:03o}").into_bytes());
    b"\""
        .iter()
        .copied()
        .chain(escaped)
        .chain(*b"\"\n")
        .collect()
}
