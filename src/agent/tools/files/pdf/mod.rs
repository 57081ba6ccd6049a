//! The text of a PDF.
//!
//! The extractor sets no limits, and a small file can unpack to gigabytes. So it is given only
//! streams that [`packed`] has measured, and of a page only what [`content`] has kept. Fonts can
//! still exhaust it, so an executable of ours runs it in a [`helper`] process.

mod content;
pub mod helper;
mod packed;

use std::collections::HashMap;
use std::fmt::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[cfg(fuzzing)]
pub use content::text_operations;
use pdf_extract::content::Content;
use pdf_extract::{
    Dictionary, Document, Object, ObjectId, PlainTextOutput, Stream, output_doc_page,
};

use serde::{Deserialize, Serialize};

use crate::Cancel;
use crate::agent::BoxError;
use crate::untrusted::head;

/// How deep forms, and the tree of pages, may nest.
const MAX_DEPTH: usize = 32;
const MAX_FORMS_PER_PAGE: usize = 50_000;
/// What places a page's text, with each form counted each time that it is drawn. The extractor
/// needs about a hundred times as much memory.
const MAX_CONTENT_BYTES: usize = 2 << 20;
const MAX_PAGE_BYTES: usize = 100_000;

const UNREADABLE: &str = "[This page cannot be read.]";
const TOO_LARGE: &str = "[This page holds too much to be read.]";

/// Up to `count` pages from page `first`, and none after the one that passes `max_bytes`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Wanted {
    pub first: usize,
    pub count: usize,
    pub max_bytes: usize,
}

/// The text of some pages.
#[derive(Serialize, Deserialize)]
pub struct Pages {
    pub text: String,
    pub shown: usize,
    /// How many the file has.
    pub total: usize,
}

pub fn pages(bytes: &[u8], wanted: Wanted, cancel: &Cancel) -> Result<Pages, BoxError> {
    match helper::executable() {
        Some(executable) => helper::ask(executable, bytes, wanted, cancel),
        None => extract(bytes, wanted, cancel),
    }
}

fn extract(bytes: &[u8], wanted: Wanted, cancel: &Cancel) -> Result<Pages, BoxError> {
    packed::check_structure(bytes)?;
    let mut document =
        Document::load_mem(bytes).map_err(|error| format!("the PDF is damaged: {error}"))?;
    if document.is_encrypted() {
        document
            .decrypt("")
            .map_err(|_| "the PDF needs a password")?;
    }
    drop_images_and_attachments(&mut document);
    packed::check_streams(&document, cancel)?;
    let ids = document.get_pages();
    let mut reader = Reader {
        document,
        reduced: HashMap::new(),
    };
    let mut pages = Pages {
        text: String::new(),
        shown: 0,
        total: ids.len(),
    };
    for (&number, &id) in ids.iter().skip(wanted.first - 1).take(wanted.count) {
        if cancel.is_cancelled() {
            return Err("interrupted".into());
        }
        let text = reader.text_of(number, id);
        let text = match text.as_deref().map(str::trim) {
            Err(notice) => notice,
            Ok("") => "[This page has no text. It may be a scan.]",
            Ok(text) => text,
        };
        let mark = if text.len() > MAX_PAGE_BYTES {
            " [page cut]"
        } else {
            ""
        };
        let text = head(text, MAX_PAGE_BYTES);
        writeln!(pages.text, "--- Page {number} ---\n{text}{mark}")?;
        pages.shown += 1;
        if pages.text.len() >= wanted.max_bytes {
            break;
        }
    }
    Ok(pages)
}

/// The extractor would unpack each image, and take its pixels for drawing commands. Attachments
/// are not read, and must not count against the limits.
fn drop_images_and_attachments(document: &mut Document) {
    let objects = document.objects.values_mut();
    for stream in objects.filter_map(|object| object.as_stream_mut().ok()) {
        let subtype = stream.dict.get(b"Subtype").and_then(Object::as_name);
        if subtype.is_ok_and(|kind| kind == b"Image") || stream.dict.has_type(b"EmbeddedFile") {
            stream.set_plain_content(Vec::new());
        }
    }
}

struct Reader {
    document: Document,
    /// The streams that now hold only what places text, with their new sizes.
    reduced: HashMap<ObjectId, usize>,
}

impl Reader {
    /// Fails with the notice to show in place of the text.
    fn text_of(&mut self, number: u32, page: ObjectId) -> Result<String, &'static str> {
        let content = self.reduce_page(page)?;
        self.reduce_forms(page, content)?;
        let mut text = String::new();
        // The extractor panics at what it does not know, and one such page should not cost the others.
        let extract =
            || output_doc_page(&self.document, &mut PlainTextOutput::new(&mut text), number);
        match catch_unwind(AssertUnwindSafe(extract)) {
            Ok(Ok(())) => Ok(text),
            _ => Err(UNREADABLE),
        }
    }

    /// Gives the page one stream, of what places its text, and returns that stream's id.
    fn reduce_page(&mut self, page: ObjectId) -> Result<ObjectId, &'static str> {
        let mut whole = Vec::new();
        for id in self.document.get_page_contents(page) {
            // One operation may span two streams, and one stream may be listed many times.
            whole.extend(self.unpacked(id).unwrap_or_default());
            whole.push(b'\n');
            if whole.len() > packed::MAX_STREAM_BYTES {
                return Err(TOO_LARGE);
            }
        }
        let reduced = content::text_operations(&whole);
        if reduced.len() > MAX_CONTENT_BYTES {
            return Err(TOO_LARGE);
        }
        let size = reduced.len();
        let id = self
            .document
            .add_object(Stream::new(Dictionary::new(), reduced));
        self.reduced.insert(id, size);
        let page = self.document.get_dictionary_mut(page);
        page.map_err(|_| UNREADABLE)?.set("Contents", id);
        Ok(id)
    }

    /// Does the same for each form that the page draws. The extractor would follow a cycle of forms
    /// until the stack overflows, which would end the host's process.
    fn reduce_forms(&mut self, page: ObjectId, content: ObjectId) -> Result<(), &'static str> {
        let mut open = vec![(content, self.resource_owner(page).ok_or(UNREADABLE)?, 0)];
        let (mut forms, mut bytes) = (0, 0);
        while let Some((id, outer_owner, depth)) = open.pop() {
            bytes += self.reduce_form(id).ok_or(UNREADABLE)?;
            if bytes > MAX_CONTENT_BYTES {
                return Err(TOO_LARGE);
            }
            let owner = if self.resources(id).is_some() {
                id
            } else {
                outer_owner
            };
            for form in self.forms_drawn_by(id, owner).ok_or(UNREADABLE)? {
                forms += 1;
                if depth == MAX_DEPTH || forms > MAX_FORMS_PER_PAGE {
                    return Err(UNREADABLE);
                }
                open.push((form, owner, depth + 1));
            }
        }
        Ok(())
    }

    /// Returns the form's new size.
    fn reduce_form(&mut self, id: ObjectId) -> Option<usize> {
        if !self.reduced.contains_key(&id) {
            let reduced = content::text_operations(&self.unpacked(id)?);
            self.reduced.insert(id, reduced.len());
            let stream = self
                .document
                .get_object_mut(id)
                .ok()?
                .as_stream_mut()
                .ok()?;
            stream.set_plain_content(reduced);
        }
        self.reduced.get(&id).copied()
    }

    /// `owner` has the resources in which the names are looked up.
    fn forms_drawn_by(&self, id: ObjectId, owner: ObjectId) -> Option<Vec<ObjectId>> {
        let operations = Content::decode(&self.unpacked(id)?).ok()?.operations;
        let draws = operations
            .iter()
            .filter(|operation| operation.operator == "Do");
        let forms = draws.map(|draw| {
            let name = draw.operands.first()?.as_name().ok()?;
            let named = self.child(self.resources(owner)?, b"XObject")?;
            named.get(name).ok()?.as_reference().ok()
        });
        forms.collect()
    }

    /// The page or its nearest ancestor that has resources. `None` if its ancestors form a cycle,
    /// which the extractor would follow for ever.
    fn resource_owner(&self, page: ObjectId) -> Option<ObjectId> {
        let mut ancestors = std::iter::successors(Some(page), |id| {
            let node = self.document.get_dictionary(*id).ok()?;
            node.get(b"Parent").ok()?.as_reference().ok()
        });
        if ancestors.clone().nth(MAX_DEPTH).is_some() {
            return None;
        }
        Some(
            ancestors
                .find(|id| self.resources(*id).is_some())
                .unwrap_or(page),
        )
    }

    fn resources(&self, owner: ObjectId) -> Option<&Dictionary> {
        let dictionary = match self.document.get_object(owner).ok()? {
            Object::Stream(stream) => &stream.dict,
            other => other.as_dict().ok()?,
        };
        self.child(dictionary, b"Resources")
    }

    fn child<'a>(&'a self, parent: &'a Dictionary, key: &[u8]) -> Option<&'a Dictionary> {
        parent.get_deref(key, &self.document).ok()?.as_dict().ok()
    }

    fn unpacked(&self, id: ObjectId) -> Option<Vec<u8>> {
        let stream = self.document.get_object(id).ok()?.as_stream().ok()?;
        let content = stream.decompressed_content();
        Some(content.unwrap_or_else(|_| stream.content.clone()))
    }
}
