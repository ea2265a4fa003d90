//! Feeds an inbox's handlers as Kafka might.

use std::collections::{BTreeMap, HashMap};

use chrono::Utc;
use outbox_contracts::{Encode, Envelope};
use serde_json::value::RawValue;
use uuid::Uuid;

use crate::db::database::Database;
use crate::error::Error;
use crate::inbox::builder::Inbox;
use crate::inbox::filter::Filter;
use crate::inbox::views::Held;
use crate::inbox::worker::pool::WorkerPool;
use crate::wire::record::Record;

/// Events for an inbox, numbered as an outbox would number them, to deliver in any order.
///
/// They pass through the same ordering and the same transactions as events from Kafka.
///
/// ```no_run
/// # use outbox_runtime::{Encode, Error, Inbox, sqlx, testing::Feed};
/// # async fn test(inbox: Inbox<sqlx::Postgres>, placed: impl Encode, paid: impl Encode) -> Result<(), Error> {
/// let feed = Feed::new("order").event(&placed)?.event(&paid)?;
/// let held = feed.shuffled(42).deliver(&inbox).await?;
/// assert!(held.is_empty());
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct Feed {
    source: String,
    records: Vec<Record>,
    /// For each aggregate, the last sequence on each topic.
    latest: HashMap<(&'static str, String), BTreeMap<String, u64>>,
}

impl Feed {
    /// No events yet, from the service `source`.
    pub fn new(source: &str) -> Self {
        Self {
            source: source.to_owned(),
            records: Vec::new(),
            latest: HashMap::new(),
        }
    }

    /// Adds an event, as the next of its aggregate.
    pub fn event(mut self, event: &impl Encode) -> Result<Self, Error> {
        let invalid = |error: serde_json::Error| Error::InvalidEvent(error.to_string());
        let (info, encoded) = (event.info(), event.encode()?);
        let topic = info.topic().as_str();
        let payload: &RawValue = serde_json::from_str(&encoded.payload).map_err(invalid)?;
        let mut envelope = Envelope::new(Uuid::now_v7(), info.event_type(), payload);
        envelope.event_version = info.version();
        envelope.occurred_at = Some(Utc::now());
        envelope.source.clone_from(&self.source);
        envelope.aggregate_type = info.aggregate_type().to_owned();
        envelope.aggregate_id = encoded.aggregate_id;
        if info.is_sequenced() {
            let aggregate = (info.aggregate_type(), envelope.aggregate_id.clone());
            let latest = self.latest.entry(aggregate).or_default();
            let sequence = latest.values().max().unwrap_or(&0) + 1;
            (envelope.sequence, envelope.previous) = (Some(sequence), Some(latest.clone()));
            latest.insert(topic.to_owned(), sequence);
        }
        let value = serde_json::to_vec(&envelope).map_err(invalid)?;
        let headers = [
            ("eventId", &*envelope.event_id),
            ("eventType", info.event_type()),
        ];
        let key = encoded.partition_key.as_str().as_bytes();
        Ok(self.record(topic, Some(key), Some(&value), &headers))
    }

    /// Adds a record as it stands, as from a producer in another language.
    #[must_use]
    pub fn record(
        mut self,
        topic: &str,
        key: Option<&[u8]>,
        value: Option<&[u8]>,
        headers: &[(&str, &str)],
    ) -> Self {
        self.records.push(Record {
            topic: topic.to_owned(),
            partition: 0,
            offset: self.records.len() as i64,
            timestamp: Some(Utc::now()),
            key: key.map(Vec::from),
            value: value.map(Vec::from),
            headers: headers
                .iter()
                .map(|&(name, value)| (name.to_owned(), Some(value.into())))
                .collect(),
        });
        self
    }

    /// Repeats about half of the events, and shuffles them all. A seed always gives the same order.
    #[must_use]
    pub fn shuffled(mut self, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let repeats: Vec<Record> = self
            .records
            .iter()
            .filter(|_| random.bool())
            .cloned()
            .collect();
        self.records.extend(repeats);
        random.shuffle(&mut self.records);
        self
    }

    /// Delivers, one by one, the events on topics that the migrated inbox subscribes to.
    ///
    /// Returns all that the inbox then holds. It does not wait for retries, so a handler's
    /// failure shows there, with its reason.
    pub async fn deliver<DB: Database>(&self, inbox: &Inbox<DB>) -> Result<Vec<Held>, Error> {
        WorkerPool::feed(&inbox.setup, &self.records).await?;
        inbox.admin().list(&Filter::default().limit(u32::MAX)).await
    }
}
