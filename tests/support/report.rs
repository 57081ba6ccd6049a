//! Running the gate, and reading its report.

use serde_json::Value;

use super::hook::{Hook, maestro};
use super::sandbox::Sandbox;

pub fn check(sandbox: &Sandbox, arguments: &[&str]) -> Checked {
    let ran = maestro(sandbox, &[&["check", "--json"], arguments].concat());
    Checked(serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:#?}")))
}

/// The reason, if a stop is blocked.
pub fn stop(sandbox: &Sandbox) -> Option<String> {
    let ran = Hook::new(sandbox).stop();
    assert!(matches!(ran.code, Some(0 | 2)), "{ran:#?}");
    (ran.code == Some(2)).then_some(ran.stderr)
}

/// What `maestro check --json` printed.
#[derive(Debug)]
pub struct Checked(pub Value);

impl Checked {
    pub fn summaries(&self) -> Vec<&str> {
        let findings = self.0["findings"].as_array().unwrap().iter();
        findings
            .map(|finding| finding["summary"].as_str().unwrap())
            .collect()
    }

    /// The findings with their details, and the notes.
    pub fn text(&self) -> String {
        let findings = self.0["findings"].as_array().unwrap().iter();
        let findings = findings.flat_map(|finding| [&finding["summary"], &finding["detail"]]);
        let texts = findings.chain(self.0["notes"].as_array().unwrap());
        texts
            .filter_map(Value::as_str)
            .collect::<Vec<_>>()
            .join("\n")
    }

    #[track_caller]
    pub fn is(&self, outcome: &str) -> &Self {
        assert_eq!(self.0["outcome"], outcome, "{}", self.text());
        self
    }

    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        assert!(
            self.text().contains(words),
            "no {words:?} in:\n{}",
            self.text()
        );
        self
    }

    #[track_caller]
    pub fn omits(&self, words: &str) -> &Self {
        assert!(
            !self.text().contains(words),
            "{words:?} in:\n{}",
            self.text()
        );
        self
    }
}
