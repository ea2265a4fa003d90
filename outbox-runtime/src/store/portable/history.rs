use super::{Connection, Db};
use crate::history::{HistoryRow, HistoryStore};
use crate::tables::TableNames;

impl HistoryStore for Db {
    async fn counter(
        connection: &mut Connection,
        tables: &TableNames,
        (kind, id): (&str, &str),
    ) -> sqlx::Result<Option<(i64, String)>> {
        let sql = "SELECT sequence, CAST(latest AS text) FROM {table_counters}
                   WHERE aggregate_type = $1 AND aggregate_id = $2";
        let query = sqlx::query_as(tables.sql(sql)).bind(kind).bind(id);
        query.fetch_optional(connection).await
    }

    async fn events_after(
        connection: &mut Connection,
        tables: &TableNames,
        (kind, id): (&str, &str),
        sequence: i64,
        limit: u16,
    ) -> sqlx::Result<Vec<HistoryRow>> {
        let sql = "SELECT sequence, previous, event_type, event_version, payload FROM {table}
                   WHERE aggregate_type = $1 AND aggregate_id = $2 AND sequence > $3
                   ORDER BY sequence LIMIT $4";
        let query = sqlx::query_as(tables.sql(sql)).bind(kind).bind(id);
        let query = query.bind(sequence).bind(i64::from(limit));
        query.fetch_all(connection).await
    }
}
