//! What `doctor` looks at in SQLite, which cannot tell who holds a transaction open.

use sqlx::SqlitePool;

use crate::model::outbox_views::Check;
use crate::names::TableNames;

pub async fn run(pool: &SqlitePool, tables: &TableNames) -> sqlx::Result<Vec<Check>> {
    let (indexed, journal): (bool, String) = sqlx::query_as(
        "SELECT EXISTS (SELECT 1 FROM sqlite_master WHERE name = $1), journal_mode FROM pragma_journal_mode",
    )
    .bind(tables.name("_pending"))
    .fetch_one(pool)
    .await?;
    let index = tables.render(
        "it is missing; run: CREATE INDEX {name_pending} ON {table} (position) WHERE published_at IS NULL AND NOT held"
    );
    let mode = format!(
        "it is `{journal}`, so the relay's reads hold up writers; run: PRAGMA journal_mode = WAL"
    );
    Ok(vec![
        Check::new("pending index", (!indexed).then_some(index)),
        Check::new("journal mode", (journal != "wal").then_some(mode)),
    ])
}
