//! The records that have been read and not yet dealt with: how far offsets may go, and whether
//! there is room for more.

use crate::inbox::queue::Receipt;
use std::collections::{BTreeMap, HashMap};

#[derive(Debug)]
pub struct Ledger {
    /// The partitions that are ours now. One that comes back starts afresh, under a new number.
    assigned: HashMap<String, HashMap<i32, u64>>,
    partitions: HashMap<u64, Partition>,
    /// The partition's number and the size of each open record, revoked partitions' too.
    open: HashMap<Receipt, (u64, usize)>,
    bytes: usize,
    most: (usize, usize),
    last_number: u64,
}

#[derive(Debug, Default)]
struct Partition {
    /// Offsets of open records, in the order read.
    open: BTreeMap<Receipt, i64>,
    /// The offset after all that was read.
    end: Option<i64>,
    stored: Option<i64>,
}

impl Ledger {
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

    pub fn read(&mut self, topic: &str, partition: i32, offset: i64, bytes: usize) -> Receipt {
        self.last_number += 1;
        let (receipt, number) = (self.last_number, self.number(topic, partition));
        if let Some(partition) = self.partitions.get_mut(&number) {
            partition.open.insert(receipt, offset);
            partition.end = Some(offset + 1);
        }
        self.open.insert(receipt, (number, bytes));
        self.bytes += bytes;
        receipt
    }

    /// The consumer has stepped over offsets that hold no record, such as transaction markers.
    pub fn reached(&mut self, topic: &str, partition: i32, position: i64) {
        let number = self.number(topic, partition);
        if let Some(partition) = self.partitions.get_mut(&number) {
            partition.end = partition.end.max(Some(position));
        }
    }

    pub fn settle(&mut self, receipt: Receipt) {
        let Some((number, bytes)) = self.open.remove(&receipt) else {
            return;
        };
        self.bytes -= bytes;
        if let Some(partition) = self.partitions.get_mut(&number) {
            partition.open.remove(&receipt);
        }
    }

    /// The offsets that may be committed, where they have moved since the last call.
    pub fn advances(&mut self) -> Vec<(String, i32, i64)> {
        let mut advances = Vec::new();
        for (topic, numbers) in &self.assigned {
            for (&index, number) in numbers {
                let Some(partition) = self.partitions.get_mut(number) else {
                    continue;
                };
                let safe = partition.open.values().next().copied().or(partition.end);
                if safe != std::mem::replace(&mut partition.stored, safe) {
                    advances.extend(safe.map(|offset| (topic.clone(), index, offset)));
                }
            }
        }
        advances
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offsets(ledger: &mut Ledger) -> Vec<i64> {
        ledger
            .advances()
            .into_iter()
            .map(|(_, _, offset)| offset)
            .collect()
    }

    #[test]
    fn an_offset_never_passes_an_open_record() {
        let mut ledger = Ledger::new(3, 100);
        ledger.assign("t", 0);
        let receipts = [5, 6, 8].map(|offset| ledger.read("t", 0, offset, 1));
        ledger.reached("t", 0, 10);
        assert!(ledger.is_full());
        for (settled, expected) in [(1, 5), (0, 8), (2, 10)] {
            ledger.settle(receipts[settled]);
            assert_eq!(offsets(&mut ledger), [expected]);
        }
        assert!(!ledger.is_full());
    }

    #[test]
    fn work_from_before_a_revocation_moves_no_offset() {
        let mut ledger = Ledger::new(10, 100);
        ledger.assign("t", 0);
        let slow = ledger.read("t", 0, 5, 100);
        ledger.revoke("t", 0);
        ledger.assign("t", 0);
        assert!(ledger.is_full());
        ledger.settle(slow);
        assert!(offsets(&mut ledger).is_empty());
    }
}
