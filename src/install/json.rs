//! Edits of JSON text that leave every other byte as it was.

use std::fmt;
use std::ops::Range;

use serde::de::{DeserializeOwned, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserializer, Serialize};
use serde_json::ser::PrettyFormatter;
use serde_json::value::RawValue;

use super::error::Error;
use super::text::{line_ending, line_start, splice};

/// What a missing or blank file is taken to hold.
pub const EMPTY: &str = "{}\n";

/// A value in a valid document. Each edit returns the whole new document.
#[derive(Clone)]
pub struct Node<'a> {
    document: &'a str,
    key: Option<String>,
    /// Where its key begins, or the value if it has none.
    start: usize,
    value: Range<usize>,
}

impl<'a> Node<'a> {
    /// The top-level object. The syntax is strict JSON, with no comments.
    pub fn root(document: &'a str) -> Result<Self, Error> {
        let document = if document.trim().is_empty() {
            EMPTY
        } else {
            document
        };
        serde_json::from_str::<IgnoredAny>(document).map_err(Error::Json)?;
        let root = Self::at(document, None, document.trim());
        root.expect('{')?;
        Ok(root)
    }

    /// `key` and `value` are slices of `document`.
    fn at(document: &'a str, key: Option<&str>, value: &str) -> Self {
        let offset = |slice: &str| slice.as_ptr().addr() - document.as_ptr().addr();
        Self {
            document,
            key: key.and_then(|key| serde_json::from_str(key).ok()),
            start: offset(key.unwrap_or(value)),
            value: offset(value)..offset(value) + value.len(),
        }
    }

    fn raw(&self) -> &'a str {
        &self.document[self.value.clone()]
    }

    /// Fails unless this is the container that `bracket` opens.
    pub fn expect(&self, bracket: char) -> Result<(), Error> {
        if self.raw().starts_with(bracket) {
            return Ok(());
        }
        let name = self.key.as_deref().unwrap_or("the top level");
        let expected = if bracket == '{' {
            "an object"
        } else {
            "a list"
        };
        Err(self.error(name, expected))
    }

    pub fn error(&self, name: &str, expected: &'static str) -> Error {
        Error::shape(self.document, self.start, name, expected)
    }

    /// The members or elements, in order.
    pub fn items(&self) -> Vec<Self> {
        serde_json::Deserializer::from_str(self.raw())
            .deserialize_any(Items(self.document))
            .unwrap_or_default()
    }

    /// The member `key`. Of several, hosts take the last.
    pub fn get(&self, key: &str) -> Option<Self> {
        let mut members = self.items().into_iter();
        members.rfind(|member| member.key.as_deref() == Some(key))
    }

    pub fn descend(&self, keys: &[&str]) -> Option<Self> {
        keys.iter()
            .try_fold(self.clone(), |node, key| node.get(key))
    }

    pub fn is_last_of(&self, container: &Self) -> bool {
        container
            .items()
            .iter()
            .all(|item| item.start <= self.start)
    }

    /// The member `key` as a `T`, if it is one.
    pub fn read<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.get(key)?.raw()).ok()
    }

    /// Gives the member `key` this value, adding the member if need be.
    pub fn set(&self, key: &str, value: &impl Serialize) -> String {
        match self.get(key) {
            Some(member) => splice(self.document, member.value, &render(value, None)),
            None => self.append(Some(key), value),
        }
    }

    /// Adds a last item, laid out like its neighbours.
    pub fn append(&self, key: Option<&str>, value: &impl Serialize) -> String {
        if let Some(last) = self.items().pop() {
            let before = &self.document[..last.start];
            let gap = &before[before.trim_end().len()..];
            let item = self.render_item(gap, key, value);
            let end = last.value.end;
            return splice(self.document, end..end, &format!(",{item}"));
        }
        let is_on_one_line = self.key.is_some() && !self.document.trim().contains('\n');
        if is_on_one_line {
            let item = self.render_item("", key, value);
            return splice(self.document, self.inside(), &item);
        }
        let line = &self.document[line_start(self.document, self.start)..];
        let closing = [line_ending(self.document), margin(line)].concat();
        let gap = [&closing, self.indent_unit()].concat();
        let item = self.render_item(&gap, key, value);
        splice(self.document, self.inside(), &(item + &closing))
    }

    /// The white space `gap`, then the item. It takes several lines only if `gap` begins one.
    fn render_item(&self, gap: &str, key: Option<&str>, value: &impl Serialize) -> String {
        let (colon, value) = match gap.rsplit_once('\n') {
            Some((_, margin)) => {
                let newline = [line_ending(self.document), margin].concat();
                let lines = render(value, Some(self.indent_unit()));
                (": ", lines.replace('\n', &newline))
            }
            None => (":", render(value, None)),
        };
        match key {
            Some(key) => [gap, &render(&key, None), colon, &value].concat(),
            None => [gap, &value].concat(),
        }
    }

    /// Takes out `item`, which is one of this container's, with the comma that goes with it.
    pub fn remove(&self, item: &Self) -> String {
        let items = self.items();
        let previous = items.iter().rfind(|other| other.start < item.start);
        let next = items.iter().find(|other| other.start > item.start);
        let cut = match (previous, next) {
            (Some(previous), _) => previous.value.end..item.value.end,
            (None, Some(next)) => item.start..next.start,
            (None, None) => self.inside(),
        };
        splice(self.document, cut, "")
    }

    fn inside(&self) -> Range<usize> {
        self.value.start + 1..self.value.end - 1
    }

    fn indent_unit(&self) -> &'a str {
        let lines = self.document.trim().lines();
        let mut margins = lines.filter(|line| !line.trim().is_empty()).map(margin);
        margins.find(|margin| !margin.is_empty()).unwrap_or("  ")
    }
}

/// `document` with a container at `keys`, opened by `bracket`, and objects on the way to it.
pub fn with_container(document: &str, keys: &[&str], bracket: char) -> Result<String, Error> {
    let Some((key, parents)) = keys.split_last() else {
        return Ok(Node::root(document)?.document.to_owned());
    };
    let document = with_container(document, parents, '{')?;
    let parent = container(&document, parents)?;
    match parent.get(key) {
        Some(found) => found.expect(bracket).map(|()| document.clone()),
        None if bracket == '{' => Ok(parent.set(key, &serde_json::json!({}))),
        None => Ok(parent.set(key, &serde_json::json!([]))),
    }
}

/// The container that [`with_container`] made.
pub fn container<'a>(document: &'a str, keys: &[&str]) -> Result<Node<'a>, Error> {
    let found = Node::root(document)?.descend(keys);
    found.ok_or_else(|| Error::shape(document, 0, &keys.join("."), "present"))
}

/// `document` without the empty containers along `keys`, except those that `original` has too.
pub fn pruned(document: String, keys: &[&str], original: &str) -> Result<String, Error> {
    let Some((_, parents)) = keys.split_last() else {
        return Ok(document);
    };
    let node = container(&document, keys)?;
    if !node.items().is_empty() || container(original, keys).is_ok() {
        return Ok(document);
    }
    pruned(
        container(&document, parents)?.remove(&node),
        parents,
        original,
    )
}

fn margin(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn render(value: &impl Serialize, indent: Option<&str>) -> String {
    let mut bytes = Vec::new();
    let written = match indent {
        Some(indent) => {
            let formatter = PrettyFormatter::with_indent(indent.as_bytes());
            value.serialize(&mut serde_json::Serializer::with_formatter(
                &mut bytes, formatter,
            ))
        }
        None => serde_json::to_writer(&mut bytes, value),
    };
    written.expect("settings have text keys");
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Collects a container's items as slices of the document.
struct Items<'a>(&'a str);

impl<'a> Visitor<'a> for Items<'a> {
    type Value = Vec<Node<'a>>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or a list")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while let Some(value) = list.next_element::<&RawValue>()? {
            items.push(Node::at(self.0, None, value.get()));
        }
        Ok(items)
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while let Some((key, value)) = object.next_entry::<&RawValue, &RawValue>()? {
            items.push(Node::at(self.0, Some(key.get()), value.get()));
        }
        Ok(items)
    }
}
