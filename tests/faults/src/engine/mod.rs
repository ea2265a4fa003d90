//! What a run does differently on each kind of database.

mod mysql;
mod postgres;

use std::fmt::Display;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use outbox_rig::{PATIENCE, wait_until};
use outbox_runtime::chrono::{DateTime, Utc};
use sqlx::mysql::MySqlRow;
use sqlx::postgres::PgRow;
use sqlx::{FromRow, Pool};
use uuid::Uuid;

use crate::actor::Part;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// A tuple that every engine can read.
pub trait Row: for<'r> FromRow<'r, PgRow> + for<'r> FromRow<'r, MySqlRow> {}
impl<T: for<'r> FromRow<'r, PgRow> + for<'r> FromRow<'r, MySqlRow>> Row for T {}

pub trait Engine: outbox_runtime::Database {
    /// Its value of `--database`, and how the names of its servers start.
    const KEY: &str;
    const PRODUCER_TABLES: &str;
    const CONSUMER_TABLES: &str;
    /// Selects the name of the active relay.
    const LEASE_HOLDER: &str;
    /// Has one new event in four given up, so that only a placeholder is sent.
    const BREAK_OUTBOX: &str;

    /// Selects the key and the time of each scheduled event.
    const DUE_TIMES: &str;
    const SET_POSITIONS_BACK: &str;
    /// The remedy for that. `None` where it takes an empty table, and needs none.
    const REPOSITION: Option<&str>;

    fn id_literal(id: Uuid) -> String;
    fn time_literal(time: DateTime<Utc>) -> String;

    /// Runs statements that name only the harness's own values, and gives their rows.
    fn query<T: Row>(
        connection: &mut Self::Connection,
        sql: &str,
    ) -> impl Future<Output = sqlx::Result<Vec<T>>> + Send;

    /// Adds the events to `committed_events`. The tally's own lock lasts until the commit, so `n` is
    /// the order of commits. Call this after publishing: taken before, the lock would do the
    /// outbox's locking for it.
    async fn note_committed(
        tx: &mut Self::Connection,
        order: &str,
        ids: &[Uuid],
        topics: &[&str],
    ) -> sqlx::Result<()>;

    fn note_effect(
        tx: &mut Self::Connection,
        consumer: &str,
        order: &str,
        id: Uuid,
    ) -> impl Future<Output = sqlx::Result<()>> + Send;

    /// Readies a new server for these parts.
    async fn set_up(url: &str, parts: &[Part]) -> Result<()>;
    /// The harness's own, on a server that has been set up or on its replica. It is never read-only.
    fn pool(url: &str) -> Result<Pool<Self>>;
    /// A URL whose sessions can be told to be the part's.
    fn url_for(url: &str, part: Part) -> Result<String>;

    async fn end_sessions(server: &Pool<Self>, part: Part) -> Result<()>;
    /// Every event that was written before this time has committed, or never will.
    async fn start_of_open_writes(server: &Pool<Self>) -> Result<DateTime<Utc>>;
    /// The sessions that begin from now on are read-only for as long as they last.
    async fn make_read_only(server: &Pool<Self>) -> Result<()>;
    /// Only for sessions that begin from now on.
    async fn make_writable(server: &Pool<Self>) -> Result<()>;

    async fn await_streaming(primary: &Pool<Self>) -> Result<()>;
    /// Has commits wait for the replica, and returns once it has all those that did not.
    async fn make_synchronous(primary: &Pool<Self>, replica: &Pool<Self>) -> Result<()>;
    /// From now on it lags by all that the primary commits.
    async fn stop_streaming(replica: &Pool<Self>) -> Result<()>;
    /// It first applies all that it has received.
    async fn promote(replica: &Pool<Self>) -> Result<()>;

    async fn dump(url: &str, file: &Path) -> Result<()>;
    /// Replaces every table at one moment, and ends no session. It may lose a deadlock.
    async fn restore(server: &Pool<Self>, url: &str, file: &Path) -> Result<()>;
}

/// Statements that name only the harness's own values, on any connection of a pool.
pub trait Sql {
    async fn rows<T: Row>(&self, sql: &str) -> Result<Vec<T>>;

    async fn run(&self, sql: &str) -> Result<()> {
        self.rows::<()>(sql).await.map(drop)
    }

    async fn count(&self, sql: &str) -> Result<usize> {
        Ok(self.rows::<()>(sql).await?.len())
    }

    async fn value<T>(&self, sql: &str) -> Result<T>
    where
        (T,): Row,
    {
        let row = self.rows::<(T,)>(sql).await?.pop();
        Ok(row.with_context(|| format!("no row from {sql}"))?.0)
    }

    async fn column<T>(&self, sql: &str) -> Result<Vec<T>>
    where
        (T,): Row,
    {
        let rows = self.rows::<(T,)>(sql).await?;
        Ok(rows.into_iter().map(|(value,)| value).collect())
    }

    async fn wait_for_row(&self, what: &str, sql: &str) -> Result<()> {
        wait_until(what, PATIENCE, async || Ok(self.count(sql).await? > 0)).await
    }
}

impl<DB: Engine> Sql for Pool<DB> {
    async fn rows<T: Row>(&self, sql: &str) -> Result<Vec<T>> {
        Ok(DB::query(&mut *self.acquire().await?, sql).await?)
    }
}

/// Both servers use the word.
pub fn is_deadlock(error: &impl Display) -> bool {
    format!("{error:#}").to_lowercase().contains("deadlock")
}
