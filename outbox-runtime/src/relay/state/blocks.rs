//! Aggregates that wait behind an event that could not be sent.
//!
//! A block is waiting, until the table says that it is due. Then its event alone is let through.
//! If that is acknowledged the block is leaving, until the table has let go of the rows behind it.

use std::collections::HashMap;
use std::time::Duration;

use super::taken::Taken;
use crate::backoff;
use crate::relay::rows::{BlockChanges, DueBlock, NewBlock, StoredBlock};
use crate::wire::outgoing::{AggregateKey, OutgoingRecord, Position};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const SLOWEST_RETRY: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq)]
enum State {
    Waiting,
    Trying,
    Leaving,
}

struct Block {
    position: Position,
    attempts: i64,
    tries: usize,
    state: State,
}

#[derive(Default)]
pub struct Blocks {
    blocks: HashMap<AggregateKey, Block>,
    changes: BlockChanges,
    /// Changes are on their way to the table.
    storing: bool,
}

impl Blocks {
    pub fn new(stored: Vec<StoredBlock>) -> Self {
        let waiting = |stored: StoredBlock| {
            let block = Block {
                position: stored.position,
                attempts: stored.attempts,
                tries: 0,
                state: State::Waiting,
            };
            (stored.aggregate, block)
        };
        Self {
            blocks: stored.into_iter().map(waiting).collect(),
            ..Self::default()
        }
    }

    pub fn len(&self) -> usize {
        self.blocks.len()
    }

    pub fn refused_and_trying(&self) -> usize {
        let counts = |block: &&Block| block.state == State::Trying && block.attempts > 0;
        self.blocks.values().filter(counts).count()
    }

    /// Whether the record may go on. If not, it is noted to be held.
    pub fn admit(&mut self, record: &mut OutgoingRecord) -> bool {
        let Some(block) = self.blocks.get(&record.aggregate) else {
            return true;
        };
        let is_own = record.position.is_same_row(&block.position);
        let admitted = match is_own {
            true => block.state == State::Trying,
            false => record.position < block.position,
        };
        record.suspect |= is_own && block.attempts > 0;
        if !admitted {
            self.changes.held.push(record.position);
        }
        admitted
    }

    /// Blocks the record's aggregate from this record on. `refused` counts an attempt.
    pub fn block(&mut self, record: OutgoingRecord, error: String, refused: bool) {
        self.changes.held.push(record.position);
        let (position, attempts, tries) = match self.blocks.get(&record.aggregate) {
            // It keeps its place, wherever a correction has moved it.
            Some(block) if block.position.is_same_row(&record.position) => {
                (block.position, block.attempts, block.tries + 1)
            }
            Some(block) if block.position < record.position => return,
            _ => (record.position, 0, 0),
        };
        let attempts = attempts + i64::from(refused);
        let block = Block {
            position,
            attempts,
            tries,
            state: State::Waiting,
        };
        let new = NewBlock {
            position,
            event_id: record.id,
            event_type: record.event_type.into(),
            topic: record.topic.into(),
            error,
            attempts,
            retry_in: backoff::jittered(FIRST_RETRY, SLOWEST_RETRY, tries),
        };
        self.changes.released.remove(&record.aggregate);
        self.changes.blocked.insert(record.aggregate.clone(), new);
        self.blocks.insert(record.aggregate, block);
    }

    pub fn acknowledged(&mut self, record: OutgoingRecord) {
        if let Some(block) = self.blocks.get_mut(&record.aggregate)
            && block.position.is_same_row(&record.position)
        {
            block.state = State::Leaving;
            self.changes.released.insert(record.aggregate);
        }
    }

    pub fn has_changes(&self) -> bool {
        // A new block always comes with a row to hold, but that may have been given back.
        let changes = &self.changes;
        !(changes.blocked.is_empty() && changes.held.is_empty() && changes.released.is_empty())
    }

    /// The table knows of everything. A release that it has yet to store brings more rows.
    pub fn is_stored(&self) -> bool {
        !self.storing && !self.has_changes()
    }

    pub fn take_changes(&mut self) -> BlockChanges {
        self.storing = true;
        self.changes.held.sort_unstable();
        std::mem::take(&mut self.changes)
    }

    /// The table has taken the changes.
    pub fn stored(&mut self, changes: BlockChanges, taken: &mut Taken) {
        self.storing = false;
        taken.remove(changes.held);
        for aggregate in &changes.released {
            if let Some(block) = self.blocks.get(aggregate)
                && block.state == State::Leaving
            {
                self.blocks.remove(aggregate);
            }
        }
        if !changes.released.is_empty() {
            self.reconsider_holds(taken);
        }
    }

    /// The table has let the events of these blocks through.
    pub fn due(&mut self, due: Vec<DueBlock>, taken: &mut Taken) {
        for DueBlock {
            block: due,
            pending,
        } in due
        {
            let Some(block) = self.blocks.get_mut(&due.aggregate) else {
                continue;
            };
            let outdated = self.changes.blocked.contains_key(&due.aggregate);
            if outdated || block.state == State::Leaving {
                continue;
            }
            if pending {
                block.state = State::Trying;
            } else {
                block.state = State::Leaving;
                self.changes.released.insert(due.aggregate);
            }
        }
        self.reconsider_holds(taken);
    }

    /// A hold that was decided before a block gave way would keep its row held for good.
    fn reconsider_holds(&mut self, taken: &mut Taken) {
        taken.remove(std::mem::take(&mut self.changes.held));
    }
}
