//! The benchmark on MySQL.

use anyhow::Result;
use outbox_rig::{PATIENCE, wait_until};
use sqlx::{AssertSqlSafe, MySql, MySqlConnection, MySqlPool, QueryBuilder};
use uuid::Uuid;

use super::Engine;
use crate::backlog::Backlog;
use crate::event::Placed;
use crate::figures::Figures;
use crate::lab::{Lab, RUN};
use crate::targets::{self, Target};
use crate::trial::Trial;

impl Engine for MySql {
    const ARGUMENT: &str = "mysql";
    const FIRST_DATABASE: &str = "mysql";
    const TARGETS: &[Target] = targets::ON_MYSQL;
    const PLAIN_OUTBOX: &str = "
        CREATE TABLE plain_outbox (
            id char(36) PRIMARY KEY, aggregate_type varchar(255) NOT NULL,
            aggregate_id varchar(255) NOT NULL, event_type varchar(255) NOT NULL, payload text NOT NULL,
            created_at datetime(6) NOT NULL DEFAULT now(6), published_at datetime(6),
            KEY (published_at, created_at)) CHARACTER SET utf8mb4";
    const LINES: &str =
        "CREATE TABLE order_lines (id bigint PRIMARY KEY, order_id varchar(255), cents bigint)";

    const EFFECTS: &str = "CREATE TABLE effects (
        serial bigint AUTO_INCREMENT PRIMARY KEY, order_id varchar(255), n bigint, written_at datetime(6) DEFAULT now(6))";
    const HANDLED: &str = "CREATE TABLE handled (id binary(16) PRIMARY KEY)";
    const EVER_HELD: &str =
        "SELECT CAST(coalesce(auto_increment, 1) - 1 AS SIGNED) FROM information_schema.tables
        WHERE table_schema = database() AND table_name = 'bench_inbox'";
    const MICROSECONDS_OF_EFFECTS: &str =
        "SELECT timestampdiff(MICROSECOND, min(written_at), max(written_at)) FROM effects";

    async fn run(trial: Trial, lab: &mut Lab<Self>) -> Result<Figures> {
        trial.run_anywhere(lab).await
    }

    async fn execute(pool: &MySqlPool, statements: &str) -> Result<()> {
        sqlx::raw_sql(AssertSqlSafe(statements))
            .execute(pool)
            .await?;
        Ok(())
    }

    async fn count(pool: &MySqlPool, query: &str) -> Result<u64> {
        let count = sqlx::query_scalar::<_, i64>(AssertSqlSafe(query));
        Ok(count.fetch_one(pool).await?.try_into()?)
    }

    async fn set_up(admin: &MySqlPool) -> Result<()> {
        // Every run writes its backlog to the binary log, and none reads that of an earlier run.
        Self::execute(admin, "SET GLOBAL binlog_expire_logs_seconds = 600").await
    }

    async fn version(admin: &MySqlPool) -> Result<String> {
        let version = "SELECT concat('MySQL ', version())";
        Ok(sqlx::query_scalar(version).fetch_one(admin).await?)
    }

    async fn create_database(admin: &MySqlPool, name: &str) -> Result<()> {
        let create = format!("DROP DATABASE IF EXISTS {name}; CREATE DATABASE {name}");
        Self::execute(admin, &create).await
    }

    /// There are no templates to copy, so each run writes its own.
    async fn begin_run_with(lab: &mut Lab<Self>, backlog: Backlog) -> Result<MySqlPool> {
        let pool = lab.begin_run().await?;
        backlog.write::<Self>(RUN).await?;
        Ok(pool)
    }

    async fn settle(pool: &MySqlPool, table: &str) -> Result<()> {
        let purged = "SELECT count FROM information_schema.innodb_metrics
                      WHERE name = 'trx_rseg_history_len'";
        wait_until("old row versions are purged", PATIENCE, async || {
            Ok(Self::count(pool, purged).await? < 1_000)
        })
        .await?;
        // An export writes out the table's dirty pages.
        let settle =
            format!("ANALYZE TABLE {table}; FLUSH TABLES {table} FOR EXPORT; UNLOCK TABLES");
        Self::execute(pool, &settle).await
    }

    async fn write_effects(tx: &mut MySqlConnection, effects: &[(&str, u64)]) -> sqlx::Result<()> {
        let mut insert = QueryBuilder::new("INSERT INTO effects (order_id, n) ");
        insert.push_values(effects, |mut row, (order, n)| {
            row.push_bind(order).push_bind(n);
        });
        insert.build().execute(tx).await.map(drop)
    }

    async fn insert_new_ids(tx: &mut MySqlConnection, ids: &[Uuid]) -> sqlx::Result<u64> {
        let mut insert = QueryBuilder::new("INSERT IGNORE INTO handled ");
        insert.push_values(ids, |mut row, id| {
            row.push_bind(id);
        });
        Ok(insert.build().execute(tx).await?.rows_affected())
    }

    async fn read_effects(pool: &MySqlPool) -> Result<Vec<(String, i64)>> {
        Ok(
            sqlx::query_as("SELECT order_id, n FROM effects ORDER BY serial")
                .fetch_all(pool)
                .await?,
        )
    }

    async fn sell(tx: &mut MySqlConnection, sku: i32) -> sqlx::Result<()> {
        sqlx::query("UPDATE stock SET sold = sold + 1 WHERE sku = ?")
            .bind(sku)
            .execute(tx)
            .await
            .map(drop)
    }

    async fn insert_line(tx: &mut MySqlConnection, id: u64, order: &str) -> Result<()> {
        sqlx::query("INSERT INTO order_lines VALUES (?, ?, 1999)")
            .bind(id)
            .bind(order)
            .execute(tx)
            .await?;
        Ok(())
    }

    async fn insert_plain(tx: &mut MySqlConnection, event: &Placed) -> Result<()> {
        insert(tx, std::slice::from_ref(event)).await
    }

    async fn insert_all_plain(pool: &MySqlPool, events: &[Placed]) -> Result<()> {
        insert(&mut *pool.acquire().await?, events).await
    }
}

async fn insert(connection: &mut MySqlConnection, events: &[Placed]) -> Result<()> {
    let mut insert = QueryBuilder::new(
        "INSERT INTO plain_outbox (id, aggregate_type, aggregate_id, event_type, payload) ",
    );
    insert.push_values(events, |mut row, event| {
        row.push_bind(Uuid::now_v7().hyphenated());
        row.push("'order'").push_bind(&event.order);
        row.push("'Placed'").push_bind(event.json());
    });
    insert.build().execute(connection).await?;
    Ok(())
}
