//! A pool for a database of any kind.

use std::time::Duration;

use anyhow::{anyhow, bail};
use outbox_runtime::sqlx::mysql::MySqlConnectOptions;
use outbox_runtime::sqlx::pool::PoolOptions;
use outbox_runtime::sqlx::postgres::{PgConnectOptions, PgSslMode};
use outbox_runtime::sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};
use outbox_runtime::sqlx::{self, ConnectOptions, Connection, MySqlPool, PgPool, Pool, SqlitePool};

use super::{authority, url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const PING_AFTER: Duration = Duration::from_secs(2);

pub struct Db {
    pub pool: AnyPool,
    url: String,
}

pub enum AnyPool {
    Postgres(PgPool),
    MySql(MySqlPool),
    Sqlite(SqlitePool),
}

/// Runs the same code on a pool of any kind.
macro_rules! with_pool {
    ($db:expr, |$pool:ident| $body:expr) => {
        match &$db.pool {
            $crate::connect::AnyPool::Postgres($pool) => $body,
            $crate::connect::AnyPool::MySql($pool) => $body,
            $crate::connect::AnyPool::Sqlite($pool) => $body,
        }
    };
}
pub(crate) use with_pool;

impl Db {
    /// It does not connect yet. `create` lets it make a missing SQLite file.
    pub fn open(url: &str, create: bool) -> anyhow::Result<Self> {
        url::refuse_other_forms(url)?;
        let malformed = |_| {
            anyhow!(
                "the database URL is malformed; check its parameters, and percent-encode signs in its password"
            )
        };
        let pool = match url.split_once(':').map(|(scheme, _)| scheme) {
            Some("postgres" | "postgresql") => {
                let options: PgConnectOptions = url.parse().map_err(malformed)?;
                // PgBouncer turns away a client that sets it.
                AnyPool::Postgres(lazy_pool(options.extra_float_digits(None)))
            }
            Some("mysql" | "mariadb") => AnyPool::MySql(lazy_pool(
                url.parse::<MySqlConnectOptions>().map_err(malformed)?,
            )),
            Some("sqlite") => {
                let mut options: SqliteConnectOptions = url.parse().map_err(malformed)?;
                if create && !options.get_filename().exists() {
                    options = options
                        .create_if_missing(true)
                        .journal_mode(SqliteJournalMode::Wal);
                }
                AnyPool::Sqlite(lazy_pool(options))
            }
            _ => bail!(
                "the database URL is of no known kind; start it with postgres://, mysql:// or sqlite://"
            ),
        };
        Ok(Self {
            pool,
            url: url.to_owned(),
        })
    }

    /// As [`Self::connect`], and logs what is wrong with the URL though it works.
    pub async fn ping(&self) -> sqlx::Result<()> {
        for warning in self.ignored_parameters() {
            tracing::warn!("{warning}");
        }
        self.connect().await?;
        if let Some(problem) = self.unchecked_authority().await {
            tracing::warn!("{problem}");
        }
        Ok(())
    }

    /// Connects outside the pool, which would retry until its timeout and then hide the cause. Of a
    /// bundle of authorities, it leaves the pool with the one that has signed for the server.
    pub async fn connect(&self) -> sqlx::Result<()> {
        let mut outcome = with_pool!(self, |pool| connect(&*pool.connect_options()).await);
        for certificate in authority::certificates(&self.url) {
            if !matches!(outcome, Err(sqlx::Error::Tls(_))) {
                break;
            }
            match &self.pool {
                AnyPool::Postgres(pool) => {
                    pool.set_connect_options(options_of(pool).ssl_root_cert_from_pem(certificate))
                }
                AnyPool::MySql(pool) => {
                    pool.set_connect_options(options_of(pool).ssl_ca_from_pem(certificate))
                }
                AnyPool::Sqlite(_) => {}
            }
            outcome = with_pool!(self, |pool| connect(&*pool.connect_options()).await);
        }
        outcome
    }

    pub fn has_several_authorities(&self) -> bool {
        authority::certificates(&self.url).len() > 1
    }

    pub fn ignored_parameters(&self) -> Vec<String> {
        url::ignored_parameters(&self.url)
    }

    /// With `sslmode=require`, psql checks the server against an authority that is named, and sqlx does not.
    pub async fn unchecked_authority(&self) -> Option<String> {
        let AnyPool::Postgres(pool) = &self.pool else {
            return None;
        };
        let certificates = authority::certificates(&self.url);
        if certificates.is_empty()
            || !matches!(pool.connect_options().get_ssl_mode(), PgSslMode::Require)
        {
            return None;
        }
        for certificate in certificates {
            let checking = options_of(pool)
                .ssl_mode(PgSslMode::VerifyCa)
                .ssl_root_cert_from_pem(certificate);
            if !matches!(connect(&checking).await, Err(sqlx::Error::Tls(_))) {
                return None;
            }
        }
        Some("no authority in `sslrootcert` has signed the server's certificate, which `sslmode=require` does not check; name the right file, and write `sslmode=verify-full`".to_owned())
    }
}

fn options_of<DB: sqlx::Database>(pool: &Pool<DB>) -> <DB::Connection as Connection>::Options {
    (*pool.connect_options()).clone()
}

async fn connect(options: &impl ConnectOptions<Connection: Sized>) -> sqlx::Result<()> {
    let connect = async { options.connect().await?.close().await };
    let silence = |_| std::io::Error::from(std::io::ErrorKind::TimedOut);
    tokio::time::timeout(CONNECT_TIMEOUT, connect)
        .await
        .map_err(silence)?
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

pub fn unreachable(error: sqlx::Error) -> anyhow::Error {
    anyhow!("cannot connect to the database: {error}; check DATABASE_URL and the server")
}
