//! A real OpenAI-compatible server with a window of 4096 tokens, such as
//! `llama-server -m MODEL.gguf -c 4096 -np 1`:
//!
//! `MAESTRO_BASE_URL=http://127.0.0.1:8080/v1 cargo test --test agent local -- --ignored`
//!
//! Each test asks it in all three APIs.

use maestro::agent::{Agent, Api, ErrorKind, Message, Tools};

use crate::support::sandbox::Sandbox;
use crate::{answer_of, contents, events, statuses};

const APIS: [Api; 3] = [Api::ChatCompletions, Api::Messages, Api::Responses];

fn agent(sandbox: &Sandbox, api: Api) -> Agent {
    let url = std::env::var("MAESTRO_BASE_URL").expect("MAESTRO_BASE_URL names the server");
    Agent::new("Be brief.", sandbox.root())
        .env(sandbox.env.clone().with("MAESTRO_BASE_URL", url))
        .api(api)
        .max_tokens(40)
}

#[tokio::test]
#[ignore = "needs a server"]
async fn it_takes_the_built_in_tools_streams_counts_and_resumes() {
    for api in APIS {
        let sandbox = Sandbox::new();
        let (agent, mut sizes) = (agent(&sandbox, api), Vec::new());
        for prompt in ["What is the capital of France?", "And of Italy?"] {
            let events = events(agent.query(prompt).session_id("s")).await;
            let answer = answer_of(&events);
            println!("{answer:?}");
            assert!(
                contents("text_delta", &events)
                    .concat()
                    .ends_with(&answer.content)
            );
            assert!(answer.usage.output_tokens > 0);
            sizes.push(answer.usage.input_tokens);
        }
        assert!(sizes[0] < sizes[1]);
    }
}

#[tokio::test]
#[ignore = "needs a server"]
async fn its_overflow_is_recognised() {
    for api in APIS {
        let sandbox = Sandbox::new();
        let error = agent(&sandbox, api)
            .query("word ".repeat(6000))
            .await
            .unwrap_err();
        println!("{error}");
        assert_eq!(error.kind, ErrorKind::ContextOverflow);
    }
}

#[tokio::test]
#[ignore = "needs a server"]
async fn it_writes_a_summary() {
    for api in APIS {
        let sandbox = Sandbox::new();
        let pair = |n| {
            [
                Message::user(format!("Note {n}: {}", "the sky is blue. ".repeat(8))),
                Message::assistant("Noted."),
            ]
        };
        let mut list: Vec<_> = (0..16).flat_map(pair).collect();
        list.push(Message::user("What colour is the sky?"));
        let events = events(
            agent(&sandbox, api)
                .context_window(1200)
                .run(&Tools::new(), &mut list)
                .compact_first(),
        )
        .await;
        println!("{:?} {:?}", statuses(&events), answer_of(&events));
        // A tiny model may ramble on until the cap.
        let said = statuses(&events).concat();
        assert!(said.contains("Compacted") || said.contains("cut off at its output cap"));
        assert!(!said.contains("Retry"));
    }
}
