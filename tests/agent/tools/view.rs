use maestro::agent::Agent;
use serde_json::{Value, json};

use super::{Harness, PNG};
use crate::support::http::{Response, Server};
use crate::support::sandbox::Sandbox;

const KEY: &str = "gemini-test-key-0123456789";

fn gemini(status: u16, reply: Value) -> Server {
    Server::start(move |_| Response::json(status, &reply))
}

fn harness(server: &Server, options: impl FnOnce(Agent) -> Agent) -> Harness {
    let mut sandbox = Sandbox::new();
    sandbox.write("a.png", PNG);
    sandbox.set("GEMINI_API_KEY", KEY);
    sandbox.set("GEMINI_BASE_URL", format!("{}/v1beta/", server.url()));
    Harness::of(sandbox, options)
}

fn question() -> Value {
    json!({"image_path": "$W/a.png", "question": "What is it?"})
}

fn answer() -> Value {
    json!({"candidates": [{"content": {"parts": [{"text": "A "}, {"text": "cat."}]}}]})
}

#[test]
fn is_offered_only_with_a_key_to_a_model_without_vision() {
    let server = gemini(200, answer());
    let has_view = |harness: Harness| harness.tools.get("View").is_some();
    assert!(has_view(harness(&server, |agent| agent)));
    assert!(!has_view(harness(&server, |agent| agent.model("kimi-k3"))));
    assert!(!has_view(Harness::new()));
}

#[tokio::test]
async fn sends_the_image_and_joins_the_answer() {
    let server = gemini(200, answer());
    assert_eq!(
        harness(&server, |agent| agent)
            .text("View", question())
            .await,
        "A cat."
    );
    let request = &server.requests()[0];
    assert_eq!(
        request.path,
        "/v1beta/models/gemini-3.8-flash:generateContent"
    );
    assert_eq!(request.header("x-goog-api-key"), Some(KEY));
    let image =
        json!({"inline_data": {"mime_type": "image/png", "data": "iVBORw0KGgoAAAANSUhEUg=="}});
    assert_eq!(
        request.json(),
        json!({"contents": [{"parts": [image, {"text": "What is it?"}]}]})
    );
}

#[tokio::test]
async fn options_win_over_variables() {
    let server = gemini(200, answer());
    let mut sandbox = harness(&server, |agent| agent).sandbox;
    sandbox.set("GEMINI_IMAGE_QA_MODEL", "models/set");
    let by_variable = Harness::of(sandbox, |agent| agent);
    by_variable.text("View", question()).await;
    let options = |agent: Agent| {
        agent
            .gemini_model("own")
            .gemini_api_key("own-key")
            .gemini_base_url(server.url())
    };
    Harness::of(by_variable.sandbox, options)
        .text("View", question())
        .await;
    let requests = server.requests();
    assert_eq!(requests[0].path, "/v1beta/models/set:generateContent");
    assert_eq!(requests[1].path, "/models/own:generateContent");
    assert_eq!(requests[1].header("x-goog-api-key"), Some("own-key"));
}

#[tokio::test]
async fn a_refusal_gives_its_reason_and_not_the_key() {
    let blocked = json!({"candidates": [{"finishReason": "SAFETY"}], "promptFeedback": {"blockReason": "OTHER"}});
    let server = gemini(200, blocked);
    let message = harness(&server, |agent| agent)
        .refuses("View", question(), "SAFETY")
        .await;
    assert!(message.contains("OTHER"), "{message}");
    let server = gemini(
        400,
        json!({"error": {"message": format!("{KEY} is not valid")}}),
    );
    let message = harness(&server, |agent| agent)
        .refuses("View", question(), "is not valid")
        .await;
    assert!(
        message.contains("400") && !message.contains(KEY),
        "{message}"
    );
}

#[tokio::test]
async fn only_images_leave_the_machine() {
    let server = gemini(200, answer());
    let harness = harness(&server, |agent| agent);
    harness.sandbox.sh(
        "",
        "echo text > text.png; cp a.png big.png; truncate -s 11M big.png",
    );
    for (path, question, cause) in [
        ("$W/text.png", "?", "is not PNG"),
        ("$W/big.png", "?", "10 MiB"),
        ("a.png", "?", "absolute"),
        ("$W/a.png", " ", "empty"),
    ] {
        harness
            .refuses(
                "View",
                json!({"image_path": path, "question": question}),
                cause,
            )
            .await;
    }
    assert_eq!(server.requests().len(), 0);
}
