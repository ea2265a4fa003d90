//! Numbers and writes events.

use chrono::Utc;
use outbox_writer::__private::{AppendOutcome, NewEvent, Refusal};
use sqlx::{Connection as _, SqliteConnection};
use uuid::Uuid;

use crate::db::connection::Connection;
use crate::db::names::TableNames;
use crate::db::statement::sql;
use crate::outbox::sql::commit::check_open;
use crate::outbox::sql::new_row::new_row;
use crate::time::Time;
use crate::wire::lineage::{digest, new_history};

const COUNT: &str =
    "INSERT INTO {table_counters} (aggregate_type, aggregate_id, sequence, latest, previous)
    VALUES ($1, $2, 1, json_object('#', $5, $3, '1:' || $4), json_object('#', $5))
    ON CONFLICT DO UPDATE SET sequence = sequence + 1, previous = latest,
        latest = json_patch(latest, json_object($3, (sequence + 1) || ':' || $4))
    RETURNING sequence, previous";

const COUNT_TWIN: &str =
    "UPDATE {table_counters} SET latest = json_patch(latest, json_object($3, sequence || ':' || $4))
    WHERE aggregate_type = $1 AND aggregate_id = $2 RETURNING sequence, previous";

/// What twins share.
#[derive(Default)]
struct Event {
    id: Uuid,
    /// Taken once the counter is locked.
    time: Option<Time>,
}

pub async fn append(
    tx: &mut SqliteConnection,
    tables: &TableNames,
    rows: &[NewEvent],
) -> sqlx::Result<AppendOutcome> {
    // Once SQLite has rolled back by itself, the savepoint would be a transaction of its own.
    check_open(&mut Connection::Sqlite(tx), tables).await?;
    // Also undoes a counter whose event was not written because the future was dropped.
    let mut savepoint = tx.begin().await?;
    let (mut numbers, mut event) = (Vec::with_capacity(rows.len()), Event::default());
    for (index, row) in rows.iter().enumerate() {
        if !row.is_twin {
            (event.id, event.time) = (row.id, None);
        }
        match append_one(Connection::Sqlite(&mut savepoint), tables, row, &mut event).await? {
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
    mut connection: Connection<'_>,
    tables: &TableNames,
    row: &NewEvent,
    event: &mut Event,
) -> sqlx::Result<Result<Option<i64>, Refusal>> {
    let mut counter: Option<(i64, String)> = None;
    if row.is_sequenced {
        let count = sql(if row.is_twin { COUNT_TWIN } else { COUNT })
            .bind(&*row.aggregate_type)
            .bind(&row.aggregate_id)
            .bind(&*row.topic)
            .bind(digest(event.id))
            .bind(new_history(Utc::now().timestamp_millis()));
        counter = connection
            .run(tables, count)
            .await?
            .optional(|row| Ok((row.at(0)?, row.at(1)?)))?;
    }
    let (number, previous) = counter.unzip();

    let insert = sql("INSERT INTO {table} {values} ON CONFLICT DO NOTHING").rows([new_row(
        row,
        number,
        previous,
        *event.time.get_or_insert_with(Utc::now),
    )]);
    let inserted = connection.run(tables, insert).await?;

    let actual = number.map_or(0, |number| number - 1);
    Ok(if inserted.affected == 0 {
        Err(Refusal::Duplicate)
    } else if row.expected.is_some_and(|expected| expected != actual) {
        Err(Refusal::Conflict { actual })
    } else {
        Ok(number)
    })
}
