//! The HTML page. It has no script and loads nothing, and its policy forbids both.

use std::fmt::{self, Display, Formatter, Write};
use std::time::Duration;

use super::advice::{self, Advice};
use super::format::{self, DAY_AND_MINUTE, count, grouped};
use super::report::{Call, Entry, SessionReport, Timed, between};
use super::trend::{Period, Trend};

/// These limits keep the page small enough for a browser to stay responsive.
pub const MAX_TIMELINES: usize = 500;
const MAX_SESSIONS: usize = 2000;
const MAX_ROWS: usize = 3000;
const MAX_ROUTINE_ROWS: usize = 1000;
/// No timeline is begun, and none goes on, past this many bytes of timelines.
const MAX_TIMELINE_BYTES: usize = 10_000_000;
const CHART_WEEKS: usize = 26;

const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Agent sessions</title>
"#;

pub struct Page<'a>(pub &'a Trend, pub &'a Advice, pub &'a [SessionReport]);

impl Display for Page<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self(trend, advice, sessions) = self;
        let style = include_str!("page.css");
        writeln!(
            f,
            "{HEAD}<style>\n{style}</style>\n<main>\n<h1>Agent sessions</h1>"
        )?;
        headline(f, &trend.total)?;
        writeln!(f, "<h2>Nudges by week</h2>")?;
        chart(f, trend)?;
        weeks(f, trend)?;
        levels(f, advice)?;
        writeln!(f, "<h2>Sessions</h2>")?;
        let mut room = MAX_TIMELINE_BYTES;
        for (index, one) in sessions.iter().take(MAX_SESSIONS).enumerate() {
            session(f, one, index == 0, &mut room)?;
        }
        if sessions.len() > MAX_SESSIONS {
            let older = count((sessions.len() - MAX_SESSIONS) as u64, "older session");
            writeln!(
                f,
                "<p class=note>Counted above, and not listed: {older}.</p>"
            )?;
        }
        writeln!(f, "</main>\n</html>")
    }
}

/// Text that stays text, in an element or in a quoted attribute.
struct Escaped<'a>(&'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '"' => f.write_str("&quot;"),
            _ => f.write_char(c),
        })
    }
}

fn headline(f: &mut Formatter, total: &Period) -> fmt::Result {
    let counts = &total.counts;
    let figures = [
        ("Nudges", grouped(counts.nudges)),
        ("Work between nudges", format::between_nudges(counts)),
        (
            "Sent back by Maestro",
            grouped(counts.maestro_continuations),
        ),
        ("Sessions", grouped(total.sessions)),
        ("Active agent-hours", format::hours(counts.active)),
    ];
    write!(f, "<dl>")?;
    for (name, figure) in figures {
        write!(f, "<div><dt>{name}</dt><dd>{figure}</dd></div>")?;
    }
    writeln!(f, "</dl>")
}

fn chart(f: &mut Formatter, trend: &Trend) -> fmt::Result {
    write!(f, "<p class=legend>")?;
    for (index, (kind, _)) in trend.total.counts.nudges_by_kind.iter().enumerate() {
        write!(f, "<span><i class=kind{index}></i>{}</span>", kind.label())?;
    }
    writeln!(f, "<span><i class=gate></i>sent back by Maestro</span></p>")?;
    let weeks = &trend.weeks[trend.weeks.len().saturating_sub(CHART_WEEKS)..];
    let height = |week: &Period| week.counts.nudges.max(week.counts.maestro_continuations);
    let top = weeks.iter().map(height).max().unwrap_or(0).max(1);
    // The table below says the same to a screen reader.
    writeln!(
        f,
        r#"<div class=chart aria-hidden=true style="--top:{top}">"#
    )?;
    weeks.iter().try_for_each(|week| bars(f, week))?;
    writeln!(f, "</div>")
}

fn bars(f: &mut Formatter, week: &Period) -> fmt::Result {
    let counts = &week.counts;
    write!(f, "<figure><div><p><b>{}</b>", counts.nudges)?;
    for (index, (kind, n)) in counts.nudges_by_kind.iter().enumerate() {
        let label = kind.label();
        write!(
            f,
            r#"<i class=kind{index} style="--n:{n}" title="{label}: {n}"></i>"#
        )?;
    }
    let n = counts.maestro_continuations;
    if n > 0 {
        write!(f, r#"</p><p><b>{n}</b><i class=gate style="--n:{n}"></i>"#)?;
    }
    let monday = week.week.unwrap_or_default().strftime("%b %-d");
    writeln!(f, "</p></div><figcaption>{monday}</figcaption></figure>")
}

fn weeks(f: &mut Formatter, trend: &Trend) -> fmt::Result {
    let headings = format::WEEK_COLUMNS.join("<th>");
    writeln!(
        f,
        "<div class=weeks><table><thead><tr><th>{headings}<tbody>"
    )?;
    for period in trend.weeks.iter().chain([&trend.total]) {
        write!(f, "<tr>")?;
        for cell in format::week_row(period) {
            write!(f, "<td>{}", Escaped(&cell))?;
        }
    }
    writeln!(f, "</table></div>")
}

fn levels(f: &mut Formatter, advice: &Advice) -> fmt::Result {
    let (opening, headings) = (advice.opening(), advice::COLUMNS.join("<th>"));
    writeln!(f, "<h2>Which level pays</h2>\n<p>{opening}</p>")?;
    writeln!(
        f,
        "<div class=levels><table><thead><tr><th>{headings}<tbody>"
    )?;
    for row in advice.rows() {
        writeln!(f, "<tr><td>{}", row.join("<td>"))?;
    }
    writeln!(f, "</table></div>\n<p class=legend>{}</p>", advice::CAVEAT)?;
    writeln!(
        f,
        "<p>{} <code>{}</code></p>",
        advice.conclusion(),
        advice.command
    )
}

fn session(
    f: &mut Formatter,
    session: &SessionReport,
    open: bool,
    room: &mut usize,
) -> fmt::Result {
    let badges = [
        ("nudge", session.counts.nudges, "nudge"),
        ("gate", session.counts.continuations, "continuation"),
        ("error", session.tool_errors, "error"),
    ];
    write!(
        f,
        "<details{}><summary><time>{}</time><span class=where>{} · {}</span><strong>{}</strong>",
        if open { " open" } else { "" },
        format::time(session.ended_at, DAY_AND_MINUTE),
        session.agent.name(),
        Escaped(format::project(session)),
        Escaped(session.title.as_deref().unwrap_or(&session.id)),
    )?;
    for (class, number, noun) in badges.into_iter().filter(|badge| badge.1 > 0) {
        write!(
            f,
            r#"<span class="badge {class}">{}</span>"#,
            count(number, noun)
        )?;
    }
    if let Some(outcome) = &session.outcome {
        write!(
            f,
            "<span class=badge>{}</span>",
            Escaped(&format::outcome(outcome))
        )?;
    }
    writeln!(
        f,
        "</summary><p class=note>{} · {} · {} active · {} · {}</p>",
        Escaped(&session.id),
        Escaped(session.cwd.as_deref().unwrap_or("-")),
        format::duration(session.counts.active.as_millis()),
        count(session.tool_calls, "tool call"),
        count(session.tokens.total(), "token"),
    )?;
    match &session.detail {
        Some(detail) if *room > 0 => {
            let mut rows = String::new();
            timeline(&mut rows, session, &detail.events, *room)?;
            *room = room.saturating_sub(rows.len());
            f.write_str(&rows)?;
        }
        _ => writeln!(
            f,
            "<p class=note>Only the newest logs have a timeline here. \
             Give <code>maestro sessions</code> this id to get its own page.</p>"
        )?,
    }
    writeln!(f, "</details>")
}

fn timeline(
    f: &mut String,
    session: &SessionReport,
    events: &[Timed<Entry>],
    max_bytes: usize,
) -> fmt::Result {
    let offset = |at| between(session.started_at, at).unwrap_or_default();
    // The gate's last wait may outlast the agent's log.
    let end =
        |event: &Timed<Entry>| offset(event.at).saturating_add(Row::of(&event.what).duration());
    let span = offset(session.ended_at).max(events.last().map(end).unwrap_or_default());
    let percent = |part: Duration| (100.0 * part.div_duration_f64(span)).min(100.0);
    let (mut routine, mut shown) = (0, 0);
    writeln!(f, "<ol>")?;
    for (index, event) in events.iter().enumerate() {
        if shown == MAX_ROWS || f.len() >= max_bytes {
            let later = count((events.len() - index) as u64, "later event");
            return writeln!(
                f,
                "</ol><p class=note>The page has no room for {later}.</p>"
            );
        }
        let row = Row::of(&event.what);
        if row.is_routine() {
            routine += 1;
            if routine > MAX_ROUTINE_ROWS {
                continue;
            }
        }
        shown += 1;
        let (start, width) = (percent(offset(event.at)), percent(row.duration()));
        writeln!(
            f,
            r#"<li class={}><time>{}</time><b>{}</b><p>{}{}</p><span>{}</span><i style="--at:{start:.1}%;--for:{width:.1}%"></i>"#,
            row.class,
            format::time(event.at, "%H:%M:%S"),
            Escaped(&row.who),
            Escaped(&row.text),
            row.error.map_or(String::new(), |error| format!(
                "<samp>{}</samp>",
                Escaped(error)
            )),
            row.duration_ms.map(format::duration).unwrap_or_default(),
        )?;
    }
    writeln!(f, "</ol>")?;
    if routine > MAX_ROUTINE_ROWS {
        let left_out = routine - MAX_ROUTINE_ROWS;
        writeln!(
            f,
            "<p class=note>Later replies and successful calls left out: {left_out}.</p>"
        )?;
    }
    Ok(())
}

/// An event as a line of a timeline.
struct Row<'a> {
    class: &'static str,
    who: String,
    text: String,
    error: Option<&'a str>,
    duration_ms: Option<u128>,
}

impl<'a> Row<'a> {
    fn of(entry: &'a Entry) -> Self {
        match entry {
            Entry::Human(message) if message.nudge.is_some() => {
                Self::new("nudge", "Nudge", &message.text)
            }
            Entry::Human(message) => Self::new("human", "You", &message.text),
            Entry::Assistant { text } => Self::new("reply", "Agent", text),
            Entry::ToolCall(call) => Self::call(call),
            Entry::ApiError { text } => Self::new("error", "Model", text),
            Entry::Continuation {
                text,
                by_maestro: true,
            } => Self::new("gate", "Maestro", text),
            Entry::Continuation { text, .. } => Self::new("gate", "Stop hook", text),
            Entry::Compaction => Self::new("reply", "Agent", "(history compacted)"),
            Entry::Decision {
                outcome,
                findings,
                duration_ms,
            } => {
                let text = [format::outcome(outcome), findings.join("; ")].join(": ");
                Self {
                    duration_ms: Some(*duration_ms),
                    ..Self::new("gate", "Verdict", text.trim_end_matches(": "))
                }
            }
        }
    }

    fn new(class: &'static str, who: &str, text: &str) -> Self {
        Self {
            class,
            who: who.to_owned(),
            text: text.to_owned(),
            error: None,
            duration_ms: None,
        }
    }

    fn call(call: &'a Call) -> Self {
        let class = if call.error.is_some() {
            "error"
        } else {
            "call"
        };
        Self {
            error: call.error.as_deref(),
            duration_ms: call.duration_ms,
            ..Self::new(class, &call.tool, &call.input)
        }
    }

    fn duration(&self) -> Duration {
        let milliseconds = self.duration_ms.and_then(|ms| ms.try_into().ok());
        Duration::from_millis(milliseconds.unwrap_or(0))
    }

    fn is_routine(&self) -> bool {
        matches!(self.class, "call" | "reply")
    }
}
