//! The page. It has no script and loads nothing, and all that a trace says stays text.

use std::fmt::{self, Display};
use std::io::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::pictures::Pictures;
use super::timeline::{Kind, Row, Timeline};

/// Only this many calls, the newest, get their pictures, so that the page can still be opened.
const MOST_PICTURED: usize = 200;

/// A value from a trace, as text in HTML.
struct Text<'a>(&'a Value);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self.0 {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        text.chars().take(200).try_for_each(|c| match c {
            '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(c)),
            '\0'..='\u{1f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => f.write_str(" "),
            _ => write!(f, "{c}"),
        })
    }
}

fn duration(ms: f64) -> String {
    match ms {
        ..1000.0 => format!("{ms:.0} ms"),
        ..120_000.0 => format!("{:.1} s", ms / 1000.0),
        ..7_200_000.0 => format!("{:.0} min", ms / 60_000.0),
        _ => format!("{:.0} h", ms / 3_600_000.0),
    }
}

pub fn write(out: &mut impl Write, timeline: &Timeline, pictures: &Pictures) -> io::Result<()> {
    let Timeline { rows, dropped, calls, failures, busy_ms, span, bad_lines } = timeline;
    let period = span.map_or(String::new(), |(first, last)| {
        let form = "%Y-%m-%d %H:%M:%S";
        format!("{} to {} UTC", first.strftime(form), last.strftime(form))
    });
    write!(
        out,
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="deskrein {version}">
<title>deskrein trace</title>
<style>
{style}</style>
<header><h1>deskrein trace</h1><p>{period}</p>
<dl><div><dt>Calls<dd>{calls}</div><div><dt>Failed<dd>{failures}</div><div><dt>Time in calls<dd>{busy}</div><div><dt>Bad lines<dd>{bad_lines}</div></dl>
<label><input type="checkbox" id="failures"> Failures only</label><label><input type="checkbox" id="pictures" checked> Pictures</label></header>
<main>
"#,
        version = crate::VERSION,
        style = include_str!("page.css"),
        busy = duration(*busy_ms as f64),
    )?;

    let is_pictured = |row: &Row| row.before.is_some() || row.event["screenshot"].is_string();
    let mut bare = rows.iter().filter(|row| is_pictured(row)).count().saturating_sub(MOST_PICTURED);
    if *dropped > 0 {
        writeln!(
            out,
            "<p class=cut>{dropped} earlier rows are left out. The JSON export has all.</p>"
        )?;
    }
    if bare > 0 {
        writeln!(
            out,
            "<p class=cut>Only the last {MOST_PICTURED} actions show their pictures.</p>"
        )?;
    }
    let mut day = String::new();
    for row in rows {
        let today = row.time.strftime("%A, %Y-%m-%d").to_string();
        if today != day {
            writeln!(out, "<h2>{today}</h2>")?;
            day = today;
        }
        heading(out, row)?;
        if is_pictured(row) && bare > 0 {
            bare -= 1;
        } else if is_pictured(row) {
            let after = row.event["screenshot"].as_str().filter(|_| row.kind != Kind::Unfinished);
            write!(out, "<div class=pair>")?;
            figure(out, "Before", row.before.as_deref(), pictures)?;
            figure(out, "After", after, pictures)?;
            write!(out, "</div>")?;
        }
        writeln!(out, "</article>")?;
    }
    writeln!(out, "</main>\n</html>")
}

fn heading(out: &mut impl Write, Row { time, kind, event, .. }: &Row) -> io::Result<()> {
    let text = |key: &str| Text(&event[key]);
    let (class, title, outcome) = match kind {
        Kind::Succeeded => {
            let verified = event["delivery"] == "delivered_verified";
            ("ok", text("tool").to_string(), if verified { "verified" } else { "ok" }.into())
        }
        Kind::Failed if event["error"].is_null() => {
            ("failed", text("tool").to_string(), "failed".into())
        }
        Kind::Failed => ("failed", text("tool").to_string(), text("error").to_string()),
        Kind::Unfinished => ("failed", text("tool").to_string(), "no end recorded".into()),
        Kind::Note if event["type"] == "meta" => {
            ("note", format!("deskrein {} began tracing", text("server_version")), String::new())
        }
        Kind::Note => ("note", text("event").to_string().replace('_', " "), String::new()),
    };
    let clock = time.strftime("%H:%M:%S%.3f");
    write!(out, "<article class={class}><div class=line><time>{clock}</time><b>{title}</b>")?;
    if !outcome.is_empty() {
        write!(out, "<mark>{outcome}</mark>")?;
    }
    let session = event["session_id"].as_str().filter(|id| *id != crate::session::DEFAULT);
    let session = session.map(|_| format!("session {} · ", text("session_id")));
    let process = (!event["pid"].is_null()).then(|| format!("pid {}", text("pid")));
    write!(out, "<small>{}{}</small>", session.unwrap_or_default(), process.unwrap_or_default())?;
    if let Some(ms) = event["duration_ms"].as_f64() {
        // On a scale of logarithms, from 1 ms to a minute.
        let share = (ms.max(1.0).log(60_000.0) * 100.0).clamp(2.0, 100.0);
        write!(out, "<span class=bar><i style=\"width:{share:.0}%\"></i></span>")?;
        write!(out, "<span class=took>{}</span>", duration(ms))?;
    }
    write!(out, "</div>")
}

fn figure(
    out: &mut impl Write,
    moment: &str,
    path: Option<&str>,
    from: &Pictures,
) -> io::Result<()> {
    write!(out, "<figure><figcaption>{moment}</figcaption>")?;
    match path.and_then(|path| from.load(path)) {
        Some(picture) => {
            let (mime, data) = (picture.mime, STANDARD.encode(&picture.bytes));
            let (width, height) = (picture.mapping.width, picture.mapping.height);
            write!(
                out,
                "<label><input type=checkbox aria-label=Enlarge><img alt=\"{moment} the call\" \
                 width={width} height={height} loading=lazy src=\"data:{mime};base64,{data}\"></label>"
            )?;
        }
        None => write!(out, "<p>No picture</p>")?,
    }
    write!(out, "</figure>")
}
