//! The servers and the processes of a run.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use outbox_rig::{PATIENCE, Proxy, wait_until};
use outbox_runtime::Outbox;
use tempfile::{NamedTempFile, TempDir};
use tokio::process::Command;
use tokio::sync::Mutex;

use crate::actor::{Actor, Part};
use crate::checker::Committed;
use crate::database::Database;
use crate::engine::{Engine, Sql};
use crate::events::CONSUMERS;
use crate::roles::{self, Batching};
use crate::services::variable;
use crate::topics::Topics;

const WRITERS: u32 = 2;
const RELAYS: usize = 2;

/// On both sides: two rows to deadlock on.
const STOCK: &str = "
    CREATE TABLE stock (sku integer PRIMARY KEY, sold bigint);
    INSERT INTO stock VALUES (0, 0), (1, 0)";

/// Faults overlap, but each lock keeps its part to one at a time.
pub struct World<DB: Engine> {
    pub producer: Database<DB>,
    pub consumers: Database<DB>,
    /// Also locked while a broker is down, since Kafka's own promise needs two of the three.
    pub topics: Mutex<Topics>,
    pub kafka_proxies: Mutex<Vec<Proxy>>,
    /// Events a second, when nothing is in the writers' way.
    pub pace: u32,
    /// How long work may stand still before that is a stall.
    pub patience: Duration,
    /// A consumer's handlers contend for rows while this folder has one of its name.
    pub contention: Mutex<PathBuf>,
    /// Held while two writers are made to deadlock.
    pub deadlocking: Mutex<()>,
    /// No fault has closed a connection yet.
    pub is_intact: Cell<bool>,
    /// Those of other outboxes than the writers'.
    pub other_events: RefCell<Vec<Committed>>,
    /// The other outboxes that have the writers' source, and whose events consumers may still hold.
    pub namesakes: RefCell<Vec<Outbox<DB>>>,
    slow_requests: TempDir,
    actors: Vec<(Part, Mutex<Actor>)>,
}

impl<DB: Engine> World<DB> {
    /// Returns once events flow from the writers to every consumer.
    pub async fn start(
        seed: u64,
        pace: u32,
        batching: &Batching,
        patience: Duration,
        logs: &Path,
    ) -> Result<Self> {
        let kafka_proxies = kafka_proxies().await?;
        let fronts: Vec<_> = kafka_proxies.iter().map(|proxy| &*proxy.address).collect();
        let (producer, consumers) = create_databases::<DB>().await?;
        let topics = Topics::create(variable("KAFKA_BROKERS")?).await?;

        let slow_requests = TempDir::new()?;
        let contention = logs.join("contention");
        let mut actors = Vec::new();
        for (part, name, arguments) in cast(seed, pace) {
            let database = match part {
                Part::Writer | Part::Relay => &producer,
                Part::Consumer => &consumers,
            };
            let mut command = Command::new(std::env::current_exe()?);
            command
                .args(["--database", DB::KEY])
                .args(batching.arguments())
                .args(arguments.split(' '))
                .env("SLOW_REQUESTS", slow_requests.path())
                .env(roles::CONTENTION, &contention)
                .env("KAFKA_BROKERS", fronts.join(","))
                .env("DATABASE_URL", database.url_for(part)?);
            actors.push((part, Mutex::new(Actor::start(name, command, logs)?)));
        }
        wait_until(
            "every consumer has handled an event",
            PATIENCE,
            async || {
                let active = "SELECT DISTINCT consumer FROM effects";
                Ok(consumers.pool.count(active).await? == CONSUMERS.len())
            },
        )
        .await?;
        let world = Self {
            producer,
            consumers,
            topics: topics.into(),
            kafka_proxies: kafka_proxies.into(),
            pace,
            patience,
            contention: contention.into(),
            deadlocking: Mutex::default(),
            is_intact: Cell::new(true),
            other_events: RefCell::default(),
            namesakes: RefCell::default(),
            slow_requests,
            actors,
        };
        world
            .lease_holder()
            .await
            .context("cannot tell which relay is active")?;
        Ok(world)
    }

    pub async fn committed(&self) -> Result<u64> {
        let tallies = self.producer.pool.column("SELECT n FROM tallies").await?;
        Ok(tallies.into_iter().map(i64::unsigned_abs).sum())
    }

    /// The writers slow down while such a file exists, across their restarts.
    pub fn slow_writers(&self) -> Result<NamedTempFile> {
        Ok(NamedTempFile::new_in(&self.slow_requests)?)
    }

    pub async fn stop_writers(&self) -> Result<()> {
        for writer in self.playing(Part::Writer) {
            writer.lock().await.kill().await?;
        }
        Ok(())
    }

    pub async fn restart_writers(&self) -> Result<()> {
        for writer in self.playing(Part::Writer) {
            writer.lock().await.restart()?;
        }
        Ok(())
    }

    /// Says which processes ever ended by themselves. The writers must have been stopped.
    pub async fn collapses(&self) -> Result<Vec<String>> {
        let mut collapses = Vec::new();
        for (part, actor) in &self.actors {
            let mut actor = actor.lock().await;
            if *part != Part::Writer {
                actor.check_alive()?;
            }
            collapses.append(&mut actor.collapses);
        }
        Ok(collapses)
    }

    pub fn playing(&self, part: Part) -> Vec<&Mutex<Actor>> {
        let actors = self.actors.iter().filter(|(played, _)| *played == part);
        actors.map(|(_, actor)| actor).collect()
    }

    /// Of the relays it is the active one, where that is known and unharmed: a standby has
    /// nothing in flight.
    pub async fn choose(&self, part: Part, victim: usize) -> &Mutex<Actor> {
        let actors = self.playing(part);
        let holder = if part == Part::Relay {
            self.lease_holder().await.ok()
        } else {
            None
        };
        let is_holder = |actor: &&Mutex<Actor>| {
            holder.is_some() && actor.try_lock().is_ok_and(|actor| actor.pid() == holder)
        };
        actors
            .iter()
            .copied()
            .find(is_holder)
            .unwrap_or(actors[victim % actors.len()])
    }

    async fn lease_holder(&self) -> Result<i32> {
        let holder: String = self.producer.pool.value(DB::LEASE_HOLDER).await?;
        let pid = holder.split(' ').nth(1);
        Ok(pid.context("the holder is not `pid N …`")?.parse()?)
    }
}

/// Each process's part, name and arguments.
fn cast(seed: u64, pace: u32) -> Vec<(Part, String, String)> {
    let writers = (1..=WRITERS).map(|n| {
        let arguments = format!("writer {} {}", seed.wrapping_add(n.into()), pace / WRITERS);
        (Part::Writer, format!("writer-{n}"), arguments)
    });
    let relays = (1..=RELAYS).map(|n| (Part::Relay, format!("relay-{n}"), "relay".to_owned()));
    let consumers = CONSUMERS.iter().flat_map(|consumer| {
        let name = consumer.name;
        (1..=consumer.processes).map(move |n| {
            (
                Part::Consumer,
                format!("consumer-{name}-{n}"),
                format!("consumer {name}"),
            )
        })
    });
    writers.chain(relays).chain(consumers).collect()
}

/// The producer's and the consumers'.
async fn create_databases<DB: Engine>() -> Result<(Database<DB>, Database<DB>)> {
    let (url, parts) = (variable("DATABASE_URL")?, [Part::Writer, Part::Relay]);
    let producer = Database::connect(url, ["", "-3"], &parts).await?;
    producer.pool.run(DB::PRODUCER_TABLES).await?;
    producer.pool.run(STOCK).await?;
    roles::outbox(producer.pool.clone())?.migrate().await?;

    let (url, parts) = (variable("CONSUMER_DATABASE_URL")?, [Part::Consumer]);
    let consumers = Database::connect(url, ["-2", "-4"], &parts).await?;
    consumers.pool.run(DB::CONSUMER_TABLES).await?;
    consumers.pool.run(STOCK).await?;
    for consumer in &CONSUMERS {
        roles::inbox(consumer.name, consumers.pool.clone())?
            .migrate()
            .await?;
    }
    Ok((producer, consumers))
}

/// The brokers advertise the front addresses, so no client finds a way round.
async fn kafka_proxies() -> Result<Vec<Proxy>> {
    let mut proxies = Vec::new();
    for detour in variable("KAFKA_DETOURS")?.split(',') {
        let (front, broker) = detour
            .split_once('=')
            .context("KAFKA_DETOURS is not FRONT=BROKER,…")?;
        proxies.push(Proxy::forward(front, broker).await);
    }
    Ok(proxies)
}
