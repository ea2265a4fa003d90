//! The servers that every contender shares.

use std::collections::HashSet;
use std::process::Stdio;

use anyhow::{Context, Result};
use outbox_rig::KafkaTopic;
use outbox_runtime::{Outbox, OutboxEvent};
use rdkafka::ClientConfig;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{AssertSqlSafe, ConnectOptions, PgPool, Postgres};
use tokio::process::Command;

use crate::backlog::{Backlog, Stuck};
use crate::event::Placed;
use crate::orders::{self, Shape};
use crate::peers::connect::Worker;
use crate::size::Size;

pub const SERVICE: &str = "bench";
/// The database of the run under way.
pub const RUN: &str = "bench_run";
const CONNECTIONS: u32 = 24;

pub struct Lab {
    pub size: Size,
    pub brokers: String,
    pub admin: PgPool,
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

pub fn database(name: &str) -> Result<PgConnectOptions> {
    Ok(variable("DATABASE_URL")?
        .parse::<PgConnectOptions>()?
        .database(name))
}

pub async fn connect(name: &str) -> Result<PgPool> {
    // The ping before each use would add a round trip to everyone's figures.
    let options = PgPoolOptions::new()
        .max_connections(CONNECTIONS)
        .test_before_acquire(false);
    Ok(options.connect_with(database(name)?).await?)
}

pub async fn migrated_outbox(pool: &PgPool) -> Result<Outbox<Postgres>> {
    let outbox = Outbox::new(SERVICE, pool.clone())?;
    outbox.migrate().await?;
    Ok(outbox)
}

/// `outbox relay` as it ships, which was built beside this program.
pub fn relay_command(database_name: &str) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?.with_file_name("outbox"));
    command
        .args(["relay", "--service", SERVICE])
        .env(
            "DATABASE_URL",
            database(database_name)?.to_url_lossy().as_str(),
        )
        .env("OUTBOX_KAFKA_COMPRESSION_TYPE", "lz4")
        .env("RUST_LOG", "error")
        .stdout(Stdio::null())
        .kill_on_drop(true);
    Ok(command)
}

impl Lab {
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
            admin: connect("postgres").await?,
            topic: KafkaTopic::create(&brokers, Placed::TOPIC.as_str(), 6, &by_broker).await?,
            stuck_topic: KafkaTopic::create(&brokers, Stuck::TOPIC.as_str(), 1, &small).await?,
            brokers,
            prepared: HashSet::new(),
            worker: None,
        };
        lab.execute("CREATE EXTENSION IF NOT EXISTS pg_stat_statements".into())
            .await?;
        Ok(lab)
    }

    pub async fn execute(&self, statement: String) -> Result<()> {
        sqlx::raw_sql(AssertSqlSafe(statement))
            .execute(&self.admin)
            .await?;
        Ok(())
    }

    /// Makes the database anew. Copying files also takes a checkpoint, so none falls in the run.
    pub async fn create_database(&self, name: &str, template: &str) -> Result<PgPool> {
        self.execute(format!("DROP DATABASE IF EXISTS {name} WITH (FORCE)"))
            .await?;
        self.execute(format!(
            "CREATE DATABASE {name} TEMPLATE {template} STRATEGY FILE_COPY"
        ))
        .await?;
        connect(name).await
    }

    /// Empties the topic, and gives the run a copy of the template.
    pub async fn begin_run_from(&self, template: &str) -> Result<PgPool> {
        self.topic.clear().await?;
        self.create_database(RUN, template).await
    }

    pub async fn begin_run(&self) -> Result<PgPool> {
        self.begin_run_from("template0").await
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
