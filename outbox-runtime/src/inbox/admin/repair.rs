//! Retries and skips held events, one or many.

use std::collections::HashMap;

use super::errors::ErrorGroups;
use super::handle::InboxAdmin;
use crate::error::Error;
use crate::inbox::entry::{Entry, SkipReason, State, StreamId, WaitsFor};
use crate::inbox::filter::Filter;
use crate::inbox::ordering::reorder_buffer;
use crate::inbox::ordering::write_set::{Skipped, WriteSet};
use crate::inbox::sql::admin::count_picked;
use crate::inbox::sql::cursors::lock_streams;
use crate::inbox::sql::held::{first_unskipped, held_entries};
use crate::inbox::sql::rows::Values;
use crate::inbox::sql::write::write_changes;
use crate::inbox::views::{ErrorGroup, Tally};

/// Events to a transaction.
const CHUNK: usize = 200;

#[derive(Clone, Copy, Debug)]
enum Action {
    Retry,
    Skip,
    SkipGap,
}

impl Action {
    /// Why it cannot be done to an event in this state.
    fn refusal(self, state: State) -> Option<&'static str> {
        match (self, state) {
            (Self::Retry, State::Parked | State::Stalled) => {
                Some("waits for an earlier event; fix that one, or skip the gap")
            }
            (Self::Retry, State::Skipped) => {
                Some("has been skipped; send it again from its producer")
            }
            (Self::Skip, State::Skipped) => {
                Some("has been skipped already; a running inbox removes it once it is next")
            }
            (Self::Retry | Self::Skip, _) | (Self::SkipGap, State::Parked | State::Stalled) => None,
            (Self::SkipGap, _) => Some(NO_GAP),
        }
    }

    fn apply(self, stream: &StreamId, entry: &mut Entry, changes: &mut WriteSet) {
        let Entry {
            meta,
            status,
            record,
            ..
        } = entry;
        match self {
            Self::Retry => entry.reset_attempts(),
            Self::SkipGap => status.gap_skip = Some(SkipReason::Operator),
            Self::Skip => {
                let reason = status.reason.as_deref().unwrap_or("behind another event");
                changes.skips.push(Skipped {
                    stream: stream.clone(),
                    meta: meta.clone(),
                    gap: false,
                    by: SkipReason::Operator,
                    detail: format!(
                        "partition {} offset {}, {}: {reason}",
                        record.partition, record.offset, status.state
                    ),
                });
                (status.state, status.retry_at) = (State::Skipped, None);
            }
        }
    }
}

const NO_GAP: &str = "waits for no missing event; fix the first held event of its stream";

/// Sorts each stream's events into their order.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Picked {
    stream: StreamId,
    position: i64,
    id: i64,
}

/// Held events that are about to be retried or skipped.
#[derive(Debug)]
#[must_use = "nothing changes until this is run"]
pub struct Repair {
    admin: InboxAdmin,
    action: Action,
    state: Option<State>,
    events: Vec<Picked>,
    errors: Vec<ErrorGroup>,
}

impl Repair {
    /// How many there are.
    pub fn count(&self) -> u64 {
        self.events.len() as u64
    }

    /// Why they are held.
    pub fn errors(&self) -> &[ErrorGroup] {
        &self.errors
    }

    /// Changes them, each aggregate's in order, and tells `progress` the total so far after each
    /// batch. An event that has been handled meanwhile, or has left the filter's state, is left out.
    pub async fn run(self, mut progress: impl FnMut(u64)) -> Result<u64, Error> {
        let mut total = 0;
        for events in self.events.chunks(CHUNK) {
            let still_fits = |state| self.state.is_none_or(|wanted| wanted == state);
            total += self
                .admin
                .update_held(events, self.action, still_fits)
                .await?;
            progress(total);
        }
        Ok(total)
    }
}

impl InboxAdmin {
    /// Has a dead, late or failing event tried now, with a fresh set of attempts. One that
    /// [its aggregate has passed](crate::inbox::Held::passed) is applied out of order.
    pub async fn retry(&self, id: i64) -> Result<(), Error> {
        self.update_one(id, Action::Retry).await
    }

    /// Gives up an event for good, and records that. Its aggregate goes on without it.
    pub async fn skip(&self, id: i64) -> Result<(), Error> {
        self.update_one(id, Action::Skip).await
    }

    /// Gives up on the missing events before this one, which then goes ahead. The skip is
    /// recorded when it does.
    pub async fn skip_gap(&self, id: i64) -> Result<(), Error> {
        let held = self.find(id).await?.ok_or_else(|| not_held(id))?;
        if !matches!(held.waits_for, Some(WaitsFor::Predecessor | WaitsFor::Twin))
            || !self
                .is_first_waiting(&StreamId::stored(&held.stream), id)
                .await?
        {
            return Err(Error::Refused(format!("held event {id} {NO_GAP}")));
        }
        self.update_one(id, Action::SkipGap).await
    }

    /// Counts the events that match, without reading them. The filter's limit is not used.
    pub async fn tally(&self, filter: &Filter) -> Result<Tally, Error> {
        let mut tally = Tally::default();
        for (state, events, last_id) in count_picked(&mut self.connect().await?, filter).await? {
            let if_open_to = |action: Action| action.refusal(state).map_or(events, |_| 0);
            tally.events += events;
            tally.retriable += if_open_to(Action::Retry);
            tally.skippable += if_open_to(Action::Skip);
            tally.last_id = tally.last_id.max(last_id);
        }
        Ok(tally)
    }

    /// Finds all the events that match and can be [retried](Self::retry). The filter's limit is not
    /// used. Nothing changes until [`Repair::run`].
    pub async fn retry_all(&self, filter: &Filter) -> Result<Repair, Error> {
        self.plan(filter, Action::Retry).await
    }

    /// As [`retry_all`](Self::retry_all), to [skip](Self::skip) them.
    pub async fn skip_all(&self, filter: &Filter) -> Result<Repair, Error> {
        self.plan(filter, Action::Skip).await
    }

    async fn plan(&self, filter: &Filter, action: Action) -> Result<Repair, Error> {
        let (mut events, mut errors) = (Vec::new(), ErrorGroups::default());
        self.for_each(filter, |event| {
            if action.refusal(event.state).is_none() {
                errors.add(&event);
                events.push(Picked {
                    stream: event.stream,
                    position: event.position,
                    id: event.id,
                });
            }
        })
        .await?;
        events.sort();
        Ok(Repair {
            admin: self.clone(),
            action,
            state: filter.state,
            events,
            errors: errors.largest_first(),
        })
    }

    /// An event keeps its reason when an earlier one arrives, so the reason does not show this.
    async fn is_first_waiting(&self, stream: &StreamId, id: i64) -> Result<bool, Error> {
        let (mut session, mut start) = (self.store.acquire().await?, reorder_buffer::START);
        while let Some(Entry { row, status, .. }) =
            first_unskipped(&mut session, stream, start).await?
        {
            if !status.passed {
                return Ok(row == Some(id));
            }
            start = (status.position, row.unwrap_or_default());
        }
        Ok(false)
    }

    async fn update_one(&self, id: i64, action: Action) -> Result<(), Error> {
        let stream = StreamId::stored(&self.find(id).await?.ok_or_else(|| not_held(id))?.stream);
        let mut refusal = None;
        let note_refusal = |state| {
            refusal = action.refusal(state);
            true
        };
        let updated = self
            .update_held(
                &[Picked {
                    stream,
                    position: 0,
                    id,
                }],
                action,
                note_refusal,
            )
            .await?;
        match refusal {
            Some(problem) => Err(Error::Refused(format!("held event {id} {problem}"))),
            None if updated == 0 => Err(not_held(id)),
            None => Ok(()),
        }
    }

    /// Changes events under their streams' locks, and has the streams looked at. Says how many.
    async fn update_held(
        &self,
        events: &[Picked],
        action: Action,
        mut fits: impl FnMut(State) -> bool,
    ) -> Result<u64, Error> {
        let stream_of: HashMap<i64, &StreamId> = events
            .iter()
            .map(|event| (event.id, &event.stream))
            .collect();
        let ids: Vec<i64> = events.iter().map(|event| event.id).collect();
        let mut streams: Vec<&StreamId> = events.iter().map(|event| &event.stream).collect();
        streams.dedup();
        let mut tx = self.store.begin().await?;
        lock_streams(&mut tx, &streams).await?;
        let mut changes = WriteSet::default();
        for mut entry in held_entries(&mut tx, &ids, Values::None).await? {
            let state = entry.status.state;
            if let Some(&stream) = entry.row.and_then(|row| stream_of.get(&row))
                && fits(state)
                && action.refusal(state).is_none()
            {
                action.apply(stream, &mut entry, &mut changes);
                changes.updated.push(entry);
            }
        }
        changes.woken.extend(streams.into_iter().cloned());
        let now = tx.now().await?;
        write_changes(&mut tx, &changes, now).await?;
        tx.commit().await?;
        Ok(changes.updated.len() as u64)
    }
}

fn not_held(id: i64) -> Error {
    Error::Refused(format!(
        "no event is held under id {id}; it may have been handled since, so list them again"
    ))
}
