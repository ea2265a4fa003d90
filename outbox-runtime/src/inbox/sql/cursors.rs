//! The cursors, whose rows' locks guard the streams.

use std::collections::{HashMap, HashSet};

use super::rows::stream_id;
use crate::db::by_key::{ByKey, insert_new};
use crate::db::dialect::Dialect::{MySql, Postgres, Sqlite};
use crate::db::row::{Answer, Row};
use crate::db::statement::sql;
use crate::db::store::Session;
use crate::db::value::{GivenRow, row};
use crate::inbox::entry::StreamId;
use crate::inbox::ordering::cursor::Cursor;
use crate::time::Time;

pub const CURSORS: ByKey = ByKey {
    table: "{table_cursors}",
    key: &["stream"],
};

pub fn stream_rows<'s>(
    streams: impl IntoIterator<Item = &'s StreamId>,
) -> impl Iterator<Item = GivenRow<'s>> {
    streams
        .into_iter()
        .map(|stream| row! { stream: stream.as_str() })
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct StoredCursor {
    pub cursor: Cursor,
    /// The stream may have held events that can move without an operator.
    pub holds: bool,
    /// It changes whenever the cursor does.
    pub version: i64,
}

const STORED: &str = "stream, progress, holds, version";

pub(super) fn stored_cursor(row: &Row) -> sqlx::Result<StoredCursor> {
    Ok(StoredCursor {
        cursor: row.json("progress")?,
        holds: row.get("holds")?,
        version: row.get("version")?,
    })
}

fn read_cursors(answer: Answer) -> sqlx::Result<HashMap<StreamId, StoredCursor>> {
    answer.map(|row| Ok((stream_id(row)?, stored_cursor(row)?)))
}

/// Locks in the order given, whether or not the streams have rows yet.
pub async fn lock_streams(
    tx: &mut Session,
    streams: &[&StreamId],
) -> sqlx::Result<HashMap<StreamId, StoredCursor>> {
    // An upsert, since `FOR UPDATE` locks nothing where there is no row yet.
    let lock = sql("INSERT INTO {table_cursors} {values} {upsert stream} wake_at = {name_cursors}.wake_at RETURNING {stored}")
.with("{stored}", STORED)
        .on(MySql, "INSERT INTO {table_cursors} {values} {upsert stream} stream = stream")
        .rows(streams.iter().map(|stream| row! { stream: stream.as_str(), progress: "{}", holds: false }));
    let mut statements = vec![lock];
    if tx.dialect() == MySql {
        statements.push(
            CURSORS
                .select(STORED, "")
                .rows(stream_rows(streams.iter().copied())),
        );
    }
    read_cursors(tx.run_all(&statements).await?)
}

/// Like [`lock_streams`], but leaves out the streams whose rows others have locked.
pub async fn lock_free_streams(
    tx: &mut Session,
    streams: &[&StreamId],
) -> sqlx::Result<HashMap<StreamId, StoredCursor>> {
    let locking = match tx.dialect() {
        Postgres => "FOR NO KEY UPDATE SKIP LOCKED",
        MySql => "FOR UPDATE SKIP LOCKED",
        // The transaction has locked the whole file.
        Sqlite => return lock_streams(tx, streams).await,
    };
    let mut new = streams.to_vec();
    let lock = CURSORS
        .select(STORED, locking)
        .rows(stream_rows(new.iter().copied()));
    let mut locked = read_cursors(tx.run(lock).await?)?;
    new.retain(|stream| !locked.contains_key(*stream));
    let taken = CURSORS
        .select("stream", "")
        .rows(stream_rows(new.iter().copied()));
    let taken: HashSet<StreamId> = tx.run(taken).await?.map(stream_id)?;
    new.retain(|stream| !taken.contains(*stream));
    // This waits only for another inserter, and all go in one order.
    locked.extend(lock_streams(tx, &new).await?);
    Ok(locked)
}

/// Takes no lock.
pub async fn read_cursor(session: &mut Session, stream: &StreamId) -> sqlx::Result<Option<Cursor>> {
    let cursor =
        sql("SELECT progress FROM {table_cursors} WHERE stream = $1").bind(stream.as_str());
    session
        .run(cursor)
        .await?
        .optional(|row| row.json("progress"))
}

/// Streams that need a look by this time, soonest first.
pub async fn due_streams(
    session: &mut Session,
    by: Time,
    limit: usize,
) -> sqlx::Result<Vec<(StreamId, Time)>> {
    let due = sql(
        "SELECT stream, wake_at FROM {table_cursors} WHERE wake_at <= $1 ORDER BY wake_at LIMIT $2",
    );
    session
        .run(due.bind(by).bind(limit))
        .await?
        .map(|row| Ok((stream_id(row)?, row.get("wake_at")?)))
}

/// The `now` of the first call ever.
pub async fn joined_at(session: &mut Session, now: Time) -> sqlx::Result<Time> {
    let join = insert_new("{table_joined}").rows([row! { id: 1, joined_at: now }]);
    session
        .run_all(&[join, sql("SELECT joined_at FROM {table_joined}")])
        .await?
        .value()
}
