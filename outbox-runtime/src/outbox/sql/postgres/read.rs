//! Reads pending rows for the relay.

use crate::db::errors::is_bad_text;
use crate::db::row::Row;
use crate::db::statement::{Statement, script, sql};
use crate::db::store::Session;
use crate::db::value::row;
use crate::outbox::cursor::{Horizon, Positions};
use crate::outbox::sql::rows::Found;
use crate::relay::rows::ReadRequest;
use crate::time::Time;
use crate::wire::writing::Wire;

/// The read is planned once, perhaps while the table is empty, and must walk the index in order however large it grows.
pub const SETUP: &str = "SET plan_cache_mode = force_generic_plan; SET enable_sort = off; SET enable_bitmapscan = off; SET jit = off";

/// It is sent as microseconds since 2000. sqlx's own decoding would panic on `infinity`.
fn time(row: &Row, index: usize) -> Option<Time> {
    Time::from_timestamp_micros(
        row.at::<i64>(index)
            .ok()?
            .checked_add(946_684_800_000_000)?,
    )
}

/// The last position drawn, from the sequence's row. While `nextval` writes its log, the row alone is
/// up to 32 too high; the function waits for that, but gives NULL before the first draw.
pub const LAST_POSITION: &str =
    "least(last_value - CAST(NOT is_called AS integer), pg_sequence_last_value(tableoid))";

/// What `stored_row` reads. A discarded row's payload is not sent, and may be what is wrong with it.
const COLUMNS: &str = "position, id, topic, aggregate_type, aggregate_id, partition_key, event_type, \
    event_version, occurred_at, sequence, previous, actor_id, traceparent, tracestate, headers, extra, \
    discarded, CASE WHEN discarded THEN 'null' ELSE payload END, created_at";

/// Enough to block the row's aggregate. With no payload, the row counts as damaged.
const COLUMNS_OF_BAD_TEXT: &str = "position, id, topic, aggregate_type, aggregate_id, '', '', event_version, \
    occurred_at, sequence, NULL::text, NULL::text, NULL::text, NULL::text, NULL::text, NULL::text, false, NULL::text, created_at";

pub async fn horizon(session: &mut Session) -> sqlx::Result<Horizon> {
    let look = script(
        "SELECT {last} FROM {table_position};
         SELECT pg_current_xact_id()::text::bigint, pg_snapshot_xmin(pg_current_snapshot())::text::bigint",
    );
    let answer = session.run(look.with("{last}", LAST_POSITION)).await?;
    let transactions = answer.rows.last().ok_or(sqlx::Error::RowNotFound)?;
    Ok(Horizon {
        last_position: answer.value()?,
        fresh: transactions.at(0)?,
        oldest_running: transactions.at(1)?,
    })
}

pub async fn read(
    session: &mut Session,
    term: i64,
    wanted: &Positions,
    request: &ReadRequest,
    wire: &Wire,
) -> sqlx::Result<Found> {
    let mut found = Found::default();
    let mut read = async |columns, limit, found: &mut Found| {
        let keep = |row: Row| {
            match row.at::<Option<i64>>(7)? {
                None => found.batch.last_position = Some(row.at(0)?),
                Some(_) => found.push(limit, wire, &row, Some(row.at(1)?), time)?,
            }
            Ok(())
        };
        session
            .for_each(statement(term, wanted, columns, limit), keep)
            .await
    };
    match read(COLUMNS, request.limit, &mut found).await {
        // The server stops at a row that it cannot convert to UTF-8. Those before it are good.
        Err(error) if is_bad_text(&error) => {
            if found.batch.records.is_empty() {
                read(COLUMNS_OF_BAD_TEXT, 1, &mut found).await?;
            }
            found.batch.truncated = true;
        }
        read => read?,
    }
    Ok(found)
}

/// One statement, so one snapshot: whoever is seen, so are the writers that it waited for. A lateral
/// subquery with a limit can only run once per range, in the ranges' order. A row with no id comes
/// first, which gives the last position drawn without another round trip.
const READ: &str = "SELECT {last}{nulls} FROM {table_position} UNION ALL (
    SELECT e.* FROM unnest($2, $3) AS r (first, last), LATERAL (
        SELECT {columns} FROM {table} WHERE position BETWEEN r.first AND r.last ORDER BY position LIMIT $1) e
    WHERE EXISTS (SELECT FROM {table_relay} WHERE term = {term} AND server = pg_postmaster_start_time())
    LIMIT $1)";

fn statement(term: i64, wanted: &Positions, columns: &str, limit: usize) -> Statement<'static> {
    sql(READ)
        .bind(limit)
        .rows(
            wanted
                .ranges()
                .map(|range| row! { first: *range.start(), last: *range.end() }),
        )
        .with("{last}", LAST_POSITION)
        .with("{nulls}", ", NULL".repeat(18))
        .with("{columns}", columns)
        .with("{term}", term)
}
