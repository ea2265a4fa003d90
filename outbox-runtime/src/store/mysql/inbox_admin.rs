//! What an operator asks of an inbox on MySQL.

use sqlx::{MySql, MySqlConnection};

use super::literal::{Literal as _, rows_by_number};
use super::script::{KEYS_AT_ONCE, run, run_all};
use crate::model::cursor::Cursor;
use crate::model::entry::{Entry, State, StreamId};
use crate::model::inbox_filter::Filter;
use crate::model::inbox_views::{Held, HeldCount, HeldSummary, Skip};
use crate::names::TableNames;
use crate::store::rows::column::json;
use crate::store::rows::inbox::{held_count, held_summary, held_view, skip_view, stored_entry};
use crate::store::traits::inbox_admin::InboxAdminStore;

/// The statement that selects these columns of the events that a filter picks.
fn picked(tables: &TableNames, columns: &str, filter: &Filter) -> String {
    let conditions = [
        ("state = ?", filter.state.map(State::as_str).sql()),
        (
            "(aggregate_id = ? OR stream = CONCAT('key:', ?))",
            filter.aggregate_id.sql(),
        ),
        ("topic = ?", filter.topic.sql()),
        ("event_type = ?", filter.event_type.sql()),
        ("received_at >= ?", filter.since.sql()),
        ("received_at < ?", filter.until.sql()),
        ("LOCATE(?, reason) > 0", filter.error.sql()),
        ("event_id = ?", filter.event_id.sql()),
    ];
    let given = conditions.iter().filter(|(_, value)| value != "NULL");
    let conditions: String = given
        .flat_map(|(condition, value)| [" AND ".to_owned(), condition.replace('?', value)])
        .collect();
    format!(
        "SELECT {columns} FROM {} WHERE id > {} {conditions} ORDER BY id LIMIT {}",
        tables.qualified(""),
        filter.after,
        filter.limit
    )
}

impl InboxAdminStore for MySql {
    async fn count_held(
        connection: &mut MySqlConnection,
        tables: &TableNames,
    ) -> sqlx::Result<Vec<HeldCount>> {
        let sql = "SELECT state, topic, COUNT(*) AS total FROM {table} GROUP BY state, topic ORDER BY state";
        run(connection, tables.render(sql)).await?.map(held_count)
    }

    async fn list_held(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        filter: &Filter,
    ) -> sqlx::Result<Vec<Held>> {
        let sql = picked(tables, "*", filter);
        run(connection, sql).await?.map(held_view)
    }

    async fn summarize_held(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        filter: &Filter,
    ) -> sqlx::Result<Vec<HeldSummary>> {
        let columns = "id, stream, position, state, reason, topic, received_at";
        let sql = picked(tables, columns, filter);
        run(connection, sql).await?.map(held_summary)
    }

    async fn held_entries(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        rows: &[i64],
    ) -> sqlx::Result<Vec<Entry>> {
        let table = tables.qualified("");
        let select = |ids| format!("SELECT e.* FROM {}", rows_by_number(&table, ids));
        let selects = rows.chunks(KEYS_AT_ONCE).map(select).collect();
        run_all(connection, selects).await?.map(stored_entry)
    }

    async fn list_skips(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        event_id: Option<&str>,
        limit: u32,
    ) -> sqlx::Result<Vec<Skip>> {
        let (table, id) = (tables.qualified("_skips"), event_id.sql());
        let sql = format!(
            "SELECT * FROM {table} WHERE {id} IS NULL OR event_id = {id} ORDER BY id DESC LIMIT {limit}"
        );
        run(connection, sql).await?.map(skip_view)
    }

    async fn cursor(
        connection: &mut MySqlConnection,
        tables: &TableNames,
        stream: &StreamId,
    ) -> sqlx::Result<Option<Cursor>> {
        let (table, stream) = (tables.qualified("_cursors"), stream.as_str().sql());
        let sql = format!("SELECT progress FROM {table} WHERE stream = {stream}");
        let rows = run(connection, sql).await?.rows;
        rows.first().map(|row| json(row, "progress")).transpose()
    }

    async fn forget_events(
        connection: &mut MySqlConnection,
        tables: &TableNames,
    ) -> sqlx::Result<()> {
        let script = "DELETE FROM {table_cursors}; DELETE FROM {table}; DELETE FROM {table_seen};
                      DELETE FROM {table_unread}; DELETE FROM {table_types}";
        run(connection, tables.render(script)).await.map(drop)
    }
}
