//! Numbers and writes events.

use chrono::Utc;
use outbox_writer::__private::{AppendOutcome, NewEvent, Refusal};
use sqlx::{Connection as _, Sqlite, SqliteConnection, Transaction};

use crate::names::TableNames;

const COUNT: &str =
    "INSERT INTO {table_counters} (aggregate_type, aggregate_id, sequence, latest, previous)
    VALUES ($1, $2, 1, json_object($3, 1), '{}')
    ON CONFLICT DO UPDATE SET sequence = sequence + 1, previous = latest,
        latest = json_patch(latest, json_object($3, sequence + 1))
    RETURNING sequence, previous";

const COUNT_TWIN: &str =
    "UPDATE {table_counters} SET latest = json_patch(latest, json_object($3, sequence))
    WHERE aggregate_type = $1 AND aggregate_id = $2 RETURNING sequence, previous";

pub async fn append(
    tx: &mut Transaction<'_, Sqlite>,
    tables: &TableNames,
    rows: &[NewEvent],
) -> sqlx::Result<AppendOutcome> {
    // Also undoes a counter whose event was not written because the future was dropped.
    let mut savepoint = tx.begin().await?;
    let mut numbers = Vec::with_capacity(rows.len());
    for (index, row) in rows.iter().enumerate() {
        match append_one(&mut savepoint, tables, row).await? {
            Ok(number) => numbers.push(number),
            Err(refusal) => {
                savepoint.rollback().await?;
                return Ok(Err((index, refusal)));
            }
        }
    }
    savepoint.commit().await?;
    Ok(Ok(numbers))
}

async fn append_one(
    connection: &mut SqliteConnection,
    tables: &TableNames,
    row: &NewEvent,
) -> sqlx::Result<Result<Option<i64>, Refusal>> {
    let mut counter: Option<(i64, String)> = None;
    if row.info.is_sequenced() {
        counter = sqlx::query_as(tables.sql(if row.is_twin { COUNT_TWIN } else { COUNT }))
            .bind(row.info.aggregate_type())
            .bind(&row.aggregate_id)
            .bind(row.info.topic().as_str())
            .fetch_all(&mut *connection)
            .await?
            .pop();
    }
    let (number, previous) = counter.unzip();

    let now = Utc::now();
    let inserted = sqlx::query(tables.sql(
        "INSERT INTO {table} (
             id, topic, aggregate_type, aggregate_id, partition_key, event_type, event_version,
             payload, occurred_at, actor_id, traceparent, tracestate, headers, extra, sequence,
             previous, created_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17)
         ON CONFLICT DO NOTHING",
    ))
    .bind(row.id.hyphenated())
    .bind(row.info.topic().as_str())
    .bind(row.info.aggregate_type())
    .bind(&row.aggregate_id)
    .bind(&row.partition_key)
    .bind(row.info.event_type())
    .bind(row.info.version())
    .bind(&row.payload)
    .bind(row.occurred_at.unwrap_or(now))
    .bind(&row.actor_id)
    .bind(&row.traceparent)
    .bind(&row.tracestate)
    .bind(&row.headers)
    .bind(&row.extra)
    .bind(number)
    .bind(previous)
    .bind(now)
    .execute(connection)
    .await?;

    let actual = number.map_or(0, |number| number - 1);
    Ok(if inserted.rows_affected() == 0 {
        Err(Refusal::Duplicate)
    } else if row.expected.is_some_and(|expected| expected != actual) {
        Err(Refusal::Conflict { actual })
    } else {
        Ok(number)
    })
}
