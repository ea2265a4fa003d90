//! The time from a commit's return to a Kafka consumer, at a steady pace.

use std::collections::HashMap;
use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use outbox_rig::next_record;
use outbox_runtime::{Kafka, Outbox, OutboxEvent};
use rdkafka::Message;
use rdkafka::consumer::BaseConsumer;
use rdkafka::producer::{BaseRecord, DefaultProducerContext, ThreadedProducer};
use sqlx::{PgPool, Postgres};

use crate::check;
use crate::engine::Engine;
use crate::event::{AGGREGATES, Placed};
use crate::figures::{Figures, Metric};
use crate::lab::{self, Lab};
use crate::peers::debezium::{self, Tuning};
use crate::peers::table;
use crate::size::Load;

/// Enough to keep the pace while commits are slow. It divides the number of aggregates, so that
/// each aggregate has one writer.
const WRITERS: u32 = 20;

/// The machine is too slow for the pace.
#[derive(Debug)]
pub struct FellBehind;

impl fmt::Display for FellBehind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the writers fell behind; use a quieter machine")
    }
}

/// When each order's each event was seen.
type Times = HashMap<(String, u64), Instant>;

pub async fn relay_in_process(lab: &Lab, load: Load) -> Result<Figures> {
    let pool = lab.begin_run().await?;
    let outbox = lab::migrated_outbox(&pool).await?;
    let relay = outbox
        .relay(Kafka::new(&lab.brokers).set("compression.type", "lz4")?)
        .spawn();
    let figures = measure(lab, load, async |event| {
        publish(&outbox, &pool, event).await
    })
    .await;
    relay.shutdown().await?;
    figures
}

pub async fn relay_apart(lab: &Lab, load: Load) -> Result<Figures> {
    let pool = lab.begin_run().await?;
    let outbox = lab::migrated_outbox(&pool).await?;
    let mut relay = lab::relay_command(lab::RUN)?.spawn()?;
    let figures = measure(lab, load, async |event| {
        publish(&outbox, &pool, event).await
    })
    .await;
    relay.kill().await?;
    figures
}

/// The purge deletes as fast as the writers write. Also says how many seconds of events are left at the end.
pub async fn purging(lab: &Lab, load: Load) -> Result<Figures> {
    let pool = lab.begin_run().await?;
    let outbox = lab::migrated_outbox(&pool).await?;
    let mut relay = lab::relay_command(lab::RUN)?
        .args(["--retention", "1s"])
        .spawn()?;
    let load = Load {
        window: load.window * 3,
        ..load
    };
    let mut figures = measure(lab, load, async |event| {
        publish(&outbox, &pool, event).await
    })
    .await?;
    let rows = Postgres::count(&pool, "SELECT count(*) FROM bench_outbox").await?;
    relay.kill().await?;
    figures.push((Metric::Kept, rows as f64 / f64::from(load.pace)));
    Ok(figures)
}

pub async fn debezium(lab: &mut Lab, load: Load) -> Result<Figures> {
    let run = debezium::begin_run(lab).await?;
    run.with_connector(lab, Tuning::Latency, async || {
        measure(lab, load, async |event| insert(&run.pool, event).await).await
    })
    .await
}

/// The floor: what loses events in a crash.
pub async fn direct(lab: &Lab, load: Load) -> Result<Figures> {
    let pool = lab.begin_run().await?;
    table::create(&pool).await?;
    let producer: ThreadedProducer<DefaultProducerContext> = lab.producer_config().create()?;
    measure(lab, load, async |event| {
        let committed = insert(&pool, event).await?;
        let payload = event.json();
        let record = BaseRecord::to(Placed::TOPIC.as_str())
            .key(&event.order)
            .payload(&payload);
        producer.send(record).map_err(|(error, _)| error)?;
        Ok(committed)
    })
    .await
}

async fn publish(outbox: &Outbox<Postgres>, pool: &PgPool, event: &Placed) -> Result<Instant> {
    let mut tx = pool.begin().await?;
    outbox.publish(&mut tx, event).await?;
    outbox.commit(tx).await?;
    Ok(Instant::now())
}

async fn insert(pool: &PgPool, event: &Placed) -> Result<Instant> {
    let mut tx = pool.begin().await?;
    Postgres::insert_plain(&mut tx, event).await?;
    tx.commit().await?;
    Ok(Instant::now())
}

async fn measure(
    lab: &Lab,
    load: Load,
    commit: impl AsyncFn(&Placed) -> Result<Instant>,
) -> Result<Figures> {
    let (warm_up, length) = (load.window / 3, load.window * 4 / 3);
    let gap = Duration::from_secs(1) / load.pace;
    let events = length.div_duration_f64(gap) as u32;
    let reader = lab.topic.reader()?;
    // Once the first event is through, everything on its way has started.
    commit(&Placed::at(0, AGGREGATES)).await?;
    next_record(&reader)?;
    let consumer = tokio::task::spawn_blocking(move || consume(&reader, events - 1));

    // Each event has its time, so a slow commit does not thin out the load.
    let start = Instant::now();
    let writer = async |first| {
        let mut committed = Vec::new();
        for index in (first..events).step_by(WRITERS as usize) {
            let event = Placed::at(index.into(), AGGREGATES);
            // Anywhere in its gap, or a slow pace could fall in step with a relay's polls.
            let offset = gap.mul_f64(fastrand::Rng::with_seed(index.into()).f64());
            tokio::time::sleep_until((start + gap * index + offset).into()).await;
            let time = commit(&event).await?;
            if gap * index >= warm_up {
                committed.push(((event.order, event.n), time));
            }
        }
        anyhow::Ok(committed)
    };
    let committed = try_join_all((1..=WRITERS).map(writer)).await?;
    let took = start.elapsed();
    let arrived = consumer.await??;
    ensure!(took < length.mul_f64(1.1), FellBehind);
    check::topic(&lab.topic, events.into())?;

    let delay = |(event, time): &(_, Instant)| arrived[event].saturating_duration_since(*time);
    let mut delays: Vec<Duration> = committed.iter().flatten().map(delay).collect();
    delays.sort();
    let percentile =
        |rank: usize| delays[(delays.len() * rank).div_ceil(100) - 1].as_secs_f64() * 1e3;
    Ok(vec![
        (Metric::P50, percentile(50)),
        (Metric::P99, percentile(99)),
    ])
}

fn consume(reader: &BaseConsumer, events: u32) -> Result<Times> {
    let mut arrived = Times::with_capacity(events as usize);
    for _ in 0..events {
        let record = next_record(reader)?;
        let now = Instant::now();
        let event = Placed::from_record(record.payload().unwrap_or_default())?;
        arrived.insert((event.order, event.n), now);
    }
    Ok(arrived)
}
