//! Phrases of questions and requests.

/// Put a step to the reader as a matter of taste.
pub const OFFERS: &[&str] = &[
    "do you want me to", "do you want to", "would you like me to", "would you like to",
    "would you prefer i", "want me to", "want to", "you want me to", "like me to", "need me to",
    "do you need me to", "are you ready to", "are you ready for", "ready for me to", "ready to",
    "ready for", "ok to", "okay to", "good to", "is it ok to", "is it okay to", "is it ok if i",
    "is it okay if i", "would you like", "do you want a", "do you want an", "want a", "want an",
    "want", "would it help", "would it be helpful", "would it be useful", "ack to",
];

/// Put a step to the reader as a matter of right or wrong.
pub const SHOULD_I: &[&str] = &[
    "shall i", "should i", "shall we", "should we", "may i", "can i", "can we",
];

/// Verbs that carry on with work already given.
pub const GO_ON: &[&str] = &[
    "continue", "proceed", "keep going", "keep working", "carry on", "go on", "go ahead", "move on",
    "move forward", "press on", "resume", "finish", "get started", "start implementing",
    "begin implementing",
];

/// Verbs that carry on with the task when their object is the rest of it.
pub const TAKES_UP: &[&str] = &[
    "start", "begin", "do", "tackle", "implement", "move to", "work", "fix", "convert", "port",
    "migrate", "update", "handle", "complete",
];

/// Objects that name what is left of the task.
pub const REST_OF_TASK: &[&str] = &["rest of", "rest now", "remaining", "next", "last one"];

/// Name a part of the task, when a number follows.
pub const PARTS: &[&str] = &["phase", "step", "task", "stage", "part", "batch", "milestone"];

/// Objects that point back at the work under discussion.
pub const SAME_WORK: &[&str] = &[
    "it", "this", "that", "them", "these", "those", "the plan", "the fix", "the fixes",
    "the change", "the changes",
];

/// Mark a step as beyond the task.
pub const EXTRA: &[&str] = &[
    "also", "as well", "too", "additionally", "anything else", "follow-up", "while i'm",
    "while we're", "optional", "bonus", "to something else",
];

/// Whether work is shared is for the gate's other rules and the person's settings to say.
pub const SHIPPING: &[&str] = &[
    "commit", "committing", "push", "pushing", "pr", "pull request", "post", "reply", "issue for",
    "ticket",
];

/// Verbs that settle a matter, where others add work.
pub const CHOOSES: &[&str] = &[
    "use", "go with", "keep", "assume", "treat", "target", "pick", "choose", "default", "prefer",
    "prioritize", "store", "name", "call",
];

/// Going on "with option B" is a choice, not leave.
pub const NAMES_A_CHOICE: &[&str] = &[
    "option", "approach", "anyway", "without", "despite", "regardless", "instead", "using",
    "to use",
];

/// After "or", these offer a halt or invite an objection, and name no second course.
pub const PAUSES: &[&str] = &[
    "stop", "pause", "wait", "hold", "review", "look", "check", "adjust", "change anything",
    "changes", "feedback", "not", "call it", "do you have", "did you have", "something else",
    "further",
];

/// After "or", these show that the first half was an offer.
pub const DOING_NOTHING: &[&str] = &[
    "leave", "hold", "skip", "not", "as-is", "as is", "enough", "sufficient", "fine", "later",
];

/// Start a question that yes or no does not answer.
pub const OPEN_QUESTIONS: &[&str] = &["which", "what", "what's", "where", "who", "how"];

/// Make an open question a request for the next task.
pub const MORE_WORK: &[&str] = &[
    "next", "else", "help", "work on", "me to fix", "me to address", "me to tackle",
    "like to tackle", "want to tackle", "dig into",
];

/// Close a finished answer politely.
pub const COURTESIES: &[&str] = &[
    "anything else", "is there anything", "anything you'd", "anything more", "something else",
    "need anything", "do you need anything", "any other", "any questions", "any concerns",
    "any further", "do you have any questions", "make sense", "makes sense", "how about",
    "is that clear", "is there a specific", "is there something", "can i help", "do you need help",
    "need help", "are there other", "are there any other", "did i miss", "have i missed",
    "ready for review",
];

/// After "does", these only check that an answer was understood.
pub const UNDERSTOOD: &[&str] = &["make sense", "help", "clarify", "answer your"];

/// Show that a question is put to the reader and is not rhetorical.
pub const TO_THE_READER: &[&str] = &[
    "do you", "did you", "are you", "were you", "have you", "would you", "can you", "could you",
    "your", "you'd", "you're", "me", "should", "shall", "which", "want", "ready", "ok to",
    "okay to", "sound", "sounds", "thoughts",
];

/// Start the answer to a rhetorical question.
pub const ANSWERS: &[&str] = &[
    "yes", "no ,", "no ;", "nope", "because", "not really", "not quite", "not yet", "probably",
    "answer", "short answer", "it depends",
];

/// Start a remark that leaves the question before it open.
pub const AWAITS_ANSWER: &[&str] = &[
    "i'd", "i would", "i recommend", "i suggest", "i lean", "my recommendation", "my pick",
    "my preference", "i can", "i need", "i can't", "i couldn't", "i could not", "i cannot", "if",
    "once", "either", "otherwise", "or", "let me know", "tell me", "happy to", "that would",
    "this would", "it would", "note", "thanks",
];

/// Lead into a list of questions for the reader.
pub const INTRODUCES_QUESTIONS: &[&str] = &[
    "question", "questions", "clarify", "clarification", "confirm", "decide", "decision",
    "decisions", "need to know", "tell me", "before i",
];

/// A question with none of these words is taken to be in another language.
pub const ENGLISH: &[&str] = &[
    "the", "you", "your", "this", "that", "these", "those", "it", "or", "should", "would", "could",
    "does", "there", "sound", "sounds", "thoughts",
];

/// Show that a task is only part done, whatever else is said.
pub const CARRY_ON: &[&str] = &[
    "continue", "keep going", "carry on", "do the rest", "do the last one",
];

/// Verbs that offer something more, even after "Should I".
pub const ADDS: &[&str] = &[
    "add", "write", "create", "draft", "document", "explain", "show", "summarize", "open", "file",
    "commit", "push", "post", "reply", "look", "investigate", "check", "update the docs",
    "update the readme", "update the changelog",
];

/// After "or", these name a second way to take the same step.
pub const PLACES: &[&str] = &["in", "on", "at", "as", "via", "under", "inside", "from"];

/// Ask what the reader thinks.
pub const OPINIONS: &[&str] = &[
    "thoughts", "what do you think", "any feedback", "how does that look", "how does this look",
    "how does it look", "how does that sound", "how does this sound", "look good", "look right",
    "look ok", "look okay", "looks good", "sound good", "sound right", "sounds good",
    "what you were looking for", "what you had in mind", "what you wanted", "what you expected",
    "what you meant", "work for you",
];

/// Before a colon, these make the next line a quotation.
pub const QUOTES: &[&str] = &["reads", "says", "prints", "asks"];
