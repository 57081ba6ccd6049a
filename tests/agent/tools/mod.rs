//! The built-in tools, the registry and truncation.

mod bash;
mod change;
mod glob;
mod grep;
mod pdf;
mod read;
mod registry;
mod truncation;
mod view;
mod web;

use maestro::agent::{Agent, ToolOutput, Tools};
use nix::sys::resource::{Resource, UsageWho, getrusage, setrlimit};
use serde_json::Value;

use crate::support::sandbox::{Sandbox, run};

/// Only the start of a PNG, which is all that is looked at.
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";

/// An agent's tools in a sandbox, whose root is written `$W` in what goes in and what comes out.
struct Harness {
    sandbox: Sandbox,
    tools: Tools,
}

impl Harness {
    fn new() -> Self {
        Self::with(|agent| agent)
    }

    fn with(options: impl FnOnce(Agent) -> Agent) -> Self {
        Self::of(Sandbox::new(), options)
    }

    fn of(sandbox: Sandbox, options: impl FnOnce(Agent) -> Agent) -> Self {
        let agent = Agent::new("", sandbox.root()).env(sandbox.env.clone());
        let tools = options(agent).tools().unwrap();
        Self { sandbox, tools }
    }

    async fn call(&self, tool: &str, input: Value) -> ToolOutput {
        let input = input.to_string().replace("$W", self.root());
        let tool = self.tools.get(tool).expect("no such tool");
        tool.call(serde_json::from_str(&input).unwrap()).await
    }

    async fn text(&self, tool: &str, input: Value) -> String {
        let output = self.call(tool, input).await;
        assert!(!output.is_error, "{output:?}");
        output.text().replace(self.root(), "$W")
    }

    async fn json(&self, tool: &str, input: Value) -> Value {
        serde_json::from_str(&self.text(tool, input).await).unwrap()
    }

    /// Expects `{"error":"…"}` with `cause` in it, and returns the message.
    async fn refuses(&self, tool: &str, input: Value, cause: &str) -> String {
        let output = self.call(tool, input.clone()).await;
        assert!(output.is_error, "{input} gave {output:?}");
        let json: Value = serde_json::from_str(&output.text()).unwrap();
        let message = json["error"].as_str().unwrap().replace(self.root(), "$W");
        assert!(message.contains(cause), "{input} gave {message:?}");
        message
    }

    fn root(&self) -> &str {
        self.sandbox.root().to_str().unwrap()
    }
}

/// Runs `work` in a process that runs only the calling test, and bounds how far its memory grows.
///
/// The system enforces a somewhat higher limit, and one on CPU time. Work that would grow without
/// bound therefore fails early, however the tests were started.
pub async fn in_bounded_memory(megabytes: usize, work: impl Future<Output = ()>) {
    const ALONE: &str = "TEST_IS_ALONE";
    let peak = || {
        if cfg!(target_os = "macos") {
            let bytes = getrusage(UsageWho::RUSAGE_SELF).unwrap().max_rss();
            return usize::try_from(bytes).unwrap() >> 20;
        }
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let mut words = status.split_once("VmHWM:").unwrap().1.split_whitespace();
        words.next().unwrap().parse::<usize>().unwrap() / 1024
    };
    if std::env::var_os(ALONE).is_some() {
        // Room for the threads' stacks, which count as data even while they are untouched.
        let bytes = (megabytes as u64 + 512) << 20;
        if cfg!(target_os = "linux") {
            setrlimit(Resource::RLIMIT_DATA, bytes, bytes).unwrap();
        }
        setrlimit(Resource::RLIMIT_CPU, 120, 120).unwrap();
        setrlimit(Resource::RLIMIT_CORE, 0, 0).unwrap();
        let before = peak();
        work.await;
        let growth = peak() - before;
        assert!(growth <= megabytes, "memory grew by {growth} MB");
        return;
    }
    passes_alone(std::thread::current().name().unwrap(), ALONE, "1");
}

/// Runs one test of this executable in a process of its own, with one more variable.
fn passes_alone(test: &str, variable: &str, value: &str) {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(std::env::current_exe().unwrap());
    let ran = run(command.args(["--exact", test]).env(variable, value));
    assert!(ran.stdout.contains("ok. 1 passed"), "{ran:#?}");
}
