//! The partitions that are ours, and the records that have been read and not yet dealt with: how far
//! offsets may go, and whether there is room for more.

use std::collections::{BTreeMap, HashMap};

use foldhash::fast::RandomState;

use crate::kafka::log::{Fingerprint, TopicPartition};

/// Names a record that has been read, to say later that it is dealt with.
pub type AckId = u64;

/// Names one spell of reading a partition. One that comes back, or starts over, gets a new one.
pub type AssignmentId = u64;

#[derive(Debug)]
pub struct OffsetTracker {
    /// The group has said which partitions are ours, or there are none to give out.
    pub knows_assignment: bool,
    /// How often the group has given out its partitions.
    pub rebalances: u64,
    assigned: HashMap<String, HashMap<i32, AssignmentId>>,
    partitions: HashMap<AssignmentId, Assignment, RandomState>,
    /// The assignment and the size of each open record, revoked partitions' too.
    open: HashMap<AckId, (AssignmentId, usize), RandomState>,
    bytes: usize,
    most: (usize, usize),
    last_number: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    /// Nobody has said yet from where to read it, or that is in doubt.
    Suspended,
    Seeking,
    Reading,
}

#[derive(Debug)]
struct Assignment {
    partition: TopicPartition,
    phase: Phase,
    /// Offsets of open records, in the order read.
    open: BTreeMap<AckId, i64>,
    /// The offset after all that was read.
    end: Option<i64>,
    /// Where reading began, for the commits.
    first: i64,
    latest: Option<Fingerprint>,
    committable: Option<i64>,
    is_damaged: bool,
}

impl Assignment {
    /// Every record below this is dealt with.
    fn safe(&self) -> Option<i64> {
        self.open.values().next().copied().or(self.end)
    }
}

/// How far an assignment has got.
#[derive(Clone, Debug)]
pub struct PartitionProgress {
    pub id: AssignmentId,
    pub partition: TopicPartition,
    /// Every record below this is dealt with. `None` before the start.
    pub safe: Option<i64>,
    pub latest: Option<Fingerprint>,
    /// It is suspended, and none of its records is open.
    pub needs_start: bool,
    /// It was suspended because its next batch could not be read.
    pub is_damaged: bool,
}

/// An offset to move to or to commit, with the one at which reading began.
pub type PartitionOffset = (TopicPartition, i64, i64);

impl OffsetTracker {
    pub fn new(most_records: usize, most_bytes: usize) -> Self {
        let (assigned, partitions, open) = Default::default();
        Self {
            knows_assignment: false,
            rebalances: 0,
            assigned,
            partitions,
            open,
            bytes: 0,
            most: (most_records, most_bytes),
            last_number: 0,
        }
    }

    /// How many more records may be open, and how many bytes.
    pub fn room(&self) -> (usize, usize) {
        (
            self.most.0.saturating_sub(self.open.len()),
            self.most.1.saturating_sub(self.bytes),
        )
    }

    pub fn is_nearly_full(&self) -> bool {
        let (records, bytes) = self.room();
        records <= self.most.0 / 50 || bytes <= self.most.1 / 50
    }

    /// None of its records is taken until [`start`](Self::start).
    pub fn assign(&mut self, topic: &str, partition: i32) -> AssignmentId {
        self.revoke(topic, partition);
        self.last_number += 1;
        self.assigned
            .entry(topic.to_owned())
            .or_default()
            .insert(partition, self.last_number);
        let assignment = Assignment {
            partition: TopicPartition {
                topic: topic.to_owned(),
                partition,
            },
            phase: Phase::Suspended,
            open: BTreeMap::new(),
            end: None,
            first: 0,
            latest: None,
            committable: None,
            is_damaged: false,
        };
        self.partitions.insert(self.last_number, assignment);
        self.last_number
    }

    /// Its open records are still handled, which is safe, and no longer move any offset.
    pub fn revoke(&mut self, topic: &str, partition: i32) {
        if let Some(id) = self
            .assigned
            .get_mut(topic)
            .and_then(|ids| ids.remove(&partition))
        {
            self.partitions.remove(&id);
        }
    }

    /// Has a suspended partition read from `next`, as a new assignment. `None` if it has gone.
    pub fn start(&mut self, id: AssignmentId, next: i64, first: i64) -> Option<AssignmentId> {
        let old = self.partitions.remove(&id)?;
        let id = self.assign(&old.partition.topic, old.partition.partition);
        let new = self.partitions.get_mut(&id)?;
        (new.phase, new.end, new.first) = (Phase::Seeking, Some(next), first);
        Some(id)
    }

    /// Takes no more records of these partitions until they are started again.
    pub fn suspend(&mut self, mut picks: impl FnMut(AssignmentId, &TopicPartition) -> bool) {
        for (id, assignment) in &mut self.partitions {
            if picks(*id, &assignment.partition) {
                assignment.phase = Phase::Suspended;
            }
        }
    }

    pub fn suspend_one(&mut self, topic: &str, partition: i32) {
        let id = self.assigned.get(topic).and_then(|ids| ids.get(&partition));
        if let Some(assignment) = id.and_then(|id| self.partitions.get_mut(id)) {
            assignment.phase = Phase::Suspended;
        }
    }

    pub fn suspend_damaged(&mut self, id: AssignmentId) {
        if let Some(assignment) = self.reading(id) {
            (assignment.phase, assignment.is_damaged) = (Phase::Suspended, true);
        }
    }

    /// Whether the assignment is known, and each of its partitions is being read.
    pub fn is_reading_all(&self) -> bool {
        self.knows_assignment
            && self
                .partitions
                .values()
                .all(|each| each.phase == Phase::Reading)
    }

    /// The partitions that were started, until each is [`sought`](Self::sought).
    pub fn seeks(&self) -> Vec<(AssignmentId, PartitionOffset)> {
        let seeking = self
            .partitions
            .iter()
            .filter(|(_, assignment)| assignment.phase == Phase::Seeking);
        seeking
            .filter_map(|(id, each)| Some((*id, (each.partition.clone(), each.end?, each.first))))
            .collect()
    }

    pub fn sought(&mut self, id: AssignmentId) {
        if let Some(assignment) = self
            .partitions
            .get_mut(&id)
            .filter(|each| each.phase == Phase::Seeking)
        {
            assignment.phase = Phase::Reading;
        }
    }

    pub fn is_reading(&mut self, id: AssignmentId) -> bool {
        self.reading(id).is_some()
    }

    fn reading(&mut self, id: AssignmentId) -> Option<&mut Assignment> {
        self.partitions
            .get_mut(&id)
            .filter(|each| each.phase == Phase::Reading)
    }

    /// `None` for a record that must be dropped, since its partition is not being read.
    pub fn track(&mut self, id: AssignmentId, record: Fingerprint, bytes: usize) -> Option<AckId> {
        self.last_number += 1;
        let ack_id = self.last_number;
        let assignment = self.reading(id)?;
        // librdkafka has gone back by itself, so this is no longer the log that was being read.
        if Some(record.offset) < assignment.end {
            assignment.phase = Phase::Suspended;
            return None;
        }
        assignment.open.insert(ack_id, record.offset);
        (assignment.end, assignment.latest) = (Some(record.offset + 1), Some(record));
        self.open.insert(ack_id, (id, bytes));
        self.bytes += bytes;
        Some(ack_id)
    }

    /// The consumer has stepped over offsets that hold no record, such as transaction markers.
    pub fn reached(&mut self, id: AssignmentId, position: i64) {
        if let Some(assignment) = self.reading(id) {
            assignment.end = assignment.end.max(Some(position));
        }
    }

    pub fn ack(&mut self, ack_id: AckId) {
        let Some((id, bytes)) = self.open.remove(&ack_id) else {
            return;
        };
        self.bytes -= bytes;
        if let Some(assignment) = self.partitions.get_mut(&id) {
            assignment.open.remove(&ack_id);
        }
    }

    /// The offsets that may be committed, where they have moved since the last call.
    pub fn committable(&mut self) -> Vec<PartitionOffset> {
        let moved = |each: &mut Assignment| {
            let safe = each.safe().filter(|safe| Some(*safe) != each.committable)?;
            each.committable = Some(safe);
            Some((each.partition.clone(), safe, each.first))
        };
        self.partitions.values_mut().filter_map(moved).collect()
    }

    pub fn progress(&self) -> Vec<PartitionProgress> {
        let progress = |(id, each): (&AssignmentId, &Assignment)| PartitionProgress {
            id: *id,
            partition: each.partition.clone(),
            safe: each.safe(),
            latest: each.latest,
            is_damaged: each.is_damaged,
            needs_start: each.phase == Phase::Suspended && each.open.is_empty(),
        };
        self.partitions.iter().map(progress).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reading_from(tracker: &mut OffsetTracker, offset: i64) {
        let assigned = tracker.assign("t", 0);
        assert_eq!(track(tracker, offset, 1), None);
        let started = tracker.start(assigned, offset, 0).unwrap();
        tracker.sought(started);
    }

    fn track(tracker: &mut OffsetTracker, offset: i64, bytes: usize) -> Option<AckId> {
        tracker.track(
            tracker.assigned["t"][&0],
            Fingerprint {
                offset,
                timestamp_ms: None,
                hash: 0,
            },
            bytes,
        )
    }

    fn committable(tracker: &mut OffsetTracker) -> Vec<i64> {
        tracker
            .committable()
            .into_iter()
            .map(|(_, offset, _)| offset)
            .collect()
    }

    #[test]
    fn an_offset_never_passes_an_open_record() {
        let mut tracker = OffsetTracker::new(3, 100);
        reading_from(&mut tracker, 5);
        let ack_ids = [5, 6, 8].map(|offset| track(&mut tracker, offset, 1).unwrap());
        tracker.reached(tracker.assigned["t"][&0], 10);
        assert_eq!(tracker.room(), (0, 97));
        for (settled, expected) in [(1, 5), (0, 8), (2, 10)] {
            tracker.ack(ack_ids[settled]);
            assert_eq!(committable(&mut tracker), [expected]);
        }
        assert_eq!(tracker.room(), (3, 100));
    }

    #[test]
    fn work_from_before_a_revocation_moves_no_offset() {
        let mut tracker = OffsetTracker::new(10, 100);
        reading_from(&mut tracker, 5);
        let slow = track(&mut tracker, 5, 100).unwrap();
        tracker.revoke("t", 0);
        tracker.assign("t", 0);
        assert_eq!(tracker.room(), (9, 0));
        tracker.ack(slow);
        assert!(committable(&mut tracker).is_empty());
    }

    #[test]
    fn a_step_back_suspends_the_partition_until_its_open_records_are_done() {
        let mut tracker = OffsetTracker::new(10, 100);
        reading_from(&mut tracker, 5);
        let open = track(&mut tracker, 5, 1).unwrap();
        assert_eq!(
            [0, 6].map(|offset| track(&mut tracker, offset, 1)),
            [None; 2]
        );
        assert!(!tracker.progress()[0].needs_start);
        tracker.ack(open);
        let progress = &tracker.progress()[0];
        assert_eq!((progress.needs_start, progress.safe), (true, Some(6)));
    }
}
