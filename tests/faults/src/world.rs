//! The servers and the processes of a run, and the harm that can be done to them.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use outbox_rig::{KafkaTopic, PATIENCE, Proxy, wait_until};
use outbox_runtime::Outbox;
use sqlx::PgPool;
use sqlx::postgres::PgPoolOptions;
use tokio::process::Command;
use tokio::sync::Mutex;

use crate::actor::Actor;
use crate::events::{CONSUMERS, PARTITIONS, SERVICE, TOPICS};
use crate::plan::{Fault, Kind, Part};
use crate::roles;

const WRITERS: u32 = 2;
const RELAYS: usize = 2;

const TABLES: &str = "
    CREATE TABLE tallies (aggregate text PRIMARY KEY, n bigint NOT NULL);
    CREATE TABLE committed_events (id uuid, aggregate text, topic text, n bigint);
    CREATE TABLE effects (serial bigserial, consumer text, aggregate text, id uuid)";

/// Faults overlap, but each lock keeps its part to one at a time.
pub struct World {
    /// The harness's own way in, like `topics`: it passes no proxy.
    pub database: PgPool,
    pub topics: Vec<KafkaTopic>,
    actors: Vec<(Part, Mutex<Actor>)>,
    postgres_proxy: Mutex<Vec<Proxy>>,
    kafka_proxy: Mutex<Vec<Proxy>>,
    postgres: Mutex<()>,
    /// Kafka's own promise holds while two of the three brokers are up.
    brokers: Mutex<()>,
    start: Instant,
}

pub fn variable(name: &str) -> Result<String> {
    std::env::var(name)
        .with_context(|| format!("{name} is not set; run this through scripts/faults"))
}

impl World {
    /// Returns once events flow from the writers to every consumer.
    pub async fn start(seed: u64, pace: u32, logs: &Path) -> Result<Self> {
        let postgres_proxy = Proxy::postgres(&variable("DATABASE_URL")?).await;
        let kafka_proxy = kafka_proxies().await?;
        let fronts: Vec<_> = kafka_proxy.iter().map(|proxy| &*proxy.address).collect();
        let environment = [
            ("KAFKA_BROKERS", fronts.join(",")),
            ("DATABASE_URL", postgres_proxy.address.clone()),
        ];
        let database = create_tables().await?;
        let mut topics = Vec::new();
        for name in TOPICS {
            topics.push(
                KafkaTopic::create(&variable("KAFKA_BROKERS")?, name, PARTITIONS, &[]).await?,
            );
        }

        let mut actors = Vec::new();
        for (part, name, arguments) in cast(seed, pace) {
            let mut command = Command::new(std::env::current_exe()?);
            command.args(arguments.split(' ')).envs(environment.clone());
            actors.push((part, Mutex::new(Actor::start(name, command, logs)?)));
        }
        wait_until(
            "every consumer has handled an event",
            PATIENCE,
            async || {
                let consumers = sqlx::query("SELECT DISTINCT consumer FROM effects");
                Ok(consumers.fetch_all(&database).await?.len() == CONSUMERS.len())
            },
        )
        .await?;
        let world = Self {
            database,
            topics,
            actors,
            postgres_proxy: vec![postgres_proxy].into(),
            kafka_proxy: kafka_proxy.into(),
            postgres: Mutex::new(()),
            brokers: Mutex::new(()),
            start: Instant::now(),
        };
        world
            .lease_holder()
            .await
            .context("cannot tell which relay is active")?;
        Ok(world)
    }

    pub async fn committed(&self) -> Result<u64> {
        let total = sqlx::query_scalar("SELECT sum(n)::bigint FROM tallies");
        Ok(i64::unsigned_abs(total.fetch_one(&self.database).await?))
    }

    /// Returns once the fault is over.
    pub async fn strike(&self, fault: &Fault) -> Result<()> {
        let &Fault {
            kind,
            victim,
            lasts,
            ..
        } = fault;
        let announce = |what: &str| {
            eprintln!("{:7.1?}  {what} for {lasts:.1?}", self.start.elapsed());
        };
        match kind {
            Kind::Kill(part) => {
                let mut actor = self.choose(part, victim).await.lock().await;
                announce(&format!("kill {}", actor.name()));
                actor.kill_for(lasts).await?;
            }
            Kind::Freeze(part) => {
                let mut actor = self.choose(part, victim).await.lock().await;
                announce(&format!("freeze {}", actor.name()));
                actor.freeze_for(lasts).await?;
            }
            Kind::CrashPostgres => {
                let _only = self.postgres.lock().await;
                announce("crash PostgreSQL");
                crash_for("postgres", lasts).await?;
            }
            Kind::KillLeader => {
                let _only = self.brokers.lock().await;
                let node = format!("kafka-{}", self.leader(victim).await?);
                announce(&format!("kill the leader {node}"));
                crash_for(&node, lasts).await?;
            }
            Kind::CutPostgres | Kind::CutKafka => {
                let (server, proxy) = match kind {
                    Kind::CutPostgres => ("PostgreSQL", &self.postgres_proxy),
                    _ => ("Kafka", &self.kafka_proxy),
                };
                let proxies = proxy.lock().await;
                announce(&format!("cut connections to {server}"));
                cut_for(&proxies, lasts).await;
            }
        }
        Ok(())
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

    fn playing(&self, part: Part) -> Vec<&Mutex<Actor>> {
        let actors = self.actors.iter().filter(|(played, _)| *played == part);
        actors.map(|(_, actor)| actor).collect()
    }

    /// Of the relays it is the active one, where that is known and unharmed: a standby has
    /// nothing in flight.
    async fn choose(&self, part: Part, victim: usize) -> &Mutex<Actor> {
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
        Ok(sqlx::query_scalar(pid).fetch_one(&self.database).await?)
    }

    async fn leader(&self, victim: usize) -> Result<i32> {
        let topic = &self.topics[victim % TOPICS.len()];
        let partition = i32::try_from(victim / TOPICS.len())? % PARTITIONS;
        let mut leader = None;
        wait_until("the partition has a leader", PATIENCE, async || {
            leader = topic.leader(partition).ok().flatten();
            Ok(leader.is_some())
        })
        .await?;
        leader.context("the partition has no leader")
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

async fn create_tables() -> Result<PgPool> {
    let options = PgPoolOptions::new().acquire_timeout(Duration::from_secs(10));
    let database = options.connect(&variable("DATABASE_URL")?).await?;
    sqlx::raw_sql(TABLES).execute(&database).await?;
    Outbox::new(SERVICE, database.clone())?.migrate().await?;
    for consumer in &CONSUMERS {
        roles::inbox(consumer.name, database.clone())?
            .migrate()
            .await?;
    }
    Ok(database)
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

/// Lets requests through and no answers, and then closes every connection. That is the worst
/// kind of cut: a client cannot know whether its commit or its send took effect.
async fn cut_for(proxies: &[Proxy], time: Duration) {
    proxies.iter().for_each(Proxy::mute);
    tokio::time::sleep(time).await;
    proxies.iter().for_each(Proxy::cut);
    proxies.iter().for_each(Proxy::restore);
}

async fn crash_for(node: &str, time: Duration) -> Result<()> {
    let services = async |action| {
        let mut command = Command::new(variable("SERVICES_SCRIPT")?);
        let status = command.args([action, "cluster", node]).status().await?;
        ensure!(
            status.success(),
            "could not {action} {node}; see the messages above"
        );
        Ok(())
    };
    services("crash").await?;
    tokio::time::sleep(time).await;
    services("revive").await
}
