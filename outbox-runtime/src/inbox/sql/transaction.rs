//! The transactions in which handlers run.

use std::time::Duration;

use crate::db::dialect::Dialect::{MySql, Postgres, Sqlite};
use crate::db::errors::{ErrorClass, classify};
use crate::db::statement::{script, sql};
use crate::db::store::{Session, Store};

/// Names a transaction to its server, so that another connection can end it.
#[derive(Clone, Debug, Default)]
pub struct ServerTransaction {
    pub process: i32,
    pub id: String,
}

/// Begins a transaction whose locks do not long outlast a handler that hangs or is frozen. Until
/// `advance_counter`, a wait for a lock fails as contention after `lock_wait`.
pub async fn begin_inbox(
    store: &Store,
    handler_timeout: Duration,
    lock_wait: Duration,
) -> sqlx::Result<Session> {
    let settings = match store.dialect() {
        Postgres => {
            // A little longer than the handler's own, so that it is that one which reports.
            let statement = handler_timeout.as_millis() + 2_000;
            let (idle, lock) = (statement + 8_000, lock_wait.as_millis().max(1));
            format!(
                "SELECT set_config('outbox.role', current_setting('role'), true),
                     set_config('outbox.lock_timeout', current_setting('lock_timeout'), true),
                     set_config('outbox.statement_timeout', set_config('statement_timeout', '{statement}', true), true),
                     set_config('idle_in_transaction_session_timeout', '{idle}', true);
                 SET LOCAL lock_timeout = {lock}"
            )
        }
        // With autocommit off, what a handler writes after a deadlock can still be rolled back. The
        // server closes the session of a frozen process after `wait_timeout`, which frees its locks.
        MySql => {
            let idle = handler_timeout.as_secs().min(2_000_000) + 10;
            let lock = lock_wait.as_secs().clamp(1, 2_000_000);
            format!(
                "SAVEPOINT outbox_inbox;
                 SET @outbox_autocommit = @@autocommit + 0, @outbox_wait_timeout = @@wait_timeout,
                     @outbox_lock_wait = @@innodb_lock_wait_timeout;
                 SET SESSION autocommit = 0, SESSION wait_timeout = {idle}, SESSION innodb_lock_wait_timeout = {lock}"
            )
        }
        Sqlite => "SAVEPOINT outbox_inbox".to_owned(),
    };
    store
        .begin_with(format!("{}; {settings}", store.dialect().begin()))
        .await
}

/// Fails unless the transaction can still commit. It also undoes what a handler has set that would
/// affect our own statements.
pub async fn check_can_commit(tx: &mut Session) -> sqlx::Result<()> {
    // A savepoint ends with its transaction, and so shows whether that is still the same one. On
    // PostgreSQL the next statement fails if a handler has made it read-only, and the role is put
    // back for the session, in case it was set so.
    let probe = script("RELEASE SAVEPOINT outbox_inbox; SAVEPOINT outbox_inbox").on(
        Postgres,
        "SAVEPOINT outbox_inbox; RELEASE outbox_inbox; SET LOCAL transaction_read_only = off;
         SELECT set_config(name, saved, name <> 'role')
         FROM unnest('{role, statement_timeout}'::text[]) name, current_setting('outbox.' || name) saved
         WHERE saved NOT IN ('', current_setting(name))",
    );
    tx.execute(probe).await
}

/// Ends another connection's transaction, if that still lasts. Says whether it was in a statement.
pub async fn end_transaction(
    session: &mut Session,
    transaction: &ServerTransaction,
) -> sqlx::Result<bool> {
    // The id makes sure that the process has not gone on to another transaction. On SQLite, no
    // connection can end another's.
    let find = sql("SELECT coalesce(state = 'active', false), pg_terminate_backend(pid) FROM pg_stat_activity
         WHERE pid = $1 AND backend_xid::text = $2")
        .on(MySql, "SELECT command <> 'Sleep', id FROM information_schema.processlist WHERE id = IS_USED_LOCK(_utf8mb4 $2)")
        .on(Sqlite, "SELECT false");
    let Some(found) = session
        .run(find.bind(transaction.process).bind(&transaction.id))
        .await?
        .rows
        .pop()
    else {
        return Ok(false);
    };
    if session.dialect() == MySql
        && let Err(error) = session.execute(sql("KILL $1").bind(found.at::<i64>(1)?)).await
        // The session may have ended by itself meanwhile.
        && classify(&error) != ErrorClass::Other
    {
        return Err(error);
    }
    found.at(0)
}
