//! Writes what an inbox's transaction has decided, row by row.

use sqlx::sqlite::SqliteArguments;
use sqlx::{Sqlite, SqliteConnection, query};

use crate::model::cursor::Cursor;
use crate::model::entry::{Entry, EntryStatus, SkipReason, StreamId};
use crate::model::time::Time;
use crate::model::write_set::{SeenId, Skipped, WriteSet};
use crate::names::TableNames;
use crate::store::rows::column::to_json;
use crate::store::rows::inbox::headers_json;
use crate::store::traits::inbox::WriteOutcome;

type Statement = sqlx::query::Query<'static, Sqlite, SqliteArguments>;

pub async fn write_changes(
    connection: &mut SqliteConnection,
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
    run.each(cursors, |row| save_cursor(tables, row)).await?;
    run.each(idle_keys, |row| delete_cursor(tables, row))
        .await?;
    run.each(woken, |row| wake_stream(tables, row, now)).await?;
    run.each(deleted, |row| delete_held(tables, *row)).await?;
    run.each(updated, |row| update_held(tables, row)).await?;
    let newly_held = run.each(inserted, |row| insert_held(tables, row)).await?;
    run.each(skips, |row| insert_skip(tables, row, now)).await?;
    let newly_seen = run
        .each(&seen.added, |row| insert_seen(tables, row, now))
        .await?;
    Ok(if newly_seen < seen.added.len() {
        WriteOutcome::Raced
    } else {
        WriteOutcome::Written {
            already_held: inserted.len() - newly_held,
        }
    })
}

struct Runner<'c>(&'c mut SqliteConnection);

impl Runner<'_> {
    /// Runs the statement for each row, and says how many it changed.
    async fn each<R: Sync>(
        &mut self,
        rows: &[R],
        statement: impl Fn(&R) -> Statement,
    ) -> sqlx::Result<usize> {
        let mut changed = 0;
        for row in rows {
            changed += statement(row).execute(&mut *self.0).await?.rows_affected() as usize;
        }
        Ok(changed)
    }
}

fn save_cursor(
    tables: &TableNames,
    (stream, cursor, wake): &(StreamId, Cursor, Option<Time>),
) -> Statement {
    let sql = "INSERT INTO {table_cursors} (stream, progress, wake_at) VALUES ($1, $2, $3)
               ON CONFLICT DO UPDATE SET progress = excluded.progress, wake_at = excluded.wake_at";
    query(tables.sql(sql))
        .bind(stream.as_str())
        .bind(to_json(cursor))
        .bind(wake)
}

fn delete_cursor(tables: &TableNames, stream: &StreamId) -> Statement {
    query(tables.sql("DELETE FROM {table_cursors} WHERE stream = $1")).bind(stream.as_str())
}

fn wake_stream(tables: &TableNames, stream: &StreamId, now: Time) -> Statement {
    let sql = "INSERT INTO {table_cursors} (stream, wake_at) VALUES ($1, $2)
               ON CONFLICT DO UPDATE SET wake_at = excluded.wake_at";
    query(tables.sql(sql)).bind(stream.as_str()).bind(now)
}

fn delete_held(tables: &TableNames, id: i64) -> Statement {
    query(tables.sql("DELETE FROM {table} WHERE id = $1")).bind(id)
}

fn update_held(tables: &TableNames, entry: &Entry) -> Statement {
    let sql = "UPDATE {table} SET
                   position = $1, state = $2, aside = $3, attempts = $4, reason = $5, retry_at = $6,
                   failed_at = $7, early_turn = $8, excuse = $9, unclaimed_at = $10,
                   letter_at = CASE WHEN state = 'dead' AND $2 = 'dead' THEN letter_at ELSE $11 END
               WHERE id = $12";
    bind_status(query(tables.sql(sql)), &entry.status).bind(entry.row)
}

fn insert_held(tables: &TableNames, (stream, entry): &(StreamId, Entry)) -> Statement {
    let sql = "INSERT INTO {table} (
                   position, state, aside, attempts, reason, retry_at, failed_at, early_turn, excuse,
                   unclaimed_at, letter_at, stream, received_at, topic, event_id, event_type, aggregate_id,
                   sequence, previous, occurred_ms, record_partition, record_offset, record_key,
                   record_value, record_headers)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14,
                   $15, $16, $17, $18, $19, $20, $21, $22, $23, $24, $25)
               ON CONFLICT DO NOTHING";
    bind_status(query(tables.sql(sql)), &entry.status)
        .bind(stream.as_str())
        .bind(entry.received_at)
        .bind(&*entry.meta.topic)
        .bind(&*entry.meta.event_id)
        .bind(entry.meta.event_type.as_deref())
        .bind(entry.meta.aggregate_id.as_deref())
        .bind(entry.meta.sequence)
        .bind(entry.meta.previous.as_ref().map(to_json))
        .bind(entry.meta.occurred_ms)
        .bind(entry.record.partition)
        .bind(entry.record.offset)
        .bind(entry.record.key())
        .bind(entry.record.value())
        .bind(headers_json(&entry.record))
}

/// Binds `$1` to `$11`.
fn bind_status(statement: Statement, status: &EntryStatus) -> Statement {
    statement
        .bind(status.position)
        .bind(status.state.as_str())
        .bind(status.passed)
        .bind(i64::from(status.attempts))
        .bind(status.reason.as_deref())
        .bind(status.retry_at)
        .bind(status.failed_at)
        .bind(status.early_turn)
        .bind(status.gap_skip.map(SkipReason::as_str))
        .bind(status.unclaimed_at)
        .bind(status.dead_letter_due())
}

fn insert_skip(tables: &TableNames, skip: &Skipped, now: Time) -> Statement {
    let sql = "INSERT INTO {table_skips} (skipped_at, gap, decided_by, stream, topic, event_id, sequence, detail)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8)";
    query(tables.sql(sql))
        .bind(now)
        .bind(skip.gap)
        .bind(skip.by.as_str())
        .bind(skip.stream.as_str())
        .bind(&*skip.meta.topic)
        .bind(&*skip.meta.event_id)
        .bind(skip.meta.sequence)
        .bind(&*skip.detail)
}

fn insert_seen(tables: &TableNames, id: &SeenId, now: Time) -> Statement {
    let sql = "INSERT INTO {table_seen} (topic, event_id, source, seen_at) VALUES ($1, $2, $3, $4)
               ON CONFLICT DO NOTHING";
    query(tables.sql(sql))
        .bind(&id.topic)
        .bind(&id.event_id)
        .bind(&id.source)
        .bind(now)
}
