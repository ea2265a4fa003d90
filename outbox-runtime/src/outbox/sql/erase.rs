//! Removes all that may be personal from one aggregate's rows, and keeps their numbers.

use outbox_writer::__private::TWINS_HEADER;
use uuid::Uuid;

use super::listing::Listing;
use super::rows::twins;
use crate::admin::table::EVENTS;
use crate::admin::views::{Erased, Filter};
use crate::db::statement::sql;
use crate::db::store::Store;
use crate::db::value::row;
use crate::relay::lease::Lease;

const PAGE: usize = 1000;
const ERASE: &str = "erased = true, discarded = true, payload = 'null', headers = given_headers,
    extra = NULL, actor_id = NULL, traceparent = NULL, tracestate = NULL";

/// Unless `is_real`, it only counts.
pub async fn erase(store: &Store, (kind, id): (&str, &str), is_real: bool) -> sqlx::Result<Erased> {
    let of_aggregate = |text: &str| {
        sql(format!(
            "{text} WHERE aggregate_type = $1 AND aggregate_id = $2"
        ))
        .bind(kind)
        .bind(id)
    };
    // First, so that none falls due behind the listing.
    let scheduled = match is_real {
        true => {
            store
                .change(of_aggregate("DELETE FROM {table_scheduled}"))
                .await?
                .affected
        }
        false => store
            .read(of_aggregate("SELECT count(*) FROM {table_scheduled}"))
            .await?
            .value()?,
    };
    let (mut erased, filter) = (
        Erased {
            scheduled,
            ..Erased::default()
        },
        Filter::default().aggregate(kind, id),
    );
    let mut listing = Listing::new(store, &filter).await?;
    while !listing.left.is_empty() {
        let mut rows = Vec::new();
        for (row, _, sent_at) in listing
            .next("position, id, topic, discarded, erased, headers", PAGE)
            .await?
        {
            if row.get("erased")? {
                continue;
            }
            let id: Uuid = row.get("id")?;
            let twins = twins(&row, id)?;
            let is_event = twins.event_id().is_none_or(|first| first == id);
            erased.events += u64::from(is_event);
            erased.unsent += u64::from(is_event && sent_at.is_none() && !row.get("discarded")?);
            // Consumers need this one to pass all the versions.
            let headers = twins
                .event_id()
                .map(|_| serde_json::json!({TWINS_HEADER: twins.header()}).to_string());
            rows.push(row! { id: id, headers: headers });
        }
        if is_real {
            store
                .change(EVENTS.update(ERASE, "true").rows(rows))
                .await?;
        }
    }
    if is_real && erased.unsent > 0 {
        // A relay may have read them, and be waiting for Kafka. In a new term it reads them again.
        store
            .change(sql("UPDATE {table_relay} SET term = term + sign(term)"))
            .await?;
    }
    if is_real {
        let block = store
            .read(of_aggregate("SELECT event_id FROM {table_blocked}"))
            .await?;
        if let Some(event_id) = block.optional(|row| row.at::<String>(0))? {
            store
                .change(of_aggregate("UPDATE {table_blocked} SET error = 'erased'"))
                .await?;
            Lease(store).retry(Some(&event_id)).await?;
        }
    }
    Ok(erased)
}
