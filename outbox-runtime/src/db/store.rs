//! The only way from a pool to a statement of ours. Every call gets a deadline here, and a
//! connection that has failed one does not go back into the pool.

use std::panic::Location;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use futures_util::{FutureExt as _, TryStreamExt as _};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::connection::{CommitGuard, gather};
use super::deadline::{CallSite, Deadlines, is_timeout, no_answer};
use super::dialect::Dialect;
use super::errors::{ErrorClass, classify};
use super::mysql::RESTORE_SESSION;
use super::names::TableNames;
use super::pool::{AnyPool, CloseOnDrop, Ending, Link};
use super::render::{Message, messages};
use super::row::{Answer, Row};
use super::statement::{Planning, Statement, sql, verbatim};
use crate::time::Time;

/// For an operator's calls. A relay and an inbox set their own.
const DEFAULT_DEADLINE: Duration = Duration::from_secs(60);
/// A call that has waited so long for its turn takes a further connection.
const TURN_COMES_WITHIN: Duration = Duration::from_millis(250);

/// Some tables of ours, and the pool that reaches them. Clones share their deadlines.
#[derive(Clone, Debug)]
pub struct Store {
    pub pool: Arc<dyn AnyPool>,
    pub tables: TableNames,
    deadlines: Arc<Deadlines>,
    turns: Arc<OnceLock<Arc<Semaphore>>>,
    /// When the tables' columns were last found whole, unless a call has failed since.
    pub(super) checked_at: Arc<Mutex<Option<Instant>>>,
}

impl Store {
    /// It finds the tables' schema for itself, apart from any other holder of these names.
    pub fn new(pool: Arc<dyn AnyPool>, tables: &TableNames) -> Self {
        Self {
            pool,
            tables: tables.unpinned(),
            deadlines: Arc::new(Deadlines::new(DEFAULT_DEADLINE)),
            turns: Arc::default(),
            checked_at: Arc::default(),
        }
    }

    pub fn dialect(&self) -> Dialect {
        self.tables.dialect()
    }

    pub fn set_deadline(&self, limit: Duration) {
        self.deadlines.set_base(limit);
    }

    /// Has quick calls take turns on so many connections. The pool would open one for each that meets another.
    pub fn keep_to(&self, connections: usize) {
        if !self.dialect().is_embedded() {
            self.turns
                .get_or_init(|| Semaphore::new(connections).into());
        }
    }

    async fn turn(&self) -> Option<OwnedSemaphorePermit> {
        let turn = self.turns.get()?.clone().acquire_owned();
        tokio::time::timeout(TURN_COMES_WITHIN, turn)
            .await
            .ok()?
            .ok()
    }

    pub async fn acquire(&self) -> sqlx::Result<Session> {
        let turn = self.turn().await;
        Ok(self.session(self.call(None, self.pool.acquire()).await?, turn, false))
    }

    pub async fn begin(&self) -> sqlx::Result<Session> {
        self.begin_with(self.dialect().begin().to_owned()).await
    }

    pub async fn begin_with(&self, statement: String) -> sqlx::Result<Session> {
        let turn = self.turn().await;
        let link = self.call_owning(None, self.pool.begin(statement)).await?;
        Ok(self.session(link, turn, true))
    }

    /// Runs a statement that changes nothing.
    pub async fn read(&self, statement: Statement<'_>) -> sqlx::Result<Answer> {
        self.acquire().await?.run(statement).await
    }

    /// Runs a statement in a transaction of its own. The commit is in the same message, so a process
    /// that freezes holds no lock. On MySQL it locks no gaps, and so keeps no writer waiting.
    pub async fn change(&self, statement: Statement<'_>) -> sqlx::Result<Answer> {
        let (statements, mut answer) = ([statement], Answer::default());
        let messages = messages(&self.tables, &statements);
        if messages.is_empty() {
            return Ok(answer);
        }
        let mut session = self.acquire().await?;
        for mut message in messages {
            if self.dialect() == Dialect::MySql && message.planning == Planning::Script {
                message.sql = format!("{}; {}; COMMIT", self.dialect().begin(), message.sql);
            }
            session.send(message, &mut answer).await?;
        }
        Ok(answer)
    }

    /// As [`Self::change`], for a script. SQLite would commit each of its statements by itself.
    pub async fn change_all(&self, script: Statement<'_>) -> sqlx::Result<()> {
        if !self.dialect().is_embedded() {
            return self.change(script).await.map(drop);
        }
        let mut tx = self.begin().await?;
        tx.execute(script).await?;
        tx.commit().await
    }

    /// Gives any work on this database a deadline.
    pub async fn call<T>(
        &self,
        site: Option<CallSite>,
        work: impl Future<Output = sqlx::Result<T>>,
    ) -> sqlx::Result<T> {
        let answer = self.deadlines.enforce(site, work).await;
        if answer.is_err() {
            *self.checked_at.lock() = None;
        }
        // What silenced or demoted one connection has mostly done so to all, and finding that out
        // for each in turn would take a deadline each.
        if let Err(error) = &answer
            && (is_timeout(error) || classify(error) == ErrorClass::BadSession)
            && !self.dialect().is_embedded()
        {
            self.pool.close_idle();
        }
        answer
    }

    /// For work that owns its connection.
    async fn call_owning<T>(
        &self,
        site: Option<CallSite>,
        work: BoxFuture<'_, sqlx::Result<T>>,
    ) -> sqlx::Result<T> {
        let mut work = CloseOnDrop {
            owner: Some(work),
            dialect: self.dialect(),
        };
        self.call(site, work.owner.as_mut().ok_or(sqlx::Error::PoolClosed)?)
            .await
    }

    fn session(
        &self,
        link: Box<dyn Link>,
        turn: Option<OwnedSemaphorePermit>,
        is_transaction: bool,
    ) -> Session {
        Session {
            store: self.clone(),
            link: CloseOnDrop {
                owner: Some(link),
                dialect: self.dialect(),
            },
            turn,
            is_transaction,
            last_call: LastCall::Succeeded,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum LastCall {
    Succeeded,
    Failed,
    /// The next would wait behind it.
    Unanswered,
}

/// A connection, or a transaction on one. When this is dropped, the connection goes back to the pool
/// only if its last call ended well and no transaction is open. Otherwise it is closed.
pub struct Session {
    store: Store,
    link: CloseOnDrop<Box<dyn Link>>,
    turn: Option<OwnedSemaphorePermit>,
    is_transaction: bool,
    last_call: LastCall,
}

impl Session {
    pub fn tables(&self) -> &TableNames {
        &self.store.tables
    }

    pub fn dialect(&self) -> Dialect {
        self.store.dialect()
    }

    /// For this session alone.
    pub fn set_deadline(&mut self, limit: Duration) {
        self.store.deadlines = Arc::new(Deadlines::new(limit));
    }

    /// For a handler, which has a timeout of its own.
    pub fn link(&mut self) -> sqlx::Result<&mut dyn Link> {
        self.link
            .owner
            .as_deref_mut()
            .ok_or(sqlx::Error::PoolClosed)
    }

    pub async fn run(&mut self, statement: Statement<'_>) -> sqlx::Result<Answer> {
        self.run_all(&[statement]).await
    }

    /// Runs a statement for its effect alone.
    pub async fn execute(&mut self, statement: Statement<'_>) -> sqlx::Result<()> {
        self.run(statement).await.map(drop)
    }

    /// It stops at the first statement that fails.
    pub async fn run_all(&mut self, statements: &[Statement<'_>]) -> sqlx::Result<Answer> {
        let mut answer = Answer::default();
        for message in messages(&self.store.tables, statements) {
            self.send(message, &mut answer).await?;
        }
        Ok(answer)
    }

    async fn send(&mut self, message: Message<'_>, answer: &mut Answer) -> sqlx::Result<()> {
        self.last_call = LastCall::Unanswered;
        let mut connection = self
            .link
            .owner
            .as_mut()
            .ok_or(sqlx::Error::PoolClosed)?
            .connection();
        let site = Some(message.site);
        let sent = self
            .store
            .call(site, gather(connection.send(message), answer))
            .await;
        self.last_call = match &sent {
            Ok(()) => LastCall::Succeeded,
            Err(error) if is_timeout(error) => LastCall::Unanswered,
            Err(_) => LastCall::Failed,
        };
        sent
    }

    /// Hands over each row as it comes. The deadline is for each wait, not for them all.
    pub async fn for_each(
        &mut self,
        statement: Statement<'_>,
        mut each: impl FnMut(Row) -> sqlx::Result<()>,
    ) -> sqlx::Result<()> {
        self.last_call = LastCall::Unanswered;
        let mut connection = self
            .link
            .owner
            .as_mut()
            .ok_or(sqlx::Error::PoolClosed)?
            .connection();
        let statements = [statement];
        for message in messages(&self.store.tables, &statements) {
            let (site, mut results) = (Some(message.site), connection.send(message));
            while let Some(result) = match results.try_next().now_or_never() {
                Some(result) => result?,
                None => self.store.call(site, results.try_next()).await?,
            } {
                result.right().map(&mut each).transpose()?;
            }
        }
        self.last_call = LastCall::Succeeded;
        Ok(())
    }

    /// On PostgreSQL, the time at which the transaction began.
    pub async fn now(&mut self) -> sqlx::Result<Time> {
        self.run(sql("SELECT {now}")).await?.value()
    }

    /// On SQLite, turns every commit on this connection into a rollback until the guard is dropped.
    pub async fn refuse_commits(&mut self) -> sqlx::Result<Option<CommitGuard>> {
        self.link()?.connection().refuse_commits().await
    }

    /// Fails if the last call got no answer, since the next would wait behind it.
    pub fn check_answered(&self) -> sqlx::Result<()> {
        match self.last_call == LastCall::Unanswered && !self.dialect().is_embedded() {
            true => Err(no_answer(self.store.deadlines.base())),
            false => Ok(()),
        }
    }

    /// Takes the connection out of the pool for good.
    pub fn detach(&mut self) {
        self.link.owner = self.link.owner.take().map(Link::detach);
        self.turn = None;
    }

    #[track_caller]
    pub fn commit(self) -> impl Future<Output = sqlx::Result<()>> + Send {
        self.end(Ending::Commit, Some(Location::caller()))
    }

    pub async fn rollback(self) -> sqlx::Result<()> {
        self.check_answered()?;
        self.end(Ending::Rollback, None).await
    }

    async fn end(mut self, ending: Ending, site: Option<CallSite>) -> sqlx::Result<()> {
        debug_assert!(self.is_transaction);
        // MySQL's settings and named locks outlast a transaction, so it is ended ahead of sqlx.
        if self.dialect() == Dialect::MySql {
            let end = if ending == Ending::Commit {
                "COMMIT"
            } else {
                "ROLLBACK"
            };
            self.execute(verbatim(format!("{end}; {RESTORE_SESSION}")))
                .await?;
        }
        let link = self.link.owner.take().ok_or(sqlx::Error::PoolClosed)?;
        self.store.call_owning(site, link.end(ending)).await
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.last_call == LastCall::Succeeded
            && !self.is_transaction
            && !self.dialect().is_embedded()
            && let Ok(runtime) = Handle::try_current()
            && let Some(link) = self.link.owner.take()
        {
            let (limit, turn) = (self.store.deadlines.base(), self.turn.take());
            runtime
                .spawn(tokio::time::timeout(limit, link.end(Ending::Rollback)).map(|_| drop(turn)));
        }
    }
}
