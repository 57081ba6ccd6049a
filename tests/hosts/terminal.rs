//! A program in a real terminal, on a tmux server of its own.

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use crate::support::sandbox::{Sandbox, run, wait_until};

pub struct Terminal<'a> {
    sandbox: &'a Sandbox,
    pub socket: PathBuf,
}

impl<'a> Terminal<'a> {
    /// Runs the shell command `script` in the sandbox, in a window 120 columns wide.
    pub fn open(sandbox: &'a Sandbox, name: &str, script: &str) -> Self {
        let terminal = Self {
            sandbox,
            socket: sandbox.path(format!("{name}.tmux")),
        };
        terminal.tmux(&["new-session", "-d", "-x", "120", "-y", "50", script]);
        terminal
    }

    pub fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p"])
    }

    /// Whether the program has sent a bell.
    pub fn has_rung(&self) -> bool {
        self.tmux(&["display-message", "-p", "#{window_bell_flag}"]) == "1\n"
    }

    pub fn wait_for(&self, text: &str) {
        wait_until(text, || self.screen().contains(text));
    }

    /// Types `text`, and presses Enter once it shows.
    pub fn submit(&self, text: &str) {
        self.submit_with(text, "Enter");
    }

    pub fn submit_with(&self, text: &str, key: &str) {
        self.repeat_until_shown(text, || {
            // Clears what an earlier try left in the composer.
            self.press("C-u");
            self.tmux(&["send-keys", "-l", text]);
        });
        // Agents take an Enter that follows at once for part of a paste.
        std::thread::sleep(Duration::from_millis(500));
        self.press(key);
    }

    /// Moves a menu's cursor with `key` until `selected` shows, and confirms.
    pub fn choose(&self, key: &str, selected: &str) {
        self.repeat_until_shown(selected, || self.press(key));
        self.press("Enter");
    }

    /// An agent draws its first screen before it reads keys, and drops those that come too early.
    fn repeat_until_shown(&self, text: &str, send_keys: impl Fn()) {
        send_keys();
        let mut sent = Instant::now();
        wait_until(text, || {
            if self.screen().contains(text) {
                return true;
            }
            if sent.elapsed() > Duration::from_secs(5) {
                send_keys();
                sent = Instant::now();
            }
            false
        });
    }

    pub fn press(&self, key: &str) {
        self.tmux(&["send-keys", key]);
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        let ran = run(self
            .sandbox
            .command("tmux")
            .arg("-uS")
            .arg(&self.socket)
            .args(arguments));
        assert_eq!(ran.code, Some(0), "tmux {arguments:?}: {ran:#?}");
        ran.stdout
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let screen = run(self
                .sandbox
                .command("tmux")
                .arg("-S")
                .arg(&self.socket)
                .args(["capture-pane", "-p"]));
            eprintln!("{}", screen.stdout);
        }
        run(self
            .sandbox
            .command("tmux")
            .arg("-S")
            .arg(&self.socket)
            .arg("kill-server"));
    }
}
