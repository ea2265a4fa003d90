//! What we must reach, and whether we did.

use std::fmt;

use clap::ValueEnum;

use self::Bound::{Any, AtLeast, AtMost, Below};
use crate::figures::Metric::{
    self, Behind, BuildTime, Cpu, CpuPerEvent, LogPerEvent, Memory, P50, P99, Parked, Queries, Rate,
};
use crate::figures::Results;
use crate::trial::Trial;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Row {
    Keep,
    Delete,
    Hot,
    Snapshot,
    Blocked,
    Large,
    Existing,
    Memory,
    Latency,
    Quiet,
    Purge,
    WholePath,
    Publish,
    Writers,
    Inbox,
    Forward,
    Topics,
    Busy,
    Instances,
    Growth,
    SharedRows,
    Batching,
    Idle,
    Build,
}

#[derive(Clone, Copy)]
pub enum Bound {
    AtLeast(f64),
    AtMost(f64),
    Below(f64),
    /// The figure is only shown.
    Any,
}

pub struct Target {
    pub row: Row,
    pub ours: Trial,
    pub metric: Metric,
    /// On the ratio of our median to the peer's or, without a peer, on our median itself.
    pub bound: Bound,
    pub peer: Option<Trial>,
}

const fn target(
    row: Row,
    ours: Trial,
    metric: Metric,
    bound: Bound,
    peer: Option<Trial>,
) -> Target {
    Target {
        row,
        ours,
        metric,
        bound,
        peer,
    }
}

#[rustfmt::skip]
pub const ON_POSTGRES: &[Target] = &[
    target(Row::Keep, Trial::Keep, Rate, AtLeast(2.0), Some(Trial::Debezium)),
    target(Row::Keep, Trial::Keep, Rate, AtLeast(30.0), Some(Trial::HandWritten)),
    target(Row::Delete, Trial::Delete, Metric::SendRate, Any, Some(Trial::Debezium)),
    target(Row::Delete, Trial::Delete, Rate, AtLeast(2.5), Some(Trial::Debezium)),
    target(Row::Delete, Trial::Delete, Rate, AtLeast(0.4), Some(Trial::Limit)),
    target(Row::Hot, Trial::Hot, Rate, AtLeast(0.7), Some(Trial::Keep)),
    target(Row::Snapshot, Trial::Snapshot, Rate, AtLeast(0.8), Some(Trial::Keep)),
    target(Row::Blocked, Trial::Blocked, Rate, AtLeast(0.8), Some(Trial::Keep)),
    target(Row::Large, Trial::Large, Rate, AtLeast(0.8), Some(Trial::Keep)),
    target(Row::Large, Trial::Large, Rate, AtLeast(2.0), Some(Trial::LargeDebezium)),
    // The same memory, give or take the allocator's tenth.
    target(Row::Large, Trial::Large, Memory, AtMost(1.1), Some(Trial::Keep)),
    target(Row::Existing, Trial::Existing, Rate, AtLeast(0.8), Some(Trial::SmallExisting)),
    target(Row::Existing, Trial::Existing, Memory, AtMost(1.2), Some(Trial::SmallExisting)),
    target(Row::Memory, Trial::Keep, Memory, AtMost(0.1), Some(Trial::Debezium)),
    target(Row::Latency, Trial::LatencyInProcess, P50, Below(1.0), Some(Trial::LatencyDebezium)),
    target(Row::Latency, Trial::LatencyInProcess, P99, Below(1.0), Some(Trial::LatencyDebezium)),
    target(Row::Latency, Trial::LatencyInProcess, P50, AtMost(3.0), Some(Trial::LatencyDirect)),
    target(Row::Latency, Trial::LatencyInProcess, P99, AtMost(3.0), Some(Trial::LatencyDirect)),
    target(Row::Latency, Trial::LatencyApart, P50, Below(1.0), Some(Trial::LatencyDebezium)),
    target(Row::Latency, Trial::LatencyApart, P99, Below(1.0), Some(Trial::LatencyDebezium)),
    target(Row::Quiet, Trial::QuietApart, P50, Below(1.0), Some(Trial::QuietDebezium)),
    target(Row::Quiet, Trial::QuietApart, P99, Below(1.0), Some(Trial::QuietDebezium)),
    target(Row::Purge, Trial::Purging, Metric::Kept, Below(2.5), None),
    target(Row::Purge, Trial::Purging, P99, AtMost(1.5), Some(Trial::LatencyApart)),
    target(Row::WholePath, Trial::WholePathSingly, Rate, AtLeast(1.1), Some(Trial::WholePathSinglyDebezium)),
    target(Row::WholePath, Trial::WholePath, Rate, AtLeast(0.85), Some(Trial::WholePathDebezium)),
    target(Row::WholePath, Trial::WholePath, CpuPerEvent, AtMost(0.5), Some(Trial::WholePathDebezium)),
    target(Row::WholePath, Trial::WholePath, LogPerEvent, AtMost(1.5), Some(Trial::WholePathDebezium)),
    target(Row::Publish, Trial::Publish, Rate, AtLeast(0.75), Some(Trial::PlainInsert)),
    target(Row::Inbox, Trial::Inbox, Rate, AtLeast(0.9), Some(Trial::DedupeConsumer)),
    target(Row::Forward, Trial::Forward, Rate, AtLeast(0.5), Some(Trial::Inbox)),
    target(Row::Topics, Trial::FourTopics, Rate, AtLeast(0.9), Some(Trial::OneTopic)),
    target(Row::Topics, Trial::FourTopics, Parked, Below(2.0), None),
    target(Row::Topics, Trial::FourTopics, Memory, AtMost(150.0), None),
    target(Row::Busy, Trial::BusyAggregates, Rate, AtLeast(0.8), Some(Trial::OneTopic)),
    target(Row::Instances, Trial::TwoInstances, Rate, AtLeast(0.8), Some(Trial::OneTopic)),
    target(Row::Growth, Trial::FourTopics, Rate, AtLeast(0.9), Some(Trial::SmallBacklog)),
    target(Row::Growth, Trial::FourTopics, Memory, AtMost(1.2), Some(Trial::SmallBacklog)),
    target(Row::SharedRows, Trial::SharedRows, Rate, AtLeast(1.0), Some(Trial::SharedRowsSingly)),
    target(Row::Batching, Trial::FourTopics, Rate, AtLeast(0.75), Some(Trial::BatchingConsumer)),
    target(Row::Idle, Trial::Idle, Cpu, Below(1.0), None),
    target(Row::Idle, Trial::Idle, Queries, AtMost(25.0), None),
    target(Row::Build, Trial::BuildDerive, BuildTime, AtMost(1.15), Some(Trial::BuildPlain)),
];

#[rustfmt::skip]
pub const ON_MYSQL: &[Target] = &[
    target(Row::Keep, Trial::Keep, Rate, AtLeast(1.5), Some(Trial::Debezium)),
    target(Row::Large, Trial::Large, Rate, AtLeast(1.5), Some(Trial::LargeDebezium)),
    target(Row::Delete, Trial::Delete, Metric::SendRate, Any, Some(Trial::Debezium)),
    target(Row::Delete, Trial::Delete, Rate, AtLeast(1.0), Some(Trial::Debezium)),
    target(Row::Existing, Trial::Existing, Rate, AtLeast(0.8), Some(Trial::SmallExisting)),
    target(Row::Existing, Trial::Existing, Memory, AtMost(1.2), Some(Trial::SmallExisting)),
    target(Row::Memory, Trial::Keep, Memory, AtMost(0.1), Some(Trial::Debezium)),
    target(Row::Publish, Trial::Publish, Rate, AtLeast(0.6), Some(Trial::PlainInsert)),
    target(Row::Writers, Trial::BesideRelay, Rate, AtLeast(0.9), Some(Trial::Publish)),
    target(Row::Writers, Trial::BesideRelay, Behind, Below(1.0), None),
    target(Row::Inbox, Trial::Inbox, Rate, AtLeast(0.9), Some(Trial::DedupeConsumer)),
    target(Row::Forward, Trial::Forward, Rate, AtLeast(0.5), Some(Trial::Inbox)),
    target(Row::Batching, Trial::FourTopics, Rate, AtLeast(0.75), Some(Trial::BatchingConsumer)),
];

impl Target {
    pub fn trials(&self) -> impl Iterator<Item = Trial> {
        [self.ours].into_iter().chain(self.peer)
    }

    /// The value that the bound is on; `None` if a run failed.
    pub fn reached(&self, results: &Results) -> Option<f64> {
        let median = |trial| {
            results
                .spread(trial, self.metric)
                .map(|spread| spread.median)
        };
        Some(median(self.ours)? / self.peer.map_or(Some(1.0), median)?)
    }

    pub fn is_met(&self, results: &Results) -> bool {
        self.reached(results).is_some_and(|value| match self.bound {
            AtLeast(bound) => value >= bound,
            AtMost(bound) => value <= bound,
            Below(bound) => value < bound,
            Any => true,
        })
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            AtLeast(bound) => write!(formatter, "≥ {bound}"),
            AtMost(bound) => write!(formatter, "≤ {bound}"),
            Below(bound) => write!(formatter, "< {bound}"),
            Any => Ok(()),
        }
    }
}

#[test]
fn a_target_is_judged_by_medians_and_missed_after_any_failed_run() {
    let is_met = |bound, ours: &[Option<f64>]| {
        let mut results = Results::default();
        results.record(Trial::Debezium, Ok(vec![(Rate, 10.0)]));
        for rate in ours {
            let figures = rate.map(|rate| vec![(Rate, rate)]);
            results.record(
                Trial::Keep,
                figures.ok_or(anyhow::anyhow!("an event was lost")),
            );
        }
        target(Row::Keep, Trial::Keep, Rate, bound, Some(Trial::Debezium)).is_met(&results)
    };
    let runs = [Some(900.0), Some(1.0), Some(15.0)];
    assert!(is_met(AtLeast(1.5), &runs) && !is_met(AtLeast(1.6), &runs));
    assert!(is_met(AtMost(1.5), &runs) && !is_met(AtMost(1.4), &runs));
    assert!(is_met(Below(1.6), &runs) && !is_met(Below(1.5), &runs));
    assert!(!is_met(AtLeast(1.5), &[Some(900.0), None, Some(900.0)]));
}
