//! The two portal tools: a browser, and an Android device.

use std::time::Duration;

use super::call::Slot::{Optional, Or, Required, Size, Word};
use super::call::{Call, Slot};
use super::catalog::{Handler, Spec};
use super::params::{Args, Kind, MAX_BYTES, Param};
use crate::maestri::cli::Expect::{self, Ack, Data, Status};
use crate::untrusted::Keep;

/// Some actions, what follows them on the command line, and what they print.
type Row = (&'static str, &'static [Slot], Expect);

const PORTAL: Slot = Required("portal");
const SELECTOR: Slot = Required("selector");
const AMOUNT: Slot = Or("amount", "300");

// There is no `check`: the CLI would take a screenshot instead of ticking a box.
#[rustfmt::skip]
const WEB_ACTIONS: &[Row] = &[
    ("create", &[Required("url"), Optional("name"), Size], Status),
    ("info snapshot screenshot close", &[PORTAL], Status),
    ("navigate", &[PORTAL, Required("url")], Ack),
    ("edit", &[PORTAL, Word("--url"), Required("url")], Ack),
    ("click focus uncheck hover scrollintoview", &[PORTAL, SELECTOR], Ack),
    ("fill", &[PORTAL, SELECTOR, Required("text")], Ack),
    ("type", &[PORTAL, Optional("selector"), Required("text")], Ack),
    ("key", &[PORTAL, Required("key")], Ack),
    ("select", &[PORTAL, SELECTOR, Required("value")], Ack),
    ("selectall clear", &[PORTAL, Optional("selector")], Ack),
    ("scroll", &[PORTAL, Required("direction"), AMOUNT, Optional("selector")], Ack),
    ("drag", &[PORTAL, SELECTOR, Required("to")], Ack),
    ("wait", &[PORTAL, SELECTOR, Or("timeout_ms", "5000")], Ack),
    ("logs-start", &[PORTAL], Ack),
    ("resize", &[PORTAL, Required("width"), Required("height")], Status),
    ("ua", &[PORTAL, Optional("preset")], Status),
    ("html logs", &[PORTAL], Data),
    ("text", &[PORTAL, SELECTOR], Data),
    ("evaluate", &[PORTAL, Required("expression")], Data),
];

#[rustfmt::skip]
const DEVICE_ACTIONS: &[Row] = &[
    ("devices", &[], Status),
    ("create", &[Word("--simulator"), Required("device"), Optional("name")], Status),
    ("info snapshot screenshot close", &[PORTAL], Status),
    ("navigate", &[PORTAL, Required("url")], Ack),
    ("tap", &[PORTAL, SELECTOR], Ack),
    ("type", &[PORTAL, Required("text")], Ack),
    ("key button", &[PORTAL, Required("key")], Ack),
    ("scroll", &[PORTAL, Required("direction"), AMOUNT], Ack),
    ("swipe", &[PORTAL, SELECTOR, Required("to")], Ack),
    ("launch terminate", &[PORTAL, Required("package")], Ack),
];

const READ_ONLY: &str = "devices info snapshot screenshot html text wait";
const PRESETS: &str = "ios android firefox-android edge-android chrome firefox edge desktop";

const NAME: Kind = Kind::Name(256);
const RAW: Kind = Kind::Raw {
    may_be_empty: false,
};
const PIXELS: Kind = Kind::Integer(80, 10_000);

const TARGET: Param = Param("portal", NAME, "The portal's exact name");
const NEW_NAME: Param = Param("name", NAME, "A name for the new portal");
const URL: Param = Param("url", Kind::Url, "An absolute URL");
const TEXT: Param = Param("text", Kind::Text { may_be_empty: true }, "What to type");
const DIRECTION: Param = Param(
    "direction",
    Kind::Choice(|| vec!["up", "down", "left", "right"]),
    "Which way to scroll",
);
const DISTANCE: Param = Param(
    "amount",
    Kind::Integer(1, 100_000),
    "Pixels; 300 by default",
);

pub const WEB: Spec = Spec {
    name: "maestri_portal",
    description: "Drive a browser portal on the Maestri canvas. Every action but `create` needs \
        `portal`. Give only the action's own fields (? is optional): create(url, name?, width? and \
        height?); info, snapshot, screenshot, html, logs-start, logs, close; navigate, edit(url); \
        click, focus, uncheck, hover, scrollintoview, text(selector); fill(selector, text); \
        type(selector?, text); key(key); select(selector, value); selectall, clear(selector?); \
        scroll(direction, amount?, selector?); drag(selector, to); wait(selector, timeout_ms?); \
        resize(width, height); ua(preset?); evaluate(expression). `create` and `navigate` return \
        before the page has loaded. Refs from `snapshot` go stale when the page changes. `logs` \
        drains the buffer, and a `ua` preset reloads the page. `close` deletes the portal from the \
        canvas: use it only when the user asks.",
    required: &[Param(
        "action",
        Kind::Choice(|| names(WEB_ACTIONS)),
        "What to do",
    )],
    optional: &[
        TARGET,
        NEW_NAME,
        URL,
        TEXT,
        DIRECTION,
        DISTANCE,
        Param("selector", RAW, "A ref such as @e3, a CSS selector, or x,y"),
        Param("to", RAW, "Where the drag ends, written like `selector`"),
        Param("key", Kind::Name(MAX_BYTES), "A key, such as Enter"),
        Param("value", Kind::Raw { may_be_empty: true }, "The option"),
        Param("expression", RAW, "JavaScript to run in the page"),
        Param("width", PIXELS, "The viewport's width"),
        Param("height", PIXELS, "The viewport's height"),
        Param("timeout_ms", Kind::Integer(1, 10_000), "5000 by default"),
        Param(
            "preset",
            Kind::Choice(|| PRESETS.split(' ').collect()),
            "The user agent to take; leave it out to read the present one",
        ),
    ],
    read_only: false,
    handler: Handler::Cli(|args| plan(WEB_ACTIONS, args)),
};

pub const DEVICE: Spec = Spec {
    name: "maestri_portal_device",
    description: "Drive an Android portal on the Maestri canvas. Every action but `devices` and \
        `create` needs `portal`. Give only the action's own fields (? is optional): devices; \
        create(device, name?); info, snapshot, screenshot, close; navigate(url); tap(selector); \
        type(text); key, button(key); scroll(direction, amount?); swipe(selector, to); launch, \
        terminate(package). `create` and `navigate` return before loading ends. Refs from \
        `snapshot` go stale when the screen changes. `close` deletes the portal from the canvas: \
        use it only when the user asks.",
    required: &[Param(
        "action",
        Kind::Choice(|| names(DEVICE_ACTIONS)),
        "What to do",
    )],
    optional: &[
        TARGET,
        NEW_NAME,
        URL,
        TEXT,
        DIRECTION,
        DISTANCE,
        Param("device", NAME, "A device that `devices` listed"),
        Param("selector", Kind::Touch, "A ref such as @e3, or x,y"),
        Param(
            "to",
            Kind::Touch,
            "Where the swipe ends, written like `selector`",
        ),
        Param("key", Kind::Name(128), "A key or a hardware button"),
        Param("package", NAME, "An app's package name"),
    ],
    read_only: false,
    handler: Handler::Cli(|args| {
        Ok(Call {
            timeout: Duration::from_secs(90),
            ..plan(DEVICE_ACTIONS, args)?
        })
    }),
};

fn actions(rows: &[Row]) -> impl Iterator<Item = Row> {
    rows.iter()
        .flat_map(|&(names, slots, expect)| names.split(' ').map(move |name| (name, slots, expect)))
}

fn names(rows: &[Row]) -> Vec<&'static str> {
    actions(rows).map(|(name, ..)| name).collect()
}

fn plan(rows: &[Row], args: &Args) -> Result<Call, String> {
    let (action, tail, expect) = actions(rows)
        .find(|(name, ..)| *name == args.text("action"))
        .ok_or("`action` is unknown")?;
    let slots = [&[Word("portal"), Required("action")], tail].concat();
    let is_used = |name: &&str| slots.iter().any(|slot| slot.takes(name));
    if let Some(name) = args.names().find(|name| !is_used(name)) {
        return Err(format!("`{action}` takes no `{name}`: leave it out"));
    }
    let reads =
        READ_ONLY.split(' ').any(|name| name == action) || (action == "ua" && !args.has("preset"));
    Ok(Call {
        mutates: !reads,
        keep: if action == "snapshot" {
            Keep::Start
        } else {
            Keep::End
        },
        ..Call::read(action, &slots, args, expect)?
    })
}
