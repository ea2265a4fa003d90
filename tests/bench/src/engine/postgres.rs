//! The benchmark on PostgreSQL.

use anyhow::Result;
use sqlx::{AssertSqlSafe, PgConnection, PgPool, Postgres};
use uuid::Uuid;

use super::Engine;
use crate::backlog::Backlog;
use crate::event::Placed;
use crate::figures::Figures;
use crate::lab::{self, Lab, RUN};
use crate::targets::{self, Target};
use crate::trial::Trial;

impl Engine for Postgres {
    const FIRST_DATABASE: &str = "postgres";
    const TARGETS: &[Target] = targets::ON_POSTGRES;
    const PLAIN_OUTBOX: &str = "
        CREATE TABLE plain_outbox (
            id uuid PRIMARY KEY, aggregate_type text NOT NULL, aggregate_id text NOT NULL,
            event_type text NOT NULL, payload text NOT NULL,
            created_at timestamptz NOT NULL DEFAULT clock_timestamp(), published_at timestamptz);
        CREATE INDEX ON plain_outbox (created_at) WHERE published_at IS NULL";
    const LINES: &str =
        "CREATE TABLE order_lines (id bigint PRIMARY KEY, order_id text, cents bigint)";

    async fn run(trial: Trial, lab: &mut Lab) -> Result<Figures> {
        trial.run_on_postgres(lab).await
    }

    async fn execute(pool: &PgPool, statements: &str) -> Result<()> {
        sqlx::raw_sql(AssertSqlSafe(statements))
            .execute(pool)
            .await?;
        Ok(())
    }

    async fn count(pool: &PgPool, query: &str) -> Result<u64> {
        let count = sqlx::query_scalar::<_, i64>(AssertSqlSafe(query));
        Ok(count.fetch_one(pool).await?.try_into()?)
    }

    async fn set_up(admin: &PgPool) -> Result<()> {
        Self::execute(admin, "CREATE EXTENSION IF NOT EXISTS pg_stat_statements").await
    }

    async fn version(admin: &PgPool) -> Result<String> {
        let version = "SELECT 'PostgreSQL ' || current_setting('server_version')";
        Ok(sqlx::query_scalar(version).fetch_one(admin).await?)
    }

    async fn create_database(admin: &PgPool, name: &str) -> Result<()> {
        copy_database(admin, "template0", name).await
    }

    /// Each backlog is written once, and copied for each run.
    async fn begin_run_with(lab: &mut Lab, backlog: Backlog) -> Result<PgPool> {
        let Backlog {
            events,
            aggregates,
            blocked,
        } = backlog;
        let template = format!("bench_{events}_{aggregates}_{blocked}");
        if !lab.prepared.contains(&backlog) {
            Self::create_database(&lab.admin, &template).await?;
            backlog.write::<Self>(&template).await?;
            lab.prepared.insert(backlog);
        }
        lab.topic.clear().await?;
        copy_database(&lab.admin, &template, RUN).await?;
        lab::connect(RUN).await
    }

    async fn settle(pool: &PgPool, _: &str) -> Result<()> {
        Self::execute(pool, "VACUUM ANALYZE").await?;
        Self::execute(pool, "CHECKPOINT").await
    }

    async fn insert_line(tx: &mut PgConnection, id: u64, order: &str) -> Result<()> {
        sqlx::query("INSERT INTO order_lines VALUES ($1, $2, 1999)")
            .bind(id.cast_signed())
            .bind(order)
            .execute(tx)
            .await?;
        Ok(())
    }

    async fn insert_plain(tx: &mut PgConnection, event: &Placed) -> Result<()> {
        sqlx::query("INSERT INTO plain_outbox VALUES ($1, 'order', $2, 'Placed', $3)")
            .bind(Uuid::now_v7())
            .bind(&event.order)
            .bind(event.json())
            .execute(tx)
            .await?;
        Ok(())
    }

    async fn insert_all_plain(pool: &PgPool, events: &[Placed]) -> Result<()> {
        sqlx::query(
            "INSERT INTO plain_outbox
             SELECT id, 'order', key, 'Placed', payload FROM unnest($1, $2, $3) AS u (id, key, payload)",
        )
        .bind(Vec::from_iter(events.iter().map(|_| Uuid::now_v7())))
        .bind(Vec::from_iter(events.iter().map(|event| &*event.order)))
        .bind(Vec::from_iter(events.iter().map(Placed::json)))
        .execute(pool)
        .await?;
        Ok(())
    }
}

/// Copying files also takes a checkpoint, so none falls in the run.
async fn copy_database(admin: &PgPool, template: &str, name: &str) -> Result<()> {
    let drop = format!("DROP DATABASE IF EXISTS {name} WITH (FORCE)");
    Postgres::execute(admin, &drop).await?;
    let create = format!("CREATE DATABASE {name} TEMPLATE {template} STRATEGY FILE_COPY");
    Postgres::execute(admin, &create).await
}
