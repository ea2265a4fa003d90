//! How far an inbox has read, and what it has missed.

use std::collections::HashMap;

use sqlx::{MySql, MySqlConnection};
use uuid::Uuid;

use super::dialect::number;
use super::literal::{Literal as _, values};
use super::script::{run, run_all};
use crate::model::inbox_views::{UnhandledType, Unread};
use crate::model::offsets::{OffsetWrite, StoredOffset, TopicPartition};
use crate::model::workers::{InFlightEvents, OtherWorker, ServerTransaction, WorkerId};
use crate::model::write_set::TypeCount;
use crate::names::TableNames;
use crate::store::rows::column::{get, to_json};
use crate::store::rows::offsets::{other_worker, stored_offset, unhandled_view, unread_view};
use crate::store::traits::offsets::OffsetStore;

/// The error of `KILL` for a session that has ended.
const UNKNOWN_THREAD: u16 = 1094;

impl OffsetStore for MySql {
    /// A transaction has no name that an ordinary user can see, so it takes a named lock for one.
    async fn advance_counter(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        worker: WorkerId<'_>,
        counter: i64,
    ) -> sqlx::Result<(Vec<(i32, i64)>, ServerTransaction)> {
        let (table, instance) = (tables.qualified("_workers"), worker.instance.sql());
        let id = format!("outbox {}", Uuid::new_v4());
        let script = format!(
            "SELECT worker, counter FROM {table} WHERE instance = {instance};
             INSERT INTO {table} (instance, worker, counter, alive_at) VALUES ({instance}, {}, {counter}, UTC_TIMESTAMP(6))
             ON DUPLICATE KEY UPDATE counter = {counter}, running = NULL, alive_at = UTC_TIMESTAMP(6);
             SET @outbox_lock = '{id}',
                 SESSION innodb_lock_wait_timeout = CAST(COALESCE(@outbox_lock_wait, @@innodb_lock_wait_timeout) AS UNSIGNED);
             DO GET_LOCK(@outbox_lock, 0)",
            worker.worker
        );
        let answer = run(connection, script).await?;
        let counters = answer.map(|row| Ok((get(row, "worker")?, get(row, "counter")?)))?;
        Ok((counters, ServerTransaction { process: 0, id }))
    }

    async fn end_transaction(
        connection: &mut MySqlConnection,
        transaction: &ServerTransaction,
    ) -> sqlx::Result<bool> {
        let holder = format!(
            "SELECT id AS thread, command <> 'Sleep' AS active FROM information_schema.processlist
             WHERE id = IS_USED_LOCK(_utf8mb4 {})",
            transaction.id.sql()
        );
        let Some(row) = run(connection, holder).await?.rows.pop() else {
            return Ok(false);
        };
        let thread: u64 = get(&row, "thread")?;
        match run(connection, format!("KILL {thread}")).await {
            Err(error) if number(&error) != Some(UNKNOWN_THREAD) => Err(error),
            _ => get(&row, "active"),
        }
    }

    async fn set_running(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        worker: WorkerId<'_>,
        running: Option<&InFlightEvents>,
    ) -> sqlx::Result<()> {
        let sql = format!(
            "INSERT INTO {} (instance, worker, running, alive_at) VALUES ({}, UTC_TIMESTAMP(6))
             ON DUPLICATE KEY UPDATE running = VALUES(running), alive_at = VALUES(alive_at)",
            tables.qualified("_workers"),
            values![worker.instance, worker.worker, running.map(to_json)]
        );
        run(connection, sql).await.map(drop)
    }

    async fn other_workers(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        instance: &str,
    ) -> sqlx::Result<Vec<OtherWorker>> {
        let (table, instance) = (tables.qualified("_workers"), instance.sql());
        let sql = format!(
            "SELECT instance, running, silent_for FROM {table} JOIN (
                 SELECT instance, TIMESTAMPDIFF(SECOND, MAX(alive_at), UTC_TIMESTAMP(6)) AS silent_for
                 FROM {table} WHERE instance <> {instance} GROUP BY instance) other USING (instance)
             WHERE silent_for < 3600 ORDER BY running IS NULL, silent_for LIMIT 256"
        );
        run(connection, sql).await?.map(other_worker)
    }

    async fn remove_workers(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        instance: &str,
    ) -> sqlx::Result<()> {
        let (table, instance) = (tables.qualified("_workers"), instance.sql());
        let gone = format!(
            "SELECT instance, worker FROM {table} WHERE instance = {instance} OR instance IN (
                 SELECT instance FROM {table} GROUP BY instance HAVING MAX(alive_at) < UTC_TIMESTAMP(6) - INTERVAL 1 DAY)"
        );
        // By key, or it would wait for the rows of workers that are in a transaction.
        let deletes = run(connection, gone).await?.map(|row| {
            let (instance, worker): (String, i32) = (get(row, "instance")?, get(row, "worker")?);
            let instance = instance.sql();
            Ok(format!(
                "DELETE FROM {table} WHERE instance = {instance} AND worker = {worker}"
            ))
        })?;
        run_all(connection, deletes).await.map(drop)
    }

    async fn write_offsets(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        group: &str,
        writes: &[OffsetWrite],
    ) -> sqlx::Result<()> {
        let (table, group) = (tables.qualified("_offsets"), group.sql());
        let mut statements = Vec::new();
        for write in writes {
            let (row, topic) = (&write.row, write.partition.topic.sql());
            let (partition, next, generation) =
                (write.partition.partition, row.next, row.generation);
            let columns = format!(
                "next_offset = {next}, first_offset = {}, generation = {generation}, sought = {},
                 fingerprints = {}, stored_at = {}",
                row.first,
                row.sought,
                to_json(&row.fingerprints).sql(),
                row.stored_at.sql()
            );
            // An upsert can have no condition, so it only makes or locks the row.
            statements.push(format!(
                "INSERT INTO {table} SET consumer_group = {group}, topic = {topic}, partition_id = {partition}, {columns}
                 ON DUPLICATE KEY UPDATE topic = topic;
                 UPDATE {table} SET {columns}
                 WHERE consumer_group = {group} AND topic = {topic} AND partition_id = {partition}
                   AND generation = {} AND (generation, next_offset) <= ({generation}, {next})",
                write.read_generation.sql()
            ));
        }
        run_all(connection, statements).await.map(drop)
    }

    async fn stored_offsets(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        group: &str,
    ) -> sqlx::Result<HashMap<TopicPartition, StoredOffset>> {
        let (table, group) = (tables.qualified("_offsets"), group.sql());
        let sql = format!("SELECT * FROM {table} WHERE consumer_group = {group}");
        run(connection, sql).await?.map(stored_offset)
    }

    async fn groups(
        connection: &mut MySqlConnection,
        tables: &TableNames,
    ) -> sqlx::Result<Vec<String>> {
        let sql = tables.render("SELECT DISTINCT consumer_group FROM {table_offsets} ORDER BY 1");
        let answer = run(connection, sql).await?;
        answer.map(|row| get(row, "consumer_group"))
    }

    async fn add_unread(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        unread: &Unread,
    ) -> sqlx::Result<()> {
        let (cause, first, end) = (
            unread.cause.as_str(),
            unread.first_offset,
            unread.end_offset,
        );
        let sql = format!(
            "INSERT INTO {} (topic, partition_id, cause, first_offset, end_offset, noticed_at) VALUES ({})
             ON DUPLICATE KEY UPDATE end_offset = GREATEST(end_offset, {end})",
            tables.qualified("_unread"),
            values![unread.topic, unread.partition, cause, first, end, unread.noticed_at]
        );
        run(connection, sql).await.map(drop)
    }

    async fn remove_unread(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        unread: &Unread,
    ) -> sqlx::Result<()> {
        let (cause, first, end) = (
            unread.cause.as_str(),
            unread.first_offset,
            unread.end_offset,
        );
        let sql = format!(
            "DELETE FROM {} WHERE (topic, partition_id, cause, first_offset, end_offset) = ({})",
            tables.qualified("_unread"),
            values![unread.topic, unread.partition, cause, first, end]
        );
        run(connection, sql).await.map(drop)
    }

    async fn list_unread(
        connection: &mut MySqlConnection,
        tables: &TableNames,
    ) -> sqlx::Result<Vec<Unread>> {
        let sql = "SELECT * FROM {table_unread} ORDER BY topic, partition_id, first_offset";
        run(connection, tables.render(sql)).await?.map(unread_view)
    }

    async fn count_type(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        count: &TypeCount,
    ) -> sqlx::Result<()> {
        let (has_handlers, handled, unhandled) =
            (count.topic_has_handlers, count.handled, count.unhandled);
        let sql = format!(
            "INSERT INTO {} (topic, event_type, topic_has_handlers, handled, unhandled)
             VALUES ({}, {has_handlers}, {handled}, {unhandled})
             ON DUPLICATE KEY UPDATE topic_has_handlers = {has_handlers}, handled = handled OR {handled},
                 unhandled = unhandled + {unhandled}",
            tables.qualified("_types"),
            values![count.topic, count.event_type]
        );
        run(connection, sql).await.map(drop)
    }

    async fn unhandled_types(
        connection: &mut MySqlConnection,
        tables: &TableNames,
    ) -> sqlx::Result<Vec<UnhandledType>> {
        let sql = "SELECT topic, event_type, unhandled, topic_has_handlers AND NOT acknowledged
                       AND topic NOT IN (SELECT topic FROM {table_types} WHERE handled) AS never_matched
                   FROM {table_types} WHERE unhandled > 0 ORDER BY unhandled DESC, topic, event_type";
        let answer = run(connection, tables.render(sql)).await?;
        answer.map(unhandled_view)
    }

    async fn acknowledge_types(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        topic: &str,
    ) -> sqlx::Result<()> {
        let (table, topic) = (tables.qualified("_types"), topic.sql());
        let sql = format!("UPDATE {table} SET acknowledged = true WHERE topic = {topic}");
        run(connection, sql).await.map(drop)
    }
}
