//! Runs scripts, and reads their rows.

use futures_util::TryStreamExt;
use sqlx::mysql::MySqlRow;
use sqlx::{AssertSqlSafe, Decode, Either, Executor as _, MySql, MySqlConnection, Row as _};

use crate::store::connections::Connections;
use crate::store::rows::column::Get;

/// Well below `max_allowed_packet`, which is 16 MiB on MariaDB unless it is changed.
const MESSAGE_BYTES: usize = 1 << 20;

/// So many keys of any length fit in a message that the server takes.
pub const KEYS_AT_ONCE: usize = 1000;

/// A row whose columns are read whatever their declared types: sqlx would refuse to read text from
/// a binary column, and the two servers give expressions different types.
pub struct Row(pub MySqlRow);

impl<T: for<'r> Decode<'r, MySql>> Get<T> for Row {
    fn read(&self, column: &str) -> sqlx::Result<T> {
        self.0.try_get_unchecked(column)
    }
}

/// What all the statements of a script gave.
#[derive(Default)]
pub struct Answer {
    pub rows: Vec<Row>,
    /// The rows that were matched, whether or not they changed.
    pub affected: u64,
}

impl Answer {
    pub fn first(&self) -> sqlx::Result<&Row> {
        self.rows.first().ok_or(sqlx::Error::RowNotFound)
    }

    pub fn map<T, C: FromIterator<T>>(
        &self,
        read: impl FnMut(&Row) -> sqlx::Result<T>,
    ) -> sqlx::Result<C> {
        self.rows.iter().map(read).collect()
    }
}

/// The server stops at the first statement that fails.
pub async fn run(connection: &mut MySqlConnection, script: String) -> sqlx::Result<Answer> {
    let mut answer = Answer::default();
    let mut results = connection.fetch_many(sqlx::raw_sql(AssertSqlSafe(script)));
    while let Some(result) = results.try_next().await? {
        match result {
            Either::Left(done) => answer.affected += done.rows_affected(),
            Either::Right(row) => answer.rows.push(Row(row)),
        }
    }
    Ok(answer)
}

/// Runs any number of statements, in as few messages as will hold them.
pub async fn run_all(
    connection: &mut MySqlConnection,
    statements: Vec<String>,
) -> sqlx::Result<Answer> {
    let mut all = Answer::default();
    for script in joined(statements, ";\n") {
        let answer = run(connection, script).await?;
        all.affected += answer.affected;
        all.rows.extend(answer.rows);
    }
    Ok(all)
}

/// Joins the pieces into as few strings as will each fit in a message.
pub fn joined(pieces: impl IntoIterator<Item = String>, separator: &str) -> Vec<String> {
    let mut strings: Vec<String> = Vec::new();
    for piece in pieces {
        match strings.last_mut() {
            Some(last) if last.len() + piece.len() < MESSAGE_BYTES => {
                last.extend([separator, &piece]);
            }
            _ => strings.push(piece),
        }
    }
    strings
}

/// The statements that insert the rows, each given as its values. `rest` follows the values.
pub fn inserts(into: &str, rows: impl IntoIterator<Item = String>, rest: &str) -> Vec<String> {
    let insert = |rows| format!("INSERT INTO {into} VALUES ({rows}) {rest}");
    joined(rows, "), (").into_iter().map(insert).collect()
}

impl Connections<MySql> {
    #[track_caller]
    pub(super) fn select(&self, sql: String) -> impl Future<Output = sqlx::Result<Answer>> + Send {
        let rows = self.fetch_all(sqlx::raw_sql(AssertSqlSafe(sql)));
        async move {
            let rows = rows.await?.into_iter().map(Row).collect();
            Ok(Answer { rows, affected: 0 })
        }
    }

    /// Runs a script as one transaction, in which it locks no gaps and so keeps no writer waiting.
    /// The commit is in the same message, so a process that freezes holds no lock. After a failure
    /// the connection is closed, which rolls back.
    pub(super) async fn transact(&self, script: &str) -> sqlx::Result<Answer> {
        let script = format!(
            "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; START TRANSACTION; {script}; COMMIT"
        );
        self.acquire().await?.run(|on| run(on, script)).await
    }
}
