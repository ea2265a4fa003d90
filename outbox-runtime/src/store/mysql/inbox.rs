//! The inbox on MySQL. What runs outside its transactions changes rows by key alone, and so locks
//! no gap at any isolation level.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use sqlx::{AssertSqlSafe, Executor as _, MySql, MySqlConnection, MySqlPool, Transaction};

use super::dialect::BEGIN;
use super::inbox_write;
use super::literal::{Literal as _, rows_by_key, rows_by_number, values};
use super::script::{KEYS_AT_ONCE, inserts, run, run_all};
use crate::model::cursor::Cursor;
use crate::model::entry::{Entry, EventMeta, StreamId};
use crate::model::time::Time;
use crate::model::write_set::{SeenId, WriteSet};
use crate::names::TableNames;
use crate::store::rows::column::get;
use crate::store::rows::inbox::{cursors, seen_id, stored_entry, stream_entry, stream_id};
use crate::store::traits::inbox::{InboxStore, WriteOutcome};

/// The statements that read the streams' cursors. `locking` follows each.
fn select_cursors(tables: &TableNames, streams: &[&StreamId], locking: &str) -> Vec<String> {
    let select = |streams: &[&StreamId]| {
        let keys = streams.iter().map(|stream| [stream.as_str()]);
        let rows = rows_by_key(&tables.qualified("_cursors"), ["stream"], keys);
        format!("SELECT stream, progress FROM {rows} {locking}")
    };
    streams.chunks(KEYS_AT_ONCE).map(select).collect()
}

impl InboxStore for MySql {
    const MAX_WRITERS: usize = usize::MAX;
    const FAILURE_CAN_END_TRANSACTION: bool = true;

    /// With autocommit off, what a handler writes after a deadlock can still be rolled back. The
    /// savepoint goes with the transaction, and so shows whether that is still the same one. The
    /// server closes the session of a frozen process after `wait_timeout`, which frees its locks.
    async fn begin_inbox(
        pool: &MySqlPool,
        handler_timeout: Duration,
        lock_wait: Duration,
    ) -> sqlx::Result<Transaction<'static, Self>> {
        let idle = handler_timeout.as_secs().min(2_000_000) + 10;
        let lock = lock_wait.as_secs().clamp(1, 2_000_000);
        let begin = format!(
            "{BEGIN}; SAVEPOINT outbox_inbox;
             SET @outbox_autocommit = @@autocommit + 0, @outbox_wait_timeout = @@wait_timeout,
                 @outbox_lock_wait = @@innodb_lock_wait_timeout;
             SET SESSION autocommit = 0, SESSION wait_timeout = {idle}, SESSION innodb_lock_wait_timeout = {lock}"
        );
        pool.begin_with(AssertSqlSafe(begin)).await
    }

    async fn check_open(connection: &mut MySqlConnection) -> sqlx::Result<()> {
        let probe = "RELEASE SAVEPOINT outbox_inbox; SAVEPOINT outbox_inbox";
        connection.execute(probe).await.map(drop)
    }

    async fn lock_streams(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        streams: &[&StreamId],
    ) -> sqlx::Result<HashMap<StreamId, Cursor>> {
        // An upsert, since `FOR UPDATE` locks nothing where there is no row yet.
        let mut statements = inserts(
            &tables.render("{table_cursors} (stream, progress)"),
            streams.iter().map(|stream| values![stream.as_str(), "{}"]),
            "ON DUPLICATE KEY UPDATE stream = stream",
        );
        statements.extend(select_cursors(tables, streams, ""));
        cursors(&run_all(connection, statements).await?.rows)
    }

    async fn lock_free_streams(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        streams: &[&StreamId],
    ) -> sqlx::Result<HashMap<StreamId, Cursor>> {
        let lock = select_cursors(tables, streams, "FOR UPDATE SKIP LOCKED");
        let mut locked = cursors(&run_all(connection, lock).await?.rows)?;
        let mut new = streams.to_vec();
        new.retain(|stream| !locked.contains_key(*stream));
        let taken = run_all(connection, select_cursors(tables, &new, "")).await?;
        let taken: HashSet<StreamId> = taken.map(stream_id)?;
        new.retain(|stream| !taken.contains(*stream));
        // This waits only for another inserter, and all go in one order.
        locked.extend(Self::lock_streams(connection, tables, &new).await?);
        Ok(locked)
    }

    async fn held_after(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        starts: &[(&StreamId, (i64, i64))],
        limit: usize,
    ) -> sqlx::Result<Vec<(StreamId, Entry)>> {
        let table = tables.qualified("");
        // Most streams hold nothing, and one look-up for all of them costs less than a query each.
        let streams: Vec<_> = starts.iter().map(|start| start.0.as_str().sql()).collect();
        let holding = streams.chunks(KEYS_AT_ONCE).map(|streams| {
            format!(
                "SELECT DISTINCT in_line, stream FROM {table} FORCE INDEX (by_line) WHERE in_line = 1 AND stream IN ({})",
                streams.join(", ")
            )
        });
        let holding: Vec<String> = holding.collect();
        let holding: HashSet<StreamId> = run_all(connection, holding).await?.map(stream_id)?;
        let mut pages = Vec::new();
        for (stream, (position, id)) in starts.iter().filter(|start| holding.contains(start.0)) {
            pages.push(format!(
                "SELECT * FROM {table} FORCE INDEX (by_line) WHERE in_line = 1 AND stream = {}
                   AND (position > {position} OR position = {position} AND id > {id})
                 ORDER BY position, id LIMIT {limit}",
                stream.as_str().sql()
            ));
        }
        run_all(connection, pages).await?.map(stream_entry)
    }

    async fn held_namesakes(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        events: &[(&StreamId, &EventMeta)],
    ) -> sqlx::Result<Vec<(StreamId, Entry)>> {
        let mut selects = Vec::new();
        for events in events.chunks(KEYS_AT_ONCE) {
            let keys = events
                .iter()
                .map(|(stream, meta)| values![&*meta.event_id, &*meta.topic, stream.as_str(), -1]);
            selects.push(format!(
                "SELECT * FROM {} FORCE INDEX (by_event) WHERE (event_id, topic, stream, sequence_or_none) IN (({}))",
                tables.qualified(""),
                Vec::from_iter(keys).join("), (")
            ));
        }
        run_all(connection, selects).await?.map(stream_entry)
    }

    async fn seen_among(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        ids: &[(&str, String)],
    ) -> sqlx::Result<Vec<SeenId>> {
        let mut selects = Vec::new();
        for ids in ids.chunks(KEYS_AT_ONCE) {
            let keys = ids.iter().map(|(topic, id)| [id.as_str(), topic]);
            let rows = rows_by_key(&tables.qualified("_seen"), ["event_id", "topic"], keys);
            selects.push(format!("SELECT topic, event_id, source FROM {rows}"));
        }
        run_all(connection, selects).await?.map(seen_id)
    }

    async fn write_changes(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        changes: &WriteSet,
        now: Time,
    ) -> sqlx::Result<WriteOutcome> {
        inbox_write::write_changes(connection, tables, changes, now).await
    }

    async fn due_streams(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        by: Time,
        limit: usize,
    ) -> sqlx::Result<Vec<(StreamId, Time)>> {
        let (table, by) = (tables.qualified("_cursors"), by.sql());
        let sql = format!(
            "SELECT stream, wake_at FROM {table} WHERE wake_at <= {by} ORDER BY wake_at LIMIT {limit}"
        );
        let answer = run(connection, sql).await?;
        answer.map(|row| Ok((stream_id(row)?, get(row, "wake_at")?)))
    }

    async fn holding_streams(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        after: &StreamId,
        limit: usize,
    ) -> sqlx::Result<Vec<StreamId>> {
        let (table, after) = (tables.qualified(""), after.as_str().sql());
        let sql = format!(
            "SELECT DISTINCT stream FROM {table} FORCE INDEX (by_line) WHERE in_line = 1 AND stream > {after}
             ORDER BY stream LIMIT {limit}"
        );
        run(connection, sql).await?.map(stream_id)
    }

    async fn claim_dead_letters(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        now: Time,
        lease: Time,
        limit: usize,
    ) -> sqlx::Result<Vec<Entry>> {
        let (table, now, lease) = (tables.qualified(""), now.sql(), lease.sql());
        let due = format!(
            "SELECT id FROM {table} WHERE letter_at <= {now} ORDER BY letter_at, id LIMIT {limit}"
        );
        let mut claimed = Vec::new();
        // One at a time: holding several rows without their streams' locks could deadlock.
        let due: Vec<i64> = run(connection, due).await?.map(|row| get(row, "id"))?;
        for id in due {
            let claim = format!(
                "UPDATE {table} SET letter_at = {lease} WHERE id = {id} AND letter_at <= {now}"
            );
            claimed.extend((run(connection, claim).await?.affected > 0).then_some(id));
        }
        if claimed.is_empty() {
            return Ok(Vec::new());
        }
        let rows = rows_by_number(&table, &claimed);
        let sql = format!("SELECT e.* FROM {rows} WHERE letter_at = {lease}");
        let mut dead: Vec<Entry> = run(connection, sql).await?.map(stored_entry)?;
        dead.sort_by_key(|entry| (entry.status.failed_at, entry.row));
        Ok(dead)
    }

    async fn mark_dead_letter_sent(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        row: i64,
        lease: Time,
    ) -> sqlx::Result<()> {
        let (table, lease) = (tables.qualified(""), lease.sql());
        let sql =
            format!("UPDATE {table} SET letter_at = NULL WHERE id = {row} AND letter_at = {lease}");
        run(connection, sql).await.map(drop)
    }

    async fn prune_seen(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        before: Time,
        limit: usize,
    ) -> sqlx::Result<usize> {
        let (table, before) = (tables.qualified("_seen"), before.sql());
        let old = format!(
            "SELECT event_id, topic FROM {table} WHERE seen_at < {before} ORDER BY seen_at LIMIT {limit}"
        );
        let old = run(connection, old).await?;
        let keys: Vec<[Vec<u8>; 2]> =
            old.map(|row| Ok([get(row, "event_id")?, get(row, "topic")?]))?;
        let mut deletes = Vec::new();
        for keys in keys.chunks(KEYS_AT_ONCE) {
            let keys = keys.iter().map(<[_; 2]>::each_ref);
            let rows = rows_by_key(&table, ["event_id", "topic"], keys);
            deletes.push(format!("DELETE e FROM {rows} WHERE seen_at < {before}"));
        }
        Ok(run_all(connection, deletes).await?.affected as usize)
    }

    async fn joined_at(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        now: Time,
    ) -> sqlx::Result<Time> {
        let (table, now) = (tables.qualified("_joined"), now.sql());
        let script = format!(
            "INSERT INTO {table} (id, joined_at) VALUES (1, {now}) ON DUPLICATE KEY UPDATE id = id;
             SELECT joined_at FROM {table}"
        );
        get(run(connection, script).await?.first()?, "joined_at")
    }
}
