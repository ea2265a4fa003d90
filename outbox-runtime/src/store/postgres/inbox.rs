//! The inbox on PostgreSQL, where a statement takes all its rows as arrays.
//!
//! The inbox's tables are small most of the time, and a plan that was kept from then would scan
//! them when they are large. So the statements that search by an array are not `persistent`.

use std::collections::HashMap;
use std::time::Duration;

use sqlx::postgres::PgRow;
use sqlx::{
    AssertSqlSafe, Executor as _, PgConnection, PgPool, Postgres, Transaction, query, query_scalar,
};

use super::array::array_of;
use super::inbox_write;
use crate::model::cursor::Cursor;
use crate::model::entry::{Entry, EventMeta, StreamId};
use crate::model::time::Time;
use crate::model::write_set::{SeenId, WriteSet};
use crate::names::TableNames;
use crate::store::rows::column::get;
use crate::store::rows::inbox::{cursors, seen_id, stored_entry, stream_entry, stream_id};
use crate::store::traits::inbox::{InboxStore, WriteOutcome};

impl InboxStore for Postgres {
    const MAX_WRITERS: usize = usize::MAX;
    const FAILURE_CAN_END_TRANSACTION: bool = false;

    async fn begin_inbox(
        pool: &PgPool,
        handler_timeout: Duration,
        lock_wait: Duration,
    ) -> sqlx::Result<Transaction<'static, Self>> {
        // A little longer than the handler's own, so that it is that one which reports.
        let statement = handler_timeout.as_millis() + 2_000;
        let idle = statement + 8_000;
        let lock = lock_wait.as_millis().max(1);
        let begin = format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED;
             SELECT set_config('outbox.role', current_setting('role'), true),
                 set_config('outbox.lock_timeout', current_setting('lock_timeout'), true),
                 set_config('outbox.statement_timeout', set_config('statement_timeout', '{statement}', true), true),
                 set_config('idle_in_transaction_session_timeout', '{idle}', true);
             SET LOCAL lock_timeout = {lock}"
        );
        pool.begin_with(AssertSqlSafe(begin)).await
    }

    async fn check_open(connection: &mut PgConnection) -> sqlx::Result<()> {
        // The savepoint fails if a handler has ended the transaction, and the next statement if it
        // has made it read-only. The role is put back for the session, in case it was set so.
        let probe = sqlx::raw_sql(
            "SAVEPOINT outbox_inbox; RELEASE outbox_inbox; SET LOCAL transaction_read_only = off;
             SELECT set_config(name, saved, name <> 'role')
             FROM unnest('{role, statement_timeout}'::text[]) name, current_setting('outbox.' || name) saved
             WHERE saved NOT IN ('', current_setting(name))",
        );
        connection.execute(probe).await.map(drop)
    }

    async fn lock_streams(
        connection: &mut PgConnection,
        tables: &TableNames,
        streams: &[&StreamId],
    ) -> sqlx::Result<HashMap<StreamId, Cursor>> {
        // An upsert, since `FOR UPDATE` locks nothing where there is no row yet.
        let sql = "INSERT INTO {table_cursors} AS own (stream) SELECT * FROM unnest($1)
                   ON CONFLICT (stream) DO UPDATE SET wake_at = own.wake_at RETURNING stream, progress";
        let lock = query(tables.sql(sql)).bind(array_of(streams, |stream| stream.as_str()));
        cursors(&lock.fetch_all(connection).await?)
    }

    async fn lock_free_streams(
        connection: &mut PgConnection,
        tables: &TableNames,
        streams: &[&StreamId],
    ) -> sqlx::Result<HashMap<StreamId, Cursor>> {
        let sql = "SELECT free.* FROM unnest($1) AS wanted (stream), LATERAL (
                       SELECT stream, progress FROM {table_cursors} WHERE stream = wanted.stream
                       FOR NO KEY UPDATE SKIP LOCKED) AS free";
        let mut names = array_of(streams, |stream| stream.as_str());
        let lock = query(tables.sql(sql)).persistent(false).bind(&names);
        let mut locked = cursors(&lock.fetch_all(&mut *connection).await?)?;
        names.retain(|name| !locked.contains_key(*name));
        if names.is_empty() {
            return Ok(locked);
        }
        // Inserting a row locks it. This waits only for another inserter, and all go in one order.
        // A conflict alone would also wait for whoever has updated the row.
        let sql = "INSERT INTO {table_cursors} (stream) SELECT stream FROM unnest($1) AS wanted (stream)
                   WHERE (SELECT 1 FROM {table_cursors} own WHERE own.stream = wanted.stream) IS NULL
                   ON CONFLICT DO NOTHING RETURNING stream, progress";
        let insert = query(tables.sql(sql)).persistent(false).bind(names);
        locked.extend(cursors(&insert.fetch_all(connection).await?)?);
        Ok(locked)
    }

    async fn held_after(
        connection: &mut PgConnection,
        tables: &TableNames,
        starts: &[(&StreamId, (i64, i64))],
        limit: usize,
    ) -> sqlx::Result<Vec<(StreamId, Entry)>> {
        // The statistics say that the table is empty when a backlog starts, and the plan would then
        // sort all of a stream's rows. The query itself turns sorting back on, once it is planned.
        let no_sort =
            "SELECT set_config('outbox.enable_sort', current_setting('enable_sort'), true),
                           set_config('enable_sort', 'off', true)";
        connection.execute(no_sort).await?;
        let sql = "SELECT held.* FROM unnest($1, $2, $3) AS start (stream, position, id), LATERAL (
                       SELECT * FROM {table}
                       WHERE stream = start.stream AND (position, id) > (start.position, start.id)
                         AND NOT (aside AND state IN ('dead', 'late'))
                       ORDER BY position, id LIMIT $4) AS held
                   WHERE (SELECT set_config('enable_sort', nullif(current_setting('outbox.enable_sort'), ''), true)) <> ''";
        query(tables.sql(sql))
            .persistent(false)
            .bind(array_of(starts, |(stream, _)| stream.as_str()))
            .bind(array_of(starts, |(_, (position, _))| *position))
            .bind(array_of(starts, |(_, (_, id))| *id))
            .bind(limit as i64)
            .try_map(|row: PgRow| stream_entry(&row))
            .fetch_all(connection)
            .await
    }

    async fn held_namesakes(
        connection: &mut PgConnection,
        tables: &TableNames,
        events: &[(&StreamId, &EventMeta)],
    ) -> sqlx::Result<Vec<(StreamId, Entry)>> {
        let sql = "SELECT held.* FROM unnest($1, $2, $3) AS event (stream, topic, id), LATERAL (
                       SELECT * FROM {table} WHERE event_id = event.id AND topic = event.topic
                         AND stream = event.stream AND sequence IS NULL LIMIT 1) AS held";
        query(tables.sql(sql))
            .persistent(false)
            .bind(array_of(events, |(stream, _)| stream.as_str()))
            .bind(array_of(events, |(_, meta)| &*meta.topic))
            .bind(array_of(events, |(_, meta)| &*meta.event_id))
            .try_map(|row: PgRow| stream_entry(&row))
            .fetch_all(connection)
            .await
    }

    async fn seen_among(
        connection: &mut PgConnection,
        tables: &TableNames,
        ids: &[(&str, String)],
    ) -> sqlx::Result<Vec<SeenId>> {
        // The limit keeps PostgreSQL from turning these look-ups into a scan.
        let sql = "SELECT seen.* FROM unnest($1, $2) AS event (topic, id), LATERAL (
                       SELECT topic, event_id, source FROM {table_seen}
                       WHERE topic = event.topic AND event_id = event.id LIMIT 1) AS seen";
        query(tables.sql(sql))
            .persistent(false)
            .bind(array_of(ids, |(topic, _)| *topic))
            .bind(array_of(ids, |(_, id)| &**id))
            .try_map(|row: PgRow| seen_id(&row))
            .fetch_all(connection)
            .await
    }

    async fn write_changes(
        connection: &mut PgConnection,
        tables: &TableNames,
        changes: &WriteSet,
        now: Time,
    ) -> sqlx::Result<WriteOutcome> {
        inbox_write::write_changes(connection, tables, changes, now).await
    }

    async fn due_streams(
        connection: &mut PgConnection,
        tables: &TableNames,
        by: Time,
        limit: usize,
    ) -> sqlx::Result<Vec<(StreamId, Time)>> {
        let sql = "SELECT stream, wake_at FROM {table_cursors} WHERE wake_at <= $1 ORDER BY wake_at LIMIT $2";
        let due = query(tables.sql(sql)).bind(by).bind(limit as i64);
        due.try_map(|row: PgRow| Ok((stream_id(&row)?, get(&row, "wake_at")?)))
            .fetch_all(connection)
            .await
    }

    async fn holding_streams(
        connection: &mut PgConnection,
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
        page.try_map(|row: PgRow| stream_id(&row))
            .fetch_all(connection)
            .await
    }

    async fn claim_dead_letters(
        connection: &mut PgConnection,
        tables: &TableNames,
        now: Time,
        lease: Time,
        limit: usize,
    ) -> sqlx::Result<Vec<Entry>> {
        // It holds several rows without their streams' locks, so waiting for one could deadlock.
        let sql = "UPDATE {table} SET letter_at = $2 WHERE id = ANY (ARRAY(
                       SELECT id FROM {table} WHERE letter_at <= $1 ORDER BY letter_at, id LIMIT $3
                       FOR NO KEY UPDATE SKIP LOCKED))
                   RETURNING *";
        let claim = query(tables.sql(sql))
            .bind(now)
            .bind(lease)
            .bind(limit as i64);
        let mut dead = claim
            .try_map(|row: PgRow| stored_entry(&row))
            .fetch_all(connection)
            .await?;
        dead.sort_by_key(|entry| (entry.status.failed_at, entry.row));
        Ok(dead)
    }

    async fn mark_dead_letter_sent(
        connection: &mut PgConnection,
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
        connection: &mut PgConnection,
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
        connection: &mut PgConnection,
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
