//! Reaches the database and Kafka. No message here holds a URL, since that may hold a password.

mod database;
#[cfg(all(unix, feature = "tls"))]
mod tls;
mod url;

use std::path::PathBuf;

use anyhow::Context;
use outbox_runtime::Kafka;

pub(crate) use self::database::with_pool;
pub use self::database::{AnyPool, Db, unreachable};

#[derive(clap::Args)]
#[command(next_help_heading = "Servers")]
pub struct Servers {
    /// postgres://…, mysql://… or sqlite://…
    #[arg(long, env, hide_env_values = true, global = true, value_name = "URL")]
    database_url: Option<String>,
    /// host:port, or several with commas between
    #[arg(long, env, global = true, value_name = "BROKERS")]
    kafka_brokers: Option<String>,
    /// A file of Kafka properties. Variables such as OUTBOX_KAFKA_SASL_PASSWORD override it
    #[arg(long, env, global = true, value_name = "FILE")]
    kafka_properties: Option<PathBuf>,
    /// What stands before every topic's name on this cluster, such as `staging.`
    #[arg(long, global = true, value_name = "PREFIX")]
    pub topic_prefix: Option<String>,
}

impl Servers {
    /// A database that answers.
    pub async fn database(&self) -> anyhow::Result<Db> {
        let db = self.unconnected(false)?;
        db.ping().await.map_err(unreachable)?;
        Ok(db)
    }

    /// A pool that has not connected yet. `create` lets it make a missing SQLite file.
    pub fn unconnected(&self, create: bool) -> anyhow::Result<Db> {
        Db::open(self.url()?, create)
    }

    pub fn url(&self) -> anyhow::Result<&str> {
        let url = self
            .database_url
            .as_deref()
            .map(str::trim)
            .filter(|url| !url.is_empty());
        url.context("no database is named; set DATABASE_URL or give --database-url")
    }

    /// The database to migrate. Only to print the steps, it need not answer, or even be named.
    pub async fn to_migrate(&self, only_print: bool) -> anyhow::Result<Db> {
        let db = match only_print && self.database_url.is_none() {
            true => Db::open("postgres://", false)?,
            false => self.unconnected(true)?,
        };
        if !only_print {
            db.ping().await.map_err(unreachable)?;
        }
        Ok(db)
    }

    pub fn kafka(&self) -> anyhow::Result<Kafka> {
        self.kafka_if_named()?
            .context("no broker is named; set KAFKA_BROKERS or give --kafka-brokers")
    }

    pub fn kafka_if_named(&self) -> anyhow::Result<Option<Kafka>> {
        let mut kafka = Kafka::new("");
        if let Some(path) = &self.kafka_properties {
            kafka = kafka.with_properties_file(path)?;
        }
        kafka = kafka.with_env()?;
        // The flag names the cluster, even if a shared file names another.
        let brokers = self.kafka_brokers.as_deref().map(str::trim);
        if let Some(brokers) = brokers.filter(|brokers| !brokers.is_empty()) {
            kafka = kafka.set("bootstrap.servers", brokers)?;
        }
        if let Some(prefix) = &self.topic_prefix {
            kafka = kafka.topic_prefix(prefix)?;
        }
        Ok((!kafka.brokers().is_empty()).then_some(kafka))
    }
}
