//! What passes between the relay and its table.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use crate::wire::outgoing::{AggregateKey, OutgoingRecord, Position};

/// What one read asks for.
#[derive(Debug)]
pub struct ReadRequest {
    /// The rows that the relay has already, in order.
    pub taken: Vec<Position>,
    pub limit: usize,
    /// The last read left rows behind, so there may be very many.
    pub backlog: bool,
    /// It is to look for rows that an operator has made pending again.
    pub from_head: bool,
}

/// A read stops here, whatever its limit, in case the rows have suddenly grown.
pub const MAX_READ_BYTES: usize = 16 << 20;

/// The rows of one read, in order.
#[derive(Default)]
pub struct ReadBatch {
    pub records: Vec<OutgoingRecord>,
    pub bytes: usize,
    /// The read stopped at a limit, and not at the end of what was there.
    pub truncated: bool,
    /// The last position that had been drawn when the rows were read, where writers can wake the relay.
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

/// A block that an earlier leader left.
pub struct StoredBlock {
    pub aggregate: AggregateKey,
    #[cfg_attr(not(feature = "existing"), allow(dead_code))]
    pub event_id: String,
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

/// The scheduled events whose time has come.
#[derive(Clone, Copy, Debug, Default)]
pub struct Overdue {
    pub events: u64,
    /// How long ago the first of them fell due.
    pub oldest: Option<Duration>,
}
