//! Gathers what became of some events, from every outbox and consumer.

use std::time::Duration;

use chrono::{DateTime, Utc};
use futures_util::future::{join_all, try_join_all};
use outbox_runtime::admin::{EventState, StoredEvent};
use outbox_runtime::inbox::{Filter, Held, Trace};

use super::reach::Reach;
use crate::fleet::{Consumer, Fleet, Outbox};
use crate::problem::Problem;

/// Each is looked for at every consumer of its topic.
pub const MOST_EVENTS: usize = 30;

pub struct Entry<'a> {
    pub outbox: &'a Outbox,
    /// The event, and then its other versions.
    pub versions: Vec<StoredEvent>,
    pub outcomes: Vec<(&'a str, Trace)>,
}

#[derive(Default)]
pub struct Timeline<'a> {
    pub entries: Vec<Entry<'a>>,
    /// Earlier events match too.
    pub is_cut: bool,
    /// Held events that match, and that no entry has.
    pub strays: Vec<(&'a str, Vec<Held>)>,
    /// The outboxes that were searched only since a time.
    pub searched_since: Vec<(&'a str, DateTime<Utc>)>,
    pub failures: Vec<(&'a str, Problem)>,
}

impl Entry<'_> {
    /// One version may have been sent, and another discarded.
    pub fn event(&self) -> &StoredEvent {
        self.versions
            .iter()
            .find(|row| row.state != EventState::Discarded)
            .unwrap_or(&self.versions[0])
    }
}

impl<'a> Timeline<'a> {
    pub async fn of(fleet: &'a Fleet, text: &str, reach: Reach) -> Self {
        let (mut timeline, patience) = (
            Self::default(),
            Duration::from_secs(if reach.is_default() { 3 } else { 60 }),
        );
        let searches = fleet
            .outboxes
            .iter()
            .map(|outbox| within(patience, search(outbox, text, reach)));
        let holdings = fleet
            .consumers
            .iter()
            .map(|consumer| within(patience, held_matches(consumer, text)));
        let (found, held, ()) =
            tokio::join!(join_all(searches), join_all(holdings), fleet.sample());
        for (outbox, found) in fleet.outboxes.iter().zip(found) {
            let Some((events, since)) = timeline.note(&outbox.name, found) else {
                continue;
            };
            timeline
                .searched_since
                .extend(since.map(|time| (&*outbox.name, time)));
            events
                .into_iter()
                .for_each(|event| timeline.add(outbox, event));
        }
        timeline.keep_the_latest();

        let consumers = fleet
            .consumers
            .iter()
            .zip(held)
            .filter_map(|(consumer, held)| Some((consumer, timeline.note(&consumer.name, held)?)));
        let consumers = Vec::from_iter(consumers);
        let asked = join_all(
            consumers
                .iter()
                .map(|(consumer, _)| within(patience, outcomes(consumer, &timeline.entries))),
        )
        .await;
        for ((consumer, mut held), outcomes) in consumers.into_iter().zip(asked) {
            for (index, outcome) in timeline.note(&consumer.name, outcomes).unwrap_or_default() {
                held.retain(|held| !matches!(&outcome, Trace::Held(known) if known.id == held.id));
                if !matches!(outcome, Trace::NotSubscribed) {
                    timeline.entries[index]
                        .outcomes
                        .push((&consumer.name, outcome));
                }
            }
            timeline
                .strays
                .extend((!held.is_empty()).then_some((&*consumer.name, held)));
        }
        timeline
    }

    fn note<T>(&mut self, name: &'a str, answer: Result<T, Problem>) -> Option<T> {
        answer
            .map_err(|problem| self.failures.push((name, problem)))
            .ok()
    }

    fn add(&mut self, outbox: &'a Outbox, event: StoredEvent) {
        match self
            .entries
            .iter_mut()
            .rfind(|entry| event.is_twin_of(&entry.versions[0]))
        {
            Some(entry) => entry.versions.push(event),
            None => self.entries.push(Entry {
                outbox,
                versions: vec![event],
                outcomes: Vec::new(),
            }),
        }
    }

    /// Sorts them by time. Each outbox's stay in their own order, whatever its clock has done.
    fn keep_the_latest(&mut self) {
        let (mut timed, mut last) = (Vec::new(), None);
        for entry in self.entries.drain(..) {
            let (outbox, event) = (&entry.outbox.name, entry.event());
            let earliest = last
                .filter(|(name, _)| *name == outbox)
                .map(|(_, time)| time);
            let time = event
                .due_at
                .unwrap_or(event.created_at)
                .max(earliest.unwrap_or_default());
            last = Some((outbox, time));
            timed.push((time, entry));
        }
        timed.sort_by_key(|(time, _)| *time);
        let surplus = timed.len().saturating_sub(MOST_EVENTS);
        self.is_cut = surplus > 0;
        self.entries
            .extend(timed.into_iter().skip(surplus).map(|(_, entry)| entry));
    }
}

/// One database that hangs must not keep the others' answers back.
async fn within<T>(
    patience: Duration,
    asking: impl Future<Output = Result<T, Problem>>,
) -> Result<T, Problem> {
    let late = |_| {
        Problem::new(
            axum::http::StatusCode::GATEWAY_TIMEOUT,
            format!("its database gave no answer in {} s", patience.as_secs()),
        )
    };
    tokio::time::timeout(patience, asking).await.map_err(late)?
}

async fn search(
    outbox: &Outbox,
    text: &str,
    reach: Reach,
) -> Result<(Vec<StoredEvent>, Option<DateTime<Utc>>), Problem> {
    let admin = outbox.reachable()?;
    let (recent, since) = reach.in_outbox(admin).await?.unzip();
    let mut events = admin.search(text, recent, MOST_EVENTS as u32 + 1).await?;
    // What blocks an aggregate is shown however old it is.
    let sample = outbox.sample.last();
    for block in sample
        .iter()
        .filter_map(|sample| sample.outbox())
        .flat_map(|status| &status.blocked)
    {
        let is_meant = block.aggregate_id == text
            || text.split_once(' ') == Some((&block.aggregate_type, &block.aggregate_id));
        if is_meant
            && let Some(event) = admin.find(&block.event_id).await?
            && events.iter().all(|known| known.id != event.id)
        {
            events.insert(0, event);
        }
    }
    Ok((events, since))
}

/// These are found even if their outbox is not the console's, or no longer has them.
async fn held_matches(consumer: &Consumer, text: &str) -> Result<Vec<Held>, Problem> {
    let (admin, all) = (
        consumer.reachable()?,
        Filter::default().limit(MOST_EVENTS as u32),
    );
    let (kind, id) = text.split_once(' ').unwrap_or(("", text));
    let filters = [
        all.clone().event_id(text),
        all.clone().aggregate(text),
        all.aggregate(id),
    ];
    let mut lists = try_join_all(
        filters[..if kind.is_empty() { 2 } else { 3 }]
            .iter()
            .map(|filter| admin.list(filter)),
    )
    .await?;
    if let Some(of_any_type) = lists.get_mut(2) {
        of_any_type.retain(|held| {
            held.stream
                .split('/')
                .rev()
                .skip(1)
                .any(|part| part == kind)
        });
    }
    let mut held = lists.concat();
    held.sort_by_key(|held| held.id);
    held.dedup_by_key(|held| held.id);
    Ok(held)
}

/// By the index of each entry whose topic it reads.
async fn outcomes(
    consumer: &Consumer,
    entries: &[Entry<'_>],
) -> Result<Vec<(usize, Trace)>, Problem> {
    let sample = consumer.sample.last();
    let topics = sample
        .as_ref()
        .and_then(|sample| sample.topics())
        .filter(|topics| !topics.is_empty());
    let is_read = |row: &StoredEvent| {
        row.due_at.is_none() && topics.is_none_or(|topics| topics.contains_key(&row.topic))
    };
    let mut asking = Vec::new();
    for (index, entry) in entries
        .iter()
        .enumerate()
        .filter(|(_, entry)| entry.versions.iter().any(is_read))
    {
        asking.push(async move {
            consumer
                .admin
                .trace(entry.outbox.admin.service(), entry.event())
                .await
                .map(|outcome| (index, outcome))
        });
    }
    Ok(try_join_all(asking).await?)
}
