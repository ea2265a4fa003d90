//! Numbers and writes events.
//!
//! A failed statement leaves a transaction open, and after a deadlock the session goes on in
//! autocommit. Either way a caller who ignores the error could commit a change without its event.
//! So any failure here rolls the transaction back, and leaves one in its place that refuses writes.

use std::collections::BTreeMap;

use outbox_writer::__private::{AppendOutcome, NewEvent, Refusal};
use sqlx::{Connection as _, Executor as _, MySql, MySqlConnection, Row as _, Transaction};

use super::dialect::is_duplicate;
use super::literal::{Literal as _, rows_by_key, values};
use super::script::{KEYS_AT_ONCE, inserts, joined, run, run_all};
use crate::names::TableNames;
use crate::store::rows::column::{get, json, to_json};

pub async fn append(
    tx: &mut Transaction<'_, MySql>,
    tables: &TableNames,
    rows: &[NewEvent],
) -> sqlx::Result<AppendOutcome> {
    let outcome = match rows {
        [row] => append_one(tx, tables, row).await,
        rows => append_all(tx, tables, rows).await,
    };
    if outcome.is_err() {
        // The first may meet the error of a savepoint that a deadlock took with it.
        let _ = tx.execute("DO 0").await;
        let _ = tx.execute("ROLLBACK; START TRANSACTION READ ONLY").await;
    }
    outcome
}

async fn append_one(
    connection: &mut MySqlConnection,
    tables: &TableNames,
    row: &NewEvent,
) -> sqlx::Result<AppendOutcome> {
    // The last two are its results, which a prepared call gives as a row.
    let sql = "CALL {table_append}(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    let results = sqlx::query(tables.sql(sql))
        .bind(row.id)
        .bind(row.info.topic().as_str())
        .bind(row.info.aggregate_type().as_bytes())
        .bind(row.aggregate_id.as_bytes())
        .bind(row.partition_key.as_bytes())
        .bind(row.info.event_type().as_bytes())
        .bind(i64::from(row.info.version()))
        .bind(row.payload.as_bytes())
        .bind(row.occurred_at.map(|time| time.naive_utc()))
        .bind(row.actor_id.as_deref().map(str::as_bytes))
        .bind(row.traceparent.as_deref().map(str::as_bytes))
        .bind(row.tracestate.as_deref().map(str::as_bytes))
        .bind(row.headers.as_deref().map(str::as_bytes))
        .bind(row.extra.as_deref().map(str::as_bytes))
        .bind(row.info.is_sequenced())
        .bind(row.expected)
        .bind(None::<&[u8]>)
        .bind(None::<i64>)
        .fetch_all(connection)
        .await?;
    let results = results.first().ok_or(sqlx::Error::RowNotFound)?;
    let number: Option<i64> = results.try_get_unchecked(1)?;
    Ok(match results.try_get_unchecked(0)? {
        "written" => Ok(vec![number]),
        "duplicate" => Err((0, Refusal::Duplicate)),
        _ => {
            let actual = number.unwrap_or(0);
            Err((0, Refusal::Conflict { actual }))
        }
    })
}

async fn append_all(
    connection: &mut MySqlConnection,
    tables: &TableNames,
    rows: &[NewEvent],
) -> sqlx::Result<AppendOutcome> {
    // Undoes a batch whose future is dropped half way. sqlx refuses it outside a transaction.
    let mut savepoint = connection.begin().await?;
    let mut counters = lock_counters(&mut savepoint, tables, rows).await?;
    let mut numbered: Vec<Numbered<'_>> = Vec::with_capacity(rows.len());
    let mut refusal = None;
    for (index, row) in rows.iter().enumerate() {
        let (mut sequence, mut previous) = (None, None);
        if let Some(counter) = aggregate(row).and_then(|key| counters.get_mut(&key)) {
            previous = match numbered.last().filter(|_| row.is_twin) {
                Some(twin) => twin.previous.clone(),
                None => {
                    counter.sequence += 1;
                    Some(to_json(&counter.latest))
                }
            };
            sequence = Some(counter.sequence);
            let topic = row.info.topic().as_str().to_owned();
            counter.latest.insert(topic, counter.sequence);
        }
        numbered.push(Numbered {
            row,
            sequence,
            previous,
        });
        let actual = sequence.map_or(0, |sequence| sequence - 1);
        if row.expected.is_some_and(|expected| expected != actual) {
            refusal = Some((index, Refusal::Conflict { actual }));
            break;
        }
    }

    // Also before a conflict: a repeated command is behind its own first event, and only an insert
    // finds that event without locking a gap.
    let written = insert_events(&mut savepoint, tables, &numbered).await?;
    if written < numbered.len() {
        refusal = Some((written, Refusal::Duplicate));
    }
    let mut last = match refusal {
        // Rolling back over an inserted row would lock a gap too.
        Some(_) => (rows[..written].chunks(KEYS_AT_ONCE))
            .map(|rows| {
                let ids = rows.iter().map(|row| [row.id]);
                let rows = rows_by_key(&tables.qualified(""), ["id"], ids);
                format!("DELETE e FROM {rows}")
            })
            .collect(),
        None => upsert_counters(
            tables,
            &counters,
            "sequence = VALUES(sequence), latest = VALUES(latest)",
        ),
    };
    last.push("DO LAST_INSERT_ID(@outbox_callers_id)".to_owned());
    run_all(&mut savepoint, last).await?;
    savepoint.commit().await?;
    Ok(refusal.map_or_else(
        || Ok(numbered.iter().map(|event| event.sequence).collect()),
        Err,
    ))
}

struct Numbered<'a> {
    row: &'a NewEvent,
    sequence: Option<i64>,
    previous: Option<String>,
}

#[derive(Default)]
struct Counter {
    sequence: i64,
    latest: BTreeMap<String, i64>,
}

/// By the aggregate's type and id.
type Counters = BTreeMap<(String, String), Counter>;

fn aggregate(row: &NewEvent) -> Option<(String, String)> {
    let key = || (row.info.aggregate_type().into(), row.aggregate_id.clone());
    row.info.is_sequenced().then(key)
}

fn upsert_counters(tables: &TableNames, counters: &Counters, update: &str) -> Vec<String> {
    inserts(
        &tables
            .render("{table_counters} (aggregate_type, aggregate_id, sequence, latest, previous)"),
        (counters.iter()).map(|((kind, id), each)| {
            values![kind, id, each.sequence, to_json(&each.latest), "{}"]
        }),
        &format!("ON DUPLICATE KEY UPDATE {update}"),
    )
}

/// In one order, so that two batches cannot deadlock.
async fn lock_counters(
    connection: &mut MySqlConnection,
    tables: &TableNames,
    rows: &[NewEvent],
) -> sqlx::Result<Counters> {
    let new = |key| (key, Counter::default());
    let mut counters: Counters = rows.iter().filter_map(aggregate).map(new).collect();
    let mut statements = vec!["SET @outbox_callers_id = LAST_INSERT_ID()".to_owned()];
    statements.extend(upsert_counters(tables, &counters, "sequence = sequence"));
    let keys: Vec<_> = counters.keys().map(|(kind, id)| [kind, id]).collect();
    // Without `FOR UPDATE`, an old snapshot would show an old sequence.
    statements.extend(keys.chunks(KEYS_AT_ONCE).map(|keys| {
        let (table, key) = (
            tables.qualified("_counters"),
            ["aggregate_type", "aggregate_id"],
        );
        let rows = rows_by_key(&table, key, keys.iter().copied());
        format!("SELECT aggregate_type, aggregate_id, sequence, latest FROM {rows} FOR UPDATE")
    }));
    for row in &run_all(connection, statements).await?.rows {
        let key = (get(row, "aggregate_type")?, get(row, "aggregate_id")?);
        let (sequence, latest) = (get(row, "sequence")?, json(row, "latest")?);
        counters.insert(key, Counter { sequence, latest });
    }
    Ok(counters)
}

/// Says how many were written before the first duplicate.
async fn insert_events(
    connection: &mut MySqlConnection,
    tables: &TableNames,
    events: &[Numbered<'_>],
) -> sqlx::Result<usize> {
    let insert = tables.render(
        "INSERT INTO {table} (created_at, occurred_at, id, topic, aggregate_type, aggregate_id, partition_key,
             event_type, event_version, payload, actor_id, traceparent, tracestate, headers, extra, sequence, previous)",
    );
    let mut written = 0;
    // An event that may be a duplicate has a statement of its own, which shows which one was.
    for alike in events.chunk_by(|one, next| !one.row.id_given && !next.row.id_given) {
        for rows in joined(alike.iter().map(event_values), "), (") {
            match run(connection, format!("{insert} VALUES ({rows})")).await {
                Ok(answer) => written += answer.affected as usize,
                Err(error) if is_duplicate(&error) => return Ok(written),
                Err(error) => return Err(error),
            }
        }
    }
    Ok(written)
}

fn event_values(event: &Numbered<'_>) -> String {
    let row = event.row;
    let rest = values![
        row.id,
        row.info.topic().as_str(),
        row.info.aggregate_type(),
        row.aggregate_id,
        row.partition_key,
        row.info.event_type(),
        i64::from(row.info.version()),
        row.payload,
        row.actor_id,
        row.traceparent,
        row.tracestate,
        row.headers,
        row.extra,
        event.sequence,
        event.previous,
    ];
    let occurred_at = row.occurred_at.sql();
    format!("UTC_TIMESTAMP(6), COALESCE({occurred_at}, UTC_TIMESTAMP(6)), {rest}")
}
