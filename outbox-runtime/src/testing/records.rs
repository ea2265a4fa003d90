//! The records that a relay would send, and an inbox would get.

use chrono::Utc;
use outbox_writer::__private::NewEvent;

use crate::time::Time;
use crate::wire::outgoing::OutgoingRecord;
use crate::wire::record::Record;
use crate::wire::writing::{StoredRow, Wire, WireFormat};

pub fn wire(source: &str) -> Wire {
    Wire {
        format: WireFormat::Envelope,
        source: source.to_owned(),
        former_sources: Vec::new(),
    }
}

/// `place` is its sequence and its `previous`.
pub fn outgoing(
    source: &str,
    event: &NewEvent,
    place: Option<&(i64, String)>,
    now: Time,
) -> OutgoingRecord {
    wire(source).record(StoredRow {
        position: 0,
        id: &event.id.to_string(),
        topic: &event.topic,
        aggregate_type: &event.aggregate_type,
        aggregate_id: &event.aggregate_id,
        partition_key: &event.partition_key,
        event_type: &event.event_type,
        event_version: event.event_version.into(),
        damaged: None,
        occurred_at: event.occurred_at.or(Some(now)),
        sequence: place.map(|(sequence, _)| *sequence),
        previous: place.map(|(_, previous)| &**previous),
        actor_id: event.actor_id.as_deref(),
        traceparent: event.traceparent.as_deref(),
        tracestate: event.tracestate.as_deref(),
        headers: event.headers.as_deref(),
        extra: event.extra.as_deref(),
        discarded: false,
        payload: &event.payload,
        created_at: Some(now),
    })
}

pub fn arriving(sent: OutgoingRecord, offset: usize) -> Record {
    let own = [
        ("eventId".into(), sent.event_id.unwrap_or(sent.id)),
        ("eventType".into(), sent.event_type.into()),
    ];
    Record {
        topic: sent.topic.into(),
        partition: 0,
        offset: offset as i64,
        timestamp: Some(Utc::now()),
        key: sent.key.map(|key| key.as_bytes().to_vec()),
        value: sent.value,
        headers: own
            .into_iter()
            .chain(sent.headers)
            .map(|(name, value)| (name.into_owned(), Some(value.into_bytes())))
            .collect(),
    }
}
