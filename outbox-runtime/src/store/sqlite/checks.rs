//! What `doctor` looks at in SQLite, which cannot tell who holds a transaction open.

use sqlx::{FromRow, Sqlite, query};

use crate::model::outbox_views::Check;
use crate::names::TableNames;
use crate::store::connections::Connections;
use crate::store::dialect::Dialect as _;
use crate::store::dialect::ErrorClass;

pub async fn run(
    connections: &Connections<Sqlite>,
    tables: &TableNames,
) -> sqlx::Result<Vec<Check>> {
    let sql = "SELECT EXISTS (SELECT 1 FROM sqlite_master WHERE name = $1), journal_mode FROM pragma_journal_mode";
    let row = connections
        .fetch_one(query(sql).bind(tables.name("_pending")))
        .await?;
    let (indexed, journal): (bool, String) = FromRow::from_row(&row)?;
    let index = tables.render(
        "it is missing; run: CREATE INDEX {name_pending} ON {table} (position) WHERE published_at IS NULL AND NOT held"
    );
    let mode = format!(
        "it is `{journal}`, so the relay's reads hold up writers; run: PRAGMA journal_mode = WAL"
    );
    let write = connections
        .execute(query(
            tables.sql("UPDATE {table_relay} SET term = term WHERE false"),
        ))
        .await;
    let read_only = write
        .err()
        .filter(|error| Sqlite::class_of(error) == Some(ErrorClass::BadSession));
    let read_only = read_only.map(|_| "the file is read-only, so nothing can be published or marked; check its permissions and the URL's `mode`".to_owned());
    Ok(vec![
        Check::new("writable", read_only),
        Check::new("pending index", (!indexed).then_some(index)),
        Check::new("journal mode", (journal != "wal").then_some(mode)),
    ])
}
