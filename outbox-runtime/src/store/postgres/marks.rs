//! Records that Kafka has rows: by marking them, or by a receipt that is turned into marks later.
//!
//! Whatever of this a crash takes back costs only a repeat, so it waits for no disk and no replica.

use futures_util::{TryStreamExt as _, stream};
use sqlx::{FromRow, Postgres, Row as _, query};
use uuid::Uuid;

use super::array::{array_literal, array_of, planned};
use crate::model::relay::Position;
use crate::names::TableNames;
use crate::store::connections::Connections;
use crate::store::traits::relay::MARKS_AT_ONCE;

pub struct Marks {
    pub connections: Connections<Postgres>,
    pub tables: TableNames,
}

impl Marks {
    pub async fn mark(&self, term: i64, positions: &[Position], delete: bool) -> sqlx::Result<()> {
        let (table, relay) = (self.tables.qualified(""), self.tables.qualified("_relay"));
        let among = position_among(positions);
        if delete {
            // History may have been turned on since this relay started.
            let delete = planned(format!(
                "SET LOCAL synchronous_commit = off;
                 DELETE FROM {table} WHERE published_at IS NULL AND NOT held AND {among}
                   AND EXISTS (SELECT FROM {relay}
                       WHERE term = {term} AND server = pg_postmaster_start_time() AND NOT keeps_history)"
            ));
            if self.connections.execute(delete).await?.rows_affected() > 0 {
                return Ok(());
            }
        }
        let mark = planned(format!(
            "SET LOCAL synchronous_commit = off;
             UPDATE {table} SET published_at = now() WHERE published_at IS NULL AND NOT held AND {among}
               AND EXISTS (SELECT FROM {relay} WHERE term = {term} AND server = pg_postmaster_start_time())"
        ));
        self.connections.execute(mark).await.map(drop)
    }

    /// The first release's database has no table for them, and its manual grants nothing on one.
    pub async fn has_receipts(&self) -> sqlx::Result<bool> {
        let sql = "SELECT coalesce(bool_and(has_table_privilege(to_regclass($1), privilege)), false)
                   FROM {table_migrations}, unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) AS privilege
                   WHERE component = 'receipts'";
        let usable = query(self.tables.sql(sql)).bind(self.tables.qualified("_receipts"));
        self.connections.fetch_one(usable).await?.try_get(0)
    }

    /// Those of the term before are good, since nobody has led in between.
    pub async fn adopt_receipts(&self, term: i64) -> sqlx::Result<bool> {
        if !self.has_receipts().await? {
            return Ok(false);
        }
        let sql = "UPDATE {table_receipts} SET term = $1 WHERE term = $1 - 1";
        let adopt = query(self.tables.sql(sql)).bind(term);
        self.connections.execute(adopt).await?;
        Ok(true)
    }

    pub async fn write_receipt(&self, term: i64, sorted: &[Position]) -> sqlx::Result<()> {
        let sql = "INSERT INTO {table_receipts} (term, first_position, last_position, ids)
                   SELECT term, $2, $3, $4 FROM {table_relay}, set_config('synchronous_commit', 'off', true)
                   WHERE term = $1 AND server = pg_postmaster_start_time()";
        let write = query(self.tables.sql(sql))
            .bind(term)
            .bind(sorted.first().map(|position| position.number))
            .bind(sorted.last().map(|position| position.number))
            .bind(array_of(sorted, |position| position.tie));
        self.connections.execute(write).await.map(drop)
    }

    pub async fn settle_receipts(&self) -> sqlx::Result<()> {
        if !self.has_receipts().await? {
            return Ok(());
        }
        let sql = self
            .tables
            .sql("SELECT id FROM {table_receipts} ORDER BY id");
        let receipts = self.connections.fetch_all(query(sql)).await?;
        let ids = Vec::from_iter(receipts.iter().map(|row| row.try_get(0)));
        stream::iter(ids)
            .try_for_each_concurrent(MARKS_AT_ONCE, |id| self.settle(id))
            .await
    }

    /// Only the statement that deletes the receipt marks its rows. So nobody marks them again after
    /// an operator has settled it and made them pending.
    async fn settle(&self, receipt: i64) -> sqlx::Result<()> {
        let sql = "SELECT first_position, last_position, ids FROM {table_receipts} WHERE id = $1";
        let read = query(self.tables.sql(sql)).bind(receipt);
        let Some(row) = self.connections.fetch_all(read).await?.pop() else {
            return Ok(());
        };
        let (first, last, ids): (i64, i64, Vec<Uuid>) = FromRow::from_row(&row)?;
        let ids = id_among(ids);
        let [table, relay, receipts] =
            ["", "_relay", "_receipts"].map(|end| self.tables.qualified(end));
        let settle = planned(format!(
            "SET LOCAL synchronous_commit = off;
             WITH receipt AS (DELETE FROM {receipts} WHERE id = {receipt} RETURNING term, sent_at)
             UPDATE {table} SET published_at = (SELECT sent_at FROM receipt)
             WHERE published_at IS NULL AND NOT held AND position BETWEEN {first} AND {last} AND {ids}
               AND EXISTS (SELECT FROM receipt JOIN {relay} USING (term))"
        ));
        self.connections.execute(settle).await.map(drop)
    }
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
