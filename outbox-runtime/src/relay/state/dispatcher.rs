//! Hands records to the producer so that, whatever fails, none overtakes an earlier one of its
//! aggregate under the same topic and key.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use slab::Slab;

use super::blocks::Blocks;
use super::poll_schedule::ReadPlan;
use super::taken::Taken;
use super::topic::{Route, Topic};
use super::turns::Turns;
use crate::kafka::delivery::{Delivery, DeliveryError, SendMode, TopicLookup};
use crate::relay::rows::{BlockChanges, DueBlock, ReadRequest, StoredBlock};
use crate::wire::outgoing::{AggregateKey, OutgoingRecord, Position};

/// How many batches may be in memory, sent or not.
const WINDOW_BATCHES: usize = 4;
/// How many more may wait to be marked, so that marking never waits for a read. After a crash, all
/// of both kinds are sent again.
const UNMARKED_BATCHES: usize = 4;
const WINDOW_BYTES: usize = 8 << 20;

struct InFlight {
    topic: usize,
    partition: usize,
    mode: SendMode,
    record: OutgoingRecord,
}

pub struct Dispatcher {
    batch: usize,
    taken: Taken,
    blocks: Blocks,
    /// Whether an event goes to another topic only once those before it are acknowledged.
    takes_turns: bool,
    turns: Turns,
    topics: Vec<Topic>,
    topic_numbers: HashMap<String, usize>,
    /// Waiting for an answer about their topic, or behind a record of their aggregate that is.
    unrouted: Vec<OutgoingRecord>,
    unrouted_aggregates: HashSet<AggregateKey>,
    in_flight: Slab<InFlight>,
    /// Failed with the producer, and to be sent again by the next.
    failed: Vec<OutgoingRecord>,
    /// The size of each batch that was too large, by topic and partition.
    oversized: HashMap<(usize, usize), usize>,
    /// Why the producer must be replaced.
    broken: Option<String>,
    acknowledged: Vec<Position>,
    /// How many rows are being marked.
    marking: usize,
    /// Of the records that are here, sent or not.
    bytes: usize,
    has_new_block: bool,
}

impl Dispatcher {
    pub fn new(batch: usize, blocks: Vec<StoredBlock>, takes_turns: bool) -> Self {
        Self {
            batch,
            taken: Taken::default(),
            blocks: Blocks::new(blocks),
            takes_turns,
            turns: Turns::default(),
            topics: Vec::new(),
            topic_numbers: HashMap::new(),
            unrouted: Vec::new(),
            unrouted_aggregates: HashSet::new(),
            in_flight: Slab::new(),
            failed: Vec::new(),
            oversized: HashMap::new(),
            broken: None,
            acknowledged: Vec::new(),
            marking: 0,
            bytes: 0,
            has_new_block: false,
        }
    }

    /// Whether another read fits the window. What is in flight to a stuck partition does not count.
    pub fn has_room(&self) -> bool {
        let queues = self.topics.iter().flat_map(|topic| &topic.queues);
        let (mut rows, mut bytes) = (self.taken.0.len(), self.bytes);
        for queue in queues.filter(|queue| queue.is_stuck()) {
            rows -= queue.in_flight;
            bytes -= queue.bytes_in_flight;
        }
        rows -= (self.acknowledged.len() + self.marking).min(self.batch * UNMARKED_BATCHES);
        rows <= self.batch * (WINDOW_BATCHES - 1) && bytes < WINDOW_BYTES
    }

    /// At most one read, one storing of changes or one search for due blocks may run at a time.
    pub fn begin_read(&self, read: ReadPlan) -> ReadRequest {
        ReadRequest {
            taken: self.taken.0.clone(),
            limit: read.limit,
            backlog: read.backlog,
            from_head: read.from_head,
        }
    }

    pub fn end_read(&mut self, mut records: Vec<OutgoingRecord>, now: Instant) {
        self.taken.add(records.iter().map(|record| record.position));
        self.bytes += records.iter().map(OutgoingRecord::size).sum::<usize>();
        if self.takes_turns {
            // What is behind a block must not wait here, since its predecessors may be read again.
            self.has_new_block |= self.blocks.len() > 0;
            records = records
                .into_iter()
                .filter_map(|record| self.turns.admit(record))
                .collect();
        }
        self.route_all(records, now);
    }

    fn route_all(&mut self, records: Vec<OutgoingRecord>, now: Instant) {
        for record in records {
            self.route(record, now);
        }
        self.evict_blocked();
    }

    fn route(&mut self, mut record: OutgoingRecord, now: Instant) {
        if !self.blocks.admit(&mut record) {
            return self.let_go(&record);
        }
        if record.goes_nowhere {
            return self.acknowledge(record);
        }
        if self.unrouted_aggregates.contains(&record.aggregate) {
            // Its topic is asked about now, and not only when it is next.
            if record.invalid.is_none() {
                let topic = self.topic_number(&record.topic);
                self.topics[topic].route(record.is_sequenced, now);
            }
            return self.unrouted.push(record);
        }
        if let Some(invalid) = record.invalid.take() {
            return self.block(record, invalid, false);
        }
        let topic = self.topic_number(&record.topic);
        match self.topics[topic].route(record.is_sequenced, now) {
            Route::Queues(queues) => queues[record.partition(queues.len())]
                .waiting
                .push_back(record),
            Route::Unusable(why) => {
                let why = why.to_owned();
                self.block(record, why, false);
            }
            Route::Wait => {
                self.unrouted_aggregates.insert(record.aggregate.clone());
                self.unrouted.push(record);
            }
        }
    }

    fn topic_number(&mut self, name: &str) -> usize {
        if let Some(number) = self.topic_numbers.get(name) {
            return *number;
        }
        self.topic_numbers
            .insert(name.to_owned(), self.topics.len());
        self.topics.push(Topic::new(name.to_owned()));
        self.topics.len() - 1
    }

    fn let_go(&mut self, record: &OutgoingRecord) {
        self.bytes -= record.size();
        self.turns.leave(&record.aggregate);
    }

    fn acknowledge(&mut self, record: OutgoingRecord) {
        self.let_go(&record);
        self.acknowledged.push(record.position);
        self.blocks.acknowledged(record);
    }

    fn block(&mut self, record: OutgoingRecord, error: String, refused: bool) {
        self.let_go(&record);
        self.blocks.block(record, error, refused);
        self.has_new_block = true;
    }

    /// Takes out of every queue what is behind a new block.
    fn evict_blocked(&mut self) {
        if !std::mem::take(&mut self.has_new_block) {
            return;
        }
        let mut keep = |record: &mut OutgoingRecord| {
            let admitted = self.blocks.admit(record);
            self.bytes -= if admitted { 0 } else { record.size() };
            admitted
        };
        self.turns.retain_waiting(&mut keep);
        let mut keep = |record: &mut OutgoingRecord| {
            let admitted = keep(record);
            if !admitted {
                self.turns.leave(&record.aggregate);
            }
            admitted
        };
        self.unrouted.retain_mut(&mut keep);
        self.failed.retain_mut(&mut keep);
        for queue in self.topics.iter_mut().flat_map(|topic| &mut topic.queues) {
            queue.waiting.retain_mut(&mut keep);
        }
    }

    /// The topics to ask the cluster about now.
    pub fn begin_lookups(&mut self, now: Instant) -> Vec<String> {
        let due = |topic: &mut Topic| topic.begin_lookup(now).then(|| topic.name.clone());
        self.topics.iter_mut().filter_map(due).collect()
    }

    pub fn end_lookup(&mut self, name: &str, lookup: TopicLookup, now: Instant) {
        let topic = self.topic_number(name);
        if self.topics[topic].learn(lookup, now) {
            self.broken = Some(format!("topic `{name}` has changed"));
        }
        let queues = &self.topics[topic].queues;
        if let Some(partition) = queues.iter().position(|queue| queue.needs_new_producer()) {
            self.broken = Some(format!(
                "partition {partition} of topic `{name}` still acknowledges nothing"
            ));
        }
        if !self.has_room() {
            self.evict_from_stuck_partitions(topic);
        }
        self.reroute(Vec::new(), now);
    }

    fn reroute(&mut self, mut records: Vec<OutgoingRecord>, now: Instant) {
        records.append(&mut self.unrouted);
        records.sort_unstable_by_key(|record| record.position);
        self.unrouted_aggregates.clear();
        self.route_all(records, now);
    }

    /// Rows that wait for a stuck partition have filled the window: they wait in the table instead.
    fn evict_from_stuck_partitions(&mut self, topic: usize) {
        for (partition, error) in self.topics[topic].stuck() {
            let mut records = std::mem::take(&mut self.topics[topic].queues[partition].waiting);
            let there = self
                .in_flight
                .iter()
                .filter(|(_, sent)| (sent.topic, sent.partition) == (topic, partition));
            records
                .extend(there.filter_map(|(_, sent)| self.turns.take_next(&sent.record.aggregate)));
            for record in records {
                self.block(record, error.clone(), false);
            }
        }
    }

    /// The first record in flight to a stuck partition of the topic, and what to say of it.
    pub fn first_stuck(&self, name: &str) -> Option<(&OutgoingRecord, String)> {
        let topic = *self.topic_numbers.get(name)?;
        let (partition, why) = self.topics[topic].stuck().into_iter().next()?;
        let in_flight = self.in_flight.iter().map(|(_, sent)| sent);
        let there = in_flight.filter(|sent| (sent.topic, sent.partition) == (topic, partition));
        Some((&there.min_by_key(|sent| sent.record.position)?.record, why))
    }

    /// Offers `send` every record that may go now.
    pub fn dispatch(
        &mut self,
        now: Instant,
        mut send: impl FnMut(Delivery<'_>) -> Result<(), DeliveryError>,
    ) {
        while let ready = self.turns.take_ready()
            && !ready.is_empty()
        {
            self.route_all(ready, now);
        }
        for topic in 0..self.topics.len() {
            for partition in 0..self.topics[topic].queues.len() {
                while self.broken.is_none() && self.send_next(topic, partition, now, &mut send) {}
            }
        }
    }

    /// Says whether the partition may have more to send.
    fn send_next(
        &mut self,
        topic: usize,
        partition: usize,
        now: Instant,
        send: &mut impl FnMut(Delivery<'_>) -> Result<(), DeliveryError>,
    ) -> bool {
        let max_bytes = self.topics[topic].max_bytes;
        let queue = &mut self.topics[topic].queues[partition];
        let Some(mode) = queue.next_mode(max_bytes, now) else {
            return false;
        };
        let Some(mut record) = queue.waiting.pop_front() else {
            return false;
        };
        let delivery_id = self.in_flight.vacant_key();
        match send(Delivery {
            record: &record,
            partition,
            mode,
            delivery_id,
        }) {
            Ok(()) => {
                queue.sent(record.size(), mode, now);
                self.in_flight.insert(InFlight {
                    topic,
                    partition,
                    mode,
                    record,
                });
            }
            Err(DeliveryError::Refused { error, .. }) if mode == SendMode::Isolated => {
                self.block(record, error, true);
                self.evict_blocked();
            }
            Err(failure) => {
                record.suspect |= matches!(failure, DeliveryError::Refused { .. });
                let suspect = record.suspect && mode == SendMode::Pipelined;
                queue.waiting.push_front(record);
                if let DeliveryError::Interrupted(why) = failure {
                    self.broken = Some(why);
                }
                return suspect;
            }
        }
        true
    }

    /// Takes the broker's answer.
    pub fn delivered(
        &mut self,
        delivery_id: usize,
        outcome: Result<(), DeliveryError>,
        now: Instant,
    ) {
        let Some(InFlight {
            topic,
            partition,
            mode,
            mut record,
        }) = self.in_flight.try_remove(delivery_id)
        else {
            return;
        };
        let size = record.size();
        self.topics[topic].queues[partition].answered(size, mode, outcome.is_ok(), now);
        let why = match outcome {
            Ok(()) => return self.acknowledge(record),
            Err(DeliveryError::Refused { error, .. }) if mode == SendMode::Isolated => {
                self.block(record, error, true);
                return self.evict_blocked();
            }
            Err(DeliveryError::Refused { error, too_large }) => {
                record.suspect = true;
                if too_large {
                    *self.oversized.entry((topic, partition)).or_default() += size;
                }
                error
            }
            Err(DeliveryError::Interrupted(why)) => why,
            Err(DeliveryError::QueueFull) => "the producer's queue is full".to_owned(),
        };
        self.failed.push(record);
        self.broken.get_or_insert(why);
    }

    /// Why the producer must be replaced. Nothing is sent until it has been.
    pub fn broken(&self) -> Option<&str> {
        self.broken.as_deref()
    }

    /// Starts over with a new producer. No answer to the old one may be given after this.
    pub fn restart(&mut self, now: Instant) {
        for ((topic, _), bytes) in self.oversized.drain() {
            let max_bytes = &mut self.topics[topic].max_bytes;
            *max_bytes = (*max_bytes).min(bytes / 2);
        }
        let mut records = std::mem::take(&mut self.failed);
        records.extend(self.in_flight.drain().map(|sent| sent.record));
        let queues = self.topics.iter_mut().flat_map(Topic::take_queues);
        records.extend(queues.flat_map(|queue| queue.waiting));
        self.broken = None;
        self.reroute(records, now);
    }

    pub fn in_flight(&self) -> usize {
        self.in_flight.len()
    }

    /// The first record that is kept waiting by an outage of this topic.
    pub fn first_unsent(&self, topic: &str) -> Option<&OutgoingRecord> {
        let sending = self.in_flight.iter().map(|(_, sent)| &sent.record);
        let unsent = sending
            .chain(&self.unrouted)
            .filter(|record| record.topic == topic);
        unsent.min_by_key(|record| record.position)
    }

    /// Nothing that was read is left to send, to mark, to hold or to release.
    pub fn is_idle(&self) -> bool {
        self.taken.0.is_empty() && self.blocks.is_stored()
    }

    /// Some record has been read, and is neither acknowledged nor blocked.
    pub fn waits_for_kafka(&self) -> bool {
        self.bytes > 0
    }

    pub fn unmarked(&self) -> usize {
        self.acknowledged.len()
    }

    /// The lowest positions, since those mostly lie side by side in the table. With `is_patient`, only whole batches
    /// that lie below every row which Kafka has yet to acknowledge: each gap costs a checkpoint a range.
    pub fn begin_mark(&mut self, is_patient: bool) -> Vec<Position> {
        self.acknowledged.sort();
        let mut count = self.acknowledged.len().min(self.batch);
        if is_patient {
            let waiting = self
                .topics
                .iter()
                .flat_map(|topic| &topic.queues)
                .filter_map(|queue| queue.waiting.front());
            let unsent = self
                .in_flight
                .iter()
                .map(|(_, sent)| &sent.record)
                .chain(waiting)
                .chain(self.unrouted.first());
            let lowest = unsent.map(|record| record.position).min();
            count *= usize::from(
                count == self.batch
                    && lowest.is_none_or(|lowest| self.acknowledged[count - 1] < lowest),
            );
        }
        self.marking += count;
        self.acknowledged.drain(..count).collect()
    }

    pub fn end_mark(&mut self, marked: Vec<Position>) {
        self.marking -= marked.len();
        self.taken.remove(marked);
    }

    pub fn blocked(&self) -> usize {
        self.blocks.len()
    }

    pub fn begin_changes(&mut self) -> Option<BlockChanges> {
        self.blocks
            .has_changes()
            .then(|| self.blocks.take_changes())
    }

    pub fn end_changes(&mut self, changes: BlockChanges) {
        self.blocks.stored(changes, &mut self.taken);
    }

    /// How many blocks to try at once. Refused events go one by one and are first in line, so too
    /// many of them would starve the rest.
    pub fn room_for_due(&self, read_limit: usize) -> usize {
        (read_limit / 4)
            .saturating_sub(self.blocks.refused_and_trying())
            .max(1)
    }

    pub fn end_due(&mut self, due: Vec<DueBlock>) {
        self.blocks.due(due, &mut self.taken);
    }
}
