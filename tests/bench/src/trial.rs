//! One contender doing one job.

use anyhow::{Result, bail};

use crate::backlog::Backlog;
use crate::figures::Figures;
use crate::inbox::Handler::{StepBatches, Steps, Stock, StockBatches};
use crate::lab::Lab;
use crate::orders::Shape::{self, FourTopics};
use crate::peers::debezium::{self, Source};
use crate::peers::{consumer, hand_written, limit};
use crate::{catch_up, compile, drain, existing, forward, idle, latency, whole_path, writing};

/// In the order of running, which puts contenders close to those they are compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trial {
    HandWritten,
    Limit,
    Delete,
    Debezium,
    Keep,
    Hot,
    Snapshot,
    Blocked,
    Large,
    LargeDebezium,
    Existing,
    SmallExisting,
    Purging,
    LatencyApart,
    LatencyDebezium,
    LatencyInProcess,
    LatencyDirect,
    QuietApart,
    QuietDebezium,
    WholePathSinglyDebezium,
    WholePathSingly,
    WholePathDebezium,
    WholePath,
    BesideRelay,
    Publish,
    PlainInsert,
    Forward,
    Inbox,
    DedupeConsumer,
    OneTopic,
    FourTopics,
    BatchingConsumer,
    TwoInstances,
    BusyAggregates,
    SmallBacklog,
    SharedRows,
    SharedRowsSingly,
    Idle,
    BuildDerive,
    BuildPlain,
}

impl Trial {
    pub fn is_latency(self) -> bool {
        use Trial::{LatencyApart, LatencyDebezium, LatencyDirect, LatencyInProcess};
        [
            LatencyApart,
            LatencyDebezium,
            LatencyDirect,
            LatencyInProcess,
        ]
        .contains(&self)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::HandWritten => "hand-written relay",
            Self::Limit => "rdkafka alone",
            Self::Delete => "drain, deleting rows",
            Self::Debezium => "Debezium",
            Self::Keep => "drain, keeping rows",
            Self::Hot => "drain, one hot aggregate",
            Self::Snapshot => "drain, old snapshot open",
            Self::Blocked => "drain, rows blocked",
            Self::Large => "drain, large backlog",
            Self::LatencyApart => "latency, relay apart",
            Self::LatencyDebezium => "latency, Debezium",
            Self::LatencyInProcess => "latency, relay in process",
            Self::LatencyDirect => "latency, direct send",
            Self::QuietApart => "5 events/s, relay apart",
            Self::QuietDebezium => "5 events/s, Debezium",
            Self::LargeDebezium => "Debezium, large backlog",
            Self::Existing => "drain, existing table",
            Self::SmallExisting => "a tenth of that table",
            Self::Purging => "latency, purging meanwhile",
            Self::WholePathSingly => "writers, relay and `on`",
            Self::WholePathSinglyDebezium => "Debezium, a transaction each",
            Self::WholePath => "writers, relay and `on_batch`",
            Self::WholePathDebezium => "Debezium and batching consumer",
            Self::BesideRelay => "publish beside a relay",
            Self::Publish => "transactions with publish",
            Self::PlainInsert => "plain outbox insert",
            Self::Forward => "`outbox forward`",
            Self::Inbox => "`on`, four topics",
            Self::DedupeConsumer => "a transaction each, no order",
            Self::OneTopic => "`on_batch`, one topic",
            Self::FourTopics => "`on_batch`, four topics",
            Self::BatchingConsumer => "batching consumer, no order",
            Self::TwoInstances => "four topics, two instances",
            Self::BusyAggregates => "four topics, 200 aggregates",
            Self::SmallBacklog => "a tenth of that backlog",
            Self::SharedRows => "`on_batch` on shared rows",
            Self::SharedRowsSingly => "the same with `on`",
            Self::Idle => "idle relay and inbox",
            Self::BuildDerive => "build with the derive",
            Self::BuildPlain => "serde and schemars alone",
        }
    }

    pub async fn run_anywhere(self, lab: &mut Lab<impl Source>) -> Result<Figures> {
        let size = lab.size;
        let plain = Backlog::of(size.events);
        match self {
            Self::Forward => forward::backlog(lab, size.inbox()).await,
            Self::Inbox => catch_up::backlog(lab, FourTopics, size.inbox(), Steps, 1).await,
            Self::DedupeConsumer => consumer::backlog(lab, size.inbox(), 1).await,
            Self::FourTopics => {
                catch_up::backlog(lab, FourTopics, size.orders, StepBatches, 1).await
            }
            Self::BatchingConsumer => consumer::backlog(lab, size.orders, consumer::BATCH).await,
            Self::Delete => drain::deleting(lab, plain).await,
            Self::Debezium => debezium::drain(lab, size.events).await,
            Self::LargeDebezium => debezium::drain(lab, size.large).await,
            Self::Large => drain::keeping(lab, Backlog::of(size.large)).await,
            Self::Keep => drain::keeping(lab, plain).await,
            Self::Existing => existing::drain(lab, size.orders).await,
            Self::SmallExisting => existing::drain(lab, size.orders / 10).await,
            Self::Publish => writing::with_publish(lab).await,
            Self::PlainInsert => writing::with_plain_insert(lab).await,
            Self::BesideRelay => writing::beside_relay(lab).await,
            _ => bail!("this trial runs only on PostgreSQL"),
        }
    }

    pub async fn run_on_postgres(self, lab: &mut Lab) -> Result<Figures> {
        let size = lab.size;
        let plain = Backlog::of(size.events);
        match self {
            Self::HandWritten => hand_written::drain(lab).await,
            Self::Limit => limit::drain(lab).await,
            Self::Hot => {
                drain::keeping(
                    lab,
                    Backlog {
                        aggregates: 1,
                        ..plain
                    },
                )
                .await
            }
            Self::Snapshot => drain::under_old_snapshot(lab, plain).await,
            Self::Blocked => {
                drain::keeping(
                    lab,
                    Backlog {
                        blocked: size.blocked(),
                        ..plain
                    },
                )
                .await
            }
            Self::Purging => latency::purging(lab, size.busy()).await,
            Self::LatencyApart => latency::relay_apart(lab, size.busy()).await,
            Self::LatencyDebezium => latency::debezium(lab, size.busy()).await,
            Self::LatencyInProcess => latency::relay_in_process(lab, size.busy()).await,
            Self::LatencyDirect => latency::direct(lab, size.busy()).await,
            Self::QuietApart => latency::relay_apart(lab, size.quiet()).await,
            Self::QuietDebezium => latency::debezium(lab, size.quiet()).await,
            Self::WholePath => whole_path::ours(lab, StepBatches).await,
            Self::WholePathDebezium => whole_path::debezium(lab, consumer::BATCH).await,
            Self::WholePathSingly => whole_path::ours(lab, Steps).await,
            Self::WholePathSinglyDebezium => whole_path::debezium(lab, 1).await,
            Self::OneTopic => {
                catch_up::backlog(lab, Shape::OneTopic, size.orders, StepBatches, 1).await
            }
            Self::TwoInstances => {
                catch_up::backlog(lab, FourTopics, size.orders, StepBatches, 2).await
            }
            Self::BusyAggregates => {
                catch_up::backlog(lab, Shape::Busy, size.orders, StepBatches, 1).await
            }
            Self::SmallBacklog => {
                catch_up::backlog(lab, FourTopics, size.orders / 10, StepBatches, 1).await
            }
            Self::SharedRows => {
                catch_up::backlog(lab, FourTopics, size.shared_rows(), StockBatches, 1).await
            }
            Self::SharedRowsSingly => {
                catch_up::backlog(lab, FourTopics, size.shared_rows(), Stock, 1).await
            }
            Self::Idle => idle::watch(lab).await,
            Self::BuildDerive => compile::events(size.event_types, true).await,
            Self::BuildPlain => compile::events(size.event_types, false).await,
            _ => self.run_anywhere(lab).await,
        }
    }
}
