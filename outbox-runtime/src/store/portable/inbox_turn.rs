//! The statements of a transaction that handles events, each for all its streams at once.

use super::inbox::{FOR_UPDATE, SKIP_LOCKED, execute, for_each};
use super::inbox_rows::{self as rows, Given};
use super::{Connection, Db, Row};
use crate::inbox::order::{Cursor, Entry, StreamId, Time, WriteSet};
use crate::inbox::store::{Inserted, TurnStore};
use crate::tables::TableNames;
use sqlx::Row as _;
use std::collections::HashMap;

// `WHERE true` keeps SQLite from reading `ON CONFLICT` as part of a join.
impl TurnStore for Db {
    async fn lock_streams(
        connection: &mut Connection,
        tables: &TableNames,
        streams: &[&StreamId],
    ) -> sqlx::Result<HashMap<StreamId, Cursor>> {
        // An upsert, since `FOR UPDATE` locks nothing where there is no row yet.
        let sql =
            "INSERT INTO {table_cursors} AS own (stream) SELECT stream FROM {given} WHERE true
                   ON CONFLICT (stream) DO UPDATE SET wake_at = own.wake_at
                   RETURNING stream, progress";
        cursors(&execute(connection, tables, sql, names(streams)).await?)
    }

    async fn lock_free_streams(
        connection: &mut Connection,
        tables: &TableNames,
        streams: &[&StreamId],
    ) -> sqlx::Result<HashMap<StreamId, Cursor>> {
        let sql = format!(
            "SELECT stream, progress FROM {{table_cursors}} WHERE stream = given.stream {FOR_UPDATE} {SKIP_LOCKED}"
        );
        let mut locked = cursors(&for_each(connection, tables, &sql, names(streams)).await?)?;
        // Inserting a row locks it. This waits only for another inserter, and all go in one order.
        // A conflict alone would also wait for whoever has updated the row.
        let sql = "INSERT INTO {table_cursors} (stream) SELECT stream FROM {given}
                   WHERE (SELECT 1 FROM {table_cursors} own WHERE own.stream = given.stream) IS NULL
                   ON CONFLICT DO NOTHING RETURNING stream, progress";
        let mut rest = streams.to_vec();
        rest.retain(|stream| !locked.contains_key(stream));
        locked.extend(cursors(
            &execute(connection, tables, sql, names(&rest)).await?,
        )?);
        Ok(locked)
    }

    async fn held_after(
        connection: &mut Connection,
        tables: &TableNames,
        starts: &[(&StreamId, (i64, i64))],
        limit: usize,
    ) -> sqlx::Result<Vec<(StreamId, Entry)>> {
        let sql = format!(
            "SELECT * FROM {{table}}
             WHERE stream = given.stream AND (position, id) > (given.position, given.id)
               AND NOT (aside AND state IN ('dead', 'late'))
             ORDER BY position, id LIMIT {limit}"
        );
        let given = Given::new(starts)
            .text("stream", |(stream, _)| stream.as_str())
            .number("position", |(_, (position, _))| *position)
            .number("id", |(_, (_, id))| *id);
        let held = for_each(connection, tables, &sql, given).await?;
        held.iter()
            .map(|row| Ok((rows::stream(row)?, rows::entry(row)?)))
            .collect()
    }

    async fn seen_among(
        connection: &mut Connection,
        tables: &TableNames,
        entries: &[&Entry],
    ) -> sqlx::Result<Vec<(String, String)>> {
        // The limit keeps PostgreSQL from turning these look-ups into a scan.
        let sql = "SELECT topic, event_id FROM {table_seen}
                   WHERE topic = given.topic AND event_id = given.event_id LIMIT 1";
        let given = Given::new(entries)
            .text("topic", |entry| &*entry.meta.topic)
            .text("event_id", |entry| &*entry.meta.event_id);
        let seen = for_each(connection, tables, sql, given).await?;
        seen.iter()
            .map(|row| Ok((row.try_get(0)?, row.try_get(1)?)))
            .collect()
    }

    async fn write_changes(
        connection: &mut Connection,
        tables: &TableNames,
        changes: &WriteSet,
        now: Time,
    ) -> sqlx::Result<Inserted> {
        write_cursors(connection, tables, changes, now).await?;
        let held = write_held(connection, tables, changes).await?;

        let sql = "INSERT INTO {table_skips} ({names}) SELECT {names} FROM {given}";
        let given = Given::new(&changes.skips)
            .time("skipped_at", |_| now)
            .flag("gap", |skip| skip.gap)
            .text("decided_by", |skip| skip.by.as_str())
            .text("stream", |skip| skip.stream.as_str())
            .text("topic", |skip| &*skip.meta.topic)
            .text("event_id", |skip| &*skip.meta.event_id)
            .number("sequence", |skip| skip.meta.sequence)
            .text("detail", |skip| &*skip.detail);
        execute(connection, tables, sql, given).await?;

        let sql = "INSERT INTO {table_seen} ({names}) SELECT {names} FROM {given} WHERE true
                   ON CONFLICT DO NOTHING RETURNING 1";
        let given = Given::new(&changes.seen.added)
            .text("topic", |(topic, _)| &**topic)
            .text("event_id", |(_, id)| &**id)
            .time("seen_at", |_| now);
        let seen = execute(connection, tables, sql, given).await?.len();
        Ok(Inserted { held, seen })
    }
}

fn names<'a>(streams: &'a [&'a StreamId]) -> Given<'a, &'a StreamId> {
    Given::new(streams).text("stream", |stream| stream.as_str())
}

fn cursors(locked: &[Row]) -> sqlx::Result<HashMap<StreamId, Cursor>> {
    locked
        .iter()
        .map(|row| Ok((rows::stream(row)?, rows::json(row, "progress")?)))
        .collect()
}

async fn write_cursors(
    connection: &mut Connection,
    tables: &TableNames,
    changes: &WriteSet,
    now: Time,
) -> sqlx::Result<()> {
    // The rows exist. An upsert finds them through the index whatever the statistics say.
    let sql = "INSERT INTO {table_cursors} ({names}) SELECT {names} FROM {given} WHERE true
               ON CONFLICT (stream) DO UPDATE SET progress = excluded.progress, wake_at = excluded.wake_at";
    let given = Given::new(&changes.cursors)
        .text("stream", |(stream, _, _)| stream.as_str())
        .json("progress", |(_, cursor, _)| Some(cursor))
        .time("wake_at", |(_, _, wake)| *wake);
    execute(connection, tables, sql, given).await?;

    let sql = "DELETE FROM {table_cursors} WHERE stream IN (SELECT stream FROM {given})";
    let given = Given::new(&changes.idle_keys).text("stream", StreamId::as_str);
    execute(connection, tables, sql, given).await?;

    let sql =
        "INSERT INTO {table_cursors} ({names}) SELECT DISTINCT {names} FROM {given} WHERE true
               ON CONFLICT (stream) DO UPDATE SET wake_at = excluded.wake_at";
    let given = Given::new(&changes.woken)
        .text("stream", StreamId::as_str)
        .time("wake_at", |_| now);
    execute(connection, tables, sql, given).await?;
    Ok(())
}

/// Returns how many of the events to insert were not held already.
async fn write_held(
    connection: &mut Connection,
    tables: &TableNames,
    changes: &WriteSet,
) -> sqlx::Result<usize> {
    let sql = "DELETE FROM {table} WHERE id IN (SELECT id FROM {given})";
    execute(
        connection,
        tables,
        sql,
        Given::new(&changes.deleted).number("id", |id| *id),
    )
    .await?;

    // An event's letter falls due when it dies, and is not sent again while it stays dead.
    let sql = "UPDATE {table} AS own SET
                   position = given.position, state = given.state, aside = given.aside,
                   attempts = given.attempts, reason = given.reason, retry_at = given.retry_at,
                   failed_at = given.failed_at, early_turn = given.early_turn,
                   excuse = given.excuse, unclaimed_at = given.unclaimed_at,
                   letter_at = CASE WHEN given.state <> 'dead' THEN NULL
                                    WHEN own.state = 'dead' THEN own.letter_at
                                    ELSE given.failed_at END
               FROM {given} WHERE own.id = given.id";
    let given = Given::new(&changes.updated)
        .status(|entry| &entry.status)
        .number("id", |entry| entry.row);
    execute(connection, tables, sql, given).await?;

    let sql = "INSERT INTO {table} ({names}, letter_at)
               SELECT {names}, CASE WHEN state = 'dead' THEN failed_at END FROM {given} WHERE true
               ON CONFLICT DO NOTHING RETURNING 1";
    Ok(
        execute(connection, tables, sql, rows::whole(&changes.inserted))
            .await?
            .len(),
    )
}
