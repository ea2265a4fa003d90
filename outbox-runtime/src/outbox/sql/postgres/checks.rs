//! What `doctor` looks at in our tables on PostgreSQL.

use crate::admin::views::Check;
use crate::db::statement::{sql, verbatim};
use crate::db::store::Store;

pub async fn run(store: &Store) -> sqlx::Result<Vec<Check>> {
    let tables = &store.tables;
    let objects = sql(
        "SELECT EXISTS (SELECT FROM pg_index WHERE indexrelid = to_regclass($1) AND indisvalid),
             (SELECT seqcache FROM pg_sequence WHERE seqrelid = to_regclass($2))",
    );
    let objects = store
        .read(
            objects
                .bind(tables.qualified("_by_position"))
                .bind(tables.qualified("_position")),
        )
        .await?;
    let (indexed, cache): (bool, Option<i64>) = (objects.value()?, objects.first()?.at(1)?);
    let index = tables.render(
        "it is missing or invalid, so each poll reads the whole table; run: DROP INDEX IF EXISTS {table_by_position}; \
         CREATE UNIQUE INDEX CONCURRENTLY {name_by_position} ON {table} (position)",
    );
    let sequence = tables.render("positions are cached, so events can be reordered; run: ALTER SEQUENCE {table_position} CACHE 1");
    Ok(vec![
        Check::new("position index", (!indexed).then_some(index)),
        Check::new("position sequence", (cache != Some(1)).then_some(sequence)),
    ])
}

pub async fn positions_problem(store: &Store) -> sqlx::Result<Option<String>> {
    // The sequence is read last, so it is never behind by chance.
    let behind = sql(
        "SELECT coalesce(pg_sequence_last_value('{table_floor}'), 9223372036854775807), (SELECT max(position) FROM {table}),
             coalesce(pg_sequence_last_value('{table_position}'), 0)",
    );
    let answer = store.read(behind.planned_each_time()).await?;
    let (floor, highest, drawn): (i64, Option<i64>, i64) = (
        answer.value()?,
        answer.first()?.at(1)?,
        answer.first()?.at(2)?,
    );
    let problem = "the positions have restarted below events that the outbox has had, so publishing fails; run: SELECT {table_reposition}()";
    Ok((Some(floor).max(highest) > Some(drawn)).then(|| store.tables.render(problem)))
}

/// It passes over the copies that this role may not read.
pub async fn unrelayed_copies(store: &Store) -> sqlx::Result<Vec<String>> {
    let copies = sql(
        "SELECT format('%I.%I', n.nspname, e.relname), format('%I.%I', n.nspname, r.relname), format('%I.%I', n.nspname, $3)
               FROM pg_class e JOIN pg_namespace n ON n.oid = e.relnamespace
               JOIN pg_class r ON r.relnamespace = n.oid AND r.relname = $2
               WHERE e.relname = $1 AND has_schema_privilege(n.oid, 'USAGE')
                 AND has_table_privilege(e.oid, 'SELECT') AND has_table_privilege(r.oid, 'SELECT')
                 AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = e.oid AND attname = 'published_at')
               ORDER BY 1",
    );
    let copies = copies
        .bind(store.tables.name("_events"))
        .bind(store.tables.name("_relay"))
        .bind(store.tables.name(""));
    let copies = store.read(copies).await?.rows;
    let mut unrelayed = Vec::new();
    for copy in copies.iter().filter(|_| copies.len() > 1) {
        let (table, relay): (String, String) = (copy.at(0)?, copy.at(1)?);
        let waits = verbatim(format!(
            "SELECT NOT EXISTS (SELECT FROM {relay} WHERE holder IS NOT NULL AND expires_at >= now())
                 AND EXISTS (SELECT FROM {table} WHERE published_at IS NULL)"
        ));
        if store.read(waits).await?.value()? {
            unrelayed.push(copy.at(2)?);
        }
    }
    Ok(unrelayed)
}
