//! The patterns of plain words that ask for something, and those that rule a nudge out.

use std::sync::LazyLock;

use regex::{Regex, RegexSet};

use super::Nudge;

/// Compiles alternatives that match whole plain words, with a clause on each line.
/// `~` stands for any words of the same clause.
fn any_of(alternatives: &[&str]) -> Regex {
    let source = alternatives.join("|").replace(" ~ ", r"(?: \w+)* ");
    Regex::new(&format!(r"(?m-u)\b(?:{source})\b")).expect("the patterns in this file are valid")
}

macro_rules! patterns {
    ($($(#[$doc:meta])* $name:ident = $alternatives:expr;)*) => {
        $($(#[$doc])* pub static $name: LazyLock<Regex> = LazyLock::new(|| any_of(&$alternatives));)*
    };
}

/// Phrases whose words, taken one by one, would mislead the other patterns. Applied in order.
pub static IDIOMS: LazyLock<[(Regex, &str); 14]> = LazyLock::new(|| {
    let carry_on = any_of(&[
        "(do )?(not|no) (need to |have to |reason to )?(stop|wait|ask|check in)",
        "(without|stop) (stop|ask|wait)",
        "stop not",
        "(i )?not (tell|ask) (you )?(to )?stop",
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
        "with (the )?(\\w+ )?(commit )?message( ~ \\w+)?$",
        "(make|edit) (the )?commit message",
        "before (you )?(continue|finish)$",
        "add( all| it)?($| and)|^(git )?add commit",
        "(check|and) (why|what)",
        "the (step )?list",
        "(i|we) (will |can )?(check|review)( it| back| in)*$",
        "if (you )?not",
        "how it go",
        "where (you|we) (be|left)",
        "what(ever)? (you (be |have )?|we have |be )?(left|do|start|done|have|need)",
        "what we have",
        "(i|we) (want|need|tell|ask) you to",
    ]);
    // Where the work goes, and in how many pieces, says nothing new about the work.
    let destination = any_of(&[
        "(to|on|in|against|from|with) (the )?(new )?(unknown\\w* |step ){0,2}(branch|trunk)( unknown\\w*)?",
        "(make|open|check) (the )?(new )?(step )?branch( unknown\\w*)?",
        "(in|with) (the )?(number |one )?(commits?|changes)$",
    ]);
    [
        (carry_on, "continue"),
        (
            any_of(&[
                "why (be |have |did |do )?not (you|it)|why (be |have |did |do )?(you|it) not",
            ]),
            "you not",
        ),
        (any_of(&["wait (for|on|until)"]), "watch"),
        (
            any_of(&[
                "^unknown (have )?(left|review|want|ask)",
                "what the reviewer",
            ]),
            "reviewer left",
        ),
        (any_of(&["git add( the)?"]), "git"),
        (
            any_of(&["(ci|tests|lint|pr|link)(( \\w+)*) broken|broken (the )?(ci|tests|lint)"]),
            "${1}${2}${5} fail",
        ),
        (any_of(&["type issue"]), "lint issue"),
        (any_of(&["run (make|go) tests"]), "run tests"),
        (
            any_of(&["rebase( on trunk)? and ((fix|address) ~ conflict)"]),
            "${2}",
        ),
        (harmless, "it"),
        (destination, "there"),
        (
            any_of(&[
                "(commit|push) (the |it |all )*(unknown\\w* ){1,2}(changes|fix|work|step|update)",
            ]),
            "${1} it",
        ),
        (
            any_of(&["(step|pr|on) number( and number| number)*"]),
            "${1}",
        ),
        (
            any_of(&[
                "number( (new|more|open|left|fail|review|pr))* (changes|comments|tests|ci|step|conflict|fail|left|more)",
            ]),
            "${2} ${3}",
        ),
    ]
});

/// One search, which spares most clauses the many of [`IDIOMS`].
pub static ANY_IDIOM: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new(IDIOMS.iter().map(|(idiom, _)| idiom.as_str())).expect("each of them is valid")
});

patterns! {
    /// It asks about the work, and not for it.
    QUESTION = ["^(and )?(be|did|have|should|do (you|i|we)|can i) ~ \\w+"];

    /// A question that is a way of asking for the thing.
    REMINDING_QUESTION = [
        "^(and )?(did|have) (you|we) (not )?(commit|push|run|open|make)\\w*",
        "^(and )?be (it|all|the changes)( all)? (committed|pushed)",
        "^(and )?be (all )?(the )?(tests|ci) green",
        "^(and )?(do (i|we) have|be there) ~ (conflict|comments)",
    ];

    /// It forbids the thing, takes it over, chooses among offers, or gives other work.
    OBJECTION = [
        "stop|wait|why|how|what|message|forget|add|edit|give|list|press|code comments|number",
        "unknown|unknown_ing|broken|rebase|type|tell me (when|if) ~ fail",
        "(^|and |but |do |should |can |let |if )(it )?(not|no|without) (need |to |do |you |it )*\
         (commit|push|continue|fix|address|finish|go|open|keep|check|watch|run)",
        "(not|no) need (to |for )?(commit|push|run|open|the pr)|still not (commit|push)$",
        "(not|no) (have |be |get |new |more |merge |open |review )*(conflict|comments|fail)",
        "(commit|push)\n(no|not)$",
        // The article is left of a noun that says nothing elsewhere, as in "the network is red".
        "the (be|should be) (still )?(fail|green)|the fail (again|still)|make the green",
        "without (commit|push|fix)",
        "(commit|push|continue)( it| still)* not$",
        "(i|me) (will |can |be |go |to |have |should |need |want )*\
         (commit|push|fix|address|continue|finish|do|open|check|watch|take|review|run)",
        "before ~ (commit|push|continue|go)",
        "(should|make ~ (ci|tests)) fail",
        "(fix|finish|check) (the |it )(commit|push)",
        "the (commit|push) (be )?fail",
        "(fix|update|check) (the )?(pr )?comments? (in|on) (the )?code",
        "^if ~ (commit|push)",
        "(update|did we fix) ~ comments",
        "and review",
        "make (the )?tests( (it|to|for|check)|$)",
    ];

    /// It gives an order of its own, as with a verb that we do not know, or wants an explanation.
    ORDER = ["(^|and )((can|you|we|let|to|need) )*unknown\\w* (the|it|all|me|to)", "add|edit|make|update|why|how|what|should|i (want|can)"];

    /// What a report is about.
    REPORTED = ["comments|merge|conflict|fail"];

    /// It says plainly that the pull request needs work, so the rest of the message is about that.
    PLAIN_REPORT = [
        "merge (conflict|issue)|conflict (there|with)",
        "(new|more|got|there be|have) ~ (pr|review|reviewer) comments",
        "^(and |let |can you )*(check|address|review) (to |at )?(the |all )*(new )?(pr|review|reviewer)( review)? comments$",
        "^(and |but )?(the )?(ci|tests|lint) (be |still )*fail",
    ];

    /// As typed. What follows is done, whatever it names.
    PRAISE = ["^(thanks|thank you) for", "^(nice|great|good) (work|job|progress)"];

    /// How a remark in the words as they were typed tells what has happened.
    REMARK = [
        "^(sorry|oops|my bad|im|i am|i was|ill be|i have to|i had to|i gotta|never ?mind)",
        "^(ok |okay |and |so )?(i|we|ive|weve) (have |had |just |already )*(\\w+ed|made|did|had|ran|found|got|set|put)",
        "^(\\w+ ){1,4}((is|are|was|were|has been|have been) (back|reset|up|fine|good|done|ok|better|\\w+ed)|works|worked|passes|passed|died|crashed|(looks?|seems?) (good|great|fine|right))",
    ];

    /// What makes a remark a wish or a complaint.
    WISH = [
        "should|want|need|use|instead|rather|but|not|dont|doesnt|isnt|meant|add|make|change|and|so|please",
        "thinking|getting|seeing|wrong|wondering|still|broken|lets|error|bug",
    ];

    /// What is left of a message that only agrees.
    ASSENT = ["^(((let|we|can|you|and) )*(go|do)( ahead| for| it| all| and| do)*|it)$"];

    /// As typed.
    YES = ["^(y|yes|yeah|yep|yup|sure|ok|okay|please|go|do|lets)"];

    /// What is left of "hello?" or "are you still there?".
    PRODDING = ["\\A((i|you|be|got|the|it|still|there|issue|fail)\\s*)+\\z"];

    /// The words of an agent's offer, as typed.
    OFFER = ["want me to|shall i|should i|like me to|ready (to|for)|ok to"];

    ABOUT_PUSH = ["push|pushed|remote|ship|land|(update|to|on|in) the pr"];

    ABOUT_NEW_PULL_REQUEST = ["(open|make|put|send|get|and|push) (up )?(the )?(new )?pr|^(the )?pr"];

    /// It points at something that was said elsewhere.
    MENDING = ["fix|address|check|update|do (it|all|the)"];
}

/// The first that matches gives the kind.
pub static REQUESTS: LazyLock<[(Nudge, Regex); 6]> = LazyLock::new(|| {
    let conflicts = any_of(&[
        "merge (conflict|issue)",
        "(fix|address|have|there|got|still|more|new) ~ conflict|conflict fix",
        "^conflict$|conflict (there|with|on|in the pr|again)",
    ]);
    let review = any_of(&[
        "(address|fix|check|through|take care|finish|do) ~ comments",
        "(address|fix) ~ (review|reviewer)|new (code )?review",
        "(new|open|more|left|there|have|still|got) ~ comments",
        "comments ~ (pr|open|left|address|fix|in)",
        "(review|reviewer|pr) ~ comments",
        "comments ~ (review|reviewer)",
        "(reviewer|review) ~ (want|ask|need) ~ changes",
        "changes (be )?ask|ask changes",
        "review (be )?(back|in)",
        "(check|new) ~ reviewer|remote pr review|^reviewer review$",
        "reviewer ~ issue",
    ]);
    let ci = any_of(&[
        "(fix|address|fail) ~ (ci|tests|lint)",
        "(ci|tests|lint) ~ (fail|fix)|(ci|lint) issue",
        "get ~ (ci|tests|lint) ~ fixed",
        "(ci|tests|lint)\n(and )?fix it",
        "(make|get|until|not|need) ~ green",
        "(check|watch) ~ ci",
        "(still|be) fail$|fail (again|still)|link fail",
        "(fix|address) ~ fail",
    ]);
    let commit = any_of(&[
        "(^|(and|to|you|can we|let|go|ahead|it|all|git|not|do|make|can|should|commit|done|but|there) )\
         (commit|push)",
        "(not|get|make|need|nothing|be|have) ~ (committed|pushed)",
        "uncommitted",
        "(not|nothing) ~ on (the )?remote",
        "save ~ to git",
        "not ~ the pr",
        "(open|make|put|send|get|update) (up )?(the )?(new )?pr",
        "^(the )?pr( make)?$",
        "(make|do) (the )?commits?",
        "ship|land it",
    ]);
    let tests = any_of(&[
        "run (all |the )*(tests|lint)",
        "be (all )?(the )?tests green",
    ]);
    let carry_on = any_of(&[
        "continue|finish",
        "keep (it )?(go|work|at|on|up|try|move|at it)",
        "(carry|go|move|get) (on|ahead|move|go)",
        "go for it",
        "^(and |let )?(go|next|more|again|ahead)( go| one| step| it)*$",
        "(do|take|address|start|to|through) (on |with )?(the |all )*(rest|next|left)",
        "(start|do) (on |with )?step",
        "do (it|all)( it| all)?$|^do$",
        "(not|nothing) (be |all |still )*done",
        "(get|until|be all) ~ done",
        "(still|there) ~ (left|to do|to go|open)",
        "(pick|wrap) (it |back |all )*up",
        "back to (work|it)",
        "try (it )?again",
        "check it through",
    ]);
    [
        (Nudge::ResolveConflicts, conflicts),
        (Nudge::AddressReview, review),
        (Nudge::FixCi, ci),
        (Nudge::CommitAndPush, commit),
        (Nudge::RunTests, tests),
        (Nudge::KeepGoing, carry_on),
    ]
});
