//! Has writers wake a relay that has nothing to do.
//!
//! The relay stores the last position that it knows of in a sequence, which takes no lock. The column's
//! default sends a `NOTIFY` for the next few positions. A busy relay stores nothing, so busy writers send none.

use std::any::Any;
use std::time::Duration;

use sqlx::postgres::{PgListener, PgPoolOptions};
use sqlx::{AssertSqlSafe, Executor as _, PgPool};
use tokio::sync::watch;

use crate::db::statement::sql;
use crate::db::store::Store;
use crate::relay::wake::{Cause, Wake};

const TRIAL_ARRIVES_WITHIN: Duration = Duration::from_secs(10);

pub async fn listen(
    store: &Store,
    quiet_at: &mut watch::Receiver<i64>,
    wake: &Wake,
) -> sqlx::Result<()> {
    let Some(pool) = (&*store.pool as &dyn Any).downcast_ref::<PgPool>() else {
        return Ok(());
    };
    let find = sql("SELECT 'outbox_' || to_regclass($1)::oid, oid::bigint FROM pg_class
         WHERE oid = to_regclass($2) AND CASE relkind WHEN 'S' THEN has_sequence_privilege(oid, 'UPDATE') END");
    let find = find
        .bind(store.tables.qualified("_position"))
        .bind(store.tables.qualified("_wake"));
    let Some(found) = store.read(find).await?.rows.pop() else {
        return Ok(());
    };
    let (channel, sequence): (String, i64) = (found.at(0)?, found.at(1)?);

    // In a pool of its own, so that it takes no place in the service's.
    let options = pool.connect_options().as_ref().clone();
    let pool = PgPoolOptions::new().connect_lazy_with(options);
    let connect = PgListener::connect_with(&pool);
    let mut listener = store.call(None, connect).await?;
    listener.eager_reconnect(false);
    store.call(None, listener.listen(&channel)).await?;

    // A pooler in transaction mode takes the `LISTEN`, and passes no notification on.
    let trial = sql("SELECT pg_notify($1, '')").bind(&channel);
    store.change(trial).await?;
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
                let ask = sqlx::raw_sql(AssertSqlSafe(format!(
                    "SET LOCAL synchronous_commit = off; SELECT setval({sequence}, {position})"
                )));
                store.call(None, listener.execute(ask)).await?;
            }
        }
    }
}

fn closed() -> sqlx::Error {
    sqlx::Error::Io(std::io::ErrorKind::ConnectionAborted.into())
}
