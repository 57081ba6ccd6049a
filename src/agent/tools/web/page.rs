//! From a body's bytes to what the model reads.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use encoding_rs::{Encoding, UTF_8};
use htmd::element_handler::Handlers;
use htmd::node::Node;
use htmd::{Element, HtmlToMarkdown};

use super::parse_cost::{self, MAX_DEPTH, TOO_DEEP};
use super::table::table;
use crate::Cancel;
use crate::agent::BoxError;
use crate::untrusted::head;

/// The converter recurses once for each level.
const STACK_BYTES: usize = 32 << 20;
const MAX_MARKDOWN_BYTES: usize = 1 << 20;
/// Elements that mark up all that they hold, so that nesting them multiplies a page's length.
const GROWING: [&str; 12] = [
    "a",
    "b",
    "blockquote",
    "code",
    "em",
    "i",
    "li",
    "ol",
    "pre",
    "strong",
    "table",
    "ul",
];
/// The Markdown of all of those together, counted at each level.
const MAX_GROWN_BYTES: usize = 64 << 20;
const SKIPPED: [&str; 7] = [
    "head", "script", "style", "noscript", "template", "svg", "iframe",
];

/// Goes by the byte-order mark, else the header, else a page's own `meta` tag.
pub fn decode(body: &[u8], content_type: &str, is_html: bool) -> String {
    let mut encoding = charset(content_type);
    if encoding.is_none() && is_html {
        let start = String::from_utf8_lossy(&body[..body.len().min(1024)]);
        encoding = charset(&start).map(Encoding::output_encoding);
    }
    let (text, _, _) = encoding.unwrap_or(UTF_8).decode(body);
    text.into_owned()
}

fn charset(text: &str) -> Option<&'static Encoding> {
    let text = text.to_ascii_lowercase();
    let label = text
        .split_once("charset=")?
        .1
        .trim_start_matches(['"', '\'']);
    Encoding::for_label(
        label
            .split(['"', '\'', ';', ' ', '/', '>'])
            .next()?
            .as_bytes(),
    )
}

pub fn markdown(html: &str, cancel: &Cancel) -> Result<String, BoxError> {
    parse_cost::check(html, cancel)?;
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        let converted = thread.spawn_scoped(scope, || convert(html))?.join();
        converted.map_err(|_| "the page cannot be turned into Markdown")?
    })
}

fn convert(html: &str) -> Result<String, BoxError> {
    let grown = Arc::new(AtomicUsize::new(0));
    let converter = converter(Arc::clone(&grown));
    let tree = converter.html_to_tree(html)?;
    let root = tree.root();
    if is_deeper(&root, MAX_DEPTH) {
        return Err(TOO_DEEP.into());
    }
    let named = |name| root.find(|node| node.tag_name() == Some(name));
    let content = ["main", "article", "body"].into_iter().find_map(named);
    let markdown = converter.convert(content.as_ref().unwrap_or(&root))?;
    if grown.load(Relaxed) > MAX_GROWN_BYTES {
        return Err("the page's nesting makes its Markdown too long to read".into());
    }
    if markdown.len() > MAX_MARKDOWN_BYTES {
        return Ok(format!(
            "{}\n[page cut]",
            head(&markdown, MAX_MARKDOWN_BYTES)
        ));
    }
    Ok(markdown)
}

/// Adds to `grown` as it goes, and leaves the growing elements out once that is past its limit.
fn converter(grown: Arc<AtomicUsize>) -> HtmlToMarkdown {
    let convert_and_count = move |handlers: &dyn Handlers, element: &Element<'_>| {
        let has_room = || grown.load(Relaxed) <= MAX_GROWN_BYTES;
        if !has_room() {
            return None;
        }
        let result = handlers.fallback(element)?;
        grown.fetch_add(result.content.len(), Relaxed);
        if has_room() { Some(result) } else { None }
    };
    let convert_table =
        |handlers: &dyn Handlers, element: &Element<'_>| Some(table(handlers, element));
    HtmlToMarkdown::builder()
        .skip_tags(SKIPPED.into())
        .add_handler(vec!["table"], convert_table)
        .add_handler(GROWING.into(), convert_and_count)
        .build()
}

fn is_deeper(node: &Node<'_>, levels: usize) -> bool {
    levels == 0
        || node
            .children()
            .iter()
            .any(|child| is_deeper(&child, levels - 1))
}
