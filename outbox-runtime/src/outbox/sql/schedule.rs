//! The table of scheduled events, as a writer and an operator use it.

use std::collections::BTreeSet;

use chrono::{TimeDelta, Utc};
use outbox_writer::__private::{NewEvent, NewSchedule};
use outbox_writer::Due;
use uuid::Uuid;

use super::commit::check_open;
use crate::admin::views::{EventState, Filter, StoredEvent};
use crate::db::by_key::ByKey;
use crate::db::connection::Connection;
use crate::db::dialect::Dialect::{MySql, Postgres, Sqlite};
use crate::db::names::TableNames;
use crate::db::row::{Answer, Row};
use crate::db::statement::{Statement, sql};
use crate::db::store::Store;
use crate::db::value::{Value, row};
use crate::relay::rows::Overdue;
use crate::time::Time;

pub const SCHEDULED: ByKey = ByKey {
    table: "{table_scheduled}",
    key: &["schedule_key"],
};

/// Says `false` if an event with its id has been published.
pub async fn store(
    tx: Connection<'_>,
    tables: &TableNames,
    new: &NewSchedule,
) -> sqlx::Result<bool> {
    let (due, value) = match (new.due, tables.dialect()) {
        (Due::At(time), _) => ("$2", Value::from(time)),
        // Not `now()`, which is when the transaction began.
        (Due::After(delay), Postgres) => (
            "clock_timestamp() + make_interval(secs => $2)",
            delay.into(),
        ),
        (Due::After(delay), MySql) => ("{now + $2}", delay.into()),
        (Due::After(delay), Sqlite) => ("$2", (Utc::now() + delay).into()),
    };
    let store = sql("SELECT {table_append_later}($1, {due}, $3, $4, $5, $6)")
        .on(MySql, "CALL {table_append_later}($1, {due}, $3, $4, $5, $6, $7)")
        .on(Sqlite, "REPLACE INTO {table_scheduled} (schedule_key, due_at, id, aggregate_type, aggregate_id, events, created_at)
             SELECT $1, {due}, $3, $4, $5, $6, {now} WHERE NOT EXISTS (SELECT 1 FROM {table} WHERE id = $3) RETURNING true")
        .with("{due}", due);
    let mut store = store
        .bind(&new.key)
        .bind(value)
        .bind(new.id)
        .bind(&new.aggregate_type)
        .bind(&new.aggregate_id)
        .bind(&new.events);
    if tables.dialect() == MySql {
        // The place of its result.
        store = store.bind(None::<i64>).prepared();
    }
    is_true(run(tx, tables, store).await?)
}

pub async fn cancel(tx: Connection<'_>, tables: &TableNames, key: &str) -> sqlx::Result<bool> {
    let cancel = sql("DELETE FROM {table_scheduled} WHERE schedule_key = $1 RETURNING true").on(
        MySql,
        "CALL {table_cancel}(CONVERT($1 USING utf8mb4), @outbox_in_time); SELECT @outbox_in_time",
    );
    is_true(run(tx, tables, cancel.bind(key)).await?)
}

fn is_true(answer: Answer) -> sqlx::Result<bool> {
    Ok(answer.optional(|row| row.at(0))?.unwrap_or(false))
}

/// As `publish` does, it commits nothing outside the user's transaction, and lets no failure be ignored.
async fn run(
    mut tx: Connection<'_>,
    tables: &TableNames,
    statement: Statement<'_>,
) -> sqlx::Result<Answer> {
    if tables.dialect() == Sqlite {
        check_open(&mut tx, tables).await?;
    }
    let answer = tx.run(tables, statement).await;
    #[cfg(feature = "mysql")]
    if let (Err(_), Connection::MySql(tx)) = (&answer, tx) {
        super::mysql::append::doom(tx).await;
    }
    answer
}

pub async fn count(store: &Store) -> sqlx::Result<u64> {
    store
        .read(sql("SELECT count(*) FROM {table_scheduled}"))
        .await?
        .value()
}

pub async fn overdue(store: &Store) -> sqlx::Result<Overdue> {
    let overdue = sql(
        "SELECT count(*), min(due_at), {now} FROM {table_scheduled} {index by_due} WHERE due_at <= {now}",
    );
    let overdue = store.read(overdue.planned_each_time()).await?;
    let (oldest, now): (Option<Time>, Time) = (overdue.first()?.at(1)?, overdue.first()?.at(2)?);
    Ok(Overdue {
        events: overdue.value()?,
        oldest: oldest.and_then(|time| (now - time).to_std().ok()),
    })
}

/// The rows of those that match, from the first to fall due.
pub async fn list(
    store: &Store,
    filter: &Filter,
    id: Option<Uuid>,
) -> sqlx::Result<Vec<StoredEvent>> {
    let (kind, aggregate) = filter
        .aggregate
        .as_ref()
        .map(|(kind, id)| (&**kind, &**id))
        .unzip();
    // Within `events`, a header's value is JSON text within JSON text.
    let (correlation, correlated) = filter.correlation().unzip();
    let conditions = [
        (
            kind.is_some(),
            " AND aggregate_type = $1 AND aggregate_id = $2",
        ),
        (filter.since.is_some(), " AND created_at >= $3"),
        (filter.until.is_some(), " AND created_at < $4"),
        (id.is_some(), " AND id = $5"),
        (
            correlation.is_some(),
            " AND (id = $6 OR {find}(events, $7) > 0)",
        ),
        (
            filter.state == Some(EventState::Overdue),
            " AND due_at <= {now}",
        ),
    ];
    let conditions = String::from_iter(
        conditions
            .iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, condition)| *condition),
    );
    let list = sql("SELECT s.*, due_at <= {now} AS is_due FROM {table_scheduled} s WHERE true{conditions} ORDER BY due_at, schedule_key LIMIT $8")
        .with("{conditions}", conditions)
        .bind(kind)
        .bind(aggregate)
        .bind(filter.since)
        .bind(filter.until)
        .bind(id.unwrap_or_default())
        .bind(correlation.unwrap_or_default())
        .bind(correlated.map(|quoted| quoted.replace('\\', "\\\\").replace('"', "\\\"")))
        .bind(filter.listed());
    let rows: Vec<Vec<StoredEvent>> = store
        .read(list.planned_each_time())
        .await?
        .map(scheduled_events)?;
    Ok(rows.into_iter().flatten().collect())
}

/// The first to fall due, of the aggregates that have these ids.
pub async fn of_aggregates(
    store: &Store,
    ids: BTreeSet<&str>,
    limit: u32,
) -> sqlx::Result<Vec<StoredEvent>> {
    let places = Vec::from_iter((0..ids.len()).map(|index| format!("${}", index + 2))).join(", ");
    let list = sql(
        "SELECT s.*, due_at <= {now} AS is_due FROM {table_scheduled} s {index by_aggregate}
         WHERE aggregate_id IN ({places}) ORDER BY due_at LIMIT $1",
    );
    let list = ids
        .into_iter()
        .fold(list.with("{places}", places).bind(limit), Statement::bind);
    let rows: Vec<Vec<StoredEvent>> = store
        .read(list.planned_each_time())
        .await?
        .map(scheduled_events)?;
    Ok(rows.into_iter().flatten().collect())
}

/// A row that is damaged is still shown, so that it can be cancelled.
fn scheduled_events(row: &Row) -> sqlx::Result<Vec<StoredEvent>> {
    let rows = rows_of(row).unwrap_or(vec![NewEvent {
        id: row.get("id")?,
        ..NewEvent::default()
    }]);
    let event = |event: NewEvent| {
        Ok(StoredEvent {
            id: event.id,
            row_id: None,
            event_id: None,
            state: if row.get("is_due")? {
                EventState::Overdue
            } else {
                EventState::Scheduled
            },
            schedule_key: row.get("schedule_key")?,
            due_at: row.get("due_at")?,
            topic: event.topic.into(),
            partition_key: event.partition_key,
            aggregate_type: row.get("aggregate_type")?,
            aggregate_id: row.get("aggregate_id")?,
            sequence: None,
            event_type: event.event_type.into(),
            event_version: event.event_version,
            created_at: row.get("created_at")?,
            published_at: None,
            source: None,
            origin: None,
            previous: None,
            actor_id: event.actor_id,
            traceparent: event.traceparent,
            headers: event.headers,
            extra: event.extra,
            payload: event.payload,
        })
    };
    rows.into_iter().map(event).collect()
}

/// `None` if the column is damaged. The parser's error would quote the payload.
pub fn rows_of(row: &Row) -> Option<Vec<NewEvent>> {
    row.json("events")
        .ok()
        .filter(|rows: &Vec<NewEvent>| !rows.is_empty())
}

/// A scheduled event, for the test kit.
pub struct Waiting {
    pub key: String,
    pub due_at: Time,
    pub due_in: TimeDelta,
    pub events: Vec<NewEvent>,
}

pub async fn waiting(store: &Store) -> sqlx::Result<Vec<Waiting>> {
    store
        .read(sql(
            "SELECT schedule_key, due_at, {now}, events FROM {table_scheduled}",
        ))
        .await?
        .map(|row| {
            let (due_at, now): (Time, Time) = (row.at(1)?, row.at(2)?);
            Ok(Waiting {
                key: row.at(0)?,
                due_at,
                due_in: due_at - now,
                events: rows_of(row).unwrap_or_default(),
            })
        })
}

/// Has every scheduled event fall due so much sooner.
pub async fn bring_forward(store: &Store, by: TimeDelta) -> sqlx::Result<()> {
    let waiting = waiting(store).await?;
    let rows = waiting
        .iter()
        .map(|row| row! { schedule_key: &row.key, due_at: row.due_at - by });
    store
        .change(SCHEDULED.update("due_at = given_due_at", "true").rows(rows))
        .await
        .map(drop)
}
