//! Says what a consumer has done with an event of an outbox.

use serde::Serialize;

use super::handle::InboxAdmin;
use crate::admin::views::{EventState, StoredEvent};
use crate::error::Error;
use crate::inbox::entry::{EventMeta, State, StreamId};
use crate::inbox::filter::Filter;
use crate::inbox::ordering::write_set::SeenIds;
use crate::inbox::sanitize;
use crate::inbox::sql::admin::{list_held, list_skips};
use crate::inbox::sql::consumer::consumer_row;
use crate::inbox::sql::cursors::read_cursor;
use crate::inbox::sql::offsets::read_topics;
use crate::inbox::sql::reports::unhandled_types;
use crate::inbox::sql::seen::learn_seen;
use crate::inbox::views::{Held, Skip};
use crate::wire::lineage::{Lineage, Previous};
use crate::wire::record::Record;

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
    /// It has not arrived.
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
            (
                envelope.event_id,
                Some(envelope.source).filter(|source| !source.is_empty()),
            )
        });
    (
        sanitize::identifier(id.as_bytes()),
        source.or_else(|| event.source.clone()),
    )
}

impl InboxAdmin {
    /// What this consumer has done with an event that [`Admin`](crate::admin::Admin) has found in the
    /// outbox of `service`. That name is used only if the outbox has stored no source.
    pub async fn trace(&self, service: &str, event: &StoredEvent) -> Result<Trace, Error> {
        let (topic, service) = (
            &event.topic,
            event
                .origin
                .as_deref()
                .or(event.source.as_deref())
                .unwrap_or(service),
        );
        let history = event
            .previous
            .as_deref()
            .and_then(|previous| Previous(previous).history());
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
            key: StreamId::key(event.partition_key.as_bytes()).key_digest(source.as_deref(), &id),
            source: source.map(|source| sanitize::identifier(source.as_bytes())),

            lineage: Lineage {
                history: history.map(Into::into),
                written_ms: Some(event.created_at.timestamp_millis()),
                ..Lineage::default()
            },
            twins,
            ..EventMeta::default()
        };
        // The table first: an event leaves it in the transaction that moves the cursor.
        let (mut session, mut held) = (self.connect().await?, Vec::new());
        for topic in meta.topics() {
            held.extend(
                list_held(&mut session, &Filter::default().topic(topic).event_id(&id)).await?,
            );
        }
        if let Some(held) = held.into_iter().find(|held| held.state != State::Skipped) {
            return Ok(Trace::Held(held.into()));
        }
        let skips = list_skips(&mut session, Some(&id), u32::MAX).await?;
        let (is_passed, is_missed) = match event.sequence.map(u64::cast_signed) {
            Some(sequence) => {
                let aggregate = sanitize::identifier(event.aggregate_id.as_bytes());
                let stream = StreamId::aggregate(service, &event.aggregate_type, &aggregate);
                let mut cursor = read_cursor(&mut session, &stream)
                    .await?
                    .unwrap_or_default();
                if let Some(history) = history.filter(|_| cursor.is_foreign(&meta)) {
                    cursor = read_cursor(&mut session, &stream.of_history(history))
                        .await?
                        .unwrap_or_default();
                }
                (
                    cursor.has_passed(&meta, sequence),
                    Some(sequence) <= cursor.sequence(),
                )
            }
            None => {
                let mut seen = SeenIds::default();
                learn_seen(&mut session, vec![&meta], &mut seen).await?;
                (seen.contains(&meta), false)
            }
        };
        let rebuilt_at = consumer_row(&mut session).await?.rebuilt_at;
        if let Some(skip) = skips
            .into_iter()
            .find(|skip| !skip.gap && Some(skip.skipped_at) > rebuilt_at)
        {
            return Ok(Trace::Skipped(skip));
        }
        if is_passed {
            let unhandled = unhandled_types(&mut session).await?;
            let has_no_handler = unhandled
                .iter()
                .any(|each| (&each.topic, &each.event_type) == (topic, &event.event_type));
            return Ok(if has_no_handler || event.state == EventState::Discarded {
                Trace::Unhandled
            } else {
                Trace::Handled
            });
        }
        let topics = read_topics(&mut session).await?;
        Ok(match is_missed {
            _ if !topics.is_empty() && !meta.topics().any(|own| topics.contains_key(own)) => {
                Trace::NotSubscribed
            }
            true => Trace::Missed,
            false => Trace::NotSeen,
        })
    }
}
