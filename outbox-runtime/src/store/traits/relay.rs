//! What a relay and its operator ask of a database.
//!
//! A `term` is one spell of leadership. Whatever takes one does nothing once another has begun, so
//! a leader that was frozen can neither read past a block nor hold a row that nobody releases.

use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::watch;
use uuid::Uuid;

use crate::error::Error;
use crate::model::event::{PublishedRow, StoredRow};
use crate::model::outbox_views::{Blocked, Check, Filter, StoredEvent};
use crate::model::relay::{
    AggregateKey, Backlog, BlockChanges, Discard, DueBlock, Horizon, OutgoingRecord, Position,
    ReadBatch, ReadRequest, StoredBlock,
};
use crate::model::time::Time;
use crate::names::TableNames;
use crate::wake::Wake;

/// Small enough that no writer notices.
pub const PURGE_BATCH: u32 = 1000;

/// Rewriting the rows is the slowest stage, and one statement uses only one core.
pub const MARKS_AT_ONCE: usize = 2;

/// Turns a row of our table into a record, while the row is borrowed from the database's answer.
pub type Encoder<'a> = &'a (dyn Fn(StoredRow<'_>) -> OutgoingRecord + Sync);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableKind {
    Ours,
    /// Another program writes it.
    Existing {
        keeps_sent_rows: bool,
    },
}

/// A table of events: ours, or one that was there before.
#[async_trait]
pub trait RelayStore: Send + Sync {
    fn tables(&self) -> &TableNames;

    fn kind(&self) -> TableKind {
        TableKind::Ours
    }

    /// The least time between two polls while events keep coming.
    fn quickest_poll(&self) -> Duration {
        Duration::from_millis(1)
    }

    /// How long each call may wait for the database.
    fn set_deadline(&self, limit: Duration);

    fn lease_store(&self) -> &dyn LeaseStore;

    fn admin_store(&self) -> &dyn AdminStore;

    /// Fails unless the tables are as the relay needs them.
    async fn check(&self) -> Result<(), Error>;

    /// As `check`, but first makes what a relay may make for itself.
    async fn prepare(&self) -> Result<(), Error> {
        self.check().await
    }

    /// `None` from a database that cannot tell which transactions are running. The relay then goes
    /// on asking for every position that it has not seen, which is correct and only slower.
    async fn horizon(&self) -> sqlx::Result<Option<Horizon>>;

    /// The blocks of earlier terms, each made due at once: the new relay may be set up better.
    async fn adopt_blocks(&self, term: i64) -> sqlx::Result<Vec<StoredBlock>>;

    /// The pending rows that were asked for, in order, as one snapshot shows them.
    async fn read(
        &self,
        term: i64,
        request: ReadRequest,
        encode: Encoder<'_>,
    ) -> sqlx::Result<ReadBatch>;

    /// Each time that `quiet_at` gives a last position, has the next commits told to `wake`. It ends
    /// without an error where the database cannot do that.
    async fn listen(&self, _quiet_at: &mut watch::Receiver<i64>, _wake: &Wake) -> sqlx::Result<()> {
        Ok(())
    }

    /// Records that the broker has the rows, which are sorted. It marks no other row that has come to
    /// have one of their positions.
    async fn mark(&self, term: i64, positions: &[Position], delete: bool) -> sqlx::Result<()>;

    /// Takes over the receipts of the term before, and says whether this term may write any. A
    /// receipt says that the broker has a batch of rows, at far less cost than marking them.
    async fn adopt_receipts(&self, _term: i64) -> sqlx::Result<bool> {
        Ok(false)
    }

    /// In place of `mark`. The rows stay pending in the table until the receipt is settled.
    async fn write_receipt(&self, term: i64, positions: &[Position]) -> sqlx::Result<()> {
        self.mark(term, positions, false).await
    }

    /// Marks the rows of the current term's receipts, and removes every receipt.
    async fn settle_receipts(&self) -> sqlx::Result<()> {
        Ok(())
    }

    /// Wherever it stops, it leaves no row held without a block.
    async fn write_blocks(&self, term: i64, changes: &BlockChanges) -> sqlx::Result<()>;

    /// Lets the events of up to `limit` due blocks through; with `adopted_only`, of those not tried yet.
    async fn due(&self, term: i64, adopted_only: bool, limit: usize)
    -> sqlx::Result<Vec<DueBlock>>;

    async fn backlog(&self) -> sqlx::Result<Backlog>;

    /// Gives up on an unpublished event, unless a relay may be sending it.
    async fn discard(&self, id: &str, placeholder: bool) -> sqlx::Result<Discard>;

    /// The topics in use, each with the size of its largest unpublished payload.
    async fn topics(&self) -> sqlx::Result<Vec<(String, u64)>>;

    /// Where several schemas have an outbox of this name, those with events to send and no relay. A
    /// writer's search path may lead to any of them.
    async fn unrelayed_copies(&self) -> sqlx::Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// What `doctor` finds in the database.
    async fn checks(&self, long_transaction: Duration) -> sqlx::Result<Vec<Check>>;
}

/// The lease and the list of blocks, which are ours beside either kind of table.
#[async_trait]
pub trait LeaseStore: Send + Sync {
    /// Begins a term, unless another holder's lease is running.
    async fn acquire(&self, holder: &str, lease: Duration) -> sqlx::Result<Option<i64>>;

    /// False when another term has begun.
    async fn renew(&self, term: i64, lease: Duration) -> sqlx::Result<bool>;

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

/// What an operator can ask of a table.
#[async_trait]
pub trait AdminStore: Send + Sync {
    async fn list(&self, filter: &Filter, limit: u32) -> sqlx::Result<Vec<StoredEvent>>;

    async fn find(&self, id: Uuid) -> sqlx::Result<Option<StoredEvent>>;

    async fn find_by_id(&self, id: &str) -> sqlx::Result<Option<StoredEvent>> {
        match Uuid::parse_str(id) {
            Ok(id) => self.find(id).await,
            Err(_) => Ok(None),
        }
    }

    /// The published and discarded rows that match, in order of position.
    async fn published(
        &self,
        filter: &Filter,
        each: &mut (dyn FnMut(PublishedRow) + Send),
    ) -> sqlx::Result<()>;

    /// Those of the ids that a row has, in any state. This and the next two serve the search for
    /// lost events, which only our own table allows.
    async fn known_ids(&self, ids: &[Uuid]) -> sqlx::Result<Vec<Uuid>> {
        Ok(ids.to_vec())
    }

    /// The sequence of each of the aggregates that has one. `None` for a role that may not read them.
    async fn sequences(
        &self,
        _aggregates: &[&AggregateKey],
    ) -> sqlx::Result<Option<Vec<(AggregateKey, u64)>>> {
        Ok(None)
    }

    /// When the oldest published row was published, and for how many seconds a relay keeps rows.
    async fn kept_since(&self) -> sqlx::Result<(Option<Time>, Option<i64>)> {
        Ok((None, None))
    }

    /// Makes published rows pending again, and says how many there were.
    async fn unpublish(&self, ids: &[Uuid]) -> sqlx::Result<u64>;

    /// How many rows were published longer ago than `period`; none where history is kept.
    async fn count_expired(&self, period: Duration) -> sqlx::Result<u64>;

    /// Deletes up to [`PURGE_BATCH`] of those.
    async fn purge_some(&self, period: Duration) -> sqlx::Result<u64>;
}
