//! What the doctor found, as text or as JSON.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::cli::style::{BAD, BOLD, GOOD, UNSURE};
use crate::hosts::{Diagnostic, Status};
use crate::untrusted;

/// The rows about one host, the system or the forge.
pub struct Section {
    pub subject: &'static str,
    pub rows: Vec<Diagnostic>,
}

pub fn has_problem(sections: &[Section]) -> bool {
    let mut rows = sections.iter().flat_map(|section| &section.rows);
    rows.any(|row| row.status == Status::Problem)
}

pub fn json(sections: &[Section]) -> Value {
    let mut checks = Vec::new();
    for section in sections {
        for row in &section.rows {
            checks.push(json!({
                "subject": section.subject,
                "check": row.name,
                "status": row.status,
                "detail": row.detail,
                "mend": row.fix,
            }));
        }
    }
    json!({"schema": 1, "checks": checks})
}

pub fn text(sections: &[Section]) -> String {
    let mut text = String::new();
    for Section { subject, rows } in sections {
        let _ = writeln!(text, "{BOLD}{subject}{BOLD:#}");
        let width = rows.iter().map(|row| row.name.len()).fold(10, usize::max);
        for row in rows {
            write_row(&mut text, row, width);
        }
    }
    text
}

fn write_row(text: &mut String, row: &Diagnostic, width: usize) {
    let (label, style) = match row.status {
        Status::Ok => ("ok", GOOD),
        Status::Warning => ("warning", UNSURE),
        Status::Problem => ("problem", BAD),
    };
    let name = row.name;
    let detail = untrusted::one_line(&row.detail, 1000);
    let _ = writeln!(text, "  {style}{label:7}{style:#}  {name:width$}  {detail}");
    if let Some(fix) = &row.fix {
        let _ = writeln!(text, "{:13}{:width$}$ {}", "", "", untrusted::clean(fix));
    }
}
