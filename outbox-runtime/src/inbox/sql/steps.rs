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
            "95bd2609547ce060ffc42542416a900418a1f9f96e5c20a76014298ebb57788f",
            "52b9ad85c68b6465bd83066d9353926a754290b35f9946c90013ceb6ff1f6e02",
            "5cbb949372c9a06dfe9d3f3b48c043b1ec4587f7616566c652f3b8613ae42d3b"
        ]
    );
}
