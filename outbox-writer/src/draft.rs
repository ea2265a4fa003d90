//! An event with its options, and the rows that it becomes.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use outbox_contracts::{Encode, EncodeError, EncodedEvent, EventInfo};
use serde_json::{Map, Value};
use uuid::Uuid;

use crate::checks::{check_row, check_twins, extra_text, headers_text};
use crate::context::{CAUSATION_HEADER, CORRELATION_HEADER, Cause, Defaults, Within};
use crate::error::Error;
use crate::row::NewEvent;
use crate::twin::{TWINS_HEADER, Twin};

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
    cause: Option<Cause>,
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
            cause: None,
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

    /// Sets the header `correlationId`, which all the events of one flow share. In a handler it
    /// defaults to the handled event's.
    pub fn correlation_id(self, id: impl Into<String>) -> Self {
        self.header(CORRELATION_HEADER, id)
    }

    /// Sets the header `causationId`. In a handler it defaults to the handled event's id.
    pub fn causation_id(self, id: impl Into<String>) -> Self {
        self.header(CAUSATION_HEADER, id)
    }

    /// Takes those two, and whatever the outbox passes on, from a received event. It is for a batch
    /// handler, in which only you know which event that is.
    pub fn caused_by(mut self, event: impl Into<Cause>) -> Self {
        self.cause = Some(event.into());
        self
    }

    pub(crate) fn has_time(&self) -> bool {
        self.options.occurred_at.is_some()
    }

    /// Publishes only if the aggregate's last event has this sequence, 0 for a new aggregate, and
    /// otherwise gives [`Error::Conflict`].
    pub fn expected_sequence(mut self, sequence: u64) -> Self {
        self.options.expected = Some(sequence);
        self
    }

    /// Adds its row, and one for each twin.
    fn add_rows<E>(
        self,
        rows: &mut Vec<NewEvent>,
        defaults: &Defaults,
        within: &Within,
    ) -> Result<(), Error<E>> {
        let Self {
            event,
            twins,
            mut options,
            cause,
        } = self;
        let (event, max_bytes) = (event.map_err(Error::Encode)?, defaults.max_event_bytes);
        let cause = cause.map(Within::Handler);
        let completed = defaults.complete(
            &mut options.extra,
            &mut options.headers,
            cause.as_ref().unwrap_or(within),
        );
        completed.map_err(|problem| invalid(event.info, &problem))?;
        if twins.is_empty() {
            rows.push(options.into_row(event, max_bytes)?);
            return Ok(());
        }
        let mut events = std::iter::once(Ok(event))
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
    defaults: &Defaults,
    within: &Within,
) -> Result<Vec<NewEvent>, Error<E>> {
    let events = events.into_iter();
    let mut rows = Vec::with_capacity(events.size_hint().0);
    for event in events {
        event.into().add_rows(&mut rows, defaults, within)?;
    }
    Ok(rows)
}

impl Options {
    fn into_row<E>(self, event: EncodedEvent, max_bytes: usize) -> Result<NewEvent, Error<E>> {
        let row = NewEvent {
            id: self.id.unwrap_or_else(Uuid::now_v7),
            id_given: self.id.is_some(),
            is_twin: false,
            is_sequenced: event.info.is_sequenced(),
            topic: event.info.topic().as_str().into(),
            event_type: event.info.event_type().into(),
            event_version: event.info.version(),
            aggregate_type: event.info.aggregate_type().into(),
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
