//! How a run ended, what is said of that, and the status that it exits with.

use crate::cli::check;
use crate::gate::{Outcome, Report};

#[derive(Default)]
pub struct Conclusion {
    /// `None` if the run was halted, or the gate could not run.
    pub report: Option<Report>,
    /// One word and a sentence, if the run did not come to an end of its own.
    pub cut_short: Option<(&'static str, String)>,
    /// Why the gate gave up, why nothing was resumed, or why it could not judge.
    pub remarks: Vec<String>,
}

impl Conclusion {
    pub fn judged(report: Report, gave_up: Option<String>) -> Self {
        let remark = |why| format!("The agent is not sent back, since {why}.");
        Self {
            report: Some(report),
            cut_short: None,
            remarks: gave_up.map(remark).into_iter().collect(),
        }
    }

    pub fn failed(cause: String) -> Self {
        Self {
            cut_short: Some(("failed", cause)),
            ..Self::default()
        }
    }

    pub fn unjudged(error: &dyn std::fmt::Display) -> Self {
        Self {
            remarks: vec![format!("The work could not be checked: {error}")],
            ..Self::default()
        }
    }

    pub fn cause(&self) -> Option<&str> {
        self.cut_short.as_ref().map(|(_, cause)| cause.as_str())
    }

    pub fn code(&self) -> u8 {
        match self.cut_short {
            Some(_) => 5,
            None => self.outcome().exit_code(),
        }
    }

    /// What is left, and last the verdict.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if let Some(report) = &self.report {
            lines.extend(report.findings.iter().map(|found| found.summary.clone()));
            let notes = report
                .notes
                .iter()
                .filter(|note| self.cause() != Some(note));
            lines.extend(notes.cloned());
        }
        lines.extend(self.remarks.iter().cloned());
        lines.push(match &self.cut_short {
            Some((word, cause)) => format!("{word}: {cause}"),
            None => format!("{}: {}", self.outcome(), check::meaning(self.outcome())),
        });
        lines
    }

    fn outcome(&self) -> Outcome {
        let report = self.report.as_ref();
        report.map_or(Outcome::Unverified, |report| report.outcome)
    }
}
