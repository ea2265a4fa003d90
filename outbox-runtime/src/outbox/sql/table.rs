//! Our own table, for a relay and an operator.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::admin::table::EVENTS;
use crate::db::by_key::ByKey;
use crate::db::dialect::Dialect::{MySql, Postgres, Sqlite};
use crate::db::statement::{Statement, script};
use crate::db::store::{Session, Store};
use crate::db::value::row;
use crate::error::Error;
use crate::outbox::steps;
use crate::relay::lease::server;
use crate::relay::rows::{ReadBatch, ReadRequest};
use crate::wire::outgoing::Position;
use crate::wire::writing::Wire;

/// A connection that was idle for longer may have been dropped on the way, without a word.
const TRUSTED_FOR: Duration = Duration::from_secs(30);

/// The rows that were published more than `$1` seconds ago, unless history is kept.
pub const EXPIRED: &str = "FROM {table} {index by_state}
    WHERE published_at < {now + -$1} AND NOT (SELECT keeps_history FROM {table_relay})";

pub struct OutboxTable {
    pub(super) store: Store,
    /// The connection of the last read, with its term and time. In the pool a read would queue behind
    /// the service's own work, and be followed by a ping.
    reader: Mutex<Option<(Session, i64, Instant)>>,
}

impl OutboxTable {
    pub fn new(store: Store) -> Self {
        Self {
            store,
            reader: Mutex::default(),
        }
    }

    pub(super) async fn check_tables(&self) -> Result<(), Error> {
        let line = steps::line(self.store.dialect(), false);
        line.check(
            &self.store,
            "run `outbox migrate`, or call `Outbox::migrate`",
        )
        .await
    }

    /// Fills in `{pending}` and `{held}`, in the words by which each database finds its index.
    pub(super) fn states<'s>(&self, statement: Statement<'s>) -> Statement<'s> {
        let (free, held) = match self.store.dialect() {
            MySql => ("held = 0", "held = 1"),
            Postgres | Sqlite => ("NOT held", "held"),
        };
        statement
            .with("{pending}", format!("published_at IS NULL AND {free}"))
            .with("{held}", format!("published_at IS NULL AND {held}"))
    }

    /// A read that fails or is dropped takes its connection with it.
    pub(super) async fn read_batch(
        &self,
        term: i64,
        request: &ReadRequest,
        wire: &Wire,
    ) -> sqlx::Result<ReadBatch> {
        let dialect = self.store.dialect();
        let kept = self.reader.lock().take();
        let mut session = match kept
            .filter(|(_, kept_in, since)| *kept_in == term && since.elapsed() < TRUSTED_FOR)
        {
            Some((session, ..)) => session,
            None => self.open_reader().await?,
        };
        let batch = match dialect {
            Postgres => super::postgres::read::read(&mut session, term, request, wire).await?,
            MySql => super::mysql::read::read(&mut session, term, request, wire).await?,
            Sqlite => return super::sqlite::read::read(&mut session, term, request, wire).await,
        };
        *self.reader.lock() = Some((session, term, Instant::now()));
        Ok(batch)
    }

    async fn open_reader(&self) -> sqlx::Result<Session> {
        let mut session = self.store.acquire().await?;
        let setup = match self.store.dialect() {
            Postgres => script(super::postgres::read::SETUP),
            MySql => script(super::mysql::read::SETUP).with("{server}", server(MySql)),
            Sqlite => return Ok(session),
        };
        session.detach();
        session.execute(setup).await?;
        Ok(session)
    }

    /// Updates, or without `set` deletes, those of the sorted rows that are pending and meet the
    /// condition. It touches no other row that has come to have one of their positions.
    pub(super) fn change_pending<'s>(
        &self,
        positions: &[Position],
        set: Option<&str>,
        condition: &str,
    ) -> Statement<'s> {
        let by_key = |rows: ByKey, condition: &str| {
            // In words that lead the planner to no index of pending rows.
            let condition = format!("(published_at IS NULL AND NOT held) IS TRUE AND {condition}");
            set.map_or_else(
                || rows.delete(&condition),
                |set| rows.update(set, &condition),
            )
        };
        match self.store.dialect() {
            Postgres => {
                let change = set.map_or("DELETE FROM {table}".to_owned(), |set| {
                    format!("UPDATE {{table}} SET {set}")
                });
                script(format!(
                    "{change} WHERE published_at IS NULL AND NOT held AND {condition} AND {{among}}"
                ))
                .with(
                    "{among}",
                    super::postgres::receipts::position_among(positions),
                )
            }
            // By id alone, since a change by range would wait for the rows of open writers.
            MySql => {
                by_key(EVENTS, condition).rows(positions.iter().map(|each| row! { id: each.tie }))
            }
            // A row whose id is damaged goes by its position alone.
            Sqlite => {
                let rows = ByKey {
                    table: "{table}",
                    key: &["position"],
                };
                by_key(
                    rows,
                    &format!("coalesce(lower(id) = given_id, true) AND {condition}"),
                )
                .rows(positions.iter().map(|each| {
                    row! {
                        position: each.number,
                        id: (!each.tie.is_nil()).then(|| each.tie.to_string()),
                    }
                }))
            }
        }
    }
}
