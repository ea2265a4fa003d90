//! Several services, with the relay, the broker and the clock played by the test.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use chrono::TimeDelta;
use outbox_contracts::Decode;

use super::feed::Feed;
use super::records::{arriving, outgoing, wire};
use crate::db::database::Database;
use crate::db::store::Store;
use crate::error::Error;
use crate::inbox::admin::handle::InboxAdmin;
use crate::inbox::builder::Inbox;
use crate::inbox::filter::Filter;
use crate::inbox::handler::received::{Delivery, Received};
use crate::inbox::handler::registry::decode;
use crate::inbox::setup::Setup;
use crate::inbox::views::Held;
use crate::inbox::worker::pool::WorkerPool;
use crate::outbox::handle::Outbox;
use crate::outbox::sql::due::publish_due;
use crate::outbox::sql::history::all_records;
use crate::outbox::sql::schedule::{bring_forward, waiting};
use crate::relay::wake::Wake;
use crate::time::time_delta;
use crate::wire::record::Record;

/// Handlers that answer each other for longer than this are taken to do so for ever.
const MOST_ROUNDS: usize = 1000;

/// Carries events from some outboxes to some inboxes, as relays and Kafka would, and lets a test move time on.
///
/// Their tables must have been migrated, in databases that no relay is using.
///
/// ```no_run
/// # use outbox_runtime::{Decode, Draft, Error, Inbox, Outbox, sqlx, testing::{Feed, Saga}};
/// # use std::time::Duration;
/// # async fn test<TimedOut: Decode>(outbox: Outbox<sqlx::Postgres>, inbox: Inbox<sqlx::Postgres>, placed: Draft) -> Result<(), Error> {
/// let mut saga = Saga::new().outbox(&outbox).inbox(&inbox);
/// saga.deliver(&Feed::new("order").event(placed)?).await?;
/// assert_eq!(saga.scheduled::<TimedOut>().await?[0].key, "payment-timeout/7");
///
/// saga.advance(Duration::from_secs(900)).await?;
/// assert_eq!(saga.published::<TimedOut>()?.len(), 1);
/// # Ok(())
/// # }
/// ```
#[derive(Default)]
pub struct Saga {
    /// Each with its service's name.
    outboxes: Vec<(String, Store)>,
    inboxes: Vec<Setup>,
    /// What the outboxes have sent, in order, and the ids of those rows.
    sent: Vec<Record>,
    sent_ids: HashSet<String>,
}

/// An event that waits for its time.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scheduled<T> {
    /// The key under which it was scheduled.
    pub key: String,
    /// How long it has still to wait.
    pub due_in: Duration,
    /// As its handler will get it, but for the sequence.
    pub event: Received<T>,
}

impl Saga {
    /// No outboxes and no inboxes yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an outbox, whose events go to every inbox that subscribes to their topics.
    #[must_use]
    pub fn outbox<DB: Database>(mut self, outbox: &Outbox<DB>) -> Self {
        self.outboxes.push((outbox.service.clone(), outbox.store()));
        self
    }

    /// Adds an inbox.
    #[must_use]
    pub fn inbox<DB: Database>(mut self, inbox: &Inbox<DB>) -> Self {
        self.inboxes.push(inbox.setup.clone());
        self
    }

    /// Delivers the events of a service that is not part of the test, and then [settles](Self::settle).
    pub async fn deliver(&mut self, feed: &Feed) -> Result<Vec<Held>, Error> {
        self.hand_out(&feed.records).await?;
        self.settle().await
    }

    /// Delivers what has been committed to the outboxes or has fallen due, and what the handlers publish in turn,
    /// until nothing is left.
    ///
    /// Returns all that the inboxes then hold. It does not wait for retries, so a handler's failure shows there.
    pub async fn settle(&mut self) -> Result<Vec<Held>, Error> {
        for _ in 0..MOST_ROUNDS {
            let before = self.sent.len();
            for (service, store) in &self.outboxes {
                publish_due(store, &Wake::default()).await?;
                for record in all_records(store, &wire(service)).await? {
                    if self.sent_ids.insert(record.id.clone()) {
                        self.sent.push(arriving(record, self.sent.len()));
                    }
                }
            }
            if self.sent.len() == before {
                return self.held().await;
            }
            self.hand_out(&self.sent[before..]).await?;
        }
        Err(Error::Refused(format!(
            "the handlers still publish after {MOST_ROUNDS} rounds; look for two that answer each other"
        )))
    }

    /// Moves time on for the scheduled events, and [settles](Self::settle) as each falls due. So a timeout
    /// that the handler of another has scheduled fires too, if it lies within the period.
    pub async fn advance(&mut self, period: Duration) -> Result<Vec<Held>, Error> {
        let (mut left, mut held) = (time_delta(period), self.settle().await?);
        while left > TimeDelta::zero() {
            let mut step = left;
            for (_, store) in &self.outboxes {
                let waits = waiting(store).await?.into_iter().map(|row| row.due_in);
                step = waits
                    .filter(|wait| *wait > TimeDelta::zero())
                    .fold(step, TimeDelta::min);
            }
            for (_, store) in &self.outboxes {
                bring_forward(store, step).await?;
            }
            (left, held) = (left - step, self.settle().await?);
        }
        Ok(held)
    }

    /// The events of a type or a family that the outboxes have sent so far, in order. Of twins it gives
    /// the highest version that `T` takes.
    pub fn published<T: Decode>(&self) -> Result<Vec<Received<T>>, Error> {
        let twins = self
            .sent
            .chunk_by(|one, next| one.header("eventId") == next.header("eventId"));
        twins.filter_map(|twins| read(twins).transpose()).collect()
    }

    /// The events of a type or a family that are scheduled, from the first to fall due.
    pub async fn scheduled<T: Decode>(&self) -> Result<Vec<Scheduled<T>>, Error> {
        let mut scheduled = Vec::new();
        for (service, store) in &self.outboxes {
            for row in waiting(store).await? {
                let twins = Vec::from_iter(
                    row.events
                        .iter()
                        .map(|event| arriving(outgoing(service, event, None, row.due_at), 0)),
                );
                let due_in = row.due_in.to_std().unwrap_or_default();
                scheduled.extend(read(&twins)?.map(|event| Scheduled {
                    key: row.key,
                    due_in,
                    event,
                }));
            }
        }
        scheduled.sort_by_key(|event| event.due_in);
        Ok(scheduled)
    }

    async fn hand_out(&self, records: &[Record]) -> Result<(), Error> {
        for inbox in &self.inboxes {
            WorkerPool::feed(inbox, records).await?;
        }
        Ok(())
    }

    async fn held(&self) -> Result<Vec<Held>, Error> {
        let mut held = Vec::new();
        for inbox in &self.inboxes {
            held.extend(
                InboxAdmin::new(inbox)
                    .list(&Filter::default().limit(u32::MAX))
                    .await?,
            );
        }
        Ok(held)
    }
}

/// `twins` has the versions of one event, from the lowest. It gives `None` if `T` takes none of them.
fn read<T: Decode>(twins: &[Record]) -> Result<Option<Received<T>>, Error> {
    for record in twins.iter().rev() {
        let envelope = record
            .envelope()
            .map_err(|error| Error::InvalidEvent(error.to_string()))?;
        if T::MEMBERS.iter().any(|info| {
            info.topic().as_str() == record.topic
                && info.matches(&envelope.event_type, envelope.event_version)
        }) {
            let event =
                decode(&envelope).map_err(|error| Error::InvalidEvent(error.to_string()))?;
            let delivery = Delivery {
                envelope: Arc::new(envelope),
                record: Arc::new(record.clone()),
                attempt: 1,
            };
            return Ok(Some(Received { event, delivery }));
        }
    }
    Ok(None)
}

impl fmt::Debug for Saga {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Saga")
            .field("outboxes", &self.outboxes)
            .finish_non_exhaustive()
    }
}
