//! An operator's handle on an inbox, and what it shows.

use super::errors::ErrorGroups;
use crate::error::Error;
use crate::model::entry::{State, WAITS_FOR_DEPENDENCY};
use crate::model::inbox_filter::Filter;
use crate::model::inbox_views::{
    ErrorGroup, Held, HeldCount, HeldSummary, Skip, Status, UnreadCause,
};
use crate::names::TableNames;
use crate::store::connections::{Connections, Session};
use crate::store::schema::Component;
use crate::store::traits::database::Database;
use crate::store::{migrate, schema};

const PAGE: u32 = 10_000;

/// An operator's handle on one consumer's tables, from [`Inbox::admin`](crate::Inbox::admin). Every
/// call is safe beside running instances.
#[derive(Debug)]
pub struct InboxAdmin<DB: Database> {
    pub(crate) consumer: String,
    pub(crate) group: String,
    pub(crate) connections: Connections<DB>,
    pub(crate) tables: TableNames,
}

impl<DB: Database> Clone for InboxAdmin<DB> {
    fn clone(&self) -> Self {
        Self {
            consumer: self.consumer.clone(),
            group: self.group.clone(),
            connections: self.connections.clone(),
            tables: self.tables.clone(),
        }
    }
}

impl<DB: Database> InboxAdmin<DB> {
    /// What is held, which records were never read, and which event types no handler took.
    pub async fn status(&self) -> Result<Status, Error> {
        let mut status = Status {
            held: self.counts().await?,
            outages: self
                .errors(&Filter::default().error(WAITS_FOR_DEPENDENCY))
                .await?,
            ..Status::default()
        };
        let mut session = self.connections.acquire().await?;
        // A database that only the first release has used has nothing more to show.
        if !session
            .run(|on| DB::columns(on, &self.tables, "_unread"))
            .await?
            .is_empty()
        {
            status.unread = session.run(|on| DB::list_unread(on, &self.tables)).await?;
            status.unhandled = session
                .run(|on| DB::unhandled_types(on, &self.tables))
                .await?;
        }
        Ok(status)
    }

    /// Ends the reports of unread records and of handlers that never matched, for those in `status`.
    /// Whatever has happened since it was taken is still reported. So is a partition that waits for a
    /// [`seek`](Self::seek).
    pub async fn acknowledge(&self, status: &Status) -> Result<(), Error> {
        let mut session = self.connect().await?;
        for unread in &status.unread {
            if unread.cause != UnreadCause::ReadByAnother {
                session
                    .run(|on| DB::remove_unread(on, &self.tables, unread))
                    .await?;
            }
        }
        for unhandled in &status.unhandled {
            session
                .run(|on| DB::acknowledge_types(on, &self.tables, &unhandled.topic))
                .await?;
        }
        Ok(())
    }

    /// How many events are held in each state that has any.
    pub async fn counts(&self) -> Result<Vec<(State, u64)>, Error> {
        let mut session = self.connect().await?;
        Ok(HeldCount::by_state(
            &session.run(|on| DB::count_held(on, &self.tables)).await?,
        ))
    }

    /// The events that are parked, stalled, failing, dead or late, with the reason for each.
    pub async fn list(&self, filter: &Filter) -> Result<Vec<Held>, Error> {
        Ok(self
            .connect()
            .await?
            .run(|on| DB::list_held(on, &self.tables, filter))
            .await?)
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
            let page = session
                .run(|on| DB::summarize_held(on, &self.tables, &filter))
                .await?;
            let next = page.get(PAGE as usize - 1).map(|last| last.id);
            page.into_iter().for_each(&mut visit);
            let Some(next) = next else { return Ok(()) };
            filter.after = next;
        }
    }

    /// The held event with this [`Held::id`].
    pub async fn find(&self, id: i64) -> Result<Held, Error> {
        let next = self
            .list(&Filter::default().after(id.saturating_sub(1)).limit(1))
            .await?;
        next.into_iter()
            .find(|held| held.id == id)
            .ok_or_else(|| not_held(id))
    }

    /// The latest skips, newest first.
    pub async fn skips(&self, limit: u32) -> Result<Vec<Skip>, Error> {
        Ok(self
            .connect()
            .await?
            .run(|on| DB::list_skips(on, &self.tables, None, limit))
            .await?)
    }

    pub(crate) async fn check(&self, components: &[Component]) -> Result<(), Error> {
        let remedy = format!(
            "call `Inbox::migrate`, or run `outbox inbox migrate --consumer {}`",
            self.consumer
        );
        migrate::check(&self.connections, &self.tables, components, &remedy).await
    }

    pub(super) async fn connect(&self) -> Result<Session<'_, DB>, Error> {
        self.check(&schema::held_events::<DB>()).await?;
        Ok(self.connections.acquire().await?)
    }
}

pub fn not_held(id: i64) -> Error {
    Error::Refused(format!(
        "no event is held under id {id}; it may have been handled since, so list them again"
    ))
}
