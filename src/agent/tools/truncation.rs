//! Shortening long results.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::saved::{self, SavedOutputs};
use super::{Tool, ToolOutput};
use crate::agent::message::replace_text;
use crate::agent::{Agent, Error, Level, blocking};
use crate::untrusted;

/// The most that the notice and the gap mark take together.
const FRAME_BYTES: usize = 256;

/// How long results are cut to a head and a tail, for [`Agent::truncation`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Truncation {
    max_bytes: usize,
    ends: Option<(usize, usize)>,
    save_full_output: bool,
    output_dir: Option<PathBuf>,
    retention_days: u32,
    ignored: BTreeSet<String>,
}

/// What was cut from a result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Truncated {
    /// Always true.
    pub truncated_for_model: bool,
    /// The size of the whole text.
    pub original_bytes: usize,
    /// How much of it the model got.
    pub returned_bytes: usize,
    /// How much of it the model did not get.
    pub omitted_bytes: usize,
    /// What ReadToolOutput takes, if the whole was saved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output_ref: Option<String>,
}

impl Default for Truncation {
    fn default() -> Self {
        Self {
            max_bytes: 64 << 10,
            ends: None,
            save_full_output: false,
            output_dir: None,
            retention_days: 7,
            ignored: BTreeSet::new(),
        }
    }
}

impl Truncation {
    /// Cuts at 64 KiB, and saves nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// The longest text that the model gets. From 512 up, that includes the notice of a cut.
    pub fn max_bytes(mut self, bytes: usize) -> Self {
        self.max_bytes = bytes;
        self
    }

    /// How much of the start and of the end is kept, if not half each. Both are scaled down to fit.
    pub fn keep(mut self, head_bytes: usize, tail_bytes: usize) -> Self {
        self.ends = Some((head_bytes, tail_bytes));
        self
    }

    /// Whether the whole text is saved, and the model gets ReadToolOutput to page through it.
    pub fn save_full_output(mut self, save: bool) -> Self {
        self.save_full_output = save;
        self
    }

    /// Where whole texts go, if not to `tool-outputs` in the data directory.
    pub fn output_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.output_dir = Some(dir.into());
        self
    }

    /// For how many days whole texts are kept, if not 7. Each save removes the older ones.
    pub fn retention_days(mut self, days: u32) -> Self {
        self.retention_days = days;
        self
    }

    /// Leaves the results of these tools whole.
    pub fn ignore_tools(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.ignored.extend(names.into_iter().map(Into::into));
        self
    }

    /// The sizes of the head and the tail, scaled down to fit beside the notice.
    fn fitted_ends(&self) -> (usize, usize) {
        let room = self
            .max_bytes
            .saturating_sub(FRAME_BYTES)
            .max(self.max_bytes / 2);
        let (head, tail) = self.ends.unwrap_or((room, room));
        let asked = (head as u128 + tail as u128).max(room as u128).max(1);
        let fit = |end| usize::try_from(end as u128 * room as u128 / asked).unwrap_or(room);
        (fit(head), fit(tail))
    }

    fn cut(&self, text: &str, output_ref: Option<String>) -> (String, Truncated) {
        let (head, tail) = self.fitted_ends();
        let returned = untrusted::head(text, head).len() + untrusted::tail(text, tail).len();
        let (original, omitted) = (text.len(), text.len() - returned);
        let rest = output_ref.as_ref().map_or(String::new(), |reference| {
            format!(" {} has all of it as {reference}", saved::READER)
        });
        let ends = shorten(text, head, tail, &format!("[{omitted} bytes left out]"));
        let shown =
            format!("[Showing {returned} of {original} bytes of this result.{rest}]\n{ends}");
        let report = Truncated {
            truncated_for_model: true,
            original_bytes: original,
            returned_bytes: returned,
            omitted_bytes: omitted,
            output_ref,
        };
        (shown, report)
    }
}

impl Agent {
    pub(in crate::agent) async fn truncate(
        &self,
        tool: &str,
        output: &mut ToolOutput,
    ) -> Option<Truncated> {
        let rule = self.truncation.as_ref()?;
        if tool == saved::READER || rule.ignored.contains(tool) {
            return None;
        }
        let text = output.text();
        if text.len() <= rule.max_bytes {
            return None;
        }
        let store = self.saved_outputs();
        let (text, reference) = blocking(move |_| {
            let reference = match store {
                Ok(store) => store.map(|store| store.save(&text)).transpose(),
                Err(error) => Err(error.message),
            };
            (text, reference)
        })
        .await;
        let reference = reference.unwrap_or_else(|cause| {
            self.logger.log(
                Level::Warn,
                &format!("a tool's whole output was not saved: {cause}"),
            );
            None
        });
        let (shown, report) = rule.cut(&text, reference);
        replace_text(&mut output.content, shown);
        Some(report)
    }

    /// ReadToolOutput, if outputs are saved.
    pub(super) fn output_reader(&self) -> Result<Option<Tool>, Error> {
        let parts = self.saved_outputs()?.zip(self.truncation.as_ref());
        Ok(parts.map(|(store, rule)| store.reader(rule.max_bytes / 2)))
    }

    fn saved_outputs(&self) -> Result<Option<SavedOutputs>, Error> {
        let rule = match &self.truncation {
            Some(rule) if rule.save_full_output => rule,
            _ => return Ok(None),
        };
        let dir = match &rule.output_dir {
            Some(dir) => dir.clone(),
            None => self.data()?.join("tool-outputs"),
        };
        Ok(Some(SavedOutputs {
            dir,
            retention_days: rule.retention_days,
        }))
    }
}

/// The first `head` and last `tail` bytes of `text`, in whole characters, around a line of `mark`.
pub fn shorten(text: &str, head: usize, tail: usize, mark: &str) -> String {
    let (head, tail) = (untrusted::head(text, head), untrusted::tail(text, tail));
    format!("{head}\n{mark}\n{tail}")
}
