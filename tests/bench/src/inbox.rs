//! Our inbox in a process of its own, with one row written for each event.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use outbox_rig::wait_until;
use outbox_runtime::{Inbox, Kafka, Received};
use sqlx::{PgPool, Pool, Postgres};
use tokio::process::{Child, Command};

use crate::backlog::Backlog;
use crate::check::Arrivals;
use crate::drain;
use crate::engine::Engine;
use crate::event::Placed;
use crate::figures::{Figures, rate};
use crate::lab::{self, Lab};
use crate::orders::AnyStep;

/// What the inbox handles, and how.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Handler {
    Placed,
    Steps,
    /// With one statement for each batch.
    StepBatches,
    /// Each step also updates one of a thousand rows.
    Stock,
    /// The same in batches, which take those rows in any order, and so deadlock.
    StockBatches,
}

/// Runs our inbox on the run's database until it is killed.
pub async fn serve<DB: Engine>(consumer: &str, handler: Handler) -> Result<()> {
    let inbox = Inbox::new(consumer, lab::connect::<DB>(lab::RUN).await?)?.table("bench_inbox")?;
    let sells = matches!(handler, Handler::Stock | Handler::StockBatches);
    let inbox = match handler {
        Handler::Placed => inbox.on(async |tx, event: Received<Placed>| {
            Ok(DB::write_effects(tx, &[(&event.order, event.n)]).await?)
        }),
        Handler::Steps | Handler::Stock => inbox.on(async move |tx, event: Received<AnyStep>| {
            Ok(apply::<DB>(tx, &[event.place()], sells).await?)
        }),
        Handler::StepBatches | Handler::StockBatches => {
            inbox.on_batch(async move |tx, events: Vec<Received<AnyStep>>| {
                let effects = Vec::from_iter(events.iter().map(|event| event.place()));
                Ok(apply::<DB>(tx, &effects, sells).await?)
            })
        }
    };
    inbox.migrate().await?;
    let kafka = Kafka::new(lab::variable("KAFKA_BROKERS")?);
    Ok(inbox.run(kafka, std::future::pending::<()>()).await?)
}

async fn apply<DB: Engine>(
    tx: &mut DB::Connection,
    effects: &[(&str, u64)],
    sells: bool,
) -> sqlx::Result<()> {
    for _ in 0..effects.len() * usize::from(sells) {
        DB::sell(tx, fastrand::i32(1..=1000)).await?;
    }
    DB::write_effects(tx, effects).await
}

/// The name of a consumer that Kafka has no offsets for.
pub fn new_consumer() -> String {
    format!("bench_{}", fastrand::u32(..))
}

/// Starts a process that serves.
pub fn spawn<DB: Engine>(handler: Handler, consumer: &str) -> Result<Child> {
    let handler = clap::ValueEnum::to_possible_value(&handler).context("no such handler")?;
    let mut command = Command::new(std::env::current_exe()?);
    command.args([
        "--be-inbox",
        consumer,
        "--handler",
        handler.get_name(),
        "--database",
        DB::ARGUMENT,
    ]);
    Ok(command.kill_on_drop(true).spawn()?)
}

/// Begins a run with that many events on the topic, and no effects.
pub async fn fill_topic(lab: &mut Lab, events: u64) -> Result<PgPool> {
    let backlog = Backlog::of(events);
    let pool = Postgres::begin_run_with(lab, backlog).await?;
    drain::drain(lab, &pool, backlog, false).await?;
    Postgres::execute(&pool, Postgres::EFFECTS).await?;
    // Or autovacuum would go through the outbox during the run.
    Postgres::execute(&pool, "VACUUM ANALYZE").await?;
    Ok(pool)
}

pub async fn await_effects<DB: Engine>(
    pool: &Pool<DB>,
    inbox: &mut Child,
    events: u64,
) -> Result<()> {
    wait_until(
        "the inbox has handled every event",
        Duration::from_secs(1800),
        async || {
            ensure!(inbox.try_wait()?.is_none(), "the inbox ended");
            // The cheap test comes first, so that waiting takes little from the inbox.
            Ok(
                DB::count(pool, "SELECT coalesce(max(serial), 0) FROM effects").await? >= events
                    && DB::count(pool, "SELECT count(*) FROM effects").await? >= events,
            )
        },
    )
    .await
}

pub async fn check_effects<DB: Engine>(pool: &Pool<DB>, events: u64) -> Result<Figures> {
    let mut arrivals = Arrivals::default();
    for (order, n) in DB::read_effects(pool).await? {
        arrivals.see(order, n.unsigned_abs())?;
    }
    arrivals.expect(events)?;
    rate_of_effects(pool, events).await
}

/// From the first to the last, which leaves out joining a group.
pub async fn rate_of_effects<DB: Engine>(pool: &Pool<DB>, events: u64) -> Result<Figures> {
    let microseconds = DB::count(pool, DB::MICROSECONDS_OF_EFFECTS).await?;
    Ok(vec![rate(events, Duration::from_micros(microseconds))])
}
