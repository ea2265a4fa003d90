//! What is checked before anything is sent, and by `doctor`.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{TimeDelta, Utc};

use super::guess::is_pending_word;
use super::layout::Column::{CreatedAt, Id, Payload, Status};
use super::layout::Layout;
use super::read::WINDOW_ROWS;
use super::sql::order::Order;
use super::sql::rows::as_refusal;
use super::sql::shape::Shape;
use crate::admin::server::mysql::refuse_unsafe;
use crate::admin::views::{Check, EventState};
use crate::db::catalog::{mysql_indexes, mysql_schema};
use crate::db::dialect::Dialect::{MySql, Postgres};
use crate::db::errors::{classify, has_code};
use crate::db::statement::{script, sql};
use crate::error::Error;

/// How many rows a relay looks at before it believes that none is pending.
pub const ROWS_AT_START: usize = 2_000_000;

pub const STAYS_PENDING: &str =
    "has rows that stay pending when they are marked; check its triggers and row policies";

/// Only the database can say whether an enum has the pending value.
pub async fn pending_status(shape: &Shape) -> Result<(), Error> {
    shape.check_statuses()?;
    match shape.select("1", &(shape.pending() + " LIMIT 0")).await {
        Err(error) if has_code(&error, &["428", "22"]) => {
            Err(wrong_status(shape, &statuses(shape, ROWS_AT_START).await?))
        }
        outcome => Ok(outcome.map(drop)?),
    }
}

/// How many of the first rows have each status.
async fn statuses(shape: &Shape, rows: usize) -> sqlx::Result<BTreeMap<String, u64>> {
    let (status, table, ours) = (shape.status(), shape.table(), shape.is_for_us());
    let some = format!(
        "SELECT word, COUNT(*) FROM (SELECT {status} AS word FROM {table} WHERE {ours} LIMIT {rows}) some_rows GROUP BY 1 LIMIT 20"
    );
    shape
        .store
        .read(shape.query(some))
        .await?
        .map(|row| Ok((row.at(0)?, row.at(1)?)))
}

fn wrong_status(shape: &Shape, found: &BTreeMap<String, u64>) -> Error {
    shape.spec.refusal(&format!(
        "has no row with the pending status {:?}, and these counts by status: {found:?}; name the right one with --pending-status, or another with --discarded-status",
        shape.status_of(EventState::Pending)
    ))
}

/// Fails where the table only seems to have no pending row.
pub async fn nothing_pending(shape: &Shape, rows: usize) -> Result<(), Error> {
    if shape.spec.mark() == Some(Status) {
        let ([pending, published, discarded], found) =
            (shape.statuses(), statuses(shape, rows).await?);
        let mut unknown = found
            .keys()
            .filter(|status| ![published, discarded].contains(&status.as_str()));
        let is_meant = |status: &String| {
            status.eq_ignore_ascii_case(pending)
                || is_pending_word(status)
                || !found.contains_key(published)
        };
        if !found.contains_key(pending) && unknown.any(is_meant) {
            return Err(wrong_status(shape, &found));
        }
    }
    if shape.spec.layout != Layout::Debezium {
        return Ok(());
    }
    let vanish = sql("SELECT 1 FROM {table_relay} WHERE NOT has_seen_rows AND NOT EXISTS (SELECT FROM {table})
            AND (SELECT n_tup_del > 0 FROM pg_stat_all_tables WHERE relid = to_regclass($1))")
    .on(MySql, "SELECT 1 FROM {table_relay} WHERE NOT has_seen_rows AND NOT EXISTS (SELECT 1 FROM {table})
            AND (SELECT count_delete > 0 FROM performance_schema.table_io_waits_summary_by_table WHERE object_schema = {schema} AND object_name = $2)")
    .with("{schema}", mysql_schema(&shape.store.tables));
    match shape.store.read(vanish.bind(shape.store.tables.qualified("")).bind(shape.store.tables.name(""))).await {
        Ok(found) if !found.rows.is_empty() => Err(shape.spec.refusal(
            "has had rows deleted, and no relay has ever seen one, so its writers may delete each row in the transaction that inserts it; stop that, in Quarkus with `quarkus.debezium-outbox.remove-after-insert=false`, and start the relay once the table has a row",
        )),
        // An ordinary user of MySQL may not read its statistics.
        Err(error) if !has_code(&error, &["42"]) => Err(error.into()),
        _ => Ok(()),
    }
}

/// Fails unless the table gives an order, as far as its columns and the first of these rows show.
pub async fn order(shape: &Shape, condition: &str) -> Result<(), Error> {
    shape.check_order()?;
    if shape.needs_evidence() {
        shape
            .sorted(condition, WINDOW_ROWS, &[], true)
            .await
            .map_err(as_refusal)?;
    }
    Ok(())
}

/// Fails where row security applies to this role, and no policy plainly shows it every row.
pub async fn hidden_rows(shape: &Shape) -> Result<(), Error> {
    let hides = sql("SELECT row_security_active(to_regclass($1)) AND (
             SELECT bool_or(polpermissive AND shows_all) AND bool_and(polpermissive OR shows_all)
             FROM (SELECT polpermissive, pg_get_expr(polqual, polrelid) = 'true' AS shows_all FROM pg_policy
                 WHERE polrelid = to_regclass($1) AND polcmd IN ('*', 'r') AND EXISTS (
                     SELECT FROM unnest(polroles) AS role
                     WHERE CASE WHEN role = 0 THEN true ELSE pg_has_role(role, 'USAGE') END)) applying
         ) IS NOT TRUE AND to_regclass($1) IS NOT NULL");
    match shape.dialect() == Postgres && shape.store.read(hides.bind(shape.store.tables.qualified(""))).await?.value()? {
        true => Err(shape.spec.refusal(
            "has row-level security, which may hide rows from this role so that they are never sent; give the role BYPASSRLS, or a policy USING (true)",
        )),
        false => Ok(()),
    }
}

/// Fails unless every row can be seen, and a pending one can be sent faithfully and marked. It changes
/// nothing, and says whether there was a row to try.
pub async fn try_marking(shape: &Shape) -> Result<bool, Error> {
    hidden_rows(shape).await?;
    if shape.dialect() == MySql {
        // Another engine than InnoDB would not take the mark back.
        refuse_unsafe(&shape.store).await?;
    }
    let some = shape
        .select(
            &format!("{}, {}", shape.number(), shape.text(Id)),
            &(shape.pending() + " LIMIT 1000"),
        )
        .await?;
    let some: BTreeMap<i64, String> = some.map(|row| Ok((row.at(0)?, row.at(1)?)))?;
    let row = Vec::from_iter(some.into_values().take(1));
    // Hibernate's `@Lob` puts the text in a large object, and its number in the column.
    let payload = shape.text(Payload);
    let points = format!(
        "CASE WHEN {payload} ~ '^[1-9][0-9]{{4,9}}$' THEN EXISTS (SELECT FROM pg_largeobject_metadata WHERE oid::bigint = {payload}::bigint) END"
    );
    if shape.dialect() == Postgres && !shape.read_some("1", &row, &points).await?.rows.is_empty() {
        return Err(shape.spec.refusal(
            "holds the numbers of large objects in place of payloads, as Hibernate's @Lob writes them; have the writers store the text itself",
        ));
    }
    let trial = script(format!(
        "{}; {}; {}; ROLLBACK",
        if shape.dialect() == Postgres {
            "BEGIN; SET CONSTRAINTS ALL IMMEDIATE"
        } else {
            MySql.begin()
        },
        shape.finish(&row, EventState::Published, "true"),
        shape.select_some("1", &row, &shape.pending())
    ));
    let remedy = match shape.spec.has(Status) {
        true => format!(
            "if a sent row's status is not {:?} there, name it with --published-status, and otherwise check the role's grants",
            shape.status_of(EventState::Published)
        ),
        false => "check its constraints, and the role's grants".to_owned(),
    };
    match shape.store.read(trial).await {
        Ok(pending) if pending.rows.is_empty() => Ok(!row.is_empty()),
        Ok(_) => Err(shape.spec.refusal(STAYS_PENDING)),
        Err(error) => Err(match error.as_database_error() {
            Some(refusal) if !classify(&error).is_transient() => shape.spec.refusal(&format!(
                "does not let a row be marked as sent, so none is sent: {}; {remedy}",
                refusal.message()
            )),
            _ => error.into(),
        }),
    }
}

/// Rows that are neither pending nor known to be done with.
async fn left_behind(shape: &Shape) -> sqlx::Result<Option<String>> {
    let [_, published, discarded] = shape.statuses();
    let unknown = format!(
        "{} AND NOT ({}) AND {} NOT IN ('{published}', '{discarded}')",
        shape.done(),
        shape.has_published_at(),
        shape.status()
    );
    let groups = shape.groups(&unknown).await?;
    Ok(groups.first().map(|first| {
        format!(
            "{} rows were not sent and never will be, as those with the status {:?}; make them pending, or say what that means with --pending-status or --discarded-status",
            groups.iter().map(|group| group.rows).sum::<u64>(),
            first.status
        )
    }))
}

/// A table that keeps no sent rows has none to pass over.
async fn missing_index(shape: &Shape) -> sqlx::Result<Option<String>> {
    let Some(mark) = shape.spec.mark().and_then(|mark| shape.column(mark)) else {
        return Ok(None);
    };
    let order = match shape.order() {
        Order::Serial(column) | Order::Time(column) => column,
        Order::Id | Order::Unknown => &shape.id,
    };
    let (table, order) = (shape.store.tables.qualified(""), order.quoted());
    let (is_indexed, create) = if shape.dialect() == Postgres {
        let indexed = sql("SELECT EXISTS (SELECT FROM pg_index i JOIN pg_attribute a ON a.attrelid = i.indrelid
             WHERE i.indrelid = to_regclass($1) AND i.indisvalid AND (i.indpred IS NOT NULL OR a.attnum = i.indkey[0] AND a.attname = $2))");
        let create = format!(
            "CONCURRENTLY ON {table} ({order}) WHERE {}",
            shape.is_unmarked().replace("e.\"", "\"")
        );
        (
            shape
                .store
                .read(indexed.bind(&table).bind(&mark.name))
                .await?
                .value()?,
            create,
        )
    } else {
        let indexes = mysql_indexes(&shape.store).await?;
        let create = format!("pending ON {table} ({}, {order})", mark.quoted());
        (
            indexes
                .values()
                .any(|parts| parts.first() == Some(&mark.name.to_lowercase())),
            create,
        )
    };
    Ok((!is_indexed).then(|| {
        format!("there is none, so each poll reads the whole table; run: CREATE INDEX {create}")
    }))
}

pub async fn has_future_rows(shape: &Shape, condition: &str) -> sqlx::Result<bool> {
    let is_past = shape.is_before(CreatedAt, Utc::now() + TimeDelta::minutes(10));
    shape
        .has_row(&format!("NOT ({is_past}) AND {condition}"))
        .await
}

pub async fn run(shape: &Shape) -> sqlx::Result<Vec<Check>> {
    let problem = |outcome: Result<(), Error>| outcome.err().map(|problem| problem.to_string());
    let marks = match try_marking(shape).await {
        Ok(false) => nothing_pending(shape, ROWS_AT_START).await,
        outcome => outcome.map(drop),
    };
    let pending = shape.groups(shape.pending()).await?;
    let unrouted = pending.iter().filter(|group| {
        shape
            .spec
            .topic(&group.event_type, &group.aggregate_type, &group.topic)
            .is_err()
    });
    let unrouted = Vec::from_iter(
        BTreeSet::from_iter(unrouted.map(|group| &group.event_type))
            .into_iter()
            .take(20),
    );
    let routes = format!(
        "pending events of {unrouted:?} have no route, and block their aggregates; give each type one with --route"
    );
    let has_no_zone = shape
        .column(CreatedAt)
        .is_some_and(|time| time.is_wall_clock());
    let times = "a pending event was written in the future, so ages and marks are wrong; name the writers' zone with --time-zone";
    Ok(vec![
        Check::new("seeing and marking rows", problem(marks)),
        Check::new("order", problem(order(shape, &shape.pending()).await)),
        Check::new("statuses", left_behind(shape).await?),
        Check::new("routes", (!unrouted.is_empty()).then_some(routes)),
        Check::new("pending index", missing_index(shape).await?),
        Check::new(
            "times",
            (has_no_zone && has_future_rows(shape, &shape.pending()).await?)
                .then(|| times.to_owned()),
        ),
    ])
}
