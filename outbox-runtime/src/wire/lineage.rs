//! What proves that an event is a repeat, or that it follows the events which a consumer has had.
//!
//! An aggregate's counter keeps a JSON object, which each event's row copies as `previous`:
//! `{"#": "1798890000000-52114", "order.order.placed": "1:3735928559"}`. Under `#` it has the history, and
//! under each topic the last sequence with the digest of that event's id. Formats 1 and 2 stored only sequences.

use std::collections::BTreeMap;
use std::fmt::Write;

use compact_str::CompactString;
use uuid::Uuid;

use super::record::Record;

/// `digest;history;written;sequence:digest,…;origin`, where the first digest is the event's own.
pub const LINEAGE_HEADER: &str = "outbox-lineage";
/// The source of a record whose value may name none.
pub const SOURCE_HEADER: &str = "outbox-source";
/// No topic has this name.
pub const HISTORY: &str = "#";

/// The migrations compute the same in SQL.
pub fn digest(id: Uuid) -> u32 {
    let (high, low) = id.as_u64_pair();
    (((high ^ low) >> 32) ^ high ^ low) as u32
}

pub fn digest_of(id: &str) -> Option<u32> {
    Uuid::try_parse(id).ok().map(digest)
}

/// A row's `previous`, or a counter's `latest`.
#[derive(Clone, Copy)]
pub struct Previous<'a>(pub &'a str);

impl<'a> Previous<'a> {
    /// No name or value has a comma, a quote or an escape, so this needs no JSON parser.
    fn members(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let mut rest = self.0;
        let mut until = move |is_end: fn(u8) -> bool| {
            let is_text = |byte: u8| !matches!(byte, b' ' | b'"' | b'{' | b'}' | b':' | b',');
            rest = &rest[rest.bytes().position(is_text)?..];
            let text;
            (text, rest) = rest.split_at(rest.bytes().position(is_end).unwrap_or(rest.len()));
            Some(text)
        };
        std::iter::from_fn(move || {
            Some((
                until(|byte| byte == b'"')?,
                until(|byte| matches!(byte, b'"' | b',' | b'}' | b' '))?,
            ))
        })
    }

    pub fn history(self) -> Option<&'a str> {
        self.members()
            .find(|(name, _)| *name == HISTORY)
            .map(|(_, history)| history)
    }

    /// Each topic with its last sequence, in digits.
    pub fn sequences(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let topics = self.members().filter(|(name, _)| *name != HISTORY);
        topics.map(|(topic, last)| {
            (
                topic,
                last.split_once(':').map_or(last, |(sequence, _)| sequence),
            )
        })
    }

    /// As an envelope has it.
    pub fn by_topic(self) -> BTreeMap<String, u64> {
        self.sequences()
            .filter_map(|(topic, sequence)| Some((topic.to_owned(), sequence.parse().ok()?)))
            .collect()
    }

    /// The same as JSON.
    pub fn write_json(self, json: &mut Vec<u8>) {
        json.push(b'{');
        for (index, (topic, sequence)) in self.sequences().enumerate() {
            for part in [
                if index == 0 { "\"" } else { ",\"" },
                topic,
                "\":",
                sequence,
            ] {
                json.extend_from_slice(part.as_bytes());
            }
        }
        json.push(b'}');
    }
}

/// Names the life of one counter: when it was made, in milliseconds since 1970, and a random number.
#[cfg(any(feature = "mysql", feature = "sqlite"))]
pub fn new_history(now_ms: i64) -> String {
    format!("{now_ms}-{}", fastrand::u32(..))
}

/// When the event's aggregate began or, if it has no sequence, when the event was written. `None` is long ago.
pub fn began_ms(previous: Option<Previous<'_>>, written_ms: Option<i64>) -> Option<i64> {
    previous.map_or(written_ms, |previous| {
        previous.history()?.split_once('-')?.0.parse().ok()
    })
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lineage {
    /// Tells its aggregate from another of the same source, type and id.
    pub history: Option<CompactString>,
    /// By the producer's database, in milliseconds since 1970.
    pub written_ms: Option<i64>,
    /// The sequences in `previous`, each with the digest of its event's id.
    pub digests: Vec<(i64, u32)>,
    /// The source under which its aggregate began, if an operator has changed that since.
    pub origin: Option<Box<str>>,
}

impl Lineage {
    pub fn header(
        id: &str,
        previous: Option<Previous<'_>>,
        written_ms: Option<i64>,
        origin: Option<&str>,
    ) -> Option<String> {
        let (mut header, previous) = (String::with_capacity(128), previous.unwrap_or(Previous("")));
        write!(
            header,
            "{};{};{};",
            digest_of(id)?,
            previous.history().unwrap_or_default(),
            written_ms?
        )
        .ok()?;
        for (_, last) in previous.members().filter(|(_, last)| last.contains(':')) {
            header.extend([if header.ends_with(';') { "" } else { "," }, last]);
        }
        header.extend([";", origin.unwrap_or_default()]);
        Some(header)
    }

    /// Ignores the header of another event, as when a consumer has copied it to a record of its own.
    pub fn of_record(record: &Record, event_id: &str) -> Self {
        let read = || {
            let mut fields = record.header(LINEAGE_HEADER)?.splitn(5, ';');
            fields.next().filter(|own| {
                own.parse()
                    .ok()
                    .is_some_and(|own| Some(own) == digest_of(event_id))
            })?;
            let mut next = || fields.next().filter(|field| !field.is_empty());
            let pair = |pair: &str| {
                let (sequence, digest) = pair.split_once(':')?;
                Some((sequence.parse().ok()?, digest.parse().ok()?))
            };
            Some(Self {
                history: next().filter(|history| history.len() <= 64).map(Into::into),
                written_ms: next().and_then(|time| time.parse().ok()),
                digests: next()
                    .unwrap_or_default()
                    .split(',')
                    .filter_map(pair)
                    .collect(),
                origin: next().map(Into::into),
            })
        };
        read().unwrap_or_default()
    }
}
