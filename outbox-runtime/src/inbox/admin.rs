//! What an operator can do. None of it needs handlers or Kafka: a running instance does the rest.

use chrono::Utc;

use super::ordering::reorder_buffer;
use crate::error::Error;
use crate::model::entry::{Entry, SkipReason, State, StreamId};
use crate::model::inbox_views::{Filter, Held, Skip, Status, UnreadCause};
use crate::model::write_set::{Skipped, WriteSet};
use crate::names::TableNames;
use crate::store::connections::{Connections, Session};
use crate::store::schema::Component;
use crate::store::traits::database::Database;
use crate::store::{migrate, schema};

/// An operator's handle on one consumer's tables, from [`Inbox::admin`](crate::Inbox::admin). Every
/// call is safe beside running instances.
#[derive(Debug)]
pub struct InboxAdmin<DB: Database> {
    pub(super) consumer: String,
    pub(super) group: String,
    pub(super) connections: Connections<DB>,
    pub(super) tables: TableNames,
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
        Ok(self
            .connect()
            .await?
            .run(|on| DB::count_held(on, &self.tables))
            .await?)
    }

    /// The events that are parked, stalled, failing, dead or late, with the reason for each.
    pub async fn list(&self, filter: &Filter) -> Result<Vec<Held>, Error> {
        Ok(self
            .connect()
            .await?
            .run(|on| DB::list_held(on, &self.tables, filter))
            .await?)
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
            .run(|on| DB::list_skips(on, &self.tables, limit))
            .await?)
    }

    /// Has a dead, late or failing event tried now, with a fresh set of attempts. One that
    /// [its aggregate has passed](Held::passed) is applied out of order.
    pub async fn retry(&self, id: i64) -> Result<(), Error> {
        self.update_held(id, |_, entry, _| match entry.status.state {
            State::Parked | State::Stalled => {
                Err("waits for an earlier event; fix that one, or skip the gap")
            }
            State::Skipped => Err("has been skipped; send it again from its producer"),
            _ => {
                entry.reset_attempts();
                Ok(())
            }
        })
        .await
    }

    /// Gives up an event for good, and records that. Its aggregate goes on without it.
    pub async fn skip(&self, id: i64) -> Result<(), Error> {
        self.update_held(id, |stream, entry, changes| {
            let Entry {
                meta,
                status,
                record,
                ..
            } = entry;
            if status.state == State::Skipped {
                return Err("has been skipped already; a running inbox removes it once it is next");
            }
            let detail = format!(
                "partition {} offset {}, {}: {}",
                record.partition,
                record.offset,
                status.state,
                status.reason.as_deref().unwrap_or("behind another event")
            );
            let (stream, meta) = (stream.clone(), meta.clone());
            changes.skips.push(Skipped {
                stream,
                meta,
                gap: false,
                by: SkipReason::Operator,
                detail,
            });
            status.state = State::Skipped;
            status.retry_at = None;
            Ok(())
        })
        .await
    }

    /// Gives up on the missing events before this one, which then goes ahead. The skip is
    /// recorded when it does.
    pub async fn skip_gap(&self, id: i64) -> Result<(), Error> {
        let is_first = self.is_first_waiting(id).await?;
        self.update_held(id, |_, entry, _| {
            let waits = matches!(entry.status.state, State::Parked | State::Stalled);
            if !waits || !is_first || entry.status.reason.is_none() || entry.meta.sequence.is_none()
            {
                return Err("waits for no missing event; fix the first held event of its stream");
            }
            entry.status.gap_skip = Some(SkipReason::Operator);
            Ok(())
        })
        .await
    }

    /// An event keeps its reason when an earlier one arrives, so the reason does not show this.
    async fn is_first_waiting(&self, id: i64) -> Result<bool, Error> {
        let stream = StreamId::stored(&self.find(id).await?.stream);
        let mut start = reorder_buffer::START;
        loop {
            let starts = [(&stream, start)];
            let page = self
                .connections
                .acquire()
                .await?
                .run(|on| DB::held_after(on, &self.tables, &starts, 1))
                .await?;
            match page
                .first()
                .map(|(_, entry)| (entry.row.unwrap_or_default(), &entry.status))
            {
                Some((row, status)) if status.passed || status.state == State::Skipped => {
                    start = (status.position, row)
                }
                first => return Ok(first.is_some_and(|(row, _)| row == id)),
            }
        }
    }

    /// Changes a held event under its stream's lock, and has the stream looked at.
    async fn update_held(
        &self,
        id: i64,
        change: impl FnOnce(&StreamId, &mut Entry, &mut WriteSet) -> Result<(), &'static str>,
    ) -> Result<(), Error> {
        let stream = StreamId::stored(&self.find(id).await?.stream);
        let mut tx = self.connections.begin(DB::begin).await?;
        let streams = [&stream];
        tx.run(|on| DB::lock_streams(on, &self.tables, &streams))
            .await?;
        let entry = tx.run(|on| DB::held_entry(on, &self.tables, id)).await?;
        let mut entry = entry.ok_or_else(|| not_held(id))?;
        let mut changes = WriteSet::default();
        change(&stream, &mut entry, &mut changes)
            .map_err(|problem| Error::Refused(format!("held event {id} {problem}")))?;
        changes.updated.push(entry);
        changes.woken.push(stream);
        tx.run(|on| DB::write_changes(on, &self.tables, &changes, Utc::now()))
            .await?;
        Ok(tx.commit().await?)
    }

    pub(super) async fn check(&self, components: &[Component]) -> Result<(), Error> {
        let remedy = format!(
            "call `Inbox::migrate`, or run `outbox inbox migrate --consumer {}`",
            self.consumer
        );
        migrate::check(&self.connections, &self.tables, components, &remedy).await
    }

    async fn connect(&self) -> Result<Session<'_, DB>, Error> {
        self.check(&schema::held_events::<DB>()).await?;
        Ok(self.connections.acquire().await?)
    }
}

fn not_held(id: i64) -> Error {
    Error::Refused(format!(
        "no event is held under id {id}; it may have been handled since, so list them again"
    ))
}
