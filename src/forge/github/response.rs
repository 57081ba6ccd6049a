//! The shapes that all of GitHub's responses share. A partial answer may have `null` in place of
//! any field, so every type that is read from one has defaults.

use serde::Deserialize;
use serde_json::Value;

use crate::forge::repository::Repository;
use crate::ids::CommitId;

/// The body of a GraphQL response.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct GraphQlResponse {
    pub data: Value,
    pub errors: Vec<Problem>,
}

/// One of a GraphQL answer's `errors`, or the body of a refusal.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Problem {
    #[serde(rename = "type")]
    pub kind: String,
    pub message: String,
    pub path: Vec<Value>,
}

impl Problem {
    pub fn is_rate_limit(&self) -> bool {
        self.kind.starts_with("RATE_LIMIT") || self.message.to_lowercase().contains("rate limit")
    }

    /// That is how a query that timed out is answered, if not with a 502.
    pub fn is_internal(&self) -> bool {
        matches!(self.kind.as_str(), "INTERNAL" | "SERVICE_UNAVAILABLE")
            || self.message.starts_with("Something went wrong")
    }

    pub fn is_under(&self, field: &str) -> bool {
        self.path.iter().any(|step| step == field)
    }
}

/// One page of a list.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Page<T> {
    /// 0 unless it was asked for.
    pub total_count: usize,
    #[serde(rename = "pageInfo")]
    info: PageInfo,
    nodes: Vec<Option<T>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    has_previous_page: bool,
    end_cursor: Option<String>,
}

impl<T> Page<T> {
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.nodes.iter().flatten()
    }

    pub fn first_mut(&mut self) -> Option<&mut T> {
        self.nodes.iter_mut().flatten().next()
    }

    pub fn has_more(&self) -> bool {
        self.info.has_next_page
    }

    /// For a list that was asked for from its end.
    pub fn has_earlier(&self) -> bool {
        self.info.has_previous_page
    }

    /// Whether GitHub withheld an item.
    pub fn has_holes(&self) -> bool {
        self.nodes.iter().any(Option::is_none)
    }

    /// Where the next page starts.
    pub fn cursor(&self) -> Option<&str> {
        if !self.has_more() {
            return None;
        }
        self.info.end_cursor.as_deref()
    }

    /// Adds `next`, if this list was waiting for it.
    pub fn extend(&mut self, next: &mut Self) {
        if self.cursor().is_none() {
            return;
        }
        if next.nodes.is_empty() || next.cursor() == self.cursor() {
            // No progress: the list stays cut short, and is not asked for again.
            self.info.end_cursor = None;
        } else {
            self.nodes.append(&mut next.nodes);
            self.info = std::mem::take(&mut next.info);
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Oid {
    pub oid: CommitId,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FullName {
    pub name_with_owner: Option<Repository>,
}

/// Something of which only the type matters.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Typed {
    #[serde(rename = "__typename")]
    pub kind: String,
}
