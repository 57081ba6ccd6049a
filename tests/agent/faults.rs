//! Providers that fail.

use std::io::Write;
use std::time::Duration;

use maestro::agent::{Agent, ErrorKind, Event, Message, Patience, Tools};
use serde_json::json;

use crate::support::chat::{Api, Dialect, Turn};
use crate::support::http::{Response, Server};
use crate::support::sandbox::Sandbox;
use crate::{agent, answer_of, assert_has, call_echo, contents, echo, error_of, events, statuses};

#[tokio::test]
async fn a_stream_cut_at_any_byte_runs_its_call_exactly_once() {
    let turn = || Turn::text("é世").and_raw_call("c", "Echo", r#"{"text":"ü"}"#);
    let sandbox = Sandbox::new();
    let mut tools = Tools::new();
    tools.add(echo()).unwrap();
    let (mut retried, mut accepted) = (0, 0);
    let api = Api::answering(Dialect::DeepSeek, {
        let first_try = std::sync::Mutex::new(std::collections::HashSet::new());
        move |body| match (
            body["messages"][1]["content"]
                .as_str()
                .unwrap()
                .parse()
                .unwrap(),
            body["messages"].get(2),
        ) {
            (_, Some(_)) => Turn::text("Done."),
            (at, None) if first_try.lock().unwrap().insert(at) => turn().cut_at(at),
            (_, None) => turn(),
        }
    });
    let agent = agent(&sandbox, &api);
    // Once the finish reason has come, the reply is whole.
    for at in 0..10_000 {
        let mut list = vec![Message::user(at.to_string())];
        let events = events(agent.run(&tools, &mut list)).await;
        assert_eq!(contents("tool_result", &events), ["ü"], "cut at {at}");
        assert_eq!((list.len(), &*list[1].text()), (4, "é世"), "cut at {at}");
        match statuses(&events).len() {
            0 => accepted += 1,
            tries => {
                assert_eq!((tries, accepted), (1, 0), "cut at {at}");
                retried += 1;
            }
        }
        if accepted > 20 {
            break;
        }
    }
    assert!(retried > 1000 && accepted > 20, "{retried} {accepted}");
}

#[tokio::test]
async fn each_passing_failure_is_retried_with_the_same_request() {
    let failures = [
        (
            Turn::error(429, "engine_overloaded_error", "busy"),
            "HTTP 429: busy",
        ),
        (Turn::error(500, "server_error", "oops"), "HTTP 500: oops"),
        (
            call_echo("a").finish("insufficient_system_resource"),
            "short of resources",
        ),
        (
            Turn::frames(&[json!({"error": {"message": "lost"}})]),
            "the server reported: lost",
        ),
        (
            Turn::frames(&[json!({"choices": [{"delta": {"content": "Hi"}}]})]),
            "cut off",
        ),
        (Turn::raw("data: {\n\n"), "a frame is broken"),
        (Turn::raw("<html>A proxy's page</html>"), "Retry 1"),
        (Turn::text(" \n"), "the reply was empty"),
        (
            Turn::text("Now.\n<｜DSML｜function_calls>"),
            "raw tool markup",
        ),
    ];
    let sandbox = Sandbox::new();
    for (failure, cause) in failures {
        let api = Api::deepseek([failure]);
        let events = events(agent(&sandbox, &api).tool(echo()).query("Go")).await;
        assert_has(&statuses(&events).concat(), cause);
        assert_eq!(contents("text", &events), ["Done."]);
        let bodies: Vec<_> = api
            .requests()
            .into_iter()
            .map(|request| request.body)
            .collect();
        assert!(bodies.len() == 2 && bodies[0] == bodies[1], "{cause}");
    }
}

#[tokio::test]
async fn a_final_refusal_is_not_retried() {
    let sandbox = Sandbox::new();
    let usual = [400, 401, 402, 403, 404, 422].map(|status| (status, "invalid_request_error"));
    for (status, kind) in usual
        .into_iter()
        .chain([(429, "exceeded_current_quota_error")])
    {
        let api = Api::deepseek([Turn::error(status, kind, "no\u{1b}[31m")]);
        let error = agent(&sandbox, &api).query("Go").await.unwrap_err();
        assert_eq!((error.kind, api.turn_count()), (ErrorKind::Provider, 1));
        assert_eq!(error.message, format!("deepseek-v4-pro: HTTP {status}: no"));
    }
}

#[tokio::test]
async fn a_500_is_retried_four_times() {
    let (sandbox, api) = (
        Sandbox::new(),
        Api::answering(Dialect::DeepSeek, |_| {
            Turn::error(500, "server_error", "oops").header("retry-after", "0")
        }),
    );
    let events = events(
        agent(&sandbox, &api)
            .patience(Patience::default())
            .query("Go"),
    )
    .await;
    assert_eq!((statuses(&events).len(), api.turn_count()), (4, 5));
    assert_eq!(error_of(&events).message, "deepseek-v4-pro: HTTP 500: oops");
}

/// The pause, in seconds, that is announced after the last of `failures`. It is not waited for.
async fn pause_after(failures: Vec<Turn>, patience: Patience) -> f64 {
    let (count, sandbox, api) = (failures.len(), Sandbox::new(), Api::deepseek(failures));
    let mut stream = agent(&sandbox, &api)
        .patience(patience)
        .query("Go")
        .stream();
    loop {
        if let Event::Status { content } = stream.next().await.unwrap()
            && let Some(rest) = content.strip_prefix(&format!("Retry {count} in "))
        {
            return rest.split(' ').next().unwrap().parse().unwrap();
        }
    }
}

#[tokio::test]
async fn the_pause_doubles_or_is_the_servers_up_to_a_minute() {
    let cases = [
        (&["soon"][..], 0.7..=1.3),
        (&["0", "0", "-1"], 3.0..=5.0),
        (&["7"], 7.0..=7.0),
        (&["3600"], 60.0..=60.0),
    ];
    for (headers, expected) in cases {
        let failures = headers
            .iter()
            .map(|header| Turn::rate_limited(header))
            .collect();
        let pause = pause_after(failures, Patience::default()).await;
        assert!(expected.contains(&pause), "{headers:?}: {pause}");
    }
}

#[tokio::test]
async fn the_pause_is_waited_out_before_the_retry() {
    let no_pause = Patience::default().retries(1, Duration::ZERO);
    let backoff = Patience::default().retries(1, Duration::from_secs(2));
    for (retry_after, patience) in [("1", no_pause), ("soon", backoff)] {
        let (sandbox, api) = (
            Sandbox::new(),
            Api::deepseek([Turn::rate_limited(retry_after)]),
        );
        let agent = agent(&sandbox, &api).patience(patience);
        agent.query("Go").await.unwrap();
        let requests = api.requests();
        let pause = requests[1].received - requests[0].received;
        assert!(pause >= Duration::from_secs(1), "{retry_after}: {pause:?}");
    }
}

#[tokio::test]
async fn a_silent_stream_times_out() {
    let (sandbox, short, long) = (
        Sandbox::new(),
        Duration::from_millis(100),
        Duration::from_mins(9),
    );
    for (idle, total) in [(short, long), (long, short)] {
        let api = Api::deepseek([Turn::text("Hm").hanging()]);
        let patience = Patience::default().retries(0, short).timeouts(idle, total);
        let error = agent(&sandbox, &api)
            .patience(patience)
            .query("Go")
            .await
            .unwrap_err();
        assert_has(&error.message, "timed out");
    }
}

fn on_server(sandbox: &Sandbox, server: &Server) -> Agent {
    Agent::new("", sandbox.root())
        .env(sandbox.env.clone().with("MAESTRO_BASE_URL", server.url()))
        .patience(Patience::default().retries(0, Duration::ZERO))
}

#[tokio::test]
async fn an_endless_line_or_reply_is_given_up_at_its_limit() {
    let frame = format!(
        "data: {}\n\n",
        json!({"choices": [{"delta": {"content": "x".repeat(1 << 16)}}]})
    );
    for (piece, cause) in [
        ("x".repeat(1 << 16), "larger than 16 MiB"),
        (frame, "limit of 32 MiB"),
    ] {
        let server = Server::start(move |_| {
            let piece = piece.clone();
            Response::streamed("text/event-stream", move |socket| {
                socket.write_all(b"data: \n\n")?;
                loop {
                    socket.write_all(piece.as_bytes())?;
                }
            })
        });
        let sandbox = Sandbox::new();
        assert_has(
            &on_server(&sandbox, &server)
                .query("Go")
                .await
                .unwrap_err()
                .message,
            cause,
        );
    }
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let (sandbox, other) = (Sandbox::new(), Api::start(Dialect::Generic, []));
    let target = other.url() + "/chat/completions";
    let server = Server::start(move |_| {
        Response::new(307, "text/plain", "moved").header("location", &target)
    });
    let events = events(on_server(&sandbox, &server).query("Go")).await;
    assert_eq!(error_of(&events).message, "default: HTTP 307: moved");
    assert_eq!(other.turn_count(), 0);
}

#[tokio::test]
async fn a_session_goes_on_after_its_provider_failed() {
    let sandbox = Sandbox::new();
    let api = Api::deepseek([call_echo("a"), Turn::error(402, "billing", "no balance")]);
    let agent = agent(&sandbox, &api).tool(echo());
    agent.query("Go").session_id("s").await.unwrap_err();
    assert_eq!(
        answer_of(&events(agent.query("Go on").session_id("s")).await).content,
        "Done."
    );
    assert_eq!(api.results(), ["a"]);
}

#[tokio::test]
async fn a_reply_of_over_1000_calls_runs_none() {
    let flood = (0..1001).fold(Turn::default(), |turn, _| turn.and_call("Echo", json!({})));
    let (sandbox, api) = (Sandbox::new(), Api::deepseek([flood]));
    let events = events(agent(&sandbox, &api).tool(echo()).query("Go")).await;
    assert_has(&error_of(&events).message, "1000 calls");
    assert_eq!(contents("tool_result", &events), [""; 0]);
}

#[tokio::test]
async fn a_connection_that_closes_before_any_answer_is_replaced_at_once() {
    let is_first = std::sync::atomic::AtomicBool::new(true);
    let api = Api::answering(Dialect::Generic, move |_| {
        if is_first.swap(false, std::sync::atomic::Ordering::SeqCst) {
            // Ends the thread that holds the connection.
            std::panic::resume_unwind(Box::new(()));
        }
        Turn::text("Done.")
    });
    let sandbox = Sandbox::new();
    let events = events(agent(&sandbox, &api).query("Go")).await;
    assert_eq!(answer_of(&events).content, "Done.");
    assert_eq!((statuses(&events).len(), api.turn_count()), (0, 2));
}
