//! What `doctor` looks at in PostgreSQL.

use std::time::Duration;

use sqlx::{FromRow, Postgres, Row as _, query};

use super::array::planned;
use crate::model::outbox_views::Check;
use crate::names::TableNames;
use crate::store::connections::Connections;

pub async fn run(
    connections: &Connections<Postgres>,
    tables: &TableNames,
    long_transaction: Duration,
) -> sqlx::Result<Vec<Check>> {
    let sql = "SELECT EXISTS (SELECT FROM pg_index WHERE indexrelid = to_regclass($1) AND indisvalid),
                   (SELECT seqcache FROM pg_sequence WHERE seqrelid = to_regclass($2)),
                   EXISTS (SELECT FROM pg_trigger
                       WHERE tgrelid = to_regclass($3) AND tgname = 'check_position' AND tgenabled <> 'D')";
    let objects = query(sql)
        .bind(tables.qualified("_pending"))
        .bind(tables.qualified("_position"))
        .bind(tables.qualified(""));
    let (indexed, cache, guarded): (bool, Option<i64>, bool) =
        FromRow::from_row(&connections.fetch_one(objects).await?)?;
    let sql = "SELECT EXISTS (SELECT FROM {table} WHERE published_at IS NULL AND NOT held AND position > last_value)
                   OR EXISTS (SELECT FROM {table} WHERE held AND position > last_value)
               FROM {table_position}";
    let behind: bool = connections
        .fetch_one(query(tables.sql(sql)))
        .await?
        .try_get(0)?;
    let restarted = format!(
        "it has restarted below events that are not sent yet, so publishing fails; run: SELECT setval('{}', max(position)) FROM {}",
        tables.qualified("_position").replace('\'', "''"),
        tables.qualified("")
    );
    let unguarded = "its trigger is missing or disabled, so a restart of the positions would reorder events; run `outbox migrate`, or enable `check_position`";
    let index = tables.render(
        "it is missing or invalid, so each poll reads the whole table; run: DROP INDEX IF EXISTS {table_pending}; \
         CREATE INDEX CONCURRENTLY {name_pending} ON {table} (position) WHERE published_at IS NULL AND NOT held"
    );
    let sequence = tables.render(
        "positions are cached, so events can be reordered; run: ALTER SEQUENCE {table_position} CACHE 1",
    );
    Ok(vec![
        writable(connections).await?,
        Check::new("pending index", (!indexed).then_some(index)),
        Check::new(
            "position sequence",
            (cache != Some(1))
                .then_some(sequence)
                .or(behind.then_some(restarted)),
        ),
        Check::new("position check", (!guarded).then(|| unguarded.to_owned())),
        open_transactions(connections, long_transaction).await?,
    ])
}

/// A role sees the times of other roles' sessions only as a member of `pg_read_all_stats`.
pub async fn open_transactions(
    connections: &Connections<Postgres>,
    long: Duration,
) -> sqlx::Result<Check> {
    let oldest = query(
        "SELECT CAST(extract(epoch FROM now() - began) AS bigint), remedy FROM (
             SELECT xact_start AS began, format('SELECT pg_terminate_backend(%s)', pid) AS remedy
             FROM pg_stat_activity
             WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()
             UNION ALL SELECT prepared, format('COMMIT PREPARED or ROLLBACK PREPARED %L', gid)
             FROM pg_prepared_xacts WHERE database = current_database()
         ) open WHERE extract(epoch FROM now() - began) > $1 ORDER BY began LIMIT 1",
    )
    .bind(long.as_secs_f64());
    let oldest: Option<(i64, String)> = connections
        .fetch_all(oldest)
        .await?
        .first()
        .map(FromRow::from_row)
        .transpose()?;
    let problem = oldest.map(|(seconds, remedy)| {
        format!("one has been open for {seconds} s, and keeps vacuum from clearing sent rows; let it end, or run: {remedy}")
    });
    Ok(Check::new("open transactions", problem))
}

pub async fn writable(connections: &Connections<Postgres>) -> sqlx::Result<Check> {
    let sql = "SELECT CASE WHEN pg_is_in_recovery() THEN 'the server is a standby'
                   WHEN current_setting('transaction_read_only')::boolean THEN 'sessions are read-only' END";
    let why: Option<String> = connections.fetch_one(query(sql)).await?.try_get(0)?;
    let problem = why.map(|why| format!("{why}, so nothing can be published or marked; connect to the primary, and check `default_transaction_read_only`"));
    Ok(Check::new("writable", problem))
}

/// It passes over the copies that this role may not read.
pub async fn unrelayed_copies(
    connections: &Connections<Postgres>,
    tables: &TableNames,
) -> sqlx::Result<Vec<String>> {
    let sql = "SELECT format('%I.%I', n.nspname, e.relname), format('%I.%I', n.nspname, r.relname)
               FROM pg_class e JOIN pg_namespace n ON n.oid = e.relnamespace
               JOIN pg_class r ON r.relnamespace = n.oid AND r.relname = $2
               WHERE e.relname = $1 AND has_schema_privilege(n.oid, 'USAGE')
                 AND has_table_privilege(e.oid, 'SELECT') AND has_table_privilege(r.oid, 'SELECT')
                 AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = e.oid AND attname = 'held')
               ORDER BY 1";
    let copies = connections
        .fetch_all(query(sql).bind(tables.name("")).bind(tables.name("_relay")))
        .await?;
    let mut unrelayed = Vec::new();
    for copy in copies.iter().filter(|_| copies.len() > 1) {
        let (table, relay): (String, String) = FromRow::from_row(copy)?;
        let waits = planned(format!(
            "SELECT NOT EXISTS (SELECT FROM {relay} WHERE holder IS NOT NULL AND expires_at >= now())
                 AND EXISTS (SELECT FROM {table} WHERE published_at IS NULL AND NOT held)"
        ));
        if connections.fetch_one(waits).await?.try_get(0)? {
            unrelayed.push(table);
        }
    }
    Ok(unrelayed)
}
