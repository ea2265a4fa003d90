//! The names that events carry on the wire.

/// A field of the envelope: its name in camel case, and in snake case.
pub type Field = [&'static str; 2];

pub const EVENT_ID: Field = ["eventId", "event_id"];
pub const EVENT_TYPE: Field = ["eventType", "event_type"];
pub const EVENT_VERSION: Field = ["eventVersion", "event_version"];
pub const OCCURRED_AT: Field = ["occurredAt", "occurred_at"];
pub const SOURCE: Field = ["source", "source"];
pub const AGGREGATE_TYPE: Field = ["aggregateType", "aggregate_type"];
pub const AGGREGATE_ID: Field = ["aggregateId", "aggregate_id"];
pub const TRACE_ID: Field = ["traceId", "trace_id"];
pub const ACTOR_ID: Field = ["actorId", "actor_id"];
pub const SEQUENCE: Field = ["sequence", "sequence"];
pub const PREVIOUS: Field = ["previous", "previous"];
pub const PAYLOAD: Field = ["payload", "payload"];

/// What other producers call the version. It stays among an envelope's other fields.
pub const SCHEMA_VERSION: [&str; 3] = ["schemaVersion", "schema_version", "schemaversion"];

/// A user's own fields cannot have these names.
pub const FIELDS: [Field; 12] = [
    EVENT_ID,
    EVENT_TYPE,
    EVENT_VERSION,
    OCCURRED_AT,
    SOURCE,
    AGGREGATE_TYPE,
    AGGREGATE_ID,
    TRACE_ID,
    ACTOR_ID,
    SEQUENCE,
    PREVIOUS,
    PAYLOAD,
];

/// The type of the placeholder for an event that an operator discarded.
pub const DISCARDED: &str = "OutboxDiscarded";
