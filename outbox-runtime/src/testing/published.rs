//! What a transaction has published.

use std::collections::HashSet;

use outbox_contracts::{Decode, Envelope};
use sqlx::Transaction;

use crate::db::database::Database;
use crate::error::Error;
use crate::outbox::handle::Outbox;
use crate::outbox::sql::history::all_events;
use crate::wire::twins::rank;

/// The events that this open transaction has published, in order, read back as `T`: one event
/// type or a family. An event of any other type is an error. Of twins it gives the highest version
/// that `T` takes.
///
/// It takes a second connection from the outbox's pool, to see what was there without them.
///
/// ```no_run
/// # use outbox_runtime::{Error, Outbox, OutboxEvent, sqlx, testing};
/// # #[derive(serde::Deserialize, OutboxEvent)]
/// # #[topic = "order.order.placed"]
/// # #[outbox(no_contract)]
/// # struct OrderPlaced { #[partition_key] order_id: u64 }
/// # async fn test(outbox: Outbox<sqlx::Postgres>, mut tx: sqlx::PgTransaction<'_>) -> Result<(), Error> {
/// let events = testing::published::<OrderPlaced, _>(&outbox, &mut tx).await?;
/// assert_eq!((events[0].payload.order_id, events[0].sequence), (7, Some(1)));
/// # Ok(())
/// # }
/// ```
pub async fn published<T: Decode, DB: Database>(
    outbox: &Outbox<DB>,
    tx: &mut Transaction<'_, DB>,
) -> Result<Vec<Envelope<T>>, Error> {
    let mut within = all_events(DB::erase(tx), &outbox.tables).await?;
    let mut outside = outbox.pool.acquire().await?;
    let without = all_events(DB::erase(&mut outside), &outbox.tables).await?;
    let others: HashSet<String> = without.into_iter().map(|event| event.event_id).collect();
    within.retain(|event| !others.contains(&event.event_id));
    let rank = |event: &&Envelope<String>| rank::<T>(&event.event_type, event.event_version.into());
    within
        .chunk_by(|event, next| event.event_id == next.event_id)
        .filter_map(|twins| twins.iter().max_by_key(rank))
        .map(|event| decode(event.clone(), &outbox.service))
        .collect()
}

fn decode<T: Decode>(mut event: Envelope<String>, source: &str) -> Result<Envelope<T>, Error> {
    event.source = source.to_owned();
    let problem = match T::decode(&event.event_type, event.event_version, &event.payload) {
        Some(Ok(payload)) => return Ok(event.with_payload(payload)),
        Some(Err(error)) => format!("which cannot be read back: {error}; fix its `Deserialize`"),
        None => format!(
            "which is no {}; ask for a family that has it",
            std::any::type_name::<T>()
        ),
    };
    Err(Error::InvalidEvent(format!(
        "the transaction published {}, {problem}",
        event.event_type
    )))
}
