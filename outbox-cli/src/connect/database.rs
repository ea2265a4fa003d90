//! A pool for a database of any kind.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::{anyhow, bail};
use outbox_runtime::sqlx::mysql::{MySqlConnectOptions, MySqlSslMode};
use outbox_runtime::sqlx::pool::PoolOptions;
use outbox_runtime::sqlx::postgres::{PgConnectOptions, PgSslMode};
use outbox_runtime::sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};
use outbox_runtime::sqlx::{self, ConnectOptions, Connection, MySqlPool, PgPool, Pool, SqlitePool};

#[cfg(all(unix, feature = "tls"))]
use super::tls::{Protocol, Server, Tunnel};
use super::url;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const PING_AFTER: Duration = Duration::from_secs(2);
const SPARE_FOR: Duration = Duration::from_secs(2);

pub struct Db {
    pub pool: AnyPool,
    url: String,
    #[cfg(all(unix, feature = "tls"))]
    tunnel: Option<Tunnel>,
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
        Self::with_connections(url, create, 7)
    }

    pub fn with_connections(url: &str, create: bool, connections: u32) -> anyhow::Result<Self> {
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
                AnyPool::Postgres(lazy_pool(connections, options.extra_float_digits(None)))
            }
            Some("mysql" | "mariadb") => AnyPool::MySql(lazy_pool(
                connections,
                url.parse::<MySqlConnectOptions>().map_err(malformed)?,
            )),
            Some("sqlite") => {
                let mut options: SqliteConnectOptions = url.parse().map_err(malformed)?;
                if create && !options.get_filename().exists() {
                    options = options
                        .create_if_missing(true)
                        .journal_mode(SqliteJournalMode::Wal);
                }
                AnyPool::Sqlite(lazy_pool(connections, options))
            }
            _ => bail!(
                "the database URL is of no known kind; start it with postgres://, mysql:// or sqlite://"
            ),
        };
        let is_off = match &pool {
            AnyPool::Postgres(pool) => {
                matches!(options_of(pool).get_ssl_mode(), PgSslMode::Disable)
                    || options_of(pool).get_socket().is_some()
                    || options_of(pool).get_host().starts_with('/')
            }
            AnyPool::MySql(pool) => {
                matches!(options_of(pool).get_ssl_mode(), MySqlSslMode::Disabled)
                    || options_of(pool).get_socket().is_some()
            }
            AnyPool::Sqlite(_) => true,
        };
        let files = url::tls_files(url, is_off)?;
        #[cfg(not(all(unix, feature = "tls")))]
        anyhow::ensure!(
            files.is_none(),
            "this build cannot enforce the authority that is named; build it on Unix with the feature `tls`"
        );
        Ok(Self {
            #[cfg(all(unix, feature = "tls"))]
            tunnel: files.map(|files| tunnel(&pool, url, &files)).transpose()?,
            pool,
            url: url.to_owned(),
        })
    }

    /// As [`Self::connect`], and logs what is wrong with the URL though it works.
    pub async fn ping(&self) -> sqlx::Result<()> {
        for warning in self.ignored_parameters() {
            tracing::warn!("{warning}");
        }
        self.connect().await
    }

    /// Connects outside the pool, which would retry until its timeout and then hide the cause.
    pub async fn connect(&self) -> sqlx::Result<()> {
        let outcome = with_pool!(self, |pool| connect(&*pool.connect_options()).await);
        #[cfg(all(unix, feature = "tls"))]
        let outcome = outcome.map_err(|error| {
            self.tunnel
                .as_ref()
                .and_then(Tunnel::take_failure)
                .unwrap_or(error)
        });
        outcome
    }

    /// For a database that is waited for, whose pool would only say that it has timed out.
    pub async fn warn_if_unreachable(&self, name: &str) {
        if let Err(error) = self.ping().await {
            tracing::warn!("{name}: {}", unreachable(error));
        }
    }

    /// Closes what a busy moment has opened. sqlx uses its connections in turn, so none is ever idle for long.
    pub async fn close_spare_connections(&self, keep: u32) -> Infallible {
        loop {
            tokio::time::sleep(SPARE_FOR).await;
            with_pool!(self, |pool| while pool.size() > keep
                && let Some(spare) = pool.try_acquire()
            {
                let _ = tokio::time::timeout(CONNECT_TIMEOUT, spare.detach().close()).await;
            })
        }
    }

    pub fn ignored_parameters(&self) -> Vec<String> {
        url::ignored_parameters(&self.url)
    }
}

/// Has the pool connect through it.
#[cfg(all(unix, feature = "tls"))]
fn tunnel(pool: &AnyPool, url: &str, files: &url::TlsFiles) -> anyhow::Result<Tunnel> {
    let server = |protocol, host: &str, port, checks_name| Server {
        protocol,
        host: host.to_owned(),
        port,
        name: url::parameter(url, &["tls-sni-servername"]).unwrap_or_else(|| host.to_owned()),
        checks_name,
    };
    match pool {
        AnyPool::Postgres(pool) => {
            let options = options_of(pool);
            let checks_name = matches!(options.get_ssl_mode(), PgSslMode::VerifyFull);
            let tunnel = Tunnel::open(
                server(
                    Protocol::Postgres,
                    options.get_host(),
                    options.get_port(),
                    checks_name,
                ),
                files,
            )?;
            pool.set_connect_options(options.socket(&tunnel.folder).ssl_mode(PgSslMode::Disable));
            Ok(tunnel)
        }
        AnyPool::MySql(pool) => {
            let (options, parsed) = (options_of(pool), ::url::Url::parse(url)?);
            let password =
                percent_encoding::percent_decode_str(parsed.password().unwrap_or_default())
                    .collect();
            let checks_name = matches!(options.get_ssl_mode(), MySqlSslMode::VerifyIdentity);
            let tunnel = Tunnel::open(
                server(
                    Protocol::MySql { password },
                    options.get_host(),
                    options.get_port(),
                    checks_name,
                ),
                files,
            )?;
            pool.set_connect_options(
                options
                    .socket(&tunnel.socket)
                    .ssl_mode(MySqlSslMode::Disabled),
            );
            Ok(tunnel)
        }
        AnyPool::Sqlite(_) => bail!("SQLite has no TLS; leave the authority out"),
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

fn lazy_pool<DB: sqlx::Database>(
    connections: u32,
    options: <DB::Connection as Connection>::Options,
) -> Pool<DB> {
    let pool = PoolOptions::new()
        .max_connections(connections)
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
