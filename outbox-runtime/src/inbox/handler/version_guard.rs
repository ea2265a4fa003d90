//! Orders updates to a user's own table by its version column.

use std::cmp::Ordering;

use sqlx::query::Query;
use sqlx::{Encode, Transaction, Type};

use super::error::HandlerError;
use crate::error::Error;
use crate::names::{Identifier, VersionedTable};
use crate::store::traits::database::Database;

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
pub struct VersionGuard(VersionedTable);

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
        Ok(Self(VersionedTable {
            path: path.collect::<Result<_, _>>()?,
            id: Identifier::ours("id"),
            version: Identifier::ours("version"),
        }))
    }

    /// Names the two columns.
    pub fn columns(self, id: &str, version: &str) -> Result<Self, Error> {
        Ok(Self(VersionedTable {
            id: Identifier::new("column", id)?,
            version: Identifier::new("column", version)?,
            ..self.0
        }))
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
        let Some(version) = DB::lock_version(tx, &self.0, id).await? else {
            return Ok(Guarded::TooEarly { version: None });
        };
        Ok(match version.cmp(&expected) {
            Ordering::Less => Guarded::TooEarly {
                version: Some(version),
            },
            Ordering::Greater => Guarded::Superseded { version },
            Ordering::Equal if DB::rows_changed_by(tx, update).await? == 0 => Guarded::Conflict,
            Ordering::Equal => {
                DB::raise_version(tx, &self.0, id, expected).await?;
                Guarded::Applied
            }
        })
    }
}
