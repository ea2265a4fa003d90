//! An outbox in its user's transaction.

use std::sync::Arc;

use outbox_contracts::Envelope;
use outbox_writer::__private::{AppendOutcome, NewEvent};
use sqlx::sqlite::SqliteRow;
use sqlx::{Sqlite, SqliteConnection, Transaction};

use super::admin::id_of;
use super::relay::OutboxTable;
use super::writer;
use crate::model::event::{Counter, HistoryRow};
use crate::names::TableNames;
use crate::store::connections::Connections;
use crate::store::rows::outbox::{history_row, stored_envelope};
use crate::store::traits::database::Database;
use crate::store::traits::outbox::OutboxStore;
use crate::store::traits::relay::RelayStore;

impl Database for Sqlite {}

impl OutboxStore for Sqlite {
    async fn append(
        tx: &mut Transaction<'_, Self>,
        tables: &TableNames,
        rows: &[NewEvent],
    ) -> sqlx::Result<AppendOutcome> {
        writer::append(tx, tables, rows).await
    }

    async fn counter(
        connection: &mut SqliteConnection,
        tables: &TableNames,
        (kind, id): (&str, &str),
    ) -> sqlx::Result<Option<Counter>> {
        let sql = "SELECT sequence, latest FROM {table_counters} WHERE aggregate_type = $1 AND aggregate_id = $2";
        let query = sqlx::query_as(tables.sql(sql)).bind(kind).bind(id);
        let found = query.fetch_optional(connection).await?;
        Ok(found.map(|(sequence, latest)| Counter { sequence, latest }))
    }

    async fn events_after(
        connection: &mut SqliteConnection,
        tables: &TableNames,
        (kind, id): (&str, &str),
        sequence: i64,
        limit: u16,
    ) -> sqlx::Result<Vec<HistoryRow>> {
        let sql = "SELECT sequence, previous, event_type, event_version, payload FROM {table}
                   WHERE aggregate_type = $1 AND aggregate_id = $2 AND sequence > $3
                   ORDER BY sequence LIMIT $4";
        let query = sqlx::query(tables.sql(sql))
            .bind(kind)
            .bind(id)
            .bind(sequence)
            .bind(i64::from(limit));
        query
            .try_map(|row: SqliteRow| history_row(&row))
            .fetch_all(connection)
            .await
    }

    async fn all_events(
        connection: &mut SqliteConnection,
        tables: &TableNames,
    ) -> sqlx::Result<Vec<Envelope<String>>> {
        let all = sqlx::query(tables.sql("SELECT * FROM {table} ORDER BY position"));
        all.try_map(|row: SqliteRow| stored_envelope(&row, id_of(&row)?))
            .fetch_all(connection)
            .await
    }

    fn relay_store(connections: Connections<Self>, tables: TableNames) -> Arc<dyn RelayStore> {
        Arc::new(OutboxTable::new(connections, tables))
    }
}
