//! What an operator asks of a table, beyond what its relay does.

use std::hash::{BuildHasher as _, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::views::{Check, Erased, Filter, Recent, StoredEvent};
use crate::db::by_key::ByKey;
use crate::error::Error;
use crate::relay::source::Source;
use crate::wire::twins::Twins;

/// The events of an outbox of ours, and its counters.
pub const EVENTS: ByKey = ByKey {
    table: "{table}",
    key: &["id"],
};
pub const COUNTERS: ByKey = ByKey {
    table: "{table_counters}",
    key: &["aggregate_type", "aggregate_id"],
};

/// A row that is marked as published.
pub struct PublishedRow {
    pub id: Uuid,
    pub twins: Twins,
    pub topic: String,
    pub key: String,
    pub aggregate_type: String,
    pub aggregate_id: String,
    pub sequence: Option<u64>,
    pub published_at: DateTime<Utc>,
    pub discarded: bool,
    pub existing: Option<Box<ExistingIdentity>>,
}

/// How the record of a row in an existing table is known. An earlier poller may have sent no header.
pub struct ExistingIdentity {
    pub row_id: String,
    pub event_id: String,
    pub event_type: String,
    pub digest: u64,
}

impl ExistingIdentity {
    pub fn digest(key: Option<&[u8]>, value: Option<&[u8]>) -> u64 {
        BuildHasherDefault::<DefaultHasher>::default().hash_one((key.unwrap_or_default(), value))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Discard {
    Done,
    /// There is no such unpublished event.
    Absent,
    /// It is not held, and a relay is running.
    InFlight,
}

impl Discard {
    #[cfg(feature = "existing")]
    pub fn of(was_changed: bool, is_pending: bool) -> Self {
        match (was_changed, is_pending) {
            (true, _) => Self::Done,
            (false, true) => Self::InFlight,
            (false, false) => Self::Absent,
        }
    }
}

#[async_trait]
pub trait AdminTable: Source {
    /// Fails unless the tables are as a relay needs them.
    async fn check(&self) -> Result<(), Error>;

    async fn list(&self, filter: &Filter) -> sqlx::Result<Vec<StoredEvent>>;

    /// Text that is no id finds nothing.
    async fn find(&self, id: &str) -> sqlx::Result<Option<StoredEvent>>;

    /// The published and discarded rows that match, in order of position.
    async fn published(
        &self,
        filter: &Filter,
        each: &mut (dyn FnMut(PublishedRow) + Send),
    ) -> sqlx::Result<()>;

    /// Makes published rows pending again, and says how many there were.
    async fn unpublish(&self, ids: &[Uuid]) -> sqlx::Result<u64>;

    /// Gives up on an unpublished event, unless a relay may be sending it.
    async fn discard(&self, id: &str, placeholder: bool) -> sqlx::Result<Discard>;

    /// How many rows were published longer ago than `period`; none where history is kept.
    async fn count_expired(&self, period: Duration) -> sqlx::Result<u64>;

    /// The topics in use, each with the size of its largest unpublished payload.
    async fn topics(&self) -> sqlx::Result<Vec<(String, u64)>>;

    /// The types of the aggregates that have this id, and an event in the table.
    async fn aggregate_types(&self, id: &str) -> sqlx::Result<Vec<String>>;

    /// The part that holds the last so many rows, and when it begins; `None` if that is the whole table.
    async fn recent(&self, _rows: u64) -> sqlx::Result<Option<(Recent, DateTime<Utc>)>> {
        Ok(None)
    }

    /// The last events that [`Admin::search`](super::handle::Admin::search) describes. The filter has no condition
    /// but `recent`.
    async fn search(&self, text: &str, filter: &Filter) -> sqlx::Result<Vec<StoredEvent>> {
        let types = self.aggregate_types(text).await?;
        let mut events = Vec::from_iter(self.find(text).await?);
        for (kind, id) in Vec::from_iter(
            types
                .iter()
                .map(|kind| (&**kind, text))
                .chain(text.split_once(' ')),
        ) {
            let known = events.first().map(|event| event.id);
            let more = self.list(&filter.clone().aggregate(kind, id)).await?;
            events.extend(more.into_iter().filter(|event| Some(event.id) != known));
        }
        Ok(events)
    }

    async fn sent_within(&self, _period: Duration) -> sqlx::Result<Option<u64>> {
        Ok(None)
    }

    /// Unless `is_real`, it only counts.
    async fn erase(&self, _aggregate: (&str, &str), _is_real: bool) -> Result<Erased, Error> {
        Err(Error::Config(format!(
            "`{}` belongs to another program; delete or change its rows there",
            self.store().tables
        )))
    }

    /// Says whether an event was scheduled under this key, with this id if one is given.
    async fn cancel(&self, _key: &str, _id: Option<Uuid>) -> sqlx::Result<bool> {
        Ok(false)
    }

    /// Why nothing can be published, if that is so.
    async fn write_problem(&self) -> sqlx::Result<Option<String>> {
        Ok(None)
    }

    /// What `doctor` finds in the table, apart from its server.
    async fn checks(&self) -> sqlx::Result<Vec<Check>>;
}
