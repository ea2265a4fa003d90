//! How far an inbox has read, and what it has missed.

use std::collections::HashMap;

use sqlx::postgres::PgRow;
use sqlx::{PgConnection, Postgres, query, query_as, query_scalar};

use super::array::array_of;
use crate::model::inbox_views::{UnhandledType, Unread};
use crate::model::offsets::{OffsetWrite, StoredOffset, TopicPartition};
use crate::model::workers::{InFlightEvents, OtherWorker, ServerTransaction, WorkerId};
use crate::model::write_set::TypeCount;
use crate::names::TableNames;
use crate::store::rows::column::to_json;
use crate::store::rows::offsets::{other_worker, stored_offset, unhandled_view, unread_view};
use crate::store::traits::offsets::OffsetStore;

impl OffsetStore for Postgres {
    async fn advance_counter(
        connection: &mut PgConnection,
        tables: &TableNames,
        worker: WorkerId<'_>,
        counter: i64,
    ) -> sqlx::Result<(Vec<(i32, i64)>, ServerTransaction)> {
        // The outer query does not see the upsert. It also ends the short wait for locks.
        let sql = "WITH own AS (
                       INSERT INTO {table_workers} (instance, worker, counter) VALUES ($1, $2, $3)
                       ON CONFLICT (instance, worker) DO UPDATE SET counter = $3, running = NULL, alive_at = DEFAULT)
                   SELECT coalesce(array_agg(worker), '{}'), coalesce(array_agg(counter), '{}'),
                       pg_backend_pid(), pg_current_xact_id()::xid::text,
                       set_config('lock_timeout', current_setting('outbox.lock_timeout'), true)
                   FROM {table_workers} WHERE instance = $1";
        let advance = query_as(tables.sql(sql))
            .bind(worker.instance)
            .bind(worker.worker)
            .bind(counter);
        let (workers, counters, process, id): (Vec<i32>, Vec<i64>, _, _) =
            advance.fetch_one(connection).await?;
        Ok((
            workers.into_iter().zip(counters).collect(),
            ServerTransaction { process, id },
        ))
    }

    async fn end_transaction(
        connection: &mut PgConnection,
        transaction: &ServerTransaction,
    ) -> sqlx::Result<bool> {
        // The id makes sure that the process has not gone on to another transaction.
        let sql = "SELECT coalesce(state = 'active', false), pg_terminate_backend(pid) FROM pg_stat_activity
                   WHERE pid = $1 AND backend_xid::text = $2";
        let end = query_scalar(sql)
            .bind(transaction.process)
            .bind(&transaction.id);
        Ok(end.fetch_optional(connection).await?.unwrap_or(false))
    }

    async fn set_running(
        connection: &mut PgConnection,
        tables: &TableNames,
        worker: WorkerId<'_>,
        running: Option<&InFlightEvents>,
    ) -> sqlx::Result<()> {
        // It need only outlast a crash of this process, so it waits for no disk.
        let sql = "INSERT INTO {table_workers} (instance, worker, running)
                   SELECT $1, $2, $3 FROM set_config('synchronous_commit', 'off', true)
                   ON CONFLICT (instance, worker) DO UPDATE SET running = $3, alive_at = DEFAULT";
        query(tables.sql(sql))
            .bind(worker.instance)
            .bind(worker.worker)
            .bind(running.map(to_json))
            .execute(connection)
            .await
            .map(drop)
    }

    async fn other_workers(
        connection: &mut PgConnection,
        tables: &TableNames,
        instance: &str,
    ) -> sqlx::Result<Vec<OtherWorker>> {
        let sql = "SELECT * FROM (
                       SELECT instance, running,
                           floor(extract(epoch FROM clock_timestamp() - max(alive_at) OVER own))::bigint AS silent_for
                       FROM {table_workers} WHERE instance <> $1 WINDOW own AS (PARTITION BY instance)) other
                   WHERE silent_for < 3600 ORDER BY running IS NULL, silent_for LIMIT 256";
        query(tables.sql(sql))
            .bind(instance)
            .try_map(|row: PgRow| other_worker(&row))
            .fetch_all(connection)
            .await
    }

    async fn remove_workers(
        connection: &mut PgConnection,
        tables: &TableNames,
        instance: &str,
    ) -> sqlx::Result<()> {
        let sql = "DELETE FROM {table_workers} WHERE instance = $1 OR instance IN (
                       SELECT instance FROM {table_workers} GROUP BY instance
                       HAVING max(alive_at) < now() - interval '1 day')";
        query(tables.sql(sql))
            .bind(instance)
            .execute(connection)
            .await
            .map(drop)
    }

    async fn write_offsets(
        connection: &mut PgConnection,
        tables: &TableNames,
        group: &str,
        writes: &[OffsetWrite],
    ) -> sqlx::Result<()> {
        if writes.is_empty() {
            return Ok(());
        }
        let sql = "WITH new (topic, partition_id, next, first, generation, sought, fingerprints, stored_at, read) AS (
                       SELECT * FROM unnest($2, $3, $4, $5, $6, $7, $8, $9, $10))
                   INSERT INTO {table_offsets} AS own (
                       consumer_group, topic, partition_id, next_offset, first_offset, generation, sought,
                       fingerprints, stored_at)
                   SELECT $1, topic, partition_id, next, first, generation, sought, fingerprints, stored_at FROM new
                   ON CONFLICT (consumer_group, topic, partition_id) DO UPDATE SET
                       next_offset = excluded.next_offset, first_offset = excluded.first_offset,
                       generation = excluded.generation, sought = excluded.sought,
                       fingerprints = excluded.fingerprints, stored_at = excluded.stored_at
                   WHERE own.generation = (SELECT read FROM new WHERE topic = own.topic AND partition_id = own.partition_id)
                     AND (excluded.generation, excluded.next_offset) >= (own.generation, own.next_offset)";
        query(tables.sql(sql))
            .bind(group)
            .bind(array_of(writes, |write| &*write.partition.topic))
            .bind(array_of(writes, |write| write.partition.partition))
            .bind(array_of(writes, |write| write.row.next))
            .bind(array_of(writes, |write| write.row.first))
            .bind(array_of(writes, |write| write.row.generation))
            .bind(array_of(writes, |write| write.row.sought))
            .bind(array_of(writes, |write| to_json(&write.row.fingerprints)))
            .bind(array_of(writes, |write| write.row.stored_at))
            .bind(array_of(writes, |write| write.read_generation))
            .execute(connection)
            .await
            .map(drop)
    }

    async fn stored_offsets(
        connection: &mut PgConnection,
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
        connection: &mut PgConnection,
        tables: &TableNames,
    ) -> sqlx::Result<Vec<String>> {
        query_scalar(tables.sql("SELECT DISTINCT consumer_group FROM {table_offsets} ORDER BY 1"))
            .fetch_all(connection)
            .await
    }

    async fn add_unread(
        connection: &mut PgConnection,
        tables: &TableNames,
        unread: &Unread,
    ) -> sqlx::Result<()> {
        let sql = "INSERT INTO {table_unread} AS own (topic, partition_id, cause, first_offset, end_offset, noticed_at)
                   VALUES ($1, $2, $3, $4, $5, $6)
                   ON CONFLICT (topic, partition_id, cause, first_offset) DO UPDATE
                   SET end_offset = greatest(own.end_offset, excluded.end_offset)";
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
        connection: &mut PgConnection,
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
        connection: &mut PgConnection,
        tables: &TableNames,
    ) -> sqlx::Result<Vec<Unread>> {
        let sql = "SELECT topic, partition_id, cause, first_offset, end_offset, noticed_at FROM {table_unread}
                   ORDER BY topic, partition_id, first_offset";
        query(tables.sql(sql))
            .try_map(|row: PgRow| unread_view(&row))
            .fetch_all(connection)
            .await
    }

    async fn count_type(
        connection: &mut PgConnection,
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
        connection: &mut PgConnection,
        tables: &TableNames,
    ) -> sqlx::Result<Vec<UnhandledType>> {
        let sql = "SELECT topic, event_type, unhandled, topic_has_handlers AND NOT acknowledged
                       AND topic NOT IN (SELECT topic FROM {table_types} WHERE handled) AS never_matched
                   FROM {table_types} WHERE unhandled > 0 ORDER BY unhandled DESC, topic, event_type";
        query(tables.sql(sql))
            .try_map(|row: PgRow| unhandled_view(&row))
            .fetch_all(connection)
            .await
    }

    async fn acknowledge_types(
        connection: &mut PgConnection,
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
