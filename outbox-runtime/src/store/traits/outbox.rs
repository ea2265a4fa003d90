//! What an outbox asks of a database, in its user's transaction.

use std::sync::Arc;

use outbox_contracts::Envelope;
use outbox_writer::__private::{AppendOutcome, NewEvent};
use sqlx::Transaction;

use super::relay::RelayStore;
use crate::model::event::{Counter, HistoryRow};
use crate::names::TableNames;
use crate::store::connections::Connections;
use crate::store::dialect::{Dialect, Query};

#[cfg(any(feature = "mysql", feature = "postgres"))]
pub type ExistingStoreOf<DB> = fn(
    Connections<DB>,
    crate::model::existing::spec::TableSpec,
) -> Arc<dyn super::existing::ExistingStore>;

/// An aggregate is given as its type and its id.
#[doc(hidden)]
pub trait OutboxStore: Dialect {
    /// Numbers and writes all the events, or none. A refusal leaves the transaction usable.
    fn append(
        tx: &mut Transaction<'_, Self>,
        tables: &TableNames,
        rows: &[NewEvent],
    ) -> impl Query<AppendOutcome>;

    fn counter(
        connection: &mut Self::Connection,
        tables: &TableNames,
        aggregate: (&str, &str),
    ) -> impl Query<Option<Counter>>;

    /// Up to `limit` of the aggregate's events with a higher sequence, in order.
    fn events_after(
        connection: &mut Self::Connection,
        tables: &TableNames,
        aggregate: (&str, &str),
        sequence: i64,
        limit: u16,
    ) -> impl Query<Vec<HistoryRow>>;

    /// Every event in order, each without its source.
    fn all_events(
        connection: &mut Self::Connection,
        tables: &TableNames,
    ) -> impl Query<Vec<Envelope<String>>>;

    /// The table as a relay and an operator see it.
    fn relay_store(connections: Connections<Self>, tables: TableNames) -> Arc<dyn RelayStore>;

    /// Makes the store of a table that another program writes, where the database has one.
    #[cfg(any(feature = "mysql", feature = "postgres"))]
    const EXISTING_STORE: Option<ExistingStoreOf<Self>> = None;
}
