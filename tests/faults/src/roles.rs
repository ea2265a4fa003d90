//! What the processes under test do, written as a user would.

use std::fs;
use std::future::pending;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use fastrand::Rng;
use futures_util::future::join_all;
use outbox_runtime::{Decode, Draft, HandlerError, Inbox, Kafka, Outbox, OutboxEvent, Received};
use sqlx::Pool;
use sqlx::pool::PoolOptions;
use tokio::time::MissedTickBehavior;
use uuid::Uuid;

use crate::engine::{Engine, is_deadlock};
use crate::events::{CONSUMERS, Consumer, Flaw, KINDS, Paid, Placed, PlacedV2, SERVICE, Shipped};
use crate::services::variable;

/// Few enough that writers meet on one aggregate.
pub const ORDERS: usize = 200;
const TRANSACTIONS_AT_ONCE: u32 = 4;
const MOST_EVENTS_IN_A_TRANSACTION: u32 = 7;
/// Shorter than a freeze can be, so that another process takes over from a frozen one.
pub const TAKEOVER: Duration = Duration::from_secs(2);
/// No timeout of a process is longer. It is the inbox's `idle_in_transaction_session_timeout`,
/// ten seconds above the handler timeout.
pub const LONGEST_TIMEOUT: Duration = Duration::from_secs(12);
const KAFKA_TIMEOUT: Duration = Duration::from_secs(6);
/// Far above what a topic takes, so that it is the broker that refuses a record.
const MOST_EVENT_BYTES: usize = 16 << 20;

/// The variable that is `true` for a consumer which has switched to the second version.
pub const SWITCHED: &str = "SWITCHED";

/// The variable that names a folder. A consumer contends for rows while that has one of its name.
pub const CONTENTION: &str = "CONTENTION";
/// The file that a handler leaves there when it has swallowed a deadlock.
pub const SWALLOWED: &str = "swallowed";

/// Fuller batches cost less for each event, which lets a small machine keep a high pace.
#[derive(Args)]
pub struct Batching {
    /// The relays' `linger.ms`
    #[arg(long, value_name = "MILLISECONDS", default_value_t = 0)]
    linger: u32,
    /// How many transactions each consumer runs at once
    // In a debug build on a busy machine, more slow each other until none has time for a batch.
    #[arg(long, default_value_t = if cfg!(debug_assertions) { 2 } else { 8 })]
    concurrency: usize,
}

impl Batching {
    /// For a process that plays a role.
    pub fn arguments(&self) -> [String; 2] {
        [
            format!("--linger={}", self.linger),
            format!("--concurrency={}", self.concurrency),
        ]
    }
}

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
    pub async fn play<DB: Engine>(&self, batching: &Batching) -> Result<()> {
        tracing_subscriber::fmt()
            .with_ansi(io::stdout().is_terminal())
            .init();
        std::thread::spawn(|| {
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            std::process::exit(0);
        });
        // Lazily, since a process may start while the database is down.
        let pool = PoolOptions::<DB>::new()
            .acquire_timeout(Duration::from_secs(3))
            .connect_lazy(&variable("DATABASE_URL")?)?;
        let kafka = Kafka::new(variable("KAFKA_BROKERS")?)
            .set("socket.timeout.ms", milliseconds(KAFKA_TIMEOUT))?
            .set(
                "socket.connection.setup.timeout.ms",
                milliseconds(KAFKA_TIMEOUT),
            )?;
        match self {
            Self::Writer { seed, pace } => write(pool, *seed, *pace).await,
            Self::Relay => relay(pool, kafka, batching.linger).await,
            Self::Consumer { name } => consume(name, pool, kafka, batching.concurrency).await,
        }
    }
}

fn milliseconds(time: Duration) -> String {
    time.as_millis().to_string()
}

pub fn outbox<DB: Engine>(pool: Pool<DB>) -> Result<Outbox<DB>> {
    Ok(Outbox::new(SERVICE, pool)?.max_event_bytes(MOST_EVENT_BYTES))
}

async fn write<DB: Engine>(pool: Pool<DB>, seed: u64, pace: u32) -> Result<()> {
    let outbox = outbox(pool.clone())?;
    let events_per_round = TRANSACTIONS_AT_ONCE * MOST_EVENTS_IN_A_TRANSACTION.div_ceil(2);
    let period = Duration::from_secs(1) * events_per_round / pace;
    let slow_requests = variable("SLOW_REQUESTS")?;
    let client = async |mut random: Rng| {
        let mut ticks = tokio::time::interval(period);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            ticks.tick().await;
            // By degrees, since other faults wait for new events meanwhile. A tenth of a high pace
            // can still be too much.
            if let Some(age) = age_of_oldest_file(&slow_requests) {
                tokio::time::sleep((10 * period).clamp(age / 100, age / 10)).await;
            }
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

fn age_of_oldest_file(folder: &str) -> Option<Duration> {
    let age = |file: fs::DirEntry| file.metadata().ok()?.modified().ok()?.elapsed().ok();
    fs::read_dir(folder).ok()?.flatten().filter_map(age).max()
}

async fn write_one_transaction<DB: Engine>(
    outbox: &Outbox<DB>,
    pool: &Pool<DB>,
    random: &mut Rng,
) -> Result<()> {
    let order = format!("order-{}", random.usize(..ORDERS));
    let count = random.u32(1..=MOST_EVENTS_IN_A_TRANSACTION);
    let (ids, topics): (Vec<_>, Vec<_>) = (0..count)
        .map(|_| (Uuid::new_v4(), KINDS[random.usize(..KINDS.len())]))
        .unzip();
    let drafts: Vec<_> = ids
        .iter()
        .zip(&topics)
        .map(|(id, topic)| draft(topic, order.clone(), *id, None))
        .collect();

    let mut tx = pool.begin().await?;
    if random.bool() {
        outbox.publish_all(&mut tx, drafts).await?;
    } else {
        for draft in drafts {
            outbox.publish(&mut tx, draft).await?;
        }
    }
    DB::note_committed(&mut tx, &order, &ids, &topics).await?;
    if random.u8(..10) == 0 {
        tx.rollback().await?
    } else {
        tx.commit().await?
    }
    Ok(())
}

/// Commits a sound event, the flawed one on the first topic, and then a sound one on each topic.
pub async fn write_flawed_order<DB: Engine>(
    pool: &Pool<DB>,
    order: &str,
    flaw: &Flaw,
) -> Result<()> {
    let topics = [&[KINDS[2], KINDS[0]][..], &KINDS].concat();
    let ids: Vec<_> = topics.iter().map(|_| Uuid::new_v4()).collect();
    let outbox = outbox(pool.clone())?;
    let mut tx = pool.begin().await?;
    for (place, (id, topic)) in ids.iter().zip(&topics).enumerate() {
        let flaw = (place == 1).then(|| flaw.clone());
        outbox
            .publish(&mut tx, draft(topic, order.to_owned(), *id, flaw))
            .await?;
    }
    DB::note_committed(&mut tx, order, &ids, &topics).await?;
    Ok(tx.commit().await?)
}

pub fn draft(topic: &str, order: String, id: Uuid, flaw: Option<Flaw>) -> Draft {
    match topic {
        _ if topic == Placed::TOPIC.as_str() => {
            let second = PlacedV2 {
                order: order.clone(),
                id,
                flaw: flaw.clone(),
            };
            Draft::new(&second).also(&Placed { order, id, flaw })
        }
        _ if topic == Paid::TOPIC.as_str() => Draft::new(&Paid { order, id, flaw }),
        _ => Draft::new(&Shipped { order, id, flaw }),
    }
}

async fn relay<DB: Engine>(pool: Pool<DB>, kafka: Kafka, linger: u32) -> Result<()> {
    let kafka = kafka
        .set("request.timeout.ms", milliseconds(KAFKA_TIMEOUT))?
        .set("linger.ms", linger.to_string())?
        .set("message.max.bytes", MOST_EVENT_BYTES.to_string())?;
    // Small batches make a backlog of what a short fault leaves.
    // Unoptimised code would need longer than this lease for a full batch, too.
    let relay = outbox(pool)?.relay(kafka).lease(TAKEOVER).batch_size(250);
    relay.run(pending::<()>()).await?;
    Ok(())
}

async fn consume<DB: Engine>(
    name: &str,
    pool: Pool<DB>,
    kafka: Kafka,
    workers: usize,
) -> Result<()> {
    let kafka = kafka
        .set("session.timeout.ms", milliseconds(TAKEOVER))?
        .set("max.poll.interval.ms", milliseconds(KAFKA_TIMEOUT))?
        .set("heartbeat.interval.ms", "500")?
        // At the default, empty fetches alone would keep half a core busy.
        .set("fetch.wait.max.ms", "300")?
        // For dead letters.
        .set("request.timeout.ms", milliseconds(KAFKA_TIMEOUT))?;
    let inbox = inbox(name, pool)?.concurrency(workers);
    Ok(inbox.run(kafka, pending::<()>()).await?)
}

pub fn inbox<DB: Engine>(name: &str, pool: Pool<DB>) -> Result<Inbox<DB>> {
    let consumer = CONSUMERS.iter().find(|consumer| consumer.name == name);
    let consumer = consumer.with_context(|| format!("there is no consumer `{name}`"))?;
    let inbox = Inbox::new(consumer.name, pool)?
        .handler_timeout(TAKEOVER)
        .gap_window(LONGEST_TIMEOUT);
    let mut inbox = handle(inbox, consumer, |event: &Shipped| {
        Effect::of(&event.order, event.id, None)
    });
    let topics = consumer.topics(variable(SWITCHED).is_ok_and(|value| value == "true"));
    let takes_second = topics.contains(&PlacedV2::TOPIC.as_str());
    if topics.contains(&Placed::TOPIC.as_str()) {
        inbox = handle(inbox, consumer, move |event: &Placed| {
            // This is then the wrong handler, and the checker finds a phantom.
            let id = if takes_second { Uuid::nil() } else { event.id };
            Effect::of(&event.order, id, event.flaw.as_ref())
        });
    }
    if takes_second {
        inbox = handle(inbox, consumer, |event: &PlacedV2| {
            Effect::of(&event.order, event.id, event.flaw.as_ref())
        });
    }
    if topics.contains(&Paid::TOPIC.as_str()) {
        inbox = handle(inbox, consumer, |event: &Paid| {
            Effect::of(&event.order, event.id, None)
        });
    }
    Ok(inbox)
}

/// What a handler does for one event.
struct Effect {
    order: String,
    id: Uuid,
    is_poison: bool,
}

impl Effect {
    fn of(order: &str, id: Uuid, flaw: Option<&Flaw>) -> Self {
        Self {
            order: order.to_owned(),
            id,
            is_poison: matches!(flaw, Some(Flaw::Poison)),
        }
    }
}

/// Gives the inbox a handler of the consumer's kind.
fn handle<DB: Engine, T: Decode + Send + 'static>(
    inbox: Inbox<DB>,
    consumer: &Consumer,
    effect: impl Fn(&T) -> Effect + Copy + Send + Sync + 'static,
) -> Inbox<DB> {
    let name = consumer.name;
    match consumer.takes_batches {
        false => inbox.on(async move |tx, event: Received<T>| {
            apply::<DB>(tx, name, vec![effect(&event)]).await
        }),
        true => inbox.on_batch(async move |tx, events: Vec<Received<T>>| {
            // Backwards, so that two events of one order in a call would be seen out of order.
            let effects = Vec::from_iter(events.iter().rev().map(|event| effect(event)));
            apply::<DB>(tx, name, effects).await
        }),
    }
}

/// The table has no unique key that could hide a second effect.
async fn apply<DB: Engine>(
    connection: &mut DB::Connection,
    consumer: &str,
    effects: Vec<Effect>,
) -> Result<(), HandlerError> {
    contend::<DB>(connection, consumer).await?;
    for Effect {
        order,
        id,
        is_poison,
    } in effects
    {
        DB::note_effect(connection, consumer, &order, id).await?;
        if fastrand::u32(..1_000) == 0 {
            return Err("a handler fails now and then, after its write".into());
        } else if is_poison {
            fail_unless_fixed::<DB>(connection, consumer, &order).await?;
        }
    }
    Ok(())
}

/// While asked to, some handlers update both rows of `stock`, in either order. Most of those that
/// meet a deadlock swallow it, and go on to write their effect.
async fn contend<DB: Engine>(
    connection: &mut DB::Connection,
    consumer: &str,
) -> Result<(), HandlerError> {
    let folder = Path::new(&variable(CONTENTION)?).join(consumer);
    if fastrand::bool() || !folder.exists() {
        return Ok(());
    }
    let first = fastrand::usize(..2);
    sell::<DB>(connection, first).await?;
    tokio::time::sleep(Duration::from_millis(50)).await;
    match sell::<DB>(connection, 1 - first).await {
        Err(error) if is_deadlock(&error) && fastrand::u8(..4) > 0 => {
            // The folder is gone if another was first.
            let _ = fs::write(folder.join(SWALLOWED), "");
            Ok(())
        }
        outcome => Ok(outcome?),
    }
}

pub async fn sell<DB: Engine>(connection: &mut DB::Connection, sku: usize) -> sqlx::Result<()> {
    let update = format!("UPDATE stock SET sold = sold + 1 WHERE sku = {sku}");
    DB::query::<()>(connection, &update).await.map(drop)
}

/// The event dies at once in the first consumer, and by using up its attempts in the others.
async fn fail_unless_fixed<DB: Engine>(
    connection: &mut DB::Connection,
    consumer: &str,
    order: &str,
) -> Result<(), HandlerError> {
    let fix = format!("SELECT 1 FROM fixed_orders WHERE aggregate = '{order}'");
    let cause = "the event is poison";
    match DB::query::<()>(connection, &fix).await?.first() {
        Some(()) => Ok(()),
        None if consumer == CONSUMERS[0].name => Err(HandlerError::permanent(cause)),
        None => Err(HandlerError::retry_after(Duration::from_millis(20), cause)),
    }
}
