//! Orders updates to a user's own table by its version column.

use std::cmp::Ordering;

use sqlx::query::Query;
use sqlx::{Encode, Transaction, Type};

use super::error::HandlerError;
use crate::db::database::Database;
use crate::db::dialect::Dialect;
use crate::db::names::Identifier;
use crate::error::Error;

/// Applies an update to a row of your own only when the row is at the expected version.
///
/// It puts events in order that carry a version of their own and no sequence.
///
/// ```no_run
/// # use outbox_runtime::{HandlerError, inbox::VersionGuard, sqlx};
/// # async fn pay(tx: &mut sqlx::PgTransaction<'_>, id: i64, version: i64) -> Result<(), HandlerError> {
/// let orders = VersionGuard::new("orders")?;
/// let update = sqlx::query("UPDATE orders SET status = 'paid' WHERE id = $1").bind(id);
/// orders.update(tx, &id, version - 1, update).await?.or_retry()
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct VersionGuard {
    /// The table's name, after that of its schema if it has one.
    path: Vec<Identifier>,
    id: Identifier,
    version: Identifier,
}

/// What a [`VersionGuard`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use = "an event that was too early is lost unless the handler fails; see `or_retry`"]
pub enum Guarded {
    /// The update ran, and the version is one higher.
    Applied,
    /// The row is past the expected version, so the update is out of date.
    Superseded {
        /// The row's version.
        version: i64,
    },
    /// The row is missing or behind, so another update must come first.
    TooEarly {
        /// The row's version, if there is a row.
        version: Option<i64>,
    },
    /// The row is at the expected version, yet the update's own conditions matched nothing.
    Conflict,
}

impl Guarded {
    /// What a handler usually returns: `Ok` if applied or superseded,
    /// [`too_early`](HandlerError::too_early) if so, and a transient error for a conflict.
    pub fn or_retry(self) -> Result<(), HandlerError> {
        match self {
            Self::Applied | Self::Superseded { .. } => Ok(()),
            Self::TooEarly { version: None } => {
                Err(HandlerError::too_early("its row does not exist yet"))
            }
            Self::TooEarly {
                version: Some(version),
            } => Err(HandlerError::too_early(format!(
                "its row is only at version {version}"
            ))),
            Self::Conflict => Err(HandlerError::transient(
                "its row is at the expected version, yet the update matched nothing; see what else changed the row",
            )),
        }
    }
}

impl VersionGuard {
    /// Guards `table` or `schema.table`, which has a unique column `id` and an integer `version`.
    pub fn new(table: &str) -> Result<Self, Error> {
        let path = table
            .splitn(2, '.')
            .map(|part| Identifier::new("table", part));
        Ok(Self {
            path: path.collect::<Result<_, _>>()?,
            id: Identifier::ours("id"),
            version: Identifier::ours("version"),
        })
    }

    /// Names the two columns.
    pub fn columns(self, id: &str, version: &str) -> Result<Self, Error> {
        Ok(Self {
            id: Identifier::new("column", id)?,
            version: Identifier::new("column", version)?,
            ..self
        })
    }

    /// Locks the row. If it is at version `expected`, runs `update` and sets the version to the
    /// next. In every other case nothing is changed.
    pub async fn update<DB, Id>(
        &self,
        tx: &mut Transaction<'_, DB>,
        id: &Id,
        expected: i64,
        update: Query<'_, DB, DB::Arguments>,
    ) -> Result<Guarded, Error>
    where
        DB: Database,
        Id: for<'q> Encode<'q, DB> + Type<DB> + Sync,
    {
        let [lock, raise] = self.statements(DB::DIALECT);
        let locked = DB::run_query(tx, DB::query_with_number(lock, expected).bind(id)).await?;
        let Some(version) = locked.optional(|row| row.at::<i64>(0))? else {
            return Ok(Guarded::TooEarly { version: None });
        };
        Ok(match version.cmp(&expected) {
            Ordering::Less => Guarded::TooEarly {
                version: Some(version),
            },
            Ordering::Greater => Guarded::Superseded { version },
            Ordering::Equal if DB::run_query(tx, update).await?.affected == 0 => Guarded::Conflict,
            Ordering::Equal => {
                DB::run_query(tx, DB::query_with_number(raise, expected).bind(id)).await?;
                Guarded::Applied
            }
        })
    }

    /// One that locks the row and gives its version, and one that sets the version to the next. Each
    /// takes the expected version, and then the id.
    fn statements(&self, dialect: Dialect) -> [String; 2] {
        let quote = |name: &Identifier| dialect.quote(name.as_str());
        let table = Vec::from_iter(self.path.iter().map(quote)).join(".");
        let (id, version) = (quote(&self.id), quote(&self.version));
        let ([first, second], integer, lock) = match dialect {
            Dialect::Postgres => (["$1", "$2"], "bigint", "FOR NO KEY UPDATE"),
            Dialect::MySql => (["?", "?"], "SIGNED", "FOR UPDATE"),
            // The transaction has locked the whole file.
            Dialect::Sqlite => (["$1", "$2"], "bigint", ""),
        };
        // SQLite would take a bare quoted name that is no column for a string.
        [
            format!(
                "SELECT CAST(own.{version} AS {integer}), {first} FROM {table} AS own WHERE own.{id} = {second} {lock}"
            ),
            format!("UPDATE {table} SET {version} = {first} + 1 WHERE {id} = {second}"),
        ]
    }
}
