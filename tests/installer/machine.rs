//! A home with no agent in it, and the installer in a folder of its own.

use std::collections::BTreeMap;
use std::fs;
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::support::sandbox::{Ran, Sandbox, run};

pub const CLAUDE: &str = "home/.claude/settings.json";
pub const CODEX_CONFIG: &str = "home/.codex/config.toml";
pub const CODEX_HOOKS: &str = "home/.codex/hooks.json";
pub const DROID_HOOKS: &str = "home/.factory/hooks.json";
pub const PI: &str = "home/.pi/agent/extensions/maestro.js";
pub const ALL_HOSTS: &str = "--host claude,codex,droid,pi";

/// Every file's bytes, and every folder.
pub type Tree = BTreeMap<PathBuf, Option<String>>;

pub struct Machine {
    sandbox: Sandbox,
    pub bin_dir: PathBuf,
}

impl Machine {
    pub fn new() -> Self {
        let mut sandbox = Sandbox::new();
        // The installer only names the other executables, so these say which one they stand for.
        let script = format!(
            "mkdir tools system; cd tools; ln {0} . 2>/dev/null || cp {0} .
            for name in stop-validator notify-handler mpo-extension; do
                printf '#!/bin/sh\\necho %s \"$@\"\\n' $name >$name; chmod +x $name
            done
            for name in bash git mkdir mv ln rm chmod; do ln -s \"$(command -v $name)\" ../system; done",
            shlex::try_quote(env!("CARGO_BIN_EXE_maestro-install")).unwrap()
        );
        sandbox.sh("", &script);
        // The agents of whoever runs the tests must not be found.
        let path = std::env::join_paths([sandbox.path("bin"), sandbox.path("system")]);
        sandbox.set("PATH", path.unwrap());
        Self {
            bin_dir: sandbox.path("tools"),
            sandbox,
        }
    }

    pub fn move_executables(&mut self, name: &str) {
        let new = self.path(name);
        fs::rename(&self.bin_dir, &new).unwrap();
        self.bin_dir = new;
    }

    pub fn installer(&self, arguments: &str) -> Command {
        let mut command = self.command(self.bin_dir.join("maestro-install"));
        command.args(arguments.split_whitespace());
        command
    }

    /// Runs the installer, which must exit with `code`.
    pub fn exits(&self, code: i32, arguments: &str) -> Ran {
        let ran = run(&mut self.installer(arguments));
        assert_eq!(ran.code, Some(code), "{arguments}: {ran:#?}");
        Ran {
            stdout: self.portable(&ran.stdout),
            stderr: self.portable(&ran.stderr),
            ..ran
        }
    }

    pub fn ok(&self, arguments: &str) -> String {
        self.exits(0, arguments).stdout
    }

    /// `text` with the scratch folder's path left out.
    pub fn portable(&self, text: &str) -> String {
        text.replace(self.root().to_str().unwrap(), "")
    }

    pub fn text(&self, file: &str) -> String {
        self.portable(&self.read(file))
    }

    pub fn json(&self, file: &str) -> Value {
        serde_json::from_str(self.read(file).trim_start_matches('\u{feff}')).unwrap()
    }

    pub fn edit(&self, file: &str, from: &str, to: &str) {
        let text = self.read(file);
        assert!(text.contains(from), "{from} is not in {text}");
        self.write(file, text.replacen(from, to, 1));
    }

    pub fn lose_data(&self) {
        fs::remove_dir_all(self.path("home/.maestro")).unwrap();
    }

    /// The home folder, without Maestro's own data.
    pub fn home(&self) -> Tree {
        let (mut tree, data) = (self.home_and_data(), self.path("home/.maestro"));
        tree.retain(|path, _| !path.starts_with(&data));
        tree
    }

    pub fn home_and_data(&self) -> Tree {
        let mut tree = Tree::new();
        walk(&self.path("home"), &mut tree);
        tree
    }
}

fn walk(dir: &Path, tree: &mut Tree) {
    for path in fs::read_dir(dir)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        if path.is_dir() {
            walk(&path, tree);
        }
        let text = fs::read(&path)
            .ok()
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        tree.insert(path, text);
    }
}

impl Deref for Machine {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl DerefMut for Machine {
    fn deref_mut(&mut self) -> &mut Sandbox {
        &mut self.sandbox
    }
}
