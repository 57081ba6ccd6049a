//! A YAML document as a tree of texts.
//!
//! The usual loaders copy what an alias names, so that a small file can fill the memory. Here an
//! alias is one more reference to its node.

use std::collections::{BTreeMap, HashMap};

use saphyr_parser::{Event, Parser};

/// Each number is a place in [`Document::nodes`].
enum Content {
    Text(String),
    List(Vec<usize>),
    Map(BTreeMap<String, usize>),
}

pub struct Document {
    /// Each comes after all that it holds, so the last is the root.
    nodes: Vec<Content>,
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    document: &'a Document,
    content: &'a Content,
}

/// No key that is read is longer.
const MAX_KEY_BYTES: usize = 256;

impl Document {
    /// The first document in `text`. `None` if it is not valid.
    pub fn parse(text: &str) -> Option<Self> {
        let mut document = Self { nodes: Vec::new() };
        let mut anchors = HashMap::new();
        // The collections that have begun, each with its anchor and its items so far.
        let mut open: Vec<(usize, Vec<usize>)> = Vec::new();
        for event in Parser::new_from_str(text.trim_start_matches('\u{feff}')) {
            let (anchor, content) = match event.ok()?.0 {
                Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                    open.push((anchor, Vec::new()));
                    continue;
                }
                Event::Alias(anchor) => {
                    open.last_mut()?.1.push(*anchors.get(&anchor)?);
                    continue;
                }
                Event::Scalar(text, _, anchor, _) => (anchor, Content::Text(text.into_owned())),
                Event::SequenceEnd => {
                    let (anchor, items) = open.pop()?;
                    (anchor, Content::List(items))
                }
                Event::MappingEnd => {
                    let (anchor, items) = open.pop()?;
                    (anchor, document.map_of(&items))
                }
                Event::DocumentEnd => break,
                _ => continue,
            };
            let place = document.nodes.len();
            document.nodes.push(content);
            anchors.insert(anchor, place);
            if let Some((_, items)) = open.last_mut() {
                items.push(place);
            }
        }
        Some(document)
    }

    /// `None` for an empty file.
    pub fn root(&self) -> Option<Node<'_>> {
        Some(self.node(self.nodes.len().checked_sub(1)?))
    }

    fn node(&self, place: usize) -> Node<'_> {
        Node {
            document: self,
            content: &self.nodes[place],
        }
    }

    /// `items` has each key before its value.
    fn map_of(&self, items: &[usize]) -> Content {
        let mut map = BTreeMap::new();
        for pair in items.chunks_exact(2) {
            let key = self.node(pair[0]).text();
            if let Some(key) = key.filter(|key| key.len() <= MAX_KEY_BYTES) {
                map.insert(key.to_owned(), pair[1]);
            }
        }
        Content::Map(map)
    }
}

impl<'a> Node<'a> {
    pub fn text(self) -> Option<&'a str> {
        match self.content {
            Content::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn items(self) -> Vec<Self> {
        let Content::List(items) = self.content else {
            return Vec::new();
        };
        items.iter().map(|item| self.document.node(*item)).collect()
    }

    /// The text under `key`, unless it is left empty.
    pub fn value(self, key: &str) -> Option<&'a str> {
        let text = self.get(key)?.text()?;
        (!matches!(text, "" | "~" | "null")).then_some(text)
    }

    /// The texts in a list, or the one that stands in its place.
    pub fn texts(self) -> Vec<&'a str> {
        match self.content {
            Content::List(_) => self.items().into_iter().filter_map(Node::text).collect(),
            _ => Vec::from_iter(self.text()),
        }
    }

    pub fn get(self, key: &str) -> Option<Self> {
        match self.content {
            Content::Map(map) => Some(self.document.node(*map.get(key)?)),
            _ => None,
        }
    }

    pub fn entries(self) -> Vec<(&'a str, Self)> {
        let Content::Map(map) = self.content else {
            return Vec::new();
        };
        let entries = map.iter();
        entries
            .map(|(key, value)| (key.as_str(), self.document.node(*value)))
            .collect()
    }
}
