//! Whether a tool call could have changed a file. In doubt, it could.

use std::sync::LazyLock;

use regex::Regex;

use super::ToolCall;

/// In lower case. Any other tool, a sub-agent's included, could write.
const READING_TOOLS: &[&str] = &[
    "read",
    "glob",
    "grep",
    "ls",
    "find",
    "lsp",
    "notebookread",
    "webfetch",
    "fetchurl",
    "websearch",
    "web_search",
    "toolsearch",
    "readtooloutput",
    "view",
    "view_image",
    "read_file",
    "list_dir",
    "grep_files",
    "update_plan",
    "todowrite",
    "taskcreate",
    "taskupdate",
    "taskget",
    "tasklist",
    "askuserquestion",
    "exitplanmode",
    "structuredoutput",
    "activate_skill",
    "ask_user",
    "ask_user_question",
    "complete_task",
    "exit_plan_mode",
    "fetch_copilot_cli_documentation",
    "google_web_search",
    "grep_search",
    "list",
    "list_directory",
    "question",
    "read_many_files",
    "report_intent",
    "rg",
    "structured_output",
    "task_complete",
    "todo_write",
    "tool_search",
    "update_topic",
    "web_fetch",
    "write_todos",
];
const READING_PROGRAMS: [&str; 19] = [
    "cat", "cd", "cut", "diff", "du", "echo", "grep", "head", "jq", "ls", "nl", "pwd", "sleep",
    "stat", "tail", "tr", "true", "wc", "which",
];
const READING_GIT: [&str; 8] = [
    "blame",
    "diff",
    "grep",
    "log",
    "ls-files",
    "rev-parse",
    "show",
    "status",
];

impl ToolCall {
    pub(crate) fn could_write(&self) -> bool {
        if let Some(command) = self.command() {
            return !only_reads(&command);
        }
        if self.name == "exec" {
            // Codex's scripts act through tools. Their shell commands follow as calls of their own.
            let is_seen_later = |used: &str| {
                used.starts_with(".exec_command(") || used.starts_with(".update_plan(")
            };
            return !self.input.split("tools").skip(1).all(is_seen_later);
        }
        !READING_TOOLS.contains(&self.name.to_ascii_lowercase().as_str())
    }
}

/// Whether a shell command is plainly made of programs that only read.
pub fn only_reads(command: &str) -> bool {
    static SILENCING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u:\b)2>(?:&1| ?/dev/null)($|[ \t\n|&;])").expect("the pattern is valid")
    });
    let command = SILENCING.replace_all(command, " $1");
    simple_commands(&command).is_some_and(|parts| {
        parts
            .into_iter()
            .all(|part| shlex::split(part).is_some_and(|words| is_reading(&words)))
    })
}

/// The parts between `|`, `&`, `;` and line breaks. `None` if anything is redirected or expanded,
/// or if a comment could hide a quote.
fn simple_commands(command: &str) -> Option<Vec<&str>> {
    let (mut parts, mut start, mut quote) = (Vec::new(), 0, None);
    let mut characters = command.char_indices();
    while let Some((at, character)) = characters.next() {
        match (quote, character) {
            (Some(open), _) if character == open => quote = None,
            (Some('\''), _) => {}
            (_, '\\') => {
                characters.next();
            }
            (_, '`' | '$') | (None, '>' | '<' | '(' | '#') => return None,
            (None, '\'' | '"') => quote = Some(character),
            (None, '|' | '&' | ';' | '\n') => {
                parts.push(&command[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    parts.push(&command[start..]);
    Some(parts)
}

pub(super) fn is_reading(words: &[String]) -> bool {
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    // The shell may expand braces to any option, and short options may be run together.
    let could_be = |word: &str, option: &str| match option.strip_prefix('-') {
        _ if word.starts_with(['-', '{']) && word.contains('{') => true,
        Some(letter) if letter.len() == 1 && !word.starts_with("--") => {
            word.starts_with('-') && word.contains(letter)
        }
        _ => word.starts_with(option),
    };
    let lacks = |options: &[&str]| {
        !words
            .iter()
            .any(|word| options.iter().any(|option| could_be(word, option)))
    };
    match words[..] {
        []
        | ["git", "branch"]
        | ["git", "branch", "-a" | "-r" | "-v" | "--show-current"]
        | ["git", "remote", "-v"] => true,
        ["git", "--no-pager", action, ..] | ["git", "-C", _, action, ..] | ["git", action, ..] => {
            READING_GIT.contains(&action) && lacks(&["--output", "--op", "-O"])
        }
        ["sed", "-n", lines, ref files @ ..] => {
            lines.strip_suffix('p').is_some_and(|range| {
                range
                    .bytes()
                    .all(|byte| byte.is_ascii_digit() || byte == b',')
            }) && files.iter().all(|file| !file.starts_with(['-', '{']))
        }
        ["rg", ..] => lacks(&["--pre", "--hostname-bin"]),
        ["find", ..] => lacks(&["-exec", "-ok", "-delete", "-fprint", "-fls"]),
        [program, ..] => READING_PROGRAMS.contains(&program),
    }
}

#[cfg(test)]
mod tests {
    use super::only_reads;

    #[test]
    fn plain_reading_commands_are_recognised() {
        for command in [
            "ls -la",
            "cd src && cat lib.rs | head -5",
            "git status; git log -3 2>&1",
            "sed -n 1,40p a",
            "rg 'a b' .",
            "ls 2>/dev/null 2>&1|cat src/{a,b}.rs; git show stash@{0} --oneline",
            r#"grep -rnE 'fn (a|b)$' src | grep "x\|y -> z""#,
            "git --no-pager log -3; git -C sub status; git branch --show-current",
        ] {
            assert!(only_reads(command), "{command}");
        }
    }

    #[test]
    fn anything_else_could_write() {
        let commands = [
            "echo x > a",
            "cat a | tee b",
            "ls; rm a",
            "ls\nrm a",
            "echo $(touch a)",
            "echo `touch a`",
            "cat <(touch a)",
            "sed -n 1p -i a",
            "sed -n 'w b' a",
            "git diff --output=a",
            "git commit",
            "git -c core.pager=x log",
            "find . -delete",
            "rg --pre ./x a",
            "A=1 ls",
            "./ls",
            "echo x2>&1file",
            "ls 2>/dev/null.log",
            "find . -{delete,print}",
            "sed -n 1p {-i,a}",
            "git grep -nOrm x",
            "git grep --op=rm x",
            "git branch -D topic",
            r#"echo "$(touch a)""#,
            r"echo \' > a \'",
            "ls # it's\nrm a # isn't",
            "echo 'a;b' & make",
        ];
        for command in commands {
            assert!(!only_reads(command), "{command}");
        }
    }
}
