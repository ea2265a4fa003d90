//! What passes between the relay and its table.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use crate::wire::outgoing::{AggregateKey, OutgoingRecord, Position};

/// First and last position, both included.
pub type Range = (i64, i64);

/// What one read asks for.
#[derive(Debug)]
pub struct ReadRequest {
    /// Sorted, and apart from each other and from `taken`.
    pub ranges: Vec<Range>,
    /// For a table whose order is not one of positions.
    #[cfg_attr(not(feature = "existing"), allow(dead_code))]
    pub taken: Vec<Position>,
    pub limit: usize,
    /// The last read left rows behind, so there may be very many.
    pub backlog: bool,
    pub from_head: bool,
}

/// A read stops here, whatever its limit, in case the rows have suddenly grown.
const MAX_READ_BYTES: usize = 16 << 20;

/// The rows of one read, in order.
#[derive(Default)]
pub struct ReadBatch {
    pub records: Vec<OutgoingRecord>,
    pub bytes: usize,
    /// The read stopped at a limit, and not at the end of what was there.
    pub truncated: bool,
    /// The last position that had been drawn when the rows were read, in a table of ours.
    pub last_position: Option<i64>,
}

impl ReadBatch {
    /// Makes and adds a record, unless the batch is full.
    pub fn push(
        &mut self,
        limit: usize,
        record: impl FnOnce() -> sqlx::Result<OutgoingRecord>,
    ) -> sqlx::Result<()> {
        if !self.truncated {
            let record = record()?;
            self.bytes += record.size();
            self.records.push(record);
            self.truncated = self.records.len() >= limit || self.bytes >= MAX_READ_BYTES;
        }
        Ok(())
    }
}

/// Three readings, taken in this order.
#[derive(Clone, Copy, Debug)]
pub struct Horizon {
    /// The last position drawn.
    pub last_position: i64,
    /// A fresh transaction id, above that of every writer of those positions.
    pub fresh: i64,
    /// Every transaction id below this has ended.
    pub oldest_running: i64,
}

impl Horizon {
    /// For a table whose writers promise nothing about positions, so that each read starts anew.
    #[cfg(feature = "existing")]
    pub const FROM_THE_HEAD: Self = Self {
        last_position: i64::MAX,
        fresh: 0,
        oldest_running: 0,
    };
}

/// A block that an earlier leader left.
pub struct StoredBlock {
    pub aggregate: AggregateKey,
    pub position: Position,
    pub attempts: i64,
}

/// A block whose time has come.
pub struct DueBlock {
    pub block: StoredBlock,
    /// False once its event is published or gone.
    pub pending: bool,
}

#[derive(Clone, Debug)]
pub struct NewBlock {
    pub position: Position,
    pub event_id: String,
    pub event_type: String,
    pub topic: String,
    pub error: String,
    pub attempts: i64,
    pub retry_in: Duration,
}

/// What the table is yet to be told, in this order.
#[derive(Default)]
pub struct BlockChanges {
    pub blocked: HashMap<AggregateKey, NewBlock>,
    /// Sorted, once taken.
    pub held: Vec<Position>,
    pub released: HashSet<AggregateKey>,
}

/// The unpublished rows.
pub struct Backlog {
    pub pending: u64,
    /// Those behind a blocked aggregate, which `pending` includes.
    pub held: u64,
    pub oldest: Option<Duration>,
}
