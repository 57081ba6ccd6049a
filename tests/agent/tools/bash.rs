use maestro::Cancel;
use maestro::agent::{Agent, ErrorKind};
use serde_json::{Value, json};

use super::{Harness, in_bounded_memory};
use crate::support::chat::{Api, Turn};
use crate::support::process::is_alive;
use crate::support::sandbox::Sandbox;
use crate::{agent, until};

async fn stdout(harness: &Harness, input: Value) -> Value {
    harness.json("Bash", input).await["stdout"].take()
}

#[tokio::test]
async fn reports_the_code_and_both_streams() {
    let input = json!({"command": "echo out; echo error >&2; exit 3", "description": "Fail"});
    let stats = |bytes| json!({"totalBytes": bytes, "retainedBytes": bytes, "omittedBytes": 0});
    assert_eq!(
        Harness::new().json("Bash", input).await,
        json!({"exitCode": 3, "stdout": "out\n", "stderr": "error\n",
            "outputStats": {"stdout": stats(4), "stderr": stats(6)}})
    );
}

#[tokio::test]
async fn a_signal_and_a_leading_dash_give_the_codes_of_a_shell() {
    let harness = Harness::new();
    for (command, code) in [("kill -9 $$", 137), ("--version", 127)] {
        assert_eq!(
            harness.json("Bash", json!({"command": command})).await["exitCode"],
            code
        );
    }
}

#[tokio::test]
async fn each_call_starts_afresh_in_the_working_directory_or_its_own() {
    let harness = Harness::new();
    harness
        .text("Bash", json!({"command": "cd home; export A=1"}))
        .await;
    assert_eq!(
        stdout(&harness, json!({"command": "echo $PWD $A"})).await,
        "$W\n"
    );
    assert_eq!(
        stdout(&harness, json!({"command": "pwd", "cwd": "$W/home"})).await,
        "$W/home\n"
    );
    for (cwd, cause) in [
        ("home", "absolute"),
        ("$W/gone", "No such"),
        ("$W/home/.gitconfig", "not a directory"),
    ] {
        harness
            .refuses("Bash", json!({"command": "pwd", "cwd": cwd}), cause)
            .await;
    }
}

#[tokio::test]
async fn has_its_own_variables_no_model_keys_and_no_input() {
    let mut sandbox = Sandbox::new();
    for name in [
        "DEEPSEEK_API_KEY",
        "MOONSHOT_API_KEY",
        "GEMINI_API_KEY",
        "MAESTRO_API_KEY",
    ] {
        sandbox.set(name, "secret");
    }
    let harness = Harness::of(sandbox, |agent| agent);
    let command = "env | grep -c secret; echo $TZ; [ /dev/stdin -ef /dev/null ] && echo /dev/null";
    assert_eq!(
        stdout(&harness, json!({"command": command})).await,
        "0\nUTC\n/dev/null\n"
    );
    let env = json!({"TEXT": "a $(b)", "PATH": "$W/none"});
    assert_eq!(
        stdout(&harness, json!({"command": "echo $TEXT", "env": env})).await,
        "a $(b)\n"
    );
    harness
        .refuses(
            "Bash",
            json!({"command": "", "env": {"A=B": ""}}),
            "cannot name",
        )
        .await;
}

#[tokio::test]
async fn a_command_too_long_for_the_system_says_what_to_do() {
    let command = format!(": {}", "x".repeat(3 << 20));
    Harness::new()
        .refuses("Bash", json!({"command": command}), "Write it to a file")
        .await;
}

#[tokio::test]
async fn long_output_keeps_both_ends_in_whole_characters() {
    let input = json!({"command": "printf 'a一二三四五z'", "max_output_bytes": 10});
    let report = Harness::new().json("Bash", input).await;
    assert_eq!(report["stdout"], "a一\n[9 bytes left out]\n五z");
    assert_eq!(report["truncated"], true);
    let stats = json!({"totalBytes": 17, "retainedBytes": 8, "omittedBytes": 9});
    assert_eq!(report["outputStats"]["stdout"], stats);
}

#[tokio::test]
async fn each_stream_has_a_default_and_a_highest_cap() {
    let harness = Harness::new();
    for (asked, kept) in [(None, 50_000), (Some(1 << 30), 100_000)] {
        let input = json!({"command": "seq 99999; seq 99999 >&2", "max_output_bytes": asked});
        let stats = harness.json("Bash", input).await["outputStats"].take();
        assert_eq!(
            [
                &stats["stdout"]["retainedBytes"],
                &stats["stderr"]["retainedBytes"]
            ],
            [kept; 2]
        );
    }
}

#[tokio::test]
async fn a_gigabyte_of_output_takes_bounded_memory() {
    in_bounded_memory(40, async {
        let command = "echo first; yes | head -c 1000000000; echo last";
        let api = Api::deepseek([Turn::call(
            "Bash",
            json!({"command": command, "timeout": 600_000}),
        )]);
        assert_eq!(
            agent(&Sandbox::new(), &api)
                .query("Go")
                .await
                .unwrap()
                .content,
            "Done."
        );
        let report: Value = serde_json::from_str(&api.results()[0]).unwrap();
        let stdout = report["stdout"].as_str().unwrap();
        assert!(stdout.starts_with("first\ny\n") && stdout.ends_with("y\nlast\n"));
        assert_eq!(report["outputStats"]["stdout"]["totalBytes"], 1_000_000_011);
    })
    .await;
}

#[tokio::test]
async fn a_timeout_kills_a_group_that_ignores_term_and_keeps_the_output() {
    let harness = Harness::new();
    let command = "trap '' TERM; sleep 600 & echo $!; wait";
    // A loaded machine may need longer to get as far as the echo.
    for timeout in [300, 3000, 30_000] {
        let output = harness
            .call("Bash", json!({"command": command, "timeout": timeout}))
            .await;
        let report: Value = serde_json::from_str(&output.text()).unwrap();
        assert!(output.is_error);
        assert_eq!(
            report["error"],
            format!("timed out after {timeout} ms, and was stopped")
        );
        if let Some(child) = report["stdout"].as_str().filter(|pid| !pid.is_empty()) {
            return assert!(!is_alive(child));
        }
    }
    panic!("the output was never kept");
}

#[tokio::test]
async fn a_background_child_holds_nothing_up_and_lives_until_shutdown() {
    let sandbox = Sandbox::new();
    let agent = Agent::new("", sandbox.root()).env(sandbox.env.clone());
    let harness = Harness::of(sandbox, |_| agent.clone());
    let input = json!({"command": "trap '' TERM; sleep 600 & echo $!", "timeout": 120_000});
    let child = stdout(&harness, input).await;
    let child = child.as_str().unwrap();
    Agent::new("", harness.root()).shutdown().await;
    assert!(is_alive(child));
    agent.shutdown().await;
    until(|| !is_alive(child)).await;
}

#[tokio::test]
async fn a_cancel_sends_term_first_and_stores_the_output_so_far() {
    let command = "trap 'echo tidied; exit' TERM; echo begun; sleep 600 & touch ready; wait";
    let api = Api::deepseek([Turn::call(
        "Bash",
        json!({"command": command, "timeout": 600_000}),
    )]);
    let (sandbox, cancel) = (Sandbox::new(), Cancel::new());
    let agent = agent(&sandbox, &api).cwd(sandbox.root());
    let query = agent.query("Go").session_id("s").cancel_on(cancel.clone());
    let (end, ()) = tokio::join!(query.into_future(), async {
        until(|| sandbox.path("ready").exists()).await;
        cancel.cancel();
    });
    assert_eq!(end.unwrap_err().kind, ErrorKind::Cancelled);
    agent.query("Again").session_id("s").await.unwrap();
    let result = &api.results()[0];
    assert!(
        result.contains("interrupted") && result.contains(r"begun\ntidied\n"),
        "{result}"
    );
}

#[tokio::test]
async fn dropping_a_call_stops_its_command() {
    let harness = Harness::new();
    let input =
        json!({"command": "sleep 600 & echo $! > new; mv new pid; wait", "timeout": 600_000});
    let pid = harness.sandbox.path("pid");
    tokio::select! {
        output = harness.call("Bash", input) => panic!("{output:?}"),
        () = until(|| pid.exists()) => {}
    }
    until(|| !is_alive(&harness.sandbox.read("pid"))).await;
}
