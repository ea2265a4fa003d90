//! What the inbox asks of a database to know how far it has read, and what it has missed.

use std::collections::HashMap;

use crate::model::inbox_views::{UnhandledType, Unread};
use crate::model::offsets::{OffsetWrite, StoredOffset, TopicPartition};
use crate::model::workers::{InFlightEvents, OtherWorker, ServerTransaction, WorkerId};
use crate::model::write_set::TypeCount;
use crate::names::TableNames;
use crate::store::dialect::{Dialect, Query};

#[doc(hidden)]
pub trait OffsetStore: Dialect {
    /// Sets the worker's counter, and clears what it is running. Gives the counter of each worker of
    /// the instance as it was before, and the transaction's name.
    fn advance_counter(
        connection: &mut Self::Connection,
        tables: &TableNames,
        worker: WorkerId<'_>,
        counter: i64,
    ) -> impl Query<(Vec<(i32, i64)>, ServerTransaction)>;

    /// Ends another connection's transaction, if that still lasts. Says whether it was in a statement.
    fn end_transaction(
        connection: &mut Self::Connection,
        transaction: &ServerTransaction,
    ) -> impl Query<bool>;

    fn set_running(
        connection: &mut Self::Connection,
        tables: &TableNames,
        worker: WorkerId<'_>,
        running: Option<&InFlightEvents>,
    ) -> impl Query<()>;

    /// The workers of other instances that wrote within the last hour.
    fn other_workers(
        connection: &mut Self::Connection,
        tables: &TableNames,
        instance: &str,
    ) -> impl Query<Vec<OtherWorker>>;

    /// Deletes the instance's rows, and those of any that has written nothing for a day.
    fn remove_workers(
        connection: &mut Self::Connection,
        tables: &TableNames,
        instance: &str,
    ) -> impl Query<()>;

    /// The rows are sorted, so that two callers cannot deadlock.
    fn write_offsets(
        connection: &mut Self::Connection,
        tables: &TableNames,
        group: &str,
        writes: &[OffsetWrite],
    ) -> impl Query<()>;

    fn stored_offsets(
        connection: &mut Self::Connection,
        tables: &TableNames,
        group: &str,
    ) -> impl Query<HashMap<TopicPartition, StoredOffset>>;

    /// Each group that has a stored offset.
    fn groups(connection: &mut Self::Connection, tables: &TableNames) -> impl Query<Vec<String>>;

    /// A range that is there already is extended.
    fn add_unread(
        connection: &mut Self::Connection,
        tables: &TableNames,
        unread: &Unread,
    ) -> impl Query<()>;

    fn remove_unread(
        connection: &mut Self::Connection,
        tables: &TableNames,
        unread: &Unread,
    ) -> impl Query<()>;

    fn list_unread(
        connection: &mut Self::Connection,
        tables: &TableNames,
    ) -> impl Query<Vec<Unread>>;

    fn count_type(
        connection: &mut Self::Connection,
        tables: &TableNames,
        count: &TypeCount,
    ) -> impl Query<()>;

    fn unhandled_types(
        connection: &mut Self::Connection,
        tables: &TableNames,
    ) -> impl Query<Vec<UnhandledType>>;

    /// The types that the topic has delivered so far no longer count as never matched.
    fn acknowledge_types(
        connection: &mut Self::Connection,
        tables: &TableNames,
        topic: &str,
    ) -> impl Query<()>;
}
