//! Reads pending rows for the relay.

use chrono::{DateTime, Utc};
use futures_util::TryStreamExt;
use sqlx::postgres::PgArguments;
use sqlx::{
    AssertSqlSafe, Connection as _, Executor as _, PgConnection, Postgres, Row as _, ValueRef as _,
};

use super::array::{array_literal, planned};
use super::dialect::is_bad_text;
use crate::model::relay::{ReadBatch, ReadRequest};
use crate::names::TableNames;
use crate::store::connections::Connections;
use crate::store::kept::KeptConnection;
use crate::store::rows::outbox::stored_row;
use crate::store::traits::relay::Encoder;

/// As PostgreSQL prints a time in the ISO style, which sqlx asks for.
fn time(text: &str) -> Option<DateTime<Utc>> {
    // RFC 3339 but for the zone's minutes, and its parser is much the faster.
    let complete = DateTime::parse_from_rfc3339(&[text, ":00"].concat());
    let time = complete.or_else(|_| DateTime::parse_from_rfc3339(text));
    Some(time.ok()?.to_utc())
}

#[derive(Default)]
pub struct Reader(KeptConnection<Postgres>);

impl Reader {
    /// A read that fails or is dropped takes its connection with it.
    pub async fn read(
        &self,
        connections: &Connections<Postgres>,
        tables: &TableNames,
        term: i64,
        request: &ReadRequest,
        encode: Encoder<'_>,
    ) -> sqlx::Result<ReadBatch> {
        let mut connection = match self.0.take(term) {
            Some(connection) => connection,
            None => {
                // Times are read as text, and whoever had the connection may have changed their form.
                let mut session = connections.acquire().await?;
                session
                    .run(|on| on.execute("SET DateStyle = ISO; SET TIME ZONE 'UTC'"))
                    .await?;
                session.detach()?
            }
        };
        let mut batch = ReadBatch::default();
        let statement = Read {
            tables,
            term,
            request,
            columns: COLUMNS,
            limit: request.limit,
        };
        match connections
            .with_deadline(statement.run(&mut connection, encode, &mut batch))
            .await
        {
            // The server stops at a row that it cannot convert to UTF-8. Those before it are good.
            Err(error) if is_bad_text(&error) && !batch.records.is_empty() => {
                batch.truncated = true
            }
            Err(error) if is_bad_text(&error) => {
                let first = Read {
                    columns: COLUMNS_OF_BAD_TEXT,
                    limit: 1,
                    ..statement
                };
                connections
                    .with_deadline(first.run(&mut connection, encode, &mut batch))
                    .await?;
                batch.truncated = true;
            }
            read => read?,
        }
        self.0.put(term, connection);
        Ok(batch)
    }
}

/// The last position drawn, from the sequence's row. While `nextval` writes its log, the row alone is
/// up to 32 too high; the function waits for that, but gives NULL before the first draw.
pub const LAST_POSITION: &str =
    "least(last_value - CAST(NOT is_called AS integer), pg_sequence_last_value(tableoid))";

/// What `stored_row` reads. A discarded row's payload is not sent, and may be what is wrong with it.
const COLUMNS: &str = "position, id::text, topic, aggregate_type, aggregate_id, partition_key, event_type, \
    event_version, occurred_at::text, sequence, previous, actor_id, traceparent, tracestate, headers, extra, \
    discarded, CASE WHEN discarded THEN 'null' ELSE payload END";

/// Enough to block the row's aggregate. With no payload, the row counts as damaged.
const COLUMNS_OF_BAD_TEXT: &str = "position, id::text, topic, aggregate_type, aggregate_id, '', '', event_version, \
    occurred_at::text, sequence, NULL::text, NULL::text, NULL::text, NULL::text, NULL::text, NULL::text, false, NULL::text";

#[derive(Clone, Copy)]
struct Read<'a> {
    tables: &'a TableNames,
    term: i64,
    request: &'a ReadRequest,
    columns: &'static str,
    limit: usize,
}

impl Read<'_> {
    async fn run(
        self,
        connection: &mut PgConnection,
        encode: Encoder<'_>,
        batch: &mut ReadBatch,
    ) -> sqlx::Result<()> {
        let mut rows = if self.request.backlog || self.request.from_head {
            // So the prepared plan is never older than the last read from the head.
            connection.clear_cached_statements().await?;
            planned(self.planned()).fetch(connection)
        } else {
            self.prepared().fetch(connection)
        };
        // To the end, or the statement would stay open until the next read.
        while let Some(row) = rows.try_next().await? {
            if row.try_get_raw(1)?.is_null() {
                batch.last_position = Some(row.try_get_unchecked(0)?);
            } else if !batch.truncated {
                batch.push(encode(stored_row(&row, time)?), self.limit);
            }
        }
        Ok(())
    }

    /// For the few rows that are new since the last read, which cost less to fetch than to plan for.
    fn prepared(self) -> sqlx::query::Query<'static, Postgres, PgArguments> {
        let (firsts, lasts): (Vec<i64>, Vec<i64>) = self.request.ranges.iter().copied().unzip();
        // The limit changes with the rows' size, and each value would be a statement of its own.
        let rounded = Self {
            limit: self.limit.next_power_of_two(),
            ..self
        };
        // Subqueries hide the arrays' sizes, which would have each call planned anew.
        let sql = self.after_last_position(&rounded.in_ranges("(SELECT $1)", "(SELECT $2)"));
        sqlx::query(AssertSqlSafe(sql)).bind(firsts).bind(lasts)
    }

    fn planned(self) -> String {
        let request = self.request;
        let firsts = array_literal(request.ranges.iter().map(|range| range.0), "bigint");
        let lasts = array_literal(request.ranges.iter().map(|range| range.1), "bigint");
        let rows = self.in_ranges(&firsts, &lasts);
        // Statistics from before a backlog would have all of it sorted for each batch.
        let by_index = if request.backlog {
            "SET LOCAL enable_sort = off;"
        } else {
            ""
        };
        format!("{by_index} {}", self.after_last_position(&rows))
    }

    /// One statement, so one snapshot: whoever is seen, so are the writers that it waited for. A
    /// lateral subquery with a limit can only run once per range, in the ranges' order.
    fn in_ranges(self, firsts: &str, lasts: &str) -> String {
        let Self {
            tables,
            term,
            columns,
            limit,
            ..
        } = self;
        let (table, relay) = (tables.qualified(""), tables.qualified("_relay"));
        format!(
            "SELECT e.* FROM unnest({firsts}, {lasts}) AS r (first, last), LATERAL (
                 SELECT {columns} FROM {table}
                 WHERE published_at IS NULL AND NOT held AND position BETWEEN r.first AND r.last
                 ORDER BY position LIMIT {limit}) e
             WHERE EXISTS (SELECT FROM {relay} WHERE term = {term} AND server = pg_postmaster_start_time())
             LIMIT {limit}"
        )
    }

    /// Puts a row with no id first, which gives the last position drawn without another round trip.
    fn after_last_position(self, rows: &str) -> String {
        let (sequence, nulls) = (self.tables.qualified("_position"), ", NULL".repeat(17));
        format!("SELECT {LAST_POSITION}{nulls} FROM {sequence} UNION ALL ({rows})")
    }
}
