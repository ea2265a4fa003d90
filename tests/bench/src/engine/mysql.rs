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
