//! One table of tests that every host in the list must pass, through the real executables.
//!
//! What each host expects is data: the `contract.json` in its folder under `src/hosts`.

#[path = "../support/mod.rs"]
mod support;

mod contract;
mod folders;
mod hooks;
mod quirks;
mod setup;

use contract::Machine;
use libtest_mimic::{Arguments, Trial};
use maestro::internal::hosts::HOSTS;

type Test = fn(&mut Machine);

/// Pairs a test with its name.
macro_rules! named {
    ($test:path) => {
        (stringify!($test), $test as Test)
    };
}

fn main() {
    let for_each_host = [
        named!(setup::the_promised_entries_are_installed_and_removed),
        named!(setup::comments_are_kept_or_the_file_is_left_alone),
        named!(setup::the_doctor_sees_the_wiring_and_the_last_event),
        named!(hooks::a_headless_agent_is_sent_back_until_its_work_is_pushed),
        named!(hooks::an_interactive_session_is_left_alone),
        named!(hooks::a_task_that_never_ends_is_sent_back_five_times),
        named!(hooks::other_events_are_ignored),
        named!(hooks::bad_input_never_blocks),
        named!(folders::the_installer_the_doctor_and_the_analyzer_agree_on_the_folder),
    ];
    let mut trials = Vec::new();
    for host in HOSTS {
        let host = host.info().name;
        for (name, test) in for_each_host {
            trials.push(trial(host, name, test));
        }
    }
    let for_one_host = [
        ("claude", named!(quirks::cursor_is_left_alone)),
        (
            "claude",
            named!(quirks::a_claude_code_inside_copilot_is_still_itself),
        ),
        (
            "copilot",
            named!(quirks::a_log_that_lags_is_not_taken_for_the_turn),
        ),
        (
            "copilot",
            named!(quirks::its_file_goes_when_nothing_else_is_in_it),
        ),
        (
            "copilot",
            named!(quirks::the_doctor_warns_of_a_token_that_hooks_do_not_get),
        ),
        (
            "gemini",
            named!(quirks::variables_of_the_persons_own_stay_in_the_entry),
        ),
        (
            "gemini",
            named!(quirks::a_projects_switch_overrides_the_users),
        ),
        (
            "qwen",
            named!(quirks::a_projects_switch_overrides_the_users),
        ),
        ("qwen", named!(quirks::a_cancelled_subagent_defers_no_stop)),
        ("qwen", named!(quirks::text_of_its_own_begins_no_task)),
        (
            "claude",
            named!(folders::the_hook_finds_the_sandbox_setting_behind_a_tilde),
        ),
        (
            "codex",
            named!(folders::notify_finds_a_rollout_behind_a_tilde),
        ),
        (
            "pi",
            named!(folders::the_session_folder_may_begin_with_a_tilde),
        ),
    ];
    for (host, (name, test)) in for_one_host {
        trials.push(trial(host, name, test));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn trial(host: &'static str, name: &str, test: Test) -> Trial {
    Trial::test(format!("{host}::{name}"), move || {
        test(&mut Machine::new(host));
        Ok(())
    })
}
