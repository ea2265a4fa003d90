//! What an inbox's workers leave in the database about themselves.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::db::by_key::ByKey;
use crate::db::dialect::Dialect::{MySql, Postgres, Sqlite};
use crate::db::statement::sql;
use crate::db::store::Session;
use crate::db::value::{GivenRow, row, to_json};
use crate::time::Time;

/// One row of the workers' table.
#[derive(Clone, Copy, Debug)]
pub struct WorkerId<'a> {
    pub instance: &'a str,
    pub worker: i32,
}

/// What a transaction is about to handle, as hashes. Stored as JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct InFlightEvents {
    pub keys: Vec<u32>,
    /// The one attempt that runs while no other handler of the process does.
    pub alone: Option<u32>,
}

/// A worker of another instance that has not shut down.
#[derive(Debug)]
pub struct OtherWorker {
    pub instance: String,
    /// For how many seconds its whole instance has written nothing.
    pub silent_for: i64,
    pub running: Option<InFlightEvents>,
}

/// The counter of each worker of the instance.
pub async fn read_counters(
    session: &mut Session,
    instance: &str,
) -> sqlx::Result<HashMap<i32, i64>> {
    let counters = sql("SELECT worker, counter FROM {table_workers} WHERE instance = $1");
    session
        .run(counters.bind(instance))
        .await?
        .map(|row| Ok((row.at(0)?, row.at(1)?)))
}

pub async fn set_running(
    session: &mut Session,
    worker: WorkerId<'_>,
    running: Option<&InFlightEvents>,
) -> sqlx::Result<()> {
    // It need only outlast a crash of this process, so it waits for no disk.
    let values = match session.dialect() {
        Postgres => "SELECT $1, $2, $3, {now} FROM set_config('synchronous_commit', 'off', true)",
        MySql | Sqlite => "VALUES ($1, $2, $3, {now})",
    };
    let set = sql("{set}")
        // A connection that a worker keeps does not commit by itself.
        .on(MySql, "{set}; COMMIT")
        .with(
            "{set}",
            "INSERT INTO {table_workers} (instance, worker, running, alive_at) {row}
             {upsert instance, worker} running = $3, alive_at = {now}",
        )
        .with("{row}", values);
    session
        .execute(
            set.bind(worker.instance)
                .bind(worker.worker)
                .bind(running.map(to_json)),
        )
        .await
}

/// The workers of other instances that wrote within the last hour.
pub async fn other_workers(
    session: &mut Session,
    instance: &str,
) -> sqlx::Result<Vec<OtherWorker>> {
    let others = sql("SELECT instance, running, last_alive, {now} AS now FROM {table_workers} JOIN (
             SELECT instance, max(alive_at) AS last_alive FROM {table_workers} WHERE instance <> $1 GROUP BY instance
         ) other USING (instance)
         WHERE last_alive > {now + -3600} ORDER BY running IS NULL, last_alive DESC LIMIT 256");
    session.run(others.bind(instance)).await?.map(|row| {
        Ok(OtherWorker {
            instance: row.get("instance")?,
            silent_for: (row.get::<Time>("now")? - row.get::<Time>("last_alive")?).num_seconds(),
            running: row.json("running")?,
        })
    })
}

/// Deletes the instance's rows, and those of any that has written nothing for a day.
pub async fn remove_workers(session: &mut Session, instance: &str) -> sqlx::Result<()> {
    let gone = sql("SELECT instance, worker FROM {table_workers} WHERE instance = $1 OR instance IN (
         SELECT instance FROM {table_workers} GROUP BY instance HAVING max(alive_at) < {now + -86400})");
    let gone: Vec<GivenRow<'_>> = session
        .run(gone.bind(instance))
        .await?
        .map(|row| Ok(row! { instance: row.at::<String>(0)?, worker: row.at::<i32>(1)? }))?;
    // By key, or it would wait for the rows of workers that are in a transaction.
    let workers = ByKey {
        table: "{table_workers}",
        key: &["instance", "worker"],
    };
    session.execute(workers.delete("true").rows(gone)).await
}
