//! Debezium's PostgreSQL connector with its outbox event router.

use std::time::Duration;

use anyhow::{Context, Result};
use outbox_rig::{PATIENCE, wait_until};
use outbox_runtime::OutboxEvent;
use serde_json::{Value, json};
use sqlx::{ConnectOptions, PgPool};

use super::connect::Worker;
use super::table;
use crate::check;
use crate::event::Placed;
use crate::figures::{Figures, peak_memory, rate};
use crate::lab::{self, Lab};

/// Debezium has the settings that suit each row, where our relay has its defaults for all.
#[derive(Clone, Copy)]
pub enum Tuning {
    Throughput,
    Latency,
}

pub async fn drain(lab: &mut Lab) -> Result<Figures> {
    let pool = begin_run(lab).await?;
    drain_backlog(lab, &pool, lab.size.events).await
}

/// Begins a run with a warm worker, an empty table, and a slot that sees what is written next.
pub async fn begin_run(lab: &mut Lab) -> Result<PgPool> {
    if lab.worker.is_none() {
        lab.worker = Some(Worker::start(&lab.brokers).await?);
        // Twice, since the compiler starts again on what the first run's end surprises it with.
        for _ in 0..2 {
            drain_backlog(lab, &create_source(lab).await?, lab.size.events).await?;
        }
    }
    create_source(lab).await
}

pub async fn with_connector(
    lab: &Lab,
    tuning: Tuning,
    work: impl AsyncFnOnce() -> Result<Figures>,
) -> Result<Figures> {
    let worker = lab.worker.as_ref().context("no run has begun")?;
    // The worker remembers offsets by name, and this run's slot is new.
    let name = format!("bench{}", fastrand::u32(..));
    worker.add_connector(&name, &config(&name, tuning)?)?;
    let outcome = work().await.with_context(|| worker.log());
    let memory = peak_memory(&worker.process()?)?;
    worker.remove_connector(&name)?;
    wait_until("Debezium has left its slot", PATIENCE, async || {
        let is_free = "SELECT NOT EXISTS (SELECT FROM pg_replication_slots WHERE active)";
        Ok(sqlx::query_scalar(is_free).fetch_one(&lab.admin).await?)
    })
    .await?;
    Ok([outcome?, vec![memory]].concat())
}

async fn create_source(lab: &Lab) -> Result<PgPool> {
    let pool = lab.begin_run().await?;
    table::create(&pool).await?;
    // Only the columns that the router reads, so that it decodes no others.
    let publication = "CREATE PUBLICATION dbz_publication
                       FOR TABLE plain_outbox (id, aggregate_type, aggregate_id, event_type, payload)
                       WITH (publish = 'insert')";
    sqlx::raw_sql(publication).execute(&pool).await?;
    let slot = "SELECT pg_create_logical_replication_slot('debezium', 'pgoutput')";
    sqlx::raw_sql(slot).execute(&pool).await?;
    Ok(pool)
}

async fn drain_backlog(lab: &Lab, pool: &PgPool, events: u64) -> Result<Figures> {
    table::fill(pool, events).await?;
    with_connector(lab, Tuning::Throughput, async || {
        let has_all = async || Ok(lab.topic.records()? >= events);
        wait_until(
            "Debezium has sent every event",
            Duration::from_secs(300),
            has_all,
        )
        .await?;
        Ok(vec![rate(events, check::topic(&lab.topic, events)?)])
    })
    .await
}

fn config(name: &str, tuning: Tuning) -> Result<Value> {
    let url = lab::database(lab::RUN)?.to_url_lossy();
    let (poll_interval, linger, producer_batch) = match tuning {
        Tuning::Throughput => (10, 50, 512 * 1024),
        Tuning::Latency => (1, 0, 16 * 1024),
    };
    Ok(json!({
        "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
        "database.hostname": url.host_str(),
        "database.port": url.port(),
        "database.user": url.username(),
        "database.password": url.password(),
        "database.dbname": lab::RUN,
        "topic.prefix": name,
        "plugin.name": "pgoutput",
        "publication.autocreate.mode": "disabled",
        "table.include.list": "public.plain_outbox",
        "snapshot.mode": "no_data",
        "extended.headers.enabled": false,
        "statistics.metrics.enabled": false,

        "transforms": "outbox",
        "transforms.outbox.type": "io.debezium.transforms.outbox.EventRouter",
        "transforms.outbox.table.field.event.key": "aggregate_id",
        "transforms.outbox.table.fields.additional.placement": "event_type:header:eventType",
        "transforms.outbox.route.by.field": "aggregate_type",
        "transforms.outbox.route.topic.replacement": Placed::TOPIC.as_str(),

        "max.batch.size": 4096,
        "max.queue.size": 16384,
        "poll.interval.ms": poll_interval,
        "producer.override.linger.ms": linger,
        "producer.override.batch.size": producer_batch,
        "producer.override.acks": "all",
        "producer.override.enable.idempotence": true,
        "producer.override.max.in.flight.requests.per.connection": 5,
        "producer.override.compression.type": "lz4",
    }))
}
