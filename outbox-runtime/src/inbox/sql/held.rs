//! Reads the held events, and keeps track of their dead letters.

use std::collections::HashSet;

use super::rows::{Values, entry_columns, stored_entry, stream_entry, stream_id};
use crate::db::by_key::ByKey;
use crate::db::dialect::Dialect;
use crate::db::dialect::Dialect::{MySql, Postgres, Sqlite};
use crate::db::statement::{Statement, script, sql};
use crate::db::store::Session;
use crate::db::value::row;
use crate::inbox::entry::{Entry, State, StreamId};
use crate::time::Time;

pub const HELD: ByKey = ByKey {
    table: "{table}",
    key: &["id"],
};

/// Has `{in_line}` pick the events that can move without an operator, in the words by which each
/// database finds its index.
fn in_line(dialect: Dialect, statement: Statement<'_>) -> Statement<'_> {
    let condition = match dialect {
        MySql => "in_line = 1",
        Postgres | Sqlite => "NOT (aside AND state IN ('dead', 'late'))",
    };
    statement.with("{in_line}", condition)
}

/// Up to `limit` events of each stream after a position and row, leaving out those that only an
/// operator can bring back.
pub async fn held_after(
    session: &mut Session,
    starts: &[(&StreamId, (i64, i64))],
    limit: usize,
    values: Values,
) -> sqlx::Result<Vec<(StreamId, Entry)>> {
    let (dialect, columns) = (session.dialect(), entry_columns(values));
    let given = starts.iter().map(
        |(stream, (position, id))| row! { stream: stream.as_str(), position: *position, id: *id },
    );
    if dialect == Postgres {
        // The statistics say that the table is empty when a backlog starts, and the plan would then
        // sort all of a stream's rows. The query itself turns sorting back on, once it is planned.
        let no_sort = script(
            "SELECT set_config('outbox.enable_sort', current_setting('enable_sort'), true),
             set_config('enable_sort', 'off', true)",
        );
        let pages = sql("SELECT held.* FROM {given}, LATERAL (
                 SELECT {columns} FROM {table} WHERE stream = given_stream AND (position, id) > (given_position, given_id) AND {in_line}
                 ORDER BY position, id LIMIT $1) AS held
             WHERE (SELECT set_config('enable_sort', nullif(current_setting('outbox.enable_sort'), ''), true)) <> ''");
        session.execute(no_sort).await?;
        let pages = in_line(dialect, pages)
            .with("{columns}", columns)
            .bind(limit)
            .rows(given)
            .planned_each_time();
        return session.run(pages).await?.map(stream_entry);
    }
    // Most streams hold nothing, and one look-up for all of them costs less than a query each.
    let holding = sql("SELECT given_stream AS stream FROM {given}
         WHERE (SELECT 1 FROM {table} {index by_line} WHERE {in_line} AND stream = given_stream LIMIT 1) IS NOT NULL");
    let holding: HashSet<StreamId> = session
        .run(in_line(dialect, holding).rows(given))
        .await?
        .map(stream_id)?;
    let page = |(stream, (position, id)): &(&StreamId, (i64, i64))| {
        let page = sql(
            "SELECT {columns} FROM {table} {index by_line} WHERE {in_line} AND stream = $1
               AND position >= $2 AND (position > $2 OR id > $3) ORDER BY position, id LIMIT $4",
        );
        in_line(dialect, page)
            .with("{columns}", &columns)
            .bind(stream.as_str().to_owned())
            .bind(*position)
            .bind(*id)
            .bind(limit)
    };
    let pages = Vec::from_iter(
        starts
            .iter()
            .filter(|start| holding.contains(start.0))
            .map(page),
    );
    session.run_all(&pages).await?.map(stream_entry)
}

/// The first event that [`held_after`] would give and that is not skipped, without its value.
pub async fn first_unskipped(
    session: &mut Session,
    stream: &StreamId,
    (position, id): (i64, i64),
) -> sqlx::Result<Option<Entry>> {
    let first = sql(
        "SELECT {columns} FROM {table} {index by_unskipped} WHERE {unskipped} AND stream = $1
           AND position >= $2 AND (position > $2 OR id > $3) ORDER BY position, id LIMIT 1",
    );
    let unskipped = match session.dialect() {
        MySql => "unskipped = 1",
        Postgres | Sqlite => "state <> 'skipped' AND {in_line}",
    };
    let first = first
        .with("{columns}", entry_columns(Values::None))
        .with("{unskipped}", unskipped);
    let first = in_line(session.dialect(), first)
        .bind(stream.as_str())
        .bind(position)
        .bind(id);
    session
        .run(first.planned_each_time())
        .await?
        .optional(stored_entry)
}

/// Those of the rows that are there, in any order.
pub async fn held_entries(
    session: &mut Session,
    rows: &[i64],
    values: Values,
) -> sqlx::Result<Vec<Entry>> {
    let entries = HELD
        .select(&entry_columns(values), "")
        .rows(rows.iter().map(|id| row! { id: *id }));
    session.run(entries).await?.map(stored_entry)
}

/// The next streams that hold an event which can move without an operator.
pub async fn holding_streams(
    session: &mut Session,
    after: &StreamId,
    limit: usize,
) -> sqlx::Result<Vec<StreamId>> {
    let page = sql(
        "SELECT DISTINCT stream FROM {table} {index by_line} WHERE {in_line} AND stream > $1 ORDER BY stream LIMIT $2",
    );
    let page = in_line(session.dialect(), page)
        .bind(after.as_str())
        .bind(limit);
    session.run(page).await?.map(stream_id)
}

/// Dead events whose dead letters are due, now left to the caller until `lease`. Those of
/// the topics in `except` are left out.
pub async fn claim_dead_letters(
    session: &mut Session,
    now: Time,
    lease: Time,
    except: &[&str],
    limit: usize,
) -> sqlx::Result<Vec<Entry>> {
    // No topic's name has a space.
    let due = sql(
        "SELECT id FROM {table} WHERE letter_at <= $1 AND {find}($3, concat(' ', topic, ' ')) = 0
         ORDER BY letter_at, id LIMIT $2",
    );
    let due: Vec<i64> = session
        .run(
            due.bind(now)
                .bind(limit)
                .bind(format!(" {} ", except.join(" "))),
        )
        .await?
        .map(|row| row.at(0))?;
    let mut claimed = Vec::new();
    // One at a time: holding several rows without their streams' locks could deadlock.
    for id in due {
        let claim = sql("UPDATE {table} SET letter_at = $3 WHERE id = $1 AND letter_at <= $2");
        let claim = session.run(claim.bind(id).bind(now).bind(lease)).await?;
        claimed.extend((claim.affected > 0).then_some(id));
    }
    let mut dead = held_entries(session, &claimed, Values::All).await?;
    dead.retain(|entry| entry.status.state == State::Dead);
    dead.sort_by_key(|entry| (entry.status.failed_at, entry.row));
    Ok(dead)
}

/// Does nothing if the claim has another time: the event has died anew, and is owed another.
pub async fn mark_dead_letter_sent(
    session: &mut Session,
    row: i64,
    lease: Time,
) -> sqlx::Result<()> {
    let mark = sql("UPDATE {table} SET letter_at = NULL WHERE id = $1 AND letter_at = $2");
    session.execute(mark.bind(row).bind(lease)).await
}
