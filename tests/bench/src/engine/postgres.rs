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
    const ARGUMENT: &str = "postgres";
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

    const EFFECTS: &str = "CREATE TABLE effects (
        serial bigserial PRIMARY KEY, order_id text, n bigint, written_at timestamptz DEFAULT clock_timestamp())";
    const HANDLED: &str = "CREATE TABLE handled (id uuid PRIMARY KEY)";
    const EVER_HELD: &str = "SELECT coalesce(pg_sequence_last_value(pg_get_serial_sequence('bench_inbox', 'id')::regclass), 0)";
    const MICROSECONDS_OF_EFFECTS: &str =
        "SELECT (extract(epoch FROM max(written_at) - min(written_at)) * 1e6)::bigint FROM effects";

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

    async fn write_effects(tx: &mut PgConnection, effects: &[(&str, u64)]) -> sqlx::Result<()> {
        let insert = match effects {
            [(order, n)] => sqlx::query("INSERT INTO effects (order_id, n) VALUES ($1, $2)")
                .bind(order)
                .bind(n.cast_signed()),
            _ => sqlx::query("INSERT INTO effects (order_id, n) SELECT * FROM unnest($1, $2)")
                .bind(Vec::from_iter(effects.iter().map(|(order, _)| *order)))
                .bind(Vec::from_iter(effects.iter().map(|(_, n)| n.cast_signed()))),
        };
        insert.execute(tx).await.map(drop)
    }

    async fn insert_new_ids(tx: &mut PgConnection, ids: &[Uuid]) -> sqlx::Result<u64> {
        let insert = match ids {
            [id] => sqlx::query("INSERT INTO handled VALUES ($1) ON CONFLICT DO NOTHING").bind(id),
            _ => sqlx::query("INSERT INTO handled SELECT unnest($1) ON CONFLICT DO NOTHING")
                .bind(ids),
        };
        Ok(insert.execute(tx).await?.rows_affected())
    }

    async fn read_effects(pool: &PgPool) -> Result<Vec<(String, i64)>> {
        Ok(
            sqlx::query_as("SELECT order_id, n FROM effects ORDER BY serial")
                .fetch_all(pool)
                .await?,
        )
    }

    async fn sell(tx: &mut PgConnection, sku: i32) -> sqlx::Result<()> {
        sqlx::query("UPDATE stock SET sold = sold + 1 WHERE sku = $1")
            .bind(sku)
            .execute(tx)
            .await
            .map(drop)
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
