//! The transactions in which handlers run, on a connection that a worker keeps between them.
//!
//! A handler's writes must commit with its event's cursor or not at all, whatever it does. So each
//! database has a guard, which refuses any commit but ours:
//!
//! - PostgreSQL runs a cursor `WITH HOLD` to its end when the transaction commits. Ours fails if it
//!   is run, and we close it first.
//! - MySQL's transaction is an XA transaction. That refuses `COMMIT` and whatever implies one, such as
//!   DDL, and refuses all further statements after a deadlock. It is never prepared.
//! - SQLite asks a hook before each commit, also those of single statements after it has rolled back.

use std::time::{Duration, Instant};

use uuid::Uuid;

use crate::db::connection::CommitGuard;
use crate::db::dialect::Dialect;
use crate::db::dialect::Dialect::{MySql, Postgres, Sqlite};
use crate::db::errors::{ErrorClass, classify, has_code};
use crate::db::statement::{script, sql, verbatim};
use crate::db::store::{Session, Store};

/// Names a transaction to its server, so that another connection can end it.
#[derive(Clone, Debug, Default)]
pub struct ServerTransaction {
    pub process: i32,
    pub id: String,
}

/// What the pool's sessions have set, on PostgreSQL, to which a transaction goes back.
#[derive(Clone, Debug, Default)]
pub struct SessionDefaults {
    role: String,
    lock_timeout: String,
}

impl SessionDefaults {
    pub async fn read(store: &Store) -> sqlx::Result<Self> {
        if store.dialect() != Postgres {
            return Ok(Self::default());
        }
        let settings = sql("SELECT current_setting('role'), current_setting('lock_timeout')");
        let settings = store.read(settings).await?;
        Ok(Self {
            role: Postgres.quote(settings.first()?.at(0)?),
            lock_timeout: settings.first()?.at(1)?,
        })
    }
}

/// The driver takes it for one long transaction, since that is the type that handlers are given.
/// Dropping it closes the connection.
pub struct WorkerSession {
    /// It must go before the connection does, or it would refuse the next user's commit.
    guard: Option<CommitGuard>,
    pub session: Session,
    pub opened_at: Instant,
    defaults: SessionDefaults,
    /// In milliseconds, and a little longer than a handler's own, so that it is that one which reports.
    statement_timeout: u128,
    lock_wait: Duration,
    /// Of MySQL's transactions. An ordinary user cannot see those, so the session takes a lock of that name.
    name: String,
    pub is_in_transaction: bool,
    /// When the next transaction began, if it did with the last commit.
    chained_at: Option<Instant>,
}

impl WorkerSession {
    /// Takes a connection, and begins a transaction as [`Self::begin`] does. Its locks do not long
    /// outlast a handler that hangs or is frozen.
    pub async fn open(
        store: &Store,
        defaults: &SessionDefaults,
        handler_timeout: Duration,
        lock_wait: Duration,
    ) -> sqlx::Result<Self> {
        let (name, statement_timeout) = (
            format!("outbox {}", Uuid::new_v4()),
            handler_timeout.as_millis() + 2_000,
        );
        let mut begin = begin_script(store.dialect(), &name, statement_timeout, lock_wait);
        if store.dialect() == MySql {
            // The server closes the session of a frozen process after `wait_timeout`, which frees its locks.
            let idle = handler_timeout.as_secs().min(2_000_000) + 10;
            begin = format!(
                "SET @outbox_autocommit = @@autocommit + 0, @outbox_wait_timeout = @@wait_timeout,
                     @outbox_lock_wait = @@innodb_lock_wait_timeout, @outbox_lock = '{name}';
                 SET SESSION autocommit = 0, SESSION wait_timeout = {idle};
                 DO GET_LOCK(@outbox_lock, 0); {begin}"
            );
        }
        let mut opened = Self {
            session: store.begin_with(begin).await?,
            opened_at: Instant::now(),
            defaults: defaults.clone(),
            statement_timeout,
            lock_wait,
            name,
            is_in_transaction: true,
            chained_at: None,
            guard: None,
        };
        opened.guard = opened.session.refuse_commits().await?;
        Ok(opened)
    }

    /// Until the worker's counter is advanced, a wait for a lock fails as contention after `lock_wait`.
    /// A handler's `now()` is no earlier than `not_before`.
    pub async fn begin(&mut self, lock_wait: Duration, not_before: Instant) -> sqlx::Result<()> {
        let (dialect, chained_at) = (self.session.dialect(), self.chained_at.take());
        self.is_in_transaction = true;
        if chained_at >= Some(not_before) && lock_wait == self.lock_wait {
            return Ok(());
        }
        self.lock_wait = lock_wait;
        let end_chained = match (chained_at, dialect) {
            (None, _) => String::new(),
            (Some(_), MySql) => format!("XA END '{0}'; XA ROLLBACK '{0}'; ", self.name),
            (Some(_), _) => "ROLLBACK; ".to_owned(),
        };
        let begin = begin_script(dialect, &self.name, self.statement_timeout, lock_wait);
        self.session
            .execute(verbatim(format!("{end_chained}{begin}")))
            .await?;
        self.guard = self.session.refuse_commits().await?;
        Ok(())
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// For PostgreSQL's handlers: the timeouts of a lock and of a statement.
    pub(super) fn timeouts(&self) -> (String, String) {
        (
            self.defaults.lock_timeout.clone(),
            self.statement_timeout.to_string(),
        )
    }

    /// Fails unless the transaction is still ours and can commit. It also undoes what a handler has
    /// set that would affect our own statements.
    pub async fn check(&mut self) -> sqlx::Result<()> {
        let mut check = self.check_script("MOVE 0 IN");
        if self.session.dialect() == Postgres {
            // The second fails if a handler has made the transaction read-only.
            check = format!(
                "SET LOCAL statement_timeout = {}; SET LOCAL transaction_read_only = off; {check}",
                self.statement_timeout
            );
        }
        self.session.execute(verbatim(check)).await
    }

    /// Checks as well, in the same message. With `chain`, that also begins the next transaction.
    pub async fn commit(&mut self, chain: bool) -> sqlx::Result<()> {
        let (check, name, dialect) = (
            self.check_script("CLOSE"),
            &self.name,
            self.session.dialect(),
        );
        let mut commit = match dialect {
            Postgres | Sqlite => format!("{check}; COMMIT"),
            MySql => format!("{check}; XA END '{name}'; XA COMMIT '{name}' ONE PHASE"),
        };
        let chained_at = chain.then(Instant::now);
        if chain {
            commit += "; ";
            commit += &begin_script(dialect, name, self.statement_timeout, self.lock_wait);
        }
        self.guard = None;
        self.session.execute(verbatim(commit)).await?;
        (self.is_in_transaction, self.chained_at) = (chain, chained_at);
        Ok(())
    }

    fn check_script(&self, on_cursor: &str) -> String {
        match self.session.dialect() {
            // The role is put back for the session, in case it was set so.
            Postgres => format!("{on_cursor} outbox_guard; SET ROLE {}", self.defaults.role),
            // A failed publish cannot roll back an XA transaction, and sets this instead. Two rows are an error.
            MySql => {
                "SET @outbox_failed = (SELECT 0 UNION ALL SELECT 1 FROM DUAL WHERE @outbox_failed)"
                    .to_owned()
            }
            // A savepoint ends with its transaction.
            Sqlite => "RELEASE outbox_guard; SAVEPOINT outbox_guard".to_owned(),
        }
    }

    /// Rolls back whatever is not committed, and gives the connection back to the pool.
    pub async fn close(mut self) -> sqlx::Result<()> {
        self.session.check_answered()?;
        // The driver sends a `ROLLBACK`, for which there must be an ordinary transaction or, on MySQL, none.
        let before: &[&'static str] = match (self.session.dialect(), self.is_in_transaction) {
            (Postgres, false) => &["BEGIN"],
            (MySql, true) => &["XA END '{xid}'", "XA ROLLBACK '{xid}'"],
            (Sqlite, _) => &["SAVEPOINT outbox_guard"],
            _ => &[],
        };
        for statement in before {
            // Some of these fail if the server has rolled back already. The `ROLLBACK` shows what matters.
            match self
                .session
                .execute(script(*statement).with("{xid}", &self.name))
                .await
            {
                Err(error) if error.as_database_error().is_none() => return Err(error),
                _ => {}
            }
        }
        self.guard = None;
        self.session.rollback().await
    }
}

fn begin_script(
    dialect: Dialect,
    name: &str,
    statement_timeout: u128,
    lock_wait: Duration,
) -> String {
    match dialect {
        Postgres => format!(
            "{}; SET LOCAL idle_in_transaction_session_timeout = {}; SET LOCAL lock_timeout = {};
             DECLARE outbox_guard CURSOR WITH HOLD FOR SELECT current_setting('a handler must leave the commit to its inbox')",
            dialect.begin(),
            statement_timeout + 8_000,
            lock_wait.as_millis().max(1),
        ),
        MySql => format!(
            "SET @outbox_failed = 0, SESSION innodb_lock_wait_timeout = {};
             SET TRANSACTION ISOLATION LEVEL READ COMMITTED; XA START '{name}'",
            lock_wait.as_secs().clamp(1, 2_000_000),
        ),
        Sqlite => format!("{}; SAVEPOINT outbox_guard", dialect.begin()),
    }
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
        .on(MySql, "SELECT command <> 'Sleep', id FROM information_schema.processlist WHERE id = IS_USED_LOCK(CONVERT($2 USING utf8mb4))")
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

/// Whether a check or a commit failed because of what a handler had done to its transaction.
pub fn is_guard_refusal(error: &sqlx::Error) -> bool {
    // PostgreSQL's states of a transaction, and a cursor that is gone; MySQL's two rows, and its XA errors.
    has_code(error, &["25P02", "25001", "34000", "21000", "XA"])
        || error
            .as_database_error()
            .is_some_and(|error| error.message().starts_with("no such savepoint"))
}
