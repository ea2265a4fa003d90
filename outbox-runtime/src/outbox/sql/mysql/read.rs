//! Reads pending rows for the relay, and tells which writers have ended.

use crate::db::dialect::Dialect::MySql;
use crate::db::row::Row;
use crate::db::statement::script;
use crate::db::store::{Session, Store};
use crate::outbox::cursor::{Horizon, Positions, between};
use crate::outbox::sql::by_position::{RANGES_AT_ONCE, ROWS, parts};
use crate::outbox::sql::rows::Found;
use crate::time::Time;
use crate::wire::writing::Wire;

/// A connection stays with one server, and each read needs a snapshot of its own. Some modes hide
/// the table's counter.
pub const SETUP: &str =
    "SET @outbox_server = {server}, SESSION autocommit = 1, SESSION sql_mode = '';
    SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED";

/// What `stored_row` reads. A discarded row's
/// payload is not sent, and may be what is wrong with it.
const COLUMNS: &str = "position, id, topic, aggregate_type, aggregate_id, partition_key, event_type,
    event_version, occurred_at, sequence, previous, actor_id, traceparent, tracestate, headers, extra,
    discarded, IF(discarded, 'null', payload), created_at";

const GATES: usize = 60;

/// MySQL shows an ordinary user no running transactions. So each writer holds a gate, and each look at the
/// gates stands for a fresh transaction number.
pub struct Gates {
    looks: i64,
    /// The look at which each was last free.
    free_at: [i64; GATES],
    /// The last position drawn at the first look.
    first_drawn: Option<i64>,
}

impl Gates {
    pub fn new() -> Self {
        Self {
            looks: 0,
            free_at: [0; GATES],
            first_drawn: None,
        }
    }

    pub async fn horizon(&mut self, session: &mut Session) -> sqlx::Result<Horizon> {
        let look = script(
            "SHOW CREATE TABLE {table}; SELECT id FROM {table_gates} FOR UPDATE SKIP LOCKED",
        );
        let answer = session.run(look).await?;
        let last_position = last_position(answer.first()?.at(1)?);
        self.first_drawn.get_or_insert(last_position);
        self.looks += 1;
        for gate in &answer.rows[1..] {
            self.free_at
                .get_mut(gate.at::<u64>(0)? as usize)
                .into_iter()
                .for_each(|at| *at = self.looks);
        }
        Ok(Horizon {
            last_position,
            fresh: self.looks,
            oldest_running: self.free_at.into_iter().min().unwrap_or(0),
        })
    }

    /// Whether one of the holes has a row after all. A prepared XA transaction outlives a crash of the
    /// server, and its lock on a gate does not.
    pub async fn has_hidden_row(
        &self,
        store: &Store,
        holes: &Positions,
        found: &Positions,
    ) -> sqlx::Result<bool> {
        let Some(last) = holes.last().filter(|_| holes.first() <= self.first_drawn) else {
            return Ok(false);
        };
        // With the rows between them, they are few ranges.
        let found = found & between(i64::MIN, last);
        let mut rows = 0;
        for part in parts(&(holes | &found)) {
            let count = ROWS.select(MySql, "count(*)", &part, "", None);
            rows += store.read(script(format!("SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED; START TRANSACTION; {count}; COMMIT"))).await?.value::<u64>()?;
        }
        Ok(u128::from(rows) > found.len())
    }
}

/// One statement, so one snapshot: whoever is seen, so are the writers that it waited for.
///
/// The table's definition follows, for its counter, since `information_schema` would give a cached one.
pub async fn read(
    session: &mut Session,
    term: i64,
    wanted: &Positions,
    seen: i64,
    limit: usize,
    wire: &Wire,
) -> sqlx::Result<Found> {
    let (narrowed, limit) = match wanted.ranges_len() > RANGES_AT_ONCE {
        true => (
            Some(first_rows(session, wanted, limit.min(RANGES_AT_ONCE)).await?),
            limit.min(RANGES_AT_ONCE),
        ),
        false => (None, limit),
    };
    let leads = format!(
        "AND (SELECT term = {term} AND server = @outbox_server FROM {{table_relay}} WHERE id = 1)"
    );
    let rows = ROWS.select(
        MySql,
        COLUMNS,
        narrowed.as_ref().unwrap_or(wanted),
        &leads,
        Some(limit),
    );
    let mut found = Found::default();
    let keep = |row: Row| {
        match row.columns() {
            2 => found.last_drawn = Some(last_position(row.at(1)?)),
            3 => found.top = Some((row.at(0)?, time(&row, 1))),
            _ => found.push(limit, wire, &row, Some(row.at(1)?), time)?,
        }
        Ok(())
    };
    session
        .for_each(
            script(format!(
                "{rows}; {}; SHOW CREATE TABLE {{table}}",
                Found::top_row(seen)
            )),
            keep,
        )
        .await?;
    // A row may have been deleted between the two looks.
    found.batch.truncated |= narrowed.is_some_and(|rows| rows.len() as usize == limit);
    Ok(found)
}

/// For more holes than fit a statement. It goes down from the top, so whatever a row has waited for is seen too.
async fn first_rows(
    session: &mut Session,
    wanted: &Positions,
    limit: usize,
) -> sqlx::Result<Positions> {
    let mut rows = Positions::new();
    for part in Vec::from_iter(parts(wanted)).iter().rev() {
        let found = session
            .run(script(ROWS.select(
                MySql,
                "position",
                part,
                "",
                Some(limit),
            )))
            .await?;
        rows |= found.map::<_, Positions>(|row| row.at::<i64>(0))?;
    }
    Ok(rows.iter().take(limit).collect())
}

fn time(row: &Row, index: usize) -> Option<Time> {
    // RFC 3339 but for the zone, and its parser is much the faster.
    let (text, mut complete) = (row.at::<&str>(index).ok()?.as_bytes(), [b'Z'; 32]);
    complete.get_mut(..text.len())?.copy_from_slice(text);
    let complete = str::from_utf8(complete.get(..=text.len())?).ok()?;
    Some(
        chrono::DateTime::parse_from_rfc3339(complete)
            .ok()?
            .to_utc(),
    )
}

/// A table that has drawn none has no such option.
fn last_position(definition: &str) -> i64 {
    let rest = definition.split(" AUTO_INCREMENT=").nth(1);
    let next = rest.and_then(|rest| rest.split_whitespace().next()?.parse().ok());
    next.unwrap_or(1) - 1
}
