//! The records that have been read and not yet dealt with: how far offsets may go, and whether
//! there is room for more.

use std::collections::{BTreeMap, HashMap};

/// Names a record that has been read, to say later that it is dealt with.
pub type AckId = u64;

#[derive(Debug)]
pub struct OffsetTracker {
    /// The partitions that are ours now. One that comes back starts afresh, under a new number.
    assigned: HashMap<String, HashMap<i32, u64>>,
    partitions: HashMap<u64, Partition>,
    /// The partition's number and the size of each open record, revoked partitions' too.
    open: HashMap<AckId, (u64, usize)>,
    bytes: usize,
    most: (usize, usize),
    last_number: u64,
}

#[derive(Debug, Default)]
struct Partition {
    /// Offsets of open records, in the order read.
    open: BTreeMap<AckId, i64>,
    /// The offset after all that was read.
    end: Option<i64>,
    stored: Option<i64>,
}

impl OffsetTracker {
    pub fn new(most_records: usize, most_bytes: usize) -> Self {
        let (assigned, partitions, open) = Default::default();
        Self {
            assigned,
            partitions,
            open,
            bytes: 0,
            most: (most_records, most_bytes),
            last_number: 0,
        }
    }

    pub fn is_full(&self) -> bool {
        self.open.len() >= self.most.0 || self.bytes >= self.most.1
    }

    pub fn assign(&mut self, topic: &str, partition: i32) {
        self.revoke(topic, partition);
        self.last_number += 1;
        self.assigned
            .entry(topic.to_owned())
            .or_default()
            .insert(partition, self.last_number);
        self.partitions
            .insert(self.last_number, Partition::default());
    }

    /// Its open records are still handled, which is safe, and no longer move any offset.
    pub fn revoke(&mut self, topic: &str, partition: i32) {
        if let Some(number) = self
            .assigned
            .get_mut(topic)
            .and_then(|numbers| numbers.remove(&partition))
        {
            self.partitions.remove(&number);
        }
    }

    fn number(&self, topic: &str, partition: i32) -> u64 {
        self.assigned
            .get(topic)
            .and_then(|numbers| numbers.get(&partition))
            .map_or(0, |&number| number)
    }

    pub fn track(&mut self, topic: &str, partition: i32, offset: i64, bytes: usize) -> AckId {
        self.last_number += 1;
        let (ack_id, number) = (self.last_number, self.number(topic, partition));
        if let Some(partition) = self.partitions.get_mut(&number) {
            partition.open.insert(ack_id, offset);
            partition.end = Some(offset + 1);
        }
        self.open.insert(ack_id, (number, bytes));
        self.bytes += bytes;
        ack_id
    }

    /// The consumer has stepped over offsets that hold no record, such as transaction markers.
    pub fn reached(&mut self, topic: &str, partition: i32, position: i64) {
        let number = self.number(topic, partition);
        if let Some(partition) = self.partitions.get_mut(&number) {
            partition.end = partition.end.max(Some(position));
        }
    }

    pub fn ack(&mut self, ack_id: AckId) {
        let Some((number, bytes)) = self.open.remove(&ack_id) else {
            return;
        };
        self.bytes -= bytes;
        if let Some(partition) = self.partitions.get_mut(&number) {
            partition.open.remove(&ack_id);
        }
    }

    /// The offsets that may be committed, where they have moved since the last call.
    pub fn committable(&mut self) -> Vec<(String, i32, i64)> {
        let mut committable = Vec::new();
        for (topic, numbers) in &self.assigned {
            for (&index, number) in numbers {
                let Some(partition) = self.partitions.get_mut(number) else {
                    continue;
                };
                let safe = partition.open.values().next().copied().or(partition.end);
                if safe != std::mem::replace(&mut partition.stored, safe) {
                    committable.extend(safe.map(|offset| (topic.clone(), index, offset)));
                }
            }
        }
        committable
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn committable(tracker: &mut OffsetTracker) -> Vec<i64> {
        tracker
            .committable()
            .into_iter()
            .map(|(_, _, offset)| offset)
            .collect()
    }

    #[test]
    fn an_offset_never_passes_an_open_record() {
        let mut tracker = OffsetTracker::new(3, 100);
        tracker.assign("t", 0);
        let ack_ids = [5, 6, 8].map(|offset| tracker.track("t", 0, offset, 1));
        tracker.reached("t", 0, 10);
        assert!(tracker.is_full());
        for (settled, expected) in [(1, 5), (0, 8), (2, 10)] {
            tracker.ack(ack_ids[settled]);
            assert_eq!(committable(&mut tracker), [expected]);
        }
        assert!(!tracker.is_full());
    }

    #[test]
    fn work_from_before_a_revocation_moves_no_offset() {
        let mut tracker = OffsetTracker::new(10, 100);
        tracker.assign("t", 0);
        let slow = tracker.track("t", 0, 5, 100);
        tracker.revoke("t", 0);
        tracker.assign("t", 0);
        assert!(tracker.is_full());
        tracker.ack(slow);
        assert!(committable(&mut tracker).is_empty());
    }
}
