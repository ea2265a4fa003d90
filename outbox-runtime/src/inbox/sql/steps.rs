//! The steps that make an inbox's tables, and the columns that those must have.

use crate::db::migrate::{Line, TableColumns, step};

pub fn line() -> Line {
    Line {
        name: "inbox",
        steps: vec![step!("inbox_1"), step!("offsets_1"), step!("inbox_3")],
        tables: TABLES.to_vec(),
        advice: |_, _| None,
    }
}

#[rustfmt::skip]
const TABLES: &[TableColumns] = &[
    ("", &[
        "id", "stream", "position", "state", "aside", "attempts", "reason", "retry_at",
        "failed_at", "early_turn", "excuse", "unclaimed_at", "letter_at", "received_at",
        "topic", "event_id", "event_type", "aggregate_id", "sequence", "previous",
        "occurred_ms", "record_partition", "record_offset", "record_key", "record_value",
        "record_headers", "source", "waits_for",
    ]),
    ("_cursors", &["stream", "progress", "wake_at", "holds", "version", "previous_version"]),
    ("_outages", &["handler_key", "verdict"]),
    ("_seen", &["topic", "event_id", "seen_at", "source", "key_digest"]),
    ("_ids", &["id_digest", "source_digest", "key_digest"]),
    ("_consumer", &["id", "rebuilt_at"]),
    ("_topics", &["consumer_group", "topic", "partitions", "forgot_at"]),
    ("_skips", &["id", "skipped_at", "gap", "decided_by", "stream", "topic", "event_id", "sequence", "detail"]),
    ("_joined", &["id", "joined_at"]),
    ("_offsets", &[
        "consumer_group", "topic", "partition_id", "next_offset", "first_offset", "generation", "sought",
        "fingerprints", "stored_at",
    ]),
    ("_workers", &["instance", "worker", "counter", "running", "alive_at"]),
    ("_unread", &["topic", "partition_id", "cause", "first_offset", "end_offset", "noticed_at"]),
    ("_types", &["topic", "event_type", "topic_has_handlers", "handled", "unhandled", "acknowledged"]),
];

#[test]
fn released_steps_are_unchanged() {
    assert_eq!(
        crate::db::tests::fixture::digests_of_released_steps(|_| line()),
        [
            "0de21a641d177fc11c76d83c8cbd276da4cdce201c6109c34ed0e923adf84410",
            "4e133329c1cbab36c5f22fef6a3ce806553702ebfe67573ed5bce3fd0cac61ed",
            "0adcdb78454fe46b2601073a17749ac013ad0ec6fd92d04708247aa1f936faa6"
        ]
    );
}
