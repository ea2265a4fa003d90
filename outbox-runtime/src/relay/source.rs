//! What a relay asks of the table that it sends: ours, or one that another program writes.
//!
//! A `term` is one spell of leadership. Whatever takes one does nothing once another has begun, so
//! a leader that was frozen can neither read past a block nor hold a row that nobody releases.

use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::watch;

use super::lease::Lease;
use super::rows::{Backlog, BlockChanges, DueBlock, Overdue, ReadBatch, ReadRequest, StoredBlock};
use super::wake::Wake;
use crate::db::store::Store;
use crate::error::Error;
use crate::wire::outgoing::Position;
use crate::wire::writing::Wire;

/// Small enough that no writer notices.
pub const PURGE_BATCH: u32 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableKind {
    Ours,
    /// Another program writes it.
    #[cfg_attr(not(feature = "existing"), allow(dead_code))]
    Existing {
        keeps_sent_rows: bool,
    },
}

#[async_trait]
pub trait Source: Send + Sync {
    fn store(&self) -> &Store;

    fn kind(&self) -> TableKind;

    fn lease(&self) -> Lease<'_> {
        Lease(self.store())
    }

    /// Fails unless the tables are as the relay needs them. First makes what a relay may make for itself.
    async fn prepare(&self) -> Result<(), Error>;

    /// The source that its events get if the first relay names none.
    async fn own_source(&self, service: &str) -> sqlx::Result<String>;

    /// Fails if the table has changed so that the term cannot go on.
    async fn check_unchanged(&self) -> sqlx::Result<()> {
        Ok(())
    }

    /// Has rows sent that have appeared behind the relay's back. Says whether it has more to look at just now.
    async fn recount(&self, _term: i64) -> sqlx::Result<bool> {
        Ok(false)
    }

    /// Starts a term. Gives the blocks of earlier ones, each made due at once: the new relay may be set up better.
    async fn begin(&self, term: i64) -> sqlx::Result<Vec<StoredBlock>>;

    /// The next pending rows that are neither held nor taken, in order, as one snapshot shows them.
    async fn read(&self, term: i64, request: ReadRequest, wire: &Wire) -> sqlx::Result<ReadBatch>;

    /// Each time that `quiet_at` gives a last position, has the next commits told to `wake`. It ends
    /// without an error where the database cannot do that.
    async fn listen(&self, _quiet_at: &mut watch::Receiver<i64>, _wake: &Wake) -> sqlx::Result<()> {
        Ok(())
    }

    /// Records that the broker has the rows, which are sorted. It marks no other row that has come to
    /// have one of their positions.
    async fn mark(&self, term: i64, positions: &[Position], delete: bool) -> sqlx::Result<()>;

    /// Wherever it stops, it leaves no row held without a block.
    async fn write_blocks(&self, term: i64, changes: &BlockChanges) -> sqlx::Result<()>;

    /// Lets the events of up to `limit` due blocks through; with `adopted_only`, of those not tried yet.
    async fn due(&self, term: i64, adopted_only: bool, limit: usize)
    -> sqlx::Result<Vec<DueBlock>>;

    async fn backlog(&self) -> sqlx::Result<Backlog>;

    /// Publishes the scheduled events whose time has come, and tells `wake`.
    async fn publish_due(&self, _wake: &Wake) -> sqlx::Result<()> {
        Ok(())
    }

    /// How many events are scheduled, overdue or not. It takes time in step with their number.
    async fn scheduled(&self) -> sqlx::Result<u64> {
        Ok(0)
    }

    async fn overdue(&self) -> sqlx::Result<Overdue> {
        Ok(Overdue::default())
    }

    /// Deletes about [`PURGE_BATCH`] rows, or else all that were published longer ago than `period`.
    async fn purge_some(&self, period: Duration) -> sqlx::Result<u64>;

    /// Where several schemas have an outbox of this name, those with events to send and no relay. A
    /// writer's search path may lead to any of them.
    async fn unrelayed_copies(&self) -> sqlx::Result<Vec<String>> {
        Ok(Vec::new())
    }
}

/// What to say of outboxes in several schemas that have events to send and no relay.
pub fn unrelayed_problem(tables: &[String]) -> String {
    let (shown, count) = (tables[..tables.len().min(10)].join(", "), tables.len());
    format!(
        "{count} outboxes of this name have events to send and no relay: {shown}; start one for each with --schema, or keep the writers' search path from leading there with `Outbox::schema`"
    )
}
