//! Reads pending rows for the relay.

use std::fmt::Write;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use futures_util::TryStreamExt;
use futures_util::stream::BoxStream;
use sqlx::Connection as _;

use super::control::{Store, in_term};
use super::source::{COLUMNS, PENDING, record};
use super::{Connection, Row};
use crate::relay::core::ReadRequest;
use crate::relay::record::Position;
use crate::relay::source::ReadBatch;
use crate::relay::wire::Wire;
use crate::tables::TableNames;

pub const LAST_POSITION: &str =
    "SELECT last_value - CAST(NOT is_called AS integer) FROM {table_position}";

/// Goes before a mark. One that a crash takes back costs only a repeat, so it need not wait for the
/// disk or a replica.
pub const BEFORE_MARK: &str = "SET LOCAL synchronous_commit = off;";

pub fn position_among(sorted: &[Position]) -> String {
    let numbers: Vec<_> = sorted.iter().map(|position| position.number).collect();
    match numbers[..] {
        // One walk along the index costs less than a descent for each, unless they lie far apart.
        [first, .., last] if last.abs_diff(first) / 2 < numbers.len() as u64 => {
            let others = numbers.windows(2).flat_map(|pair| pair[0] + 1..pair[1]);
            let others = array(others);
            format!("position BETWEEN {first} AND {last} AND position + 0 <> ALL ({others})")
        }
        _ => format!("position = ANY ({})", array(numbers.into_iter())),
    }
}

/// One constant is parsed far faster than a list of thousands.
fn array(numbers: impl Iterator<Item = i64>) -> String {
    let mut text = String::new();
    for number in numbers {
        let _ = write!(text, "{number},");
    }
    format!("'{{{}}}'::bigint[]", text.trim_end_matches(','))
}

/// As PostgreSQL prints a time in the ISO style, which sqlx asks for.
pub fn time(text: &str) -> Option<DateTime<Utc>> {
    // RFC 3339 but for the zone's minutes, and its parser is much the faster.
    let complete = DateTime::parse_from_rfc3339(&[text, ":00"].concat());
    let time = complete.or_else(|_| DateTime::parse_from_rfc3339(text));
    Some(time.ok()?.to_utc())
}

/// A connection that was idle for longer may have been dropped on the way, without a word.
const TRUSTED_FOR: Duration = Duration::from_secs(30);

/// Keeps a connection out of the pool from one read to the next. In the pool a read would queue
/// behind the service's own work, and be followed by a ping.
#[derive(Default)]
pub struct Reader(Mutex<Option<Kept>>);

struct Kept {
    connection: Connection,
    term: i64,
    since: Instant,
}

impl Reader {
    /// A read that fails or is dropped takes its connection with it.
    pub async fn read(
        &self,
        store: &Store,
        term: i64,
        request: &ReadRequest,
        wire: &Wire,
    ) -> sqlx::Result<ReadBatch> {
        let mut connection = match self.replace(None) {
            Some(kept) if kept.term == term && kept.since.elapsed() < TRUSTED_FOR => {
                kept.connection
            }
            _ => store.pool.acquire().await?.detach(),
        };
        let mut rows = if request.backlog || request.from_head {
            // So the prepared plan is never older than the last read from the head.
            connection.clear_cached_statements().await?;
            planned(&mut connection, &store.tables, term, request)
        } else {
            prepared(&mut connection, &store.tables, term, request)
        };
        let mut batch = ReadBatch::default();
        // To the end, or the statement would stay open until the next read.
        while let Some(row) = rows.try_next().await? {
            if !batch.truncated {
                batch.push(record(&row, wire)?, request.limit);
            }
        }
        drop(rows);
        let since = Instant::now();
        self.replace(Some(Kept {
            connection,
            term,
            since,
        }));
        Ok(batch)
    }

    fn replace(&self, kept: Option<Kept>) -> Option<Kept> {
        let mut place = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        std::mem::replace(&mut place, kept)
    }
}

type Rows<'c> = BoxStream<'c, sqlx::Result<Row>>;

/// For the few rows that are new since the last read, which cost less to fetch than to plan for.
fn prepared<'c>(
    connection: &'c mut Connection,
    tables: &TableNames,
    term: i64,
    request: &ReadRequest,
) -> Rows<'c> {
    let (firsts, lasts): (Vec<i64>, Vec<i64>) = request.ranges.iter().copied().unzip();
    // The limit changes with the rows' size, and each value would be a statement of its own.
    let limit = request.limit.next_power_of_two();
    // Subqueries hide the arrays' sizes, which would have each call planned anew.
    let sql = in_ranges("(SELECT $1)", "(SELECT $2)", term, limit);
    let query = sqlx::query(tables.sql(&sql)).bind(firsts).bind(lasts);
    query.fetch(connection)
}

/// A plan that was made while the table was small would sort all of a backlog for each batch.
fn planned<'c>(
    connection: &'c mut Connection,
    tables: &TableNames,
    term: i64,
    request: &ReadRequest,
) -> Rows<'c> {
    let limit = request.limit;
    let sql = if let [(first, last)] = request.ranges[..] {
        // The usual case, and quicker to plan.
        pending_where(
            &format!(
                "position BETWEEN '{first}' AND '{last}' AND {}",
                in_term(term)
            ),
            limit,
        )
    } else {
        let firsts = array(request.ranges.iter().map(|range| range.0));
        let lasts = array(request.ranges.iter().map(|range| range.1));
        in_ranges(&firsts, &lasts, term, limit)
    };
    // Statistics from before a backlog would have all of it sorted for each batch.
    let by_index = if request.backlog {
        "SET LOCAL enable_sort = off;"
    } else {
        ""
    };
    sqlx::raw_sql(tables.sql(&format!("{by_index} {sql}"))).fetch(connection)
}

/// One statement, so one snapshot: whoever is seen, so are the writers that it waited for. A lateral
/// subquery with a limit can only run once per range, in the ranges' order.
fn in_ranges(firsts: &str, lasts: &str, term: i64, limit: usize) -> String {
    let in_range = pending_where("position BETWEEN r.first AND r.last", limit);
    format!(
        "SELECT e.* FROM unnest({firsts}, {lasts}) AS r (first, last), LATERAL ({in_range}) e
         WHERE {} LIMIT {limit}",
        in_term(term)
    )
}

fn pending_where(condition: &str, limit: usize) -> String {
    format!(
        "SELECT {COLUMNS} FROM {{table}} WHERE {PENDING} AND {condition} ORDER BY position LIMIT {limit}"
    )
}
