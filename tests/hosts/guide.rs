//! Runs every command of `docs/guide.md`, in order, and holds the page to what they print.
//!
//! In a `console` block, a line after `$ ` is a command, and the rest is its output. `…` stands for
//! any lines. A `text` block is the screen of the command before it: a line after `❯ ` is typed.

use regex::Regex;

use crate::agents::{Agent, installed};
use crate::support::model::{Model, Reply};
use crate::support::release::serve_registry;
use crate::support::sandbox::{Sandbox, run};
use crate::terminal::Terminal;

const GUIDE: &str = include_str!("../../docs/guide.md");
/// The home folder, as the guide shows it.
const HOME: &str = "/home/dev";

#[derive(Default)]
struct Step {
    command: &'static str,
    output: Vec<&'static str>,
    screen: Vec<&'static str>,
}

fn steps() -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    for block in GUIDE.split("```").skip(1).step_by(2) {
        let (kind, body) = block.split_once('\n').unwrap();
        for line in body.lines() {
            match (kind, line.strip_prefix("$ ")) {
                ("console", Some(command)) => steps.push(Step {
                    command,
                    ..Step::default()
                }),
                ("console", None) => steps.last_mut().unwrap().output.push(line),
                ("text", None) => steps.last_mut().unwrap().screen.push(line),
                _ => panic!("no test would run this line of a {kind} block: {line}"),
            }
        }
    }
    steps
}

/// An agent that forgets to commit: once headless, and once in the terminal.
fn model() -> Model {
    let shell = |script| Agent::Claude.shell(script);
    Model::start([
        shell("echo Hello >hello.txt"),
        Reply::text("I added hello.txt."),
        shell("git add hello.txt && git commit -qm 'Add hello.txt' && git push -qu origin HEAD"),
        Reply::text("I added hello.txt, committed it and pushed it."),
        shell("echo Goodbye >goodbye.txt"),
        Reply::text("I added goodbye.txt."),
        shell(
            "git add goodbye.txt && git commit -qm 'Add goodbye.txt' && git push -qu origin HEAD",
        ),
        Reply::text("Committed and pushed."),
    ])
}

/// A machine whose only agent is Claude Code.
fn newcomer(model: &Model) -> Sandbox {
    let mut sandbox = Sandbox::new();
    Agent::Claude.configure(&mut sandbox, model);
    let state = sandbox
        .read("home/.claude.json")
        .replace("/work\"", "/home/practice\"");
    sandbox.write("home/.claude.json", state);
    let script = format!(
        "mkdir bin; ln -s {} bin; for name in node npx git tmux; do ln -s \"$(command -v $name)\" bin; done",
        installed("claude").display()
    );
    sandbox.sh("", &script);
    let root = sandbox.root().display();
    sandbox.set(
        "PATH",
        format!("{root}/bin:{root}/home/.local/bin:/usr/bin:/bin"),
    );
    sandbox
}

/// Without what differs between runs: dates, times, ids and versions.
fn masked(text: &str) -> String {
    let varying = r"\d{4}-\d\d-\d\d|\d\d:\d\d(:\d\d)?|\b[0-9a-f]{7,}(-[0-9a-f]{4})?\b|\d+\.\d+\.\d+| +[\d.]+ m?s\b";
    Regex::new(varying)
        .unwrap()
        .replace_all(text.trim(), "_")
        .into_owned()
}

fn is_shown_as(printed: &str, shown: &[&str]) -> bool {
    let pattern = regex::escape(&masked(&shown.join("\n"))).replace('…', "(?s:.*)");
    Regex::new(&format!("^{pattern}$"))
        .unwrap()
        .is_match(&masked(printed))
}

fn play(sandbox: &Sandbox, dir: &str, step: &Step) {
    let terminal = Terminal::open(sandbox, "guide", &format!("cd {dir} && {}", step.command));
    terminal.wait_for("accept edits");
    for line in &step.screen {
        match line.strip_prefix("❯ ") {
            Some(prompt) => terminal.submit(prompt),
            None => terminal.wait_for(line.trim_matches([' ', '⎿', '…'])),
        }
    }
}

#[test]
fn every_command_prints_what_the_guide_shows() {
    let model = model();
    let mut sandbox = newcomer(&model);
    let _registry = serve_registry(&mut sandbox);
    let home = sandbox.path("home").display().to_string();
    let (mut dir, mut differences) = (home.clone(), Vec::new());
    for step in steps() {
        if !step.screen.is_empty() {
            play(&sandbox, &dir, &step);
            continue;
        }
        let script = format!("exec 2>&1; cd {dir}\n{}\npwd >$TMP/dir", step.command);
        let printed = run(sandbox.command("bash").args(["-c", &script])).stdout;
        let printed = printed.replace(&home, HOME);
        dir = sandbox.read("dir").trim().to_owned();
        if !is_shown_as(&printed, &step.output) {
            differences.push(format!("$ {}\n{printed}", step.command));
        }
    }
    assert!(
        differences.is_empty(),
        "The guide should show:\n{}",
        differences.concat()
    );
    assert_eq!(
        model.turns().len(),
        8,
        "the agent was to be sent back twice"
    );
}
