//! What an operator asks of an inbox's tables.

use super::reports::{list_unread, unhandled_types};
use super::rows::{Values, entry_columns, stored_entry, stream_id};
use crate::db::row::Row;
use crate::db::statement::{Statement, script, sql};
use crate::db::store::Session;
use crate::inbox::entry::State;
use crate::inbox::filter::Filter;
use crate::inbox::views::{Held, HeldCount, HeldSummary, Skip, Status};
use crate::time::Time;

/// All of the status but the outages and the problems.
pub async fn read_status(session: &mut Session) -> sqlx::Result<Status> {
    let counts = count_held(session).await?;
    let unskipped = counts.iter().filter(|count| count.state != State::Skipped);
    Ok(Status {
        held: HeldCount::by_state(&counts),
        oldest_held: unskipped.map(|count| count.oldest).min(),
        counts,
        unread: list_unread(session).await?,
        unhandled: unhandled_types(session).await?,
        outages: Vec::new(),
        problems: Vec::new(),
    })
}

/// Sorted by the state's name.
pub async fn count_held(session: &mut Session) -> sqlx::Result<Vec<HeldCount>> {
    let counts = sql(
        "SELECT state, topic, count(*) AS total, min(received_at) AS oldest, min(id) AS first_id FROM {table} GROUP BY state, topic ORDER BY state",
    );
    session.run(counts).await?.map(held_count)
}

pub async fn list_held(session: &mut Session, filter: &Filter) -> sqlx::Result<Vec<Held>> {
    session
        .run(picked(&entry_columns(Values::None), "ORDER BY id", filter))
        .await?
        .map(held_view)
}

/// The same events as [`list_held`], without their records.
pub async fn summarize_held(
    session: &mut Session,
    filter: &Filter,
) -> sqlx::Result<Vec<HeldSummary>> {
    let columns = "id, stream, position, state, reason, topic, received_at";
    session
        .run(picked(columns, "ORDER BY id", filter))
        .await?
        .map(held_summary)
}

/// For each state, how many events match and the last of their ids.
pub async fn count_picked(
    session: &mut Session,
    filter: &Filter,
) -> sqlx::Result<Vec<(State, u64, i64)>> {
    let all = filter.clone().limit(u32::MAX);
    let counts = session
        .run(picked("state, count(*), max(id)", "GROUP BY state", &all))
        .await?;
    counts.map(|row| Ok((row.parse("state")?, row.at(1)?, row.at(2)?)))
}

fn picked<'f>(columns: &str, order: &str, filter: &'f Filter) -> Statement<'f> {
    sql("SELECT {columns} FROM {table}
         WHERE id > $1 AND id <= $12 AND ($2 IS NULL OR state = $2)
           AND ($3 IS NULL OR aggregate_id = $3 OR stream = concat('key:', $3))
           AND ($4 IS NULL OR topic = $4) AND ($5 IS NULL OR event_type = $5)
           AND ($6 IS NULL OR received_at >= $6) AND ($7 IS NULL OR received_at < $7)
           AND ($8 IS NULL OR {find}(reason, $8) > 0) AND ($9 IS NULL OR event_id = $9)
           AND ($11 IS NULL OR waits_for = $11)
         {order} LIMIT $10")
    .with("{columns}", columns)
    .with("{order}", order)
    .bind(filter.after)
    .bind(filter.state.map(State::as_str))
    .bind(&filter.aggregate_id)
    .bind(&filter.topic)
    .bind(&filter.event_type)
    .bind(filter.since)
    .bind(filter.until)
    .bind(&filter.error)
    .bind(&filter.event_id)
    .bind(filter.limit)
    .bind(filter.waits_for.map(<&str>::from))
    .bind(filter.through)
    .planned_each_time()
}

/// The newest first; all, or those that name one event.
pub async fn list_skips(
    session: &mut Session,
    event_id: Option<&str>,
    limit: u32,
) -> sqlx::Result<Vec<Skip>> {
    let skips = sql(
        "SELECT * FROM {table_skips} WHERE $1 IS NULL OR event_id = $1 ORDER BY id DESC LIMIT $2",
    );
    session
        .run(skips.bind(event_id).bind(limit))
        .await?
        .map(skip_view)
}

/// Deletes all that tells which events have arrived. The offsets and the log of skips stay.
pub async fn forget_events(tx: &mut Session) -> sqlx::Result<()> {
    tx.execute(script(
        "DELETE FROM {table_cursors}; DELETE FROM {table}; DELETE FROM {table_seen};
         DELETE FROM {table_unread}; DELETE FROM {table_types}; DELETE FROM {table_outages}; DELETE FROM {table_ids};
        UPDATE {table_topics} SET forgot_at = NULL; UPDATE {table_consumer} SET rebuilt_at = {now}",
    ))
    .await
}

fn held_count(row: &Row) -> sqlx::Result<HeldCount> {
    Ok(HeldCount {
        state: row.parse("state")?,
        topic: row.get("topic")?,
        events: row.get("total")?,
        oldest: row.get("oldest")?,
        first_id: row.get("first_id")?,
    })
}

fn held_summary(row: &Row) -> sqlx::Result<HeldSummary> {
    Ok(HeldSummary {
        id: row.get("id")?,
        stream: stream_id(row)?,
        position: row.get("position")?,
        state: row.parse("state")?,
        reason: row.get("reason")?,
        topic: row.get("topic")?,
        received_at: row.get("received_at")?,
    })
}

fn held_view(row: &Row) -> sqlx::Result<Held> {
    let dead_letter_due: Option<Time> = row.get("letter_at")?;
    Ok(Held::new(
        &stream_id(row)?,
        stored_entry(row)?,
        dead_letter_due.is_some(),
    ))
}

fn skip_view(row: &Row) -> sqlx::Result<Skip> {
    Ok(Skip {
        skipped_at: row.get("skipped_at")?,
        gap: row.get("gap")?,
        reason: row.parse("decided_by")?,
        stream: row.get("stream")?,
        topic: row.get("topic")?,
        event_id: row.get("event_id")?,
        sequence: row.get("sequence")?,
        detail: row.get("detail")?,
    })
}
