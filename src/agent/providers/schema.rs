//! Rewriting a tool's JSON Schema into what a vendor takes.
//!
//! Kimi fails a whole request for one property without a type, one `type` beside a union, or one
//! `$ref` with siblings, and MCP servers send all three. The result may accept more than the
//! original, which is safe, since the tool checks its own input.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use serde_json::{Map, Value, json};

type Schema = Map<String, Value>;

const MAX_DEPTH: usize = 24;
/// Definitions that each use the next one twice would otherwise grow without bound.
const MAX_INLINED: usize = 500;
/// What Kimi does not know, or what means nothing once references are inlined.
const DROPPED: [&str; 12] = [
    "$schema",
    "$id",
    "$defs",
    "definitions",
    "not",
    "if",
    "then",
    "else",
    "prefixItems",
    "patternProperties",
    "propertyNames",
    "dependentSchemas",
];
/// What each branch of a union takes over from the schema around it.
const PUSHED_DOWN: [&str; 4] = ["type", "properties", "required", "items"];

/// Anthropic and OpenAI take most of JSON Schema below a root that is a plain object.
fn with_plain_root(root: &Value) -> Cow<'_, Value> {
    let is_plain = ["anyOf", "oneOf", "allOf", "not", "$ref"]
        .iter()
        .all(|key| root.get(key).is_none());
    if is_plain && root["type"] == "object" && root["properties"].is_object() {
        return Cow::Borrowed(root);
    }
    let mut schema = match root {
        Value::Object(_) if is_plain => root.clone(),
        _ => for_kimi(root),
    };
    schema["type"] = "object".into();
    // MCP servers leave it out for a tool without arguments, which OpenAI refuses.
    if !schema["properties"].is_object() {
        schema["properties"] = json!({});
    }
    Cow::Owned(schema)
}

/// OpenAI refuses an array that does not say what it holds.
pub fn for_openai(root: &Value) -> Cow<'_, Value> {
    let mut schema = with_plain_root(root);
    if has_bare_array(&schema) {
        add_items(schema.to_mut());
    }
    schema
}

fn is_bare_array(schema: &Value) -> bool {
    let is_array = match &schema["type"] {
        Value::Array(names) => names.iter().any(|name| name == "array"),
        name => name == "array",
    };
    is_array && schema.get("items").is_none()
}

fn has_bare_array(schema: &Value) -> bool {
    match schema {
        Value::Object(fields) => is_bare_array(schema) || fields.values().any(has_bare_array),
        Value::Array(items) => items.iter().any(has_bare_array),
        _ => false,
    }
}

fn add_items(schema: &mut Value) {
    if is_bare_array(schema) {
        schema["items"] = json!({});
    }
    match schema {
        Value::Object(fields) => fields.values_mut().for_each(add_items),
        Value::Array(items) => items.iter_mut().for_each(add_items),
        _ => {}
    }
}

/// Anthropic refuses a property whose name is like `$top` or `ids[]`. The model may pass one that
/// is not listed, so those are described in words.
pub fn for_anthropic(root: &Value) -> Cow<'_, Value> {
    let is_allowed = |name: &str| {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
        (1..=64).contains(&name.len()) && name.chars().all(is_plain)
    };
    let schema = with_plain_root(root);
    let properties = schema["properties"].as_object().into_iter().flatten();
    if properties.clone().all(|(name, _)| is_allowed(name)) {
        return schema;
    }
    let (listed, described): (Schema, Schema) = properties
        .map(|(name, property)| (name.clone(), property.clone()))
        .partition(|(name, _)| is_allowed(name));
    let mut schema = schema.into_owned();
    let description = schema["description"].as_str().unwrap_or_default();
    let more = Value::from(described);
    schema["description"] = format!("{description} It takes these properties too: {more}")
        .trim()
        .into();
    schema["properties"] = listed.into();
    schema["additionalProperties"] = true.into();
    Cow::Owned(schema)
}

pub fn for_kimi(root: &Value) -> Value {
    let mut repair = Repair {
        root,
        open: Vec::new(),
        inlined: 0,
    };
    let mut schema = repair.node(root, 0);
    merge_union(&mut schema);
    schema.insert("type".into(), "object".into());
    schema.into()
}

/// The root must be a plain object, so it gets the properties of all its branches.
fn merge_union(schema: &mut Schema) {
    let Some(Value::Array(branches)) = schema.remove("anyOf") else {
        return;
    };
    let mut seen = HashSet::new();
    let mut variants = BTreeMap::<&String, Vec<&Value>>::new();
    let named = branches.iter().filter_map(|b| b["properties"].as_object());
    for (name, property) in named.flatten().filter(|pair| seen.insert(*pair)) {
        variants.entry(name).or_default().push(property);
    }
    let merged = variants
        .into_iter()
        .map(|(name, variants)| match variants[..] {
            [only] => (name.clone(), only.clone()),
            _ => (name.clone(), json!({"anyOf": variants})),
        });
    let properties: Schema = merged.collect();
    let mut lists = branches
        .iter()
        .map(|b| b["required"].as_array().cloned().unwrap_or_default());
    let mut required = lists.next().unwrap_or_default();
    for list in lists {
        let list: HashSet<_> = list.iter().collect();
        required.retain(|name| list.contains(name));
    }
    schema.insert("properties".into(), properties.into());
    schema.insert("required".into(), required.into());
}

struct Repair<'a> {
    root: &'a Value,
    /// The references that are being inlined. Meeting one again means that the schema recurs.
    open: Vec<String>,
    inlined: usize,
}

impl Repair<'_> {
    fn node(&mut self, source: &Value, depth: usize) -> Schema {
        let open_before = self.open.len();
        let mut schema = Schema::new();
        if depth < MAX_DEPTH {
            self.flatten_into(&mut schema, source);
        }
        match schema.remove("anyOf").or(schema.remove("oneOf")) {
            Some(Value::Array(branches)) if !branches.is_empty() => {
                self.union(&mut schema, &branches, depth);
            }
            _ => self.plain(&mut schema, depth),
        }
        self.open.truncate(open_before);
        schema
    }

    /// Adds `source` to `schema`, with what its `$ref` and `allOf` stand for.
    fn flatten_into(&mut self, schema: &mut Schema, source: &Value) {
        for (key, value) in source.as_object().into_iter().flatten() {
            if !DROPPED.contains(&key.as_str()) && key != "$ref" && key != "allOf" {
                add(schema, key, value);
            }
        }
        for part in source["allOf"].as_array().into_iter().flatten() {
            self.flatten_into(schema, part);
        }
        let Some(pointer) = source["$ref"]
            .as_str()
            .and_then(|text| text.strip_prefix('#'))
        else {
            return;
        };
        let recurs = self.open.iter().any(|open| open == pointer);
        let within_limits = self.inlined < MAX_INLINED && self.open.len() < MAX_DEPTH;
        if within_limits
            && !recurs
            && let Some(target) = self.root.pointer(pointer)
        {
            self.inlined += 1;
            self.open.push(pointer.to_owned());
            self.flatten_into(schema, target);
        }
    }

    fn union(&mut self, schema: &mut Schema, branches: &[Value], depth: usize) {
        let shared: Schema = PUSHED_DOWN
            .iter()
            .filter_map(|key| schema.remove_entry(*key))
            .collect();
        let repaired = branches.iter().map(|branch| {
            // Copying the shared part is inlining too, and nested unions multiply it.
            if !shared.is_empty() {
                self.inlined += 1;
            }
            if self.inlined < MAX_INLINED {
                self.node(&json!({"allOf": [branch, shared]}), depth + 1)
                    .into()
            } else {
                Value::from(self.node(branch, depth + 1))
            }
        });
        let repaired: Vec<_> = repaired.collect();
        schema.insert("anyOf".into(), repaired.into());
    }

    fn plain(&mut self, schema: &mut Schema, depth: usize) {
        let mut children = Vec::new();
        for (key, value) in schema.iter_mut() {
            match (key.as_str(), value) {
                ("properties", Value::Object(properties)) => {
                    children.extend(properties.values_mut());
                }
                ("items", child) | ("additionalProperties", child @ Value::Object(_)) => {
                    children.push(child);
                }
                _ => {}
            }
        }
        for child in children {
            *child = self.node(child, depth + 1).into();
        }
        if !schema.contains_key("type") {
            let (key, value) = guess_type(schema);
            schema.insert(key.into(), value);
        }
    }
}

/// The first value of a keyword is kept, but properties and requirements add up.
fn add(schema: &mut Schema, key: &str, value: &Value) {
    match (key, schema.get_mut(key), value) {
        ("properties", Some(Value::Object(old)), Value::Object(new)) => {
            for (name, property) in new {
                old.entry(name).or_insert_with(|| property.clone());
            }
        }
        ("required", Some(Value::Array(old)), Value::Array(new)) => {
            let added: HashSet<_> = new.iter().collect();
            old.retain(|name| !added.contains(name));
            old.extend_from_slice(new);
        }
        _ => {
            schema.entry(key).or_insert_with(|| value.clone());
        }
    }
}

fn guess_type(schema: &Schema) -> (&'static str, Value) {
    let example = schema.get("const").or_else(|| schema.get("enum")?.get(0));
    let name = match example {
        _ if schema.contains_key("properties") => "object",
        _ if schema.contains_key("items") => "array",
        Some(Value::String(_)) => "string",
        Some(Value::Number(_)) => "number",
        Some(Value::Bool(_)) => "boolean",
        _ => {
            let any = ["string", "number", "boolean", "object", "array", "null"];
            return (
                "anyOf",
                any.map(|name| json!({"type": name})).into_iter().collect(),
            );
        }
    };
    ("type", name.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_branches_make_one_flat_union() {
        let kind = |number| json!({"type": "number", "const": number});
        let branches = (0..300).map(|at| json!({"properties": {"kind": kind(at / 2)}}));
        let merged = for_kimi(&json!({"oneOf": branches.collect::<Value>()}));
        let kinds: Value = (0..150).map(kind).collect();
        assert_eq!(merged["properties"], json!({"kind": {"anyOf": kinds}}));
    }
}
