//! What a page would cost to parse, learnt by parsing it without building its tree.
//!
//! The tags alone do not tell. `<div/>` opens an element, and the parser copies each unclosed
//! `<b>` or `<a>` into every later paragraph, so a small page can make a tree of gigabytes.

use std::borrow::Cow;
use std::cell::Cell;
use std::rc::Rc;

use html5ever::interface::{ElementFlags, NodeOrText, QuirksMode, Tracer, TreeSink};
use html5ever::tendril::{StrTendril, TendrilSink};
use html5ever::{Attribute, ParseOpts, QualName, local_name, ns, parse_document};

use super::attributes::AttributeCounter;
use crate::Cancel;
use crate::untrusted::head;

/// The same limit as in browsers. The parser's time for each tag grows with the depth.
pub const MAX_DEPTH: usize = 512;
pub const TOO_DEEP: &str = "the page nests its elements more than 512 deep";
/// The parser holds an open element at most twice, and a few others.
const MAX_HANDLES: usize = 2 * MAX_DEPTH + 8;
/// The cost of an element or an attribute. Each byte of an attribute's value costs one.
const ITEM_COST: usize = 16;
/// More than the longest body costs if nothing in it is copied.
const MAX_COST: usize = 8 << 20;
const TOO_LARGE: &str = "the page's unclosed elements make it too large to read";
const MAX_ATTRIBUTES: usize = 2000;
const TOO_MANY_ATTRIBUTES: &str = "a tag of the page has more than 2000 attributes";
const BYTES_BETWEEN_CHECKS: usize = 256;

pub fn check(html: &str, cancel: &Cancel) -> Result<(), &'static str> {
    let mut parser = parse_document(CostSink::default(), ParseOpts::default());
    let mut attributes = AttributeCounter::default();
    let mut rest = html;
    while !rest.is_empty() {
        let piece = head(rest, BYTES_BETWEEN_CHECKS);
        rest = &rest[piece.len()..];
        parser.process(piece.into());
        let builder = &parser.tokenizer.sink;
        let handles = HandleCounter::default();
        builder.trace_handles(&handles);
        if handles.0.get() > MAX_HANDLES {
            return Err(TOO_DEEP);
        } else if builder.sink.cost.get() > MAX_COST {
            return Err(TOO_LARGE);
        } else if attributes.add(piece, builder.sink.has_news.take()) > MAX_ATTRIBUTES {
            return Err(TOO_MANY_ATTRIBUTES);
        } else if cancel.is_cancelled() {
            return Err("cancelled");
        }
    }
    Ok(())
}

/// What the parser asks about a node later.
struct Stub {
    name: QualName,
    flags: ElementFlags,
    cost: Cell<usize>,
}

type Handle = Rc<Stub>;

fn stub(name: QualName, flags: ElementFlags) -> Handle {
    let cost = Cell::new(ITEM_COST);
    Rc::new(Stub { name, flags, cost })
}

fn unnamed_stub() -> Handle {
    let name = QualName::new(None, ns!(), local_name!(""));
    stub(name, ElementFlags::default())
}

#[derive(Default)]
struct HandleCounter(Cell<usize>);

impl Tracer for HandleCounter {
    type Handle = Handle;

    fn trace_handle(&self, _: &Handle) {
        self.0.update(|count| count + 1);
    }
}

#[derive(Default)]
struct CostSink {
    cost: Cell<usize>,
    /// Whether any node or text has been added since this was last looked at.
    has_news: Cell<bool>,
}

impl TreeSink for CostSink {
    type Handle = Handle;
    type Output = ();
    type ElemName<'a> = &'a QualName;

    fn create_element(&self, name: QualName, own: Vec<Attribute>, flags: ElementFlags) -> Handle {
        let element = stub(name, flags);
        self.add_attrs_if_missing(&element, own);
        element
    }

    /// A repeated `<body>` is compared with all that the first has gathered, so all count again.
    fn add_attrs_if_missing(&self, element: &Handle, more: Vec<Attribute>) {
        let added: usize = more.iter().map(|one| ITEM_COST + one.value.len()).sum();
        element.cost.update(|cost| cost + added);
        self.cost.update(|cost| cost + element.cost.get());
    }

    fn elem_name<'a>(&'a self, element: &'a Handle) -> &'a QualName {
        &element.name
    }

    fn is_mathml_annotation_xml_integration_point(&self, element: &Handle) -> bool {
        element.flags.mathml_annotation_xml_integration_point
    }

    fn same_node(&self, one: &Handle, other: &Handle) -> bool {
        Rc::ptr_eq(one, other)
    }

    fn get_document(&self) -> Handle {
        unnamed_stub()
    }

    fn get_template_contents(&self, _: &Handle) -> Handle {
        unnamed_stub()
    }

    fn create_comment(&self, _: StrTendril) -> Handle {
        unnamed_stub()
    }

    fn create_pi(&self, _: StrTendril, _: StrTendril) -> Handle {
        unnamed_stub()
    }

    fn append(&self, _: &Handle, _: NodeOrText<Handle>) {
        self.has_news.set(true);
    }

    fn finish(self) {}
    fn parse_error(&self, _: Cow<'static, str>) {}
    fn set_quirks_mode(&self, _: QuirksMode) {}
    fn append_before_sibling(&self, _: &Handle, _: NodeOrText<Handle>) {}
    fn append_based_on_parent_node(&self, _: &Handle, _: &Handle, _: NodeOrText<Handle>) {}
    fn append_doctype_to_document(&self, _: StrTendril, _: StrTendril, _: StrTendril) {}
    fn remove_from_parent(&self, _: &Handle) {}
    fn reparent_children(&self, _: &Handle, _: &Handle) {}
}
