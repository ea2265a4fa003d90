//! What is stored about the rows that the relay has dealt with.
//!
//! A row lies in a range of the cursor, or else has an exception, or else is counted by a checkpoint. It
//! only ever leaves the cursor, so whoever reads the cursor first misses no row that is still to go.

use std::collections::{BTreeMap, HashMap};

use super::by_position::{CHECKPOINTS, EXCEPTIONS, ROWS, first, list, numbers, parts};
use crate::db::dialect::Dialect::{self, MySql, Postgres, Sqlite};
use crate::db::row::{Answer, Row};
use crate::db::statement::{Statement, script, sql};
use crate::db::store::Store;
use crate::outbox::cursor::{Checkpoint, Positions, STRETCH};
use crate::time::Time;

/// In the words by which each database finds its index.
pub fn unsent(dialect: Dialect, is_held: bool) -> &'static str {
    match (dialect, is_held) {
        (Postgres, false) => "sent_at IS NULL AND NOT held",
        (Postgres, true) => "held",
        (MySql | Sqlite, false) => "sent_at IS NULL AND held = 0",
        (MySql | Sqlite, true) => "sent_at IS NULL AND held = 1",
    }
}

pub fn select_cursor() -> Statement<'static> {
    sql("SELECT first_position, last_position, newest FROM {table_cursor} ORDER BY last_position")
}

/// The ranges that [`select_cursor`] has found.
pub fn open_positions(cursor: &Answer) -> sqlx::Result<Positions> {
    let open: Positions = cursor.map(|row| Ok(row.at::<i64>(0)?..=row.at(1)?))?;
    let problem = "the outbox's cursor table has lost its last row; restore it from the same backup as the events";
    open.contains(i64::MAX)
        .then_some(open)
        .ok_or_else(|| sqlx::Error::InvalidArgument(problem.to_owned()))
}

pub async fn stored_cursor(store: &Store) -> sqlx::Result<Positions> {
    open_positions(&store.read(select_cursor()).await?)
}

/// The rows below the cursor that are still to go, and are held or not.
pub async fn unsent_positions(
    store: &Store,
    is_held: bool,
    limit: Option<usize>,
) -> sqlx::Result<Positions> {
    let lowest = limit
        .map(|limit| format!("ORDER BY position {}", first(store.dialect(), limit)))
        .unwrap_or_default();
    let select = sql(format!(
        "SELECT position FROM {{table_exceptions}} {{index by_state}} WHERE {} {lowest}",
        unsent(store.dialect(), is_held)
    ));
    let mut positions = Vec::<i64>::new();
    let keep = |row: Row| row.at(0).map(|position| positions.push(position));
    store
        .acquire()
        .await?
        .for_each(select.planned_each_time(), keep)
        .await?;
    positions.sort_unstable();
    Ok(positions.into_iter().collect())
}

/// Has PostgreSQL's writers refuse the positions that the cursor has passed. An unset floor refuses them all.
pub const RAISE_FLOOR: &str = "SELECT setval('{table_floor}', first_position - 1) FROM {table_cursor}
    WHERE last_position = 9223372036854775807 AND first_position - 1 > pg_sequence_last_value('{table_floor}') AND {leads}";

/// It does nothing unless `{leads}`. If the sent rows `are_deleted`, nothing is kept of them.
pub fn write_checkpoint(
    dialect: Dialect,
    checkpoint: &Checkpoint,
    held: &[i64],
    are_deleted: bool,
    newest: i64,
) -> Statement<'static> {
    let Checkpoint {
        stretches,
        late,
        removed,
        changed,
        ..
    } = checkpoint;
    let mut statements = Vec::new();
    if !stretches.is_empty() && !are_deleted {
        statements.push(format!(
            "INSERT INTO {{table_checkpoints}} (first_position, last_position, row_count, sent_at)
             SELECT given_0, given_1, given_2, {{now}} FROM {} WHERE {{leads}}",
            numbers(dialect, stretches)
        ));
    }
    match are_deleted {
        _ if late.is_empty() => {}
        true => statements.push(format!("DELETE FROM {{table_exceptions}} WHERE position IN ({}) AND {{leads}}", list(late))),
        false => statements.push(format!(
            "INSERT INTO {{table_exceptions}} (position, sent_at, held, counted) SELECT given_0, {{now}}, false, false FROM {} WHERE {{leads}}
             {{upsert position}} sent_at = {{new sent_at}}, held = false",
            numbers(dialect, &Vec::from_iter(late.iter().map(|position| [*position])))
        )),
    }
    statements.extend(parts(&held.iter().collect()).map(|part| {
        format!(
            "INSERT INTO {{table_exceptions}} (position, held, counted, aggregate_type, aggregate_id)
             SELECT place, true, false, kind, name FROM ({}) found WHERE {{leads}}
             {{upsert position}} held = true, aggregate_type = {{new aggregate_type}}, aggregate_id = {{new aggregate_id}}",
            ROWS.select(dialect, "position AS place, aggregate_type AS kind, aggregate_id AS name", &part, "", None)
        )
    }));
    if !removed.is_empty() {
        statements.push(format!(
            "DELETE FROM {{table_cursor}} WHERE last_position IN ({}) AND {{leads}}",
            list(removed)
        ));
    }
    if !changed.is_empty() {
        statements.push(format!(
            "INSERT INTO {{table_cursor}} (first_position, last_position, newest) SELECT given_0, given_1, {newest} FROM {} WHERE {{leads}}
             {{upsert last_position}} first_position = {{new first_position}}, newest = {{new newest}}",
            numbers(dialect, changed)
        ));
    }
    statements.push(
        if dialect == Postgres {
            RAISE_FLOOR
        } else {
            "SELECT 1"
        }
        .to_owned(),
    );
    script(statements.join(";\n"))
}

/// Rows that Kafka had at one time.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub first: i64,
    pub last: i64,
    pub rows: u64,
    pub sent_at: Time,
}

impl Stretch {
    pub const COLUMNS: &str = "first_position, last_position, row_count, sent_at";

    pub fn of_row(row: &Row) -> sqlx::Result<Self> {
        Ok(Self {
            first: row.at(0)?,
            last: row.at(1)?,
            rows: row.at(2)?,
            sent_at: row.at(3)?,
        })
    }
}

#[derive(Clone, Copy)]
pub enum Standing {
    /// It is in a range of the cursor.
    Open,
    Exception {
        sent_at: Option<Time>,
        is_held: bool,
        is_counted: bool,
    },
    Counted(Stretch),
    /// It has appeared under the cursor.
    Stray,
}

impl Standing {
    pub fn sent_at(self) -> Option<Time> {
        match self {
            Self::Exception { sent_at, .. } => sent_at,
            Self::Counted(stretch) => Some(stretch.sent_at),
            Self::Open | Self::Stray => None,
        }
    }

    pub fn is_held(self) -> bool {
        matches!(self, Self::Exception { is_held: true, .. })
    }
}

/// Of each of these rows. `open` is the cursor as it was before they were read.
pub async fn standings(
    store: &Store,
    open: &Positions,
    positions: &[i64],
) -> sqlx::Result<Vec<Standing>> {
    // Rows that lie close together are asked for as one range.
    let near = |reach: i64| {
        Positions::from_iter(
            positions
                .iter()
                .map(|position| *position..=position.saturating_add(reach)),
        )
    };
    let mut exceptions = HashMap::new();
    for row in EXCEPTIONS
        .all(store, "position, sent_at, held, counted", &near(8))
        .await?
    {
        exceptions.insert(
            row.at::<i64>(0)?,
            Standing::Exception {
                sent_at: row.at(1)?,
                is_held: row.at(2)?,
                is_counted: row.at(3)?,
            },
        );
    }
    let mut stretches = BTreeMap::new();
    for row in CHECKPOINTS
        .all(store, Stretch::COLUMNS, &near(STRETCH))
        .await?
    {
        stretches.insert(row.at::<i64>(1)?, Stretch::of_row(&row)?);
    }
    let standing = |&position: &i64| match (
        exceptions.get(&position),
        stretches.range(position..).next(),
    ) {
        (Some(exception), _) => *exception,
        _ if open.contains(position) => Standing::Open,
        (_, Some((_, stretch))) if stretch.first <= position => Standing::Counted(*stretch),
        _ => Standing::Stray,
    };
    Ok(positions.iter().map(standing).collect())
}

/// Has the relay send these rows, which lie below the cursor, again.
pub async fn make_pending(
    store: &Store,
    positions: &Positions,
    are_counted: bool,
) -> sqlx::Result<()> {
    for part in parts(positions) {
        let rows = ROWS.select(store.dialect(), "position AS place", &part, "", None);
        store
            .change(script(format!(
                "INSERT INTO {{table_exceptions}} (position, held, counted) SELECT place, false, {are_counted} FROM ({rows}) found WHERE true
                 {{upsert position}} sent_at = NULL"
            )))
            .await?;
    }
    Ok(())
}
