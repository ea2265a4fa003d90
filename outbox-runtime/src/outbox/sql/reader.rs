//! Reads the rows that are next, and finds out which holes can be closed.

use std::time::{Duration, Instant};

use super::by_position::list;
use super::mysql::read as mysql;
use super::mysql::read::Gates;
use super::postgres::read as postgres;
use super::progress::{stored_cursor, unsent_positions};
use super::rows::Found;
use super::sqlite::read as sqlite;
use crate::db::dialect::Dialect::{MySql, Postgres, Sqlite};
use crate::db::statement::{script, sql};
use crate::db::store::{Session, Store};
use crate::outbox::cursor::{LowWatermark, Positions, START, between};
use crate::relay::lease::{Lease, server};
use crate::relay::rows::ReadRequest;
use crate::time::Time;
use crate::wire::writing::Wire;

/// A connection that was idle for longer may have been dropped on the way, without a word.
const TRUSTED_FOR: Duration = Duration::from_secs(30);

/// What one term's reads share.
pub struct Reader {
    /// In the pool a read would queue behind the service's own work, and be followed by a ping.
    session: Option<(Session, Instant)>,
    pub watermark: LowWatermark,
    observed_at: Option<Instant>,
    pub gates: Gates,
}

impl Reader {
    pub fn new() -> Self {
        Self {
            session: None,
            watermark: LowWatermark::new(),
            observed_at: None,
            gates: Gates::new(),
        }
    }

    /// `seen` is the highest position that has had a row. A read that fails or is dropped takes its
    /// connection with it.
    pub async fn read(
        &mut self,
        store: &Store,
        term: i64,
        wanted: &Positions,
        seen: i64,
        request: &ReadRequest,
        wire: &Wire,
    ) -> sqlx::Result<Found> {
        let mut session = match self
            .session
            .take()
            .filter(|(_, since)| since.elapsed() < TRUSTED_FOR)
        {
            Some((session, _)) => session,
            None => open(store).await?,
        };
        let has_holes = request.backlog || wanted.ranges_len() > 1;
        let is_due = |millis| {
            has_holes
                && self
                    .observed_at
                    .is_none_or(|time| time.elapsed().as_millis() >= millis)
        };
        let horizon = match store.dialect() {
            Postgres if is_due(200) => Some(postgres::horizon(&mut session).await?),
            MySql if is_due(50) => Some(self.gates.horizon(&mut session).await?),
            _ => None,
        };
        if let Some(horizon) = horizon {
            self.watermark.observe(horizon);
            self.observed_at = Some(Instant::now());
        }
        let found = match store.dialect() {
            Postgres => postgres::read(&mut session, term, wanted, request, wire).await?,
            MySql => mysql::read(&mut session, term, wanted, seen, request.limit, wire).await?,
            Sqlite => {
                // A rollback takes its positions back, so no writer is at work below a row that is seen.
                self.watermark.value = i64::MAX;
                return sqlite::read(&mut session, term, wanted, seen, request.limit, wire).await;
            }
        };
        self.session = Some((session, Instant::now()));
        Ok(found)
    }
}

async fn open(store: &Store) -> sqlx::Result<Session> {
    let mut session = store.acquire().await?;
    let setup = match store.dialect() {
        Postgres => script(postgres::SETUP),
        MySql => script(mysql::SETUP).with("{server}", server(MySql)),
        Sqlite => return Ok(session),
    };
    session.detach();
    session.execute(setup).await?;
    Ok(session)
}

/// The first rows below the cursor that may go, with enough that are not taken, and the position up to which that is all of them.
pub async fn free_positions(
    store: &Store,
    taken: &Positions,
    limit: usize,
) -> sqlx::Result<(Positions, i64)> {
    let limit = limit + taken.len() as usize;
    let free = unsent_positions(store, false, Some(limit)).await?;
    let end = free.last().filter(|_| free.len() as usize == limit);
    Ok((free, end.unwrap_or(i64::MAX)))
}

/// For exceptions whose rows were deleted by hand.
pub async fn forget(store: &Store, term: i64, positions: &Positions) -> sqlx::Result<()> {
    if !positions.is_empty() {
        let forget = format!(
            "DELETE FROM {{table_exceptions}} WHERE position IN ({}) AND {{leads}}",
            list(&Vec::from_iter(positions.iter()))
        );
        store
            .change(Lease(store).fenced(term, script(forget)))
            .await?;
    }
    Ok(())
}

/// MySQL and SQLite go back at most to just above the highest row that is left, as after a `TRUNCATE`. So
/// all that lies above the last row which is no newer than `newest` is new.
pub async fn rewind(store: &Store, term: i64, seen: i64, newest: i64) -> sqlx::Result<()> {
    let last_old = sql(
        "SELECT position FROM {table} {index by_position} WHERE position <= $1 AND created_at < $2 ORDER BY position DESC LIMIT 1",
    );
    let last_old = store
        .read(
            last_old
                .bind(seen)
                .bind(Time::from_timestamp_micros(newest + 1)),
        )
        .await?;
    let from = last_old
        .optional(|row| row.at::<i64>(0))?
        .map_or(START, |last| last + 1);
    let open = stored_cursor(store).await? | between(from, i64::MAX);
    let from = open
        .ranges()
        .next_back()
        .map_or(from, |range| *range.start());
    let rewind = script(
        "DELETE FROM {table_checkpoints} WHERE last_position >= {from} AND first_position >= {from} AND {leads};
         UPDATE {table_checkpoints} SET last_position = {from} - 1 WHERE last_position >= {from} AND {leads};
         DELETE FROM {table_exceptions} WHERE position >= {from} AND {leads};
         DELETE FROM {table_cursor} WHERE last_position BETWEEN {from} AND 9223372036854775806 AND {leads};
         UPDATE {table_cursor} SET first_position = {from} WHERE last_position >= {from} AND {leads}",
    );
    store
        .change_all(Lease(store).fenced(term, rewind.with("{from}", from)))
        .await
}
