//! Writes what an inbox's transaction has decided, with one statement for each kind of change.

use sqlx::postgres::PgArguments;
use sqlx::{PgConnection, Postgres, query};

use super::array::array_of;
use crate::model::cursor::Cursor;
use crate::model::entry::{Entry, EntryStatus, SkipReason, StreamId};
use crate::model::time::Time;
use crate::model::write_set::{SeenId, Skipped, WriteSet};
use crate::names::TableNames;
use crate::store::rows::column::to_json;
use crate::store::rows::inbox::headers_json;
use crate::store::traits::inbox::WriteOutcome;

type Statement<'q> = sqlx::query::Query<'q, Postgres, PgArguments>;

pub async fn write_changes(
    connection: &mut PgConnection,
    tables: &TableNames,
    changes: &WriteSet,
    now: Time,
) -> sqlx::Result<WriteOutcome> {
    let WriteSet {
        cursors,
        idle_keys,
        woken,
        deleted,
        updated,
        inserted,
        skips,
        seen,
        ..
    } = changes;
    let mut run = Runner(connection);
    run.each(cursors, |rows| save_cursors(tables, rows)).await?;
    run.each(idle_keys, |rows| delete_cursors(tables, rows))
        .await?;
    run.each(woken, |rows| wake_streams(tables, rows, now))
        .await?;
    run.each(deleted, |rows| delete_held(tables, rows)).await?;
    run.each(updated, |rows| update_held(tables, rows)).await?;
    let newly_held = run.each(inserted, |rows| insert_held(tables, rows)).await?;
    run.each(skips, |rows| insert_skips(tables, rows, now))
        .await?;
    let newly_seen = run
        .each(&seen.added, |rows| insert_seen(tables, rows, now))
        .await?;
    Ok(if newly_seen < seen.added.len() {
        WriteOutcome::Raced
    } else {
        WriteOutcome::Written {
            already_held: inserted.len() - newly_held,
        }
    })
}

struct Runner<'c>(&'c mut PgConnection);

impl Runner<'_> {
    /// Runs the statement unless there are no rows for it, and says how many it changed.
    async fn each<R: Sync>(
        &mut self,
        rows: &[R],
        statement: impl FnOnce(&[R]) -> Statement<'static>,
    ) -> sqlx::Result<usize> {
        if rows.is_empty() {
            return Ok(0);
        }
        Ok(statement(rows).execute(&mut *self.0).await?.rows_affected() as usize)
    }
}

fn save_cursors(
    tables: &TableNames,
    rows: &[(StreamId, Cursor, Option<Time>)],
) -> Statement<'static> {
    // The rows exist. An upsert finds them through the index whatever the statistics say.
    let sql = "INSERT INTO {table_cursors} (stream, progress, wake_at) SELECT * FROM unnest($1, $2, $3)
               ON CONFLICT (stream) DO UPDATE SET progress = excluded.progress, wake_at = excluded.wake_at";
    query(tables.sql(sql))
        .bind(array_of(rows, |(stream, _, _)| stream.as_str()))
        .bind(array_of(rows, |(_, cursor, _)| to_json(cursor)))
        .bind(array_of(rows, |(_, _, wake)| *wake))
}

fn delete_cursors(tables: &TableNames, streams: &[StreamId]) -> Statement<'static> {
    let sql = "DELETE FROM {table_cursors} WHERE stream = ANY ($1)";
    query(tables.sql(sql))
        .persistent(false)
        .bind(array_of(streams, StreamId::as_str))
}

fn wake_streams(tables: &TableNames, streams: &[StreamId], now: Time) -> Statement<'static> {
    let sql = "INSERT INTO {table_cursors} (stream, wake_at) SELECT DISTINCT *, $2 FROM unnest($1)
               ON CONFLICT (stream) DO UPDATE SET wake_at = excluded.wake_at";
    query(tables.sql(sql))
        .bind(array_of(streams, StreamId::as_str))
        .bind(now)
}

fn delete_held(tables: &TableNames, ids: &[i64]) -> Statement<'static> {
    let sql = "DELETE FROM {table} WHERE id = ANY ($1)";
    query(tables.sql(sql)).persistent(false).bind(ids)
}

fn update_held(tables: &TableNames, entries: &[Entry]) -> Statement<'static> {
    let sql = "UPDATE {table} AS own SET
                   position = new.position, state = new.state, aside = new.aside, attempts = new.attempts,
                   reason = new.reason, retry_at = new.retry_at, failed_at = new.failed_at,
                   early_turn = new.early_turn, excuse = new.excuse, unclaimed_at = new.unclaimed_at,
                   letter_at = CASE WHEN own.state = 'dead' AND new.state = 'dead' THEN own.letter_at
                                    ELSE new.letter_at END
               FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) AS new (
                   position, state, aside, attempts, reason, retry_at, failed_at, early_turn, excuse,
                   unclaimed_at, letter_at, id)
               WHERE own.id = new.id AND own.id = ANY ($12)";
    let update = query(tables.sql(sql)).persistent(false);
    bind_statuses(update, &array_of(entries, |entry| &entry.status))
        .bind(array_of(entries, |entry| entry.row))
}

fn insert_held(tables: &TableNames, rows: &[(StreamId, Entry)]) -> Statement<'static> {
    let sql = "INSERT INTO {table} (
                   position, state, aside, attempts, reason, retry_at, failed_at, early_turn, excuse,
                   unclaimed_at, letter_at, stream, received_at, topic, event_id, event_type, aggregate_id,
                   sequence, previous, occurred_ms, record_partition, record_offset, record_key,
                   record_value, record_headers)
               SELECT * FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14,
                   $15, $16, $17, $18, $19, $20, $21, $22, $23, $24, $25)
               ON CONFLICT DO NOTHING";
    bind_statuses(
        query(tables.sql(sql)),
        &array_of(rows, |(_, entry)| &entry.status),
    )
    .bind(array_of(rows, |(stream, _)| stream.as_str()))
    .bind(array_of(rows, |(_, entry)| entry.received_at))
    .bind(array_of(rows, |(_, entry)| &*entry.meta.topic))
    .bind(array_of(rows, |(_, entry)| &*entry.meta.event_id))
    .bind(array_of(rows, |(_, entry)| {
        entry.meta.event_type.as_deref()
    }))
    .bind(array_of(rows, |(_, entry)| {
        entry.meta.aggregate_id.as_deref()
    }))
    .bind(array_of(rows, |(_, entry)| entry.meta.sequence))
    .bind(array_of(rows, |(_, entry)| {
        entry.meta.previous.as_ref().map(to_json)
    }))
    .bind(array_of(rows, |(_, entry)| entry.meta.occurred_ms))
    .bind(array_of(rows, |(_, entry)| entry.record.partition))
    .bind(array_of(rows, |(_, entry)| entry.record.offset))
    .bind(array_of(rows, |(_, entry)| entry.record.key()))
    .bind(array_of(rows, |(_, entry)| entry.record.value()))
    .bind(array_of(rows, |(_, entry)| headers_json(&entry.record)))
}

/// Binds `$1` to `$11`.
fn bind_statuses(statement: Statement<'static>, rows: &[&EntryStatus]) -> Statement<'static> {
    statement
        .bind(array_of(rows, |status| status.position))
        .bind(array_of(rows, |status| status.state.as_str()))
        .bind(array_of(rows, |status| status.passed))
        .bind(array_of(rows, |status| i64::from(status.attempts)))
        .bind(array_of(rows, |status| status.reason.as_deref()))
        .bind(array_of(rows, |status| status.retry_at))
        .bind(array_of(rows, |status| status.failed_at))
        .bind(array_of(rows, |status| status.early_turn))
        .bind(array_of(rows, |status| {
            status.gap_skip.map(SkipReason::as_str)
        }))
        .bind(array_of(rows, |status| status.unclaimed_at))
        .bind(array_of(rows, |status| status.dead_letter_due()))
}

fn insert_skips(tables: &TableNames, rows: &[Skipped], now: Time) -> Statement<'static> {
    let sql = "INSERT INTO {table_skips} (skipped_at, gap, decided_by, stream, topic, event_id, sequence, detail)
               SELECT $1, * FROM unnest($2, $3, $4, $5, $6, $7, $8)";
    query(tables.sql(sql))
        .bind(now)
        .bind(array_of(rows, |skip| skip.gap))
        .bind(array_of(rows, |skip| skip.by.as_str()))
        .bind(array_of(rows, |skip| skip.stream.as_str()))
        .bind(array_of(rows, |skip| &*skip.meta.topic))
        .bind(array_of(rows, |skip| &*skip.meta.event_id))
        .bind(array_of(rows, |skip| skip.meta.sequence))
        .bind(array_of(rows, |skip| &*skip.detail))
}

fn insert_seen(tables: &TableNames, ids: &[SeenId], now: Time) -> Statement<'static> {
    let sql = "INSERT INTO {table_seen} (topic, event_id, source, seen_at) SELECT *, $4 FROM unnest($1, $2, $3)
               ON CONFLICT DO NOTHING";
    query(tables.sql(sql))
        .bind(array_of(ids, |id| &*id.topic))
        .bind(array_of(ids, |id| &*id.event_id))
        .bind(array_of(ids, |id| id.source.as_deref()))
        .bind(now)
}
