//! What `doctor` looks at in PostgreSQL.

use std::time::Duration;

use sqlx::PgPool;

use crate::model::outbox_views::Check;
use crate::names::TableNames;

pub async fn run(
    pool: &PgPool,
    tables: &TableNames,
    long_transaction: Duration,
) -> sqlx::Result<Vec<Check>> {
    let (indexed, cache): (bool, Option<i64>) = sqlx::query_as(
        "SELECT EXISTS (SELECT FROM pg_index WHERE indexrelid = to_regclass($1) AND indisvalid),
                (SELECT seqcache FROM pg_sequence WHERE seqrelid = to_regclass($2))",
    )
    .bind(tables.qualified("_pending"))
    .bind(tables.qualified("_position"))
    .fetch_one(pool)
    .await?;
    let index = tables.render(
        "it is missing or invalid, so each poll reads the whole table; run: DROP INDEX IF EXISTS {table_pending}; \
         CREATE INDEX CONCURRENTLY {name_pending} ON {table} (position) WHERE published_at IS NULL AND NOT held"
    );
    let sequence = tables.render(
        "positions are cached, so events can be reordered; run: ALTER SEQUENCE {table_position} CACHE 1",
    );
    Ok(vec![
        Check::new("pending index", (!indexed).then_some(index)),
        Check::new("position sequence", (cache != Some(1)).then_some(sequence)),
        open_transactions(pool, long_transaction).await?,
    ])
}

/// A role sees the times of other roles' sessions only as a member of `pg_read_all_stats`.
pub async fn open_transactions(pool: &PgPool, long: Duration) -> sqlx::Result<Check> {
    let oldest: Option<(i64, String)> = sqlx::query_as(
        "SELECT CAST(extract(epoch FROM now() - began) AS bigint), remedy FROM (
             SELECT xact_start AS began, format('SELECT pg_terminate_backend(%s)', pid) AS remedy
             FROM pg_stat_activity
             WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()
             UNION ALL SELECT prepared, format('COMMIT PREPARED or ROLLBACK PREPARED %L', gid)
             FROM pg_prepared_xacts WHERE database = current_database()
         ) open WHERE extract(epoch FROM now() - began) > $1 ORDER BY began LIMIT 1",
    )
    .bind(long.as_secs_f64())
    .fetch_optional(pool)
    .await?;
    let problem = oldest.map(|(seconds, remedy)| {
        format!("one has been open for {seconds} s, and keeps vacuum from clearing sent rows; let it end, or run: {remedy}")
    });
    Ok(Check::new("open transactions", problem))
}
