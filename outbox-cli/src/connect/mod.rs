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

/// The database of one entry of a settings file.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Url(String),
    /// The name of the variable that holds its URL.
    Variable(String),
}

impl Place {
    /// It holds no secret.
    pub fn short_name(&self) -> Option<String> {
        match self {
            Self::Url(url) => ::url::Url::parse(url)
                .ok()?
                .path_segments()?
                .next_back()
                .map(String::from),
            Self::Variable(name) => Some(name.clone()),
        }
    }
}

#[derive(Clone, clap::Args)]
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
    #[arg(skip)]
    place: Option<Place>,
}

impl Servers {
    /// With this database in place of the command's own, if one is given.
    pub fn at(&self, place: Option<Place>) -> Self {
        Self {
            place,
            ..self.clone()
        }
    }

    /// A database that answers.
    pub async fn database(&self) -> anyhow::Result<Db> {
        let db = self.unconnected(false)?;
        db.ping().await.map_err(unreachable)?;
        Ok(db)
    }

    /// A pool that has not connected yet. `create` lets it make a missing SQLite file.
    pub fn unconnected(&self, create: bool) -> anyhow::Result<Db> {
        Db::open(&self.url()?, create)
    }

    pub fn url(&self) -> anyhow::Result<String> {
        let url = match &self.place {
            None => self.database_url.clone(),
            Some(Place::Url(url)) => Some(url.clone()),
            Some(Place::Variable(name)) => std::env::var(name).ok(),
        };
        let url = url
            .map(|url| url.trim().to_owned())
            .filter(|url| !url.is_empty());
        url.with_context(|| match &self.place {
            None => "no database is named; set DATABASE_URL or give --database-url".to_owned(),
            Some(Place::Url(_)) => "the database's URL is empty; write one".to_owned(),
            Some(Place::Variable(name)) => {
                format!("the variable {name} is not set; put the database's URL in it")
            }
        })
    }

    /// The database to migrate. Only to print the steps, it need not answer, or even be named.
    pub async fn to_migrate(&self, only_print: bool) -> anyhow::Result<Db> {
        let db = match only_print && self.url().is_err() {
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
