//! Debezium's PostgreSQL connector.

use anyhow::Result;
use outbox_rig::{PATIENCE, wait_until};
use serde_json::{Value, json};
use sqlx::{PgPool, Postgres};

use super::Source;
use crate::engine::Engine;
use crate::lab::RUN;

impl Source for Postgres {
    fn settings(_: &str) -> Value {
        json!({
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "database.dbname": RUN,
            "plugin.name": "pgoutput",
            "publication.autocreate.mode": "disabled",
            "table.include.list": "public.plain_outbox",
            "snapshot.mode": "no_data",
        })
    }

    async fn bookmark(pool: &PgPool) -> Result<Option<Value>> {
        // Only the columns that the router reads, so that it decodes no others.
        let publication = "CREATE PUBLICATION dbz_publication
                           FOR TABLE plain_outbox (id, aggregate_type, aggregate_id, event_type, payload)
                           WITH (publish = 'insert')";
        Self::execute(pool, publication).await?;
        let slot = "SELECT pg_create_logical_replication_slot('debezium', 'pgoutput')";
        Self::execute(pool, slot).await?;
        Ok(None)
    }

    async fn await_release(admin: &PgPool) -> Result<()> {
        wait_until("Debezium has left its slot", PATIENCE, async || {
            let active = "SELECT count(*) FROM pg_replication_slots WHERE active";
            Ok(Self::count(admin, active).await? == 0)
        })
        .await
    }
}
