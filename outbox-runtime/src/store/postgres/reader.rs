//! Reads pending rows for the relay.

use std::fmt::Write;

use chrono::{DateTime, Utc};
use futures_util::TryStreamExt;

use super::control::{Store, in_term};
use super::source::{COLUMNS, PENDING, record};
use crate::relay::core::Wanted;
use crate::relay::record::Position;
use crate::relay::source::Batch;
use crate::relay::wire::Wire;

pub const DRAWN: &str = "SELECT last_value - CAST(NOT is_called AS integer) FROM {table_position}";

pub fn position_among(positions: &[Position]) -> String {
    let numbers = || positions.iter().map(|position| position.number);
    let (first, last) = (numbers().min().unwrap_or(0), numbers().max().unwrap_or(0));
    // One walk along the index costs less than a descent for each, unless they lie far apart.
    if last.abs_diff(first) / 2 < positions.len() as u64 {
        format!(
            "position BETWEEN {first} AND {last} AND position + 0 = ANY ({})",
            array(numbers())
        )
    } else {
        format!("position = ANY ({})", array(numbers()))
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
    let complete = DateTime::parse_from_rfc3339(&format!("{text}:00"));
    let time = complete.or_else(|_| DateTime::parse_from_rfc3339(text));
    Some(time.ok()?.to_utc())
}

/// One statement, so one snapshot: whoever is seen, so are the writers that it waited for. It is
/// planned each time, since a plan that was cached while the table was small would sort all of a
/// backlog for each batch.
pub async fn read(store: &Store, term: i64, wanted: &Wanted, wire: &Wire) -> sqlx::Result<Batch> {
    let firsts = array(wanted.ranges.iter().map(|range| range.0));
    let lasts = array(wanted.ranges.iter().map(|range| range.1));
    let (limit, in_term) = (wanted.limit, in_term(term));
    // A lateral subquery with a limit can only run once per range, in the ranges' order.
    let sql = format!(
        "SELECT e.* FROM unnest({firsts}, {lasts}) AS r (first, last), LATERAL (
             SELECT {COLUMNS} FROM {{table}} WHERE {PENDING} AND position BETWEEN r.first AND r.last
             ORDER BY position LIMIT {limit}) e
         WHERE {in_term} LIMIT {limit}"
    );
    let mut rows = sqlx::raw_sql(store.tables.sql(&sql)).fetch(&store.pool);
    let mut batch = Batch::default();
    while let Some(row) = rows.try_next().await? {
        if !batch.push(record(&row, wire)?, limit) {
            break;
        }
    }
    Ok(batch)
}
