//! What the relay asks of a database.
//!
//! A `term` is one spell of leadership. Whatever takes one does nothing once another has begun, so
//! a leader that was frozen can neither read past a block nor bury a row.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use sqlx::Pool;

use super::core::{BlockChanges, DueBlock, Horizon, ReadRequest, StoredBlock};
use super::record::{OutgoingRecord, Position};
use super::wire::Wire;
use crate::Error;
use crate::admin::{AdminStore, Blocked, Check};
use crate::tables::TableNames;

/// A read stops here, whatever its limit, in case the rows have suddenly grown.
const MAX_READ_BYTES: usize = 16 << 20;

/// The rows of one read, in order.
#[derive(Default)]
pub struct ReadBatch {
    pub records: Vec<OutgoingRecord>,
    pub bytes: usize,
    /// The read stopped at a limit, and not at the end of what was there.
    pub truncated: bool,
}

impl ReadBatch {
    /// Says whether there is room for another.
    pub fn push(&mut self, record: OutgoingRecord, limit: usize) -> bool {
        self.bytes += record.size();
        self.records.push(record);
        self.truncated = self.records.len() >= limit || self.bytes >= MAX_READ_BYTES;
        !self.truncated
    }
}

/// The unpublished rows.
pub struct Backlog {
    pub pending: u64,
    /// Those behind a blocked aggregate, which `pending` includes.
    pub held: u64,
    pub oldest: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Discard {
    Done,
    /// There is no such unpublished event.
    Absent,
    /// It is not held, and a relay is running.
    InFlight,
}

/// A table of events: ours, or one that was there before.
#[async_trait]
pub trait RelayStore: Send + Sync {
    fn tables(&self) -> &TableNames;

    fn lease_store(&self) -> &dyn LeaseStore;

    /// What only our own table can do.
    fn ledger(&self) -> Option<&dyn AdminStore>;

    /// Fails unless the tables are as the relay needs them.
    async fn check(&self) -> Result<(), Error>;

    /// As `check`, but first makes what a relay may make for itself.
    async fn prepare(&self) -> Result<(), Error> {
        self.check().await
    }

    /// The last position that any writer has drawn.
    async fn last_position(&self) -> sqlx::Result<i64>;

    /// The blocks of earlier terms, each made due at once: the new relay may be set up better.
    async fn adopt_blocks(&self, term: i64) -> sqlx::Result<Vec<StoredBlock>>;

    async fn read(&self, term: i64, request: ReadRequest, wire: &Wire) -> sqlx::Result<ReadBatch>;

    /// Records that the broker has the rows, which are sorted.
    async fn mark(&self, term: i64, positions: &[Position], delete: bool) -> sqlx::Result<()>;

    async fn store(&self, term: i64, changes: &BlockChanges) -> sqlx::Result<()>;

    /// Lets the events of up to `limit` due blocks through; with `adopted_only`, of those not tried yet.
    async fn due(&self, term: i64, adopted_only: bool, limit: usize)
    -> sqlx::Result<Vec<DueBlock>>;

    async fn backlog(&self) -> sqlx::Result<Backlog>;

    /// Gives up on an unpublished event, unless a relay may be sending it.
    async fn discard(&self, id: &str, placeholder: bool) -> sqlx::Result<Discard>;

    /// The topics in use, each with the size of its largest unpublished payload.
    async fn topics(&self) -> sqlx::Result<Vec<(String, u64)>>;

    /// What `doctor` finds in the database.
    async fn checks(&self, long_transaction: Duration) -> sqlx::Result<Vec<Check>>;
}

/// The lease and the list of blocks, which are ours beside either kind of table.
#[async_trait]
pub trait LeaseStore: Send + Sync {
    /// Begins a term, unless another holder's lease is running.
    async fn acquire(&self, holder: &str, lease: Duration) -> sqlx::Result<Option<i64>>;

    /// `None` when another term has begun.
    async fn renew(
        &self,
        term: i64,
        lease: Duration,
        last_position: i64,
    ) -> sqlx::Result<Option<Horizon>>;

    async fn resign(&self, holder: &str) -> sqlx::Result<()>;

    async fn leader(&self) -> sqlx::Result<Option<String>>;

    async fn keeps_history(&self) -> sqlx::Result<bool>;

    /// Stores for how many seconds this relay keeps rows, if it was told. Gives what is stored.
    async fn remember_retention(&self, seconds: Option<i64>) -> sqlx::Result<Option<i64>>;

    /// How many aggregates are blocked, and those that have been for longest.
    async fn blocked(&self, limit: u32) -> sqlx::Result<(u64, Vec<Blocked>)>;

    /// Makes the block behind this event due, or every block. Says how many there were.
    async fn retry(&self, event_id: Option<&str>) -> sqlx::Result<u64>;
}

pub trait OpenRelayStore: sqlx::Database {
    fn source(pool: Pool<Self>, tables: TableNames) -> Arc<dyn RelayStore>;
}

/// A connection that has gone silent never fails by itself.
pub async fn within<T>(
    limit: Duration,
    query: impl Future<Output = sqlx::Result<T>>,
) -> sqlx::Result<T> {
    let answer = tokio::time::timeout(limit, query).await;
    answer.unwrap_or_else(|_| {
        Err(std::io::Error::other(format!("no answer within {limit:?}")).into())
    })
}
