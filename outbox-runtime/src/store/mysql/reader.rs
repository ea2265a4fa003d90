//! Reads pending rows for the relay.

use futures_util::TryStreamExt;
use sqlx::{AssertSqlSafe, Executor as _, MySql, MySqlConnection, Row as _};
use uuid::Uuid;

use super::lease::SERVER;
use crate::model::event::StoredRow;
use crate::model::relay::{ReadBatch, ReadRequest};
use crate::model::time::Time;
use crate::names::TableNames;
use crate::store::connections::Connections;
use crate::store::kept::KeptConnection;
use crate::store::rows::outbox::stored_row;
use crate::store::traits::relay::Encoder;

/// What `stored_row` reads, and then the id, which costs less to format here. A discarded row's
/// payload is not sent, and may be what is wrong with it.
const COLUMNS: &str = "position, '', topic, aggregate_type, aggregate_id, partition_key, event_type, \
    event_version, occurred_at, sequence, previous, actor_id, traceparent, tracestate, headers, extra, \
    discarded, IF(discarded, 'null', payload), id";

fn time(text: &str) -> Option<Time> {
    // RFC 3339 but for the zone, and its parser is much the faster.
    let time = chrono::DateTime::parse_from_rfc3339(&[text, "Z"].concat());
    Some(time.ok()?.to_utc())
}

/// A read that fails or is dropped takes its connection with it.
pub async fn read(
    kept: &KeptConnection<MySql>,
    connections: &Connections<MySql>,
    tables: &TableNames,
    term: i64,
    request: &ReadRequest,
    encode: Encoder<'_>,
) -> sqlx::Result<ReadBatch> {
    let mut connection = match kept.take(term) {
        Some(connection) => connection,
        None => {
            // A connection stays with one server, and each read needs a snapshot of its own.
            // Some modes hide the table's counter.
            let setup = AssertSqlSafe(format!(
                "SET @outbox_server = {SERVER}, SESSION autocommit = 1, SESSION sql_mode = '';
                 SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"
            ));
            let mut session = connections.acquire().await?;
            session.run(|on| on.execute(sqlx::raw_sql(setup))).await?;
            session.detach()?
        }
    };
    let sql = statement(tables, term, request);
    let read = fetch(&mut connection, sql, request.limit, encode);
    let batch = connections.with_deadline(read).await?;
    kept.put(term, connection);
    Ok(batch)
}

/// One statement, so one snapshot: whoever is seen, so are the writers that it waited for.
///
/// The table's definition follows, for its counter. `TRUNCATE` restarts that, and
/// `information_schema` would give a cached one.
fn statement(tables: &TableNames, term: i64, request: &ReadRequest) -> String {
    let (table, relay) = (tables.qualified(""), tables.qualified("_relay"));
    let between = |(first, last): &(i64, i64)| format!("position BETWEEN {first} AND {last} OR ");
    let ranges: String = request.ranges.iter().map(between).collect();
    format!(
        "SELECT {COLUMNS} FROM {table} FORCE INDEX (by_state)
         WHERE published_at IS NULL AND held = 0 AND ({ranges} false)
           AND (SELECT term = {term} AND server = @outbox_server FROM {relay} WHERE id = 1)
         ORDER BY position LIMIT {};
         SHOW CREATE TABLE {table}",
        request.limit
    )
}

/// A table that has drawn none has no such option.
fn last_position(definition: &str) -> i64 {
    let rest = definition.split(" AUTO_INCREMENT=").nth(1);
    let next = rest.and_then(|rest| rest.split_whitespace().next()?.parse().ok());
    next.unwrap_or(1) - 1
}

async fn fetch(
    connection: &mut MySqlConnection,
    sql: String,
    limit: usize,
    encode: Encoder<'_>,
) -> sqlx::Result<ReadBatch> {
    let mut batch = ReadBatch::default();
    let mut rows = connection.fetch(sqlx::raw_sql(AssertSqlSafe(sql)));
    // To the end, or the statement would stay open until the next read.
    while let Some(row) = rows.try_next().await? {
        if row.len() == 2 {
            batch.last_position = Some(last_position(row.try_get_unchecked(1)?));
        } else if !batch.truncated {
            let (id, mut text) = (row.try_get_unchecked::<Uuid, _>(18)?, Uuid::encode_buffer());
            let id = id.hyphenated().encode_lower(&mut text);
            let row = stored_row(&row, time)?;
            batch.push(encode(StoredRow { id, ..row }), limit);
        }
    }
    Ok(batch)
}
