//! The text of a PDF.

use std::fmt::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};

use pdf_extract::content::Content;
use pdf_extract::{Dictionary, Document, Object, ObjectId, PlainTextOutput, output_doc_page};

use crate::Cancel;
use crate::agent::BoxError;
use crate::untrusted::head;

/// How deep forms, and the tree of pages, may nest.
const MAX_DEPTH: usize = 32;
const MAX_FORMS_PER_PAGE: usize = 50_000;
const MAX_PAGE_BYTES: usize = 100_000;

/// The text of `count` pages from page `first`, and how many pages there are.
pub fn pages(
    bytes: &[u8],
    first: usize,
    count: usize,
    cancel: &Cancel,
) -> Result<(String, usize), BoxError> {
    let mut document =
        Document::load_mem(bytes).map_err(|error| format!("the PDF is damaged: {error}"))?;
    if document.is_encrypted() {
        document
            .decrypt("")
            .map_err(|_| "the PDF needs a password")?;
    }
    drop_images(&mut document);
    let pages = document.get_pages();
    let mut shown = String::new();
    for (&number, &id) in pages.iter().skip(first - 1).take(count) {
        if cancel.is_cancelled() {
            return Err("interrupted".into());
        }
        let text = text_of(&document, number, id);
        let text = match text.as_deref().map(str::trim) {
            None => "[This page cannot be read.]",
            Some("") => "[This page has no text. It may be a scan.]",
            Some(text) => text,
        };
        let mark = if text.len() > MAX_PAGE_BYTES {
            " [page cut]"
        } else {
            ""
        };
        writeln!(
            shown,
            "--- Page {number} ---\n{}{mark}",
            head(text, MAX_PAGE_BYTES)
        )?;
    }
    Ok((shown, pages.len()))
}

/// The extractor would unpack each image, and take its pixels for drawing commands.
fn drop_images(document: &mut Document) {
    for stream in document
        .objects
        .values_mut()
        .filter_map(|object| object.as_stream_mut().ok())
    {
        if stream
            .dict
            .get(b"Subtype")
            .and_then(Object::as_name)
            .is_ok_and(|kind| kind == b"Image")
        {
            stream.set_plain_content(Vec::new());
        }
    }
}

fn text_of(document: &Document, number: u32, id: ObjectId) -> Option<String> {
    check_nesting(document, id)?;
    let mut text = String::new();
    // The extractor panics at what it does not know, and one such page should not cost the others.
    let extract = || output_doc_page(document, &mut PlainTextOutput::new(&mut text), number);
    catch_unwind(AssertUnwindSafe(extract)).ok()?.ok()?;
    Some(text)
}

/// The extractor follows a cycle of parents or forms until the stack overflows, which would end
/// the host's process.
fn check_nesting(document: &Document, page: ObjectId) -> Option<()> {
    let parent = |node: &&Dictionary| node.get(b"Parent").ok()?.as_reference().ok();
    let ancestors = std::iter::successors(document.get_dictionary(page).ok(), |node| {
        document.get_dictionary(parent(node)?).ok()
    });
    if ancestors.clone().nth(MAX_DEPTH).is_some() {
        return None;
    }
    let resources = ancestors
        .into_iter()
        .find_map(|node| child(document, node, b"Resources"));
    let mut open = vec![(document.get_page_content(page).ok()?, resources, 0)];
    let mut forms = 0;
    while let Some((content, resources, depth)) = open.pop() {
        let operations = Content::decode(&content).ok()?.operations;
        for operation in operations
            .iter()
            .filter(|operation| operation.operator == "Do")
        {
            forms += 1;
            if depth == MAX_DEPTH || forms > MAX_FORMS_PER_PAGE {
                return None;
            }
            let name = operation.operands.first()?.as_name().ok()?;
            let form = child(document, resources?, b"XObject")?
                .get_deref(name, document)
                .ok()?;
            let form = form.as_stream().ok()?;
            let content = form
                .decompressed_content()
                .unwrap_or_else(|_| form.content.clone());
            open.push((
                content,
                child(document, &form.dict, b"Resources").or(resources),
                depth + 1,
            ));
        }
    }
    Some(())
}

fn child<'a>(document: &'a Document, parent: &'a Dictionary, key: &[u8]) -> Option<&'a Dictionary> {
    parent
        .get_deref(key, document)
        .and_then(Object::as_dict)
        .ok()
}
