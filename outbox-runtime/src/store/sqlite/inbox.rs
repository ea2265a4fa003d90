//! The inbox on SQLite, where a statement is cheap enough to run for each row.

use super::inbox_rows::{Column, Given};
use super::{Connection, Db, Row};
use crate::inbox::store::InboxStore;
use crate::store::Dialect;
use crate::tables::TableNames;
use std::time::Duration;

/// The transaction has locked the whole file.
pub const FOR_UPDATE: &str = "";
pub const SKIP_LOCKED: &str = "";

impl InboxStore for Db {
    const INBOX_STEPS: &'static [&'static str] =
        &[include_str!("../../../migrations/sqlite/inbox_1.sql")];
    const MAX_WRITERS: usize = 1;
    // Through `OR ROLLBACK`, `RAISE(ROLLBACK)` or a full disk.
    const FAILURE_CAN_END_TRANSACTION: bool = true;

    fn begin_inbox(_: Duration) -> String {
        format!("{}; SAVEPOINT outbox_inbox", Self::BEGIN)
    }

    async fn check_open(connection: &mut Connection) -> sqlx::Result<()> {
        // The savepoint ends with the transaction.
        sqlx::query("RELEASE outbox_inbox; SAVEPOINT outbox_inbox")
            .execute(connection)
            .await?;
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
    let values: Vec<String> = (1..)
        .zip(&given.columns)
        .map(|(number, (name, _))| format!("${number} AS {name}"))
        .collect();
    let table = format!("(SELECT {}) AS given", values.join(", "));
    let sql = tables.sql(
        &sql.replace("{given}", &table)
            .replace("{names}", &given.names()),
    );
    let mut rows = Vec::new();
    for index in 0..given.rows.len() {
        let mut query = sqlx::query(sql.clone());
        for (_, column) in &given.columns {
            query = match column {
                Column::Text(values) => query.bind(values[index].as_deref()),
                Column::Number(values) => query.bind(values[index]),
                Column::Flag(values) => query.bind(values[index]),
                Column::Time(values) => query.bind(values[index]),
                Column::Bytes(values) => query.bind(values[index]),
            };
        }
        rows.extend(query.fetch_all(&mut *connection).await?);
    }
    Ok(rows)
}

/// Runs the query `sql` for each row, whose columns it reads as `given.name`.
pub async fn for_each<T: Sync>(
    connection: &mut Connection,
    tables: &TableNames,
    sql: &str,
    given: Given<'_, T>,
) -> sqlx::Result<Vec<Row>> {
    let mut sql = sql.to_owned();
    for (number, (name, _)) in (1..).zip(&given.columns) {
        sql = sql.replace(&format!("given.{name}"), &format!("${number}"));
    }
    execute(connection, tables, &sql, given).await
}
