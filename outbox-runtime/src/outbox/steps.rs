//! The steps that make an outbox's tables, and the columns that those must have.

use std::collections::HashSet;

use crate::db::catalog::mysql_schema;
use crate::db::dialect::Dialect;
use crate::db::migrate::{Line, Step, TableColumns, step};
use crate::db::statement::sql;
use crate::db::store::Store;
use crate::relay::lease::LEASE_TABLES;

/// In the order in which they were released, so that a user's numbered files keep their numbers.
pub fn line(dialect: Dialect, keeps_history: bool) -> Line {
    let mut steps = vec![
        step!("outbox_1"),
        step!("relay_1"),
        Step {
            is_optional: true,
            ..step!("history_1")
        },
        step!("checks_1" on servers),
        step!("twins_1" on servers),
        step!("receipts_1": Postgres "postgres"),
        step!("positions_3": Postgres "postgres"),
        Step {
            indexes: if dialect == Dialect::Postgres {
                INDEXES
            } else {
                &[]
            },
            ..step!("outbox_3")
        },
    ];
    steps.retain(|step| keeps_history || !step.is_optional);

    Line {
        name: "outbox",
        steps,
        tables: [OUTBOX, LEASE_TABLES].concat(),
        #[cfg(feature = "existing")]
        advice: if dialect.is_embedded() {
            |_, _| None
        } else {
            crate::existing::guess::advice
        },
        #[cfg(not(feature = "existing"))]
        advice: |_, _| None,
    }
}

#[rustfmt::skip]
const OUTBOX: &[TableColumns] = &[
    ("", &[
        "position", "sequence", "created_at", "occurred_at",  "id",
        "event_version",  "discarded", "erased", "topic", "aggregate_type", "aggregate_id",
        "partition_key", "event_type", "previous", "actor_id", "traceparent", "tracestate",
        "headers", "extra", "payload",
    ]),
    ("_counters", &["sequence", "aggregate_type", "aggregate_id", "latest", "previous"]),
    ("_scheduled", &["schedule_key", "due_at", "created_at", "id", "aggregate_type", "aggregate_id", "events"]),
    ("_cursor", &["first_position", "last_position", "newest"]),
    ("_checkpoints", &["first_position", "last_position", "row_count", "sent_at"]),
    ("_exceptions", &["position", "sent_at", "held", "counted", "aggregate_type", "aggregate_id"]),
];

const INDEXES: &[(&str, &str)] = &[
    (
        "_by_position",
        "CREATE UNIQUE INDEX CONCURRENTLY {name_by_position} ON {table} (position)",
    ),
    (
        "_unsequenced",
        "CREATE INDEX CONCURRENTLY {name_unsequenced} ON {table} (aggregate_type, aggregate_id) WHERE sequence IS NULL",
    ),
];

/// A default `mysqldump` leaves them out, and nothing can be published without them.
pub async fn lacks_procedures(store: &Store) -> sqlx::Result<bool> {
    if store.dialect() != Dialect::MySql {
        return Ok(false);
    }
    let endings = [
        "_append",
        "_append_checked",
        "_append_later",
        "_cancel",
        "_check_open",
        "_new_id",
        "_publish",
        "_publish_twins",
        "_schedule",
    ];
    let names = sql(
        "SELECT LOWER(routine_name) FROM information_schema.routines WHERE routine_schema = {schema}",
    );
    let names: HashSet<String> = store
        .read(names.with("{schema}", mysql_schema(&store.tables)))
        .await?
        .map(|row| row.at(0))?;
    Ok(!endings
        .iter()
        .all(|ending| names.contains(&store.tables.name(ending).to_lowercase())))
}

#[test]
fn released_steps_are_unchanged() {
    assert_eq!(
        crate::db::tests::fixture::digests_of_released_steps(|dialect| line(dialect, true)),
        [
            "78b98595af6b5e054aba806ce706febdbf52ef42e80b2352d8d81351da5b530a",
            "ca67532d7744d3f827ddd80b6f7282361fbaaaab064bcfa70ec29d7acc835ffa",
            "481ea9da0e36891441398be9a0d3fae345cd9363bb526b918ecdf4de6eea6847"
        ]
    );
}
