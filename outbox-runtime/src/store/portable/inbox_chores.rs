//! The statements of the inbox's timers, and of its operators.

use super::inbox_rows as rows;
use super::{Connection, Db, Row};
use crate::inbox::order::{Entry, State, StreamId, Time};
use crate::inbox::store::ChoreStore;
use crate::inbox::{Filter, Held, Skip};
use crate::tables::TableNames;
use sqlx::{Row as _, query, query_scalar};

impl ChoreStore for Db {
    async fn due_streams(
        connection: &mut Connection,
        tables: &TableNames,
        by: Time,
        limit: usize,
    ) -> sqlx::Result<Vec<(StreamId, Time)>> {
        let sql = "SELECT stream, wake_at FROM {table_cursors} WHERE wake_at <= $1 ORDER BY wake_at LIMIT $2";
        let due = query(tables.sql(sql)).bind(by).bind(limit as i64);
        due.try_map(|row: Row| Ok((rows::stream(&row)?, row.try_get("wake_at")?)))
            .fetch_all(connection)
            .await
    }

    async fn holding_streams(
        connection: &mut Connection,
        tables: &TableNames,
        after: &StreamId,
        limit: usize,
    ) -> sqlx::Result<Vec<StreamId>> {
        let sql = "SELECT DISTINCT stream FROM {table}
                   WHERE stream > $1 AND NOT (aside AND state IN ('dead', 'late'))
                   ORDER BY stream LIMIT $2";
        let page = query(tables.sql(sql))
            .bind(after.as_str())
            .bind(limit as i64);
        page.try_map(|row: Row| rows::stream(&row))
            .fetch_all(connection)
            .await
    }

    async fn claim_dead_letters(
        connection: &mut Connection,
        tables: &TableNames,
        now: Time,
        lease: Time,
        limit: usize,
    ) -> sqlx::Result<Vec<Entry>> {
        let sql = "SELECT id FROM {table} WHERE letter_at <= $1 ORDER BY letter_at, id LIMIT $2";
        let due = query_scalar::<_, i64>(tables.sql(sql))
            .bind(now)
            .bind(limit as i64);
        let mut dead_letters = Vec::new();
        // One row at a time, since holding several without their streams' locks could deadlock.
        for id in due.fetch_all(&mut *connection).await? {
            let sql =
                "UPDATE {table} SET letter_at = $1 WHERE id = $2 AND letter_at <= $3 RETURNING *";
            let claim = query(tables.sql(sql)).bind(lease).bind(id).bind(now);
            dead_letters.extend(
                claim
                    .try_map(|row: Row| rows::entry(&row))
                    .fetch_all(&mut *connection)
                    .await?,
            );
        }
        Ok(dead_letters)
    }

    async fn mark_dead_letter_sent(
        connection: &mut Connection,
        tables: &TableNames,
        row: i64,
        lease: Time,
    ) -> sqlx::Result<()> {
        // With another time there, the event has died anew and is owed another letter.
        let sql = "UPDATE {table} SET letter_at = NULL WHERE id = $1 AND letter_at = $2";
        query(tables.sql(sql))
            .bind(row)
            .bind(lease)
            .execute(connection)
            .await?;
        Ok(())
    }

    async fn forget_seen(
        connection: &mut Connection,
        tables: &TableNames,
        before: Time,
        limit: usize,
    ) -> sqlx::Result<usize> {
        let sql = "DELETE FROM {table_seen} WHERE (topic, event_id) IN (
                       SELECT topic, event_id FROM {table_seen} WHERE seen_at < $1 ORDER BY seen_at LIMIT $2)";
        let deleted = query(tables.sql(sql))
            .bind(before)
            .bind(limit as i64)
            .execute(connection)
            .await?;
        Ok(deleted.rows_affected() as usize)
    }

    async fn joined_at(
        connection: &mut Connection,
        tables: &TableNames,
        now: Time,
    ) -> sqlx::Result<Time> {
        let sql =
            "INSERT INTO {table_joined} (id, joined_at) VALUES (1, $1) ON CONFLICT DO NOTHING";
        query(tables.sql(sql))
            .bind(now)
            .execute(&mut *connection)
            .await?;
        query_scalar(tables.sql("SELECT joined_at FROM {table_joined}"))
            .fetch_one(connection)
            .await
    }

    async fn count_held(
        connection: &mut Connection,
        tables: &TableNames,
    ) -> sqlx::Result<Vec<(State, u64)>> {
        query(tables.sql("SELECT state, count(*) FROM {table} GROUP BY state ORDER BY state"))
            .try_map(|row: Row| Ok((rows::state(&row)?, row.try_get::<i64, _>(1)?.unsigned_abs())))
            .fetch_all(connection)
            .await
    }

    async fn list_held(
        connection: &mut Connection,
        tables: &TableNames,
        filter: &Filter,
    ) -> sqlx::Result<Vec<Held>> {
        let sql = "SELECT * FROM {table}
                   WHERE id > $1 AND ($2 IS NULL OR state = $2)
                     AND ($3 IS NULL OR aggregate_id = $3 OR stream = 'key:' || $3)
                   ORDER BY id LIMIT $4";
        query(tables.sql(sql))
            .bind(filter.after)
            .bind(filter.state.map(State::as_str))
            .bind(&filter.aggregate_id)
            .bind(i64::from(filter.limit))
            .try_map(|row: Row| {
                let letter_at: Option<Time> = row.try_get("letter_at")?;
                Ok(Held::new(
                    &rows::stream(&row)?,
                    rows::entry(&row)?,
                    letter_at.is_some(),
                ))
            })
            .fetch_all(connection)
            .await
    }

    async fn held_entry(
        connection: &mut Connection,
        tables: &TableNames,
        row: i64,
    ) -> sqlx::Result<Option<Entry>> {
        let one = query(tables.sql("SELECT * FROM {table} WHERE id = $1")).bind(row);
        one.try_map(|row: Row| rows::entry(&row))
            .fetch_optional(connection)
            .await
    }

    async fn list_skips(
        connection: &mut Connection,
        tables: &TableNames,
        limit: u32,
    ) -> sqlx::Result<Vec<Skip>> {
        query(tables.sql("SELECT * FROM {table_skips} ORDER BY id DESC LIMIT $1"))
            .bind(i64::from(limit))
            .try_map(|row: Row| {
                Ok(Skip {
                    skipped_at: row.try_get("skipped_at")?,
                    gap: row.try_get("gap")?,
                    by: row.try_get("decided_by")?,
                    stream: row.try_get("stream")?,
                    topic: row.try_get("topic")?,
                    event_id: row.try_get("event_id")?,
                    sequence: row
                        .try_get::<Option<i64>, _>("sequence")?
                        .map(i64::unsigned_abs),
                    detail: row.try_get("detail")?,
                })
            })
            .fetch_all(connection)
            .await
    }
}
