//! Reads pending rows for the relay.

use chrono::{DateTime, Utc};

use crate::db::errors::is_bad_text;
use crate::db::row::Row;
use crate::db::statement::{Statement, script, sql};
use crate::db::store::Session;
use crate::db::value::{array_literal, row};
use crate::outbox::sql::rows::stored_row;
use crate::relay::rows::{ReadBatch, ReadRequest};
use crate::wire::writing::Wire;

/// Times are read as text, and whoever had the connection may have changed their form.
pub const SETUP: &str = "SET DateStyle = ISO; SET TIME ZONE 'UTC'";

/// As PostgreSQL prints a time in the ISO style, which sqlx asks for.
fn time(text: &str) -> Option<DateTime<Utc>> {
    // RFC 3339 but for the zone's minutes, and its parser is much the faster.
    let complete = DateTime::parse_from_rfc3339(&[text, ":00"].concat());
    let time = complete.or_else(|_| DateTime::parse_from_rfc3339(text));
    Some(time.ok()?.to_utc())
}

/// The last position drawn, from the sequence's row. While `nextval` writes its log, the row alone is
/// up to 32 too high; the function waits for that, but gives NULL before the first draw.
pub const LAST_POSITION: &str =
    "least(last_value - CAST(NOT is_called AS integer), pg_sequence_last_value(tableoid))";

/// What `stored_row` reads. A discarded row's payload is not sent, and may be what is wrong with it.
const COLUMNS: &str = "position, id::text, topic, aggregate_type, aggregate_id, partition_key, event_type, \
    event_version, occurred_at::text, sequence, previous, actor_id, traceparent, tracestate, headers, extra, \
    discarded, CASE WHEN discarded THEN 'null' ELSE payload END, created_at::text";

/// Enough to block the row's aggregate. With no payload, the row counts as damaged.
const COLUMNS_OF_BAD_TEXT: &str = "position, id::text, topic, aggregate_type, aggregate_id, '', '', event_version, \
    occurred_at::text, sequence, NULL::text, NULL::text, NULL::text, NULL::text, NULL::text, NULL::text, false, NULL::text, NULL::text";

pub async fn read(
    session: &mut Session,
    term: i64,
    request: &ReadRequest,
    wire: &Wire,
) -> sqlx::Result<ReadBatch> {
    if request.backlog || request.from_head {
        // So the prepared plan is never older than the last read from the head.
        session.forget_plans().await?;
    }
    let mut batch = ReadBatch::default();
    let mut read = async |columns, limit, batch: &mut ReadBatch| {
        let keep = |row: Row| {
            match row.at::<Option<&str>>(1)? {
                None => batch.last_position = Some(row.at(0)?),
                Some(_) => batch.push(limit, || Ok(wire.record(stored_row(&row, time)?)))?,
            }
            Ok(())
        };
        session
            .for_each(statement(term, request, columns, limit), keep)
            .await
    };
    match read(COLUMNS, request.limit, &mut batch).await {
        // The server stops at a row that it cannot convert to UTF-8. Those before it are good.
        Err(error) if is_bad_text(&error) => {
            if batch.records.is_empty() {
                read(COLUMNS_OF_BAD_TEXT, 1, &mut batch).await?;
            }
            batch.truncated = true;
        }
        read => read?,
    }
    Ok(batch)
}

/// One statement, so one snapshot: whoever is seen, so are the writers that it waited for. A lateral
/// subquery with a limit can only run once per range, in the ranges' order. A row with no id comes
/// first, which gives the last position drawn without another round trip.
const READ: &str = "SELECT {last}{nulls} FROM {table_position} UNION ALL (
    SELECT e.* FROM unnest({ranges}) AS r (first, last), LATERAL (
        SELECT {columns} FROM {table}
        WHERE published_at IS NULL AND NOT held AND position BETWEEN r.first AND r.last
        ORDER BY position LIMIT {limit}) e
    WHERE EXISTS (SELECT FROM {table_relay} WHERE term = {term} AND server = pg_postmaster_start_time())
    LIMIT {limit})";

fn statement(term: i64, request: &ReadRequest, columns: &str, limit: usize) -> Statement<'static> {
    let ranges = &request.ranges;
    let statement = if request.backlog || request.from_head || ranges.is_empty() {
        let firsts = array_literal(ranges.iter().map(|range| range.0), "bigint");
        let lasts = array_literal(ranges.iter().map(|range| range.1), "bigint");
        // Statistics from before a backlog would have all of it sorted for each batch.
        let by_index = if request.backlog {
            "SET LOCAL enable_sort = off;"
        } else {
            ""
        };
        script(READ)
            .after(by_index)
            .with("{ranges}", format!("{firsts}, {lasts}"))
            .with("{limit}", limit)
    } else {
        // The few rows that are new since the last read cost less to fetch than to plan for. Each
        // limit would be a statement of its own, and the arrays' sizes would have each call planned.
        sql(READ)
            .with("{ranges}", "(SELECT $1), (SELECT $2)")
            .with("{limit}", limit.next_power_of_two())
            .rows(
                ranges
                    .iter()
                    .map(|range| row! { first: range.0, last: range.1 }),
            )
    };
    statement
        .with("{last}", LAST_POSITION)
        .with("{nulls}", ", NULL".repeat(18))
        .with("{columns}", columns)
        .with("{term}", term)
}
