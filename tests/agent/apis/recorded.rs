//! The real services' traffic, as the rig project has recorded it. None of it is in this repository:
//!
//! `CASSETTES=path/to/rig/tests/cassettes cargo test --test agent recorded -- --ignored --nocapture`

use std::collections::BTreeMap;
use std::path::PathBuf;

use maestro::agent::{Api, ErrorKind, Event, Message, Tools};
use saphyr_parser::{Event as Yaml, Parser};
use serde_json::Value;

use super::on_server;
use crate::support::chat::{anthropic, openai};
use crate::support::http::{Response, Server};
use crate::support::sandbox::Sandbox;
use crate::{assert_has, events};

struct Exchange {
    file: PathBuf,
    api: Api,
    request: Value,
    status: u16,
    body: String,
}

fn exchanges() -> Vec<Exchange> {
    let root = std::env::var("CASSETTES").expect("CASSETTES names the folder");
    let mut found = Vec::new();
    for file in ignore::Walk::new(root)
        .flatten()
        .map(ignore::DirEntry::into_path)
    {
        let text = std::fs::read_to_string(&file).unwrap_or_default();
        let scalars = Parser::new_from_str(&text)
            .map_while(Result::ok)
            .filter_map(|(event, _)| match event {
                Yaml::Scalar(text, ..) => Some(text.into_owned()),
                _ => None,
            });
        let scalars: Vec<_> = scalars.collect();
        for exchange in scalars.split(|word| word == "when") {
            let mut halves = exchange.split(|word| word == "then");
            let (when, then) = (halves.next().unwrap(), halves.next().unwrap_or_default());
            let field = |half: &[String], name: &str| {
                let mut rest = half.iter().skip_while(|word| *word != name);
                rest.nth(1).cloned().unwrap_or_default()
            };
            let api = match field(when, "path").rsplit('/').next() {
                Some("messages") => Api::Messages,
                Some("responses") => Api::Responses,
                Some("completions") => Api::ChatCompletions,
                _ => continue,
            };
            found.push(Exchange {
                file: file.clone(),
                api,
                request: serde_json::from_str(&field(when, "body")).unwrap_or_default(),
                status: field(then, "status").parse().unwrap(),
                body: field(then, "body"),
            });
        }
    }
    found
}

/// What a stream holds, read in the plainest way.
#[derive(Default)]
struct Plain {
    text: String,
    calls: usize,
    output_tokens: u64,
    /// Signatures and ciphertexts.
    secrets: Vec<String>,
    /// OpenAI refuses reasoning that no item follows, so it is not sent back.
    ends_in_reasoning: bool,
}

fn read_plainly(body: &str) -> Plain {
    let mut plain = Plain::default();
    let frames = body
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line.strip_prefix("data:")?).ok());
    for frame in frames {
        let text_at = |pointer: &str| {
            frame
                .pointer(pointer)
                .and_then(Value::as_str)
                .filter(|text| !text.is_empty())
        };
        let kind = frame["type"].as_str().unwrap_or("");
        let is_text = ["response.output_text.delta", "response.refusal.delta"].contains(&kind);
        let own_delta = text_at("/delta").filter(|_| is_text);
        plain.text += own_delta
            .or(text_at("/delta/text"))
            .or(text_at("/choices/0/delta/content"))
            .unwrap_or("");
        let item = Some(&frame["item"]).filter(|_| kind == "response.output_item.done");
        plain.calls += usize::from(item.is_some_and(|item| item["type"] == "function_call"));
        if let Some(item) = item {
            plain.ends_in_reasoning = item["type"] == "reasoning";
        }
        plain.calls += usize::from(frame["content_block"]["type"] == "tool_use");
        let pieces = frame["choices"][0]["delta"]["tool_calls"]
            .as_array()
            .into_iter()
            .flatten();
        plain.calls += pieces
            .filter(|piece| piece["function"]["name"].as_str() > Some(""))
            .count();
        let counts = [
            "/usage/output_tokens",
            "/response/usage/output_tokens",
            "/usage/completion_tokens",
        ];
        let count = counts
            .iter()
            .find_map(|pointer| frame.pointer(pointer)?.as_u64());
        plain.output_tokens = count.unwrap_or(plain.output_tokens);
        let secrets = [
            text_at("/delta/signature"),
            text_at("/content_block/data"),
            text_at("/choices/0/delta/reasoning_details/0/signature"),
            text_at("/choices/0/delta/reasoning_details/0/data"),
            item.and_then(|item| item["encrypted_content"].as_str()),
        ];
        plain
            .secrets
            .extend(secrets.into_iter().flatten().map(str::to_owned));
    }
    plain
}

/// What is wrong with how we read a stream, and send it back.
async fn check_stream(sandbox: &Sandbox, exchange: &Exchange) -> Result<(), String> {
    // YAML drops the blank line that ends a file's last event.
    let body = format!("{}\n", exchange.body);
    let server = Server::start(move |_| Response::new(200, "text/event-stream", body.clone()));
    let agent = on_server(sandbox, &server.url())
        .api(exchange.api)
        .max_iterations(1);
    let plain = read_plainly(&exchange.body);
    let is_empty = plain.text.trim().is_empty() && plain.calls == 0;
    let mut list = vec![Message::user("Go")];
    let answer = match events(agent.run(&Tools::new(), &mut list)).await.pop() {
        Some(Event::Result(answer)) => answer,
        Some(Event::Error(error)) if is_empty && error.message.ends_with("the reply was empty") => {
            return Ok(());
        }
        Some(Event::Error(error))
            if error.message.ends_with(&format!("refused: {}", plain.text)) =>
        {
            return Ok(());
        }
        other => return Err(format!("{other:?}")),
    };
    let words = |text: &str| text.split_whitespace().collect::<String>();
    let ours = (
        words(&list[1].text()),
        list[1].calls().count(),
        answer.usage.output_tokens,
    );
    if ours != (words(&plain.text), plain.calls, plain.output_tokens) {
        return Err(format!("read as {ours:?}"));
    }
    list.push(Message::user("Again"));
    agent
        .run(&Tools::new(), &mut list)
        .await
        .map_err(|error| error.message)?;
    let again = server.requests().pop().unwrap().json();
    match plain
        .secrets
        .iter()
        .find(|secret| !again.to_string().contains(*secret))
    {
        Some(secret) if !is_empty && !plain.ends_in_reasoning => {
            Err(format!("{secret} is not sent back"))
        }
        _ => check_request(exchange.api, &again),
    }
}

fn check_request(api: Api, body: &Value) -> Result<(), String> {
    match api {
        Api::Messages => anthropic::rules::check_messages(body),
        Api::Responses => openai::rules::check_pairing(body),
        _ => Ok(()),
    }
}

#[tokio::test]
#[ignore = "needs the recordings"]
async fn each_stream_is_read_whole_and_its_reasoning_goes_back() {
    let (sandbox, mut counts, mut faults) = (Sandbox::new(), BTreeMap::new(), Vec::new());
    for exchange in exchanges() {
        if exchange.status == 200 && exchange.body.lines().any(|line| line.starts_with("data:")) {
            *counts.entry(exchange.api.to_string()).or_insert(0) += 1;
            if let Err(fault) = check_stream(&sandbox, &exchange).await {
                faults.push(format!("{}: {fault:.300}", exchange.file.display()));
            }
        }
    }
    println!("{counts:?}");
    assert_eq!(counts.len(), 3);
    assert!(faults.is_empty(), "{faults:#?}");
}

#[tokio::test]
#[ignore = "needs the recordings"]
async fn each_error_of_the_two_makers_is_passed_on_and_the_fakes_take_what_they_took() {
    let (sandbox, mut errors, mut requests, mut faults) = (Sandbox::new(), 0, 0, Vec::new());
    for exchange in exchanges() {
        let Exchange {
            file,
            api,
            request,
            status,
            body,
        } = exchange;
        if !file
            .iter()
            .any(|part| part == "anthropic" || part == "openai")
            || api == Api::ChatCompletions
        {
            continue;
        }
        if status == 200 && request.get("previous_response_id").is_none() {
            requests += 1;
            faults.extend(
                check_request(api, &request)
                    .err()
                    .map(|fault| format!("{}: {fault}", file.display())),
            );
        } else if status != 200 {
            errors += 1;
            let json: Value = serde_json::from_str(&body).unwrap();
            let server =
                Server::start(move |_| Response::new(status, "application/json", body.clone()));
            let error = on_server(&sandbox, &server.url())
                .api(api)
                .model("m")
                .query("Go")
                .await
                .unwrap_err();
            assert_eq!(error.kind, ErrorKind::Provider);
            assert_has(
                &error.message,
                &json["error"]["message"].as_str().unwrap()[..15],
            );
        }
    }
    println!("{errors} errors, {requests} requests");
    assert!(
        errors > 0 && requests > 0 && faults.is_empty(),
        "{faults:#?}"
    );
}
