//! Reads pending rows for the relay.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use futures_util::TryStreamExt;
use futures_util::stream::BoxStream;
use sqlx::postgres::PgRow;
use sqlx::{AssertSqlSafe, Connection as _, PgConnection, PgPool};

use super::array::{array_literal, planned};
use crate::model::relay::{ReadBatch, ReadRequest};
use crate::names::TableNames;
use crate::store::rows::outbox::stored_row;
use crate::store::traits::relay::Encoder;

/// As PostgreSQL prints a time in the ISO style, which sqlx asks for.
fn time(text: &str) -> Option<DateTime<Utc>> {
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
    connection: PgConnection,
    term: i64,
    since: Instant,
}

impl Reader {
    /// A read that fails or is dropped takes its connection with it.
    pub async fn read(
        &self,
        pool: &PgPool,
        tables: &TableNames,
        term: i64,
        request: &ReadRequest,
        encode: Encoder<'_>,
    ) -> sqlx::Result<ReadBatch> {
        let mut connection = match self.replace(None) {
            Some(kept) if kept.term == term && kept.since.elapsed() < TRUSTED_FOR => {
                kept.connection
            }
            _ => pool.acquire().await?.detach(),
        };
        let mut rows = if request.backlog || request.from_head {
            // So the prepared plan is never older than the last read from the head.
            connection.clear_cached_statements().await?;
            read_planned(&mut connection, tables, term, request)
        } else {
            read_prepared(&mut connection, tables, term, request)
        };
        let mut batch = ReadBatch::default();
        // To the end, or the statement would stay open until the next read.
        while let Some(row) = rows.try_next().await? {
            if !batch.truncated {
                batch.push(encode(stored_row(&row, time)?), request.limit);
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

type Rows<'c> = BoxStream<'c, sqlx::Result<PgRow>>;

/// What `stored_row` reads.
const COLUMNS: &str = "position, id::text, topic, aggregate_type, aggregate_id, partition_key, event_type, \
    event_version, occurred_at::text, sequence, previous, actor_id, traceparent, tracestate, headers, extra, \
    discarded, payload";

/// For the few rows that are new since the last read, which cost less to fetch than to plan for.
fn read_prepared<'c>(
    connection: &'c mut PgConnection,
    tables: &TableNames,
    term: i64,
    request: &ReadRequest,
) -> Rows<'c> {
    let (firsts, lasts): (Vec<i64>, Vec<i64>) = request.ranges.iter().copied().unzip();
    // The limit changes with the rows' size, and each value would be a statement of its own.
    let limit = request.limit.next_power_of_two();
    // Subqueries hide the arrays' sizes, which would have each call planned anew.
    let sql = in_ranges(tables, "(SELECT $1)", "(SELECT $2)", term, limit);
    sqlx::query(AssertSqlSafe(sql))
        .bind(firsts)
        .bind(lasts)
        .fetch(connection)
}

fn read_planned<'c>(
    connection: &'c mut PgConnection,
    tables: &TableNames,
    term: i64,
    request: &ReadRequest,
) -> Rows<'c> {
    let limit = request.limit;
    let sql = if let [(first, last)] = request.ranges[..] {
        // The usual case, and quicker to plan.
        let (table, relay) = (tables.qualified(""), tables.qualified("_relay"));
        format!(
            "SELECT {COLUMNS} FROM {table}
             WHERE published_at IS NULL AND NOT held AND position BETWEEN '{first}' AND '{last}'
               AND EXISTS (SELECT FROM {relay} WHERE term = {term} AND server = pg_postmaster_start_time())
             ORDER BY position LIMIT {limit}"
        )
    } else {
        let firsts = array_literal(request.ranges.iter().map(|range| range.0), "bigint");
        let lasts = array_literal(request.ranges.iter().map(|range| range.1), "bigint");
        in_ranges(tables, &firsts, &lasts, term, limit)
    };
    // Statistics from before a backlog would have all of it sorted for each batch.
    let by_index = if request.backlog {
        "SET LOCAL enable_sort = off;"
    } else {
        ""
    };
    planned(format!("{by_index} {sql}")).fetch(connection)
}

/// One statement, so one snapshot: whoever is seen, so are the writers that it waited for. A lateral
/// subquery with a limit can only run once per range, in the ranges' order.
fn in_ranges(tables: &TableNames, firsts: &str, lasts: &str, term: i64, limit: usize) -> String {
    let (table, relay) = (tables.qualified(""), tables.qualified("_relay"));
    format!(
        "SELECT e.* FROM unnest({firsts}, {lasts}) AS r (first, last), LATERAL (
             SELECT {COLUMNS} FROM {table}
             WHERE published_at IS NULL AND NOT held AND position BETWEEN r.first AND r.last
             ORDER BY position LIMIT {limit}) e
         WHERE EXISTS (SELECT FROM {relay} WHERE term = {term} AND server = pg_postmaster_start_time())
         LIMIT {limit}"
    )
}
