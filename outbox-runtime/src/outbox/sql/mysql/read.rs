//! Reads pending rows for the relay.

use uuid::Uuid;

use crate::db::row::Row;
use crate::db::statement::sql;
use crate::db::store::Session;
use crate::outbox::sql::rows::stored_row;
use crate::relay::rows::{ReadBatch, ReadRequest};
use crate::time::Time;
use crate::wire::writing::{StoredRow, Wire};

/// A connection stays with one server, and each read needs a snapshot of its own. Some modes hide
/// the table's counter.
pub const SETUP: &str =
    "SET @outbox_server = {server}, SESSION autocommit = 1, SESSION sql_mode = '';
    SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED";

/// One statement, so one snapshot: whoever is seen, so are the writers that it waited for. It gives
/// what `stored_row` reads, and then the id, which costs less to format here. A discarded row's
/// payload is not sent, and may be what is wrong with it.
///
/// The table's definition follows, for its counter. `TRUNCATE` restarts that, and
/// `information_schema` would give a cached one.
const READ: &str = "SELECT position, '', topic, aggregate_type, aggregate_id, partition_key, event_type,
        event_version, occurred_at, sequence, previous, actor_id, traceparent, tracestate, headers, extra,
        discarded, IF(discarded, 'null', payload), created_at, id
    FROM {table} FORCE INDEX (by_state)
    WHERE published_at IS NULL AND held = 0 AND ({ranges} false)
      AND (SELECT term = $1 AND server = @outbox_server FROM {table_relay} WHERE id = 1)
    ORDER BY position LIMIT $2;
    SHOW CREATE TABLE {table}";

pub async fn read(
    session: &mut Session,
    term: i64,
    request: &ReadRequest,
    wire: &Wire,
) -> sqlx::Result<ReadBatch> {
    let between = |(first, last): &(i64, i64)| format!("position BETWEEN {first} AND {last} OR ");
    let ranges: String = request.ranges.iter().map(between).collect();
    let mut batch = ReadBatch::default();
    let keep = |row: Row| {
        if row.columns() == 2 {
            batch.last_position = Some(last_position(row.at(1)?));
            return Ok(());
        }
        batch.push(request.limit, || {
            let mut text = Uuid::encode_buffer();
            let id = row.at::<Uuid>(19)?.hyphenated().encode_lower(&mut text);
            Ok(wire.record(StoredRow {
                id,
                ..stored_row(&row, time)?
            }))
        })
    };
    let read = sql(READ)
        .with("{ranges}", ranges)
        .bind(term)
        .bind(request.limit);
    session.for_each(read, keep).await?;
    Ok(batch)
}

fn time(text: &str) -> Option<Time> {
    // RFC 3339 but for the zone, and its parser is much the faster.
    let time = chrono::DateTime::parse_from_rfc3339(&[text, "Z"].concat());
    Some(time.ok()?.to_utc())
}

/// A table that has drawn none has no such option.
fn last_position(definition: &str) -> i64 {
    let rest = definition.split(" AUTO_INCREMENT=").nth(1);
    let next = rest.and_then(|rest| rest.split_whitespace().next()?.parse().ok());
    next.unwrap_or(1) - 1
}
