//! An event with its options, and the checks that come before any SQL.

use std::collections::BTreeMap;

use chrono::{DateTime, Datelike, Utc};
use outbox_contracts::__private::check_readable;
use outbox_contracts::__private::wire_names::FIELDS;
use outbox_contracts::{Encode, EncodeError, EncodedEvent, EventInfo};
use serde_json::{Map, Value};
use uuid::Uuid;

use crate::error::Error;
use crate::row::NewEvent;
use crate::twin::{MOST_TWINS, TWINS_HEADER, Twin};

/// Leaves room for the key and the envelope within Kafka's default limit of about 1,000,000.
pub const DEFAULT_MAX_EVENT_BYTES: usize = 900_000;
/// Keys and aggregate ids are indexed, and PostgreSQL refuses index entries over 2,704 bytes.
const MAX_KEY_BYTES: usize = 1024;
/// Readers stop at 128 levels, of which the envelope takes one.
const MAX_FIELD_DEPTH: usize = 100;

const OUR_HEADERS: [&str; 5] = [
    "eventId",
    "eventType",
    "traceparent",
    "tracestate",
    "content-type",
];

/// An event that is about to be published, with options.
///
/// `publish` takes one wherever it takes `&event`, and reports whatever is wrong with it.
///
/// ```
/// # use outbox_writer::Draft;
/// # #[derive(serde::Serialize, outbox_contracts::OutboxEvent)]
/// # #[topic = "order.order.paid"]
/// # #[outbox(no_contract)]
/// # struct OrderPaid { #[partition_key] order_id: i64 }
/// # let request_id = uuid::Uuid::new_v4();
/// let paid = Draft::new(&OrderPaid { order_id: 7 }).id(request_id).field("tenantId", "t7");
/// ```
#[derive(Debug)]
#[must_use = "a draft does nothing until it is published"]
pub struct Draft {
    event: Result<EncodedEvent, EncodeError>,
    twins: Vec<Result<EncodedEvent, EncodeError>>,
    options: Options,
}

#[derive(Clone, Debug, Default)]
struct Options {
    id: Option<Uuid>,
    occurred_at: Option<DateTime<Utc>>,
    actor_id: Option<String>,
    traceparent: Option<String>,
    tracestate: Option<String>,
    headers: BTreeMap<String, String>,
    extra: Map<String, Value>,
    expected: Option<u64>,
}

impl<E: Encode> From<&E> for Draft {
    fn from(event: &E) -> Self {
        Self::new(event)
    }
}

impl Draft {
    /// Serializes an event, or a member of a family.
    pub fn new(event: &impl Encode) -> Self {
        Self {
            event: event.encode(),
            twins: Vec::new(),
            options: Options::default(),
        }
    }

    /// Also publishes another version of the same event, on that version's own topic. These *twins* have
    /// one id and one sequence, and an inbox runs one handler: for the highest version that it takes.
    ///
    /// They must be of one aggregate, and differ in topic and in version. There can be 8 in all.
    pub fn also(mut self, twin: &impl Encode) -> Self {
        self.twins.push(twin.encode());
        self
    }

    /// The event's id; by default a new UUID of version 7. While an event with this id is in the
    /// table, publishing gives [`Error::Duplicate`].
    pub fn id(mut self, id: Uuid) -> Self {
        self.options.id = Some(id);
        self
    }

    /// When the event happened; by default, when it is written.
    pub fn occurred_at(mut self, time: impl Into<DateTime<Utc>>) -> Self {
        self.options.occurred_at = Some(time.into());
        self
    }

    /// Who caused the event: the envelope's `actorId`.
    pub fn actor(mut self, actor_id: impl Into<String>) -> Self {
        self.options.actor_id = Some(actor_id.into());
        self
    }

    /// The W3C trace context. With the `opentelemetry` feature it defaults to the current trace.
    pub fn trace(mut self, traceparent: impl Into<String>, tracestate: Option<&str>) -> Self {
        self.options.traceparent = Some(traceparent.into());
        self.options.tracestate = tracestate.map(str::to_owned);
        self
    }

    /// Sets a header of the Kafka record.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.options.headers.insert(name.into(), value.into());
        self
    }

    /// Sets a field of the envelope, such as `tenantId`.
    pub fn field(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.options.extra.insert(name.into(), value.into());
        self
    }

    /// Publishes only if the aggregate's last event has this sequence, 0 for a new aggregate, and
    /// otherwise gives [`Error::Conflict`].
    pub fn expected_sequence(mut self, sequence: u64) -> Self {
        self.options.expected = Some(sequence);
        self
    }

    /// Adds its row, and one for each twin.
    fn add_rows<E>(self, rows: &mut Vec<NewEvent>, max_bytes: usize) -> Result<(), Error<E>> {
        let Self {
            event,
            twins,
            mut options,
        } = self;
        if twins.is_empty() {
            rows.push(options.into_row(event.map_err(Error::Encode)?, max_bytes)?);
            return Ok(());
        }
        let mut events = std::iter::once(event)
            .chain(twins)
            .collect::<Result<Vec<_>, _>>()
            .map_err(Error::Encode)?;
        events.sort_by_key(|event| event.info.version());
        check_twins(&events).map_err(|problem| invalid(events[0].info, &problem))?;
        let id_given = options.id.is_some();
        let twin = |event: &EncodedEvent| Twin {
            topic: event.info.topic().as_str().to_owned(),
            event_type: event.info.event_type().to_owned(),
            event_version: event.info.version(),
            row_id: options.id.take().unwrap_or_else(Uuid::now_v7),
        };
        let twins: Vec<Twin> = events.iter().map(twin).collect();
        // Text and numbers always serialize.
        let header = serde_json::to_string(&twins).unwrap_or_default();
        options.headers.insert(TWINS_HEADER.to_owned(), header);
        // An inbox would take a later time under the same sequence for another event's.
        options.occurred_at.get_or_insert_with(Utc::now);
        for (index, (event, twin)) in events.into_iter().zip(twins).enumerate() {
            let row = options.clone().into_row(event, max_bytes)?;
            rows.push(NewEvent {
                id: twin.row_id,
                id_given: id_given && index == 0,
                is_twin: index > 0,
                ..row
            });
        }
        Ok(())
    }
}

/// The rows of all the events, or the first thing that is wrong with one.
pub fn rows_of<E>(
    events: impl IntoIterator<Item: Into<Draft>>,
    max_bytes: usize,
) -> Result<Vec<NewEvent>, Error<E>> {
    let events = events.into_iter();
    let mut rows = Vec::with_capacity(events.size_hint().0);
    for event in events {
        event.into().add_rows(&mut rows, max_bytes)?;
    }
    Ok(rows)
}

impl Options {
    fn into_row<E>(self, event: EncodedEvent, max_bytes: usize) -> Result<NewEvent, Error<E>> {
        let row = NewEvent {
            id: self.id.unwrap_or_else(Uuid::now_v7),
            id_given: self.id.is_some(),
            is_twin: false,
            info: event.info,
            aggregate_id: event.aggregate_id,
            partition_key: event.partition_key.into_string(),
            payload: event.payload,
            occurred_at: self.occurred_at,
            actor_id: self.actor_id,
            traceparent: self.traceparent,
            tracestate: self.tracestate,
            headers: None,
            extra: None,
            expected: self.expected.map(|n| i64::try_from(n).unwrap_or(i64::MAX)),
        };
        let checked = || {
            let row = NewEvent {
                headers: headers_text(self.headers)?,
                extra: extra_text(self.extra)?,
                ..row
            };
            check_row(&row, max_bytes).map(|()| row)
        };
        checked().map_err(|problem| invalid(event.info, &problem))
    }
}

fn invalid<E>(info: &EventInfo, problem: &str) -> Error<E> {
    Error::InvalidEvent(format!("cannot publish {}: {problem}", info.event_type()))
}

fn check_twins(events: &[EncodedEvent]) -> Result<(), String> {
    if events.len() > MOST_TWINS {
        return Err(format!(
            "it has {} versions, over the limit of {MOST_TWINS}; retire some",
            events.len()
        ));
    }
    let pairs = (0..events.len())
        .flat_map(|last| events[..last].iter().map(move |one| (one, &events[last])));
    for (one, other) in pairs {
        let (first, second) = (one.info, other.info);
        let problem = if first.topic() == second.topic() {
            "are on one topic; give the new version its own, with an ending such as `.v2`"
        } else if first.version() == second.version() {
            "have the same version; give the newer a higher one"
        } else if (first.aggregate_type(), &one.aggregate_id)
            != (second.aggregate_type(), &other.aggregate_id)
        {
            "are of different aggregates; publish them as separate events"
        } else if first.is_sequenced() != second.is_sequenced() {
            "differ in being unsequenced; make both so, or neither"
        } else if !first.is_sequenced() && one.partition_key != other.partition_key {
            "are unsequenced and have different keys; give them one key"
        } else {
            continue;
        };
        return Err(format!(
            "its twins on {} and {} {problem}",
            first.topic(),
            second.topic()
        ));
    }
    Ok(())
}

fn check_row(row: &NewEvent, max_bytes: usize) -> Result<(), String> {
    check_key("the partition key", &row.partition_key)?;
    check_key("the aggregate id", &row.aggregate_id)?;
    let texts = [
        ("the actor", &row.actor_id),
        ("the traceparent", &row.traceparent),
        ("the tracestate", &row.tracestate),
    ];
    for (what, text) in texts {
        check_text(what, text.as_deref().unwrap_or_default())?;
    }
    if let Some(time) = row.occurred_at
        && !(1..=9999).contains(&time.year())
    {
        return Err(format!(
            "{time} is out of range; give a time in the years 1 to 9999"
        ));
    }
    if row.expected.is_some() && !row.info.is_sequenced() {
        return Err(
            "it is unsequenced, so no sequence can be expected; drop one of the two".into(),
        );
    }
    let optional = [&row.headers, &row.extra].into_iter();
    let optional = optional.chain(texts.map(|(_, text)| text)).flatten();
    let bytes = row.payload.len() + optional.map(String::len).sum::<usize>();
    if bytes > max_bytes {
        return Err(format!(
            "it has {bytes} bytes, over the limit of {max_bytes}; send a reference to the data, or raise `max_event_bytes` and Kafka's limits"
        ));
    }
    Ok(())
}

fn check_key(what: &str, key: &str) -> Result<(), String> {
    match key.len() {
        0 => Err(format!(
            "{what} is empty; give the id of the thing that changed"
        )),
        1..=MAX_KEY_BYTES => check_text(what, key),
        bytes => Err(format!(
            "{what} has {bytes} bytes, over the limit of {MAX_KEY_BYTES}; use a shorter id or a hash of it"
        )),
    }
}

/// PostgreSQL would abort the caller's transaction over a NUL.
fn check_text(what: &str, text: &str) -> Result<(), String> {
    if text.contains('\0') {
        return Err(format!("{what} holds a NUL character; remove or escape it"));
    }
    Ok(())
}

fn headers_text(headers: BTreeMap<String, String>) -> Result<Option<String>, String> {
    for (name, value) in &headers {
        if name.is_empty() || name.starts_with("ce_") || OUR_HEADERS.contains(&name.as_str()) {
            return Err(format!("header {name:?} is reserved or unnamed; rename it"));
        }
        let what = format!("header {name:?}");
        check_text(&what, name).and(check_text(&what, value))?;
    }
    Ok((!headers.is_empty()).then(|| Value::from_iter(headers).to_string()))
}

fn extra_text(extra: Map<String, Value>) -> Result<Option<String>, String> {
    for (name, value) in &extra {
        if FIELDS.as_flattened().contains(&name.as_str()) {
            return Err(format!("field {name:?} belongs to the envelope; rename it"));
        }
        if !fits_depth(value, MAX_FIELD_DEPTH) {
            return Err(format!(
                "field {name:?} nests more than {MAX_FIELD_DEPTH} levels deep; flatten it"
            ));
        }
    }
    let text = (!extra.is_empty()).then(|| Value::Object(extra).to_string());
    let readable = text.as_deref().map_or(Ok(()), check_readable);
    readable.map_err(|error| format!("no consumer could read its fields: {error}; change them"))?;
    Ok(text)
}

fn fits_depth(value: &Value, levels: usize) -> bool {
    let fits = |inner| levels > 0 && fits_depth(inner, levels - 1);
    match value {
        Value::Array(items) => items.iter().all(fits),
        Value::Object(fields) => fields.values().all(fits),
        _ => true,
    }
}
