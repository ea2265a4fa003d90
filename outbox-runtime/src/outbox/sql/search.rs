//! Finds events by an id of any kind. Writers pay for no index for that, so it reads the latest rows.

use std::collections::BTreeSet;

use uuid::Uuid;

use super::listing::Listing;
use super::schedule;
use crate::admin::views::{Filter, Recent, StoredEvent};
use crate::db::statement::sql;
use crate::db::store::Store;
use crate::db::value::to_json;
use crate::time::Time;

pub async fn recent(store: &Store, rows: u64) -> sqlx::Result<Option<(Recent, Time)>> {
    let last_before = sql(
        "SELECT position, created_at FROM {table} {index by_position}
         WHERE position <= (SELECT max(position) FROM {table}) - $1 ORDER BY position DESC LIMIT 1",
    );
    let last_before = last_before.bind(i64::try_from(rows).unwrap_or(i64::MAX));
    let found = store.read(last_before.planned_each_time()).await?;
    found.optional(|row| Ok((Recent { after: row.at(0)? }, row.at(1)?)))
}

pub async fn search(store: &Store, text: &str, filter: &Filter) -> sqlx::Result<Vec<StoredEvent>> {
    let (kind, id) = text.split_once(' ').unwrap_or_default();
    let event_id = text.parse::<Uuid>().ok();
    let matches = sql("SELECT position FROM {table} WHERE id = $1 UNION ALL SELECT position FROM (
             SELECT position FROM {table} WHERE position > $2
                 AND (aggregate_id = $3 OR aggregate_id = $4 AND aggregate_type = $5 OR {find}(headers, $6) > 0)
             ORDER BY position DESC LIMIT $7) latest")
        .bind(event_id.unwrap_or_default())
        .bind(filter.recent.map_or(i64::MIN, |recent| recent.after))
        .bind(text)
        .bind(id)
        .bind(kind)
        .bind(to_json(&text))
        .bind(filter.listed());
    let mut listing = Listing::new(store, filter).await?;
    listing.left = store
        .read(matches.planned_each_time())
        .await?
        .map(|row| row.at::<i64>(0))?;
    let mut events = Vec::new();
    while !listing.left.is_empty() {
        events.extend(listing.next_events(filter.listed() as usize + 1).await?);
    }

    // Scheduled events have an index by aggregate, so those of a flow are looked for at its aggregates.
    let in_flow = Filter::default().correlation_id(text);
    let is_meant = |event: &StoredEvent| {
        event.aggregate_id == text
            || (&*event.aggregate_type, &*event.aggregate_id) == (kind, id)
            || in_flow.correlates(event)
    };
    events.retain(is_meant);
    let aggregates = events
        .iter()
        .map(|event| &*event.aggregate_id)
        .chain([text, id]);
    let mut scheduled =
        schedule::of_aggregates(store, BTreeSet::from_iter(aggregates), filter.listed()).await?;
    if events.is_empty() && scheduled.is_empty() && event_id.is_some() {
        scheduled = schedule::list(store, filter, event_id).await?;
    }
    events.extend(scheduled.into_iter().filter(is_meant));
    Ok(events)
}
