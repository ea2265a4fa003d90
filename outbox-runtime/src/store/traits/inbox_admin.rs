//! What an operator asks of an inbox's database.

use crate::model::cursor::Cursor;
use crate::model::entry::{Entry, StreamId};
use crate::model::inbox_filter::Filter;
use crate::model::inbox_views::{Held, HeldCount, HeldSummary, Skip};
use crate::names::TableNames;
use crate::store::dialect::{Dialect, Query};

#[doc(hidden)]
pub trait InboxAdminStore: Dialect {
    /// Sorted by the state's name.
    fn count_held(
        connection: &mut Self::Connection,
        tables: &TableNames,
    ) -> impl Query<Vec<HeldCount>>;

    fn list_held(
        connection: &mut Self::Connection,
        tables: &TableNames,
        filter: &Filter,
    ) -> impl Query<Vec<Held>>;

    /// The same events as [`Self::list_held`], without their records.
    fn summarize_held(
        connection: &mut Self::Connection,
        tables: &TableNames,
        filter: &Filter,
    ) -> impl Query<Vec<HeldSummary>>;

    /// Those of the rows that are there, in any order.
    fn held_entries(
        connection: &mut Self::Connection,
        tables: &TableNames,
        rows: &[i64],
    ) -> impl Query<Vec<Entry>>;

    /// The newest first; all, or those that name one event.
    fn list_skips(
        connection: &mut Self::Connection,
        tables: &TableNames,
        event_id: Option<&str>,
        limit: u32,
    ) -> impl Query<Vec<Skip>>;

    /// Takes no lock.
    fn cursor(
        connection: &mut Self::Connection,
        tables: &TableNames,
        stream: &StreamId,
    ) -> impl Query<Option<Cursor>>;

    /// Deletes all that tells which events have arrived. The offsets and the log of skips stay.
    fn forget_events(connection: &mut Self::Connection, tables: &TableNames) -> impl Query<()>;
}
