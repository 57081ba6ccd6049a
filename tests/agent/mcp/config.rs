//! `.mcp.json`.

use maestro::Env;
use maestro::agent::{ErrorKind, McpServers};

use super::*;

fn env() -> Env {
    [
        ("TOKEN", "t${HOST}"),
        ("HOST", "example.com"),
        ("EMPTY", ""),
    ]
    .into_iter()
    .collect()
}

#[test]
fn every_key_is_read_however_the_file_was_saved() {
    let text = r#"{"other": 1, "mcpServers": {
        "local": {"command": "${RUNNER:-npx}", "args": ["-y", "$HOST ${1+x} ${", "${EMPTY:-}"],
                  "env": {"KEY": "${TOKEN}"}, "timeout": 5000, "startupTimeout": 9000, "note": "x"},
        "typed": {"type": "stdio", "command": "a", "env": {}, "args": null},
        "plain": {"url": "https://${HOST}/${HOST}"},
        "http": {"type": "http", "url": "u", "headers": {"Authorization": "Bearer ${TOKEN}"}},
        "long": {"type": "streamable-http", "url": "u"},
        "old": {"type": "sse", "url": "u"},
        "off": {"command": "${UNSET}", "disabled": true}
    }}"#;
    let local = McpServer::stdio("npx")
        .args(["-y", "$HOST ${1+x} ${", ""])
        .env("KEY", "t${HOST}");
    let expected = McpServers::new()
        .with(
            "local",
            local
                .timeout(Duration::from_secs(5))
                .startup_timeout(Duration::from_secs(9)),
        )
        .with(
            "typed",
            McpServer::stdio("a")
                .timeout(Duration::from_mins(1))
                .startup_timeout(Duration::from_secs(30)),
        )
        .with("plain", McpServer::http("https://example.com/example.com"))
        .with(
            "http",
            McpServer::http("u").header("authorization", "Bearer t${HOST}"),
        )
        .with("long", McpServer::http("u"))
        .with("old", McpServer::sse("u"));
    let sandbox = Sandbox::new();
    let saved = sandbox.write(
        "real.json",
        format!("\u{feff}\r\n{}\r\n", text.replace('\n', "\r\n")),
    );
    std::os::unix::fs::symlink(saved, sandbox.path(".mcp.json")).unwrap();
    assert_eq!(McpServers::from_json(text, &env()).unwrap(), expected);
    assert_eq!(
        McpServers::from_file(sandbox.path(".mcp.json"), &env()).unwrap(),
        expected
    );
}

#[test]
fn a_wrong_file_is_refused_with_its_name_the_cause_and_no_value() {
    let entry = |entry: &str| format!(r#"{{"mcpServers": {{"a": {entry}}}}}"#);
    let cases = [
        (String::new(), "not JSON"),
        ("// servers\n{}".into(), "not JSON, which has no comments"),
        ("[".repeat(100_000), "not JSON"),
        (" ".repeat(17 << 20), "larger than the limit"),
        (
            r#"{"servers": {}}"#.into(),
            r#"no servers: write {"mcpServers""#,
        ),
        (
            entry(r#""run --key hunter2""#),
            "MCP server a: write an object",
        ),
        (
            format!(r#"{{"mcpServers": {{"{}": 1}}}}"#, "a".repeat(9999)),
            &format!("MCP server {}: write an object", "a".repeat(100)),
        ),
        (entry("{}"), "MCP server a: give either a `command`"),
        (
            entry(r#"{"command": "a", "url": "u"}"#),
            "MCP server a: give either",
        ),
        (
            entry(r#"{"type": "ws", "url": "u"}"#),
            "MCP server a: give either",
        ),
        (
            entry(r#"{"command": "${UNSET}"}"#),
            "MCP server a: UNSET is not set: set it, or write ${UNSET:-default}",
        ),
        (
            entry(r#"{"command": "a", "args": "--key hunter2"}"#),
            "MCP server a: `args` must be a list of strings",
        ),
        (
            entry(r#"{"command": "a", "env": ["KEY=hunter2"]}"#),
            "MCP server a: `env` must be an object of strings",
        ),
        (
            entry(r#"{"url": "u", "headers": "key: hunter2"}"#),
            "MCP server a: `headers` must be an object of strings",
        ),
        (
            entry(r#"{"command": "a", "timeout": "5s"}"#),
            "MCP server a: timeout: invalid type",
        ),
        (
            entry(r#"{"command": "a", "headers": {"a": "b"}}"#),
            "MCP server a: headers are for",
        ),
    ];
    let sandbox = Sandbox::new();
    for (text, expected) in cases {
        let path = sandbox.write(".mcp.json", text);
        let error = McpServers::from_file(&path, &env()).unwrap_err();
        assert!(
            error
                .message
                .starts_with(&format!("{}: {expected}", path.display())),
            "{error}"
        );
        assert!(
            error.kind == ErrorKind::Config && !error.message.contains("hunter2"),
            "{error}"
        );
    }
    let missing = McpServers::from_file(sandbox.path("none.json"), &env()).unwrap_err();
    assert!(
        missing.message.contains("none.json: No such file"),
        "{missing}"
    );
}
