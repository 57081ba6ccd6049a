//! What the agent loop reads: a model's stream, tools' schemas, sessions, `.mcp.json`, web pages,
//! PDFs' content, and a project's instructions.

use std::convert::Infallible;
use std::fs;
use std::sync::LazyLock;

use futures::StreamExt;
use maestro::agent::{
    Api, Chunk, McpServer, McpServers, ProviderError, Sessions, decode, for_kimi, frames, markdown,
    text_operations,
};
use maestro::internal::run_project;
use maestro::{Cancel, Env};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};

use super::{as_windows_saves, assert_line, scratch, write};

pub fn chat(input: &[u8]) {
    stream(Api::ChatCompletions, input);
}

pub fn messages(input: &[u8]) {
    stream(Api::Messages, input);
}

pub fn responses(input: &[u8]) {
    stream(Api::Responses, input);
}

/// Each line of the input is the data of one event.
fn stream(api: Api, input: &[u8]) {
    let text = String::from_utf8_lossy(input).replace('\r', "");
    let body = text
        .lines()
        .flat_map(|line| ["data: ", line, "\n\n"])
        .collect::<String>();
    let whole = reply(api, [body.as_bytes()].into_iter());
    let size = 1 + input.len() % 23 + input.len() / 200;
    assert_eq!(reply(api, body.as_bytes().chunks(size)), whole);
    assert_eq!(
        reply(api, as_windows_saves(body.as_bytes()).chunks(size)),
        whole
    );
    let with_pings = body.replace("\n\n", "\n\n: ping\n\n");
    assert_eq!(reply(api, with_pings.as_bytes().chunks(size)), whole);

    let calls = whole
        .iter()
        .flatten()
        .filter(|chunk| matches!(chunk, Chunk::Call { .. }));
    assert!(calls.count() <= 1000);
    let before_last = &whole[..whole.len().saturating_sub(1)];
    assert!(
        !before_last
            .iter()
            .any(|item| matches!(item, Err(_) | Ok(Chunk::Stop(_))))
    );

    // What goes back to the server must be something that it takes.
    let mut opaque = whole.iter().flatten().filter_map(|chunk| match chunk {
        Chunk::Opaque(block) => Some(block),
        _ => None,
    });
    assert!(opaque.clone().all(Value::is_object));
    let last = opaque.next_back().and_then(|block| block["type"].as_str());
    assert!(!matches!(
        last,
        Some("thinking" | "redacted_thinking" | "reasoning")
    ));
}

fn reply<'a>(
    api: Api,
    pieces: impl Iterator<Item = &'a [u8]>,
) -> Vec<Result<Chunk, ProviderError>> {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());
    let pieces: Vec<_> = pieces
        .map(|piece| Ok::<_, Infallible>(piece.to_vec()))
        .collect();
    let body = reqwest::Body::wrap_stream(futures::stream::iter(pieces));
    RUNTIME.block_on(frames(api, http::Response::new(body).into()).collect())
}

pub fn schema(input: &[u8]) {
    let Ok(schema) = serde_json::from_slice::<Value>(input) else {
        return;
    };
    let rewritten = for_kimi(&schema);
    assert_eq!(rewritten["type"], "object");
    assert_suits_kimi(&rewritten, 0);
    assert!(rewritten.to_string().len() <= (1 << 20) + 600 * input.len());
}

fn assert_suits_kimi(schema: &Value, depth: usize) {
    let has = |key| schema.get(key).is_some();
    assert!(depth <= 64);
    assert!(has("type") != has("anyOf"), "{schema}");
    assert!(!["$ref", "allOf", "oneOf"].into_iter().any(has), "{schema}");
    let properties = schema["properties"].as_object().into_iter().flatten();
    let branches = schema["anyOf"].as_array().into_iter().flatten();
    for child in properties
        .map(|(_, child)| child)
        .chain(branches)
        .chain(schema.get("items"))
    {
        assert_suits_kimi(child, depth + 1);
    }
}

pub fn session(input: &[u8]) {
    let sessions = Sessions::new(scratch());
    let load = |content: &[u8]| {
        write("a.jsonl", content);
        sessions.load("a").ok().flatten()
    };
    let torn = load(&[&as_windows_saves(input)[..], b"\n{\"_seq\":9,\"m\":{\"ro"].concat());
    let loaded = load(input);
    assert_eq!(torn, loaded);
    let Some(loaded) = loaded else {
        return;
    };
    // A fork writes the messages anew, and they must read back as they were.
    let fork = sessions.fork("a", loaded.messages.len()).unwrap();
    let copied = sessions.load(&fork).unwrap().unwrap();
    fs::remove_file(sessions.path(&fork).unwrap()).unwrap();
    assert_eq!(
        copied.meta.forked_at_message_index,
        Some(copied.messages.len())
    );
    assert_eq!(copied.messages, loaded.messages[..copied.messages.len()]);
}

/// The input is read as a file, and then as a command in which variables are expanded.
pub fn mcp_config(input: &[u8]) {
    const VALUE: &str = "hidden-${A}";
    let (text, env) = (
        String::from_utf8_lossy(input),
        Env::default().with("A", VALUE),
    );
    let shown = match McpServers::from_json(&text, &env) {
        Ok(servers) => format!("{}", servers.len()),
        Err(error) => error.to_string(),
    };
    assert_line(&shown, 1000);
    assert!(!shown.contains(VALUE) || text.contains("hidden"), "{shown}");

    let command = |command: &str| {
        let file = json!({"mcpServers": {"a": {"command": command}}});
        McpServers::from_json(&file.to_string(), &env).ok()
    };
    let plain = text.replace("${", "$ {");
    let expected = McpServer::stdio(format!("{plain}{VALUE}b{plain}"));
    let expanded = command(&format!("{plain}${{A}}${{B:-b}}{plain}"));
    assert_eq!(expanded, Some(McpServers::new().with("a", expected)));
    command(&text);
}

/// The input is read as a page, and then as the header that names a page's encoding.
pub fn page(input: &[u8]) {
    if let Ok(text) = markdown(&decode(input, "text/html", true), &Cancel::new()) {
        assert!(text.len() <= (1 << 20) + 20);
    }
    let header = String::from_utf8_lossy(input);
    assert_eq!(decode("\u{feff}é".as_bytes(), &header, true), "é");
}

pub fn pdf_content(input: &[u8]) {
    let kept = text_operations(input);
    assert!(kept.len() <= 2 * input.len());
    let with_drawing = [b"0 0 m (Tj) Tr 9 9 l S\n", input].concat();
    assert_eq!(text_operations(&with_drawing), kept);
}

/// The input is read as a CLAUDE.md, and then as a skill.
pub fn project(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let imports = run_project::imports(&text);
    assert!(
        imports
            .iter()
            .all(|path| !path.is_empty() && !path.contains(['\n', '`']))
    );
    let fence = "`".repeat(text.len() + 3);
    assert_eq!(
        run_project::imports(&format!("{fence}\n{text}\n{fence}\n@a")),
        ["a"]
    );
    if let Ok(Some(skill)) = run_project::skill(&text, "a/SKILL.md".as_ref()) {
        assert_line(&skill.name, 64);
        assert_line(&skill.description, 1024);
    }
}
