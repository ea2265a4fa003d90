//! Users' text, numbers and times, as a page shows them.

use std::time::Duration;

use chrono::{DateTime, SecondsFormat, Utc};
use maud::{Markup, html};

/// The most that is shown of a payload.
pub const PAYLOAD_BYTES: usize = 64 * 1024;
const NAME_BYTES: usize = 120;
const MESSAGE_BYTES: usize = 2400;

/// At most so many bytes of it. A character that is invisible or turns the direction of text becomes an escape.
pub fn cut(text: &str, bytes: usize) -> String {
    let kept = &text[..text.floor_char_boundary(bytes)];
    let mut shown = String::with_capacity(kept.len());
    for c in kept.chars() {
        match c {
            '\n' | '\t' => shown.push(c),
            '\u{61c}'
            | '\u{200b}'
            | '\u{200e}'
            | '\u{200f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}' => shown.extend(c.escape_unicode()),
            _ if c.is_control() => shown.extend(c.escape_default()),
            _ => shown.push(c),
        }
    }
    shown.extend((kept.len() < text.len()).then_some('…'));
    shown
}

/// An id, a key, a type or a topic, within a list.
pub fn name(text: &str) -> Markup {
    html! { bdi { (cut(text, NAME_BYTES)) } }
}

/// The same where there is room for all of it.
pub fn whole(text: &str) -> Markup {
    html! { bdi { (cut(text, MESSAGE_BYTES)) } }
}

/// A message of ours, in which commands stand between backticks.
pub fn message(text: &str) -> Markup {
    let text = cut(text, MESSAGE_BYTES);
    let is_paired = text.matches('`').count().is_multiple_of(2);
    html! {
        @if is_paired {
            @for (index, piece) in text.split('`').enumerate() {
                @if index % 2 == 1 { code { (piece) } } @else { (piece) }
            }
        } @else { (text) }
    }
}

/// With commas between its thousands.
pub fn count(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", count(thousands), number % 1000),
    }
}

pub fn events(number: u64) -> String {
    format!(
        "{} {}",
        count(number),
        if number == 1 { "event" } else { "events" }
    )
}

/// In its largest unit alone.
pub fn period(period: Duration) -> String {
    match period.as_secs() {
        seconds @ ..100 => format!("{seconds} s"),
        seconds @ ..6000 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}

/// How long ago it was, or how soon it comes.
pub fn relative(time: DateTime<Utc>) -> Markup {
    let (stamp, age) = (
        time.to_rfc3339_opts(SecondsFormat::Millis, true),
        Utc::now() - time,
    );
    let length = period(age.abs().to_std().unwrap_or_default());
    html! {
        time datetime=(stamp) title=(stamp) {
            @if age.num_seconds() < 0 { "in " (length) } @else { (length) " ago" }
        }
    }
}

pub fn exact(time: DateTime<Utc>) -> Markup {
    html! {
        time datetime=(time.to_rfc3339_opts(SecondsFormat::Millis, true)) { (time.format("%Y-%m-%d %H:%M:%S%.3f UTC")) }
    }
}
