//! What `doctor` looks at in SQLite, which cannot tell who holds a transaction open.

use crate::admin::views::Check;
use crate::db::errors::{ErrorClass, classify};
use crate::db::statement::sql;
use crate::db::store::Store;

pub async fn run(store: &Store) -> sqlx::Result<Vec<Check>> {
    let journal: String = store
        .read(sql("SELECT journal_mode FROM pragma_journal_mode"))
        .await?
        .value()?;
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
        Check::new("journal mode", (journal != "wal").then_some(mode)),
    ])
}
