//! The inbox on SQLite, where a statement is cheap enough to run for each row.

use std::collections::HashMap;
use std::time::Duration;

use sqlx::sqlite::SqliteRow;
use sqlx::{Sqlite, SqliteConnection, SqlitePool, Transaction, query, query_scalar};

use super::inbox_write;
use crate::model::cursor::Cursor;
use crate::model::entry::{Entry, EventMeta, StreamId};
use crate::model::time::Time;
use crate::model::write_set::{SeenId, WriteSet};
use crate::names::TableNames;
use crate::store::rows::column::get;
use crate::store::rows::inbox::{cursors, seen_id, stored_entry, stream_entry, stream_id};
use crate::store::traits::inbox::{InboxStore, WriteOutcome};

impl InboxStore for Sqlite {
    const MAX_WRITERS: usize = 1;
    // Through `OR ROLLBACK`, `RAISE(ROLLBACK)` or a full disk.
    const FAILURE_CAN_END_TRANSACTION: bool = true;

    async fn begin_inbox(
        pool: &SqlitePool,
        _: Duration,
        _: Duration,
    ) -> sqlx::Result<Transaction<'static, Self>> {
        pool.begin_with("BEGIN IMMEDIATE; SAVEPOINT outbox_inbox")
            .await
    }

    async fn check_open(connection: &mut SqliteConnection) -> sqlx::Result<()> {
        // The savepoint ends with the transaction.
        query("RELEASE outbox_inbox; SAVEPOINT outbox_inbox")
            .execute(connection)
            .await
            .map(drop)
    }

    /// The transaction has locked the whole file.
    async fn lock_streams(
        connection: &mut SqliteConnection,
        tables: &TableNames,
        streams: &[&StreamId],
    ) -> sqlx::Result<HashMap<StreamId, Cursor>> {
        let sql = "INSERT INTO {table_cursors} (stream) VALUES ($1)
                   ON CONFLICT DO UPDATE SET wake_at = wake_at RETURNING stream, progress";
        let mut rows = Vec::new();
        for stream in streams {
            rows.extend(
                query(tables.sql(sql))
                    .bind(stream.as_str())
                    .fetch_all(&mut *connection)
                    .await?,
            );
        }
        cursors(&rows)
    }

    async fn lock_free_streams(
        connection: &mut SqliteConnection,
        tables: &TableNames,
        streams: &[&StreamId],
    ) -> sqlx::Result<HashMap<StreamId, Cursor>> {
        Self::lock_streams(connection, tables, streams).await
    }

    async fn held_after(
        connection: &mut SqliteConnection,
        tables: &TableNames,
        starts: &[(&StreamId, (i64, i64))],
        limit: usize,
    ) -> sqlx::Result<Vec<(StreamId, Entry)>> {
        let sql = "SELECT * FROM {table}
                   WHERE stream = $1 AND (position, id) > ($2, $3) AND NOT (aside AND state IN ('dead', 'late'))
                   ORDER BY position, id LIMIT $4";
        let mut held = Vec::new();
        for (stream, (position, id)) in starts {
            let page = query(tables.sql(sql))
                .bind(stream.as_str())
                .bind(position)
                .bind(id)
                .bind(limit as i64);
            held.extend(
                page.try_map(|row: SqliteRow| stream_entry(&row))
                    .fetch_all(&mut *connection)
                    .await?,
            );
        }
        Ok(held)
    }

    async fn held_namesakes(
        connection: &mut SqliteConnection,
        tables: &TableNames,
        events: &[(&StreamId, &EventMeta)],
    ) -> sqlx::Result<Vec<(StreamId, Entry)>> {
        let sql = "SELECT * FROM {table} WHERE event_id = $3 AND topic = $2 AND stream = $1 AND sequence IS NULL";
        let mut held = Vec::new();
        for (stream, meta) in events {
            let one = query(tables.sql(sql))
                .bind(stream.as_str())
                .bind(&meta.topic)
                .bind(&meta.event_id);
            held.extend(
                one.try_map(|row: SqliteRow| stream_entry(&row))
                    .fetch_all(&mut *connection)
                    .await?,
            );
        }
        Ok(held)
    }

    async fn seen_among(
        connection: &mut SqliteConnection,
        tables: &TableNames,
        ids: &[(&str, String)],
    ) -> sqlx::Result<Vec<SeenId>> {
        let sql =
            "SELECT topic, event_id, source FROM {table_seen} WHERE topic = $1 AND event_id = $2";
        let mut seen = Vec::new();
        for (topic, id) in ids {
            let one = query(tables.sql(sql)).bind(topic).bind(id);
            seen.extend(
                one.try_map(|row: SqliteRow| seen_id(&row))
                    .fetch_all(&mut *connection)
                    .await?,
            );
        }
        Ok(seen)
    }

    async fn write_changes(
        connection: &mut SqliteConnection,
        tables: &TableNames,
        changes: &WriteSet,
        now: Time,
    ) -> sqlx::Result<WriteOutcome> {
        inbox_write::write_changes(connection, tables, changes, now).await
    }

    async fn due_streams(
        connection: &mut SqliteConnection,
        tables: &TableNames,
        by: Time,
        limit: usize,
    ) -> sqlx::Result<Vec<(StreamId, Time)>> {
        let sql = "SELECT stream, wake_at FROM {table_cursors} WHERE wake_at <= $1 ORDER BY wake_at LIMIT $2";
        let due = query(tables.sql(sql)).bind(by).bind(limit as i64);
        due.try_map(|row: SqliteRow| Ok((stream_id(&row)?, get(&row, "wake_at")?)))
            .fetch_all(connection)
            .await
    }

    async fn holding_streams(
        connection: &mut SqliteConnection,
        tables: &TableNames,
        after: &StreamId,
        limit: usize,
    ) -> sqlx::Result<Vec<StreamId>> {
        let sql = "SELECT DISTINCT stream FROM {table}
                   WHERE stream > $1 AND NOT (aside AND state IN ('dead', 'late'))
                   ORDER BY stream LIMIT $2";
        let page = query(tables.sql(sql))
            .bind(after.as_str())
            .bind(limit as i64);
        page.try_map(|row: SqliteRow| stream_id(&row))
            .fetch_all(connection)
            .await
    }

    async fn claim_dead_letters(
        connection: &mut SqliteConnection,
        tables: &TableNames,
        now: Time,
        lease: Time,
        limit: usize,
    ) -> sqlx::Result<Vec<Entry>> {
        // Mostly there is none, and an update would lock the file to find that out.
        let sql = "SELECT 1 FROM {table} WHERE letter_at <= $1 LIMIT 1";
        if query(tables.sql(sql))
            .bind(now)
            .fetch_all(&mut *connection)
            .await?
            .is_empty()
        {
            return Ok(Vec::new());
        }
        let sql = "UPDATE {table} SET letter_at = $2 WHERE id IN (
                       SELECT id FROM {table} WHERE letter_at <= $1 ORDER BY letter_at, id LIMIT $3)
                   RETURNING *";
        let claim = query(tables.sql(sql))
            .bind(now)
            .bind(lease)
            .bind(limit as i64);
        let mut dead = claim
            .try_map(|row: SqliteRow| stored_entry(&row))
            .fetch_all(connection)
            .await?;
        dead.sort_by_key(|entry| (entry.status.failed_at, entry.row));
        Ok(dead)
    }

    async fn mark_dead_letter_sent(
        connection: &mut SqliteConnection,
        tables: &TableNames,
        row: i64,
        lease: Time,
    ) -> sqlx::Result<()> {
        let sql = "UPDATE {table} SET letter_at = NULL WHERE id = $1 AND letter_at = $2";
        query(tables.sql(sql))
            .bind(row)
            .bind(lease)
            .execute(connection)
            .await
            .map(drop)
    }

    async fn prune_seen(
        connection: &mut SqliteConnection,
        tables: &TableNames,
        before: Time,
        limit: usize,
    ) -> sqlx::Result<usize> {
        let sql = "DELETE FROM {table_seen} WHERE (topic, event_id) IN (
                       SELECT topic, event_id FROM {table_seen} WHERE seen_at < $1 ORDER BY seen_at LIMIT $2)";
        let delete = query(tables.sql(sql)).bind(before).bind(limit as i64);
        Ok(delete.execute(connection).await?.rows_affected() as usize)
    }

    async fn joined_at(
        connection: &mut SqliteConnection,
        tables: &TableNames,
        now: Time,
    ) -> sqlx::Result<Time> {
        let sql =
            "INSERT INTO {table_joined} (id, joined_at) VALUES (1, $1) ON CONFLICT DO NOTHING";
        query(tables.sql(sql))
            .bind(now)
            .execute(&mut *connection)
            .await?;
        query_scalar(tables.sql("SELECT joined_at FROM {table_joined}"))
            .fetch_one(connection)
            .await
    }
}
