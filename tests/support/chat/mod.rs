//! Model APIs that answer 400 wherever the real ones are documented or reported to.
//!
//! An [`Api`] plays a script of [`Turn`]s. A request that it had to refuse fails the test when the
//! `Api` is dropped, unless the test has asked for the [`refusals`](Api::refusals).
//!
//! Tests see each request in the shape of a chat completion, whichever API it came in, so that one
//! script serves them all. [`Api::requests`] has the bytes.

pub mod anthropic;
pub mod openai;
mod rules;
mod turn;

use std::collections::{HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard};

use maestro::Env;
use serde_json::{Value, json};

use super::http::{Request, Response, Server};
pub use turn::Turn;

pub const KEY: &str = "test-key-0123456789";
pub const SUMMARY: &str = "## Active Task\nCarry on.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    DeepSeek,
    Kimi,
    /// As a local server: any model, no key, no vendor's fields.
    Generic,
    /// The Messages API.
    Anthropic,
    /// The Responses API.
    OpenAi,
}

/// An accepted request.
struct Accepted {
    /// In the shape of a chat completion.
    body: Value,
    /// Writes a turn as this request's stream.
    render: Box<dyn Fn(&Turn) -> String>,
}

/// A status and a message.
type Refusal = (u16, String);

type Decide = Arc<dyn Fn(&Value) -> Turn + Send + Sync>;

struct State {
    window: Option<usize>,
    bytes_per_token: usize,
    summarise: Decide,
    turns: Vec<Arc<[u8]>>,
    summaries: Vec<Value>,
    refusals: Vec<String>,
    allows_extras: bool,
    /// The hashes of the prefixes that are cached.
    cache: HashSet<u64>,
    /// Signatures and ciphertexts depend on it.
    secret: u64,
    kept_reasoning: usize,
    dropped_reasoning: usize,
}

pub struct Api {
    dialect: Dialect,
    server: Server,
    state: Arc<Mutex<State>>,
}

impl Api {
    /// The API of the default model.
    pub fn deepseek(script: impl IntoIterator<Item = Turn>) -> Self {
        Self::start(Dialect::DeepSeek, script)
    }

    /// Gives its turns in order, then "Done.". Summaries use up nothing.
    pub fn start(dialect: Dialect, script: impl IntoIterator<Item = Turn>) -> Self {
        let script = Mutex::new(script.into_iter().collect::<VecDeque<_>>());
        Self::answering(dialect, move |_| {
            let next = script.lock().unwrap().pop_front();
            next.unwrap_or_else(|| Turn::text("Done."))
        })
    }

    /// Decides each turn from the request's body.
    pub fn answering(
        dialect: Dialect,
        decide: impl Fn(&Value) -> Turn + Send + Sync + 'static,
    ) -> Self {
        let state = Arc::new(Mutex::new(State {
            window: None,
            bytes_per_token: 4,
            summarise: Arc::new(|_| Turn::text(SUMMARY)),
            turns: Vec::new(),
            summaries: Vec::new(),
            refusals: Vec::new(),
            allows_extras: false,
            cache: HashSet::new(),
            secret: 0,
            kept_reasoning: 0,
            dropped_reasoning: 0,
        }));
        let (shared, decide): (_, Decide) = (Arc::clone(&state), Arc::new(decide));
        Self {
            server: Server::start(move |request| serve(dialect, &shared, &decide, request)),
            dialect,
            state,
        }
    }

    /// Gives every model this window.
    pub fn window(self, tokens: usize) -> Self {
        self.state().window = Some(tokens);
        self
    }

    /// Makes its tokenizer denser or looser than 4 bytes of JSON a token.
    pub fn bytes_per_token(self, bytes: usize) -> Self {
        self.state().bytes_per_token = bytes;
        self
    }

    /// Answers requests for a summary with something other than [`SUMMARY`].
    pub fn summarising(self, decide: impl Fn(&Value) -> Turn + Send + Sync + 'static) -> Self {
        self.state().summarise = Arc::new(decide);
        self
    }

    /// Takes the further fields and tools that other people's clients send.
    pub fn allowing_extras(self) -> Self {
        self.state().allows_extras = true;
        self
    }

    /// Refuses all reasoning that it has issued so far, as for another account's key.
    pub fn revoke_reasoning(&self) {
        self.state().secret += 1;
    }

    /// How many blocks of reasoning the last request, summaries aside, brought back intact.
    pub fn kept_reasoning(&self) -> usize {
        self.state().kept_reasoning
    }

    /// How many blocks it has dropped in all, because what came before them had changed.
    pub fn dropped_reasoning(&self) -> usize {
        self.state().dropped_reasoning
    }

    /// The address without `/v1`.
    pub fn origin(&self) -> String {
        self.server.url()
    }

    /// The base URL.
    pub fn url(&self) -> String {
        format!("{}/v1", self.server.url())
    }

    /// `env` with the variables that lead to this API.
    pub fn env(&self, env: &Env) -> Env {
        let env = env.clone();
        match self.dialect {
            Dialect::DeepSeek => env
                .with("DEEPSEEK_BASE_URL", self.url())
                .with("DEEPSEEK_API_KEY", KEY),
            Dialect::Kimi => env
                .with("MOONSHOT_BASE_URL", self.url())
                .with("MOONSHOT_API_KEY", KEY),
            Dialect::Generic => env.with("MAESTRO_BASE_URL", self.url()),
            Dialect::Anthropic => env
                .with("ANTHROPIC_BASE_URL", self.origin())
                .with("ANTHROPIC_API_KEY", KEY),
            Dialect::OpenAi => env
                .with("OPENAI_BASE_URL", self.url())
                .with("OPENAI_API_KEY", KEY),
        }
    }

    /// The body of each accepted request that was not for a summary.
    pub fn turns(&self) -> Vec<Value> {
        let bodies = self.state().turns.clone();
        let parse = |body: &Arc<[u8]>| serde_json::from_slice(body).unwrap();
        bodies.iter().map(parse).collect()
    }

    pub fn turn_count(&self) -> usize {
        self.state().turns.len()
    }

    pub fn last_turn(&self) -> Value {
        let body = self.state().turns.last().cloned();
        serde_json::from_slice(&body.expect("no request has come")).unwrap()
    }

    /// The tool results in the last request, in order. Errors start with `[tool error] `.
    pub fn results(&self) -> Vec<String> {
        said_by("tool", &self.last_turn())
    }

    pub fn summaries(&self) -> Vec<Value> {
        self.state().summaries.clone()
    }

    /// Every request as it came, refused or not.
    pub fn requests(&self) -> Vec<Request> {
        self.server.requests()
    }

    /// The body of the last request, in its own API's shape.
    pub fn last_body(&self) -> Value {
        self.requests().last().expect("no request has come").json()
    }

    /// Takes the messages with which requests were refused.
    pub fn refusals(&self) -> Vec<String> {
        std::mem::take(&mut self.state().refusals)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl Drop for Api {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.refusals(), [""; 0], "the API refused requests");
        }
    }
}

pub fn messages(body: &Value) -> &[Value] {
    list(&body["messages"])
}

/// The text of each message of one role in a request.
pub fn said_by(role: &str, body: &Value) -> Vec<String> {
    let own = messages(body).iter().filter(|found| found["role"] == role);
    own.map(text_of).collect()
}

/// The names of the tools that a request offers.
pub fn tool_names(body: &Value) -> Vec<&str> {
    let tools = list(&body["tools"]).iter();
    tools
        .map(|tool| tool["function"]["name"].as_str().unwrap_or(""))
        .collect()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text_of(message: &Value) -> String {
    let parts = list(&message["content"]).iter().map(|part| &part["text"]);
    let texts = parts.chain([&message["content"]]).filter_map(Value::as_str);
    texts.collect()
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn is_summary(body: &Value) -> bool {
    text_of(&body["messages"][0]).contains("## Active Task")
}

fn serve(dialect: Dialect, state: &Mutex<State>, decide: &Decide, request: &Request) -> Response {
    let mut state = state.lock().unwrap();
    let accepted = match dialect {
        Dialect::Anthropic => anthropic::accept(request, &mut state),
        Dialect::OpenAi => openai::accept(request, &mut state),
        _ => accept_chat(dialect, request, &state),
    };
    let Accepted { body, render } = match accepted {
        Ok(accepted) => accepted,
        Err((status, message)) => {
            let error = json!({"message": message, "type": "invalid_request_error"});
            state.refusals.push(message);
            return Response::json(status, &json!({"type": "error", "error": error}));
        }
    };
    let decide = if is_summary(&body) {
        state.summaries.push(body.clone());
        Arc::clone(&state.summarise)
    } else {
        state.turns.push(match dialect {
            Dialect::Anthropic | Dialect::OpenAi => body.to_string().as_bytes().into(),
            _ => request.body.as_slice().into(),
        });
        Arc::clone(decide)
    };
    drop(state);
    decide(&body).play(&body, &render)
}

fn accept_chat(dialect: Dialect, request: &Request, state: &State) -> Result<Accepted, Refusal> {
    let body = request.json();
    let tokens = rules::size(&body) / state.bytes_per_token;
    rules::check(dialect, request, &body, tokens, state.window)?;
    let options = json!({"thinking": body["thinking"], "stream_options": body["stream_options"]});
    Ok(Accepted {
        body,
        render: Box::new(move |turn| turn.stream(dialect, &options, tokens)),
    })
}
