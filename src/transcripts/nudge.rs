//! Telling a nudge from a message that says something new.
//!
//! A new task names things, and a nudge does not. So, asides apart, a nudge may hold only the words
//! of `nudge-words.txt`, which also reduces them to a few plain English ones. What is left must
//! ask for one of four things, and must not forbid it, ask about it or take it over.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

/// Nobody needs more than this to say "carry on".
const MAX_BYTES: usize = 400;

/// What a nudge asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Nudge {
    /// Carry on, or finish.
    KeepGoing,
    /// Commit, push, or open the pull request.
    CommitAndPush,
    /// Make the checks pass.
    FixCi,
    /// Answer the reviewers.
    AddressReview,
}

impl Nudge {
    /// Every kind, in the order in which work meets them.
    pub const ALL: &[Self] = &[
        Self::KeepGoing,
        Self::CommitAndPush,
        Self::FixCi,
        Self::AddressReview,
    ];

    /// The kind of nudge that `message` is, if it only tells an agent to carry on or finish.
    /// One that asks for several things has the last of their kinds in [`Nudge::ALL`].
    ///
    /// A session's first message is its task whatever it says, so leave that one out.
    ///
    /// ```
    /// use maestro::transcripts::Nudge;
    ///
    /// assert_eq!(Nudge::of("ok, commit and push please"), Some(Nudge::CommitAndPush));
    /// assert_eq!(Nudge::of("add push notifications"), None);
    /// ```
    #[must_use]
    pub fn of(message: &str) -> Option<Self> {
        if message.len() > MAX_BYTES {
            return None;
        }
        let mut clauses = plain_words(message);
        for (idiom, meaning) in &*IDIOMS {
            clauses = idiom.replace_all(&clauses, *meaning).into_owned();
        }
        if OBJECTION.is_match(&clauses) {
            return None;
        }
        let asked = REQUESTS.iter().find(|(_, asks)| asks.is_match(&clauses));
        asked.map(|(kind, _)| *kind)
    }

    /// The kind in words, such as `keep going`.
    #[must_use]
    pub fn label(self) -> &'static str {
        match self {
            Self::KeepGoing => "keep going",
            Self::CommitAndPush => "commit and push",
            Self::FixCi => "fix CI",
            Self::AddressReview => "address review",
        }
    }
}

/// Compiles alternatives that match whole plain words, with a clause on each line.
/// `~` stands for any words of the same clause.
fn any_of(alternatives: &[&str]) -> Regex {
    let source = alternatives.join("|").replace(" ~ ", r"(?: \w+)* ");
    Regex::new(&format!(r"(?m-u)\b(?:{source})\b")).expect("the patterns in this file are valid")
}

/// Phrases whose words, taken one by one, would mislead the rules below. Applied in order.
static IDIOMS: LazyLock<[(Regex, &str); 7]> = LazyLock::new(|| {
    let carry_on = any_of(&[
        "(do )?(not|no) (need to |have to |reason to )?(stop|wait|ask|check in)",
        "(without|stop) (stop|ask|wait)",
        "stop not",
        "not (tell|ask) (you )?(to )?stop",
        "keep (on )?unknown_ing",
        "press (on|ahead)",
        "not give up",
        "(^|and )the rest$",
        "why ~ (stop|wait|ask)",
        "what (be )?you (be )?wait for",
        "who ~ stop",
        "you (have |be |keep )?stop",
        "keep push",
        "push (on|ahead|through)( with ~ \\w+)?$",
    ]);
    let harmless = any_of(&[
        "not (forget|worry)( to)?",
        "(when|once|after|if) (you |it |all )?(be |have )?(done|ready|finish)",
        "with (the )?message",
        "add( all| it)?($| and)|^(git )?add commit",
        "(check|and) (why|what)",
        "the (step )?list",
        "i (will |can )?(check|review)( it| back| in)*$",
        "if not",
        "how it go",
        "where you (be|left)",
        "what(ever)? (you (be |have )?|be )?(left|do|start|done|have|need)",
        "i (want|need|tell|ask) you to",
    ]);
    let question = any_of(&["^(and )?(be|did|have|should|do (you|i)|can i) ~ \\w+"]);
    [
        (carry_on, "continue"),
        (any_of(&["why (be |have |did |do )?not( you)?"]), "you not"),
        (any_of(&["wait (for|on|until)"]), "watch"),
        (
            any_of(&[
                "^unknown (have )?(left|review|want|ask)",
                "what the reviewer",
            ]),
            "reviewer left",
        ),
        (any_of(&["git add( the)?"]), ""),
        (harmless, "it"),
        (question, "it"),
    ]
});

static OBJECTION: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        "stop|wait|why|how|what|message|forget|add|give|list|press|code comments",
        "unknown|unknown_ing|tell me (when|if) ~ fail",
        "(^|and |but |do |should |can )(it )?(not|no|without) (need |to |do |you |it )*\
         (commit|push|continue|fix|address|finish|go|open|keep|check|watch)",
        "without (commit|push|fix)",
        "(commit|push|continue)( it| still)* not$",
        "(i|me) (will |can |be |go |to |have |should |need |want )*\
         (commit|push|fix|address|continue|finish|do|open|check|watch|take|review)",
        "before ~ (commit|push|continue|go)",
        "(should|make ~ (ci|tests)) fail",
        "(fix|finish|check) (the |it )(commit|push)",
        "the (commit|push) (be )?fail",
    ])
});

static REQUESTS: LazyLock<[(Nudge, Regex); 4]> = LazyLock::new(|| {
    let review = any_of(&[
        "(address|fix|check|through|take care|finish|do) ~ comments",
        "(address|fix) ~ (review|reviewer)|new review",
        "(new|open|more|left|there|have|still|got) ~ comments",
        "comments ~ (pr|open|left|address|fix|in)",
        "(review|reviewer|pr) ~ comments",
        "comments ~ (review|reviewer)",
        "(reviewer|review) ~ (want|ask|need) ~ changes",
        "changes (be )?ask|ask changes",
        "review (be )?(back|in)",
    ]);
    let ci = any_of(&[
        "(fix|address|fail) ~ (ci|tests)",
        "(ci|tests) ~ (fail|fix)",
        "get ~ (ci|tests) ~ fixed",
        "(ci|tests)\n(and )?fix it",
        "(make|get|until|not|need) ~ green",
        "(check|watch) ~ ci",
        "(still|be) fail|fail (again|still)",
        "(fix|address) ~ fail",
    ]);
    let commit = any_of(&[
        "(^|(and|to|you|go|ahead|it|all|git|not|do|make|can|should|commit|done|but) )\
         (commit|push)",
        "(not|get|make|need|nothing) ~ (committed|pushed)",
        "uncommitted",
        "(not|nothing) ~ on (the )?remote",
        "save ~ to git",
        "not ~ the pr",
        "(open|make|put|send|get|update) (up )?(the )?pr",
        "ship|land it",
    ]);
    let carry_on = any_of(&[
        "continue|finish",
        "keep (it )?(go|work|at|on|up|try|move|at it)",
        "(carry|go|move|get) (on|ahead|move|go)",
        "go for it",
        "^(and |let )?(go|next|more|again|ahead)( go| one| step| it)*$",
        "(do|take|address|start|to|through) (on |with )?(the |all )*(rest|next|left)",
        "do (it|all)|^do$",
        "(not|nothing) (be |all |still )*done",
        "(get|until|be all) ~ done",
        "(still|there) ~ (left|to do|to go|open)",
        "(pick|wrap) (it |back |all )*up",
        "back to (work|it)",
        "try (it )?again",
        "check it through",
    ]);
    [
        (Nudge::AddressReview, review),
        (Nudge::FixCi, ci),
        (Nudge::CommitAndPush, commit),
        (Nudge::KeepGoing, carry_on),
    ]
});

/// Each known word, and the plain words that it stands for.
static WORDS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let lines = include_str!("nudge-words.txt").lines();
    lines
        .filter(|line| !line.starts_with('#'))
        .filter_map(|line| line.split_once(':'))
        .flat_map(|(plain, words)| {
            let meaning = move |word| if plain == "=" { word } else { plain };
            words
                .split_whitespace()
                .map(move |word| (word, meaning(word)))
        })
        .collect()
});

/// The words that are known when mistyped. None is one slip away from a common word.
const OFTEN_MISTYPED: [&str; 19] = [
    "address",
    "ahead",
    "and",
    "changes",
    "comments",
    "commit",
    "continue",
    "everything",
    "failing",
    "failures",
    "feedback",
    "finish",
    "going",
    "keep",
    "please",
    "proceed",
    "push",
    "review",
    "the",
];

/// The message in plain words with a clause on each line.
fn plain_words(message: &str) -> String {
    let is_link = |word: &&str| word.contains("/pull/") || word.contains("/actions/runs/");
    let message = message.to_lowercase().replace(['\'', '’'], "");
    let mut clauses = Vec::new();
    for line in message.lines() {
        let words: Vec<&str> = line.split(' ').filter(|word| !is_link(word)).collect();
        let line = words.join(" ").replace(" - ", ",");
        for clause in line.split(|c| ".,;:!?—–…()。，！？、".contains(c)) {
            let mut plain = Vec::new();
            for word in clause.split(|c: char| !c.is_alphanumeric()) {
                if translate(word, &mut plain).is_none() {
                    plain.push(unknown(word));
                }
            }
            plain.retain(|word| !word.is_empty());
            let plain = plain.join(" ");
            if !(plain.contains("unknown") && is_aside(clause.trim())) {
                clauses.push(plain);
            }
        }
    }
    clauses.join("\n")
}

/// What stands for a word that is not in the list. An adverb names nothing.
fn unknown(word: &str) -> &'static str {
    if word.len() > 6 && word.ends_with("ly") {
        ""
    } else if word.ends_with("ing") || word.ends_with("in") {
        "unknown_ing"
    } else {
        "unknown"
    }
}

/// Whether a clause is about the person's day or is praise, and so may hold any word.
fn is_aside(clause: &str) -> bool {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[
            "^(sorry|oops|my bad|im|i am|i was|ill be|i have to|i gotta|my \\w+ (died|crashed))",
            "^(thanks|thank you) for",
            "^(nice|great|good) (work|job|progress)",
        ])
    });
    static WISH: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[
            "should|want|need|use|instead|rather|but|not|meant|add|make|change|you|and|so",
            "thinking|getting|seeing|wrong|wondering|still",
        ])
    });
    OPENING.is_match(clause) && !WISH.is_match(clause)
}

fn translate(mut word: &str, plain: &mut Vec<&'static str>) -> Option<()> {
    while !word.chars().all(|c| c.is_ascii_digit()) {
        // Chinese, Japanese and Korean run words together: take the longest that is known.
        let unspaced = word.chars().any(|c| c >= '\u{3040}');
        let shortest = if unspaced { 1 } else { word.len() };
        let known = |end| Some((end, *WORDS.get(word.get(..end)?)?));
        let (end, meaning) = (shortest..=word.len())
            .rev()
            .find_map(known)
            .or_else(|| Some((word.len(), *WORDS.get(intended(word)?)?)))?;
        plain.push(meaning);
        word = &word[end..];
    }
    Some(())
}

/// The word that was meant by one with two letters swapped, a letter held down, or, if the word is
/// long, any one slip after its first letter.
fn intended(typed: &str) -> Option<&'static str> {
    let letters = |word: &str| {
        let mut letters: Vec<char> = word.chars().collect();
        letters.sort_unstable();
        letters.dedup();
        letters
    };
    OFTEN_MISTYPED.into_iter().find(|word| {
        typed.starts_with(&word[..1])
            && strsim::osa_distance(typed, word) == 1
            && (word.len() > 5 || letters(typed) == letters(word))
    })
}
