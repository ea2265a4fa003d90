//! What `doctor` looks at in SQLite, which cannot tell who holds a transaction open.

use std::time::Duration;

use super::control::Store;
use super::source::PENDING;
use crate::admin::Check;

pub async fn run(store: &Store, _long_transaction: Duration) -> sqlx::Result<Vec<Check>> {
    let (indexed, journal): (bool, String) = sqlx::query_as(
        "SELECT EXISTS (SELECT 1 FROM sqlite_master WHERE name = $1), journal_mode FROM pragma_journal_mode",
    )
    .bind(store.tables.name("_pending"))
    .fetch_one(&store.pool)
    .await?;
    let index = store.tables.render(&format!(
        "it is missing; run: CREATE INDEX {{name_pending}} ON {{table}} (position) WHERE {PENDING}"
    ));
    let mode = format!(
        "it is `{journal}`, so the relay's reads hold up writers; run: PRAGMA journal_mode = WAL"
    );
    Ok(vec![
        Check::new("pending index", (!indexed).then_some(index)),
        Check::new("journal mode", (journal != "wal").then_some(mode)),
    ])
}
