//! The servers that every contender shares.

use std::collections::HashSet;
use std::process::Stdio;

use anyhow::{Context, Result};
use outbox_rig::KafkaTopic;
use outbox_runtime::{Outbox, OutboxEvent};
use rdkafka::ClientConfig;
use sqlx::pool::PoolOptions;
use sqlx::{Pool, Postgres};
use tokio::process::Command;
use url::Url;

use crate::backlog::{Backlog, Stuck};
use crate::engine::Engine;
use crate::event::Placed;
use crate::orders::{self, Shape};
use crate::peers::connect::Worker;
use crate::size::Size;

pub const SERVICE: &str = "bench";
/// The database of the run under way.
pub const RUN: &str = "bench_run";
const CONNECTIONS: u32 = 24;

pub struct Lab<DB: Engine = Postgres> {
    pub size: Size,
    pub brokers: String,
    pub admin: Pool<DB>,
    pub topic: KafkaTopic,
    pub stuck_topic: KafkaTopic,
    pub order_topics: Vec<KafkaTopic>,
    /// What those hold.
    pub orders: Option<(Shape, u64)>,
    /// The backlogs that have a template database.
    pub prepared: HashSet<Backlog>,
    /// Kept from its first use, so that it stays warm. Between its runs it has no connector.
    pub worker: Option<Worker>,
}

pub fn variable(name: &str) -> Result<String> {
    std::env::var(name)
        .with_context(|| format!("{name} is not set; run this through scripts/bench"))
}

pub fn database_url(name: &str) -> Result<Url> {
    let mut url = Url::parse(&variable("DATABASE_URL")?)?;
    url.set_path(name);
    Ok(url)
}

pub async fn connect<DB: Engine>(name: &str) -> Result<Pool<DB>> {
    // The ping before each use would add a round trip to everyone's figures.
    let options = PoolOptions::new()
        .max_connections(CONNECTIONS)
        .test_before_acquire(false);
    Ok(options.connect(database_url(name)?.as_str()).await?)
}

pub async fn migrated_outbox<DB: Engine>(pool: &Pool<DB>) -> Result<Outbox<DB>> {
    let outbox = Outbox::new(SERVICE, pool.clone())?;
    outbox.migrate().await?;
    Ok(outbox)
}

pub fn relay_command(database_name: &str) -> Result<Command> {
    let mut command = bare_relay_command(database_name)?;
    command.args(["--service", SERVICE]);
    Ok(command)
}

/// `outbox relay` as it ships, which was built beside this program.
pub fn bare_relay_command(database_name: &str) -> Result<Command> {
    command("relay", database_name)
}

pub fn command(subcommand: &str, database_name: &str) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?.with_file_name("outbox"));
    command
        .arg(subcommand)
        .env("DATABASE_URL", database_url(database_name)?.as_str())
        .env("OUTBOX_KAFKA_COMPRESSION_TYPE", "lz4")
        .env("RUST_LOG", "error")
        .stdout(Stdio::null())
        .kill_on_drop(true);
    Ok(command)
}

impl<DB: Engine> Lab<DB> {
    pub async fn open(size: Size) -> Result<Self> {
        let brokers = variable("KAFKA_BROKERS")?;
        // The broker's clock times the peers, so that their start-up is left out.
        let by_broker = [("message.timestamp.type", "LogAppendTime")];
        let small = [("max.message.bytes", "2000")];
        let mut order_topics = Vec::new();
        for name in orders::TOPICS {
            order_topics.push(KafkaTopic::create(&brokers, name, 6, &[]).await?);
        }
        let lab = Self {
            order_topics,
            orders: None,
            size,
            admin: connect(DB::FIRST_DATABASE).await?,
            topic: KafkaTopic::create(&brokers, Placed::TOPIC.as_str(), 6, &by_broker).await?,
            stuck_topic: KafkaTopic::create(&brokers, Stuck::TOPIC.as_str(), 1, &small).await?,
            brokers,
            prepared: HashSet::new(),
            worker: None,
        };
        DB::set_up(&lab.admin).await?;
        Ok(lab)
    }

    /// Empties the topic, and gives the run an empty database.
    pub async fn begin_run(&self) -> Result<Pool<DB>> {
        self.topic.clear().await?;
        DB::create_database(&self.admin, RUN).await?;
        connect(RUN).await
    }

    pub async fn clear_orders(&mut self) -> Result<()> {
        self.orders = None;
        for topic in &self.order_topics {
            topic.clear().await?;
        }
        Ok(())
    }

    /// The durability and compression that every contender has, for a peer that sends at once.
    pub fn producer_config(&self) -> ClientConfig {
        let mut config = ClientConfig::new();
        config
            .set("bootstrap.servers", &self.brokers)
            .set("acks", "all")
            .set("enable.idempotence", "true")
            .set("compression.type", "lz4")
            .set("partitioner", "murmur2_random")
            .set("socket.nagle.disable", "true")
            .set("linger.ms", "0");
        config
    }
}
