//! What is known of a topic, and when to ask again.

use std::time::{Duration, Instant};

use super::lane::Lane;

/// A topic that is being created on demand is reported as unknown at first.
const CREATION_GRACE: Duration = Duration::from_secs(3);
const ASK_SOON: Duration = Duration::from_millis(100);
const ASK_AGAIN: Duration = Duration::from_secs(1);
/// How long a count of partitions is trusted.
const REFRESH: Duration = Duration::from_secs(30);
const MAX_BYTES_IN_FLIGHT: usize = 4 << 20;

/// The cluster's answer about a topic.
#[derive(Clone, Debug)]
pub enum Lookup {
    Partitions(usize),
    Unusable(String),
    Unreachable(String),
}

pub enum Route<'a> {
    Lanes(&'a mut [Lane]),
    Unusable(&'a str),
    Wait,
}

pub struct Topic {
    pub name: String,
    /// One per partition; none until their count is known.
    pub lanes: Vec<Lane>,
    /// Per partition. librdkafka does not split a batch that the topic finds too large, and no
    /// batch is larger than what is in flight.
    pub max_bytes: usize,
    /// The partitions that were refusing records when the last producer ended.
    wary: Vec<bool>,
    unusable: Option<String>,
    first_denied_at: Option<Instant>,
    answered_at: Option<Instant>,
    wanted: bool,
    asking: bool,
}

impl Topic {
    pub fn new(name: String) -> Self {
        Self {
            name,
            lanes: Vec::new(),
            max_bytes: MAX_BYTES_IN_FLIGHT,
            wary: Vec::new(),
            unusable: None,
            first_denied_at: None,
            answered_at: None,
            wanted: false,
            asking: false,
        }
    }

    fn answered_within(&self, period: Duration, now: Instant) -> bool {
        self.answered_at.is_some_and(|at| now < at + period)
    }

    pub fn route(&mut self, now: Instant) -> Route<'_> {
        if !self.lanes.is_empty() {
            self.wanted |= !self.answered_within(REFRESH, now);
            return Route::Lanes(&mut self.lanes);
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
        let stalled = || self.lanes.iter().any(|lane| lane.is_stalled(now));
        let due = !self.asking
            && (self.wanted && !self.answered_within(ASK_SOON, now)
                || !self.answered_within(ASK_AGAIN, now) && stalled());
        self.asking |= due;
        due
    }

    /// Says whether the lanes no longer match the topic.
    pub fn learn(&mut self, lookup: Lookup, now: Instant) -> bool {
        (self.asking, self.wanted, self.answered_at) = (false, false, Some(now));
        let answers = matches!(lookup, Lookup::Partitions(_));
        for lane in &mut self.lanes {
            lane.note_cluster(answers, now);
        }
        self.unusable = None;
        match lookup {
            Lookup::Partitions(count) => {
                self.first_denied_at = None;
                if self.lanes.is_empty() {
                    self.lanes.resize_with(count, Lane::default);
                    for (lane, wary) in self.lanes.iter_mut().zip(&self.wary) {
                        lane.wary = *wary;
                    }
                }
                self.lanes.len() != count
            }
            Lookup::Unusable(why) => {
                let first = *self.first_denied_at.get_or_insert(now);
                self.unusable = (first + CREATION_GRACE <= now).then_some(why);
                !self.lanes.is_empty()
            }
            Lookup::Unreachable(_) => false,
        }
    }

    /// Each partition that is stalled while the cluster is well, and what to say of it.
    pub fn stuck(&self) -> Vec<(usize, String)> {
        let stuck = self
            .lanes
            .iter()
            .enumerate()
            .filter(|(_, lane)| lane.is_stuck());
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
    pub fn take_lanes(&mut self) -> Vec<Lane> {
        self.asking = false;
        if !self.lanes.is_empty() {
            self.answered_at = None;
            self.wary = self.lanes.iter().map(|lane| lane.wary).collect();
        }
        std::mem::take(&mut self.lanes)
    }
}
