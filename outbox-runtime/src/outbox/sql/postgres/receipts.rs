//! Receipts, each of which says that Kafka has a batch of rows, and is turned into their marks later.
//!
//! Whatever of this a crash takes back costs only a repeat, so it waits for no disk and no replica.

use futures_util::{TryStreamExt as _, stream};
use uuid::Uuid;

use crate::db::dialect::Dialect;
use crate::db::statement::{Statement, script, sql};
use crate::db::store::Store;
use crate::db::value::{array_literal, row};
use crate::relay::source::MARKS_AT_ONCE;
use crate::wire::outgoing::Position;

/// A relay whose role lacks a grant on them marks its rows at once.
async fn are_usable(store: &Store) -> sqlx::Result<bool> {
    if store.dialect() != Dialect::Postgres {
        return Ok(false);
    }
    let usable = sql("SELECT bool_and(has_table_privilege($1, privilege))
         FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) AS privilege");
    store
        .read(usable.bind(store.tables.qualified("_receipts")))
        .await?
        .value()
}

/// Those of the term before are good, since nobody has led in between.
pub async fn adopt(store: &Store, term: i64) -> sqlx::Result<bool> {
    let usable = are_usable(store).await?;
    if usable {
        store
            .change(sql("UPDATE {table_receipts} SET term = $1 WHERE term = $1 - 1").bind(term))
            .await?;
    }
    Ok(usable)
}

pub async fn write(store: &Store, term: i64, sorted: &[Position]) -> sqlx::Result<()> {
    let write = sql("INSERT INTO {table_receipts} (term, first_position, last_position, ids)
         SELECT term, $2, $3, {first_array} FROM {table_relay}, set_config('synchronous_commit', 'off', true)
         WHERE term = $1 AND server = pg_postmaster_start_time()")
        .bind(term)
        .bind(sorted.first().map(|position| position.number))
        .bind(sorted.last().map(|position| position.number))
        .rows(sorted.iter().map(|position| row! { id: position.tie }));
    store.change(write).await.map(drop)
}

pub async fn settle_all(store: &Store) -> sqlx::Result<()> {
    if !are_usable(store).await? {
        return Ok(());
    }
    let receipts = store
        .read(sql("SELECT id FROM {table_receipts} ORDER BY id"))
        .await?;
    let ids = Vec::from_iter(receipts.rows.iter().map(|row| row.at(0)));
    stream::iter(ids)
        .try_for_each_concurrent(MARKS_AT_ONCE, |id| settle(store, id))
        .await
}

/// Only the statement that deletes the receipt marks its rows. So nobody marks them again after
/// an operator has settled it and made them pending.
async fn settle(store: &Store, receipt: i64) -> sqlx::Result<()> {
    let read =
        sql("SELECT first_position, last_position, ids::text FROM {table_receipts} WHERE id = $1");
    let Some(row) = store.read(read.bind(receipt)).await?.rows.pop() else {
        return Ok(());
    };
    let settle = script(
        "SET LOCAL synchronous_commit = off;
         WITH receipt AS (DELETE FROM {table_receipts} WHERE id = {receipt} RETURNING term, sent_at)
         UPDATE {table} SET published_at = (SELECT sent_at FROM receipt)
         WHERE published_at IS NULL AND NOT held AND position BETWEEN {first} AND {last}
           AND coalesce(id = ANY ('{ids}'::uuid[]), false)
           AND EXISTS (SELECT FROM receipt JOIN {table_relay} USING (term))",
    )
    .with("{receipt}", receipt)
    .with("{first}", row.at::<i64>(0)?)
    .with("{last}", row.at::<i64>(1)?)
    .with("{ids}", row.at::<&str>(2)?);
    store.change(settle).await.map(drop)
}

/// Counts the unsent rows, without those that have a receipt.
pub async fn backlog(store: &Store) -> sqlx::Result<Statement<'static>> {
    let receipts = match are_usable(store).await? {
        true => {
            "SELECT coalesce(sum(cardinality(ids)), 0), max(last_position) FROM {table_receipts} JOIN {table_relay} USING (term)"
        }
        false => "SELECT 0, NULL::bigint",
    };
    // The few unsent rows that lie between those with receipts are about as old as these.
    let count = sql("WITH receipts (sent, highest) AS MATERIALIZED ({receipts})
         SELECT greatest(unmarked - sent, 0) AS sendable, held, oldest_held, now() AS now,
             CASE WHEN unmarked > sent THEN coalesce(oldest_above, oldest) END AS oldest_sendable
         FROM receipts,
              (SELECT count(*) AS unmarked, min(created_at) AS oldest,
                   min(created_at) FILTER (WHERE position > (SELECT highest FROM receipts)) AS oldest_above
               FROM {table} WHERE {pending}) pending,
              (SELECT count(*) AS held, min(created_at) AS oldest_held FROM {table} WHERE {held}) waiting");
    Ok(count.with("{receipts}", receipts).planned_each_time())
}

/// The condition that picks these rows, which are sorted. The positions find them, and the ids
/// keep out any other row with such a position.
pub fn position_among(sorted: &[Position]) -> String {
    let positions = match sorted {
        // One walk along the index costs less than a descent for each, unless they lie far apart.
        [first, .., last] if last.number.abs_diff(first.number) / 2 < sorted.len() as u64 => {
            format!("BETWEEN {} AND {}", first.number, last.number)
        }
        _ => format!(
            "= ANY ({})",
            array_literal(sorted.iter().map(|position| position.number), "bigint")
        ),
    };
    let ids = id_among(sorted.iter().map(|position| position.tie));
    format!("position {positions} AND {ids}")
}

/// `coalesce` hides the ids from the planner, which would weigh each one.
fn id_among(ids: impl IntoIterator<Item = Uuid>) -> String {
    let ids = array_literal(ids.into_iter().map(Uuid::simple), "uuid");
    format!("coalesce(id = ANY ({ids}), false)")
}
