//! What the instances of a consumer have together found out about each handler's dependencies.

use std::collections::HashMap;

use crate::db::by_key::insert_new;
use crate::db::statement::sql;
use crate::db::store::{Session, Store};
use crate::db::value::row;
use crate::time::Time;

/// The JSON of each handler's verdict.
pub async fn read_verdicts(store: &Store) -> sqlx::Result<HashMap<String, String>> {
    let all = store
        .read(sql("SELECT handler_key, verdict FROM {table_outages}"))
        .await?;
    all.map(|row| Ok((row.at(0)?, row.at(1)?)))
}

/// Says `false`, and changes nothing, if another instance has replaced `old` meanwhile.
pub async fn replace_verdict(
    store: &Store,
    handler: &str,
    old: Option<&str>,
    new: &str,
) -> sqlx::Result<bool> {
    let replace = match old {
        None => insert_new("{table_outages}").rows([row! { handler_key: handler, verdict: new }]),
        Some(old) => {
            sql("UPDATE {table_outages} SET verdict = $3 WHERE handler_key = $1 AND verdict = $2")
                .bind(handler)
                .bind(old)
                .bind(new)
        }
    };
    Ok(store.change(replace).await?.affected > 0)
}

/// By topic, the events that an outage holds: those that wait for a dependency, and those that have
/// had to wait since it began, unless that is behind an event which needs an operator.
pub async fn count_waiting(session: &mut Session, began: Time) -> sqlx::Result<Vec<(String, u64)>> {
    let counts = sql("SELECT topic, count(*) FROM {table} LEFT JOIN (
             SELECT DISTINCT stream AS stuck FROM {table} WHERE state IN ('dead', 'late', 'stalled') AND NOT aside
         ) AS streams ON stuck = stream
         WHERE stuck IS NULL AND state IN ('parked', 'retrying') AND (waits_for = 'dependency' OR received_at >= $1)
         GROUP BY topic");
    session
        .run(counts.bind(began).planned_each_time())
        .await?
        .map(|row| Ok((row.at(0)?, row.at(1)?)))
}
