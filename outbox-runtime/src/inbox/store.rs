//! What the inbox asks of a database.

use super::order::{Cursor, Entry, State, StreamId, Time, WriteSet};
use super::{Filter, Held, Skip, VersionGuard};
use crate::migrate::Component;
use crate::store::Query;
use crate::tables::TableNames;
use sqlx::{Encode, Type};
use std::collections::HashMap;
use std::time::Duration;

#[rustfmt::skip]
pub fn component<DB: InboxStore>() -> Component {
    Component {
        name: "inbox",
        steps: DB::INBOX_STEPS,
        tables: &[
            ("", &[
                "id", "stream", "position", "state", "aside", "attempts", "reason", "retry_at",
                "failed_at", "early_turn", "excuse", "unclaimed_at", "letter_at", "received_at",
                "topic", "event_id", "event_type", "aggregate_id", "sequence", "previous",
                "occurred_ms", "record_partition", "record_offset", "record_key", "record_value",
                "record_headers",
            ]),
            ("_cursors", &["stream", "progress", "wake_at"]),
            ("_seen", &["topic", "event_id", "seen_at"]),
            ("_skips", &["id", "skipped_at", "gap", "decided_by", "stream", "topic", "event_id", "sequence", "detail"]),
            ("_joined", &["id", "joined_at"]),
        ],
    }
}

/// How many rows were new. The rest were there already.
pub struct Inserted {
    pub held: usize,
    pub seen: usize,
}

/// Everything that the inbox needs.
pub trait InboxStore: TurnStore + ChoreStore + GuardStore {
    const INBOX_STEPS: &'static [&'static str];
    /// How many transactions can write at once.
    const MAX_WRITERS: usize;
    /// Whether a failed statement can roll back its transaction, so that later ones run outside.
    const FAILURE_CAN_END_TRANSACTION: bool;

    /// Begins a transaction whose locks do not long outlast a handler that hangs or is frozen.
    fn begin_inbox(handler_timeout: Duration) -> String;

    /// Fails unless the transaction from [`Self::begin_inbox`] can still commit.
    fn check_open(connection: &mut Self::Connection) -> impl Query<()>;
}

/// The statements of a transaction that handles events.
pub trait TurnStore: sqlx::Database {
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

    /// Up to `limit` events of each stream after a position and row, leaving out dormant ones.
    fn held_after(
        connection: &mut Self::Connection,
        tables: &TableNames,
        starts: &[(&StreamId, (i64, i64))],
        limit: usize,
    ) -> impl Query<Vec<(StreamId, Entry)>>;

    fn seen_among(
        connection: &mut Self::Connection,
        tables: &TableNames,
        entries: &[&Entry],
    ) -> impl Query<Vec<(String, String)>>;

    fn write_changes(
        connection: &mut Self::Connection,
        tables: &TableNames,
        changes: &WriteSet,
        now: Time,
    ) -> impl Query<Inserted>;
}

/// The statements of timers and operators.
pub trait ChoreStore: sqlx::Database {
    /// Streams that need a visit by this time, soonest first.
    fn due_streams(
        connection: &mut Self::Connection,
        tables: &TableNames,
        by: Time,
        limit: usize,
    ) -> impl Query<Vec<(StreamId, Time)>>;

    fn holding_streams(
        connection: &mut Self::Connection,
        tables: &TableNames,
        after: &StreamId,
        limit: usize,
    ) -> impl Query<Vec<StreamId>>;

    /// Dead events whose letters are due, now left to the caller until `lease`.
    fn claim_dead_letters(
        connection: &mut Self::Connection,
        tables: &TableNames,
        now: Time,
        lease: Time,
        limit: usize,
    ) -> impl Query<Vec<Entry>>;

    fn mark_dead_letter_sent(
        connection: &mut Self::Connection,
        tables: &TableNames,
        row: i64,
        lease: Time,
    ) -> impl Query<()>;

    fn forget_seen(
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

    fn count_held(
        connection: &mut Self::Connection,
        tables: &TableNames,
    ) -> impl Query<Vec<(State, u64)>>;

    fn list_held(
        connection: &mut Self::Connection,
        tables: &TableNames,
        filter: &Filter,
    ) -> impl Query<Vec<Held>>;

    fn held_entry(
        connection: &mut Self::Connection,
        tables: &TableNames,
        row: i64,
    ) -> impl Query<Option<Entry>>;

    fn list_skips(
        connection: &mut Self::Connection,
        tables: &TableNames,
        limit: u32,
    ) -> impl Query<Vec<Skip>>;
}

/// The statements of the version guard.
pub trait GuardStore: sqlx::Database {
    fn lock_version<Id>(
        connection: &mut Self::Connection,
        guard: &VersionGuard,
        id: &Id,
    ) -> impl Query<Option<i64>>
    where
        Id: for<'q> Encode<'q, Self> + Type<Self> + Sync;

    fn raise_version<Id>(
        connection: &mut Self::Connection,
        guard: &VersionGuard,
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
