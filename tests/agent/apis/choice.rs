//! Which model, server and key a query gets.

use maestro::agent::{Agent, Api as Speaks, ErrorKind, Model, Vendor};

use super::on_server;
use crate::assert_has;
use crate::support::chat::{Api, Dialect, KEY};
use crate::support::sandbox::Sandbox;

#[tokio::test]
async fn the_first_key_that_is_set_chooses_the_model_and_a_named_model_its_vendor() {
    let sandbox = Sandbox::new();
    let mut env = sandbox.env.clone();
    let mut apis = Vec::new();
    for (dialect, model) in [
        (Dialect::OpenAi, "gpt-6.2-sol"),
        (Dialect::Anthropic, "claude-opus-5-6"),
        (Dialect::Kimi, "kimi-k3"),
        (Dialect::DeepSeek, "deepseek-v4-pro"),
    ] {
        let api = Api::start(dialect, []);
        env = api.env(&env);
        Agent::new("", sandbox.root())
            .env(env.clone())
            .query("Go")
            .await
            .unwrap();
        assert_eq!(api.last_turn()["model"], model);
        apis.push(api);
    }
    let agent = Agent::new("", sandbox.root()).env(env);
    for agent in [
        agent.clone().model("gpt-6-luna"),
        agent.clone().model("sonnet"),
        agent.api(Speaks::Messages),
    ] {
        agent.query("Go").await.unwrap();
    }
    assert_eq!(
        apis.iter().map(Api::turn_count).collect::<Vec<_>>(),
        [2, 3, 1, 1]
    );
}

#[test]
fn an_unlisted_model_has_its_familys_limits_and_no_price() {
    let facts = ["claude-opus-9", "claude-sonnet-4-5", "gpt-9"].map(|id| {
        let model = Model::named(id);
        (model.vendor, model.window, model.price)
    });
    assert_eq!(
        facts,
        [
            (Vendor::Anthropic, 1_000_000, None),
            (Vendor::Anthropic, 200_000, None),
            (Vendor::OpenAi, 272_000, None)
        ]
    );
}

#[tokio::test]
async fn the_hosts_own_server_never_gets_a_vendors_key_in_any_api() {
    let sandbox = Sandbox::new();
    for (dialect, speaks, model) in [
        (Dialect::Anthropic, Speaks::Messages, "claude-sonnet-4-6"),
        (Dialect::OpenAi, Speaks::Responses, "gpt-6-luna"),
    ] {
        let api = Api::start(dialect, []);
        let agent = on_server(&sandbox, &api.url())
            .api_key(Vendor::Anthropic, KEY)
            .api_key(Vendor::OpenAi, KEY)
            .model(model);
        let error = agent.query("Go").await.unwrap_err();
        assert_has(&error.message, "no such route: /v1/chat/completions");
        let agent = agent.api(speaks);
        assert_has(&agent.query("Go").await.unwrap_err().message, "HTTP 401");
        assert!(!format!("{:?}", api.requests()).contains(KEY));
        agent
            .api_key(Vendor::Generic, KEY)
            .query("Go")
            .await
            .unwrap();
        assert_eq!(api.refusals().len(), 2);
    }
}

#[tokio::test]
async fn a_wrong_api_is_named() {
    let sandbox = Sandbox::new();
    let agent = Agent::new("", sandbox.root()).env(sandbox.env.clone().with("MAESTRO_API", "rest"));
    let error = agent.query("Go").await.unwrap_err();
    assert_eq!(error.kind, ErrorKind::Config);
    assert_has(
        &error.message,
        "MAESTRO_API is \"rest\", but the API is chat",
    );
}

#[tokio::test]
async fn a_gateway_gets_its_token_and_not_the_key_beside_it() {
    let (sandbox, api) = (Sandbox::new(), Api::start(Dialect::Anthropic, []));
    let env = api.env(&sandbox.env).with("ANTHROPIC_AUTH_TOKEN", KEY);
    let agent = Agent::new("", sandbox.root()).env(env.with("ANTHROPIC_API_KEY", "console-key"));
    agent.query("Go").await.unwrap();
    assert!(!format!("{:?}", api.requests()).contains("console-key"));
}

#[test]
fn a_dated_id_has_the_price_of_the_model_it_names() {
    let dated = Model::named("claude-haiku-4-5-20251001");
    assert_eq!(dated.id, "claude-haiku-4-5-20251001");
    assert_eq!(dated.price, Model::named("claude-haiku-4-5").price);
}
