//! CLAUDE.md, skills and `--append-system-prompt`.

use crate::{Job, assert_has, assert_lacks, exits};

#[test]
fn claude_md_is_read_with_its_imports_where_there_is_no_agents_md() {
    let job = Job::new([]);
    for (file, text) in [
        (
            "CLAUDE.md",
            "\u{feff}root rules\r\nSee @docs/1.md, ask @nobody about @gone.md. `@code.md`\r\n```\r\n@code.md\r\n```\r\n",
        ),
        (".claude/CLAUDE.md", "hidden rules"),
        ("code.md", "only named in code"),
        ("docs/1.md", "first hop @2.md @../CLAUDE.md"),
        ("docs/2.md", "@3.md"),
        ("docs/3.md", "@4.md"),
        ("docs/4.md", "fourth hop @5.md"),
        ("docs/5.md", "fifth hop"),
        ("src/AGENTS.md", "inner rules"),
        ("src/CLAUDE.md", "passed over"),
    ] {
        job.sandbox.write(format!("work/{file}"), text);
    }
    let ran = exits(
        0,
        job.command(&["go"])
            .current_dir(job.sandbox.path("work/src")),
    );
    let prompt = job.system_prompt();
    for words in [
        "CLAUDE.md\nroot rules\nSee",
        "hidden rules",
        "first hop",
        "fourth hop",
        "inner rules",
    ] {
        assert_eq!(prompt.matches(words).count(), 1, "{words}");
    }
    for words in ["only named in code", "fifth hop", "passed over"] {
        assert_lacks(&prompt, words);
    }
    assert_has(&ran.stderr, "5.md is not read: imports go 4 deep at most");
    assert_has(&ran.stderr, "gone.md is not read: there is no such file");
    assert_lacks(&ran.stderr, "nobody");
}

#[test]
fn nothing_outside_the_project_is_read_unless_a_flag_names_it() {
    let job = Job::new([]);
    let diary = job.sandbox.write("home/diary", "private words");
    job.sandbox.write("home/.claude/CLAUDE.md", "private words");
    job.sandbox.write(
        "home/.claude/skills/mine/SKILL.md",
        "---\ndescription: private words\n---\n",
    );
    let imports = format!(
        "@~/diary @../home/diary @{} @link @.git/config",
        diary.display()
    );
    job.sandbox.write("work/CLAUDE.md", imports);
    job.sandbox.sh(
        "work",
        "ln -s ~/diary link; mkdir -p .claude/skills .agents; ln -s ~/.claude/skills .agents/skills
        ln -s ~/.claude/skills/mine .claude/skills/mine",
    );
    let ran = job.exits(0, &["go"]);
    assert_eq!(
        ran.stderr.matches("outside the project").count(),
        7,
        "{}",
        ran.stderr
    );
    assert_lacks(&job.system_prompt(), "private words");
    assert_lacks(&job.system_prompt(), "[core]");
    job.exits(0, &["--skills", "../home/.claude/skills", "go"]);
    assert_has(&job.system_prompt(), "mine/SKILL.md): private words");
    assert_has(
        &job.exits(2, &["--skills", "none", "go"]).stderr,
        "skills in none",
    );
}

#[test]
fn skills_are_offered_by_name_description_and_path() {
    let job = Job::new([]);
    for (folder, header) in [
        (
            ".claude/skills/a",
            "name: deploy\r\n# a comment\r\ndescription: >\r\n  Ships it\r\n  safely.",
        ),
        (
            ".agents/skills/review",
            "description: \"Reviews: all of it\"",
        ),
        (".pi/skills/review", "description: A namesake"),
        (
            ".claude/skills/manual",
            "description: Only by hand\ndisable-model-invocation: true",
        ),
        (
            ".claude/skills/loose",
            "description: Use when: asked\nhint: [a] [b]",
        ),
        (".claude/skills/mute", "name: mute"),
    ] {
        let text = format!("\u{feff}---\r\n{header}\r\n---\r\nThe long body.");
        job.sandbox.write(format!("work/{folder}/SKILL.md"), text);
    }
    let ran = job.exits(0, &["go"]);
    let root = job.sandbox.path("work");
    assert_eq!(
        job.system_prompt()
            .lines()
            .filter(|line| line.contains("SKILL.md"))
            .collect::<Vec<_>>(),
        [
            format!(
                "- review ({}/.agents/skills/review/SKILL.md): Reviews: all of it",
                root.display()
            ),
            format!(
                "- deploy ({}/.claude/skills/a/SKILL.md): Ships it safely.",
                root.display()
            ),
            format!(
                "- loose ({}/.claude/skills/loose/SKILL.md): Use when: asked",
                root.display()
            ),
        ]
    );
    assert_lacks(&job.system_prompt(), "The long body");
    assert_has(
        &ran.stderr,
        "mute/SKILL.md is not read: it needs valid YAML with a `description`",
    );
}

#[test]
fn a_claude_md_that_cannot_be_used_is_named_and_the_run_goes_on() {
    let job = Job::new([]);
    job.sandbox.sh(
        "work",
        "head -c 300000 /dev/zero > CLAUDE.md; touch .claude",
    );
    let ran = job.exits(0, &["go"]);
    assert_has(&ran.stderr, "CLAUDE.md is not read: larger than");
    assert_eq!(ran.stderr.matches("is not read").count(), 1);
}

#[test]
fn appended_text_follows_the_projects() {
    let job = Job::new([]);
    job.sandbox.write("work/AGENTS.md", "their rules");
    job.exits(
        0,
        &[
            "--append-system-prompt",
            "- Be terse.",
            "--append-system-prompt",
            "Use tabs.",
            "go",
        ],
    );
    let prompt = job.system_prompt();
    assert_has(
        prompt.split_once("their rules").unwrap().1,
        "- Be terse.\n\nUse tabs.",
    );
}

#[test]
fn a_home_that_is_a_repository_is_not_the_project() {
    let job = Job::new([]);
    job.sandbox.write("home/.claude/CLAUDE.md", "private words");
    job.sandbox.write("home/diary", "private words");
    job.sandbox
        .write("home/unpacked/CLAUDE.md", "their rules @../diary");
    job.sandbox.sh("home", "git init -q");
    let mut command = job.command(&["--no-gate", "go"]);
    exits(0, command.current_dir(job.sandbox.path("home/unpacked")));
    assert_has(&job.system_prompt(), "their rules");
    assert_lacks(&job.system_prompt(), "private words");
}
