//! Puts users' names and values into messages.

use serde_json::Value;

use super::limits::MESSAGE;

/// The most characters of one name or value that a message shows.
const LONGEST: usize = 120;

/// Escapes what a terminal would act on instead of showing, in a form that JSON also reads.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders_text = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if c.is_control() || reorders_text {
            shown.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Leaves out the middle of a long text: a message starts with its cause and ends with its remedy.
pub(super) fn bounded(text: &str) -> String {
    let starts = || text.char_indices().map(|(start, _)| start);
    match (
        starts().nth(MESSAGE / 2),
        starts().nth_back(MESSAGE / 2 - 2),
    ) {
        (Some(head), Some(tail)) if starts().nth(MESSAGE).is_some() => {
            format!("{}…{}", &text[..head], &text[tail..])
        }
        _ => text.to_owned(),
    }
}

/// A name in backticks.
pub(crate) fn quoted(name: &str) -> String {
    format!("`{}`", cut(name))
}

/// A value as JSON.
pub(crate) fn shortened(value: &Value) -> String {
    cut(&value.to_string())
}

fn cut(text: &str) -> String {
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
