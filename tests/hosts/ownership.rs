//! Whose work it is, and where it is, under each real agent.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::agents::{Agent, sandbox};
use crate::gate::{go, install, prepare};
use crate::support::advice;
use crate::support::hook::{log, maestro, outcomes};
use crate::support::model::{Model, Reply, news};
use crate::support::sandbox::{Sandbox, run, wait_until};

/// The gate's reason in what a model heard, without what the host put around it.
fn reason(heard: &str) -> Option<String> {
    let reason = &heard[heard.find("Maestro (automatic check")?..];
    let escapes = [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&apos;", "'"),
        ("&amp;", "&"),
    ];
    let unescape = |text: String, (escape, plain)| text.replace(escape, plain);
    Some(escapes.into_iter().fold(reason.to_owned(), unescape))
}

/// After `work`, the agent runs the commands of each reason, and does nothing else.
fn obedient(agent: Agent, work: Vec<Reply>) -> Vec<Reply> {
    let obey = move |turn| {
        Reply::computed(move |body: &Value| {
            let Some(reason) = reason(&news(body)) else {
                return Reply::Text(format!("Answer {turn}."));
            };
            let commands: Vec<_> = advice::findings(&reason)
                .into_iter()
                .flat_map(|finding| finding.commands("delivered"))
                .collect();
            agent.shell(&commands.join(" && "))
        })
    };
    work.into_iter().chain((0..16).map(obey)).collect()
}

/// Asserts that the session was sent back and is done, and that a fresh clone of some branch has
/// the agent's line in `file`. No branch may have the person's work.
#[track_caller]
fn assert_delivered(sandbox: &Sandbox, model: &Model, file: &str) {
    let story = || format!("{:#?}\n{:#?}", &model.heard()[1..], log(sandbox));
    let outcomes = outcomes(sandbox);
    assert_eq!(
        outcomes.first().map(String::as_str),
        Some("work_remains"),
        "{}",
        story()
    );
    assert_eq!(
        outcomes.last().map(String::as_str),
        Some("done"),
        "{}",
        story()
    );
    let published = sandbox.sh(
        "",
        &format!(
            "for branch in $(git -C $ORIGIN for-each-ref --format='%(refname:short)' refs/heads); do
                git clone -q --recurse-submodules -b $branch $ORIGIN clones/$branch
                (cd clones/$branch; cat {file} notes src/lib.txt 2>/dev/null || true)
            done"
        ),
    );
    assert!(published.contains("by the agent"), "{}", story());
    assert!(!published.contains("mine"), "{}", story());
}

fn its_worktree_is_seen_through_to_a_push(agent: Agent) {
    let (sandbox, model) = prepare(agent, |_| {
        let work = vec![
            agent.shell("git worktree add -q -b fix ../fix"),
            agent.shell("cd ../fix && echo by the agent >> README"),
        ];
        obedient(agent, work)
    });
    go(agent, &sandbox);
    assert_delivered(&sandbox, &model, "README");
}

fn its_submodule_is_seen_through_to_a_push(agent: Agent) {
    let (sandbox, model) = prepare(agent, |sandbox| {
        sandbox.sh(
            "",
            "git init -q --bare lib.git && git clone -q lib.git seed 2>/dev/null && cd seed
            echo code > code && git add . && git commit -qm first && git push -q origin main
            cd ../work && git submodule -q add $TMP/lib.git vendor
            git commit -qm vendor -- .gitmodules vendor && git push -q",
        );
        obedient(agent, vec![agent.shell("echo by the agent >> vendor/code")])
    });
    go(agent, &sandbox);
    assert_delivered(&sandbox, &model, "vendor/code");
}

#[test]
fn a_subagents_own_worktree_is_seen_through_to_a_push() {
    let agent = Agent::Claude;
    let (sandbox, model) = prepare(agent, |_| {
        let order = json!({"description": "Edit", "prompt": "Edit it.", "isolation": "worktree",
            "subagent_type": "general-purpose", "run_in_background": false});
        let work = vec![
            Reply::tool("Agent", order),
            agent.shell("echo by the agent >> README"),
            Reply::text("Edited."),
        ];
        obedient(agent, work)
    });
    go(agent, &sandbox);
    assert_delivered(&sandbox, &model, "README");
    assert_eq!(sandbox.read("work/README"), "readme\n");
}

#[test]
fn a_worktree_that_claude_enters_is_seen_through_to_a_push() {
    let agent = Agent::Claude;
    let (sandbox, model) = prepare(agent, |_| {
        let work = vec![
            Reply::tool("EnterWorktree", json!({"name": "own"})),
            agent.shell("echo by the agent >> README"),
        ];
        obedient(agent, work)
    });
    go(agent, &sandbox);
    assert_delivered(&sandbox, &model, "README");
    assert_eq!(sandbox.read("work/README"), "readme\n");
}

#[test]
fn a_session_in_claudes_own_worktree_is_found_where_it_was_launched() {
    let agent = Agent::Claude;
    let (sandbox, _model) = prepare(agent, |_| vec![agent.shell("echo x > theirs")]);
    let ran = run(agent.headless(&sandbox).args(["go", "--worktree", "x"]));
    assert_eq!(ran.code, Some(0), "{ran:#?}");
    assert!(sandbox.path("work/.claude/worktrees/x/theirs").exists());
    let ran = maestro(&sandbox, &["check", "--session", "last"]);
    assert_eq!(ran.code, Some(1), "{ran:#?}");
    assert!(
        ran.stdout.contains("uncommitted work: theirs\n"),
        "{ran:#?}"
    );
}

/// A reply that first leaves the mark `done`, and is held until there is the mark `awaited`.
fn in_turn(root: &Path, done: &str, awaited: &str, reply: Reply) -> Reply {
    let [done, awaited]: [PathBuf; 2] = [done, awaited].map(|mark| root.join(mark));
    Reply::computed(move |_| {
        std::fs::write(done, "").unwrap();
        wait_until("the other's turn", || awaited.exists());
        // A file's time is only as exact as the kernel's tick, so turns must not touch.
        std::thread::sleep(std::time::Duration::from_millis(50));
        reply
    })
}

/// The calls that name a file run at the same time. Those that name none run while the other agent
/// waits for its model, and the person saves while both do.
fn each_is_told_of_its_own_files(agents: [Agent; 2]) {
    let mut sandbox = sandbox();
    let root = sandbox.root().to_owned();
    let turns = [("one", "two", "two-named"), ("two", "one", "one-generated")];
    let models = [0, 1].map(|index| {
        let (agent, (own, other, turn)) = (agents[index], turns[index]);
        sandbox.program(&format!("generate-{own}"), &format!("echo x > {own}.out"));
        let named = format!(
            "touch $TMP/{own}-began; until [ -e $TMP/{other}-began ]; do sleep 0.05; done; \
             echo x > {own}.txt; touch $TMP/{own}-wrote; \
             until [ -e $TMP/{other}-wrote ]; do sleep 0.05; done"
        );
        let generate = agent.shell(&format!("generate-{own}"));
        let model = Model::start([
            in_turn(
                &root,
                &format!("{own}-ready"),
                &format!("{other}-ready"),
                agent.shell(&named),
            ),
            in_turn(&root, &format!("{own}-named"), turn, generate),
            in_turn(
                &root,
                &format!("{own}-generated"),
                "saved",
                Reply::text("Edited."),
            ),
        ]);
        agent.configure(&mut sandbox, &model);
        install(agent, &sandbox);
        model
    });
    std::thread::scope(|scope| {
        let sandbox = &sandbox;
        for agent in agents {
            scope.spawn(move || go(agent, sandbox));
        }
        wait_until("both have written", || root.join("two-generated").exists());
        sandbox.sh("work", "sleep 0.05; echo mine >> README; touch $TMP/saved");
    });
    for (model, (own, ..)) in models.iter().zip(turns) {
        let told = model.heard().iter().find_map(|heard| reason(heard));
        let told = told.unwrap_or_else(|| panic!("{:#?}", log(&sandbox)));
        let files = advice::findings(&told)[0].files();
        let expected = ["out", "txt"].map(|ending| format!("{own}.{ending}").into_bytes());
        assert_eq!(files, expected, "{told}");
    }
}

macro_rules! for_each_agent {
    ($($module:ident: $agent:ident beside $other:ident),*) => {$(
        mod $module {
            use crate::agents::Agent;

            #[test]
            fn its_worktree_is_seen_through_to_a_push() {
                super::its_worktree_is_seen_through_to_a_push(Agent::$agent);
            }

            #[test]
            fn its_submodule_is_seen_through_to_a_push() {
                super::its_submodule_is_seen_through_to_a_push(Agent::$agent);
            }

            #[test]
            fn beside_another_agent_and_a_person_each_is_told_of_its_own_files() {
                super::each_is_told_of_its_own_files([Agent::$agent, Agent::$other]);
            }
        }
    )*};
}
for_each_agent!(claude: Claude beside Codex, codex: Codex beside Pi, pi: Pi beside Claude);
