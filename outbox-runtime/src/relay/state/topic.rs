//! What is known of a topic, and when to ask again.

use std::time::{Duration, Instant};

use super::partition::PartitionQueue;
use crate::kafka::delivery::TopicLookup;

/// A topic that is being created on demand is reported as unknown at first.
const CREATION_GRACE: Duration = Duration::from_secs(3);
const ASK_SOON: Duration = Duration::from_millis(100);
const ASK_AGAIN: Duration = Duration::from_secs(1);
/// How long a count of partitions is trusted.
const REFRESH: Duration = Duration::from_secs(30);
const MAX_BYTES_IN_FLIGHT: usize = 4 << 20;

pub enum Route<'a> {
    Queues(&'a mut [PartitionQueue]),
    Unusable(&'a str),
    Wait,
}

pub struct Topic {
    pub name: String,
    /// One per partition; none until their count is known.
    pub queues: Vec<PartitionQueue>,
    /// Per partition. librdkafka does not split a batch that the topic finds too large, and no
    /// batch is larger than what is in flight.
    pub max_bytes: usize,
    /// The partitions that were refusing records when the last producer ended.
    last_rejected: Vec<bool>,
    unusable: Option<String>,
    is_compacted: bool,
    first_denied_at: Option<Instant>,
    answered_at: Option<Instant>,
    wanted: bool,
    asking: bool,
}

impl Topic {
    pub fn new(name: String) -> Self {
        Self {
            name,
            queues: Vec::new(),
            max_bytes: MAX_BYTES_IN_FLIGHT,
            last_rejected: Vec::new(),
            unusable: None,
            is_compacted: false,
            first_denied_at: None,
            answered_at: None,
            wanted: false,
            asking: false,
        }
    }

    fn answered_within(&self, period: Duration, now: Instant) -> bool {
        self.answered_at.is_some_and(|at| now < at + period)
    }

    pub fn route(&mut self, is_sequenced: bool, now: Instant) -> Route<'_> {
        if !(self.queues.is_empty() || is_sequenced && self.is_compacted) {
            self.wanted |= !self.answered_within(REFRESH, now);
            return Route::Queues(&mut self.queues);
        }
        match &self.unusable {
            Some(why) if self.answered_within(ASK_AGAIN, now) => Route::Unusable(why),
            _ => {
                self.wanted = true;
                Route::Wait
            }
        }
    }

    /// Whether to ask the cluster now. If so, it is taken as asked.
    pub fn begin_lookup(&mut self, now: Instant) -> bool {
        let stalled = || self.queues.iter().any(|queue| queue.is_stalled(now));
        let due = !self.asking
            && (self.wanted && !self.answered_within(ASK_SOON, now)
                || !self.answered_within(ASK_AGAIN, now) && stalled());
        self.asking |= due;
        due
    }

    /// Says whether the queues no longer match the topic.
    pub fn learn(&mut self, lookup: TopicLookup, now: Instant) -> bool {
        (self.asking, self.wanted, self.answered_at) = (false, false, Some(now));
        let answers = matches!(
            lookup,
            TopicLookup::Partitions(_) | TopicLookup::Compacted(..)
        );
        for queue in &mut self.queues {
            queue.note_cluster(answers, now);
        }
        self.unusable = match &lookup {
            TopicLookup::Compacted(_, why) => Some(why.clone()),
            _ => None,
        };
        match lookup {
            TopicLookup::Partitions(count) | TopicLookup::Compacted(count, _) => {
                self.is_compacted = self.unusable.is_some();
                self.first_denied_at = None;
                if self.queues.is_empty() {
                    self.queues.resize_with(count, PartitionQueue::default);
                    for (queue, last_rejected) in self.queues.iter_mut().zip(&self.last_rejected) {
                        queue.last_rejected = *last_rejected;
                    }
                }
                self.queues.len() != count
            }
            TopicLookup::Unusable(why) => {
                let first = *self.first_denied_at.get_or_insert(now);
                self.unusable = (first + CREATION_GRACE <= now).then_some(why);
                !self.queues.is_empty()
            }
            TopicLookup::Unreachable(_) => false,
        }
    }

    /// Each partition that is stalled while the cluster is well, and what to say of it.
    pub fn stuck(&self) -> Vec<(usize, String)> {
        let stuck = self
            .queues
            .iter()
            .enumerate()
            .filter(|(_, queue)| queue.is_stuck());
        let why = |partition| {
            let name = &self.name;
            format!(
                "partition {partition} of topic `{name}` acknowledges nothing; check its leader and its in-sync replicas"
            )
        };
        stuck
            .map(|(partition, _)| (partition, why(partition)))
            .collect()
    }

    /// For a new producer, of which no partition knows.
    pub fn take_queues(&mut self) -> Vec<PartitionQueue> {
        self.asking = false;
        if !self.queues.is_empty() {
            self.answered_at = None;
            self.last_rejected = self
                .queues
                .iter()
                .map(|queue| queue.last_rejected)
                .collect();
        }
        std::mem::take(&mut self.queues)
    }
}
