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

/// One statement, so one snapshot: whoever is seen, so are the writers that it waited for. It is
/// planned each time, since a plan that was cached while the table was small would sort all of a
/// backlog for each batch.
pub async fn read(store: &Store, term: i64, wanted: &Wanted, wire: &Wire) -> sqlx::Result<Batch> {
    let (limit, in_term) = (wanted.limit, in_term(term));
    let select = format!("SELECT {COLUMNS} FROM {{table}} WHERE {PENDING} AND position BETWEEN");
    let sql = if let [(first, last)] = wanted.ranges[..] {
        // The usual case, and quicker to plan.
        format!("{select} '{first}' AND '{last}' AND {in_term} ORDER BY position LIMIT {limit}")
    } else {
        let firsts = array(wanted.ranges.iter().map(|range| range.0));
        let lasts = array(wanted.ranges.iter().map(|range| range.1));
        // A lateral subquery with a limit can only run once per range, in the ranges' order.
        format!(
            "SELECT e.* FROM unnest({firsts}, {lasts}) AS r (first, last),
                 LATERAL ({select} r.first AND r.last ORDER BY position LIMIT {limit}) e
             WHERE {in_term} LIMIT {limit}"
        )
    };
    // Statistics from before a backlog would have all of it sorted for each batch.
    let by_index = if wanted.backlog {
        "SET LOCAL enable_sort = off;"
    } else {
        ""
    };
    let mut rows = sqlx::raw_sql(store.tables.sql(&format!("{by_index} {sql}"))).fetch(&store.pool);
    let mut batch = Batch::default();
    while let Some(row) = rows.try_next().await? {
        if !batch.push(record(&row, wire)?, limit) {
            break;
        }
    }
    Ok(batch)
}
