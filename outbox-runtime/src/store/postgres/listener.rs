//! Has writers wake a relay that has nothing to do.
//!
//! The relay stores the last position that it knows of in a sequence, which takes no lock. The table's
//! trigger sends a `NOTIFY` for the next few positions. A busy relay stores nothing, so busy writers send none.

use std::time::Duration;

use sqlx::postgres::{PgListener, PgPoolOptions};
use sqlx::{Executor as _, Postgres, Row as _, query};
use tokio::sync::watch;

use super::array::planned;
use crate::names::TableNames;
use crate::store::connections::Connections;
use crate::wake::{Cause, Wake};

const TRIAL_ARRIVES_WITHIN: Duration = Duration::from_secs(10);

pub async fn listen(
    connections: &Connections<Postgres>,
    tables: &TableNames,
    quiet_at: &mut watch::Receiver<i64>,
    wake: &Wake,
) -> sqlx::Result<()> {
    let sequence = tables.qualified("_wake");
    let sql = "SELECT 'outbox_' || to_regclass($1)::oid, oid::bigint FROM pg_class
               WHERE oid = to_regclass($2) AND CASE relkind WHEN 'S' THEN has_sequence_privilege(oid, 'UPDATE') END";
    let find = query(sql).bind(tables.qualified("")).bind(sequence);
    let Some(found) = connections.fetch_all(find).await?.pop() else {
        return Ok(());
    };
    let (channel, sequence): (String, i64) = (found.try_get(0)?, found.try_get(1)?);

    // In a pool of its own, so that it takes no place in the service's.
    let options = connections.pool.connect_options().as_ref().clone();
    let pool = PgPoolOptions::new().connect_lazy_with(options);
    let connect = PgListener::connect_with(&pool);
    let mut listener = connections.with_deadline(connect).await?;
    listener.eager_reconnect(false);
    connections.with_deadline(listener.listen(&channel)).await?;

    // A pooler in transaction mode takes the `LISTEN`, and passes no notification on.
    let trial = query("SELECT pg_notify($1, '')").bind(&channel);
    connections.execute(trial).await?;
    match tokio::time::timeout(TRIAL_ARRIVES_WITHIN, listener.try_recv()).await {
        Ok(received) => received?.ok_or_else(closed)?,
        Err(_) => return Ok(()),
    };

    loop {
        tokio::select! {
            received = listener.try_recv() => {
                received?.ok_or_else(closed)?;
                wake.tell(Cause::Notified);
            }
            Ok(()) = quiet_at.changed() => {
                let position = *quiet_at.borrow();
                // On this connection, so that a silent one is found out.
                let ask = planned(format!(
                    "SET LOCAL synchronous_commit = off; SELECT setval({sequence}, {position})"
                ));
                connections.with_deadline(listener.execute(ask)).await?;
            }
        }
    }
}

fn closed() -> sqlx::Error {
    sqlx::Error::Io(std::io::ErrorKind::ConnectionAborted.into())
}
