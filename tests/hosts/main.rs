//! The tests that need real agents and servers. `tests/hosts/run.sh` installs those and runs these.

#[path = "../support/mod.rs"]
mod support;

/// Runs each test, a function of the agent, for each of the agents.
macro_rules! for_agents {
    ($agents:tt: $($test:ident),* $(,)?) => {$(for_agents!(@test $test, $agents);)*};
    (@test $test:ident, [$($name:ident: $agent:ident),*]) => {
        mod $test {$(
            #[test]
            fn $name() {
                super::$test(crate::agents::Agent::$agent);
            }
        )*}
    };
}

mod action;
mod agents;
mod analyzer;
mod borrowed;
mod delivery;
mod doctor;
mod examples;
mod exec;
mod fakes;
mod gate;
mod gate_codex;
mod gate_gemini;
mod gate_opencode;
mod gitea;
mod github;
mod gitlab;
mod guide;
mod install;
mod loops;
mod maestri;
mod mcp;
mod ownership;
mod packages;
mod portable_scripts;
mod run;
mod teams;
mod terminal;
mod typing;
mod unfinished;
