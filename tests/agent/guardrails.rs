//! The deny list, and the hooks around tools, models, stops and sessions.

use maestro::Cancel;
use maestro::agent::{Agent, ErrorKind, Event, ModelVerdict, StopReason, StopVerdict, ToolVerdict};
use serde_json::json;

use crate::support::chat::{Api, Turn, said_by, tool_names};
use crate::support::sandbox::Sandbox;
use crate::{
    Notes, agent, answer_of, assert_has, call_echo, contents, echo, error_of, events, reports,
    until,
};

fn stored(sandbox: &Sandbox) -> String {
    sandbox.sh("home/.maestro/sessions", "cat *")
}

/// Adds hooks that note each call and each output.
fn watched(agent: Agent, notes: &Notes) -> Agent {
    let (before, after) = (notes.clone(), notes.clone());
    agent
        .before_tool(move |call| {
            before.add(format!("{} {}", call.name, call.input));
            async { Ok(ToolVerdict::Allow) }
        })
        .after_tool(move |_, output| {
            after.add(output.text());
            async { Ok(None) }
        })
}

#[tokio::test]
async fn a_denied_tool_is_unlisted_and_refused_before_any_hook() {
    let (sandbox, notes) = (Sandbox::new(), Notes::default());
    let api = Api::deepseek([call_echo("a")]);
    let agent = agent(&sandbox, &api)
        .tool(echo())
        .disallow(["Echo", "Bash", "read"]);
    watched(agent, &notes).query("Go").await.unwrap();
    let turn = api.last_turn();
    let listed = ["Echo", "Bash", "Read"].map(|name| tool_names(&turn).contains(&name));
    assert_eq!(listed, [false, false, true]);
    assert_has(&api.results()[0], "not allowed");
    assert_eq!(notes.all(), [""; 0]);
}

#[tokio::test]
async fn hooks_before_a_tool_modify_in_order_and_a_block_skips_the_rest() {
    let (sandbox, notes) = (Sandbox::new(), Notes::default());
    let api = Api::deepseek(["change", "block", "fail", "panic"].map(call_echo));
    let agent = agent(&sandbox, &api)
        .tool(echo())
        .before_tool(|call| async move {
            match call.input["text"].as_str().unwrap() {
                "change" => Ok(ToolVerdict::Modify(json!({"text": "changed"}))),
                "block" => Ok(ToolVerdict::Block("no".into())),
                "fail" => Err("broken".into()),
                _ => panic!("oops"),
            }
        });
    watched(agent, &notes).query("Go").await.unwrap();
    assert_eq!(notes.all(), [r#"Echo {"text":"changed"}"#, "changed"]);
    let expected = [
        "changed",
        r#"[tool error] {"error":"no"}"#,
        r#"[tool error] {"error":"not run, because a hook failed: broken"}"#,
        r#"[tool error] {"error":"not run, because a hook failed: panicked: oops"}"#,
    ];
    assert_eq!(api.results(), expected);
}

#[tokio::test]
async fn hooks_see_folded_paths_and_a_tools_errors() {
    let (sandbox, notes) = (Sandbox::new(), Notes::default());
    let root = sandbox.root().display();
    let api = Api::deepseek([Turn::call(
        "Read",
        json!({"file_path": format!("{root}/a/./../gone")}),
    )]);
    watched(agent(&sandbox, &api), &notes)
        .query("Go")
        .await
        .unwrap();
    assert_eq!(
        notes.all()[0],
        format!(r#"Read {{"file_path":"{root}/gone"}}"#)
    );
    assert!(notes.all()[1].starts_with(r#"{"error":"#));
}

#[tokio::test]
async fn a_hook_after_a_tool_comes_before_the_preview_and_the_files() {
    let sandbox = Sandbox::new();
    let call = |text: &str| Turn::call("Echo", json!({"text": text, "times": 2}));
    let api = Api::deepseek([call("secret"), call("crash")]);
    let agent = agent(&sandbox, &api)
        .tool(echo())
        .after_tool(|call, _| async move {
            if call.input["text"] == "crash" {
                Err("broken".into())
            } else {
                Ok(Some("hidden".into()))
            }
        });
    let events = events(agent.query("Go")).await;
    assert_eq!(reports(&events)[0].content, "hidden");
    assert_has(
        &api.results()[1],
        "its output is withheld, because a hook failed: broken",
    );
    let everything = format!("{events:?}{}{}", api.last_turn(), stored(&sandbox));
    assert!(!everything.contains("secretsecret") && !everything.contains("crashcrash"));
}

#[tokio::test]
async fn a_rejection_before_the_model_replaces_the_newest_content() {
    let sandbox = Sandbox::new();
    let twice = json!({"text": "secret", "times": 2});
    let api = Api::deepseek([Turn::call("Echo", twice.clone()).and_call("Echo", twice)]);
    let agent = agent(&sandbox, &api)
        .tool(echo())
        .max_iterations(9)
        .before_model(|messages| async move {
            Ok(ModelVerdict::RejectContent(format!(
                "clean {}",
                messages.len()
            )))
        });
    let events = events(agent.query("secretsecret").ephemeral_prompt("Whisper.")).await;
    assert_eq!(contents("user_message", &events), ["clean 1", "clean 3"]);
    assert_eq!(api.results(), ["clean 3", "clean 3"]);
    let users = said_by("user", &api.last_turn());
    assert!(users[0].starts_with("clean 1\n\n<system-reminder>") && users[0].contains("Whisper."));
    assert_has(&users[1], "8 of 9");
    assert!(
        !sandbox
            .sh("home/.maestro/sessions", "cat *-????????????.jsonl")
            .contains("secretsecret")
    );
}

#[tokio::test]
async fn a_tripwire_or_a_failure_before_the_model_withholds_the_prompt_for_good() {
    let (sandbox, api) = (Sandbox::new(), Api::deepseek([]));
    let agent = agent(&sandbox, &api).before_model(|messages| async move {
        match &*messages.last().unwrap().text() {
            "secret one" => Ok(ModelVerdict::Tripwire(Some("not that".into()))),
            "secret two" => Ok(ModelVerdict::Tripwire(None)),
            "secret three" => Err("broken".into()),
            _ => Ok(ModelVerdict::Allow),
        }
    });
    let cases = [
        ("secret one", "tripwire", "not that"),
        ("secret two", "tripwire", "a guardrail ended the query"),
        ("secret three", "hook", "a model hook failed: broken"),
    ];
    for (prompt, kind, content) in cases {
        let events = events(agent.query(prompt).session_id("s")).await;
        assert_eq!(
            json!(events[1]),
            json!({"type": "error", "kind": kind, "content": content})
        );
    }
    agent.query("Hello").session_id("s").await.unwrap();
    assert_eq!(api.turn_count(), 1);
    assert!(!format!("{}{}", api.last_turn(), stored(&sandbox)).contains("secret"));
}

#[tokio::test]
async fn the_final_text_waits_for_its_verdict() {
    let verdicts = [
        (Some(ModelVerdict::Allow), Some("secret")),
        (
            Some(ModelVerdict::RejectContent("Sorry.".into())),
            Some("Sorry."),
        ),
        (Some(ModelVerdict::Tripwire(None)), None),
        (None, None),
    ];
    for (verdict, shown) in verdicts {
        let sandbox = Sandbox::new();
        let api = Api::deepseek([
            Turn::text("First").and_call("Echo", json!({"text": "a"})),
            Turn::text("secret"),
        ]);
        let agent = agent(&sandbox, &api)
            .tool(echo())
            .after_model(move |text, history| {
                assert_eq!((&*text, history.len()), ("secret", 3));
                std::future::ready(verdict.clone().ok_or("broken".into()))
            });
        let events = events(agent.query("Go").session_id("s")).await;
        let texts: Vec<_> = ["First"].into_iter().chain(shown).collect();
        assert_eq!(contents("text", &events), texts);
        assert_eq!(contents("text_delta", &events), texts);
        assert_eq!(contents("result", &events), texts[1..]);
        let session = agent.sessions().unwrap().load("s").unwrap().unwrap();
        assert_eq!(
            session
                .messages
                .get(3)
                .map(maestro::agent::Message::text)
                .as_deref(),
            shown
        );
    }
}

#[tokio::test]
async fn stop_hooks_send_the_agent_back_with_their_reasons() {
    let (sandbox, api) = (Sandbox::new(), Api::deepseek([Turn::text("Early")]));
    let hook = |reason: &'static str| {
        move |stop: maestro::agent::Stop| async move {
            assert_eq!(
                (stop.stop_reason, &*stop.session.session_id),
                (StopReason::EndTurn, "s")
            );
            Ok(match (stop.continuations, &*stop.text) {
                (0, "Early") => StopVerdict::SendBack(reason.into()),
                _ => StopVerdict::Allow,
            })
        }
    };
    let agent = agent(&sandbox, &api)
        .on_stop(hook("Commit."))
        .on_stop(hook("Push."));
    let events = events(agent.query("Go").session_id("s")).await;
    assert_eq!(contents("user_message", &events), ["Commit.\n\nPush."]);
    assert_eq!(
        said_by("user", &api.last_turn()),
        ["Go", "Commit.\n\nPush."]
    );
    assert_eq!(answer_of(&events).content, "Done.");
}

#[tokio::test]
async fn the_cap_ends_continuations_and_a_failed_stop_hook_ends_the_query() {
    let (sandbox, api, notes) = (Sandbox::new(), Api::deepseek([]), Notes::default());
    let seen = notes.clone();
    let stubborn = agent(&sandbox, &api)
        .max_iterations(2)
        .on_stop(move |stop| {
            seen.add(stop.out_of_calls.to_string());
            async { Ok(StopVerdict::SendBack(String::new())) }
        });
    assert_eq!(
        stubborn.query("Go").await.unwrap().stop_reason,
        StopReason::MaxIterations
    );
    assert_eq!(notes.all(), ["false", "true"]);

    let broken = agent(&sandbox, &api).on_stop(|_| async { Err("broken".into()) });
    assert_eq!(
        error_of(&events(broken.query("Go")).await).kind,
        ErrorKind::Hook
    );
}

#[tokio::test]
async fn session_hooks_frame_a_query_however_it_ends() {
    let (sandbox, notes, cancel) = (Sandbox::new(), Notes::default(), Cancel::new());
    let api = Api::deepseek([Turn::text("Hi"), Turn::text("Hm").hanging()]);
    let (starts, ends, root) = (notes.clone(), notes.clone(), sandbox.root().to_owned());
    let agent = agent(&sandbox, &api);
    let sessions = agent.sessions().unwrap();
    let agent = agent
        .on_session_start(move |session| {
            starts.add(format!(
                "start {} {:?} {}",
                session.session_id,
                session.user_id,
                session.cwd == root
            ));
            async { Err("only logged".into()) }
        })
        .on_session_end(move |end| {
            let saved = sessions
                .load(&end.session.session_id)
                .unwrap()
                .unwrap()
                .messages
                .len();
            ends.add(format!(
                "end {} {} {saved}",
                end.aborted, end.usage.output_tokens
            ));
            async { Ok(()) }
        });
    agent
        .query("Go")
        .session_id("a")
        .user_id("ann")
        .await
        .unwrap();
    let mut stream = agent.query("Go").session_id("b").stream();
    while !matches!(stream.next().await.unwrap(), Event::TextDelta { .. }) {}
    drop(stream);
    until(|| notes.all().len() == 4).await;
    cancel.cancel();
    agent
        .query("Go")
        .session_id("a")
        .cancel_on(cancel)
        .await
        .unwrap_err();

    let expected = [
        r#"start a Some("ann") true"#,
        "end false 10 2",
        "start b None true",
        "end true 0 1",
        "end true 0 2",
    ];
    assert_eq!(notes.all(), expected);
}

#[tokio::test]
async fn what_no_hook_has_judged_is_not_stored() {
    let (sandbox, api, asked) = (Sandbox::new(), Api::deepseek([]), Notes::default());
    let seen = asked.clone();
    let agent = agent(&sandbox, &api).before_model(move |_| {
        seen.add("asked");
        std::future::pending()
    });
    tokio::select! {
        end = agent.query("secret").into_future() => panic!("{end:?}"),
        () = until(|| !asked.all().is_empty()) => {}
    }
    assert_has(&stored(&sandbox), "before a guardrail had judged this");
    assert!(!stored(&sandbox).contains("secret"));
}

#[tokio::test]
async fn the_text_that_a_spent_cap_ends_on_is_judged_too() {
    let sandbox = Sandbox::new();
    let api = Api::deepseek([Turn::text("secret").and_call("Echo", json!({"text": "a"}))]);
    let agent = agent(&sandbox, &api).tool(echo()).max_iterations(1);
    let agent =
        agent.after_model(|_, _| async { Ok(ModelVerdict::RejectContent("Sorry.".into())) });
    let answer = agent.query("Go").await.unwrap();
    assert_eq!(
        (&*answer.content, answer.stop_reason),
        ("Sorry.", StopReason::MaxIterations)
    );
}
