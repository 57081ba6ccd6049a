//! Servers that are busy, and those that only seem so.

use std::sync::Mutex;
use std::time::Duration;

use maestro::agent::{
    Agent, Budget, Chunk, Chunks, ErrorKind, Message, Patience, Provider, ProviderError, Request,
    StopReason, Tools,
};
use tokio::time::Instant;

use crate::support::chat::{Api, Dialect, Turn};
use crate::support::sandbox::Sandbox;
use crate::{agent, events, statuses};

/// Is overloaded until a moment of Tokio's clock, which these tests have paused.
struct Busy {
    until: Instant,
    wait: Option<Duration>,
    requests: Mutex<usize>,
}

impl Provider for Busy {
    fn stream<'a>(&'a self, _: Request<'a>) -> Chunks<'a> {
        let mut requests = self.requests.lock().unwrap();
        *requests += 1;
        assert!(*requests < 100, "it is asked in a tight loop");
        let chunks = if Instant::now() < self.until {
            vec![Err(ProviderError::Overloaded("busy".into(), self.wait))]
        } else {
            vec![
                Ok(Chunk::Text("Done.".into())),
                Ok(Chunk::Stop(StopReason::EndTurn)),
            ]
        };
        Box::pin(futures::stream::iter(chunks))
    }
}

fn busy_for(minutes: u64, wait: Option<Duration>) -> Agent {
    Agent::new("", ".")
        .env(maestro::Env::default())
        .provider(Busy {
            until: Instant::now() + Duration::from_mins(minutes),
            wait,
            requests: Mutex::new(0),
        })
}

#[tokio::test(start_paused = true)]
async fn an_overload_is_waited_out_for_ten_minutes_or_as_long_as_the_host_says() {
    let ask = async |agent: Agent| {
        agent
            .run(&Tools::new(), &mut vec![Message::user("Go")])
            .await
    };
    for wait in [None, Some(Duration::ZERO)] {
        assert_eq!(ask(busy_for(9, wait)).await.unwrap().content, "Done.");
        assert_eq!(
            ask(busy_for(12, wait)).await.unwrap_err().kind,
            ErrorKind::Provider
        );
    }
    let patient = Patience::default().overload(Duration::from_mins(30));
    assert!(ask(busy_for(12, None).patience(patient)).await.is_ok());
    let counted = Patience::default().retries(4, Duration::from_secs(1));
    assert!(ask(busy_for(1, None).patience(counted)).await.is_err());

    let start = Instant::now();
    let answer = ask(busy_for(9, None).max_duration(Duration::from_mins(3)))
        .await
        .unwrap();
    assert_eq!(
        (answer.out_of, start.elapsed().as_secs()),
        (Some(Budget::Time), 180)
    );
}

#[tokio::test]
async fn each_error_is_retried_or_not_as_its_status_words_and_headers_say() {
    let cases: [(fn() -> Turn, usize); 9] = [
        (|| Turn::error(529, "overloaded_error", "no"), 7),
        (|| Turn::error(503, "unavailable", "no"), 7),
        (
            || {
                Turn::error(
                    429,
                    "RESOURCE_EXHAUSTED",
                    "You exceeded your current quota per minute",
                )
            },
            7,
        ),
        (|| Turn::error(409, "conflict", "no"), 3),
        (|| Turn::error(500, "api_error", "no"), 3),
        (
            || Turn::error(400, "odd", "no").header("x-should-retry", "true"),
            3,
        ),
        (
            || Turn::error(500, "odd", "no").header("x-should-retry", "false"),
            1,
        ),
        (|| Turn::error(429, "insufficient_quota", "no"), 1),
        (|| Turn::error(429, "enforced_spend_limit_reached", "no"), 1),
    ];
    let patience = Patience::default()
        .retries(2, Duration::ZERO)
        .overload(Duration::from_mins(10));
    for (at, (failure, requests)) in cases.into_iter().enumerate() {
        let (sandbox, api) = (
            Sandbox::new(),
            Api::start(Dialect::Anthropic, (0..6).map(|_| failure())),
        );
        let end = agent(&sandbox, &api).patience(patience).query("Go").await;
        assert_eq!(
            (api.turn_count(), end.is_ok()),
            (requests, requests == 7),
            "case {at}"
        );
    }
    let exact = Turn::error(429, "rate_limit_error", "no")
        .header("retry-after", "50")
        .header("retry-after-ms", "100");
    let (sandbox, api) = (Sandbox::new(), Api::start(Dialect::OpenAi, [exact]));
    let events = events(agent(&sandbox, &api).query("Go")).await;
    assert_eq!(statuses(&events), ["Retry 1 of 4 in 0.1 s: HTTP 429: no"]);
}

#[tokio::test]
async fn each_vendors_words_for_an_overflow_are_known() {
    for message in [
        "The input token count (9) exceeds the maximum number of tokens allowed (8).",
        "This model's maximum prompt length is 8 but the request contains 9 tokens.",
        "prompt too long; exceeded max context length by 1 tokens",
        "tokens to keep from the initial prompt is greater than the context length",
        "The input (9 tokens) is longer than the model's context length (8 tokens).",
    ] {
        let api = Api::answering(Dialect::Generic, move |_| {
            Turn::error(400, "invalid", message)
        });
        let error = agent(&Sandbox::new(), &api).query("Go").await.unwrap_err();
        assert_eq!(error.kind, ErrorKind::ContextOverflow, "{message}");
    }
}
