//! Writers, a relay and a consumer at once, on four topics: the highest rate at which the consumer
//! keeps up, and what each event then costs.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use chrono::{DateTime, TimeDelta, Utc};
use futures_util::future::try_join_all;
use outbox_rig::{PATIENCE, wait_until};
use procfs::{CurrentSI, KernelStats};
use sqlx::{PgConnection, PgPool, PgTransaction, Postgres};
use uuid::Uuid;

use crate::engine::Engine;
use crate::figures::{Figures, Metric, rate};
use crate::inbox::{self, Handler};
use crate::lab::{self, Lab};
use crate::orders::{AnyStep, Step};
use crate::peers::consumer;
use crate::peers::debezium::{self, Tuning};
use crate::size::Size;

const CLIENTS: usize = 16;
/// Each client takes so many orders through their four events together.
const OPEN_AT_ONCE: u64 = 32;
/// A rate holds if 99% of the events are handled within this time of their commit.
const PROMPT: TimeDelta = TimeDelta::milliseconds(250);
const ATTEMPTS: usize = 12;

pub async fn ours(lab: &mut Lab, handler: Handler) -> Result<Figures> {
    lab.clear_orders().await?;
    let pool = lab.begin_run().await?;
    let outbox = lab::migrated_outbox(&pool).await?;
    Postgres::execute(&pool, Postgres::EFFECTS).await?;
    let mut relay = lab::relay_command(lab::RUN)?.spawn()?;
    let mut inbox = inbox::spawn::<Postgres>(handler, &inbox::new_consumer())?;
    let publish = async |tx: &mut PgTransaction<'static>, step: Step| {
        outbox.publish(tx, &AnyStep::from(step)).await?;
        Ok(())
    };
    let (events, figures) = highest_rate(lab.size, &pool, publish).await?;
    relay.kill().await?;
    inbox.kill().await?;
    inbox::check_effects(&pool, events).await?;
    Ok(figures)
}

/// Its consumer handles up to so many events in a transaction.
pub async fn debezium(lab: &mut Lab, per_transaction: usize) -> Result<Figures> {
    lab.clear_orders().await?;
    let run = debezium::begin_run(lab).await?;
    consumer::create_tables(&run.pool).await?;
    run.with_connector(lab, Tuning::FourTopics, async || {
        let write = async |tx: &mut PgTransaction<'static>, step| insert(tx, step).await;
        let (events, figures) = tokio::select! {
            measured = highest_rate(lab.size, &run.pool, write) => measured?,
            ended = consumer::follow(lab, per_transaction) => return ended.and_then(|()| bail!("the consumer ended")),
        };
        consumer::check_effects(&run.pool, events).await?;
        Ok(figures)
    })
    .await
}

async fn insert(tx: &mut PgConnection, step: Step) -> Result<()> {
    sqlx::query("INSERT INTO plain_outbox VALUES ($1, 'sale', $2, $3, $4)")
        .bind(Uuid::now_v7())
        .bind(&step.order)
        .bind(step.topic())
        .bind(serde_json::to_string(&step)?)
        .execute(tx)
        .await?;
    Ok(())
}

/// Starts with the writers at full speed, and slows them until the consumer keeps up. Also gives the
/// number of events in all.
async fn highest_rate(
    size: Size,
    pool: &PgPool,
    write: impl AsyncFn(&mut PgTransaction<'static>, Step) -> Result<()>,
) -> Result<(u64, Figures)> {
    Postgres::execute(pool, Postgres::LINES).await?;
    let mut load = Load {
        pool,
        written: [0; CLIENTS],
        committed: HashMap::new(),
    };
    load.run(size.window, None, &write).await?;
    load.await_consumer().await?;

    let (length, mut pace) = (size.window * 2, None);
    for _ in 0..ATTEMPTS {
        let (before, cpu, log) = (load.total(), busy_time()?, log_position(pool).await?);
        let took = load.run(length, pace, &write).await?;
        let (events, handled) = (load.total() - before, load.handled().await? - before);
        load.await_consumer().await?;
        ensure!(events > 0, "the writers wrote nothing");
        let cpu = busy_time()? - cpu;
        if load.slow_events(before).await? * 100 <= events {
            let figures = vec![
                rate(events, took),
                (Metric::CpuPerEvent, cpu.as_secs_f64() * 1e6 / events as f64),
                (
                    Metric::LogPerEvent,
                    (log_position(pool).await? - log) as f64 / events as f64,
                ),
            ];
            return Ok((load.total(), figures));
        }
        // What the writers leave of the machine goes to the rest, so the answer lies in between.
        pace =
            Some((events.midpoint(handled) as f64).min(events as f64 * 0.95) / took.as_secs_f64());
    }
    bail!("the consumer fell behind at each of {ATTEMPTS} rates")
}

struct Load<'a> {
    pool: &'a PgPool,
    /// By each client, which has orders of its own.
    written: [u64; CLIENTS],
    /// When each event of the last run was committed, by its order and number.
    committed: HashMap<(String, i64), DateTime<Utc>>,
}

impl Load<'_> {
    fn total(&self) -> u64 {
        self.written.iter().sum()
    }

    async fn handled(&self) -> Result<u64> {
        Postgres::count(self.pool, "SELECT count(*) FROM effects").await
    }

    /// Of the last run, before which there were so many.
    async fn slow_events(&self, before: u64) -> Result<u64> {
        let effects =
            sqlx::query_as("SELECT order_id, n, written_at FROM effects WHERE serial > $1")
                .bind(before.cast_signed());
        let effects: Vec<(String, i64, DateTime<Utc>)> = effects.fetch_all(self.pool).await?;
        let is_prompt = |(order, n, handled): &(String, i64, DateTime<Utc>)| {
            self.committed
                .get(&(order.clone(), *n))
                .is_some_and(|time| *handled - time <= PROMPT)
        };
        Ok((self.committed.len() - effects.into_iter().filter(is_prompt).count()) as u64)
    }

    async fn await_consumer(&self) -> Result<()> {
        let has_all = async || Ok(self.handled().await? >= self.total());
        wait_until("every event is handled", PATIENCE, has_all).await
    }

    /// Each transaction writes a business row and an event. `pace` is in events a second.
    async fn run(
        &mut self,
        length: Duration,
        pace: Option<f64>,
        write: impl AsyncFn(&mut PgTransaction<'static>, Step) -> Result<()>,
    ) -> Result<Duration> {
        let (pool, start) = (self.pool, Instant::now());
        let gap = pace.map_or(Duration::ZERO, |pace| {
            Duration::from_secs_f64(CLIENTS as f64 / pace)
        });
        let client = async |(client, written): (u64, &mut u64)| {
            let mut committed = Vec::new();
            let mut due = start + gap.mul_f64(client as f64 / CLIENTS as f64);
            while due.max(Instant::now()) < start + length {
                if due > Instant::now() {
                    tokio::time::sleep_until(due.into()).await;
                }
                let (round, index) = (*written / OPEN_AT_ONCE, *written * CLIENTS as u64 + client);
                let order =
                    (round / 4 * OPEN_AT_ONCE + *written % OPEN_AT_ONCE) * CLIENTS as u64 + client;
                let step = Step::new(order, round % 4 + 1, index);
                let mut tx = pool.begin().await?;
                Postgres::insert_line(&mut tx, index, &step.order).await?;
                let event = (step.order.clone(), step.n.cast_signed());
                write(&mut tx, step).await?;
                tx.commit().await?;
                committed.push((event, Utc::now()));
                (*written, due) = (*written + 1, due + gap);
            }
            anyhow::Ok(committed)
        };
        let committed = try_join_all((0..).zip(&mut self.written).map(client)).await?;
        let took = start.elapsed();
        self.committed = committed.into_iter().flatten().collect();
        Ok(took)
    }
}

/// Of the whole machine, since the database's processes come and go.
fn busy_time() -> Result<Duration> {
    let all = KernelStats::current()?.total;
    let interrupts = all.irq_ms().unwrap_or(0) + all.softirq_ms().unwrap_or(0);
    Ok(Duration::from_millis(
        all.user_ms() + all.nice_ms() + all.system_ms() + interrupts,
    ))
}

async fn log_position(pool: &PgPool) -> Result<u64> {
    Postgres::count(pool, "SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint").await
}
