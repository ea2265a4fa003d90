//! A connection to any database, and how each driver is given a message.

use std::sync::Arc;

use futures_util::stream::BoxStream;
use futures_util::{StreamExt as _, TryStreamExt as _};
use sqlx::query::Query;
use sqlx::{AssertSqlSafe, Either, Executor};

use super::names::TableNames;
use super::render::{Message, messages};
use super::row::{Answer, Row};
use super::statement::{Planning, Statement};
use super::value::Value;

pub enum Connection<'c> {
    #[cfg(feature = "postgres")]
    Postgres(&'c mut sqlx::PgConnection),
    #[cfg(feature = "mysql")]
    MySql(&'c mut sqlx::MySqlConnection),
    #[cfg(feature = "sqlite")]
    Sqlite(&'c mut sqlx::SqliteConnection),
    /// Uses the lifetime in a build with no database.
    Never(&'c std::convert::Infallible),
}

/// A connection refuses commits for as long as this lives.
pub type CommitGuard = Arc<()>;

/// Each row, and how many rows each statement has matched.
pub type Results<'c> = BoxStream<'c, sqlx::Result<Either<u64, Row>>>;

impl Connection<'_> {
    /// For a user's own transaction, in which we set no deadline.
    pub async fn run(
        &mut self,
        tables: &TableNames,
        statement: Statement<'_>,
    ) -> sqlx::Result<Answer> {
        self.run_all(tables, &[statement]).await
    }

    /// It stops at the first statement that fails.
    pub async fn run_all(
        &mut self,
        tables: &TableNames,
        statements: &[Statement<'_>],
    ) -> sqlx::Result<Answer> {
        let mut answer = Answer::default();
        for message in messages(tables, statements) {
            gather(self.send(message), &mut answer).await?;
        }
        Ok(answer)
    }

    pub(super) fn send(&mut self, message: Message<'_>) -> Results<'_> {
        match self {
            #[cfg(feature = "postgres")]
            Self::Postgres(connection) => {
                let results = fetch(&mut **connection, message, postgres_arguments);
                results
                    .map_ok(|each| each.map_either(|done| done.rows_affected(), Row::Postgres))
                    .boxed()
            }
            #[cfg(feature = "mysql")]
            Self::MySql(connection) => {
                let results = fetch(&mut **connection, message, mysql_arguments);
                results
                    .map_ok(|each| each.map_either(|done| done.rows_affected(), Row::MySql))
                    .boxed()
            }
            #[cfg(feature = "sqlite")]
            Self::Sqlite(connection) => {
                let results = fetch(&mut **connection, message, sqlite_arguments);
                results
                    .map_ok(|each| each.map_either(|done| done.rows_affected(), Row::Sqlite))
                    .boxed()
            }
            Self::Never(never) => match **never {},
        }
    }

    pub(super) async fn refuse_commits(&mut self) -> sqlx::Result<Option<CommitGuard>> {
        #[cfg(feature = "sqlite")]
        if let Self::Sqlite(connection) = self {
            let guard = CommitGuard::default();
            let refusing = Arc::downgrade(&guard);
            connection
                .lock_handle()
                .await?
                .set_commit_hook(move || refusing.strong_count() == 0);
            return Ok(Some(guard));
        }
        Ok(None)
    }
}

pub(super) async fn gather(mut results: Results<'_>, answer: &mut Answer) -> sqlx::Result<()> {
    while let Some(result) = results.try_next().await? {
        match result {
            Either::Left(affected) => answer.affected += affected,
            Either::Right(row) => answer.rows.push(row),
        }
    }
    Ok(())
}

type Bound<DB> = Query<'static, DB, <DB as sqlx::Database>::Arguments>;
type Bind<DB> = fn(Bound<DB>, &Message<'_>) -> Bound<DB>;

fn fetch<
    'c,
    DB: sqlx::database::HasStatementCache + sqlx::Database<Arguments: sqlx::IntoArguments<DB>>,
>(
    connection: impl Executor<'c, Database = DB>,
    mut message: Message<'_>,
    bind: Bind<DB>,
) -> BoxStream<'c, sqlx::Result<Either<DB::QueryResult, DB::Row>>> {
    let sql = AssertSqlSafe(std::mem::take(&mut message.sql));
    if let Planning::Script | Planning::Verbatim = message.planning {
        debug_assert!(message.values.is_empty(), "a script takes no values");
        return connection.fetch_many(sqlx::raw_sql(sql));
    }
    let query = sqlx::query(sql).persistent(message.planning == Planning::Cached);
    connection.fetch_many(bind(query, &message))
}

/// Binds a value as the driver's own type. A UUID is first made into what the database stores.
#[cfg(any(feature = "postgres", feature = "sqlite"))]
macro_rules! bind {
    ($query:expr, $value:expr, $uuid:expr) => {
        match $value {
            Value::Bool(value) => $query.bind(value),
            Value::Integer(number) => $query.bind(number),
            Value::Real(number) => $query.bind(number),
            Value::Text(text) => $query.bind(text.as_deref()),
            Value::Bytes(bytes) => $query.bind(bytes),
            Value::Time(time) => $query.bind(time),
            Value::Uuid(id) => $query.bind($uuid(*id)),
        }
    };
}

#[cfg(feature = "sqlite")]
fn sqlite_arguments(
    query: Bound<sqlx::Sqlite>,
    Message { values, .. }: &Message<'_>,
) -> Bound<sqlx::Sqlite> {
    // As text, since sqlx would store a `Uuid` as a blob that nobody can read.
    values.iter().fold(query, |query, value| {
        bind!(query, &**value, uuid::Uuid::hyphenated)
    })
}

#[cfg(feature = "postgres")]
fn postgres_arguments(
    query: Bound<sqlx::Postgres>,
    Message { values, rows, .. }: &Message<'_>,
) -> Bound<sqlx::Postgres> {
    let mut query = values.iter().fold(query, |query, value| {
        bind!(query, &**value, uuid::Uuid::from)
    });
    for (index, (_, first)) in rows.iter().take(1).flatten().enumerate() {
        // A column has one type, since one expression has made all its values.
        macro_rules! array {
            ($variant:ident, |$value:ident| $element:expr) => {
                query.bind(Vec::from_iter(rows.iter().filter_map(
                    |row| match &row[index].1 {
                        Value::$variant($value) => Some($element),
                        _ => None,
                    },
                )))
            };
        }
        query = match first {
            Value::Bool(_) => array!(Bool, |value| *value),
            Value::Integer(_) => array!(Integer, |number| *number),
            Value::Real(_) => array!(Real, |number| *number),
            Value::Text(_) => array!(Text, |text| text.as_deref()),
            Value::Bytes(_) => array!(Bytes, |bytes| *bytes),
            Value::Time(_) => array!(Time, |time| *time),
            Value::Uuid(_) => array!(Uuid, |id| *id),
        };
    }
    query
}

#[cfg(feature = "mysql")]
fn mysql_arguments(
    query: Bound<sqlx::MySql>,
    Message { values, .. }: &Message<'_>,
) -> Bound<sqlx::MySql> {
    values.iter().fold(query, |query, value| match &**value {
        Value::Bool(value) => query.bind(value),
        Value::Integer(number) => query.bind(number),
        Value::Real(number) => query.bind(number),
        // As bytes, which mean the same in every character set.
        Value::Text(_) | Value::Bytes(_) => query.bind(value.as_bytes()),
        Value::Time(time) => query.bind(time.map(super::mysql::datetime)),
        Value::Uuid(id) => query.bind(id),
    })
}
