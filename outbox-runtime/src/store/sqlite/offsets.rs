//! How far an inbox has read, and what it has missed.

use std::collections::HashMap;

use sqlx::sqlite::SqliteRow;
use sqlx::{Sqlite, SqliteConnection, query, query_as, query_scalar};

use crate::model::inbox_views::{UnhandledType, Unread};
use crate::model::offsets::{OffsetWrite, StoredOffset, TopicPartition};
use crate::model::workers::{InFlightEvents, OtherWorker, ServerTransaction, WorkerId};
use crate::model::write_set::TypeCount;
use crate::names::TableNames;
use crate::store::rows::column::to_json;
use crate::store::rows::offsets::{other_worker, stored_offset, unhandled_view, unread_view};
use crate::store::traits::offsets::OffsetStore;

impl OffsetStore for Sqlite {
    async fn advance_counter(
        connection: &mut SqliteConnection,
        tables: &TableNames,
        worker: WorkerId<'_>,
        counter: i64,
    ) -> sqlx::Result<(Vec<(i32, i64)>, ServerTransaction)> {
        let sql = "SELECT worker, counter FROM {table_workers} WHERE instance = $1";
        let counters = query_as(tables.sql(sql))
            .bind(worker.instance)
            .fetch_all(&mut *connection)
            .await?;
        let sql = "INSERT INTO {table_workers} (instance, worker, counter) VALUES ($1, $2, $3)
                   ON CONFLICT DO UPDATE SET counter = $3, running = NULL, alive_at = excluded.alive_at";
        query(tables.sql(sql))
            .bind(worker.instance)
            .bind(worker.worker)
            .bind(counter)
            .execute(connection)
            .await?;
        Ok((counters, ServerTransaction::default()))
    }

    /// No connection can end another's.
    async fn end_transaction(
        _: &mut SqliteConnection,
        _: &ServerTransaction,
    ) -> sqlx::Result<bool> {
        Ok(false)
    }

    async fn set_running(
        connection: &mut SqliteConnection,
        tables: &TableNames,
        worker: WorkerId<'_>,
        running: Option<&InFlightEvents>,
    ) -> sqlx::Result<()> {
        let sql = "INSERT INTO {table_workers} (instance, worker, running) VALUES ($1, $2, $3)
                   ON CONFLICT DO UPDATE SET running = $3, alive_at = excluded.alive_at";
        query(tables.sql(sql))
            .bind(worker.instance)
            .bind(worker.worker)
            .bind(running.map(to_json))
            .execute(connection)
            .await
            .map(drop)
    }

    async fn other_workers(
        connection: &mut SqliteConnection,
        tables: &TableNames,
        instance: &str,
    ) -> sqlx::Result<Vec<OtherWorker>> {
        let sql = "SELECT * FROM (
                       SELECT instance, running,
                           CAST((julianday('now') - julianday(max(alive_at) OVER own)) * 86400 AS integer) AS silent_for
                       FROM {table_workers} WHERE instance <> $1 WINDOW own AS (PARTITION BY instance)) other
                   WHERE silent_for < 3600 ORDER BY running IS NULL, silent_for LIMIT 256";
        query(tables.sql(sql))
            .bind(instance)
            .try_map(|row: SqliteRow| other_worker(&row))
            .fetch_all(connection)
            .await
    }

    async fn remove_workers(
        connection: &mut SqliteConnection,
        tables: &TableNames,
        instance: &str,
    ) -> sqlx::Result<()> {
        let sql = "DELETE FROM {table_workers} WHERE instance = $1 OR instance IN (
                       SELECT instance FROM {table_workers} GROUP BY instance
                       HAVING julianday(max(alive_at)) < julianday('now') - 1)";
        query(tables.sql(sql))
            .bind(instance)
            .execute(connection)
            .await
            .map(drop)
    }

    async fn write_offsets(
        connection: &mut SqliteConnection,
        tables: &TableNames,
        group: &str,
        writes: &[OffsetWrite],
    ) -> sqlx::Result<()> {
        let sql = "INSERT INTO {table_offsets} AS own (
                       consumer_group, topic, partition_id, next_offset, first_offset, generation, sought,
                       fingerprints, stored_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
                   ON CONFLICT DO UPDATE SET
                       next_offset = excluded.next_offset, first_offset = excluded.first_offset,
                       generation = excluded.generation, sought = excluded.sought,
                       fingerprints = excluded.fingerprints, stored_at = excluded.stored_at
                   WHERE own.generation = $10
                     AND (excluded.generation, excluded.next_offset) >= (own.generation, own.next_offset)";
        for write in writes {
            query(tables.sql(sql))
                .bind(group)
                .bind(&*write.partition.topic)
                .bind(write.partition.partition)
                .bind(write.row.next)
                .bind(write.row.first)
                .bind(write.row.generation)
                .bind(write.row.sought)
                .bind(to_json(&write.row.fingerprints))
                .bind(write.row.stored_at)
                .bind(write.read_generation)
                .execute(&mut *connection)
                .await?;
        }
        Ok(())
    }

    async fn stored_offsets(
        connection: &mut SqliteConnection,
        tables: &TableNames,
        group: &str,
    ) -> sqlx::Result<HashMap<TopicPartition, StoredOffset>> {
        let sql = "SELECT topic, partition_id, next_offset, first_offset, generation, sought, fingerprints, stored_at
                   FROM {table_offsets} WHERE consumer_group = $1";
        query(tables.sql(sql))
            .bind(group)
            .fetch_all(connection)
            .await?
            .iter()
            .map(stored_offset)
            .collect()
    }

    async fn groups(
        connection: &mut SqliteConnection,
        tables: &TableNames,
    ) -> sqlx::Result<Vec<String>> {
        query_scalar(tables.sql("SELECT DISTINCT consumer_group FROM {table_offsets} ORDER BY 1"))
            .fetch_all(connection)
            .await
    }

    async fn add_unread(
        connection: &mut SqliteConnection,
        tables: &TableNames,
        unread: &Unread,
    ) -> sqlx::Result<()> {
        let sql = "INSERT INTO {table_unread} AS own (topic, partition_id, cause, first_offset, end_offset, noticed_at)
                   VALUES ($1, $2, $3, $4, $5, $6)
                   ON CONFLICT (topic, partition_id, cause, first_offset) DO UPDATE
                   SET end_offset = max(own.end_offset, excluded.end_offset)";
        query(tables.sql(sql))
            .bind(&unread.topic)
            .bind(unread.partition)
            .bind(unread.cause.as_str())
            .bind(unread.first_offset)
            .bind(unread.end_offset)
            .bind(unread.noticed_at)
            .execute(connection)
            .await
            .map(drop)
    }

    async fn remove_unread(
        connection: &mut SqliteConnection,
        tables: &TableNames,
        unread: &Unread,
    ) -> sqlx::Result<()> {
        let sql = "DELETE FROM {table_unread}
                   WHERE topic = $1 AND partition_id = $2 AND cause = $3 AND first_offset = $4 AND end_offset = $5";
        query(tables.sql(sql))
            .bind(&unread.topic)
            .bind(unread.partition)
            .bind(unread.cause.as_str())
            .bind(unread.first_offset)
            .bind(unread.end_offset)
            .execute(connection)
            .await
            .map(drop)
    }

    async fn list_unread(
        connection: &mut SqliteConnection,
        tables: &TableNames,
    ) -> sqlx::Result<Vec<Unread>> {
        let sql = "SELECT topic, partition_id, cause, first_offset, end_offset, noticed_at FROM {table_unread}
                   ORDER BY topic, partition_id, first_offset";
        query(tables.sql(sql))
            .try_map(|row: SqliteRow| unread_view(&row))
            .fetch_all(connection)
            .await
    }

    async fn count_type(
        connection: &mut SqliteConnection,
        tables: &TableNames,
        count: &TypeCount,
    ) -> sqlx::Result<()> {
        let sql = "INSERT INTO {table_types} AS own (topic, event_type, topic_has_handlers, handled, unhandled)
                   VALUES ($1, $2, $3, $4, $5)
                   ON CONFLICT (topic, event_type) DO UPDATE SET topic_has_handlers = $3,
                       handled = own.handled OR $4, unhandled = own.unhandled + $5";
        query(tables.sql(sql))
            .bind(&count.topic)
            .bind(&count.event_type)
            .bind(count.topic_has_handlers)
            .bind(count.handled)
            .bind(count.unhandled as i64)
            .execute(connection)
            .await
            .map(drop)
    }

    async fn unhandled_types(
        connection: &mut SqliteConnection,
        tables: &TableNames,
    ) -> sqlx::Result<Vec<UnhandledType>> {
        let sql = "SELECT topic, event_type, unhandled, topic_has_handlers AND NOT acknowledged
                       AND topic NOT IN (SELECT topic FROM {table_types} WHERE handled) AS never_matched
                   FROM {table_types} WHERE unhandled > 0 ORDER BY unhandled DESC, topic, event_type";
        query(tables.sql(sql))
            .try_map(|row: SqliteRow| unhandled_view(&row))
            .fetch_all(connection)
            .await
    }

    async fn acknowledge_types(
        connection: &mut SqliteConnection,
        tables: &TableNames,
        topic: &str,
    ) -> sqlx::Result<()> {
        query(tables.sql("UPDATE {table_types} SET acknowledged = true WHERE topic = $1"))
            .bind(topic)
            .execute(connection)
            .await
            .map(drop)
    }
}
