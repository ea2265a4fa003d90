//! The shipping service, whose rows belong to the tenant of the event that made them.

use anyhow::Result;
use outbox_runtime::sqlx::{self, Sqlite, SqlitePool};
use outbox_runtime::{HandlerError, Inbox, Outbox, Received};

use crate::events::{OrderConfirmed, ParcelSent, TENANT};

/// SQLite has no settings of a transaction, so a table stands in for PostgreSQL's `set_config`.
const TABLES: &str =
    "CREATE TABLE IF NOT EXISTS session (id INTEGER PRIMARY KEY, tenant TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS parcels (tenant TEXT NOT NULL, order_id INTEGER NOT NULL)";

pub async fn start(pool: SqlitePool) -> Result<(Outbox<Sqlite>, Inbox<Sqlite>)> {
    sqlx::raw_sql(TABLES).execute(&pool).await?;
    let outbox = Outbox::new("shipping", pool.clone())?.pass_on_field(TENANT)?;
    let own = outbox.clone();
    let inbox = Inbox::new("shipping", pool)?
        .before_each(async |tx, event| {
            let tenant = event
                .envelope()
                .extra
                .get(TENANT)
                .and_then(|id| id.as_str());
            let tenant =
                tenant.ok_or_else(|| HandlerError::permanent("the event has no tenant"))?;
            sqlx::query("REPLACE INTO session VALUES (1, ?)")
                .bind(tenant)
                .execute(&mut **tx)
                .await?;
            Ok(())
        })
        .on(async move |tx, order: Received<OrderConfirmed>| {
            let parcel = sqlx::query("INSERT INTO parcels SELECT tenant, ? FROM session");
            parcel.bind(order.order_id).execute(&mut **tx).await?;
            own.publish(
                tx,
                &ParcelSent {
                    order_id: order.order_id,
                },
            )
            .await?;
            Ok(())
        });
    outbox.migrate().await?;
    inbox.migrate().await?;
    Ok((outbox, inbox))
}
