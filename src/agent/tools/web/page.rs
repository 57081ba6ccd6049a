//! From a body's bytes to what the model reads.

use std::collections::HashMap;

use encoding_rs::{Encoding, UTF_8};
use htmd::HtmlToMarkdown;
use htmd::node::Node;

use crate::agent::BoxError;
use crate::untrusted::head;

/// As in browsers. The converter recurses once for each level.
const MAX_DEPTH: usize = 512;
const STACK_BYTES: usize = 32 << 20;
/// The parser's time grows with the square of the depth, so far deeper pages are not parsed.
const MAX_UNCLOSED: usize = 10_000;
/// Nested quotes and padded tables make Markdown many times longer than its HTML.
const MAX_MARKDOWN_BYTES: usize = 1 << 20;
const TOO_DEEP: &str = "the page nests its elements more than 512 deep";
const SKIPPED: [&str; 7] = [
    "head", "script", "style", "noscript", "template", "svg", "iframe",
];
/// Elements that real pages leave unclosed by the thousand, and that do not nest then.
const UNCLOSED: [&str; 17] = [
    "a", "area", "br", "dd", "dt", "hr", "img", "input", "li", "link", "meta", "option", "p", "td",
    "th", "tr", "wbr",
];

/// Goes by the byte-order mark, else the header, else a page's own `meta` tag.
pub fn decode(body: &[u8], content_type: &str, is_html: bool) -> String {
    let start = String::from_utf8_lossy(&body[..body.len().min(1024)]);
    let own = || {
        charset(&start)
            .filter(|_| is_html)
            .map(Encoding::output_encoding)
    };
    charset(content_type)
        .or_else(own)
        .unwrap_or(UTF_8)
        .decode(body)
        .0
        .into_owned()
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

pub fn markdown(html: &str) -> Result<String, BoxError> {
    if is_far_too_deep(html) {
        return Err(TOO_DEEP.into());
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        let converted = thread.spawn_scoped(scope, || convert(html))?.join();
        converted.map_err(|_| "the page cannot be turned into Markdown")?
    })
}

fn convert(html: &str) -> Result<String, BoxError> {
    let converter = HtmlToMarkdown::builder().skip_tags(SKIPPED.into()).build();
    let tree = converter.html_to_tree(html)?;
    let root = tree.root();
    if is_deeper(&root, MAX_DEPTH) {
        return Err(TOO_DEEP.into());
    }
    let named = |name| root.find(|node| node.tag_name() == Some(name));
    let content = ["main", "article", "body"].into_iter().find_map(named);
    let markdown = converter.convert(content.as_ref().unwrap_or(&root))?;
    if markdown.len() > MAX_MARKDOWN_BYTES {
        return Ok(format!(
            "{}\n[page cut]",
            head(&markdown, MAX_MARKDOWN_BYTES)
        ));
    }
    Ok(markdown)
}

fn is_deeper(node: &Node<'_>, levels: usize) -> bool {
    levels == 0
        || node
            .children()
            .iter()
            .any(|child| is_deeper(&child, levels - 1))
}

/// A guess from the tags alone, in linear time.
fn is_far_too_deep(html: &str) -> bool {
    let mut open = HashMap::<&str, usize>::new();
    let mut depth = 0;
    for tag in html
        .split('<')
        .skip(1)
        .filter_map(|rest| Some(rest.split_once('>')?.0))
    {
        let name = tag.split_ascii_whitespace().next().unwrap_or_default();
        if let Some(count) = name.strip_prefix('/').and_then(|name| open.get_mut(name)) {
            depth -= usize::from(*count > 0);
            *count = count.saturating_sub(1);
        } else if name.starts_with(|c: char| c.is_ascii_alphabetic())
            && !tag.ends_with('/')
            && !UNCLOSED
                .iter()
                .any(|unclosed| unclosed.eq_ignore_ascii_case(name))
        {
            *open.entry(name).or_default() += 1;
            depth += 1;
        }
        if depth > MAX_UNCLOSED {
            return true;
        }
    }
    false
}
