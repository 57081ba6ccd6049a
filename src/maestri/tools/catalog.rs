//! What each tool is called, what it takes, and what it runs.

use super::call::Call;
use super::call::Slot::{Flag, Optional, Or, Required, Word};
use super::params::{Args, Kind, MAX_BYTES, Param};
use super::portal;
use crate::maestri::cli::{ASK_TIMEOUT, Expect};
use crate::untrusted::Keep;

pub struct Spec {
    pub name: &'static str,
    pub description: &'static str,
    pub required: &'static [Param],
    pub optional: &'static [Param],
    pub read_only: bool,
    pub handler: Handler,
}

#[derive(Clone, Copy)]
pub enum Handler {
    Cli(fn(&Args) -> Result<Call, String>),
    AskAsync,
    AskRequest,
}

const NAME: Kind = Kind::Name(MAX_BYTES);
const TEXT: Kind = Kind::Text { may_be_empty: true };
const COUNT: Kind = Kind::Integer(1, u32::MAX as u64);

const AGENT: Param = Param("agent", Kind::Agent, "The agent's exact name");
const PROMPT: Param = Param("prompt", Kind::Prompt, "Sent exactly as written");
const ROLE: Param = Param("name", NAME, "The role's name");
const NOTE: Param = Param("name", NAME, "The note's name");
const STACK: Param = Param("stack", NAME, "The name of a stack (a fichário)");

pub static CATALOG: [Spec; 14] = [
    Spec {
        name: "maestri_list",
        description: "List the agents, notes and portals connected to this Maestri terminal. \
            Call it first: the other tools need exact names.",
        required: &[],
        optional: &[],
        read_only: true,
        handler: Handler::Cli(|args| Call::read("list", &[Word("list")], args, Expect::Status)),
    },
    Spec {
        name: "maestri_check",
        description: "Read a connected agent's screen, without sending it anything.",
        required: &[AGENT],
        optional: &[],
        read_only: true,
        handler: Handler::Cli(check),
    },
    Spec {
        name: "maestri_ask",
        description: "Type a prompt into a connected agent's terminal, wait up to 10 minutes for \
            it to go idle, and return its screen. The terminal is not checked first: look with \
            maestri_check. After a failure, check again and never resend.",
        required: &[AGENT, PROMPT],
        optional: &[],
        read_only: false,
        handler: Handler::Cli(|args| {
            let slots = [Word("ask"), Required("agent"), Required("prompt")];
            Ok(Call {
                timeout: ASK_TIMEOUT,
                ..Call::change("ask", &slots, args, Expect::Screen)?
            })
        }),
    },
    Spec {
        name: "maestri_ask_async",
        description: "Send a prompt once to an idle Pi agent, and return a request id at once. \
            Keep working, then read the reply with maestri_ask_request; in Pi, a notice says when. \
            An agent takes one request at a time, for up to 10 minutes. Never resend.",
        required: &[
            AGENT,
            PROMPT,
            Param(
                "client_request_id",
                Kind::Key,
                "A key of your choice, new for each prompt. A call that repeats it returns the \
                first request and sends nothing",
            ),
        ],
        optional: &[],
        read_only: false,
        handler: Handler::AskAsync,
    },
    Spec {
        name: "maestri_ask_request",
        description: "Follow an async ask. `status` gives its state. `result` also gives the \
            reply once the phase is terminal. `cancel` stops waiting; the other agent works on.",
        required: &[
            Param(
                "action",
                Kind::Choice(|| vec!["status", "result", "cancel"]),
                "What to do",
            ),
            Param("request_id", Kind::RequestId, "From maestri_ask_async"),
        ],
        optional: &[],
        read_only: false,
        handler: Handler::AskRequest,
    },
    Spec {
        name: "maestri_role_list",
        description: "List the agent roles. Needs Maestro Mode.",
        required: &[],
        optional: &[],
        read_only: true,
        handler: Handler::Cli(|args| {
            let slots = [Word("role"), Word("list")];
            Call::read("role_list", &slots, args, Expect::Status)
        }),
    },
    Spec {
        name: "maestri_role_show",
        description: "Show a role's prompt. Needs Maestro Mode.",
        required: &[ROLE],
        optional: &[],
        read_only: true,
        handler: Handler::Cli(|args| {
            let slots = [Word("role"), Word("show"), Required("name")];
            Call::read("role_show", &slots, args, Expect::Screen)
        }),
    },
    Spec {
        name: "maestri_role_create",
        description: "Create a role in the current workspace. Needs Maestro Mode.",
        required: &[ROLE, PROMPT],
        optional: &[],
        read_only: false,
        handler: Handler::Cli(|args| {
            let role = [
                Word("role"),
                Word("create"),
                Required("name"),
                Required("prompt"),
            ];
            let slots = [&role[..], &[Word("--scope"), Word("current")]].concat();
            Call::change("role_create", &slots, args, Expect::Status)
        }),
    },
    Spec {
        name: "maestri_note_read",
        description: "Read a connected note, with line numbers. A long one is cut after its \
            start: read on with `offset`.",
        required: &[NOTE],
        optional: &[
            Param("offset", COUNT, "The first line to read, from 1"),
            Param("limit", COUNT, "How many lines to read"),
        ],
        read_only: true,
        handler: Handler::Cli(note_read),
    },
    Spec {
        name: "maestri_note_create",
        description: "Create a note, connected to this terminal.",
        required: &[NOTE],
        optional: &[Param("content", TEXT, "Markdown; empty by default"), STACK],
        read_only: false,
        handler: Handler::Cli(note_create),
    },
    Spec {
        name: "maestri_note_edit",
        description: "Replace a piece of text in a note. Read the note first.",
        required: &[
            NOTE,
            Param(
                "oldText",
                Kind::Text {
                    may_be_empty: false,
                },
                "The exact text to replace, without line numbers",
            ),
            Param("newText", TEXT, "What takes its place; empty to delete it"),
        ],
        optional: &[],
        read_only: false,
        handler: Handler::Cli(|args| {
            let note = [Word("note"), Word("edit"), Required("name")];
            let slots = [&note[..], &[Required("oldText"), Required("newText")]].concat();
            Call::change("note_edit", &slots, args, Expect::Ack)
        }),
    },
    Spec {
        name: "maestri_note_stack",
        description: "File a note in a stack, which the app calls a fichário.",
        required: &[NOTE],
        optional: &[STACK],
        read_only: false,
        handler: Handler::Cli(|args| {
            let slots = [
                Word("note"),
                Word("stack"),
                Required("name"),
                Optional("stack"),
            ];
            Call::change("note_stack", &slots, args, Expect::Status)
        }),
    },
    portal::WEB,
    portal::DEVICE,
];

pub fn check(args: &Args) -> Result<Call, String> {
    let slots = [Word("check"), Required("agent")];
    Call::read("check", &slots, args, Expect::Screen)
}

fn note_read(args: &Args) -> Result<Call, String> {
    let offset = if args.has("limit") {
        Or("offset", "1")
    } else {
        Optional("offset")
    };
    let slots = [
        Word("note"),
        Word("read"),
        Required("name"),
        offset,
        Optional("limit"),
    ];
    Ok(Call {
        keep: Keep::Start,
        ..Call::read("note_read", &slots, args, Expect::Status)?
    })
}

fn note_create(args: &Args) -> Result<Call, String> {
    if matches!(args.text("content"), "--name" | "--stack") {
        return Err("`content` would be read by the CLI as a flag: add something to it".into());
    }
    let slots = [
        Word("note"),
        Word("create"),
        Flag("--name", "name"),
        Flag("--stack", "stack"),
        Or("content", ""),
    ];
    Call::change("note_create", &slots, args, Expect::Status)
}
