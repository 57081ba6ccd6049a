//! The gate where a person types: each real agent in its terminal interface, under tmux.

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

mod desk;
mod levels;
mod markers;
mod queueing;
mod resuming;
mod waking;
