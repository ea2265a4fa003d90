//! An operator's handle on an inbox, and what it shows.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::errors::ErrorGroups;
use super::problems::problems;
use crate::db::store::{Session, Store};
use crate::error::Error;
use crate::inbox::entry::{State, WaitsFor};
use crate::inbox::filter::Filter;
use crate::inbox::setup::{Setup, check_tables};
use crate::inbox::sql::admin::{count_held, list_held, list_skips, read_status, summarize_held};
use crate::inbox::sql::held::held_entries;
use crate::inbox::sql::offsets::read_topics;
use crate::inbox::sql::reports::{acknowledge_types, remove_unread};
use crate::inbox::sql::rows::Values;
use crate::inbox::views::{ErrorGroup, Held, HeldCount, HeldSummary, Skip, Status, UnreadCause};
use crate::wire::record::Record;

const PAGE: u32 = 10_000;

/// An operator's handle on one consumer's tables, from [`Inbox::admin`](crate::Inbox::admin). Every
/// call is safe beside running instances.
#[derive(Clone, Debug)]
pub struct InboxAdmin {
    pub(super) consumer: String,
    pub(super) group: String,
    pub(super) store: Store,
}

impl InboxAdmin {
    pub(crate) fn new(inbox: &Setup) -> Self {
        Self {
            consumer: inbox.name.clone(),
            group: inbox.group.clone(),
            store: inbox.store(),
        }
    }

    /// What is held, which records were never read, and which event types no handler took.
    pub async fn status(&self) -> Result<Status, Error> {
        let mut status = read_status(&mut self.connect().await?).await?;
        if !status.held.is_empty() {
            let by_outage = Filter {
                waits_for: Some(WaitsFor::Dependency),
                ..Filter::default()
            };
            status.outages = self.errors(&by_outage).await?;
        }
        status.problems = problems(&mut self.store.acquire().await?, &status).await?;
        Ok(status)
    }

    /// The topics that the consumer reads, each with the sum of its offsets, which rises by one for each record.
    pub async fn topics(&self) -> Result<BTreeMap<String, u64>, Error> {
        Ok(read_topics(&mut self.connect().await?).await?)
    }

    /// Ends the reports of unread records and of handlers that never matched, for those in `status`.
    /// Whatever has happened since it was taken is still reported. So is a damaged batch.
    pub async fn acknowledge(&self, status: &Status) -> Result<(), Error> {
        let mut session = self.connect().await?;
        for unread in &status.unread {
            if unread.cause != UnreadCause::Damaged {
                remove_unread(&mut session, unread).await?;
            }
        }
        for unhandled in &status.unhandled {
            acknowledge_types(&mut session, &unhandled.topic).await?;
        }
        Ok(())
    }

    /// How many events are held in each state that has any.
    pub async fn counts(&self) -> Result<Vec<(State, u64)>, Error> {
        let mut session = self.connect().await?;
        Ok(HeldCount::by_state(&count_held(&mut session).await?))
    }

    /// The events that are parked, stalled, failing, dead or late, with the reason for each.
    pub async fn list(&self, filter: &Filter) -> Result<Vec<Held>, Error> {
        Ok(list_held(&mut self.connect().await?, filter).await?)
    }

    /// Groups all the events that match by their reasons, largest group first. The filter's limit is
    /// not used.
    pub async fn errors(&self, filter: &Filter) -> Result<Vec<ErrorGroup>, Error> {
        let mut groups = ErrorGroups::default();
        self.for_each(filter, |event| groups.add(&event)).await?;
        Ok(groups.largest_first())
    }

    /// Visits all the events that match, whatever the filter's limit.
    pub(super) async fn for_each(
        &self,
        filter: &Filter,
        mut visit: impl FnMut(HeldSummary),
    ) -> Result<(), Error> {
        let (mut session, mut filter) = (self.connect().await?, filter.clone().limit(PAGE));
        loop {
            let page = summarize_held(&mut session, &filter).await?;
            let next = page.get(PAGE as usize - 1).map(|last| last.id);
            page.into_iter().for_each(&mut visit);
            let Some(next) = next else { return Ok(()) };
            filter.after = next;
        }
    }

    /// The held event with this [`Held::id`].
    pub async fn find(&self, id: i64) -> Result<Option<Held>, Error> {
        let next = self
            .list(&Filter::default().after(id.saturating_sub(1)).limit(1))
            .await?;
        Ok(next.into_iter().find(|held| held.id == id))
    }

    /// The record of the held event with this [`Held::id`], as it arrived.
    pub async fn record(&self, id: i64) -> Result<Option<Record>, Error> {
        let entry = held_entries(&mut self.connect().await?, &[id], Values::All)
            .await?
            .pop();
        Ok(entry.map(|entry| Arc::unwrap_or_clone(entry.record)))
    }

    /// The latest skips, newest first.
    pub async fn skips(&self, limit: u32) -> Result<Vec<Skip>, Error> {
        Ok(list_skips(&mut self.connect().await?, None, limit).await?)
    }

    pub(super) async fn connect(&self) -> Result<Session, Error> {
        check_tables(&self.store, &self.consumer).await?;
        Ok(self.store.acquire().await?)
    }
}
