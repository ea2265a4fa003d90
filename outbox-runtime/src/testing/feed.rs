//! Feeds an inbox's handlers as Kafka might.

use std::collections::{BTreeMap, HashMap, HashSet};

use chrono::Utc;
use outbox_writer::__private::{Defaults, Refusal, Within, published, rows_of};
use outbox_writer::Draft;
use uuid::Uuid;

use super::records::{arriving, outgoing};
use crate::db::database::Database;
use crate::db::value::to_json;
use crate::error::Error;
use crate::inbox::builder::Inbox;
use crate::inbox::filter::Filter;
use crate::inbox::views::Held;
use crate::inbox::worker::pool::WorkerPool;
use crate::wire::lineage::digest;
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
    pub(super) records: Vec<Record>,
    /// For each aggregate, its last sequence and what its counter would say of each topic.
    counters: HashMap<(String, String), (i64, BTreeMap<String, String>)>,
    ids: HashSet<Uuid>,
}

impl Feed {
    /// No events yet, from the service `source`.
    pub fn new(source: &str) -> Self {
        Self {
            source: source.to_owned(),
            records: Vec::new(),
            counters: HashMap::new(),
            ids: HashSet::new(),
        }
    }

    /// Adds whatever [`publish`](crate::Outbox::publish) takes, as the next event of its aggregate, and
    /// refuses what that refuses.
    pub fn event(mut self, event: impl Into<Draft>) -> Result<Self, Error> {
        let rows = rows_of([event], &Defaults::default(), &Within::Service)?;
        let (first, now) = (&rows[0], Utc::now());
        let aggregate = (first.aggregate_type.to_string(), first.aggregate_id.clone());
        let (last, latest) = self.counters.entry(aggregate).or_default();
        let refusal = match first.expected {
            _ if !self.ids.insert(first.id) => Some(Refusal::Duplicate),
            expected => expected
                .filter(|expected| expected != last)
                .map(|_| Refusal::Conflict { actual: *last }),
        };
        published::<sqlx::Error>(
            &rows,
            refusal.map_or(Ok(Vec::new()), |refusal| Err((0, refusal))),
        )?;
        *last += i64::from(first.is_sequenced);
        let place = first.is_sequenced.then(|| (*last, to_json(latest)));
        for row in &rows {
            latest.extend(place.as_ref().map(|_| {
                (
                    row.topic.to_string(),
                    format!("{last}:{}", digest(first.id)),
                )
            }));
            self.records.push(arriving(
                outgoing(&self.source, row, place.as_ref(), now),
                self.records.len(),
            ));
        }
        Ok(self)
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
