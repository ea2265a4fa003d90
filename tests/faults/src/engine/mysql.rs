//! A run on MySQL.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use outbox_rig::{PATIENCE, wait_until};
use outbox_runtime::chrono::{DateTime, Utc};
use sqlx::mysql::{MySqlDatabaseError, MySqlPoolOptions};
use sqlx::{AssertSqlSafe, Executor, MySql, MySqlConnection, MySqlPool, QueryBuilder, Row as _};
use tokio::process::Command;
use url::Url;
use uuid::Uuid;

use super::{CONNECT_TIMEOUT, Engine, Row, Sql};
use crate::actor::Part;
use crate::services::{client, run};

const DATABASE: &str = "faults";
const NO_SUCH_SESSION: u16 = 1094;

impl Engine for MySql {
    const KEY: &str = "mysql";
    const PRODUCER_TABLES: &str = "
        CREATE TABLE tallies (aggregate varchar(64) PRIMARY KEY, n bigint NOT NULL);
        CREATE TABLE cancelled (aggregate varchar(64));
        CREATE TABLE committed_events (
            id binary(16), aggregate varchar(64), topic varchar(64), n bigint, KEY (aggregate, n))";
    const CONSUMER_TABLES: &str = "
        CREATE TABLE effects (
            serial bigint AUTO_INCREMENT PRIMARY KEY, consumer varchar(64), aggregate varchar(64),
            id binary(16), KEY (id));
        CREATE TABLE fixed_orders (aggregate varchar(64))";
    const LEASE_HOLDER: &str = "SELECT CAST(holder AS char) FROM faults_outbox_relay";
    const BREAK_OUTBOX: &str = "
        CREATE TRIGGER give_up BEFORE INSERT ON faults_outbox
        FOR EACH ROW SET NEW.discarded = CRC32(NEW.id) % 4 = 0";

    const DUE_TIMES: &str =
        "SELECT CAST(schedule_key AS char), due_at FROM faults_outbox_scheduled";
    const SET_POSITIONS_BACK: &str = "TRUNCATE faults_outbox";
    const REPOSITION: Option<&str> = None;

    fn id_literal(id: Uuid) -> String {
        format!("x'{}'", id.simple())
    }

    fn time_literal(time: DateTime<Utc>) -> String {
        time.format("'%F %T%.6f'").to_string()
    }

    async fn query<T: Row>(connection: &mut MySqlConnection, sql: &str) -> sqlx::Result<Vec<T>> {
        let rows = connection.fetch_all(AssertSqlSafe(sql)).await?;
        rows.iter().map(T::from_row).collect()
    }

    async fn note_committed(
        tx: &mut MySqlConnection,
        order: &str,
        ids: &[Uuid],
        topics: &[&str],
    ) -> sqlx::Result<()> {
        let count = ids.len() as u64;
        let tally = sqlx::query(
            "INSERT INTO tallies VALUES (?, LAST_INSERT_ID(?))
             ON DUPLICATE KEY UPDATE n = LAST_INSERT_ID(n + ?)",
        );
        let tally = tally.bind(order).bind(count).bind(count);
        let last = tally.execute(&mut *tx).await?.last_insert_id();
        let events = ids.iter().zip(topics).zip(last - count + 1..);
        let mut note = QueryBuilder::new("INSERT INTO committed_events ");
        note.push_values(events, |mut row, ((id, topic), n)| {
            row.push_bind(id).push_bind(order);
            row.push_bind(topic).push_bind(n);
        });
        note.build().execute(tx).await.map(drop)
    }

    async fn note_effect(
        tx: &mut MySqlConnection,
        consumer: &str,
        order: &str,
        id: Uuid,
    ) -> sqlx::Result<()> {
        let note = sqlx::query("INSERT INTO effects (consumer, aggregate, id) VALUES (?, ?, ?)");
        let note = note.bind(consumer).bind(order).bind(id);
        note.execute(tx).await.map(drop)
    }

    /// Each part is a user, with no right beyond the run's database.
    async fn set_up(url: &str, parts: &[Part]) -> Result<()> {
        let server = MySqlPool::connect(url).await?;
        server.run(&format!("CREATE DATABASE {DATABASE}")).await?;
        let url = Url::parse(url)?;
        let password = url.password().context("the URL has no password")?;
        for part in parts {
            let user = format!("'{part:?}'@'127.0.0.1'");
            let create = format!(
                "CREATE USER {user} IDENTIFIED BY '{password}'; GRANT ALL ON {DATABASE}.* TO {user}"
            );
            server.run(&create).await?;
        }
        server.close().await;
        Ok(())
    }

    fn pool(url: &str) -> Result<MySqlPool> {
        let pool = MySqlPoolOptions::new().after_connect(|connection, _| {
            let writable = connection.execute("SET SESSION transaction_read_only = OFF");
            Box::pin(async { writable.await.map(drop) })
        });
        let url = in_database(url)?;
        Ok(pool
            .acquire_timeout(CONNECT_TIMEOUT)
            .connect_lazy(url.as_str())?)
    }

    fn url_for(url: &str, part: Part) -> Result<String> {
        let mut url = in_database(url)?;
        let named = url.set_username(&format!("{part:?}"));
        ensure!(named.is_ok(), "the URL has no host");
        Ok(url.into())
    }

    async fn end_sessions(server: &MySqlPool, part: Part) -> Result<()> {
        let ids = format!(
            "SELECT CAST(id AS signed) FROM information_schema.processlist WHERE user = '{part:?}'"
        );
        for id in server.column::<i64>(&ids).await? {
            match server.execute(AssertSqlSafe(format!("KILL {id}"))).await {
                Err(error) if number(&error) != Some(NO_SUCH_SESSION) => return Err(error.into()),
                _ => {}
            }
        }
        Ok(())
    }

    async fn start_of_open_writes(server: &MySqlPool) -> Result<DateTime<Utc>> {
        // InnoDB's clock counts seconds, and it learns of a transaction only during a statement.
        let start = format!(
            "SELECT coalesce(min(trx_started), UTC_TIMESTAMP()) - INTERVAL 1 SECOND
             FROM information_schema.innodb_trx
             JOIN information_schema.processlist ON id = trx_mysql_thread_id WHERE user = '{:?}'",
            Part::Writer
        );
        server.value(&start).await
    }

    /// Not by `read_only`, which would free the old sessions too when it is turned off.
    async fn make_read_only(server: &MySqlPool) -> Result<()> {
        server.run("SET GLOBAL transaction_read_only = ON").await
    }

    async fn make_writable(server: &MySqlPool) -> Result<()> {
        server.run("SET GLOBAL transaction_read_only = OFF").await
    }

    async fn await_streaming(primary: &MySqlPool) -> Result<()> {
        let streams =
            "SELECT 1 FROM information_schema.processlist WHERE command = 'Binlog Dump GTID'";
        primary.wait_for_row("the replica streams", streams).await
    }

    async fn make_synchronous(primary: &MySqlPool, replica: &MySqlPool) -> Result<()> {
        let enable = "SET GLOBAL rpl_semi_sync_source_enabled = ON";
        primary.run(enable).await?;
        let synchronous = "SHOW GLOBAL STATUS
                           WHERE variable_name = 'Rpl_semi_sync_source_yes_tx' AND value > 0";
        primary
            .wait_for_row("the replica is synchronous", synchronous)
            .await?;
        let committed: String = primary.value("SELECT @@gtid_executed").await?;
        await_applied(replica, &committed).await
    }

    async fn stop_streaming(replica: &MySqlPool) -> Result<()> {
        replica.run("STOP REPLICA IO_THREAD").await
    }

    async fn promote(replica: &MySqlPool) -> Result<()> {
        Self::stop_streaming(replica).await?;
        let status = replica.fetch_one("SHOW REPLICA STATUS").await?;
        await_applied(replica, status.try_get("Retrieved_Gtid_Set")?).await?;
        let promote = "STOP REPLICA; RESET REPLICA ALL; SET GLOBAL read_only = OFF";
        replica.run(promote).await
    }

    async fn dump(url: &str, file: &Path) -> Result<()> {
        let mut dump = logged_in("mysqldump", url)?;
        dump.args(["--single-transaction", "--set-gtid-purged=OFF", DATABASE])
            .arg("--result-file")
            .arg(file);
        run(&mut dump).await.map(drop).context("mysqldump failed")
    }

    /// Loading a dump is no transaction, so it goes into another database, whose tables are then
    /// swapped in by one statement.
    async fn restore(server: &MySqlPool, url: &str, file: &Path) -> Result<()> {
        for name in ["restored", "replaced"] {
            let renew = format!("DROP DATABASE IF EXISTS {name}; CREATE DATABASE {name}");
            server.run(&renew).await?;
        }
        let mut load = logged_in("mysql", url)?;
        load.args(["--database=restored", "--execute"])
            .arg(format!("source {}", file.display()));
        run(&mut load).await.context("the dump did not load")?;

        let tables = "SELECT CAST(table_name AS char) FROM information_schema.tables
                      WHERE table_schema = 'restored'";
        let swap = |table| {
            format!(
                "{DATABASE}.{table} TO replaced.{table}, restored.{table} TO {DATABASE}.{table}"
            )
        };
        let swaps = Vec::from_iter(server.column::<String>(tables).await?.into_iter().map(swap));
        // By default it would wait a year for a transaction that never ends.
        let rename = format!(
            "SET SESSION lock_wait_timeout = {}; RENAME TABLE {}",
            PATIENCE.as_secs(),
            swaps.join(", ")
        );
        server.run(&rename).await
    }
}

/// Without TLS, the first login after each crash has to send its password under RSA.
fn in_database(url: &str) -> Result<Url> {
    let mut url = Url::parse(url)?;
    url.set_path(DATABASE);
    url.set_query(Some("ssl-mode=disabled"));
    Ok(url)
}

fn number(error: &sqlx::Error) -> Option<u16> {
    let error: &MySqlDatabaseError = error.as_database_error()?.try_downcast_ref()?;
    Some(error.number())
}

async fn await_applied(replica: &MySqlPool, transactions: &str) -> Result<()> {
    let applied = format!("SELECT GTID_SUBSET('{transactions}', @@gtid_executed)");
    wait_until("the replica has caught up", PATIENCE, async || {
        replica.value(&applied).await
    })
    .await
}

fn logged_in(program: &str, url: &str) -> Result<Command> {
    let url = Url::parse(url)?;
    let mut command = client("MYSQL_BIN", program)?;
    command
        .args(["--no-defaults", "--user", url.username()])
        .args(["--host", url.host_str().context("the URL has no host")?])
        .arg(format!(
            "--port={}",
            url.port().context("the URL has no port")?
        ))
        .env("MYSQL_PWD", url.password().unwrap_or_default());
    Ok(command)
}
