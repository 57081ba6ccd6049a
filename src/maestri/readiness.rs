//! Whether a terminal's screen shows Pi waiting for a prompt.
//!
//! An idle Pi ends its screen with an empty composer between two rules, its directory, a footer,
//! and at most one status line. It leaves all that on screen when it exits, so whatever follows the
//! footer is suspected of being a shell's prompt.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use super::pattern;
use crate::untrusted::clean;

const LEVEL: &str = "• (?:off|minimal|low|medium|high|xhigh|max|thinking off)$";

/// The share of the context in use, which the footer shows for any model.
static CONTEXT_USAGE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:^| )(?:[0-9]+\.[0-9]%|\?)/[0-9.]+[kM]?(?: |$)"));
static OLD_FOOTER: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"(?i)[^ ] {LEVEL}")));
/// With no composer to go by, only the models that were shown without one are trusted.
static BARE_FOOTER: LazyLock<Regex> = LazyLock::new(|| {
    let model = r"gpt-5\.6(?:-| +)(?:luna|terra|sol)|gpt-6(?:-| +)astra|claude-opus-5";
    pattern(&format!("(?i)(?:^|[ /])(?:{model}) {LEVEL}"))
});
static PROMPT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) [$\#>] (?: \x20 | $ )
        | (?: ^ | [^0-9.\x20] [0-9.]* | \x20 ) % (?: \x20 | $ )
        | [❯❱➜➤»›⟩▶λ\p{Co}] | → $
        | [^\x20] @ [^\x20] | (?: ^ | [\x20:\[(] ) ~ (?: [/\x20\])] | $ ) | ^ /",
    )
});
/// What Pi itself prints while it works. Sentences of a reply do not have these shapes.
static PROGRESS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix) ^ \x20* (?: [\u{2800}-\u{28ff}]
            | working (?: \.\.\. | … )? (?: \x20 \( .* \) )? $
            | (?: retrying | running | summarizing\x20branch | (?:auto-)?compacting (?:\x20context)? )
              (?: \.\.\. | … | \x20\([0-9] ) )
        | \( [^()]* (?: esc | escape | ctrl.c ) \x20to\x20 (?: interrupt | cancel ) \) $",
    )
});
static PROGRESS_WORDS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)(?:esc|escape|ctrl.c) to (?:interrupt|cancel)|press esc|running tool|^ *retrying")
});

/// What a terminal's screen says about typing a prompt into it. Only [`Ready`](Self::Ready) allows
/// that; the other values give the likeliest reason not to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Readiness {
    /// Pi is idle and its composer is empty.
    Ready,
    /// The agent is working, retrying or compacting, or runs a command.
    Busy,
    /// The composer holds text that has not been sent.
    Draft,
    /// The last line looks like a shell's prompt.
    Shell,
    /// The screen holds no text.
    Blank,
    /// There are signs both of Pi and of something else.
    Ambiguous,
    /// A menu, a dialog, or a program other than Pi.
    Unsupported,
}

impl Readiness {
    /// Judges a rendered screen, such as `maestri check` or `tmux capture-pane -p` prints.
    #[must_use]
    pub fn of(screen: &str) -> Self {
        let screen = clean(screen);
        let lines: Vec<_> = screen.trim_end().lines().map(str::trim_end).collect();
        let Some(last) = lines.last() else {
            return Self::Blank;
        };
        let layout = Layout::find(&lines);
        let ends_with_footer = layout
            .as_ref()
            .map_or_else(|| is_footer(last), |layout| !layout.has_status);
        match layout {
            _ if !ends_with_footer && PROMPT.is_match(last) => Self::Shell,
            Some(layout) if CONTEXT_USAGE.is_match(layout.footer) => layout.readiness(),
            layout => readiness_of_old_layout(&lines, layout),
        }
    }
}

impl fmt::Display for Readiness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ready => "ready",
            Self::Busy => "busy",
            Self::Draft => "draft",
            Self::Shell => "shell",
            Self::Blank => "blank",
            Self::Ambiguous => "ambiguous",
            Self::Unsupported => "unsupported",
        })
    }
}

/// The bottom of Pi's screen.
struct Layout<'a> {
    above: &'a [&'a str],
    top_rule: &'a str,
    composer: &'a [&'a str],
    bottom_rule: &'a str,
    footer: &'a str,
    has_status: bool,
}

impl<'a> Layout<'a> {
    fn find(lines: &'a [&'a str]) -> Option<Self> {
        Self::at_end(lines, false).or_else(|| Self::at_end(lines.split_last()?.1, true))
    }

    fn at_end(lines: &'a [&'a str], has_status: bool) -> Option<Self> {
        let [rest @ .., bottom_rule, directory, footer] = lines else {
            return None;
        };
        let top = rest.iter().rposition(|line| line.starts_with("──"))?;
        let is_directory = directory.trim_start().starts_with(['~', '/']);
        if !(is_rule(bottom_rule) && is_directory && is_footer(footer)) {
            return None;
        }
        Some(Self {
            above: &rest[..top],
            top_rule: rest[top],
            composer: &rest[top + 1..],
            bottom_rule,
            footer,
            has_status,
        })
    }

    fn readiness(&self) -> Readiness {
        let mut nearby = self.above.iter().rev().take(5);
        if !is_rule(self.top_rule) || nearby.any(|line| PROGRESS.is_match(line)) {
            Readiness::Busy
        } else if self.top_rule != self.bottom_rule || self.composer.is_empty() {
            Readiness::Unsupported
        } else if self.is_empty() {
            Readiness::Ready
        } else {
            Readiness::Draft
        }
    }

    /// Older layouts pad the composer. In today's, a second row means that a newline was typed.
    fn is_empty(&self) -> bool {
        self.composer.iter().all(|line| line.is_empty())
            && (self.composer.len() == 1 || !CONTEXT_USAGE.is_match(self.footer))
    }
}

/// Older layouts show their progress among the conversation, and some have no composer.
fn readiness_of_old_layout(lines: &[&str], layout: Option<Layout>) -> Readiness {
    let filled = lines.iter().rev().filter(|line| !line.is_empty());
    let is_progress = |line: &&str| PROGRESS.is_match(line) || PROGRESS_WORDS.is_match(line);
    let footers = lines.iter().filter(|line| is_footer(line)).count();
    match (layout, lines) {
        _ if footers > 1 => Readiness::Ambiguous,
        (None, _) if lines.iter().any(|line| is_rule(line)) => Readiness::Unsupported,
        _ if filled.take(12).any(is_progress) => Readiness::Busy,
        (Some(layout), _) => layout.readiness(),
        (None, [.., last]) if BARE_FOOTER.is_match(last) => {
            if last.contains("$ ") || lines.iter().any(|line| ends_like_prompt(line)) {
                Readiness::Ambiguous
            } else {
                Readiness::Ready
            }
        }
        (None, _) => Readiness::Unsupported,
    }
}

fn is_rule(line: &str) -> bool {
    line.starts_with("───") && line.chars().all(|c| c == '─')
}

fn is_footer(line: &str) -> bool {
    CONTEXT_USAGE.is_match(line) || OLD_FOOTER.is_match(line)
}

fn ends_like_prompt(line: &str) -> bool {
    line.ends_with(['#', '$', '%', '>', '❯', '➜']) && !line.contains("<<<MAESTRI_REPLY_")
}
