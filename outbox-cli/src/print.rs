//! Tables, JSON and progress, with users' text kept from steering the terminal.

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use chrono::{DateTime, SecondsFormat, Utc};
use comfy_table::{Table, presets};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// For people
    #[default]
    Text,
    /// For programs
    Json,
}

#[derive(clap::Args)]
pub struct Output {
    /// How to print it
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

impl Format {
    /// Prints the value as JSON, or else calls `text`.
    pub fn show(
        self,
        value: &impl Serialize,
        text: impl FnOnce() -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        match self {
            Self::Text => text(),
            Self::Json => raw(&json(value)?),
        }
    }
}

/// 1 for a finding, otherwise 0.
pub fn exit_code(finding: bool) -> ExitCode {
    ExitCode::from(u8::from(finding))
}

/// A control character, or one that ends a line or turns the direction of text.
pub fn steers(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub fn json(value: &impl Serialize) -> serde_json::Result<String> {
    Ok(harmless_json(&serde_json::to_string_pretty(value)?))
}

/// serde escapes only the characters below a space. Any other can only stand within a string.
pub fn harmless_json(json: &str) -> String {
    let mut shown = String::with_capacity(json.len());
    for c in json.chars() {
        if c > ' ' && steers(c) {
            shown += &format!("\\u{:04x}", u32::from(c));
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Those characters become escapes.
pub fn harmless(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if steers(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// An error and those of its causes that it does not already quote.
pub fn explain(error: &anyhow::Error) -> String {
    let mut text = error.to_string();
    for cause in error.chain().skip(1).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    harmless(&text)
}

/// One error that tells of them all, if there are any.
pub fn fail_with_all(mut errors: Vec<anyhow::Error>) -> anyhow::Result<()> {
    if errors.len() > 1 {
        anyhow::bail!("{}", Vec::from_iter(errors.iter().map(explain)).join(" | "));
    }
    errors.pop().map_or(Ok(()), Err)
}

/// For text that holds nothing of a user's.
pub fn raw(text: &str) -> anyhow::Result<()> {
    Ok(writeln!(std::io::stdout(), "{text}")?)
}

/// On standard error. That being closed or full is no reason to stop.
pub fn note(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", harmless(text));
}

pub fn line(text: &str) -> anyhow::Result<()> {
    raw(&harmless(text))
}

/// With no `header`, the rows stand alone.
pub fn table<const N: usize>(
    header: Option<[&str; N]>,
    rows: impl IntoIterator<Item = [String; N]>,
) -> anyhow::Result<()> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    if let Some(header) = header {
        table.set_header(header.map(str::to_uppercase));
    }
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| harmless(&cell))));
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    raw(&table.trim_fmt())
}

pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "-".to_owned(), |value| value.to_string())
}

/// An enum's name, as JSON has it.
pub fn name(variant: impl Serialize) -> String {
    let name = serde_json::to_value(variant).unwrap_or_default();
    name.as_str().unwrap_or_default().to_owned()
}

pub fn time(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Secs, true)
}

pub fn duration(duration: Duration) -> String {
    humantime::format_duration(Duration::from_secs(duration.as_secs())).to_string()
}

/// On standard error, when that is a terminal.
pub fn progress(total: Option<u64>, unit: &'static str) -> anyhow::Result<ProgressBar> {
    let (bar, template) = match total {
        Some(total) => (
            ProgressBar::new(total),
            "{bar:40} {human_pos} of {human_len} {msg}, {eta} left",
        ),
        None => (ProgressBar::new_spinner(), "{spinner} {human_pos} {msg}"),
    };
    Ok(bar
        .with_style(ProgressStyle::with_template(template)?)
        .with_message(unit))
}

pub fn problems(problems: &[String]) -> anyhow::Result<()> {
    problems
        .iter()
        .try_for_each(|problem| line(&format!("PROBLEM  {problem}")))
}
