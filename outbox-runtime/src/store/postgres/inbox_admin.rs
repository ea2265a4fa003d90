//! What an operator asks of an inbox on PostgreSQL.

use sqlx::postgres::{PgArguments, PgRow};
use sqlx::query::Query;
use sqlx::{PgConnection, Postgres, query};

use crate::model::cursor::Cursor;
use crate::model::entry::{Entry, State, StreamId};
use crate::model::inbox_filter::Filter;
use crate::model::inbox_views::{Held, HeldCount, HeldSummary, Skip};
use crate::names::TableNames;
use crate::store::rows::column::json;
use crate::store::rows::inbox::{held_count, held_summary, held_view, skip_view, stored_entry};
use crate::store::traits::inbox_admin::InboxAdminStore;

/// The statement that selects these columns of the events that a filter picks.
macro_rules! select_held {
    ($columns:literal) => {
        concat!(
            "SELECT ",
            $columns,
            " FROM {table}
             WHERE id > $1 AND ($2 IS NULL OR state = $2)
               AND ($3 IS NULL OR aggregate_id = $3 OR stream = 'key:' || $3)
               AND ($4 IS NULL OR topic = $4) AND ($5 IS NULL OR event_type = $5)
               AND ($6 IS NULL OR received_at >= $6) AND ($7 IS NULL OR received_at < $7)
               AND ($8 IS NULL OR strpos(reason, $8) > 0) AND ($9 IS NULL OR event_id = $9)
             ORDER BY id LIMIT $10"
        )
    };
}

fn picked(
    tables: &TableNames,
    sql: &'static str,
    filter: &Filter,
) -> Query<'static, Postgres, PgArguments> {
    query(tables.sql(sql))
        .persistent(false)
        .bind(filter.after)
        .bind(filter.state.map(State::as_str))
        .bind(&filter.aggregate_id)
        .bind(&filter.topic)
        .bind(&filter.event_type)
        .bind(filter.since)
        .bind(filter.until)
        .bind(&filter.error)
        .bind(&filter.event_id)
        .bind(i64::from(filter.limit))
}

impl InboxAdminStore for Postgres {
    async fn count_held(
        connection: &mut PgConnection,
        tables: &TableNames,
    ) -> sqlx::Result<Vec<HeldCount>> {
        let sql = "SELECT state, topic, count(*) AS total FROM {table} GROUP BY state, topic ORDER BY state";
        query(tables.sql(sql))
            .try_map(|row: PgRow| held_count(&row))
            .fetch_all(connection)
            .await
    }

    async fn list_held(
        connection: &mut PgConnection,
        tables: &TableNames,
        filter: &Filter,
    ) -> sqlx::Result<Vec<Held>> {
        picked(tables, select_held!("*"), filter)
            .try_map(|row: PgRow| held_view(&row))
            .fetch_all(connection)
            .await
    }

    async fn summarize_held(
        connection: &mut PgConnection,
        tables: &TableNames,
        filter: &Filter,
    ) -> sqlx::Result<Vec<HeldSummary>> {
        let sql = select_held!("id, stream, position, state, reason, topic, received_at");
        picked(tables, sql, filter)
            .try_map(|row: PgRow| held_summary(&row))
            .fetch_all(connection)
            .await
    }

    async fn held_entries(
        connection: &mut PgConnection,
        tables: &TableNames,
        rows: &[i64],
    ) -> sqlx::Result<Vec<Entry>> {
        query(tables.sql("SELECT * FROM {table} WHERE id = ANY ($1)"))
            .persistent(false)
            .bind(rows)
            .try_map(|row: PgRow| stored_entry(&row))
            .fetch_all(connection)
            .await
    }

    async fn list_skips(
        connection: &mut PgConnection,
        tables: &TableNames,
        event_id: Option<&str>,
        limit: u32,
    ) -> sqlx::Result<Vec<Skip>> {
        let sql = "SELECT * FROM {table_skips} WHERE $1 IS NULL OR event_id = $1 ORDER BY id DESC LIMIT $2";
        query(tables.sql(sql))
            .bind(event_id)
            .bind(i64::from(limit))
            .try_map(|row: PgRow| skip_view(&row))
            .fetch_all(connection)
            .await
    }

    async fn cursor(
        connection: &mut PgConnection,
        tables: &TableNames,
        stream: &StreamId,
    ) -> sqlx::Result<Option<Cursor>> {
        query(tables.sql("SELECT progress FROM {table_cursors} WHERE stream = $1"))
            .bind(stream.as_str())
            .try_map(|row: PgRow| json(&row, "progress"))
            .fetch_optional(connection)
            .await
    }

    async fn forget_events(connection: &mut PgConnection, tables: &TableNames) -> sqlx::Result<()> {
        for sql in [
            "DELETE FROM {table_cursors}",
            "DELETE FROM {table}",
            "DELETE FROM {table_seen}",
            "DELETE FROM {table_unread}",
            "DELETE FROM {table_types}",
        ] {
            query(tables.sql(sql)).execute(&mut *connection).await?;
        }
        Ok(())
    }
}
