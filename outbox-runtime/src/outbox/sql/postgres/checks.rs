//! What `doctor` looks at in our tables on PostgreSQL.

use crate::admin::views::Check;
use crate::db::statement::{sql, verbatim};
use crate::db::store::Store;

pub async fn run(store: &Store) -> sqlx::Result<Vec<Check>> {
    let tables = &store.tables;
    let objects = sql("SELECT EXISTS (SELECT FROM pg_index WHERE indexrelid = to_regclass($1) AND indisvalid),
                   (SELECT seqcache FROM pg_sequence WHERE seqrelid = to_regclass($2)),
                   EXISTS (SELECT FROM pg_trigger
                       WHERE tgrelid = to_regclass($3) AND tgname = 'check_position' AND tgenabled <> 'D')")
        .bind(tables.qualified("_pending"))
        .bind(tables.qualified("_position"))
        .bind(tables.qualified(""));
    let objects = store.read(objects).await?;
    let objects = objects.first()?;
    let (indexed, cache, guarded): (bool, Option<i64>, bool) =
        (objects.at(0)?, objects.at(1)?, objects.at(2)?);
    let behind = sql("SELECT EXISTS (SELECT FROM {table} WHERE published_at IS NULL AND NOT held AND position > last_value)
                   OR EXISTS (SELECT FROM {table} WHERE held AND position > last_value)
               FROM {table_position}");
    let behind: bool = store.read(behind).await?.value()?;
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
        Check::new("pending index", (!indexed).then_some(index)),
        Check::new(
            "position sequence",
            (cache != Some(1))
                .then_some(sequence)
                .or(behind.then_some(restarted)),
        ),
        Check::new("position check", (!guarded).then(|| unguarded.to_owned())),
    ])
}

/// It passes over the copies that this role may not read.
pub async fn unrelayed_copies(store: &Store) -> sqlx::Result<Vec<String>> {
    let copies = sql(
        "SELECT format('%I.%I', n.nspname, e.relname), format('%I.%I', n.nspname, r.relname)
               FROM pg_class e JOIN pg_namespace n ON n.oid = e.relnamespace
               JOIN pg_class r ON r.relnamespace = n.oid AND r.relname = $2
               WHERE e.relname = $1 AND has_schema_privilege(n.oid, 'USAGE')
                 AND has_table_privilege(e.oid, 'SELECT') AND has_table_privilege(r.oid, 'SELECT')
                 AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = e.oid AND attname = 'held')
               ORDER BY 1",
    );
    let copies = copies
        .bind(store.tables.name(""))
        .bind(store.tables.name("_relay"));
    let copies = store.read(copies).await?.rows;
    let mut unrelayed = Vec::new();
    for copy in copies.iter().filter(|_| copies.len() > 1) {
        let (table, relay): (String, String) = (copy.at(0)?, copy.at(1)?);
        let waits = verbatim(format!(
            "SELECT NOT EXISTS (SELECT FROM {relay} WHERE holder IS NOT NULL AND expires_at >= now())
                 AND EXISTS (SELECT FROM {table} WHERE published_at IS NULL AND NOT held)"
        ));
        if store.read(waits).await?.value()? {
            unrelayed.push(table);
        }
    }
    Ok(unrelayed)
}
