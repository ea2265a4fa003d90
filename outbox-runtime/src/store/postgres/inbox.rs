//! The inbox on PostgreSQL, where a statement takes all its rows as arrays.

use super::inbox_rows::{Column, Given};
use super::{Connection, Db, Row};
use crate::inbox::store::InboxStore;
use crate::store::Dialect;
use crate::tables::TableNames;
use std::time::Duration;

pub const FOR_UPDATE: &str = "FOR NO KEY UPDATE";
pub const SKIP_LOCKED: &str = "SKIP LOCKED";

impl InboxStore for Db {
    const INBOX_STEPS: &'static [&'static str] =
        &[include_str!("../../../migrations/postgres/inbox_1.sql")];
    const MAX_WRITERS: usize = usize::MAX;
    const FAILURE_CAN_END_TRANSACTION: bool = false;

    fn begin_inbox(handler_timeout: Duration) -> String {
        // A little longer than the handler's own, so that it is that one which reports.
        let statement = handler_timeout.as_millis() + 2_000;
        let idle = statement + 8_000;
        format!(
            "{}; SET LOCAL statement_timeout = {statement}; SET LOCAL idle_in_transaction_session_timeout = {idle}",
            Self::BEGIN
        )
    }

    async fn check_open(connection: &mut Connection) -> sqlx::Result<()> {
        // Unlike a SELECT, this also fails if a handler has ended the transaction.
        let probe = sqlx::raw_sql("SAVEPOINT outbox_inbox; RELEASE outbox_inbox");
        sqlx::Executor::execute(connection, probe).await?;
        Ok(())
    }
}

/// Runs `sql`, in which `{given}` is a table of the rows and `{names}` lists its columns.
pub async fn execute<T: Sync>(
    connection: &mut Connection,
    tables: &TableNames,
    sql: &str,
    given: Given<'_, T>,
) -> sqlx::Result<Vec<Row>> {
    if given.rows.is_empty() {
        return Ok(Vec::new());
    }
    let names = given.names();
    let arrays: Vec<String> = (1..=given.columns.len())
        .map(|number| format!("${number}"))
        .collect();
    let table = format!("unnest({}) AS given ({names})", arrays.join(", "));
    // The inbox's table is empty most of the time. A plan kept from then would scan it when it is full.
    let keep_plan = sql.starts_with("INSERT") && !sql.contains("(SELECT");
    let mut query =
        sqlx::query(tables.sql(&sql.replace("{given}", &table).replace("{names}", &names)))
            .persistent(keep_plan);
    for (_, column) in &given.columns {
        query = match column {
            Column::Text(values) => {
                query.bind(values.iter().map(Option::as_deref).collect::<Vec<_>>())
            }
            Column::Number(values) => query.bind(values),
            Column::Flag(values) => query.bind(values),
            Column::Time(values) => query.bind(values),
            Column::Bytes(values) => query.bind(values),
        };
    }
    query.fetch_all(connection).await
}

/// Runs the query `sql` for each row, whose columns it reads as `given.name`.
pub async fn for_each<T: Sync>(
    connection: &mut Connection,
    tables: &TableNames,
    sql: &str,
    given: Given<'_, T>,
) -> sqlx::Result<Vec<Row>> {
    let sql = format!("SELECT found.* FROM {{given}}, LATERAL ({sql}) AS found");
    execute(connection, tables, &sql, given).await
}
