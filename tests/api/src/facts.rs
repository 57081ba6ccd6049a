//! What a program may rely on, as lines of text that a compatible change leaves as they are.
//!
//! The public-api crate gives each item's signature, by its public path. Some additions break
//! programs too, so there are further facts for those: an enum's whole list of variants, say.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;

use rustdoc_types::{Attribute, Crate, Id, Impl, Item, ItemEnum, StructKind, VariantKind};

use crate::Result;

const REQUIRES: &str = " // requires ";

/// Traits that stable Rust cannot name.
const UNSTABLE_TRAITS: [&str; 3] = ["Freeze", "StructuralPartialEq", "UnsafeUnpin"];

type Index = HashMap<Id, Item>;

/// The facts in one file of rustdoc's JSON.
pub fn read(file: &Path) -> Result<Vec<String>> {
    let index = serde_json::from_slice::<Crate>(&fs::read(file)?)
        .map_err(|error| format!("cannot read this Rust's rustdoc JSON ({error}): update public-api and rustdoc-types in tests/api"))?
        .index;
    let api = public_api::Builder::from_rustdoc_json(file)
        .omit_blanket_impls(true)
        .build()?;
    let mut public_paths = HashSet::new();
    for public in api.items() {
        if !matches!(index[&public.id()].inner, ItemEnum::Impl(_)) {
            public_paths.extend(own_paths(&public.to_string()).next().map(str::to_owned));
        }
    }
    let mut facts = Vec::new();
    for public in api.items() {
        let item = &index[&public.id()];
        let parent = public.parent_id().map(|id| &index[&id].inner);
        let signature = public.to_string().replace("#[non_exhaustive] ", "");
        // No program can use `impl From<Private> for Public`.
        let is_for_private_type = matches!(item.inner, ItemEnum::Impl(_))
            && own_paths(&signature).any(|path| !public_paths.contains(path));
        if is_promised(item, parent) && !is_for_private_type {
            facts.extend(facts_of(item, parent, &signature, &index));
        }
    }
    Ok(facts)
}

/// The trait's own fact, if `fact` says that its implementations must define some item.
pub fn requiring_trait(fact: &str) -> Option<&str> {
    Some(fact.split_once(REQUIRES)?.0)
}

/// The paths into Maestro that a signature names. An item's own path comes first.
fn own_paths(signature: &str) -> impl Iterator<Item = &str> {
    signature
        .split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':')
        .filter(|word| word.starts_with("maestro::"))
        .map(|path| path.trim_end_matches(':'))
}

fn is_promised(item: &Item, parent: Option<&ItemEnum>) -> bool {
    match &item.inner {
        ItemEnum::Impl(block) => match &block.trait_ {
            Some(name) => !block.is_negative && !UNSTABLE_TRAITS.contains(&name.path.as_str()),
            // It matters only for the bounds that it puts on its methods.
            None => !block.generics.params.is_empty(),
        },
        // The methods of a trait's implementation follow from the trait.
        ItemEnum::Function(_) => !matches!(
            parent,
            Some(ItemEnum::Impl(Impl {
                trait_: Some(_),
                ..
            }))
        ),
        _ => true,
    }
}

fn facts_of(item: &Item, parent: Option<&ItemEnum>, signature: &str, index: &Index) -> Vec<String> {
    let mut facts = Vec::new();
    if let Some(members) = all_members(item) {
        let mut names: Vec<&str> = members.iter().map(|id| name(&index[id])).collect();
        names.sort_unstable();
        facts.push(format!("{signature} // has exactly [{}]", names.join(", ")));
    }
    // Casts and derived orderings follow the order of variants.
    if let Some(ItemEnum::Enum(parent)) = parent
        && let Some(position) = parent.variants.iter().position(|id| *id == item.id)
    {
        facts.push(format!("{signature} // is variant {position}"));
    } else {
        facts.push(signature.to_owned());
    }
    match &item.inner {
        ItemEnum::Trait(definition) => {
            if definition.is_dyn_compatible {
                facts.push(format!("{signature} // is dyn compatible"));
            }
            for member in definition.items.iter().map(|id| &index[id]) {
                if is_required(member) {
                    facts.push(format!("{signature}{REQUIRES}{}", name(member)));
                }
            }
        }
        // So that a function may become `const`.
        ItemEnum::Function(function) if function.header.is_const => {
            facts.push(signature.replacen("const ", "", 1));
        }
        _ => {}
    }
    facts
}

/// The fields or variants of `item`, if a program may list them all in a literal or a `match`.
fn all_members(item: &Item) -> Option<Vec<Id>> {
    if item.attrs.contains(&Attribute::NonExhaustive) {
        return None;
    }
    match &item.inner {
        ItemEnum::Enum(definition) if !definition.has_stripped_variants => {
            Some(definition.variants.clone())
        }
        ItemEnum::Struct(definition) => match &definition.kind {
            StructKind::Unit => Some(Vec::new()),
            StructKind::Tuple(fields) => fields.iter().copied().collect(),
            StructKind::Plain {
                fields,
                has_stripped_fields: false,
            } => Some(fields.clone()),
            StructKind::Plain { .. } => None,
        },
        ItemEnum::Variant(definition) => match &definition.kind {
            VariantKind::Plain => Some(Vec::new()),
            VariantKind::Tuple(fields) => fields.iter().copied().collect(),
            VariantKind::Struct {
                fields,
                has_stripped_fields: false,
            } => Some(fields.clone()),
            VariantKind::Struct { .. } => None,
        },
        _ => None,
    }
}

fn is_required(member: &Item) -> bool {
    match &member.inner {
        ItemEnum::Function(function) => !function.has_body,
        ItemEnum::AssocConst { value, .. } => value.is_none(),
        ItemEnum::AssocType { type_, .. } => type_.is_none(),
        _ => false,
    }
}

fn name(item: &Item) -> &str {
    item.name.as_deref().unwrap_or_default()
}
