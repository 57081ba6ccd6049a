//! Edits of JSON text that leave every other byte as it was.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::rc::Rc;

use serde::de::{DeserializeOwned, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserializer, Serialize};
use serde_json::ser::PrettyFormatter;
use serde_json::value::RawValue;

use super::comments;
use super::error::Error;
use super::text::{line_end, line_ending, line_start, remove_line, splice};

/// What a missing or blank file is taken to hold.
pub const EMPTY: &str = "{}\n";

/// A value in a valid document. Each edit returns the whole new document.
#[derive(Clone)]
pub struct Node<'a> {
    document: &'a str,
    /// The document with spaces in the place of its comments, so that offsets hold for both.
    bare: Rc<Cow<'a, str>>,
    key: Option<String>,
    /// Where its key begins, or the value if it has none.
    start: usize,
    value: Range<usize>,
}

impl<'a> Node<'a> {
    /// The top-level object. The syntax is JSON, with comments.
    pub fn root(document: &'a str) -> Result<Self, Error> {
        let document = if document.trim().is_empty() {
            EMPTY
        } else {
            document
        };
        let mut bare = Cow::Borrowed(document);
        if ensure_strict(document).is_err() {
            bare = comments::blanked(document).into();
            if bare.trim().is_empty() {
                return Err(Error::OnlyComments);
            }
            serde_json::from_str::<IgnoredAny>(&bare).map_err(Error::JsonWithComments)?;
        }
        let start = bare.len() - bare.trim_start().len();
        let root = Self {
            document,
            key: None,
            start,
            value: start..bare.trim_end().len(),
            bare: Rc::new(bare),
        };
        root.expect('{')?;
        Ok(root)
    }

    /// `key` and `value` are slices of the bare document.
    fn item(&self, key: Option<&str>, value: &str) -> Self {
        let offset = |slice: &str| slice.as_ptr().addr() - self.bare.as_ptr().addr();
        Self {
            document: self.document,
            bare: Rc::clone(&self.bare),
            key: key.and_then(|key| serde_json::from_str(key).ok()),
            start: offset(key.unwrap_or(value)),
            value: offset(value)..offset(value) + value.len(),
        }
    }

    fn raw(&self) -> &str {
        &self.bare[self.value.clone()]
    }

    fn has_comment(&self, range: Range<usize>) -> bool {
        self.document[range.clone()] != self.bare[range]
    }

    /// Whether it is a container with nothing in it, not even a comment.
    pub fn is_empty(&self) -> bool {
        self.document[self.inside()].trim().is_empty()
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
            .deserialize_any(Items(self))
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
            let item = self.render_item(self.gap_before(last.start), key, value);
            // A comment beside the last item stays beside it.
            let (end, after_comments) = (last.value.end, self.end_of_comments(last.value.end));
            let with_item = splice(
                self.document,
                after_comments..after_comments,
                &self.below(after_comments, item),
            );
            return splice(&with_item, end..end, ",");
        }
        let is_on_one_line = self.key.is_some() && !self.document.trim().contains('\n');
        let line = &self.document[line_start(self.document, self.start)..];
        let closing = [line_ending(self.document), margin(line)].concat();
        let gap = [&closing, self.indent_unit()].concat();
        let item = self.render_item(if is_on_one_line { "" } else { &gap }, key, value);
        if !self.is_empty() {
            let end = self.end_of_comments(self.inside().start);
            splice(self.document, end..end, &item)
        } else if is_on_one_line {
            splice(self.document, self.inside(), &item)
        } else {
            splice(self.document, self.inside(), &(item + &closing))
        }
    }

    /// The white space before `at`, from its last line break if it has one.
    fn gap_before(&self, at: usize) -> &'a str {
        let before = &self.document[..at];
        let gap = &before[before.trim_end().len()..];
        match gap.rfind('\n') {
            Some(newline) => &gap[gap[..newline].trim_end_matches('\r').len()..],
            None => gap,
        }
    }

    /// Where the comments end that lie between `from` and the closing bracket. `from` if none do.
    fn end_of_comments(&self, from: usize) -> usize {
        let end = from + self.document[from..self.inside().end].trim_end().len();
        // Blanks at the end of a line are part of a `//` comment.
        let line_end = line_end(self.document, end);
        if end > from && line_end <= self.inside().end {
            line_end
        } else {
            end
        }
    }

    /// `item`, on a line of its own if a comment at `at` would otherwise swallow it.
    fn below(&self, at: usize, item: String) -> String {
        let line = line_start(self.document, at)..at;
        if self.has_comment(line)
            && at == line_end(self.document, at)
            && !item.starts_with(['\r', '\n'])
        {
            return [line_ending(self.document), &item].concat();
        }
        item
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
        let around = previous.map_or(self.inside().start, |previous| previous.value.end)
            ..next.map_or(self.inside().end, |next| next.start);
        if self.has_comment(around.start..item.start)
            || self.has_comment(item.value.end..around.end)
        {
            return self.remove_among_comments(item, around, next.is_some());
        }
        let cut = match (previous, next) {
            (Some(previous), _) => previous.value.end..item.value.end,
            (None, Some(next)) => item.start..next.start,
            (None, None) => self.inside(),
        };
        splice(self.document, cut, "")
    }

    /// Only the item, one comma, and a line that this leaves blank are taken from `around` it.
    fn remove_among_comments(&self, item: &Self, around: Range<usize>, has_next: bool) -> String {
        let comma_in = |range: Range<usize>| Some(range.start + self.bare[range].find(',')?);
        let without_item = |text: &str| remove_line(text, item.start..item.value.end);
        let without_comma = |text: &str, comma: Option<usize>| match comma {
            Some(at) => splice(text, at..at + 1, ""),
            None => text.to_owned(),
        };
        // The later of the two goes first, so that the other stays where it is.
        if has_next {
            without_item(&without_comma(
                self.document,
                comma_in(item.value.end..around.end),
            ))
        } else {
            let comma = comma_in(around.start..item.start);
            without_comma(&without_item(self.document), comma)
        }
    }

    fn inside(&self) -> Range<usize> {
        self.value.start + 1..self.value.end - 1
    }

    fn indent_unit(&self) -> &str {
        // The lines of a comment may be indented in any way.
        let lines = self.bare.trim().lines();
        let mut margins = lines.filter(|line| !line.trim().is_empty()).map(margin);
        margins.find(|margin| !margin.is_empty()).unwrap_or("  ")
    }
}

/// Fails unless `document` is blank, or JSON without comments.
pub fn ensure_strict(document: &str) -> Result<(), Error> {
    if document.trim().is_empty() {
        return Ok(());
    }
    serde_json::from_str::<IgnoredAny>(document).map_err(Error::Json)?;
    Ok(())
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
    if !node.is_empty() || container(original, keys).is_ok() {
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
struct Items<'n, 'a>(&'n Node<'a>);

impl<'de, 'a> Visitor<'de> for Items<'_, 'a> {
    type Value = Vec<Node<'a>>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while let Some(value) = list.next_element::<&RawValue>()? {
            items.push(self.0.item(None, value.get()));
        }
        Ok(items)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while let Some((key, value)) = object.next_entry::<&RawValue, &RawValue>()? {
            items.push(self.0.item(Some(key.get()), value.get()));
        }
        Ok(items)
    }
}
