//! The statement with which a worker's transaction starts. It locks the streams, moves on the cursors
//! that stand where the worker expects, and advances the worker's counter.

use std::collections::HashMap;
use std::sync::LazyLock;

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

/// The templates, which are put together once since every transaction runs one.
struct Templates {
    count: String,
    move_and_count: String,
}

static TEMPLATES: LazyLock<[Templates; 3]> = LazyLock::new(|| {
    // An upsert locks whether or not there is a row, and can pass nothing but columns from the new row
    // to the old. So the expected version goes in `previous_version`, where only an insert leaves it.
    let as_expected =
        "{name_cursors}.version = {new previous_version} AND NOT {name_cursors}.holds";
    let upsert = format!("INSERT INTO {{table_cursors}} {{values}} {{upsert stream}}
        progress = CASE WHEN {as_expected} THEN {{new progress}} ELSE {{name_cursors}}.progress END,
        version = CASE WHEN {as_expected} THEN {{new version}} ELSE {{name_cursors}}.version END, previous_version = NULL");
    let columns = "stream, progress, holds, version, previous_version";
    let surprises = "(version <> $3 OR previous_version IS NOT NULL)";
    let count = "INSERT INTO {table_workers} (instance, worker, counter, alive_at) VALUES ($1, $2, 1, {now})
        {upsert instance, worker} counter = {name_workers}.counter + 1, running = NULL, alive_at = {now}";
    // The worker's row comes last, and ends the short wait for locks.
    let own = "counter, pg_backend_pid() AS process, pg_current_xact_id()::xid::text AS xid,
        set_config('lock_timeout', $4, true) || set_config('statement_timeout', $5, true)";
    let postgres = Templates {
        count: format!("{count} RETURNING {own}"),
        move_and_count: format!("WITH moved AS ({upsert} RETURNING {columns}), own AS ({count} RETURNING counter)
            SELECT {columns}, NULL AS counter, NULL AS process, NULL AS xid, NULL FROM moved WHERE {surprises}
            UNION ALL SELECT NULL, NULL, NULL, NULL, NULL, {own} FROM own"),
    };
    let own = "SET SESSION innodb_lock_wait_timeout = CAST(@outbox_lock_wait AS UNSIGNED);
        SELECT counter FROM {table_workers} WHERE instance = $1 AND worker = $2";
    let mysql = Templates {
        count: format!("{count}; {own}"),
        move_and_count: format!("{upsert}; {count};
            SELECT {columns} FROM {{table_cursors}} {{index PRIMARY}} WHERE stream IN ({{first_array}}) AND {surprises}; {own}"),
    };
    let sqlite = Templates {
        count: format!("{count} RETURNING counter"),
        move_and_count: format!("{upsert} RETURNING {columns}; {count} RETURNING counter"),
    };
    [postgres, mysql, sqlite]
});

fn templates(tx: &WorkerSession) -> &'static Templates {
    let [postgres, mysql, sqlite] = &*TEMPLATES;
    match tx.session.dialect() {
        Postgres => postgres,
        MySql => mysql,
        Sqlite => sqlite,
    }
}

/// Only advances the counter. Like [`advance`], it clears what the worker is running, and ends the
/// short wait for locks.
pub async fn advance_counter(
    tx: &mut WorkerSession,
    worker: WorkerId<'_>,
) -> sqlx::Result<Advanced> {
    run(tx, sql(&*templates(tx).count), worker, 0).await
}

/// The cursors that move get the version `version`.
pub async fn advance(
    tx: &mut WorkerSession,
    worker: WorkerId<'_>,
    moves: &[Move<'_>],
    version: i64,
) -> sqlx::Result<Advanced> {
    let rows = moves.iter().map(|each| {
        row! {
            stream: each.stream.as_str(),
            progress: each.to,
            holds: false,
            version: version,
            previous_version: each.from,
        }
    });
    run(
        tx,
        sql(&*templates(tx).move_and_count).rows(rows),
        worker,
        version,
    )
    .await
}

async fn run<'a>(
    tx: &mut WorkerSession,
    statement: Statement<'a>,
    worker: WorkerId<'a>,
    version: i64,
) -> sqlx::Result<Advanced> {
    let (lock_timeout, statement_timeout) = tx.timeouts();
    let statement = statement
        .bind(worker.instance)
        .bind(worker.worker)
        .bind(version)
        .bind(lock_timeout)
        .bind(statement_timeout);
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
