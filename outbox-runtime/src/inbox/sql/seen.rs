//! The ids of the unsequenced events that have been passed: at first in full, and then for good as digests.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use super::rows::{source_to_store, stored_source};
use crate::db::by_key::{ByKey, insert_new};
use crate::db::row::Row;
use crate::db::statement::sql;
use crate::db::store::Session;
use crate::db::value::{GivenRow, row};
use crate::inbox::entry;
use crate::inbox::entry::EventMeta;
use crate::inbox::ordering::write_set::{SeenId, SeenIds};
use crate::time::Time;

/// The source and the key must match too, so no two events are ever taken for each other.
fn id_digest(topic: &str, event_id: &str) -> i64 {
    let digest = Sha256::digest([topic, "\0", event_id].concat());
    i64::from_be_bytes(std::array::from_fn(|index| digest[index]))
}

fn seen_id(row: &Row) -> sqlx::Result<SeenId> {
    Ok(SeenId {
        topic: row.get("topic")?,
        event_id: row.get("event_id")?,
        source: stored_source(row)?,
        key: entry::Digest(row.get("key_digest")?),
    })
}

fn seen_row(id: &SeenId) -> GivenRow<'_> {
    row! { event_id: &id.event_id, topic: &id.topic, source: source_to_store(&id.source), key_digest: id.key.0 }
}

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
    let ids: HashMap<i64, (&str, String)> = ids
        .map(|(topic, id)| (id_digest(topic, &id), (topic, id)))
        .collect();
    if ids.is_empty() {
        return Ok(());
    }
    let recent = ByKey {
        table: "{table_seen}",
        key: &["event_id", "topic"],
    };
    let archived = ByKey {
        table: "{table_ids}",
        key: &["id_digest"],
    };
    // In this order, since an id is added to the second before it leaves the first.
    let look_ups = [
        recent
            .select("topic, event_id, source, key_digest", "")
            .rows(
                ids.values()
                    .map(|(topic, id)| row! { event_id: id, topic: *topic }),
            ),
        archived
            .select("id_digest, source_digest, key_digest", "")
            .rows(ids.keys().map(|digest| row! { id_digest: *digest })),
    ];
    for row in session.run_all(&look_ups).await?.rows {
        if row.columns() == 4 {
            seen.learn([seen_id(&row)?]);
        } else if let Some((topic, id)) = ids.get(&row.at(0)?) {
            seen.learn_digests(
                (*topic).to_owned(),
                id.clone(),
                [row.at(1)?, row.at(2)?].map(entry::Digest),
            );
        }
    }
    Ok(())
}

/// Says whether all of them were new.
pub async fn add_seen(tx: &mut Session, ids: &[SeenId], now: Time) -> sqlx::Result<bool> {
    let rows = ids
        .iter()
        .map(|id| [seen_row(id), row! { seen_at: now }].concat());
    Ok(tx
        .run(insert_new("{table_seen}").rows(rows))
        .await?
        .affected
        == ids.len() as u64)
}

/// Replaces up to `limit` ids that were seen before this time by their digests, and says how many.
pub async fn archive_seen(session: &mut Session, before: Time, limit: usize) -> sqlx::Result<u64> {
    let old = sql(
        "SELECT event_id, topic, source, key_digest FROM {table_seen} WHERE seen_at < $1 ORDER BY seen_at LIMIT $2",
    );
    let mut old: Vec<SeenId> = session
        .run(old.bind(before).bind(limit))
        .await?
        .map(seen_id)?;
    // Every instance does this, so all go in one order.
    old.sort_by_cached_key(|id| id_digest(&id.topic, &id.event_id));
    let digests = old.iter().map(|id| {
        let source = entry::Digest::of(id.source.as_deref());
        row! { id_digest: id_digest(&id.topic, &id.event_id), source_digest: source.0, key_digest: id.key.0 }
    });
    session
        .execute(insert_new("{table_ids}").rows(digests))
        .await?;
    let seen = ByKey {
        table: "{table_seen}",
        key: &["event_id", "topic", "source", "key_digest"],
    };
    Ok(session
        .run(seen.delete("true").rows(old.iter().map(seen_row)))
        .await?
        .affected)
}
