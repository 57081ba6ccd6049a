//! Tables as Markdown. The converter's own tables drop the headings of rows, and pad every cell to the
//! longest in its column, which takes gigabytes for one long cell above many rows.

use std::iter::successors;

use htmd::Element;
use htmd::element_handler::{Context, HandlerResult, Handlers};
use htmd::node::Node;

pub fn table(handlers: &dyn Handlers, element: &Element<'_>) -> HandlerResult {
    let rows: Vec<Vec<_>> = children(element.node, &["thead", "tbody", "tfoot"])
        .flat_map(|section| children(&section, &["tr"]))
        .map(|row| children(&row, &["th", "td"]).collect())
        .collect();
    let is_heading = |cell: &Node<'_>| cell.tag_name() == Some("th");
    let has_head = children(element.node, &["thead"]).next().is_some();
    let captions: Vec<_> = children(element.node, &["caption"]).collect();
    if !has_head && !rows.iter().flatten().any(is_heading) {
        // A table without headings is there for layout, so its cells become paragraphs.
        let parts = captions.iter().chain(rows.iter().flatten());
        let blocks: Vec<_> = parts
            .map(|part| handlers.walk_children_content(part, element.context))
            .map(|block| block.trim().to_owned())
            .filter(|block| !block.is_empty())
            .collect();
        return format!("\n\n{}\n\n", blocks.join("\n\n")).into();
    }
    let text = |node: &Node<'_>| {
        let content = handlers.walk_children_content(node, Context::INLINE);
        let words: Vec<_> = content.split_whitespace().collect();
        words.join(" ").replace('|', "\\|")
    };
    let columns = rows.iter().map(Vec::len).max().unwrap_or_default();
    let mut lines: Vec<_> = captions
        .iter()
        .map(|caption| text(caption) + "\n")
        .collect();
    for (index, row) in rows.iter().filter(|row| !row.is_empty()).enumerate() {
        let mut cells: Vec<_> = row.iter().map(text).collect();
        let mut rule = String::new();
        if index == 0 {
            cells.resize(columns, String::new());
            rule = format!("\n{}|", "|---".repeat(columns));
        }
        lines.push(format!("| {} |{rule}", cells.join(" | ")));
    }
    format!("\n\n{}\n\n", lines.join("\n")).into()
}

fn children<'a>(
    parent: &Node<'a>,
    tags: &'static [&str],
) -> impl Iterator<Item = Node<'a>> + use<'a> {
    successors(parent.first_child(), Node::next_sibling)
        .filter(|node| node.tag_name().is_some_and(|tag| tags.contains(&tag)))
}
