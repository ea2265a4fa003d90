//! The ids of the unsequenced events that have been passed.

use super::rows::{source_to_store, stored_source};
use crate::db::by_key::{ByKey, insert_new};
use crate::db::statement::sql;
use crate::db::store::Session;
use crate::db::value::{GivenRow, row};
use crate::inbox::entry::EventMeta;
use crate::inbox::ordering::write_set::{SeenId, SeenIds};
use crate::time::Time;

/// Finds out which of the events have been passed before.
pub async fn learn_seen(
    session: &mut Session,
    events: Vec<&EventMeta>,
    seen: &mut SeenIds,
) -> sqlx::Result<()> {
    let ids = events
        .into_iter()
        .filter(|meta| meta.sequence.is_none())
        .flat_map(EventMeta::seen_ids);
    let by_id = ByKey {
        table: "{table_seen}",
        key: &["event_id", "topic"],
    };
    let rows = by_id
        .select("topic, event_id, source", "")
        .rows(ids.map(|(topic, id)| row! { event_id: id, topic: topic }));
    let rows: Vec<SeenId> = session.run(rows).await?.map(|row| {
        Ok(SeenId {
            topic: row.get("topic")?,
            event_id: row.get("event_id")?,
            source: stored_source(row)?,
        })
    })?;
    seen.learn(rows);
    Ok(())
}

/// Says whether all of them were new.
pub async fn add_seen(tx: &mut Session, ids: &[SeenId], now: Time) -> sqlx::Result<bool> {
    let add = insert_new("{table_seen}").rows(ids.iter().map(|id| {
        row! {
            topic: &id.topic,
            event_id: &id.event_id,
            source: source_to_store(&id.source),
            seen_at: now,
        }
    }));
    Ok(tx.run(add).await?.affected == ids.len() as u64)
}

/// Deletes up to `limit` ids that were seen before this time, and says how many.
pub async fn prune_seen(session: &mut Session, before: Time, limit: usize) -> sqlx::Result<u64> {
    let old = sql(
        "SELECT event_id, topic, source FROM {table_seen} WHERE seen_at < $1 ORDER BY seen_at LIMIT $2",
    );
    let old: Vec<GivenRow<'_>> = session
        .run(old.bind(before).bind(limit))
        .await?
        .map(|row| {
            let text = |index| row.at::<String>(index);
            Ok(row! { event_id: text(0)?, topic: text(1)?, source: text(2)? })
        })?;
    let seen = ByKey {
        table: "{table_seen}",
        key: &["event_id", "topic", "source"],
    };
    Ok(session
        .run(seen.delete("seen_at < $1").bind(before).rows(old))
        .await?
        .affected)
}
