//! The components of our schema: which steps make each, and which columns it must have.

use super::traits::schema::SchemaStore;

/// The number of this build's stored format. It rises with each release that adds a step.
pub const FORMAT: i32 = 2;

/// Tables that are versioned together.
pub struct Component {
    pub name: &'static str,
    /// What makes version 1, then 2, and so on. A released step never changes.
    pub steps: Vec<Step>,
    pub tables: Tables,
}

pub struct Step {
    /// A template, with names such as `{table_cursors}`.
    pub sql: &'static str,
    /// The oldest [`FORMAT`] whose builds still work once this step has run. `None` for the steps
    /// of the first release, which came before this was recorded.
    pub oldest_format: Option<i32>,
    /// The ending of each table that it makes, and of the older one whose grants that gets.
    pub grants: &'static [(&'static str, &'static str)],
}

/// The ending of each table's name, with the columns that it has at the last version.
pub type Tables = &'static [(&'static str, &'static [&'static str])];

/// In the order in which they were released, so that a user's numbered files keep their numbers.
pub fn outbox<DB: SchemaStore>(keeps_history: bool) -> Vec<Component> {
    let mut components = outbox_tables::<DB>();
    components.extend(keeps_history.then(|| first_release("history", DB::SCRIPTS.history_1, &[])));
    let later = [
        ("checks", DB::SCRIPTS.checks_1, &[][..], &[][..]),
        ("twins", DB::SCRIPTS.twins_1, &[], &[]),
        (
            "receipts",
            DB::SCRIPTS.receipts_1,
            &[("_receipts", "_blocked")],
            RECEIPTS,
        ),
    ];
    for (name, sql, grants, tables) in later {
        components.extend(sql.map(|sql| Component {
            name,
            steps: vec![Step {
                sql,
                oldest_format: Some(1),
                grants,
            }],
            tables,
        }));
    }
    components
}

/// What a relay and an operator cannot do without.
pub fn outbox_tables<DB: SchemaStore>() -> Vec<Component> {
    let mut components = vec![first_release("outbox", DB::SCRIPTS.outbox_1, OUTBOX)];
    components.extend(relay::<DB>());
    components
}

/// All that the relay of an existing table needs.
pub fn relay<DB: SchemaStore>() -> Vec<Component> {
    vec![first_release("relay", DB::SCRIPTS.relay_1, RELAY)]
}

pub fn inbox<DB: SchemaStore>() -> Vec<Component> {
    let step = Step {
        sql: DB::SCRIPTS.offsets_1,
        oldest_format: Some(1),
        grants: &[
            ("_offsets", "_cursors"),
            ("_workers", "_cursors"),
            ("_unread", "_cursors"),
            ("_types", "_cursors"),
        ],
    };
    let mut components = held_events::<DB>();
    components.push(Component {
        name: "offsets",
        steps: vec![step],
        tables: OFFSETS,
    });
    components
}

/// What an operator needs to see and fix held events, which is all that the first release has.
pub fn held_events<DB: SchemaStore>() -> Vec<Component> {
    vec![first_release("inbox", DB::SCRIPTS.inbox_1, INBOX)]
}

/// The first release refuses a second version of a component that it knows, so these never get one.
fn first_release(name: &'static str, sql: &'static str, tables: Tables) -> Component {
    Component {
        name,
        steps: vec![Step {
            sql,
            oldest_format: None,
            grants: &[],
        }],
        tables,
    }
}

#[rustfmt::skip]
const OUTBOX: Tables = &[
    ("", &[
        "position", "sequence", "created_at", "occurred_at", "published_at", "id",
        "event_version", "held", "discarded", "topic", "aggregate_type", "aggregate_id",
        "partition_key", "event_type", "previous", "actor_id", "traceparent", "tracestate",
        "headers", "extra", "payload",
    ]),
    ("_counters", &["sequence", "aggregate_type", "aggregate_id", "latest", "previous"]),
];

#[rustfmt::skip]
const RELAY: Tables = &[
    ("_relay", &["term", "holder", "expires_at", "server", "keep_seconds", "keeps_history"]),
    ("_blocked", &[
        "aggregate_type", "aggregate_id", "position", "event_id", "event_type", "topic",
        "error", "attempts", "blocked_at", "trying", "retry_at",
    ]),
];

#[rustfmt::skip]
const RECEIPTS: Tables = &[
    ("_receipts", &["id", "term", "sent_at", "first_position", "last_position", "ids"]),
];

#[rustfmt::skip]
const INBOX: Tables = &[
    ("", &[
        "id", "stream", "position", "state", "aside", "attempts", "reason", "retry_at",
        "failed_at", "early_turn", "excuse", "unclaimed_at", "letter_at", "received_at",
        "topic", "event_id", "event_type", "aggregate_id", "sequence", "previous",
        "occurred_ms", "record_partition", "record_offset", "record_key", "record_value",
        "record_headers",
    ]),
    ("_cursors", &["stream", "progress", "wake_at"]),
    ("_seen", &["topic", "event_id", "seen_at"]),
    ("_skips", &["id", "skipped_at", "gap", "decided_by", "stream", "topic", "event_id", "sequence", "detail"]),
    ("_joined", &["id", "joined_at"]),
];

#[rustfmt::skip]
const OFFSETS: Tables = &[
    ("_offsets", &[
        "consumer_group", "topic", "partition_id", "next_offset", "first_offset", "generation", "sought",
        "fingerprints", "stored_at",
    ]),
    ("_workers", &["instance", "worker", "counter", "running", "alive_at"]),
    ("_unread", &["topic", "partition_id", "cause", "first_offset", "end_offset", "noticed_at"]),
    ("_types", &["topic", "event_type", "topic_has_handlers", "handled", "unhandled", "acknowledged"]),
];
