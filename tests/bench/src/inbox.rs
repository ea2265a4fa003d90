//! Handling events from a full topic, with one row written for each.
//!
//! Both contenders are timed from their first row to their last, which leaves out joining a group.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, Utc};
use outbox_rig::{next_record, wait_until};
use outbox_runtime::{Inbox, Kafka, Received};
use rdkafka::Message;
use serde::Deserialize;
use sqlx::{PgConnection, PgPool, Postgres};
use tokio::process::{Child, Command};
use uuid::Uuid;

use crate::backlog::Backlog;
use crate::check::Arrivals;
use crate::drain;
use crate::engine::Engine;
use crate::event::Placed;
use crate::figures::{Figures, rate};
use crate::lab::{self, Lab};
use crate::orders::AnyStep;

pub async fn ours(lab: &mut Lab) -> Result<Figures> {
    let events = lab.size.inbox();
    let pool = fill_topic(lab, events).await?;
    let mut inbox = spawn(Handler::Placed, &new_consumer())?;
    await_effects(&pool, &mut inbox, events).await?;
    inbox.kill().await?;
    check_effects(&pool, events).await
}

/// The usual consumer: one transaction and one dedupe insert for each event.
pub async fn dedupe_loop(lab: &mut Lab) -> Result<Figures> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Envelope {
        event_id: Uuid,
        payload: Placed,
    }

    let events = lab.size.one_by_one();
    let pool = fill_topic(lab, events).await?;
    sqlx::raw_sql("CREATE TABLE handled (id uuid PRIMARY KEY)")
        .execute(&pool)
        .await?;
    let reader = lab.topic.reader()?;
    let mut connection = pool.acquire().await?;
    for _ in 0..events {
        let event: Envelope =
            serde_json::from_slice(next_record(&reader)?.payload().unwrap_or_default())?;
        let mut tx = sqlx::Connection::begin(&mut *connection).await?;
        let dedupe = sqlx::query("INSERT INTO handled VALUES ($1) ON CONFLICT DO NOTHING");
        if dedupe
            .bind(event.event_id)
            .execute(&mut *tx)
            .await?
            .rows_affected()
            == 1
        {
            write_effect(&mut tx, &event.payload.order, event.payload.n).await?;
        }
        tx.commit().await?;
    }
    check_effects(&pool, events).await
}

/// What an inbox in a process of its own handles, and how.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Handler {
    Placed,
    Steps,
    /// Each step also updates one of a thousand rows.
    Stock,
    /// The same, with `batch(1)`.
    StockSingly,
}

/// Runs our inbox on the run's database until it is killed.
pub async fn serve(consumer: &str, handler: Handler) -> Result<()> {
    let inbox =
        Inbox::new(consumer, lab::connect::<Postgres>(lab::RUN).await?)?.table("bench_inbox")?;
    let inbox = match handler {
        Handler::Placed => inbox.on(async |tx, event: Received<Placed>| {
            Ok(write_effect(tx, &event.order, event.n).await?)
        }),
        _ => inbox.on(async move |tx, event: Received<AnyStep>| {
            if handler != Handler::Steps {
                let take = sqlx::query("UPDATE stock SET sold = sold + 1 WHERE sku = $1");
                take.bind(fastrand::i32(1..=1000))
                    .execute(&mut **tx)
                    .await?;
            }
            let (order, n) = event.place();
            Ok(write_effect(tx, order, n).await?)
        }),
    };
    let inbox = if handler == Handler::StockSingly {
        inbox.batch(1)
    } else {
        inbox
    };
    inbox.migrate().await?;
    let kafka = Kafka::new(lab::variable("KAFKA_BROKERS")?);
    Ok(inbox.run(kafka, std::future::pending::<()>()).await?)
}

/// The name of a consumer that Kafka has no offsets for.
pub fn new_consumer() -> String {
    format!("bench_{}", fastrand::u32(..))
}

/// Starts a process that serves.
pub fn spawn(handler: Handler, consumer: &str) -> Result<Child> {
    let handler = clap::ValueEnum::to_possible_value(&handler).context("no such handler")?;
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["--be-inbox", consumer, "--handler", handler.get_name()]);
    Ok(command.kill_on_drop(true).spawn()?)
}

/// Begins a run with that many events on the topic, and no effects.
pub async fn fill_topic(lab: &mut Lab, events: u64) -> Result<PgPool> {
    let backlog = Backlog::of(events);
    let pool = Postgres::begin_run_with(lab, backlog).await?;
    drain::drain(lab, &pool, backlog, false).await?;
    create_effects(&pool).await?;
    Ok(pool)
}

pub async fn create_effects(pool: &PgPool) -> Result<()> {
    sqlx::raw_sql(
        "CREATE TABLE effects (
             serial bigserial PRIMARY KEY, order_id text, n bigint,
             written_at timestamptz DEFAULT clock_timestamp())",
    )
    .execute(pool)
    .await?;
    // Or autovacuum would go through the outbox during the run.
    sqlx::raw_sql("VACUUM ANALYZE").execute(pool).await?;
    Ok(())
}

pub async fn await_effects(pool: &PgPool, inbox: &mut Child, events: u64) -> Result<()> {
    wait_until(
        "the inbox has handled every event",
        Duration::from_secs(1800),
        async || {
            ensure!(inbox.try_wait()?.is_none(), "the inbox ended");
            // The cheap test comes first, so that waiting takes little from the inbox.
            let done = "SELECT CASE WHEN (SELECT max(serial) FROM effects) >= $1
                    THEN (SELECT count(*) FROM effects) >= $1 ELSE false END";
            Ok(sqlx::query_scalar(done)
                .bind(events.cast_signed())
                .fetch_one(pool)
                .await?)
        },
    )
    .await
}

pub async fn check_effects(pool: &PgPool, events: u64) -> Result<Figures> {
    let effects: Vec<(String, i64)> =
        sqlx::query_as("SELECT order_id, n FROM effects ORDER BY serial")
            .fetch_all(pool)
            .await?;
    let mut arrivals = Arrivals::default();
    effects
        .into_iter()
        .try_for_each(|(order, n)| arrivals.see(order, n.unsigned_abs()))?;
    arrivals.expect(events)?;
    rate_of_effects(pool, events).await
}

pub async fn rate_of_effects(pool: &PgPool, events: u64) -> Result<Figures> {
    let (first, last): (DateTime<Utc>, DateTime<Utc>) =
        sqlx::query_as("SELECT min(written_at), max(written_at) FROM effects")
            .fetch_one(pool)
            .await?;
    Ok(vec![rate(events, (last - first).to_std()?)])
}

pub async fn write_effect(connection: &mut PgConnection, order: &str, n: u64) -> sqlx::Result<()> {
    sqlx::query("INSERT INTO effects (order_id, n) VALUES ($1, $2)")
        .bind(order)
        .bind(n.cast_signed())
        .execute(connection)
        .await?;
    Ok(())
}
