//! The lease and the list of blocked aggregates, which are ours beside either kind of table.
//!
//! A term lasts only on the server where it began. Each change stands alone, so a relay that freezes
//! holds no lock.

use std::time::Duration;

use crate::db::dialect::Dialect::{MySql, Postgres, Sqlite};
use chrono::{DateTime, Utc};
use serde::Serialize;

use super::rows::{BlockChanges, StoredBlock};
use crate::db::by_key::ByKey;
use crate::db::dialect::Dialect;
use crate::db::migrate::TableColumns;
use crate::db::row::Row;
use crate::db::statement::{Statement, sql};
use crate::db::store::Store;
use crate::db::value::{GivenRow, row};
use crate::time::Time;
use crate::wire::outgoing::{AggregateKey, Position};

#[rustfmt::skip]
pub const LEASE_TABLES: &[TableColumns] = &[
    ("_relay", &["term", "holder", "expires_at", "server", "keep_seconds", "keeps_history", "source", "topic_prefix",
        "wire_format", "former_sources", "lease_seconds"]),
    ("_blocked", &[
        "aggregate_type", "aggregate_id", "position", "event_id", "event_type", "topic",
        "error", "attempts", "blocked_at", "trying", "retry_at",
    ]),
];

/// Some relay holds the lease. One that ends later than any could was taken before the clock went back.
pub const IS_HELD: &str =
    "(holder IS NOT NULL AND expires_at BETWEEN {now} AND {now + lease_seconds + 5})";

const BLOCKED: ByKey = ByKey {
    table: "{table_blocked}",
    key: &["aggregate_type", "aggregate_id"],
};

/// An aggregate whose events wait behind one that cannot be sent.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Blocked {
    /// The kind of aggregate.
    pub aggregate_type: String,
    /// Which aggregate.
    pub aggregate_id: String,
    /// The id of the event's row.
    pub event_id: String,
    /// The kind of event.
    pub event_type: String,
    /// Its topic, if it has a route.
    pub topic: Option<String>,
    /// The cause and the remedy.
    pub error: String,
    /// How often the event itself was refused. Outages and missing topics do not count.
    pub attempts: u64,
    /// When the aggregate was blocked.
    pub since: DateTime<Utc>,
    /// When the event is next tried.
    pub retry_at: DateTime<Utc>,
}

/// Tells a server from the one that replaces it, and from itself before a restart.
pub fn server(dialect: Dialect) -> &'static str {
    match dialect {
        Postgres => "pg_postmaster_start_time()",
        // The upper bits of `UUID_SHORT` are the start time, which MySQL and MariaDB otherwise give
        // in different ways.
        MySql => {
            "CAST(CONCAT_WS(' ', @@hostname, @@port, @@server_id, UUID_SHORT() >> 24) AS BINARY)"
        }
        Sqlite => "''",
    }
}

pub fn aggregate_row(aggregate: &AggregateKey) -> GivenRow<'_> {
    row! { aggregate_type: &*aggregate.kind, aggregate_id: &*aggregate.id }
}

#[derive(Clone, Copy)]
pub struct Lease<'a>(pub &'a Store);

impl Lease<'_> {
    /// Has `{leads}` in the statement stand for whether the term still runs. It takes no lock.
    pub fn in_term<'s>(self, term: i64, statement: Statement<'s>) -> Statement<'s> {
        self.leads(term, statement, "")
    }

    /// As [`Self::in_term`], and keeps the next term from beginning until the statement has committed.
    /// On SQLite, any statement that writes does.
    pub fn fenced<'s>(self, term: i64, statement: Statement<'s>) -> Statement<'s> {
        match self.0.dialect() {
            Postgres => self.leads(term, statement, "FOR KEY SHARE"),
            MySql => {
                let lock =
                    "DO (SELECT COUNT(*) FROM {table_relay} WHERE id = 1 LOCK IN SHARE MODE);";
                self.in_term(term, statement.after(lock))
            }
            Sqlite => self.in_term(term, statement),
        }
    }

    fn leads<'s>(self, term: i64, statement: Statement<'s>, lock: &str) -> Statement<'s> {
        let server = server(self.0.dialect());
        let leads = format!(
            "EXISTS (SELECT 1 FROM {{table_relay}} WHERE term = {term} AND server = {server} {lock})"
        );
        match self.0.dialect() {
            // Or else it would be asked again for each row.
            MySql => statement
                .after(&format!("SET @outbox_leads = {leads};"))
                .with("{leads}", "@outbox_leads"),
            Postgres | Sqlite => statement.with("{leads}", leads),
        }
    }

    /// Begins a term, unless another holder's lease is running.
    pub async fn acquire(self, holder: &str, lease: Duration) -> sqlx::Result<Option<i64>> {
        let acquire = sql("UPDATE {table_relay} SET term = term + 1, holder = $1, server = {server}, expires_at = {now + $2},
                lease_seconds = $3 WHERE holder = $1 OR NOT {is_held} {term}");
        let term = match self.0.dialect() {
            MySql => "; SELECT term FROM {table_relay} WHERE holder = $1",
            Postgres | Sqlite => "RETURNING term",
        };
        let acquire = acquire
            .with("{server}", server(self.0.dialect()))
            .with("{term}", term)
            .with("{is_held}", IS_HELD);
        self.0
            .change(
                acquire
                    .bind(holder)
                    .bind(lease)
                    .bind(lease.as_secs().cast_signed()),
            )
            .await?
            .optional(|row| row.at(0))
    }

    /// False when another term has begun.
    pub async fn renew(self, term: i64, lease: Duration) -> sqlx::Result<bool> {
        let renew = sql("UPDATE {table_relay} SET expires_at = {now + $2} WHERE term = $1 AND server = {server}")
            .with("{server}", server(self.0.dialect()));
        Ok(self.0.change(renew.bind(term).bind(lease)).await?.affected > 0)
    }

    pub async fn resign(self, holder: &str) -> sqlx::Result<()> {
        let resign = sql("UPDATE {table_relay} SET holder = NULL WHERE holder = $1");
        self.0.change(resign.bind(holder)).await.map(drop)
    }

    pub async fn leader(self) -> sqlx::Result<Option<String>> {
        let leader =
            sql("SELECT max(holder) FROM {table_relay} WHERE {is_held}").with("{is_held}", IS_HELD);
        self.0.read(leader).await?.value()
    }

    pub async fn keeps_history(self) -> sqlx::Result<bool> {
        self.0
            .read(sql("SELECT keeps_history FROM {table_relay}"))
            .await?
            .value()
    }

    /// Stores for how many seconds this relay keeps rows, if it was told. Gives what is stored.
    pub async fn remember_retention(self, seconds: Option<i64>) -> sqlx::Result<Option<i64>> {
        if seconds.is_none() {
            return self
                .0
                .read(sql("SELECT max(keep_seconds) FROM {table_relay}"))
                .await?
                .value();
        }
        self.0
            .change(sql("UPDATE {table_relay} SET keep_seconds = $1").bind(seconds))
            .await?;
        Ok(seconds)
    }

    /// The blocks of earlier terms, each made due at once. The start of 1970 tells them from the
    /// blocks of this term.
    pub async fn adopt_blocks(self, term: i64) -> sqlx::Result<Vec<StoredBlock>> {
        let adopt = sql("UPDATE {table_blocked} SET trying = false, retry_at = $1 WHERE {leads}");
        self.0
            .change(self.fenced(term, adopt.bind(Time::UNIX_EPOCH)))
            .await?;
        let all = sql("SELECT * FROM {table_blocked} WHERE {leads}");
        self.0
            .read(self.in_term(term, all))
            .await?
            .map(stored_block)
    }

    /// A block is due again after a minute, in case its event is deleted while it is tried. One that is
    /// further off than that was made before the clock went back.
    pub async fn take_due(
        self,
        term: i64,
        adopted_only: bool,
        limit: usize,
    ) -> sqlx::Result<Vec<StoredBlock>> {
        let due = sql(
            "SELECT * FROM {table_blocked} WHERE {leads} AND (retry_at <= coalesce($1, {now}) OR retry_at > {now + 120}) ORDER BY retry_at LIMIT $2",
        );
        let due = due
            .bind(adopted_only.then_some(Time::UNIX_EPOCH))
            .bind(limit);
        let due: Vec<StoredBlock> = self
            .0
            .read(self.in_term(term, due))
            .await?
            .map(stored_block)?;
        let take = BLOCKED
            .update("trying = true, retry_at = {now + 60}", "{leads}")
            .rows(due.iter().map(|block| aggregate_row(&block.aggregate)));
        let taken = self.0.change(self.fenced(term, take)).await?.affected;
        Ok(if taken > 0 { due } else { Vec::new() })
    }

    pub async fn add_blocks(self, term: i64, changes: &BlockChanges) -> sqlx::Result<()> {
        let add = sql("INSERT INTO {table_blocked} (aggregate_type, aggregate_id, position, event_id, event_type,
                 topic, error, attempts, blocked_at, retry_at)
             SELECT given_kind, given_id, given_position, given_event_id, given_event_type, nullif(given_topic, ''),
                 given_error, given_attempts, {now}, {now + given_wait}
             FROM {given} WHERE {leads}
             {upsert aggregate_type, aggregate_id} position = {new position}, event_id = {new event_id},
                 event_type = {new event_type}, topic = {new topic}, error = {new error},
                 attempts = {new attempts}, trying = false, retry_at = {new retry_at}");
        let add = add.rows(changes.blocked.iter().map(|(aggregate, new)| {
            row! {
                kind: &*aggregate.kind,
                id: &*aggregate.id,
                position: new.position.number,
                event_id: &new.event_id,
                event_type: &new.event_type,
                topic: &new.topic,
                error: &new.error,
                attempts: new.attempts,
                wait: new.retry_in,
            }
        }));
        self.0.change(self.fenced(term, add)).await.map(drop)
    }

    pub async fn remove_blocks(self, term: i64, changes: &BlockChanges) -> sqlx::Result<()> {
        let remove = BLOCKED
            .delete("{leads}")
            .rows(changes.released.iter().map(aggregate_row));
        self.0.change(self.fenced(term, remove)).await.map(drop)
    }

    /// How many aggregates are blocked, and those that have been for longest.
    pub async fn blocked(self, limit: u32) -> sqlx::Result<(u64, Vec<Blocked>)> {
        let first = sql(
            "SELECT b.*, (SELECT count(*) FROM {table_blocked}) AS total FROM {table_blocked} b
             ORDER BY blocked_at, position LIMIT $1",
        );
        let first = self.0.read(first.bind(limit)).await?;
        Ok((
            first.optional(|row| row.get("total"))?.unwrap_or(0),
            first.map(blocked)?,
        ))
    }

    /// Makes the block behind this event due, or every block. Says how many there were.
    pub async fn retry(self, event_id: Option<&str>) -> sqlx::Result<u64> {
        let retry =
            sql("UPDATE {table_blocked} SET retry_at = {now} WHERE $1 IS NULL OR lower({id}) = $1");
        let id = match self.0.dialect() {
            MySql => "CONVERT(event_id USING latin1)",
            Postgres | Sqlite => "event_id",
        };
        // A relay changes the blocks in another order, so the two take turns.
        let turn = match self.0.dialect() {
            MySql => "DO (SELECT COUNT(*) FROM {table_relay} WHERE id = 1 FOR UPDATE);",
            Postgres | Sqlite => "",
        };
        let retry = retry
            .after(turn)
            .with("{id}", id)
            .bind(event_id.map(str::to_lowercase));
        Ok(self.0.change(retry).await?.affected)
    }
}

fn stored_block(row: &Row) -> sqlx::Result<StoredBlock> {
    Ok(StoredBlock {
        aggregate: AggregateKey::new(row.get("aggregate_type")?, row.get("aggregate_id")?),
        event_id: row.get("event_id")?,
        position: Position::new(row.get("position")?, row.get("event_id")?),
        attempts: row.get("attempts")?,
    })
}

fn blocked(row: &Row) -> sqlx::Result<Blocked> {
    Ok(Blocked {
        aggregate_type: row.get("aggregate_type")?,
        aggregate_id: row.get("aggregate_id")?,
        event_id: row.get("event_id")?,
        event_type: row.get("event_type")?,
        topic: row.get("topic")?,
        error: row.get("error")?,
        attempts: row.get("attempts")?,
        since: row.get("blocked_at")?,
        retry_at: row.get("retry_at")?,
    })
}
