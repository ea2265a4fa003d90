//! The calls that need only the database.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use chrono::{DateTime, Utc};

use super::table::{AdminTable, Discard, PublishedRow};
use super::views::{Check, Filter, Recent, Status, StoredEvent};
use crate::error::Error;
use crate::kafka::config::Kafka;
use crate::relay::sending::Sending;
use crate::relay::source::{TableKind, unrelayed_problem};
use crate::wire::lineage::Previous;

const BLOCKED_SHOWN: u32 = 100;
/// Events may wait this long for a relay, which may be just about to start.
const WITHOUT_RELAY: Duration = Duration::from_secs(60);
/// As long as the alert `OutboxBehind` takes to fire.
const WITH_RELAY: Duration = Duration::from_secs(7 * 60);

/// An operator's handle on one table, from [`Outbox::admin`](crate::Outbox::admin).
///
/// Every call is safe beside a running relay. An existing table whose rows are deleted once
/// they are sent has nothing to replay, audit or purge, and refuses those calls.
#[derive(Clone)]
pub struct Admin {
    pub(super) table: Arc<dyn AdminTable>,
    pub(super) service: String,
    pub(super) max_event_bytes: Option<usize>,
}

impl Admin {
    pub(crate) fn new(
        table: Arc<dyn AdminTable>,
        service: &str,
        max_event_bytes: Option<usize>,
    ) -> Self {
        Self {
            table,
            service: service.to_owned(),
            max_event_bytes,
        }
    }

    /// The service whose outbox it is, or the name of another program's table.
    pub fn service(&self) -> &str {
        &self.service
    }

    /// Whether another program writes the table.
    pub fn is_existing_table(&self) -> bool {
        self.table.kind() != TableKind::Ours
    }

    /// What is pending, who leads, what is blocked, and whether any of that needs a person.
    pub async fn status(&self) -> Result<Status, Error> {
        let (mut status, flow) = self.flow().await?;
        status
            .problems
            .extend(flow.into_iter().filter_map(|check| check.problem));
        Ok(status)
    }

    /// The status without its problems, and the checks that find those.
    pub(super) async fn flow(&self) -> Result<(Status, [Check; 4]), Error> {
        self.table.check().await?;
        let (backlog, lease) = (self.table.backlog().await?, self.table.lease());
        let ((blocked_count, blocked), leader) =
            (lease.blocked(BLOCKED_SHOWN).await?, lease.leader().await?);
        let (sendable, copies) = (
            backlog.pending - backlog.held,
            self.table.unrelayed_copies().await?,
        );
        let waited = backlog.oldest.filter(|_| sendable > 0);
        let relay = match leader {
            _ if !copies.is_empty() => Some(unrelayed_problem(&copies)),
            None if waited > Some(WITHOUT_RELAY) => Some(format!(
                "{sendable} events wait, and no relay is running; start one"
            )),
            Some(_) if waited > Some(WITH_RELAY) && blocked.is_empty() => Some(format!(
                "{sendable} events wait, some since minutes ago; if their number does not fall, see the relay's log and `outbox doctor`"
            )),
            _ => None,
        };
        let blocks = blocked.first().map(|first| match blocked_count {
1 => format!("1 aggregate is blocked: {}", first.error),
_ => format!("{blocked_count} aggregates are blocked, and `outbox status` lists them; the first: {}", first.error),
});
        let overdue = self.table.overdue().await?;
        let schedule = (overdue.oldest > Some(WITHOUT_RELAY)).then(|| match leader {
            None => format!("{} scheduled events are overdue, and no relay is running; start one", overdue.events),
            Some(_) => format!("{} scheduled events are overdue; if their number does not fall, see the relay's log, and look for an open transaction with `outbox doctor`", overdue.events),
        });
        let checks = [
            ("scheduled events", schedule),
            ("relay", relay),
            ("blocked aggregates", blocks),
            ("publishing", self.table.write_problem().await?),
        ];
        let status = Status {
            pending: backlog.pending,
            held: backlog.held,
            oldest_pending: backlog.oldest,
            scheduled: self.table.scheduled().await?,
            overdue: overdue.events,
            oldest_overdue: overdue.oldest,
            leader,
            blocked_count,
            blocked,
            problems: Vec::new(),
        };
        Ok((
            status,
            checks.map(|(name, problem)| Check::new(name, problem)),
        ))
    }

    /// The source, topic prefix and wire format that the table has stored.
    pub async fn sending(&self) -> Result<Sending, Error> {
        Ok(Sending::stored(self.checked().await?.store()).await?)
    }

    /// Changes those that are not `None`, for every relay. One that runs starts over with them, or stops if it
    /// was given others.
    ///
    /// After a change of source, inboxes still know each aggregate that had begun, and its earlier events.
    pub async fn configure(&self, change: &Sending) -> Result<(), Error> {
        change.replace(self.checked().await?, &self.service).await
    }

    /// The topics of the pending and the latest events.
    pub async fn topics(&self) -> Result<BTreeSet<String>, Error> {
        let topics = self.checked().await?.topics().await?;
        Ok(topics.into_iter().map(|(topic, _)| topic).collect())
    }

    /// How many events were sent in the last `period`, if the table keeps count for so long.
    pub async fn sent_within(&self, period: Duration) -> Result<Option<u64>, Error> {
        Ok(self.checked().await?.sent_within(period).await?)
    }

    /// The types of the aggregates that have this id, and an event in the table.
    pub async fn aggregate_types(&self, id: &str) -> Result<Vec<String>, Error> {
        Ok(self.checked().await?.aggregate_types(id).await?)
    }

    pub(super) async fn cluster(&self, kafka: &Kafka) -> Result<Kafka, Error> {
        self.sending().await?.cluster(kafka, self.table.store())
    }

    async fn listed(
        &self,
        mut events: Vec<StoredEvent>,
        filter: &Filter,
    ) -> Result<Vec<StoredEvent>, Error> {
        // An inbox may know another program's event by an id in its payload.
        for event in events
            .iter_mut()
            .filter(|event| filter.omits_payloads && event.row_id.is_none())
        {
            event.payload = String::new();
        }
        self.with_sources(events).await
    }

    async fn with_sources(&self, mut events: Vec<StoredEvent>) -> Result<Vec<StoredEvent>, Error> {
        if events.is_empty() {
            return Ok(events);
        }
        let sending = Sending::stored(self.table.store()).await?;
        let wire = sending.wire(&self.service);
        for event in &mut events {
            let origin = wire.origin(
                event.previous.as_deref().map(Previous),
                Some(event.created_at.timestamp_millis()),
            );
            (event.source, event.origin) = (sending.source.clone(), origin.map(String::from));
        }
        Ok(events)
    }

    /// The first events that match, in the order of sending. The scheduled ones come last.
    pub async fn list(&self, filter: &Filter) -> Result<Vec<StoredEvent>, Error> {
        let table = self.checked().await?;
        match table.kind() {
            TableKind::Existing { .. } if filter.correlation_id.is_some() => Err(Error::Config(
                "another program's table cannot be searched by correlation id; give an aggregate"
                    .to_owned(),
            )),
            _ => self.listed(table.list(filter).await?, filter).await,
        }
    }

    /// The part of the table that holds about the last so many rows, and the time since which those were written.
    /// It is `None` if that is the whole table, and for another program's table.
    pub async fn recent(&self, rows: u64) -> Result<Option<(Recent, DateTime<Utc>)>, Error> {
        Ok(self.checked().await?.recent(rows).await?)
    }

    /// The events that have this text as their id, their correlation id or their aggregate's id. It may also
    /// be an aggregate's type and id, as in `order 7`. It gives the last `limit` and any that are
    /// scheduled, without their payloads. Only the id has an index, so on a large table give `recent`.
    pub async fn search(
        &self,
        text: &str,
        recent: Option<Recent>,
        limit: u32,
    ) -> Result<Vec<StoredEvent>, Error> {
        let filter = Filter {
            recent,
            omits_payloads: true,
            ..Filter::default().limit(limit)
        };
        self.listed(self.checked().await?.search(text, &filter).await?, &filter)
            .await
    }

    /// Takes back the event that is scheduled under this key, and says whether there was one.
    pub async fn cancel(&self, key: &str) -> Result<bool, Error> {
        outbox_writer::__private::check_schedule_key(key)?;
        Ok(self.checked().await?.cancel(key, None).await?)
    }

    /// As [`cancel`](Self::cancel), by the event's id. An event that has replaced it under its key stays.
    pub async fn cancel_event(&self, event_id: &str) -> Result<bool, Error> {
        match self
            .find(event_id)
            .await?
            .and_then(|event| Some((event.schedule_key?, event_id.parse().ok()?)))
        {
            Some((key, id)) => Ok(self.table.cancel(&key, Some(id)).await?),
            None => Ok(false),
        }
    }

    /// The event with this id. Text that is no id finds nothing.
    pub async fn find(&self, event_id: &str) -> Result<Option<StoredEvent>, Error> {
        let found = self.checked().await?.find(event_id).await?;
        Ok(self.with_sources(Vec::from_iter(found)).await?.pop())
    }

    /// Has the relay try this blocked event now, or every one. Returns how many there were.
    pub async fn retry(&self, event_id: Option<&str>) -> Result<u64, Error> {
        self.table.check().await?;
        match event_id {
            Some(event_id) => self.retry_rows(&self.row_ids(event_id).await?).await,
            None => Ok(self.table.lease().retry(None).await?),
        }
    }

    async fn retry_rows(&self, ids: &[String]) -> Result<u64, Error> {
        let mut total = 0;
        for id in ids {
            total += self.table.lease().retry(Some(id)).await?;
        }
        Ok(total)
    }

    /// The row with this id or, if it has twins, all of theirs, from the last that is sent.
    async fn row_ids(&self, id: &str) -> Result<Vec<String>, Error> {
        let event = match self.table.find(id).await {
            // A row that is too damaged to read must still be retried and discarded.
            Err(sqlx::Error::ColumnDecode { .. } | sqlx::Error::Database(_)) => None,
            found => found?,
        };
        let twins = event.as_ref().map(StoredEvent::twins).unwrap_or_default();
        Ok(match twins.event_id() {
            Some(_) => twins.row_ids().rev().map(String::from).collect(),
            None => vec![
                event
                    .and_then(|event| event.row_id)
                    .unwrap_or_else(|| id.to_lowercase()),
            ],
        })
    }

    /// Gives up on an unpublished event, with any twins that are unpublished, and says whether there was
    /// one. Its row stays.
    ///
    /// From our own table a placeholder of type `OutboxDiscarded` goes in its place, so that
    /// consumers do not wait for its number.
    ///
    /// While a relay runs, only a blocked event can be discarded: it may be sending any other.
    pub async fn discard(&self, event_id: &str) -> Result<bool, Error> {
        self.give_up(event_id, true).await
    }

    /// As [`discard`](Self::discard), but sends nothing: for an event whose topic will never
    /// exist, or takes no record at all. A consumer of that topic is left with a gap.
    pub async fn discard_without_placeholder(&self, event_id: &str) -> Result<bool, Error> {
        self.give_up(event_id, false).await
    }

    async fn give_up(&self, event_id: &str, placeholder: bool) -> Result<bool, Error> {
        self.table.check().await?;

        let (ids, mut found) = (self.row_ids(event_id).await?, false);
        // Those behind a blocked row first, while that still holds them back.
        for id in &ids {
            found |= self.discard_row(id, placeholder).await?;
        }
        self.retry_rows(&ids).await?;
        Ok(found)
    }

    async fn discard_row(&self, event_id: &str, placeholder: bool) -> Result<bool, Error> {
        let attempt = || async {
            match self.table.discard(event_id, placeholder).await? {
                Discard::InFlight => Err(Error::Refused(format!(
                    "event {event_id} is not blocked, so the relay may be sending it; stop the relay first"
                ))),
                outcome => Ok(outcome == Discard::Done),
            }
        };
        // A blocked event is in flight for a moment at each retry.
        let patience = ConstantBuilder::new()
            .with_delay(Duration::from_millis(250))
            .with_max_times(20);
        let in_flight = |error: &Error| matches!(error, Error::Refused(_));
        attempt.retry(patience).when(in_flight).await
    }

    /// Counts the events that were published longer ago than `older_than`. Nothing changes until
    /// [`Purge::run`]. An outbox that keeps its history is refused.
    pub async fn purge(&self, older_than: Duration) -> Result<Purge, Error> {
        let table = self.with_sent_rows().await?;
        if self.table.lease().keeps_history().await? {
            let table = &self.table.store().tables;
            return Err(Error::Config(format!(
                "`{table}` keeps its history, from which aggregates are loaded; leave it unpurged"
            )));
        }
        let count = table.count_expired(older_than).await?;
        Ok(Purge {
            admin: self.clone(),
            older_than,
            count,
        })
    }

    /// Fails if one of them has no route, and so could be neither looked for nor sent again.
    pub(super) async fn each_published(
        &self,
        filter: &Filter,
        each: &mut (dyn FnMut(PublishedRow) + Send),
    ) -> Result<(), Error> {
        if filter.correlation_id.is_some() {
            return Err(Error::Config(
                "only a list can go by correlation id; pick the events by aggregate or time"
                    .to_owned(),
            ));
        }
        let mut unrouted = BTreeSet::new();
        let mut sort = |row: PublishedRow| match row.existing {
            Some(existing) if row.topic.is_empty() => {
                unrouted
                    .extend((!row.discarded && unrouted.len() < 20).then_some(existing.event_type));
            }
            _ => each(row),
        };
        self.with_sent_rows()
            .await?
            .published(filter, &mut sort)
            .await?;
        match unrouted.is_empty() {
            true => Ok(()),
            false => Err(Error::Config(format!(
                "sent events of {:?} have no route; give each type one with --route, or --route-nowhere if they were never sent",
                Vec::from_iter(unrouted)
            ))),
        }
    }

    async fn with_sent_rows(&self) -> Result<&dyn AdminTable, Error> {
        if let TableKind::Existing {
            keeps_sent_rows: false,
        } = self.table.kind()
        {
            return Err(Error::Refused(format!(
                "the rows of `{}` are deleted once they are sent, so it has none for this; look in Kafka instead",
                &self.table.store().tables
            )));
        }
        self.checked().await
    }

    pub(super) async fn checked(&self) -> Result<&dyn AdminTable, Error> {
        self.table.check().await?;
        Ok(&*self.table)
    }
}

impl fmt::Debug for Admin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Admin")
            .field("tables", &self.table.store().tables)
            .finish_non_exhaustive()
    }
}

/// Published events that are about to be deleted.
#[derive(Debug)]
#[must_use = "nothing is deleted until this is run"]
pub struct Purge {
    admin: Admin,
    older_than: Duration,
    count: u64,
}

impl Purge {
    /// How many there were when they were counted.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Deletes them, and tells `progress` the total so far after each batch.
    pub async fn run(self, mut progress: impl FnMut(u64)) -> Result<u64, Error> {
        let (table, mut total) = (self.admin.checked().await?, 0);
        while total < self.count {
            match table.purge_some(self.older_than).await? {
                0 => break,
                deleted => total += deleted,
            }
            progress(total);
        }
        Ok(total)
    }
}
