//! Deletes rows that were sent long ago, and finds those that have appeared under the cursor.

use std::collections::HashMap;
use std::time::Duration;

use uuid::Uuid;

use super::by_position::{EXCEPTIONS, ROWS, list, parts};
use super::progress::{Standing, Stretch, make_pending, standings, stored_cursor};
use crate::admin::table::EVENTS;
use crate::db::by_key::ByKey;
use crate::db::dialect::Dialect::{MySql, Postgres, Sqlite};
use crate::db::row::Row;
use crate::db::statement::{Statement, script, sql};
use crate::db::store::Store;
use crate::db::value::{array_literal, row};
use crate::outbox::cursor::{Positions, START, between, last_dealt_with};
use crate::relay::source::PURGE_BATCH;
use crate::wire::outgoing::Position;

pub const MAY_DELETE: &str = "NOT (SELECT keeps_history FROM {table_relay})";
const HAS_NO_EXCEPTION: &str =
    "(SELECT 1 FROM {table_exceptions} x WHERE x.position = e.position) IS NULL";
/// How many stretches are counted by one statement.
const PAGE: usize = 200;

/// Deletes those of the sorted rows, as `e`, that meet the condition. It touches no other row that has come
/// to have one of their positions.
pub fn delete_rows<'s>(store: &Store, rows: &[Position], condition: &str) -> Statement<'s> {
    match store.dialect() {
        Postgres => {
            let positions = match rows {
                // One walk along the index costs less than a descent for each, unless they lie far apart.
                [first, .., last] if last.number.abs_diff(first.number) / 2 < rows.len() as u64 => format!("BETWEEN {} AND {}", first.number, last.number),
                _ => format!("= ANY ({})", array_literal(rows.iter().map(|row| row.number), "bigint")),
            };
            // `coalesce` hides the ids from the planner, which would weigh each one.
            script(format!(
                "SET LOCAL synchronous_commit = off;
                 DELETE FROM {{table}} e WHERE position {positions} AND coalesce(id = ANY ({{ids}}), false) AND {condition}"
            ))
            .with("{ids}", array_literal(rows.iter().map(|row| row.tie.simple()), "uuid"))
        }
        // By id alone, since a change by range would wait for the rows of open writers.
        MySql => EVENTS.delete(condition).rows(rows.iter().map(|row| row! { id: row.tie })),
        // A row whose id is damaged goes by its position alone.
        Sqlite => ByKey { table: "{table}", key: &["position"] }
            .delete(&format!("coalesce(lower(id) = given_id, true) AND {condition}"))
            .rows(rows.iter().map(|row| row! { position: row.number, id: (!row.tie.is_nil()).then(|| row.tie.to_string()) })),
    }
}

async fn rows_among(store: &Store, positions: &Positions) -> sqlx::Result<Vec<Position>> {
    let position = |row: &Row| {
        Ok(Position {
            tie: row.at::<Uuid>(1).unwrap_or_default(),
            ..row.at::<i64>(0)?.into()
        })
    };
    let mut rows = ROWS
        .all(store, "position, id", positions)
        .await?
        .iter()
        .map(position)
        .collect::<sqlx::Result<Vec<_>>>()?;
    rows.sort_unstable();
    Ok(rows)
}

/// Compares the rows with their checkpoints, and has all of a stretch sent again if it has too many. Gives
/// the rows that are counted and have no exception.
async fn recount(
    store: &Store,
    open: &Positions,
    among: &Positions,
) -> sqlx::Result<Vec<Position>> {
    let rows = rows_among(store, &(among - open)).await?;
    let standings = standings(
        store,
        open,
        &Vec::from_iter(rows.iter().map(|row| row.number)),
    )
    .await?;
    let mut found: HashMap<i64, u64> = HashMap::new();
    let mut stretches = Vec::new();
    for standing in &standings {
        if let Standing::Counted(stretch) = standing {
            let count = found.entry(stretch.last).or_default();
            stretches.extend((*count == 0).then_some(*stretch));
            *count += 1;
        }
    }
    // Those that are replayed are still counted.
    for (row, standing) in rows.iter().zip(&standings) {
        if let (
            Standing::Exception {
                is_counted: true, ..
            },
            Some(stretch),
        ) = (
            standing,
            stretches.get(stretches.partition_point(|stretch| stretch.last < row.number)),
        ) {
            *found.entry(stretch.last).or_default() += u64::from(stretch.first <= row.number);
        }
    }
    let (mut counted, mut doubtful) = (Vec::new(), Positions::new());
    for (row, standing) in rows.into_iter().zip(standings) {
        match standing {
            Standing::Counted(stretch) if found[&stretch.last] <= stretch.rows => counted.push(row),
            Standing::Counted(_) | Standing::Stray => _ = doubtful.insert(row.number),
            Standing::Open | Standing::Exception { .. } => {}
        }
    }
    send_again(store, &doubtful).await?;
    Ok(counted)
}

async fn send_again(store: &Store, positions: &Positions) -> sqlx::Result<()> {
    if let Some(first) = positions.first() {
        tracing::warn!(
            first,
            "rows have appeared below the relay's cursor, so {} are sent again; were the table's positions set back?",
            positions.len()
        );
    }
    make_pending(store, positions, false).await
}

/// Has the rows sent that lie below the oldest checkpoint and have no exception. Says whether there were any.
pub async fn send_strays(store: &Store) -> sqlx::Result<bool> {
    let open = stored_cursor(store).await?;
    let oldest =
        sql("SELECT first_position FROM {table_checkpoints} ORDER BY last_position LIMIT 1");
    let oldest = store
        .read(oldest.planned_each_time())
        .await?
        .optional(|row| row.at::<i64>(0))?;
    let (below, mut strays) = (
        between(START, oldest.unwrap_or(i64::MAX).saturating_sub(1)) - open,
        Positions::new(),
    );
    for part in parts(&below) {
        let find = ROWS.select(
            store.dialect(),
            "position",
            &part,
            &format!("AND {HAS_NO_EXCEPTION}"),
            None,
        );
        let keep = |row: Row| row.at(0).map(|position| _ = strays.insert(position));
        store.acquire().await?.for_each(script(find), keep).await?;
    }
    send_again(store, &strays)
        .await
        .map(|()| !strays.is_empty())
}

/// Checks the newest stretches up to this position, and gives the position up to which others are left.
pub async fn verify(store: &Store, up_to: i64) -> sqlx::Result<Option<i64>> {
    let open = stored_cursor(store).await?;
    let page = sql(format!(
        "SELECT {} FROM {{table_checkpoints}} WHERE last_position <= $1 ORDER BY last_position DESC LIMIT {PAGE}",
        Stretch::COLUMNS
    ));
    let mut end = up_to.min(last_dealt_with(&open));
    let page: Vec<Stretch> = store
        .read(page.bind(end).planned_each_time())
        .await?
        .map(Stretch::of_row)?;
    let Some(oldest) = page.last() else {
        return Ok(None);
    };
    let all = between(oldest.first, end) - &open;
    let expected = page.iter().map(|stretch| stretch.rows).sum::<u64>()
        + EXCEPTIONS.count(store, &all, "AND NOT counted").await?;
    if ROWS.count(store, &all, "").await? > expected {
        for stretch in page.chunks(20).filter_map(<[Stretch]>::last) {
            recount(store, &open, &between(stretch.first, end)).await?;
            end = stretch.first - 1;
        }
    }
    Ok((page.len() == PAGE).then_some(oldest.first - 1))
}

/// The stretches that were sent longer ago than `period`, as far as they hold about so many rows.
async fn expired_stretches(
    store: &Store,
    open: &Positions,
    period: Duration,
    rows: u64,
) -> sqlx::Result<Vec<Stretch>> {
    let oldest = sql(format!(
        "SELECT {} FROM {{table_checkpoints}} {{index by_time}} WHERE sent_at < {{now + -$1}} AND last_position <= $2 AND {MAY_DELETE} ORDER BY sent_at LIMIT $3",
        Stretch::COLUMNS
    ));
    let oldest = oldest
        .bind(period)
        .bind(last_dealt_with(open))
        .bind(i64::try_from(rows).unwrap_or(i64::MAX));
    let (mut stretches, mut before): (Vec<Stretch>, u64) = (
        store
            .read(oldest.planned_each_time())
            .await?
            .map(Stretch::of_row)?,
        0,
    );
    stretches.retain(|stretch| {
        before += stretch.rows;
        before - stretch.rows < rows
    });
    Ok(stretches)
}

fn positions_of(stretches: &[Stretch]) -> Positions {
    stretches
        .iter()
        .map(|stretch| stretch.first..=stretch.last)
        .collect()
}

async fn expired_exceptions(store: &Store, period: Duration, limit: i64) -> sqlx::Result<Vec<i64>> {
    let oldest = sql(format!(
        "SELECT position FROM {{table_exceptions}} {{index by_state}} WHERE sent_at < {{now + -$1}} AND {MAY_DELETE} ORDER BY sent_at LIMIT $2"
    ));
    store
        .read(oldest.bind(period).bind(limit).planned_each_time())
        .await?
        .map(|row| row.at(0))
}

pub async fn count_expired(store: &Store, period: Duration) -> sqlx::Result<u64> {
    let open = stored_cursor(store).await?;
    let counted = positions_of(&expired_stretches(store, &open, period, u64::MAX).await?) - open;
    let late = expired_exceptions(store, period, i64::MAX)
        .await?
        .into_iter()
        .collect();
    Ok(ROWS
        .count(store, &counted, &format!("AND {HAS_NO_EXCEPTION}"))
        .await?
        + ROWS.count(store, &late, "").await?)
}

/// A row goes before what is stored about it, so that it is never taken for one that nobody has counted.
pub async fn purge_some(store: &Store, period: Duration) -> sqlx::Result<u64> {
    let mut deleted = 0;
    while deleted < u64::from(PURGE_BATCH) {
        let open = stored_cursor(store).await?;
        let stretches = expired_stretches(store, &open, period, PURGE_BATCH.into()).await?;
        let (rows, condition, forget) = if stretches.is_empty() {
            let late = expired_exceptions(store, period, PURGE_BATCH.into()).await?;
            if late.is_empty() {
                break;
            }
            let forget = format!(
                "{{table_exceptions}} WHERE sent_at IS NOT NULL AND position IN ({})",
                list(&late)
            );
            let is_sent = "(SELECT sent_at FROM {table_exceptions} x WHERE x.position = e.position) IS NOT NULL";
            (
                rows_among(store, &late.into_iter().collect()).await?,
                is_sent,
                forget,
            )
        } else {
            let ends = Vec::from_iter(stretches.iter().map(|stretch| stretch.last));
            let forget = format!(
                "{{table_checkpoints}} WHERE last_position IN ({})",
                list(&ends)
            );
            (
                recount(store, &open, &positions_of(&stretches)).await?,
                HAS_NO_EXCEPTION,
                forget,
            )
        };
        // The condition spares a row that a replay has made pending meanwhile.
        deleted += store
            .change(delete_rows(
                store,
                &rows,
                &format!("{condition} AND {MAY_DELETE}"),
            ))
            .await?
            .affected;
        if store
            .change(script(format!("DELETE FROM {forget} AND {MAY_DELETE}")))
            .await?
            .affected
            == 0
        {
            break;
        }
    }
    Ok(deleted)
}
