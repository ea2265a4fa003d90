//! A PostgreSQL database of a run, which may move from one server to another.

use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result};
use backon::{ConstantBuilder, Retryable};
use outbox_rig::{PATIENCE, Proxy, wait_until};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{AssertSqlSafe, PgPool};
use tempfile::NamedTempFile;

use crate::actor::Part;
use crate::services::{self, postgres_client, run};

pub struct Database {
    /// The harness's own way in: it passes no proxy, and is never read-only.
    pub pool: PgPool,
    /// Held during a crash and during a cut, which may overlap each other but not themselves.
    pub crashing: tokio::sync::Mutex<()>,
    pub cutting: tokio::sync::Mutex<()>,
    /// One for each part that uses the database, so that a fault can single out its connections.
    proxies: Vec<(Part, Proxy)>,
    primary: Mutex<Server>,
    /// The primary is one of these, and a replica takes the other's name.
    nodes: [&'static str; 2],
}

#[derive(Clone)]
struct Server {
    node: &'static str,
    url: String,
}

pub struct Replica {
    pub pool: PgPool,
    server: Server,
}

impl Database {
    /// `url` is that of the first node.
    pub async fn connect(url: String, nodes: [&'static str; 2], parts: &[Part]) -> Result<Self> {
        let mut proxies = Vec::new();
        for &part in parts {
            proxies.push((part, Proxy::postgres(&url).await));
        }
        Ok(Self {
            pool: pool(&url)?,
            crashing: Default::default(),
            cutting: Default::default(),
            proxies,
            primary: Mutex::new(Server {
                node: nodes[0],
                url,
            }),
            nodes,
        })
    }

    pub fn proxies(&self) -> Vec<&Proxy> {
        self.proxies.iter().map(|(_, proxy)| proxy).collect()
    }

    pub fn proxy(&self, part: Part) -> &Proxy {
        let found = self.proxies.iter().find(|(user, _)| *user == part);
        &found.expect("the part uses this database").1
    }

    /// Its sessions have the part's name as their `application_name`.
    pub fn url_for(&self, part: Part) -> String {
        format!("{}?application_name={part:?}", self.proxy(part).address)
    }

    pub fn node(&self) -> &'static str {
        self.primary().node
    }

    fn primary(&self) -> Server {
        self.primary.lock().unwrap().clone()
    }

    pub async fn end_sessions(&self, part: Part) -> Result<()> {
        let end =
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = $1";
        let end = sqlx::query(end).bind(format!("{part:?}"));
        end.execute(&self.pool).await?;
        Ok(())
    }

    /// Ends every session, and makes the new ones read-only for as long as they last. That is what
    /// clients meet when a name points at a standby for a while.
    pub async fn make_read_only(&self) -> Result<()> {
        let alter = "ALTER DATABASE postgres SET default_transaction_read_only = on";
        sqlx::raw_sql(alter).execute(&self.pool).await?;
        for (part, _) in &self.proxies {
            self.end_sessions(*part).await?;
        }
        Ok(())
    }

    /// Only for sessions that begin from now on.
    pub async fn make_writable(&self) -> Result<()> {
        let alter = "ALTER DATABASE postgres RESET default_transaction_read_only";
        sqlx::raw_sql(alter).execute(&self.pool).await?;
        Ok(())
    }

    /// Returns once the replica streams.
    pub async fn start_replica(&self) -> Result<Replica> {
        let primary = self.node();
        let node = self.nodes[usize::from(primary == self.nodes[0])];
        let url = services::replicate(primary, node).await?;
        let streams = "SELECT FROM pg_stat_replication WHERE state = 'streaming'";
        wait_for_row(&self.pool, "the replica streams", streams).await?;
        Ok(Replica {
            pool: pool(&url)?,
            server: Server { node, url },
        })
    }

    /// Has commits wait for the replica, and returns once it has all those that did not.
    pub async fn make_synchronous(&self) -> Result<()> {
        set(&self.pool, "synchronous_standby_names", "*").await?;
        let synchronous = "SELECT FROM pg_stat_replication WHERE sync_state = 'sync'";
        wait_for_row(&self.pool, "the replica is synchronous", synchronous).await?;
        let end: String = sqlx::query_scalar("SELECT pg_current_wal_lsn()::text")
            .fetch_one(&self.pool)
            .await?;
        let level = format!("SELECT FROM pg_stat_replication WHERE flush_lsn >= '{end}'");
        wait_for_row(&self.pool, "the replica has caught up", &level).await
    }

    /// Crashes the primary for good, promotes the replica, and sends every client there.
    pub async fn fail_over(&self, replica: Replica) -> Result<()> {
        services::crash(self.node()).await?;
        let promote = sqlx::query("SELECT WHERE pg_promote()");
        let promoted = promote.fetch_optional(&replica.pool).await?;
        promoted.context("the replica was not promoted within a minute")?;
        self.pool.set_connect_options(options(&replica.server.url)?);
        for proxy in self.proxies() {
            proxy.redirect(&replica.server.url);
        }
        *self.primary.lock().unwrap() = replica.server;
        Ok(())
    }

    pub async fn dump(&self) -> Result<NamedTempFile> {
        let file = NamedTempFile::new()?;
        let mut dump = postgres_client("pg_dump")?;
        dump.args(["--format=custom", "--compress=0", "--no-sync"])
            .args(["--dbname", &self.primary().url, "--file"])
            .arg(file.path());
        run(&mut dump).await.context("pg_dump failed")?;
        Ok(file)
    }

    /// Replaces every table in one transaction, and ends no session.
    pub async fn restore(&self, dump: &NamedTempFile) -> Result<()> {
        let attempt = || async {
            let mut restore = postgres_client("pg_restore")?;
            restore
                .args(["--clean", "--single-transaction"])
                .args(["--dbname", &self.primary().url])
                .arg(dump.path())
                // It takes locks in another order than the inbox. The first to notice gives way.
                .env("PGOPTIONS", "-c deadlock_timeout=10s");
            run(&mut restore).await
        };
        let attempts = attempt.retry(ConstantBuilder::new().with_max_times(10));
        let outcome = attempts.when(|error| error.to_string().contains("deadlock"));
        outcome.await.map(drop).context("pg_restore failed")
    }
}

impl Replica {
    /// From now on it lags by all that the primary commits.
    pub async fn stop_streaming(&self) -> Result<()> {
        set(&self.pool, "primary_conninfo", "").await?;
        let stopped = "SELECT WHERE NOT EXISTS (SELECT FROM pg_stat_wal_receiver)";
        wait_for_row(&self.pool, "the replica has stopped streaming", stopped).await
    }
}

fn options(url: &str) -> Result<PgConnectOptions> {
    let options: PgConnectOptions = url.parse()?;
    Ok(options.options([("default_transaction_read_only", "off")]))
}

fn pool(url: &str) -> Result<PgPool> {
    let pool = PgPoolOptions::new().acquire_timeout(Duration::from_secs(10));
    Ok(pool.connect_lazy_with(options(url)?))
}

async fn set(server: &PgPool, setting: &str, value: &str) -> Result<()> {
    let alter = AssertSqlSafe(format!("ALTER SYSTEM SET {setting} = '{value}'"));
    sqlx::raw_sql(alter).execute(server).await?;
    sqlx::raw_sql("SELECT pg_reload_conf()")
        .execute(server)
        .await?;
    Ok(())
}

async fn wait_for_row(server: &PgPool, what: &str, query: &str) -> Result<()> {
    wait_until(what, PATIENCE, async || {
        let rows = sqlx::query(AssertSqlSafe(query)).fetch_all(server).await?;
        Ok(!rows.is_empty())
    })
    .await
}
