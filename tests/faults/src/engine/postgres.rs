//! A run on PostgreSQL.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use outbox_runtime::chrono::{DateTime, Utc};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{AssertSqlSafe, Executor, PgConnection, PgPool, Postgres};
use uuid::Uuid;

use super::{CONNECT_TIMEOUT, Engine, Row, Sql};
use crate::actor::Part;
use crate::services::{client, run};

impl Engine for Postgres {
    const KEY: &str = "postgres";
    const PRODUCER_TABLES: &str = "
        CREATE TABLE tallies (aggregate text PRIMARY KEY, n bigint NOT NULL);
        CREATE TABLE cancelled (aggregate varchar(64));
        CREATE TABLE committed_events (id uuid, aggregate text, topic text, n bigint);
        CREATE INDEX ON committed_events (aggregate, n)";
    const CONSUMER_TABLES: &str = "
        CREATE TABLE effects (serial bigserial PRIMARY KEY, consumer text, aggregate text, id uuid);
        CREATE INDEX ON effects (id);
        CREATE TABLE fixed_orders (aggregate text)";
    const LEASE_HOLDER: &str = "SELECT holder FROM faults_outbox_relay";
    const BREAK_OUTBOX: &str = "
        CREATE FUNCTION give_up() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN NEW.discarded := true; RETURN NEW; END';
        CREATE TRIGGER give_up BEFORE INSERT ON faults_outbox
        FOR EACH ROW WHEN (NEW.position % 4 = 0) EXECUTE FUNCTION give_up()";

    const DUE_TIMES: &str = "SELECT schedule_key, due_at FROM faults_outbox_scheduled";
    const SET_POSITIONS_BACK: &str = "SELECT setval('faults_outbox_position', greatest(last_value - 300, 1)) FROM faults_outbox_position";
    const REPOSITION: Option<&str> = Some("SELECT faults_outbox_reposition()");

    fn id_literal(id: Uuid) -> String {
        format!("'{id}'")
    }

    fn time_literal(time: DateTime<Utc>) -> String {
        format!("'{}'", time.to_rfc3339())
    }

    async fn query<T: Row>(connection: &mut PgConnection, sql: &str) -> sqlx::Result<Vec<T>> {
        let rows = connection.fetch_all(AssertSqlSafe(sql)).await?;
        rows.iter().map(T::from_row).collect()
    }

    async fn note_committed(
        tx: &mut PgConnection,
        order: &str,
        ids: &[Uuid],
        topics: &[&str],
    ) -> sqlx::Result<()> {
        let note = sqlx::query(
            "WITH tally AS (
                 INSERT INTO tallies VALUES ($1, cardinality($2))
                 ON CONFLICT (aggregate) DO UPDATE SET n = tallies.n + excluded.n RETURNING n)
             INSERT INTO committed_events
             SELECT id, $1, topic, n - cardinality($2) + place
             FROM tally, unnest($2, $3) WITH ORDINALITY AS u (id, topic, place)",
        );
        let note = note.bind(order).bind(ids).bind(topics);
        note.execute(tx).await.map(drop)
    }

    async fn note_effect(
        tx: &mut PgConnection,
        consumer: &str,
        order: &str,
        id: Uuid,
    ) -> sqlx::Result<()> {
        let note = sqlx::query("INSERT INTO effects (consumer, aggregate, id) VALUES ($1, $2, $3)");
        let note = note.bind(consumer).bind(order).bind(id);
        note.execute(tx).await.map(drop)
    }

    async fn set_up(_: &str, _: &[Part]) -> Result<()> {
        Ok(())
    }

    fn pool(url: &str) -> Result<PgPool> {
        let options: PgConnectOptions = url.parse()?;
        let options = options.options([("default_transaction_read_only", "off")]);
        let pool = PgPoolOptions::new().acquire_timeout(CONNECT_TIMEOUT);
        Ok(pool.connect_lazy_with(options))
    }

    fn url_for(url: &str, part: Part) -> Result<String> {
        Ok(format!("{url}?application_name={part:?}"))
    }

    async fn end_sessions(server: &PgPool, part: Part) -> Result<()> {
        let end = format!(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = '{part:?}'"
        );
        server.run(&end).await
    }

    async fn start_of_open_writes(server: &PgPool) -> Result<DateTime<Utc>> {
        let start = format!(
            "SELECT least(now(), min(xact_start)) FROM pg_stat_activity WHERE application_name = '{:?}'",
            Part::Writer
        );
        server.value(&start).await
    }

    async fn make_read_only(server: &PgPool) -> Result<()> {
        let alter = "ALTER DATABASE postgres SET default_transaction_read_only = on";
        server.run(alter).await
    }

    async fn make_writable(server: &PgPool) -> Result<()> {
        let alter = "ALTER DATABASE postgres RESET default_transaction_read_only";
        server.run(alter).await
    }

    async fn await_streaming(primary: &PgPool) -> Result<()> {
        let streams = "SELECT FROM pg_stat_replication WHERE state = 'streaming'";
        primary.wait_for_row("the replica streams", streams).await
    }

    async fn make_synchronous(primary: &PgPool, _: &PgPool) -> Result<()> {
        set(primary, "synchronous_standby_names", "*").await?;
        let synchronous = "SELECT FROM pg_stat_replication WHERE sync_state = 'sync'";
        primary
            .wait_for_row("the replica is synchronous", synchronous)
            .await?;
        let end: String = primary.value("SELECT pg_current_wal_lsn()::text").await?;
        let level = format!("SELECT FROM pg_stat_replication WHERE flush_lsn >= '{end}'");
        primary
            .wait_for_row("the replica has caught up", &level)
            .await
    }

    async fn stop_streaming(replica: &PgPool) -> Result<()> {
        set(replica, "primary_conninfo", "").await?;
        let stopped = "SELECT WHERE NOT EXISTS (SELECT FROM pg_stat_wal_receiver)";
        replica
            .wait_for_row("the replica has stopped streaming", stopped)
            .await
    }

    async fn promote(replica: &PgPool) -> Result<()> {
        ensure!(
            replica.value::<bool>("SELECT pg_promote()").await?,
            "the replica was not promoted within a minute"
        );
        Ok(())
    }

    async fn dump(url: &str, file: &Path) -> Result<()> {
        let mut dump = client("POSTGRES_BIN", "pg_dump")?;
        dump.args(["--format=custom", "--compress=0", "--no-sync"])
            .args(["--dbname", url, "--file"])
            .arg(file);
        run(&mut dump).await.map(drop).context("pg_dump failed")
    }

    async fn restore(_: &PgPool, url: &str, file: &Path) -> Result<()> {
        let mut restore = client("POSTGRES_BIN", "pg_restore")?;
        restore
            .args(["--clean", "--single-transaction", "--dbname", url])
            .arg(file)
            // It takes locks in another order than the inbox. The first to notice gives way.
            .env("PGOPTIONS", "-c deadlock_timeout=10s");
        run(&mut restore)
            .await
            .map(drop)
            .context("pg_restore failed")
    }
}

async fn set(server: &PgPool, setting: &str, value: &str) -> Result<()> {
    let alter = format!("ALTER SYSTEM SET {setting} = '{value}'");
    server.run(&alter).await?;
    server.run("SELECT pg_reload_conf()").await
}
