//! Publishes the scheduled events that have fallen due.
//!
//! Each is written to the outbox and deleted in one transaction, so it is published once. A handler may
//! lock the aggregate's counter and then the schedule, or the reverse, so this waits for neither.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use outbox_writer::__private::NewEvent;

use super::append::append;
use super::schedule::{SCHEDULED, rows_of};
use crate::admin::table::COUNTERS;
use crate::db::dialect::Dialect::{MySql, Postgres, Sqlite};
use crate::db::errors::{ErrorClass, classify};
use crate::db::row::Row;
use crate::db::statement::sql;
use crate::db::store::{Session, Store};
use crate::db::value::row;
use crate::relay::wake::{Cause, Wake};
use crate::time::Time;
use crate::wire::outgoing::AggregateKey;

/// Their aggregates are locked until they are all written.
const PAGE: usize = 500;
const PAGE_BYTES: u64 = 2 << 20;

struct DueRow {
    key: String,
    due_at: Time,
    aggregate: AggregateKey,
    bytes: u64,
}

/// One pass over what is due, in the order of the times.
struct Sweep<'a> {
    store: &'a Store,
    /// An event of these has been passed over, so their later ones are too.
    waiting: HashSet<AggregateKey>,
    /// Why one of them will not go next time either.
    failure: Option<sqlx::Error>,
}

/// An event that fails keeps back only its own aggregate's, and its error is given at the end.
pub async fn publish_due(store: &Store, wake: &Wake) -> sqlx::Result<()> {
    let (mut sweep, mut last) = (
        Sweep {
            store,
            waiting: HashSet::new(),
            failure: None,
        },
        None,
    );
    loop {
        let mut page = next_page(store, last.as_ref()).await?;
        let mut parts = Vec::from_iter((!page.is_empty()).then_some(&page[..]));
        while let Some(part) = parts.pop() {
            let began = Instant::now();
            match sweep.publish(part).await {
                Ok(()) => wake.tell(Cause::Committed),
                Err(error)
                    if !matches!(classify(&error), ErrorClass::Contention | ErrorClass::Other) =>
                {
                    return Err(error);
                }
                Err(_) if part.len() > 1 => {
                    parts.extend([&part[part.len() / 2..], &part[..part.len() / 2]])
                }
                Err(error) => {
                    sweep.waiting.insert(part[0].aggregate.clone());
                    sweep.failure = (classify(&error) == ErrorClass::Other)
                        .then_some(error)
                        .or(sweep.failure);
                }
            }
            // Leaves half of the time to live events, and on SQLite to every other writer.
            tokio::time::sleep(began.elapsed()).await;
        }
        last = page.pop();
        if last.is_none() {
            return sweep.failure.map_or(Ok(()), Err);
        }
    }
}

async fn next_page(store: &Store, last: Option<&DueRow>) -> sqlx::Result<Vec<DueRow>> {
    let after = match (last, store.dialect()) {
        (None, _) => "",
        (Some(_), MySql) => "AND (due_at > $1 OR due_at = $1 AND schedule_key > $2)",
        (Some(_), Postgres | Sqlite) => "AND (due_at, schedule_key) > ($1, $2)",
    };
    let page = sql("SELECT schedule_key, due_at, aggregate_type, aggregate_id, CAST(octet_length(events) AS {number}) AS bytes
         FROM {table_scheduled} {index by_due} WHERE due_at <= {now} {after} ORDER BY due_at, schedule_key {first}")
        .with("{after}", after)
        .with("{number}", if store.dialect() == MySql { "SIGNED" } else { "bigint" })
        .with("{first}", super::by_position::first(store.dialect(), PAGE));
    let page = page
        .bind(last.map(|row| row.due_at))
        .bind(last.map(|row| &*row.key));
    let mut page: Vec<DueRow> = store.read(page.planned_each_time()).await?.map(|row| {
        Ok(DueRow {
            key: row.at(0)?,
            due_at: row.at(1)?,
            aggregate: aggregate(row)?,
            bytes: row.at(4)?,
        })
    })?;
    let mut bytes = 0;
    page.retain(|row| {
        bytes += row.bytes;
        bytes - row.bytes < PAGE_BYTES
    });
    Ok(page)
}

fn aggregate(row: &Row) -> sqlx::Result<AggregateKey> {
    Ok(AggregateKey::new(
        row.get("aggregate_type")?,
        row.get("aggregate_id")?,
    ))
}

impl Sweep<'_> {
    async fn publish(&mut self, due: &[DueRow]) -> sqlx::Result<()> {
        let (store, mut tx) = (self.store, begin(self.store).await?);
        let lock = if store.dialect() == Sqlite {
            ""
        } else {
            "FOR UPDATE SKIP LOCKED"
        };
        // It may have been replaced since, by an event with a later time. As a condition, that could have
        // the planner go through all that is due for each key.
        let columns =
            "schedule_key, aggregate_type, aggregate_id, events, due_at <= {now} AS is_due";
        let keys = due.iter().map(|row| row! { schedule_key: &row.key });
        let mut locked = HashMap::<String, _>::new();
        for row in tx
            .run(SCHEDULED.select(columns, lock).rows(keys))
            .await?
            .rows
        {
            if row.get("is_due")? {
                locked.insert(row.at(0)?, (aggregate(&row)?, rows_of(&row)));
            }
        }
        self.waiting
            .extend(busy_aggregates(&mut tx, due, lock).await?);

        let (now, mut keys, mut events) = (tx.now().await?, Vec::new(), Vec::new());
        for row in due {
            match locked.remove(&row.key) {
                Some((own, Some(rows))) if own == row.aggregate && !self.waiting.contains(&own) => {
                    keys.push(row! { schedule_key: &row.key });
                    events.extend(rows.into_iter().map(|event| NewEvent {
                        occurred_at: event.occurred_at.or(Some(now)),
                        ..event
                    }));
                    continue;
                }
                Some((_, None)) => {
                    let problem = "the column `events` of one is damaged; find it with `outbox list --state overdue`, and cancel it";
                    self.failure = Some(sqlx::Error::InvalidArgument(problem.to_owned()));
                }
                _ => {}
            }
            self.waiting.insert(row.aggregate.clone());
        }
        while !events.is_empty()
            && let Err((index, _)) = store
                .call(
                    None,
                    append(tx.link()?.connection(), &store.tables, &events),
                )
                .await?
        {
            // An event with its id has been published meanwhile, so it is a repeat.
            let twins = events
                .iter()
                .skip(index + 1)
                .take_while(|event| event.is_twin)
                .count();
            events.drain(index..=index + twins);
        }
        tx.execute(SCHEDULED.delete("true").rows(keys)).await?;
        tx.commit().await
    }
}

/// A relay that freezes within it loses its locks after three seconds. Only a counter that another
/// transaction is just making can keep it waiting, and then it is the one to give up.
async fn begin(store: &Store) -> sqlx::Result<Session> {
    let begin = match store.dialect() {
        Postgres => format!("{}; SET LOCAL lock_timeout = 50; SET LOCAL idle_in_transaction_session_timeout = 3000", Postgres.begin()),
        // It waits for a second at the least, so it looks for such counters first.
        MySql => "SET @outbox_wait_timeout = @@wait_timeout, @outbox_lock_wait = @@innodb_lock_wait_timeout;
             SET SESSION wait_timeout = 3, SESSION innodb_lock_wait_timeout = 1;
             SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED; START TRANSACTION"
            .to_owned(),
        Sqlite => Sqlite.begin().to_owned(),
    };
    store.begin_with(begin).await
}

/// Locks the counters that are free, and gives the others.
async fn busy_aggregates(
    tx: &mut Session,
    due: &[DueRow],
    lock: &str,
) -> sqlx::Result<HashSet<AggregateKey>> {
    let mut counters = async |lock| -> sqlx::Result<HashSet<AggregateKey>> {
        let keys = due.iter().map(
            |row| row! { aggregate_type: &*row.aggregate.kind, aggregate_id: &*row.aggregate.id },
        );
        tx.run(
            COUNTERS
                .select("aggregate_type, aggregate_id", lock)
                .rows(keys),
        )
        .await?
        .map(aggregate)
    };
    let free = counters(lock).await?;
    Ok(&counters("").await? - &free)
}
