//! Writes what an inbox's transaction has decided, mostly in one message.

use sqlx::MySqlConnection;

use super::dialect::is_duplicate;
use super::literal::{Literal as _, rows_by_key, rows_by_number, values};
use super::script::{KEYS_AT_ONCE, inserts, run, run_all};
use crate::model::entry::{Entry, EntryStatus, SkipReason, StreamId};
use crate::model::time::Time;
use crate::model::write_set::WriteSet;
use crate::names::TableNames;
use crate::store::rows::column::to_json;
use crate::store::rows::inbox::headers_json;
use crate::store::traits::inbox::WriteOutcome;

const STATUS_COLUMNS: [&str; 10] = [
    "position",
    "state",
    "aside",
    "attempts",
    "reason",
    "retry_at",
    "failed_at",
    "early_turn",
    "excuse",
    "unclaimed_at",
];

pub async fn write_changes(
    connection: &mut MySqlConnection,
    tables: &TableNames,
    changes: &WriteSet,
    now: Time,
) -> sqlx::Result<WriteOutcome> {
    // An upsert counts a row that was there as it counts a new one, so duplicates are left to fail.
    // Only an id that was seen can be one here.
    match run_all(connection, statements(tables, changes, now)).await {
        Err(error) if is_duplicate(&error) => return Ok(WriteOutcome::Raced),
        written => written?,
    };
    let mut already_held = 0;
    let mut left: Vec<&[_]> = changes.inserted.chunks(100).rev().collect();
    while let Some(rows) = left.pop() {
        let mut statements = insert_held(tables, rows);
        let (Some(insert), true) = (statements.pop(), statements.is_empty()) else {
            // They are too large for one statement, which alone fails as a whole.
            left.extend(rows.chunks(1).rev());
            continue;
        };
        match run(connection, insert).await {
            Err(error) if is_duplicate(&error) && rows.len() == 1 => already_held += 1,
            Err(error) if is_duplicate(&error) => left.extend(rows.chunks(1).rev()),
            written => drop(written?),
        }
    }
    Ok(WriteOutcome::Written { already_held })
}

/// All but the events to hold.
fn statements(tables: &TableNames, changes: &WriteSet, now: Time) -> Vec<String> {
    let (table, cursors) = (tables.qualified(""), tables.qualified("_cursors"));
    let into_cursors = format!("{cursors} (stream, progress, wake_at)");
    let mut all = inserts(
        &into_cursors,
        (changes.cursors.iter())
            .map(|(stream, cursor, wake)| values![stream.as_str(), to_json(cursor), wake]),
        "ON DUPLICATE KEY UPDATE progress = VALUES(progress), wake_at = VALUES(wake_at)",
    );
    all.extend(changes.idle_keys.chunks(KEYS_AT_ONCE).map(|streams| {
        let keys = streams.iter().map(|stream| [stream.as_str()]);
        format!("DELETE e FROM {}", rows_by_key(&cursors, ["stream"], keys))
    }));
    all.extend(inserts(
        &into_cursors,
        (changes.woken.iter()).map(|stream| values![stream.as_str(), "{}", now]),
        "ON DUPLICATE KEY UPDATE wake_at = VALUES(wake_at)",
    ));
    let deleted = changes.deleted.chunks(KEYS_AT_ONCE);
    all.extend(deleted.map(|ids| format!("DELETE e FROM {}", rows_by_number(&table, ids))));
    all.extend(
        changes
            .updated
            .iter()
            .map(|entry| update_held(&table, entry)),
    );
    all.extend(inserts(
        &tables.render("{table_skips} (skipped_at, gap, decided_by, stream, topic, event_id, sequence, detail)"),
        changes.skips.iter().map(|skip| {
            let (meta, stream) = (&skip.meta, skip.stream.as_str());
            values![now, skip.gap, skip.by.as_str(), stream, &*meta.topic, &*meta.event_id, meta.sequence, &*skip.detail]
        }),
        "",
    ));
    all.extend(inserts(
        &tables.render("{table_seen} (topic, event_id, source, seen_at)"),
        (changes.seen.added.iter())
            .map(|id| values![&*id.topic, &*id.event_id, id.source.as_deref(), now]),
        "",
    ));
    all
}

/// In the order of [`STATUS_COLUMNS`].
fn status_values(status: &EntryStatus) -> [String; 10] {
    [
        status.position.sql(),
        status.state.as_str().sql(),
        status.passed.sql(),
        i64::from(status.attempts).sql(),
        status.reason.as_deref().sql(),
        status.retry_at.sql(),
        status.failed_at.sql(),
        status.early_turn.sql(),
        status.gap_skip.map(SkipReason::as_str).sql(),
        status.unclaimed_at.sql(),
    ]
}

fn update_held(table: &str, entry: &Entry) -> String {
    let status = &entry.status;
    let columns = STATUS_COLUMNS.iter().zip(status_values(status));
    let columns: Vec<_> = columns
        .map(|(name, value)| format!("{name} = {value}"))
        .collect();
    // `letter_at` comes first, since an assignment sees those before it.
    format!(
        "UPDATE {table} SET letter_at = IF(state = 'dead' AND {} = 'dead', letter_at, {}), {} WHERE id = {}",
        status.state.as_str().sql(),
        status.dead_letter_due().sql(),
        columns.join(", "),
        entry.row.sql()
    )
}

fn insert_held(tables: &TableNames, rows: &[(StreamId, Entry)]) -> Vec<String> {
    let into = format!(
        "{} ({}, letter_at, stream, received_at, topic, event_id, event_type, aggregate_id, sequence, previous,
             occurred_ms, record_partition, record_offset, record_key, record_value, record_headers)",
        tables.qualified(""),
        STATUS_COLUMNS.join(", ")
    );
    let rows = rows.iter().map(|(stream, entry)| {
        let (meta, record) = (&entry.meta, &entry.record);
        let rest = values![
            entry.status.dead_letter_due(),
            stream.as_str(),
            entry.received_at,
            &*meta.topic,
            &*meta.event_id,
            meta.event_type.as_deref(),
            meta.aggregate_id.as_deref(),
            meta.sequence,
            meta.previous.as_ref().map(to_json),
            meta.occurred_ms,
            record.partition,
            record.offset,
            record.key(),
            record.value(),
            headers_json(record),
        ];
        format!("{}, {rest}", status_values(&entry.status).join(", "))
    });
    inserts(&into, rows, "")
}
