//! An event's headers, as CloudEvents 1.0 has them in HTTP's binary mode.

use chrono::SecondsFormat;
use outbox_runtime::Received;
use percent_encoding::{AsciiSet, CONTROLS, percent_encode};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};

const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'%');
/// A source must be a URI reference.
const ESCAPED_IN_URI: &AsciiSet = &ESCAPED
    .add(b'<')
    .add(b'>')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');
/// No field or header of a user's may pass for one of these, even where the event has none.
const RESERVED: [&str; 9] = [
    "data",
    "datacontenttype",
    "dataschema",
    "time",
    "subject",
    "sequence",
    "aggregatetype",
    "actorid",
    "partitionkey",
];
/// The attributes say all that these do.
const OURS: [&str; 7] = [
    "eventId",
    "eventType",
    "event_id",
    "event_type",
    "content-type",
    "traceparent",
    "tracestate",
];
/// Servers refuse a request long before it has this many, and a `HeaderMap` would panic at some more.
const MOST_HEADERS: usize = 10_000;

pub fn headers(event: &Received<()>) -> HeaderMap {
    let (envelope, record) = (event.envelope(), event.record());
    let mut headers =
        HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
    let source = if envelope.source.is_empty() {
        record.topic()
    } else {
        &envelope.source
    };
    let source = percent_encode(source.as_bytes(), ESCAPED_IN_URI).to_string();
    let time = envelope
        .occurred_at
        .map(|time| time.to_rfc3339_opts(SecondsFormat::Millis, true));
    // The sequence extension is compared as text, so the number is padded.
    let sequence = envelope.sequence.map(|sequence| format!("{sequence:020}"));
    let version = envelope.event_version.to_string();
    let attributes = [
        ("specversion", Some("1.0")),
        ("id", Some(&*envelope.event_id)),
        ("source", Some(&*source)),
        ("type", Some(&*envelope.event_type)),
        ("time", time.as_deref()),
        ("subject", Some(&*envelope.aggregate_id)),
        ("aggregatetype", Some(&*envelope.aggregate_type)),
        ("eventversion", Some(&*version)),
        ("sequence", sequence.as_deref()),
        ("actorid", envelope.actor_id.as_deref()),
        ("topic", Some(record.topic())),
        ("correlationid", Some(event.correlation_id())),
    ];
    let attributes = attributes.map(|(name, value)| (name, value.map(str::as_bytes)));
    for (name, value) in attributes
        .into_iter()
        .chain([("partitionkey", record.key())])
    {
        headers.extend(
            value
                .filter(|value| !value.is_empty())
                .and_then(|value| attribute(name, value)),
        );
    }
    for name in ["traceparent", "tracestate"] {
        headers.extend(
            record
                .header(name)
                .and_then(|value| Some((HeaderName::from_static(name), value.parse().ok()?))),
        );
    }
    for (name, value) in envelope
        .extra
        .iter()
        .filter(|(name, value)| !value.is_null() && *name != "datacontenttype")
        .take(MOST_HEADERS)
    {
        add_extension(
            &mut headers,
            name,
            value
                .as_str()
                .map_or_else(|| value.to_string(), String::from)
                .as_bytes(),
        );
    }
    let is_own = |name: &str| {
        !OURS.contains(&name) && !name.starts_with("ce_") && !name.starts_with("outbox-")
    };
    for (name, value) in record
        .headers()
        .filter(|(name, _)| is_own(name))
        .take(MOST_HEADERS)
    {
        add_extension(&mut headers, name, value.unwrap_or_default());
    }
    headers
}

/// An attribute's name has only lower-case letters and digits. One that is taken for another value gets a number.
fn add_extension(headers: &mut HeaderMap, name: &str, value: &[u8]) {
    let plain = String::from_iter(name.chars().filter(char::is_ascii_alphanumeric)).to_lowercase();
    let numbered = (2..10)
        .chain([headers.len() + 10])
        .map(|number| format!("{plain}{number}"));
    let names = std::iter::once(plain.clone())
        .filter(|name| !name.is_empty() && !RESERVED.contains(&&**name))
        .chain(numbered);
    let mut attributes = names.filter_map(|name| attribute(&name, value));
    let free =
        attributes.find(|(name, value)| headers.get(name).is_none_or(|taken| taken == value));
    headers.extend(free.into_iter().map(|(name, value)| (Some(name), value)));
}

fn attribute(name: &str, value: &[u8]) -> Option<(HeaderName, HeaderValue)> {
    Some((
        format!("ce-{name}").try_into().ok()?,
        percent_encode(value, ESCAPED).to_string().try_into().ok()?,
    ))
}
