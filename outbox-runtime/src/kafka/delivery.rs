//! What passes between the relay and its producers.

use crate::wire::outgoing::OutgoingRecord;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SendMode {
    /// Through the idempotent producer, where one refusal fails all that is in flight.
    Pipelined,
    /// Through the other, with nothing else in flight to its partition.
    Isolated,
}

pub struct Delivery<'a> {
    pub record: &'a OutgoingRecord,
    pub partition: usize,
    pub mode: SendMode,
    /// Comes back with the broker's answer.
    pub delivery_id: usize,
}

#[derive(Clone, Debug)]
pub enum DeliveryError {
    /// The producer has no room just now.
    QueueFull,
    /// The producer is of no more use, through no fault of this record.
    Interrupted(String),
    /// This record, or the batch that it was in.
    Refused { error: String, too_large: bool },
}

/// The cluster's answer about a topic.
#[derive(Clone, Debug)]
pub enum TopicLookup {
    Partitions(usize),
    /// So many partitions, and why it takes no event with a sequence.
    Compacted(usize, String),
    Unusable(String),
    Unreachable(String),
}
