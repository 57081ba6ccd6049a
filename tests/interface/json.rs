//! The shape of what a command prints as JSON.

use std::collections::BTreeSet;

use serde_json::Value;

/// The keys whose values a script branches on. Of any other value only the type is promised.
const DISCRIMINANTS: [&str; 18] = [
    "agent",
    "check",
    "code",
    "decision",
    "delivery",
    "event",
    "host",
    "isError",
    "kind",
    "ok",
    "outcome",
    "phase",
    "reply",
    "schema",
    "state",
    "status",
    "stopReason",
    "trusted",
];

/// Each key in `stdout`, by its path, with the type of its value. Text that is not JSON has none.
pub fn shape(stdout: &str) -> BTreeSet<String> {
    let mut facts = BTreeSet::new();
    let values = serde_json::Deserializer::from_str(stdout).into_iter::<Value>();
    for value in values.map_while(Result::ok) {
        // Each kind of event in a stream has keys of its own.
        let root = match value["type"].as_str() {
            Some(kind) => format!("({kind})"),
            None => String::new(),
        };
        describe(&root, &value, &mut facts);
    }
    facts
}

fn describe(path: &str, value: &Value, facts: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(items) => {
            for item in items {
                describe(&format!("{path}[]"), item, facts);
            }
            "a list"
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                describe(&format!("{path}.{key}"), field, facts);
            }
            "an object"
        }
    };
    let key = path.rsplit('.').next().unwrap();
    if path.is_empty() {
        facts.insert(format!("prints {kind}"));
    } else if DISCRIMINANTS.contains(&key) && !value.is_object() && !value.is_array() {
        facts.insert(format!("{path} is {value}"));
    } else {
        facts.insert(format!("{path} is {kind}"));
    }
}

#[test]
fn a_shape_has_keys_types_and_discriminants_and_no_prose() {
    let stdout = r#"{"findings":[{"kind":"ci","summary":"x"}]} {"type":"exit","code":1}"#;
    assert_eq!(
        Vec::from_iter(shape(stdout)),
        [
            "(exit) is an object",
            "(exit).code is 1",
            "(exit).type is a string",
            ".findings is a list",
            ".findings[] is an object",
            r#".findings[].kind is "ci""#,
            ".findings[].summary is a string",
            "prints an object",
        ]
    );
}
