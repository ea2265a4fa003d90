//! Erases what an inbox holds of one aggregate.

use std::collections::BTreeSet;

use outbox_writer::__private::TWINS_HEADER;
use serde::Serialize;

use super::handle::InboxAdmin;
use crate::admin::erase::check_aggregate;
use crate::error::Error;
use crate::inbox::entry::{Entry, SkipReason, State, StreamId};
use crate::inbox::filter::Filter;
use crate::inbox::ordering::write_set::{Skipped, WriteSet};
use crate::inbox::sql::cursors::lock_streams;
use crate::inbox::sql::erase::{ERASED, erase_records, erase_skips, skips_naming};
use crate::inbox::sql::held::held_entries;
use crate::inbox::sql::rows::Values;
use crate::inbox::sql::write::write_changes;
use crate::inbox::views::HeldSummary;
use crate::wire::lineage::{LINEAGE_HEADER, SOURCE_HEADER};
use crate::wire::record::Record;

/// Events to a transaction. Their records are read whole.
const CHUNK: usize = 50;
/// An event's place in the order depends on these, and they hold only ids and numbers.
const KEPT_HEADERS: [&str; 3] = [TWINS_HEADER, LINEAGE_HEADER, SOURCE_HEADER];

/// What [`InboxAdmin::erase`] finds of an aggregate.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Erased {
    /// Held events, which lose their records and errors.
    pub events: u64,
    /// Those of them that had not been skipped. They will never be handled.
    pub unhandled: u64,
    /// Earlier skips, which lose their errors.
    pub skips: u64,
    /// Topics with held events that have this id or key, and name no aggregate type. They may be of another
    /// aggregate, so they stay. To erase them, give the topic as the type.
    pub unclear_topics: BTreeSet<String>,
}

/// An aggregate that is about to be erased from an inbox.
#[derive(Debug)]
#[must_use = "nothing is erased until this is run"]
pub struct Erase {
    admin: InboxAdmin,
    aggregate_type: String,
    id: String,
    found: Erased,
}

impl InboxAdmin {
    /// Finds the held events of one aggregate, from any source, to remove their payloads, headers and errors.
    /// Each then counts as skipped, so the aggregate goes on. Nothing changes until [`Erase::run`].
    pub async fn erase(&self, aggregate_type: &str, id: &str) -> Result<Erase, Error> {
        check_aggregate(aggregate_type, id)?;
        let mut erase = Erase {
            admin: self.clone(),
            aggregate_type: aggregate_type.to_owned(),
            id: id.to_owned(),
            found: Erased::default(),
        };
        erase.found = erase.go_through(false).await?;
        Ok(erase)
    }
}

impl Erase {
    /// What there was when it was counted.
    pub fn found(&self) -> &Erased {
        &self.found
    }

    /// Erases those, and any that have been held since. If it fails half way, run it again.
    pub async fn run(self) -> Result<Erased, Error> {
        self.go_through(true).await
    }

    async fn go_through(&self, is_real: bool) -> Result<Erased, Error> {
        let (mut held, mut erased) = (Vec::new(), Erased::default());
        self.admin
            .for_each(&Filter::default().aggregate(&self.id), |event| {
                held.push(event)
            })
            .await?;
        // From the last, or a running inbox would handle those behind the first ones that are skipped.
        held.sort_by(|one, other| {
            (&other.stream, other.position).cmp(&(&one.stream, one.position))
        });
        let mut streams = BTreeSet::from([StreamId::key(self.id.as_bytes())]);
        for events in held.chunks(CHUNK) {
            streams.extend(self.erase_held(events, is_real, &mut erased).await?);
        }
        let mut session = self.admin.connect().await?;
        let mut skips = skips_naming(&mut session, &self.id).await?;
        skips.retain(|(_, stream)| {
            streams.contains(stream) || stream.is_of(&self.aggregate_type, &self.id)
        });
        erased.skips = skips.len() as u64;
        if is_real {
            drop(session);
            erase_skips(&self.admin.store, skips.iter().map(|(id, _)| *id)).await?;
        }
        Ok(erased)
    }

    /// Gives the streams of those that are the aggregate's.
    async fn erase_held(
        &self,
        events: &[HeldSummary],
        is_real: bool,
        erased: &mut Erased,
    ) -> Result<Vec<StreamId>, Error> {
        let mut tx = self.admin.store.begin().await?;
        let streams = BTreeSet::from_iter(events.iter().map(|event| &event.stream));
        lock_streams(&mut tx, &Vec::from_iter(streams)).await?;
        let (ids, mut changes) = (
            Vec::from_iter(events.iter().map(|event| event.id)),
            WriteSet::default(),
        );
        for mut entry in held_entries(&mut tx, &ids, Values::All).await? {
            let Some(HeldSummary { stream, .. }) =
                events.iter().find(|event| Some(event.id) == entry.row)
            else {
                continue;
            };
            let is_skipped = entry.status.state == State::Skipped;
            match self.is_own(stream, &entry) {
                _ if is_skipped && entry.status.reason.as_deref() == Some(ERASED) => continue,
                Some(true) => {}
                found => {
                    erased
                        .unclear_topics
                        .extend(found.is_none().then(|| entry.meta.topic.clone()));
                    continue;
                }
            }
            (erased.events, erased.unhandled) =
                (erased.events + 1, erased.unhandled + u64::from(!is_skipped));
            changes.skips.extend((!is_skipped).then(|| Skipped {
                stream: stream.clone(),
                meta: entry.meta.clone(),
                gap: false,
                by: SkipReason::Operator,
                detail: ERASED.to_owned(),
            }));
            (entry.status.state, entry.status.retry_at) = (State::Skipped, None);
            entry.status.set_reason(ERASED.to_owned(), None);
            let kept = entry
                .record
                .headers
                .iter()
                .filter(|(name, _)| KEPT_HEADERS.contains(&&**name));
            entry.record = Record {
                headers: kept.cloned().collect(),
                ..Record::default()
            }
            .into();
            changes.woken.push(stream.clone());
            changes.updated.push(entry);
        }
        if is_real {
            let now = tx.now().await?;
            write_changes(&mut tx, &changes, now).await?;
            erase_records(&mut tx, &changes.updated).await?;
            tx.commit().await?;
        } else {
            tx.rollback().await?;
        }
        Ok(changes.woken)
    }

    /// `None` if nothing says what type of aggregate it is about.
    fn is_own(&self, stream: &StreamId, entry: &Entry) -> Option<bool> {
        let (kind, envelope) = (&self.aggregate_type, entry.record.envelope().ok());
        match envelope.filter(|envelope| !envelope.aggregate_type.is_empty()) {
            _ if stream.is_of(kind, &self.id) => Some(true),
            Some(named) => Some(
                named.aggregate_type == *kind && ["", &*self.id].contains(&&*named.aggregate_id),
            ),
            None => (entry.meta.topic == *kind).then_some(true),
        }
    }
}
