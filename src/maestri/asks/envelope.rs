//! The markers that set a reply apart from the rest of the screen.
//!
//! Pi renders a reply as Markdown: a marker may be indented, wrapped over several rows, or drawn
//! into the quote or table before it. So markers are sought in the rows joined without their
//! decoration, and must start and end with a row.

use std::ops::Range;

use super::Id;

const PREFIX: &str = "<<<MAESTRI_REPLY_";

/// Why a screen holds no reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EnvelopeError {
    Missing,
    /// The end marker is there, but the screen starts after the other.
    StartLost,
    Duplicate,
    Malformed,
}

impl EnvelopeError {
    pub(super) fn reason(self) -> &'static str {
        match self {
            Self::Missing | Self::StartLost => "envelope-missing",
            Self::Duplicate => "envelope-duplicate",
            Self::Malformed => "envelope-malformed",
        }
    }
}

/// `prompt`, with instructions whose echo on the screen holds no marker.
#[must_use]
pub fn request(prompt: &str, id: Id) -> String {
    format!(
        "{prompt}\n\nRequest ID: {id}\n\
        Give your final reply once, between two marker lines. The first marker is `<<<`, \
        `MAESTRI_REPLY_BEGIN:`, the request ID and `>>>`, joined without spaces. The last is the \
        same with `MAESTRI_REPLY_END:`. Put each on a line of its own, outside any code block, and \
        leave a blank line between it and the reply. Only what fits on your screen is read: put \
        anything longer in a note or a file, and name that."
    )
}

/// The reply to request `id` on a cleaned screen.
pub fn extract(screen: &str, id: Id) -> Result<String, EnvelopeError> {
    let rows: Vec<_> = screen.lines().collect();
    let joined = JoinedRows::new(&rows);
    let [begin, end] = ["BEGIN", "END"].map(|side| format!("{PREFIX}{side}:{id}>>>"));
    let (begin, end) = match (joined.find(&begin), joined.find(&end)) {
        (Err(EnvelopeError::Missing), Ok(_)) if !joined.text.contains(&begin) => {
            Err(EnvelopeError::StartLost)
        }
        (Err(EnvelopeError::Missing), _) | (_, Err(EnvelopeError::Missing)) => {
            Err(EnvelopeError::Missing)
        }
        (begin, end) => Ok((begin?, end?)),
    }?;
    let body = rows
        .get(begin.end..end.start)
        .ok_or(EnvelopeError::Malformed)?;
    let reply = strip_margins(body);
    if reply.is_empty() || JoinedRows::new(body).text.contains(PREFIX) {
        return Err(EnvelopeError::Malformed);
    }
    Ok(reply)
}

struct JoinedRows {
    text: String,
    /// The index of each row that has text, and where that lies in `text`.
    rows: Vec<(usize, Range<usize>)>,
}

impl JoinedRows {
    fn new(rows: &[&str]) -> Self {
        let mut joined = Self {
            text: String::new(),
            rows: Vec::new(),
        };
        let bare = rows.iter().map(|row| row.trim_matches(is_decoration));
        for (index, row) in bare.enumerate().filter(|(_, row)| !row.is_empty()) {
            let start = joined.text.len();
            joined.text.push_str(row);
            joined.rows.push((index, start..joined.text.len()));
        }
        joined
    }

    /// The rows that `marker` has to itself.
    fn find(&self, marker: &str) -> Result<Range<usize>, EnvelopeError> {
        let whole_rows = |start: usize| {
            let end = start + marker.len();
            let first = self.rows.binary_search_by_key(&start, |(_, at)| at.start);
            let last = self.rows.binary_search_by_key(&end, |(_, at)| at.end);
            Some(self.rows[first.ok()?].0..self.rows[last.ok()?].0 + 1)
        };
        let mut starts = self.text.match_indices(marker).map(|(start, _)| start);
        let is_repeated = starts.clone().nth(1).is_some();
        match starts.find_map(whole_rows) {
            None => Err(EnvelopeError::Missing),
            Some(_) if is_repeated => Err(EnvelopeError::Duplicate),
            Some(rows) => Ok(rows),
        }
    }
}

fn is_decoration(c: char) -> bool {
    c.is_whitespace() || matches!(c, '│' | '┃')
}

/// The rows without the screen's margins, or the rule above an end marker that became a table row.
fn strip_margins(rows: &[&str]) -> String {
    let rows = match rows {
        [body @ .., last] if last.trim().starts_with('├') && last.trim().ends_with('┤') => body,
        _ => rows,
    };
    let rows = rows.iter().map(|row| row.trim_end());
    let indent = |row: &str| row.len() - row.trim_start_matches(' ').len();
    let margin = rows.clone().filter(|row| !row.is_empty()).map(indent).min();
    let rows = rows.map(|row| row.get(margin.unwrap_or(0)..).unwrap_or(""));
    rows.collect::<Vec<_>>()
        .join("\n")
        .trim_matches('\n')
        .to_owned()
}
