//! The statement with which a worker's transaction starts. It locks the streams, moves on the cursors
//! that stand where the worker expects, and advances the worker's counter.

use std::collections::HashMap;

use super::cursors::{StoredCursor, stored_cursor};
use super::rows::stream_id;
use super::transaction::{ServerTransaction, WorkerSession};
use super::workers::WorkerId;
use crate::db::dialect::Dialect::{MySql, Postgres, Sqlite};
use crate::db::row::Row;
use crate::db::statement::{Statement, sql};
use crate::db::value::row;
use crate::inbox::entry::StreamId;

/// Where a cursor will stand if nothing is held and the handler succeeds.
pub struct Move<'a> {
    pub stream: &'a StreamId,
    /// The version that its row must have, or `None` if it must have no row.
    pub from: Option<i64>,
    /// As JSON.
    pub to: &'a str,
}

/// A stream that was not as expected.
pub enum Surprise {
    /// Its cursor has not moved.
    Stored(StoredCursor),
    /// It had no row. Now it has one, with a cursor that is wrong.
    NoRow,
}

pub struct Advanced {
    /// The worker's counter, as it now stands.
    pub counter: i64,
    pub transaction: ServerTransaction,
    pub surprises: HashMap<StreamId, Surprise>,
}

/// An upsert locks whether or not there is a row, and can pass nothing but columns from the new row
/// to the old. So the expected version goes in `previous_version`, where only an insert leaves it.
const MOVE: &str = "INSERT INTO {table_cursors} {values} {upsert stream}
    progress = CASE WHEN {as_expected} THEN {new progress} ELSE {name_cursors}.progress END,
    version = CASE WHEN {as_expected} THEN {new version} ELSE {name_cursors}.version END,
    previous_version = NULL";
const AS_EXPECTED: &str =
    "{name_cursors}.version = {new previous_version} AND NOT {name_cursors}.holds";
const COLUMNS: &str = "stream, progress, holds, version, previous_version";
const SURPRISES: &str = "(version <> $4 OR previous_version IS NOT NULL)";

const COUNT: &str = "INSERT INTO {table_workers} (instance, worker, counter, alive_at) VALUES ($1, $2, 1, {now})
    {upsert instance, worker} counter = {name_workers}.counter + 1, running = NULL, alive_at = {now}";

/// Only advances the counter. Like [`advance`], it clears what the worker is running, and ends the
/// short wait for locks.
pub async fn advance_counter(
    tx: &mut WorkerSession,
    worker: WorkerId<'_>,
) -> sqlx::Result<Advanced> {
    let count = sql("{count} RETURNING {worker}")
        .on(Sqlite, "{count} RETURNING counter")
        .on(MySql, "{count}; {read_counter}");
    run(tx, count, worker, 0).await
}

/// The cursors that move get the version `version`.
pub async fn advance(
    tx: &mut WorkerSession,
    worker: WorkerId<'_>,
    moves: &[Move<'_>],
    version: i64,
) -> sqlx::Result<Advanced> {
    // The last row is the worker's.
    let statement = sql("WITH moved AS ({move} RETURNING {columns}), own AS ({count} RETURNING counter)
         SELECT {columns}, NULL AS counter, NULL AS process, NULL AS xid, NULL FROM moved WHERE {surprises}
         UNION ALL SELECT NULL, NULL, NULL, NULL, NULL, {worker} FROM own")
        .on(Sqlite, "{move} RETURNING {columns}; {count} RETURNING counter")
        .on(MySql, "{move}; {count};
             SELECT {columns} FROM {table_cursors} {index PRIMARY} WHERE stream IN ({first_array}) AND {surprises};
             {read_counter}")
        .with("{move}", MOVE)
        .with("{as_expected}", AS_EXPECTED)
        .with("{columns}", COLUMNS)
        .with("{surprises}", SURPRISES)
        .rows(moves.iter().map(|each| row! {
            stream: each.stream.as_str(),
            progress: each.to,
            holds: false,
            version: version,
            previous_version: each.from,
        }));
    run(tx, statement, worker, version).await
}

async fn run<'a>(
    tx: &mut WorkerSession,
    statement: Statement<'a>,
    worker: WorkerId<'a>,
    version: i64,
) -> sqlx::Result<Advanced> {
    let statement = statement
        .with("{count}", COUNT)
        .with("{worker}", "counter, pg_backend_pid() AS process, pg_current_xact_id()::xid::text AS xid, set_config('lock_timeout', $3, true)")
        .with("{read_counter}", "SET SESSION innodb_lock_wait_timeout = CAST(@outbox_lock_wait AS UNSIGNED);
             SELECT counter FROM {table_workers} WHERE instance = $1 AND worker = $2")
        .bind(worker.instance)
        .bind(worker.worker)
        .bind(tx.lock_timeout().to_owned())
        .bind(version);
    let mut rows = tx.session.run(statement).await?.rows;
    let own = rows.pop().ok_or(sqlx::Error::RowNotFound)?;
    let transaction = match tx.session.dialect() {
        Postgres => ServerTransaction {
            process: own.get("process")?,
            id: own.get("xid")?,
        },
        MySql | Sqlite => ServerTransaction {
            process: 0,
            id: tx.name().to_owned(),
        },
    };
    let mut surprises = HashMap::new();
    // A statement that is sent in parts has a row of the worker in each.
    for row in rows.iter().filter(|row| row.columns() > 1) {
        if let Some(surprise) = surprise(row, version)? {
            surprises.insert(stream_id(row)?, surprise);
        }
    }
    Ok(Advanced {
        counter: own.get("counter")?,
        transaction,
        surprises,
    })
}

fn surprise(row: &Row, version: i64) -> sqlx::Result<Option<Surprise>> {
    Ok(match row.get::<i64>("version")? == version {
        true => row
            .get::<Option<i64>>("previous_version")?
            .map(|_| Surprise::NoRow),
        false => Some(Surprise::Stored(stored_cursor(row)?)),
    })
}
