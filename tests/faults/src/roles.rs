//! What the processes under test do, written as a user would.

use std::future::pending;
use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use fastrand::Rng;
use futures_util::future::join_all;
use outbox_runtime::{Draft, Inbox, Kafka, Outbox, OutboxEvent, Received};
use sqlx::postgres::PgPoolOptions;
use sqlx::{PgConnection, PgPool, Postgres};
use tokio::time::MissedTickBehavior;
use uuid::Uuid;

use crate::events::{CONSUMERS, Paid, Placed, SERVICE, Shipped, TOPICS};
use crate::world::variable;

/// Few enough that writers meet on one aggregate.
const ORDERS: u32 = 200;
const TRANSACTIONS_AT_ONCE: u32 = 4;
const MOST_EVENTS_IN_A_TRANSACTION: u32 = 7;
/// Shorter than a freeze can be, so that another process takes over from a frozen one.
pub const TAKEOVER: Duration = Duration::from_secs(2);

#[derive(Subcommand)]
pub enum Role {
    #[command(hide = true)]
    Writer { seed: u64, pace: u32 },
    #[command(hide = true)]
    Relay,
    #[command(hide = true)]
    Consumer { name: String },
}

impl Role {
    /// Runs until the process is killed, or the harness has gone.
    pub async fn play(&self) -> Result<()> {
        tracing_subscriber::fmt()
            .with_ansi(io::stdout().is_terminal())
            .init();
        std::thread::spawn(|| {
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            std::process::exit(0);
        });
        // Lazily, since a process may start while the database is down.
        let pool = PgPoolOptions::new()
            .acquire_timeout(Duration::from_secs(3))
            .connect_lazy(&variable("DATABASE_URL")?)?;
        let kafka = Kafka::new(variable("KAFKA_BROKERS")?);
        match self {
            Self::Writer { seed, pace } => write(pool, *seed, *pace).await,
            Self::Relay => relay(pool, kafka).await,
            Self::Consumer { name } => consume(name, pool, kafka).await,
        }
    }
}

async fn write(pool: PgPool, seed: u64, pace: u32) -> Result<()> {
    let outbox = Outbox::new(SERVICE, pool.clone())?;
    let events_per_round = TRANSACTIONS_AT_ONCE * MOST_EVENTS_IN_A_TRANSACTION.div_ceil(2);
    let client = async |mut random: Rng| {
        let mut ticks = tokio::time::interval(Duration::from_secs(1) * events_per_round / pace);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            ticks.tick().await;
            // Whether it committed is for `committed_events` to say: the answer may have been lost.
            if let Err(error) = write_one_transaction(&outbox, &pool, &mut random).await {
                eprintln!("{error:#}");
            }
        }
    };
    let mut random = Rng::with_seed(seed);
    join_all((0..TRANSACTIONS_AT_ONCE).map(|_| client(random.fork()))).await;
    Ok(())
}

async fn write_one_transaction(
    outbox: &Outbox<Postgres>,
    pool: &PgPool,
    random: &mut Rng,
) -> Result<()> {
    let order = format!("order-{}", random.u32(..ORDERS));
    let count = random.u32(1..=MOST_EVENTS_IN_A_TRANSACTION);
    let (ids, topics): (Vec<_>, Vec<_>) = (0..count)
        .map(|_| (Uuid::new_v4(), TOPICS[random.usize(..TOPICS.len())]))
        .unzip();
    let drafts: Vec<_> = ids
        .iter()
        .zip(&topics)
        .map(|(id, topic)| draft(topic, order.clone(), *id))
        .collect();

    let mut tx = pool.begin().await?;
    if random.bool() {
        outbox.publish_all(&mut tx, drafts).await?;
    } else {
        for draft in drafts {
            outbox.publish(&mut tx, draft).await?;
        }
    }
    // The tally's own lock lasts until the commit, so `n` is the order of commits. It is taken
    // after publishing: taken before, it would do the outbox's locking for it.
    sqlx::query(
        "WITH tally AS (
             INSERT INTO tallies VALUES ($1, cardinality($2))
             ON CONFLICT (aggregate) DO UPDATE SET n = tallies.n + excluded.n RETURNING n)
         INSERT INTO committed_events
         SELECT id, $1, topic, n - cardinality($2) + place
         FROM tally, unnest($2, $3) WITH ORDINALITY AS u (id, topic, place)",
    )
    .bind(&order)
    .bind(&ids)
    .bind(&topics)
    .execute(&mut *tx)
    .await?;
    if random.u8(..10) == 0 {
        tx.rollback().await?
    } else {
        tx.commit().await?
    }
    Ok(())
}

fn draft(topic: &str, order: String, id: Uuid) -> Draft {
    match topic {
        _ if topic == Placed::TOPIC.as_str() => Draft::new(&Placed { order, id }),
        _ if topic == Paid::TOPIC.as_str() => Draft::new(&Paid { order, id }),
        _ => Draft::new(&Shipped { order, id }),
    }
}

async fn relay(pool: PgPool, kafka: Kafka) -> Result<()> {
    let relay = Outbox::new(SERVICE, pool)?.relay(kafka).lease(TAKEOVER);
    relay.run(pending::<()>()).await?;
    Ok(())
}

async fn consume(name: &str, pool: PgPool, kafka: Kafka) -> Result<()> {
    let kafka = kafka
        .set("session.timeout.ms", TAKEOVER.as_millis().to_string())?
        .set("heartbeat.interval.ms", "500")?;
    Ok(inbox(name, pool)?.run(kafka, pending::<()>()).await?)
}

pub fn inbox(name: &str, pool: PgPool) -> Result<Inbox<Postgres>> {
    let consumer = CONSUMERS.iter().find(|consumer| consumer.name == name);
    let consumer = consumer.with_context(|| format!("there is no consumer `{name}`"))?;
    let name = consumer.name;
    let mut inbox = Inbox::new(name, pool)?
        .on(async move |tx, event: Received<Placed>| {
            Ok(apply(tx, name, &event.order, event.id).await?)
        })
        .on(async move |tx, event: Received<Shipped>| {
            Ok(apply(tx, name, &event.order, event.id).await?)
        });
    if consumer.topics.contains(&Paid::TOPIC.as_str()) {
        inbox = inbox.on(async move |tx, event: Received<Paid>| {
            Ok(apply(tx, name, &event.order, event.id).await?)
        });
    }
    Ok(inbox)
}

/// The table has no unique key that could hide a second effect.
async fn apply(connection: &mut PgConnection, consumer: &str, order: &str, id: Uuid) -> Result<()> {
    sqlx::query("INSERT INTO effects (consumer, aggregate, id) VALUES ($1, $2, $3)")
        .bind(consumer)
        .bind(order)
        .bind(id)
        .execute(connection)
        .await?;
    ensure!(
        fastrand::u32(..1_000) > 0,
        "a handler fails now and then, after its write"
    );
    Ok(())
}
