//! One partition's queue, and how much of it may be in flight.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::kafka::delivery::SendMode;
use crate::wire::outgoing::OutgoingRecord;

/// So that a partition without a leader cannot take the whole window.
const MAX_IN_FLIGHT: usize = 4000;
/// A broker forgets an idle producer. That takes a day by default, but can be set far lower.
const REMEMBERED_FOR: Duration = Duration::from_secs(10);
const STALLED_AFTER: Duration = Duration::from_secs(2);
/// How often the cluster must answer while a partition does not, for the partition to be at fault.
const MAX_STALLS: u8 = 3;
/// And for the producer to be suspected. A new one holds up the other partitions for a second.
const STALLS_FOR_NEW_PRODUCER: u8 = 30;

#[derive(Default)]
pub struct PartitionQueue {
    pub waiting: VecDeque<OutgoingRecord>,
    pub in_flight: usize,
    pub bytes_in_flight: usize,
    /// The last record was refused, so the next may well be.
    pub last_rejected: bool,
    has_isolated_in_flight: bool,
    /// When the idempotent producer was last acknowledged here.
    known_at: Option<Instant>,
    progress_at: Option<Instant>,
    stall_count: u8,
}

impl PartitionQueue {
    /// How the first waiting record may be sent now, if at all.
    pub fn next_mode(&self, max_bytes: usize, now: Instant) -> Option<SendMode> {
        let record = self.waiting.front()?;
        let isolated = record.suspect || self.last_rejected;
        if self.in_flight == 0 {
            return Some(if isolated {
                SendMode::Isolated
            } else {
                SendMode::Pipelined
            });
        }
        // A broker that has no state for a producer takes any sequence number, so a second batch
        // would overtake a first that it refused.
        let known = self.known_at.is_some_and(|at| now < at + REMEMBERED_FOR);
        let fits =
            self.in_flight < MAX_IN_FLIGHT && self.bytes_in_flight + record.size() <= max_bytes;
        (known && fits && !isolated && !self.has_isolated_in_flight).then_some(SendMode::Pipelined)
    }

    pub fn sent(&mut self, size: usize, mode: SendMode, now: Instant) {
        if self.in_flight == 0 {
            self.progress_at = Some(now);
        }
        self.in_flight += 1;
        self.bytes_in_flight += size;
        self.has_isolated_in_flight = mode == SendMode::Isolated;
    }

    pub fn answered(&mut self, size: usize, mode: SendMode, acknowledged: bool, now: Instant) {
        self.in_flight -= 1;
        self.bytes_in_flight -= size;
        self.has_isolated_in_flight = false;
        self.last_rejected = !acknowledged;
        self.progress_at = Some(now);
        self.stall_count = 0;
        if acknowledged && mode == SendMode::Pipelined {
            self.known_at = Some(now);
        }
    }

    pub fn is_stalled(&self, now: Instant) -> bool {
        self.in_flight > 0 && self.progress_at.is_some_and(|at| at + STALLED_AFTER <= now)
    }

    pub fn note_cluster(&mut self, answers: bool, now: Instant) {
        let at_fault = answers && self.is_stalled(now);
        self.stall_count = if at_fault {
            self.stall_count.saturating_add(1)
        } else {
            0
        };
    }

    /// Stalled, while the rest of the cluster is well.
    pub fn is_stuck(&self) -> bool {
        self.stall_count >= MAX_STALLS
    }

    /// A producer that knew an earlier topic of this name may never find the partition's leader:
    /// librdkafka keeps that topic's leader epoch, and ignores metadata with a lower one.
    pub fn needs_new_producer(&self) -> bool {
        self.stall_count >= STALLS_FOR_NEW_PRODUCER
    }
}
