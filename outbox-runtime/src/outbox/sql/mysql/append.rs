//! Numbers and writes events.
//!
//! A failed statement leaves a transaction open, and after a deadlock the session goes on in
//! autocommit. Either way a caller who ignores the error could commit a change without its event.
//! So any failure here rolls the transaction back, and leaves one in its place that refuses writes.
//! A handler's transaction refuses the rollback, and its inbox looks at `@outbox_failed` instead.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use outbox_writer::__private::{AppendOutcome, NewEvent, Refusal};
use sqlx::{AssertSqlSafe, Connection as _, Executor as _, MySqlConnection, Row as _};
use uuid::Uuid;

use crate::admin::table::{COUNTERS, EVENTS};
use crate::db::by_key::insert_new;
use crate::db::connection::Connection;
use crate::db::names::TableNames;
use crate::db::statement::{Statement, sql};
use crate::db::value::{row, to_json};
use crate::outbox::sql::new_row::new_row;
use crate::time::Time;
use crate::wire::lineage::{HISTORY, digest, new_history};

pub async fn append(
    tx: &mut MySqlConnection,
    tables: &TableNames,
    rows: &[NewEvent],
) -> sqlx::Result<AppendOutcome> {
    let outcome = match rows {
        [row] => append_one(tx, tables, row).await,
        rows => append_all(tx, tables, rows).await,
    };
    if outcome.is_err() {
        doom(tx).await;
    }
    outcome
}

pub async fn doom(tx: &mut MySqlConnection) {
    // The first may meet the error of a savepoint that a deadlock took with it.
    let _ = tx.execute("DO 0").await;
    let doom = "SET @outbox_failed = @outbox_failed + 1; ROLLBACK; START TRANSACTION READ ONLY";
    let _ = tx.execute(doom).await;
}

async fn append_one(
    connection: &mut MySqlConnection,
    tables: &TableNames,
    row: &NewEvent,
) -> sqlx::Result<AppendOutcome> {
    // The last two are its results, which a prepared call gives as a row.
    let call = "CALL {table_append}(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    let results = sqlx::query(AssertSqlSafe(tables.render(call)))
        .bind(row.id)
        .bind(&*row.topic)
        .bind(row.aggregate_type.as_bytes())
        .bind(row.aggregate_id.as_bytes())
        .bind(row.partition_key.as_bytes())
        .bind(row.event_type.as_bytes())
        .bind(i64::from(row.event_version))
        .bind(row.payload.as_bytes())
        .bind(row.occurred_at.map(|time| time.naive_utc()))
        .bind(row.actor_id.as_deref().map(str::as_bytes))
        .bind(row.traceparent.as_deref().map(str::as_bytes))
        .bind(row.tracestate.as_deref().map(str::as_bytes))
        .bind(row.headers.as_deref().map(str::as_bytes))
        .bind(row.extra.as_deref().map(str::as_bytes))
        .bind(row.is_sequenced)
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
    let mut connection = Connection::MySql(&mut savepoint);
    let (mut counters, now, gate) = lock_counters(&mut connection, tables, rows).await?;
    let mut numbered: Vec<Numbered<'_>> = Vec::with_capacity(rows.len());
    let (mut conflict, mut event_id) = (None, Uuid::nil());
    for (index, row) in rows.iter().enumerate() {
        let (mut sequence, mut previous) = (None, None);
        event_id = if row.is_twin { event_id } else { row.id };
        if let Some(counter) = aggregate(row).and_then(|key| counters.get_mut(&key)) {
            previous = match numbered.last().filter(|_| row.is_twin) {
                Some(twin) => twin.previous.clone(),
                None => {
                    if counter.latest.is_empty() {
                        counter.latest.insert(
                            HISTORY.to_owned(),
                            new_history(now.timestamp_millis()).into(),
                        );
                    }
                    counter.sequence += 1;
                    Some(to_json(&counter.latest))
                }
            };
            sequence = Some(counter.sequence);
            let topic = row.topic.to_string();
            counter.latest.insert(
                topic,
                format!("{}:{}", counter.sequence, digest(event_id)).into(),
            );
        }
        numbered.push(Numbered {
            row,
            sequence,
            previous,
        });
        let actual = sequence.map_or(0, |sequence| sequence - 1);
        if row.expected.is_some_and(|expected| expected != actual) {
            conflict = Some((index, Refusal::Conflict { actual }));
            break;
        }
    }

    // Also before a conflict: a repeated command is behind its own first event, and only an insert
    // finds that event without locking a gap.
    let unwritten = insert_events(&mut connection, tables, &numbered, now, gate).await?;
    let taken = unwritten.first().copied();
    let refusal = taken.map(|index| (index, Refusal::Duplicate)).or(conflict);
    let finish = match refusal {
        // Rolling back over an inserted row would lock a gap too.
        Some(_) => {
            let written = (0..numbered.len()).filter(|index| !unwritten.contains(index));
            let ids = written.map(|index| row! { id: rows[index].id });
            EVENTS.delete("true").rows(ids)
        }
        None => upsert_counters(
            &counters,
            "sequence = {new sequence}, latest = {new latest}",
        ),
    };
    connection
        .run_all(
            tables,
            &[finish, sql("DO LAST_INSERT_ID(@outbox_callers_id)")],
        )
        .await?;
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
    latest: BTreeMap<String, serde_json::Value>,
}

/// By the aggregate's type and id.
type Counters = BTreeMap<(String, String), Counter>;

fn aggregate(row: &NewEvent) -> Option<(String, String)> {
    let key = || (row.aggregate_type.to_string(), row.aggregate_id.clone());
    row.is_sequenced.then(key)
}

fn upsert_counters<'a>(counters: &'a Counters, update: &str) -> Statement<'a> {
    let upsert = sql("INSERT INTO {table_counters} {values} ON DUPLICATE KEY UPDATE {update}");
    upsert
        .with("{update}", update)
        .rows(counters.iter().map(|((kind, id), counter)| {
            row! {
                aggregate_type: kind,
                aggregate_id: id,
                sequence: counter.sequence,
                latest: to_json(&counter.latest),
                previous: "{}",
            }
        }))
}

/// In one order, so that two batches cannot deadlock. Also gives the time once they are locked, and the gate
/// that it has taken, as the procedure does.
async fn lock_counters(
    connection: &mut Connection<'_>,
    tables: &TableNames,
    rows: &[NewEvent],
) -> sqlx::Result<(Counters, Time, i64)> {
    let new = |key| (key, Counter::default());
    let counters: Counters = rows.iter().filter_map(aggregate).map(new).collect();
    let keys = counters
        .keys()
        .map(|(kind, id)| row! { aggregate_type: kind, aggregate_id: id });
    let statements = [
        sql("SET @outbox_callers_id = LAST_INSERT_ID()"),
        upsert_counters(&counters, "sequence = sequence"),
        // Without `FOR UPDATE`, an old snapshot would show an old sequence.
        COUNTERS
            .select(
                "aggregate_type, aggregate_id, sequence, latest",
                "FOR UPDATE",
            )
            .rows(keys),
        sql(
            "SELECT {now}, id FROM {table_gates} WHERE id = SECOND({now}) MOD 15 * 4 + MICROSECOND({now}) DIV 250000 LOCK IN SHARE MODE",
        ),
    ];
    let mut locked = connection.run_all(tables, &statements).await?;
    let last = locked.rows.pop().ok_or(sqlx::Error::RowNotFound)?;
    let counters = locked.map(|row| {
        let (sequence, latest) = (row.get("sequence")?, row.json("latest")?);
        Ok(((row.at(0)?, row.at(1)?), Counter { sequence, latest }))
    })?;
    Ok((counters, last.at(0)?, last.at(1)?))
}

/// Leaves out each event whose id is taken, since undoing a failed insert would lock a gap, and gives
/// their indexes.
async fn insert_events(
    connection: &mut Connection<'_>,
    tables: &TableNames,
    events: &[Numbered<'_>],
    now: Time,
    gate: i64,
) -> sqlx::Result<BTreeSet<usize>> {
    let insert = match events.iter().any(|event| event.row.id_given) {
        true => insert_new("{table}"),
        false => sql("INSERT INTO {table} {values}"),
    };
    let rows = events.iter().map(|event| {
        let mut row = new_row(event.row, event.sequence, event.previous.clone(), now);
        row.push(("gate", gate.into()));
        row
    });
    let inserted = connection.run(tables, insert.rows(rows).prepared()).await?;
    if inserted.affected == events.len() as u64 {
        return Ok(BTreeSet::new());
    }

    // Each id has a row by now, and ours are those with our time. The counts show that both are so.
    let find = EVENTS.select("id, created_at", "LOCK IN SHARE MODE");
    let ids = events.iter().map(|event| row! { id: event.row.id });
    let found = connection.run(tables, find.rows(ids));
    let found: Vec<(Uuid, Time)> = found.await?.map(|row| Ok((row.at(0)?, row.at(1)?)))?;
    let ours = found.iter().filter(|(_, time)| *time == now);
    let mut written: HashSet<Uuid> = HashSet::from_iter(ours.map(|(id, _)| *id));
    if found.len() != events.len() || written.len() as u64 != inserted.affected {
        let problem = "an event was not inserted; look for a constraint or trigger that was added to the outbox's table";
        return Err(sqlx::Error::InvalidArgument(problem.to_owned()));
    }
    let is_unwritten = |index: &usize| !written.remove(&events[*index].row.id);
    Ok((0..events.len()).filter(is_unwritten).collect())
}
