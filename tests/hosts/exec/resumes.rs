//! What a resume keeps under Gemini CLI, Copilot CLI, Qwen Code and OpenCode.

use super::{Bench, assert_says};
use crate::agents::Agent;
use crate::gate::{EDIT, assert_story_was_played, story};
use crate::support::hook::{log, outcomes};
use crate::support::model::Reply;
use crate::unfinished::step;

const TASK: &str = "Fix the pager";

for_agents!([gemini: Gemini, copilot: Copilot, qwen: Qwen, opencode: OpenCode]:
    is_gated_with_no_install,
    is_judged_once_with_an_install,
    the_callers_own_resume_is_gated,
    a_lasting_error_gives_5,
);
for_agents!([gemini: Gemini, qwen: Qwen, copilot: Copilot, opencode: OpenCode, claude: Claude, pi: Pi]:
    a_quoted_name_brings_no_file_along,
);

fn is_gated_with_no_install(agent: Agent) {
    let bench = Bench::new(agent, story(agent));
    let ran = bench.exits(0, &[TASK]);
    let replies: Vec<&str> = ran.stdout.split_whitespace().collect();
    assert_eq!(replies, ["Edited.", "Committed.", "Pushed."]);
    assert_story_was_played(&bench.sandbox, &bench.model);
    let last = bench.model.turns().pop().unwrap();
    assert_eq!(
        last.to_string().matches(TASK).count(),
        1,
        "the prompt is sent once"
    );
}

fn is_judged_once_with_an_install(agent: Agent) {
    let script = vec![
        agent.shell(EDIT),
        Reply::text("Edited."),
        step(agent, "README"),
    ];
    let mut bench = Bench::installed(agent, script);
    bench.sandbox.set("GITHUB_SHA", "0".repeat(40));
    bench.exits(0, &[TASK]);
    assert_eq!(outcomes(&bench.sandbox), ["work_remains", "done"]);
    assert_eq!((bench.requests(), log(&bench.sandbox).len()), (4, 3));
}

fn the_callers_own_resume_is_gated(agent: Agent) {
    let bench = Bench::new(
        agent,
        vec![
            step(agent, "a"),
            Reply::text("Shall I publish the release?"),
        ],
    );
    assert_says(
        &bench.exits(3, &["Begin with a"]),
        "Shall I publish the release?",
    );
    bench.model.extend([
        agent.shell("echo x >> README"),
        Reply::text("Edited."),
        step(agent, "README"),
    ]);
    let flag = if agent == Agent::Gemini {
        "--resume=latest"
    } else {
        "--continue"
    };
    bench.exits(0, &[TASK, flag]);
    assert_eq!(
        outcomes(&bench.sandbox),
        ["needs_human", "work_remains", "done"]
    );
    assert_eq!(
        bench
            .sandbox
            .sh("home/.maestro/gate/sessions", "ls | wc -l"),
        "1"
    );
}

fn a_lasting_error_gives_5(agent: Agent) {
    let failure = Reply::Error(400, "invalid_request_error", "It went wrong");
    let bench = Bench::new(agent, vec![step(agent, "a"), failure]);
    let cause = match agent {
        // It logs no error of a headless run.
        Agent::Gemini => "gemini exited with status",
        _ => "The last request to the model failed: 400 It went wrong",
    };
    assert_says(&bench.exits(5, &[TASK]), cause);
    assert_eq!(bench.requests(), 2);
}

fn a_quoted_name_brings_no_file_along(agent: Agent) {
    let script = || vec![agent.shell("touch 'see @private.txt now'")];
    for bench in [
        Bench::new(agent, script()),
        Bench::installed(agent, script()),
    ] {
        bench.sandbox.write("work/private.txt", "for nobody's eyes");
        bench.exits(1, &[TASK]);
        let last = bench.model.turns().pop().unwrap().to_string();
        assert!(last.contains("@private.txt now"));
        assert!(!last.contains("for nobody's eyes"));
    }
}

#[test]
fn a_run_is_not_resumed_where_a_flag_would_not_carry_over() {
    for (agent, flag) in [
        (Agent::Copilot, "--trust-folder"),
        (Agent::Qwen, "--max-tool-calls=9"),
    ] {
        let bench = Bench::new(agent, story(agent));
        assert_says(
            &bench.exits(1, &[TASK, flag]),
            "does not carry over to a resume",
        );
        assert_eq!(bench.requests(), 2);
    }
}

#[test]
fn in_actions_geminis_checks_run_with_the_jobs_variables() {
    let mut bench = Bench::installed(Agent::Gemini, story(Agent::Gemini));
    let check = "[[verify]]\nname = 'tests'\nrun = 'test -n \"$JAVA_HOME\"'\n";
    bench.sandbox.write("work/.maestro.toml", check);
    let share = "git add .maestro.toml && git commit -qm Check .maestro.toml && git push -q";
    bench.sandbox.sh("work", share);
    bench.sandbox.set("MAESTRO_TRUST_PROJECT", "1");
    bench.sandbox.set("JAVA_HOME", "/opt/java");
    bench.sandbox.set("GITHUB_SHA", "0".repeat(40));
    bench.exits(0, &[TASK]);
    assert_eq!(bench.requests(), 6);
}

#[test]
fn opencode_is_resumed_after_piped_input_and_answers_only_for_itself() {
    let agent = Agent::OpenCode;
    let mut script = vec![agent.shell("echo \"[$MAESTRO_SUPERVISED]\" > ../inherited")];
    script.extend(story(agent));
    let bench = Bench::installed(agent, script);
    let mut command = bench.sandbox.command("sh");
    let line = "echo 'error: boom' | \"$0\" exec -- opencode run --title --auto 'Fix this failure'";
    bench.expect(0, command.args(["-c", line, env!("CARGO_BIN_EXE_maestro")]));
    assert_eq!(bench.requests(), 7);
    assert_eq!(bench.sandbox.read("inherited"), "[]\n");
}
