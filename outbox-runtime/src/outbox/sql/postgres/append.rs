//! Numbers and writes events.

use std::borrow::Cow;
use std::error::Error;

use outbox_writer::__private::{AppendOutcome, NewEvent, counters, outcome};
use sqlx::error::{DatabaseError, ErrorKind};
use sqlx::{AssertSqlSafe, PgConnection};

use crate::db::names::TableNames;
use crate::wire::lineage::digest;

const APPEND: &str = "SELECT * FROM {table_append}($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)";

const APPEND_ALL: &str = "SELECT * FROM {table_append_twins}($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19)";

/// As `APPEND`, for an event that nothing can refuse, without the cost of a function. Its position is
/// drawn when the counter's row comes out, so under its lock.
const APPEND_PLAIN: &str = "WITH counter AS (
        INSERT INTO {table_counters} AS c (aggregate_type, aggregate_id, position, sequence, latest, previous)
        VALUES ($3, $4, {table_drawn}(NULL), 1, jsonb_build_object('#', floor(date_part('epoch', statement_timestamp()) * 1000)::bigint || $15, $2, '1' || $16),
            jsonb_build_object('#', floor(date_part('epoch', statement_timestamp()) * 1000)::bigint || $15))
        ON CONFLICT (aggregate_type, aggregate_id) DO UPDATE SET position = {table_drawn}(c.position), sequence = c.sequence + 1,
            previous = c.latest, latest = c.latest || jsonb_build_object($2, c.sequence + 1 || $16)
        RETURNING sequence, previous
    ), event AS (
        INSERT INTO {table} (
            id, topic, aggregate_type, aggregate_id, partition_key, event_type, event_version,
            payload, occurred_at, actor_id, traceparent, tracestate, headers, extra, sequence, previous)
        SELECT $1, $2, $3, $4, $5, $6, $7, $8, coalesce($9, clock_timestamp()), $10, $11, $12, $13, $14,
            sequence, previous::text FROM counter
    ) SELECT 'written', sequence FROM counter";

pub async fn append(
    tx: &mut PgConnection,
    tables: &TableNames,
    rows: &[NewEvent],
) -> sqlx::Result<AppendOutcome> {
    let (answer, numbers) = match rows {
        [row] => append_one(tx, tables, row).await?,
        rows => append_all(tx, tables, rows).await?,
    };
    Ok(outcome(&answer, numbers))
}

async fn append_one(
    tx: &mut PgConnection,
    tables: &TableNames,
    row: &NewEvent,
) -> sqlx::Result<(String, Vec<Option<i64>>)> {
    let plain = row.is_sequenced && !row.id_given && row.expected.is_none();
    let append = sqlx::query_as(AssertSqlSafe(tables.render(if plain {
        APPEND_PLAIN
    } else {
        APPEND
    })))
    .bind(row.id)
    .bind(&*row.topic)
    .bind(&*row.aggregate_type)
    .bind(&row.aggregate_id)
    .bind(&row.partition_key)
    .bind(&*row.event_type)
    .bind(i64::from(row.event_version))
    .bind(&row.payload)
    .bind(row.occurred_at)
    .bind(&row.actor_id)
    .bind(&row.traceparent)
    .bind(&row.tracestate)
    .bind(&row.headers)
    .bind(&row.extra);
    let append = match plain {
        true => append
            .bind(format!("-{}", fastrand::u32(..)))
            .bind(format!(":{}", digest(row.id))),
        false => append.bind(row.is_sequenced).bind(row.expected),
    };
    let (outcome, number) = append
        .fetch_one(tx)
        .await
        .map_err(|error| name_taken_position(error, tables))?;
    Ok((outcome, vec![number]))
}

/// A caller might take any broken unique index for a sign that the event was published before.
fn name_taken_position(error: sqlx::Error, tables: &TableNames) -> sqlx::Error {
    let problem = "the positions of the outbox have restarted, and this event's is taken; run: SELECT {table_reposition}()";
    match error
        .as_database_error()
        .and_then(DatabaseError::constraint)
        == Some(&tables.name("_by_position"))
    {
        true => PositionTaken(tables.render(problem)).into(),
        false => error,
    }
}

/// As the functions raise it. To catch the index's error there would take a subtransaction.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct PositionTaken(String);

impl DatabaseError for PositionTaken {
    fn message(&self) -> &str {
        &self.0
    }

    fn code(&self) -> Option<Cow<'_, str>> {
        Some("OB500".into())
    }

    fn kind(&self) -> ErrorKind {
        ErrorKind::Other
    }

    fn as_error(&self) -> &(dyn Error + Send + Sync + 'static) {
        self
    }

    fn as_error_mut(&mut self) -> &mut (dyn Error + Send + Sync + 'static) {
        self
    }

    fn into_error(self: Box<Self>) -> Box<dyn Error + Send + Sync> {
        self
    }
}

async fn append_all(
    tx: &mut PgConnection,
    tables: &TableNames,
    rows: &[NewEvent],
) -> sqlx::Result<(String, Vec<Option<i64>>)> {
    let counters = counters(rows);
    sqlx::query_as(AssertSqlSafe(tables.render(APPEND_ALL)))
        .bind(counters.types)
        .bind(counters.ids)
        .bind(counters.slots)
        .bind(array_of(rows, |row| row.id))
        .bind(array_of(rows, |row| &*row.topic))
        .bind(array_of(rows, |row| &*row.aggregate_type))
        .bind(array_of(rows, |row| row.aggregate_id.as_str()))
        .bind(array_of(rows, |row| row.partition_key.as_str()))
        .bind(array_of(rows, |row| &*row.event_type))
        .bind(array_of(rows, |row| i64::from(row.event_version)))
        .bind(array_of(rows, |row| row.payload.as_str()))
        .bind(array_of(rows, |row| row.occurred_at))
        .bind(array_of(rows, |row| row.actor_id.as_deref()))
        .bind(array_of(rows, |row| row.traceparent.as_deref()))
        .bind(array_of(rows, |row| row.tracestate.as_deref()))
        .bind(array_of(rows, |row| row.headers.as_deref()))
        .bind(array_of(rows, |row| row.extra.as_deref()))
        .bind(array_of(rows, |row| row.expected))
        .bind(array_of(rows, |row| row.is_twin))
        .fetch_one(tx)
        .await
}

fn array_of<'r, T>(rows: &'r [NewEvent], value: impl Fn(&'r NewEvent) -> T) -> Vec<T> {
    rows.iter().map(value).collect()
}
