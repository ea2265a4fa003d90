//! What the inbox asks of a database.

use std::collections::HashMap;
use std::time::Duration;

use sqlx::{Encode, Pool, Transaction, Type};

use crate::model::cursor::Cursor;
use crate::model::entry::{Entry, EventMeta, StreamId};
use crate::model::time::Time;
use crate::model::write_set::{SeenId, WriteSet};
use crate::names::{TableNames, VersionedTable};
use crate::store::dialect::{Dialect, Query};

#[derive(Debug, PartialEq, Eq)]
pub enum WriteOutcome {
    /// So many of the events to hold were in the table already.
    Written { already_held: usize },
    /// Another transaction has just handled one of the events, under another key. Roll back.
    Raced,
}

#[doc(hidden)]
pub trait InboxStore: Dialect {
    /// How many transactions can write at once.
    const MAX_WRITERS: usize;
    /// Whether a failed statement can roll back its transaction, so that later ones run outside.
    const FAILURE_CAN_END_TRANSACTION: bool;

    /// Begins a transaction whose locks do not long outlast a handler that hangs or is frozen. Until
    /// `advance_counter`, a wait for a lock fails as contention after `lock_wait`.
    fn begin_inbox(
        pool: &Pool<Self>,
        handler_timeout: Duration,
        lock_wait: Duration,
    ) -> impl Query<Transaction<'static, Self>>;

    /// Fails unless the transaction from [`Self::begin_inbox`] can still commit. It also undoes
    /// what a handler has set that would affect our own statements.
    fn check_open(connection: &mut Self::Connection) -> impl Query<()>;

    /// Locks in the order given, whether or not the streams have rows yet.
    fn lock_streams(
        connection: &mut Self::Connection,
        tables: &TableNames,
        streams: &[&StreamId],
    ) -> impl Query<HashMap<StreamId, Cursor>>;

    /// Like [`Self::lock_streams`], but leaves out the streams whose rows others have locked.
    fn lock_free_streams(
        connection: &mut Self::Connection,
        tables: &TableNames,
        streams: &[&StreamId],
    ) -> impl Query<HashMap<StreamId, Cursor>>;

    /// Up to `limit` events of each stream after a position and row, leaving out those that only an
    /// operator can bring back.
    fn held_after(
        connection: &mut Self::Connection,
        tables: &TableNames,
        starts: &[(&StreamId, (i64, i64))],
        limit: usize,
    ) -> impl Query<Vec<(StreamId, Entry)>>;

    /// The held events that have the stream, topic and id of one of these.
    fn held_namesakes(
        connection: &mut Self::Connection,
        tables: &TableNames,
        events: &[(&StreamId, &EventMeta)],
    ) -> impl Query<Vec<(StreamId, Entry)>>;

    /// The row of each of these topics and ids that has one.
    fn seen_among(
        connection: &mut Self::Connection,
        tables: &TableNames,
        ids: &[(&str, String)],
    ) -> impl Query<Vec<SeenId>>;

    /// A dead letter falls due when its event dies, and is not due again while it stays dead.
    fn write_changes(
        connection: &mut Self::Connection,
        tables: &TableNames,
        changes: &WriteSet,
        now: Time,
    ) -> impl Query<WriteOutcome>;

    /// Streams that need a look by this time, soonest first.
    fn due_streams(
        connection: &mut Self::Connection,
        tables: &TableNames,
        by: Time,
        limit: usize,
    ) -> impl Query<Vec<(StreamId, Time)>>;

    /// The next streams that hold an event which can move without an operator.
    fn holding_streams(
        connection: &mut Self::Connection,
        tables: &TableNames,
        after: &StreamId,
        limit: usize,
    ) -> impl Query<Vec<StreamId>>;

    /// Dead events whose dead letters are due, now left to the caller until `lease`.
    fn claim_dead_letters(
        connection: &mut Self::Connection,
        tables: &TableNames,
        now: Time,
        lease: Time,
        limit: usize,
    ) -> impl Query<Vec<Entry>>;

    /// Does nothing if the claim has another time: the event has died anew, and is owed another.
    fn mark_dead_letter_sent(
        connection: &mut Self::Connection,
        tables: &TableNames,
        row: i64,
        lease: Time,
    ) -> impl Query<()>;

    /// Deletes up to `limit` ids that were seen before this time, and says how many.
    fn prune_seen(
        connection: &mut Self::Connection,
        tables: &TableNames,
        before: Time,
        limit: usize,
    ) -> impl Query<usize>;

    /// The `now` of the first call ever.
    fn joined_at(
        connection: &mut Self::Connection,
        tables: &TableNames,
        now: Time,
    ) -> impl Query<Time>;
}

/// The statements of the version guard.
#[doc(hidden)]
pub trait GuardStore: Dialect {
    /// Locks the row, and gives its version.
    fn lock_version<Id>(
        connection: &mut Self::Connection,
        table: &VersionedTable,
        id: &Id,
    ) -> impl Query<Option<i64>>
    where
        Id: for<'q> Encode<'q, Self> + Type<Self> + Sync;

    /// Sets the version to the one after `from`.
    fn raise_version<Id>(
        connection: &mut Self::Connection,
        table: &VersionedTable,
        id: &Id,
        from: i64,
    ) -> impl Query<()>
    where
        Id: for<'q> Encode<'q, Self> + Type<Self> + Sync;

    fn rows_changed_by(
        connection: &mut Self::Connection,
        update: sqlx::query::Query<'_, Self, Self::Arguments>,
    ) -> impl Query<u64>;
}
