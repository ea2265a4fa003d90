//! What `doctor` looks at in SQLite, which cannot tell who holds a transaction open.

use crate::admin::views::Check;
use crate::db::errors::{ErrorClass, classify};
use crate::db::statement::sql;
use crate::db::store::Store;

pub async fn run(store: &Store) -> sqlx::Result<Vec<Check>> {
    let tables = &store.tables;
    let found = sql(
        "SELECT EXISTS (SELECT 1 FROM sqlite_master WHERE name = $1), journal_mode FROM pragma_journal_mode",
    );
    let found = store.read(found.bind(tables.name("_pending"))).await?;
    let (indexed, journal): (bool, &str) = (found.value()?, found.first()?.at(1)?);
    let index = tables.render(
        "it is missing; run: CREATE INDEX {name_pending} ON {table} (position) WHERE published_at IS NULL AND NOT held"
    );
    let mode = format!(
        "it is `{journal}`, so the relay's reads hold up writers; run: PRAGMA journal_mode = WAL"
    );
    let write = store
        .change(sql("UPDATE {table_relay} SET term = term WHERE false"))
        .await;
    let read_only = write
        .err()
        .filter(|error| classify(error) == ErrorClass::BadSession);
    let read_only = read_only.map(|_| "the file is read-only, so nothing can be published or marked; check its permissions and the URL's `mode`".to_owned());
    Ok(vec![
        Check::new("writable", read_only),
        Check::new("pending index", (!indexed).then_some(index)),
        Check::new("journal mode", (journal != "wal").then_some(mode)),
    ])
}
