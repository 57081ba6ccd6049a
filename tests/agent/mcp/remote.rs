//! The two HTTP transports.

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Sender, channel};

use super::*;
use crate::support::http::{Request, Response, Server};

const TOKEN: &str = "made-up-token-1234";

fn reply(message: &Value) -> Option<Value> {
    let result = match message["method"].as_str()? {
        "initialize" => {
            json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "fake", "version": "1"}})
        }
        "tools/list" => page(&["one", "odd"]),
        "tools/call" => json!({"content": [{"type": "text", "text": "ran"}]}),
        _ => return None,
    };
    Some(json!({"jsonrpc": "2.0", "id": message["id"], "result": result}))
}

fn calls_odd(request: &Request) -> bool {
    request.json()["params"]["name"] == "odd"
}

fn streamable(request: &Request, session: &str) -> Response {
    match reply(&request.json()) {
        _ if request.method == "GET" => Response::new(405, "text/plain", ""),
        Some(reply) => Response::json(200, &reply).header("mcp-session-id", session),
        None => Response::new(202, "text/plain", ""),
    }
}

/// Names `endpoint`, and ends its stream when `odd` is called.
fn legacy(endpoint: String) -> Server {
    let stream = Mutex::new(None::<Sender<Value>>);
    Server::start(move |request| {
        let mut stream = stream.lock().unwrap();
        if request.method == "POST" {
            if calls_odd(request) {
                *stream = None;
            } else if let Some(reply) = reply(&request.json()) {
                stream.as_ref().unwrap().send(reply).unwrap();
            }
            return Response::new(202, "text/plain", "Accepted");
        }
        let ((sender, replies), endpoint) = (channel(), endpoint.clone());
        *stream = Some(sender);
        Response::streamed("text/event-stream; charset=utf-8", move |socket| {
            write!(
                socket,
                ": hello\r\n\r\nevent: endpoint\r\ndata: {endpoint}\r\n\r\nevent: ping\ndata: 1\n\ndata: junk\n\n"
            )?;
            replies
                .iter()
                .try_for_each(|reply| write!(socket, "event: message\ndata: {reply}\n\n"))
        })
    })
}

fn authorized(server: McpServer) -> McpServer {
    server
        .header("Authorization", format!("Bearer {TOKEN}"))
        .header("X-Team", "ops")
}

fn both(url: &str) -> [McpServer; 2] {
    [McpServer::http(url), McpServer::sse(url)].map(authorized)
}

/// The methods that were used, once it is checked that each request had the headers.
fn methods_with_headers(server: &Server) -> Vec<String> {
    let mut methods = Vec::new();
    for request in server.requests() {
        assert_eq!(
            request.header("authorization"),
            Some(&*format!("Bearer {TOKEN}"))
        );
        assert_eq!(request.header("x-team"), Some("ops"));
        methods.push(request.method);
    }
    methods.sort();
    methods.dedup();
    methods
}

#[tokio::test]
async fn streamable_http_sends_the_headers_on_every_request_and_ends_its_session() {
    let (harness, server) = (
        Harness::new(),
        Server::start(|request| streamable(request, "first")),
    );
    let agent = harness.with(authorized(McpServer::http(server.url())));
    assert_eq!(ask(&agent, "mcp__s__one").await, ["ran"]);
    until(|| {
        server
            .requests()
            .iter()
            .any(|request| request.method == "GET")
    })
    .await;
    agent.shutdown().await;
    assert_eq!(methods_with_headers(&server), ["DELETE", "GET", "POST"]);
}

#[tokio::test]
async fn sse_sends_the_headers_on_both_legs_and_reconnects_after_its_stream_ends() {
    let (harness, server) = (Harness::new(), legacy("/messages?session=1".into()));
    let agent = harness.with(authorized(McpServer::sse(format!("{}/sse", server.url()))));
    let results = ask(&agent, "mcp__s__one mcp__s__odd mcp__s__one").await;
    assert_eq!(
        results,
        ["ran", &failure("the connection was closed"), "ran"]
    );
    assert_eq!(methods_with_headers(&server), ["GET", "POST"]);
    assert_eq!(server.requests()[1].path, "/messages?session=1");
}

#[tokio::test]
async fn nothing_follows_a_redirect_or_an_endpoint_to_another_origin() {
    let (harness, other) = (
        Harness::new(),
        Server::start(|request| streamable(request, "first")),
    );
    let target = other.url();
    let redirecting =
        Server::start(move |_| Response::new(307, "text/plain", "").header("location", &target));
    for server in both(&redirecting.url()) {
        let cause = harness.skipped(server).await;
        assert!(cause.contains("HTTP 307"), "{cause}");
    }
    for endpoint in [other.url(), other.url().replace("http:", "")] {
        let pointing = legacy(endpoint);
        let cause = harness
            .skipped(authorized(McpServer::sse(pointing.url())))
            .await;
        assert_eq!(
            cause,
            "it named an endpoint on another origin, where nothing is sent"
        );
    }
    assert_eq!(other.requests().len(), 0);
}

#[tokio::test]
async fn a_refusal_names_the_status_and_no_secret() {
    let harness = Harness::new();
    for status in [401, 403, 404, 500] {
        let refusing = Server::start(move |request| {
            Response::new(
                status,
                "text/plain",
                format!("{TOKEN} may not use {}", request.path),
            )
        });
        for server in both(&format!("{}/mcp?key=in-the-query", refusing.url())) {
            assert!(
                !format!("{server:?}").contains(TOKEN)
                    && !format!("{server:?}").contains("in-the-query")
            );
            let cause = harness.skipped(server).await;
            assert!(cause.contains(&status.to_string()), "{cause}");
            assert!(
                !cause.contains(TOKEN) && !cause.contains("in-the-query"),
                "{cause}"
            );
        }
    }
}

#[tokio::test]
async fn a_broken_connection_is_explained_without_the_url() {
    let (harness, listener) = (
        Harness::new(),
        std::net::TcpListener::bind("127.0.0.1:0").unwrap(),
    );
    let url = format!("http://{}/in-the-path", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    for server in both(&url) {
        let cause = harness.skipped(server).await;
        assert!(
            cause.contains("error sending request") && !cause.contains("in-the-path"),
            "{cause}"
        );
    }
}

#[tokio::test]
async fn a_wrong_url_header_or_option_is_named_and_nothing_is_sent() {
    let (harness, server) = (
        Harness::new(),
        Server::start(|request| streamable(request, "first")),
    );
    let good = || McpServer::http(server.url());
    for (wrong, expected) in [
        (
            McpServer::http(server.url().replace("http://", "")),
            "its URL must be",
        ),
        (McpServer::sse("file:///mcp"), "its URL must be"),
        (
            good().header("x-key", "a\r\nb: c"),
            "the header `x-key` has a line break",
        ),
        (good().header("x key", "a"), "a header's name"),
        (good().env("A", "b"), "`args` and `env` are for a command"),
    ] {
        let cause = harness.skipped(wrong).await;
        assert!(cause.starts_with(expected), "{cause}");
    }
    assert_eq!(server.requests().len(), 0);
}

#[tokio::test]
async fn a_forgotten_session_is_replaced_whichever_status_says_so() {
    for status in [400, 404] {
        let (harness, boots) = (Harness::new(), Arc::new(AtomicUsize::new(0)));
        let boot = Arc::clone(&boots);
        let server = Server::start(move |request| {
            let session = boot.load(Ordering::SeqCst).to_string();
            match request.header("mcp-session-id") {
                Some(stale) if stale != session => Response::json(
                    status,
                    &json!({"jsonrpc": "2.0", "error": {"code": -32000, "message": "no session"}}),
                ),
                _ => streamable(request, &session),
            }
        });
        let agent = harness.with(McpServer::http(server.url()));
        for _ in 0..2 {
            assert_eq!(ask(&agent, "mcp__s__one").await, ["ran"]);
            boots.fetch_add(1, Ordering::SeqCst);
        }
    }
}

#[tokio::test]
async fn an_error_without_an_id_ends_the_call() {
    let refusal = json!({"jsonrpc": "2.0", "error": {"code": -32000, "message": "no session"}});
    let server = Server::start(move |request| {
        if calls_odd(request) {
            Response::json(400, &refusal)
        } else {
            streamable(request, "first")
        }
    });
    let harness = Harness::new();
    let results = ask(
        &harness.with(McpServer::http(server.url())),
        "mcp__s__odd mcp__s__one",
    )
    .await;
    assert_eq!(results, [&failure("no session (error -32000)"), "ran"]);
}

#[tokio::test]
async fn header_values_keep_sessions_apart() {
    let (harness, server) = (
        Harness::new(),
        Server::start(|request| streamable(request, "any")),
    );
    let agent = harness.agent();
    for team in ["a", "b", "a"] {
        ask(
            &agent
                .clone()
                .mcp_server("s", McpServer::http(server.url()).header("x-team", team)),
            "Hi",
        )
        .await;
    }
    let requests = server.requests();
    let greetings = requests
        .iter()
        .filter(|request| request.json()["method"] == "initialize");
    assert_eq!(
        greetings
            .map(|request| request.header("x-team").unwrap())
            .collect::<Vec<_>>(),
        ["a", "b"]
    );
}

#[tokio::test]
async fn an_endless_body_is_cut_off() {
    let harness = Harness::new();
    let endless = |kind: &str| {
        Response::streamed(kind, |socket| {
            socket.write_all(b"data: ")?;
            loop {
                socket.write_all(&[b'x'; 8192])?;
            }
        })
    };
    for kind in ["application/json", "text/event-stream"] {
        let server = Server::start(move |request| {
            if calls_odd(request) {
                endless(kind)
            } else {
                streamable(request, "first")
            }
        });
        let results = ask(
            &harness.with(McpServer::http(server.url())),
            "mcp__s__odd mcp__s__one",
        )
        .await;
        assert!(
            results[0].starts_with("[tool error]") && !results[0].contains("no answer"),
            "{results:?}"
        );
        assert_eq!(results[1], "ran");
    }
    let server = Server::start(move |_| endless("text/event-stream"));
    let cause = harness
        .skipped(McpServer::sse(server.url()).startup_timeout(TIMEOUT))
        .await;
    assert!(cause.contains("larger than 16 MiB"), "{cause}");
}

#[tokio::test]
async fn a_redirect_within_the_origin_is_followed_with_the_headers_but_not_for_ever() {
    let harness = Harness::new();
    let server = Server::start(|request| match &*request.path {
        "/mcp/" => streamable(request, "first"),
        "/mcp" => Response::new(307, "text/plain", "").header("location", "/mcp/"),
        _ => Response::new(307, "text/plain", "").header("location", "/loop"),
    });
    let at = |path: &str| authorized(McpServer::http(format!("{}{path}", server.url())));
    assert_eq!(ask(&harness.with(at("/mcp")), "mcp__s__one").await, ["ran"]);
    assert!(methods_with_headers(&server).contains(&"POST".to_owned()));
    assert!(harness.skipped(at("/loop")).await.contains("HTTP 307"));
}
