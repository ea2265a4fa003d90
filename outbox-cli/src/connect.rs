//! Reaches the database and Kafka. No message here holds a URL, since that may hold a password.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use outbox_runtime::Kafka;
use outbox_runtime::sqlx::mysql::MySqlConnectOptions;
use outbox_runtime::sqlx::pool::PoolOptions;
use outbox_runtime::sqlx::postgres::PgConnectOptions;
use outbox_runtime::sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};
use outbox_runtime::sqlx::{self, ConnectOptions, Connection, MySqlPool, PgPool, Pool, SqlitePool};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const PING_AFTER: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[command(next_help_heading = "Servers")]
pub struct Servers {
    /// postgres://…, mysql://… or sqlite://…
    #[arg(long, env, hide_env_values = true, global = true, value_name = "URL")]
    database_url: Option<String>,
    /// host:port, or several with commas between
    #[arg(long, env, global = true, value_name = "BROKERS")]
    kafka_brokers: Option<String>,
    /// A file of librdkafka properties. Variables such as OUTBOX_KAFKA_SASL_PASSWORD override it
    #[arg(long, env, global = true, value_name = "FILE")]
    kafka_properties: Option<PathBuf>,
}

pub enum Db {
    Postgres(PgPool),
    MySql(MySqlPool),
    Sqlite(SqlitePool),
}

/// Runs the same code on a pool of any kind.
macro_rules! with_pool {
    ($db:expr, |$pool:ident| $body:expr) => {
        match $db {
            $crate::connect::Db::Postgres($pool) => $body,
            $crate::connect::Db::MySql($pool) => $body,
            $crate::connect::Db::Sqlite($pool) => $body,
        }
    };
}
pub(crate) use with_pool;

impl Servers {
    /// A database that answers.
    pub async fn database(&self) -> anyhow::Result<Db> {
        let db = self.unconnected(false)?;
        db.ping().await.map_err(unreachable)?;
        Ok(db)
    }

    /// A pool that has not connected yet. `create` lets it make a missing SQLite file.
    pub fn unconnected(&self, create: bool) -> anyhow::Result<Db> {
        let url = self
            .database_url
            .as_deref()
            .map(str::trim)
            .filter(|url| !url.is_empty());
        let url = url.context("no database is named; set DATABASE_URL or give --database-url")?;
        open(url, create)
    }

    pub fn names_a_database(&self) -> bool {
        self.database_url.is_some()
    }

    pub fn kafka(&self) -> anyhow::Result<Kafka> {
        let brokers = self
            .kafka_brokers
            .as_deref()
            .map(str::trim)
            .filter(|brokers| !brokers.is_empty());
        let brokers =
            brokers.context("no broker is named; set KAFKA_BROKERS or give --kafka-brokers")?;
        let mut kafka = Kafka::new(brokers);
        if let Some(path) = &self.kafka_properties {
            kafka = kafka.with_properties_file(path)?;
        }
        // The flag names the cluster, even if a shared file names another.
        Ok(kafka.with_env()?.set("bootstrap.servers", brokers)?)
    }
}

/// As [`Servers::unconnected`], for another URL.
pub fn open(url: &str, create: bool) -> anyhow::Result<Db> {
    let malformed = |_| {
        anyhow!(
            "the database URL is malformed; check its parameters, and percent-encode signs in its password"
        )
    };
    match url.split_once(':').map(|(scheme, _)| scheme) {
        Some("postgres" | "postgresql") => {
            let options: PgConnectOptions = url.parse().map_err(malformed)?;
            Ok(Db::Postgres(lazy_pool(options)))
        }
        Some("mysql" | "mariadb") => {
            let options: MySqlConnectOptions = url.parse().map_err(malformed)?;
            Ok(Db::MySql(lazy_pool(options)))
        }
        Some("sqlite") => {
            let mut options: SqliteConnectOptions = url.parse().map_err(malformed)?;
            if create && !options.get_filename().exists() {
                options = options
                    .create_if_missing(true)
                    .journal_mode(SqliteJournalMode::Wal);
            }
            Ok(Db::Sqlite(lazy_pool(options)))
        }
        _ => bail!(
            "the database URL is of no known kind; start it with postgres://, mysql:// or sqlite://"
        ),
    }
}

fn lazy_pool<DB: sqlx::Database>(options: <DB::Connection as Connection>::Options) -> Pool<DB> {
    let pool = PoolOptions::new()
        .max_connections(7)
        .acquire_timeout(CONNECT_TIMEOUT)
        // A ping before every poll would add a round trip to each event's way.
        .test_before_acquire(false)
        .before_acquire(|connection: &mut DB::Connection, state| {
            Box::pin(async move {
                if state.idle_for > PING_AFTER {
                    connection.ping().await?;
                }
                Ok(true)
            })
        });
    pool.connect_lazy_with(options)
}

impl Db {
    /// Connects outside the pool, which would retry until its timeout and then hide the cause.
    pub async fn ping(&self) -> sqlx::Result<()> {
        let connect = async {
            with_pool!(self, |pool| pool
                .connect_options()
                .connect()
                .await?
                .close()
                .await)
        };
        let silence = |_| std::io::Error::from(std::io::ErrorKind::TimedOut);
        tokio::time::timeout(CONNECT_TIMEOUT, connect)
            .await
            .map_err(silence)?
    }
}

pub fn unreachable(error: sqlx::Error) -> anyhow::Error {
    anyhow!("cannot connect to the database: {error}; check DATABASE_URL and the server")
}
