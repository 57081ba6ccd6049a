//! Mutations that leave JSON valid, since most changes of a byte end at the syntax check.

use fastrand::Rng;
use serde_json::{Value, json};

/// Two times in three, `input` with one value changed, if it or a line of it is JSON.
pub fn json(input: &[u8], seed: u32) -> Option<Vec<u8>> {
    let mut rng = Rng::with_seed(seed.into());
    if rng.u8(..3) == 0 {
        return None;
    }
    if let Some(value) = changed(input, &mut rng) {
        let text = if rng.bool() {
            format!("{value:#}")
        } else {
            value.to_string()
        };
        return Some(text.into_bytes());
    }
    let mut lines: Vec<_> = input.split(|&byte| byte == b'\n').collect();
    let at = rng.usize(..lines.len());
    let line = changed(lines[at], &mut rng)?.to_string();
    lines[at] = line.as_bytes();
    Some(lines.join(&b'\n'))
}

fn changed(json: &[u8], rng: &mut Rng) -> Option<Value> {
    let mut root = serde_json::from_slice(json).ok().filter(Value::is_object)?;
    let donor = descend(&mut root, rng).clone();
    let node = descend(&mut root, rng);
    match (rng.u8(..6), node) {
        (0, node) => *node = donor,
        (1, node) => *node = extreme(rng),
        (_, Value::String(text)) => *text = mutated(text),
        (2, Value::Object(members)) => members.retain(|_, _| rng.u8(..4) > 0),
        (3, Value::Object(members)) => drop(members.insert(mutated(""), donor)),
        (_, Value::Object(members)) => members.extend(donor.as_object()?.clone()),
        (_, Value::Array(items)) => items.insert(rng.usize(..=items.len()), donor),
        (_, node) => *node = extreme(rng),
    }
    Some(root)
}

fn descend<'a>(node: &'a mut Value, rng: &mut Rng) -> &'a mut Value {
    let count = match node {
        Value::Array(items) => items.len(),
        Value::Object(members) => members.len(),
        _ => 0,
    };
    if count == 0 || rng.u8(..5) == 0 {
        return node;
    }
    let at = rng.usize(..count);
    let child = match node {
        Value::Object(members) => members.values_mut().nth(at).unwrap(),
        list => &mut list[at],
    };
    descend(child, rng)
}

fn extreme(rng: &mut Rng) -> Value {
    let mut values = json!([
        null,
        true,
        false,
        0,
        1,
        -1,
        0.5,
        1e308,
        u32::MAX,
        u64::MAX,
        i64::MAX,
        i64::MIN,
        [],
        {},
        "",
        "\u{1b}[2J\n\u{202e}",
        "9999-12-30T22:00:00Z",
        "-009999-01-02T01:59:59Z"
    ]);
    let count = values.as_array().map_or(0, Vec::len);
    values[rng.usize(..count)].take()
}

fn mutated(text: &str) -> String {
    let mut bytes = text.as_bytes().to_vec();
    let room = text.len() + 40;
    bytes.resize(room, 0);
    let size = libfuzzer_sys::fuzzer_mutate(&mut bytes, text.len(), room);
    String::from_utf8_lossy(&bytes[..size]).into_owned()
}
