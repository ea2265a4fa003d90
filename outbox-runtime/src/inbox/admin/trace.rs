//! Says what a consumer has done with an event of an outbox.

use serde::Serialize;

use super::handle::InboxAdmin;
use crate::error::Error;
use crate::model::entry::{EventMeta, State, StreamId};
use crate::model::inbox_filter::Filter;
use crate::model::inbox_views::{Held, Skip};
use crate::model::outbox_views::{EventState, StoredEvent};
use crate::model::record::Record;
use crate::model::sanitize;
use crate::model::write_set::SeenIds;
use crate::store::traits::database::Database;

/// What a consumer has done with an event.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Trace {
    /// Its handler's effects are committed.
    Handled,
    /// It waits in the inbox's table.
    Held(Box<Held>),
    /// An operator gave it up.
    Skipped(Skip),
    /// It was passed over, since no handler takes its type or it was discarded. If the type got a
    /// handler later, there is no telling which of its events had one.
    Unhandled,
    /// It never arrived, and its aggregate has gone on without it.
    Missed,
    /// The consumer does not read its topic.
    NotSubscribed,
    /// It has not arrived. An unsequenced event also looks so once its id is forgotten.
    NotSeen,
}

/// The id and the source by which an inbox knows a row of an existing table, whose payload may be
/// an envelope that has its own.
fn identity_of_existing(event: &StoredEvent, header: &str) -> (String, Option<String>) {
    let headers = [("eventId", header), ("eventType", &event.event_type)];
    let record = Record {
        value: Some(event.payload.clone().into_bytes()),
        headers: headers
            .map(|(name, value)| (name.to_owned(), Some(value.into())))
            .into(),
        ..Record::default()
    };
    let (id, source) = record
        .envelope()
        .map_or((header.to_owned(), None), |envelope| {
            (envelope.event_id, Some(envelope.source))
        });
    (sanitize::identifier(id.as_bytes()), source)
}

impl<DB: Database> InboxAdmin<DB> {
    /// What this consumer has done with an event that [`Admin`](crate::admin::Admin) has found in the
    /// outbox of `service`. For an existing table, `service` is not used.
    pub async fn trace(&self, service: &str, event: &StoredEvent) -> Result<Trace, Error> {
        let (tables, topic) = (&self.tables, &event.topic);
        let twins = event.twins();
        let (id, source) = match &event.event_id {
            Some(header) => identity_of_existing(event, header),
            None => (
                twins.event_id().unwrap_or(event.id).to_string(),
                Some(service.to_owned()),
            ),
        };
        let meta = EventMeta {
            topic: topic.clone(),
            event_id: id.clone(),
            source: source.map(|source| sanitize::identifier(source.as_bytes())),
            twins,
            ..EventMeta::default()
        };
        // The table first: an event leaves it in the transaction that moves the cursor.
        let mut held = Vec::new();
        for topic in meta.topics() {
            held.extend(
                self.list(&Filter::default().topic(topic).event_id(&id))
                    .await?,
            );
        }
        if let Some(held) = held.into_iter().find(|held| held.state != State::Skipped) {
            return Ok(Trace::Held(held.into()));
        }
        self.check(&crate::store::schema::inbox::<DB>()).await?;
        let mut session = self.connections.acquire().await?;
        let skips = session
            .run(|on| DB::list_skips(on, tables, Some(&id), u32::MAX))
            .await?;
        let (is_passed, is_missed) = match event.sequence.map(u64::cast_signed) {
            Some(sequence) => {
                let aggregate = sanitize::identifier(event.aggregate_id.as_bytes());
                let stream = StreamId::aggregate(service, &event.aggregate_type, &aggregate);
                let cursor = session
                    .run(|on| DB::cursor(on, tables, &stream))
                    .await?
                    .unwrap_or_default();
                (
                    cursor.has_passed(&meta, sequence),
                    Some(sequence) <= cursor.sequence(),
                )
            }
            None => {
                let ids: Vec<_> = meta.seen_ids().collect();
                let mut seen = SeenIds::default();
                seen.learn(session.run(|on| DB::seen_among(on, tables, &ids)).await?);
                (seen.contains(&meta), false)
            }
        };
        if let Some(skip) = skips.into_iter().find(|skip| !skip.gap) {
            return Ok(Trace::Skipped(skip));
        }
        if is_passed {
            let unhandled = session.run(|on| DB::unhandled_types(on, tables)).await?;
            let has_no_handler = unhandled
                .iter()
                .any(|each| (&each.topic, &each.event_type) == (topic, &event.event_type));
            return Ok(if has_no_handler || event.state == EventState::Discarded {
                Trace::Unhandled
            } else {
                Trace::Handled
            });
        }
        let mut topics = Vec::new();
        for group in session.run(|on| DB::groups(on, tables)).await? {
            let offsets = session
                .run(|on| DB::stored_offsets(on, tables, &group))
                .await?;
            topics.extend(offsets.into_keys().map(|partition| partition.topic));
        }
        Ok(match is_missed {
            _ if !topics.is_empty()
                && !meta
                    .topics()
                    .any(|own| topics.iter().any(|read| read == own)) =>
            {
                Trace::NotSubscribed
            }
            true => Trace::Missed,
            false => Trace::NotSeen,
        })
    }
}
