//! Our own table, for a relay and an operator.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64};

use parking_lot::Mutex;

use super::progress::{open_positions, select_cursor};
use super::reader::Reader;
use crate::db::store::Store;
use crate::error::Error;
use crate::outbox::cursor::Cursor;
use crate::outbox::steps;

pub struct OutboxTable {
    pub(super) store: Store,
    leading: Mutex<Option<Arc<Leading>>>,
}

/// What a leader knows in one term.
pub(super) struct Leading {
    pub cursor: Mutex<Cursor>,
    pub reader: tokio::sync::Mutex<Reader>,
    /// Each checkpoint builds on the one before.
    pub writing: tokio::sync::Mutex<()>,
    /// When the newest row that it has read was written, in microseconds since 1970.
    pub newest: AtomicI64,
    /// Rows below the cursor may be free to go.
    pub has_free: AtomicBool,
    /// The position up to which it has yet to compare the rows with their checkpoints.
    pub unverified: Mutex<Option<i64>>,
}

impl OutboxTable {
    pub fn new(store: Store) -> Self {
        Self {
            store,
            leading: Mutex::default(),
        }
    }

    pub(super) async fn check_tables(&self) -> Result<(), Error> {
        let line = steps::line(self.store.dialect(), false);
        line.check(
            &self.store,
            "run `outbox migrate`, or call `Outbox::migrate`",
        )
        .await
    }

    /// The term must have begun, so that no earlier leader can store anything more.
    pub(super) async fn lead(&self) -> sqlx::Result<()> {
        let stored = self.store.read(select_cursor()).await?;
        let cursor = Cursor::new(open_positions(&stored)?);
        *self.leading.lock() = Some(Arc::new(Leading {
            unverified: Some(cursor.seen).into(),
            cursor: cursor.into(),
            reader: Reader::new().into(),
            writing: ().into(),
            newest: stored.rows.last().map_or(Ok(0), |row| row.at(2))?.into(),
            has_free: true.into(),
        }));
        Ok(())
    }

    pub(super) fn leading(&self) -> sqlx::Result<Arc<Leading>> {
        self.leading.lock().clone().ok_or(sqlx::Error::PoolClosed)
    }
}
