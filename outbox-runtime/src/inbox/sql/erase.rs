//! Overwrites what may be personal.

use super::held::HELD;
use super::rows::{headers_json, stream_id};
use crate::db::by_key::ByKey;
use crate::db::statement::sql;
use crate::db::store::{Session, Store};
use crate::db::value::row;
use crate::inbox::entry::{Entry, StreamId};

/// Stands in the place of an error.
pub const ERASED: &str = "erased";

/// Each keeps only the headers that it now has.
pub async fn erase_records(tx: &mut Session, entries: &[Entry]) -> sqlx::Result<()> {
    let rows = entries
        .iter()
        .map(|entry| row! { id: entry.row, headers: headers_json(&entry.record) });
    tx.execute(
        HELD.update(
            "record_key = NULL, record_value = NULL, record_headers = given_headers",
            "true",
        )
        .rows(rows),
    )
    .await
}

/// The skips that still have their error, and whose streams may be those of an aggregate with this id.
pub async fn skips_naming(session: &mut Session, id: &str) -> sqlx::Result<Vec<(i64, StreamId)>> {
    // A stream with a long name has a digest in the place of its end.
    let skips = sql(
        "SELECT id, stream FROM {table_skips} WHERE NOT gap AND detail <> $1 AND ({find}(stream, $2) > 0 OR {find}(stream, '#sha256:') > 0)",
    );
    session
        .run(skips.bind(ERASED).bind(id))
        .await?
        .map(|row| Ok((row.at(0)?, stream_id(row)?)))
}

pub async fn erase_skips(store: &Store, ids: impl Iterator<Item = i64>) -> sqlx::Result<()> {
    let skips = ByKey {
        table: "{table_skips}",
        key: &["id"],
    };
    store
        .change(
            skips
                .update(&format!("detail = '{ERASED}'"), "true")
                .rows(ids.map(|id| row! { id: id })),
        )
        .await
        .map(drop)
}
