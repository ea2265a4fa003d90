//! Debezium with its outbox event router.

mod mysql;
mod postgres;

use std::time::Duration;

use anyhow::{Context, Result};
use outbox_rig::wait_until;
use outbox_runtime::OutboxEvent;
use serde_json::{Value, json};
use sqlx::Pool;

use super::connect::Worker;
use super::table;
use crate::check;
use crate::engine::Engine;
use crate::event::Placed;
use crate::figures::{Figures, peak_memory, rate, send_rate};
use crate::lab::{self, Lab};

/// Debezium has the settings that suit each row, where our relay has its defaults for all.
#[derive(Clone, Copy)]
pub enum Tuning {
    Throughput,
    Latency,
    /// For throughput, from a table whose `event_type` holds each row's topic.
    FourTopics,
}

/// A database that Debezium has a connector for.
pub trait Source: Engine {
    /// Those of a connector of this name that are not common to all.
    fn settings(name: &str) -> Value;

    /// Has the next connector start with what is written from now on. Gives the offset that it
    /// must be told, unless the server keeps its place.
    async fn bookmark(pool: &Pool<Self>) -> Result<Option<Value>>;

    /// Waits until a connector that was removed holds nothing that the next run needs.
    async fn await_release(_admin: &Pool<Self>) -> Result<()> {
        Ok(())
    }
}

/// An empty table, and the place from which to read its log.
pub struct Run<DB: Source> {
    pub pool: Pool<DB>,
    offset: Option<Value>,
}

pub async fn drain(lab: &mut Lab<impl Source>, events: u64) -> Result<Figures> {
    begin_run(lab).await?.drain_backlog(lab, events).await
}

/// Begins a run with a warm worker.
pub async fn begin_run<DB: Source>(lab: &mut Lab<DB>) -> Result<Run<DB>> {
    if lab.worker.is_none() {
        lab.worker = Some(Worker::start(&lab.brokers).await?);
        // Twice, since the compiler starts again on what the first run's end surprises it with.
        for _ in 0..2 {
            Run::begin(lab)
                .await?
                .drain_backlog(lab, lab.size.events)
                .await?;
        }
    }
    Run::begin(lab).await
}

impl<DB: Source> Run<DB> {
    async fn begin(lab: &Lab<DB>) -> Result<Self> {
        let pool = lab.begin_run().await?;
        table::create(&pool).await?;
        let offset = DB::bookmark(&pool).await?;
        Ok(Self { pool, offset })
    }

    pub async fn with_connector(
        &self,
        lab: &Lab<DB>,
        tuning: Tuning,
        work: impl AsyncFnOnce() -> Result<Figures>,
    ) -> Result<Figures> {
        let worker = lab.worker.as_ref().context("no run has begun")?;
        // The worker remembers offsets by name, and this run's table is new.
        let name = format!("bench{}", fastrand::u32(..));
        worker.add_connector(&name, &config::<DB>(&name, tuning)?)?;
        if let Some(offset) = &self.offset {
            worker.set_offset(&name, &json!({ "server": name }), offset)?;
        }
        worker.start_connector(&name)?;
        let outcome = work().await.with_context(|| worker.log());
        let memory = peak_memory(&worker.process()?)?;
        worker.remove_connector(&name)?;
        DB::await_release(&lab.admin).await?;
        Ok([outcome?, vec![memory]].concat())
    }

    async fn drain_backlog(&self, lab: &Lab<DB>, events: u64) -> Result<Figures> {
        table::fill(&self.pool, events).await?;
        self.with_connector(lab, Tuning::Throughput, async || {
            let has_all = async || Ok(lab.topic.records()? >= events);
            wait_until(
                "Debezium has sent every event",
                Duration::from_secs(300),
                has_all,
            )
            .await?;
            let sending = check::topic(&lab.topic, events)?;
            Ok(vec![rate(events, sending), send_rate(events, sending)])
        })
        .await
    }
}

fn config<DB: Source>(name: &str, tuning: Tuning) -> Result<Value> {
    let url = lab::database_url(lab::RUN)?;
    let (poll_interval, linger, producer_batch) = match tuning {
        Tuning::Throughput | Tuning::FourTopics => (10, 50, 512 * 1024),
        Tuning::Latency => (1, 0, 16 * 1024),
    };
    let (route_by, topic) = match tuning {
        Tuning::FourTopics => ("event_type", "${routedByValue}"),
        _ => ("aggregate_type", Placed::TOPIC.as_str()),
    };
    let common = json!({
        "database.hostname": url.host_str(),
        "database.port": url.port(),
        "database.user": url.username(),
        "database.password": url.password(),
        "topic.prefix": name,
        "extended.headers.enabled": false,
        "statistics.metrics.enabled": false,

        "transforms": "outbox",
        "transforms.outbox.type": "io.debezium.transforms.outbox.EventRouter",
        "transforms.outbox.table.field.event.key": "aggregate_id",
        "transforms.outbox.table.fields.additional.placement": "event_type:header:eventType",
        "transforms.outbox.route.by.field": route_by,
        "transforms.outbox.route.topic.replacement": topic,

        "max.batch.size": 4096,
        "max.queue.size": 16384,
        "poll.interval.ms": poll_interval,
        "producer.override.linger.ms": linger,
        "producer.override.batch.size": producer_batch,
        "producer.override.acks": "all",
        "producer.override.enable.idempotence": true,
        "producer.override.max.in.flight.requests.per.connection": 5,
        "producer.override.compression.type": "lz4",
    });
    let parts = [common, DB::settings(name)];
    let settings = parts.iter().filter_map(Value::as_object).flatten();
    Ok(settings.map(|(key, value)| (key, value.clone())).collect())
}
