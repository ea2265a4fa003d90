//! Debezium's MySQL connector.

use anyhow::Result;
use serde_json::{Value, json};
use sqlx::{Executor, MySql, MySqlPool, Row};

use super::Source;
use crate::lab::RUN;

impl Source for MySql {
    fn settings(name: &str) -> Value {
        json!({
            "connector.class": "io.debezium.connector.mysql.MySqlConnector",
            // The server's own is its port, which is never this low.
            "database.server.id": 1,
            "database.connectionTimeZone": "UTC",
            "database.include.list": RUN,
            "table.include.list": format!("{RUN}.plain_outbox"),
            // Only the columns that the router reads, so that it converts no others.
            "column.exclude.list": r".*\.(created|published)_at",
            "include.schema.changes": false,
            // It reads the table's definition, and then the log from the offset that it was given.
            "snapshot.mode": "recovery",
            "schema.history.internal": "io.debezium.storage.file.history.FileSchemaHistory",
            "schema.history.internal.file.filename": format!("schemas/{name}"),
            "schema.history.internal.store.only.captured.tables.ddl": true,
        })
    }

    async fn bookmark(pool: &MySqlPool) -> Result<Option<Value>> {
        let end = pool.fetch_one("SHOW BINARY LOG STATUS").await?;
        let (file, position): (String, u64) = (end.try_get("File")?, end.try_get("Position")?);
        Ok(Some(json!({ "file": file, "pos": position })))
    }
}
