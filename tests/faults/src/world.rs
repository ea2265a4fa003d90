//! The servers and the processes of a run.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use outbox_rig::{PATIENCE, Proxy, wait_until};
use tempfile::{NamedTempFile, TempDir};
use tokio::process::Command;
use tokio::sync::Mutex;

use crate::actor::{Actor, Part};
use crate::database::Database;
use crate::events::{CONSUMERS, RELEASED_CONSUMER};
use crate::roles;
use crate::services::variable;
use crate::topics::Topics;

const WRITERS: u32 = 2;
const RELAYS: usize = 2;

const PRODUCER_TABLES: &str = "
    CREATE TABLE tallies (aggregate text PRIMARY KEY, n bigint NOT NULL);
    CREATE TABLE committed_events (id uuid, aggregate text, topic text, n bigint);
    CREATE INDEX ON committed_events (aggregate, n)";
const CONSUMER_TABLES: &str = "
    CREATE TABLE effects (serial bigserial, consumer text, aggregate text, id uuid);
    CREATE INDEX ON effects (id);
    CREATE TABLE fixed_orders (aggregate text)";

/// Faults overlap, but each lock keeps its part to one at a time.
pub struct World {
    pub producer: Database,
    pub consumers: Database,
    /// Also locked while a broker is down, since Kafka's own promise needs two of the three.
    pub topics: Mutex<Topics>,
    pub kafka_proxies: Mutex<Vec<Proxy>>,
    /// How long work may stand still before that is a stall.
    pub patience: Duration,
    slow_requests: TempDir,
    actors: Vec<(Part, Mutex<Actor>)>,
}

impl World {
    /// Returns once events flow from the writers to every consumer.
    pub async fn start(
        seed: u64,
        pace: u32,
        patience: Duration,
        release: Option<&Path>,
        logs: &Path,
    ) -> Result<Self> {
        let kafka_proxies = kafka_proxies().await?;
        let fronts: Vec<_> = kafka_proxies.iter().map(|proxy| &*proxy.address).collect();
        let (producer, consumers) = create_databases().await?;
        let topics = Topics::create(variable("KAFKA_BROKERS")?).await?;

        let slow_requests = TempDir::new()?;
        let mut actors = Vec::new();
        for (part, name, arguments) in cast(seed, pace) {
            let database = match part {
                Part::Writer | Part::Relay => &producer,
                Part::Consumer => &consumers,
            };
            let mut command = match release {
                Some(program) if arguments.ends_with(RELEASED_CONSUMER) => Command::new(program),
                _ => Command::new(std::env::current_exe()?),
            };
            command
                .args(arguments.split(' '))
                .env("SLOW_REQUESTS", slow_requests.path())
                .env("KAFKA_BROKERS", fronts.join(","))
                .env("DATABASE_URL", database.url_for(part));
            actors.push((part, Mutex::new(Actor::start(name, command, logs)?)));
        }
        wait_until(
            "every consumer has handled an event",
            PATIENCE,
            async || {
                let active = sqlx::query("SELECT DISTINCT consumer FROM effects");
                Ok(active.fetch_all(&consumers.pool).await?.len() == CONSUMERS.len())
            },
        )
        .await?;
        let world = Self {
            producer,
            consumers,
            topics: topics.into(),
            kafka_proxies: kafka_proxies.into(),
            patience,
            slow_requests,
            actors,
        };
        world
            .lease_holder()
            .await
            .context("cannot tell which relay is active")?;
        Ok(world)
    }

    /// The negative control: from now on, one event in twenty is marked as sent and never is.
    pub async fn break_outbox(&self) -> Result<()> {
        let trigger = sqlx::raw_sql(
            "CREATE FUNCTION mark_unsent() RETURNS trigger LANGUAGE plpgsql
             AS 'BEGIN NEW.published_at := now(); RETURN NEW; END';
             CREATE TRIGGER mark_unsent BEFORE INSERT ON faults_outbox
             FOR EACH ROW WHEN (NEW.position % 20 = 0) EXECUTE FUNCTION mark_unsent()",
        );
        trigger.execute(&self.producer.pool).await?;
        Ok(())
    }

    pub async fn committed(&self) -> Result<u64> {
        let total = sqlx::query_scalar("SELECT sum(n)::bigint FROM tallies");
        Ok(i64::unsigned_abs(
            total.fetch_one(&self.producer.pool).await?,
        ))
    }

    /// The writers keep to a tenth of their pace while such a file exists, across their restarts.
    pub fn slow_writers(&self) -> Result<NamedTempFile> {
        Ok(NamedTempFile::new_in(&self.slow_requests)?)
    }

    pub async fn stop_writers(&self) -> Result<()> {
        for writer in self.playing(Part::Writer) {
            writer.lock().await.kill().await?;
        }
        Ok(())
    }

    /// Stops the other processes, and says which of them all ever ended by themselves.
    pub async fn stop(&self) -> Result<Vec<String>> {
        let mut collapses = Vec::new();
        for (part, actor) in &self.actors {
            let mut actor = actor.lock().await;
            if *part != Part::Writer {
                actor.kill().await?;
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
        let pid = "SELECT substring(holder FROM 'pid ([0-9]+)')::integer FROM faults_outbox_relay";
        Ok(sqlx::query_scalar(pid)
            .fetch_one(&self.producer.pool)
            .await?)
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
async fn create_databases() -> Result<(Database, Database)> {
    let (url, parts) = (variable("DATABASE_URL")?, [Part::Writer, Part::Relay]);
    let producer = Database::connect(url, ["postgres", "postgres-3"], &parts).await?;
    sqlx::raw_sql(PRODUCER_TABLES)
        .execute(&producer.pool)
        .await?;
    roles::outbox(producer.pool.clone())?.migrate().await?;

    let (url, parts) = (variable("CONSUMER_DATABASE_URL")?, [Part::Consumer]);
    let consumers = Database::connect(url, ["postgres-2", "postgres-4"], &parts).await?;
    sqlx::raw_sql(CONSUMER_TABLES)
        .execute(&consumers.pool)
        .await?;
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
