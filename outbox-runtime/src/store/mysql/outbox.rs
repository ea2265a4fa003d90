//! An outbox in its user's transaction.

use std::sync::Arc;

use outbox_contracts::Envelope;
use outbox_writer::__private::{AppendOutcome, NewEvent};
use sqlx::{MySql, MySqlConnection, Transaction};

use super::existing::table::Table;
use super::literal::Literal as _;
use super::relay::OutboxTable;
use super::script::run;
use super::writer;
use crate::model::event::{Counter, HistoryRow};
use crate::names::TableNames;
use crate::store::connections::Connections;
use crate::store::rows::column::get;
use crate::store::rows::outbox::{history_row, stored_envelope};
use crate::store::traits::database::Database;
use crate::store::traits::outbox::{ExistingStoreOf, OutboxStore};
use crate::store::traits::relay::RelayStore;

impl Database for MySql {}

impl OutboxStore for MySql {
    async fn append(
        tx: &mut Transaction<'_, Self>,
        tables: &TableNames,
        rows: &[NewEvent],
    ) -> sqlx::Result<AppendOutcome> {
        writer::append(tx, tables, rows).await
    }

    async fn counter(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        (kind, id): (&str, &str),
    ) -> sqlx::Result<Option<Counter>> {
        let (table, kind, id) = (tables.qualified("_counters"), kind.sql(), id.sql());
        let sql = format!(
            "SELECT sequence, latest FROM {table} WHERE aggregate_type = {kind} AND aggregate_id = {id}"
        );
        let Some(row) = run(connection, sql).await?.rows.pop() else {
            return Ok(None);
        };
        let (sequence, latest) = (get(&row, "sequence")?, get(&row, "latest")?);
        Ok(Some(Counter { sequence, latest }))
    }

    async fn events_after(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        (kind, id): (&str, &str),
        sequence: i64,
        limit: u16,
    ) -> sqlx::Result<Vec<HistoryRow>> {
        let (table, kind, id) = (tables.qualified(""), kind.sql(), id.sql());
        let sql = format!(
            "SELECT sequence, previous, event_type, event_version, payload FROM {table}
             WHERE aggregate_type = {kind} AND aggregate_id = {id} AND sequence > {sequence}
             ORDER BY sequence LIMIT {limit}"
        );
        run(connection, sql).await?.map(history_row)
    }

    async fn all_events(
        connection: &mut MySqlConnection,
        tables: &TableNames,
    ) -> sqlx::Result<Vec<Envelope<String>>> {
        let sql = "SELECT * FROM {table} FORCE INDEX (by_position) ORDER BY position";
        let answer = run(connection, tables.render(sql)).await?;
        answer.map(|row| stored_envelope(row, get(row, "id")?))
    }

    fn relay_store(connections: Connections<Self>, tables: TableNames) -> Arc<dyn RelayStore> {
        Arc::new(OutboxTable::new(connections, tables))
    }

    const EXISTING_STORE: Option<ExistingStoreOf<Self>> =
        Some(|connections, table| Arc::new(Table::new(connections, table)));
}
